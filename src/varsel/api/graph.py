"""`select_graph`, and the graph that it returns."""

import os
from collections.abc import Hashable
from dataclasses import dataclass
from functools import cached_property
from typing import TYPE_CHECKING, Any

import numpy as np
import pandas as pd

from varsel.arrays import Ints, Mask
from varsel.assess import resampling
from varsel.data.dataset import Dataset
from varsel.data.inputs import as_table
from varsel.display.graph import graph_sections
from varsel.display.text import Section, Shown
from varsel.errors import InputError, choose, require_number
from varsel.files import write_atomically
from varsel.graphs.base import Constraints, Structure
from varsel.graphs.dags.search import search_dag
from varsel.graphs.export import Link, as_dot
from varsel.graphs.sample import as_items, constraints_of, rows_for_graph, sample_of
from varsel.graphs.undirected.search import search_undirected
from varsel.notes import Notes
from varsel.parallel import with_workers
from varsel.watch import Watch

if TYPE_CHECKING:
    from matplotlib.axes import Axes

KINDS = {"undirected": search_undirected, "dag": search_dag}


@dataclass(frozen=True)
class _Procedure:
    kind: str
    search: Any
    criterion: Any
    constraints: Constraints

    def run(self, data: Dataset, notes: Notes, watch: Watch, interruptible: bool = False) -> Structure:
        return KINDS[self.kind](
            sample_of(data), self.search, self.criterion, self.constraints, notes, watch, interruptible
        )

    def links_on(self, data: Dataset, rows: Ints) -> Mask:
        return self.run(data.take(rows), Notes(), Watch()).links


@with_workers
def select_graph(
    data: Any,
    kind: str = "undirected",
    *,
    search: Any = None,
    criterion: Any = None,
    keep: Any = None,
    exclude: Any = None,
    n_jobs: int | None = None,
    time_limit: float | None = None,
    progress: bool | None = None,
) -> "Graph":
    """Choose the edges of a Gaussian graph over the columns.

    Args:
        data: A frame, a 2-D array or the path of a file, with numeric columns.
        kind: "undirected" or "dag".
        search: Undirected: "stepwise" (the default), "forward", "backward" or "sin". DAG: "ges", `GES(turning=True)`
            or "exact"; the default is exact for few columns, and else GES with turning.
        criterion: "bic" (the default), "aic" or `Penalty(k)`; for undirected graphs also "ebic" or `PValue`, whose
            level is the overall error rate of "sin".
        keep: Required edges, as pairs or as text such as "a -> b". In a DAG a pair is an arrow.
        exclude: Forbidden edges, where "a -- b" forbids both directions, and columns to leave out.
        n_jobs: How many cores to use; by default all.
        time_limit: Seconds after which the best graph so far is returned.
        progress: Whether to show progress.
    """
    choose("kind", kind, KINDS)
    if time_limit is not None:
        require_number("time_limit", time_limit, least=0)
    notes, watch = Notes(), Watch(time_limit, progress)
    table, excluded = as_table(data, notes, keep), as_items(exclude)
    columns_out = [str(item) for item in excluded if np.isscalar(item) and str(item) in table]
    rows = rows_for_graph(table, columns_out, notes)
    edges_out = [item for item in excluded if not (np.isscalar(item) and str(item) in table)]
    constraints = constraints_of(as_items(keep), edges_out, rows.coding.names, kind.lower() == "dag")
    procedure = _Procedure(kind.lower(), search, criterion, constraints)
    try:
        structure = procedure.run(rows, notes, watch, interruptible=True)
    finally:
        watch.close()
    if structure.cut_short:
        notes.warn(structure.reason)
    elif not structure.links.any():
        notes.warn("No edge was selected.")
    notes.raise_warnings()
    return Graph(procedure, rows, structure, notes.sentences)


class Graph(Shown):
    """The chosen graph. A DAG is given as its equivalence class: an edge has a direction that the data leave open."""

    def __init__(self, procedure: _Procedure, data: Dataset, structure: Structure, notes: list[str]) -> None:
        self._procedure, self._data, self._structure = procedure, data, structure
        self.kind, self.notes, self.n_rows = procedure.kind, notes, data.n
        self.nodes: list[Hashable] = [data.table.renamed.get(name, name) for name in data.coding.names]
        self.start_score, self.score, self.loglik = structure.start_score, structure.score, structure.loglik
        self.stop_reason = structure.reason

    def _named(self, links: Mask) -> list[Link]:
        return [(self.nodes[a], self.nodes[b]) for a, b in np.argwhere(links).tolist()]

    @property
    def edges(self) -> list[Link]:
        """The pairs without a direction."""
        return self._named(np.triu(self._structure.links & self._structure.links.T))

    @property
    def arrows(self) -> list[Link]:
        """The pairs (from, to) with one."""
        return self._named(self._structure.links & ~self._structure.links.T)

    @cached_property
    def steps(self) -> pd.DataFrame:
        """The moves made: `step`, `action`, `term` (both ends), `score` and, under `PValue`, `p_value`."""
        rows = [
            (number, step.action, (self.nodes[step.pair[0]], self.nodes[step.pair[1]]), step.score, step.p_value)
            for number, step in enumerate(self._structure.steps, start=1)
        ]
        table = pd.DataFrame(rows, columns=["step", "action", "term", "score", "p_value"])
        return table if table["p_value"].notna().any() else table.drop(columns="p_value")

    @cached_property
    def deviance(self) -> float:
        """Twice the log-likelihood that the complete graph gains over this one."""
        product = sample_of(self._data).correlations @ self._structure.precision
        return float(max(self.n_rows * (np.trace(product) - np.linalg.slogdet(product)[1] - len(product)), 0))

    @cached_property
    def partial_correlations(self) -> pd.DataFrame:
        """Of each pair given all other columns, as the graph fits them."""
        root = np.sqrt(self._structure.precision.diagonal())
        partial = 2 * np.eye(len(root)) - self._structure.precision / root / root[:, None]
        return pd.DataFrame(partial, self.nodes, self.nodes)

    @property
    def p_values(self) -> pd.DataFrame:
        """SIN's simultaneous p-value for every pair."""
        if self._structure.p_values is None:
            raise InputError("Only search='sin' gives p-values that allow for the search; use that.")
        return pd.DataFrame(self._structure.p_values, self.nodes, self.nodes, copy=True)

    @with_workers
    def stability(
        self, resamples: int = 200, *, random_state: int = 0, n_jobs: int | None = None, progress: bool | None = None
    ) -> pd.DataFrame:
        """For each pair, the share of half-samples in which it is linked; in a DAG, also by an arrow either way."""
        if self._structure.cut_short:
            raise InputError("The search was cut short, so it cannot be repeated; let it finish.")
        count, notes = int(require_number("resamples", resamples, least=1, whole=True)), Notes()
        draws = resampling.half_samples(self._data, None, np.random.default_rng(random_state))
        samples, watch = [next(draws) for _ in range(count)], Watch(None, progress, "Resampling")
        results = resampling.attempts(self._procedure.links_on, (self._data,), samples, watch)
        links = np.array(resampling.successes(results, "resample", notes))
        back, own = links.transpose(0, 2, 1), self._structure.links
        columns = {"inclusion": (links | back).mean(axis=0), "selected": own | own.T}
        if self.kind == "dag":
            columns |= {"forward": (links & ~back).mean(axis=0), "backward": (back & ~links).mean(axis=0)}
        upper = np.triu(np.ones_like(own), 1)
        index = pd.MultiIndex.from_tuples(self._named(upper), names=["a", "b"])
        notes.raise_warnings()
        table = pd.DataFrame({name: values[upper] for name, values in columns.items()}, index)
        return table.sort_values("inclusion", ascending=False, kind="stable")

    def to_networkx(self) -> Any:
        """A `Graph` with partial correlations as weights, or a `DiGraph` in which an edge has both directions."""
        import networkx as nx

        graph, partial = (nx.DiGraph() if self.kind == "dag" else nx.Graph()), self.partial_correlations.to_numpy()
        graph.add_nodes_from(self.nodes)
        for a, b in np.argwhere(self._structure.links).tolist():
            graph.add_edge(
                self.nodes[a], self.nodes[b], **({} if self.kind == "dag" else {"weight": partial.item(a, b)})
            )
        return graph

    def to_dot(self) -> str:
        """The graph for Graphviz."""
        return as_dot(self.nodes, self.edges, self.arrows, self.kind == "dag")

    def write(self, path: str | os.PathLike[str]) -> None:
        """Save as DOT (`.dot`, `.gv`) or GraphML (`.graphml`)."""
        import networkx as nx

        def graphml() -> str:
            return "\n".join(nx.generate_graphml(self.to_networkx()))

        writers = {".dot": self.to_dot, ".gv": self.to_dot, ".graphml": graphml}
        write_atomically(path, choose("kind of graph file", os.path.splitext(path)[1], writers)())

    def plot(self, ax: "Axes | None" = None) -> "Axes":
        """Draw the graph. Undirected edges are as wide as their partial correlation, and dashed if it is negative."""
        from varsel.display.plots.graph import draw_graph

        return draw_graph(self.to_networkx().to_directed(), ax)

    def sections(self) -> list[Section]:
        partial = self.partial_correlations.to_numpy()
        return graph_sections(self._structure, list(map(str, self.nodes)), self.kind, self.n_rows, partial, self.notes)
