"""The moves between equivalence classes: add, drop or turn one arrow in some DAG of the class.

The conditions are Chickering's (2002) for adding and dropping, and Hauser and Bühlmann's (2012) for turning. They
rest on one fact: the neighbours that can be a node's parents in some DAG of the class are the cliques among them.
"""

from collections.abc import Iterator
from functools import cache
from typing import NamedTuple

from varsel.graphs.dags.cpdag import Pattern, as_mask, class_of, members
from varsel.graphs.dags.knowledge import Knowledge
from varsel.graphs.dags.local_scores import LocalScores
from varsel.watch import Watch

ROUNDING = 1e-12
"""A change in score below this, for each row, is no change."""


class Move(NamedTuple):
    """The arrow from x to y comes or goes, in a DAG where `clique` holds y's parents among its neighbours."""

    change: float
    y: int
    x: int
    clique: int


class Moves:
    """Lists the moves that improve the score, and keeps those at each node until its surroundings change."""

    def __init__(self, scores: LocalScores, knowledge: Knowledge, watch: Watch) -> None:
        self.scores, self.knowledge, self.watch = scores, knowledge, watch
        self._enough = -ROUNDING * scores.n
        self._known: dict[tuple[str, int], tuple[list[int], list[Move]]] = {}

    def ranked(self, action: str, graph: Pattern) -> list[Move]:
        """Best first. Whether a move closes a cycle depends on the whole graph, and is left to `possible`."""
        find = {"add": self._additions, "drop": self._drops, "turn": self._turns}[action]
        moves: list[Move] = []
        for y, (parents, neighbours, adjacent) in enumerate(zip(*graph, strict=True)):
            surroundings = [parents, neighbours, adjacent]
            for other in members(adjacent & ~parents if action == "turn" else neighbours):
                surroundings += graph.adjacent[other], graph.parents[other]
            known = self._known.get((action, y))
            if known is None or known[0] != surroundings:
                found = []
                for clique in graph.cliques(neighbours):
                    self.watch.tick()
                    found += [move for move in find(graph, y, clique) if move.change < self._enough]
                known = self._known[action, y] = surroundings, sorted(found)
            moves += known[1]
        return sorted(moves)

    def _additions(self, graph: Pattern, y: int, clique: int) -> Iterator[Move]:
        closed = graph.adjacent[y] | self.knowledge.banned[y] | 1 << y
        for child in members(graph.neighbours[y] & ~clique):
            closed |= graph.adjacent[child]
        if closed.bit_count() < self.scores.p and not clique & self.knowledge.banned[y]:
            changes = self.scores.family(y, graph.parents[y] | clique).changes
            for x in ((changes < 0) & ~as_mask(closed, self.scores.p)).nonzero()[0].tolist():
                yield Move(changes.item(x), y, x, clique)

    def _drops(self, graph: Pattern, y: int, clique: int) -> Iterator[Move]:
        parents = graph.parents[y] | clique
        changes = self.scores.family(y, parents).changes
        for x in members(parents & ~self.knowledge.required[y]):
            yield Move(changes.item(x), y, x, clique)

    def _turns(self, graph: Pattern, y: int, clique: int) -> Iterator[Move]:
        parents = graph.parents[y] | clique
        for x in members(graph.adjacent[y] & ~parents & ~self.knowledge.banned[y]):
            if graph.neighbours[y] >> x & 1 and not clique & ~graph.adjacent[x]:
                continue  # both directions are in this class
            gained = self.scores.family(y, parents).changes.item(x)
            lost = self.scores.family(x, graph.parents[x] | _before_turn(graph, y, x, clique)).changes.item(y)
            yield Move(gained + lost, y, x, clique)


def _before_turn(graph: Pattern, y: int, x: int, clique: int) -> int:
    """The neighbours of x that point to it before its arrow from y is turned; any other would then close a cycle."""
    return (clique | 1 << y) & graph.neighbours[x]


def possible(action: str, graph: Pattern, moves: list[Move]) -> Iterator[Move]:
    """The moves that close no cycle."""
    reach = cache(graph.reach)  # all additions at one node and clique ask the same question
    for move in moves:
        _, y, x, clique = move
        onward = graph.adjacent[y] & ~graph.parents[y] & ~(1 << x)
        if action == "drop":
            closes_cycle = 0
        elif action == "add":
            closes_cycle = reach(onward, clique | 1 << y) >> x & 1
        elif graph.neighbours[y] >> x & 1:
            others, near_x = graph.neighbours[y] & ~(1 << x), graph.adjacent[x]
            closes_cycle = reach(clique & ~near_x, ~others | clique & near_x) & near_x
        else:
            closes_cycle = reach(onward, clique | graph.neighbours[x] | 1 << y) >> x & 1
        if not closes_cycle:
            yield move


def result(action: str, graph: Pattern, move: Move) -> Pattern:
    """The class that a possible move leads to."""
    _, y, x, clique = move
    dag = graph.member({y: clique, x: _before_turn(graph, y, x, clique)} if action == "turn" else {y: clique})
    dag[y] ^= 1 << x
    dag[x] &= ~(1 << y)
    return class_of(dag)
