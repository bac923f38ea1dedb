"""Criteria that only the linear model has."""

from dataclasses import dataclass

import numpy as np

from varsel.arrays import Floats, Ints, Subset
from varsel.criteria.base import Criterion, Move, Objective, Rating, first_best, is_worth
from varsel.criteria.contest import all_moves
from varsel.criteria.penalised import Loss, Penalised
from varsel.errors import InputError
from varsel.models.base import Model, Regression
from varsel.models.linear.model import LinearModel
from varsel.models.linear.press import press, press_after
from varsel.watch import Watch

PRESS_ROUNDING = 1e-10


class _LeastSquares(Criterion):
    def objection(self, model: Model) -> str | None:
        return None if isinstance(model, LinearModel) else f"criterion={self.name!r} needs family='gaussian'"

    def linear(self, model: Model) -> LinearModel:
        assert isinstance(model, LinearModel)
        return model


@dataclass(frozen=True)
class Cp(_LeastSquares, Penalised):
    """Mallows' Cp, with the variance of the largest model."""

    name = "cp"
    label = "Cp"

    def loss(self, model: Regression) -> Loss:
        if not (variance := self.linear(model).full_variance()):
            raise InputError(
                f"Cp needs the full model's residual variance, but it fits the {model.data.n:,} rows exactly; "
                "use criterion='bic' or 'ebic'."
            )
        return lambda rss, rank, size: rss / variance - model.n + 2 * rank


@dataclass(frozen=True)
class AdjustedR2(_LeastSquares, Penalised):
    """Adjusted R squared."""

    name = "adjr2"
    label = "adjusted R2"
    greater_is_better = True

    def loss(self, model: Regression) -> Loss:
        variance = self.linear(model).tss / (model.n - model.data.coding.intercept)
        return lambda rss, rank, size: rss / np.maximum(model.n - rank, 1) / variance - 1


@dataclass(frozen=True)
class Press(_LeastSquares):
    """Allen's PRESS: the sum of squared leave-one-out errors."""

    name = "press"

    def judge(self, model: Model, watch: Watch) -> Objective:
        return _PressObjective(self.linear(model))


class _PressObjective(Objective):
    def __init__(self, model: LinearModel) -> None:
        self.model = model

    def rate(self, subset: Subset) -> Rating:
        fit = self.model.fit(subset)
        low, high = _bounds(np.array([press(self.model, subset)]), np.array([fit[:2]]).T)[:, 0]
        return Rating.between(low, high, fit.deviance)

    def allows(self, subset: Subset, first: Subset) -> bool:
        return self.model.is_irredundant(subset, first)

    def best(self, subset: Subset, terms: Ints, forced: bool = False) -> Move | None:
        _, fits = all_moves(self.model, subset, terms)
        values, rss = np.full(len(terms), np.inf), np.nan_to_num(fits.bounds[0], nan=np.inf)
        # No PRESS is below its RSS, so the move with the least RSS rules out most others.
        leader = rss.argmin(keepdims=True)
        values[leader] = press_after(self.model, subset, terms[leader])
        rivals = rss <= (1 + 1e-6) * values[leader]
        rivals[leader] = False
        values[rivals] = press_after(self.model, subset, terms[rivals])
        loss = _bounds(values, fits.bounds)
        loss[np.isnan(loss)] = np.inf
        if not np.isfinite(loss).any():
            return None
        i = first_best(subset, terms, loss, fits.rank)
        move = Move(int(terms[i]), Rating.between(loss[0, i], loss[1, i], fits.fit(i).deviance))
        return move if forced or is_worth(move, subset, self.rate(subset)) else None

    def table(self, subset: Subset, terms: Ints) -> dict[str, Floats]:
        current, fits = all_moves(self.model, subset, terms)
        loss = _bounds(press_after(self.model, subset, terms), fits.bounds).mean(axis=0)
        return {
            "df": np.abs(fits.rank - current.rank).astype(float),
            "deviance": fits.bounds.mean(axis=0),
            "loss": loss,
        }


def _bounds(values: Floats, rss: Floats) -> Floats:
    """PRESS is as uncertain as the RSS, relatively, and is 0 for an exact fit."""
    relative = np.where(rss[1] == 0, 0, rss / rss.mean(axis=0)) * [[1 - PRESS_ROUNDING], [1 + PRESS_ROUNDING]]
    return np.where(np.isinf(values), values, values * relative)
