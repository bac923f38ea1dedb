"""Finding the column names among the first rows of a sheet or a text file."""

from collections import Counter
from collections.abc import Sequence

from varsel.data.files.values import MISSING, is_number
from varsel.errors import InputError, counted, listing
from varsel.notes import Notes

SAMPLE_ROWS = 200
Rows = Sequence[Sequence[str]]


def header_of(rows: Rows, header_row: int | None, title: str, notes: Notes) -> tuple[list[str], int]:
    """The names, and the number of rows before the data."""
    if not any(map(any, rows)):
        raise InputError(f"{title} is empty; give a table with a row of column names.")
    if header_row == 0:
        return [f"x{j}" for j in range(max(map(len, rows)))], 0
    if header_row is not None and not (header_row <= len(rows) and any(rows[header_row - 1])):
        raise InputError(f"{title} has nothing in row {header_row}; give --header-row the row of the column names.")
    at = _find(rows) if header_row is None else header_row - 1
    if header_row is None and _is_data(rows[at], rows[at + 1 :]):
        raise InputError(
            f"{title} seems to have no column names, since row {at + 1} looks like data; "
            "give their row with --header-row, or 0 if there is none."
        )
    if above := [next(filter(None, row)) for row in rows[:at] if any(row)]:
        notes.add(f"Skipped {counted(len(above), 'row')} above the column names, starting with {above[0][:60]!r}.")
    return [" ".join(name.splitlines()) for name in rows[at]], at + 1


def _find(rows: Rows) -> int:
    """Titles are narrower than the table, and a row of group headings names fewer columns than the one below it."""
    filled = {i: sum(map(bool, row)) for i, row in enumerate(rows) if any(row)}
    counts = sorted(filled.values())
    typical = counts[len(counts) * 3 // 4]
    at, *later = [i for i, count in filled.items() if 2 * count > typical]
    if at and [bool(cell) for cell in rows[at - 1]] == [False, True] and is_number(rows[at][0]):
        return at - 1  # a saved row index beside a single column
    for i in later:
        if any(map(is_number, rows[i])):
            break
        has_numbers_below = any(is_number(cell) for row in rows[i + 1 : i + 4] for cell in row)
        if filled[i] > filled[at] and has_numbers_below and MISSING.isdisjoint(filter(None, rows[i])):
            at = i
    return at


def _is_data(row: Sequence[str], below: Rows) -> bool:
    cells = {j: cell for j, cell in enumerate(row) if cell}
    if list(cells.values()) == [str(j) for j in range(len(cells))]:
        return False  # pandas' names for an array's columns
    words = 0
    for j, cell in cells.items():
        if not is_number(cell) and cell not in MISSING:
            if not any(other[j : j + 1] == [cell] for other in below):
                return False  # a level would come again
            words += 1
    return words < len(cells)


def refuse_repeats(names: Sequence[str]) -> None:
    if repeated := [repr(name) for name, count in Counter(names).items() if count > 1]:
        raise InputError(f"More than one column is named {listing(repeated)}; give each column its own name.")
