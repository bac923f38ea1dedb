"""Frames as CSV in which no cell is a formula to a spreadsheet."""

from collections.abc import Callable, Iterator
from typing import Any

import numpy as np
import pandas as pd

from varsel.errors import printable

FORMULA_STARTS = tuple("=+-@\uff1d\uff0b\uff0d\uff20")
"""What makes a spreadsheet compute a cell; some take the full-width forms too."""
CELLS_AT_ONCE = 1 << 18


class Csv:
    """Frames of the same rows, side by side."""

    def __init__(self, *frames: pd.DataFrame) -> None:
        self._n_rows = len(frames[0])
        self._header = ",".join(_cell(str(name)) for frame in frames for name in frame)
        self.is_ascii = self._header.isascii()
        self._columns = [self._cells_of(values) for frame in frames for _, values in frame.items()]

    def _cells_of(self, values: "pd.Series[Any]") -> Callable[[slice], list[str]]:
        if values.dtype == np.float64:
            return lambda rows: _numbers(values.to_numpy()[rows])
        # Parquet can hold lists, which cannot be hashed.
        codes, distinct = pd.factorize(values.map(str, na_action="ignore") if values.dtype == object else values)
        cells = np.array([*map(_cell, distinct.tolist()), ""], dtype=object)
        self.is_ascii &= all(map(str.isascii, cells))
        return lambda rows: list(cells[codes[rows]])

    def pieces(self) -> Iterator[str]:
        yield self._header + "\n"
        step = max(CELLS_AT_ONCE // len(self._columns), 1)
        for start in range(0, self._n_rows, step):
            columns = [cells(slice(start, start + step)) for cells in self._columns]
            yield "\n".join(map(",".join, zip(*columns, strict=True))) + "\n"


def _numbers(values: "np.ndarray[Any, Any]") -> list[str]:
    cells = list(map(repr, values.tolist()))
    for i in np.flatnonzero(~(np.floor(values) < values)).tolist():
        cells[i] = "" if cells[i] == "nan" else cells[i].removesuffix(".0")
    return cells


def _cell(value: Any) -> str:
    if isinstance(value, int | float):
        return repr(value).removesuffix(".0")
    text = str(value) if str(value).isprintable() else printable(value)
    if text.lstrip().startswith(FORMULA_STARTS):
        text = "'" + text
    # A spreadsheet that splits at semicolons would start a cell there, even within quotes that it does not expect.
    head, *rest = text.split(";")
    text = ";".join([head, *("'" * piece.lstrip(' "').startswith(FORMULA_STARTS) + piece for piece in rest)])
    return '"' + text.replace('"', '""') + '"' if any(mark in text for mark in ',;"') else text
