"""The look that the plots share. It is set on the axes, so the user's Matplotlib settings stay as they are."""

from collections.abc import Sequence
from typing import Any

from matplotlib.axes import Axes

from varsel.errors import printable

# From Okabe and Ito's palette. Shapes and line styles repeat what the colours say.
BLUE, ORANGE, GREEN, SKY, PINK, AMBER = "#0072B2", "#D55E00", "#009E73", "#56B4E9", "#CC79A7", "#E69F00"
INK, GREY, FAINT = "#26303a", "#7d8790", "#e6e9ec"
SERIES = list(zip((BLUE, ORANGE, GREEN, PINK, AMBER, SKY), "osD^vP", strict=True))

AS_TYPED: dict[str, Any] = {"parse_math": False, "usetex": False}
CHOSEN: dict[str, Any] = {"ms": 12, "mfc": "none", "mec": INK, "mew": 1.2, "label": "chosen", "zorder": 4}
GUIDE: dict[str, Any] = {"color": GREY, "lw": 1, "ls": "--", "zorder": 1}
FONT = 9
MOST_ROWS = 30
ROW_INCHES = 0.17
LONGEST_NAME = 34


def canvas(ax: Axes | None, rows: int | None = None) -> Axes:
    """Styled axes. A new figure is as tall as its `rows` of names need."""
    if ax is None:
        from matplotlib import pyplot

        height = 4.4 if rows is None else height_for(rows)
        ax = pyplot.subplots(figsize=(7, height), layout="constrained")[1]
    ax.spines[["top", "right"]].set_visible(False)
    ax.spines[["left", "bottom"]].set_color(GREY)
    ax.tick_params(which="both", color=GREY, labelcolor=INK, labelsize=FONT)
    ax.grid(color=FAINT, lw=0.8)
    ax.set_axisbelow(True)
    return ax


def height_for(rows: int) -> float:
    """In inches, of a figure that lists this many names."""
    return 1.5 + 0.22 * min(max(rows, 4), MOST_ROWS)


def room(ax: Axes) -> int:
    """How many names fit one below the other."""
    return max(2, min(MOST_ROWS, int(ax.bbox.height / ax.figure.dpi / ROW_INCHES)))


def short(name: object, most: int = LONGEST_NAME) -> str:
    """Cut in the middle, since long names tend to differ at their ends."""
    text = printable(name)
    return text if len(text) <= most else f"{text[: most // 2]}…{text[-((most - 1) // 2) :]}"


def name_rows(ax: Axes, names: Sequence[str], places: Sequence[int] | None = None) -> None:
    """Label the rows, of which the first is on top; `places` are the ones to label, if not all."""
    shown = range(len(names)) if places is None else places
    ax.set_yticks(shown, [names[i] for i in shown], **AS_TYPED)
    margin = max(0.7, 0.025 * len(names))
    ax.set_ylim(len(names) - 1 + margin, -margin)
    ax.tick_params(axis="y", length=0, pad=7)
    ax.spines["left"].set_visible(False)


def finish(ax: Axes, title: str, x: str = "", y: str = "") -> Axes:
    """Add the words. The legend goes above the data, so that it hides none."""
    handles, labels = ax.get_legend_handles_labels()
    columns = 4 if sum(map(len, labels)) < 45 else 3
    lines = -(-len(handles) // columns)
    if handles:
        legend = ax.legend(
            handles, [""] * len(handles), loc="lower left", bbox_to_anchor=(0, 1), ncols=columns, frameon=False,
            fontsize=FONT - 0.5, labelcolor=INK, borderaxespad=0.3, borderpad=0.1, handletextpad=0.4, columnspacing=1,
        )  # fmt: skip
        for text, label in zip(legend.get_texts(), labels, strict=True):
            text.set(text=label, **AS_TYPED)
    ax.set_title(title, loc="left", pad=8 + 13 * lines, fontsize=FONT + 2, fontweight="bold", color=INK, **AS_TYPED)
    ax.set_xlabel(x, fontsize=FONT, color=INK, **AS_TYPED)
    ax.set_ylabel(y, fontsize=FONT, color=INK, **AS_TYPED)
    return ax


def nothing(ax: Axes, title: str, reason: str) -> Axes:
    """Say why there is nothing to draw."""
    ax.set_axis_off()
    ax.text(0.5, 0.5, reason, transform=ax.transAxes, ha="center", va="center", fontsize=FONT + 1, color=INK)
    return finish(ax, title)


def log_axis(ax: Axes) -> None:
    """A logarithmic x axis with plain numbers. Call it once the data are drawn."""
    from matplotlib.ticker import LogLocator, MaxNLocator, NullLocator, StrMethodFormatter

    ax.set_xscale("log")
    low, high = ax.get_xlim()
    steps = (1, 2, 5) if high < 500 * low else (1,)
    ax.xaxis.set_major_locator(MaxNLocator(5) if high < 5 * low else LogLocator(subs=steps, numticks=8))
    ax.xaxis.set_minor_locator(NullLocator())
    ax.xaxis.set_major_formatter(StrMethodFormatter("{x:g}"))
