"""Data in chunks, from a file or from Dask, gives the answer that it gives in memory."""

import os
import tracemalloc
from contextlib import suppress

import dask
import dask.dataframe as dd
import numpy as np
import pandas as pd
import pytest
from distributed import Client, LocalCluster
from joblib import parallel_config
from sklearn.svm import SVR
from support import assert_same_search, near, noise

import varsel
from varsel.data import chunks

N = 3000


@pytest.fixture(scope="module")
def frame():
    """Sorted by site, so that no chunk has every level; and with columns that the first rows misrepresent."""
    rng, row = np.random.default_rng(0), np.arange(N)
    frame = noise(N, "a b c d y").assign(site=np.array(["w", "u", "x", "v"])[row * 4 // N], w=rng.integers(4, size=N))
    eta = frame["a"] - 0.3 * frame["b"] + (frame["site"] == "x")
    return frame.assign(
        y=eta + frame["y"], ill=np.where(rng.logistic(eta) > 0, "yes", "no"), count=rng.poisson(np.exp(eta / 2)),
        cost=rng.gamma(3, np.exp(eta / 3)),
        grade=np.array(list("pqr"))[rng.gumbel(np.outer(eta, [0, 1, -1])).argmax(1)],
        c=frame["c"].mask(row % 50 == 7), late=np.where(row < 1000, np.nan, rng.normal(size=N)),
        rare=1.0 * (row % 700 == 699), flat=2.5, twice=2 * frame["a"], name=[f"n{i}" for i in row],
    )  # fmt: skip


class Pieces(chunks.Chunks):
    def __init__(self, frame, count=7):
        self.frame, self.count, self.passes = frame, count, 0

    def head(self, rows, notes):
        return self.frame.head(rows)

    def total(self, summarise, combine):
        self.passes += 1
        parts = [summarise(self.frame.iloc[rows]) for rows in np.array_split(np.arange(len(self.frame)), self.count)]
        first, *others = [part for part in parts if part is not None]
        for other in others:
            first = combine(first, other)
        return first

    def size(self):
        return 0

    def whole(self, notes):
        return self.frame


@pytest.fixture
def in_pieces(monkeypatch):
    monkeypatch.setattr("varsel.api.select.chunks_of", lambda data: data if isinstance(data, Pieces) else None)
    return Pieces


def assert_same_fit(fit, other):
    assert_same_search(fit, other)
    assert (fit.n_rows, fit.loglik, fit.family) == (other.n_rows, near(other.loglik), other.family)
    assert list(np.ravel(fit.coefficients)) == near(np.ravel(other.coefficients), 1e-6)
    assert sorted(fit.notes) == sorted(other.notes)


@pytest.mark.parametrize("search", ["stepwise", "backward"])
@pytest.mark.parametrize(
    ("formula", "options"),
    [
        ("y ~ a + b + c + d + site + rare + flat + twice + name", {}),
        ("y ~ a * site + late + log(cost) + C(w)", {"criterion": "pvalue", "max_vif": 50}),
        ("y ~ a + b + d + offset(c)", {"weights": "w", "criterion": "press"}),
        ("ill ~ a + b + c + site + rare", {"frequencies": "w"}),
        ("cbind(count, w) ~ a + b + site", {}),
        ("count ~ a + b + d + site", {"family": "poisson"}),
        ("count ~ a + d", {"family": "negbin"}),
        ("cost ~ a + b + d", {"family": "gamma"}),
        ("grade ~ a + d + site", {}),
        ("site ~ a + y", {"event": "v"}),
    ],
    ids=str,
)
def test_chunks_give_the_answer_in_memory(frame, in_pieces, formula, options, search):
    fit, other = (varsel.select(data, formula, search=search, **options) for data in (in_pieces(frame), frame))
    assert fit._run.model.data.in_chunks
    assert_same_fit(fit, other)


def test_a_linear_search_takes_one_pass_and_others_a_few_for_each_step(frame, in_pieces):
    shuffled = in_pieces(frame.sample(frac=1, random_state=0))
    varsel.select(shuffled, "y ~ a + b + c + d + site", search="best_subset").summary()
    assert shuffled.passes <= 2  # one, and the QR factor that best subsets works on
    shuffled.passes = 0
    varsel.select(shuffled, "y ~ a + b + c + d + site")
    assert shuffled.passes == 1
    shuffled.passes = 0
    fit = varsel.select(shuffled, "ill ~ a + b + c + d + site", search="forward")
    assert shuffled.passes <= 8 * (len(fit.steps) + 1)


@pytest.mark.parametrize(("value", "words"), [("<0.5", "'<0.5' in row 2500"), (np.inf, "inf in row 2500")])
def test_a_bad_cell_in_a_late_chunk_is_named(frame, in_pieces, value, words):
    spoilt = frame[["a", "y"]].astype({"a": object})
    spoilt.loc[2500, "a"] = value
    with pytest.raises(varsel.InputError, match=words):
        varsel.select(in_pieces(spoilt), "y")


@pytest.mark.parametrize(
    ("formula", "options", "word"),
    [
        ("y ~ ns(a, 2)", {}, "ns"),
        ("Surv(cost, ill) ~ a", {}, "Cox"),
        ("y ~ a", {"criterion": "cv"}, "cv"),
        ("y ~ a", {"learner": "ridge"}, "learner"),
    ],
)
def test_what_needs_all_rows_loads_them_if_they_fit(frame, in_pieces, formula, options, word):
    pieces = in_pieces(frame)
    assert_same_search(*(varsel.select(data, formula, **options) for data in (pieces, frame)))
    pieces.size = lambda: 10**15
    with pytest.raises(varsel.InputError, match=f"{word}.*in memory.*GB"):
        varsel.select(pieces, formula, **options)


def test_assessments_load_the_rows(frame, in_pieces):
    fit, other = (varsel.select(data, "y ~ a + b + d") for data in (in_pieces(frame), frame))
    assert "Not validated" in fit.summary()
    pd.testing.assert_frame_equal(fit.validate().scores, other.validate().scores)
    pd.testing.assert_frame_equal(fit.inference("split"), other.inference("split"))
    pd.testing.assert_frame_equal(fit.inference("selective"), other.inference("selective"))
    pd.testing.assert_frame_equal(fit.stability(9).percentiles, other.stability(9).percentiles)
    assert fit.to_statsmodels().nobs == N


@pytest.mark.parametrize("suffix", ["csv", "csv.gz", "parquet"])
def test_a_large_file_is_read_in_chunks(frame, suffix, tmp_path, monkeypatch):
    path, frame = tmp_path / f"data.{suffix}", frame[["a", "b", "c", "site", "y"]]
    frame.to_parquet(path) if suffix == "parquet" else frame.to_csv(path, index=False)
    whole = varsel.select(path, "y")
    monkeypatch.setattr(chunks, "LARGE_BYTES", 0)
    fit = varsel.select(path, "y")
    assert fit._run.model.data.in_chunks
    assert_same_fit(fit, whole)


@pytest.mark.parametrize(
    ("formula", "columns"), [("x0 ~ .^6", 500), ("x0 ~ " + "(" * 5000 + "x1" + ")" * 5000, 2)], ids=["order", "nesting"]
)
def test_input_past_a_limit_is_refused_without_a_surge_of_memory(formula, columns):
    X = np.random.default_rng(0).normal(size=(20, columns))
    tracemalloc.start()
    with pytest.raises(varsel.InputError, match=r"limit|deep"):
        varsel.select(X, formula)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < 20e6


def test_a_design_that_would_not_fit_is_refused(monkeypatch):
    monkeypatch.setattr("varsel.memory.available_bytes", lambda: 10**8)
    with pytest.raises(varsel.InputError, match="GB"):
        varsel.select(noise(3000, [f"x{j}" for j in range(200)]), "x0 ~ .^2")


@pytest.fixture(scope="module")
def client():
    options = {"n_workers": 2, "threads_per_worker": 1, "host": "127.0.0.1", "dashboard_address": None}
    # A cluster gives up on a dead worker after 15 s, and a busy machine takes longer to restart one.
    patience = dask.config.set({"distributed.deploy.lost-worker-timeout": "10m"})
    with patience, LocalCluster(**options) as cluster, Client(cluster, set_as_default=False) as client:
        yield client


FORMULAS = ["y ~ a + b + c + site + rare", "ill ~ a + d + site"]


def test_dask_runs_on_its_local_scheduler(frame):
    assert_same_fit(*(varsel.select(data, FORMULAS[0]) for data in (dd.from_pandas(frame, npartitions=12), frame)))


@pytest.mark.parametrize("formula", FORMULAS)
def test_a_cluster_gives_the_answer_in_memory_though_a_worker_dies(frame, client, formula, tmp_path):
    calls, died = os.fspath(tmp_path / "calls"), os.fspath(tmp_path / "died")

    def mortal(partition):
        with open(calls, "ab") as file:
            file.write(b".")
        if os.path.getsize(calls) > 6 and not os.path.exists(died):
            with suppress(FileExistsError):  # the other worker got there first
                os.mkdir(died)
                os._exit(1)
        return partition

    parts = dd.from_pandas(frame, npartitions=4)
    with client.as_current():
        client.wait_for_workers(2, timeout=300)
        fit = varsel.select(parts.map_partitions(mortal, meta=parts._meta), formula, search="forward")
    assert os.path.exists(died)
    assert_same_fit(fit, varsel.select(frame, formula, search="forward"))


def test_learners_and_resampling_spread_over_a_cluster(frame, client):
    small = frame[["a", "b", "d", "y"]].head(100)
    expected = varsel.select(small, "y", learner=SVR(), n_terms=1, n_jobs=1)
    client.wait_for_workers(2, timeout=300)  # one may be restarting, and work is not sent to a single worker
    before = client.run_on_scheduler(lambda dask_scheduler: dask_scheduler.n_tasks)
    with parallel_config(backend="dask", client=client):
        fit = varsel.select(small, "y", learner=SVR(), n_terms=1)
        scores = fit.validate(3).scores
    assert client.run_on_scheduler(lambda dask_scheduler: dask_scheduler.n_tasks) > before
    assert_same_search(fit, expected)
    pd.testing.assert_frame_equal(scores, expected.validate(3, n_jobs=1).scores)


def test_a_large_files_dates_and_row_numbers_are_set_aside(frame, tmp_path, monkeypatch):
    dates = pd.date_range("2020-01-01", periods=30).repeat(100).strftime("%d/%m/%Y")
    frame[["a", "y"]].assign(id=range(1, N + 1), seen=dates).to_csv(path := tmp_path / "data.csv", index=False)
    whole = varsel.select(path, "y", search="none")
    monkeypatch.setattr(chunks, "LARGE_BYTES", 0)
    assert_same_fit(varsel.select(path, "y", search="none"), whole)
    assert whole.selected == ["a"]
    assert varsel.select(path, "y ~ a + id", search="none").selected == ["a", "id"]
