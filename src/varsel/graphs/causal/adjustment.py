"""From a causal graph to the terms that are kept, free and excluded."""

import difflib
import re
from collections.abc import Hashable, Iterable, Mapping
from dataclasses import dataclass
from typing import Any

from varsel.data.prepare import TermNames, scope_of
from varsel.data.roles import Column, Roles
from varsel.data.syntax import columns_in
from varsel.data.table import Table
from varsel.data.terms import Terms
from varsel.errors import InputError, listing, suggestion
from varsel.graphs.causal.back_door import BackDoor
from varsel.graphs.causal.text import EXAMPLE, marked, read_dag
from varsel.notes import Notes


@dataclass(frozen=True)
class Adjustment:
    exposure: str
    exposure_terms: list[str]
    keep: list[str]
    """The terms of the adjustment model, the exposure's among them."""
    start: list[str] | None
    arrows: list[list[str]]
    roles: dict[str, str]


def adjust(
    table: Table,
    roles: Roles,
    notes: Notes,
    exposure: Hashable | None,
    dag: Any,
    options: tuple[TermNames, TermNames, TermNames],
    together: Mapping[str, Iterable[Hashable]] | None,
) -> Adjustment:
    """Apply `together` and the `options` keep, exclude and start to `roles.terms`, and remove what could bias."""
    if dag is None:
        raise InputError(f"exposure needs a causal graph to choose the confounders; add dag, such as {EXAMPLE}.")
    graph, terms = read_dag(dag), roles.terms
    if not terms.intercept:
        raise InputError("An effect is a contrast, which needs an intercept; take the 0 or -1 out of the formula.")
    if together is not None:
        terms.join(together)
    # A group stands for its columns where the graph names it instead of them.
    groups = [group for group in dict.fromkeys(terms.joined.values()) if group in graph]
    alias = {c: group for group in groups for part in _parts(terms, group, {}) for c in part if c not in graph}
    columns = list(dict.fromkeys([*table.names, *groups]))
    door = _question(graph, roles, exposure, columns, notes)
    measured = {name for name in columns if name in graph} - set(marked(graph, "latent", "unobserved"))
    kept, start = scope_of(terms, table, *options)
    parts = {name: _parts(terms, name, alias) for name in terms.names}
    nodes = {name: set[str]().union(*parts[name]) for name in parts}
    own = {name: {node for part in parts[name] if len(part) == 1 for node in part} for name in parts}
    exposure_terms = _exposure_terms(door.exposure, nodes)

    strata = {alias.get(name, name) for name in _sources(roles.sides.get("strata", []))}
    required = strata.union(*(nodes[name] for name in kept)) - {door.exposure}
    available = (strata.union(*own.values()) & measured) - {door.exposure}
    for node in sorted(required - available - door.barred):
        cause = "it has no term of its own" if node in measured else _objection(door, node, measured, set())
        raise InputError(f"{node} cannot be in every model, since {cause}; change that, or leave it out.")
    adjusted = door.adjustment(available, required, measured)
    allowed = (door.pool(required) & measured) | {door.exposure}

    excluded = sorted(set[str]().union(*nodes.values()) - allowed)
    terms.remove_columns([*excluded, *(column for column, group in alias.items() if group in excluded)])
    keep = terms.with_parents([name for name in terms.names if name in kept or own[name] & {door.exposure, *adjusted}])
    needed, adjusted = adjusted, adjusted.union(*(own[name] & allowed for name in keep)) - {door.exposure}
    # A function of two variables is a new collider between them, unless the model holds them too.
    unsafe = [
        name
        for name in terms.names
        if any(
            len(part - adjusted.union(*(own[parent] for parent in terms.parents.get(name, [])))) > 1
            for part in _parts(terms, name, alias)
        )
    ]
    terms.remove(unsafe)
    why = {node: _objection(door, node, measured, adjusted) for node in excluded}
    why |= dict.fromkeys(unsafe, "it mixes variables that the model may lack, which can make it a collider")
    for option, names in (("The adjustment set", keep), ("start", start or [])):
        for name in (name for name in names if name not in terms.names):
            culprit = min(({name} | nodes[name]) & why.keys(), default=unsafe[0] if unsafe else name)
            raise InputError(f"{option} needs {name}, but {culprit} is excluded, since {why[culprit]}; leave it out.")

    free = {node for name in terms.names for node in nodes[name] & allowed} - adjusted - {door.exposure}
    reasons = {
        "Kept {}: it is the exposure.": {door.exposure},
        "Kept {}: needed to block the back-door paths from the exposure.": needed - required,
        "Kept {}: asked for, and the adjustment set is valid with it.": adjusted - (needed - required),
        "Left {} to the search: the adjustment set is valid with or without.": free,
        "Took {} as unmeasured.": set(graph) - measured - door.outcomes,
    }
    for sentence, named in reasons.items():
        if named:
            notes.add(sentence.format(listing(sorted(named), most=len(graph))))
    _note_exclusions(why, graph, notes)
    colours = dict.fromkeys(graph, "unmeasured") | dict.fromkeys(measured, "excluded")
    colours |= dict.fromkeys(free, "free") | dict.fromkeys(adjusted, "adjusted")
    colours |= dict.fromkeys(door.outcomes, "outcome") | {door.exposure: "exposure"}
    return Adjustment(door.exposure, exposure_terms, keep, start, [list(arrow) for arrow in graph.edges], colours)


def _parts(terms: Terms, name: str, alias: dict[str, str]) -> list[set[str]]:
    """The nodes behind each product of a term."""
    return [{alias.get(c, c) for node in product for c in columns_in(node)} for product in terms.products_of(name)]


def _sources(columns: list[Column]) -> list[str]:
    return [name for c in columns for name in (columns_in(c.expression) if c.expression else [c.name])]


def _objection(door: BackDoor, node: str, measured: set[str], adjusted: set[str]) -> str:
    latent = node in door.graph and node not in measured
    return "the graph marks it as latent" if latent else door.objection(node, frozenset(adjusted))


def _note_exclusions(why: dict[str, str], graph: Any, notes: Notes) -> None:
    by_reason: dict[str, list[str]] = {}
    for name, reason in why.items():
        by_reason.setdefault(reason, []).append(name)
    for reason, names in by_reason.items():
        reason = re.sub(r"\bit\b", "each", reason, count=1) if len(names) > 1 else reason
        notes.add(f"Excluded {listing(names, most=max(len(graph), 12))}: {reason}.")


def _question(graph: Any, roles: Roles, exposure: Hashable | None, columns: list[str], notes: Notes) -> BackDoor:
    if exposure is None:
        if len(found := marked(graph, "exposure")) != 1:
            raise InputError("dag needs one exposure, the variable whose effect is wanted; name it with exposure.")
        exposure = found[0]
    exposure, targets = str(exposure), list(dict.fromkeys(_sources(roles.response.columns)))
    if exposure not in columns:
        raise InputError(f"The data have no column {exposure!r} for the exposure.{suggestion(exposure, columns)}")
    if exposure in targets:
        raise InputError(f"{exposure} is both the exposure and the target; change one of them.")
    outcomes = [name for name in targets if name in graph]
    outcomes = outcomes or [node for node in marked(graph, "outcome") if node not in columns]
    _refuse_misspelt(graph, columns, {*outcomes, *marked(graph, "latent", "unobserved")})
    for role, name, present in (("exposure", exposure, exposure in graph), ("outcome", targets[0], outcomes)):
        if not present:
            raise InputError(f"The causal graph lacks the {role}, {name!r}; add its arrows.{suggestion(name, graph)}")
    if exposure in marked(graph, "latent", "unobserved"):
        raise InputError(f"The causal graph marks the exposure {exposure} as latent; remove that mark.")
    if selected := marked(graph, "selected"):
        raise InputError(
            f"The causal graph marks {listing(selected)} as selected, and adjustment here does not correct for "
            "selection; remove the mark if the rows are a fair sample."
        )
    door = BackDoor(graph, exposure, outcomes)
    if exposure in door.after_outcome:
        raise InputError(f"The {door.question} cannot be identified: the outcome causes the exposure; check the graph.")
    if not door.outcomes & door.after_exposure:
        notes.add(f"The graph has no directed path for the {door.question}, so by the graph that effect is zero.")
    return door


def _refuse_misspelt(graph: Any, columns: list[str], exempt: set[str]) -> None:
    """A misspelt confounder would pass for an unmeasured one, and its column for one outside the graph."""
    every = {name.lower(): name for name in columns}
    unused = [key for key, name in every.items() if name not in graph]
    for node in sorted(set(graph) - set(columns) - exempt):
        # A name as short as U is loosely like many a column.
        near = difflib.get_close_matches(node.lower(), every, 1, 0.8)
        near = near or difflib.get_close_matches(node.lower(), unused if len(node) > 2 else [], 1, 0.65)
        if near:
            raise InputError(
                f"The causal graph's node {node!r} is not a column; if it is unmeasured, mark it as in "
                f"'{node} [latent]'. Did you mean {every[near[0]]!r}?"
            )


def _exposure_terms(exposure: str, nodes: dict[str, set[str]]) -> list[str]:
    names = [name for name in nodes if exposure in nodes[name]]
    if mixed := [name for name in names if len(nodes[name]) > 1]:
        raise InputError(
            f"{mixed[0]} is an interaction with the exposure, or joins it to another variable, so {exposure} would "
            "have no single effect; remove that term, or analyse each subgroup."
        )
    if not names:
        raise InputError(f"The exposure {exposure} is not a candidate term; put it in the formula, and not in exclude.")
    return names
