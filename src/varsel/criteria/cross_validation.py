"""Choosing by the score on rows that the fit has not seen."""

import hashlib
import re
from collections.abc import Iterator
from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np

from varsel.arrays import Subset
from varsel.criteria.base import Criterion
from varsel.criteria.metrics import METRICS, Metric
from varsel.criteria.scored import ROUNDING, Outcome, Results, Scored
from varsel.criteria.subsets import Subsets
from varsel.criteria.wrappers.base import Trial
from varsel.criteria.wrappers.family import FamilyRefits
from varsel.criteria.wrappers.general import LearnerRefits
from varsel.criteria.wrappers.shortcuts import shortcut_for
from varsel.data.folds import make_folds
from varsel.errors import InputError, require_number
from varsel.models.base import Model
from varsel.models.learner import Learner, LearnerModel
from varsel.notes import Notes
from varsel.watch import Watch

SHORTCUT_BATCH = 2048


@dataclass(frozen=True)
class CrossValidation(Criterion):
    """The mean score over folds that are drawn once. Higher is better.

    Args:
        cv: A number of shuffled folds (stratified for classes, with whole groups), "loo", a scikit-learn splitter,
            or pairs of training and test rows.
        scoring: A scikit-learn scorer or its name. By default it is the squared error; for classes the Brier score,
            or balanced accuracy if the learner gives no probabilities; for Cox the concordance.
        tol: The least gain that is worth a term.
    """

    cv: Any = 5
    scoring: Any = None
    tol: float | None = None
    seed: int = field(default=0, repr=False)
    name = "cv"
    label = "CV score"
    greater_is_better = True
    takes_rows_as_independent = False

    def __post_init__(self) -> None:
        if self.tol is not None:
            require_number("tol", self.tol, least=0)
        if isinstance(self.cv, Iterator):  # it could be read only once
            object.__setattr__(self, "cv", list(self.cv))
        if not (self.scoring is None or isinstance(self.scoring, str) or callable(self.scoring)):
            raise InputError(f"scoring is {self.scoring!r}; give one scorer or its name, such as 'r2'.")

    def seeded(self, seed: int) -> "CrossValidation":
        return replace(self, seed=seed)

    def describe(self, model: Model) -> str:
        scoring = self.scoring or default_metric(model).name
        if not isinstance(scoring, str):
            return f"cross-validation ({getattr(scoring, '__name__', scoring)})"
        return f"cross-validation ({re.sub('^neg_', 'minus the ', scoring).replace('_', ' ')})"

    def judge(self, model: Model, watch: Watch) -> Scored:
        folds = make_folds(self.cv, model.data, model.kind.strata_for_folds(model.data), self.seed)
        if model.kind.is_classifier and any(np.ptp(model.data.y[train]) == 0 for train, _ in folds):
            raise InputError("A fold would be fitted to rows of one class only; bring more rows of the rarer class.")
        metric = default_metric(model) if self.scoring is None else _own_metric(self.scoring, model)
        if metric and metric.name in ("r2", "roc_auc", "c_index") and min(len(fold.test) for fold in folds) < 2:
            raise InputError(f"{metric.name} is not defined on a fold of one row; use fewer folds, or a mean error.")
        return _Validator(Trial(model, folds, metric, self.scoring), watch, self.tol)


def default_metric(model: Model) -> Metric:
    kind = model.kind
    if not kind.is_classifier:
        return METRICS["c_index" if kind.name == "cox" else "neg_mean_squared_error"]
    lacks_probabilities = isinstance(kind, Learner) and not hasattr(kind.estimator, "predict_proba")
    return METRICS["balanced_accuracy" if lacks_probabilities else "neg_brier_score"]


def _own_metric(scoring: Any, model: Model) -> Metric | None:
    """Our own routine for this scorer, which spares scikit-learn's checks; None if scikit-learn must be asked."""
    metric, kind = METRICS.get(scoring) if isinstance(scoring, str) else None, model.kind
    if (kind.name == "cox") != (scoring == "c_index"):
        raise InputError("Cox models are scored by 'c_index', and only they; leave scoring out.")
    if metric is None or kind.name == "cox":
        return metric
    if metric.needs == "values":
        return None if isinstance(kind, Learner) and kind.is_classifier else metric
    if not kind.is_classifier:
        raise InputError(
            f"scoring={scoring!r} is for classes, but this model predicts numbers; use 'r2', or leave it out."
        )
    if metric.needs == "ranks" and model.data.y.max() > 1:
        raise InputError("scoring='roc_auc' is for two classes; use 'roc_auc_ovr', or leave it out.")
    if metric.needs == "probabilities" and isinstance(kind, Learner) and not hasattr(kind.estimator, "predict_proba"):
        raise InputError(
            f"scoring={scoring!r} needs probabilities, which this learner lacks; use 'roc_auc' or 'accuracy'."
        )
    return metric


class _Validator(Scored):
    """A shortcut scores what it can be sure of, and the rest is refitted."""

    def __init__(self, trial: Trial, watch: Watch, tol: float | None) -> None:
        super().__init__(trial.model, watch, tol)
        is_learner = isinstance(trial.model, LearnerModel)
        self.trial, self.is_patient = trial, is_learner and tol is None
        self.refits = LearnerRefits(trial) if is_learner else FamilyRefits(trial)
        self.shortcut = shortcut_for(trial)
        self.models_per_second = (1e4 if self.shortcut else 100 if is_learner else 1e3) / len(trial.folds)
        if trial.metric and trial.metric.needs == "values" and not trial.metric.best:
            # Exact fits tie, or the search would go on choosing among their rounding errors.
            error = np.full((1, 1), ROUNDING * np.ptp(trial.model.data.y))
            self.least_slack = -trial.metric.score(np.zeros(1), error, np.ones(1)).item()

    @property
    def fingerprint(self) -> str:
        digest = hashlib.sha256()
        for rows in (rows for fold in self.trial.folds for rows in fold):
            digest.update(rows.astype(np.int64).tobytes() + b"|")
        return f"{digest.hexdigest()} {self.refits.fingerprint()}"

    def score(self, subsets: Subsets, bar: float | None) -> Iterator[Results]:
        scores = np.full(len(subsets), np.nan)
        if self.shortcut:
            for places in np.split(np.arange(len(subsets)), range(SHORTCUT_BATCH, len(subsets), SHORTCUT_BATCH)):
                scores[places] = self.shortcut.scores(subsets.take(places))
                known = places[~np.isnan(scores[places])]
                yield known.tolist(), list(map(Outcome, scores[known].tolist()))
        left = np.flatnonzero(np.isnan(scores))
        for place, outcome in self.refits.outcomes(subsets.take(left), bar) if len(left) else ():
            yield [left.item(place)], [outcome]

    def allows(self, subset: Subset, first: Subset) -> bool:
        return self.refits.allows(subset, first)

    def report(self, notes: Notes) -> None:
        super().report(notes)
        for message in sorted(self.refits.warnings)[:2]:
            notes.add(f"The learner warned during the search: {message}.")
