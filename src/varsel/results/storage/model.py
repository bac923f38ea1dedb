"""The fitted model of a saved result: its family, the coding of its terms, and its estimates."""

import copy
import math
import warnings
from typing import Any

import numpy as np
import pandas as pd

from varsel.data.coding import Coding, Part, Variable
from varsel.data.expressions import check_functions, evaluate
from varsel.data.syntax import Name, Node, columns_in, parse
from varsel.data.table import Labels, Table
from varsel.models.base import Baseline, Estimate, Family
from varsel.models.families import FAMILIES
from varsel.models.learner import Learner
from varsel.results.levels import compared_texts
from varsel.results.predictor import Predictor
from varsel.results.storage.values import Field

MOST_COLUMNS = 10**6
MOST_COEFFICIENTS = 30_000
MOST_KNOTS = 2000


def read_predictor(saved: Field, selected: list[str]) -> Predictor:
    family, coding = _family(saved["family"]), _coding(saved["coding"], selected)
    return Predictor(
        family,
        coding,
        _estimate(saved["estimate"], family, coding),
        [offset.optional(_expression) for offset in saved["offsets"].each()],
        saved["layout"].texts(),
        list(map(_expression, saved["strata"].each())),
        saved["stratum_names"].texts(),
    )


def _family(saved: Field) -> Family:
    name = saved["name"].one_of([*FAMILIES, Learner.name])
    learned = {"event": saved["event"].label(), "classes": saved["classes"].labels()}
    if name == Learner.name:
        saved["title"].require(saved["title"].text(), "is empty")
        return Learner(None, saved["title"].text(), saved["classifies"].truth(), **learned)
    family = FAMILIES[name]()
    saved["classes"].require(len(learned["classes"]) > 1 or not family.has_classes, "has fewer than two classes")
    for member in learned.keys() & vars(family):
        setattr(family, member, learned[member])
    return family


def _expression(saved: Field) -> Node:
    node = parse(saved.text())
    check_functions(node)
    return node


def _coding(saved: Field, names: list[str]) -> Coding:
    variables = list(map(_variable, saved["variables"].each()))

    def part(pair: Field) -> Part:
        place, complete = pair.each(2)
        return Part(variables[place.whole(len(variables))], complete.truth())

    recipes = {
        name: [tuple(map(part, product.each())) for product in recipe.each()]
        for name, recipe in saved["recipes"].members().items()
    }
    products = [product for recipe in recipes.values() for product in recipe]
    saved["recipes"].require(recipes.keys() <= set(names) and all(recipes.values()) and all(products))
    width = sum(math.prod(factor.variable.width for factor in product) for product in products)
    saved["recipes"].require(width <= MOST_COLUMNS, "makes too many columns")
    return Coding(names, recipes, {}, saved["intercept"].truth())


def _variable(saved: Field) -> Variable:
    def learned(item: Field) -> Any:
        values = item.numbers() if isinstance(item.value, list) else np.array(item.number())
        item.require(values.size <= MOST_KNOTS and np.isfinite(values).all(), "is out of range")
        return values.tolist()

    memory = {
        call: {name: learned(item) for name, item in kept.members().items()}
        for call, kept in saved["memory"].members().items()
    }
    levels, width = saved["levels"].optional(Field.labels), saved["width"].whole(MOST_COLUMNS, least=1)
    variable = Variable(_expression(saved["expression"]), levels, width, memory)
    saved.require((levels is None or len(levels) == width) and _computes(variable))
    return variable


def _computes(variable: Variable) -> bool:
    """Try it on made-up rows. A basis whose memory was lost would otherwise learn anew from the rows to predict."""
    node = variable.expression
    if isinstance(node, Name):
        return variable.levels is not None or variable.width == 1
    texts, memory = compared_texts(node), copy.deepcopy(variable.memory)
    rows = pd.DataFrame({name: ["a", "b"] if name in texts else [1.0, 2.0] for name in columns_in(node)})
    with warnings.catch_warnings():
        warnings.simplefilter("ignore", RuntimeWarning)
        value = evaluate(node, Table(rows), memory)
    if isinstance(value, Labels):
        return variable.levels is not None and memory == variable.memory
    return variable.levels is None and value.size == 2 * variable.width and memory == variable.memory


def _estimate(saved: Field, family: Family, coding: Coding) -> Estimate:
    columns = np.array(saved["columns"].wholes(len(coding.owners)), dtype=np.intp)
    shape = [len(columns) + (coding.intercept and family.has_intercept)]
    shape += [len(family.compared_classes)] * family.has_classes
    statistics = {name: value.number() for name, value in saved["statistics"].members().items()}
    saved["baseline"].require((saved["baseline"].value is not None) == (family.name == "cox"))
    variances = saved["variances"].numbers(math.prod(shape))
    saved["variances"].require(len(variances) <= MOST_COEFFICIENTS, "is too long")
    return Estimate(
        columns,
        saved["coefficients"].numbers(len(variances)).reshape(shape),
        np.diag(variances),
        saved["deviance"].number(),
        saved["loglik"].number(),
        saved["residual_df"].number(),
        statistics,
        saved["infinite"].wholes(len(columns)),
        saved["baseline"].optional(_baseline),
        infinite_intercept=bool(saved["infinite_intercept"].optional(Field.truth)),
    )


def _baseline(saved: Field) -> Baseline:
    strata = np.array(saved["strata"].wholes(2**31), dtype=np.intp)
    times, log_steps = saved["times"].numbers(len(strata)), saved["log_steps"].numbers(len(strata))
    return Baseline(saved["centre"].number(), strata, times, log_steps)
