"""The command line gives the library's answers, and never a traceback."""

import json
import re
import shutil

import pytest
from support import DATA, assert_names, moves, near, run_command

import varsel


@pytest.fixture
def command(tmp_path, monkeypatch, capsys):
    """Runs a line in a folder that holds cars.csv; gives the exit status, standard output and standard error."""
    shutil.copy(DATA / "mtcars.csv", tmp_path / "cars.csv")
    monkeypatch.chdir(tmp_path)
    return lambda line: (run_command(f"varsel {line}"), *capsys.readouterr())


def strict_json(text):
    return json.loads(text, parse_constant=lambda word: pytest.fail(f"{word} is not JSON."))


def test_without_a_file_it_runs_on_mtcars_and_says_so(command):
    status, out, err = command("select")
    assert status == 0
    assert "mtcars" in out + err
    assert strict_json(command("select --json")[1])["selected"] == ["cyl", "hp", "wt"]


def test_the_trace_shows_each_step_with_its_score(command):
    lines = command("select cars.csv --target mpg --search forward")[1].splitlines()
    for term, score in [("", "115.9"), ("wt", "73.2"), ("cyl", "63.[12]"), ("hp", "62.66")]:
        assert any(term in line and re.search(score, line) for line in lines), term


@pytest.mark.parametrize(
    ("flags", "options"),
    [
        ("--search backward --criterion bic", {"search": "backward", "criterion": "bic"}),
        ("--search none --family gaussian", {"search": "none"}),
        ("--keep am --keep vs --exclude wt", {"keep": ["am", "vs"], "exclude": ["wt"]}),
        ("--start drat", {"start": ["drat"]}),
        ("--n-terms 5", {"n_terms": 5}),
        ("--max-terms 1", {"max_terms": 1}),
        ("--target-score 64", {"target_score": 64}),
        ("--max-vif 2", {"max_vif": 2}),
        ("--weights carb --offset qsec", {"weights": "carb", "offset": "qsec"}),
        ("--frequencies carb", {"frequencies": "carb"}),
        ("--criterion pvalue", {"criterion": "pvalue"}),
        ("--time-limit 1000 --progress", {}),
        ("--target 'log(mpg) ~ wt * hp'", {"target": "log(mpg) ~ wt * hp"}),
    ],
)
def test_flags_do_what_the_options_of_the_same_name_do(command, cars, flags, options):
    status, out, _ = command(f"select cars.csv {'' if 'target' in options else '--target mpg'} {flags} --json")
    fit, printed = varsel.select(cars, **{"target": "mpg"} | options), strict_json(out)
    assert status == 0
    assert [printed[key] for key in ("selected", "n_rows", "score")] == [fit.selected, fit.n_rows, near(fit.score)]
    assert [(step["action"], step["term"]) for step in printed["steps"]] == moves(fit)
    assert printed["coefficients"] == pytest.approx(dict(fit.coefficients))
    assert set(fit.notes) <= set(printed["notes"])


def test_an_exact_fit_has_a_null_score_in_json(command, cars):
    cars.assign(mpg=cars["wt"] + cars["hp"]).to_csv("exact.csv", index=False)
    printed = strict_json(command("select exact.csv --target mpg --json")[1])
    assert (printed["selected"], printed["score"]) == (["hp", "wt"], None)


def test_brackets_in_names_are_printed_as_they_are(command, cars):
    cars.rename(columns={"wt": "wt[/kg]"}).to_csv("units.csv", index=False)
    assert "wt[/kg]" in command("select units.csv --target mpg")[1]


@pytest.mark.parametrize(
    ("arguments", "words"),
    [
        ("absent.csv --target mpg", "absent.csv"),
        ("cars.csv", "--target"),
        ("cars.csv --target mgp --json", "mgp mpg"),
        ("cars.csv --target mpg --search foward", "foward forward"),
        ("cars.csv --target mpg --keep wt --exclude wt", "wt"),
        ("cars.csv --target mpg --n-terms many", "--n-terms"),
        ("cars.csv --target 'mpg ~ eval(wt)'", "eval"),
        ("cars.csv --target mpg --search exhaustive", "best_subset"),
        ("cars.csv --target qsec,am", "Surv"),
        ("'mpg ~ .' --target cars.csv", "first"),
        ("cars.csv --target mpg --report cars.pdf", ".html"),
    ],
)
def test_bad_arguments_exit_with_status_2(command, arguments, words):
    status, out, err = command(f"select {arguments}")
    assert (status, out) == (2, "")
    assert "Traceback" not in err
    assert_names(err, *words.split())


@pytest.mark.parametrize("content", [b"", b"a,y\n", b"a,a,y\n1,2,3\n4,5,7\n2,2,1\n", b"\xff\xfe\x00\x81", b'a,y\n"1,2'])
def test_a_bad_file_exits_with_status_2(command, tmp_path, content):
    (tmp_path / "bad.csv").write_bytes(content)
    status, out, err = command("select bad.csv --target y")
    assert (status, out, len(err.strip().splitlines())) == (2, "", 1)


@pytest.mark.parametrize("line", ["--help", "select --help"])
def test_help_is_printed(command, line):
    status, out, _ = command(line)
    assert status == 0
    assert "select" in out


def test_help_lists_the_flags_under_headings(command):
    out = command("select --help")[1]
    marks = ["Data:", "--target TEXT", "Search:", "--search NAME", "Criterion:", "--penalty", "Output:", "--json"]
    places = [out.index(mark) for mark in marks]
    assert places == sorted(places)


def test_predicting_says_what_it_cannot_do(command, tmp_path):
    command("select cars.csv --target 'Surv(qsec, am) ~ wt' --save cox.json")
    # The slowest car with am = 1 takes 19.9 seconds.
    assert command("predict cox.json cars.csv --times 19.9")[2] == ""
    status, _, err = command("predict cox.json cars.csv --times 18,500")
    assert status == 0
    assert_names(err, "19.9", "500")

    status, _, err = command("predict cox.json cars.csv --output new.xlsx")
    assert (status, (tmp_path / "new.xlsx").exists()) == (2, False)
    assert_names(err, "CSV")
    assert_names(command("predict cars.csv cox.json")[2], "cars.csv", "not a saved model")

    assert_names(command("select cars.csv --target mpg --learner ridge --save ridge.json")[2], "cannot predict")
    assert_names(command("predict ridge.json cars.csv")[2], "family")


def test_predicting_passes_every_kind_of_column_through_in_pieces(command, cars, tmp_path, monkeypatch):
    monkeypatch.setattr("varsel.cli.spreadsheet.CELLS_AT_ONCE", 10)
    rows = cars[["wt"]].head(3).assign(wt=[2.0, None, -0.5], n=[1, -2, 3], tags=[[1], None, [2]], who=["é", "=1", None])
    rows.to_parquet(tmp_path / "new.parquet")
    command("select cars.csv --target 'mpg ~ wt' --save model.json")
    command("predict model.json new.parquet --output out.csv")
    lines = (tmp_path / "out.csv").read_text(encoding="utf-8").splitlines()
    passed = ["\ufeffwt,n,tags,who", "2,1,[1],é", ",-2,,'=1", "-0.5,3,[2],"]
    assert [line.rpartition(",")[0] for line in lines] == passed
