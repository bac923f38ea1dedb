"""Sections of prose and tables, and their look in a terminal."""

import math
import textwrap
from abc import ABC, abstractmethod
from collections.abc import Iterable, Sequence
from dataclasses import dataclass

from rich.cells import cell_len

from varsel.errors import printable

WIDTH = 100
MOST_ROWS = 60


@dataclass(frozen=True)
class Grid:
    """A table of text. The columns in `left` hold words, and the others numbers."""

    columns: dict[str, list[str]]
    left: tuple[str, ...] = ()

    def rows(self) -> list[tuple[str, ...]]:
        return list(zip(*self.columns.values(), strict=True))

    def __str__(self) -> str:
        rows = self.rows()
        if len(rows) > MOST_ROWS:
            rows = [*rows[: MOST_ROWS - 20], ("...",) * len(self.columns), *rows[-19:]]
        cells = [[printable(cell) for cell in row] for row in (self.columns, *rows)]
        widths = [max(map(cell_len, column)) for column in zip(*cells, strict=True)]

        def padded(cell: str, header: str, width: int) -> str:
            space = " " * (width - cell_len(cell))
            return cell + space if header in self.left else space + cell

        return "\n".join(("  " + "  ".join(map(padded, row, self.columns, widths))).rstrip() for row in cells)


@dataclass(frozen=True)
class Section:
    title: str
    parts: Sequence[str | Grid]

    def __str__(self) -> str:
        lines = [str(part) if isinstance(part, Grid) else wrapped(part, "  ") for part in self.parts]
        return "\n".join([wrapped(self.title, ""), *lines])


def notes_sections(notes: Sequence[str]) -> list[Section]:
    return [Section("Notes", [f"- {note}" for note in notes])] if notes else []


def wrapped(prose: str, indent: str) -> str:
    return textwrap.fill(
        printable(prose), WIDTH, initial_indent=indent, subsequent_indent=indent + "  ",
        break_long_words=False, break_on_hyphens=False,
    )  # fmt: skip


class Summary(str):
    """Text that shows as itself at a prompt."""

    sections: Sequence[Section]

    @classmethod
    def of(cls, sections: Sequence[Section]) -> "Summary":
        summary = cls("\n\n".join(map(str, sections)))
        summary.sections = sections
        return summary

    def __repr__(self) -> str:
        return str(self)

    def _repr_html_(self) -> str:
        from varsel.display.report import as_html

        return as_html(list(self.sections))


class Shown(ABC):
    """A result that shows its sections at a prompt and in a notebook."""

    @abstractmethod
    def sections(self) -> list[Section]: ...

    def summary(self) -> Summary:
        """The result as text, ready to print."""
        return Summary.of(self.sections())

    def __repr__(self) -> str:
        return self.summary()

    def _repr_html_(self) -> str:
        return self.summary()._repr_html_()


def number(value: float, digits: int = 5) -> str:
    return "" if math.isnan(value) else f"{value:.{digits}g}"


def aligned(values: Sequence[float], digits: int = 5) -> list[str]:
    """Numbers with the same decimals, enough to give the largest this many digits, and at least two."""
    largest = max((abs(value) for value in values if math.isfinite(value)), default=1) or 1
    if not 1e-4 < largest < 1e12:
        return [number(value, digits + 1) for value in values]
    decimals = max(2, digits - 1 - math.floor(math.log10(largest)))
    return ["" if math.isnan(value) else f"{value:z.{decimals}f}" for value in values]


def column(values: Iterable[float], digits: int = 4) -> list[str]:
    """As R prints them: with the decimals that give the smallest this many digits, unless they differ too much."""
    values = list(values)
    sizes = [abs(value) for value in values if math.isfinite(value) and value] or [1]
    decimals = max(digits - 1 - math.floor(math.log10(min(sizes))), 0)
    if max(max(sizes), 1) * 10.0 ** min(decimals, 20) >= 1e10:
        return [number(value, digits) for value in values]
    return ["" if math.isnan(value) else f"{value:z.{decimals}f}" for value in values]


def p_text(p: float) -> str:
    return "" if math.isnan(p) else f"{p:.4f}" if p >= 1e-4 else f"{p:.1e}" if p > 1e-300 else "<1e-300"
