"""What is said about a selection: its trace, its model and its notes."""

import math
import textwrap
from itertools import pairwise

import numpy as np
import pandas as pd

from varsel.arrays import Floats, size_of
from varsel.assess.inference import classical_table, coefficient_labels
from varsel.display.text import Grid, Section, aligned, notes_sections, number, p_text, wrapped
from varsel.display.verdict import effect_sentence
from varsel.errors import counted, listing
from varsel.results.effect import Effect, effect_table
from varsel.results.predictor import Predictor
from varsel.results.record import Record

SIGNS = {"add": "+", "drop": "-", "none": "(stay)"}
STATISTICS = {"r2": "R2", "sigma": "residual SD", "dispersion": "dispersion", "theta": "theta"}


def headline(record: Record, predictor: Predictor) -> str:
    title = predictor.family.title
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
    sections = [Section(headline(record, predictor), [size + f", {family.name} family" * unnamed])]
    if record.effect:
        sections.append(_effect(record.effect))
    sections += [_candidates(step, table, record.label) for step, table in enumerate(candidates, start=1)]
    if record.search != "none" and (record.moves() or len(record.trail.visits) == 1):
        sections.append(Section("Steps", [_trace(record), record.trail.reason]))
    elif record.search != "none":
        sections.append(Section("Best models", [_best_models(record), record.trail.reason]))
    sections.append(_model(record, predictor))
    if predictor.family.name != "learner":
        sections.append(_coefficients(record, predictor, advice))
    sections += extra
    return sections + notes_sections(record.notes)


def _effect(effect: Effect) -> Section:
    table = effect_table(effect)
    columns = coefficient_labels(table)
    headers = {"estimate": "Estimate", "lower": "Lower 95%", "upper": "Upper 95%"}
    columns |= {header: [number(value, 4) for value in table[name]] for name, header in headers.items()}
    if effect["ratio"]:
        ends = table[["ratio_lower", "ratio_upper"]].to_numpy()
        columns[effect["ratio"]] = [number(value, 4) for value in table["ratio"]]
        columns["95% interval"] = list(map(_interval, ends))
    columns["p-value"] = list(map(p_text, table["p_value"]))
    return Section(f"Effect of {effect['exposure']}", [effect["meaning"], Grid(columns, left=("", "Class"))])


def _interval(ends: Floats) -> str:
    return "" if math.isnan(ends[0]) else f"{ends[0]:.4g} to {ends[1]:.4g}"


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
    estimate, family = predictor.estimate, predictor.family
    classes = family.compared_classes or [None]
    names, values = predictor.coefficient_names(), estimate.coefficients.ravel()
    if not names:
        return Section("Coefficients", ["There are none."])
    columns = {"": [name for name in names for _ in classes]}
    if family.has_classes:
        columns["Class"] = list(map(str, classes)) * len(names)
    columns["Estimate"] = list(map(number, values))
    infinite = estimate.is_infinite().ravel()
    for_ratios = np.where(infinite, np.nan, values)
    for_ratios[: predictor.intercept * len(classes)] = np.nan  # an intercept is no ratio
    with np.errstate(all="ignore"):
        if family.ratio:
            columns[family.ratio] = [number(value, 4) for value in np.exp(for_ratios)]
        if record.search == "none":
            columns |= _classical(record, predictor, for_ratios)
    if infinite.any():
        columns[" "] = ["unreliable: no finite estimate" * flag for flag in infinite.tolist()]
    caveat = [] if record.search == "none" else ["No p-values are shown: they would ignore the search." + advice]
    return Section("Coefficients", [Grid(columns, left=("", "Class", " ")), *caveat])


def _classical(record: Record, predictor: Predictor, for_ratios: Floats) -> dict[str, list[str]]:
    table, columns = classical_table(record, predictor, 0.05), {}
    if predictor.family.ratio:
        ends = np.exp(table[["lower", "upper"]].to_numpy()) + 0 * for_ratios[:, None]
        columns["95% interval"] = list(map(_interval, ends))
    columns["Std. error"] = list(map(number, table["std_error"]))
    statistic = "z" if math.isinf(predictor.estimate.residual_df) else "t"
    columns[statistic] = [number(value, 4) for value in table["estimate"] / table["std_error"]]
    return columns | {"p-value": list(map(p_text, table["p_value"]))}
