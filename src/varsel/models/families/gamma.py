"""Gamma regression with a log link, for positive amounts whose spread grows with their mean."""

from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from varsel.arrays import Floats
from varsel.data.cells import refuse_rows
from varsel.data.dataset import Dataset
from varsel.data.roles import Response
from varsel.data.rows import numbers_of
from varsel.models.families.stirling import LOG_2PI, stirling_error
from varsel.models.families.targets import only_column, varying
from varsel.models.newton.family import NewtonFamily
from varsel.models.newton.likelihood import Likelihood, Local
from varsel.notes import Notes


@dataclass
class Gamma(NewtonFamily):
    name = "gamma"
    title = "gamma regression"
    ratio = "Mean ratio"
    tests = ("f", "lr", "wald", "score")
    has_dispersion = True

    def encode(self, response: Response, data: Dataset, event: Any, notes: Notes) -> Dataset:
        varying(only_column(response, self.name), (data := self.recode(response, data)).y, data.offset)
        return data

    def recode(self, response: Response, data: Dataset) -> Dataset:
        column = response.columns[0]
        y = numbers_of(column, "the target of a gamma model", data.table)
        refuse_rows(y <= 0, column.name, y, data.table, "a gamma model needs positive values, so use another family")
        return replace(data, y=y)

    def likelihood(self, rows: Dataset) -> Likelihood:
        return _Gamma(rows)

    def misfit(self, deviance: Floats, totals: Floats) -> Floats:
        """As in R, each model has the dispersion deviance / n, which counts as a parameter."""
        weight, minus_log_y = totals[:2]
        shape = weight / np.maximum(deviance, 0)
        per_row = np.where(shape > 0, 2 * stirling_error(shape) - np.log(shape), np.inf)
        return np.asarray(weight * (per_row + LOG_2PI + 1) - 2 * minus_log_y + 2)


class _Gamma(Likelihood):
    def __init__(self, rows: Dataset) -> None:
        super().__init__(rows)
        self.log_y = np.log(self.y)

    def at(self, eta: Floats, shape: float) -> Local:
        ratio = self.log_y - eta
        excess = np.expm1(ratio)
        return Local(2 * float((excess - ratio)[0] @ self.w), excess * self.w, (excess + 1) * self.w)

    def expected(self, eta: Floats, shape: float) -> Local:
        return self.at(eta, shape)._replace(weights=self.w[None])

    def totals(self) -> Floats:
        return np.array([self.w.sum(), -self.w @ self.log_y, self.w @ self.y])
