"""What the user should know about a likelihood model: separation, failed fits, overdispersion, few events."""

from typing import TYPE_CHECKING

import numpy as np

from varsel.arrays import toggled
from varsel.errors import listing
from varsel.models.base import Estimate
from varsel.notes import Notes

if TYPE_CHECKING:
    from varsel.models.newton.model import NewtonModel

EVENTS_PER_COLUMN = 10
OVERDISPERSED = 1.25
MOST_SUSPECTS = 30


def diagnose(model: "NewtonModel", estimate: Estimate, notes: Notes) -> None:
    if model.failures:
        notes.warn(f"Passed over, since the fit did not converge: the models with {listing(model.failures, most=4)}.")
    _name_infinite(model, estimate, notes)
    dispersion, df = estimate.statistics.get("dispersion", 1), model.data.n - len(estimate.coefficients)
    # Pearson's statistic has a relative standard deviation near sqrt(2 / df).
    remedy = model.family.overdispersion_remedy(model.data)
    if remedy and df > 0 and dispersion > max(OVERDISPERSED, 1 + 3 * (2 / df) ** 0.5):
        notes.warn(
            f"The counts are overdispersed, with {dispersion:.3g} times the variance that the family assumes, "
            f"so too many terms look useful; {remedy}."
        )
    events, columns = model.family.events(model.design.totals), len(model.coding.owners)
    if events is not None and events < EVENTS_PER_COLUMN * columns:
        rarest = " in the rarest class" if model.family.ratio == "Odds ratio" else ""
        notes.warn(
            f"Few events: {events:,.0f}{rarest}, or {events / columns:.2g} for each candidate column (a factor has "
            f"several); below about {EVENTS_PER_COLUMN}, the estimates are unstable and tend to be too large."
        )


def _name_infinite(model: "NewtonModel", estimate: Estimate, notes: Notes) -> None:
    coding = model.coding
    terms = np.unique(coding.owners[estimate.columns[estimate.infinite]]).tolist()
    if not terms:
        if not estimate.deviance and model.data.y.ndim == 1:
            notes.warn("The fit is exact: a possible leak.")
        return
    empty = np.zeros(len(coding.names), dtype=bool)
    suspects = terms[:MOST_SUSPECTS] if not estimate.deviance else []
    alone = [coding.names[term] for term in suspects if not model.refit(toggled(empty, term)).high]
    names = listing(alone or [coding.names[term] for term in terms])
    subject = f"{names} alone" if alone else names if len(terms) == 1 else f"the combination of {names}"
    running = estimate.columns[estimate.infinite]
    if not alone and (coding.widths[coding.owners[running]] > 1).any():
        subject += f" (at {listing(map(coding.column_names().__getitem__, running.tolist()), most=4)})"
    notes.warn(
        f"{'Likely' if alone else 'Possible'} leak: {subject} {model.family.divergence}, so there is no finite "
        "estimate and the coefficient shown is unreliable; exclude it if it derives from the target, or merge "
        "rare levels."
    )
