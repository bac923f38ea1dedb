"""The first pass over data in chunks.

It counts the rows, and collects the few that show every level and class, on which the usual preparation then runs. It
also sums a linear model's cross-products under the coding that the first rows suggest, so that if that coding holds, a
linear search needs no second pass.
"""

from contextlib import suppress
from dataclasses import dataclass, fields
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from varsel.api.procedure import family_with_event
from varsel.arrays import Floats
from varsel.data import chunks
from varsel.data.cells import refuse_numbers_as_text
from varsel.data.coding import Coding
from varsel.data.dataset import Dataset
from varsel.data.evidence import FIRST_ROWS, MOST_CLASSES, MOST_LEVELS, Doubts
from varsel.data.expressions import FACTORS, is_learned
from varsel.data.inputs import as_table
from varsel.data.prepare import candidate_gaps, prepare, scope_of, without_redundant
from varsel.data.roles import assign_roles
from varsel.data.rows import Tally
from varsel.data.streaming import Reader, StreamedDataset, coded
from varsel.data.syntax import Call, walk
from varsel.data.table import Labels, Table
from varsel.errors import InputError
from varsel.memory import available_bytes
from varsel.models.base import Family, Model
from varsel.models.families.gaussian import Gaussian
from varsel.models.linear.model import LinearModel
from varsel.models.linear.moments import Moments, block_products, choose_shift
from varsel.notes import Notes

MOST_COLUMNS = 5000
MOST_PASSES = 5
MANY_PASSES = 4
"""Other families read a file dozens of times, so they load one that is this many times as large."""


class Request(NamedTuple):
    target: Any
    sides: dict[str, Any]
    family: Any
    event: Any
    scope: tuple[Any, Any, Any]
    together: Any
    named: object
    """All that may name a column, which spares it if it is a file's date or row number."""


class Findings(NamedTuple):
    rows: pd.DataFrame
    tally: Tally
    products: Floats | None


class Draft:
    """The problem as some rows show it."""

    def __init__(self, table: Table, request: Request) -> None:
        roles = assign_roles(table, request.target, request.sides)
        if request.together is not None:
            roles.terms.join(request.together)
        scope_of(roles.terms, table, *request.scope)
        candidates, nodes = [name for name in roles.terms.columns() if name not in table.aside], roles.terms.variables()
        self.numeric = {name for name in candidates if name not in table.other}
        text = [name for name in candidates if name not in self.numeric and table.other[name].kind not in "mM"]
        # So many distinct values in a row mark an identifier, whose every row would otherwise be kept.
        text = [name for name in text if not len(table.labels(name).levels) == table.n_rows >= FIRST_ROWS]
        flat = [name for name in self.numeric if pd.Series(table.column(name)).nunique() < 2]
        targets = [column.values for column in roles.response.columns]
        few = any(isinstance(values, Labels) or len(np.unique(values)) < MOST_CLASSES for values in targets)
        factors = frozenset(node for node in nodes if isinstance(node, Call) and node.function in FACTORS)
        self.doubts = Doubts(frozenset([*text, *flat]), factors, few)
        sides = [c.expression for c in (*roles.response.columns, *(c for side in roles.sides.values() for c in side))]
        calls = [part for node in (*nodes, *sides) if node for part in walk(node) if isinstance(part, Call)]
        self.needs_memory = [f"{call.function}()" for call in calls if is_learned(call)]
        self.needs_memory += ["A Cox model"] * (roles.response.form == "Surv")
        self.needs_memory += [f"A search of over {MOST_COLUMNS:,} columns"] * (len(candidates) > MOST_COLUMNS)
        candidate_gaps(table, roles, Notes())
        self.reader = Reader(request.target, request.sides, roles.terms.columns())
        self.coding: Coding | None = None
        self.shift: Floats | None = None
        self.is_linear = request.family in (None, "gaussian") and not roles.response.form
        # These rows may not be enough for a model, which the pass will show.
        with suppress(InputError):
            roles = assign_roles(table, request.target, request.sides)
            prepared = prepare(table, roles, Notes(), *request.scope, request.together, keep_redundant=True)
            kind = family_with_event(request.family, prepared.response, request.event)
            self.is_linear = isinstance(kind, Gaussian)
            if self.is_linear:
                rows = kind.encode(prepared.response, prepared.data, None, Notes())
                self.coding, self.shift = rows.coding, choose_shift(rows)

    def scan(self, frame: pd.DataFrame) -> Findings:
        table, roles, usable, tally = self.reader.open(frame)
        for name in self.numeric.intersection(table.other):
            refuse_numbers_as_text(name, table.labels(name), table)
        products, shift = None, self.shift
        if self.coding is not None and shift is not None:
            with suppress(InputError), np.errstate(all="ignore"):  # a new level ends the hope of one pass
                rows = coded(table, roles, usable, self.coding, Gaussian().recode)
                products = rows.sum(lambda block: block_products(block, shift)) if rows else np.zeros((1, 1))
        return Findings(frame.take(self.doubts.evidence(table, roles, usable)), tally, products)

    def merge(self, a: Findings, b: Findings) -> Findings:
        rows = pd.concat([a.rows, b.rows])
        table, roles, usable, _ = self.reader.open(rows)
        products = None if a.products is None or b.products is None else a.products + b.products
        return Findings(rows.take(self.doubts.evidence(table, roles, usable)), a.tally.plus(b.tally), products)


@dataclass(frozen=True)
class Scan:
    source: chunks.Chunks
    draft: Draft
    tally: Tally
    products: Floats | None

    def dataset(self, few: Dataset, kind: Family, wanted: list[str], notes: Notes) -> Dataset:
        """All the rows, from the few that were prepared."""
        if few.coding.widths.max(initial=0) >= MOST_LEVELS:
            raise InputError(
                f"{few.coding.names[few.coding.widths.argmax()]} has more than {MOST_LEVELS:,} levels, the limit for "
                "data in chunks; exclude it, or merge its levels."
            )
        parts = {field.name: getattr(few, field.name) for field in fields(few)}
        rows = StreamedDataset(
            **parts, source=self.source, reader=self.draft.reader, recode=kind.recode, tally=self.tally
        )
        return without_redundant(rows, wanted, set(), notes)

    def model(self, rows: Dataset, kind: Family) -> Model:
        coding, shift = self.draft.coding, self.draft.shift
        if not isinstance(kind, Gaussian) or self.products is None or coding is None or shift is None:
            return kind.model(rows)
        if (
            coding.only([name for name in rows.coding.names if name in coding.index]).column_names()
            != rows.coding.column_names()
        ):
            return kind.model(rows)
        places = np.append(coding.columns(coding.subset_of(rows.coding.names)), [-2, -1])
        known = np.append(shift[places[:-2]], shift[-1]), self.products[places[:, None], places]
        return LinearModel(rows, Moments(rows, known))


def scan_or_load(
    source: chunks.Chunks, request: Request, criterion: Any, needs: list[str], notes: Notes
) -> tuple[Table, Scan | None]:
    """A few rows and the scan of all; or all the rows, if the search has `needs` that call for them."""
    given = (request.target, *request.sides.values())
    needs = needs + ["A column given as values"] * any(np.ndim(column) > 0 for column in given)
    needs += [f"criterion={criterion.name!r}"] if criterion and criterion.name in ("cv", "cfs") else []

    def whole(frame: pd.DataFrame) -> tuple[Table, None]:
        return _table(frame, source.aside(frame, request.named)), None

    if needs:
        return whole(source.load(needs[0], notes))
    if not len(head := source.head(FIRST_ROWS, notes)):
        return whole(head)
    aside = source.aside(head, request.named)
    draft = Draft(_table(head, aside), request)
    if draft.needs_memory:
        return whole(source.load(draft.needs_memory[0], notes))
    is_middling = isinstance(source, chunks.FileChunks) and source.size() < MANY_PASSES * chunks.LARGE_BYTES
    if is_middling and not draft.is_linear and 3 * source.size() < available_bytes():
        return whole(source.whole(notes))
    for _ in range(MOST_PASSES):
        found = source.total(draft.scan, draft.merge)
        assert found is not None
        later = Draft(table := _table(found.rows, aside), request)
        if later.reader == draft.reader and draft.doubts.includes(later.doubts):
            return table, Scan(source, draft, found.tally, found.products)
        later.doubts = later.doubts.joined(draft.doubts)
        draft = later
    raise InputError("The columns change their types from chunk to chunk; give each column one type.")


def _table(frame: pd.DataFrame, aside: dict[str, str]) -> Table:
    table = as_table(frame, Notes())
    table.aside = aside
    return table
