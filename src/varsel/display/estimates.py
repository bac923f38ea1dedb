"""Tables of coefficients with their intervals and tests."""

import math

import numpy as np
import pandas as pd

from varsel.arrays import Floats
from varsel.display.text import Grid, aligned, column, p_text
from varsel.results.predictor import INTERCEPT


def estimates_grid(table: pd.DataFrame, ratio: str | None, alpha: float = 0.05) -> Grid:
    """`table` is as `inference` gives it. A family with a `ratio` has its intervals on that scale."""
    columns = {
        header: list(map(str, table.index.get_level_values(level)))
        for level, header in enumerate(("", "Class")[: table.index.nlevels])
    }
    columns["Estimate"] = column(table["estimate"])
    if "std_error" in table:
        columns["Std. error"] = column(table["std_error"])
        columns[table.attrs["statistic"]] = aligned((table["estimate"] / table["std_error"]).tolist(), 3)
    values = table[["estimate", "lower", "upper"]].to_numpy(copy=True)
    if ratio:
        values = as_ratios(values, columns[""])
        columns[ratio] = column(np.where(np.isnan(values[:, 1]), np.nan, values[:, 0]), 3)
    columns[f"{100 * (1 - alpha):.10g}% interval"] = [_interval(low, high) for _, low, high in values.tolist()]
    return Grid(columns | {"p-value": list(map(p_text, table["p_value"]))}, left=("", "Class"))


def as_ratios(values: Floats, names: list[str]) -> Floats:
    """A row for each name. An intercept is no ratio."""
    with np.errstate(over="ignore"):
        return np.where(np.array(names) == INTERCEPT, np.nan, np.exp(values.T)).T


def _interval(low: float, high: float) -> str:
    return "" if math.isnan(low) else " to ".join(column([low, high], 3))
