"""What is said about a graph."""

import numpy as np

from varsel.arrays import Floats
from varsel.display.text import Grid, Section, aligned, notes_sections, p_text
from varsel.errors import counted
from varsel.graphs.base import Structure

SIGNS = {"add": "+", "drop": "-", "turn": "turn"}
CAVEAT = (
    "An arrow is a direction that all equally good DAGs share. It is a cause only if the relations are linear and "
    "no common cause is unmeasured, which the data cannot show."
)


def graph_sections(
    structure: Structure, names: list[str], kind: str, n_rows: int, partial: Floats, notes: list[str]
) -> list[Section]:
    links, title = structure.links, "DAG" if kind == "dag" else "Undirected graph"
    pairs = np.argwhere(links & ~np.tril(links.T)).tolist()
    size = f"{counted(n_rows, 'row')}, {counted(len(names), 'node')}, {counted(len(pairs), 'link')}"
    sections = [Section(f"{title}: {structure.method}", [f"{size}; {structure.label} {aligned([structure.score])[0]}"])]
    if steps := structure.steps:
        trace = {
            "Step": ["", *(str(number + 1) for number in range(len(steps)))],
            "Move": ["(start)", *(f"{SIGNS[s.action]} {names[s.pair[0]]}, {names[s.pair[1]]}" for s in steps)],
            structure.label: aligned([structure.start_score, *(step.score for step in steps)]),
        }
        if steps[0].p_value is not None:
            trace["p at step"] = ["", *(p_text(step.p_value or 0) for step in steps)]
        sections.append(Section("Steps", [Grid(trace, left=("Move",)), structure.reason]))
    if (p_values := structure.p_values) is not None:
        every = np.argwhere(np.triu(np.ones_like(links), 1))
        every = every[p_values[*every.T].argsort(kind="stable")]
        tests = {
            "Pair": [f"{names[a]} -- {names[b]}" for a, b in every],
            "p": [p_text(p_values[a, b]) for a, b in every],
            "": ["linked" * bool(links[a, b]) for a, b in every],
        }
        sections.append(Section("Simultaneous p-values", [Grid(tests, left=("Pair", ""))]))
    columns = {"Link": [f"{names[a]} {'--' if links[b, a] else '->'} {names[b]}" for a, b in pairs]}
    if kind != "dag":
        columns["Partial correlation"] = [f"{partial[a, b]:.3f}" for a, b in pairs]
    sections.append(
        Section("Links", [Grid(columns, left=("Link",)) if pairs else "There are none.", *[CAVEAT] * (kind == "dag")])
    )
    return sections + notes_sections(notes)
