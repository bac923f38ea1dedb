"""Splitting the fixed rows into folds. The rows of a group always stay together."""

from collections.abc import Iterable
from numbers import Integral
from typing import Any, NamedTuple

import numpy as np

from varsel.arrays import Ints
from varsel.data.dataset import Dataset
from varsel.errors import InputError, counted, require_number


class Fold(NamedTuple):
    train: Ints
    test: Ints


class Settled(list[Fold]):
    """Folds that already count within the fixed rows."""


def units_of(data: Dataset) -> Ints:
    """What is dealt out whole, numbered from 0: each row's group, or else the row with its copies in a resample."""
    labels = data.table.positions() if data.groups is None else data.groups
    return np.asarray(((np.bincount(labels) > 0).cumsum() - 1)[labels])


def shuffled_units(units: Ints, classes: Ints | None, rng: np.random.Generator) -> Ints:
    """The units in random order within their classes, so that dealing them out in turn balances the classes."""
    order = rng.permutation(units.max() + 1)
    if classes is None:
        return order
    mean_class = np.bincount(units, classes) / np.bincount(units)
    return np.asarray(order[mean_class[order].argsort(kind="stable")])


def make_folds(cv: Any, data: Dataset, classes: Ints | None, seed: int) -> list[Fold]:
    """From a number, "loo", a scikit-learn splitter, or pairs of row numbers in the data as the user gave them."""
    if isinstance(cv, Settled):
        return cv
    if isinstance(cv, Integral) or (isinstance(cv, str) and cv == "loo"):
        return _dealt(cv, data, classes, seed)
    if hasattr(cv, "split") and not isinstance(cv, str):
        # A splitter with fixed folds counts the rows as given, before any were dropped.
        folds = _given(cv.split(), data) if hasattr(cv, "test_fold") else _split(cv, data, classes, seed)
    elif isinstance(cv, Iterable) and not isinstance(cv, str):
        folds = _given(cv, data)
    else:
        raise InputError(
            f"cv is {cv!r}; give a number of folds, 'loo', a splitter, or pairs of training and test rows."
        )
    folds = [fold for fold in folds if len(fold.train) and len(fold.test)]
    if not folds:
        raise InputError("cv has no fold with both training and test rows; give a number of folds instead.")
    if data.groups is not None and any(np.isin(data.groups[test], data.groups[train]).any() for train, test in folds):
        raise InputError("cv puts rows of one group on both sides of a fold; give a number of folds, or GroupKFold.")
    return folds


def _dealt(cv: Any, data: Dataset, classes: Ints | None, seed: int) -> list[Fold]:
    units = units_of(data)
    order = shuffled_units(units, classes, np.random.default_rng(seed))
    count = len(order) if isinstance(cv, str) else int(require_number("cv", cv, least=2, whole=True))
    if not 2 <= count <= len(order):
        available = counted(len(order), "row" if data.groups is None else "group")
        raise InputError(f"{available} cannot be split into {max(count, 2)} folds; lower cv, or bring more data.")
    fold_of = np.empty(len(order), dtype=np.intp)
    fold_of[order] = np.arange(len(order)) % count
    fold_of = fold_of[units]
    return [Fold((fold_of != i).nonzero()[0], (fold_of == i).nonzero()[0]) for i in range(count)]


def _split(splitter: Any, data: Dataset, classes: Ints | None, seed: int) -> list[Fold]:
    import copy
    import warnings

    splitter = copy.deepcopy(splitter)
    if getattr(splitter, "shuffle", True) and getattr(splitter, "random_state", 0) is None:
        splitter.random_state = seed
    try:
        with warnings.catch_warnings():
            warnings.filterwarnings("ignore", "The groups parameter is ignored")
            pairs = splitter.split(np.zeros((len(data.y), 1)), data.y if classes is None else classes, data.groups)
            return [Fold(np.asarray(train), np.asarray(test)) for train, test in pairs]
    except ValueError as error:
        raise InputError(
            f"{type(splitter).__name__} cannot split these rows ({error}); check cv and groups."
        ) from error


def _given(pairs: Iterable[Any], data: Dataset) -> list[Fold]:
    positions, everyone = data.table.positions(), np.arange(len(data.table.source))
    try:
        chosen = [(everyone[np.asarray(train)], everyone[np.asarray(test)]) for train, test in pairs]
    except (IndexError, TypeError, ValueError) as error:
        raise InputError(
            f"The folds of cv are not pairs of row numbers below {len(everyone):,}; check them."
        ) from error
    return [Fold(*(np.isin(positions, rows).nonzero()[0] for rows in pair)) for pair in chosen]


def fold_numbers(folds: list[Fold], n_rows: int) -> Ints | None:
    """Each row's fold; None unless every row is tested once, and trained on once in each of the other folds."""
    if any((np.bincount(np.concatenate(fold), minlength=n_rows) != 1).any() for fold in folds):
        return None
    numbers = np.full(n_rows, -1)
    for number, fold in enumerate(folds):
        numbers[fold.test] = number
    return numbers if numbers.min() >= 0 and sum(len(fold.test) for fold in folds) == n_rows else None


def is_time_ordered(cv: Any) -> bool:
    return any(kind.__name__ == "TimeSeriesSplit" for kind in type(cv).__mro__)
