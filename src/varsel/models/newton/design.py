"""The design as the Newton solver reads it: shifted near zero, a column to a row, in blocks."""

from collections.abc import Callable
from functools import cached_property, reduce
from typing import NamedTuple, TypeVar

import numpy as np

from varsel.arrays import ALIAS_TOLERANCE, SMALLEST_NORM, Floats, Ints, Subset
from varsel.data.dataset import Dataset, row_blocks
from varsel.errors import beyond_squaring
from varsel.memory import require_memory
from varsel.models.linear.moments import Moments
from varsel.models.linear.qr import Factor
from varsel.models.newton.family import NewtonFamily
from varsel.models.newton.likelihood import Likelihood, tiles
from varsel.parallel import threaded_map

T = TypeVar("T")

ILL_CONDITIONED = 1e8
"""A variance inflation beyond which cross-products are not trusted."""


class Block(NamedTuple):
    X: Floats
    """(1 + p, n): the constant, and then the columns."""
    offset: Floats | None
    likelihood: Likelihood

    def predictors(self, A: Floats, beta: Floats) -> Floats:
        eta = beta.T @ A
        return eta if self.offset is None else np.add(eta, self.offset, out=eta)


class Design:
    """Columns are numbered from 1 here, since 0 is the constant."""

    def __init__(self, data: Dataset, family: NewtonFamily) -> None:
        self.data, self.family, self.coding = data, family, data.coding
        self.intercept = self.coding.intercept and family.has_intercept
        # A median stays in the bulk of a column with outliers, where a mean would make it resemble the constant.
        middle = np.sort(data.sample.X, axis=0)[len(data.sample.X) // 2]
        self.shift = np.append(0, middle * self.coding.intercept)
        self.blocks = self._blocks()
        likelihood = self.blocks[0].likelihood if self.blocks else family.likelihood(data.sample)
        self.K, self.self_concordant = likelihood.predictors, likelihood.self_concordant
        sums, self.low, self.high = self.total(_describe, _merge)
        self.totals, (self.rounding_scale, self.offset_sum) = sums[:-2], sums[-2:]
        largest = np.maximum(-self.low[:-1], self.high[:-1])
        self._refuse_extremes(largest)
        self.varies = largest > 2 * ALIAS_TOLERANCE * np.abs(self.shift)
        self.varies[0] = self.intercept
        self.reach = largest
        """How far a unit of each coefficient can move a linear predictor."""
        self.offset_reach = float(max(-self.low[-1], self.high[-1]))
        self.owners = np.append(-1, self.coding.owners)
        self.widths = np.bincount(self.coding.owners[self.varies[1:]], minlength=len(self.coding.names))
        self._varying, self._firsts = np.flatnonzero(self.varies[1:]) + 1, self.widths.cumsum() - self.widths

    def _blocks(self) -> list[Block]:
        """None are kept of data that is read in chunks."""
        if self.data.in_chunks:
            return []
        require_memory(12 * self.data.n_rows * len(self.shift), f"The design of {len(self.shift) - 1:,} columns")
        # The work on a block takes a copy of its columns for each linear predictor.
        slices = row_blocks(self.data.table.n_rows, len(self.shift) * max(len(self.family.compared_classes), 1))
        return list(threaded_map(self.block, [self.data] if len(slices) == 1 else list(map(self.data.take, slices))))

    def block(self, rows: Dataset) -> Block:
        X = np.empty((len(self.shift), rows.table.n_rows))
        X[0] = 1
        for part in tiles(X.shape[1], len(X), least=X.shape[1] // 4 + 1):
            np.subtract(rows.take(part).X.T, self.shift[1:, None], out=X[1:, part])
        return Block(X, rows.offset, self.family.likelihood(rows))

    def total(self, summarise: Callable[[Block], T], combine: Callable[[T, T], T]) -> T:
        if not self.blocks:
            return self.data.total(lambda rows: summarise(self.block(rows)), combine)
        if len(self.blocks) == 1:  # small fits come here thousands of times
            return summarise(self.blocks[0])
        return reduce(combine, threaded_map(summarise, self.blocks))

    def _refuse_extremes(self, largest: Floats) -> None:
        tiny = (largest > 0) & (largest < SMALLEST_NORM)
        if (wrong := tiny | (largest > 1 / SMALLEST_NORM)).any():
            j = int(wrong.argmax())
            name = self.coding.column_names()[j - 1]
            raise beyond_squaring(name, bool(tiny[j]))

    def columns(self, subset: Subset) -> Ints:
        """The constant and the columns of these terms, without those that do not vary."""
        wanted = self.varies.copy()
        wanted[1:] &= subset if self.coding.one_column_each else subset[self.coding.owners]
        return np.flatnonzero(wanted)

    def columns_of(self, term: int) -> Ints:
        return self._varying[self._firsts[term] : self._firsts[term] + self.widths[term]]

    def columns_of_each(self, terms: Ints, width: int) -> Ints:
        """(m, width), for terms that all have this width."""
        return np.asarray(self._varying[self._firsts[terms, None] + np.arange(width)])

    def spread(self, columns: Ints, steps: Floats) -> Floats:
        """A bound on the change that steps (..., k, K) make to a row's log-odds or log-mean."""
        sizes = np.abs(steps[..., 0]) if self.K == 1 else steps.max(axis=-1, initial=0) - steps.min(axis=-1, initial=0)
        return np.asarray(np.vecdot(sizes, self.reach[columns]))

    def spread_of(self, changes: Floats) -> Floats:
        """The spread itself, of m changes (m, K, n) in the linear predictors of a block."""
        if self.K == 1:
            return np.asarray(np.maximum(changes.max(axis=(1, 2)), -changes.min(axis=(1, 2))))
        return np.asarray((changes.max(axis=1, initial=0) - changes.min(axis=1, initial=0)).max(axis=1))

    @cached_property
    def factor(self) -> Factor:
        return Factor(Moments(self.data.design_only()))

    def independent(self, columns: Ints) -> tuple[Ints, Floats | None]:
        """Those not aliased with earlier ones, by QR; and if they nearly are, a basis T such that T'X is orthogonal."""
        moments, first = self.factor.moments, int(self.intercept)
        solution = self.factor.solve(columns[first:] - 1)
        kept = np.append(columns[:first], solution.columns + 1)
        inflation = ((solution.inverse * moments.norms[solution.columns, None]) ** 2).sum(axis=1)
        if inflation.max(initial=1) < ILL_CONDITIONED / 100:
            return kept, None
        basis = np.eye(len(kept))
        basis[first:, first:] = solution.inverse * np.sqrt(moments.total_weight)
        basis[:first, first:] = (self.shift[kept[first:]] - moments.means[solution.columns]) @ basis[first:, first:]
        return kept, basis


Extent = tuple[Floats, Floats, Floats]


def _describe(block: Block) -> Extent:
    offset, likelihood = np.zeros(1) if block.offset is None else block.offset, block.likelihood
    sums = np.append(likelihood.totals(), [likelihood.rounding_scale, offset.sum()])
    return sums, np.append(block.X.min(axis=1), offset.min()), np.append(block.X.max(axis=1), offset.max())


def _merge(a: Extent, b: Extent) -> Extent:
    return a[0] + b[0], np.minimum(a[1], b[1]), np.maximum(a[2], b[2])
