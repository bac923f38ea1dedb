"""The Newton step of every addition and removal at once, and the bounds that follow (docs/bounds.md)."""

from typing import NamedTuple

import numpy as np

from varsel.arrays import EPS, Floats, Ints, Mask
from varsel.models.newton.design import ILL_CONDITIONED, Block
from varsel.models.newton.likelihood import tiles
from varsel.models.newton.solver import Newton, Point, most_gain

FAR, MANY = 0.9, 8
"""A pass for the true spreads pays if this many steps may go this far."""


class Steps(NamedTuple):
    """For m terms of q columns each: the score or Wald statistic, and the step that it belongs to."""

    columns: Ints
    """(m, q)"""
    statistic: Floats
    shared: Floats
    """(m, k, K): the change in the current coefficients."""
    own: Floats
    """(m, q, K): the new coefficients. A removal has none."""
    sure: Mask
    """False where the term may be aliased with the model."""
    change: Floats
    """A lower bound on the change in deviance."""


def additions(fit: Newton, at: Point, columns: Ints, expected: bool = False) -> Steps:
    design, (m, q) = fit.design, columns.shape
    K, size = design.K, fit.rank

    def sums(block: Block) -> list[Floats]:
        A, n = fit.rows(block), block.X.shape[1]
        local = (block.likelihood.expected if expected else block.likelihood.at)(block.predictors(A, at.beta), at.shape)
        model_means, weighted = local.all_means(A), local.weighted(A)
        del A
        gradient, cross, within = np.empty((m, q * K)), np.empty((m, size, q * K)), np.empty((m, q * K, q * K))
        for chunk in tiles(m, n * q, least=max(min(16, len(block.X) // 10) // q, 1)):
            X = block.X[columns[chunk].ravel()]
            count = len(X) // q
            gradient[chunk] = local.gradient(X).reshape(count, -1)
            cross[chunk] = local.spread_out((X @ weighted.T).reshape(count, q, size).transpose(0, 2, 1))
            M = local.all_means(X)
            if q == 1:
                own = (np.square(X, out=X) @ local.weights.T)[:, :, None]
            else:
                own = local.weighted(X).reshape(count, -1, n) @ X.reshape(count, q, n).transpose(0, 2, 1)
            within[chunk] = local.spread_out(own)
            if M is not None and model_means is not None:
                cross[chunk] -= (M @ model_means.T).reshape(count, q * K, size).transpose(0, 2, 1)
                M = M.reshape(count, q * K, -1)
                within[chunk] -= M @ M.transpose(0, 2, 1)
        return [gradient, cross, within]

    gradient, cross, within = design.total(sums, lambda a, b: list(map(np.add, a, b)))
    B = at.inverse @ cross
    gradient -= at.step.ravel() @ cross
    own, least = _solve(within - cross.transpose(0, 2, 1) @ B, gradient, within.diagonal(axis1=1, axis2=2))
    rounding = 100 * EPS * at.inflation / least
    sure = (least > 1 / ILL_CONDITIONED) & (rounding < 0.01)
    own[~sure] = 0
    statistic = np.einsum("mi,mi->m", own, gradient)
    shared = at.step - (B @ own[:, :, None]).reshape(m, -1, K)
    own = own.reshape(m, q, K)
    spread = design.spread(fit.columns, shared) + design.spread(columns, own)
    if len(far := np.flatnonzero(spread > FAR)) > MANY and not design.data.in_chunks:
        spread[far] = _spreads(fit, shared[far], columns[far], own[far])
    gain = most_gain((statistic + at.decrement) * (1 + 1e-6 + rounding), spread * (1 + rounding))
    return Steps(columns, statistic, shared, own, sure, -gain)


def _spreads(fit: Newton, shared: Floats, columns: Ints, own: Floats) -> Floats:
    """From a pass over the rows. With few rows, the bound that needs none is often several times too large."""

    def of_block(block: Block) -> Floats:
        A, (m, k, K), n = fit.rows(block), shared.shape, block.X.shape[1]
        spreads = np.empty(m)
        for chunk in tiles(m, n * K, least=1):
            changes = (shared[chunk].mT.reshape(len(own[chunk]) * K, k) @ A).reshape(-1, K, n)
            changes += np.einsum("mqk,mqn->mkn", own[chunk], block.X[columns[chunk]])
            spreads[chunk] = fit.design.spread_of(changes)
        return spreads

    return fit.design.total(of_block, np.maximum)


def removals(fit: Newton, at: Point, columns: Ints) -> Steps:
    (m, _), K = columns.shape, fit.design.K
    places = (fit.columns.searchsorted(columns)[:, :, None] * K + np.arange(K)).reshape(m, -1)
    V, b = at.inverse[places[:, :, None], places[:, None, :]], (at.beta + at.step).ravel()[places]
    multipliers, least = _solve(V, b, V.diagonal(axis1=1, axis2=2))
    wald = np.einsum("mi,mi->m", multipliers, b)
    shared = -(multipliers[:, None, :] @ at.inverse[places]).reshape(m, -1, K)
    d = np.maximum(fit.design.spread(fit.columns, shared), 1e-4)
    rise = wald * (1 - 1e-5) * 2 * (np.expm1(-d) + d) / d**2
    return Steps(columns, wald, shared, np.zeros((m, 0, K)), least > 1 / ILL_CONDITIONED, rise)


def _solve(S: Floats, u: Floats, diagonal: Floats) -> tuple[Floats, Floats]:
    """S^-1 u for a stack of matrices, and the least eigenvalue of each, once it is scaled by `diagonal`."""
    if u.shape[1] == 1:
        return u / S[:, 0], np.where(diagonal[:, 0] > 0, S[:, 0, 0] / diagonal[:, 0], 0)
    scale = np.where(diagonal > 0, diagonal, np.inf) ** -0.5
    values, vectors = np.linalg.eigh(S * scale[:, None, :] * scale[:, :, None])
    along = np.einsum("mij,mi->mj", vectors, u * scale) / values
    return scale * np.einsum("mij,mj->mi", vectors, along), values[:, 0]
