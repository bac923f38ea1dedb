"""Where results go: strict JSON, and files that are safe to write."""

import json
import math
import os
import sys
from typing import Any

from varsel.errors import InputError


def print_json(content: dict[str, Any]) -> None:
    print(json.dumps(_strict(content), indent=2, allow_nan=False))


def _strict(value: Any) -> Any:
    """JSON has no NaN and no infinity, so they become null."""
    if isinstance(value, dict):
        return {str(key): _strict(item) for key, item in value.items()}
    if isinstance(value, list | tuple):
        return [_strict(item) for item in value]
    return None if isinstance(value, float) and not math.isfinite(value) else value


def announce_example(name: str, as_json: bool) -> None:
    print(f"No file was given, so this runs on the bundled {name} data.\n", file=sys.stderr if as_json else sys.stdout)


def refuse_overwriting(*inputs: str | None, **outputs: str | None) -> None:
    """Before any work, so that no search is lost to a slip in a path."""
    taken = [path for path in inputs if path]
    for flag, path in outputs.items():
        if path is None:
            continue
        for other in taken:
            both_exist = os.path.exists(path) and os.path.exists(other)
            if os.path.samefile(path, other) if both_exist else os.path.realpath(path) == os.path.realpath(other):
                raise InputError(f"--{flag} would overwrite {other!r}, which is also in use; choose another name.")
        if os.path.isdir(path) or not os.path.isdir(os.path.dirname(path) or "."):
            raise InputError(f"--{flag} cannot write {path!r}; name a file in a folder that exists.")
        taken.append(path)
