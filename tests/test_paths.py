"""OMP, LARS and the lasso follow scikit-learn's paths; swap and univariate follow plain loops."""

import numpy as np
import pytest
from plain import Plain
from sklearn.linear_model import lars_path, orthogonal_mp
from support import assert_names, assert_same_search, moves, near, noise

import varsel

SEEDS = range(8)
RESIDUAL = ["omp", "lars", "lasso"]


def problem(seed, n=50, p=10, factors=False):
    rng, terms = np.random.default_rng([seed, 1]), [f"x{j}" for j in range(p)]
    frame = noise(n, terms, seed) + rng.normal(size=(n, 3)) @ rng.normal(size=(3, p))
    frame["y"] = frame.to_numpy()[:, :8] @ rng.normal(size=8) + 2 * rng.normal(size=n)
    frame[terms] = frame[terms] * 10 ** rng.uniform(-2, 2, p) + 5
    if factors:
        for name in ("x1", "x4"):
            frame[name] = np.array(list("abcd"))[frame[name].rank().to_numpy(int) * 4 // (n + 1)]
    return frame, terms


def standardised(frame, terms):
    X = (frame[terms] - frame[terms].mean()).to_numpy()
    return X / np.linalg.norm(X, axis=0), (frame.y - frame.y.mean()).to_numpy()


def their_moves(frame, terms, search):
    X, y = standardised(frame, terms)
    if search == "omp":
        path = orthogonal_mp(X, y, n_nonzero_coefs=min(len(terms), len(y) - 2), return_path=True)
        active = np.column_stack([np.zeros(len(terms)), path]) != 0
    else:
        path = lars_path(X, y, method="lar" if search == "lars" else "lasso")[2]
        # Once a coefficient crosses zero, scikit-learn's "lar" flips its sign and the correlations are no longer equal.
        crossings = (path[:, 1:] * path[:, :-1] < 0).any(axis=0).nonzero()[0] if search == "lars" else []
        path = path[:, : crossings[0] + 2] if len(crossings) else path
        active = np.abs(np.column_stack([path[:, 0], path[:, 1:] + path[:, :-1]])) > 1e-12
    return [
        ("add" if active[j, i + 1] else "drop", terms[j]) for i, j in np.argwhere((active[:, 1:] != active[:, :-1]).T)
    ]


def assert_refitted(fit, plain, start=()):
    models = [frozenset(start)]
    for _, term in moves(fit):
        models.append(models[-1] ^ {term})
    assert [fit.start_score, *fit.steps["score"]] == near([plain.value(model) for model in models], 1e-6)
    assert set(fit.selected) == min(models, key=plain.value)


@pytest.mark.parametrize(("n", "p"), [(50, 10), (20, 45)])
def test_lars_equals_the_textbook_to_the_end(n, p):
    for seed in SEEDS:
        frame, terms = problem(seed, n, p)
        X, residual = standardised(frame, terms)
        active = [np.abs(residual @ X).argmax()]
        while len(active) < min(p, n - 2):
            c = residual @ X
            u = np.linalg.lstsq(X[:, active].T, np.sign(c[active]), rcond=None)[0]
            a, level = u @ X, abs(c[active[0]])
            meetings = [((level - s * c[j]) / (1 - s * a[j]), j) for j in range(p) if j not in active for s in (1, -1)]
            length, j = min(meeting for meeting in meetings if meeting[0] > 0)
            residual, active = residual - length * u, [*active, j]
        fit = varsel.select(frame, "y", search="lars", criterion="bic")
        assert moves(fit) == [("add", terms[j]) for j in active]


@pytest.mark.filterwarnings("ignore::sklearn.exceptions.ConvergenceWarning")
@pytest.mark.parametrize("search", RESIDUAL)
@pytest.mark.parametrize(("n", "p"), [(50, 10), (20, 45)])
def test_paths_equal_scikit_learn(search, n, p):
    drops = 0
    for seed in SEEDS:
        frame, terms = problem(seed, n, p)
        fit, expected = varsel.select(frame, "y", search=search, criterion="bic"), their_moves(frame, terms, search)
        # One residual degree of freedom must remain, so a wide path ends sooner.
        sizes = np.cumsum([1 if action == "add" else -1 for action, _ in expected])
        expected = expected[: (sizes == n - 2).argmax() + 1] if n - 2 in sizes else expected
        assert moves(fit)[: len(expected) if p > n or search == "lars" else None] == expected, seed
        assert_refitted(fit, Plain(frame, terms, "bic"))
        drops += sum(action == "drop" for action, _ in expected)
    assert (drops > 0) == (search == "lasso")


@pytest.mark.parametrize("search", [*RESIDUAL, "swap", "univariate"])
def test_the_reference_level_does_not_matter(search):
    for seed in SEEDS[:4]:
        frame, terms = problem(seed, factors=True)
        fit = varsel.select(frame, "y", search=search, criterion="aic")
        assert_same_search(fit, varsel.select(frame.replace({"a": "z"}), "y", search=search, criterion="aic"))
        assert_refitted(fit, Plain(frame, terms))


@pytest.mark.parametrize("search", RESIDUAL)
def test_frequencies_equal_repeated_rows(search):
    frame, counts = problem(0)[0], np.resize([1, 3, 2], 50)
    repeated = frame.loc[frame.index.repeat(counts)].reset_index(drop=True)
    fit = varsel.select(frame, "y", search=search, frequencies=counts)
    assert_same_search(fit, varsel.select(repeated, "y", search=search))


@pytest.mark.parametrize("search", [*RESIDUAL, "swap", "univariate"])
def test_kept_terms_sizes_hierarchy_and_aliasing(search):
    frame, terms = problem(1)
    frame["y"] += (frame.x0 - 5) * (frame.x2 - 5) / frame.x0.std() / frame.x2.std() * 20
    frame["x9"] = frame.x3 + frame.x5
    terms.append("x0:x2")
    formula, plain = "y ~ " + " + ".join(terms), Plain(frame, terms)
    fit, model = varsel.select(frame, formula, search=search, keep=["x7"]), {"x7"}
    assert_refitted(fit, plain, model)
    for _, term in moves(fit):
        model ^= {term}
        assert "x7" in model
        assert "x0:x2" not in model or {"x0", "x2"} <= model
        assert not {"x3", "x5", "x9"} <= model
    assert len(varsel.select(frame, formula, search=search, n_terms=4).selected) == 4
    assert varsel.select(frame, formula, search=search, max_terms=2).by_size.index.max() == 2


def test_swap_equals_plain_maxr():
    swaps = 0
    for seed in SEEDS:
        frame, terms = problem(seed, p=8)
        plain, model, steps = Plain(frame, terms), frozenset(), []
        while len(model) < 6:
            term = min(set(terms) - model, key=lambda term: plain.fit(model | {term}).rss)
            model |= {term}
            steps.append([("add", term)])
            while True:
                pairs = [(old, new) for old in model for new in terms if new not in model]
                old, new = min(pairs, key=lambda pair: plain.fit(model ^ set(pair)).rss)
                if plain.fit(model ^ {old, new}).rss >= plain.fit(model).rss:
                    break
                model, swaps = model ^ {old, new}, swaps + 1
                steps.append([("drop", old), ("add", new)])
        fit = varsel.select(frame, "y", search="swap", n_terms=6)
        assert moves(fit) == [move for step in steps for move in step]
        assert fit.steps["step"].tolist() == [i for i, step in enumerate(steps, 1) for _ in step]
        assert set(fit.selected) == model
    assert swaps


@pytest.mark.parametrize("keep", [[], ["x3"]])
def test_univariate_adds_terms_by_their_merit_alone(keep):
    frame, terms = problem(2, factors=True)
    plain, fit = Plain(frame, terms), varsel.select(frame, "y", search="univariate", criterion="aic", keep=keep)
    order = sorted(set(terms) - set(keep), key=lambda term: plain.value(frozenset([*keep, term])))
    assert moves(fit) == [("add", term) for term in order]
    assert_refitted(fit, plain, keep)


@pytest.mark.parametrize("search", RESIDUAL)
def test_residual_paths_refuse_other_families(cars, search):
    with pytest.raises(varsel.InputError) as error:
        varsel.select(cars, "carb", family="poisson", search=search)
    assert_names(str(error.value), search, "gaussian", "forward")


@pytest.mark.parametrize("search", [*RESIDUAL, "swap", "univariate", "best_subset"])
def test_p_values_are_refused_and_a_summary_names_the_terms(cars, search):
    with pytest.raises(varsel.InputError, match=r"(?i)p-?value"):
        varsel.select(cars, "mpg", search=search, criterion="pvalue")
    fit = varsel.select(cars, "mpg", search=search)
    assert_names(str(fit.summary()), *fit.selected)


@pytest.mark.parametrize("search", ["swap", "stepwise", "floating", "floating_backward"])
@pytest.mark.parametrize(("rows", "noise", "likeness"), [(80, 1, 0.3), (80, 1e-5, 0.3), (80, 1, 1e-4), (30, 1, 0.1)])
def test_clear_winners_and_screened_swaps_give_the_path_of_the_full_contest(search, rows, noise, likeness, monkeypatch):
    def paths():
        for seed in range(4):
            rng, p = np.random.default_rng(seed), 20 if search == "floating_backward" else 45 if rows > 45 else 130
            X = rng.normal(size=(rows, 4)) @ rng.normal(size=(4, p)) + likeness * rng.normal(size=(rows, p))
            y = X[:, :6] @ rng.normal(size=6) + noise * likeness * rng.normal(size=rows)
            yield varsel.select(X, y, search=search, criterion="bic", max_terms=8)

    fast = list(paths())
    for method in ("leaders", "swappable"):
        monkeypatch.delattr(f"varsel.models.linear.model.LinearModel.{method}")
    for fit, plain in zip(fast, paths(), strict=True):
        assert_same_search(fit, plain)


@pytest.mark.parametrize("search", [*RESIDUAL, "univariate", "swap", "floating"])
def test_aicc_passes_over_the_sizes_at_which_it_is_undefined(search):
    frame = noise(10, [*"abcdefghijkl", "y"])
    fit = varsel.select(frame, "y", search=search, criterion="aicc")
    # With the intercept and the variance, K = size + 2, and n - K - 1 must be positive.
    assert fit.by_size.index.max() <= 6
    assert [fit.score] == near([varsel.select(frame[[*fit.selected, "y"]], "y", search="none", criterion="aicc").score])
