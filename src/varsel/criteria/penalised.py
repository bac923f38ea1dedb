"""Criteria that are a formula in a model's deviance and size."""

from abc import abstractmethod
from collections.abc import Callable, Sequence
from typing import TypeAlias

import numpy as np

from varsel.arrays import Floats, Ints, Mask, Subset, size_of, toggled
from varsel.criteria.base import LikelihoodCriterion, Move, Objective, Rating, is_worth
from varsel.criteria.contest import NO_BAR, all_moves, can_add, contest, sift
from varsel.models.base import Fit, Fits, Model, Regression
from varsel.models.linear.model import LinearModel
from varsel.watch import Watch

Loss: TypeAlias = Callable[[Floats, Ints | np.intp, Ints | np.intp], Floats]
"""From deviance, rank and number of terms. It never falls as the deviance or the rank rises."""


class Penalised(LikelihoodCriterion):
    @abstractmethod
    def loss(self, model: Regression) -> Loss: ...

    def judge(self, model: Model, watch: Watch) -> "Bounded":
        model = self.regression(model)
        return Bounded(model, self.loss(model), watch)


class Bounded(Objective):
    """An objective built on a fit that never worsens as terms are added."""

    def __init__(self, model: Regression, loss: Loss, watch: Watch) -> None:
        self.model, self.loss, self.watch = model, loss, watch
        self.models_per_second = model.models_per_second

    def rating(self, fit: Fit, size: int) -> Rating:
        if fit.rank > self.model.max_rank:
            return Rating(np.inf)
        low, high = self.loss(np.array(fit[:2]), np.intp(fit.rank), np.intp(size)).tolist()
        return Rating.between(low, high, fit.deviance)

    def rate(self, subset: Subset) -> Rating:
        return self.rating(self.model.fit(subset), size_of(subset))

    def rate_many(self, subsets: Sequence[Subset]) -> list[Rating]:
        ratings: dict[int, Rating] = {}
        if isinstance(self.model, LinearModel) and len(subsets):
            stack = np.array(subsets)
            places, bounds, rank = self.model.fit_many(stack)
            low, high = self.loss(bounds, rank, stack.sum(axis=1)[places]).tolist()
            rated = map(Rating.between, low, high, bounds.mean(axis=0).tolist())
            ratings.update(zip(places.tolist(), rated, strict=True))
        for i, subset in enumerate(subsets):
            if i not in ratings:
                self.watch.tick()
                ratings[i] = self.rate(subset)
        return [ratings[i] for i in range(len(subsets))]

    def rate_afresh(self, subset: Subset) -> Rating:
        return self.rating(self.model.refit(subset), size_of(subset))

    def allows(self, subset: Subset, first: Subset) -> bool:
        return self.model.is_irredundant(subset, first)

    def best(self, subset: Subset, terms: Ints, forced: bool = False) -> Move | None:
        size = size_of(subset)

        def loss_of(_: Fit, fits: Fits) -> Floats:
            return self.loss(fits.bounds, fits.rank, np.where(subset[fits.terms], size - 1, size + 1))

        current = None if forced else self.rate(subset)
        if move := self._clear_winner(subset, terms, size):
            if current is None or move.rating.beats(current):
                return move
            if current.beats(move.rating):
                return None
        bar = NO_BAR if current is None else (current.loss - current.slack, current.loss + current.slack)
        if not (winner := contest(self.model, subset, terms, loss_of, bar, self.watch)):
            return None
        term, fit, loss = winner
        move = Move(term, Rating.between(loss.item(0), loss.item(1), fit.deviance))
        if current is None or move.rating.beats(current):
            return move
        return move if is_worth(move, subset, self.rate_afresh(subset)) else None

    def _clear_winner(self, subset: Subset, terms: Ints, size: int) -> Move | None:
        """Most steps have one, and on small data the contest's arrays would cost more than finding it."""
        leaders = self.model.leaders(subset, terms) if len(terms) else None
        if not leaders:
            return None
        moves = [Move(term, self.rating(fit, size - 1 if subset[term] else size + 1)) for term, fit in leaders]
        best, *other = sorted(moves, key=lambda move: move.rating.loss)
        return best if best.rating.loss < np.inf and all(best.rating.beats(move.rating) for move in other) else None

    def swappable(self, subset: Subset, terms: Ints) -> Mask:
        return self.model.swappable(subset, terms)

    def move(self, subset: Subset, term: int) -> Move | None:
        after = toggled(subset, term)
        current, fit = self.model.fit(subset), self.model.fit(after)
        rating = self.rating(fit, size_of(after))
        is_possible = subset[term] or can_add(self.model, current, fit.rank)
        return Move(term, rating) if is_possible and rating.loss < np.inf else None

    def worthwhile(self, subset: Subset, terms: Ints) -> Mask:
        current, size = self.rate(subset), np.intp(size_of(subset) + 1)

        def loss_of(_: Fit, fits: Fits) -> Floats:
            return self.loss(fits.bounds, fits.rank, size)

        return sift(self.model, subset, terms, loss_of, current.loss - current.slack, self.watch)

    def table(self, subset: Subset, terms: Ints) -> dict[str, Floats]:
        return self.describe(subset, *all_moves(self.model, subset, terms))

    def describe(self, subset: Subset, current: Fit, fits: Fits) -> dict[str, Floats]:
        deviance = fits.bounds.mean(axis=0)
        sizes = size_of(subset) + np.where(subset[fits.terms], -1, 1)
        df = np.abs(fits.rank - current.rank).astype(float)
        return {"df": df, "deviance": deviance, "loss": self.loss(deviance, fits.rank, sizes)}
