"""A dataset whose rows are never all in memory."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import Any, NoReturn, TypeVar

import numpy as np
import pandas as pd

from varsel.arrays import Mask
from varsel.data.cells import gaps_of
from varsel.data.chunks import Chunks
from varsel.data.coding import Coding
from varsel.data.dataset import PER_ROW, Dataset
from varsel.data.encode import learn_variable
from varsel.data.inputs import as_table
from varsel.data.roles import Response, Roles, assign_roles
from varsel.data.rows import Tally, on_rows, per_row, usable_rows
from varsel.data.syntax import Name
from varsel.data.table import Table
from varsel.errors import InputError
from varsel.notes import Notes

T = TypeVar("T")

NOT_IN_MEMORY = "This needs all rows in memory, but the data are read in chunks; pass a frame instead."


@dataclass(frozen=True)
class Reader:
    """How a chunk becomes rows of a problem. A gap in one of `columns` costs its row."""

    target: Any
    sides: dict[str, Any]
    columns: list[str]

    def open(self, frame: pd.DataFrame) -> tuple[Table, Roles, Mask, Tally]:
        table = as_table(frame, Notes())
        roles = assign_roles(table, self.target, self.sides)
        return table, roles, *usable_rows(table, roles, gaps_of(table, self.columns))


Recode = Callable[[Response, Dataset], Dataset]


def coded(table: Table, roles: Roles, usable: Mask, coding: Coding, recode: Recode) -> Dataset | None:
    if not usable.any():
        return None
    table, response, sides = on_rows(table, roles, usable)
    for node in {node for name in coding.recipes for product in coding.expressions(name) for node in product}:
        if not isinstance(node, Name):
            learn_variable(node, table)  # refuses a value that is not finite
    return recode(response, Dataset(table, coding, np.zeros(table.n_rows), **per_row(sides)))


@dataclass(frozen=True, eq=False, kw_only=True)
class StreamedDataset(Dataset):
    """The fields of a `Dataset` hold only a few rows, which show every level and class. Sums run over all."""

    source: Chunks
    reader: Reader
    recode: Recode
    tally: Tally
    has_target: bool = True
    in_chunks = True

    @property
    def n_rows(self) -> int:
        return self.tally.usable

    @property
    def n(self) -> int:
        return self.tally.observations

    @property
    def sample(self) -> Dataset:
        return Dataset(self.table, self.coding, **{name: getattr(self, name) for name in PER_ROW})

    @property
    def X(self) -> NoReturn:  # noqa: N802
        raise InputError(NOT_IN_MEMORY)

    def take(self, rows: Any) -> NoReturn:
        raise InputError(NOT_IN_MEMORY)

    def design_only(self) -> Dataset:
        return replace(self, y=np.zeros(len(self.y)), offset=None, has_target=False)

    def _rows_of(self, frame: pd.DataFrame) -> Dataset | None:
        table, roles, usable, _ = self.reader.open(frame)
        rows = coded(table, roles, usable, self.coding, self.recode)
        return rows if rows is None or self.has_target else rows.design_only()

    def total(self, summarise: Callable[[Dataset], T], combine: Callable[[T, T], T]) -> T:
        def of_chunk(frame: pd.DataFrame) -> tuple[T, int] | None:
            rows = self._rows_of(frame)
            return None if rows is None else (rows.total(summarise, combine), rows.n_rows)

        found = self.source.total(of_chunk, lambda a, b: (combine(a[0], b[0]), a[1] + b[1]))
        if found is None or found[1] != self.n_rows:
            raise InputError("The data changed between two passes over them; work on a copy that stays as it is.")
        return found[0]

    def in_memory(self) -> Dataset:
        rows = self._rows_of(self.source.load("This", Notes()))
        if rows is None or rows.n_rows != self.n_rows:
            raise InputError("The data have changed since the search; run it again.")
        return rows
