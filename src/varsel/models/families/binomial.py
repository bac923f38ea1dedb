"""Logistic regression, of two classes or of successes and failures."""

from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from varsel.arrays import Floats
from varsel.data.cells import refuse_rows
from varsel.data.dataset import Dataset
from varsel.data.roles import Column, Response
from varsel.data.rows import numbers_of
from varsel.data.table import Labels
from varsel.errors import InputError, counted, listing
from varsel.models.families.stirling import poisson_peak
from varsel.models.families.targets import (
    classes_of,
    counts_of,
    event_note,
    only_column,
    place_of_event,
    require_two_classes,
)
from varsel.models.newton.family import NewtonFamily
from varsel.models.newton.likelihood import Likelihood, Local
from varsel.notes import Notes

LARGEST_EXPONENT = 600


@dataclass
class Binomial(NewtonFamily):
    """`y` is 1 for the event and else 0, or has two columns: successes and failures."""

    event: Any = None
    name = "binomial"
    title = "logistic regression"
    ratio = "Odds ratio"
    takes_event = True
    divergence = "separates the classes"

    def encode(self, response: Response, data: Dataset, event: Any, notes: Notes) -> Dataset:
        if response.form in ("cbind", "pair"):
            if event is not None:
                raise InputError("event does not apply to successes and failures; swap the two columns instead.")
            counts = np.column_stack([counts_of(column, data.table) for column in response.columns])
            return _with_trials(response, data, counts, notes)
        column = only_column(response, self.name)
        if event is None and (counts := _successes_and_failures(column, data)).size:
            return _with_trials(response, replace(data, weights=None), counts, notes)
        codes, classes = classes_of(column, data.table)
        require_two_classes(column, classes)
        if len(classes) > 2 and event is None:
            raise InputError(
                f"The target {column.name} has more than two values ({listing(classes, most=5)}); name one as the "
                "event, use family='multinomial', or give proportions with their trials as weights."
            )
        place = 1 if event is None else place_of_event(column, classes, event)
        self.event = classes[place]
        notes.add(event_note(column, self.event))
        return replace(data, y=(codes == place).astype(float))

    def recode(self, response: Response, data: Dataset) -> Dataset:
        if self.is_classifier:
            codes, classes = classes_of(response.columns[0], data.table)
            return replace(data, y=np.array([label == self.event for label in classes], dtype=float)[codes])
        if not response.form:
            return replace(data, y=_counts_from(response.columns[0], data), weights=None)
        counts = np.column_stack([counts_of(column, data.table) for column in response.columns])
        return replace(data, y=counts)

    @property
    def is_classifier(self) -> bool:
        return self.event is not None

    def observed(self, rows: Dataset) -> tuple[Floats, Floats]:
        y, w = super().observed(rows)
        return (y, w) if y.ndim == 1 else (y[:, 0] / y.sum(axis=1), w * y.sum(axis=1))

    def likelihood(self, rows: Dataset) -> Likelihood:
        return _Binomial(rows)

    def mean(self, eta: Floats) -> Floats:
        return np.exp(-np.logaddexp(0, -eta))

    def first_intercept(self, totals: Floats) -> Floats:
        return np.asarray(np.log(np.clip(totals[2:] / (totals[0] - totals[2]), 1e-30, 1e30)))

    def events(self, totals: Floats) -> float:
        return float(min(totals[2], totals[0] - totals[2]))

    def overdispersion_remedy(self, data: Dataset) -> str | None:
        return "use a stricter criterion, such as Penalty(2 * dispersion)" if data.y.ndim > 1 else None


def _successes_and_failures(column: Column, data: Dataset) -> Floats:
    """Of proportions that have their trials as weights, as R takes them. Empty for any other target."""
    y = column.values
    if isinstance(y, Labels) or data.weights is None or y.min() < 0 or y.max() > 1 or not (y % 1).any():
        return np.zeros(0)
    return _counts_from(column, data)


def _counts_from(column: Column, data: Dataset) -> Floats:
    assert data.weights is not None
    y = numbers_of(column, "proportions", data.table)
    successes = y * data.weights
    unwhole = (np.abs(successes - np.rint(successes)) > 1e-3) | (data.weights % 1 > 0) | (y < 0) | (y > 1)
    refuse_rows(unwhole, column.name, y, data.table, "a proportion times its weight must be a whole number")
    return np.column_stack([np.rint(successes), data.weights - np.rint(successes)])


def _with_trials(response: Response, data: Dataset, counts: Floats, notes: Notes) -> Dataset:
    for total, lacking in zip(counts.sum(axis=0), ("successes", "failures"), strict=True):
        if not total:
            raise InputError(f"The target {response.text} has 0 {lacking} in every row, so choose one that varies.")
    data, tried = replace(data, y=counts), counts.sum(axis=1) > 0
    if tried.all():
        return data
    notes.add(f"Left out {counted(int(np.sum(~tried)), 'row')} with no trials.")
    return data.take(tried.nonzero()[0])


class _Binomial(Likelihood):
    """Each row is seen from its commoner outcome, so that small probabilities keep their digits."""

    def __init__(self, rows: Dataset) -> None:
        super().__init__(rows)
        y, self.minority = rows.y, None
        self.sign = 2 * y - 1 if y.ndim == 1 else np.where(y[:, 0] >= y[:, 1], 1.0, -1.0)
        self.successes, self.peak = self.w @ (y if y.ndim == 1 else y[:, 0]), 0.0
        if y.ndim > 1:
            trials = y.sum(axis=1)
            self.peak = self.w @ (poisson_peak(y).sum(axis=1) - poisson_peak(trials))
            entropy = -(y * np.log(np.where(y > 0, y, 1) / trials[:, None])).sum(axis=1)
            self.rounding_scale = float(self.w @ entropy)
            self.minority, self.w = self.w * y.min(axis=1), self.w * trials
        self.against, self.signed_w = -self.sign, self.sign * self.w

    def at(self, eta: Floats, shape: float) -> Local:
        z = np.multiply(eta, self.against, out=eta)
        odds = np.minimum(z, LARGEST_EXPONENT)
        loss = float((z - odds)[0] @ self.w) if z.max() > LARGEST_EXPONENT else 0.0
        np.exp(odds, out=odds)
        loss += np.log1p(odds[0]) @ self.w
        common = 1 / (1 + odds)
        rare = np.multiply(odds, common, out=odds)
        residuals = rare * self.signed_w
        if self.minority is not None:
            loss -= z[0] @ self.minority + self.rounding_scale
            residuals -= self.sign * self.minority
        rare *= common
        return Local(2 * loss, residuals, np.multiply(rare, self.w, out=rare))

    def totals(self) -> Floats:
        return np.array([self.w.sum(), self.peak, self.successes])
