"""The bytes of a file: where they come from, how they are packed, and which format they are in."""

from __future__ import annotations

import bz2
import gzip
import io
import lzma
import os
import sys
import zipfile
from collections.abc import Iterator
from contextlib import contextmanager
from typing import IO, TYPE_CHECKING, Any

from varsel.errors import InputError, listing, require_module

if TYPE_CHECKING:
    from varsel.data.files.file import File

CHUNK_CELLS = 3_000_000
PACKED_SAMPLE = 1 << 22
# Contents tell the format better than a name does, and standard input has no name.
SIGNATURES = {
    b"PAR1\x15": "parquet",
    b"PK\x03\x04": "workbook",
    b"\xd0\xcf\x11\xe0": "workbook",
    b"<stata_dta>": "dta",
    b"$FL2": "sav",
    b"$FL3": "sav",
    b"HEADER RECORD*******LIB": "xport",
    bytes(12) + b"\xc2\xea\x81\x60": "sas7bdat",
}
SUFFIXES = {".dta": "dta", ".por": "por", ".parquet": "parquet"}


class Source:
    def __init__(self, file: File) -> None:
        self.path = os.path.expanduser(file.path)
        self.title = self.title_of(file.path)
        self.is_on_disk = self.path != "-" and os.path.isfile(self.path)
        if self.path != "-" and (os.path.isdir(self.path) or not os.path.exists(self.path)):
            remedy = "check the path" + ", or give the data first and then the formula" * ("~" in self.path[1:])
            raise InputError(f"There is no file {self.title}; {remedy}.")
        self._content = None if self.is_on_disk else file._piped
        self.size = os.path.getsize(self.path) if self._content is None else len(self._content)
        with self._opened() as (raw, stream):
            start, self.is_plain = stream.read(32), raw is stream
        by_name = SUFFIXES.get(os.path.splitext(self.path)[1].lower(), "text")
        self.format = next((kind for mark, kind in SIGNATURES.items() if start.startswith(mark)), by_name)

    @staticmethod
    def title_of(path: str | os.PathLike[str]) -> str:
        return "Standard input" if os.fspath(path) == "-" else repr(os.fspath(path))

    @staticmethod
    def drain(path: str) -> bytes:
        if path == "-":
            return sys.stdin.buffer.read()
        with open(path, "rb") as pipe:
            return pipe.read()

    @contextmanager
    def open(self) -> Iterator[IO[bytes]]:
        """The unpacked bytes."""
        with self._opened() as (_, stream):
            yield stream

    def seekable(self) -> str | io.BytesIO:
        """For readers that jump about in a file."""
        if self.is_on_disk and self.is_plain:
            return self.path
        with self.open() as stream:
            return io.BytesIO(stream.read())

    def unpacked_size(self) -> int:
        if self.is_plain:
            return self.size
        with self._opened() as (raw, stream):
            unpacked = len(stream.read(PACKED_SAMPLE))
            return unpacked if unpacked < PACKED_SAMPLE else unpacked * self.size // raw.tell()

    @contextmanager
    def _opened(self) -> Iterator[tuple[IO[bytes], IO[bytes]]]:
        with (
            open(self.path, "rb") if self._content is None else io.BytesIO(self._content) as raw,
            self._unpacked(raw) as stream,
        ):
            yield raw, stream

    def _unpacked(self, raw: IO[bytes]) -> Any:
        start = raw.read(10)
        raw.seek(0)
        if start.startswith(b"\x1f\x8b"):
            return gzip.open(raw)
        if start.startswith(b"BZh") and start.endswith(b"1AY&SY"):
            return bz2.open(raw)
        if start.startswith(b"\xfd7zXZ"):
            return lzma.open(raw)
        if start.startswith(b"\x28\xb5\x2f\xfd"):
            return require_module("pyarrow", "Reading a .zst file", "parquet").CompressedInputStream(raw, "zstd")
        if start.startswith(b"PK\x03\x04"):
            archive = zipfile.ZipFile(raw)
            names = [name for name in archive.namelist() if not name.endswith("/") and "__MACOSX/" not in name]
            if len(names) == 1:
                return archive.open(names[0])
            if {"[Content_Types].xml", "mimetype"}.isdisjoint(names):
                raise InputError(f"{self.title} holds several files ({listing(names)}); unpack the one to read.")
            raw.seek(0)
        return raw
