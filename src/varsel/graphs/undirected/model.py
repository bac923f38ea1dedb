"""An undirected Gaussian graph as a regression whose terms are its edges. docs/bounds.md derives the bounds."""

import math
from typing import NoReturn

import numpy as np

from varsel.arrays import EPS, Floats, Ints, Mask, Subset, size_of, toggled
from varsel.data.coding import Coding
from varsel.data.dataset import Dataset, row_blocks
from varsel.data.table import Table
from varsel.graphs.base import Sample
from varsel.graphs.undirected.fit import ROOT_TWO, Fitter, Optimum, curvatures, hessian, solved
from varsel.models.base import Fit, Fits, Regression
from varsel.watch import Watch

REMEMBERED_CELLS = 1 << 23
MOST_REMEMBERED = 32


def _least_change(length: Floats) -> Floats:
    """How far a self-concordant function must lie above its tangent, this far away in the Hessian's norm."""
    return length - np.log1p(length)


def _most_change(length: Floats) -> Floats:
    return np.where(length < 1, -length - np.log1p(-length), np.inf)


class EdgeModel(Regression):
    """Its deviance is the graph's plus n, since to the criteria a deviance of 0 means an exact fit."""

    refits_at_once = 1
    tests = ("lr",)

    def __init__(self, sample: Sample, pairs: Ints) -> None:
        """`pairs` (2, m) are the ends of the edges that may be chosen."""
        # Criteria and searches read only the number of rows and the terms; the cells are all in the correlations.
        edges = Coding(list(map(str, range(pairs.shape[1]))), {}, {}, intercept=True)
        super().__init__(Dataset(Table(np.empty((sample.n, 0))), edges, np.empty(0)))
        self.pairs, self.p, self._fitter = pairs, len(sample.names), Fitter(sample.correlations)
        self.max_rank = 2 * self.p + pairs.shape[1]
        self._log_det = float(np.linalg.slogdet(sample.correlations)[1])
        log_det = self._log_det + float(np.log(sample.variances).sum())
        self._constant = self.n * (self.p * math.log(2 * math.pi * math.e) + log_det - 1)
        self._optima: dict[bytes, Optimum] = {}
        self._current: Optimum | None = None

    def links(self, subset: Subset) -> Mask:
        links = np.zeros((self.p, self.p), dtype=bool)
        links[*self.pairs[:, subset]] = True
        return links | links.T

    def precision(self, subset: Subset) -> Floats:
        return np.where(self._pattern(subset), self._optimum(subset).precision, 0)

    def _pattern(self, subset: Subset) -> Mask:
        return self.links(subset) | np.eye(self.p, dtype=bool)

    def _optimum(self, subset: Subset) -> Optimum:
        """The latest are remembered, since the winner of one step is where the next begins."""
        key = subset.tobytes()
        optimum = self._optima.pop(key, None) or self._fitter.fit(self._pattern(subset), self._current)
        room = min(max(REMEMBERED_CELLS // (optimum.root.size + 2 * optimum.X.size), 2), MOST_REMEMBERED)
        for old in list(self._optima)[:-room]:
            del self._optima[old]
        self._optima[key] = optimum
        return optimum

    def _deviances(self, at: Optimum, changes: Floats) -> Floats:
        """Bounds (2, m) on deviances, from bounds on how the minimum differs from the value `at` this fit."""
        values = at.value + changes + np.array([[-at.rounding], [at.rounding]])
        excess = (-values[::-1] if at.dual else values - self.p) - self._log_det
        return np.asarray(self.n * (1 + excess))

    def refit(self, subset: Subset) -> Fit:
        at = self._optimum(subset)
        # The decrement is far below 1/2, where its square bounds what is left to gain.
        low, high = self._deviances(at, np.array([[-(at.decrement**2)], [0]])).ravel().tolist()
        return Fit(low, high, 2 * self.p + size_of(subset))

    def refit_moves(self, subset: Subset, terms: Ints) -> Fits:
        self._current = self._optimum(subset)
        fits = [self.refit(toggled(subset, term))[:2] for term in terms.tolist()]
        return self._fits(subset, terms, np.array(fits).reshape(-1, 2).T, final=True)

    def _fits(self, subset: Subset, terms: Ints, bounds: Floats, final: bool = False) -> Fits:
        rank = 2 * self.p + size_of(subset) + np.where(subset[terms], -1, 1)
        return Fits(terms, bounds, rank, np.full(len(terms), final))

    def shortlist(self, subset: Subset, terms: Ints, watch: Watch) -> Fits:
        """An entry's curvature lies between that with all others fixed and that with all free, which cost nothing."""
        at, entries = self._optimum(subset), self.pairs[:, terms]
        low, high = self._bounds(subset, terms, np.stack([1 / curvatures(at.X, entries), curvatures(at.W, entries)]))
        dropping = subset[terms]
        bar = np.where(dropping, high[dropping].min(initial=np.inf), high[~dropping].min(initial=np.inf))
        return self.screen(subset, terms[low <= bar])

    def screen(self, subset: Subset, terms: Ints) -> Fits:
        at = self._optimum(subset)
        curvature, error = np.empty(len(terms)), np.empty(len(terms))
        relative = 16 * EPS * self.p / max(at.rcond, EPS) + at.rounding
        for block in row_blocks(len(terms), at.free.shape[1]):
            entries, freed = self.pairs[:, terms[block]], subset[terms[block]] == at.dual
            right = hessian(at.W, at.free, entries)
            right[:, ~freed] = (at.free[:, :, None] == entries[:, None, ~freed]).all(axis=0)
            squares, own = (solved(at.root, right) ** 2).sum(axis=0), curvatures(at.W, entries)
            curvature[block] = np.where(freed, own - squares, 1 / squares)
            error[block] = relative * np.where(freed, own, curvature[block])
        enclosed = np.stack([np.maximum(curvature - error, 0), curvature + error])
        return self._fits(subset, terms, self._bounds(subset, terms, enclosed))

    def _bounds(self, subset: Subset, terms: Ints, curvature: Floats) -> Floats:
        """From bounds (2, m) on the curvature along each entry when the other free entries adjust to it."""
        from scipy.sparse.csgraph import connected_components

        at, S, (i, j), dropping = self._optimum(subset), self._fitter.S, self.pairs[:, terms], subset[terms]
        freed, unsettled = dropping == at.dual, at.decrement + at.rounding
        # The slope of an entry that is freed, or the way that one must go to be fixed.
        gap = ROOT_TWO * np.abs(np.where(dropping, at.precision[i, j], at.covariance[i, j] - S[i, j]))
        doubt, root = unsettled * np.sqrt(curvatures(at.W, self.pairs[:, terms])), np.sqrt(curvature)
        least, most = np.maximum(gap - doubt, 0) / root[1], (gap + doubt) / root[0] + unsettled
        falls = np.stack([-_most_change(most), -_least_change(least)])
        near, far = np.maximum(gap * root[0], unsettled / (1 - unsettled)), gap * root[1]
        rises = np.stack([_least_change(near) - unsettled * near, _most_change(far) + unsettled * far])
        low, high = self._deviances(at, np.where(freed, falls, rises)) if at.rcond else (-np.inf, np.inf)
        # A move also lies between the current graph and the complete or the empty one.
        current, slack = self.refit(subset), self.n * at.rounding
        floor = np.where(dropping, current.low, self.n) - slack
        ceiling = np.where(dropping, self.n * (1 - self._log_det), current.high) + slack
        bounds = np.stack([np.fmax(low, floor), np.fmin(high, ceiling)])
        # An edge between two unconnected parts gains what it would gain alone.
        part = connected_components(self.links(subset), directed=False)[1]
        r = S[i, j][bridging := part[i] != part[j]]
        blur = slack + 4 * self.n * EPS / (1 - r**2)
        bounds[:, bridging] = np.stack([current.low - blur, current.high + blur]) + self.n * np.log1p(-(r**2))
        return bounds

    def misfit(self, deviance: Floats) -> Floats:
        """Minus twice the log-likelihood."""
        return deviance + self._constant

    def aliased_terms(self, terms: Ints) -> list[int]:
        return []

    def _no_target(self, *_: object, **__: object) -> NoReturn:
        raise TypeError("A graph has no target, and so no family or coefficients.")

    kind = property(_no_target)
    estimate = diagnose = _no_target
