"""The back-door criterion: which nodes to adjust for, which may join them, and why the rest may not."""

from typing import Any

import networkx as nx

from varsel.errors import InputError, listing


class BackDoor:
    """One effect in one graph. A target of two columns can have two `outcomes`."""

    def __init__(self, graph: Any, exposure: str, outcomes: list[str]) -> None:
        self.graph, self.exposure, self.outcomes = graph, exposure, set(outcomes)
        self.question = f"effect of {exposure} on {listing(outcomes)}"
        self.cut = nx.restricted_view(graph, [], list(graph.out_edges(exposure))).copy()
        self.after_exposure: set[str] = nx.descendants(graph, exposure)
        self.after_outcome = {node for outcome in outcomes for node in nx.descendants(graph, outcome)}
        self.mediators = (self.after_exposure & self._ancestry(self.outcomes)) - self.outcomes
        self.barred: set[str] = self.after_exposure | self.after_outcome | self.outcomes | {exposure}

    def _ancestry(self, nodes: set[str]) -> set[str]:
        return nodes | {ancestor for node in nodes for ancestor in nx.ancestors(self.graph, node)}

    def pool(self, required: set[str]) -> set[str]:
        """The nodes of which any may join a valid set that holds `required`.

        Among these ancestors d-separation is separation in one fixed moral graph, which no further node can undo.
        """
        return self._ancestry({self.exposure, *self.outcomes, *required}) - self.barred

    def smallest(self, available: set[str], required: set[str]) -> set[str] | None:
        """A minimal valid set. Seeking it from the outcome's side favours those that make the estimate precise."""
        found: set[str] | None = nx.find_minimal_d_separator(
            self.cut, self.outcomes, self.exposure, included=required, restricted=available - self.barred | required
        )
        return found

    def adjustment(self, available: set[str], required: set[str], measured: set[str]) -> set[str]:
        """`available` nodes have terms; `measured` ones at least have columns."""
        for node in sorted(required & self.barred):
            raise InputError(f"{node} cannot be in the model, since {self.objection(node)}; leave it out.")
        if (found := self.smallest(available, required)) is not None:
            return found
        if self.smallest(available, set()) is not None:
            culprits = sorted(required - self.pool(set()))
            raise InputError(
                f"Adjusting for {listing(culprits)} opens a path that biases the {self.question}, and no candidate "
                "term closes it; leave that out."
            )
        if (found := self.smallest(measured, set())) is not None:
            raise InputError(
                f"The {self.question} cannot be identified without {listing(sorted(found - available))}, which "
                "exclude or the formula leaves out; allow that as a term of its own."
            )
        raise InputError(
            f"The {self.question} cannot be identified by adjustment: no set of measured variables blocks every "
            f"back-door path, such as {self._open_path(measured)}; measure a variable on it, or revise the graph."
        )

    def _open_path(self, measured: set[str]) -> str:
        """A path that stays open when every measured ancestor is adjusted for."""
        ancestral = self.cut.subgraph(self._ancestry({self.exposure, *self.outcomes}))
        moral = nx.restricted_view(nx.moral_graph(ancestral), measured & self.pool(set()), [])
        paths = nx.single_source_shortest_path(moral, self.exposure)
        path = min((paths[outcome] for outcome in sorted(self.outcomes) if outcome in paths), key=len)
        text = self.exposure
        for a, b in nx.utils.pairwise(path):
            if ancestral.has_edge(a, b) or ancestral.has_edge(b, a):
                text += f" {'->' if ancestral.has_edge(a, b) else '<-'} {b}"
            else:
                text += f" -> {min(set(ancestral[a]) & set(ancestral[b]))} <- {b}"
        return text

    def objection(self, node: str, adjusted: frozenset[str] = frozenset()) -> str:
        """Why a column outside the pool is in no model."""
        if node not in self.graph:
            return "it is not in the causal graph, so it could be a mediator or a collider"
        if node in self.outcomes:
            return "it is the outcome"
        if node in self.mediators:
            return f"it is a mediator, which carries part of the {self.question}"
        if node in self.after_outcome:
            collider = node in self.after_exposure and nx.has_path(
                nx.restricted_view(self.graph, self.outcomes, []), self.exposure, node
            )
            return "it is a collider, caused by the exposure and the outcome" if collider else "the outcome causes it"
        if causes := sorted(self.mediators & nx.ancestors(self.graph, node)):
            return f"it descends from the mediator {causes[0]}"
        if node in self.after_exposure:
            return "the exposure causes it"
        if not nx.is_d_separator(self.cut, self.exposure, self.outcomes, {node, *adjusted}):
            return "it is a collider, or descends from one, and adjusting for it opens a back-door path"
        return "it causes neither the exposure nor the outcome"
