"""What the adapters share: the options, scikit-learn's checks of X, and the call to `select`."""

import os
import warnings
from collections.abc import Callable, Hashable, Iterable, Mapping
from dataclasses import replace
from typing import Any, ClassVar, Self

import numpy as np
import pandas as pd
from sklearn.base import BaseEstimator
from sklearn.utils.validation import check_is_fitted, validate_data

from varsel.api.select import select
from varsel.criteria.base import Criterion
from varsel.criteria.cross_validation import CrossValidation
from varsel.criteria.registry import as_criterion
from varsel.data.prepare import TermNames
from varsel.errors import InputError, SelectionWarning
from varsel.models.base import Family
from varsel.search.base import Search


class Adapter(BaseEstimator):  # type: ignore[misc]
    """The options of `select`, with `cv` and `scoring` for its criterion `CrossValidation`."""

    # Groups that reach an outer splitter but not the inner folds would leak, so they are requested by default.
    __metadata_request__fit: ClassVar = {"groups": True}

    def __init__(
        self,
        learner: Any = None,
        *,
        family: str | Family | None = None,
        event: Any = None,
        search: str | Search | None = None,
        criterion: str | Criterion | Callable[..., Any] | None = None,
        cv: Any = None,
        scoring: Any = None,
        keep: TermNames = None,
        exclude: TermNames = None,
        start: TermNames = None,
        together: Mapping[str, Iterable[Hashable]] | None = None,
        n_terms: int | None = None,
        max_terms: int | None = None,
        target_score: float | None = None,
        max_vif: float | None = None,
        weights: Hashable | None = None,
        frequencies: Hashable | None = None,
        offset: Hashable | None = None,
        groups: Hashable | None = None,
        random_state: int | np.random.RandomState | None = 0,
        n_jobs: int | None = None,
        time_limit: float | None = None,
        checkpoint: str | os.PathLike[str] | None = None,
        progress: bool | None = None,
    ) -> None:
        self.learner = learner
        self.family = family
        self.event = event
        self.search = search
        self.criterion = criterion
        self.cv = cv
        self.scoring = scoring
        self.keep = keep
        self.exclude = exclude
        self.start = start
        self.together = together
        self.n_terms = n_terms
        self.max_terms = max_terms
        self.target_score = target_score
        self.max_vif = max_vif
        self.weights = weights
        self.frequencies = frequencies
        self.offset = offset
        self.groups = groups
        self.random_state = random_state
        self.n_jobs = n_jobs
        self.time_limit = time_limit
        self.checkpoint = checkpoint
        self.progress = progress

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.input_tags.allow_nan = tags.target_tags.required = True
        return tags

    def __sklearn_is_fitted__(self) -> bool:
        return hasattr(self, "selection_")

    def fit(self, X: Any, y: Any, sample_weight: Any = None, groups: Any = None) -> Self:
        """Run the search, and keep its result as `selection_`.

        Args:
            X: A pandas or polars frame, which may hold text and gaps, or an array of numbers.
            y: The target's values.
            sample_weight: Frequencies if all are whole numbers, else weights.
            groups: A label for each row. The rows of a group stay in one fold.
        """
        # A fit that fails must not leave an earlier result beside the new columns.
        self.__dict__.pop("selection_", None)
        if y is None:
            raise InputError(f"{type(self).__name__} requires y to be passed, but the target y is None; give it.")
        X = self._checked(X, reset=True, ensure_min_samples=2)
        options = self.get_params(deep=False) | self._row_options(sample_weight, groups)
        options["criterion"] = self._criterion({name: options.pop(name) for name in ("cv", "scoring")})
        if isinstance(self.random_state, np.random.RandomState):
            options["random_state"] = int(self.random_state.randint(2**31 - 1))
        y = y if isinstance(y, pd.Series | pd.DataFrame) else _array(y)
        y, options["family"] = self._target(y, sample_weight)
        selection = select(X, y, **options)
        if selection._record.trail.interrupted:
            raise KeyboardInterrupt
        self._columns = list(map(str, X.columns)) if is_frame(X) else [f"x{j}" for j in range(X.shape[1])]
        self.selection_, self._fitted_on_frame = selection, is_frame(X)
        return self

    def _target(self, y: Any, sample_weight: Any) -> tuple[Any, str | Family | None]:
        """The target and the family to hand to `select`."""
        return y, self.family

    def _criterion(self, settings: dict[str, Any]) -> Any:
        given = {name: value for name, value in settings.items() if value is not None}
        if not given:
            return self.criterion
        criterion = as_criterion("cv" if self.criterion is None else self.criterion)
        if isinstance(criterion, CrossValidation):
            return replace(criterion, **given)
        # Not an error, since a grid may hold cv fixed while it varies the criterion.
        message = f"criterion={criterion.name!r} makes no use of {' or '.join(given)}; use criterion='cv' for that."
        warnings.warn(message, SelectionWarning, stacklevel=3)
        return criterion

    def _row_options(self, sample_weight: Any, groups: Any) -> dict[str, Any]:
        for option in ("weights", "frequencies", "offset", "groups"):
            if np.ndim(getattr(self, option)):
                raise InputError(
                    f"{option} holds values, which cannot follow the rows into folds; give the name of a column of X, "
                    "or pass sample_weight or groups to fit."
                )
        options = {} if groups is None else {"groups": groups}
        if sample_weight is not None:
            values = _array(sample_weight)
            if values.dtype.kind not in "fiub" or not values.ndim or not np.isfinite(values).all():
                raise InputError("sample_weight is not a list of finite numbers; give one for each row.")
            if not values.any():
                raise InputError("Every sample_weight is zero; give some rows a positive weight.")
            options["weights" if (values % 1).any() else "frequencies"] = values
        for option in options:
            if getattr(self, option) is not None:
                raise InputError(f"{option} is given both as an option and to fit; give only one of them.")
        return options

    def _checked(self, X: Any, reset: bool, **checks: Any) -> Any:
        """A frame stays as it is. `select` looks at the cells itself, so they are not read twice."""
        if is_frame(X):
            return validate_data(self, X, reset=reset, skip_check_array=True)
        return validate_data(self, X, reset=reset, ensure_all_finite=False, **checks)

    def _new_rows(self, X: Any) -> Any:
        """X under the column names of the fit. Where either lacks names, scikit-learn pairs columns by position."""
        check_is_fitted(self)
        X = self._checked(X, reset=False, dtype=None if self._fitted_on_frame else "numeric")
        if is_frame(X) and list(map(str, X.columns)) == self._columns:
            return X
        if isinstance(X, pd.DataFrame):
            return X.set_axis(self._columns, axis=1)
        X = np.asarray(X)
        plain = all(name == f"x{j}" for j, name in enumerate(self._columns))
        return X if plain else pd.DataFrame(X, columns=self._columns, copy=False)


def is_frame(X: Any) -> bool:
    return hasattr(X, "columns")


def _array(values: Any) -> np.ndarray[Any, Any]:
    array = np.asarray(values)
    if array.dtype.kind == "c":
        raise InputError("Complex data not supported; give real numbers.")
    return array
