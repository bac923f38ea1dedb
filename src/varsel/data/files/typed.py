"""Formats that store names and types: Parquet, Stata, SAS and SPSS."""

from collections.abc import Iterator
from typing import Any

import pandas as pd

from varsel.data.files.header import refuse_repeats
from varsel.data.files.source import CHUNK_CELLS, Source
from varsel.data.files.values import interpreted
from varsel.errors import InputError, listing, require_module
from varsel.notes import Notes

PAGE_BUFFER = 1 << 16


class Parquet:
    def __init__(self, source: Source, notes: Notes) -> None:
        parquet = require_module("pyarrow.parquet", "Reading Parquet", "parquet")
        # With a buffer and no reading ahead, pages are fetched as needed instead of a row group at a time.
        self.file = parquet.ParquetFile(source.seekable(), buffer_size=PAGE_BUFFER, pre_buffer=False)
        schema = self.file.schema_arrow
        refuse_repeats(schema.names)
        index = (schema.pandas_metadata or {}).get("index_columns", [])
        unnamed = [name for name in index if isinstance(name, str) and name.startswith("__index_level_")]
        if unnamed:
            notes.add("The saved row index was skipped.")
        self.names = [name for name in schema.names if name not in unnamed]

    def read(self) -> pd.DataFrame:
        with self.file:
            return _frame(self.file.read(self.names), 0)

    def chunks(self) -> Iterator[pd.DataFrame]:
        import pyarrow as pa

        done = 0
        with self.file:
            for batch in self.file.iter_batches(max(100, CHUNK_CELLS // max(1, len(self.names))), columns=self.names):
                yield _frame(pa.Table.from_batches([batch]), done)
                done += batch.num_rows

    def estimated_bytes(self) -> int:
        with self.file:
            return int(8 * self.file.metadata.num_rows * len(self.names))


def _frame(table: Any, rows_before: int) -> pd.DataFrame:
    import pyarrow as pa

    for j, field in enumerate(table.schema):
        # pandas would hold these as objects, which count as levels.
        if pa.types.is_decimal(field.type) or pa.types.is_null(field.type):
            table = table.set_column(j, field.name, table.column(j).cast(pa.float64()))
    frame: pd.DataFrame = table.to_pandas(
        ignore_metadata=True, date_as_object=False, types_mapper={pa.bool_(): pd.BooleanDtype()}.get
    )
    frame.index = pd.RangeIndex(rows_before + 1, rows_before + len(frame) + 1)
    return frame


def read_statistical(source: Source, encoding: str | None, notes: Notes) -> pd.DataFrame:
    library = require_module("pyreadstat", "Reading Stata, SAS or SPSS files", "stats")
    try:
        options = {"encoding": encoding} if encoding and source.format != "por" else {}
        read = getattr(library, f"read_{source.format}")
        frame, meta = read(source.seekable(), dates_as_pandas_datetime=True, **options)
    except (library.ReadstatError, library.PyreadstatError) as error:
        remedy = "save it again" + ", or give --encoding" * ("encoding" in str(error) or "convert" in str(error))
        raise InputError(f"{source.title} cannot be read ({error}); {remedy}.") from error
    partly = []
    for name, kind in frame.dtypes.items():
        labels = meta.variable_value_labels.get(name)
        values = frame[name].dropna().unique().tolist() if labels else []
        if labels and all(value in labels for value in values):
            levels = dict.fromkeys(labels[value] for value in sorted(values))
            frame[name] = pd.Categorical(frame[name].map(labels), categories=list(levels))
        elif labels and any(value in labels for value in values):
            partly.append(name)
        elif kind.kind == "O":
            frame[name] = interpreted(name, frame[name], None, True, notes)
    if partly:
        notes.warn(
            f"Only some values of {listing(partly)} have labels, so the codes were used; "
            "check that none stands for a missing value."
        )
    frame.index = pd.RangeIndex(1, len(frame) + 1)
    return pd.DataFrame(frame)
