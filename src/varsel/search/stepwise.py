"""Search in both directions."""

from collections.abc import Iterator
from dataclasses import dataclass

from varsel.criteria.base import Objective
from varsel.errors import choose
from varsel.search.base import Ending, Search, Task, Visit, Walk
from varsel.search.greedy import Forward, size_reached


def _best_move(task: Task) -> Iterator[Visit]:
    while visit := task.best("drop", "add"):
        yield visit


def _add_then_prune(task: Task) -> Iterator[Visit]:
    before = None
    while task.subset is not before:
        before = task.subset
        if visit := task.best("add"):
            yield visit
        while visit := task.best("drop"):
            yield visit


RULES = {"best": _best_move, "add_then_prune": _add_then_prune}


@dataclass(frozen=True)
class Stepwise(Search):
    """Add and drop terms until no move helps.

    `rule="best"` ranks additions and removals together, as R does, and is the default for scores.
    `rule="add_then_prune"` adds one term and then clears all removals, as SAS does, and is the default for p-values.
    """

    rule: str | None = None
    name = "stepwise"

    def __post_init__(self) -> None:
        if self.rule is not None:
            choose("rule", self.rule, RULES)

    def walk(self, task: Task) -> Walk:
        while task.size > task.space.most and (shrunk := task.best("drop", forced=True)):
            yield shrunk
        rule = self.rule or ("best" if isinstance(task.judge, Objective) else "add_then_prune")
        seen = {task.subset.tobytes()}
        reason = None
        for visit in choose("rule", rule, RULES)(task):
            yield visit
            if visit.subset.tobytes() in seen:
                reason = "The search came back to an earlier model, and would cycle."
                break
            seen.add(visit.subset.tobytes())
        if task.must_go_on:
            return (yield from Forward().walk(task))
        return Ending(reason or size_reached(task) or "No addition or removal is worth making.")
