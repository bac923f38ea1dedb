"""Least squares and ridge, from each fold's cross-products."""

from collections.abc import Iterator

import numpy as np

from varsel.arrays import Floats, Ints
from varsel.criteria.wrappers.batched import Batch, Batched, Problem
from varsel.criteria.wrappers.condensed import condensed
from varsel.criteria.wrappers.scatter import Scatter, Stack


class RidgeShortcut(Batched):
    """Classes are fitted as targets of -1 and 1. The learner ignores singular values below `cutoff` of the largest."""

    def __init__(self, problem: Problem, alpha: float, intercept: bool, cutoff: float = 0.0) -> None:
        super().__init__(problem := condensed(problem, intercept))
        self.alpha, self.cutoff = alpha, cutoff
        self._centred: dict[int, Floats] = {}
        targets = (problem.y - problem.offset)[:, None]
        if problem.classes:
            targets = 2 * problem.indicators[:, int(problem.classes == 2) :] - 1
        n, p = problem.X.shape
        self.targets, self.shift = np.arange(p, p + targets.shape[1]), targets.mean(axis=0) * intercept
        columns, groups = np.vstack([problem.X.T, targets.T]), np.ones((n, int(intercept)))
        self.scatter = Scatter(columns, problem.w, groups, problem.folds)
        self.sides = [self.scatter.cross(stack, self.targets, np.arange(p)).mT for stack in self.scatter.stacks]
        self.variances = [np.ones_like(stack.squares) for stack in self.scatter.stacks]
        """What the learner's scaler divides the squares of the columns by."""
        if problem.scaled:
            is_weighted = not np.array_equal(problem.w, problem.frequencies)
            plain = Scatter(columns, problem.frequencies, groups, problem.folds) if is_weighted else self.scatter
            self.variances = [np.where(stack.squares == 0, 1, stack.squares / stack.sizes) for stack in plain.stacks]

    def predictions(self, batch: Batch) -> Iterator[tuple[Ints, Floats]]:
        used = batch.columns
        for number, some, stack in self.scatter.parts(batch):
            tests, centres = np.array([fold.test for fold in stack.folds]), stack.means.sum(axis=2)
            rows = self._test_rows(number, some, used)
            variances, sides = self.variances[number][some, used], self.sides[number][some, used]
            values, inverse_trace = self.scatter.solve(stack, batch, self.alpha * variances, sides, rows, variances)
            if self.cutoff:
                values[inverse_trace * _trace(stack, batch, variances) * self.cutoff**2 > 0.5] = np.nan
            values += (centres[:, self.targets] + self.shift)[:, None, None]
            if self.problem.classes:
                yield from zip(tests, map(self.from_decisions, values), strict=True)
                continue
            if self.problem.offset.any():
                values += self.problem.offset[tests][:, None, :, None]
            yield from zip(tests, values[..., 0], strict=True)

    def _test_rows(self, number: int, some: slice, used: Ints) -> Floats:
        """(F, used, t), centred as in training. They are kept if the folds together are no larger than the data."""
        stack, problem = self.scatter.stacks[number], self.problem
        keep = len(problem.folds) * len(stack.folds[0].test) <= 2 * len(problem.y)
        if number not in self._centred:
            folds, columns = (slice(None), np.arange(problem.X.shape[1])) if keep else (some, used)
            tests = np.array([fold.test for fold in stack.folds[folds]])
            rows = np.subtract(
                self.scatter.rows(columns, tests), stack.means[folds, columns].sum(axis=2)[..., None], order="C"
            )
            if not keep:
                return np.asarray(rows)
            self._centred[number] = rows
        return self._centred[number][some].take(used, axis=1)


def _trace(stack: Stack, batch: Batch, variances: Floats) -> Floats:
    """(F, m): no less than the largest eigenvalue of each subset's cross-products."""
    squares, k = stack.squares[:, batch.columns] / variances, len(batch.shared)
    own = 0 if batch.drops else squares[:, k:].reshape(-1, *batch.own.shape).sum(axis=2)
    return np.asarray(squares[:, :k].sum(axis=1, keepdims=True) + own)
