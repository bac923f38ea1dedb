"""Selection as a step of a pipeline."""

from typing import Any

import narwhals as nw
import numpy as np
import pandas as pd
from sklearn.feature_selection import SelectorMixin
from sklearn.utils.validation import check_is_fitted

from varsel.arrays import Mask
from varsel.sklearn.base import Adapter, is_frame


class Selector(SelectorMixin, Adapter):  # type: ignore[misc]
    """Keeps the columns that `varsel.select` chooses.

    It takes the options of `select`, and `cv` and `scoring` as `CrossValidation` does. `weights`, `frequencies`,
    `offset` and `groups` name columns of X.

    Attributes:
        selection_: The fitted `Selection`.
    """

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.transformer_tags.preserves_dtype = ["float64", "float32"]
        return tags

    def _get_support_mask(self) -> Mask:
        check_is_fitted(self)
        used = set(map(str, self.selection_.columns))
        return np.array([name in used for name in self._columns], dtype=bool)

    def transform(self, X: Any) -> Any:
        """The chosen columns, with every row. If fitted on a frame, it leaves a frame's types and gaps intact."""
        places = self.get_support(indices=True)
        X = self._checked(X, reset=False, dtype=None)
        if not self._fitted_on_frame:
            return np.asarray(X)[:, places]
        if isinstance(X, pd.DataFrame):
            return X.take(places, axis=1)
        return nw.from_native(X, eager_only=True)[:, places.tolist()].to_native() if is_frame(X) else X[:, places]
