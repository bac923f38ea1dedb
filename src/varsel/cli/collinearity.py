"""`varsel collinearity`."""

from typing import Annotated

import typer

import varsel
from varsel.cli.flags import Decimal, Encoding, HeaderRow, Sep, Sheet, file_of, flag, split_terms
from varsel.cli.output import announce_example, print_json


def collinearity(
    file: Annotated[
        str | None,
        typer.Argument(metavar="FILE", help="A table, or - for standard input. Default: the bundled mtcars."),
    ] = None,
    target: Annotated[
        str | None, flag("A column to leave out, or a formula whose terms to examine.", "TEXT", "--target", "-t")
    ] = None,
    exclude: Annotated[list[str] | None, flag("Terms to leave out. Repeat, or use commas.", "TERMS")] = None,
    sep: Sep = None,
    decimal: Decimal = None,
    encoding: Encoding = None,
    sheet: Sheet = None,
    header_row: HeaderRow = None,
    json: Annotated[bool, flag("Print one JSON object instead.", None, "--json")] = False,
) -> None:
    """Show which terms nearly repeat others: VIFs and condition indices."""
    if file is None:
        announce_example("mtcars", json)
        target = target or "mpg"
    found = varsel.collinearity(
        varsel.datasets.load("mtcars") if file is None else file_of(file, sep, decimal, encoding, sheet, header_row),
        target,
        exclude=split_terms(exclude),
    )
    if not json:
        print(found)
        return
    print_json(
        {
            "vif": found.vif.to_dict("index"),
            "condition_indices": found.condition_indices.tolist(),
            "variance_proportions": found.variance_proportions.to_dict("split", index=False),
            "dependencies": found.dependencies,
            "n_rows": found.n_rows,
            "notes": found.notes,
        }
    )
