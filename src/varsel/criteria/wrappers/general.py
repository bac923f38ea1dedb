"""Cross-validating any learner, with input checked once and the work spread over joblib's lasting workers."""

import math
import time
import warnings
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, replace
from itertools import pairwise
from typing import Any

import numpy as np

from varsel.arrays import Floats, Ints, Subset
from varsel.criteria.metrics import METRICS
from varsel.criteria.scored import Outcome
from varsel.criteria.wrappers.base import Refits, Trial
from varsel.data.folds import Fold
from varsel.models.learner import Learner, LearnerModel, part_of
from varsel.parallel import is_worth_spreading, serial_blas, spread, workers

TASK_SECONDS = 0.25
UNCHECKED = ("DecisionTreeClassifier", "DecisionTreeRegressor", "ExtraTreeClassifier", "ExtraTreeRegressor")
"""They skip their checks on request, given single precision."""


def _raised(bar: float | None, outcome: Outcome) -> float | None:
    return outcome.score if bar is not None and outcome.score > bar else bar


@dataclass(frozen=True)
class Job:
    """All that a worker needs. It has only the columns that its subsets use."""

    learner: Learner
    X: Any
    y: Floats
    weights: Floats | None
    test_weights: Floats | None
    folds: list[Fold]
    metric: str | None
    scorer: Any
    is_finite: bool
    is_checked: bool = False

    def run(self, subsets: list[Ints], bar: float | None) -> tuple[list[Outcome], set[str]]:
        from sklearn import config_context

        outcomes = []
        checks = config_context(assume_finite=self.is_finite, skip_parameter_validation=self.is_checked)
        with checks, warnings.catch_warnings(record=True) as caught:
            warnings.simplefilter("always")
            for columns in subsets:
                try:
                    outcome = self._outcome(part_of(self.X, slice(None), columns), bar)
                except Exception as error:
                    outcome = Outcome(math.nan, error=error)
                bar = _raised(bar, outcome)
                outcomes.append(outcome)
        return outcomes, {" ".join(str(warning.message).split())[:120].rstrip(".:") for warning in caught}

    def _outcome(self, X: Any, bar: float | None) -> Outcome:
        kind, options = type(self.learner.estimator), {}
        if (
            kind.__name__ in UNCHECKED
            and kind.__module__.startswith("sklearn.")
            and self.is_finite
            and X.shape[1]
            and self.metric
        ):
            X, options = X.astype(np.float32), {"check_input": False}
        total, count, metric = 0.0, len(self.folds), METRICS[self.metric] if self.metric else None
        for done, (train, test) in enumerate(self.folds, start=1):
            weights = None if self.weights is None else self.weights[train]
            fitted = self.learner.fitted(X.take(train, axis=0), self.y[train], weights, **options)
            w = None if self.test_weights is None else self.test_weights[test]
            if metric is None:
                from varsel.criteria.wrappers.scorers import apply

                total += apply(self.scorer, fitted, X.take(test, axis=0), self.learner.targets(self.y[test]), w)
            else:
                values = self.learner.output(fitted, X.take(test, axis=0), metric.needs, **options)
                total += metric.score(self.y[test], values[None], np.ones(len(test)) if w is None else w).item()
                hope = (total + (count - done) * metric.best) / count
                if bar is not None and done < count and hope < bar - 1e-9 * abs(bar):
                    return Outcome(hope, exact=False)
            if math.isnan(total):
                return Outcome(math.nan, error=f"the score is NaN in fold {done}")
        return Outcome(total / count)


class LearnerRefits(Refits):
    def __init__(self, trial: Trial) -> None:
        super().__init__(trial)
        assert isinstance(trial.model, LearnerModel)
        self.model = model = trial.model
        data, X, scorer = model.data, model.inputs[0], None
        if trial.metric is None:
            from varsel.criteria.wrappers.scorers import as_scorer

            scorer = as_scorer(trial.scoring)
        folds = [Fold(model.repeated(train), test) for train, test in trial.folds]
        is_finite = isinstance(X, np.ndarray) and bool(np.abs(X).max(initial=0) < 1e38)
        metric = trial.metric and trial.metric.name
        self.job = Job(model.learner, X, data.y, data.weights, data.w, folds, metric, scorer, is_finite)
        self._seconds_each: float | None = None
        self._seconds_spent = 0.0

    def outcomes(self, subsets: Iterable[Subset], bar: float | None) -> Iterator[tuple[int, Outcome]]:
        for first, (outcomes, messages) in self._results([self.model.columns(subset) for subset in subsets], bar):
            self.warnings |= messages
            yield from enumerate(outcomes, start=first)

    def _results(self, subsets: list[Ints], bar: float | None) -> Iterator[tuple[int, tuple[list[Outcome], set[str]]]]:
        """Here, until the work proves long enough to pay for workers."""
        for i, columns in enumerate(subsets):
            left = (len(subsets) - i) * (self._seconds_each or 0)
            if len(subsets) - i > 1 and is_worth_spreading(left, self._seconds_spent):
                yield from self._spread(subsets, i, bar)
                return
            start = time.perf_counter()
            with serial_blas:
                (outcome,), messages = self.job.run([columns], bar)
            if len(columns) and not outcome.error:
                self._seconds_spent += (seconds := time.perf_counter() - start)
                self._seconds_each = seconds if outcome.exact else self._seconds_each
                self.job = replace(self.job, is_checked=True)
            bar = _raised(bar, outcome)
            yield i, ([outcome], messages)

    def _spread(self, subsets: list[Ints], first: int, bar: float | None) -> Iterator[tuple[int, Any]]:
        assert self._seconds_each
        count = len(subsets) - first
        rounds = max(math.ceil(count * self._seconds_each / TASK_SECONDS / workers()), 1)
        edges = np.unique(np.linspace(first, len(subsets), rounds * workers() + 1).astype(int)).tolist()

        def tasks() -> Iterator[tuple[Any, ...]]:
            for start, stop in pairwise(edges):
                used = np.unique(np.concatenate(subsets[start:stop]))
                job = replace(self.job, X=part_of(self.job.X, slice(None), used))
                yield job, [used.searchsorted(columns) for columns in subsets[start:stop]], bar

        return zip(edges[:-1], spread(Job.run, tasks()), strict=True)

    def fingerprint(self) -> str:
        parameters = sorted(self.job.learner.estimator.get_params().items())
        return f"{parameters} {self.job.scorer}"
