"""A likelihood model: every move is bounded at once, and a refit goes only as far as the contest needs."""

import math
from collections.abc import Iterable, Iterator, Sequence
from functools import cached_property

import numpy as np

from varsel.arrays import Floats, Ints, Subset, toggled
from varsel.data.dataset import Dataset
from varsel.models.base import Estimate, Fit, Fits, Regression
from varsel.models.newton import diagnosis, estimation, statistics
from varsel.models.newton.design import Design
from varsel.models.newton.family import NewtonFamily
from varsel.models.newton.moves import Steps, additions, removals
from varsel.models.newton.pooling import pooled_bounds
from varsel.models.newton.solver import Newton, cold_start, evaluate
from varsel.notes import Notes
from varsel.watch import Watch

REMEMBERED_FITS = 8
FEWEST_POOLED = 5


class NewtonModel(Regression):
    def __init__(self, data: Dataset, family: NewtonFamily, design: Design | None = None) -> None:
        super().__init__(data)
        self.family, self.coding, self.design = family, data.coding, design or Design(data, family)
        # A pass over data in chunks costs much more than the arithmetic, so each serves several fits.
        self.tests, self.refits_at_once = family.tests, 8 if data.in_chunks else 1
        self.unranked_parameters = family.has_dispersion + family.has_shape
        # Trials are observations too: a table with a row for each group can be fitted exactly.
        self.max_rank = self.design.K * ((int(self.design.totals[0]) if data.y.ndim > 1 else data.n) - 1)
        self.failures: dict[str, None] = {}
        """The models whose fit did not converge."""
        self._solved: dict[bytes, Newton] = {}
        self._origin: Subset | None = None
        self._trials: dict[int, Newton] = {}
        self._steps: dict[int, tuple[Steps, int]] = {}

    @property
    def kind(self) -> NewtonFamily:
        return self.family

    @cached_property
    def null(self) -> Newton:
        columns = self.design.columns(np.zeros(len(self.coding.names), dtype=bool))
        return self.converge(Newton(self.design, columns, cold_start(self.design, columns), 0, np.finfo(float).max))

    @cached_property
    def _ceiling(self) -> float:
        """No model fits worse than the empty one."""
        return self.null.fit().high * (1 + 1e-9)

    def started(self, columns: Ints, near: Newton, moved: Iterable[int] = ()) -> Newton:
        """A fit of these columns that starts from the coefficients of `near`, plus the steps of the `moved` terms."""
        near = self.null if near.failed else near
        if near.at is None:
            return Newton(self.design, columns, cold_start(self.design, columns), 0, np.finfo(float).max)
        beta = np.zeros((len(self.design.shift), self.design.K))
        beta[near.columns] = near.original(near.at.beta)
        for steps, i in filter(None, map(self._steps.get, moved)):
            beta[near.columns] += steps.shared[i]
            beta[steps.columns[i][: len(steps.own[i])]] = steps.own[i]
        # From the Poisson limit, the slope towards a finite shape would be too faint to see.
        shape = min(near.at.shape, math.log(1e4 * (1 + self.design.totals[-1] / self.design.totals[0])))
        return Newton(self.design, columns, beta[columns], shape if self.family.has_shape else 0, self._ceiling)

    def advance(self, fits: Sequence[Newton]) -> list[Newton]:
        """One more evaluation of each. A fit whose columns prove to be dependent is replaced."""
        for fit, sums in zip(fits, evaluate(fits), strict=True):
            fit.receive(sums)
        return [fit if fit.at is None or fit.is_regular or fit.independent else self.reduced(fit) for fit in fits]

    def reduced(self, fit: Newton) -> Newton:
        """The fit on independent columns, in a basis that arithmetic can work with."""
        columns, basis = self.design.independent(fit.columns)
        if basis is not None or len(columns) < len(fit.columns):
            beta, shape = fit.trial if fit.at is None else fit.at[:2]
            fit = Newton(self.design, columns, beta[np.isin(fit.columns, columns)], shape, self._ceiling, basis)
        fit.independent = True
        return fit

    def converge(self, fit: Newton) -> Newton:
        while not fit.done:
            (fit,) = self.advance([fit])
        return fit

    def solved(self, subset: Subset) -> Newton:
        key = subset.tobytes()
        if key not in self._solved:
            moved = np.zeros(0, np.intp) if self._origin is None else (subset != self._origin).nonzero()[0]
            if len(moved) == 1:
                fit = self._trial(moved.item())
            elif subset.any():
                fit = self.started(self.design.columns(subset), next(reversed(self._solved.values()), self.null))
            else:
                fit = self.null
            self._solved[key] = self._noted(self.converge(fit), subset)
            if len(self._solved) > REMEMBERED_FITS:
                del self._solved[next(iter(self._solved))]
        return self._solved[key]

    def _noted(self, fit: Newton, subset: Subset) -> Newton:
        if fit.failed:
            self.failures[" + ".join(self.coding.names_of(subset)) or "1"] = None
        return fit

    def refit(self, subset: Subset) -> Fit:
        return self.solved(subset).fit()

    def _stand_at(self, subset: Subset) -> Newton:
        if self._origin is None or not np.array_equal(subset, self._origin):
            self._current = self.solved(subset)
            self._origin, self._trials, self._steps = subset, {}, {}
        return self._current

    def _trial(self, term: int) -> Newton:
        assert self._origin is not None
        if term not in self._trials:
            columns = self.design.columns(toggled(self._origin, term))
            self._trials[term] = self.started(columns, self._current, [term])
        return self._trials[term]

    def groups(self, subset: Subset, terms: Ints) -> Iterator[tuple[Ints, Ints]]:
        """The places of moves of one direction and one width q, and their columns (m, q)."""
        design = self.design
        kinds = np.where(subset[terms], -design.widths[terms], design.widths[terms])
        for kind in set(kinds.tolist()) - {0}:
            places = (kinds == kind).nonzero()[0]
            yield places, design.columns_of_each(terms[places], abs(kind))

    def is_whole(self, subset: Subset, fit: Newton) -> bool:
        """Otherwise an aliased column may take the place of a term that leaves."""
        return len(fit.columns) == self.design.intercept + self.design.widths @ subset

    def screen(self, subset: Subset, terms: Ints) -> Fits:
        current, design = self._stand_at(subset), self.design
        now, dropping, widths = current.fit(), subset[terms], design.widths[terms] * design.K
        fits = Fits.unknown(terms, np.where(dropping, now.rank - widths, now.rank + widths))
        for places, columns in self.groups(subset, terms) if current.is_regular and now.high > 0 else ():
            if not dropping[places[0]]:
                steps, high = additions(current, current.point, columns), now.high
            elif self.is_whole(subset, current):
                steps, high = removals(current, current.point, columns), self._ceiling
            else:
                continue
            sure = steps.sure.nonzero()[0]
            self._steps |= {
                term: (steps, i) for term, i in zip(terms[places[sure]].tolist(), sure.tolist(), strict=True)
            }
            if design.self_concordant:
                fits.bounds[0, places[sure]] = np.maximum(now.low + steps.change[sure], 0)
            fits.bounds[1, places[sure]] = high
        return fits

    def shortlist(self, subset: Subset, terms: Ints, watch: Watch) -> Fits:
        fits = self.screen(subset, terms)
        unbounded = np.flatnonzero(~subset[terms] & (fits.bounds[0] == 0) & (fits.bounds[1] < np.inf))
        if len(unbounded) < FEWEST_POOLED or self.data.in_chunks:
            return fits
        statistics = np.array([steps.statistic[i] for steps, i in map(self._steps.__getitem__, terms[unbounded])])
        leader = terms.item(unbounded[statistics.argmax()])
        self._trials[leader] = self.converge(self._trial(leader))
        if (gain := self._current.fit().low - self._trials[leader].fit().high) > 0:
            fits.bounds[0, unbounded] = pooled_bounds(self, subset, terms[unbounded], statistics, gain, watch)
        return fits

    def refit_moves(self, subset: Subset, terms: Ints) -> Fits:
        self._stand_at(subset)
        if open_terms := [term for term in terms.tolist() if not self._trial(term).done]:
            self._trials |= zip(open_terms, self.advance([self._trials[term] for term in open_terms]), strict=True)
        fits = Fits.unknown(terms, np.zeros(len(terms), dtype=np.intp))
        for i, term in enumerate(terms.tolist()):
            trial = self._trials[term]
            fits.bounds[0, i], fits.bounds[1, i], fits.rank[i] = trial.fit()
            fits.final[i] = trial.done
            if trial.failed:
                self._noted(trial, toggled(subset, term))
        return fits

    def misfit(self, deviance: Floats) -> Floats:
        return self.family.misfit(deviance, self.design.totals)

    def chi_squares(self, test: str, subset: Subset, terms: Ints) -> tuple[Floats, Ints]:
        return statistics.chi_squares(self, test, subset, terms)

    def aliased_terms(self, terms: Ints) -> list[int]:
        design, subset = self.design, toggled(np.zeros(len(self.coding.names), dtype=bool), terms)
        if self.is_whole(subset, self.solved(subset)):
            return [int(term) for term in terms[design.widths[terms] == 0]]
        columns = np.concatenate([self.null.columns, *map(design.columns_of, terms.tolist())])
        useful = set(design.owners[design.independent(columns)[0]].tolist())
        return [term for term in terms.tolist() if term not in useful]

    def estimate(self, subset: Subset) -> Estimate:
        with np.errstate(all="ignore"):
            return estimation.estimate(self, self.solved(subset))

    def diagnose(self, subset: Subset, estimate: Estimate, notes: Notes) -> None:
        with np.errstate(all="ignore"):
            diagnosis.diagnose(self, estimate, notes)
