"""The chosen model, fitted, and how it reads new rows."""

import os
import warnings
from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Any

import numpy as np
import pandas as pd

from varsel.arrays import Floats, Ints
from varsel.data.cells import refuse_rows
from varsel.data.coding import Coding
from varsel.data.files import File
from varsel.data.inputs import as_table
from varsel.data.roles import column_of, evaluated
from varsel.data.rows import combinations, numbers_of
from varsel.data.syntax import Node, columns_in, quoted
from varsel.data.table import Table
from varsel.errors import InputError, SelectionWarning, listing
from varsel.models.base import Estimate, Family, Output
from varsel.models.learner import Learner
from varsel.notes import Notes
from varsel.results.levels import with_known_levels

INTERCEPT = "(Intercept)"


@dataclass(frozen=True)
class Predictor:
    """`coding` has the selected terms only, and `estimate.columns` counts within them."""

    family: Family
    coding: Coding
    estimate: Estimate
    offsets: list[Node | None]
    """None stands for an offset that was given as values."""
    layout: list[str]
    """The columns of an array that has no names of its own."""
    strata: list[Node] = field(default_factory=list)
    stratum_names: list[str] = field(default_factory=list)

    @property
    def intercept(self) -> bool:
        return self.coding.intercept and self.family.has_intercept

    def coefficient_names(self) -> list[str]:
        names = self.coding.column_names()
        return [INTERCEPT] * self.intercept + [names[column] for column in self.estimate.columns]

    def right_side(self) -> str:
        products = (product for name in self.coding.names for product in self.coding.expressions(name))
        pieces = [":".join(map(str, product)) for product in products]
        pieces += [f"offset({node})" for node in self.offsets if node]
        pieces += [f"strata({node})" for node in self.strata]
        if not self.coding.intercept:
            return " + ".join(pieces) + " - 1" if pieces else "0"
        return " + ".join(pieces) or "1"

    def sources(self) -> list[str]:
        """The columns behind the terms, the offset and the strata."""
        others = (name for node in (*self.offsets, *self.strata) if node for name in columns_in(node))
        return list(dict.fromkeys([*self.coding.sources(), *others]))

    def with_known_levels(self, rows: pd.DataFrame) -> pd.DataFrame:
        return with_known_levels(rows, self.coding, self.strata, self.stratum_names)

    def read(self, new: Any, needed: Sequence[str]) -> Table:
        file = File(new) if isinstance(new, str | os.PathLike) else new
        table = as_table(self.with_known_levels(file.read(every_row=True)) if isinstance(file, File) else new, Notes())
        if not hasattr(new, "columns") and table.names == [f"x{j}" for j in range(len(table.names))]:
            table = table.with_names(self._names_for(len(table.names), list(needed)))
        for name in needed:
            table.require(name, f", which the model needs ({listing(map(quoted, needed))})")
        return table

    def _names_for(self, width: int, needed: list[str]) -> list[str]:
        if width not in (len(self.layout), len(needed)):
            raise InputError(
                f"The new array has {width} columns; give the {len(self.layout)} that were searched, "
                f"the {len(needed)} that were selected, or a frame with names."
            )
        return self.layout if width == len(self.layout) else needed

    def linear_predictor(self, new: Any, offset: Any) -> tuple[Table, Floats]:
        offsets = [node for node in self.offsets if node] if offset is None else []
        if (offset is None and None in self.offsets) or (offset is not None and not self.offsets):
            remedy = "pass its values as offset=" if self.offsets else "leave offset= out"
            raise InputError(f"The model was fitted {'with an' if self.offsets else 'without an'} offset; {remedy}.")
        table = self.read(new, [*self.coding.sources(), *(name for node in offsets for name in columns_in(node))])
        extra = [evaluated(node, table) for node in offsets] if offset is None else [column_of(table, "offset", offset)]
        X = self.coding.matrix(table)
        for name, values in zip(self.coding.column_names(), X.T, strict=True):
            refuse_rows(np.isinf(values), name, values, table, "replace it, or mark it as missing")
        eta = self.estimate.linear_predictor(X[:, self.estimate.columns])
        for column in extra:
            eta = eta + numbers_of(column, "an offset")
        return table, eta if self.estimate.baseline is None else eta - self.estimate.baseline.centre

    def learned(self, new: Any, needs: Output) -> tuple[Table, Floats]:
        """A learner's output; NaN for a row with a gap that it cannot take."""
        learner = self.family
        assert isinstance(learner, Learner)
        if self.estimate.learner is None:
            raise InputError(
                "A saved result has the terms but not the fitted learner; refit it with "
                "learner.fit(result.transform(data), y), and predict from result.transform(new)."
            )
        table = self.read(new, self.coding.sources())
        X, _ = learner.inputs(table, self.coding)
        whole = np.ones(len(X), dtype=bool) if learner.takes_gaps else ~np.isnan(X).any(axis=1)
        values = np.full((len(X), len(learner.classes)) if needs == "probabilities" else len(X), np.nan)
        if whole.any():
            values[whole] = learner.output(self.estimate.learner, X[whole], needs)
        return table, values

    def survival(self, table: Table, eta: Floats, times: Floats) -> Floats:
        """The probability (rows, times) of lasting beyond each time."""
        baseline = self.estimate.baseline
        if baseline is None:
            raise InputError(
                f"times= gives survival probabilities, which a {self.family.name} model lacks; leave it out."
            )
        if len(late := times[times > baseline.times.max()]):
            warnings.warn(
                f"The data have no event after time {baseline.times.max():g}, so the survival given for "
                f"{late.max():g} is only that at the last event; check the units of the times.",
                SelectionWarning,
                stacklevel=3,
            )
        strata, log_hazard = self._strata_of(table), np.full((len(eta), len(times)), np.nan)
        for stratum in np.unique(strata[strata >= 0]):
            own = baseline.strata == stratum
            cumulative = np.append(-np.inf, np.logaddexp.accumulate(baseline.log_steps[own]))
            log_hazard[strata == stratum] = cumulative[baseline.times[own].searchsorted(times, side="right")]
        return np.asarray(np.exp(-np.exp(log_hazard + eta[:, None])))

    def _strata_of(self, table: Table) -> Ints:
        if not self.strata:
            return np.zeros(table.n_rows, dtype=np.intp)
        codes, names = combinations([evaluated(node, table, "strata") for node in self.strata])
        known = {name: place for place, name in enumerate(self.stratum_names)}
        strata = np.array([*(known.get(name, -2) for name in names), -1])[codes]
        if (strata == -2).any():
            row = int(strata.argmin())
            raise InputError(
                f"Row {table.row_name(row)} is in the stratum {names[codes[row]]!r}, which the model has not seen; "
                f"use one of {listing(self.stratum_names)}."
            )
        return np.asarray(strata)
