"""Ridge regression of all the columns, as the yardstick where the full model does not fit."""

import math
from dataclasses import replace

import numpy as np

from varsel.arrays import Floats
from varsel.data.coding import Coding
from varsel.data.table import Table
from varsel.models.base import Estimate, Regression
from varsel.models.linear.moments import target_of
from varsel.models.newton.model import NewtonModel
from varsel.models.newton.solver import Newton, cold_start, evaluate

PENALTIES = 10.0 ** np.arange(2, -4.1, -0.5)
"""In units of the information of the leading principal component, strongest first."""


def ridge_estimate(model: Regression) -> Estimate:
    """On standardised columns, with the penalty that maximises the marginal likelihood."""
    data, centred = model.data, model.data.coding.intercept
    w = np.ones(len(data.y)) if data.w is None else data.w
    X = data.coding.matrix(data.table)
    means = w @ X / w.sum() * centred
    Z = X - means
    sizes = np.sqrt(w @ Z**2)
    scale = np.divide(1, sizes, out=np.zeros_like(sizes), where=sizes > 1e-12 * np.abs(means) * np.sqrt(w.sum()))
    loadings = _principal_axes(Z * scale * np.sqrt(w)[:, None]) * scale[:, None]
    table = Table(Z @ loadings)
    components = replace(data, table=table, coding=Coding(table.names, {}, {}, centred))
    if isinstance(model, NewtonModel):
        beta = _by_newton(model.family.model(components))
    else:
        beta = _least_squares(table.numbers(table.names), target_of(data), w, centred)[:, None]
    first = int(centred and model.kind.has_intercept)
    slopes = loadings @ beta[first:]
    coefficients = np.vstack([beta[:first] - means @ slopes, slopes])
    coefficients = coefficients if model.kind.has_classes else coefficients[:, 0]
    return Estimate(np.arange(len(means)), coefficients, np.zeros((0, 0)), math.nan, math.nan, math.nan)


def _principal_axes(A: Floats) -> Floats:
    """From the smaller of its two products. The axes that this loses to rounding are far below any penalty."""
    is_wide = A.shape[1] > len(A)
    values, vectors = np.linalg.eigh(A @ A.T if is_wide else A.T @ A)
    real = values > 1e-10 * values.max(initial=0)
    return np.asarray(A.T @ (vectors[:, real] / np.sqrt(values[real])) if is_wide else vectors[:, real])


def _least_squares(scores: Floats, y: Floats, w: Floats, centred: bool) -> Floats:
    mean = w @ y / w.sum() * centred
    squares, products = w @ scores**2, (w * (y - mean)) @ scores
    penalties = squares.max(initial=1) * PENALTIES[:, None]
    rss = np.maximum(w @ (y - mean) ** 2 - (products**2 / (squares + penalties)).sum(axis=1), 1e-300)
    best = ((len(y) - centred) * np.log(rss) + np.log1p(squares / penalties).sum(axis=1)).argmin()
    return np.append([mean] * centred, products / (squares + penalties[best]))


def _by_newton(model: object) -> Floats:
    assert isinstance(model, NewtonModel)
    design = model.design
    columns = np.arange(1 - design.intercept, len(design.shift))
    fit = Newton(design, columns, cold_start(design, columns), model.null.point.shape, math.inf)
    penalised = (columns > 0).repeat(design.K)
    (sums,) = evaluate([fit])
    unit, best, least = sums.information.diagonal()[penalised].max(initial=1), fit.trial[0], math.inf
    for penalty in unit * PENALTIES:
        # Each penalty starts from the last one's solution, so a few full steps are enough.
        for _ in range(4):
            (beta, shape), H = fit.trial, sums.information + np.diag(penalty * penalised)
            step = np.linalg.solve(H, sums.gradient.ravel() - penalty * penalised * beta.ravel())
            fit.trial = beta + step.reshape(beta.shape), shape
            (sums,) = evaluate([fit])
        shrunk = sums.scalars[0] + penalty * (penalised @ fit.trial[0].ravel() ** 2)
        loss = float(model.misfit(np.array(shrunk))) + np.linalg.slogdet(H)[1] - penalised.sum() * math.log(penalty)
        if not loss < least:
            break
        best, least = fit.trial[0].copy(), loss
    best[: design.intercept] -= design.shift[columns] @ best
    return best
