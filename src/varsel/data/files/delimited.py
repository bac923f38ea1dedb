"""CSV and its relatives. The first lines show the layout, and pandas reads the rest."""

from __future__ import annotations

import csv
import io
import re
from collections import Counter
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from itertools import islice, zip_longest
from typing import IO, TYPE_CHECKING, Any

import pandas as pd

from varsel.data.files.blocks import Block, OpenQuoteError, blocks_of, parsed_ahead
from varsel.data.files.cleaning import Cleaner
from varsel.data.files.header import SAMPLE_ROWS, header_of
from varsel.data.files.source import CHUNK_CELLS, Source
from varsel.data.files.values import MISSING, as_numbers, decimal_of, trimmed
from varsel.errors import InputError
from varsel.notes import Notes

if TYPE_CHECKING:
    from varsel.data.files.file import File

SAMPLE_BYTES = 1 << 18
ENCODING_BYTES = 1 << 22
FEWEST_LINES = 12
WIDE = 500
# In a tie the earlier one wins: commas also occur within numbers and titles.
SEPARATORS = "\t;|,"
CODE = re.compile(r"0[0-9]+|[0-9]{16,}")
"""Digits that a number would not give back."""
SEPARATOR_NAMES = {"tab": "\t", "\\t": "\t", "space": " "}


class Delimited:
    def __init__(self, file: File, source: Source, notes: Notes) -> None:
        self.source, self.notes = source, notes
        self.encoding = file.encoding or _encoding_of(source)
        with self._text() as text:
            lines = text.readlines(SAMPLE_BYTES)
            lines = [*lines, *islice(text, max(0, FEWEST_LINES - len(lines)))][: SAMPLE_ROWS + (file.header_row or 0)]
        if any("\0" in line for line in lines):
            raise InputError(f"{source.title} is not text or a known format; save it as CSV, or give --encoding.")
        hint = re.fullmatch(r'"?sep=(.)"?\s*', lines[0]) if lines else None
        if hint:
            lines[0] = "\n"
        self.sep = SEPARATOR_NAMES.get(file.sep or "", file.sep) or (hint[1] if hint else _separator(lines))
        if len(self.sep) != 1 or self.sep in '"\r\n' or not self.sep.isascii():
            raise InputError(f"--sep is {self.sep!r}; give one character such as ';', or tab or space.")
        self.is_padded = any(f"{self.sep} " in line or line.startswith(" ") for line in lines)
        rows, ends = _split(lines, self.sep)
        names, start = header_of(rows, file.header_row, source.title, notes)
        self.skipped_lines = ends[start - 1] if start else 0
        self.names = self._fitted(names, rows[start:], ends[start:])
        self.line_length = sum(map(len, lines[self.skipped_lines :])) / max(1, len(rows) - start)
        columns = list(zip_longest(*rows[start:], fillvalue=""))
        self.coded = [j for j, column in enumerate(columns[: len(self.names)]) if any(map(CODE.fullmatch, column))]
        self.decimal = file.decimal or decimal_of(columns)
        if self.decimal is None and self.sep == ";":
            # Semicolons suggest a country where 1.234 is a whole number, and pandas would not ask.
            for name, column in zip(self.names, columns, strict=False):
                as_numbers(name, column, None)
        if self.decimal == "," and not file.decimal:
            notes.add("Commas in numbers were read as decimal marks.")

    def read(self, every_row: bool) -> pd.DataFrame:
        """Rows that are to be written out again also keep their codes as text."""
        cleaner = Cleaner(self.names, self.decimal, self.notes, every_row)
        cleaner.text.update(self.coded if every_row else ())
        with self._body() as text:
            return cleaner.clean(self._cells(text, cleaner.text))

    def chunks(self) -> Iterator[pd.DataFrame]:
        cleaner, width = Cleaner(self.names, self.decimal, self.notes), len(self.names)
        # Several blocks are parsed at once, so they are small, except where each has many columns to pay for.
        rows = max(100, CHUNK_CELLS // (width if width > WIDE else 3 * width))
        with self._body() as text:
            blocks = blocks_of(text, int(rows * max(1, self.line_length)))
            # Left to itself, pandas would turn the level "01" into a number in a chunk that has no other levels.
            # So the later blocks wait until the first has shown which columns are text.
            for cells, is_last in parsed_ahead(blocks, lambda block: self._block_cells(block, cleaner.text)):
                yield cleaner.clean(cells, is_last)

    def estimated_bytes(self) -> int:
        return int(self.source.unpacked_size() / max(1, self.line_length) * 8 * len(self.names))

    @contextmanager
    def _text(self) -> Iterator[IO[str]]:
        with self.source.open() as stream:
            try:
                text = io.TextIOWrapper(stream, encoding=self.encoding)
            except LookupError as error:
                raise InputError(f"There is no encoding {self.encoding!r}; try utf-8 or cp1252.") from error
            yield text

    @contextmanager
    def _body(self) -> Iterator[IO[str]]:
        """The text below the header."""
        with self._text() as text:
            for _ in range(self.skipped_lines):
                text.readline()
            yield text

    def _block_cells(self, block: Block, as_text: set[int]) -> pd.DataFrame:
        # pandas would take the surplus cells of a first row for an index.
        with suppress(pd.errors.EmptyDataError):
            if (width := self._parsed(io.BytesIO(block.text), nrows=1).shape[1]) > len(self.names):
                blank = len(block.text) - len(block.text.lstrip(b"\n"))
                raise self._ragged(self._line(block.start, blank + 1), width, len(self.names))
        return self._cells(io.BytesIO(block.text), as_text, block.start)

    def _cells(self, text: IO[Any], as_text: set[int], start: int = 0) -> pd.DataFrame:
        """`text` begins `start` characters into the body."""
        try:
            # Even an empty mapping of types makes pandas build every column by itself, which triples a wide read.
            return self._parsed(text, names=list(range(len(self.names))), dtype=dict.fromkeys(as_text, str) or None)
        except pd.errors.ParserError as error:
            if found := re.search(r"line (\d+), saw (\d+)", str(error)):
                raise self._ragged(self._line(start, int(found[1])), int(found[2]), len(self.names)) from error
            raise

    def _parsed(self, text: IO[Any], **options: Any) -> pd.DataFrame:
        try:
            frame: pd.DataFrame = pd.read_csv(
                text,
                sep=r"\s+" if self.sep == " " else self.sep,
                decimal=self.decimal or ".",
                header=None,
                keep_default_na=False,
                na_values=list(MISSING),
                skipinitialspace=self.is_padded,
                low_memory=False,
                **options,
            )
        except pd.errors.ParserError as error:
            if "EOF inside string" in str(error):
                raise OpenQuoteError("a quote is never closed") from error
            raise
        # A copy joins the columns into blocks. Apart, thousands of them would slow every later step.
        return frame.copy() if frame.shape[1] > WIDE else frame

    def _line(self, start: int, line: int) -> int:
        """The number in the file of a line that was counted from `start`. Only a message is worth this pass."""
        with self._body() as text:
            for done in range(0, start, SAMPLE_BYTES):
                line += text.read(min(SAMPLE_BYTES, start - done)).count("\n")
        return self.skipped_lines + line

    def _fitted(self, names: list[str], rows: list[list[str]], lines: list[int]) -> list[str]:
        """A name for each cell of the widest row."""
        full = [row for row in rows if len(row) >= len(names) and any(row)]
        is_one_wider = all(len(row) == len(names) + 1 for row in full) and any(row[-1] for row in full)
        if is_one_wider and len({row[0] for row in full}) == len(full) > 1:
            return ["", *names]  # R's write.table gives the row names no heading
        for row, line in zip(rows, lines, strict=True):
            if any(row[len(names) :]):
                raise self._ragged(line, len(row), len(names))
        return names + [""] * (max(map(len, rows), default=0) - len(names))

    def _ragged(self, line: int, cells: int, names: int) -> InputError:
        return InputError(
            f"{self.source.title} has {cells} cells in line {line}, but {names} column names; "
            f"put quotes around cells that contain {self.sep!r}, or give --sep or --header-row."
        )


def _encoding_of(source: Source) -> str:
    import chardet

    with source.open() as stream:
        return chardet.detect(stream.read(ENCODING_BYTES), max_bytes=ENCODING_BYTES)["encoding"] or "utf-8"


def _reader(lines: list[str], sep: str) -> Any:
    given = [line.replace("\t", " ").strip() + "\n" for line in lines] if sep == " " else lines
    return csv.reader(given, delimiter=sep, skipinitialspace=True)


def _split(lines: list[str], sep: str) -> tuple[list[list[str]], list[int]]:
    """The rows, and the line on which each ends."""
    reader = _reader(lines, sep)
    found = [(list(map(trimmed, row)), reader.line_num) for row in reader]
    return [row for row, _ in found], [end for _, end in found]


def _separator(lines: list[str]) -> str:
    """The one that cuts the most lines into the same number of cells."""

    def agreement(sep: str) -> float:
        if not any(sep in line for line in lines):
            return 0
        try:
            widths = [len(row) for row in _reader(lines, sep) if any(map(trimmed, row))]
        except csv.Error:  # a wide line under the wrong separator is one overlong cell
            return 0
        return max(Counter(width for width in widths if width > 1).values(), default=0) / max(1, len(widths))

    shares = {sep: agreement(sep) for sep in SEPARATORS}
    best = max(shares, key=shares.__getitem__)
    return " " if shares[best] < 0.5 and agreement(" ") > 0.8 else best if shares[best] else ","
