"""From a converged fit to coefficients, their covariance, and which of them are infinite."""

import copy
import math
from typing import TYPE_CHECKING

import numpy as np

from varsel.arrays import Ints, Mask
from varsel.errors import InputError
from varsel.models.base import Estimate
from varsel.models.newton.design import Block
from varsel.models.newton.solver import Newton, Point, evaluate

if TYPE_CHECKING:
    from varsel.models.newton.model import NewtonModel

POLISHING_STEPS = 3
RUNNING = 1e-2
"""A step this long in a linear predictor, once the deviance has settled, belongs to an infinite coefficient."""


def polished(fit: Newton) -> tuple[Newton, Mask]:
    """A few steps more, and the columns whose coefficients run away: their steps stay long, while others vanish."""
    fit, reach = copy.copy(fit), fit.design.reach[fit.columns]
    for _ in range(POLISHING_STEPS):
        lengths = np.abs(fit.original(fit.point.step)).max(axis=1) * reach
        if lengths.max(initial=0) < 1e-9:
            break
        fit.receive(evaluate([fit])[0])
    lengths = np.abs(fit.original(fit.point.step)).max(axis=1) * reach
    fit.trial = fit.point.beta, fit.point.shape
    return fit, lengths > max(RUNNING, 1e-3 * lengths.max(initial=0))


def expected_point(fit: Newton) -> Point:
    """The fit's trial point, seen with the expected information and a fixed shape."""
    (sums,) = evaluate([fit], expected=True)
    sums.scalars[2:] = 0
    return fit.point_of(sums)


def pearson_dispersion(fit: Newton) -> float:
    def chi_square(block: Block) -> float:
        local = block.likelihood.expected(block.predictors(fit.rows(block), fit.point.beta), fit.point.shape)
        return float(np.sum(local.residuals**2 / local.weights, where=local.weights > 0))

    df = fit.design.data.n - fit.rank
    return fit.design.total(chi_square, float.__add__) / df if df > 0 else math.nan


def estimate(model: "NewtonModel", fit: Newton) -> Estimate:
    if fit.failed:
        raise InputError("The fit did not converge; look for extreme values in the columns and the offset.")
    design, family, deviance = model.design, model.family, fit.fit().deviance
    fit, runaway = polished(fit)
    at, first = expected_point(fit), int(design.intercept)
    to_original = fit.original(np.eye(len(fit.columns)))
    to_original[:first] -= design.shift[fit.columns] @ to_original
    coefficients = to_original @ at.beta
    for_each_class = np.kron(to_original, np.eye(design.K))
    covariance = np.asarray(for_each_class @ at.inverse @ for_each_class.T, dtype=float)
    statistics = {"theta": math.exp(at.shape)} if family.has_shape else {}
    if family.has_dispersion or family.overdispersion_remedy(model.data):
        statistics["dispersion"] = pearson_dispersion(fit)
    if family.has_dispersion:
        covariance *= statistics["dispersion"]
    loglik = family.has_dispersion - float(model.misfit(np.array(deviance))) / 2
    # The design is shifted, so the fit's own constant may settle while the intercept runs, or the reverse.
    intercept_step = np.abs(to_original[:first] @ fit.point.step).max(initial=0)
    columns: Ints = fit.columns[first:] - 1
    return Estimate(
        columns,
        coefficients if family.has_classes else coefficients[:, 0],
        covariance,
        deviance,
        loglik,
        model.data.n - fit.rank if family.has_dispersion else math.inf,
        statistics,
        runaway[first:].nonzero()[0].tolist(),
        infinite_intercept=bool(runaway.any() and intercept_step > RUNNING),
    )
