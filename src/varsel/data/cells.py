"""What the cells of the candidate columns hold: gaps, infinities, stray text, or nothing to learn from."""

from collections import defaultdict
from dataclasses import dataclass, field

import numpy as np
import pandas as pd

from varsel.arrays import Floats, Mask
from varsel.data.dataset import row_blocks
from varsel.data.files.values import number
from varsel.data.table import Labels, Table
from varsel.errors import InputError
from varsel.parallel import threaded_map

MANY_NUMBERS = 10


@dataclass
class Survey:
    gaps: dict[str, Mask] = field(default_factory=dict)
    useless: defaultdict[str, list[str]] = field(default_factory=lambda: defaultdict(list))
    """Columns to set aside, by the reason. They cost no rows."""


def survey(table: Table, columns: list[str], declared_factors: set[str]) -> Survey:
    found = Survey()
    if table.aside:
        for name in filter(table.aside.__contains__, columns):
            found.useless[table.aside[name]].append(name)
        columns = [name for name in columns if name not in table.aside]
    numeric = [name for name in columns if name not in table.other] if table.other else columns
    for name in _not_all_finite(table, numeric):
        values = table.numbers([name])[:, 0]
        missing = gaps_in(name, values, table)
        if missing.all() or (missing.any() and np.nanmin(values) == np.nanmax(values)):
            found.useless["empty" if missing.all() else "constant"].append(name)
        else:
            found.gaps[name] = missing
    for name in (name for name in columns if name in table.other) if table.other else ():
        if reason := _useless_labels(table, name, name in declared_factors):
            found.useless[reason].append(name)
        elif (missing := table.labels(name).codes < 0).any():
            found.gaps[name] = missing
    return found


def gaps_of(table: Table, columns: list[str]) -> dict[str, Mask]:
    """Of the columns that have any, with no judgement of their use."""
    numeric = [name for name in columns if name not in table.other]
    suspects = [*_not_all_finite(table, numeric), *(name for name in columns if name in table.other)]
    return {name: missing for name in suspects if (missing := gaps_in(name, table.column(name), table)).any()}


def _not_all_finite(table: Table, names: list[str]) -> list[str]:
    """A sum is finite only if all its parts are, and a matrix product is the fastest way to sum."""

    def block_sums(rows: slice) -> Floats:
        block = table.take(rows).numbers(names)
        return np.ones(len(block)) @ block

    with np.errstate(all="ignore"):
        sums = sum(threaded_map(block_sums, row_blocks(table.n_rows, len(names))), np.zeros(len(names)))
    return [names[j] for j in (~np.isfinite(sums)).nonzero()[0]]


def gaps_in(name: str, values: Floats | Labels, table: Table) -> Mask:
    """The rows that lack a value. An infinite one is refused."""
    if isinstance(values, Labels):
        return values.codes < 0
    refuse_rows(np.isinf(values), name, values, table, "replace it, or mark it as missing")
    return np.isnan(values)


def refuse_rows(wrong: Mask, name: str, values: Floats, table: Table, remedy: str) -> None:
    """Raise an error that points at the first wrong value, if there is one."""
    if wrong.any():
        first = tuple(np.argwhere(wrong)[0])
        raise InputError(f"{name} is {values[first]:.10g} in row {table.row_name(first[0])}; {remedy}.")


def _useless_labels(table: Table, name: str, declared: bool) -> str | None:
    kind = table.other[name]
    if kind.kind in "mM":
        return None if declared else "dates or times"
    if kind.kind == "c":
        raise InputError(f"{name} holds complex numbers; split it into real columns, or exclude it.")
    try:
        labels = table.labels(name)
    except TypeError as error:
        raise InputError(f"{name} holds lists or other containers; exclude it, or split it into columns.") from error
    counts = np.bincount(labels.codes + 1, minlength=len(labels.levels) + 1)[1:]
    if np.count_nonzero(counts) < 2:
        return "constant" if counts.any() else "empty"
    if not (declared or isinstance(kind, pd.CategoricalDtype)):
        refuse_numbers_as_text(name, labels, table)
    return "identifiers (text, all distinct)" if counts.max() == 1 else None


def refuse_numbers_as_text(name: str, labels: Labels, table: Table) -> None:
    """A numeric column that a stray cell turned into text must not pass for a factor."""
    numbers = np.array([_as_number(level) for level in labels.levels])
    is_number = ~np.isnan(numbers)
    if not is_number.any():
        return
    stray = np.append(~is_number, False)[labels.codes]
    n_stray, n_cells = int(stray.sum()), int((labels.codes >= 0).sum())
    many = np.count_nonzero(is_number) > MANY_NUMBERS
    if 0 < n_stray < n_cells / 2 and (many or n_stray <= max(1, n_cells // 20)):
        row = int(stray.argmax())
        raise InputError(
            f"{name} holds numbers, but has {labels.levels[labels.codes[row]]!r} in row {table.row_name(row)}; "
            f"{'delete that row if it holds units, ' * (row == 0)}correct or empty such cells, or write C({name}) in a "
            "formula if it is a factor."
        )
    if not n_stray and many and (numbers % 1).any():
        raise InputError(f"{name} holds numbers stored as text; convert it, or write C({name}) if it is a factor.")


def _as_number(level: object) -> float:
    try:
        return float(str(level))
    except ValueError:
        return next((value for mark in ".," if (value := number(str(level), mark)) is not None), np.nan)
