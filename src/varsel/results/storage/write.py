"""Writing a result as JSON."""

import json
import os
from typing import Any, NamedTuple

import numpy as np

from varsel.data.coding import Coding, Variable
from varsel.display.text import Grid, Section
from varsel.files import write_atomically
from varsel.models.base import Estimate, Family
from varsel.models.learner import Learner
from varsel.results.predictor import Predictor
from varsel.results.record import Record
from varsel.results.storage.values import plain_label, plain_number, plain_numbers
from varsel.search.base import Visit
from varsel.search.driver import Trail

FORMAT, VERSION = "varsel selection", 1
WORDS = ("target", "search", "criterion", "method", "label", "call")


class Assessment(NamedTuple):
    """The parts of a summary that take the rows to compute."""

    validation: list[Section]
    stability: list[Section]
    advice: str


def write_result(path: str | os.PathLike[str], record: Record, predictor: Predictor, assessment: Assessment) -> None:
    from varsel import __version__

    effect: dict[str, Any] | None = None if record.effect is None else dict(record.effect)
    if effect:
        effect["estimates"] = [{key: plain_label(value) for key, value in row.items()} for row in effect["estimates"]]
    content = {
        "format": FORMAT,
        "version": VERSION,
        "written_by": f"varsel {__version__}",
        **{name: getattr(record, name) for name in WORDS},
        "sign": int(record.sign),
        "n_rows": int(record.n_rows),
        "notes": record.notes,
        "options": record.options,
        "terms": record.terms,
        "kept": record.kept,
        "renamed": {text: plain_label(name) for text, name in record.renamed.items()},
        "path": _trail(record.trail),
        "family": _family(predictor.family),
        "coding": _coding(predictor.coding),
        "estimate": _estimate(predictor.estimate),
        "offsets": [None if node is None else str(node) for node in predictor.offsets],
        "strata": list(map(str, predictor.strata)),
        "stratum_names": predictor.stratum_names,
        "layout": predictor.layout,
        "effect": effect,
        "validation": list(map(_section, assessment.validation)),
        "stability": list(map(_section, assessment.stability)),
        "advice": assessment.advice,
    }
    lines = (f' "{key}": {json.dumps(value, allow_nan=False)}' for key, value in content.items())
    write_atomically(path, "{\n" + ",\n".join(lines) + "\n}\n")


def _trail(trail: Trail) -> dict[str, Any]:
    proof = trail.proof
    return {
        "visits": _visits(trail.visits),
        "chosen": next(i for i, visit in enumerate(trail.visits) if visit is trail.chosen),
        "reason": trail.reason,
        "cut_short": trail.cut_short,
        "proof": proof
        and {
            "bound": None if proof.bound is None else plain_number(proof.bound),
            "share": plain_number(proof.share),
            "ranking": _visits(proof.ranking),
        },
    }


def _visits(visits: list[Visit]) -> list[dict[str, Any]]:
    """Each model as its difference from the one before, so that the room for a step does not grow with the terms."""
    written = []
    for i, visit in enumerate(visits):
        changed = visit.subset ^ visits[i - 1].subset if i else visit.subset
        item: dict[str, Any] = {
            "toggle": np.flatnonzero(changed).tolist(),
            "rating": list(map(plain_number, visit.rating)),
        }
        if visit.term is not None:
            item |= {"term": int(visit.term), "open": list(visit.open), "continues": bool(visit.continues)}
        if visit.p_value is not None:
            item["p_value"] = plain_number(visit.p_value)
        written.append(item)
    return written


def _family(family: Family) -> dict[str, Any]:
    content = {
        "name": family.name,
        "event": plain_label(family.event),
        "classes": list(map(plain_label, family.classes)),
    }
    return content | ({"title": family.title, "classifies": family.classifies} if isinstance(family, Learner) else {})


def _coding(coding: Coding) -> dict[str, Any]:
    places: dict[Variable, int] = {}
    recipes = {
        name: [
            [[places.setdefault(part.variable, len(places)), bool(part.complete)] for part in product]
            for product in recipe
        ]
        for name, recipe in coding.recipes.items()
    }
    variables = [
        {
            "expression": str(variable.expression),
            "levels": None if variable.levels is None else list(map(plain_label, variable.levels)),
            "width": int(variable.width),
            "memory": variable.memory,
        }
        for variable in places
    ]
    return {"intercept": coding.intercept, "variables": variables, "recipes": recipes}


def _estimate(estimate: Estimate) -> dict[str, Any]:
    baseline = estimate.baseline
    return {
        "columns": estimate.columns.tolist(),
        "coefficients": plain_numbers(estimate.coefficients),
        # The whole covariance would grow with the square of the terms, and only tests use it, which need the rows.
        "variances": plain_numbers(estimate.covariance.diagonal()),
        **{name: plain_number(getattr(estimate, name)) for name in ("deviance", "loglik", "residual_df")},
        "statistics": {name: plain_number(value) for name, value in estimate.statistics.items()},
        "infinite": list(map(int, estimate.infinite)),
        "infinite_intercept": estimate.infinite_intercept,
        "baseline": baseline
        and {
            "centre": plain_number(baseline.centre),
            "strata": baseline.strata.tolist(),
            "times": plain_numbers(baseline.times),
            "log_steps": plain_numbers(baseline.log_steps),
        },
    }


def _section(section: Section) -> dict[str, Any]:
    parts = [{"columns": p.columns, "left": p.left} if isinstance(p, Grid) else p for p in section.parts]
    return {"title": section.title, "parts": parts}
