"""Plots with a row for each term: coefficients and inclusion rates."""

from typing import TYPE_CHECKING

import numpy as np
from matplotlib.axes import Axes
from matplotlib.ticker import PercentFormatter

from varsel.display.estimates import suit_ratios
from varsel.display.plots.canvas import (
    BLUE,
    FONT,
    GUIDE,
    INK,
    ORANGE,
    canvas,
    finish,
    log_axis,
    name_rows,
    nothing,
    room,
    short,
)
from varsel.display.text import column
from varsel.results.predictor import Predictor
from varsel.results.record import Record

if TYPE_CHECKING:
    from varsel.assess.stability import Stability


def coefficients(record: Record, predictor: Predictor, ax: Axes | None = None) -> Axes:
    """The slopes, as ratios where the family has them, and with intervals only if there was no search."""
    from scipy.special import stdtrit

    estimate, family, title = predictor.estimate, predictor.family, "Coefficients"
    if family.name == "learner":
        return nothing(canvas(ax, 0), title, "A learner has no coefficients to show.")
    classes = [f" ({short(name, 14)})" for name in family.compared_classes] or [""]
    names = [short(name) + kind for name in predictor.coefficient_names()[predictor.intercept :] for kind in classes]
    if not names:
        return nothing(canvas(ax, 0), title, "The model has no terms.")
    ax, skipped = canvas(ax, len(names)), predictor.intercept * len(classes)
    values = estimate.finite_coefficients().ravel()[skipped:]
    with np.errstate(all="ignore"):
        errors = np.sqrt(estimate.covariance.diagonal()[skipped:])
        # In standard errors, so that units do not decide which are shown.
        shown = np.sort(np.argsort(-np.abs(values / errors), kind="stable")[: room(ax)])
        reach = stdtrit(estimate.residual_df, 0.975) * errors if record.search == "none" else np.nan
        points = np.stack([values, values - reach, values + reach])[:, shown]
    as_ratios = bool(family.ratio) and suit_ratios(points)
    (values, lower, upper), rows = np.exp(points) if as_ratios else points, np.arange(len(shown))
    ax.axvline(int(as_ratios), **GUIDE)
    if record.search == "none":
        ax.hlines(rows, lower, upper, color=BLUE, lw=1.6, label="95% interval")
    ax.plot(values, rows, "o", color=BLUE, ms=6)
    for row, text in enumerate(column(values, 3)):
        ax.text(
            1.02,
            row,
            text or "no finite estimate",
            transform=ax.get_yaxis_transform(),
            va="center",
            fontsize=FONT,
            color=INK,
        )
    ax.update_datalim([(int(as_ratios), 0)])
    ax.autoscale(axis="x")
    if as_ratios:
        log_axis(ax)
    name_rows(ax, [names[i] for i in shown])
    scale = f"{family.ratio} (log scale)" if as_ratios else "Estimate, per unit of each column"
    caveat = "\nNo intervals: they would ignore the search" * (record.search != "none")
    return finish(
        ax, title, scale + caveat, f"The strongest {len(shown)} of {len(names):,}" * (len(shown) < len(names))
    )


def inclusion(stability: "Stability", ax: Axes | None = None) -> Axes:
    """How often each term was chosen, beside how often it is by chance."""
    rates, title = stability.inclusion.to_numpy(), "How often each term is chosen"
    ax = canvas(ax, len(rates))
    if not len(rates):
        return nothing(ax, title, "There are no candidate terms.")
    selected, order = stability.inclusion.index.isin(stability.selected), np.argsort(-rates, kind="stable")
    # The model's own terms have the first claim on the room: a rare one among them is the finding.
    claims, count = np.argsort(~selected[order], kind="stable"), min(room(ax), len(rates))
    spread = np.linspace(0, max(count, selected.sum()) - 1, count).round().astype(np.intp)
    shown = order[np.sort(claims[spread])]
    rows = np.arange(len(shown))
    for own, colour, label in ((selected[shown], BLUE, "in the model"), (~selected[shown], "#c3cad1", "left out")):
        if own.any():
            ax.barh(rows[own], rates[shown][own], height=0.64, color=colour, label=label)
    chance = stability.permuted.to_numpy()[shown]
    ax.plot(chance, rows, "D", color=ORANGE, mec="white", mew=0.8, ms=6, clip_on=False, label="by chance")
    ax.set_xlim(0, 1)
    ax.xaxis.set_major_formatter(PercentFormatter(1))
    ax.grid(False, axis="y")
    name_rows(ax, [short(name) for name in stability.inclusion.index[shown]])
    return finish(ax, title, "Share of resamples", f"{len(shown)} of {len(rates):,} terms" * (len(shown) < len(rates)))
