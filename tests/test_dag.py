"""DAG searches against enumeration, a plain greedy search on least-squares fits, and causal-learn's answers."""

import itertools
import json
from functools import cache
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

import varsel
from varsel import GES, InputError, SelectionWarning
from varsel.graphs.base import Constraints, Sample
from varsel.graphs.dags.search import search_dag
from varsel.notes import Notes
from varsel.watch import Watch

REFERENCE = Path(__file__).parent / "reference" / "graphs"
CASES = [case for case in json.loads((REFERENCE / "graphs.json").read_text()) if case["kind"] == "dag"]
pytestmark = pytest.mark.filterwarnings("ignore:No edge was selected")


def draw(seed, p, n=60, density=0.6):
    rng = np.random.default_rng(seed)
    X = rng.standard_normal((n, p))
    for j in range(1, p):
        X[:, j] += X[:, :j] @ (rng.uniform(-1.5, 1.5, j) * (rng.random(j) < density))
    return X[:, rng.permutation(p)]


def scorer(X, k):
    n, p = X.shape

    @cache
    def local(j, parents):
        design = np.column_stack([np.ones(n), X[:, list(parents)]])
        rss = np.linalg.lstsq(design, X[:, j])[1][0]
        return n * (np.log(2 * np.pi * rss / n) + 1) + k * (len(parents) + 2)

    return lambda dag: sum(local(j, tuple(sorted(a for a, b in dag if b == j))) for j in range(p))


def is_acyclic(arrows):
    while arrows:
        heads = {b for _, b in arrows}
        rest = {(a, b) for a, b in arrows if a in heads}
        if len(rest) == len(arrows):
            return False
        arrows = rest
    return True


def equivalents(dag):
    """Two DAGs are equivalent if turning covered arrows leads from one to the other."""
    found, waiting = {dag}, [dag]
    for one in waiting:
        for a, b in one:
            if {c for c, d in one if d == a} | {a} == {c for c, d in one if d == b}:
                other = one - {(a, b)} | {(b, a)}
                if other not in found:
                    found.add(other)
                    waiting.append(other)
    return found


@cache
def all_dags(p):
    ways = [((), ((a, b),), ((b, a),)) for a, b in itertools.combinations(range(p), 2)]
    return list(filter(is_acyclic, (frozenset(itertools.chain(*choice)) for choice in itertools.product(*ways))))


def plain_ges(score, p, turning):
    pairs, dag, path = list(itertools.permutations(range(p), 2)), frozenset(), []
    changes = {
        "add": lambda one: (one | {pair} for pair in pairs if pair not in one),
        "drop": lambda one: (one - {pair} for pair in one),
        "turn": lambda one: (one - {(a, b)} | {(b, a)} for a, b in one),
    }
    while True:
        before = len(path)
        for action in list(changes)[: 2 + turning]:
            while True:
                near = {other for one in equivalents(dag) for other in changes[action](one)}
                best = min(filter(is_acyclic, near), key=score, default=dag)
                if score(best) > score(dag) - 1e-8:
                    break
                dag = best
                path.append((action, score(dag)))
        if not turning or len(path) == before:
            return dag, path


def links(graph):
    pairs = [*graph.arrows, *graph.edges, *(edge[::-1] for edge in graph.edges)]
    return {(graph.nodes.index(a), graph.nodes.index(b)) for a, b in pairs}


def named(pairs):
    return [(f"x{a}", f"x{b}") for a, b in pairs]


@pytest.mark.parametrize("seed", range(9))
def test_exact_equals_enumeration(seed):
    X = draw(seed, 5 if seed < 2 else 4)
    criterion, k = [("bic", np.log(len(X))), ("aic", 2), (varsel.Penalty(7), 7)][seed % 3]
    score = scorer(X, k)
    best = min(all_dags(X.shape[1]), key=score)
    graph = varsel.select_graph(X, "dag", criterion=criterion)
    assert graph.score == pytest.approx(score(best), abs=1e-7)
    assert links(graph) == set().union(*equivalents(best))
    assert graph.loglik == pytest.approx(-scorer(X, 0)(best) / 2)
    complete = itertools.combinations(range(X.shape[1]), 2)
    assert graph.deviance == pytest.approx(scorer(X, 0)(best) - scorer(X, 0)(set(complete)), abs=1e-7)


@pytest.mark.parametrize("turning", [False, True])
def test_ges_equals_a_plain_search(turning):
    actions = set()
    for seed in [*range(20), 51, 64, 84, 118, 128, 149, 153, 154, 155, 174]:  # turning helps in the last ten
        X = draw(seed, 6 + seed % 2)
        dag, path = plain_ges(scorer(X, np.log(len(X))), X.shape[1], turning)
        graph = varsel.select_graph(X, "dag", search=GES(turning))
        assert list(graph.steps["action"]) == [action for action, _ in path]
        assert list(graph.steps["score"]) == pytest.approx([score for _, score in path], abs=1e-7)
        assert links(graph) == set().union(*equivalents(dag))
        actions.update(graph.steps["action"])
    assert len(actions) == 2 + turning


@pytest.mark.parametrize("search", ["exact", "ges", GES(turning=True)])
def test_required_and_forbidden_arrows_are_obeyed(search):
    for seed in range(40):
        X, rng = draw(seed, 4), np.random.default_rng(seed)
        pairs = list(map(tuple, rng.permutation(list(itertools.permutations(range(4), 2))).tolist()))
        keep, exclude = set(pairs[: seed % 3]), set(pairs[3 : 3 + seed % 5])
        if not is_acyclic(keep):
            continue
        allowed, score = {dag for dag in all_dags(4) if keep <= dag and not exclude & dag}, scorer(X, np.log(len(X)))
        graph = varsel.select_graph(X, "dag", search=search, keep=named(keep), exclude=named(exclude))
        tied = [dag for dag in allowed if abs(score(dag) - graph.score) < 1e-7]
        assert links(graph) == set().union(*tied)
        assert tied
        if search == "exact":
            assert graph.score == pytest.approx(min(map(score, allowed)))


@pytest.mark.parametrize("case", CASES, ids=lambda case: case["name"])
def test_reference_cases(case):
    data, expected = pd.read_csv(REFERENCE / case["data"])[case["columns"]], case["expected"]
    graph = varsel.select_graph(data, "dag", search="ges")
    assert set(graph.arrows) == set(map(tuple, expected["directed"]))
    assert set(map(frozenset, graph.edges)) == set(map(frozenset, expected["undirected"]))
    assert graph.start_score == pytest.approx(expected["empty_graph_bic"])
    assert graph.score == pytest.approx(expected["bic"])
    # The reference's score at a step is that of a later graph, so only its moves are compared.
    steps = zip(graph.steps["action"], map(set, graph.steps["term"]), strict=True)
    assert list(steps) == [(step["action"], set(step["edge"])) for step in expected["steps"]]
    assert varsel.select_graph(data, "dag", search="exact").score == pytest.approx(expected["best_bic_over_all_dags"])


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"search": "exact"}, "at most 22 columns, not 23"),
        ({"search": "forward"}, "no DAG search 'forward'"),
        ({"criterion": "ebic"}, "criterion='ebic'"),
        ({"keep": named([(1, 2), (2, 3), (3, 1), (3, 0)])}, "cycle x3 -> x1 -> x2 -> x3,"),
        ({"keep": named([(0, 1)]), "exclude": named([(0, 1)])}, "both keep and exclude"),
    ],
)
def test_refusals_name_the_cause(options, message):
    with pytest.raises(InputError, match=message):
        varsel.select_graph(draw(0, 23, density=0.1), "dag", **options)


@pytest.mark.parametrize("search", ["exact", "ges"])
def test_no_time_leaves_the_required_arrows(search):
    with pytest.warns(SelectionWarning, match="time limit"):
        graph = varsel.select_graph(draw(0, 5), "dag", search=search, keep="x0 -> x1", time_limit=0)
    assert (graph.arrows, graph.edges) == ([("x0", "x1")], [])


def test_an_interrupted_exact_search_falls_back_on_the_greedy_one():
    class Impatient(Watch):
        def advance(self, part):
            raise KeyboardInterrupt

    X = draw(0, 16, density=0.2)
    job = Sample(list("abcdefghijklmnop"), len(X), np.corrcoef(X.T), X.var(axis=0)), "exact", None, Constraints()
    found = search_dag(*job, Notes(), Impatient(), True)
    assert found.cut_short
    assert found.score == pytest.approx(varsel.select_graph(X, "dag").score)
    with pytest.raises(KeyboardInterrupt):
        search_dag(*job, Notes(), Impatient(), False)
