"""Floating searches, by the rule of Pudil, Novovicova and Kittler (1994)."""

from collections.abc import Iterator
from dataclasses import dataclass, replace

from varsel.arrays import size_of
from varsel.criteria.base import Rating
from varsel.search.base import OUT_OF_PATIENCE, Ending, Patience, ScoreSearch, Task, Visit, Walk
from varsel.search.greedy import WALKED, Backward
from varsel.search.space import Space


@dataclass(frozen=True)
class Floating(ScoreSearch):
    """Add the best term, then step back for as long as that beats the best model on record at the smaller size.

    Without a size or a target, it stops after five sizes with no new best.
    """

    name = "floating"

    def walk(self, task: Task) -> Walk:
        space = task.space
        onward, back, end = ("drop", "add", space.least) if self.starts_full else ("add", "drop", space.most)
        patience = Patience(task, skip_first=task.is_patient and not task.size)
        while (task.size < end if self.starts_full else task.size > end) and (visit := task.best(back, forced=True)):
            yield visit
        records = {task.size: task.visits[-1].rating}
        while task.size != end and (visit := task.best(onward, forced=True)):
            yield visit
            if visit.rating.beats(records.setdefault(task.size, visit.rating)):
                records[task.size] = visit.rating
            yield from _steps_back(task, back, records)
            if patience.is_over():
                return Ending(OUT_OF_PATIENCE, take_best=True)
        return Ending(WALKED, take_best=True)


@dataclass(frozen=True)
class FloatingBackward(Floating):
    """The mirror image: drop the worst term, then add terms for as long as that sets a record."""

    name = "floating_backward"
    starts_full = True

    def count(self, space: Space) -> float:
        return Backward().count(space)


def _steps_back(task: Task, direction: str, records: dict[int, Rating]) -> Iterator[Visit]:
    any_size = task.space.without_ceiling()
    while visit := replace(task, space=any_size).best(direction, forced=True):
        size = size_of(visit.subset)
        # Sizes behind a given start have no record, so there the step must improve on the current model.
        if not visit.rating.beats(records.get(size, task.visits[-1].rating)):
            return
        records[size] = visit.rating
        yield visit
