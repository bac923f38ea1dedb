"""What the commands' flags share."""

import re
from collections.abc import Collection
from typing import TYPE_CHECKING, Annotated, Any

import typer
from typer.core import TyperCommand

if TYPE_CHECKING:
    from varsel.data.files import File


HEADINGS = {
    "file": "Data",
    "family": "Model",
    "search": "Search",
    "criterion": "Criterion",
    "keep": "Terms",
    "weights": "Columns with other roles",
    "random_state": "Running",
    "candidates": "What to show",
    "sep": "Reading the file (found out by default)",
    "save": "Output",
}
"""By the first parameter under each."""


class WithHeadings(TyperCommand):
    """Typer groups flags only through Rich, whose import would double the time that help takes."""

    def format_options(self, ctx: Any, formatter: Any) -> None:
        groups: dict[str, list[tuple[str, str]]] = {}
        heading = ""
        for parameter in self.get_params(ctx):
            heading = HEADINGS.get(parameter.name or "", heading)
            groups.setdefault(heading, []).extend(filter(None, [parameter.get_help_record(ctx)]))
        for heading, records in groups.items():
            with formatter.section(heading):
                formatter.write_dl(records)


def flag(text: str, metavar: str | None = None, *names: str) -> Any:
    return typer.Option(*names, help=text, metavar=metavar, show_default=False)


Sep = Annotated[str | None, flag("The character between cells, or tab or space.", "CHAR")]
Decimal = Annotated[str | None, flag("The decimal mark: . or ,", "CHAR")]
Encoding = Annotated[str | None, flag("The file's encoding, such as utf-8 or cp1252.", "NAME")]
Sheet = Annotated[str | None, flag("A workbook's sheet, by name or by number from 1.", "NAME")]
HeaderRow = Annotated[int | None, flag("The row of the column names; 0 for none.", "N")]


def file_of(path: str, *settings: Any) -> "File":
    """`settings` are the values of the five reading flags above, in that order."""
    from varsel.data.files import File

    return File(path, *settings)


def split_terms(given: Collection[str] | None) -> list[str] | None:
    """Split at commas, except within brackets or backticks."""
    pieces = (
        piece for text in given or () for piece in re.findall(r"(?:`[^`]*`|\((?:[^()]|\([^()]*\))*\)|[^,])+", text)
    )
    return [re.sub(r"^`([^`]*)`$", r"\1", piece.strip()) for piece in pieces] if given else None
