"""Writing a file so that a full disk or a kill never damages an earlier one."""

import os
import shutil
from collections.abc import Iterable
from contextlib import suppress
from pathlib import Path

from varsel.errors import InputError


def replace_file(path: Path, chunks: Iterable[bytes]) -> None:
    """Write beside the file, and rename. `path` must be resolved, or a link would be replaced."""
    spare = path.with_name(f"{path.name}.{os.getpid()}.tmp")
    try:
        with spare.open("wb") as file:
            # A private file stays private; a new one has no mode to keep.
            with suppress(OSError):
                shutil.copymode(path, spare)
            file.writelines(chunks)
            file.flush()
            os.fsync(file.fileno())
        spare.replace(path)
    finally:
        spare.unlink(missing_ok=True)


def require_suffix(path: str | os.PathLike[str], content: str, *suffixes: str) -> None:
    """Other programs trust the end of a name, and would refuse the file."""
    suffix = os.path.splitext(path)[1] if isinstance(path, str | os.PathLike) else ""
    if suffix.lower() not in ("", *suffixes):
        raise InputError(f"{content}, so it cannot be written as {suffix}; end the name in {suffixes[0]}.")


def require_report_name(path: str | os.PathLike[str]) -> None:
    require_suffix(path, "A report is an HTML page", ".html", ".htm")


def write_atomically(path: str | os.PathLike[str], text: str | Iterable[str]) -> None:
    if not isinstance(path, str | os.PathLike):
        raise InputError(f"The path is {path!r}; give the path of a file.")
    try:
        target = Path(path).expanduser().resolve()
        if target.exists() and not target.is_file():
            raise InputError(f"{os.fspath(path)!r} is not a file; give the path of one.")
        pieces = [text] if isinstance(text, str) else text
        replace_file(target, (piece.encode(errors="backslashreplace") for piece in pieces))
    except OSError as error:
        raise InputError(f"{os.fspath(path)} cannot be written ({error.strerror}); give another path.") from None
