"""Named columns, read from an array or a frame without copying or changing it."""

from __future__ import annotations

import copy
from collections.abc import Hashable, Sequence
from functools import lru_cache
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from varsel.arrays import Floats, Ints
from varsel.data.files.header import refuse_repeats
from varsel.errors import InputError, listing, suggestion

SMALL_CELLS = 1 << 20
FEW_BLOCKS = 8
NUMBER_KINDS = "fiub"


class Labels(NamedTuple):
    """A column of categories: each row's place among the levels, or -1 for a gap."""

    codes: Ints
    levels: list[Any]


def labels_of(values: Any) -> Labels:
    """Levels come in their declared order, or else sorted. They need not all occur."""
    if isinstance(values.dtype, pd.CategoricalDtype):
        categorical = pd.Categorical(values)
        return Labels(categorical.codes.astype(np.intp), categorical.categories.tolist())
    codes, uniques = pd.factorize(values)
    found = uniques.tolist()
    order = sorted(range(len(found)), key=lambda i: (isinstance(found[i], str), _sortable(found[i])))
    places = np.append(np.argsort(order), -1)
    return Labels(places[codes], [found[i] for i in order])


def are_rounded(values: Floats) -> bool:
    """Whether some are so large that neighbouring whole numbers share a float."""
    return bool((np.isfinite(values) & (np.abs(values) >= 2.0**53)).any())


def exact_codes(name: str, labels: Labels) -> Labels:
    """For numbers that `are_rounded`: once they are floats, different codes may already be one."""
    if any(isinstance(level, float) for level in labels.levels):
        raise InputError(
            f"{name} has codes of 16 digits or more that were read as decimal numbers, which cannot keep them apart; "
            "an empty cell can cause this. Remove the rows without a code, or give shorter codes or text."
        )
    return labels


def _sortable(level: object) -> tuple[float, str]:
    return (level, "") if isinstance(level, int | float) else (0, str(level))


class Table:
    """Columns are known by their names as text; `renamed` remembers the names that were something else."""

    def __init__(self, source: pd.DataFrame | np.ndarray[Any, Any]) -> None:
        self.source = source
        self.n_rows = len(source)
        self._rows: slice | Ints = slice(0, len(source))
        self._labels: dict[str, Labels] = {}
        self._array: np.ndarray[Any, Any] | None = None
        self._vectors: dict[str, Floats] = {}
        self._is_scattered = False
        self.renamed: dict[str, Hashable] = {}
        self.other: dict[str, Any] = {}
        """The type of each column that does not hold numbers."""
        self.aside: dict[str, str] = {}
        """A file's dates and row numbers, which are not candidates, each with the reason."""
        self.sampled: tuple[object, Floats] | None = None
        """A coding, and the design of a few of these rows under it."""
        if isinstance(source, np.ndarray):
            self._position = _array_columns(source.shape[1])
            self.names, self._array = list(self._position), source
        else:
            self._describe(source)
            self._position = dict(zip(self.names, range(len(self.names)), strict=True))
        if len(self._position) < len(self.names):
            refuse_repeats(self.names)

    def _describe(self, frame: pd.DataFrame) -> None:
        given: list[Hashable] = list(frame.columns.tolist())
        self.names = list(map(str, given))
        self.renamed = {str(name): name for name in given if not isinstance(name, str)}
        types = frame.dtypes.tolist()
        self.other = {self.names[j]: kind for j, kind in enumerate(types) if kind.kind not in NUMBER_KINDS}
        # Each call into pandas costs more than a small search does, so a small frame is converted once.
        if frame.size <= SMALL_CELLS and not self.other:
            self._array = _floats(frame)
        elif frame.size <= SMALL_CELLS:
            numeric = [j for j, name in enumerate(self.names) if name not in self.other]
            self._array = np.zeros(frame.shape, order="F")
            self._array[:, numeric] = _floats(frame.take(numeric, axis=1))
        elif len(frame) > frame.shape[1] and all(isinstance(t, np.dtype) or t.kind not in NUMBER_KINDS for t in types):
            # Where each column has its own memory, as from polars or a CSV file, pandas is slow to cut out rows.
            columns = zip(self.names, frame.items(), strict=True)
            self._vectors = {name: column.to_numpy() for name, (_, column) in columns if name not in self.other}
            self._is_scattered = len({id(vector.base) for vector in self._vectors.values()}) > FEW_BLOCKS

    def __contains__(self, name: object) -> bool:
        return name in self._position

    def require(self, name: object, role: str = "") -> str:
        """The column's name as text, or an error that suggests the nearest one."""
        if str(name) not in self:
            remedy = suggestion(name, self.names) or f" The columns are {listing(self.names, most=12)}."
            raise InputError(f"The data have no column {name!r}{role}.{remedy}")
        return str(name)

    def with_names(self, names: list[str]) -> Table:
        return Table(pd.DataFrame(self.source, copy=False).set_axis(names, axis=1))

    def take(self, rows: slice | Ints) -> Table:
        """A view of some rows; nothing is copied until it is read."""
        view = copy.copy(self)
        view.sampled = None
        if not isinstance(self._rows, slice):
            view._rows = self._rows[rows]
        elif isinstance(rows, slice):
            span = range(self._rows.start, self._rows.stop)[rows]
            view._rows = slice(span.start, span.stop)
        else:
            view._rows = rows + self._rows.start
        view.n_rows = view._rows.stop - view._rows.start if isinstance(view._rows, slice) else len(view._rows)
        return view

    def numbers(self, names: Sequence[str]) -> Floats:
        """These numeric columns side by side, with NaN for a gap. The result may be the caller's own memory."""
        rows, columns = self._rows, self._columns(names)
        if self.other and not self.other.keys().isdisjoint(names):
            return np.column_stack([self._as_numbers(name) for name in names])
        if self._array is not None:
            array = self._array
            if isinstance(columns, slice) and not isinstance(rows, slice) and array.flags.f_contiguous:
                return np.asarray(array.T[columns].take(rows, axis=1).T, dtype=np.float64)
            if isinstance(rows, slice) or isinstance(columns, slice):
                return np.asarray(array[rows, columns], dtype=np.float64)
            return np.asarray(array[rows[:, None], columns], dtype=np.float64)
        assert isinstance(self.source, pd.DataFrame)
        if self._vectors and (self._is_scattered or not isinstance(rows, slice)):
            gathered = np.empty((len(names), self.n_rows))
            for row, name in zip(gathered, names, strict=True):
                row[:] = self._vectors[name][rows]
            return gathered.T
        if isinstance(rows, slice):
            return _floats(self.source.iloc[rows].iloc[:, columns])
        first = rows.min(initial=len(self.source))
        span = _floats(self.source.iloc[first : rows.max(initial=0) + 1].iloc[:, columns])
        return np.asarray(span[rows - first])

    def _as_numbers(self, name: str) -> Floats:
        """A numeric column of new rows arrives untyped if it has only gaps."""
        values = self.column(name)
        if not isinstance(values, Labels):
            return values
        if (values.codes >= 0).any():
            raise InputError(f"{name} holds text here, but the model needs numbers; convert it, or empty those cells.")
        return np.full(self.n_rows, np.nan)

    def _columns(self, names: Sequence[str]) -> slice | list[int]:
        """Positions, as a slice where they are consecutive, since slices give views."""
        first = self._position[names[0]] if names else 0
        if self.names[first : first + len(names)] == names:
            return slice(first, first + len(names))
        return [self._position[name] for name in names]

    def labels(self, name: str) -> Labels:
        if name not in self._labels:
            j = self._position[name]
            column = self.source[:, j] if isinstance(self.source, np.ndarray) else self.source.iloc[:, j]
            self._labels[name] = labels_of(column)
        codes, levels = self._labels[name]
        return Labels(codes[self._rows], levels)

    def column(self, name: str) -> Floats | Labels:
        return self.labels(name) if name in self.other else self.numbers([name])[:, 0]

    def codes(self, name: str) -> Floats | Labels:
        """As `column`, where values only name things: whole numbers too long for a float stay apart."""
        values = self.column(name)
        if isinstance(values, Labels) or not are_rounded(values):
            return values
        return exact_codes(name, self.labels(name))

    def frame(self, names: Sequence[str]) -> pd.DataFrame:
        """These columns as the user gave them."""
        if isinstance(self.source, np.ndarray):
            return pd.DataFrame(self.source[self._rows][:, self._columns(names)], columns=list(names))
        return self.source.iloc[:, self._columns(names)].iloc[self._rows]

    def positions(self) -> Ints:
        """The places of these rows in the data as the user gave them."""
        return np.arange(self._rows.start, self._rows.stop) if isinstance(self._rows, slice) else self._rows

    def row_names(self) -> pd.Index[Any]:
        return pd.Index(self.positions()) if isinstance(self.source, np.ndarray) else self.source.index[self._rows]

    def row_name(self, row: int) -> object:
        """What the user calls this row: its label in a frame, its number in an array."""
        position = int(self._rows.start + row if isinstance(self._rows, slice) else self._rows[row])
        return position if isinstance(self.source, np.ndarray) else self.source.index[position]


@lru_cache(maxsize=1)
def _array_columns(width: int) -> dict[str, int]:
    return {f"x{j}": j for j in range(width)}


def _floats(frame: pd.DataFrame) -> Floats:
    return frame.to_numpy(dtype=np.float64, na_value=np.nan)
