"""Tables of coefficients with their intervals and tests."""

import math

import numpy as np
import pandas as pd

from varsel.arrays import Floats
from varsel.display.text import Grid, aligned, column, p_text
from varsel.results.predictor import INTERCEPT

LARGEST_LOG_RATIO = 50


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
    values = table[["estimate", "lower", "upper"]].to_numpy()
    if ratio and suit_ratios(values[(np.array(columns[""]) != INTERCEPT) & ~np.isnan(values[:, 1])]):
        values = as_ratios(values, columns[""])
        digits = max((_digits(low, high) for _, low, high in values.tolist()), default=3)
        columns[ratio] = column(np.where(np.isnan(values[:, 1]), np.nan, values[:, 0]), digits)
    intervals = (with_interval(*row) for row in values.tolist())
    columns[f"{100 * (1 - alpha):.10g}% interval"] = [low and f"{low} to {high}" for _, low, high in intervals]
    return Grid(columns | {"p-value": list(map(p_text, table["p_value"]))}, left=("", "Class"))


def suit_ratios(estimates: Floats) -> bool:
    """Otherwise the units make a ratio meaningless, and it soon overflows."""
    return not (np.abs(estimates) > LARGEST_LOG_RATIO).any()


def as_ratios(values: Floats, names: list[str]) -> Floats:
    """A row for each name. An intercept is no ratio."""
    with np.errstate(over="ignore"):
        return np.where(np.array(names) == INTERCEPT, np.nan, np.exp(values.T)).T


def with_interval(value: float, low: float, high: float) -> list[str]:
    return column([value, low, high], _digits(low, high))


def _digits(low: float, high: float) -> int:
    """Enough to tell the ends of an interval apart."""
    narrowness = max(abs(low), abs(high)) / (high - low) if 0 < high - low < math.inf else 1
    return min(max(3, 2 + math.ceil(math.log10(narrowness))), 15)
