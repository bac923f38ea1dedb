"""Reading a causal graph from arrows in text, DAGitty's export, a file or networkx."""

import itertools
import os
import re
from pathlib import Path
from typing import Any

import networkx as nx

from varsel.errors import InputError

EXAMPLE = "'age -> smoke; age -> low; smoke -> low'"
ARROWS = ("->", "<-", "<->")
MARKS = ("exposure", "outcome", "latent", "unobserved", "selected")
_QUOTED = r'"(?:\\.|[^"\\])*"|`[^`]*`'
_NAME = rf'{_QUOTED}|(?:(?!->|--)[^\s;,{{}}\[\]"`<>=#])+'
_SETTING = rf"(?:{_NAME})\s*=\s*(?:{_NAME})"
_TOKEN = re.compile(rf'#.*|{_SETTING}|<->|->|<-|--|\[(?:"[^"]*"|[^\]"])*\]|{_NAME}|\n|\S')


def read_dag(dag: Any) -> Any:
    """A new acyclic DiGraph whose nodes are text, with each of `MARKS` as a node attribute where it holds."""
    names_a_file = isinstance(dag, str) and (os.path.isfile(dag) or not re.search(r"->|<-|--|[{\n]", dag))
    if names_a_file or isinstance(dag, os.PathLike):
        dag = _file_text(dag)
    graph = nx.DiGraph()
    if isinstance(dag, str):
        _parse(dag, graph)
    elif isinstance(dag, nx.DiGraph):
        graph.add_nodes_from((str(node), {m: data.get(m) for m in MARKS}) for node, data in dag.nodes(data=True))
        graph.add_edges_from((str(a), str(b)) for a, b in dag.edges())
    else:
        raise InputError(f"dag is a {type(dag).__name__}; give a networkx DiGraph, or text such as {EXAMPLE}.")
    if not nx.is_directed_acyclic_graph(graph):
        cycle = [a for a, _ in nx.find_cycle(graph)]
        raise InputError(
            f"The causal graph has a cycle, {' -> '.join([*cycle, cycle[0]])}; remove one of these arrows, "
            "or give a variable a node for each time."
        )
    return graph


def marked(graph: Any, *marks: str) -> list[str]:
    return [node for node, data in graph.nodes(data=True) if any(map(data.get, marks))]


def _file_text(path: str | os.PathLike[str]) -> str:
    try:
        return Path(path).read_text(encoding="utf-8-sig")
    except (OSError, ValueError) as error:
        raise InputError(
            f"dag is {os.fspath(path)!r}, which has no arrows and is not a text file that can be read; "
            f"name a file, or give text such as {EXAMPLE}."
        ) from error


def _parse(text: str, graph: Any) -> None:
    exported = re.fullmatch(r"\s*dag\s*\{(.*)\}\s*", text, re.DOTALL)
    tokens = (t for t in _TOKEN.findall(exported[1] if exported else text) if not re.match(rf"#|{_SETTING}", t))
    last: list[str] = []
    arrow, linked = "", False
    for token in itertools.chain(tokens, ";"):
        if token in ARROWS and last and not arrow:
            arrow = token
        elif token in (";", "\n") and not arrow:
            last = []
        elif token[0] == "[" and token[1:] and last and not arrow:
            # After an arrow, attributes describe the arrow.
            for mark in set(re.findall(r"\w+", re.sub(_SETTING, "", token))) & set(MARKS) if not linked else ():
                nx.set_node_attributes(graph, dict.fromkeys(last, True), mark)
        # Only DAGitty starts a statement after a mere space; elsewhere that is a name which lacks its quotes.
        elif (token == "{" or re.fullmatch(_NAME, token)) and (arrow or exported or not last):
            group = itertools.takewhile(lambda t: t != "}", tokens) if token == "{" else [token]
            names = [_name(t) for t in group if t not in (",", ";", "\n")]
            graph.add_nodes_from(names)
            for a, b in itertools.product(last if arrow else [], names):
                _link(graph, a, arrow, b)
            last, arrow, linked = names, "", bool(arrow)
        else:
            raise _unreadable(" ".join(filter(None, [*last[-1:], arrow, token.strip(";\n")])))


def _name(token: str) -> str:
    if not re.fullmatch(_NAME, token):
        raise _unreadable(token)
    return token[1:-1].replace('\\"', '"') if token[0] in '"`' else token


def _unreadable(place: str) -> InputError:
    return InputError(
        f"The causal graph cannot be read at {place!r}; join names by ->, <- or <->, as in {EXAMPLE}, "
        "and put a name with spaces in double quotes."
    )


def _link(graph: Any, a: str, arrow: str, b: str) -> None:
    if arrow == "<->":
        cause = f"({' <-> '.join(sorted([a, b]))})"
        graph.add_node(cause, latent=True)
        graph.add_edges_from([(cause, a), (cause, b)])
    else:
        graph.add_edge(*((a, b) if arrow == "->" else (b, a)))
