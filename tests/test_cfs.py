"""CFS against Weka, and against its definition where Weka has no answer."""

import itertools
import json
import tracemalloc

import numpy as np
import pandas as pd
import pytest
from scipy.stats.contingency import association
from support import DATA, REFERENCE, assert_same_search, near, noise, read

import varsel
from varsel.criteria import cfs
from varsel.criteria.association import Correlation, Uncertainty
from varsel.criteria.cfs import CFS, Merit
from varsel.criteria.discretise import cut_points
from varsel.data.coding import Coding
from varsel.data.dataset import Dataset
from varsel.data.inputs import as_table
from varsel.notes import Notes
from varsel.search.best_first import BestFirst

FOLDER = REFERENCE / "cfs"
CASES = json.loads((FOLDER / "cfs.json").read_text())


def select(data, target, **options):
    return varsel.select(data, target, criterion=CFS(), **options)


def rows(X, y):
    table = as_table(np.asarray(X, dtype=float), Notes())
    return Dataset(table, Coding(table.names, {}, {}, True), np.asarray(y, dtype=float))


def merit(X, y):
    r = np.abs(np.corrcoef(np.column_stack([X, y]).T))
    return r[-1, :-1].sum() / np.sqrt(r[:-1, :-1].sum())


def uncertainty(a, b):
    def entropy(*columns):
        shares = pd.DataFrame(dict(enumerate(columns))).value_counts(normalize=True)
        return -(shares * np.log(shares)).sum()

    return 2 - 2 * entropy(a, b) / (entropy(a) + entropy(b))


@pytest.fixture
def mixed():
    rng, frame = np.random.default_rng(1), noise(200, "x z e")
    f = rng.integers(3, size=200)
    frame["f"], frame["g"] = np.array(list("abc"))[f], np.array(list("pqrs"))[f + rng.integers(2, size=200)]
    frame["y"] = frame.x * (f + 1) + frame.z + f + frame.pop("e")
    return frame.assign(k=np.where(frame.y > 1, "high", "low"))


@pytest.mark.parametrize("case", CASES, ids=lambda case: case["name"])
def test_searches_match_weka(case):
    search, expected = case["direction"], case["expected"]
    if case["search"] == "best_first":
        search = BestFirst(patience=case["stale_limit"], direction=search)
    fit = select(read(FOLDER / case["data"]), case["target"], search=search)
    assert list(fit.selected) == expected["selected"]
    assert fit.score == pytest.approx(expected["merit"], abs=1e-6)
    assert fit.start_score == pytest.approx(expected["merit_all_columns"] * (case["direction"] == "backward"), abs=1e-6)


@pytest.mark.parametrize("case", [case for case in CASES[::4] if "cut_points" in case["expected"]])
def test_cuts_match_weka(case):
    frame = read(FOLDER / case["data"])
    memberships = pd.get_dummies(frame[case["target"]]).to_numpy(float)
    for name, cuts in case["expected"]["cut_points"].items():
        assert cut_points(frame[name].to_numpy(float), memberships).tolist() == near(cuts)


def test_best_subset_is_the_best_of_all(cars):
    X = cars.drop(columns="mpg").iloc[:, :7]
    subsets = (list(names) for size in range(1, 8) for names in itertools.combinations(X, size))
    best = max(subsets, key=lambda names: merit(X[names], cars.mpg))
    assert list(select(X, cars.mpg, search="best_subset").selected) == best


def test_units_and_origins_do_not_matter(cars):
    moved = cars.assign(wt=cars.wt * 1e-100, hp=cars.hp * 1e100, cyl=cars.cyl + 1e12)
    assert_same_search(select(moved, "mpg", search="backward"), select(cars, "mpg", search="backward"))


def test_factors_use_the_correlation_ratio_and_cramers_v(mixed):
    ratios = [mixed.groupby(name).y.transform("mean").std() / mixed.y.std() for name in "fg"]
    v = association(pd.crosstab(mixed.f, mixed.g), method="cramer")
    assert select(mixed, "y ~ f + g", search="none").score == pytest.approx(sum(ratios) / np.sqrt(2 + 2 * v))


def test_factors_are_nominal_for_classes(mixed):
    expected = (uncertainty(mixed.f, mixed.k) + uncertainty(mixed.g, mixed.k)) / np.sqrt(
        2 + 2 * uncertainty(mixed.f, mixed.g)
    )
    assert select(mixed, "k ~ f + g", search="none").score == pytest.approx(expected)


@pytest.mark.parametrize("target", "yk")
def test_the_reference_level_does_not_matter(mixed, target):
    other = mixed.assign(f=pd.Categorical(mixed.f, list("cab")), g=pd.Categorical(mixed.g, list("rspq")))
    assert_same_search(*(select(frame, f"{target} ~ f * x + g + z", search="backward") for frame in (mixed, other)))


@pytest.mark.parametrize("target", "yk")
def test_frequencies_repeat_rows_and_weights_have_no_scale(mixed, target):
    counts, formula = np.random.default_rng(2).integers(4, size=200), f"{target} ~ f + x + g + z"
    repeated = mixed.loc[mixed.index.repeat(counts)]
    assert_same_search(select(mixed, formula, frequencies=counts), select(repeated, formula))
    assert_same_search(select(mixed, formula, weights=counts), select(mixed, formula, weights=counts * 1000))


def test_a_gap_is_the_mean_for_numbers_and_a_value_for_classes(mixed):
    X = mixed[["x", "z"]].mask(np.random.default_rng(3).random((200, 2)) < 0.2)
    rating = Merit(Correlation(rows(X, mixed.y))).rate(np.ones(2, dtype=bool))
    assert -rating.loss == pytest.approx(merit(X.fillna(X.mean()), mixed.y))
    classes = (mixed.k == "high").to_numpy()
    x = np.where(X.x.isna(), np.nan, classes)
    found = Uncertainty(rows(np.column_stack([x, np.full(200, np.nan)]), classes)).relevance
    assert found.tolist() == near([uncertainty(np.nan_to_num(x, nan=2), classes), 0])


def test_updates_and_forgotten_rows_give_the_plain_merit(monkeypatch):
    monkeypatch.setattr(cfs, "REMEMBERED_CELLS", 100)
    rng = np.random.default_rng(4)
    X, y, subset = rng.normal(size=(40, 30)), rng.normal(size=40), np.arange(30) < 15
    judge = Merit(Correlation(rows(X, y)))
    for step in range(60):
        subset = subset ^ (rng.random(30) < (0.05 if step % 5 else 0.5))
        assert -judge.rate(subset).loss == pytest.approx(merit(X[:, subset], y), abs=1e-12)
        moved = [merit(X[:, subset ^ (np.arange(30) == term)], y) for term in range(30)]
        assert (-judge.table(subset, np.arange(30))["loss"]).tolist() == near(moved, 1e-12)


@pytest.mark.parametrize("classes", [False, True])
def test_wide_data_needs_no_square_matrix(classes):
    X = np.random.default_rng(5).normal(size=(100, 4000))
    y = X[:, 7] + X[:, 3000]
    data = rows(X, y > 0 if classes else y)
    tracemalloc.start()
    try:
        judge, subset = Merit((Uncertainty if classes else Correlation)(data)), np.zeros(4000, dtype=bool)
        for _ in range(2):
            subset = subset | (np.arange(4000) == judge.best(subset, (~subset).nonzero()[0]).term)
        assert tracemalloc.get_traced_memory()[1] < 4000**2 * 8 / 4
    finally:
        tracemalloc.stop()
    assert subset.nonzero()[0].tolist() == [7, 3000]


def test_targets_without_a_correlation_are_refused(births):
    with pytest.raises(varsel.InputError, match="survival times"):
        select(read(DATA / "lung.csv"), "Surv(time, status) ~ age + sex")
    with pytest.raises(varsel.InputError, match="trials"):
        select(births, "cbind(age, lwt) ~ smoke + ht")
    with pytest.raises(varsel.InputError, match="offset"):
        select(births, "bwt", offset="age")
