"""What the Newton solver needs of a family: a deviance and its derivatives in the linear predictors."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Iterator
from functools import reduce
from typing import ClassVar, NamedTuple

import numpy as np

from varsel.arrays import Floats
from varsel.data.dataset import Dataset

TILE_CELLS = 1 << 15


def tiles(length: int, width: int, least: int = 512) -> list[slice]:
    """Parts of `length` that stay within the processor's cache when each place holds `width` numbers."""
    step = max(TILE_CELLS // max(width, 1), least)
    return [slice(start, start + step) for start in range(0, max(length, 1), step)]


class ShapeDerivatives(NamedTuple):
    """In the logarithm of the shape parameter: the first two of half the deviance, and the first of the residuals."""

    slope: float
    curvature: float
    of_residuals: Floats


class Local(NamedTuple):
    """The likelihood of n rows near K linear predictors. Columns of the design are rows here: X is (k, n).

    The information between columns x and z is sum(weights x z), less means(x) . means(z) where there are `means`.
    Parameters are ordered by column, and by predictor within a column.
    """

    deviance: float
    residuals: Floats
    """(K, n): the gradient of the log-likelihood."""
    weights: Floats
    """(K, n)"""
    means: Callable[[Floats], Iterator[Floats]] | None = None
    """From (k, n) to (k K, any), a tile at a time."""
    shape_derivatives: ShapeDerivatives | None = None

    def gradient(self, X: Floats) -> Floats:
        return X @ self.residuals.T

    def weighted(self, X: Floats, part: slice = slice(None)) -> Floats:
        products = X[:, None, part] * self.weights[:, part]
        return products.reshape(-1, products.shape[2])

    def information(self, X: Floats) -> Floats:
        """In tiles, so that no temporary is as large as the design."""
        H = self.spread_out(reduce(np.add, [self.weighted(X, part) @ X[:, part].T for part in tiles(*X.shape[::-1])]))
        for M in self.means(X) if self.means else ():
            H -= M @ M.T
        return H

    def all_means(self, X: Floats) -> Floats | None:
        return np.hstack(list(self.means(X))) if self.means else None

    def spread_out(self, products: Floats) -> Floats:
        """From (..., a K, b) to (..., a K, b K), with zeros between different predictors."""
        K, (*stack, rows, columns) = len(self.weights), products.shape
        if K == 1:
            return products
        same = np.tile(np.eye(K), (rows // K, 1))[:, None, :]
        return np.asarray(products[..., None] * same).reshape(*stack, rows, columns * K)


class Likelihood(ABC):
    """One family's likelihood on one block of rows."""

    predictors = 1
    rounding_scale = 0.0
    """The size of any terms that cancel within the deviance."""
    self_concordant: ClassVar[bool] = True
    """Whether the bounds of docs/bounds.md are proven for it."""

    def __init__(self, rows: Dataset) -> None:
        self.y = rows.y
        self.w = np.ones(len(rows.y)) if rows.w is None else rows.w

    @abstractmethod
    def at(self, eta: Floats, shape: float) -> Local:
        """`eta` (K, n) may be overwritten. `shape` is the logarithm of the shape parameter, if there is one."""

    def expected(self, eta: Floats, shape: float) -> Local:
        """With the expected information, which R's tests and standard errors use."""
        return self.at(eta, shape)

    @abstractmethod
    def totals(self) -> Floats:
        """The total weight, the log-likelihood at a deviance of zero, and the weighted sums of the target."""
