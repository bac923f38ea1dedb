"""Finding the best move from bounds, refitting only the moves that could still win."""

import math
from collections.abc import Callable

import numpy as np

from varsel.arrays import Floats, Ints, Mask, Subset
from varsel.criteria.base import first_best
from varsel.models.base import REPORTED_PRECISION, Fit, Fits, Regression
from varsel.watch import Watch

MOST_AT_ONCE = 64
NO_BAR = (math.inf, math.inf)


def can_add(model: Regression, current: Fit, rank: "Ints | int") -> "Mask | bool":
    """False for an addition that brings no degree of freedom, leaves none, or follows an exact fit."""
    allowed: Mask | bool = (rank > current.rank) & (rank <= model.max_rank) & (current.high > 0)
    return allowed


def possible(model: Regression, subset: Subset, current: Fit, fits: Fits) -> Mask:
    return np.asarray((subset[fits.terms] | can_add(model, current, fits.rank)) & ~np.isnan(fits.bounds[0]))


def _if_possible(loss: Floats, model: Regression, subset: Subset, current: Fit, fits: Fits) -> Floats:
    """The bounds on the losses, overwritten with infinity for the moves that are surely impossible."""
    if fits.final.any() or fits.rank.max() > model.max_rank or fits.bounds[1].max() == np.inf:
        # Until a move has finite bounds its rank is a guess, so it is ruled out only by a refit.
        unsure = ~fits.final & (fits.bounds[1] == np.inf)
        loss[0, unsure] = -np.inf
        loss[:, ~possible(model, subset, current, fits) & ~unsure] = np.inf
    return loss


def contest(
    model: Regression,
    subset: Subset,
    terms: Ints,
    loss_of: Callable[[Fit, Fits], Floats],
    bar: tuple[float, float],
    watch: Watch,
) -> tuple[int, Fit, Floats] | None:
    """The winning term, its fit and the bounds on its loss; None if no loss can be as low as the `bar`.

    `loss_of` maps the current fit and the moves' bounds to bounds (2, m) on their losses. The winner is refitted
    if it is too close to the bar to call.
    """
    current = model.fit(subset)
    if current.high == 0:
        terms = terms[subset[terms]]
    if not len(terms):
        return None
    fits = model.shortlist(subset, terms, watch)
    while True:
        loss = _if_possible(loss_of(current, fits), model, subset, current, fits)
        live = (loss[0] <= min(loss[1].min(), bar[1], np.finfo(float).max)).nonzero()[0]
        if len(live) == 1:
            i = int(live[0])
            fit = fits.fit(i)
            if fits.final[i] or (loss[1, i] < bar[0] and fit.low >= (1 - REPORTED_PRECISION) * fit.high):
                return fits.terms.item(i), fit, loss[:, i]
        if not len(live):
            return None
        rough = live[~fits.final[live]]
        if not len(rough):
            i = int(live[first_best(subset, fits.terms[live], loss[:, live], fits.rank[live])])
            return fits.terms.item(i), fits.fit(i), loss[:, i]
        watch.tick()
        # A move with no lower bound at all must be refitted whatever the others give.
        unbounded = rough[fits.bounds[0, rough] == 0][:MOST_AT_ONCE]
        likeliest = rough[loss[0, rough].argsort(kind="stable")[: model.refits_at_once]]
        rough = unbounded if len(unbounded) > len(likeliest) else likeliest
        fits.update(rough, model.refit_moves(subset, fits.terms[rough]))


def sift(
    model: Regression, subset: Subset, terms: Ints, loss_of: Callable[[Fit, Fits], Floats], bar: float, watch: Watch
) -> Mask:
    """Whether each addition has a loss below the `bar`. Only those whose bounds lie on both sides are refitted."""
    current, below = model.fit(subset), np.zeros(len(terms), dtype=bool)

    def undecided(places: Ints, fits: Fits) -> Ints:
        low, high = _if_possible(loss_of(current, fits), model, subset, current, fits)
        below[places] = high < bar
        return np.asarray(places[(low < bar) & ~(high < bar) & ~fits.final])

    if current.high > 0 and len(terms):
        rough = undecided(np.arange(len(terms)), model.screen(subset, terms))
        while len(rough):
            watch.tick()
            now, later = np.split(rough, [max(MOST_AT_ONCE, model.refits_at_once)])
            rough = np.append(undecided(now, model.refit_moves(subset, terms[now])), later)
    return below


def all_moves(model: Regression, subset: Subset, terms: Ints) -> tuple[Fit, Fits]:
    """The current fit and every move's, to the reported precision; NaN for an impossible move."""
    current, fits = model.fit(subset), model.screen(subset, terms)
    while (rough := ~fits.is_precise()).any():
        fits.update(rough, model.refit_moves(subset, terms[rough]))
    fits.bounds[:, ~possible(model, subset, current, fits)] = np.nan
    return current, fits
