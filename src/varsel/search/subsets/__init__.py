"""The best of all subsets, with a proof."""

import math
from dataclasses import dataclass, replace

import numpy as np

from varsel.arrays import size_of
from varsel.errors import InputError, require_number
from varsel.search.base import Ending, Patience, Proof, ScoreSearch, Task, Walk
from varsel.search.checkpoint import ResumableTask
from varsel.search.subsets.branching import BranchAndBound
from varsel.search.subsets.enumeration import Enumeration
from varsel.search.subsets.podium import Podium
from varsel.search.subsets.saving import SavedProof


@dataclass(frozen=True)
class BestSubset(ScoreSearch):
    """Find the best model of each size, and prove it. `by_size=False` finds only the optimum, which is much faster.

    `top` keeps the runners-up too: that many of each size, or with `by_size=False` that many in all.
    """

    by_size: bool = True
    top: int = 1
    name = "best_subset"
    takes_start = False

    def __post_init__(self) -> None:
        require_number("top", self.top, least=1, whole=True)

    def walk(self, task: Task) -> Walk:
        yield from ()
        podium = Podium(task, self.top, self.by_size)
        prover = BranchAndBound(task, podium) if BranchAndBound.applies(task) else Enumeration(task, podium)
        count = count_subsets(task)
        if count > prover.practical_count and not task.watch.limited:
            hint = ", BestSubset(by_size=False)" if self.by_size and isinstance(prover, BranchAndBound) else ""
            raise InputError(
                f"Best subsets would have to rule out {count:.2g} models, too many to finish; set max_terms{hint} or "
                "time_limit, or use search='forward', 'floating' or 'genetic'.".replace("e+", "e")
            )
        saved = SavedProof(task.checkpoint, prover) if isinstance(task, ResumableTask) and task.checkpoint else None
        try:
            podium.offer(task.visits[0])
            if not (saved and saved.restore()) and prover.wants_head_start:
                self._head_start(task, podium)
            podium.on_report = saved.save_if_due if saved else None
            prover.run()
        finally:
            # Also when time runs out or the user interrupts, unless the proof had not begun or was half restored.
            if saved and podium.on_report:
                saved.save()
            ranking = podium.ranking()
            task.visits += ranking
            task.proof = Proof(*prover.outstanding(), ranking)
        return Ending("Every other model was ruled out: this one is proven optimal.", take_best=True)

    def _head_start(self, task: Task, podium: Podium) -> None:
        """Good models early prune more, and are what a search that is cut short has to show."""
        scout = replace(task, visits=task.visits[:1], has_target=False)
        patience = Patience(scout)
        while not patience.is_over() and (visit := scout.best("add", forced=True)):
            podium.offer(visit)
            scout.visits.append(visit)
            scout.subset = visit.subset
            task.watch.tick()


def count_subsets(task: Task) -> float:
    """The number of allowed models. Under hierarchy it is Knuth's estimate, from random descents of their tree."""
    space = task.space
    kept, free = size_of(space.keep), space.in_order(space.free)
    least, most = space.least - kept, space.most - kept
    if not len(space.children):
        counts = (math.comb(len(free), size) for size in range(least, min(most, least + 200) + 1))
        return float(min(sum(counts), 10**300))
    rng, chance = np.random.default_rng(0), min(most / max(len(free), 1), 0.5)
    inside, log_weights = np.tile(space.keep, (2000, 1)), np.zeros(2000)
    for term in free[:1000].tolist():
        can_enter = inside[:, space.parents[space.children == term]].all(axis=1)
        inside[:, term] = can_enter & (rng.random(len(inside)) < chance)
        log_weights -= can_enter * np.log(np.where(inside[:, term], chance, 1 - chance))
    sizes = inside.sum(axis=1)
    return float(np.mean(np.exp(log_weights) * ((sizes >= space.least) & (sizes <= space.most))))
