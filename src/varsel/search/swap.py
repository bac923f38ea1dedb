"""Sequential replacement: SAS's MAXR."""

from dataclasses import dataclass

from varsel.arrays import toggled
from varsel.criteria.base import Objective
from varsel.search.base import OUT_OF_PATIENCE, Ending, Patience, ScoreSearch, Task, Visit, Walk
from varsel.search.greedy import WALKED


@dataclass(frozen=True)
class Swap(ScoreSearch):
    """Add the best term, then exchange one term for another for as long as that improves; take the best size.

    Without a size or a target, it stops after five sizes with no new best.
    """

    name = "swap"

    def walk(self, task: Task) -> Walk:
        patience = Patience(task)
        while task.size > task.space.most and (shrunk := task.best("drop", forced=True)):
            yield shrunk
        while True:
            while swap := _best_swap(task):
                yield from swap
            if patience.is_over():
                return Ending(OUT_OF_PATIENCE, take_best=True)
            if not (visit := task.best("add", forced=True)):
                return Ending(WALKED, take_best=True)
            yield visit


def _best_swap(task: Task) -> tuple[Visit, Visit] | None:
    last, best = task.visits[-1], None
    assert isinstance(task.judge, Objective)
    terms = task.space.droppable(task.subset)
    # The term just added was the best for its place already.
    terms = terms[terms != last.term]
    for term in reversed(terms[task.judge.swappable(task.subset, terms)].tolist()):
        task.watch.tick()
        smaller = toggled(task.subset, term)
        others = task.space.addable(smaller)
        move = task.judge.best(smaller, others[others != term], forced=True) if len(others) > 1 else None
        if move and move.rating.beats(best[1].rating if best else last.rating):
            best = term, move
    if best is None:
        return None
    smaller, move = toggled(task.subset, best[0]), best[1]
    return (
        Visit(smaller, task.judge.rate(smaller), best[0], open=("drop",)),
        Visit(toggled(smaller, move.term), move.rating, move.term, open=("add",), continues=True),
    )
