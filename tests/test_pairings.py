"""One contract for every pairing of search, model and criterion, and the page that lists the pairings.

Every pairing is run, checked against the rules and a refit, printed, plotted, saved, validated and made to predict.

`python tests/test_pairings.py` writes the tables of docs/pairings.md.
"""

import re
import warnings
from functools import cache
from itertools import product
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from matplotlib.figure import Figure
from sklearn.linear_model import Ridge
from sklearn.neighbors import KNeighborsClassifier
from support import near

import varsel
from varsel.criteria.registry import CRITERIA
from varsel.models.families import FAMILIES
from varsel.search.registry import SEARCHES

PAGE = Path(__file__).parents[1] / "docs" / "pairings.md"
MARK = "<!-- The tables below are written by `python tests/test_pairings.py`. -->\n"
LEARNERS = {"regressor": Ridge(), "classifier": KNeighborsClassifier(7)}
MODELS, JUDGES = [*FAMILIES, *LEARNERS], [*CRITERIA, "function"]
TERMS, KEPT = ["k", "x", "f", "x:f"], "k"
WORTH = {"k": -1.0, "x": -0.5, "f": 1.0, "x:f": 2.0}
"""A search that broke the rules would gain by dropping the kept term, and by taking x:f without x."""
SMALL = {"population": 4, "generations": 2}
SETTINGS = {"genetic": varsel.Genetic(**SMALL), "swarm": varsel.Swarm(**SMALL)}
SETTINGS |= {"cv": varsel.CrossValidation(2), "function": lambda terms: sum(WORTH[term] for term in terms)}


def make_rows(n=90):
    rng = np.random.default_rng(0)
    rows = pd.DataFrame({"k": rng.normal(size=n), "x": rng.normal(size=n), "f": np.resize(["a", "b", "c"], n)})
    eta = (0.8 * rows["x"] * rows["f"].map({"a": -1, "b": 0, "c": 1}) + 0.6 * (rows["f"] == "b")).to_numpy()
    mean, latent = np.exp(1 + eta), 2 * eta + rng.logistic(size=n)
    return rows.assign(
        gaussian=latent,
        binomial=(latent > 0).astype(int),
        poisson=rng.poisson(mean),
        gamma=rng.gamma(3, mean / 3),
        negbin=rng.negative_binomial(2, 2 / (2 + mean)),
        multinomial=np.array(["low", "mid", "high"])[np.digitize(latent, [-0.7, 1.2])],
        time=rng.exponential(1 / mean),
        status=(rng.random(n) < 0.8).astype(int),
    )


ROWS = make_rows()
NEW = ROWS.loc[:5, ["k", "x", "f"]]
TARGETS = {"cox": "Surv(time, status)", "regressor": "gaussian", "classifier": "binomial"}


def select(search, model, criterion, keep=KEPT, **options):
    options |= {"learner": LEARNERS[model]} if model in LEARNERS else {"family": model}
    options |= {"search": SETTINGS.get(search, search), "criterion": SETTINGS.get(criterion, criterion)}
    with warnings.catch_warnings():
        warnings.simplefilter("ignore", varsel.SelectionWarning)
        return varsel.select(ROWS, f"{TARGETS.get(model, model)} ~ k + x * f", keep=keep, n_jobs=1, **options)


@cache
def outcome(search, model, criterion):
    """The result, or the message that refuses it."""
    try:
        return select(search, model, criterion)
    except varsel.InputError as error:
        return str(error)


def works(*pairing):
    return not isinstance(outcome(*pairing), str)


@cache
def refit(model, criterion, terms):
    """These terms with no search, but among the same candidates, on which Cp and EBIC depend."""
    return select("forward", model, criterion, keep=list(terms), max_terms=len(terms))


@pytest.fixture(scope="module")
def axes():
    return Figure().add_subplot()


def check_refusal(message, search, model, criterion):
    cause, remedy = message.split("; use ")
    assert f"search={search!r}" in cause or f"criterion={criterion!r}" in cause
    named = {option: re.findall(r"'(\w+)'", names) for option, names in re.findall(r"(\w+)=((?:'\w+'| or )+)", remedy)}
    assert named
    for other_search, other_criterion in product(named.get("search", [search]), named.get("criterion", [criterion])):
        assert works(other_search, model, other_criterion), message


def check_result(fit, search, model, criterion):
    assert (fit.search, fit.criterion) == (search, criterion)
    assert fit.selected == [term for term in TERMS if term in fit.selected]
    for terms in [fit.selected, *fit.by_size["terms"]]:
        assert KEPT in terms
        assert "x:f" not in terms or {"x", "f"} <= set(terms)
    plain = refit(model, criterion, tuple(fit.selected))
    assert [fit.score] == near([plain.start_score], 1e-6)
    if criterion == "function":
        assert fit.score == sum(WORTH[term] for term in fit.selected)
    if search == "best_subset":
        allowed = [("k",), ("k", "x"), ("k", "f"), ("k", "x", "f"), tuple(TERMS)]
        best = max if criterion == "function" or CRITERIA[criterion].greater_is_better else min
        assert [fit.score] == near([best(refit(model, criterion, terms).start_score for terms in allowed)], 1e-6)
    assert all(term in repr(fit) for term in fit.selected)
    np.testing.assert_allclose(fit.predict(NEW), refit_predictions(model, tuple(fit.selected)), rtol=1e-4)


@cache
def refit_predictions(model, terms):
    predictions = refit(model, "function", terms).predict(NEW)
    assert len(predictions) == len(NEW)
    assert np.isfinite(predictions.to_numpy()).all()
    return predictions


def check_validation(fit):
    if fit.criterion == "function":
        with pytest.raises(varsel.InputError, match="function"):
            fit.validate(2, n_jobs=1)
        return
    validation = fit.validate(2, n_jobs=1)
    assert np.isfinite(validation.scores[validation.metric]["selected"])
    assert [KEPT in terms for terms in validation.folds] == [True, True]


def check_saving(fit, path):
    fit.save(path)
    loaded = varsel.load(path)
    assert (loaded.selected, loaded.score, repr(loaded)) == (fit.selected, fit.score, repr(fit))
    assert str(loaded.summary()) == str(fit.summary())
    assert loaded.transform(NEW).equals(fit.transform(NEW))
    if fit.family == "learner":  # a file holds no code, so no fitted learner
        with pytest.raises(varsel.InputError, match="refit"):
            loaded.predict(NEW)
    else:
        np.testing.assert_array_equal(loaded.predict(NEW), fit.predict(NEW))


@pytest.mark.parametrize(("search", "model", "criterion"), list(product(SEARCHES, MODELS, JUDGES)))
def test_a_pairing_gives_a_whole_result_or_names_one_that_does(search, model, criterion, axes, tmp_path_factory):
    pairing = search, model, criterion
    if not works(*pairing):
        check_refusal(outcome(*pairing), *pairing)
        return
    fit = outcome(*pairing)
    check_result(fit, *pairing)
    check_validation(fit)  # first, or saving would run a longer validation of its own
    check_saving(fit, tmp_path_factory.getbasetemp() / "pairing.json")
    for line in axes.lines:
        line.remove()
    assert fit.plot(ax=axes) is axes
    assert any(np.isclose(line.get_xydata(), fit.score).any() for line in axes.lines)


def test_a_refusal_comes_before_any_model_is_scored():
    asked = []
    with pytest.raises(varsel.InputError, match="search='forward'"):
        varsel.select(ROWS, "binomial ~ k + x", search="lasso", criterion=asked.append)
    assert not asked


@pytest.mark.parametrize("criterion", ["aic", "pvalue"])
def test_a_learner_with_a_target_score_is_sent_to_a_criterion_that_it_has(criterion):
    with pytest.raises(varsel.InputError, match="use criterion='cv'"):
        select("forward", "regressor", criterion, target_score=0)


def test_a_step_back_above_the_size_limit_lists_its_candidates(cars):
    fit = varsel.select(cars, "mpg", search="floating_backward", n_terms=1)
    back = fit.steps[fit.steps["action"] == "add"]
    assert len(back)
    for step, term, score in zip(back["step"], back["term"], back["score"], strict=True):
        best = fit.candidates(step).query("action == 'add'").iloc[0]
        assert (best["term"], best["score"]) == (term, pytest.approx(score))


def tables():
    """Searches that work with the same pairs of model and criterion share a table."""
    groups = {}
    for search in SEARCHES:
        grid = tuple(tuple(works(search, model, criterion) for criterion in JUDGES) for model in MODELS)
        groups.setdefault(grid, []).append(f"`{search}`")
    lines = []
    for grid, searches in groups.items():
        lines += ["", f"## {', '.join(searches)}", ""]
        lines.append(f"| Model | {' | '.join(f'`{name}`' if name in CRITERIA else name for name in JUDGES)} |")
        lines.append("|---|" + ":-:|" * len(JUDGES))
        for model, row in zip(MODELS, grid, strict=True):
            name = f"`{model}`" if model in FAMILIES else f"learner: {model}"
            lines.append(f"| {name} | {' | '.join('yes' if cell else '-' for cell in row)} |")
    return "\n".join(lines) + "\n"


def current_page():
    return PAGE.read_text(encoding="utf-8").partition(MARK)[0] + MARK + tables()


def test_the_page_lists_the_pairings_that_work():
    assert PAGE.read_text(encoding="utf-8") == current_page(), "Regenerate it: python tests/test_pairings.py"


if __name__ == "__main__":
    PAGE.write_text(current_page(), encoding="utf-8")
