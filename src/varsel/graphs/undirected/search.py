"""Choosing the edges of an undirected Gaussian graph, by a search or by simultaneous tests."""

from typing import Any

import numpy as np

from varsel.arrays import Floats, Mask, Subset
from varsel.criteria.base import Criterion
from varsel.criteria.information import AIC, BIC, EBIC, Penalty
from varsel.criteria.pvalue import PValue
from varsel.criteria.registry import as_criterion
from varsel.criteria.tails import log_f
from varsel.errors import InputError, choose, counted
from varsel.graphs.base import Constraints, EdgeStep, Pair, Sample, Structure
from varsel.graphs.undirected.model import EdgeModel
from varsel.notes import Notes
from varsel.parallel import serial_blas
from varsel.search.base import Search, Task, Visit
from varsel.search.driver import Trail, drive
from varsel.search.greedy import Backward, Forward
from varsel.search.plan import Plan
from varsel.search.space import Space
from varsel.search.stepwise import Stepwise
from varsel.watch import Watch

SEARCHES: dict[str, Search | None] = {"forward": Forward(), "backward": Backward(), "stepwise": Stepwise(), "sin": None}
ROWS_PER_COLUMN = 3
"""With fewer, the likelihood ratio of an edge in a dense graph is inflated by half or more."""


def search_undirected(
    sample: Sample,
    search: Any,
    criterion: Any,
    constraints: Constraints,
    notes: Notes,
    watch: Watch,
    interruptible: bool,
) -> Structure:
    import scipy.linalg  # noqa: F401  # its own BLAS must be loaded before the threads are limited

    if not isinstance(search, Forward | Backward | Stepwise):
        name = "stepwise" if search is None else getattr(search, "name", search)
        search = choose("search for undirected graphs", name, SEARCHES)
    p = len(sample.names)
    model = EdgeModel(sample, np.array(np.triu(~_marked(constraints.exclude, p), 1).nonzero()))
    keep = _marked(constraints.keep, p)[*model.pairs]
    # Bounds can be infinite or undefined; both are handled by value. BLAS's threads stall on products this small.
    with np.errstate(all="ignore"), serial_blas:
        if search is None:
            return _sin(sample, model, keep, criterion, watch)
        criterion = as_criterion("bic" if criterion is None else criterion)
        if not isinstance(criterion, AIC | BIC | EBIC | Penalty | PValue):
            raise InputError(
                f"criterion={criterion.name!r} does not apply to a graph; use 'aic', 'bic', 'ebic', Penalty or PValue."
            )
        method, judge = Plan(search, criterion).describe(model), criterion.judge(model, watch)
        if search.starts_full and sample.n < ROWS_PER_COLUMN * p:
            notes.warn(
                f"With {counted(sample.n, 'row')} for {counted(p, 'column')}, a backward search keeps many false "
                "edges; use search='stepwise' or 'sin'."
            )
        first = np.ones_like(keep) if search.starts_full else keep
        space = Space(model.data.coding, keep, int(keep.sum()), len(keep))
        task = Task(space, model, criterion, judge, watch, first, visits=[Visit(first, judge.rate(first))])
        return _structure(model, drive(search, task, None, interruptible), criterion, method)


def _marked(pairs: list[Pair], p: int) -> Mask:
    marked = np.zeros((p, p), dtype=bool)
    marked[*np.array(pairs, dtype=np.intp).reshape(-1, 2).T] = True
    return marked | marked.T


def _structure(
    model: EdgeModel, trail: Trail, criterion: Criterion, method: str, p_values: Floats | None = None
) -> Structure:
    steps = [
        EdgeStep("add" if subset[term] else "drop", tuple(model.pairs[:, term].tolist()), rating.loss, p_value)
        for subset, rating, term, p_value, *_ in trail.visits
        if term is not None
    ]
    chosen = trail.chosen
    return Structure(
        links=model.links(chosen.subset),
        steps=steps,
        start_score=trail.visits[0].rating.loss,
        score=chosen.rating.loss,
        loglik=-float(model.misfit(np.array(chosen.rating.deviance))) / 2,
        precision=model.precision(chosen.subset),
        method=method,
        label=criterion.label,
        reason=trail.reason.replace("term", "edge").replace("model", "graph"),
        cut_short=trail.cut_short,
        p_values=p_values,
    )


def _sin(sample: Sample, model: EdgeModel, keep: Subset, criterion: Any, watch: Watch) -> Structure:
    """Every pair is tested, so that required and forbidden edges leave the p-values as they are."""
    criterion = as_criterion(PValue() if criterion is None else criterion)
    if not isinstance(criterion, PValue) or criterion.test is not None or len(set(criterion.levels)) > 1:
        raise InputError("search='sin' has its own test and one overall error rate; give it as criterion=PValue(0.05).")
    level, p_values = criterion.levels[0], _simultaneous_p_values(sample)
    subset = keep | (p_values[*model.pairs] <= level)
    visit = Visit(subset, AIC().judge(model, watch).rate(subset))
    trail = Trail([visit], visit, f"The pairs with a simultaneous p-value of at most {level:g} were linked.")
    return _structure(model, trail, criterion, f"SIN at an overall error rate of {level:g}", p_values)


def _simultaneous_p_values(sample: Sample) -> Floats:
    """Šidák's adjustment with Holm's step-down, of the test that a partial correlation is zero.

    The test is the exact t test. Fisher's z, which Drton and Perlman use, has too light a tail when rows are few.
    """
    K, p = np.linalg.inv(sample.correlations), len(sample.names)
    i, j = np.triu_indices(p, 1)
    log_p = log_f(1 - K[i, j] ** 2 / (K[i, i] * K[j, j]), np.array(1), np.array(sample.n - p))
    order = log_p.argsort(kind="stable")
    adjusted = -np.expm1(np.arange(len(order), 0, -1) * np.log1p(-np.exp(log_p[order])))
    p_values = np.full((p, p), np.nan)
    p_values[i[order], j[order]] = p_values[j[order], i[order]] = np.maximum.accumulate(adjusted)
    return p_values
