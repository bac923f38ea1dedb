"""The sweep operator on correlations: every move is scored at once, and made by a rank-one update.

With the columns S swept in, the matrix holds for a column j

    j outside S:  diagonal[j] = its residual sum of squares,  target[j] = its residual product with y
    j inside S:   diagonal[j] = -(X'X)^-1[j, j],              target[j] = its coefficient

so that moving j either way lowers the RSS by target[j]^2 / diagonal[j]. Updates to the rest of the matrix are
logged, not applied, since a step reads only one row of it.
"""

import math

import numpy as np

from varsel.arrays import Floats, Ints, Mask
from varsel.models.linear.moments import Moments

LOG_ROWS = 32
PREFETCH = 16
PROMISING = 100
SURE = 100
"""A pivot must exceed its own error this many times, for the first-order error bounds to hold."""


class Sweep:
    def __init__(self, moments: Moments) -> None:
        self.moments = moments
        self._restart()

    def _restart(self) -> None:
        moments = self.moments
        self.inside = np.zeros(moments.p, dtype=bool)
        self.rank = 0
        self.diagonal: Floats = moments.varies.astype(float)
        self.target = moments.with_target.copy()
        self._folded: Floats | None = None
        self._log = np.empty((LOG_ROWS, moments.p + 1))
        self._pivots = np.empty(LOG_ROWS)
        self._logged = self._moves = 0
        self._growth = self._reach = 1.0
        self._measure()

    def _measure(self) -> None:
        """Errors made in an ill-conditioned state stay, so the bounds use the worst state since the restart."""
        coefficients = self.target[:-1] * self.inside
        self._growth_now = 1 - float(self.diagonal[:-1] @ self.inside)
        self._growth = max(self._growth, self._growth_now)
        self._reach = max(self._reach, 1 + float(coefficients @ coefficients))
        self._rounding = self.moments.rounding * math.sqrt(self._moves + 2)
        self.rss = float(self.target[-1])
        self.rss_error = self._rounding * self._reach
        self._least_pivot = SURE * self._rounding * self._growth

    def move_to(self, wanted: Mask) -> bool:
        """Sweep these columns in and all others out. False if correlations cannot tell that they are independent."""
        changes = (wanted != self.inside).nonzero()[0].tolist()
        stale = self._growth > 1e3 * self._growth_now or self._moves > 4 * self.moments.p + 200
        if stale or len(changes) > np.count_nonzero(wanted) + 1 or self._logged > 2 * self.rank + 2 * LOG_ROWS:
            self._restart()
            changes = wanted.nonzero()[0].tolist()
        if (
            len(changes) > LOG_ROWS
            and not self._moves
            and self.moments.dense
            and self._sweep_at_once(np.array(changes))
        ):
            return True
        if len(changes) > 1:
            changes.sort(key=lambda column: bool(wanted[column]))
            if not self.moments.dense:
                self.moments.fetch(changes)
        for column in changes:
            if not self.inside[column] and self.diagonal[column] <= self._least_pivot:
                self._measure()
                return False
            self._pivot(column)
        self._measure()
        return bool(self._least_pivot < 1)

    def _sweep_at_once(self, columns: Ints) -> bool:
        """From the empty model, by one inverse. False, with nothing changed, if the columns may be dependent."""
        rows = self.moments.matrix[columns]
        try:
            inverse = np.linalg.inv(rows[:, columns])
        except np.linalg.LinAlgError:
            return False
        inflation, rounding = inverse.diagonal(), self.moments.rounding * math.sqrt(len(columns) + 2)
        if not (inflation.min() > 0.5 and SURE * rounding * (1 + inflation.sum()) * inflation.max() < 1):
            return False
        rest = np.delete(np.arange(self.moments.p + 1), columns)
        slopes, folded = inverse @ rows[:, rest], self.moments.matrix.copy()
        folded[rest[:, None], rest] -= rows[:, rest].T @ slopes
        folded[columns[:, None], rest], folded[rest[:, None], columns] = slopes, slopes.T
        folded[columns[:, None], columns] = -(inverse + inverse.T) / 2
        self._folded, self.diagonal, self.target = folded, folded.diagonal().copy(), folded[-1].copy()
        self.inside[columns], self.rank, self._moves = True, len(columns), len(columns)
        self._measure()
        return True

    def inverse(self, columns: Ints) -> Floats:
        """Of the correlations of the columns inside. Only one made afresh is accurate enough for coefficients."""
        if self._folded is not None and not self._logged and self._moves == self.rank:
            inverse = -self._folded[columns[:, None], columns]
            np.fill_diagonal(inverse, -self.diagonal[columns])
            return inverse
        return np.asarray(np.linalg.inv(self.moments.among(columns)), dtype=float)

    def _base_row(self, column: int) -> Floats:
        if self._folded is not None:
            return np.asarray(self._folded[column])
        if self.moments.is_worth_batching(column):
            self.moments.fetch(list(dict.fromkeys([column, *self._likely_next()])))
        return self.moments.row(column)

    def _likely_next(self) -> list[int]:
        """The columns that a forward search among the most promising few would add. It is only a guess."""
        gains = self.target[:-1] ** 2 / np.maximum(self.diagonal[:-1], self._least_pivot) * ~self.inside
        few = np.argpartition(-gains, PROMISING)[:PROMISING]
        products, target = self._blocks(few[None])[0], self.target[few]
        diagonal, log, picks = self.diagonal[few], np.zeros((PREFETCH, PROMISING)), []
        for row in log:
            j = int((target**2 / np.maximum(diagonal, self._least_pivot)).argmax())
            root = math.sqrt(max(diagonal[j], self._least_pivot))
            row[:] = (products[j] - log[:, j] @ log) / root
            target, diagonal = target - row * (target[j] / root), diagonal - row**2
            picks.append(few.item(j))
        return picks

    def _pivot(self, j: int) -> None:
        if self._logged == len(self._log):
            self._make_room()
        m, pivot, product = self._logged, self.diagonal.item(j), self.target.item(j)
        sign = -1 if self.inside[j] else 1
        row = np.subtract(self._base_row(j), (self._log[:m, j] / self._pivots[:m]) @ self._log[:m], out=self._log[m])
        row[j], row[-1] = pivot - sign, product
        multipliers = row / pivot
        self.diagonal -= multipliers * row
        self.target -= multipliers * product
        self.diagonal[j], self.target[j] = -1 / pivot, sign * product / pivot
        self._pivots[m], self.inside[j] = pivot, sign > 0
        self.rank += sign
        self._logged += 1
        self._moves += 1

    def _make_room(self) -> None:
        """Apply the log in one matrix product; wide data has no matrix to apply it to."""
        if not self.moments.dense:
            self._log, self._pivots = np.vstack([self._log, np.empty_like(self._log)]), np.tile(self._pivots, 2)
            return
        if self._folded is None:
            self._folded = self.moments.matrix.copy()
        self._folded -= (self._log.T / self._pivots) @ self._log
        self._logged = 0

    def single_moves(self, columns: Ints) -> Floats:
        """Bounds (2, m) on the RSS after moving each column alone."""
        pivot = self.diagonal[columns]
        unsure = (pivot <= self._least_pivot) & ~self.inside[columns]
        pivot[unsure] = 1
        gain = self.target[columns] ** 2 / pivot
        return self._bounds(gain, np.where(pivot < 0, 1, pivot), unsure)

    def contenders(self, columns: Ints) -> Ints:
        """The places of those columns that may be the best addition or the best removal."""
        pivot = self.diagonal[columns]
        product = self.target[columns]
        least, most = float(pivot.min()), float(pivot.max())
        if least > self._least_pivot or (most < 0 and self.inside[columns].all()):
            gain = product * product / pivot
            best = float(gain.max())
            return (gain >= best - 4 * self._error(abs(best), least if least > 0 else 1.0)).nonzero()[0]
        inside = self.inside[columns]
        sides = ((pivot > self._least_pivot).nonzero()[0], inside.nonzero()[0])
        unsure = ((pivot <= self._least_pivot) & ~inside).nonzero()[0]
        return np.concatenate([unsure, *(side[self.contenders(columns[side])] for side in sides if len(side))])

    def leader(self, columns: Ints, dropping: bool) -> tuple[int, float, float] | None:
        """As `contenders` and `single_moves`, where only one contends: its place and bounds, as plain numbers."""
        pivot = self.diagonal[columns]
        least = 1.0 if dropping else pivot.item(pivot.argmin())
        if least <= self._least_pivot:
            return None
        gain = self.target[columns]
        gain *= gain / pivot
        best = gain.item(i := gain.argmax())
        gain[i], error = -np.inf, float(self._error(abs(best), least))
        if not gain.item(gain.argmax()) < best - 4 * error:
            return None
        return int(i), self.rss - best - error, self.rss - best + error

    def least_after_swaps(self, columns: Ints) -> Floats:
        """For each of these columns inside, a lower bound on the RSS with any one outside in its place."""
        outside = np.flatnonzero(~self.inside & self.moments.varies[:-1])
        log, base = (
            self._log[: self._logged],
            self.moments.rows(columns) if self._folded is None else self._folded[columns],
        )
        slopes = (base - (log[:, columns].T / self._pivots[: self._logged]) @ log)[:, outside]
        variance, b = -self.diagonal[columns, None], self.target[columns, None]
        pivot = self.diagonal[outside] + slopes**2 / variance
        loss, gain = b**2 / variance, (self.target[outside] + slopes * (b / variance)) ** 2 / pivot
        # Each of the two moves has its error, and the first enters the second.
        low = self.rss + loss - gain - 4 * (self._error(loss, 1.0) + self._error(gain + loss, pivot))
        return np.asarray(np.where(pivot > self._least_pivot, low, 0).min(axis=1, initial=np.inf))

    def _blocks(self, columns: Ints) -> Floats:
        rows, across = columns[:, :, None], columns[:, None, :]
        if self.moments.dense:
            blocks = (self.moments.matrix if self._folded is None else self._folded)[rows, across]
        else:
            blocks = self.moments.blocks(columns)
        log = self._log[: self._logged].T[columns]
        blocks -= (log / self._pivots[: self._logged]) @ log.transpose(0, 2, 1)
        np.einsum("mii->mi", blocks)[:] = self.diagonal[columns]
        return blocks

    def block_moves(self, columns: Ints) -> Floats:
        """Bounds (2, m) on the RSS after moving each row of `columns` (m, q) as one term."""
        values, vectors = np.linalg.eigh(self._blocks(columns))
        dropping = self.inside[columns[:, 0]]
        unsure = np.where(dropping, values[:, -1] >= 0, values[:, 0] <= self._least_pivot)
        values[unsure] = 1
        gain = (np.einsum("mij,mi->mj", vectors, self.target[columns]) ** 2 / values).sum(axis=1)
        return self._bounds(gain, np.where(dropping, values[:, -1] / values[:, 0], values[:, 0]), unsure)

    def _error(self, gain: "Floats | float", pivot: "Floats | float") -> "Floats | float":
        """If the correlations are off by E, a model with coefficients b has its RSS off by b'Eb."""
        error: Floats | float = 2 * self._rounding * (self._reach + gain * self._growth / pivot)
        return error

    def _bounds(self, gain: Floats, pivot: Floats, unsure: Mask) -> Floats:
        error = self._error(np.abs(gain), pivot)
        bounds = np.empty((2, len(gain)))
        rss = self.rss - gain
        np.maximum(rss - error, 0, out=bounds[0])
        np.add(rss, error, out=bounds[1])
        if unsure.any():
            bounds[:, unsure] = np.array([[0], [np.inf]])
        return bounds
