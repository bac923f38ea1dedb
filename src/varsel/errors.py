"""What varsel raises and warns, and the wording that its messages share."""

import difflib
import importlib
import math
from collections.abc import Iterable, Mapping
from numbers import Integral, Real
from typing import Any, TypeVar

T = TypeVar("T")


class InputError(ValueError):
    """The data or an option cannot be used. The message names the cause and the remedy."""


class SelectionWarning(UserWarning):
    """A note on a result that should not be overlooked."""


def suggestion(name: object, options: Iterable[object]) -> str:
    """A question that offers the nearest option, or nothing if none is near."""
    spelling = {str(option).lower(): option for option in options}
    nearest = difflib.get_close_matches(str(name).lower(), spelling, n=1)
    return f" Did you mean {spelling[nearest[0]]!r}?" if nearest else ""


def listing(items: Iterable[object], most: int = 8, word: str = "and") -> str:
    """The items in words, as "a, b and c", cut short so that a message stays readable."""
    words = list(map(str, items))
    if len(words) > most:
        words = [*words[: most - 1], f"{len(words) - most + 1:,} more"]
    return f" {word} ".join(filter(None, [", ".join(words[:-1]), *words[-1:]]))


def counted(number: float, noun: str) -> str:
    return f"{number:,.0f} {noun}{'' if number == 1 else 's'}"


def choose(option: str, name: object, choices: Mapping[str, T]) -> T:
    """The choice of this name, or an error that lists the names."""
    if isinstance(name, str) and name.lower() in choices:
        return choices[name.lower()]
    remedy = suggestion(name, choices) or f" The choices are {listing(choices, most=30)}."
    raise InputError(f"There is no {option} {name!r}.{remedy}")


def require_number(option: str, value: object, least: float = -math.inf, whole: bool = False) -> float:
    kind = Integral if whole else Real
    if isinstance(value, bool) or not isinstance(value, kind) or not least <= float(value) < math.inf:
        wanted = ("a whole number" if whole else "a number") + (f" of at least {least:g}" if least > -math.inf else "")
        raise InputError(f"{option} is {value!r}; give {wanted}.")
    return float(value)


def require_module(module: str, purpose: str, extra: str) -> Any:
    """Import a library that only an extra installs."""
    try:
        return importlib.import_module(module)
    except ImportError as error:
        library = module.partition(".")[0]
        raise InputError(
            f"{purpose} needs {library}, from varsel's extra [{extra}]; run: pip install {library}"
        ) from error


def printable(text: object) -> str:
    """Users' text with its control characters spelt out, so that it cannot steer a terminal."""
    return "".join(c if c.isprintable() else c.encode("unicode_escape").decode() for c in str(text))


def beyond_squaring(name: str, is_small: bool) -> InputError:
    return InputError(f"{name} has values too {'small' if is_small else 'large'} to square; rescale it.")


def leak_warning(names: str) -> str:
    return f"Possible leak: {names} alone reproduces the target; exclude it if it derives from the target."
