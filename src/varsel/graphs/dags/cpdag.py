"""DAGs and their equivalence classes. A set of nodes is an integer with one bit for each."""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from typing import NamedTuple, Self

import numpy as np

from varsel.arrays import Mask
from varsel.graphs.base import Pair


def members(nodes: int) -> Iterator[int]:
    while nodes:
        lowest = nodes & -nodes
        yield lowest.bit_length() - 1
        nodes ^= lowest


def as_mask(nodes: int, p: int) -> Mask:
    packed = np.frombuffer(nodes.to_bytes((p + 7) // 8, "little"), np.uint8)
    return np.unpackbits(packed, count=p, bitorder="little").view(np.bool_)


def tails(arrows: Iterable[Pair], p: int) -> list[int]:
    """For each node, those from which one of these arrows leads to it."""
    sets = [0] * p
    for a, b in arrows:
        sets[b] |= 1 << a
    return sets


class Pattern(NamedTuple):
    """A graph of arrows and undirected edges. `neighbours` are joined by an edge, and `adjacent` nodes by either."""

    parents: list[int]
    neighbours: list[int]
    adjacent: list[int]

    @classmethod
    def of_dag(cls, parents: Sequence[int]) -> Self:
        adjacent = list(parents)
        for child, nodes in enumerate(parents):
            for parent in members(nodes):
                adjacent[parent] |= 1 << child
        return cls(list(parents), [0] * len(parents), adjacent)

    def links(self) -> Mask:
        p = len(self.parents)
        return np.array([as_mask(self.adjacent[a] & ~self.parents[a], p) for a in range(p)])

    def directed(self, arrows: Iterable[Pair]) -> "Pattern":
        """With these edges made arrows."""
        parents, neighbours = self.parents.copy(), self.neighbours.copy()
        for a, b in arrows:
            parents[b] |= 1 << a
            neighbours[a] &= ~(1 << b)
            neighbours[b] &= ~(1 << a)
        return Pattern(parents, neighbours, self.adjacent)

    def cliques(self, among: int, clique: int = 0) -> Iterator[int]:
        """Every set of these nodes that are all adjacent, from the empty one."""
        yield clique
        for node in members(among):
            among ^= 1 << node
            yield from self.cliques(among & self.adjacent[node], clique | 1 << node)

    def reach(self, start: int, blocked: int) -> int:
        """Where paths from these nodes lead that go against no arrow and avoid the blocked nodes."""
        reached = front = start & ~blocked
        while front:
            onward = 0
            for node in members(front):
                onward |= self.adjacent[node] & ~self.parents[node]
            front = onward & ~reached & ~blocked
            reached |= front
        return reached

    def extension(self) -> dict[int, int] | None:
        """Each node's parents, children first, once the edges are directed without a cycle or a new v-structure.

        This is Dor and Tarsi's method: take away one possible sink after another. None if it cannot be done.
        """
        parents, neighbours, adjacent = self
        dag: dict[int, int] = {}
        left = waiting = (1 << len(parents)) - 1
        while waiting:
            node = waiting.bit_length() - 1
            waiting ^= 1 << node
            around = adjacent[node] & left
            if around & ~parents[node] & ~neighbours[node]:
                continue
            if all(around & ~adjacent[other] == 1 << other for other in members(neighbours[node] & left)):
                dag[node] = around
                left ^= 1 << node
                waiting |= around
        return None if left else dag

    def completed(self) -> "Pattern | None":
        """The equivalence class of its extension, by Chickering's labelling of the compelled arrows."""
        dag = self.extension()
        if dag is None:
            return None
        place = {node: k for k, node in enumerate(dag)}
        compelled, neighbours = [0] * len(dag), [0] * len(dag)
        for node, parents in reversed(dag.items()):
            if not parents:
                continue
            last = min(members(parents), key=place.__getitem__)
            is_fixed = compelled[last] & ~parents or parents & ~dag[last] != 1 << last
            compelled[node] = parents if is_fixed else compelled[last]
            for other in members(parents & ~compelled[node]):
                neighbours[node] |= 1 << other
                neighbours[other] |= 1 << node
        return Pattern(compelled, neighbours, self.adjacent)

    def member(self, incoming: Mapping[int, int] | None = None) -> list[int]:
        """The parents in one DAG of this class, where the given nodes have just the given neighbours as parents."""
        arrows = (
            (other, node) if nodes >> other & 1 else (node, other)
            for node, nodes in (incoming or {}).items()
            for other in members(self.neighbours[node])
        )
        dag = self.directed(arrows).extension()
        assert dag is not None
        return [dag[node] for node in range(len(dag))]


def class_of(parents: Sequence[int]) -> Pattern:
    pattern = Pattern.of_dag(parents).completed()
    assert pattern is not None
    return pattern
