"""`select`: from what the user gives to a finished search."""

import os
from collections.abc import Callable, Hashable, Iterable, Mapping
from contextlib import closing
from dataclasses import replace
from typing import Any

import numpy as np

from varsel.api.call import written_call
from varsel.api.options import plain_options
from varsel.api.outcome import predictor_of, record_of
from varsel.api.procedure import family_with_event, learner_for
from varsel.api.selection import Selection
from varsel.criteria.base import Criterion
from varsel.criteria.registry import as_criterion, default_criterion
from varsel.data.chunks import chunks_of
from varsel.data.inputs import as_table
from varsel.data.prepare import TermNames, prepare
from varsel.data.roles import assign_roles
from varsel.errors import InputError, require_number
from varsel.models.base import Family
from varsel.notes import Notes
from varsel.parallel import blas_for, with_workers
from varsel.search.base import Search
from varsel.search.plan import Limits, Plan
from varsel.search.registry import as_search
from varsel.watch import Watch


@with_workers
def select(
    data: Any,
    target: Any,
    *,
    family: str | Family | None = None,
    event: Any = None,
    learner: Any = None,
    search: str | Search | None = None,
    criterion: str | Criterion | Callable[..., Any] | None = None,
    keep: TermNames = None,
    exclude: TermNames = None,
    start: TermNames = None,
    together: Mapping[str, Iterable[Hashable]] | None = None,
    exposure: Hashable | None = None,
    dag: Any = None,
    n_terms: int | None = None,
    max_terms: int | None = None,
    target_score: float | None = None,
    max_vif: float | None = None,
    weights: Any = None,
    frequencies: Any = None,
    offset: Any = None,
    groups: Any = None,
    random_state: int | None = 0,
    n_jobs: int | None = None,
    time_limit: float | None = None,
    checkpoint: str | os.PathLike[str] | None = None,
    progress: bool | None = None,
) -> Selection:
    """Choose the terms of a model.

    Args:
        data: A pandas, polars or Dask frame, a 2-D array (with columns `x0`, `x1`, ...) or the path of a file.
        target: A column's name, a formula for the largest model allowed, or the values themselves.
        family: "gaussian", "binomial", "poisson", "gamma", "negbin", "multinomial" or "cox". By default `Surv(...)`
            is Cox, two distinct values are binomial, more text labels multinomial, and all else Gaussian.
        event: The class, or the status in `Surv`, that counts as the event. By default it is the larger of two
            numbers, true, or the last level.
        learner: A scikit-learn estimator or pipeline in place of a family, or a name such as "ridge" or "forest".
        search: "stepwise" (the default, but "forward" with a learner), "forward", "backward", "best_subset", "swap",
            "floating", "floating_backward", "best_first", "fbed", "genetic", "swarm", "omp", "lars", "lasso",
            "univariate" or "none"; or an object with settings, such as `Forward(full_path=True)`.
        criterion: "aic", "bic", "aicc", "ebic", "cp", "adjr2", "press", "pvalue", "cv" or "cfs"; an object such as
            `PValue(0.1)`; or a function from a tuple of term names to a score, where higher is better. The default is
            AIC, EBIC where the candidate columns number more than half the rows, and "cv" with a learner.
        keep: Terms in every model. Keeping an interaction keeps its parents.
        exclude: Terms or columns in no model.
        start: Terms in the first model.
        together: Columns that move as one term, as `{"name": [columns]}`.
        exposure: The column whose total effect on the target is wanted. It needs `dag`, and gives `effect`.
        dag: The causal graph, which decides what is kept and excluded: a networkx DiGraph, text such as
            "age -> smoke; age -> low", DAGitty's export, or a file of such text.
        n_terms: Exactly this many terms, the kept ones included.
        max_terms: At most this many terms.
        target_score: Stop at the first model that is this good, in the criterion's units.
        max_vif: Allow no model in which a term's variance inflation factor exceeds this.
        weights: A column's name or values, as R's `weights`.
        frequencies: A column's name or values; a row counts as that many equal rows.
        offset: A column's name or values, added to the linear predictor.
        groups: A column's name or values. The rows of a group stay together in every resampling.
        random_state: The seed of folds, random searches and unseeded learners.
        n_jobs: How many cores to use; by default all. The result does not depend on it.
        time_limit: Seconds after which the best model so far is returned.
        checkpoint: A file that records the search, so that the same call resumes it after a crash.
        progress: Whether to show progress. By default it shows for long work, on a terminal or in a notebook.

    Raises:
        InputError: If the data or an option cannot be used.
    """
    arguments = dict(locals())
    if time_limit is not None:
        require_number("time_limit", time_limit, least=0)
    notes, watch = Notes(), Watch(time_limit, progress)
    seed = int(require_number("random_state", random_state or 0, least=0, whole=True))
    search = as_search(search or ("stepwise" if learner is None else "forward"))
    limits = Limits(n_terms, max_terms, target_score, max_vif)
    if criterion is not None or learner is not None:
        criterion = as_criterion("cv" if criterion is None else criterion)
    sides = {"weights": weights, "frequencies": frequencies, "offset": offset, "groups": groups}
    named = (target, sides, keep, start, together, exposure, dag)
    if source := chunks_of(data):
        from varsel.api.scanning import Request, scan_or_load

        request = Request(target, sides, family, event, (keep, exclude, start), together, named)
        whole = {"learner": learner, "groups": groups, "dag": dag, "checkpoint": checkpoint}
        needs = [f"{option}=" for option, value in whole.items() if value is not None]
        table, scan = scan_or_load(source, request, criterion, needs, notes)
    else:
        table, scan = as_table(data, notes, named), None
    roles = assign_roles(table, target, sides)
    layout = table.names if isinstance(table.source, np.ndarray) else list(roles.terms.columns())
    adjustment = None
    if exposure is not None or dag is not None:
        from varsel.graphs.causal.adjustment import adjust
        from varsel.graphs.causal.effect import estimate_effect, require_estimable

        if learner is not None:
            raise InputError("A learner has no coefficient to give as the exposure's effect; use a family instead.")
        adjustment = adjust(table, roles, notes, exposure, dag, (keep, exclude, start), together)
        keep, exclude, start, together = adjustment.keep, None, adjustment.start, None
    wrapped = None if learner is None else learner_for(learner, family, roles.response, seed)
    keep_gaps = wrapped is not None and wrapped.takes_gaps and max_vif is None
    prepared = prepare(
        table, roles, notes, keep, exclude, start, together, keep_gaps, bool(scan), scan.tally if scan else None
    )
    kind = wrapped or family_with_event(family, prepared.response, event)
    rows = kind.encode(prepared.response, prepared.data, event, notes)
    if scan:
        rows = scan.dataset(rows, kind, [*prepared.keep, *(prepared.start or [])], notes)
    if wrapped:
        from varsel.models.estimators import refuse_fixed_columns

        refuse_fixed_columns(wrapped, rows.coding.only([n for n in prepared.keep if n in rows.coding.index]).sources())
    plan = Plan(search, criterion or default_criterion(rows, notes), limits, prepared.keep, prepared.start, seed)
    if groups is not None and plan.criterion.takes_rows_as_independent and search.name != "none":
        notes.warn(
            f"criterion={plan.criterion.name!r} takes the rows as independent, which those of one of the groups are "
            "not, so it keeps too many terms; use criterion='cv'."
        )
    with blas_for(rows.n_rows, len(rows.coding.owners)), closing(watch):
        model = scan.model(rows, kind) if scan else kind.model(rows)
        if adjustment:
            require_estimable(adjustment, model)
        run = plan.run(model, notes, watch, interruptible=True, checkpoint=checkpoint)
        predictor = predictor_of(run, roles, layout, prepared.strata, notes)
    record = record_of(run, prepared.response.text, notes, written_call(select, arguments), plain_options(arguments))
    if adjustment:
        record = replace(record, effect=estimate_effect(adjustment, record, predictor, model, notes))
    notes.raise_warnings()
    return Selection(record, predictor, run, n_jobs=n_jobs)
