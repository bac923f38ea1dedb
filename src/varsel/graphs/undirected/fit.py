"""The maximum likelihood of one undirected graph, by Newton's method. docs/bounds.md has the notation."""

import math
from dataclasses import dataclass

import numpy as np

from varsel.arrays import EPS, Floats, Ints, Mask
from varsel.errors import InputError

ROOT_TWO = math.sqrt(2)
CONVERGED = 1e-10
FULL_STEP = 0.25
"""Below this decrement a whole Newton step is sure to be positive definite and to converge."""
MOST_ITERATIONS = 500
LEAST_RCOND = 1e-9
LEAST_DUAL_EIGENVALUE = 1e-4
"""Nearer to singularity, the inverse of a fitted covariance would lose the zeros of its graph."""


@dataclass(frozen=True)
class Optimum:
    """The minimum of tr(CX) - log det X over the `free` entries (2, m) of X, whose inverse is W.

    X is the precision and C the correlations, or else, if `dual`, X is the covariance and C is zero.
    """

    dual: bool
    free: Ints
    X: Floats
    W: Floats
    value: float
    root: Floats
    """A lower triangular factor of the Hessian."""
    rcond: float
    """Of the Hessian with a unit diagonal; 0 if it is too nearly singular to bound anything."""
    decrement: float
    rounding: float
    """Of the value, and of any length in the Hessian's norm."""

    @property
    def precision(self) -> Floats:
        return self.W if self.dual else self.X

    @property
    def covariance(self) -> Floats:
        return self.X if self.dual else self.W


def hessian(W: Floats, rows: Ints, columns: Ints) -> Floats:
    """Of -log det, between two lists (2, m) of entries."""
    first, second = W[rows[0]], W[rows[1]]
    block = first.take(columns[0], axis=1) * second.take(columns[1], axis=1)
    block += first.take(columns[1], axis=1) * second.take(columns[0], axis=1)
    return np.asarray(block)


def curvatures(W: Floats, entries: Ints) -> Floats:
    """The diagonal of `hessian`."""
    i, j = entries
    return np.asarray(W[i, i] * W[j, j] + W[i, j] ** 2)


def solved(root: Floats, right: Floats, transposed: bool = False) -> Floats:
    from scipy.linalg.lapack import dtrtrs

    return np.asarray(dtrtrs(root, right, lower=1, trans=int(transposed))[0]) if right.size else right


class Fitter:
    """Fits a sparse graph through its edges, and a dense one through the pairs that it lacks."""

    def __init__(self, correlations: Floats) -> None:
        self.S, self.identity = correlations, np.eye(len(correlations))
        self._allows_dual = np.linalg.eigvalsh(correlations)[0] > LEAST_DUAL_EIGENVALUE

    def fit(self, pattern: Mask, near: Optimum | None) -> Optimum:
        """`pattern` marks the edges both ways, and the diagonal."""
        present, absent = np.array(np.triu(pattern).nonzero()), np.array(np.triu(~pattern).nonzero())
        dual = bool(self._allows_dual and absent.size < present.size)
        safe = self.S if dual else self.identity
        warm = (
            safe if near is None else np.where(pattern, self.S, near.covariance) if dual else near.precision * pattern
        )
        C = np.zeros_like(safe) if dual else self.S
        start = next(X for share in (1, 0.9, 0.5, 0) if _value(C, X := share * warm + (1 - share) * safe)[0] < math.inf)
        return _minimise(C, start, absent if dual else present, dual)


def _value(C: Floats, X: Floats) -> tuple[float, Floats]:
    """Infinite unless X is positive definite. Its Cholesky factor comes second."""
    from scipy.linalg.lapack import dpotrf

    factor, failed = dpotrf(X, lower=1)
    return math.inf if failed else float((C * X).sum() - 2 * np.log(factor.diagonal()).sum()), factor


def _minimise(C: Floats, X: Floats, free: Ints, dual: bool) -> Optimum:
    from scipy.linalg.lapack import dtrtri

    value, factor = _value(C, X)
    for _ in range(MOST_ITERATIONS):
        half = dtrtri(factor, lower=1)[0]
        W = half.T @ half
        root, rcond = _hessian_root(W, half, free)
        whitened = solved(root, ROOT_TWO * (C - W)[free[0], free[1]])
        decrement, scale = math.sqrt(whitened @ whitened), np.sqrt(W.diagonal())
        rounding = 16 * EPS * float(scale @ np.abs(X) @ scale + abs(value))
        if decrement <= max(CONVERGED, rounding):
            return Optimum(dual, free, X, W, value, root, rcond, decrement, rounding)
        step = np.zeros_like(X)
        step[free[0], free[1]] = solved(root, whitened, transposed=True) / -ROOT_TWO
        step, length = step + step.T, 1.0
        enough = math.inf if decrement < FULL_STEP else value + rounding
        while not (trial := _value(C, X + length * step))[0] < enough - length * decrement**2 / 10:
            length /= 2
        X, (value, factor) = X + length * step, trial
    raise InputError("A graph could not be fitted, as some columns are almost linearly dependent; exclude one of them.")


def _hessian_root(W: Floats, half: Floats, free: Ints) -> tuple[Floats, float]:
    from scipy.linalg.lapack import dpocon, dpotrf

    if not free.size:
        return np.zeros((0, 0)), 1.0
    scale = np.sqrt(curvatures(W, free))
    H = hessian(W, free, free)
    H /= scale
    H /= scale[:, None]
    root, failed = dpotrf(H.T, lower=1)
    if not failed and (rcond := dpocon(root, np.abs(H).sum(axis=0).max(), uplo="L")[0]) > LEAST_RCOND:
        return root * scale[:, None], rcond
    # The Hessian squares the condition of W. It is the cross-product of these rows, whose QR does not.
    a, b = np.triu_indices(len(W))
    first, second = half[:, free[0]], half[:, free[1]]
    rows = (first[a] * second[b] + second[a] * first[b]) / np.where(a == b, ROOT_TWO, 1)[:, None]
    return np.asarray(np.linalg.qr(rows, mode="r")).T, 0.0
