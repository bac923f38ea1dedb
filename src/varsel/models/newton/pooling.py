"""Bounds for additions that have none of their own: no candidate alone fits better than it does beside others."""

from typing import TYPE_CHECKING

import numpy as np

from varsel.arrays import Floats, Ints, Subset, toggled
from varsel.watch import Watch

if TYPE_CHECKING:
    from varsel.models.newton.model import NewtonModel

MOST_POOLED = 48
ROWS_PER_COLUMN = 6
"""With fewer, a fit runs away, and takes long to do so."""
SHARE = 0.6
"""Of the leader's gain, for a pool's score statistics to add up to. The rest allows for their errors."""


def pooled_bounds(
    model: "NewtonModel", subset: Subset, terms: Ints, statistics: Floats, gain: float, watch: Watch
) -> Floats:
    """Lower bounds on the deviances after adding each term, or 0. The pools are meant to gain less than `gain`.

    The score `statistics` only decide which terms share a fit, so they cannot make a bound wrong.
    """
    design, current, bounds = model.design, model.solved(subset), np.zeros(len(terms))
    room = min(MOST_POOLED, int(model.n) // (ROWS_PER_COLUMN * design.K) - len(current.columns))
    order = statistics.argsort(kind="stable")
    totals, widths = np.append(0, statistics[order].cumsum()), np.append(0, design.widths[terms[order]].cumsum())
    first, enough = 0, current.fit().high - 0.99 * gain
    while True:
        last = min(totals.searchsorted(totals[first] + SHARE * gain), widths.searchsorted(widths[first] + room + 1)) - 1
        if last - first < 2:
            return bounds
        watch.tick()
        pool, first = order[first:last], last
        fit = model.started(design.columns(toggled(subset, terms[pool])), current, terms[pool].tolist())
        while not (fit.done or fit.fit().low > enough):
            (fit,) = model.advance([fit])
        bounds[pool] = 0 if fit.failed else fit.fit().low
