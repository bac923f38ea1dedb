"""From a finished search to the plain data of its result."""

from dataclasses import replace
from typing import Any

import numpy as np

from varsel.data.roles import Roles
from varsel.models.base import Regression
from varsel.notes import Notes
from varsel.results.predictor import Predictor
from varsel.results.record import Record
from varsel.search.plan import Run, require_residual_df


def predictor_of(run: Run, roles: Roles, layout: list[str], stratum_names: list[str], notes: Notes) -> Predictor:
    model, chosen, coding = run.model, run.trail.chosen.subset, run.model.data.coding
    if isinstance(model, Regression) and not run.plan.criterion.fits_models:
        require_residual_df(model, chosen, "chosen")
    estimate = model.estimate(chosen)
    model.diagnose(chosen, estimate, notes)
    return Predictor(
        model.kind,
        coding.only(coding.names_of(chosen)),
        replace(estimate, columns=np.searchsorted(coding.columns(chosen), estimate.columns)),
        [column.expression for column in roles.sides.get("offset", [])],
        layout,
        [column.expression for column in roles.sides.get("strata", []) if column.expression],
        stratum_names,
    )


def record_of(run: Run, target: str, notes: Notes, call: str, options: dict[str, Any]) -> Record:
    plan, data = run.plan, run.model.data
    return Record(
        target=target,
        terms=data.coding.names,
        renamed=data.table.renamed,
        n_rows=data.n,
        search=plan.search.name,
        criterion=plan.criterion.name,
        method=plan.describe(run.model),
        label=plan.criterion.label,
        sign=plan.criterion.sign,
        trail=run.trail,
        notes=notes.sentences,
        call=call,
        options=options,
        kept=data.coding.names_of(run.space.keep),
    )
