"""The `varsel` command. Nothing heavy is imported until a command runs."""

import io
import sys
import warnings
from typing import Annotated

import typer

import varsel
from varsel.cli.collinearity import collinearity
from varsel.cli.data import data
from varsel.cli.flags import WithHeadings
from varsel.cli.graph import graph
from varsel.cli.predict import predict
from varsel.cli.select import select
from varsel.errors import InputError, SelectionWarning, printable

app = typer.Typer(no_args_is_help=True, add_completion=False, pretty_exceptions_enable=False, rich_markup_mode=None)
app.command(short_help="Choose the terms of a model.", cls=WithHeadings)(select)
app.command(short_help="Predict from a saved model.")(predict)
app.command(short_help="Show which columns nearly repeat others.")(collinearity)
app.command()(graph)
app.command()(data)


def _print_version(wanted: bool) -> None:
    if wanted:
        print(f"varsel {varsel.__version__}")
        raise typer.Exit


@app.callback()
def _options(
    version: Annotated[bool, typer.Option("--version", callback=_print_version, help="Show the version.")] = False,
) -> None:
    """Choose the variables of a model. `varsel select` alone runs an example."""


def main() -> None:
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(errors="backslashreplace")  # a name must not crash a terminal that lacks its letters
    try:
        with warnings.catch_warnings():
            warnings.simplefilter("ignore", SelectionWarning)  # the output has them among its notes
            app(prog_name="varsel")
    except InputError as error:
        print(f"varsel: {printable(error)}", file=sys.stderr)
        sys.exit(2)
