"""The result of `select`."""

import math
import os
from collections.abc import Hashable
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd

from varsel.api.assessed import Assessed
from varsel.api.handover import to_statsmodels
from varsel.display.summary import brief
from varsel.errors import InputError, require_number
from varsel.results.effect import effect_table
from varsel.results.storage.write import write_result


class Selection(Assessed):
    """The chosen terms, the path to them, and the model that they make."""

    def __repr__(self) -> str:
        return brief(self._record, self._predictor)

    @property
    def selected(self) -> list[Hashable]:
        """The chosen terms, in the order of the data or the formula."""
        return self._record.names(self._record.trail.chosen.subset)

    @property
    def columns(self) -> list[Hashable]:
        """The columns of the data that the chosen model reads: those behind its terms, its offset and its strata."""
        return [self._record.renamed.get(name, name) for name in self._predictor.sources()]

    @cached_property
    def steps(self) -> pd.DataFrame:
        """The moves made: `step`, `action`, `term`, `score` after the move and, under `PValue`, `p_value`."""
        return self._record.steps()

    @cached_property
    def by_size(self) -> pd.DataFrame:
        """The best model seen with each number of terms: `terms`, `score` and, for a family, `deviance`."""
        return self._record.by_size()

    @cached_property
    def top_models(self) -> pd.DataFrame:
        """The best models seen, best first: `size`, `terms`, `score`. `BestSubset(top=)` says how many it keeps."""
        return self._record.top_models()

    @property
    def proven_optimal(self) -> bool:
        """Whether a search of all subsets has ruled out every other model."""
        proof = self._record.trail.proof
        return proof is not None and proof.bound is None

    @property
    def gap(self) -> float:
        """The most by which another model's score can be better: 0 if proven optimal, infinite if nothing is known."""
        proof = self._record.trail.proof
        if proof is None or proof.bound is None:
            return math.inf if proof is None else 0.0
        return max(self._record.trail.chosen.rating.loss - proof.bound, 0.0)

    @property
    def start_score(self) -> float:
        """The score of the first model."""
        return self._record.score(self._record.trail.visits[0])

    @property
    def score(self) -> float:
        """The score of the chosen model. It is optimistic, since the search looked for the best one."""
        return self._record.score(self._record.trail.chosen)

    @property
    def loglik(self) -> float:
        """The log-likelihood of the chosen model, as R's `logLik` gives it."""
        return self._predictor.estimate.loglik

    @property
    def n_rows(self) -> int:
        """The number of rows used, each counted as often as its frequency says."""
        return self._record.n_rows

    @property
    def formula(self) -> str:
        """The chosen model as a formula."""
        return f"{self._record.target} ~ {self._predictor.right_side()}"

    @property
    def family(self) -> str:
        """The name of the family."""
        return self._predictor.family.name

    @property
    def learner(self) -> Any:
        """The learner, fitted to the selected terms on all rows; None for a family."""
        return self._predictor.estimate.learner

    @property
    def event(self) -> Any:
        """The class or status that counts as the event, in a binomial or Cox model; else None."""
        return self._predictor.family.event

    @property
    def classes(self) -> list[Any]:
        """The classes of a multinomial model, the reference first, or of a classifier; else empty."""
        return list(self._predictor.family.classes)

    @property
    def statistics(self) -> dict[str, float]:
        """The `deviance` and, by family, `r2` and `sigma`, Pearson's `dispersion`, `theta` or `events`."""
        return {"deviance": float(self._predictor.estimate.deviance), **self._predictor.estimate.statistics}

    @property
    def search(self) -> str:
        """The name of the search."""
        return self._record.search

    @property
    def criterion(self) -> str:
        """The name of the criterion."""
        return self._record.criterion

    @property
    def stop_reason(self) -> str:
        """Why the search ended."""
        return self._record.trail.reason

    @property
    def notes(self) -> list[str]:
        """Everything that was decided for the user, in sentences."""
        return list(self._record.notes)

    @cached_property
    def coefficients(self) -> Any:
        """A Series without the aliased columns. Multinomial: a frame, with a column for each class after the first."""
        names = [self._record.renamed.get(name, name) for name in self._predictor.coefficient_names()]
        values = self._predictor.estimate.coefficients
        if values.ndim > 1:
            return pd.DataFrame(values, index=names, columns=self.classes[1:], copy=True)
        return pd.Series(values, index=names, name="estimate", copy=True)

    @property
    def effect(self) -> Any:
        """The exposure's `estimate`, 95% `lower` and `upper`, and `p_value`, from the model that the graph fixed.

        Families with a ratio add `ratio`, `ratio_lower` and `ratio_upper`, conditional on the adjustment set. It is a
        Series, or a frame if the exposure has several coefficients; None without an exposure.
        """
        if self._record.effect is None:
            return None
        table = effect_table(self._record.effect)
        return table.iloc[0] if len(table) == 1 else table

    def predict(self, new: Any, *, offset: Any = None, times: Any = None) -> Any:
        """The mean for each new row, and NaN for a row with a gap: pandas for pandas input, else an array.

        That is the event's probability in a binomial model, and a column for each class in a multinomial one. A Cox
        model gives the hazard relative to the average row, or with `times` a column of survival probabilities for each.
        A learner gives what its own `predict` does, so a classifier gives labels.
        Only the selected columns are needed. Pass `offset` if the model's offset was given as values.
        """
        if self.family == "learner":
            return self._predict_by_learner(new)
        table, eta = self._predictor.linear_predictor(new, offset)
        with np.errstate(all="ignore"):
            if times is None:
                values, columns = self._predictor.family.mean(eta), self.classes
            else:
                columns = np.ravel(times).tolist()
                values = self._predictor.survival(
                    table, eta, np.array([require_number("A time", t, 0) for t in columns])
                )
        return _like(new, values, columns)

    def _predict_by_learner(self, new: Any) -> Any:
        _, values = self._predictor.learned(new, "labels" if self.classes else "values")
        if self.classes:
            known = ~np.isnan(values)
            labels = np.array(self.classes)[np.where(known, values, 0).astype(int)]
            values = labels if known.all() else np.where(known, labels.astype(object), np.nan)
        return _like(new, values, [])

    def predict_proba(self, new: Any, *, offset: Any = None) -> Any:
        """A column of probabilities for each class; in a binomial model, for no event (0) and the event (1)."""
        if self.family == "learner" and self.classes and hasattr(self.learner or self, "predict_proba"):
            return _like(new, self._predictor.learned(new, "probabilities")[1], self.classes)
        if self.family not in ("binomial", "multinomial"):
            raise InputError("This model gives no probabilities of classes; use predict.")
        values = np.asarray(self.predict(new, offset=offset))
        return _like(new, np.column_stack([1 - values, values]) if values.ndim == 1 else values, self.classes or [0, 1])

    def transform(self, new: Any) -> Any:
        """The columns of `new` that the selected model uses, in the same kind of container."""
        needed = self._predictor.sources()
        frame = self._predictor.read(new, needed).frame(needed)
        if isinstance(new, np.ndarray):
            return frame.to_numpy(copy=True)
        if hasattr(new, "columns") and not isinstance(new, pd.DataFrame):
            import narwhals as nw

            return nw.from_native(new).select(needed).to_native()
        return frame.copy()

    def save(self, path: str | os.PathLike[str], *, validate: bool | None = None) -> None:
        """Write the result as JSON, without the rows, for `varsel.load`. A failure leaves an earlier file whole.

        The file holds the validated score that `summary` shows with the same `validate`.
        """
        write_result(path, self._record, self._predictor, self._assessment(validate))

    def to_statsmodels(self, *, data: Any = None) -> Any:
        """The chosen model, fitted by statsmodels on the same rows. Its p-values ignore the search."""
        predictor, run = self._with_rows(data)
        return to_statsmodels(predictor, run.model.data)


def _like(new: Any, values: Any, columns: list[Any]) -> Any:
    if not isinstance(new, pd.DataFrame):
        return values
    return pd.Series(values, index=new.index) if values.ndim == 1 else pd.DataFrame(values, new.index, columns)
