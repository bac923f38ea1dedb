"""`varsel predict`."""

import sys
import warnings
from itertools import chain
from typing import TYPE_CHECKING, Annotated, Any

import typer

from varsel.cli.flags import Decimal, Encoding, HeaderRow, Sep, Sheet, file_of, flag, split_terms
from varsel.cli.output import refuse_overwriting
from varsel.errors import InputError, SelectionWarning, printable
from varsel.files import require_suffix, write_atomically

if TYPE_CHECKING:
    import pandas as pd

    from varsel.api.selection import Selection


def predict(
    model: Annotated[str, typer.Argument(metavar="MODEL", help="A file from varsel select --save.")],
    file: Annotated[str, typer.Argument(metavar="FILE", help="The rows to predict.")],
    output: Annotated[str | None, flag("Write here, and not to standard output.", "FILE", "--output", "-o")] = None,
    times: Annotated[list[str] | None, flag("Cox: give survival at these times. Repeat, or use commas.", "T")] = None,
    offset: Annotated[str | None, flag("The offset's column, if the model got it as values.", "COLUMN")] = None,
    sep: Sep = None,
    decimal: Decimal = None,
    encoding: Encoding = None,
    sheet: Sheet = None,
    header_row: HeaderRow = None,
) -> None:
    """Write the rows of a file as CSV, with a saved model's predictions beside them."""
    from varsel.api.load import load
    from varsel.cli.spreadsheet import Csv
    from varsel.notes import Notes

    refuse_overwriting(model, file, output=output)
    require_suffix(output or "", "The predictions are CSV", ".csv", ".txt")
    fit, notes = load(model), Notes()
    if fit.family == "learner":
        raise InputError(f"{model} holds the terms but not the fitted learner; select with a family to predict here.")
    rows = file_of(file, sep, decimal, encoding, sheet, header_row).read(notes, every_row=True)
    with warnings.catch_warnings(record=True, action="always", category=SelectionWarning) as caught:
        predicted = _predictions(fit, fit._predictor.with_known_levels(_with_numbers(rows)), _times(times), offset)
    for warning in caught:
        notes.add(str(warning.message))
    if gaps := int(predicted.isna().any(axis=1).sum()):
        notes.add(f"No prediction for {gaps:,} of {len(rows):,} rows, which lack a value that the model needs.")
    table = Csv(rows, predicted)
    if output is None:
        sys.stdout.writelines(table.pieces())
    else:
        # Without the mark, Excel takes UTF-8 for the system's own encoding.
        write_atomically(output, chain([] if table.is_ascii else ["\ufeff"], table.pieces()))
    for sentence in notes.sentences:
        print(f"Note: {printable(sentence)}", file=sys.stderr)


def _with_numbers(rows: "pd.DataFrame") -> "pd.DataFrame":
    """Codes such as 007 are text in the output, but the model met them as numbers."""
    import pandas as pd

    rows = rows.copy(deep=False)
    for name in [name for name, kind in rows.dtypes.items() if kind.kind == "O" and kind.name != "category"]:
        if rows[name].dropna().astype(str).drop_duplicates().str.fullmatch(r"[0-9]+(\.[0-9]*)?").all():
            rows[name] = pd.to_numeric(rows[name])
    return rows


def _times(given: list[str] | None) -> list[float] | None:
    try:
        return list(dict.fromkeys(map(float, split_terms(given) or []))) if given else None
    except ValueError:
        raise InputError("--times takes numbers, as in --times 180,365.") from None


def _predictions(fit: "Selection", rows: "pd.DataFrame", times: list[float] | None, offset: Any) -> "pd.DataFrame":
    from varsel.data.coding import level_text

    values = fit.predict(rows, times=times, offset=offset)
    if values.ndim == 1:
        name = {"binomial": "probability", "cox": "relative_hazard"}.get(fit.family, "prediction")
        predicted: pd.DataFrame = values.to_frame(name)
    else:
        kind = "probability" if times is None else "survival"
        predicted = values.set_axis([f"{kind}_{level_text(column)}" for column in values.columns], axis=1)
    while not set(predicted.columns).isdisjoint(rows.columns):
        predicted = predicted.add_prefix("new_")
    return predicted
