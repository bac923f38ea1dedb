"""Each shortcut gives the scores of refitting and of scikit-learn's own loop, or leaves the subset to be refitted."""

import subprocess
import sys
import tracemalloc

import numpy as np
import pandas as pd
import pytest
from sklearn.discriminant_analysis import LinearDiscriminantAnalysis
from sklearn.linear_model import LinearRegression, LogisticRegression, Ridge, RidgeClassifier
from sklearn.model_selection import KFold, ShuffleSplit, TimeSeriesSplit, cross_val_score
from sklearn.neighbors import KNeighborsClassifier, KNeighborsRegressor
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import MinMaxScaler, StandardScaler

import varsel
from varsel import CrossValidation, datasets
from varsel.arrays import toggled
from varsel.criteria import cross_validation
from varsel.criteria.subsets import Subsets
from varsel.criteria.wrappers.family import FamilyRefits
from varsel.criteria.wrappers.general import LearnerRefits
from varsel.criteria.wrappers.shortcuts import shortcut_for
from varsel.models.learner import LearnerModel

MSE = "neg_mean_squared_error"
EXACT = {"solver": "newton-cholesky", "tol": 1e-12}


def scaled(learner):
    return make_pipeline(StandardScaler(), learner)


def logistic(alpha):
    """Its penalty is `alpha` from scikit-learn 1.10, and 1 / `C` before."""
    penalty = {"alpha": alpha} if hasattr(LogisticRegression(), "alpha") else {"C": 1 / alpha}
    return LogisticRegression(**penalty, **EXACT)


def draw(seed, classes=0, n=91):
    """Five correlated columns in various units, and a factor."""
    rng = np.random.default_rng(seed)
    Z = rng.normal(size=(n, 5)) + 0.7 * rng.normal(size=(n, 1))
    X = pd.DataFrame(Z * [1, 3, 0.3, 1, 2] + [0, 5, 0, -2, 1], columns=list("abcde"))
    X["f"] = rng.choice(list("uvw"), n)
    y = Z[:, 0] - Z[:, 2] + (X["f"] == "v").to_numpy() + 1.5 * rng.normal(size=n)
    return X, np.digitize(y, np.quantile(y, np.arange(1, classes) / (classes + 0.3))) if classes else y + 10


def trial_of(X, y, cv=3, scoring=None, **options):
    class CaughtError(Exception):
        pass

    def catch(trial):
        raise CaughtError(trial)

    with pytest.MonkeyPatch.context() as patch, pytest.raises(CaughtError) as caught:
        patch.setattr(cross_validation, "shortcut_for", catch)
        varsel.select(X, y, criterion=CrossValidation(cv, scoring), **options)
    return caught.value.args[0]


def compare(trial, seed=0, rel=1e-8):
    """Moves from a model and from nothing, and unrelated subsets. Returns the last subsets, and all the scores."""
    rng, p = np.random.default_rng(seed), len(trial.model.data.coding.names)
    refits = (LearnerRefits if isinstance(trial.model, LearnerModel) else FamilyRefits)(trial)
    shortcut, scores = shortcut_for(trial), []
    for origin in (np.zeros(p, bool), rng.permutation(p) < 3, None):
        if origin is None:
            subsets = [rng.permutation(p) < size for size in (2, 2, 4, 4, p)]
        else:
            subsets = [toggled(origin, term) for term in range(p)]
        ours = shortcut.scores(Subsets.of(subsets) if origin is None else Subsets.near(origin, np.arange(len(origin))))
        sure = np.isfinite(ours).nonzero()[0]
        general = dict(refits.outcomes([subsets[i] for i in sure], None))
        assert ours[sure] == pytest.approx([general[i].score for i in range(len(sure))], rel=rel)
        scores += ours.tolist()
    return subsets, np.array(scores)


CASES = [
    (LinearRegression(), 0, MSE),
    (LinearRegression(fit_intercept=False), 0, "r2"),
    (scaled(LinearRegression()), 0, "neg_mean_absolute_error"),
    (Ridge(7.0), 0, MSE),
    (Ridge(7.0, fit_intercept=False), 0, MSE),
    (scaled(Ridge(20.0)), 0, "r2"),
    (scaled(RidgeClassifier()), 2, "roc_auc"),
    (RidgeClassifier(), 3, "balanced_accuracy"),
    (LinearDiscriminantAnalysis(), 2, "neg_brier_score"),
    (LinearDiscriminantAnalysis(), 2, "roc_auc"),
    (LinearDiscriminantAnalysis(), 3, "accuracy"),
    (scaled(LinearDiscriminantAnalysis()), 4, "neg_log_loss"),
    (LogisticRegression(C=0.3, **EXACT), 2, "accuracy"),
    (LogisticRegression(fit_intercept=False, **EXACT), 2, "neg_log_loss"),
    (LogisticRegression(C=np.inf, **EXACT), 2, "neg_brier_score"),
    (scaled(logistic(10.0)), 2, "roc_auc"),
    (KNeighborsRegressor(1), 0, MSE),
    (scaled(KNeighborsRegressor(20)), 0, "r2"),
    (KNeighborsClassifier(4), 3, "accuracy"),
    (KNeighborsClassifier(), 2, "roc_auc"),
    (scaled(KNeighborsClassifier(7)), 2, "neg_brier_score"),
]


@pytest.mark.parametrize("seed", range(len(CASES)), ids=[f"{case}" for case in CASES])
def test_a_shortcut_gives_the_scores_of_refitting_and_of_scikit_learn(seed):
    learner, classes, scoring = CASES[seed]
    X, y = draw(seed, classes)
    cv = [KFold(3), ShuffleSplit(2, train_size=0.6, test_size=0.3, random_state=0)][seed % 2]
    trial = trial_of(X, y, cv, scoring, learner=learner)
    subsets, scores = compare(trial, seed)
    # The factor alone gives tied neighbours.
    assert np.isnan(scores).sum() <= ("Neighbors" in repr(learner))
    for subset, score in zip(subsets[-2:], scores[-2:], strict=True):
        columns = trial.model.inputs[0][:, trial.model.columns(subset)]
        assert score == pytest.approx(cross_val_score(learner, columns, y, cv=cv, scoring=scoring).mean(), rel=1e-8)


def test_the_default_logistic_solver_is_matched_to_its_own_tolerance():
    assert np.isfinite(compare(trial_of(*draw(0, 2), learner=scaled(LogisticRegression())), rel=1e-3)[1]).all()


@pytest.mark.parametrize(
    ("options", "classes", "extras"),
    [
        ({"learner": scaled(Ridge(9.0))}, 0, "weights frequencies"),
        ({"learner": scaled(LogisticRegression(**EXACT))}, 2, "weights frequencies"),
        ({"learner": LinearDiscriminantAnalysis()}, 3, "frequencies"),
        ({"learner": scaled(KNeighborsRegressor())}, 0, "frequencies"),
        ({"family": "gaussian"}, 0, ""),
        ({"family": "gaussian"}, 0, "weights frequencies offset"),
        ({"family": "binomial"}, 2, ""),
        ({"family": "binomial"}, 2, "frequencies offset"),
    ],
    ids=str,
)
def test_families_weights_frequencies_and_offsets(options, classes, extras):
    X, y = draw(1, classes)
    rng = np.random.default_rng(2)
    rows = {"weights": rng.uniform(0.2, 3, 91), "frequencies": rng.integers(1, 4, 91), "offset": rng.normal(size=91)}
    trial = trial_of(X, y, **options, **{name: rows[name] for name in extras.split()})
    assert np.isnan(compare(trial, rel=1e-7)[1]).sum() <= ("Neighbors" in repr(options))


@pytest.mark.parametrize("cv", ["loo", TimeSeriesSplit(3)], ids=str)
def test_other_folds(cv):
    assert np.isfinite(compare(trial_of(*draw(3, n=24), cv, learner=scaled(Ridge())))[1]).all()


@pytest.mark.filterwarnings("ignore")
@pytest.mark.parametrize("seed", range(2))
@pytest.mark.parametrize(
    ("learner", "classes"),
    [
        (LinearRegression(), 0),
        (scaled(Ridge()), 0),
        (None, 0),
        (LinearDiscriminantAnalysis(), 3),
        (scaled(LogisticRegression(**EXACT)), 2),
        (None, 2),
        (KNeighborsClassifier(), 2),
    ],
    ids=str,
)
def test_awkward_columns_are_scored_rightly_or_not_at_all(learner, classes, seed):
    X, y = draw(seed, classes)
    X = X.assign(b=X["a"] + 1e-9 * X["b"], c=1e8 * X["c"], d=X["d"].round(), e=np.eye(91)[0], f=y + 0.01 * X["e"] ** 2)
    assert np.isfinite(compare(trial_of(X, y, learner=learner), seed, rel=1e-6)[1]).any()


def test_a_tie_among_neighbours_matters_only_if_their_targets_differ():
    x = np.arange(60) % 2
    X = np.column_stack([x, np.arange(60) % 3]) * 1.0
    scores = shortcut_for(trial_of(X, x, learner=KNeighborsClassifier())).scores(Subsets.of(np.eye(2, dtype=bool)))
    assert scores[0] == 0
    assert np.isnan(scores[1])


class OwnRidge(Ridge):
    pass


@pytest.mark.parametrize(
    ("learner", "classes"),
    [
        (OwnRidge(), 0),
        (Ridge(positive=True), 0),
        (Ridge(solver="sag"), 0),
        (Ridge(-1.0), 0),
        (make_pipeline(MinMaxScaler(), Ridge()), 0),
        (LinearDiscriminantAnalysis(priors=np.array([0.5, 0.5])), 2),
        (LogisticRegression(solver="liblinear"), 2),
        (LogisticRegression(class_weight="balanced"), 2),
        (LogisticRegression(max_iter=3), 2),
        (LogisticRegression(), 3),
        (KNeighborsRegressor(p=1), 0),
        (KNeighborsRegressor(weights="distance"), 0),
        (KNeighborsRegressor(80), 0),
    ],
    ids=str,
)
def test_other_classes_and_settings_take_the_general_path(learner, classes):
    assert shortcut_for(trial_of(*draw(0, classes), learner=learner)) is None


def test_a_fold_without_a_class_takes_the_general_path():
    X, y = draw(0, 3)
    assert shortcut_for(trial_of(X, np.sort(y), KFold(2), learner=LinearDiscriminantAnalysis())) is None


def test_no_descriptor_of_the_permeability_data_needs_a_refit():
    X = datasets.load("permeability")
    y = X.pop("permeability")
    trial = trial_of(X, y, "loo", learner="ridge")
    origin = np.arange(len(trial.model.data.coding.names)) < 3
    assert np.isfinite(shortcut_for(trial).scores(Subsets.near(origin, np.arange(len(origin))))).all()


def test_a_family_does_not_import_scikit_learn():
    code = (
        "import sys, varsel, varsel.datasets as d; varsel.select(d.load('mtcars'), 'mpg', criterion='cv');"
        "assert 'sklearn' not in sys.modules"
    )
    subprocess.run([sys.executable, "-c", code], check=True)


@pytest.mark.parametrize("scoring", [MSE, "neg_root_mean_squared_error", "r2"])
@pytest.mark.parametrize(
    "options",
    [
        {},
        {"weights": np.arange(400) % 7 + 0.5, "offset": np.sin(np.arange(400))},
        {"learner": scaled(Ridge(30.0)), "frequencies": np.arange(400) % 3 + 1},
        {"learner": Ridge(30.0, fit_intercept=False), "weights": np.arange(400) % 7 + 0.5},
    ],
)
def test_tall_folds_in_a_few_rows_score_as_refitting_does(options, scoring):
    X, y = draw(4, n=400)
    # In the first fold's training rows, `rare` is constant.
    trial = trial_of(X.assign(rare=np.arange(400) < 5), y, KFold(3), scoring, **options)
    assert len(shortcut_for(trial).problem.y) < 40
    assert np.isfinite(compare(trial)[1]).mean() > 0.9


def test_tall_folds_keep_their_digits_far_from_zero():
    X, y = draw(5, n=400)
    X = X.drop(columns="f").round(3) * 1000 // 1
    near, far = (varsel.select(X + shift, y, criterion="cv", search="forward") for shift in (0, 1e9))
    assert far.steps["score"].tolist() == pytest.approx(near.steps["score"].tolist(), rel=1e-11)


def test_a_subset_has_one_key_however_it_is_reached():
    origin = np.random.default_rng(0).random(70) < 0.3
    near = Subsets.near(origin, np.arange(70))
    subsets = [toggled(origin, term) for term in range(70)]
    assert np.array_equal(list(near), subsets)
    assert near.sizes().tolist() == [subset.sum() for subset in subsets]
    assert near.keys() == Subsets.of(subsets).keys()
    assert len(set(near.keys())) == 70


def test_cross_validating_wide_data_takes_memory_in_proportion_to_the_columns():
    X = np.random.default_rng(0).normal(size=(20, 12_000))
    tracemalloc.start()
    fit = varsel.select(X, X[:, 7] + 0.1 * X[:, 9], criterion="cv", search="forward", n_terms=2)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert fit.selected == ["x7", "x9"]
    assert peak < 20 * X.nbytes
