"""Undirected graphs against R's ggm, and against a search that refits every candidate by proportional fitting."""

import json
import math
from itertools import combinations

import numpy as np
import pandas as pd
import pytest
from scipy import stats
from support import REFERENCE, SEARCHES, assert_names, moves, near, noise, read

import varsel
from varsel.graphs.base import Constraints, Sample
from varsel.graphs.undirected.model import EdgeModel
from varsel.graphs.undirected.search import search_undirected
from varsel.notes import Notes
from varsel.watch import Watch

FOLDER = REFERENCE / "graphs"
CASES = [case for case in json.loads((FOLDER / "graphs.json").read_text()) if case["kind"] == "undirected"]


def tangled(seed, n=60, p=5):
    rng = np.random.default_rng(seed)
    mixing = np.eye(p) + rng.normal(0, 0.5, (p, p)) * (rng.random((p, p)) < 0.3) * (1 - np.eye(p))
    return pd.DataFrame(rng.normal(size=(n, p)) @ mixing)


def sample_from(X):
    return Sample(list(map(str, range(X.shape[1]))), len(X), np.corrcoef(X.T), X.var(axis=0))


def misfit(X, edges):
    """Minus twice the log-likelihood, by iterative proportional fitting over the edges."""
    (n, p), S = X.shape, np.cov(X.T, bias=True)
    K, W = np.diag(1 / S.diagonal()), np.diag(S.diagonal())
    blocks = [np.ix_(edge, edge) for edge in edges]
    while any(np.abs(W[block] - S[block]).max() > 1e-8 for block in blocks):
        for block in blocks:
            K[block] += np.linalg.inv(S[block]) - np.linalg.inv(W[block])
            W = np.linalg.inv(K)
    return n * (p * math.log(2 * math.pi) + (S * K).sum() - np.linalg.slogdet(K)[1])


def plain_search(X, search, penalty, keep, exclude):
    pairs = [pair for pair in combinations(range(X.shape[1]), 2) if pair not in exclude]
    edges, path = set(pairs if search == "backward" else keep), []

    def score(graph):
        return misfit(X, graph) + penalty(len(graph), len(pairs))

    while True:
        barred = {"forward": edges, "backward": set(pairs) - edges, "stepwise": set()}[search] | set(keep)
        best, pair = min(((score(edges ^ {e}), e) for e in pairs if e not in barred), default=(math.inf, None))
        if best >= score(edges):
            return path, sorted(edges), score(edges)
        path.append(("drop" if pair in edges else "add", pair))
        edges ^= {pair}


@pytest.mark.parametrize("case", CASES, ids=lambda case: case["name"])
def test_the_path_is_that_of_ggm(case):
    expected, tested = case["expected"], case["criterion"] == "lrt"
    criterion = varsel.PValue(case["alpha"]) if tested else case["criterion"]
    graph = varsel.select_graph(read(FOLDER / case["data"]), search=case["direction"], criterion=criterion)
    assert moves(graph) == [(step["action"], tuple(step["edge"])) for step in expected["steps"]]
    assert graph.edges == list(map(tuple, expected["edges"]))
    assert [graph.partial_correlations.loc[e] for e in graph.edges] == near(expected["partial_correlations"], 1e-6)
    assert [graph.deviance, graph.loglik] == near([expected["deviance"], expected["loglik"]], 1e-6)
    assert graph.score == near(expected["aic" if tested else case["criterion"]])
    if tested:
        assert np.log(graph.steps["p_value"]).tolist() == near(np.log([s["p_value"] for s in expected["steps"]]), 1e-6)


@pytest.mark.parametrize("search", SEARCHES)
@pytest.mark.parametrize("seed", range(8))
def test_the_path_is_that_of_plain_refits(search, seed):
    criterion, penalty = [
        ("aic", lambda m, _: 2 * (10 + m)),
        ("bic", lambda m, _: math.log(60) * (10 + m)),
        (varsel.Penalty(0.3), lambda m, _: 0.3 * (10 + m)),
        ("ebic", lambda m, pairs: math.log(60) * (10 + m) + 2 * math.log(math.comb(pairs, m))),
    ][seed % 4]
    frame, (keep, exclude) = tangled(seed), ([(0, 1)], [(1, 2), (0, 4)]) if seed > 3 else ([], [])
    graph = varsel.select_graph(frame, search=search, criterion=criterion, keep=keep, exclude=exclude)
    path, edges, score = plain_search(frame.to_numpy(), search, penalty, keep, exclude)
    assert (moves(graph), graph.edges, graph.score) == (path, edges, near(score))


@pytest.mark.parametrize("seed", range(10))
def test_the_bounds_enclose_every_move_and_the_shortlist_keeps_the_best(seed):
    X, pairs = tangled(seed, p=6).to_numpy(), list(combinations(range(6), 2))
    model, terms = EdgeModel(sample_from(X), np.array(pairs).T), np.arange(15)
    subset = np.random.default_rng(seed).permutation(15) < 2 + seed
    edges = {pairs[term] for term in terms[subset]}
    truth = np.array([misfit(X, edges ^ {pair}) for pair in pairs])
    with np.errstate(all="ignore"):
        (low, high), listed = (
            model.misfit(model.screen(subset, terms).bounds),
            model.shortlist(subset, terms, Watch()).terms,
        )
    assert (low - 1e-8 <= truth).all()
    assert (truth <= high + 1e-8).all()
    assert {terms[side][truth[side].argmin()] for side in (subset, ~subset)} <= set(listed)


@pytest.mark.parametrize("search", SEARCHES)
@pytest.mark.parametrize("spread", [1e-2, 1e-4])
def test_nearly_dependent_columns_still_meet_the_likelihood_equations(search, spread):
    frame = noise(200, "a b c d e").eval(f"c = a + b + {spread} * c").eval("d = d + c")
    graph = varsel.select_graph(frame, search=search, keep=[("a", "b"), ("a", "c"), ("b", "c")])
    fitted = np.linalg.inv(2 * np.eye(5) - graph.partial_correlations)
    fitted = pd.DataFrame(fitted / np.sqrt(np.outer(fitted.diagonal(), fitted.diagonal())), graph.nodes, graph.nodes)
    assert [fitted.loc[edge] for edge in graph.edges] == near([frame.corr().loc[edge] for edge in graph.edges], 1e-5)


def test_a_tie_goes_to_the_earlier_pair():
    S = np.full((4, 4), 0.5) + np.eye(4) / 2
    found = search_undirected(
        Sample(list("abcd"), 99, S, np.ones(4)), None, None, Constraints(), Notes(), Watch(), False
    )
    assert [step.pair for step in found.steps[:3]] == [(0, 1), (0, 2), (0, 3)]


def test_sin_finds_the_butterfly_in_the_marks():
    graph = varsel.select_graph(read(FOLDER / "data/marks.csv"), search="sin", criterion=varsel.PValue(0.2))
    wings = (["mechanics", "vectors", "algebra"], ["algebra", "analysis", "statistics"])
    assert graph.edges == [edge for wing in wings for edge in combinations(wing, 2)]


def test_sin_adjusts_the_t_tests_of_each_regression():
    X, raw = tangled(1).to_numpy(), {}
    for i, j in combinations(range(5), 2):
        D = np.column_stack([X[:, j], np.delete(X, [i, j], axis=1), np.ones(60)])
        b, rss = np.linalg.lstsq(D, X[:, i])[:2]
        raw[i, j] = 2 * stats.t.sf(abs(b[0]) / np.sqrt(rss[0] / 55 * np.linalg.inv(D.T @ D)[0, 0]), 55)
    p_values, largest = varsel.select_graph(pd.DataFrame(X), search="sin").p_values, 0
    for place, pair in enumerate(sorted(raw, key=raw.get)):
        largest = max(largest, 1 - (1 - raw[pair]) ** (10 - place))
        assert p_values.loc[pair] == p_values.loc[pair[::-1]] == near(largest)


@pytest.mark.parametrize("n", [14, 200])
def test_sin_keeps_its_overall_error_rate(n):
    rng, runs, errors = np.random.default_rng(n), 1000, 0
    for _ in range(runs):
        chain = sample_from(rng.normal(size=(n, 8)).cumsum(axis=1))
        found = search_undirected(chain, "sin", varsel.PValue(0.1), Constraints(), Notes(), Watch(), False)
        errors += np.triu(found.links, 2).any()
    assert 0.04 < errors / runs < 0.1 + 2 * math.sqrt(0.09 / runs)


@pytest.mark.parametrize("search", [*SEARCHES, "sin"])
def test_constraints_can_leave_nothing_to_choose(search):
    frame = noise(50, "a b c").eval("b = a + b")
    assert varsel.select_graph(frame, search=search, keep="a -- c", exclude=["a -- b", "b -- c"]).edges == [("a", "c")]
    with pytest.warns(varsel.SelectionWarning, match="No edge"):
        varsel.select_graph(frame[["a", "b"]], search=search, exclude="a -- b")


@pytest.mark.parametrize(
    ("rows", "options", "words"),
    [
        (6, {"search": "backward"}, "6 rows 7"),
        (6, {"search": "sin"}, "6 rows 7"),
        (60, {"search": "ges"}, "ges stepwise sin"),
        (60, {"criterion": "cv"}, "cv bic"),
        (60, {"criterion": varsel.PValue(test="f")}, "f lr"),
        (60, {"search": "sin", "criterion": "bic"}, "sin PValue"),
        (60, {"search": varsel.Forward(full_path=True), "criterion": "pvalue"}, "full_path"),
    ],
)
def test_refusals_name_their_cause(rows, options, words):
    with pytest.raises(varsel.InputError) as refusal:
        varsel.select_graph(tangled(0, rows), **options)
    assert_names(str(refusal.value), *words.split())


def test_a_backward_search_on_few_rows_warns():
    with pytest.warns(varsel.SelectionWarning, match="false edges"):
        varsel.select_graph(tangled(0, 10), search="backward")
