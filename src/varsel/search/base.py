"""What a search is given, and what it yields."""

from __future__ import annotations

from abc import ABC, abstractmethod
from collections.abc import Generator
from dataclasses import dataclass, field
from typing import ClassVar, NamedTuple, TypeAlias

from varsel.arrays import Subset, size_of, toggled
from varsel.criteria.base import Criterion, Judge, Move, Objective, Rating
from varsel.models.base import Model
from varsel.search.space import Space
from varsel.watch import Watch

PATIENCE = 5
OUT_OF_PATIENCE = f"{PATIENCE} sizes brought no new best, and the best model was taken."


class Visit(NamedTuple):
    """A model that the search reached: by moving `term`, if that was a step, which chose among `open` directions."""

    subset: Subset
    rating: Rating
    term: int | None = None
    p_value: float | None = None
    open: tuple[str, ...] = ()
    continues: bool = False
    """Whether it is the second half of a step."""


class Proof(NamedTuple):
    """How far a search of all subsets got."""

    bound: float | None
    """The least loss that a model not yet ruled out could have; None if all are ruled out."""
    share: float
    ranking: list[Visit]


class Ending(NamedTuple):
    """Why the search stopped. The result is its last model, or else the best of all that it visited."""

    reason: str
    take_best: bool = False


Walk: TypeAlias = Generator[Visit, None, Ending]


@dataclass
class Task:
    """One search's surroundings, and the model at which it stands."""

    space: Space
    model: Model
    criterion: Criterion
    judge: Judge
    watch: Watch
    subset: Subset
    has_target: bool = False
    """Whether a score is to be reached. The driver ends the search when it is."""
    visits: list[Visit] = field(default_factory=list)
    seed: int = 0
    proof: Proof | None = None

    @property
    def size(self) -> int:
        return size_of(self.subset)

    @property
    def is_patient(self) -> bool:
        return isinstance(self.judge, Objective) and self.judge.is_patient

    @property
    def must_go_on(self) -> bool:
        """Whether a model that no move improves is still no result, so that forward steps must follow."""
        return self.has_target or self.size < self.space.least or (self.is_patient and not self.size)

    def best(self, *directions: str, forced: bool = False) -> Visit | None:
        """Where the best move in these directions, "add" or "drop", leads; None if no move is worth taking."""
        terms = self.space.moves(self.subset, directions)
        move: Move | None = self.judge.best(self.subset, terms, forced) if len(terms) else None
        return move and Visit(toggled(self.subset, move.term), move.rating, move.term, move.p_value, directions)

    def move(self, term: int) -> Visit | None:
        """Where moving this term leads, for better or worse; None if it cannot be moved."""
        move = self.judge.move(self.subset, term)
        return move and Visit(
            toggled(self.subset, term), move.rating, term, open=("drop" if self.subset[term] else "add",)
        )


class Patience:
    """Counts the sizes that a search has gone past its best model. It never runs out short of a size or a target."""

    def __init__(self, task: Task, skip_first: bool = False) -> None:
        self.task, self._seen = task, int(skip_first)
        self._best: Visit | None = None

    def is_over(self) -> bool:
        task = self.task
        for visit in task.visits[self._seen :]:
            if task.space.fits_size(visit.subset) and (self._best is None or visit.rating.beats(self._best.rating)):
                self._best = visit
        self._seen = len(task.visits)
        return bool(self._best and not task.has_target and abs(task.size - size_of(self._best.subset)) >= PATIENCE)


class Search(ABC):
    """A strategy. `walk` yields the models that it visits; the driver moves `task.subset` to each."""

    name: ClassVar[str]
    starts_full: ClassVar[bool] = False
    takes_start: ClassVar[bool] = True
    directions: ClassVar[tuple[str, ...]] = ("add", "drop")

    @property
    def needs(self) -> type[Judge]:
        return Judge

    def objection(self, model: Model) -> str | None:
        """Why it has no meaning for this model, as a clause; None if it has one."""
        return None

    def describe(self) -> str:
        return self.name.replace("_", " ") + " search"

    def count(self, space: Space) -> float:
        """Roughly how many models it must score, if that is known beforehand."""
        return 0

    @abstractmethod
    def walk(self, task: Task) -> Walk: ...


class ScoreSearch(Search):
    """One that compares models by their scores, which tests do not give."""

    @property
    def needs(self) -> type[Judge]:
        return Objective
