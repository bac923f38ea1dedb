"""The bounded search of each likelihood family equals a plain refit of every candidate, on seeded problems."""

import functools
import zlib

import numpy as np
import pandas as pd
import pytest
from plain_glm import PlainGlm
from support import SEARCHES, assert_same_search, moves, near

import varsel
from varsel.models.newton.model import NewtonModel
from varsel.models.newton.pooling import pooled_bounds

FAMILIES = ["binomial", "poisson", "gamma", "negbin", "multinomial", "cox"]
KINDS = ["proxy", "heavy tails", "rare level", "interactions", "collinear", "weights", "frequencies", "offset"]
PROBLEMS = [(family, kind) for family in FAMILIES for kind in KINDS if (family, kind) != ("multinomial", "offset")]
PROBLEMS += [("binomial", "trials"), ("binomial", "trials, weights, offset")]
PROBLEMS += [("cox", kind) for kind in ("ties", "strata", "strata, ties, weights", "strata, ties, frequencies, offset")]
EVERYTHING = [(family, "interactions, weights, frequencies") for family in FAMILIES]
TESTED = [
    (family, kind) for family, kind in PROBLEMS if kind in ("proxy", "weights", "frequencies") or "offset" in kind
]


@functools.cache
def problem(family, kind, seed=0, n=120):
    """A frame, and its plain model. Effects are weak, so that many calls are close."""
    rng = np.random.default_rng(zlib.crc32(f"{family} {kind} {seed}".encode()))
    X = (rng.standard_t(1.5, (n, 5)) if "heavy" in kind else rng.normal(size=(n, 5))) + 0.5 * rng.normal(size=(n, 1))
    g = rng.permutation(n) % 3
    eta = X[:, :4] @ [0.8, -0.7, 0.2, 0.1] + 0.3 * (g - 1)
    terms = ["x0", "x1", "x2", "x3", "x4", "g"]
    if "proxy" in kind:  # enters first, and is redundant once x0 and x1 are in
        X[:, 4] = X[:, 0] - X[:, 1] + 0.5 * rng.normal(size=n)
    if "collinear" in kind:
        X[:, 4] = X[:, 0] + 1e-6 * rng.normal(size=n) + 1e-6 * X[:, 2]
    if "rare" in kind:
        g[:3] = [3, 4, 4]
    if "interactions" in kind:
        eta += 0.4 * X[:, 0] * (g - 1)
        terms = ["x0", "x1", "x2", "g", "x0:x1", "x0:g", "x1:g"]
    frame = pd.DataFrame(X + rng.normal(size=5)).add_prefix("x").assign(g=np.array(list("abcde"))[g])
    if "weights" in kind:
        frame["w"] = rng.uniform(0.2, 3, n) * (np.arange(n) % 23 > 0)
    if "frequencies" in kind:
        frame["f"] = rng.integers(0, 4, n)
    if "offset" in kind:
        frame["o"] = 0.5 * rng.normal(size=n)
        eta += frame["o"].to_numpy()
    if "strata" in kind:
        frame["s"] = rng.integers(0, 4, n)
    mu = np.exp(np.clip(eta, -4, 4))
    if family == "binomial":
        trials = rng.integers(1, 9, n) if "trials" in kind else 1
        frame["y"] = rng.binomial(trials, mu / (1 + mu))
        if "trials" in kind:
            frame["failures"] = trials - frame["y"]
    elif family == "multinomial":
        utility = np.column_stack([0 * eta, np.log(mu), 0.5 * np.tanh(X[:, 2])]) + rng.gumbel(size=(n, 3))
        frame["y"] = np.array(list("pqr"))[utility.argmax(axis=1)]
    elif family == "cox":
        time = rng.exponential(1 / mu)
        frame = frame.assign(y=np.ceil(3 * time) if "ties" in kind else time, status=rng.binomial(1, 0.7, n))
    else:
        mean = mu if family == "poisson" else 2 * mu * rng.gamma(1.2, size=n)
        frame["y"] = mean if family == "gamma" else rng.poisson(mean)
    return frame, PlainGlm(frame, terms, family)


def select(frame, plain, search, criterion="aic"):
    target = "Surv(y, status)" if "status" in frame else "cbind(y, failures)" if "failures" in frame else "y"
    formula = f"{target} ~ {' + '.join(plain.terms + ['strata(s)'] * ('s' in frame))}"
    roles = {role: role[0] for role in ("weights", "frequencies", "offset") if role[0] in frame}
    return varsel.select(frame, formula, family=plain.family, search=search, criterion=criterion, **roles)


def assert_follows(frame, plain, how, criterion):
    fit, (steps, model) = select(frame, plain, how, criterion), plain.search(how, criterion)
    assert moves(fit) == [step[:2] for step in steps]
    assert set(fit.selected) == model
    start = plain.score(frozenset(plain.terms if how == "backward" else []), criterion)
    scores = [start, *(step[2] for step in steps), plain.score(model, criterion)]
    assert [fit.start_score, *fit.steps["score"], fit.score] == near(scores, 1e-7)
    assert fit.coefficients.size == plain.fit(model).rank


@pytest.mark.parametrize("how", SEARCHES)
@pytest.mark.parametrize(("family", "kind"), PROBLEMS)
def test_search_equals_a_plain_refit(family, kind, how):
    assert_follows(*problem(family, kind), how, "bic" if how == "backward" else "aic")


@pytest.mark.parametrize("how", SEARCHES)
@pytest.mark.parametrize(("family", "kind"), EVERYTHING)
def test_search_over_many_blocks_equals_a_plain_refit(family, kind, how, monkeypatch):
    monkeypatch.setattr("varsel.data.dataset.BLOCK_CELLS", 256)
    assert_follows(*problem(family, kind), how, "aic")


@pytest.mark.parametrize(
    ("family", "kind", "test"),
    [(*case, test) for case in TESTED for test in ["lr", "wald", "score"] + ["f"] * (case[0] == "gamma")],
)
def test_search_by_p_values_equals_plain_tests(family, kind, test):
    frame, plain = problem(family, kind)
    for how in SEARCHES:
        fit = select(frame, plain, how, varsel.PValue(0.1, 0.15, test))
        steps, model = plain.search_by_tests(how, test, 0.1, 0.15)
        assert (moves(fit), set(fit.selected)) == ([step[:2] for step in steps], model), how
        assert list(np.log(fit.steps["p_value"])) == near(np.log([step[2] for step in steps]), 1e-5), how


@pytest.mark.parametrize(("family", "kind"), PROBLEMS)
def test_bounds_enclose_the_refitted_deviances(family, kind):
    frame, plain = problem(family, kind)
    model, rng = select(frame, plain, "none")._run.model, np.random.default_rng(0)
    names, terms = list(model.coding.names), frozenset()
    for _ in names:
        terms |= {str(rng.choice(plain.movable(terms, True)))}
        moved = plain.movable(terms, True) + plain.movable(terms, False)
        refitted = np.array([plain.fit(terms ^ {term}).misfit for term in moved])
        with np.errstate(all="ignore"):
            fits = model.screen(np.isin(names, list(terms)), np.array([names.index(term) for term in moved]))
            low, high = model.misfit(fits.bounds)
        slack = 1e-8 * np.abs(refitted)
        assert not (low > refitted + slack).any(), (terms, moved)
        assert not (high < refitted - slack).any(), (terms, moved)


@pytest.mark.parametrize(("family", "kind"), [case for case in PROBLEMS + EVERYTHING if "frequencies" in case[1]])
def test_frequencies_equal_repeated_rows(family, kind):
    frame, plain = problem(family, kind)
    repeated = frame.loc[frame.index.repeat(frame["f"])].drop(columns="f")
    fit, other = (select(rows, plain, "stepwise", "bic") for rows in (frame, repeated))
    assert_same_search(fit, other)
    assert list(np.ravel(fit.coefficients)) == near(np.ravel(other.coefficients), 1e-6)
    assert list(fit._predictor.estimate.covariance.ravel()) == near(other._predictor.estimate.covariance.ravel(), 1e-6)


@pytest.mark.parametrize(("family", "kind"), TESTED)
def test_predictions_equal_the_plain_fit(family, kind):
    frame, plain = problem(family, kind)
    fit = select(frame, plain, "forward")
    eta = plain.fit(frozenset(fit.selected)).eta
    expected = np.exp(eta - (np.average(eta[:, 0], weights=plain.w) if family == "cox" else 0))
    if family == "multinomial":
        expected = np.column_stack([np.ones(len(eta)), expected]) / (1 + expected.sum(axis=1, keepdims=True))
    if family == "binomial":
        expected /= 1 + expected
    assert list(np.ravel(fit.predict(plain.frame))) == near(expected.ravel(), 1e-5)


@pytest.mark.parametrize("family", FAMILIES)
def test_many_weak_candidates_that_share_fits_give_the_plain_path(family, monkeypatch):
    frame, _ = problem(family, "heavy tails")
    frame = frame.join(pd.DataFrame(np.random.default_rng(1).standard_t(2, (len(frame), 25))).add_prefix("z"))
    plain, bounds = PlainGlm(frame, [name for name in frame if name not in ("y", "status")], family), []

    def recorded(model, subset, terms, *guides):
        found = pooled_bounds(model, subset, terms, *guides)
        names = model.coding.names
        inside = frozenset(model.coding.names_of(subset))
        bounds.extend((inside | {names[t]}, model.misfit(low)) for t, low in zip(terms, found, strict=True) if low)
        return found

    monkeypatch.setattr("varsel.models.newton.model.pooled_bounds", recorded)
    assert_follows(frame, plain, "stepwise", "bic")
    assert bounds
    assert all(low <= plain.fit(terms).misfit + 1e-6 for terms, low in bounds)


def test_the_time_limit_is_checked_between_shared_fits(monkeypatch):
    rng, events, started = np.random.default_rng(0), [], NewtonModel.started
    X = rng.normal(size=(200, 400))
    y = rng.negative_binomial(2, 2 / (2 + np.exp(1 + X[:, 0])))

    def recorded(model, *arguments):
        events.append("fit")
        return started(model, *arguments)

    monkeypatch.setattr(NewtonModel, "started", recorded)
    monkeypatch.setattr("varsel.watch.Watch.tick", lambda _: events.append("tick"))
    varsel.select(X, y, family="negbin", search="forward", max_terms=1)
    assert events.count("fit") > 5
    assert "fit " * 4 not in " ".join(events)


@pytest.mark.parametrize(("empty", "expected"), [("a", [True, True, True, False]), ("c", [False, False, True, False])])
def test_the_intercept_is_infinite_only_if_the_reference_level_has_no_events(empty, expected, tmp_path):
    rng = np.random.default_rng(0)
    frame = pd.DataFrame({"g": np.repeat(list("abc"), 30), "x": rng.normal(50, 1, 90), "y": rng.integers(2, size=90)})
    frame.loc[frame["g"] == empty, "y"] = 0
    fit = varsel.select(frame, "y ~ g + x", search="none")
    fit.save(tmp_path / "model.json", validate=False)
    assert fit.inference("naive")["p_value"].isna().tolist() == expected
    for result in (fit, varsel.load(tmp_path / "model.json")):
        assert result.summary(validate=False).count("unreliable: no finite estimate") == sum(expected)
