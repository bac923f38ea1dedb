"""Every kind of table gives the same answer, is left as it was, and is not copied."""

import subprocess
import sys
import tracemalloc

import numpy as np
import pandas as pd
import polars as pl
import pytest
from support import SEARCHES, assert_names, assert_same_search, near, noise

import varsel


def polars(frame):
    return pl.DataFrame(frame.astype(object).where(frame.notna(), None).to_dict("list"))


def csv(frame, folder):
    frame.to_csv(folder / "table.csv", index=False)
    return folder / "table.csv"


FORMS = {
    "object text": lambda frame, _: frame.astype({"race": object}),
    "string": lambda frame, _: frame.astype({"race": "string"}),
    "category": lambda frame, _: frame.astype({"race": "category"}),
    "nullable": lambda frame, _: frame.convert_dtypes(),
    "bool": lambda frame, _: frame.astype({"smoke": bool}),
    "repeated index": lambda frame, _: frame.set_axis(["r"] * len(frame)),
    "polars": lambda frame, _: polars(frame),
    "polars categorical": lambda frame, _: polars(frame).cast({"race": pl.Categorical}),
    "path": csv,
    "path as text": lambda frame, folder: str(csv(frame, folder)),
}


@pytest.mark.parametrize("form", FORMS)
def test_every_form_of_table_gives_the_same_model(births, form, tmp_path):
    complete = births.drop(index=[3, 50])
    births = births.assign(lwt=births["lwt"].where(births.index != 3), race=births["race"].where(births.index != 50))
    data = FORMS[form](births, tmp_path)
    fit, expected = varsel.select(data, "bwt"), varsel.select(complete, "bwt")
    assert_same_search(fit, expected)
    assert_names(fit.notes, "lwt", "race")
    assert np.delete(np.asarray(fit.predict(data)), [3, 50]).tolist() == near(expected.predict(complete))


@pytest.mark.parametrize("values", [np.asarray, list, pd.Series, pl.Series])
def test_columns_of_an_array_are_numbered_from_x0(cars, forward, values):
    X = cars.drop(columns="mpg").to_numpy()
    fit = varsel.select(X, values(cars["mpg"].to_numpy()), search="forward")
    assert (fit.selected, fit.score) == (["x0", "x2", "x4"], near(forward.score))
    assert isinstance(fit.predict(X), np.ndarray)
    assert list(fit.predict(X)) == near(forward.predict(cars))
    assert np.array_equal(fit.transform(X), X[:, [0, 2, 4]])


@pytest.mark.parametrize("search", [*SEARCHES, "none"])
def test_the_callers_frame_and_options_are_never_changed(births, search):
    births.loc[3, "age"] = np.nan
    before, keep = births.copy(deep=True), ["age:race"]
    fit = varsel.select(births, "log(bwt) ~ age * race + scale(lwt)", search=search, keep=keep, weights="lwt")
    fit.predict(births), fit.transform(births), fit.summary(), fit.candidates(1), fit.to_statsmodels()
    pd.testing.assert_frame_equal(births, before)
    assert keep == ["age:race"]


@pytest.mark.parametrize("order", "CF")
@pytest.mark.parametrize("shape", [(50, 5), (20, 50)])
@pytest.mark.parametrize("option", [None, "weights", "frequencies", "offset"])
def test_the_callers_arrays_are_never_changed(order, shape, option):
    rng = np.random.default_rng(0)
    X, extra = np.asarray(rng.normal(size=shape), order=order), 1.0 + np.arange(shape[0]) % 3
    y = 3 * X[:, 0] + rng.normal(size=shape[0])
    before = [array.copy() for array in (X, y, extra)]
    varsel.select(X, y, criterion="press", max_terms=3, **({option: extra} if option else {})).candidates(1)
    assert all(map(np.array_equal, (X, y, extra), before))


def test_a_result_outlives_changes_to_the_callers_frame(cars, forward):
    expected = varsel.select(cars.copy(), "mpg", search="forward")
    del cars["wt"]
    pd.testing.assert_frame_equal(forward.candidates(2), expected.candidates(2))
    assert list(forward.to_statsmodels().params) == near(expected.coefficients)


def peak_bytes(data, y, **options):
    varsel.select(noise(30, "a b y"), "y")  # modules are imported on first use
    tracemalloc.start()
    try:
        varsel.select(data, y, **options)
        return tracemalloc.get_traced_memory()[1]
    finally:
        tracemalloc.stop()


@pytest.mark.parametrize("form", [np.asarray, np.asfortranarray, np.float32, pd.DataFrame])
def test_tall_data_are_not_copied(form):
    X = np.random.default_rng(0).random((200_000, 40))
    assert peak_bytes(form(X), X[:, :3].sum(axis=1) + np.sin(np.arange(len(X)))) < X.nbytes / 3


def test_wide_data_need_no_matrix_of_columns_by_columns():
    X = np.random.default_rng(0).normal(size=(100, 10_000))
    assert peak_bytes(X, X[:, :3].sum(axis=1) + np.sin(np.arange(100)), max_terms=5) < 4 * X.nbytes


def test_a_plain_search_imports_nothing_heavy():
    code = "import sys, varsel; varsel.select(varsel.datasets.load('mtcars'), 'mpg'); print(*sys.modules)"
    loaded = subprocess.run([sys.executable, "-c", code], capture_output=True, text=True, check=True).stdout.split()
    assert not {"numba", "sklearn", "statsmodels", "matplotlib", "scipy.stats"} & set(loaded)


def test_a_wide_polars_frame_of_mixed_types_reads_as_the_pandas_one():
    rng = np.random.default_rng(0)
    frame = pd.DataFrame(rng.normal(size=(40, 60))).add_prefix("x")
    frame.insert(3, "g", rng.choice(list("abc"), 40))
    frame.insert(9, "flag", rng.random(40) < 0.5)
    frame.insert(20, "count", rng.integers(9, size=40))
    frame["y"] = 9 * (frame["g"] == "b") + 5 * frame["flag"] + frame["count"] + frame["x50"] + rng.normal(0, 0.1, 40)
    frame.loc[4, "x1"] = np.nan
    fit = varsel.select(polars(frame), "y")
    assert_same_search(fit, varsel.select(frame, "y"))
    assert {"g", "flag", "count", "x50"} <= set(fit.selected) == set(fit.columns)
