"""Searches in one direction, and no search at all."""

from dataclasses import dataclass

from varsel.criteria.base import Judge, Objective
from varsel.search.base import OUT_OF_PATIENCE, Ending, Patience, Search, Task, Walk
from varsel.search.space import Space

WALKED = "The whole path was walked, and the best model on it was taken."


@dataclass(frozen=True)
class AllTerms(Search):
    """Fit every term."""

    name = "none"
    starts_full = True
    directions = ("drop",)

    def describe(self) -> str:
        return "no search"

    def walk(self, task: Task) -> Walk:
        yield from ()
        return Ending("Every term was fitted.")


@dataclass(frozen=True)
class _OneWay(Search):
    full_path: bool = False

    @property
    def needs(self) -> type[Judge]:
        return Objective if self.full_path else Judge


@dataclass(frozen=True)
class Forward(_OneWay):
    """Add the best term until none improves. With `full_path`, go on to the end and take the best model seen."""

    name = "forward"
    directions = ("add",)

    def walk(self, task: Task) -> Walk:
        to_the_end = self.full_path or task.has_target
        patient = task.is_patient and not to_the_end
        patience = Patience(task, skip_first=not task.size)
        while visit := task.best("add", forced=to_the_end or patient or task.size < task.space.least):
            yield visit
            if patient and patience.is_over():
                return Ending(OUT_OF_PATIENCE, take_best=True)
        if patient and task.size == task.space.least:
            return Ending(size_reached(task) or "No term is left to add.")
        if to_the_end or patient:
            return Ending(
                f"{size_reached(task)} The best on its path was taken." if size_reached(task) else WALKED,
                take_best=True,
            )
        if not len(task.space.addable(task.subset)):
            return Ending(size_reached(task) or "No term is left to add.")
        return Ending("No addition is worth making.")


@dataclass(frozen=True)
class Backward(_OneWay):
    """Drop the worst term until all are needed. With `full_path`, go on to the end and take the best model seen."""

    name = "backward"
    starts_full = True
    directions = ("drop",)

    def count(self, space: Space) -> float:
        return (len(space.keep) ** 2 - space.least**2) / 2

    def walk(self, task: Task) -> Walk:
        space, to_the_end = task.space, self.full_path or task.has_target
        while task.size > space.least and (visit := task.best("drop", forced=to_the_end or task.size > space.most)):
            yield visit
        if to_the_end:
            return Ending(WALKED, take_best=True)
        if task.size == space.least:
            return Ending(size_reached(task) or "No term is left to drop.")
        return Ending("No removal is worth making.")


def size_reached(task: Task) -> str | None:
    if task.size == task.space.most < len(task.subset):
        return f"The model has reached the size set for it, {task.size}."
    return None
