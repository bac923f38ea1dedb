"""Faults that users of other selection tools have reported."""

import math
import re

import numpy as np
import pandas as pd
import polars as pl
import pytest
from support import DATA, SEARCHES, assert_names, assert_same_search, moves, near, noise, read

import varsel

every_search = pytest.mark.parametrize("search", SEARCHES)


@every_search
def test_a_column_cannot_win_by_losing_rows(search):
    frame = noise(100, "x z y").eval("y = 10 * (x + y)")
    frame.loc[:29, "z"] = np.nan
    fit = varsel.select(frame, "y", search=search, criterion="bic")
    assert (fit.selected, fit.n_rows) == (["x"], 70)
    assert_same_search(fit, varsel.select(frame.dropna(), "y", search=search, criterion="bic"))
    assert_names(fit.notes, "z", "30")


@every_search
def test_a_factor_is_one_move_whatever_its_reference_level(search):
    frame = noise(80, "x z y").assign(g=list("abcd") * 20)
    frame["y"] += frame["x"] + 3 * (frame["g"] == "c")
    fit = varsel.select(frame, "y", search=search)
    other = varsel.select(frame.astype({"g": pd.CategoricalDtype(list("cabd"))}), "y", search=search)
    assert_same_search(fit, other)
    assert fit.candidates(1).set_index("term").loc["g", "df"] == 3
    assert {"g[a]", "g[b]", "g[d]"} <= set(other.coefficients.index)


@pytest.mark.parametrize("target", ["y", "y ~ ."])
def test_awkward_names_come_back_unchanged(target):
    names = ["a", "b", "a-b", "net income", "2nd", "C", "%fat", "größe", "Intercept", 0]
    frame = noise(200, [*names, "y"])
    frame["y"] += 3 * frame["a-b"]
    assert varsel.select(frame, target, criterion="ebic").selected == ["a-b"]
    full = varsel.select(frame, target, search="none")
    assert full.selected == names
    assert list(full.transform(frame).columns) == names
    assert len(full.coefficients) == len(names) + 1
    assert list(full.predict(frame)) == near(full.to_statsmodels().fittedvalues)


def test_aic_is_that_of_step_and_loglik_that_of_loglik():
    fit = varsel.select(pd.DataFrame({"x": range(1, 7), "y": [1, 3, 2, 5, 3, 5]}), "y", search="none", criterion="aic")
    # R: extractAIC(lm(y ~ x)) is 3.229, and AIC(lm(y ~ x)) is 22.256.
    assert [fit.score, 6 - 2 * fit.loglik] == pytest.approx([3.229, 22.256], abs=5e-4)


def test_wide_data_default_to_ebic_and_do_not_saturate():
    frame = noise(20, [*(f"x{j}" for j in range(50)), "y"])
    fit = varsel.select(frame, "y")
    assert_same_search(fit, varsel.select(frame, "y", criterion="ebic"))
    assert len(fit.selected) <= 20 / math.log(20)
    assert "ebic" in str(fit).lower()
    with pytest.raises(varsel.InputError, match=r"\b20\b.*forward"):
        varsel.select(frame, "y", search="backward")


@every_search
@pytest.mark.parametrize("names", ["a b c y", "a y"])
def test_an_empty_result_warns_prints_predicts_and_transforms(search, names):
    frame = noise(200, names)
    with pytest.warns(varsel.SelectionWarning):
        fit = varsel.select(frame, "y", search=search, criterion=varsel.Penalty(12))
    assert fit.selected == []
    assert dict(fit.coefficients) == {"(Intercept)": near(frame["y"].mean())}
    assert list(fit.predict(frame)) == near([frame["y"].mean()] * 200)
    assert fit.transform(frame).shape == (200, 0)
    assert list(fit.to_statsmodels().params) == near([frame["y"].mean()])
    assert fit.formula == "y ~ 1"
    assert "Selected 0" in str(fit)
    assert "(Intercept)" in str(fit.summary())


def test_halds_cement_drops_the_term_that_entered_first():
    fit = varsel.select(read(DATA / "cement.csv"), "y", criterion=varsel.PValue(0.15, 0.15))
    assert moves(fit) == [("add", "x4"), ("add", "x1"), ("add", "x2"), ("drop", "x4")]


@every_search
def test_kept_terms_and_parents_are_in_every_model(search):
    frame = noise(100, "a b u v y").eval("y = y + 3 * (a + 0.5) * (b + 0.5)")
    fit = varsel.select(frame, "y ~ a * b + u + v", search=search, keep=["u", "v"])
    assert fit.selected == ["a", "b", "u", "v", "a:b"]
    for terms in map(set, fit.by_size["terms"]):
        assert {"u", "v"} <= terms
        assert "a:b" not in terms or {"a", "b"} <= terms


@every_search
def test_a_column_that_reproduces_the_target_is_named_as_a_leak(cars, search):
    with pytest.warns(varsel.SelectionWarning, match="km_per_litre"):
        fit = varsel.select(cars.assign(km_per_litre=0.425 * cars["mpg"]), "mpg", search=search)
    assert (fit.selected, fit.score) == (["km_per_litre"], -math.inf)


def test_hundreds_of_redundant_columns_get_a_short_note():
    rng = np.random.default_rng(0)
    bits = rng.integers(2, size=(165, 322))
    X = np.hstack([bits, bits, 1 - bits, np.ones((165, 141))])
    fit = varsel.select(X, 3 * bits[:, 7] + rng.normal(size=165))
    assert fit.selected == ["x7"]
    assert len(fit.notes) <= 4
    assert len(" ".join(fit.notes)) < 1000
    assert_names(fit.notes, "785")


@pytest.mark.parametrize("stray", ["<0.5", "12..3"])
def test_a_stray_cell_in_a_number_column_is_refused(stray):
    frame = noise(200, "dose y").round(3).astype({"dose": str})
    frame.loc[117, "dose"] = stray
    with pytest.raises(varsel.InputError) as refusal:
        varsel.select(frame, "y")
    assert_names(str(refusal.value), "dose", "117", stray)


def test_a_target_of_a_few_whole_numbers_is_warned_about(cars):
    with pytest.warns(varsel.SelectionWarning, match="gear"):
        varsel.select(cars, "gear")


def test_a_factor_under_other_labels_is_set_aside_and_named(births):
    fit = varsel.select(births.assign(code=births["race"].map({"white": "w", "black": "z", "other": "a"})), "bwt")
    assert "code = race" in " ".join(fit.notes)
    assert "code" not in list(fit.candidates(1)["term"])


@pytest.mark.parametrize("width", [0, 130])
@pytest.mark.parametrize("container", [pd.DataFrame, pl.from_pandas])
def test_codes_too_long_for_a_float_stay_apart(container, width):
    frame = noise(120, ["x", "y", *(f"z{j}" for j in range(width))]).assign(id=np.arange(120) % 6)
    frame = frame.assign(y=np.exp(frame["y"] + frame["x"] + frame["id"]), died=1)
    long = container(frame.assign(id=frame["id"] + 2**60))
    for formula, options in [
        ("y ~ C(id) + x", {"search": "none"}),
        ("Surv(y, died) ~ x + strata(id)", {"search": "none"}),
        ("y ~ x", {"groups": "id", "criterion": "cv"}),
    ]:
        fit, short = varsel.select(long, formula, **options), varsel.select(frame, formula, **options)
        times = {"times": [1.0]} if "Surv" in formula else {}
        assert fit.score == pytest.approx(short.score)
        np.testing.assert_allclose(fit.predict(long, **times), short.predict(frame, **times))
    given = varsel.select(frame, "y ~ x", groups=frame["id"].to_numpy() + 2**60, criterion="cv")
    assert given.score == pytest.approx(short.score)


@pytest.mark.parametrize("holder", ["csv", "parquet", "polars", "floats"])
def test_long_codes_that_became_floats_are_refused_and_not_merged(holder, tmp_path):
    short = noise(120, ["x", "y"]).assign(id=pd.array([None, *np.arange(119) % 6], dtype="Int64"), died=1)
    short["y"] = np.exp(short["y"] + short["x"])
    long = short.assign(id=100 * short["id"] + 2**60)
    data = pl.from_pandas(long) if holder == "polars" else long.astype(float)
    if holder in ("csv", "parquet"):
        getattr(long, f"to_{holder}")(data := tmp_path / f"long.{holder}", index=False)
    for formula, options in [
        ("y ~ C(id) + x", {"search": "none"}),
        ("Surv(y, died) ~ x + strata(id)", {"search": "none"}),
        ("y ~ x", {"groups": "id", "criterion": "cv"}),
    ]:
        with pytest.raises(varsel.InputError, match="id has codes of 16 digits"):
            varsel.select(data, formula, **options)
        assert varsel.select(long, formula, **options).score == varsel.select(short, formula, **options).score


def test_long_codes_given_beside_the_data_stay_apart_or_are_refused():
    frame = noise(120, ["x", "y"]).eval("y = y + x")
    ids = pd.Series([None, *np.arange(119) % 6], dtype="Int64")
    short, long = (varsel.select(frame, "y", groups=ids + shift, criterion="cv") for shift in (0, 2**60))
    assert long.score == short.score
    with pytest.raises(varsel.InputError, match="groups has codes of 16 digits"):
        varsel.select(frame, "y", groups=pl.from_pandas(ids + 2**60), criterion="cv")


def test_an_exact_fit_has_no_tests():
    frame = noise(30, ["x", "z"])
    table = varsel.select(frame, 2 * frame["x"].to_numpy(), search="none").inference("naive")
    assert table[["p_value", "lower", "upper"]].isna().all(axis=None)


@pytest.mark.parametrize(("unit", "measure"), [(1e4, "the odds ratio"), (1e-4, "the log odds ratio")])
def test_an_effect_is_legible_in_any_units(unit, measure):
    frame = noise(200, ["x", "z", "e"])
    frame = frame.assign(y=frame["x"] + 2 * frame["e"] > 0, x=unit * frame["x"]).drop(columns="e")
    fit = varsel.select(frame, "y", exposure="x", dag="z -> x; z -> y; x -> y")
    said = re.search(rf"{measure} of x is (\S+) \(95% interval (\S+) to (\S+)\)", " ".join(repr(fit).split()))
    figures = np.array(said.groups(), dtype=float)
    expected = fit.effect[["estimate", "lower", "upper"]].tolist()
    assert list(np.log(figures) if unit > 1 else figures) == pytest.approx(expected, rel=0.05)
    assert f"{said[2]} to {said[3]}" in fit.summary(validate=False)
