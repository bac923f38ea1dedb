"""What the ways of cross-validating share."""

from abc import ABC, abstractmethod
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from typing import Any

from varsel.arrays import Floats, Subset
from varsel.criteria.metrics import Metric
from varsel.criteria.scored import Outcome
from varsel.criteria.subsets import Subsets
from varsel.data.folds import Fold
from varsel.models.base import Model


@dataclass(frozen=True)
class Trial:
    """The score of a subset is the plain mean of its scores on the folds."""

    model: Model
    folds: list[Fold]
    metric: Metric | None
    scoring: Any
    """The scikit-learn scorer or its name, for when there is no `metric`."""


class Refits(ABC):
    """The general way: every subset is fitted on every fold."""

    def __init__(self, trial: Trial) -> None:
        self.trial = trial
        self.warnings: set[str] = set()

    @abstractmethod
    def outcomes(self, subsets: Iterable[Subset], bar: float | None) -> Iterator[tuple[int, Outcome]]:
        """As `Scored.score`."""

    def allows(self, subset: Subset, first: Subset) -> bool:
        return True

    def fingerprint(self) -> str:
        """What a checkpoint must find unchanged, beyond the data and the options."""
        return ""


class Shortcut(ABC):
    """The same scores as refitting gives, from arithmetic that is particular to one learner."""

    @abstractmethod
    def scores(self, subsets: Subsets) -> Floats:
        """NaN leaves a subset to be refitted."""
