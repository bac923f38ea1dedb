"""The fixed rows of a problem, which models read whole or in blocks."""

from __future__ import annotations

import operator
from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import cached_property, reduce
from typing import Any, ClassVar, TypeVar

import numpy as np

from varsel.arrays import Floats, Ints
from varsel.data.coding import Coding
from varsel.data.table import Table
from varsel.parallel import threaded_map

T = TypeVar("T")

BLOCK_CELLS = 1 << 20
SAMPLE_ROWS = 16
PER_ROW = ("y", "weights", "frequencies", "offset", "groups", "strata")


def row_blocks(n_rows: int, n_columns: int) -> list[slice]:
    """Blocks of some megabytes, and never so flat that their cross-products outweigh them."""
    step = max(BLOCK_CELLS // max(n_columns, 8), min(2 * n_columns, 4096))
    return [slice(start, start + step) for start in range(0, n_rows, step)]


@dataclass(frozen=True, eq=False)
class Dataset:
    table: Table
    coding: Coding
    y: Floats
    weights: Floats | None = None
    frequencies: Floats | None = None
    offset: Floats | None = None
    groups: Ints | None = None
    strata: Ints | None = None

    in_chunks: ClassVar[bool] = False

    @property
    def n_rows(self) -> int:
        return self.table.n_rows

    def in_memory(self) -> Dataset:
        return self

    @cached_property
    def n(self) -> int:
        """The number of observations: a row counts as often as its frequency says."""
        return self.table.n_rows if self.frequencies is None else int(self.frequencies.sum())

    @cached_property
    def w(self) -> Floats | None:
        """Each row's whole weight in a sum."""
        if self.weights is None or self.frequencies is None:
            return self.frequencies if self.weights is None else self.weights
        return self.weights * self.frequencies

    @cached_property
    def X(self) -> Floats:  # noqa: N802
        return self.coding.matrix(self.table)

    def take(self, rows: slice | Ints) -> Dataset:
        """These rows, with the same levels and knots."""
        parts: dict[str, Any] = {name: getattr(self, name)[rows] for name in PER_ROW if getattr(self, name) is not None}
        taken = replace(self, table=self.table.take(rows), **parts)
        if "X" in vars(self):
            vars(taken)["X"] = self.X[rows]
        return taken

    def design_only(self) -> Dataset:
        """Without the target, for questions of rank and collinearity."""
        return replace(self, y=np.zeros(self.table.n_rows), offset=None)

    def with_terms(self, names: list[str]) -> Dataset:
        return self if names == self.coding.names else replace(self, coding=self.coding.only(names))

    @property
    def sample(self) -> Dataset:
        """A few rows from all over the data, to plan a pass by."""
        return self if self.table.n_rows <= SAMPLE_ROWS else self._sample

    @cached_property
    def _sample(self) -> Dataset:
        n_rows = self.table.n_rows
        # Neighbouring rows share a cache line in column-major data.
        runs = np.arange(SAMPLE_ROWS // 4) * (n_rows - 4) // (SAMPLE_ROWS // 4 - 1)
        sample = self.take((runs[:, None] + np.arange(4)).ravel())
        # In wide data these few rows cost as much as a pass, so datasets that differ only in the target share them.
        if self.table.sampled is None or self.table.sampled[0] is not self.coding:
            self.table.sampled = self.coding, sample.X
        vars(sample)["X"] = self.table.sampled[1]
        return sample

    def total(self, summarise: Callable[[Dataset], T], combine: Callable[[T, T], T]) -> T:
        """One pass over the rows: summarise each block, and combine the summaries."""
        slices = row_blocks(self.table.n_rows, len(self.coding.owners))
        if len(slices) == 1:
            return summarise(self)
        return reduce(combine, threaded_map(lambda rows: summarise(self.take(rows)), slices))

    def sum(self, summarise: Callable[[Dataset], Floats]) -> Floats:
        return self.total(summarise, operator.add)
