"""The options of `select` as plain data, so that a loaded result can repeat its search."""

from collections.abc import Mapping
from dataclasses import fields
from typing import Any

import numpy as np
import pandas as pd

from varsel.criteria.information import Penalty
from varsel.criteria.registry import CRITERIA
from varsel.errors import InputError, listing
from varsel.models.families import FAMILIES
from varsel.results.storage.values import Field, plain_label
from varsel.search.registry import SEARCHES

NOT_STORED = {"not_stored": True}
LABELS = (
    "target", "family", "event", "learner", "search", "criterion", "exposure", "n_terms", "max_terms", "target_score",
    "max_vif", "weights", "frequencies", "offset", "groups", "random_state",
)  # fmt: skip
LISTS = ("keep", "exclude", "start")
OPTIONS = (*LABELS, *LISTS, "together", "dag")
"""Those that decide the answer; none of them makes `select` read or write a file."""
KINDS: dict[str, dict[str, Any]] = {"search": SEARCHES, "criterion": {**CRITERIA, "penalty": Penalty}}


def plain_options(arguments: Mapping[str, Any]) -> dict[str, Any]:
    options = {}
    for name in (name for name in OPTIONS if arguments[name] is not None):
        try:
            options[name] = _plain(name, arguments[name])
        except InputError:
            options[name] = NOT_STORED
    return options


def _plain(option: str, value: Any) -> Any:
    for name, kind in KINDS.get(option, {}).items():
        if type(value) is kind:
            return {"name": name, "settings": {f.name: _single(getattr(value, f.name)) for f in fields(kind) if f.init}}
    if option == "family" and type(value) in FAMILIES.values():
        return value.name
    if option == "dag":
        from varsel.graphs.causal.text import read_dag

        graph = read_dag(value)
        marks = {node: [mark for mark, holds in data.items() if holds] for node, data in graph.nodes(data=True)}
        return {"nodes": marks, "arrows": list(map(list, graph.edges))}
    if option == "together" and isinstance(value, Mapping):
        return [[_single(name), _names(members)] for name, members in value.items()]
    return _names(value) if option in LISTS else _single(value)


def _names(value: Any) -> Any:
    several = isinstance(value, list | tuple | set | frozenset | range | np.ndarray | pd.Index | pd.Series)
    return list(map(plain_label, value)) if several else _single(value)


def _single(value: Any) -> Any:
    """Values for each row are data, and are never stored. A tuple of words is a pair of tests."""
    words = isinstance(value, tuple) and len(value) == 2 and all(isinstance(item, str) for item in value)
    if not (words or pd.api.types.is_scalar(value)):
        raise InputError("Only names and numbers can be stored.")
    return plain_label(value)


def restored_options(options: dict[str, Any]) -> dict[str, Any]:
    """Keywords for `select`."""
    if lost := [name for name, value in options.items() if value == NOT_STORED]:
        raise InputError(
            f"The search cannot be repeated, since {listing(lost)} came as values, a function or an object, which a "
            "saved result does not hold; run varsel.select again, and use its result."
        )
    try:
        saved = Field(options, "options")
        saved.require("target" in options and options.keys() <= set(OPTIONS), "are not those of select")
        return {name: _restored(name, value) for name, value in saved.members().items()}
    except (ValueError, TypeError, ArithmeticError, RecursionError) as error:
        raise InputError(f"The saved options are damaged ({error}); run varsel.select again.") from error


def _restored(option: str, saved: Field) -> Any:
    if option in KINDS and isinstance(saved.value, dict):
        settings = {name: value.label() for name, value in saved["settings"].members().items()}
        return KINDS[option][saved["name"].one_of(KINDS[option])](**settings)
    if option == "dag":
        import networkx as nx

        graph = nx.DiGraph()
        graph.add_nodes_from((n, dict.fromkeys(marks.texts(), True)) for n, marks in saved["nodes"].members().items())
        graph.add_edges_from(arrow.texts(2) for arrow in saved["arrows"].each())
        return graph
    if option == "together":
        return {name.label(): _restored_names(members) for name, members in (pair.each(2) for pair in saved.each())}
    return _restored_names(saved) if option in LISTS else saved.label()


def _restored_names(saved: Field) -> Any:
    return [item.label() for item in saved.each()] if isinstance(saved.value, list) else saved.label()
