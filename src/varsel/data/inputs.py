"""From whatever holds the user's data to a table."""

import os
from typing import Any

import numpy as np
import pandas as pd

from varsel.data.files import File
from varsel.data.files.bookkeeping import bookkeeping
from varsel.data.table import NUMBER_KINDS, Table, are_rounded
from varsel.errors import InputError
from varsel.notes import Notes


def as_table(data: Any, notes: Notes, named: object = ()) -> Table:
    """A table from a path, a pandas frame, any frame that narwhals knows, or a 2-D array.

    `named` holds the target and the options that name columns: a file's date or row number stays if they mention it.
    """
    if isinstance(data, str | os.PathLike | File):
        frame = (data if isinstance(data, File) else File(data)).read(notes)
        table = as_table(frame, notes)
        table.aside = bookkeeping(frame, named)
        return table
    if isinstance(data, pd.DataFrame):
        # Either makes a new frame, which lets the result outlive later changes to the caller's.
        return Table(data.infer_objects() if np.dtype(object) in set(data.dtypes.tolist()) else data.copy(deep=False))
    if isinstance(data, dict):
        return as_table(pd.DataFrame(data), notes)
    if hasattr(data, "columns"):
        return as_table(_to_pandas(data), notes)
    if hasattr(data, "toarray"):
        raise InputError("The data are a sparse matrix; pass data.toarray() instead.")
    array = np.ma.filled(data.astype(float), np.nan) if np.ma.isMaskedArray(data) else np.asarray(data)
    if array.dtype.names:
        return as_table(pd.DataFrame(array), notes)
    if array.ndim != 2:
        raise InputError(f"The data have shape {array.shape}; pass a frame, a path, or an array of rows by columns.")
    if array.dtype.kind in NUMBER_KINDS:
        return Table(array)
    return as_table(pd.DataFrame(array).add_prefix("x"), notes)


def _to_pandas(data: Any) -> pd.DataFrame:
    """Through NumPy, which shares memory and needs no pyarrow."""
    import narwhals as nw

    frame = nw.from_native(data, pass_through=True)
    if isinstance(frame, nw.LazyFrame):
        frame = frame.collect()
    if not isinstance(frame, nw.DataFrame):
        raise InputError(f"A {type(data).__name__} cannot be read; pass a pandas or polars frame, an array or a path.")
    if frame.shape[1] <= len(frame):
        return _by_column(frame)
    # In wide data, each column by itself would cost more than a search of them all.
    whole = nw.Int8, nw.Int16, nw.Int32, nw.Int64, nw.UInt8, nw.UInt16, nw.UInt32, nw.UInt64
    is_number = nw.selectors.by_dtype(nw.Float32, nw.Float64, *whole)
    others = _by_column(frame.select(~is_number))
    numbers = frame.select(is_number) if others.shape[1] else frame
    if not numbers.shape[1] or are_rounded(values := numbers.to_numpy()):
        return _by_column(frame)
    block = pd.DataFrame(values, columns=numbers.columns, copy=False)
    return pd.concat([block, others], axis=1)[frame.columns] if others.shape[1] else block


def _by_column(frame: Any) -> pd.DataFrame:
    return pd.DataFrame({series.name: _values(series) for series in frame.iter_columns()}, copy=False)


def _values(series: Any) -> Any:
    import narwhals as nw

    kind = series.dtype
    if isinstance(kind, nw.Enum):
        return pd.Categorical(series.to_list(), categories=list(kind.categories))
    as_float = kind in (nw.Decimal, nw.Int128) or (kind == nw.Boolean and series.null_count())
    return (series.cast(nw.Float64) if as_float else series).to_numpy()
