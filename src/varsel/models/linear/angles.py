"""The geometry of least angle regression, on correlations. It only orders terms; fits come from the linear model."""

import numpy as np

from varsel.arrays import Floats, Ints, Subset
from varsel.models.linear.moments import Moments

DEPENDENT = 1e-11


class Angles:
    """A partial fit on columns of unit length, which moves towards the least-squares fit of its active columns.

    A term's correlation is the length of the residual's projection on its columns, over the root of their number, so
    it does not depend on how a factor is coded.
    """

    def __init__(self, moments: Moments, kept: Subset) -> None:
        self.moments, self.coding = moments, moments.data.coding
        self.products = moments.with_target[:-1].copy()
        """Of each column with the residual."""
        self.coefficients = np.zeros(moments.p)
        self.spent = np.zeros(len(kept), dtype=bool)
        """Terms that cannot enter."""
        self._whitening = {term: self._whiten(term) for term in (self.coding.widths > 1).nonzero()[0].tolist()}
        self._level: float | None = None
        self._just_dropped = -1
        self._activate(self.coding.columns(kept))
        self.advance(1.0)

    def _whiten(self, term: int) -> Floats:
        columns = self.coding.columns_of(term)
        within = self.moments.among(columns) if self.moments.dense else self.moments.blocks(columns[None])[0]
        values, vectors = np.linalg.eigh(within)
        real = values > DEPENDENT
        return np.asarray((vectors[:, real] / np.sqrt(values[real] * real.sum())).T)

    def _activate(self, columns: Ints) -> None:
        self._active, self._rank = np.zeros(self.moments.p, dtype=np.intp), 0
        self._basis, self._inverse = np.zeros((8, self.moments.p)), np.zeros((8, 8))
        for column in columns.tolist():
            self._append(column)

    def _append(self, column: int) -> None:
        """Extend the active columns' Cholesky factor L: `_inverse` is L^-1, and `_basis` L^-1 times their rows."""
        k = self._rank
        if k == len(self._basis):
            self._basis, self._inverse = np.pad(self._basis, ((0, k), (0, 0))), np.pad(self._inverse, (0, k))
        along = self._basis[:k, column]
        row = self.moments.row(column)[:-1] - along @ self._basis[:k]
        if row[column] > DEPENDENT:
            root = np.sqrt(row[column])
            self._basis[k], self._inverse[k, :k], self._inverse[k, k] = (
                row / root,
                -along @ self._inverse[:k, :k] / root,
                1 / root,
            )
            self._active[k], self._rank = column, k + 1

    def add(self, term: int) -> None:
        self._just_dropped = -1
        for column in self.coding.columns_of(term).tolist():
            self._append(column)

    def drop(self, term: int) -> None:
        self._just_dropped, self.spent[:] = term, False
        self.coefficients[self.coding.starts[term]] = 0
        active = self._active[: self._rank]
        self._activate(active[active != self.coding.starts[term]])

    def _direction(self) -> tuple[Floats, Floats]:
        """The changes in coefficients and the fall in products, on the whole way to the least-squares fit."""
        k, change = self._rank, np.zeros(self.moments.p)
        active, inverse = self._active[:k], self._inverse[:k, :k]
        effects = inverse @ self.products[active]
        change[active] = effects @ inverse
        return change, effects @ self._basis[:k]

    def advance(self, length: float, direction: tuple[Floats, Floats] | None = None) -> None:
        change, fall = direction or self._direction()
        self.coefficients += length * change
        self.products -= length * fall

    def _inner(self, terms: Ints, a: Floats, b: Floats) -> Floats:
        if not self._whitening:
            return (a * b)[terms]
        inner = (a * b)[self.coding.starts[terms]]
        for i in (self.coding.widths[terms] > 1).nonzero()[0].tolist():
            whitening, columns = self._whitening[terms.item(i)], self.coding.columns_of(terms[i])
            inner[i] = (whitening @ a[columns]) @ (whitening @ b[columns])
        return np.asarray(inner)

    def most_correlated(self, terms: Ints) -> int | None:
        terms = terms[~self.spent[terms]]
        squares = self._inner(terms, self.products, self.products)
        return terms.item((squares >= (1 - 1e-10) * squares.max()).argmax()) if len(terms) else None

    def next_event(self, outside: Ints, inside: Ints) -> int | None:
        """Advance until a term outside is as correlated as the active ones, or a coefficient inside reaches zero."""
        outside, inside = outside[~self.spent[outside]], inside[self.coding.widths[inside] == 1]
        squares = self._inner(outside, self.products, self.products)
        if self._level is None:
            self._level = float(squares.max(initial=0))
        change, fall = self._direction()
        # The active terms' squared correlation is level (1 - t)^2, so each term meets it at a root of a quadratic.
        a = self._inner(outside, fall, fall) - self._level
        b, c = self._inner(outside, self.products, fall) - self._level, squares - self._level
        meeting = c / (b - np.sqrt(np.maximum(b * b - a * c, 0)))
        meeting = np.where(c >= -1e-10 * self._level, 0, np.where(meeting >= 0, np.minimum(meeting, 1), 1))
        # A term that has just left is level with the active ones, and can come back only at the other root.
        if self._just_dropped >= 0:
            returning = outside == self._just_dropped
            meeting[returning] = np.where(b * a > 0, np.minimum(2 * b / a, 1), 1)[returning]
        zero = -(self.coefficients / change)[self.coding.starts[inside]]
        lengths = np.concatenate([meeting, np.where((zero > 0) & (zero < 1), zero, np.inf)])
        if not (least := lengths.min(initial=np.inf)) <= 1:
            return None
        i = int((lengths <= least * (1 + 1e-10)).argmax())
        self.advance(lengths.item(i), (change, fall))
        self._level *= (1 - lengths.item(i)) ** 2
        return outside.item(i) if i < len(outside) else inside.item(i - len(outside))
