"""What cells of text mean: gaps, numbers as people write them, or levels."""

import re
import unicodedata
from collections.abc import Iterable, Sequence
from typing import Any

import numpy as np
import pandas as pd

from varsel.errors import InputError
from varsel.notes import Notes

MISSING = frozenset(
    {"", ".", "NA", "N/A", "n/a", "N/a", "n.a.", "N.A.", "NaN", "nan", "NAN", "NULL", "null", "Null", "<NA>", "NaT"}
    | {"\\N", "#N/A", "#NA", "#NV", "#NULL!", "#DIV/0!", "#VALUE!", "#NUM!", "#REF!", "#NAME?"}
)
# Among words these may be levels, as "-" is beside "+".
MISSING_AMONG_NUMBERS = frozenset({"-", "--", "---", "–", "—", "?", "..", "...", "na", "n.a", "missing", "unknown"})
MOST_LEVELS = 1000
TRUTH = {"true": True, "false": False}
UNIT = re.compile(r"^([+-]?)([$€£¥]) ?|( ?[$€£¥%])$")
NUMBER = {
    mark: re.compile(
        rf"[+-]?(?:(?:\d+|[1-9]\d{{0,2}}(?:[{group} '’]\d{{3}})+)(?:[{mark}]\d*)?|[{mark}]\d+)(?:[eE][+-]?\d+)?"
        r"|[+-]?(?i:inf)",
        re.ASCII,
    )
    for mark, group in (".,", ",.")
}
PLAIN_NUMBERS = {
    mark: re.compile(rf"(?:-?[0-9]++(?:[{mark}][0-9]++)?(?:e[+-][0-9]++)?(?:\n|\Z)|\n)*+") for mark in ".,"
}
"""A column, with a cell on each line."""
FULL_WIDTH = {chr(ord(sign) + 0xFEE0): sign for sign in "0123456789+-.,%"}
PLAIN = str.maketrans(
    FULL_WIDTH | {"\u2212": "-", "\xa0": " ", "\u202f": " ", "\u2009": " ", "\u200b": None, "\ufeff": None}
)
INVISIBLE = " \t\r\n\xa0\u202f\u2009\u200b\ufeff\x1a"


def trimmed(cell: object) -> str:
    return unicodedata.normalize("NFC", str(cell).strip(INVISIBLE))


def _bare(text: str) -> str:
    """Without a currency or percent sign, and with an accountant's brackets as a minus."""
    text = text.translate(PLAIN)
    return UNIT.sub(r"\1", f"-{text[1:-1]}" if text[:1] == "(" and text[-1:] == ")" else text)


def number(text: str, decimal: str) -> float | None:
    bare = _bare(text)
    if not NUMBER[decimal].fullmatch(bare):
        return None
    return float(re.sub(rf"[^\w+{decimal}-]", "", bare).replace(",", "."))


def is_number(text: str) -> bool:
    return any(number(text, mark) is not None for mark in NUMBER)


def _is_gap(text: str) -> bool:
    return text in MISSING or text.lower() in MISSING_AMONG_NUMBERS


def readings(texts: Sequence[str]) -> dict[str, list[float]]:
    """The column as numbers, under each decimal mark that makes sense of all its cells."""
    found: dict[str, list[float]] = {}
    for mark in NUMBER:
        values = []
        for text in texts:
            if (value := np.nan if _is_gap(text) else number(text, mark)) is None:
                break
            values.append(value)
        else:
            found[mark] = values
    return found


def decimal_of(columns: Iterable[Sequence[str]]) -> str | None:
    """The decimal mark that these columns prove, if they agree. A cell such as 1,234 proves neither."""
    marks: set[str] = set()
    for column in columns:
        # Plain numbers with a mark that is already proven cannot prove the other one.
        if not any(PLAIN_NUMBERS[mark].fullmatch("\n".join(column)) for mark in marks):
            found = readings([text for text in column if "." in text or "," in text][:20])
            marks.update(found if len(found) == 1 else ())
    return marks.pop() if len(marks) == 1 else None


def as_numbers(name: str, texts: Sequence[str], decimal: str | None) -> list[float] | None:
    """None if they are not all numbers. `decimal` settles the cells that can be read in two ways."""
    found = readings(texts)
    if len(found) < 2 or decimal:
        return found.get(decimal or "") or next(iter(found.values()), None)
    for text, point, comma in zip(texts, found["."], found[","], strict=True):
        if abs(point - comma) > 0:
            raise InputError(
                f"{name} has {text!r}, which may mean {point:g} or {comma:g}; "
                "name the decimal mark with --decimal . or --decimal ,"
            )
    return found["."]


def _warn_of_lookalikes(name: str, levels: Sequence[str], notes: Notes) -> None:
    """They are not merged, since case can matter, as in the genotypes Aa and AA."""
    seen: dict[str, str] = {}
    for level in (level for level in levels[:MOST_LEVELS] if level not in MISSING):
        other = seen.setdefault(" ".join(unicodedata.normalize("NFKC", level).casefold().rstrip(".").split()), level)
        if other != level:
            notes.warn(f"{name} has both {other!r} and {level!r}; if they are one level, spell them alike.")
            return


def interpreted(name: str, column: "pd.Series[Any]", decimal: str | None, as_text: bool, notes: Notes) -> Any:
    """The values of a column that the reader left as text. Each distinct cell is looked at once."""
    codes, uniques = pd.factorize(column)
    texts = [trimmed(cell) for cell in uniques.tolist()]
    if not as_text and (numbers := as_numbers(name, texts, decimal)) is not None:
        if gaps := sorted(repr(text) for text in set(texts) - MISSING if _is_gap(text)):
            notes.add(f"In {name}, {', '.join(gaps)} was read as a missing value.")
        units = {found[2] or found[3].strip() for text in texts if (found := UNIT.search(text.translate(PLAIN)))}
        if len(units) < 2:
            if units:
                notes.add(f"{name} was read as numbers without the sign {units.pop()}.")
            return np.array([*numbers, np.nan])[codes]
    if not as_text and all(text in MISSING or text.lower() in TRUTH for text in texts):
        return pd.array([*(TRUTH.get(text.lower()) for text in texts), None], dtype="boolean")[codes]
    _warn_of_lookalikes(name, texts, notes)
    if texts == uniques.tolist() and MISSING.isdisjoint(texts):
        return column
    return pd.Series([*(None if text in MISSING else text for text in texts), None]).array[codes]
