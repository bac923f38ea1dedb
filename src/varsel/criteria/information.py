"""Information criteria, on the scale of R's `extractAIC`."""

import math
from dataclasses import dataclass

import numpy as np

from varsel.arrays import Floats, Ints
from varsel.criteria.penalised import Loss, Penalised
from varsel.errors import require_number
from varsel.models.base import Model, Regression


def _penalised(model: Regression, k: float) -> Loss:
    return lambda deviance, rank, size: model.misfit(deviance) + k * rank


@dataclass(frozen=True)
class Penalty(Penalised):
    """Minus twice the log-likelihood plus `k` for each coefficient, as in R's `step(k=)`."""

    k: float
    name = "penalty"

    def __post_init__(self) -> None:
        require_number("The penalty k", self.k, least=0)

    @property
    def label(self) -> str:
        return f"AIC(k={self.k:g})"

    def loss(self, model: Regression) -> Loss:
        return _penalised(model, self.k)


@dataclass(frozen=True)
class AIC(Penalised):
    """Akaike's criterion: a penalty of 2 for each coefficient."""

    name = "aic"

    def loss(self, model: Regression) -> Loss:
        return _penalised(model, 2.0)


@dataclass(frozen=True)
class BIC(Penalised):
    """Schwarz's criterion: a penalty of log n for each coefficient."""

    name = "bic"

    def loss(self, model: Regression) -> Loss:
        return _penalised(model, math.log(model.n))


@dataclass(frozen=True)
class AICc(Penalised):
    """AIC with Hurvich and Tsai's correction for small samples."""

    name = "aicc"
    label = "AICc"

    def loss(self, model: Regression) -> Loss:
        def aicc(deviance: Floats, rank: Ints | np.intp, size: Ints | np.intp) -> Floats:
            K = rank + model.unranked_parameters
            room = model.n - K - 1
            return np.where(room > 0, model.misfit(deviance) + 2 * rank + 2 * K * (K + 1) / room, np.inf)

        return aicc


@dataclass(frozen=True)
class EBIC(Penalised):
    """Chen and Chen's extended BIC, BIC + 2 gamma log C(P, k) for k of P terms, for many candidates."""

    gamma: float = 1.0
    name = "ebic"

    def __post_init__(self) -> None:
        require_number("gamma", self.gamma, least=0)

    def loss(self, model: Regression) -> Loss:
        bic, P = BIC().loss(model), len(model.data.coding.names)
        k = np.arange(1, P + 1)
        for_the_search = 2 * self.gamma * np.append(0, np.log((P - k + 1) / k).cumsum())
        return lambda deviance, rank, size: bic(deviance, rank, size) + for_the_search[size]

    def most_terms(self, model: Model) -> int:
        # The extra penalty fades towards the full model, where the likelihood runs away.
        return int(model.data.n / math.log(max(model.data.n, 2)))
