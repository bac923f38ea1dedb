"""Criteria that can only be asked what a subset scores: cross-validation, merit, a user's function."""

import math
from abc import abstractmethod
from collections.abc import Callable, Iterator, Sequence
from typing import NamedTuple, TypeAlias

import numpy as np

from varsel.arrays import Floats, Ints, Subset, size_of
from varsel.criteria.base import Move, Objective, Rating, first_best, is_worth
from varsel.criteria.subsets import Subsets
from varsel.errors import InputError, counted, listing
from varsel.models.base import Model
from varsel.notes import Notes
from varsel.watch import Watch

ROUNDING = 1e-12


class Outcome(NamedTuple):
    """Higher is better. A failure has NaN and its `error`. If not `exact`, the score is only an upper bound."""

    score: float
    exact: bool = True
    error: BaseException | str | None = None


Results: TypeAlias = tuple[Sequence[int], Sequence[Outcome]]
"""Some subsets' places among those that were asked for, and their outcomes."""


class Scored(Objective):
    """Remembers every subset's outcome, so that none is scored twice."""

    least_slack = 0.0
    """The rounding error of a score near zero."""

    def __init__(self, model: Model, watch: Watch, tol: float | None = None) -> None:
        self.names_of, self.watch, self.tol = model.data.coding.names_of, watch, tol
        self.price = tol or 0.0
        self.outcomes: dict[bytes, Outcome] = {}
        """By the subset's key."""
        self.on_outcome: Callable[[Subset, Outcome], None] | None = None
        self._failed: dict[bytes, Subset] = {}
        self._any_success = False

    @abstractmethod
    def score(self, subsets: Subsets, bar: float | None) -> Iterator[Results]:
        """In any order, as soon as they are known.

        If there is a `bar`, only the best matters, and one that surely scores below the bar or below another of them
        need not be exact.
        """

    def scores(self, subsets: Subsets, bar: float | None = None) -> Floats:
        """NaN for a failure."""
        keys, known = subsets.keys(), self.outcomes
        if bar is not None:
            found = filter(None, map(known.get, keys))
            bar = max([bar, *(outcome.score for outcome in found if outcome.exact and not outcome.error)])
        wanted = {
            key: i
            for i, key in enumerate(keys)
            if key not in known or not (known[key].exact or (bar is not None and known[key].score < bar))
        }
        if wanted:
            self._learn(subsets.take(np.array(list(wanted.values()))), list(wanted), bar)
        values = np.array([known[key].score for key in keys])
        for i in np.isnan(values).nonzero()[0].tolist():
            self._failed.setdefault(keys[i], subsets[i])
        self._any_success = self._any_success or bool(subsets.sizes()[~np.isnan(values)].any())
        return values

    def _learn(self, subsets: Subsets, keys: list[bytes], bar: float | None) -> None:
        done = 0
        for places, outcomes in self.score(subsets, bar):
            for i, outcome in zip(places, outcomes, strict=True):
                if not (math.isfinite(outcome.score) or outcome.error):
                    outcome = Outcome(math.nan, error=f"the score is {outcome.score}")
                self.outcomes[keys[i]] = outcome
                if self.on_outcome:
                    self.on_outcome(subsets[i], outcome)
            done += len(places)
            if len(keys) > 1:
                self.watch.advance(done / len(keys))

    def _rating(self, score: float) -> Rating:
        return Rating(math.inf) if math.isnan(score) else Rating(-score, ROUNDING * abs(score) + self.least_slack)

    def rate(self, subset: Subset) -> Rating:
        return self._rating(self.scores(Subsets.of([subset])).item())

    def rate_many(self, subsets: Sequence[Subset]) -> list[Rating]:
        return list(map(self._rating, self.scores(Subsets.of(subsets)).tolist())) if len(subsets) else []

    def best(self, subset: Subset, terms: Ints, forced: bool = False) -> Move | None:
        scores = self.scores(Subsets.near(subset, terms), -math.inf)
        if np.isnan(scores).all():
            self._raise_if_nothing_works()
            return None
        loss, slack = np.nan_to_num(-scores, nan=np.inf), ROUNDING * np.abs(np.nan_to_num(scores)) + self.least_slack
        sizes = np.where(subset[terms], -1, 1)
        loss += self.price * sizes
        i = first_best(subset, terms, np.stack([loss - slack, loss + slack]), sizes)
        move = Move(terms.item(i), self._rating(scores.item(i)))
        return move if forced or self.is_worth(move, subset) else None

    def is_worth(self, move: Move, subset: Subset) -> bool:
        current = self.rate(subset)
        if self.tol is None:
            return is_worth(move, subset, current)
        gain = current.loss - move.rating.loss
        return -gain < self.tol if subset[move.term] else gain >= self.tol

    def table(self, subset: Subset, terms: Ints) -> dict[str, Floats]:
        return {"loss": -self.scores(Subsets.near(subset, terms))}

    def _raise_if_nothing_works(self) -> None:
        failures = [self.outcomes[key].error for key, subset in self._failed.items() if subset.any()]
        if failures and not self._any_success:
            if isinstance(failures[0], BaseException):
                raise failures[0]
            raise InputError(
                f"Every candidate failed, the first because {failures[0]}; check the criterion and the data."
            )

    def report(self, notes: Notes) -> None:
        self._raise_if_nothing_works()
        if not self._failed:
            return
        failed = sorted(self._failed.values(), key=lambda subset: (size_of(subset), (~subset).tobytes()))
        models = listing((" + ".join(self.names_of(subset)[:6]) or "no terms" for subset in failed), most=4)
        shared = self.names_of(np.logical_and.reduce(failed)) if len(failed) > 1 else []
        error = self.outcomes[Subsets.of(failed[:1]).keys()[0]].error
        notes.warn(
            f"Passed over {counted(len(failed), 'model')} that could not be scored ({models})"
            f"{f', all with {listing(shared)}' if shared else ''}; the first because {describe_error(error)}."
        )


def describe_error(error: BaseException | str | None) -> str:
    text = error if isinstance(error, str) else f"of {type(error).__name__}: {error}"
    return " ".join(text.split())[:200].rstrip(".")
