"""Cross-validating a family: each fold has its own model, which starts each fit from the last."""

import math
from collections.abc import Iterable, Iterator
from functools import cached_property

import numpy as np

from varsel.arrays import Subset
from varsel.criteria.scored import Outcome
from varsel.criteria.wrappers.base import Refits
from varsel.data.dataset import Dataset
from varsel.errors import InputError
from varsel.models.base import Model, Regression


class FamilyRefits(Refits):
    @cached_property
    def _folds(self) -> list[tuple[Model, Dataset]]:
        return self._models_of(self.trial.model.data)

    def _models_of(self, data: Dataset) -> list[tuple[Model, Dataset]]:
        kind = self.trial.model.kind
        return [(kind.model(data.take(train)), data.take(test)) for train, test in self.trial.folds]

    def outcomes(self, subsets: Iterable[Subset], bar: float | None) -> Iterator[tuple[int, Outcome]]:
        if self.trial.metric is None:
            from varsel.criteria.wrappers.scorers import as_scorer

            self._scorer = as_scorer(self.trial.scoring)
        for i, subset in enumerate(subsets):
            if subset.any():
                folds = self._folds
            else:  # it may be the only one that a shortcut leaves, and needs no pass over the columns
                folds, subset = self._models_of(self.trial.model.data.with_terms([])), subset[:0]
            try:
                outcome = Outcome(sum(self._score(model, test, subset) for model, test in folds) / len(folds))
            except ValueError as error:
                outcome = Outcome(math.nan, error=error)
            yield i, outcome

    def _score(self, model: Model, test: Dataset, subset: Subset) -> float:
        assert isinstance(model, Regression)
        if model.fit(subset).rank > model.max_rank:
            raise InputError("A fold has too few rows for this model; set max_terms, or use more folds.")
        metric, estimate, (y, w) = self.trial.metric, model.estimate(subset), model.kind.observed(test)
        if metric:
            return metric.score(y, model.predictions(subset, estimate, test, metric.needs)[None], w).item()
        from varsel.criteria.wrappers import scorers

        classes = model.kind.is_classifier
        values = model.predictions(subset, estimate, test, "probabilities" if classes else "values")
        fitted, X = (
            (scorers.Probabilities if classes else scorers.Values)(values),
            test.X[:, test.coding.columns(subset)],
        )
        return scorers.apply(self._scorer, fitted, X, y.astype(int) if classes else y, None if np.all(w == 1) else w)

    def allows(self, subset: Subset, first: Subset) -> bool:
        model = self.trial.model
        return not isinstance(model, Regression) or model.is_irredundant(subset, first)
