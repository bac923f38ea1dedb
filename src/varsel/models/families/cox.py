"""Cox's proportional hazards regression."""

from dataclasses import dataclass, replace
from functools import cached_property, partial
from typing import Any

import numpy as np

from varsel.arrays import ALIAS_TOLERANCE, Floats, Ints, Subset
from varsel.data.cells import refuse_rows
from varsel.data.coding import Coding
from varsel.data.dataset import Dataset
from varsel.data.roles import Column, Response
from varsel.data.rows import numbers_of
from varsel.data.table import Table
from varsel.errors import InputError, listing
from varsel.models.base import Baseline, Estimate, Regression
from varsel.models.families.risk_sets import RiskSets, in_risk_order
from varsel.models.families.targets import classes_of, event_note, place_of_event
from varsel.models.linear.moments import Moments
from varsel.models.linear.qr import Factor
from varsel.models.newton.design import Block, Design
from varsel.models.newton.family import NewtonFamily
from varsel.models.newton.likelihood import Likelihood
from varsel.models.newton.model import NewtonModel
from varsel.notes import Notes


@dataclass
class Cox(NewtonFamily):
    """`y` has two columns: the time, and 1 for an event or 0 for censoring."""

    event: Any = None
    name = "cox"
    title = "Cox regression"
    ratio = "Hazard ratio"
    has_intercept = False
    takes_event = True
    divergence = "orders the events perfectly (a monotone likelihood)"

    def encode(self, response: Response, data: Dataset, event: Any, notes: Notes) -> Dataset:
        if response.form not in ("Surv", "pair"):
            raise InputError(
                f"A Cox model needs a time and a status, but the target is {response.text}; "
                "write 'Surv(time, status) ~ .', or pass values with two columns."
            )
        times, status = response.columns
        time = numbers_of(times, "survival times", data.table)
        refuse_rows(time < 0, times.name, time, data.table, "a survival time cannot be negative")
        codes, values = classes_of(status, data.table)
        place = _default_event(status, values) if event is None else place_of_event(status, values, event)
        self.event = values[place]
        notes.add(event_note(status, self.event))
        if data.weights is not None and (data.weights % 1).any():
            notes.add("Tests and standard errors take the weights as counts of cases; they are not robust (sandwich).")
        return replace(data, y=np.column_stack([time, codes == place]))

    def strata_for_folds(self, rows: Dataset) -> Ints:
        return rows.y[:, 1].astype(np.intp)

    def likelihood(self, rows: Dataset) -> Likelihood:
        return RiskSets(rows)

    def model(self, data: Dataset) -> Regression:
        return CoxModel(data, self)

    def events(self, totals: Floats) -> float:
        return float(totals[2])


def _default_event(status: Column, values: list[Any]) -> int:
    if len(values) > 2:
        raise InputError(f"{status.name} has the values {listing(values)}; say with event= which is the event.")
    if len(values) == 1 and values[0] != 1:
        raise InputError(
            f"{status.name} is {values[0]} in every row, so there are no events; if it is the event, set event=."
        )
    return len(values) - 1


class CoxModel(NewtonModel):
    def __init__(self, data: Dataset, family: Cox) -> None:
        if not data.y[:, 1].any():
            raise InputError("These rows have no events; use fewer folds, or more rows.")
        super().__init__(data, family, _RiskDesign(data.take(in_risk_order(data)), family))
        at_risk = self.design.data
        baselines = 1 if at_risk.strata is None else len(np.unique(at_risk.strata))
        self.n, self.max_rank = float(self.design.totals[2]), at_risk.n - baselines - 1

    def estimate(self, subset: Subset) -> Estimate:
        estimate = super().estimate(subset)

        eta_of = partial(self.predictions, subset, estimate, needs="linear")
        centre = float(np.average(eta_of(self.data), weights=self.data.w))
        rows, sets = self.design.data, self.design.blocks[0].likelihood
        assert isinstance(sets, RiskSets)
        hazards = sets.hazards(eta_of(rows) - centre)
        log_steps = np.log(np.bincount(sets.times, sets.term_weights / hazards.sums)) - hazards.levels[sets.ends]
        baseline = Baseline(centre, sets.strata[sets.ends][::-1], rows.y[sets.ends, 0][::-1], log_steps[::-1])
        return replace(estimate, baseline=baseline, statistics={"events": self.n})


class _RiskDesign(Design):
    """Risk sets reach across all rows, so there is one block. Only differences within a stratum count."""

    def __init__(self, data: Dataset, family: Cox) -> None:
        super().__init__(data, family)
        self.reach = self.high[:-1] - self.low[:-1]

    def spread_of(self, changes: Floats) -> Floats:
        return np.asarray(np.ptp(changes, axis=(1, 2)))

    def _blocks(self) -> list[Block]:
        block, strata = self.block(self.data), self.data.strata
        if strata is not None:
            firsts = np.unique(strata, return_index=True)[1]
            origins = firsts.repeat(np.diff(firsts, append=len(strata)))
            for column, shift in zip(block.X[1:], self.shift[1:], strict=True):
                noise = 2 * ALIAS_TOLERANCE * (np.abs(column).max() + abs(shift))
                column -= column[origins]
                column *= np.abs(column).max() > noise
        return [block]

    @cached_property
    def factor(self) -> Factor:
        if self.data.strata is None:
            return Factor(Moments(self.data.design_only()))
        table = Table(self.blocks[0].X[1:].T + self.shift[1:])
        return Factor(Moments(Dataset(table, Coding(table.names, {}, {}, True), np.zeros(table.n_rows))))
