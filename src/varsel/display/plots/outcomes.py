"""Out-of-fold predictions against what was observed."""

from typing import TYPE_CHECKING

import numpy as np
from matplotlib.axes import Axes

from varsel.arrays import Floats, Ints
from varsel.display.plots.canvas import (
    AS_TYPED,
    BLUE,
    FONT,
    GREY,
    GUIDE,
    INK,
    ORANGE,
    SERIES,
    canvas,
    finish,
    name_rows,
    nothing,
    short,
)

if TYPE_CHECKING:
    from varsel.assess.validation import Validation

MOST_POINTS = 5000
MOST_NUMBERED_CLASSES = 12
RISK_GROUPS = (("low", BLUE, "-"), ("middle", GREY, "--"), ("high", ORANGE, "-."))


def predictions(validation: "Validation", ax: Axes | None = None) -> Axes:
    """Predicted against observed; calibration for classes; survival by predicted risk for a Cox model."""
    ax, table = canvas(ax), validation.predictions
    usable = np.isfinite(table["predicted"].to_numpy(float))
    if not usable.any():
        return nothing(ax, "Predictions, out of fold", "No prediction is finite.")
    observed, predicted = (table[name].to_numpy(float)[usable] for name in ("observed", "predicted"))
    if validation.kind == "numbers":
        return _scatter(ax, observed, predicted)
    if validation.kind == "survival":
        return _survival(
            ax, observed, table["status"].to_numpy(float)[usable], predicted, table["fold"].to_numpy()[usable]
        )
    if validation.kind == "binary":
        return _calibration(ax, [("groups of rows", observed, predicted)])
    count = int(max(observed.max(), predicted.max())) + 1
    count = count if validation.probabilities is None else validation.probabilities.shape[1]
    classes = validation.classes or [f"class {k + 1}" for k in range(count)]
    if validation.probabilities is None:
        return _confusion(
            ax, observed.astype(np.intp), predicted.astype(np.intp), [short(name, 14) for name in classes]
        )
    P = validation.probabilities[usable]
    if P.shape[1] > len(SERIES):
        return _calibration(ax, [("likeliest class", (observed == predicted) * 1.0, P.max(axis=1))])
    return _calibration(ax, [(short(name, 18), (observed == k) * 1.0, P[:, k]) for k, name in enumerate(classes)])


def _scatter(ax: Axes, observed: Floats, predicted: Floats) -> Axes:
    n = len(observed)
    rows = np.random.default_rng(0).choice(n, min(n, MOST_POINTS), replace=False)
    size, alpha = (26, 0.75) if n < 300 else (9, 0.35)
    ax.scatter(predicted[rows], observed[rows], s=size, alpha=alpha, color=BLUE, lw=0, rasterized=n > 1000, zorder=2)
    ends = [min(observed[rows].min(), predicted[rows].min()), max(observed[rows].max(), predicted[rows].max())]
    ax.plot(ends, ends, label="perfect prediction", **GUIDE)
    sampled = f" (a random {MOST_POINTS:,} of {n:,} rows)" * (n > MOST_POINTS)
    return finish(ax, "Predictions, out of fold", "Predicted" + sampled, "Observed")


def _quantile_groups(values: Floats, count: int) -> Ints:
    """Groups of about equal size, from 0 up. Ties stay together, so a group may be empty."""
    ordered = np.sort(values)
    middle = (ordered.searchsorted(values, "left") + ordered.searchsorted(values, "right")) / 2
    return np.asarray(middle * count / len(values), dtype=np.intp)


def _calibration(ax: Axes, curves: list[tuple[str, Floats, Floats]]) -> Axes:
    ax.plot([0, 1], [0, 1], label="perfect", **GUIDE)
    for (label, observed, predicted), (colour, marker) in zip(curves, SERIES, strict=False):
        groups = _quantile_groups(predicted, min(10, max(3, len(predicted) // 25)))
        members = [groups == group for group in np.unique(groups)]
        x, y, n = np.array([(predicted[own].mean(), observed[own].mean(), own.sum()) for own in members]).T
        ax.plot(x, y, marker=marker, color=colour, lw=1.4, ms=5.5, label=label)
        if len(curves) == 1:
            # Wilson's interval, which stays within 0 and 1 and has a width there.
            k = 1.96**2 / n
            centre, reach = (y + k / 2) / (1 + k), np.sqrt(k * y * (1 - y) + k**2 / 4) / (1 + k)
            ax.vlines(x, centre - reach, centre + reach, color=colour, alpha=0.35, lw=2, label="95% interval")
    ax.set(xlim=(-0.02, 1.02), ylim=(-0.03, 1.03))
    return finish(ax, "Calibration, out of fold", "Predicted probability", "Observed share")


def _confusion(ax: Axes, observed: Ints, predicted: Ints, names: list[str]) -> Axes:
    classes = len(names)
    counts = np.bincount(observed * classes + predicted, minlength=classes**2).reshape(classes, classes)
    shares, edges = counts / np.maximum(counts.sum(axis=1, keepdims=True), 1), np.arange(classes + 1) - 0.5
    ax.grid(False)
    ax.pcolormesh(edges, edges, shares, cmap="Blues", vmin=0, vmax=1)
    ax.invert_yaxis()
    if classes <= MOST_NUMBERED_CLASSES:
        name_rows(ax, names)
        ax.set_xticks(range(classes), names, rotation=90 * (sum(map(len, names)) > 60), **AS_TYPED)
        for (i, j), count in np.ndenumerate(counts):
            colour = "white" if shares[i, j] > 0.6 else INK
            ax.text(j, i, f"{count:,}", ha="center", va="center", fontsize=FONT, color=colour)
    return finish(ax, "Predicted classes, out of fold", "Predicted class", "Observed class")


def _survival(ax: Axes, time: Floats, status: Floats, risk: Floats, folds: Ints) -> Axes:
    """Kaplan-Meier curves by thirds of the risk."""
    # Each fold has its own model, whose risks have their own origin; folds too small to divide are pooled.
    if np.unique(folds, return_counts=True)[1].min() < len(RISK_GROUPS):
        folds = np.zeros_like(folds)
    groups = np.empty(len(risk), dtype=np.intp)
    for fold in np.unique(folds):
        groups[folds == fold] = _quantile_groups(risk[folds == fold], len(RISK_GROUPS))
    for group in np.unique(groups):
        own, (name, colour, style) = groups == group, RISK_GROUPS[group]
        times, place, leaving = np.unique(time[own], return_inverse=True, return_counts=True)
        alive = np.cumprod(1 - np.bincount(place, status[own]) / leaving[::-1].cumsum()[::-1])
        label = "all rows: no risks differ" if own.all() else f"{name} risk ({own.sum():,})"
        ax.step([min(0, times[0]), *times], [1, *alive], where="post", color=colour, ls=style, lw=1.6, label=label)
    ax.set_ylim(0, 1.03)
    return finish(ax, "Survival by predicted risk, out of fold", "Time", "Share without the event")
