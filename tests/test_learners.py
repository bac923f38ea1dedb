"""Selection for a learner, by cross-validation, and by a function. Expected scores come from scikit-learn."""

import math
import os

import numpy as np
import pandas as pd
import pytest
from sklearn.base import BaseEstimator, RegressorMixin
from sklearn.compose import make_column_selector, make_column_transformer
from sklearn.dummy import DummyRegressor
from sklearn.ensemble import HistGradientBoostingRegressor, RandomForestRegressor
from sklearn.impute import SimpleImputer
from sklearn.linear_model import Lasso, LinearRegression, LogisticRegression, PoissonRegressor
from sklearn.metrics import get_scorer
from sklearn.model_selection import GroupKFold, KFold, PredefinedSplit, cross_val_score
from sklearn.naive_bayes import GaussianNB
from sklearn.neighbors import KNeighborsRegressor
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import OneHotEncoder
from sklearn.svm import SVC, SVR
from sklearn.tree import DecisionTreeRegressor
from support import assert_names, assert_same_search, near, noise, run_command

import varsel
from varsel import CrossValidation
from varsel.criteria.metrics import METRICS


@pytest.fixture
def frame():
    return noise(120, "a b c d y").eval("y = 2 * a - b + 0.5 * y")


@pytest.mark.parametrize("scoring", ["r2", "neg_mean_absolute_error", "neg_root_mean_squared_error", "neg_max_error"])
@pytest.mark.parametrize("learner", [Lasso(0.1), DecisionTreeRegressor(max_depth=3, random_state=0)], ids=type)
def test_every_score_of_a_regressor_is_that_of_scikit_learn(frame, learner, scoring):
    fit = varsel.select(frame, "y", learner=learner, criterion=CrossValidation(KFold(4), scoring), n_terms=3)
    for terms, score in zip(fit.by_size["terms"], fit.by_size["score"], strict=True):
        X, estimator = frame[list(terms) or ["a"]], learner if terms else DummyRegressor()
        assert score == near(cross_val_score(estimator, X, frame["y"], cv=4, scoring=scoring).mean())


@pytest.mark.parametrize(
    "scoring", ["accuracy", "balanced_accuracy", "neg_log_loss", "neg_brier_score", "roc_auc", "f1"]
)
@pytest.mark.parametrize("learner", [GaussianNB(), None])
def test_every_score_of_classes_is_that_of_scikit_learn(frame, learner, scoring):
    X, y = frame[["b", "c", "d"]], (frame["y"] > 0.5).astype(int).to_numpy()
    fit = varsel.select(
        X, y, learner=learner, search="forward", criterion=CrossValidation(KFold(3), scoring), n_terms=2
    )
    estimator = learner or LogisticRegression(C=np.inf, tol=1e-12, solver="newton-cholesky")
    assert fit.score == near(cross_val_score(estimator, X[fit.selected], y, cv=KFold(3), scoring=scoring).mean(), 1e-6)


def test_a_poisson_family_is_cross_validated_as_its_estimator_is(frame):
    counts = np.random.default_rng(0).poisson(np.exp(frame["a"]))
    fit = varsel.select(frame[["a", "c"]], counts, family="poisson", criterion=CrossValidation(KFold(3)), n_terms=1)
    estimator = PoissonRegressor(alpha=0, tol=1e-12, solver="newton-cholesky")
    scores = cross_val_score(estimator, frame[["a"]], counts, cv=3, scoring="neg_mean_squared_error")
    assert (fit.selected, fit.score) == (["a"], near(scores.mean(), 1e-6))


@pytest.mark.parametrize("seed", range(5))
def test_concordance_counts_every_pair(seed):
    rng = np.random.default_rng(seed)
    time, status, risk, w = rng.integers(6, size=40), rng.integers(2, size=40), rng.integers(9, size=40), rng.random(40)
    outlasts = (time > time[:, None]) | ((time == time[:, None]) & (status == 0))
    pairs = outlasts * (status * w)[:, None] * w
    expected = (pairs * (1 + np.sign(risk[:, None] - risk)) / 2).sum() / pairs.sum()
    assert METRICS["c_index"].score(np.column_stack([time, status]) * 1.0, risk[None] * 1.0, w).item() == near(expected)


def test_dropping_hopeless_candidates_early_leaves_the_path_exact(frame):
    fit = varsel.select(frame, "y", learner=SVR(), criterion=CrossValidation(KFold(5)), n_terms=2)
    assert any(not outcome.exact for outcome in fit._run.judge.outcomes.values())
    table = fit.candidates(1).set_index("term")["score"]
    for name in "abcd":
        scores = cross_val_score(SVR(), frame[[name]], frame["y"], scoring="neg_mean_squared_error")
        assert table[name] == near(scores.mean())
    assert fit.selected == ["a", "b"]


def test_an_imputer_gets_every_row(frame):
    frame = frame.assign(y=frame["y"] > 0, a=frame["a"].mask(frame.index == 3))
    fit = varsel.select(frame, "y", learner=make_pipeline(SimpleImputer(), LogisticRegression()))
    assert fit.n_rows == 120
    assert {"a", "b"} <= set(fit.selected)
    assert fit.predict_proba(frame).notna().all().all()


@pytest.fixture
def mixed(frame):
    kind = np.random.default_rng(1).choice(["u", "v", "w"], 120)
    return frame.assign(kind=kind, y=frame["y"] + 4 * (kind == "v"), c=frame["c"].mask(frame.index < 5))


def test_a_pipeline_that_picks_by_type_gets_types(mixed):
    by_type = make_column_transformer(
        (OneHotEncoder(), make_column_selector(dtype_exclude="number")),
        (SimpleImputer(), make_column_selector(dtype_include="number")),
    )
    fit = varsel.select(mixed, "y", learner=make_pipeline(by_type, LinearRegression()), n_terms=3)
    assert (fit.selected, fit.n_rows) == (["a", "b", "kind"], 120)
    assert list(fit.predict(mixed)) == near(varsel.select(mixed, "y ~ a + b + kind", search="none").predict(mixed))


def test_a_pipeline_that_names_a_column_is_told_the_remedy(mixed):
    learner = make_pipeline(make_column_transformer((OneHotEncoder(), ["kind"]), remainder="passthrough"), Lasso(0.01))
    with pytest.raises(varsel.InputError, match=r"kind.*make_column_selector"):
        varsel.select(mixed, "y", learner=learner)
    assert "a" in varsel.select(mixed, "y", learner=learner, keep=["kind"], exclude=["c"]).selected


@pytest.mark.parametrize(
    ("learner", "rows"),
    [
        (RandomForestRegressor(5), 120),
        (HistGradientBoostingRegressor(max_iter=8), 120),
        (KNeighborsRegressor(), 115),
        (SVR(), 115),
    ],
    ids=lambda value: type(value).__name__,
)
def test_a_bare_learner_accepts_text_and_gaps(mixed, learner, rows):
    fit = varsel.select(mixed, "y", learner=learner, max_terms=3)
    assert {"a", "kind"} <= set(fit.selected)
    assert fit.n_rows == rows
    assert len(fit.predict(mixed)) == 120


def test_a_classifier_predicts_its_labels(frame):
    labels = np.where(frame["y"] > 0, "sick", "well")
    fit = varsel.select(frame.drop(columns="y"), labels, learner=SVC())
    assert list(fit.predict(frame)) == list(SVC().fit(frame[fit.selected], labels).predict(frame[fit.selected]))
    assert "balanced accuracy" in str(fit.summary())


@pytest.mark.parametrize("cv", [5, GroupKFold(4)])
def test_no_group_is_on_both_sides_of_a_fold(frame, cv):
    patient = np.arange(120) // 6
    fit = varsel.select(frame, "y", criterion=CrossValidation(cv), groups=patient)
    assert all(set(patient[train]).isdisjoint(patient[test]) for train, test in fit._run.judge.trial.folds)


def test_groups_are_never_silently_ignored(frame):
    with pytest.raises(varsel.InputError, match="GroupKFold"):
        varsel.select(frame, "y", criterion=CrossValidation(KFold(5, shuffle=True)), groups=np.arange(120) // 6)
    with pytest.warns(varsel.SelectionWarning, match="independent"):
        varsel.select(frame, "y", groups=np.arange(120) // 6)


def test_given_folds_follow_their_rows_past_dropped_ones(mixed):
    fold = np.arange(120) % 3
    fit = varsel.select(mixed, "y", criterion=CrossValidation(PredefinedSplit(fold).split()))
    assert_same_search(fit, varsel.select(mixed[5:], "y", criterion=CrossValidation(PredefinedSplit(fold[5:]))))


@pytest.mark.parametrize("in_every_fold", [True, False])
def test_a_nan_score_never_wins_and_is_named(frame, in_every_fold):
    def scorer(estimator, X, y):
        spoilt = np.isin(X, frame["a"] if in_every_fold else frame["a"][:1]).any()
        return math.nan if spoilt else get_scorer("r2")(estimator, X, y)

    with pytest.warns(varsel.SelectionWarning, match="all with a;"):
        fit = varsel.select(frame, "y", learner=Lasso(0.01), criterion=CrossValidation(scoring=scorer))
    assert "b" in fit.selected
    assert "a" not in fit.selected


class Broken(RegressorMixin, BaseEstimator):
    def fit(self, X, y):
        raise ZeroDivisionError("always")


def test_if_every_candidate_fails_the_first_error_is_raised(frame):
    with pytest.raises(ZeroDivisionError, match="always"):
        varsel.select(frame, "y", learner=Broken())


def test_backward_keeps_all_that_the_target_is_made_of():
    frame = noise(100, "a b c").eval("y = a + b + c")
    assert varsel.select(frame, "y", learner=LinearRegression(), search="backward").selected == ["a", "b", "c"]


def test_best_subsets_for_a_learner_is_refused_with_its_count():
    X = np.random.default_rng(0).normal(size=(100, 77))
    with pytest.raises(varsel.InputError, match=r"9\.5e11.*forward"):
        varsel.select(X[:, 1:], X[:, 0], learner=SVR(), search="best_subset", n_terms=10)


def test_forward_walks_past_terms_that_lose_to_a_constant():
    frame = noise(300, "a b c d y").eval("y = a + b + c + 0.3 * y")
    fit = varsel.select(frame, "y", learner=KNeighborsRegressor(1))
    assert fit.steps["score"][0] < fit.start_score
    assert fit.selected == ["a", "b", "c"]


def test_the_result_does_not_depend_on_the_workers(frame, monkeypatch):
    monkeypatch.setattr("varsel.criteria.wrappers.general.is_worth_spreading", lambda left, _: left > 0)
    forest = RandomForestRegressor(3)
    assert_same_search(*(varsel.select(frame, "y", learner=forest, n_jobs=n, n_terms=2) for n in (1, 2)))
    assert forest.random_state is None


def test_frequencies_equal_repeated_rows(frame):
    counts, fold = np.arange(120) % 3 + 1, np.arange(120) % 4
    fit = varsel.select(frame, "y", learner=SVR(), criterion=CrossValidation(PredefinedSplit(fold)), frequencies=counts)
    repeated = frame.loc[frame.index.repeat(counts)]
    criterion = CrossValidation(PredefinedSplit(fold.repeat(counts)))
    assert_same_search(fit, varsel.select(repeated, "y", learner=SVR(), criterion=criterion))


@pytest.mark.parametrize("search", ["forward", "backward", "stepwise", "best_subset", "swap"])
def test_a_function_is_maximised_and_asked_once(frame, search):
    asked = []

    def merit(terms):
        asked.append(terms)
        return sum({"a": -1, "b": 2, "c": 1, "d": -3}[term] for term in terms)

    fit = varsel.select(frame, "y", search=search, criterion=merit)
    assert (fit.selected, fit.score) == (["b", "c"], 3)
    assert len(asked) == len(set(asked))


@pytest.mark.parametrize(
    ("options", "words"),
    [
        ({"learner": SVR(), "criterion": "aic"}, "aic cv"),
        ({"learner": SVR(), "family": "poisson"}, "learner family"),
        ({"learner": SVR}, "learner"),
        ({"learner": "forrest"}, "forest"),
        ({"learner": SVC()}, "continuous"),
        ({"learner": SVR(), "search": "lasso"}, "forward"),
        ({"learner": KNeighborsRegressor(), "weights": np.full(120, 0.5)}, "weights"),
        ({"criterion": CrossValidation(scoring="r22")}, "r2"),
        ({"criterion": CrossValidation("loo", "r2")}, "r2"),
        ({"criterion": CrossValidation(scoring="accuracy")}, "accuracy"),
        ({"criterion": CrossValidation(500)}, "500"),
    ],
)
def test_what_cannot_work_is_refused(frame, options, words):
    with pytest.raises(varsel.InputError) as refusal:
        varsel.select(frame, "y", **options)
    assert_names(str(refusal.value), *words.split())


@pytest.mark.parametrize("learner", ["linear", "ridge", "knn", "svm", "tree", "pls", "logistic", "lda"])
def test_the_shell_has_learners_by_name(mixed, learner, tmp_path, capsys):
    data = mixed.assign(y=np.where(mixed["y"] > 1, "hi", "lo")) if learner in ("logistic", "lda") else mixed
    pd.DataFrame(data).to_csv(path := os.fspath(tmp_path / "data.csv"), index=False)
    assert run_command(f"varsel select {path} --target y --learner {learner} --cv 3 --n-terms 2") == 0
    assert "y ~ a + kind" in capsys.readouterr().out
