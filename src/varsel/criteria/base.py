"""What a criterion promises to searches."""

from __future__ import annotations

import math
from abc import ABC, abstractmethod
from collections.abc import Sequence
from typing import ClassVar, NamedTuple

import numpy as np

from varsel.arrays import Floats, Ints, Mask, Subset, size_of
from varsel.models.base import Model, Regression
from varsel.notes import Notes
from varsel.watch import Watch


class Rating(NamedTuple):
    """A model's loss, which is its score signed so that lower is better, and the rounding error of that."""

    loss: float
    slack: float = 0.0
    deviance: float = math.nan

    @classmethod
    def between(cls, low: float, high: float, deviance: float) -> Rating:
        return cls(low, 0.0, deviance) if math.isinf(low) else cls((low + high) / 2, (high - low) / 2, deviance)

    def beats(self, other: Rating) -> bool:
        return self.loss + self.slack < other.loss - other.slack


class Move(NamedTuple):
    """Adding or dropping a term, and the rating of the model that results."""

    term: int
    rating: Rating
    p_value: float | None = None


class Judge(ABC):
    """Says which move is best from a model, and whether it is worth taking."""

    models_per_second: float = 1e4
    """Roughly, to refuse an enumeration that would never end."""

    @abstractmethod
    def rate(self, subset: Subset) -> Rating: ...

    def rate_afresh(self, subset: Subset) -> Rating:
        """As accurately as possible, and the same whatever was asked before."""
        return self.rate(subset)

    def allows(self, subset: Subset, first: Subset) -> bool:
        """Whether each term beyond the `first` ones brings something of its own."""
        return True

    @abstractmethod
    def best(self, subset: Subset, terms: Ints, forced: bool = False) -> Move | None:
        """The best possible move of one of these terms, if it is worth taking or `forced`."""

    def move(self, subset: Subset, term: int) -> Move | None:
        """This move, for better or worse; None if it is impossible."""
        return self.best(subset, np.array([term]), forced=True)

    @abstractmethod
    def worthwhile(self, subset: Subset, terms: Ints) -> Mask:
        """Whether each of these terms, none of them in the model, would be worth adding."""

    def report(self, notes: Notes) -> None:  # noqa: B027
        """Say what went wrong on the way."""

    @abstractmethod
    def table(self, subset: Subset, terms: Ints) -> dict[str, Floats]:
        """Columns that describe every move: "loss", and any of "df", "deviance" and "log_p". NaN if impossible."""


class Objective(Judge):
    """A judge whose ratings alone decide, so that any two models can be compared."""

    price = 0.0
    """The least gain that is worth a term."""
    is_patient = False
    """Whether small models often lose to no model at all, so that a forward search must walk on."""

    def rate_many(self, subsets: Sequence[Subset]) -> list[Rating]:
        return list(map(self.rate, subsets))

    def worthwhile(self, subset: Subset, terms: Ints) -> Mask:
        current = self.rate(subset)
        gain = current.loss - self.table(subset, terms)["loss"]
        return gain >= self.price if self.price else gain > 2 * current.slack

    def swappable(self, subset: Subset, terms: Ints) -> Mask:
        """For terms in the model: False if surely no other term in its place gives a better one."""
        return np.ones(len(terms), dtype=bool)

    def prefers(self, subset: Subset, rating: Rating, other: Subset, others_rating: Rating) -> bool:
        """Whether the first model is the better once each term has paid its price; on a tie, whether it is smaller."""
        extra = size_of(subset) - size_of(other)
        priced = Rating(rating.loss + self.price * extra, rating.slack)
        return not others_rating.beats(priced) if extra < 0 else priced.beats(others_rating)


class Criterion(ABC):
    name: ClassVar[str]
    greater_is_better: ClassVar[bool] = False
    judges_by: ClassVar[type] = Objective
    fits_models: ClassVar[bool] = True
    """If not, a model need not be estimable to have a score."""
    sees_rows: ClassVar[bool] = True
    """If not, it cannot be repeated on a resample."""
    takes_rows_as_independent: ClassVar[bool] = True

    @property
    def sign(self) -> int:
        """A score times this is a loss, and a loss times this a score."""
        return -1 if self.greater_is_better else 1

    @property
    def label(self) -> str:
        """What the score is called in a table."""
        return self.name.upper()

    def describe(self, model: Model) -> str:
        return self.label

    @abstractmethod
    def judge(self, model: Model, watch: Watch) -> Judge: ...

    def seeded(self, seed: int) -> Criterion:
        return self

    def objection(self, model: Model) -> str | None:
        """Why it has no meaning for this model, as a clause; None if it has one. It is asked before `judge`."""
        return None

    def most_terms(self, model: Model) -> int | None:
        """The size beyond which the criterion is not to be trusted."""
        return None


class LikelihoodCriterion(Criterion):
    """A criterion for families only."""

    def objection(self, model: Model) -> str | None:
        if isinstance(model, Regression):
            return None
        return f"criterion={self.name!r} needs a likelihood, which a learner lacks"

    def regression(self, model: Model) -> Regression:
        assert isinstance(model, Regression)
        return model


def first_best(subset: Subset, terms: Ints, loss: Floats, rank: Ints) -> int:
    """The place of the best move, given bounds (2, m) on the losses.

    A tie goes to the smaller model, then to the one with the earlier column.
    """
    tied = (loss[0] <= loss[1].min()).nonzero()[0]
    if len(tied) == 1:
        return int(tied[0])
    adding = ~subset[terms[tied]]
    return int(tied[np.lexsort((np.where(adding, terms[tied], -terms[tied]), adding, rank[tied]))[0]])


def is_worth(move: Move, subset: Subset, current: Rating) -> bool:
    """A term must earn its place: on a tie it stays out, or leaves."""
    return not current.beats(move.rating) if subset[move.term] else move.rating.beats(current)
