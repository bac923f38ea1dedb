"""Forward-backward selection with early dropping (Borboudakis and Tsamardinos, 2019)."""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np

from varsel.arrays import toggled
from varsel.errors import require_number
from varsel.search.base import Ending, Search, Task, Visit, Walk
from varsel.search.greedy import Forward, size_reached


@dataclass(frozen=True)
class FBED(Search):
    """Forward selection in which a term that is not worth adding is not tried again, then backward elimination.

    Each of the `reruns` gives the terms that were dropped early another chance.
    """

    reruns: int = 1
    name = "fbed"

    def __post_init__(self) -> None:
        require_number("reruns", self.reruns, least=0, whole=True)

    def describe(self) -> str:
        return "FBED search"

    def walk(self, task: Task) -> Walk:
        space = task.space
        for _ in range(self.reruns + 1):
            before = task.size
            yield from _run(task)
            if task.size == before:
                break
        while task.size > space.least and (visit := task.best("drop", forced=task.size > space.most)):
            yield visit
        if task.must_go_on:
            return (yield from Forward().walk(task))
        return Ending(size_reached(task) or "Every other term was dropped early, and no removal is worth making.")


def _run(task: Task) -> Iterator[Visit]:
    # Not a list of survivors: an interaction gets its first test only once its parents are in.
    alive = np.ones_like(task.subset)
    while True:
        terms = task.space.addable(task.subset)
        terms = terms[alive[terms]]
        if not len(terms):
            return
        alive[terms] = worthwhile = task.judge.worthwhile(task.subset, terms)
        move = task.judge.best(task.subset, terms[worthwhile], forced=True) if worthwhile.any() else None
        if move is None:
            return
        yield Visit(toggled(task.subset, move.term), move.rating, move.term, move.p_value, ("add",))
