"""Required and forbidden arrows. An equivalence class obeys them if one of its DAGs does."""

from varsel.errors import InputError
from varsel.graphs.base import Constraints
from varsel.graphs.dags.cpdag import Pattern, members, tails


class Knowledge:
    """For each node, the parents that it must have and those that it must not."""

    def __init__(self, constraints: Constraints, names: list[str]) -> None:
        self.required = tails(constraints.keep, len(names))
        self.banned = tails([*constraints.exclude, *((b, a) for a, b in constraints.keep)], len(names))
        if cycle := _cycle(self.required):
            path = " -> ".join(names[node] for node in cycle)
            raise InputError(f"The arrows in keep form the cycle {path}, which no DAG has; take one out.")
        for a, b in constraints.keep:
            if self.banned[b] >> a & 1:
                raise InputError(f"{names[a]} -> {names[b]} is in both keep and exclude; take it out of one.")

    def allows(self, pattern: Pattern) -> bool:
        if not any(self.banned):
            return True
        for node, (parents, neighbours, adjacent) in enumerate(zip(*pattern, strict=True)):
            if self.required[node] & ~adjacent or self.banned[node] & parents:
                return False
            if any(self.banned[other] >> node & 1 for other in members(self.banned[node] & neighbours)):
                return False
        return self._obeyed(pattern).completed() == pattern

    def narrowed(self, pattern: Pattern) -> Pattern:
        """An allowed class, with every direction that its obedient DAGs share."""
        if not any(self.banned):
            return pattern
        known = self._obeyed(pattern)
        edges = [(a, b) for a, nodes in enumerate(known.neighbours) for b in members(nodes)]
        return known.directed((b, a) for a, b in edges if known.directed([(a, b)]).completed() != pattern)

    def _obeyed(self, pattern: Pattern) -> Pattern:
        return pattern.directed(
            (node, other)
            for node, nodes in enumerate(pattern.neighbours)
            for other in members(nodes & self.banned[node])
        )


def _cycle(parents: list[int]) -> list[int]:
    """The nodes along some cycle, with the first again at the end; empty if there is none."""
    left = (1 << len(parents)) - 1
    while sources := sum(1 << node for node in members(left) if not parents[node] & left):
        left ^= sources
    if not left:
        return []
    path = [next(members(left))]
    while path[-1] not in path[:-1]:
        path.append(next(members(parents[path[-1]] & left)))
    return path[path.index(path[-1]) :][::-1]
