"""Fixing the rows and the candidate terms, once, before any search."""

from collections.abc import Hashable, Iterable, Mapping
from dataclasses import dataclass
from typing import TypeAlias

import numpy as np

from varsel.arrays import Mask
from varsel.data.cells import survey
from varsel.data.dataset import Dataset
from varsel.data.encode import learn_coding
from varsel.data.expressions import FACTORS
from varsel.data.redundancy import redundant_terms
from varsel.data.roles import Response, Roles
from varsel.data.rows import Tally, combinations, on_rows, per_row, usable_rows
from varsel.data.syntax import Call, Name, columns_in, walk
from varsel.data.table import Table
from varsel.data.terms import Terms
from varsel.errors import InputError, counted, listing
from varsel.notes import Notes

TermNames: TypeAlias = Hashable | Iterable[Hashable] | None


@dataclass(frozen=True)
class Prepared:
    """The fixed rows. A family has yet to turn `response` into `data.y`."""

    data: Dataset
    response: Response
    keep: list[str]
    start: list[str] | None
    strata: list[str]
    """The name of each stratum."""


def prepare(
    table: Table,
    roles: Roles,
    notes: Notes,
    keep: TermNames = None,
    exclude: TermNames = None,
    start: TermNames = None,
    together: Mapping[str, Iterable[Hashable]] | None = None,
    keep_gaps: bool = False,
    keep_redundant: bool = False,
    tally: Tally | None = None,
) -> Prepared:
    """With `keep_gaps`, a gap in a plain candidate column costs no row. `tally` is of all rows, if these are a few."""
    if not table.n_rows:
        raise InputError("The data have no rows; check the file or the filter that produced them.")
    terms = roles.terms
    if together is not None:
        terms.join(together)
    kept, first = scope_of(terms, table, keep, exclude, start)
    gaps, with_gaps = candidate_gaps(table, roles, notes, keep_gaps)
    usable, own_tally = usable_rows(table, roles, gaps)
    (tally or own_tally).report(notes)
    table, response, sides = on_rows(table, roles, usable)
    data = Dataset(table, learn_coding(terms, table), np.zeros(table.n_rows), **per_row(sides))
    if not keep_redundant:
        data = without_redundant(data, [*kept, *(first or [])], with_gaps, notes)
    if lost := [name for name in kept if name not in data.coding.index]:
        notes.warn(f"{listing(lost)} cannot be kept, being set aside.")
    return Prepared(data, response, kept, first, combinations(sides["strata"]).levels if "strata" in sides else [])


def scope_of(
    terms: Terms, table: Table, keep: TermNames, exclude: TermNames, start: TermNames
) -> tuple[list[str], list[str] | None]:
    """Take the excluded terms out, and return the kept and the starting ones with their parents."""
    kept, first = (terms.with_parents(terms.find(*option)) for option in (("keep", keep), ("start", start)))
    if exclude is not None:
        given = list(map(str, exclude if isinstance(exclude, Iterable) and not isinstance(exclude, str) else [exclude]))
        columns = [name for name in given if name in table]
        others = terms.find("exclude", [name for name in given if name not in table])
        terms.remove([*others, *columns])
        terms.remove_columns(columns)
        remaining = set(terms.names)
        for option, names in (("keep", kept), ("start", first)):
            if clash := [name for name in names if name not in remaining]:
                raise InputError(f"{option} needs {listing(clash)}, which exclude rules out; change one of the two.")
    return kept, None if start is None else first


def candidate_gaps(
    table: Table, roles: Roles, notes: Notes, keep_gaps: bool = False
) -> tuple[dict[str, Mask], set[str]]:
    """The gaps that cost rows, and the columns whose gaps do not. Columns that hold nothing are set aside."""
    terms = roles.terms
    calls = [part for node in terms.variables() for part in walk(node) if isinstance(part, Call)]
    factors = {name for call in calls if call.function in FACTORS for name in columns_in(call)}
    found = survey(table, terms.columns(), factors)
    for reason, names in found.useless.items():
        notes.add(f"Set aside as {reason}: {listing(names)}.")
        terms.remove_columns(names)
    used = set(terms.columns()) if found.gaps else set()
    gaps = {name: missing for name, missing in found.gaps.items() if name in used}
    computed = {name for node in terms.variables() if not isinstance(node, Name) for name in columns_in(node)}
    with_gaps = set(gaps) - computed if keep_gaps else set()
    gaps = {name: missing for name, missing in gaps.items() if name not in with_gaps}
    if with_gaps:
        notes.add(f"The learner is left to deal with the missing values in {listing(sorted(with_gaps))}.")
    return gaps, with_gaps


def without_redundant(data: Dataset, wanted: list[str], with_gaps: set[str], notes: Notes) -> Dataset:
    """Set aside constant and duplicate terms, unless an interaction needs them."""
    coding = data.coding
    parents = {parent for names in coding.parents.values() for parent in names}
    whole = (
        [name for name in coding.names if with_gaps.isdisjoint(coding.sources_of(name))] if with_gaps else coding.names
    )
    constant, duplicates = redundant_terms(data.with_terms(whole), {*wanted, *parents})
    duplicates = {name: original for name, original in duplicates.items() if name not in parents}
    if not (constant or duplicates):
        return data
    reasons = [f"{len(constant):,} constant ({listing(constant, most=4)})"] if constant else []
    if duplicates:
        pairs = listing((f"{name} = {original}" for name, original in duplicates.items()), most=4)
        reasons.append(f"{len(duplicates):,} duplicate, but for units or labels ({pairs})")
    gone = {*constant, *duplicates}
    notes.add(f"Set aside {counted(len(gone), 'term')}: {'; '.join(reasons)}.")
    gone |= {name for name, needed in coding.parents.items() if gone.intersection(needed)}
    return data.with_terms([name for name in coding.names if name not in gone])
