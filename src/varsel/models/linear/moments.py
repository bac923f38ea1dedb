"""Means, norms and correlations of the design and the target, from one pass over the rows."""

import numpy as np

from varsel.arrays import ALIAS_TOLERANCE, EPS, SMALLEST_NORM, Floats, Ints, squared_norms
from varsel.data.dataset import Dataset
from varsel.errors import beyond_squaring
from varsel.memory import require_memory

DENSE_COLUMNS = 1000
BEYOND_CACHE_BYTES = 1 << 24


def target_of(data: Dataset) -> Floats:
    return data.y if data.offset is None else data.y - data.offset


def shifted(block: Dataset, shift: Floats, X: Floats | None = None) -> tuple[Floats, Floats]:
    """The design less `shift`, and two columns for the target and the constant, all times the root weights."""
    X = block.X if X is None else X
    X = X - shift[:-1] if shift[:-1].any() else X
    sides = np.ones((2, len(X)))
    sides[0] = target_of(block) - shift[-1]
    if block.w is None:
        return X, sides.T
    root = np.sqrt(block.w)
    return X * root[:, None], (sides * root).T


def choose_shift(data: Dataset) -> Floats:
    """Near the means, so that no digits cancel; zero where that is near enough, which spares a copy."""
    if not data.coding.intercept:
        return np.zeros(len(data.coding.owners) + 1)
    sample = data.sample
    X = sample.X
    shift = np.append(X.sum(axis=0), target_of(sample).sum()) / len(X)
    if sample is not data and (shift[:-1] ** 2 <= 0.9 * np.einsum("ij,ij->j", X, X) / len(X)).all():
        shift[:-1] = 0
    return np.asarray(shift)


def block_products(block: Dataset, shift: Floats, X: Floats | None = None) -> Floats:
    """Of the columns, the target and the constant. `X` is the block's design, if that is at hand."""
    X, sides = shifted(block, shift, X)
    p = X.shape[1]
    products = np.empty((p + 2, p + 2))
    products[:p, :p] = X.T @ X
    products[p, :p], products[p + 1, :p] = sides[:, 0] @ X, sides[:, 1] @ X
    products[:p, p:], products[p:, p:] = products[p:, :p].T, sides.T @ sides
    return products


class Moments:
    """The p columns come first and the target last. All is centred if the model has an intercept.

    Tall data gives the whole matrix of correlations. Of wide data, only the rows that are asked for are computed.
    """

    def __init__(self, data: Dataset, known: tuple[Floats, Floats] | None = None) -> None:
        """`known` spares the pass: it is a shift, and the sum of `block_products` about it."""
        self.data = data
        self.p = p = len(data.coding.owners)
        self.centred = data.coding.intercept
        self.dense = (
            known is not None
            or data.in_chunks
            or p <= min(data.n_rows, DENSE_COLUMNS)
            or p <= 100
            or 10 * p <= data.n_rows
        )
        require_memory(40 * p * p * self.dense, f"The cross-products of {p:,} columns")
        with np.errstate(all="ignore"):
            self.shift = known[0] if known else choose_shift(data)
            if self.dense:
                products = known[1] if known else data.sum(lambda block: block_products(block, self.shift))
                squares, sides = products.diagonal()[:-1], products[-2:]
            else:
                self._X, self._sides = shifted(data, self.shift)
                sides = np.hstack([[side @ self._X for side in self._sides.T], self._sides.T @ self._sides])
                squares = np.append(squared_norms(self._X), sides[0, p])
                self._rows: dict[int, Floats] = {}
            self._describe(squares, sides[1, :-1], sides[1, -1])
        self.with_target = self._correlations(sides[0, :-1], p)
        if self.dense:
            self.matrix = self._correlations(products[:-1, :-1], slice(None))

    def _describe(self, squares: Floats, sums: Floats, total_weight: float) -> None:
        self.total_weight = float(total_weight)
        self._sums = sums / np.sqrt(total_weight) * self.centred
        self.means = self.shift + self._sums / np.sqrt(total_weight)
        variation = np.maximum(squares - self._sums**2, EPS * squares)
        self.sizes = np.sqrt(variation + total_weight * self.means**2)
        """The uncentred norms, which set the scale of rounding error."""
        tiny = (self.sizes < SMALLEST_NORM) & ((self.sizes > 0) | (self.means != 0) | (sums != 0))
        if (wrong := tiny | ~np.isfinite(self.sizes)).any():
            j = int(wrong.argmax())
            name = [*self.data.coding.column_names(), "The target"][j]
            raise beyond_squaring(name, bool(tiny[j]))
        self.varies = np.sqrt(squares) > 2 * ALIAS_TOLERANCE * self.sizes
        self.norms = np.sqrt(variation) * self.varies
        self._scale = np.divide(1.0, self.norms, out=np.zeros(self.p + 1), where=self.varies)
        n_rows = self.data.n_rows
        self.cancellation = cancellation = float((squares * self._scale**2).max(initial=1))
        stored = float((self.sizes * self._scale).max(initial=1))
        self.rounding = EPS * ((16 + n_rows**0.5 / 32) * cancellation + 8 * stored / n_rows**0.5)
        """The error of a correlation, from the sums and from the last bit of the data."""

    def _correlations(self, products: Floats, rows: int | slice | Ints) -> Floats:
        correlations: Floats = products - np.multiply.outer(self._sums[rows], self._sums)
        correlations *= np.multiply.outer(self._scale[rows], self._scale)
        return correlations

    def row(self, column: int) -> Floats:
        if self.dense:
            return np.asarray(self.matrix[column])
        if column not in self._rows:
            self.fetch([column])
        return self._rows[column]

    def rows(self, columns: Ints) -> Floats:
        """The correlations (k, p + 1) of these columns with all."""
        if self.dense:
            return self.matrix[columns]
        self.fetch(columns.tolist())
        return np.array([self._rows[column] for column in columns.tolist()]).reshape(len(columns), self.p + 1)

    def among(self, columns: Ints) -> Floats:
        return np.array([self.row(column)[columns] for column in columns.tolist()]).reshape(2 * [len(columns)])

    def is_worth_batching(self, column: int) -> bool:
        """Whether this row must be computed from data beyond the cache, where several cost little more than one."""
        return not self.dense and column not in self._rows and self._X.nbytes > BEYOND_CACHE_BYTES

    def fetch(self, columns: list[int]) -> None:
        missing = np.array([column for column in columns if column not in self._rows], dtype=np.intp)
        if len(self._rows) > len(self._X):  # the rows never outgrow the data
            self._rows = {column: self._rows[column] for column in columns if column in self._rows}
        # Centred and scaled here, these few columns spare the same work on their long rows of products.
        one = self._sides[:, 1] / np.sqrt(self.total_weight)
        chosen = (self._X.T[missing] - np.outer(self._sums[missing], one)) * self._scale[missing, None]
        rows = np.empty((len(missing), self.p + 1))
        np.matmul(chosen, self._X, out=rows[:, :-1])
        rows[:, -1] = chosen @ self._sides[:, 0]
        rows *= self._scale
        self._rows.update(zip(missing.tolist(), rows, strict=True))

    def centred_columns(self, columns: Ints) -> Floats:
        """Wide data only: these columns and the target, centred and weighted."""
        A = np.column_stack([self._X[:, columns], self._sides[:, 0]])
        one = self._sides[:, 1] / np.sqrt(self.total_weight)
        for _ in range(2 * self.centred):
            A -= np.outer(one, one @ A)
        return A

    def blocks(self, columns: Ints) -> Floats:
        """Wide data only: the correlations (m, q, q) within each row of `columns` (m, q)."""
        chosen, sums, scale = self._X.T[columns], self._sums[columns], self._scale[columns]
        products = chosen @ chosen.transpose(0, 2, 1) - sums[:, :, None] * sums[:, None, :]
        return np.asarray(products * scale[:, :, None] * scale[:, None, :])
