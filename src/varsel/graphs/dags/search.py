"""Choosing a DAG: which search and penalty, the time limit and Ctrl-C."""

import math
from typing import Any

from varsel.criteria.information import AIC, BIC, Penalty
from varsel.criteria.registry import as_criterion
from varsel.errors import InputError, choose
from varsel.graphs.base import Constraints, EdgeStep, Sample, Structure
from varsel.graphs.dags.cpdag import class_of
from varsel.graphs.dags.exact import MOST_NODES, best_dag
from varsel.graphs.dags.ges import GES
from varsel.graphs.dags.knowledge import Knowledge
from varsel.graphs.dags.local_scores import LocalScores
from varsel.notes import Notes
from varsel.watch import OutOfTimeError, Watch, cut_short_by

FEW_NODES = 15
"""Up to here the exact search is instant."""


def search_dag(
    sample: Sample,
    search: Any,
    criterion: Any,
    constraints: Constraints,
    notes: Notes,
    watch: Watch,
    interruptible: bool,
) -> Structure:
    """Ctrl-C gives the best class so far only if `interruptible`."""
    p = len(sample.names)
    greedy, (penalty, label) = _greedy_search(search, p, notes), _penalty(criterion, sample.n)
    scores, knowledge = LocalScores(sample, penalty), Knowledge(constraints, sample.names)
    graph = start = class_of(knowledge.required)
    steps: list[EdgeStep] = []
    cut_short = False
    try:
        # An exact search has nothing to show until it ends, so a long one gets a greedy answer to fall back on.
        if greedy or p > FEW_NODES:
            for step, reached in (greedy or GES(turning=True)).walk(start, scores, knowledge, watch):
                graph = reached
                steps.append(step)
        if greedy is None:
            graph, steps = class_of(best_dag(scores, knowledge, watch)), []
            reason = f"No DAG that is allowed has a better {label}."
        elif greedy.turning:
            reason = f"No arrow can be added, dropped or turned to improve {label}."
        else:
            reason = f"Arrows were added, and then dropped, while that improved {label}."
    except (OutOfTimeError, KeyboardInterrupt) as stop:
        if isinstance(stop, KeyboardInterrupt) and not interruptible:
            raise
        reason, cut_short = cut_short_by(stop, "graph"), True
    dag = graph.member()
    return Structure(
        links=knowledge.narrowed(graph).links(),
        steps=steps,
        start_score=scores.score(start.member()),
        score=scores.score(dag),
        loglik=scores.loglik(dag),
        precision=scores.precision(dag),
        method=f"{greedy.describe() if greedy else 'exact search'} by {label}",
        label=label,
        reason=reason,
        cut_short=cut_short,
    )


def _greedy_search(search: Any, p: int, notes: Notes) -> GES | None:
    """None stands for the exact search."""
    if isinstance(search, GES):
        return search
    if search is None:
        if p <= FEW_NODES:
            return None
        if p <= MOST_NODES:
            notes.add("The search is greedy, so it may miss the best DAG; search='exact' is slower, and finds it.")
        return GES(turning=True)
    greedy = choose("DAG search", search, {"ges": GES(), "exact": None})
    if greedy is None and p > MOST_NODES:
        raise InputError(
            f"The exact search takes at most {MOST_NODES} columns, not {p:,}; use search='ges', or exclude some."
        )
    return greedy


def _penalty(given: Any, n: int) -> tuple[float, str]:
    """The price of a parameter, and what the score is called."""
    criterion = as_criterion("bic" if given is None else given)
    if isinstance(criterion, Penalty):
        return float(criterion.k), criterion.label
    if isinstance(criterion, AIC | BIC):
        return 2.0 if isinstance(criterion, AIC) else math.log(n), criterion.label
    raise InputError(f"A DAG cannot be chosen by criterion={criterion.name!r}; use 'bic', 'aic' or Penalty(k).")
