"""The value of an expression in a formula, from a closed list of operators and functions."""

import math
from collections.abc import Callable
from typing import Any

import numpy as np

from varsel.arrays import Floats
from varsel.data import bases
from varsel.data.syntax import Call, Chain, Constant, Name, Node, walk
from varsel.data.table import Labels, Table, labels_of
from varsel.errors import InputError, listing

ARITHMETIC: dict[str, np.ufunc] = {"+": np.add, "-": np.subtract, "*": np.multiply, "/": np.divide, "^": np.power}
TRUTHS: dict[str, np.ufunc] = {
    "==": np.equal, "!=": np.not_equal, "<": np.less, "<=": np.less_equal, ">": np.greater, ">=": np.greater_equal,
    "&": np.logical_and, "|": np.logical_or,
}  # fmt: skip


def _factor(x: Floats | Labels, ref: float | str | None = None) -> Labels:
    codes, levels = x if isinstance(x, Labels) else labels_of(x)
    if ref not in levels:
        return Labels(codes, levels)
    order = sorted(range(len(levels)), key=lambda i: levels[i] != ref)
    return Labels(np.append(np.argsort(order), -1)[codes], [levels[i] for i in order])


def _one_argument(function: np.ufunc) -> Callable[[Any], Any]:
    # A ufunc would take a second argument as the place to write its result.
    return lambda x: function(x)


FACTORS = ("C", "factor", "as.factor", "relevel")
FUNCTIONS: dict[str, Callable[..., Any]] = {
    "I": lambda x: x,
    "c": lambda *numbers: np.array(numbers, dtype=float).reshape(len(numbers)),
    "log": lambda x, base=math.e: np.log(x) / np.log(base),
    **{
        name: _one_argument(getattr(np, name))
        for name in ("log2", "log10", "log1p", "exp", "sqrt", "abs", "sin", "cos", "tan", "floor")
    },
    "pmin": lambda x, y: np.minimum(x, y),
    "pmax": lambda x, y: np.maximum(x, y),
    **dict.fromkeys(FACTORS, _factor),
}
LEARNING: dict[str, Callable[..., Floats]] = {
    function.__name__: function for function in (bases.center, bases.scale, bases.poly, bases.bs, bases.ns)
}
_SYNTAX: dict[str, Callable[..., Any]] = {"": lambda x: x, "+": np.positive, "-": np.negative}


def check_functions(node: Node) -> None:
    for part in walk(node):
        if isinstance(part, Call) and not any(_called(part) in known for known in (FUNCTIONS, LEARNING, _SYNTAX)):
            raise InputError(
                f"A formula cannot call {part.function!r}; compute that column first, "
                f"or use {listing([*FUNCTIONS, *LEARNING], most=40)}."
            )


def is_learned(call: Call) -> bool:
    """Whether its value in a row depends on the other rows."""
    return _called(call) in LEARNING


def _called(call: Call) -> str:
    return call.function.removeprefix("np.")


def evaluate(node: Node, table: Table, memory: dict[str, bases.Memory]) -> Floats | Labels:
    """A column of numbers or labels, or the columns of a basis. `memory` is filled on first use."""
    if isinstance(node, Name):
        return table.column(node.name)
    try:
        with np.errstate(all="ignore"):
            value = _value(node, table, memory)
    except (TypeError, ValueError) as error:
        cause = "its arguments do not fit the function" if isinstance(error, TypeError) else str(error).rstrip(".")
        raise InputError(f"{node} cannot be computed: {cause}.") from error
    if not isinstance(value, Labels) and np.shape(value)[:1] != (table.n_rows,):
        raise InputError(f"{node} does not give a value for each row; use a column in it.")
    return value if isinstance(value, Labels) else np.asarray(value, dtype=float)


def _value(node: Node, table: Table, memory: dict[str, bases.Memory]) -> Any:
    if isinstance(node, Name):
        return table.column(node.name)
    if isinstance(node, Constant):
        return node.value
    if isinstance(node, Chain):
        value = _value(node.first, table, memory)
        for operator, operand in node.rest:
            value = _operate(operator, value, _value(operand, table, memory))
        return value
    name = _called(node)
    arguments = [_value(argument, table, memory) for argument in node.arguments]
    if name in FACTORS and node.arguments and isinstance(node.arguments[0], Name):
        arguments[0] = table.codes(node.arguments[0].name)
    keywords = {key: _value(argument, table, memory) for key, argument in node.keywords}
    if name not in (*FACTORS, "I", ""):
        _require_numbers(*arguments, *keywords.values())
    if name in LEARNING:
        return LEARNING[name](memory.setdefault(str(node), {}), *arguments, **keywords)
    value = (FUNCTIONS | _SYNTAX)[name](*arguments, **keywords)
    if name in FACTORS and str(node) not in memory:
        memory[str(node)] = {}
        for reference in [*arguments[1:], *keywords.values()]:
            if reference not in value.levels:
                raise ValueError(f"{reference!r} is not among its levels, {listing(value.levels)}")
    return value


def _operate(operator: str, left: Any, right: Any) -> Any:
    if operator in ("==", "!=") and isinstance(left, Labels):
        holds = [(level == right) == (operator == "==") for level in left.levels]
        return np.array([*holds, np.nan])[left.codes]
    _require_numbers(left, right)
    if np.ndim(left) > 1 or np.ndim(right) > 1:
        raise ValueError("a spline or polynomial cannot take part in arithmetic")
    if operator in ARITHMETIC:
        return ARITHMETIC[operator](left, right)
    if operator in TRUTHS:
        return np.where(np.isnan(left + right), np.nan, TRUTHS[operator](left, right))
    raise ValueError(f"'{operator}' is not arithmetic")


def _require_numbers(*values: Any) -> None:
    if any(isinstance(value, Labels | str) for value in values):
        raise ValueError("it needs numbers, and was given text")
