"""The linear model: the sweep answers what it can be sure of, and QR the rest."""

import math

import numpy as np

from varsel.arrays import EPS, Floats, Ints, Mask, Subset, size_of, toggled
from varsel.data.dataset import Dataset, row_blocks
from varsel.errors import leak_warning, listing
from varsel.models.base import REPORTED_PRECISION, Estimate, Family, Fit, Fits, Regression
from varsel.models.linear.batch import rss_bounds
from varsel.models.linear.moments import Moments
from varsel.models.linear.qr import Factor, Solution
from varsel.models.linear.sweep import Sweep
from varsel.notes import Notes
from varsel.watch import Watch

LEAK_R2 = 0.9999
COEFFICIENT_PRECISION = 1e-12


class LinearModel(Regression):
    refits_at_once = 1 << 30
    tests = ("f", "lr", "wald", "score")
    models_per_second = 1e6
    unranked_parameters = 1

    def __init__(self, data: Dataset, moments: Moments | None = None) -> None:
        super().__init__(data)
        self.coding = coding = data.coding
        self.moments = moments or Moments(data)
        self.factor = Factor(self.moments)
        self.tss = float(self.moments.norms[-1] ** 2)
        self._sweep = Sweep(self.moments)
        self._varies = self.moments.varies[:-1]
        self._widths = np.bincount(coding.owners[self._varies], minlength=len(coding.names))
        self._all_single = coding.one_column_each and bool(self._varies.all())
        self._at: Subset | None = None
        self._solved: tuple[bytes, Solution] | None = None

    @property
    def kind(self) -> Family:
        from varsel.models.families.gaussian import Gaussian

        return Gaussian()

    def solution(self, subset: Subset) -> Solution:
        key = subset.tobytes()
        if self._solved is None or self._solved[0] != key:
            self._solved = key, self.factor.solve(self.coding.columns(subset))
        return self._solved[1]

    def _move_to(self, subset: Subset) -> None:
        """Bring the sweep to this model, if it can follow. Aliased columns stay out of it."""
        if subset is self._at:
            return
        self._at = None
        wanted = subset if self._all_single else subset[self.coding.owners] & self._varies
        self._swept = self._whole = self._sweep.move_to(wanted)
        if not self._swept:
            independent = np.zeros_like(wanted)
            independent[self.solution(subset).columns] = True
            self._swept = self._sweep.move_to(independent)
            self._whole = self._swept and np.array_equal(independent, wanted)
        self._at = subset

    def fit(self, subset: Subset) -> Fit:
        self._move_to(subset)
        rss, error = self._sweep.rss, self._sweep.rss_error
        if self._swept and 2 * error < REPORTED_PRECISION * rss:
            return Fit(self.tss * (rss - error), self.tss * (rss + error), self._sweep.rank + self.coding.intercept)
        return self.refit(subset)

    def fit_many(self, subsets: Mask) -> tuple[Ints, Floats, Ints]:
        """The places, deviance bounds (2, m) and ranks of those rows of `subsets` that correlations can settle."""
        wanted = subsets if self._all_single else subsets[:, self.coding.owners] & self._varies
        rank = wanted.sum(axis=1) + self.coding.intercept
        low, high = bounds = rss_bounds(self.moments, wanted & (rank <= self.max_rank)[:, None])
        places = ((high - low < REPORTED_PRECISION * low) & (rank <= self.max_rank)).nonzero()[0]
        return places, self.tss * bounds[:, places], rank[places]

    def refit(self, subset: Subset) -> Fit:
        return self._fit_of(self.solution(subset))

    def _fit_of(self, solution: Solution) -> Fit:
        return Fit(solution.bounds.item(0), solution.bounds.item(1), len(solution.columns) + self.coding.intercept)

    def shortlist(self, subset: Subset, terms: Ints, watch: Watch) -> Fits:
        self._move_to(subset)
        if self._whole and self._all_single:
            terms = terms[self._sweep.contenders(terms)]
        elif self._whole and (single := self._is_single(terms)).any():
            places = self._sweep.contenders(self.coding.starts[terms[single]])
            terms = np.concatenate([terms[single][places], terms[~single]])
        return self.screen(subset, terms)

    def leaders(self, subset: Subset, terms: Ints) -> list[tuple[int, Fit]] | None:
        self._move_to(subset)
        if not (self._whole and self._all_single):
            return None
        inside, rank, found = subset[terms], self._sweep.rank + self.coding.intercept, []
        for side in (terms[inside], terms[~inside]) if 0 < size_of(inside) < len(terms) else (terms,):
            dropping = subset.item(side.item(0))
            leader = self._sweep.leader(side, dropping)
            if leader is None or leader[1] < (1 - REPORTED_PRECISION) * leader[2]:
                return None
            fit = Fit(self.tss * leader[1], self.tss * leader[2], rank - 1 if dropping else rank + 1)
            found.append((side.item(leader[0]), fit))
        return found

    def swappable(self, subset: Subset, terms: Ints) -> Mask:
        self._move_to(subset)
        if not (self._whole and self._all_single):
            return super().swappable(subset, terms)
        return np.asarray(self._sweep.least_after_swaps(terms) <= self._sweep.rss + self._sweep.rss_error)

    def _is_single(self, terms: Ints) -> Subset:
        return np.asarray((self.coding.widths[terms] == 1) & (self._widths[terms] == 1))

    def screen(self, subset: Subset, terms: Ints) -> Fits:
        self._move_to(subset)
        sweep, dropping, widths = self._sweep, subset[terms], self._widths[terms]
        rank = (sweep.rank if self._swept else len(self.solution(subset).columns)) + self.coding.intercept
        if self._whole and self._all_single:
            bounds = self.tss * sweep.single_moves(terms)
            return Fits(terms, bounds, np.where(dropping, rank - 1, rank + 1), np.zeros(len(terms), dtype=bool))
        fits = Fits.unknown(terms, np.where(dropping, rank - widths, rank + widths))
        # With aliased columns in the model, one of them may take the place of a term that leaves.
        known = self._swept & (self._whole | ~dropping)
        for width in np.unique(widths[known & (widths > 0)]).tolist():
            places = (known & (widths == width)).nonzero()[0]
            chosen = np.zeros(len(subset), dtype=bool)
            chosen[terms[places]] = True
            columns = (chosen[self.coding.owners] & self._varies).nonzero()[0].reshape(-1, width)
            bounds = sweep.single_moves(columns[:, 0]) if width == 1 else sweep.block_moves(columns)
            fits.bounds[:, places[terms[places].argsort()]] = self.tss * bounds
        return fits

    def refit_moves(self, subset: Subset, terms: Ints) -> Fits:
        solution, coding = self.solution(subset), self.coding
        fits = Fits.unknown(terms, np.full(len(terms), len(solution.columns) + coding.intercept))
        singles = (~subset[terms] & (coding.widths[terms] == 1)).nonzero()[0]
        for chunk in row_blocks(len(singles), 1 if self.moments.dense else self.data.n_rows):
            additions = solution.additions(coding.starts[terms[singles[chunk]]])
            fits.bounds[:, singles[chunk]] = additions.bounds
            fits.rank[singles[chunk]] += additions.lengths > 0
        fits.final[singles] = True
        lost = {i: solution.lost_directions(coding.columns_of(terms[i])) for i in subset[terms].nonzero()[0].tolist()}
        if directions := {i: U for i, U in lost.items() if U is not None}:
            places = list(directions)
            fits.bounds[:, places] = solution.removals(list(directions.values()))
            fits.rank[places] -= [U.shape[1] for U in directions.values()]
            fits.final[places] = True
        for i in (~fits.final).nonzero()[0].tolist():
            fit = self._fit_of(self.factor.solve(coding.columns(toggled(subset, terms[i]))))
            fits.bounds[:, i], fits.rank[i], fits.final[i] = fit[:2], fit.rank, True
        return fits

    def full_variance(self) -> float:
        """Of the residuals of the model with every term; 0 if that fits the rows exactly."""
        full = self.fit(np.ones(len(self.coding.names), dtype=bool))
        return full.deviance / (self.n - full.rank) if full.rank <= self.max_rank else 0.0

    def misfit(self, deviance: Floats) -> Floats:
        return self.n * np.log(deviance / self.n)

    def aliased_terms(self, terms: Ints) -> list[int]:
        subset = toggled(np.zeros(len(self._widths), dtype=bool), terms)
        self._move_to(subset)
        if self._whole:
            return [int(term) for term in terms[self._widths[terms] == 0]]
        columns = np.concatenate([self.coding.columns_of(term) for term in terms.tolist()])
        useful = set(self.coding.owners[self.factor.solve(columns).columns].tolist())
        return [term for term in terms.tolist() if term not in useful]

    def _least_squares(self, subset: Subset) -> tuple[Ints, Floats, Floats]:
        """The estimable columns, their coefficients and the inverse of their centred cross-products."""
        self._move_to(subset)
        moments, sweep = self.moments, self._sweep
        columns = sweep.inside.nonzero()[0]
        inflation = -sweep.diagonal[columns].min(initial=-1)
        if self._whole and moments.rounding * inflation < 16 * COEFFICIENT_PRECISION and sweep.rss > EPS**0.25:
            inverse = sweep.inverse(columns)
            norms = moments.norms[columns]
            slopes = inverse @ moments.with_target[columns] * moments.norms[-1] / norms
            return columns, slopes, inverse / norms / norms[:, None]
        solution = self.solution(subset)
        return solution.columns, solution.coefficients, solution.inverse @ solution.inverse.T

    def estimate(self, subset: Subset) -> Estimate:
        data, moments, fit = self.data, self.moments, self.fit(subset)
        columns, coefficients, inverse = self._least_squares(subset)
        if self.coding.intercept:
            means = moments.means[columns]
            coefficients = np.concatenate([[moments.means[-1] - means @ coefficients], coefficients])
            inverse = with_intercept(inverse, means, 1 / moments.total_weight)
        n, rss, df = self.n, fit.deviance, data.n - fit.rank
        log_weights = 0.0 if data.weights is None else data.sum(_log_weights).item()
        loglik = (log_weights - n * (math.log(2 * math.pi * rss / n) + 1)) / 2 if rss else math.inf
        statistics = {"r2": 1 - rss / self.tss if self.tss else math.nan, "sigma": math.sqrt(rss / df)}
        return Estimate(columns, coefficients, inverse * (rss / df), rss, loglik, df, statistics)

    def diagnose(self, subset: Subset, estimate: Estimate, notes: Notes) -> None:
        # A few rows lie on a line by chance too often for it to mean anything.
        copies = (self.moments.with_target[:-1] ** 2 > LEAK_R2).nonzero()[0]
        if len(copies) and self.n > 5 and self.coding.intercept:
            names = listing(dict.fromkeys(self.coding.names[self.coding.owners[column]] for column in copies))
            notes.warn(leak_warning(names))
        elif not estimate.deviance:
            notes.warn(f"The fit is exact with {listing(self.coding.names_of(subset)) or 'no terms'}: a possible leak.")


def _log_weights(block: Dataset) -> Floats:
    assert block.weights is not None
    return np.array([np.sum((1 if block.frequencies is None else block.frequencies) * np.log(block.weights))])


def with_intercept(covariance: Floats, means: Floats, centre_variance: float) -> Floats:
    """The covariance of the intercept and the slopes, from that of the slopes and of the fit at the means."""
    whole = np.empty((len(means) + 1, len(means) + 1))
    whole[1:, 1:] = covariance
    whole[0, 1:] = whole[1:, 0] = -covariance @ means
    whole[0, 0] = centre_variance - means @ whole[0, 1:]
    return whole
