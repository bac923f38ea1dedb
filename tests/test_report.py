"""The HTML report, the notebook display, and the writing of files."""

import base64
import errno
import html
import os
import re
import shutil
from xml.etree import ElementTree

import numpy as np
import pytest
from sklearn.neighbors import KNeighborsRegressor
from support import noise

import varsel
from varsel.display.report import as_html, write_report
from varsel.display.text import Grid, Section
from varsel.files import write_atomically

ODD_NAMES = ["<script>", "$x_1$", "a & b"]


def page_of(fit, folder, **options):
    fit.report(folder / "report.html", **options)
    return (folder / "report.html").read_text(encoding="utf-8")


def words(page, part):
    inside = re.search(rf'<section id="{part}".*?>(.*?)</section>', page, re.DOTALL)[1]
    return html.unescape(re.sub("<.*?>", "", inside))


def plotted_words(page):
    images = [base64.b64decode(data) for data in re.findall('svg\\+xml;base64,(.*?)"', page)]
    return [text.text or "" for svg in images for text in ElementTree.fromstring(svg).iterfind(".//{*}text")]


@pytest.fixture
def odd():
    data = noise(60, [*ODD_NAMES, "y"])
    return varsel.select(data.assign(y=data.sum(axis=1)), "y", search="forward")


def test_the_page_tells_the_result_in_order(forward, tmp_path):
    score = forward.validate(cv=4).scores.loc["selected", "r2"]
    page = page_of(forward, tmp_path, stability=20)
    assert "3 of 10 candidate terms: cyl, hp and wt" in words(page, "result")
    assert f"{score:.3f}" in words(page, "result")
    for fact in ("32 observations", "linear regression", "AIC", "4 folds", "20 random half-samples"):
        assert fact in words(page, "methods")
    for fact in ("varsel.select(", "search='forward'", f"numpy {np.__version__}"):
        assert fact in words(page, "reproduce")
    places = [page.index(mark) for mark in ('id="result"', "<table", "<img", 'id="methods"', 'id="reproduce"')]
    assert places == sorted(places)


def test_a_result_that_is_not_validated_says_so(forward, tmp_path):
    page = page_of(forward, tmp_path, validate=False)
    assert "not validated" in words(page, "result")
    assert "not validated" in words(page, "methods")
    assert page == page_of(forward, tmp_path, validate=False)


@pytest.mark.parametrize(
    ("target", "options"),
    [
        ("flag", {"family": "binomial"}),
        ("count", {"family": "poisson"}),
        ("count", {"family": "negbin"}),
        ("time", {"family": "gamma"}),
        ("kind", {"family": "multinomial"}),
        ("Surv(time, flag)", {}),
        ("time", {"search": "none"}),
        ("time", {"search": "best_subset"}),
        ("time", {"learner": KNeighborsRegressor()}),
    ],
)
def test_every_kind_of_result_has_a_report(target, options, tmp_path):
    data = noise(90, "a b e")
    signal = data["a"] + data["e"]
    data = data.assign(flag=(signal > 0) * 1, time=np.exp(signal), count=np.exp(signal).round())
    data["kind"] = np.array(["low", "mid", "high"])[np.digitize(signal, [-0.5, 0.5])]
    fit = varsel.select(data, f"{target} ~ a + b", **options)
    fit.validate(cv=3)
    page = page_of(fit, tmp_path)
    assert "<img" in page
    assert not re.search(r"\b(nan|None)\b", words(page, "result") + words(page, "methods"))


def test_an_empty_result_has_a_report(tmp_path):
    data = noise(40, "a y").assign(a=[1, -1] * 20, y=[1, 1, -1, -1] * 10)
    page = page_of(varsel.select(data, "y ~ a", family="gaussian", search="forward"), tmp_path)
    assert "kept none of 1 candidate term." in words(page, "result")


def test_no_row_of_a_long_table_is_left_out(tmp_path):
    names = [f"measurement_{j}" for j in range(200)]
    page = page_of(varsel.select(noise(300, [*names, "y"]), "y", search="none"), tmp_path, validate=False)
    assert all(f">{name}</td>" in page for name in names)


def test_a_further_figure_comes_first(forward, tmp_path):
    path, extra = tmp_path / "report.html", [("Mine <b>", lambda ax: ax.set_title("my title"))]
    write_report(path, forward._record, forward._predictor, [], None, None, "", extra_figures=extra)
    page = path.read_text(encoding="utf-8")
    assert words(page, "plots").split()[:5] == ["Plots", "Figure", "1.", "Mine", "<b>"]
    assert "my title" in plotted_words(page)


def test_the_notebook_display_escapes_everything():
    fragment = as_html([Section("<i>", ["<i>", Grid({"<i>": ["<i>"]})])])
    assert "<i>" not in fragment
    assert fragment.count(">&lt;i&gt;<") == 4


def test_a_full_disk_leaves_the_earlier_file(tmp_path, monkeypatch):
    def full(_):
        raise OSError(errno.ENOSPC, "No space left on device")

    write_atomically(path := tmp_path / "report.html", "earlier")
    monkeypatch.setattr(os, "fsync", full)
    with pytest.raises(varsel.InputError, match="No space left"):
        write_atomically(path, "later")
    assert [file.read_text() for file in tmp_path.iterdir()] == ["earlier"]


@pytest.mark.parametrize("name", ["", "absent/report.html"])
def test_a_path_that_cannot_be_written_is_refused(name, tmp_path):
    with pytest.raises(varsel.InputError, match="path"):
        write_atomically(tmp_path / name, "text")


@pytest.mark.skipif(not shutil.which("chromium"), reason="there is no chromium on PATH")
def test_the_report_in_a_browser(odd, tmp_path):
    from playwright.sync_api import sync_playwright

    source, address = page_of(odd, tmp_path, stability=20), (tmp_path / "report.html").as_uri()
    errors, requests = [], []
    with sync_playwright() as playwright:
        # Chromium's sandbox does not start as root.
        is_root = hasattr(os, "geteuid") and os.geteuid() == 0
        browser = playwright.chromium.launch(executable_path=shutil.which("chromium"), chromium_sandbox=not is_root)
        page = browser.new_page(viewport={"width": 375, "height": 700}, offline=True)
        page.on("pageerror", lambda error: errors.append(error))
        page.on("console", lambda message: errors.append(message.text))
        page.on("request", lambda request: requests.append(request.url))
        page.goto(address)
        assert set(ODD_NAMES) <= set(page.locator("td").all_inner_texts())
        assert all(name in page.inner_text("#result") for name in ODD_NAMES)
        assert page.locator("script").count() == 0
        assert page.evaluate("[...document.images].map(image => image.naturalWidth > 0)") == [True] * 4
        assert page.evaluate("document.documentElement.scrollWidth") <= 375
        browser.close()
    assert errors == []
    assert [url for url in requests if not url.startswith("data:")] == [address]
    assert set(ODD_NAMES) <= set(plotted_words(source))


def test_the_methods_name_what_the_search_did_not_choose(tmp_path):
    births = varsel.datasets.load("birthwt")
    dag = "age -> smoke; age -> low; smoke -> ui; ui -> low; smoke -> low; lwt -> low"
    fit = varsel.select(births, "low ~ age + lwt + smoke + ui", exposure="smoke", dag=dag)
    fit.save(tmp_path / "model.json")
    for result in (fit, varsel.load(tmp_path / "model.json")):
        methods = words(page_of(result, tmp_path, validate=False), "methods")
        # R: exp(confint.default(glm(low ~ age + smoke, binomial, birthwt))) is 1.063 to 3.753 about 1.997.
        assert "adjustment for age," in methods
        assert "odds ratio of smoke is 2.00 (95% interval 1.06 to 3.75)" in methods
        assert "ruled out ui" in methods
        assert "contained age and smoke" in methods
        assert "from 1 further candidate " in methods


def test_a_report_is_not_written_under_another_format(forward, tmp_path):
    with pytest.raises(varsel.InputError, match=r"\.pdf.*\.html"):
        forward.report(tmp_path / "report.pdf")
    assert not list(tmp_path.iterdir())
