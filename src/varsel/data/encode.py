"""Learning a coding from the fixed rows: levels, knots and contrasts."""

import numpy as np

from varsel.data.bases import Memory
from varsel.data.cells import refuse_rows
from varsel.data.coding import Coding, Part, Variable
from varsel.data.expressions import evaluate
from varsel.data.formula import Product
from varsel.data.syntax import Name, Node
from varsel.data.table import Labels, Table
from varsel.data.terms import Terms
from varsel.errors import InputError

MAX_CODED_COLUMNS = 200_000
MAX_CELLS = 10**11
NOT_FINITE = "change the expression so that it is finite, or drop such rows"


def learn_variable(expression: Node, table: Table) -> Variable:
    memory: dict[str, Memory] = {}
    value = evaluate(expression, table, memory)
    if isinstance(value, Labels):
        levels = [value.levels[j] for j in np.bincount(value.codes + 1)[1:].nonzero()[0]]
        return Variable(expression, levels, len(levels), memory)
    if not isinstance(expression, Name):
        refuse_rows(~np.isfinite(value), str(expression), value, table, NOT_FINITE)
    return Variable(expression, None, value.shape[1] if value.ndim > 1 else 1, memory)


def learn_coding(terms: Terms, table: Table) -> Coding:
    factors: dict[str, list[Product]] = {name: [(Name(name),)] for name in terms.names if name in table.other}
    products = factors | terms.products
    if not products:
        return Coding(terms.names, {}, {}, terms.intercept)
    nodes = dict.fromkeys(node for term in products.values() for product in term for node in product)
    variables = {node: learn_variable(node, table) for node in nodes}
    # Of the plain columns, which may be thousands, only those that are also crossed can matter.
    crossed = {node.name for node in nodes if isinstance(node, Name)}
    present = {p for name in terms.names if name in products or name in crossed for p in terms.products_of(name)}
    if terms.intercept:
        present.add(())

    def part(product: Product, node: Node) -> Part:
        # As in R, a factor needs its reference level only if no other term supplies it.
        rest = tuple(other for other in product if other != node)
        return Part(variables[node], complete=rest not in present or variables[node].width == 1)

    recipes = {name: [tuple(part(p, node) for node in p) for p in term] for name, term in products.items()}
    coding = Coding(terms.names, recipes, terms.parents, terms.intercept)
    if (extra := int(coding.widths.sum()) - len(terms.names)) > MAX_CODED_COLUMNS:
        raise InputError(
            f"The factors code to {extra:,} columns, more than the limit of {MAX_CODED_COLUMNS:,}; "
            f"exclude {terms.names[coding.widths.argmax()]}, or merge its levels."
        )
    if table.n_rows * int(coding.widths.sum()) > MAX_CELLS:
        raise InputError(
            f"The design would have {table.n_rows:,} rows and {coding.widths.sum():,} columns, more than the limit of "
            f"{MAX_CELLS:,} cells; cross fewer columns, or merge levels."
        )
    return coding
