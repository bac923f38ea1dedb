"""Numbers and users' labels in strict JSON, and a reader that checks each value's type."""

import datetime
import math
from collections.abc import Callable, Collection
from decimal import Decimal
from typing import Any, NoReturn, TypeVar

import numpy as np
import pandas as pd

from varsel.arrays import Floats
from varsel.errors import InputError

T = TypeVar("T")
NOT_FINITE = ("nan", "inf", "-inf")

# A Timestamp is a datetime and that a date, so the order matters.
_SPELT: dict[str, tuple[Any, Callable[[Any], str], Callable[[str], Any]]] = {
    "float": (float, repr, float),
    "datetime": (datetime.datetime, lambda value: value.isoformat(), pd.Timestamp),
    "date": (datetime.date, datetime.date.isoformat, datetime.date.fromisoformat),
    "time": (datetime.time, datetime.time.isoformat, datetime.time.fromisoformat),
    "duration": (datetime.timedelta, lambda value: str(pd.Timedelta(value)), pd.Timedelta),
    "decimal": (Decimal, str, Decimal),
    "bytes": (bytes, bytes.hex, bytes.fromhex),
}


def plain_number(value: float) -> float | str:
    return float(value) if math.isfinite(value) else repr(float(value))


def plain_numbers(values: Floats) -> list[float | str]:
    return [plain_number(value) for value in values.ravel().tolist()]


def plain_label(value: Any) -> Any:
    """A level, a class or a column's name. What JSON lacks becomes an object whose one key names the type."""
    value = value.item() if isinstance(value, np.generic) else value
    if value is None or isinstance(value, str | int) or (isinstance(value, float) and math.isfinite(value)):
        return value
    if isinstance(value, tuple):
        return {"tuple": list(map(plain_label, value))}
    if isinstance(value, pd.Interval):
        return {"interval": [plain_label(value.left), plain_label(value.right), value.closed]}
    if isinstance(value, pd.Period):
        return {"period": [value.ordinal, value.freqstr]}
    for tag, (kind, spell, _) in _SPELT.items():
        if isinstance(value, kind):
            return {tag: spell(value)}
    raise InputError(f"The label {value!r} is a {type(value).__name__}, which cannot be saved; convert it to text.")


class Field:
    """A value from a file, and its place there, which an error names."""

    def __init__(self, value: Any, place: str = "") -> None:
        self.value, self.place = value, place

    def fail(self, fault: str) -> NoReturn:
        raise ValueError(f"{self.place or 'its content'} {fault}")

    def require(self, holds: object, fault: str = "does not fit the rest") -> None:
        if not holds:
            self.fail(fault)

    def _as(self, kind: type[T], name: str) -> T:
        if type(self.value) is not kind:
            self.fail(f"is not {name}")
        return self.value

    def __contains__(self, key: str) -> bool:
        return key in self._as(dict, "an object")

    def __getitem__(self, key: str) -> "Field":
        """A missing member reads as null."""
        return Field(self._as(dict, "an object").get(key), f"{self.place}.{key}".removeprefix("."))

    def members(self) -> dict[str, "Field"]:
        return {key: self[key] for key in self._as(dict, "an object")}

    def each(self, length: int | None = None) -> list["Field"]:
        items = self._as(list, "a list")
        self.require(length in (None, len(items)), f"does not have {length} items")
        return [Field(item, f"{self.place}[{i}]") for i, item in enumerate(items)]

    def optional(self, read: Callable[["Field"], T]) -> T | None:
        return None if self.value is None else read(self)

    def text(self) -> str:
        return self._as(str, "text")

    def texts(self, length: int | None = None) -> list[str]:
        return [item.text() for item in self.each(length)]

    def one_of(self, choices: Collection[str]) -> str:
        self.require(self.text() in choices, "is not a known name")
        return self.text()

    def truth(self) -> bool:
        return self._as(bool, "true or false")

    def whole(self, below: int = 2**63, least: int = 0) -> int:
        self.require(least <= self._as(int, "a whole number") < below, "is out of range")
        return int(self.value)

    def wholes(self, below: int) -> list[int]:
        return [item.whole(below) for item in self.each()]

    def number(self) -> float:
        self.require(type(self.value) in (int, float) or self.value in NOT_FINITE, "is not a number")
        return float(self.value)

    def numbers(self, length: int | None = None) -> Floats:
        return np.array([item.number() for item in self.each(length)], dtype=float)

    def label(self) -> Any:
        if not isinstance(self.value, list | dict):
            return self.value
        self.require(len(self.members()) == 1, "is not a label")
        ((tag, inside),) = self.members().items()
        if tag == "tuple":
            return tuple(item.label() for item in inside.each())
        if tag == "interval":
            return pd.Interval(*(item.label() for item in inside.each(3)))
        if tag == "period":
            ordinal, frequency = inside.each(2)
            return pd.Period(ordinal=ordinal.whole(least=-(2**62)), freq=frequency.text())
        self.require(tag in _SPELT, "is not a label")
        return _SPELT[tag][2](inside.text())

    def labels(self) -> list[Any]:
        labels = [item.label() for item in self.each()]
        self.require(len(set(labels)) == len(labels), "has a label twice")
        return labels
