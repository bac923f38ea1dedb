"""Tall folds in a few made-up rows each, which is all that least squares needs if it is scored by squared errors."""

from dataclasses import replace

import numpy as np

from varsel.arrays import Floats
from varsel.criteria.wrappers.batched import Problem
from varsel.data.folds import Fold, fold_numbers
from varsel.models.linear.qr import triangle
from varsel.parallel import threaded_map

QUADRATIC = ("neg_mean_squared_error", "neg_root_mean_squared_error", "r2")
LEAST_SHRINKING = 3


def condensed(problem: Problem, intercept: bool) -> Problem:
    """Each fold keeps its total weight, its means and its covariances. A problem that would not gain stays as it is."""
    (n, p), count = problem.X.shape, len(problem.folds)
    each = p + 3
    if (
        problem.classes
        or problem.metric.name not in QUADRATIC
        or min(len(test) for _, test in problem.folds) < LEAST_SHRINKING * each
        # A scaler sees the rows without their weights, which would take other rows.
        or (problem.scaled and not np.array_equal(problem.w, problem.frequencies))
        or fold_numbers(problem.folds, n) is None
    ):
        return problem

    # An intercept absorbs any shift, and made-up rows near zero keep more digits.
    origin = np.append(problem.X[0], [problem.y[0], problem.offset[0]]) * intercept

    def stand_ins(fold: Fold) -> Floats:
        A = np.column_stack([values[fold.test] for values in (problem.X, problem.y, problem.offset)])
        return _like(np.subtract(A, origin, out=A), problem.w[fold.test])

    A = np.vstack(list(threaded_map(stand_ins, problem.folds)))
    w = np.repeat([problem.w[test].sum() / each for _, test in problem.folds], each)
    numbers = np.arange(count).repeat(each)
    folds = [Fold(np.flatnonzero(numbers != i), np.flatnonzero(numbers == i)) for i in range(count)]
    return replace(problem, X=A[:, :p], y=A[:, p], offset=A[:, p + 1], w=w, frequencies=w, folds=folds)


def _like(A: Floats, w: Floats) -> Floats:
    """q + 1 rows of equal weight with the moments of the rows of A (n, q), which is overwritten."""
    from scipy.linalg import helmert

    # Measured from a row of its own, a constant column stays exactly constant.
    first, shares = A[0].copy(), w / w.sum()
    A -= first
    mean = shares @ A
    A -= mean
    A *= np.sqrt(shares * (A.shape[1] + 1))[:, None]
    return np.asarray(first + mean + helmert(A.shape[1] + 1).T @ triangle(A))
