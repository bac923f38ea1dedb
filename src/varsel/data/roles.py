"""Which columns play which part: the target, the candidates, weights and the like."""

from __future__ import annotations

from collections.abc import Hashable, Mapping
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd

from varsel.arrays import Floats, Ints
from varsel.data.expressions import check_functions, evaluate, is_learned
from varsel.data.formula import parse_formula, variable_name
from varsel.data.syntax import Call, Name, Node, columns_in, walk
from varsel.data.table import NUMBER_KINDS, Labels, Table, are_rounded, exact_codes, labels_of
from varsel.data.terms import Terms
from varsel.errors import InputError

PAIRED_TARGETS = ("Surv", "cbind")
NAMING_ROLES = ("groups", "strata")


@dataclass(frozen=True)
class Column:
    """A value for each row. `expression` is None if the user passed the values themselves."""

    name: str
    values: Floats | Labels
    expression: Node | None = None

    def take(self, rows: Ints) -> Column:
        values = self.values
        taken = Labels(values.codes[rows], values.levels) if isinstance(values, Labels) else values[rows]
        return Column(self.name, taken, self.expression)


@dataclass(frozen=True)
class Response:
    """The target as given: one column, or the two of `Surv` or `cbind`, which `form` then names."""

    text: str
    columns: list[Column]
    form: str | None = None


@dataclass
class Roles:
    response: Response
    terms: Terms
    sides: dict[str, list[Column]]
    """Weights, frequencies, offsets, groups and strata, by option."""


def assign_roles(table: Table, target: Any, options: Mapping[str, Any]) -> Roles:
    """`options` has a column's name, values or None for each of weights, frequencies, offset and groups."""
    sides = {option: [column_of(table, option, given)] for option, given in options.items() if given is not None}
    taken = {side.name for (side,) in sides.values() if side.expression}
    if isinstance(target, str) and target not in table:
        if "~" in target:
            return _roles_of_formula(table, target, sides, taken)
        if "(" in target and target.partition("(")[0].strip() in PAIRED_TARGETS:
            return _roles_of_formula(table, f"{target} ~ .", sides, taken)
        if len(pair := [name.strip() for name in target.split(",")]) == 2 and all(name in table for name in pair):
            raise InputError(f"The target names two columns; write Surv({target}), or cbind({target}) for counts.")
    response = _response(table, target)
    if clash := taken & {column.name for column in response.columns if column.expression}:
        raise InputError(f"{clash.pop()} is the target, so it cannot also serve as weights, offset or groups.")
    taken |= {column.name for column in response.columns if column.expression}
    return Roles(response, Terms([name for name in table.names if name not in taken]), sides)


def _roles_of_formula(table: Table, text: str, sides: dict[str, list[Column]], taken: set[str]) -> Roles:
    formula = parse_formula(text, [name for name in table.names if name not in taken])
    left = formula.response
    form = left.function if isinstance(left, Call) and left.function in PAIRED_TARGETS else None
    parts = [*left.arguments, *(node for _, node in left.keywords)] if form and isinstance(left, Call) else [left]
    if form and len(parts) != 2:
        example = "Surv(time, status)" if form == "Surv" else "cbind(successes, failures)"
        entry = "; delayed entry is not supported" * (form == "Surv" and len(parts) == 3)
        raise InputError(f"{left} must have two columns, as in {example}{entry}.")
    if formula.strata and form != "Surv":
        raise InputError("strata() belongs to Cox models, as in 'Surv(time, status) ~ x + strata(site)'; leave it out.")
    # The baseline hazard absorbs the constant, so a Cox model is always coded as if it had an intercept.
    terms = Terms.of_formula(formula.terms, formula.intercept or form == "Surv")
    for node in (*parts, *terms.variables(), *formula.offsets, *formula.strata):
        check_functions(node)
    for name in (*terms.columns(), *formula.removed):
        table.require(name)
    for option, nodes in (("offset", formula.offsets), ("strata", formula.strata)):
        if learned := [part for node in nodes for part in walk(node) if isinstance(part, Call) and is_learned(part)]:
            raise InputError(f"{learned[0]} would differ on new rows, so it cannot be in {option}(); compute it first.")
        if nodes:
            sides.setdefault(option, []).extend(evaluated(node, table, option) for node in nodes)
    return Roles(Response(str(left), [evaluated(part, table) for part in parts], form), terms, sides)


def evaluated(node: Node, table: Table, role: str = "") -> Column:
    for name in columns_in(node):
        table.require(name)
    values = table.codes(node.name) if role in NAMING_ROLES and isinstance(node, Name) else evaluate(node, table, {})
    if not isinstance(values, Labels) and values.ndim > 1:
        raise InputError(f"{node} gives several columns where one is needed; use a plain transform.")
    return Column(variable_name(node), values, node)


def _response(table: Table, target: Any) -> Response:
    if target is None:
        raise InputError("No target was given; name a column, or give a formula such as 'y ~ a + b'.")
    shape: tuple[int, ...] = () if isinstance(target, str) else np.shape(target)
    if len(shape) != 2:
        column = column_of(table, "the target", target)
        return Response(str(column.expression or "y"), [column if column.expression else Column("y", column.values)])
    frame = target if isinstance(target, pd.DataFrame) else pd.DataFrame(np.asarray(target)).infer_objects()
    if shape[1] == 1:
        return _response(table, frame.iloc[:, 0] if frame is target else np.asarray(target)[:, 0])
    if shape[1] != 2:
        raise InputError(f"The target has {shape[1]} columns; give one, or the two of time and status.")
    parts = [frame.iloc[:, j] if frame is target else frame[j].to_numpy() for j in range(2)]
    columns = [column_of(table, role, part) for role, part in zip(("time", "status"), parts, strict=True)]
    return Response(f"Surv({columns[0].expression or 'time'}, {columns[1].expression or 'status'})", columns, "pair")


def column_of(table: Table, role: str, given: Any) -> Column:
    """A column of the table by its name, or the values themselves."""
    if isinstance(given, Hashable) and np.ndim(given) == 0:  # type: ignore[arg-type]
        return evaluated(Name(table.require(given, f" for {role}")), table, role)
    if np.shape(given) != (table.n_rows,):
        raise InputError(
            f"The data have {table.n_rows:,} rows, but the values of {role} have shape {np.shape(given)}; "
            "give one value for each row, or a column's name."
        )
    _check_order(table, role, given)
    values = _values(given)
    name = getattr(given, "name", None)
    is_own = name is not None and str(name) in table and _same(values, table.column(str(name)))
    if role in NAMING_ROLES and not isinstance(values, Labels) and are_rounded(values):
        values = exact_codes(role, labels_of(given if isinstance(given, pd.Series) else np.asarray(given)))
    return Column(str(name), values, Name(str(name))) if is_own else Column(role, values)


def _values(given: Any) -> Floats | Labels:
    if isinstance(given, np.ndarray) and given.dtype.kind in NUMBER_KINDS:
        return np.array(np.ma.filled(given.astype(float), np.nan))
    series = pd.Series(given.to_numpy() if hasattr(given, "to_pandas") else given).infer_objects()
    return (
        series.to_numpy(float, copy=True, na_value=np.nan) if series.dtype.kind in NUMBER_KINDS else labels_of(series)
    )


def _same(a: Floats | Labels, b: Floats | Labels) -> bool:
    if isinstance(a, Labels) or isinstance(b, Labels):
        return isinstance(a, Labels) and isinstance(b, Labels) and np.array_equal(a.codes, b.codes)
    return np.array_equal(a, b, equal_nan=True)


def _check_order(table: Table, role: str, given: Any) -> None:
    """Values pair with rows by position, which is surely a mistake if the labels say otherwise."""
    if isinstance(given, pd.Series) and isinstance(table.source, pd.DataFrame):
        ours, theirs = table.source.index, given.index
        if not ours.equals(theirs) and ours.isin(theirs).all():
            raise InputError(
                f"The values of {role} have the data's row labels in another order; "
                "sort them alike, or pass a plain array to pair them by position."
            )
