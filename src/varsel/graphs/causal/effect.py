"""The exposure's effect, from the model that the graph fixed and no search touched."""

import numpy as np

from varsel.assess.inference import COLUMNS, refitted, with_intervals
from varsel.errors import InputError, listing
from varsel.graphs.causal.adjustment import Adjustment
from varsel.models.base import Model, Regression
from varsel.notes import Notes
from varsel.results.effect import Effect
from varsel.results.predictor import Predictor
from varsel.results.record import Record
from varsel.search.plan import require_residual_df


def require_estimable(adjustment: Adjustment, model: Model) -> None:
    """Before the search, so that none is wasted."""
    assert isinstance(model, Regression)
    coding, exposure = model.data.coding, adjustment.exposure
    if lost := [name for name in adjustment.keep if name not in coding.index]:
        raise InputError(
            f"The effect of {exposure} needs {listing(lost)}, which in these rows is constant, empty, an identifier "
            "or a duplicate; check the column, or take a constant out of the graph."
        )
    whole, own = coding.subset_of(adjustment.keep), coding.subset_of(adjustment.exposure_terms)
    with np.errstate(all="ignore"):
        require_residual_df(model, whole, "adjustment")
        if model.fit(whole).rank - model.fit(whole & ~own).rank < model.fit(own).rank - model.fit(own & ~own).rank:
            raise InputError(
                f"The effect of {exposure} cannot be identified in these rows, where the adjustment set determines "
                f"it; rows are needed in which {exposure} varies while the confounders do not."
            )


def estimate_effect(adjustment: Adjustment, record: Record, predictor: Predictor, model: Model, notes: Notes) -> Effect:
    coding, ratio = model.data.coding, predictor.family.ratio
    whole, own = coding.subset_of(adjustment.keep), coding.subset_of(adjustment.exposure_terms)
    table, df = refitted(record, predictor, model, whole)
    wanted = np.isin(coding.columns(whole), coding.columns(own))
    table = with_intervals(table[wanted.repeat(len(table) // len(wanted))], df, 0.05)[COLUMNS]
    if table["p_value"].isna().any():
        notes.warn(f"The effect of {adjustment.exposure} has a coefficient with no finite estimate, and no interval.")
    if ratio:
        with np.errstate(over="ignore"):
            table[["ratio", "ratio_lower", "ratio_upper"]] = np.exp(table[COLUMNS[:3]].to_numpy())
    adjusted = [node for node, role in adjustment.roles.items() if role == "adjusted"]
    meaning = (
        f"The total effect of {adjustment.exposure} on {record.target}, if the graph is right, adjusted for "
        f"{listing(adjusted, most=30) or 'nothing'}. The graph fixed this model before any search, so the search "
        "does not affect the 95% interval."
    )
    if ratio:
        meaning += f" The {ratio.lower()} is conditional on that set."
    if model.data.groups is not None:
        meaning += " The interval takes the rows of a group as independent, and is too narrow if they are alike."
    return Effect(
        exposure=adjustment.exposure,
        model=coding.names_of(whole),
        ratio=ratio,
        meaning=meaning,
        estimates=[{str(key): value for key, value in row.items()} for row in table.reset_index().to_dict("records")],
        arrows=adjustment.arrows,
        roles=adjustment.roles,
    )
