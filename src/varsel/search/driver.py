"""Running a search: the record of its visits, the target score, progress, the time limit and Ctrl-C."""

from dataclasses import dataclass

from varsel.arrays import size_of
from varsel.criteria.base import Objective, Rating
from varsel.errors import counted
from varsel.search.base import Ending, Proof, Search, Task, Visit
from varsel.watch import OutOfTimeError, cut_short_by


@dataclass(frozen=True)
class Trail:
    """The models that a search visited, from its start, and the one that it chose."""

    visits: list[Visit]
    chosen: Visit
    reason: str
    cut_short: bool = False
    proof: Proof | None = None
    interrupted: bool = False
    """Whether it was Ctrl-C that cut it short."""


def drive(search: Search, task: Task, target_score: float | None, interruptible: bool) -> Trail:
    """Ctrl-C gives the best model so far only if `interruptible`; a part of a larger job must not pass for whole."""
    cut_short = interrupted = False
    try:
        ending = _follow(search, task, target_score)
    except (OutOfTimeError, KeyboardInterrupt) as stop:
        if not task.visits or (isinstance(stop, KeyboardInterrupt) and not interruptible):
            raise
        ending = Ending(cut_short_by(stop, "model"), isinstance(task.judge, Objective))
        cut_short, interrupted = True, isinstance(stop, KeyboardInterrupt)
    chosen = task.visits[-1]
    if ending.take_best:
        allowed = [visit for visit in task.visits if task.space.fits_size(visit.subset)] or [chosen]
        chosen = best_of(allowed, task.judge.price if isinstance(task.judge, Objective) else 0)
        goal = None if target_score is None else task.criterion.sign * target_score
        if enough := [visit for visit in allowed if goal is not None and visit.rating.loss <= goal]:
            chosen = min(enough, key=lambda visit: (size_of(visit.subset), visit.rating.loss))
            ending = (
                ending if cut_short else Ending(f"This is the smallest model to reach the target of {target_score:g}.")
            )
    return Trail(task.visits, chosen, ending.reason, cut_short, task.proof, interrupted)


def _follow(search: Search, task: Task, target_score: float | None) -> Ending:
    sign, label = task.criterion.sign, task.criterion.label
    walk, visit = search.walk(task), task.visits[0]
    while True:
        task.subset = visit.subset
        if target_score is not None and visit.rating.loss <= sign * target_score and task.space.fits_size(visit.subset):
            return Ending(f"The target score of {target_score:g} was reached.")
        task.watch.status = f"{counted(task.size, 'term')}, {label} {sign * visit.rating.loss:.6g}"
        if search.takes_start:
            steps = abs(task.space.least - size_of(task.visits[0].subset)) if task.space.least == task.space.most else 0
            left = min(abs(task.space.least - task.size), steps)
            task.watch.step = (1 - left / steps, 1 / steps) if left else (0, 1)
        if len(task.visits) > 1 or search.takes_start:  # the others first say what they have to show
            task.watch.tick()
        try:
            visit = next(walk)
        except StopIteration as stop:
            ending: Ending = stop.value
            return ending
        task.visits.append(visit)


def best_of(visits: list[Visit], price: float = 0) -> Visit:
    """The smallest model among those that tie for the best rating, once each term has paid its price."""
    ratings = [Rating(visit.rating.loss + price * size_of(visit.subset), visit.rating.slack) for visit in visits]
    best = min(ratings)
    tied = (visit for visit, rating in zip(visits, ratings, strict=True) if not best.beats(rating))
    return min(tied, key=lambda visit: size_of(visit.subset))
