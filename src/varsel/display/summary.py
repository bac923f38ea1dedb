"""What is said about a selection: its trace, its model and its notes."""

import math
import textwrap
from itertools import pairwise

import numpy as np
import pandas as pd

from varsel.arrays import size_of
from varsel.assess.inference import classical_table
from varsel.data.coding import Coding, level_text
from varsel.display.estimates import as_ratios, estimates_grid, suit_ratios
from varsel.display.text import Grid, Section, aligned, column, notes_sections, number, p_text, wrapped
from varsel.display.verdict import effect_sentence
from varsel.errors import counted, listing
from varsel.results.effect import Effect, effect_table
from varsel.results.predictor import INTERCEPT, Predictor
from varsel.results.record import Record

SIGNS = {"add": "+", "drop": "-", "none": "(stay)"}
STATISTICS = {"r2": "R2", "sigma": "residual SD", "dispersion": "dispersion", "theta": "theta"}


def headline(record: Record, predictor: Predictor) -> str:
    title = predictor.family.title
    if record.effect:
        return f"Effect of {record.effect['exposure']} on {record.target}: {title} under a causal graph"
    return f"{title[0].upper()}{title[1:]} of {record.target}: {record.method}"


def brief(record: Record, predictor: Predictor) -> str:
    chosen = record.trail.chosen
    scores = aligned([record.score(record.trail.visits[0]), record.score(chosen)])
    lines = [
        headline(record, predictor),
        f"Selected {size_of(chosen.subset):,} of {counted(len(record.terms), 'term')}: "
        + (listing(record.names(chosen.subset), most=30) or "none"),
        f"{record.label} {' -> '.join(dict.fromkeys(scores))} on {counted(record.n_rows, 'row')}",
        *filter(None, [effect_sentence(record)]),
        *(f"Note: {note}" for note in record.notes),
    ]
    return "\n".join(wrapped(line, "") for line in lines)


def summarise(
    record: Record, predictor: Predictor, candidates: list[pd.DataFrame], extra: list[Section], advice: str
) -> list[Section]:
    """`extra` follows the coefficients, and `advice` says where to get p-values."""
    size = f"{counted(record.n_rows, 'row')}, {counted(len(record.terms), 'candidate term')}"
    if "events" in predictor.estimate.statistics:
        size = f"{counted(predictor.estimate.statistics['events'], 'event')} in {size}"
    # The title of a linear or logistic regression is not the name that `family=` takes.
    family = predictor.family
    unnamed = family.name != "learner" and family.name not in family.title.lower()
    size += f", {family.name} family" * unnamed + f"; {record.method}" * bool(record.effect)
    sections = [Section(headline(record, predictor), [size])]
    if record.effect:
        sections.append(_effect(record.effect))
    sections += [_candidates(step, table, record.label) for step, table in enumerate(candidates, start=1)]
    if record.search != "none" and (record.moves() or len(record.trail.visits) == 1):
        sections.append(Section("Steps", [_trace(record), record.trail.reason]))
    elif record.search != "none":
        sections.append(
            Section(
                "Best models" if record.trail.proof else "Best models met on the way",
                [_best_models(record), record.trail.reason],
            )
        )
    sections.append(_model(record, predictor))
    if predictor.family.name != "learner":
        sections.append(_coefficients(record, predictor, advice))
    sections += extra
    return sections + notes_sections(record.notes)


def _effect(effect: Effect) -> Section:
    grid = estimates_grid(effect_table(effect), effect["ratio"])
    return Section(f"Effect of {effect['exposure']}", [effect["meaning"], grid])


def _trace(record: Record) -> Grid:
    steps, visits = record.steps(), [record.trail.visits[0], *record.moves()]
    scores = [record.score(visit) for visit in visits]
    changes = [math.nan, *(after - before for before, after in pairwise(scores))]
    shown = aligned(scores + changes)
    columns = {
        "Step": ["", *map(str, steps["step"])],
        "Move": ["(start)", *_moves(steps)],
        "Terms": [str(size_of(visit.subset)) for visit in visits],
        record.label: shown[: len(scores)],
        "Change": shown[len(scores) :],
    }
    if "p_value" in steps:
        columns["p at step"] = ["", *map(p_text, steps["p_value"])]
    if record.trail.chosen is not visits[-1]:
        columns[""] = ["<- chosen" if visit is record.trail.chosen else "" for visit in visits]
    return Grid(columns, left=("Move", ""))


def _best_models(record: Record) -> Grid:
    table = record.top_models() if record.trail.proof else record.by_size().reset_index()
    table, chosen = table.sort_values("size", kind="stable"), tuple(record.names(record.trail.chosen.subset))
    columns = {
        "Terms": list(map(str, table["size"])),
        record.label: aligned(table["score"].tolist()),
        "": ["*" * (terms == chosen) for terms in table["terms"]],
        "Model": [
            textwrap.shorten(" + ".join(map(str, terms)), 80, placeholder=" ...") or "1" for terms in table["terms"]
        ],
    }
    return Grid(columns, left=("Model",))


def _moves(table: pd.DataFrame) -> list[str]:
    return [f"{SIGNS[action]} {term}" for action, term in zip(table["action"], table["term"], strict=True)]


def _candidates(step: int, table: pd.DataFrame, label: str) -> Section:
    columns = {"Move": _moves(table)}
    if "df" in table:
        columns["Df"] = [str(df or "") for df in table["df"]]
    for name, header in (("deviance", "Deviance"), ("score", label)):
        if name in table:
            columns[header] = aligned(table[name].tolist())
    if "p_value" in table:
        columns["p"] = list(map(p_text, table["p_value"]))
    return Section(f"Candidates at step {step}", [Grid(columns, left=("Move",))])


def _model(record: Record, predictor: Predictor) -> Section:
    statistics = predictor.estimate.statistics
    figures = [f"{record.label} {aligned([record.score(record.trail.chosen)])[0]}"]
    figures += [f"{label} {number(statistics[key], 4)}" for key, label in STATISTICS.items() if key in statistics]
    caveat = "" if record.search == "none" else " (optimistic: from the rows that chose the model)"
    return Section("Model", [f"{record.target} ~ {predictor.right_side()}", ", ".join(figures) + caveat])


def _coefficients(record: Record, predictor: Predictor, advice: str) -> Section:
    if not predictor.coefficient_names():
        return Section("Coefficients", ["There are none."])
    remarks = _reference_levels(predictor.coding)
    if record.search == "none":
        columns = estimates_grid(classical_table(record, predictor, 0.05), predictor.family.ratio).columns
    else:
        columns = _without_tests(predictor)
        remarks.append("No p-values are shown for this model: they would ignore the search." + advice)
        if record.effect:
            remarks.append(f"For {record.effect['exposure']}, report the effect above, which no search affected.")
    if (infinite := predictor.estimate.is_infinite()).any():
        columns[" "] = ["unreliable: no finite estimate" * flag for flag in infinite.ravel().tolist()]
    return Section("Coefficients", [Grid(columns, left=("", "Class", " ")), *remarks])


def _without_tests(predictor: Predictor) -> dict[str, list[str]]:
    estimate, family, names = predictor.estimate, predictor.family, predictor.coefficient_names()
    columns = {"": [name for name in names for _ in family.compared_classes or [None]]}
    if family.has_classes:
        columns["Class"] = list(map(str, family.compared_classes)) * len(names)
    columns["Estimate"] = column(estimate.coefficients.ravel())
    finite = estimate.finite_coefficients().ravel()
    if family.ratio and suit_ratios(finite[np.array(columns[""]) != INTERCEPT]):
        columns[family.ratio] = column(as_ratios(finite, columns[""]), 3)
    return columns


def _reference_levels(coding: Coding) -> list[str]:
    parts = (part for recipe in coding.recipes.values() for product in recipe for part in product)
    levels = {
        part.variable.name: level_text(part.variable.levels[0])
        for part in parts
        if part.variable.levels and not part.complete
    }
    pairs = listing((f"{name} = {level}" for name, level in levels.items()), most=20)
    return [f"The reference {'levels are' if len(levels) > 1 else 'level is'} {pairs}."] if levels else []
