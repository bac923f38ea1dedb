"""Which rows can be used, and the account of those that cannot."""

from collections import Counter
from dataclasses import replace
from typing import Any, NamedTuple

import numpy as np

from varsel.arrays import Floats, Ints, Mask
from varsel.data.cells import gaps_in, refuse_numbers_as_text, refuse_rows
from varsel.data.coding import level_text
from varsel.data.encode import NOT_FINITE
from varsel.data.roles import NAMING_ROLES, Column, Response, Roles
from varsel.data.syntax import Name, columns_in
from varsel.data.table import Labels, Table, labels_of
from varsel.errors import InputError, counted, listing
from varsel.notes import Notes

MANY_ROWS_LOST = 0.1


class Tally(NamedTuple):
    rows: int
    incomplete: int
    usable: int
    observations: int
    """The usable rows, each counted as often as its frequency says."""
    gaps: Counter[str]
    zero_weights: Counter[str]

    def plus(self, other: "Tally") -> "Tally":
        sums: list[Any] = [a + b for a, b in zip(list[Any](self), other, strict=True)]
        return Tally(*sums)

    def report(self, notes: Notes) -> None:
        if self.incomplete:
            where = listing(f"{name} ({count:,})" for name, count in self.gaps.most_common())
            if self.incomplete == self.rows:
                raise InputError(
                    f"Every row has a missing value, in {where}; exclude the emptiest columns, or impute them."
                )
            say = notes.warn if self.incomplete > MANY_ROWS_LOST * self.rows else notes.add
            lost = f"{self.incomplete:,} of {counted(self.rows, 'row')}"
            remedy = " Excluding the emptiest columns would keep more." * (say == notes.warn and len(self.gaps) > 1)
            say(f"Dropped {lost} before the search, for missing values in {where}.{remedy}")
        for name, count in (+self.zero_weights).items():
            notes.add(f"Left out {counted(count, 'row')} in which {name} is 0.")
        if not self.usable:
            raise InputError("No row has a positive weight; check the weights and frequencies.")


def usable_rows(table: Table, roles: Roles, gaps: dict[str, Mask]) -> tuple[Mask, Tally]:
    """Those with a positive weight and no gap, given the `gaps` of the candidate columns."""
    gaps, zeros, counts = dict(gaps), Counter[str](), None
    for column in (*roles.response.columns, *(column for side in roles.sides.values() for column in side)):
        if (missing := _gaps(column, table)).any():
            gaps[column.name] = missing
    if roles.response.form in ("Surv", "pair"):
        _refuse_missing_times(roles.response, gaps, table)
    usable = np.ones(table.n_rows, dtype=bool)
    for missing in gaps.values():
        usable &= ~missing
    incomplete = table.n_rows - int(np.count_nonzero(usable))
    if roles.response.form == "cbind":
        successes, failures = (numbers_of(column, "counts", table) for column in roles.response.columns)
        untried = (successes == 0) & (failures == 0)
        usable &= ~untried
        zeros["the number of trials"] = int(untried.sum())
    for option in ("weights", "frequencies"):
        for column in roles.sides.get(option, []):
            values = _checked_weights(option, column, table)
            usable &= values > 0
            zeros[column.name], counts = int(np.count_nonzero(values == 0)), values if option == "frequencies" else None
    n_usable, costs = (
        int(np.count_nonzero(usable)),
        Counter({name: int(missing.sum()) for name, missing in gaps.items()}),
    )
    return usable, Tally(
        table.n_rows, incomplete, n_usable, n_usable if counts is None else int(counts[usable].sum()), costs, zeros
    )


def on_rows(table: Table, roles: Roles, usable: Mask) -> tuple[Table, Response, dict[str, list[Column]]]:
    if usable.all():
        return table, roles.response, roles.sides
    rows = usable.nonzero()[0]
    response = replace(roles.response, columns=[column.take(rows) for column in roles.response.columns])
    return table.take(rows), response, {option: [c.take(rows) for c in side] for option, side in roles.sides.items()}


def per_row(sides: dict[str, list[Column]]) -> dict[str, Any]:
    """Weights, offset and the like, as a `Dataset` holds them."""
    return {option: _side(option, columns) for option, columns in sides.items()}


def _refuse_missing_times(response: Response, gaps: dict[str, Mask], table: Table) -> None:
    """Times tend to be left empty for those without an event, and dropping just them would bias every estimate."""
    time, status = response.columns
    if time.name in gaps and (untimed := gaps[time.name] & ~gaps.get(status.name, np.False_)).any():
        raise InputError(
            f"{time.name} is missing (NaN) in row {table.row_name(int(untimed.argmax()))}, which has a status; "
            "give the time of the event or of the last follow-up, or drop such rows."
        )


def _gaps(column: Column, table: Table) -> Mask:
    """A gap in the data drops its row; one that an expression made, as in log(-1), is refused."""
    missing = gaps_in(column.name, column.values, table)
    if column.expression and not isinstance(column.expression, Name) and not isinstance(column.values, Labels):
        made = missing.copy()
        for name in columns_in(column.expression):
            made &= ~gaps_in(name, table.column(name), table)
        refuse_rows(made, column.name, column.values, table, NOT_FINITE)
    return missing


def _checked_weights(option: str, column: Column, table: Table) -> Floats:
    values = numbers_of(column, option, table)
    refuse_rows(values < 0, column.name, values, table, f"{option} cannot be negative")
    if option == "frequencies":
        refuse_rows(values % 1 > 0, column.name, values, table, "frequencies are whole numbers, so use weights instead")
    return values


def numbers_of(column: Column, role: str, table: Table | None = None) -> Floats:
    if isinstance(column.values, Labels):
        if table is not None:
            refuse_numbers_as_text(column.name, column.values, table)
        example = column.values.levels[max(column.values.codes.max(), 0)]
        raise InputError(f"{column.name} holds text, such as {example!r}; {role} must be numbers.")
    return column.values


def _side(option: str, columns: list[Column]) -> Floats | Ints:
    if option not in NAMING_ROLES:
        return np.asarray(np.sum([numbers_of(column, option) for column in columns], axis=0))
    return combinations(columns).codes


def combinations(columns: list[Column]) -> Labels:
    """Each row's combination of values, with the levels as text; -1 where one is missing."""
    labels = [column.values if isinstance(column.values, Labels) else labels_of(column.values) for column in columns]
    found, codes = np.unique(np.column_stack([part.codes for part in labels]), axis=0, return_inverse=True)
    levels = [
        ", ".join(level_text(part.levels[code]) for part, code in zip(labels, row, strict=True) if code >= 0)
        for row in found.tolist()
    ]
    return Labels(np.where(found.min(axis=1)[codes.ravel()] < 0, -1, codes.ravel()), levels)
