"""The plots show the result's own numbers, and stay legible."""

import io
from itertools import pairwise
from types import SimpleNamespace

import numpy as np
import pandas as pd
import pytest
from matplotlib.figure import Figure
from support import near, noise

import varsel
from varsel.display import plots

pytestmark = pytest.mark.filterwarnings("ignore::varsel.SelectionWarning")


def axes(height=4.4):
    return Figure(figsize=(7, height), layout="constrained").subplots()


def drawn(ax):
    ax.figure.savefig(io.BytesIO(), format="png", dpi=ax.figure.dpi)
    return ax


def row_names(ax):
    return [label.get_text() for label in ax.get_yticklabels()]


def example():
    data = noise(90, "a b c e")
    signal = data["a"] + data.pop("e")
    return data.assign(
        y=signal, binary=signal > 0, grade=np.array(list("pqr"))[np.digitize(signal, [-0.5, 0.5])],
        time=np.exp(-signal), status=np.arange(90) % 4 > 0,
    )  # fmt: skip


@pytest.mark.parametrize(
    ("formula", "options"),
    [
        ("y ~ a + b", {"search": "best_subset"}),
        ("y ~ a + b", {"search": "genetic"}),
        ("y ~ b", {"criterion": "bic", "max_terms": 0}),
        ("I(2 * a) ~ a + b", {}),
        ("binary ~ a + b", {"criterion": "pvalue"}),
        ("binary ~ y + b", {"search": "none"}),
        ("grade ~ a + b", {}),
        ("grade ~ a", {"learner": "svm"}),
        ("Surv(time, status) ~ a + b", {}),
    ],
)
def test_every_plot_of_every_kind_of_result_is_drawn(formula, options):
    fit = varsel.select(example(), formula, n_jobs=1, **options)
    fit.validate(2, n_jobs=1), fit.stability(2, n_jobs=1)
    kinds = ("path", "sizes", "candidates", "coefficients", "inclusion", "predictions")
    for kind, ax in zip(kinds, Figure(figsize=(12, 7), dpi=40).subplots(2, 3).flat, strict=True):
        assert fit.plot(kind, ax) is ax
    drawn(ax)


def test_the_path_has_the_scores_and_the_names_as_typed():
    data = noise(60, ["$x_1$", "<script>", r"$\oops{$", "y"])
    data["y"] += data.iloc[:, :3] @ [9, 5, 2]
    fit = varsel.select(data, "y", search="forward")
    ax = drawn(fit.plot("path", axes()))
    assert ax.lines[0].get_xdata().tolist() == near([fit.start_score, *fit.steps["score"]])
    assert row_names(ax) == ["(start)", "+ $x_1$", "+ <script>", r"+ $\oops{$"]


def test_ratios_are_on_a_log_axis_with_intervals_only_without_a_search():
    searched, fixed = (varsel.select(example(), "binary ~ a", search=search) for search in ("forward", "none"))
    ax = searched.plot("coefficients", axes())
    assert ax.get_xscale() == "log"
    assert ax.lines[-1].get_xdata().tolist() == near([np.exp(searched.coefficients["a"])])
    assert not ax.collections
    ends = fixed.plot("coefficients", axes()).collections[0].get_segments()[0][:, 0]
    assert np.log(ends).tolist() == near(fixed.to_statsmodels().conf_int().iloc[1], 1e-4)


@pytest.mark.parametrize("kind", ["path", "candidates", "coefficients", "inclusion"])
def test_200_long_names_neither_overlap_nor_leave_the_figure(kind):
    data = noise(500, [f"{'a long name ' * 8}{j}" for j in range(200)])
    fit = varsel.select(data, data.iloc[:, :60].sum(axis=1) + noise(500, "e", 1)["e"], search="forward", max_terms=60)
    if kind == "inclusion":
        fit.stability(1, n_jobs=1)
    ax = drawn(fit.plot(kind, axes()))
    boxes = [label.get_window_extent() for label in ax.get_yticklabels()]
    assert len(set(row_names(ax))) == len(boxes) > 10
    assert all(upper.y0 >= lower.y1 >= 0 and upper.x0 >= 0 for upper, lower in pairwise(boxes))
    assert ax.get_position().width > 0.4


def test_survival_curves_are_kaplan_meier_estimates():
    table = pd.DataFrame({"observed": [1, 2, 2, 3, 4], "status": [1, 1, 0, 0, 1], "predicted": 0.0, "fold": 0})
    (curve,) = plots.predictions(SimpleNamespace(predictions=table, kind="survival"), axes()).lines
    # On paper: 4/5 after the first event, and 3/4 of that after the second.
    assert curve.get_ydata().tolist() == near([1, 0.8, 0.6, 0.6, 0])


def test_calibration_keeps_equal_predictions_together():
    table = pd.DataFrame({"observed": [0, 0, 0, 1, 1, 1, 0, 1], "predicted": [0.2] * 4 + [0.9] * 4})
    curve = plots.predictions(SimpleNamespace(predictions=table, kind="binary"), axes()).lines[-1]
    assert curve.get_xydata().ravel().tolist() == near([0.2, 0.25, 0.9, 0.75])
