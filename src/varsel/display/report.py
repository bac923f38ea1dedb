"""Sections as HTML: a page that stands alone, and a fragment for notebooks."""

import os
import platform
from collections.abc import Callable, Sequence
from functools import cache
from importlib.metadata import version
from typing import TYPE_CHECKING

from varsel.display.figures import Drawing, drawings, image
from varsel.display.methods import methods
from varsel.display.summary import headline
from varsel.display.text import MOST_ROWS, Grid, Section
from varsel.display.verdict import verdict
from varsel.errors import printable
from varsel.files import write_atomically
from varsel.results.predictor import Predictor
from varsel.results.record import Record

if TYPE_CHECKING:
    from jinja2 import Environment
    from matplotlib.axes import Axes

    from varsel.assess.stability import Stability
    from varsel.assess.validation import Validation

LIBRARIES = ("numpy", "scipy", "pandas", "numba", "scikit-learn", "matplotlib")


def as_html(sections: Sequence[Section]) -> str:
    return _templates().get_template("notebook.html").render(sections=sections, most_rows=MOST_ROWS)


def write_report(
    path: str | os.PathLike[str],
    record: Record,
    predictor: Predictor,
    sections: Sequence[Section],
    validation: "Validation | None",
    stability: "Stability | None",
    call: str,
    *,
    inference: str | None = None,
    extra_figures: Sequence[tuple[str, Callable[["Axes"], object]]] = (),
) -> None:
    """`inference` names the method of a table in `sections`; an extra figure is a caption and what draws on axes."""
    from varsel import __version__

    title = headline(record, predictor)
    figures = [*(Drawing(*extra) for extra in extra_figures), *drawings(record, predictor, validation, stability)]
    versions = {"varsel": __version__, "Python": platform.python_version()} | {n: version(n) for n in LIBRARIES}
    page = _templates().get_template("report.html")
    text = page.render(
        title=title,
        verdict=verdict(record, validation, stability),
        # The page has places of its own for these two.
        sections=[section for section in sections if section.title not in (title, "Notes")],
        figures=[(figure.caption, image(figure)) for figure in figures],
        notes=record.notes,
        methods=methods(record, predictor, validation, stability, inference),
        call=call.splitlines(),
        versions=versions,
    )
    write_atomically(path, text)


@cache
def _templates() -> "Environment":
    from jinja2 import Environment, PackageLoader, StrictUndefined

    environment = Environment(
        loader=PackageLoader("varsel.display"),
        autoescape=True,
        undefined=StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    environment.filters["printable"] = printable
    environment.tests["grid"] = lambda part: isinstance(part, Grid)
    return environment
