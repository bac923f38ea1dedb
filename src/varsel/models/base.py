"""What a family and its model promise to criteria and searches."""

from __future__ import annotations

from abc import ABC, abstractmethod
from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from typing import Any, ClassVar, Literal, NamedTuple, TypeAlias

import numpy as np

from varsel.arrays import Floats, Ints, Mask, Subset
from varsel.data.dataset import Dataset
from varsel.data.roles import Response
from varsel.data.rows import numbers_of
from varsel.notes import Notes
from varsel.watch import Watch

Output: TypeAlias = Literal["linear", "values", "probabilities", "labels", "ranks"]
"""Kinds of prediction: linear predictors, means, class probabilities, numbers of classes, or an order of the rows."""

REPORTED_PRECISION = 1e-9
"""A deviance whose bounds are this close, relatively, is good enough to show."""


class Fit(NamedTuple):
    """Bounds on one model's deviance, and its number of estimable coefficients."""

    low: float
    high: float
    rank: int

    @property
    def deviance(self) -> float:
        return (self.low + self.high) / 2


@dataclass(slots=True)
class Fits:
    """The models that lie one move away: each adds one of `terms`, or drops it if it is in.

    `bounds` (2, m) encloses each deviance. Where `final`, it is as narrow as rounding allows and `rank` is sure.
    """

    terms: Ints
    bounds: Floats
    rank: Ints
    final: Mask

    @classmethod
    def unknown(cls, terms: Ints, rank: Ints) -> Fits:
        bounds = np.zeros((2, len(terms)))
        bounds[1] = np.inf
        return cls(terms, bounds, rank, np.zeros(len(terms), dtype=bool))

    def update(self, where: Ints | Mask, other: Fits) -> None:
        self.bounds[:, where], self.rank[where], self.final[where] = other.bounds, other.rank, other.final

    def is_precise(self) -> Mask:
        return np.asarray(self.final | (self.bounds[0] >= (1 - REPORTED_PRECISION) * self.bounds[1]))

    def fit(self, i: int) -> Fit:
        return Fit(self.bounds.item(0, i), self.bounds.item(1, i), self.rank.item(i))


class Baseline(NamedTuple):
    """The steps of the cumulative hazard for a linear predictor of `centre`; times ascend within each stratum."""

    centre: float
    strata: Ints
    times: Floats
    log_steps: Floats


@dataclass(frozen=True)
class Estimate:
    """A fitted model. `coefficients` has the intercept first, if there is one, and then follows `columns`.

    With several classes it has a column for each after the first, and `covariance` follows it row by row.
    """

    columns: Ints
    coefficients: Floats
    covariance: Floats
    deviance: float
    loglik: float
    residual_df: float
    """The degrees of freedom of its t tests; infinite where they are z tests."""
    statistics: dict[str, float] = field(default_factory=dict)
    infinite: list[int] = field(default_factory=list)
    """The places in `columns` whose estimates grow without end."""
    baseline: Baseline | None = None
    learner: Any = None
    """The fitted estimator, where a learner stands in for a family."""
    infinite_intercept: bool = False
    """As when it is a factor's reference level that has no events."""

    @property
    def _first_slope(self) -> int:
        return len(self.coefficients) - len(self.columns)

    def is_infinite(self) -> Mask:
        """For each of `coefficients`."""
        flags = np.zeros(self.coefficients.shape, dtype=bool)
        flags[: self._first_slope] = self.infinite_intercept
        flags[self._first_slope :][self.infinite] = True
        return flags

    def finite_coefficients(self) -> Floats:
        """With NaN for an infinite one."""
        return np.where(self.is_infinite(), np.nan, self.coefficients)

    def linear_predictor(self, X: Floats, offset: Floats | None = None) -> Floats:
        """`X` has a column for each of `columns`."""
        eta = X @ self.coefficients[self._first_slope :] + self.coefficients[: self._first_slope].sum(axis=0)
        return np.asarray(eta if offset is None else eta + offset)


class Model(ABC):
    """A family or a learner, on one set of rows."""

    def __init__(self, data: Dataset) -> None:
        self.data = data

    @property
    @abstractmethod
    def kind(self) -> Family:
        """The family that made it."""

    @abstractmethod
    def estimate(self, subset: Subset) -> Estimate: ...

    def predictions(self, subset: Subset, estimate: Estimate, rows: Dataset, needs: Output) -> Floats:
        """For other rows of the same data."""
        kind, coding = self.kind, rows.coding
        X = rows.with_terms(coding.names_of(subset)).X[:, coding.columns(subset).searchsorted(estimate.columns)]
        eta = estimate.linear_predictor(X, rows.offset)
        if needs in ("linear", "ranks"):
            return np.asarray(eta if needs == "linear" else eta.reshape(len(X), -1)[:, 0])
        means = kind.mean(eta)
        probabilities = np.column_stack([1 - means, means]) if means.ndim == 1 else means
        return (
            means if needs == "values" else probabilities if needs == "probabilities" else probabilities.argmax(1) * 1.0
        )

    @abstractmethod
    def diagnose(self, subset: Subset, estimate: Estimate, notes: Notes) -> None:
        """Say what the user should know about the chosen model and the candidates."""


class Regression(Model):
    """The fits of one family to one set of rows. Refitting is the general answer; `screen` may give a faster one."""

    refits_at_once: int
    """How many moves are worth refitting together before the bounds are looked at again."""
    tests: tuple[str, ...]
    """The tests that apply, the default first."""
    models_per_second = 1e3
    """Roughly how many additions it scores."""
    unranked_parameters: int = 0
    """Estimated parameters that the rank leaves out, such as a variance."""

    def __init__(self, data: Dataset) -> None:
        super().__init__(data)
        self.n: float = data.n
        """The sample size of BIC and AICc."""
        self.max_rank = data.n - 1
        """One residual degree of freedom always remains."""

    @abstractmethod
    def refit(self, subset: Subset) -> Fit:
        """The fit as accurately as arithmetic allows."""

    def fit(self, subset: Subset) -> Fit:
        """The fit to the reported precision."""
        return self.refit(subset)

    @abstractmethod
    def refit_moves(self, subset: Subset, terms: Ints) -> Fits:
        """Narrower bounds for these moves. Asked often enough, they become final."""

    @abstractmethod
    def screen(self, subset: Subset, terms: Ints) -> Fits:
        """Cheap bounds for all these moves."""

    def shortlist(self, subset: Subset, terms: Ints, watch: Watch) -> Fits:
        """As `screen`, but a move may be left out if another to the same rank surely fits better."""
        return self.screen(subset, terms)

    def leaders(self, subset: Subset, terms: Ints) -> list[tuple[int, Fit]] | None:
        """The best removal and the best addition, to the reported precision, if they surely beat all their like."""
        return None

    def swappable(self, subset: Subset, terms: Ints) -> Mask:
        """For terms in the model: False if surely no other term in its place gives a lower deviance or rank."""
        return np.ones(len(terms), dtype=bool)

    @abstractmethod
    def misfit(self, deviance: Floats) -> Floats:
        """The part of AIC that measures fit, as R's `extractAIC` has it. It rises with the deviance."""

    def chi_squares(self, test: str, subset: Subset, terms: Ints) -> tuple[Floats, Ints] | None:
        """The Wald or score statistics of these moves and their degrees of freedom, unless deviances give them."""
        return None

    @abstractmethod
    def aliased_terms(self, terms: Ints) -> list[int]:
        """Those that add nothing to the terms before them."""

    def is_irredundant(self, subset: Subset, first: Subset) -> bool:
        """Whether no term beyond the `first` ones is aliased with those before it."""
        later = (subset & ~first).nonzero()[0]
        return not len(later) or bool(first[self.aliased_terms(np.append(first.nonzero()[0], later))].all())


class Family(ABC):
    """A kind of regression. An instance holds what it learned about the target, such as its classes."""

    name: ClassVar[str]
    title: str
    ratio: ClassVar[str | None] = None
    """What the exponential of a coefficient is called."""
    has_intercept: ClassVar[bool] = True
    has_classes: ClassVar[bool] = False
    """Whether it has a linear predictor for each of `classes` but the first."""
    takes_event: ClassVar[bool] = False
    event: Any = None
    classes: Sequence[Any] = ()

    @property
    def compared_classes(self) -> list[Any]:
        """The classes that have coefficients of their own, against the first."""
        return list(self.classes[1:]) if self.has_classes else []

    @abstractmethod
    def encode(self, response: Response, data: Dataset, event: Any, notes: Notes) -> Dataset:
        """The data with this target as `y`, or an error if the target does not suit the family."""

    @property
    def is_classifier(self) -> bool:
        """Whether `y` holds the numbers of classes, from 0. Successes and failures do not count."""
        return False

    def recode(self, response: Response, data: Dataset) -> Dataset:
        """As `encode`, for further rows of a target that it has already seen."""
        return replace(data, y=numbers_of(response.columns[0], "the target", data.table))

    def observed(self, rows: Dataset) -> tuple[Floats, Floats]:
        """What predictions are compared with, and the weight of each row."""
        return rows.y, np.ones(len(rows.y)) if rows.w is None else rows.w

    def strata_for_folds(self, rows: Dataset) -> Ints | None:
        """The classes that folds should balance."""
        return rows.y.astype(np.intp) if self.is_classifier else None

    @abstractmethod
    def model(self, data: Dataset) -> Model: ...

    @abstractmethod
    def mean(self, eta: Floats) -> Floats:
        """The prediction for a linear predictor."""
