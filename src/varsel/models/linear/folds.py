"""Linear models of all the training sets of a cross-validation, from one pass: each is a sum of the other folds."""

from dataclasses import dataclass
from functools import reduce
from itertools import pairwise

import numpy as np

from varsel.arrays import Floats, Ints
from varsel.data.dataset import Dataset, row_blocks
from varsel.data.folds import Fold, fold_numbers
from varsel.models.base import Estimate, Model
from varsel.models.linear.model import LinearModel
from varsel.models.linear.moments import Moments, block_products
from varsel.parallel import threaded_map

MOST_CELLS = 1 << 24
MOST_CANCELLATION = 100


@dataclass(frozen=True)
class FoldSums:
    data: Dataset
    shift: Floats
    products: Floats
    """(folds, p + 2, p + 2)"""
    fold_of: Ints

    @classmethod
    def of(cls, model: Model, folds: list[Fold]) -> "FoldSums | None":
        """None unless the model is linear and tall, and the folds share out its rows."""
        data, n_rows = model.data, model.data.table.n_rows
        if not isinstance(model, LinearModel) or not model.moments.dense or n_rows < 100 * len(folds):
            return None
        if len(folds) * model.moments.p**2 > MOST_CELLS or (fold_of := fold_numbers(folds, n_rows)) is None:
            return None
        shift = model.moments.shift

        def by_fold(rows: slice) -> Floats:
            # Sorting a block in the cache is much faster than gathering a fold from all the rows.
            order, X = fold_of[rows].argsort(kind="stable"), data.take(rows).X
            X = X.T.take(order, axis=1).T if X.strides[0] < X.strides[1] else X[order]
            block, edges = data.take(order + rows.start), fold_of[rows][order].searchsorted(np.arange(len(folds) + 1))
            parts = (slice(*ends) for ends in pairwise(edges.tolist()))
            return np.array([block_products(block.take(part), shift, X[part]) for part in parts])

        return cls(data, shift, reduce(np.add, threaded_map(by_fold, row_blocks(n_rows, model.moments.p))), fold_of)

    def model_without(self, number: int, training: Dataset) -> LinearModel:
        others = np.arange(len(self.products)) != number
        moments = Moments(training, (self.shift, self.products.sum(axis=0, where=others[:, None, None])))
        # A column that is constant in these rows cannot be told from one that barely varies.
        return LinearModel(training, moments if moments.cancellation < MOST_CANCELLATION else None)

    def predictions(self, folds: list[Fold], estimates: list[list[Estimate]]) -> Floats:
        """(models, test rows in the order of the folds), from one pass."""
        data, first = self.data, int(self.data.coding.intercept)
        slopes = np.zeros((len(self.products), len(estimates[0]), len(data.coding.owners)))
        intercepts = np.zeros(slopes.shape[:2])
        for fold, row in zip(folds, estimates, strict=True):
            for j, estimate in enumerate(row):
                number = self.fold_of[fold.test[0]]
                slopes[number, j, estimate.columns] = estimate.coefficients[first:]
                intercepts[number, j] = estimate.coefficients[:first].sum()

        places: dict[bytes, int] = {}
        which = np.array([[places.setdefault(row.tobytes(), len(places)) for row in models] for models in slopes])
        distinct = np.array([np.frombuffer(row) for row in places])

        def of_block(rows: slice) -> Floats:
            own = self.fold_of[rows]
            return np.asarray(
                (distinct @ data.take(rows).X.T)[which[own], np.arange(len(own))[:, None]] + intercepts[own]
            )

        values = np.vstack(list(threaded_map(of_block, row_blocks(len(self.fold_of), slopes.shape[2])))).T
        values = values if data.offset is None else values + data.offset
        return np.asarray(values[:, np.concatenate([fold.test for fold in folds])])
