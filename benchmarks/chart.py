"""Draw the charts of docs/performance.md from its tables."""

from pathlib import Path

from matplotlib.axes import Axes
from matplotlib.figure import Figure

DOCS = Path(__file__).parents[1] / "docs"
NOT_RIVALS = ("varsel", "one search", "ten times", "only reading", "R `glm.fit`")
"""Rows that set varsel beside itself, or beside something that does not select."""
GOAL = 2
BLUE, ORANGE = "#0072b2", "#d55e00"


def rows(width: int) -> list[list[str]]:
    """Of the table with this many columns."""
    lines = (DOCS / "performance.md").read_text(encoding="utf-8").splitlines()
    cells = ([cell.strip() for cell in line.split("|")[1:-1]] for line in lines)
    return [row for row in cells if len(row) == width]


def ratio_of(cell: str) -> float:
    return float(cell.removeprefix("over ").removesuffix("x").replace(",", ""))


def draw(ax: Axes, names: list[str], ratios: dict[str, str]) -> None:
    places, values = list(map(names.index, ratios)), list(map(ratio_of, ratios.values()))
    colours = [BLUE if ratio >= GOAL else ORANGE for ratio in values]
    ax.barh(places, [ratio - 1 for ratio in values], left=1, color=colours)
    for place, value, cell in zip(places, values, ratios.values(), strict=True):
        ax.text(1.15 * max(value, 1), place, f"{'>' * cell.startswith('over')}{value:.3g}x", size=8, va="center")
    ax.set_yticks(range(len(names)), names)
    ax.set(xscale="log", xlim=(min(1, 0.8 * min(values)), 8 * max(values)), ylim=(len(names), -1))
    ax.tick_params(labelsize=8)
    ax.spines[["top", "right"]].set_visible(False)


def save(path: str, panels: dict[str, dict[str, str]]) -> None:
    names = list(dict.fromkeys(name for ratios in panels.values() for name in ratios))
    figure = Figure(figsize=(6 + 1.5 * len(panels), 1 + 0.22 * len(names)), layout="constrained")
    axes = figure.subplots(1, len(panels), sharey=True, squeeze=False)[0]
    for ax, (title, ratios) in zip(axes, panels.items(), strict=True):
        draw(ax, names, ratios)
        ax.set_title(title, size=10)
    figure.supxlabel(f"The peer's time over varsel's (orange: under {GOAL}x)", size=10)
    figure.savefig(DOCS / path, dpi=110)


def main() -> None:
    rivals = {
        f"{name} ({peer.replace('`', '').partition(',')[0]})": ratio
        for name, _, _, peer, _, ratio, *_ in rows(9)
        if ratio.endswith("x") and not any(words in peer for words in NOT_RIVALS)
    }
    save("performance.png", {"": rivals})
    shapes: dict[str, dict[str, str]] = {}
    for data, job, *_, ratio in rows(11):
        if ratio.endswith("x"):
            shape, _, mess = data.partition(", ")
            shapes.setdefault(shape, {})[job.partition(", ")[0] + " (factor)" * bool(mess)] = ratio
    save("interfaces.png", shapes)


if __name__ == "__main__":
    main()
