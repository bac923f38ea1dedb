"""The plots that belong in a report, as images that need no other file."""

import base64
import io
import warnings
from collections.abc import Callable
from functools import partial
from typing import TYPE_CHECKING, NamedTuple

from varsel.results.predictor import Predictor
from varsel.results.record import Record

if TYPE_CHECKING:
    from matplotlib.axes import Axes

    from varsel.assess.stability import Stability
    from varsel.assess.validation import Validation

WIDTH, HEIGHT = 5.6, 3.7
PREDICTIONS = {
    "numbers": "Predicted against observed values",
    "binary": "Calibration of the predicted probabilities",
    "classes": "Predicted classes against observed ones",
    "survival": "Observed survival by predicted risk",
}


class Drawing(NamedTuple):
    caption: str
    draw: Callable[["Axes"], object]
    rows: int | None = None
    """How many names it lists, one below the other."""


def drawings(
    record: Record, predictor: Predictor, validation: "Validation | None", stability: "Stability | None"
) -> list[Drawing]:
    """Only those that have something to show."""
    from varsel.display import plots

    found, optimistic = [], "These scores guided the search, so they are optimistic."
    if moves := record.moves():
        caption = f"{record.label} along the search. {optimistic}"
        found.append(Drawing(caption, partial(plots.path, record), len(moves) + 1))
    elif len(record.trail.visits) > 1:
        caption = f"{record.label} of the best model of each size. {optimistic}"
        found.append(Drawing(caption, partial(plots.sizes, record)))
    if predictor.family.name != "learner" and len(predictor.estimate.columns):
        caption = "Coefficients of the model." + " They are not corrected for selection." * (record.search != "none")
        caption += " The exposure's effect comes from another model, and is given above." * bool(record.effect)
        draw = partial(plots.coefficients, record, predictor)
        found.append(Drawing(caption, draw, predictor.estimate.coefficients.size))
    if validation is not None:
        caption = f"{PREDICTIONS[validation.kind]}. Each row is predicted by a model that was made without it."
        found.append(Drawing(caption, validation.plot))
    if stability is not None and len(stability.inclusion):
        caption = "How often each term was chosen in resamples of the rows, and how often with the target permuted."
        found.append(Drawing(caption, stability.plot, len(stability.inclusion)))
    return found


def image(drawing: Drawing) -> str:
    """An SVG as a data URI. As an image, its styles and ids cannot clash with another's."""
    import matplotlib as mpl
    from matplotlib.figure import Figure

    from varsel.display.plots.canvas import height_for

    height = HEIGHT if drawing.rows is None else height_for(drawing.rows)
    # Text stays text, which the browser sets in any script; the salt makes a report the same on every run.
    settings = {"svg.fonttype": "none", "svg.hashsalt": "varsel", "svg.image_inline": True, "text.usetex": False}
    with mpl.rc_context(settings), warnings.catch_warnings(), io.BytesIO() as file:  # type: ignore[arg-type]
        warnings.filterwarnings("ignore", "Glyph .* missing")
        figure = Figure(figsize=(WIDTH, height), layout="constrained")
        drawing.draw(figure.add_subplot())
        figure.savefig(file, format="svg", dpi=150, metadata=dict.fromkeys(["Date", "Creator", "Format", "Type"]))
        return "data:image/svg+xml;base64," + base64.b64encode(file.getvalue()).decode()
