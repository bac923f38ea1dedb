"""What the shortcuts share: the rows as plain arrays, and subsets in batches of one shape."""

from abc import abstractmethod
from collections.abc import Iterator
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from varsel.arrays import EPS, Floats, Ints, Mask
from varsel.criteria.metrics import Metric
from varsel.criteria.subsets import Subsets
from varsel.criteria.wrappers.base import Shortcut
from varsel.data.folds import Fold
from varsel.parallel import serial_blas

CELLS = 1 << 20
"""About the size of the largest working array."""
MOST_INFLATION = 1e6
"""A column whose variance is inflated more than this loses too many digits in cross-products."""
JITTER = 2 * EPS
"""On a diagonal it is no more than rounding, and keeps one singular matrix from failing its whole batch."""
CLOSEST_CALL = 1e-8
WIDEST = 2048
"""A subset with more columns than this and than rows is refitted, since its matrix would outgrow the data."""


@dataclass(frozen=True)
class Problem:
    """`w` weighs rows in fits and scores; a scaler sees only `frequencies`. `classes` is 0 for a numeric target."""

    X: Floats
    owners: Ints
    y: Floats
    w: Floats
    frequencies: Floats
    offset: Floats
    folds: list[Fold]
    metric: Metric
    classes: int
    scaled: bool
    most_columns: int

    @property
    def indicators(self) -> Floats:
        return np.eye(self.classes)[self.y.astype(np.intp)]


class Batch(NamedTuple):
    """m subsets: each has the `shared` columns (k) and its `own` (m, d), or lacks its own if the batch `drops`."""

    shared: Ints
    own: Ints
    drops: bool

    @property
    def width(self) -> int:
        return len(self.shared) + len(self.own.T) * (-1 if self.drops else 1)

    @property
    def columns(self) -> Ints:
        """The shared ones, and then those that each subset adds."""
        return self.shared if self.drops else np.append(self.shared, self.own)

    @property
    def places(self) -> Ints:
        """Of dropped columns among the shared ones."""
        return self.shared.searchsorted(self.own)


class Batched(Shortcut):
    def __init__(self, problem: Problem) -> None:
        self.problem = problem
        self.doubtful: Mask = np.zeros(len(problem.owners), dtype=bool)
        """Subsets with any of these columns are refitted."""

    @abstractmethod
    def predictions(self, batch: Batch) -> Iterator[tuple[Ints, Floats]]:
        """Each fold's test rows, and what the metric needs for them from each subset; NaN where unsure."""

    def scores(self, subsets: Subsets) -> Floats:
        problem, scores = self.problem, np.full(len(subsets), np.nan)
        # The products are too small to gain from BLAS's threads, which stall when a core is busy.
        with np.errstate(all="ignore"), serial_blas:
            for places, batch in self._batches(subsets):
                try:
                    total = sum(self._score(test, values) for test, values in self.predictions(batch))
                except np.linalg.LinAlgError:
                    continue
                scores[places] = total / len(problem.folds)
        return np.where(np.isfinite(scores), scores, np.nan)

    def _score(self, test: Ints, values: Floats) -> Floats:
        problem = self.problem
        if problem.metric.needs == "values":  # a NaN among them makes the score NaN by itself
            return problem.metric.score(problem.y[test], values, problem.w[test])
        is_sure = np.isfinite(values).reshape(len(values), -1).all(axis=1)
        return np.where(is_sure, problem.metric.score(problem.y[test], values, problem.w[test]), np.nan)

    def _batches(self, subsets: Subsets) -> Iterator[tuple[Ints, Batch]]:
        problem, origin = self.problem, subsets.origin
        shared = np.flatnonzero(origin[problem.owners])
        # With the padding of `moved` as a last term, of no columns.
        widths = np.bincount(problem.owners, minlength=len(origin) + 1)
        doubts = np.bincount(problem.owners[self.doubtful], minlength=len(origin))
        changes = subsets.changes(widths[:-1])
        most = min(problem.most_columns, max(len(problem.y), WIDEST))
        fits = (len(shared) + changes > 0) & (len(shared) + changes <= most)
        changes *= fits & (doubts @ origin + subsets.changes(doubts) == 0)
        for change in np.unique(changes[changes != 0]).tolist():
            places, d = (changes == change).nonzero()[0], abs(change)
            terms = subsets.moved[places].ravel()
            own = (widths.cumsum()[terms] - widths[terms].cumsum()).repeat(widths[terms]) + np.arange(len(places) * d)
            own = own.reshape(-1, d)
            step = max(CELLS // (d * max(len(problem.y), d) * max(problem.classes - 1, 1)), 8 // d, 1)
            for first in range(0, len(places), step):
                yield places[first : first + step], Batch(shared, own[first : first + step], change < 0)

    def from_decisions(self, decisions: Floats) -> Floats:
        """From (m, rows, classes) logits. With two classes, the last axis may hold only the second less the first."""
        needs = self.problem.metric.needs
        if decisions.shape[2] == 2:
            decisions = np.diff(decisions)
        if decisions.shape[2] == 1:
            eta = decisions[:, :, 0]
            if needs == "ranks":
                # Equal rows must tie, whichever way the matrix product rounded them.
                return np.asarray(np.round(eta / np.abs(eta).max(axis=1, keepdims=True), 11))
            if needs == "labels":
                return np.where(np.abs(eta) > CLOSEST_CALL, eta > 0, np.nan)
            event = 1 / (1 + np.exp(-eta))
            return event if needs == "values" else np.stack([1 - event, event], axis=2)
        if needs == "labels":
            ordered = np.sort(decisions)
            return np.where(ordered[:, :, -1] - ordered[:, :, -2] > CLOSEST_CALL, decisions.argmax(axis=2), np.nan)
        odds = np.exp(decisions - decisions.max(axis=2, keepdims=True))
        return np.asarray(odds / odds.sum(axis=2, keepdims=True))


def centre_and_scale(columns: Floats, frequencies: Floats) -> tuple[Floats, Floats]:
    """Of (columns, rows), as StandardScaler has them: a column that is constant but for rounding has scale 1."""
    n = frequencies.sum()
    mean = columns @ frequencies / n
    variance = (columns - mean[:, None]) ** 2 @ frequencies / n
    return mean[:, None], np.where(variance > (n * EPS * mean) ** 2, np.sqrt(variance), 1.0)[:, None]


def diagonals(matrices: NDArray[np.floating]) -> Floats:
    """A view that can be written to."""
    return np.asarray(np.einsum("...ii->...i", matrices))
