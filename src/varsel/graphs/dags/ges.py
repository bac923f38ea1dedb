"""Greedy equivalence search."""

from collections.abc import Iterator
from dataclasses import dataclass

from varsel.errors import InputError, counted
from varsel.graphs.base import EdgeStep
from varsel.graphs.dags.cpdag import Pattern
from varsel.graphs.dags.knowledge import Knowledge
from varsel.graphs.dags.local_scores import LocalScores
from varsel.graphs.dags.moves import Moves, possible, result
from varsel.watch import Watch


@dataclass(frozen=True)
class GES:
    """Greedy equivalence search for a DAG: add the best arrow while that helps, then drop likewise.

    With `turning`, a third phase turns arrows round, and the three are repeated until none helps.
    """

    turning: bool = False

    def __post_init__(self) -> None:
        if self.turning not in (True, False):
            raise InputError(f"turning is {self.turning!r}; give True or False.")

    def describe(self) -> str:
        return "greedy equivalence search" + (" with turning" if self.turning else "")

    def walk(
        self, graph: Pattern, scores: LocalScores, knowledge: Knowledge, watch: Watch
    ) -> Iterator[tuple[EdgeStep, Pattern]]:
        """Each step from this class, and the class that it leads to."""
        moves, score = Moves(scores, knowledge, watch), scores.score(graph.member())
        while True:
            before = score
            for action in ("add", "drop", "turn") if self.turning else ("add", "drop"):
                while found := _best_step(action, graph, score, moves):
                    graph, score = found[1], found[0].score
                    links = sum(map(int.bit_count, graph.adjacent)) // 2
                    watch.status = f"{counted(links, 'link')}, score {score:.6g}"
                    yield found
            if not self.turning or score == before:
                return


def _best_step(action: str, graph: Pattern, score: float, moves: Moves) -> tuple[EdgeStep, Pattern] | None:
    for move in possible(action, graph, moves.ranked(action, graph)):
        moves.watch.tick()
        after = result(action, graph, move)
        if not moves.knowledge.allows(after):
            continue
        # A class always gets the same total, so rounding in the changes cannot lead the search in a circle.
        if (total := moves.scores.score(after.member())) < score:
            return EdgeStep(action, (move.x, move.y), total), after
    return None
