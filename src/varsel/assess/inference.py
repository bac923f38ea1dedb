"""Intervals and p-values after a search: which methods apply, what each estimates, and its table."""

from collections.abc import Hashable

import numpy as np
import pandas as pd

from varsel.arrays import Floats, Ints, Subset
from varsel.assess import selective
from varsel.assess.resampling import expanded, half_sample, rerun
from varsel.display.estimates import estimates_grid
from varsel.display.text import Section
from varsel.errors import InputError, choose, counted, listing, require_number
from varsel.models.base import Estimate, Model, Regression
from varsel.results.predictor import INTERCEPT, Predictor
from varsel.results.record import Record
from varsel.search.plan import Run, require_residual_df

TITLES = {
    "selective": "Selective inference",
    "split": "Inference by splitting the rows",
    "full": "Inference in the full model",
    "naive": "Naive inference",
}
CAPTIONS = {
    "selective": "given the search",
    "split": "second half only",
    "full": "full model, Holm",
    "naive": "ignores any search",
}
"""A frame prints these in its corner, and does not print its `attrs`."""
COLUMNS = ["estimate", "lower", "upper", "p_value"]


def _obstacle(method: str, predictor: Predictor, run: Run) -> str | None:
    if predictor.family.name == "learner":
        return "a learner has no coefficients to test"
    if method == "naive":
        return None
    if method == "selective":
        return selective.obstacle(run)
    if method == "split":
        return None if run.is_repeatable else "this search cannot be repeated on other rows"
    assert isinstance(run.model, Regression)
    count = (len(run.space.coding.owners) + predictor.intercept) * max(len(predictor.family.compared_classes), 1)
    return f"the rows are too few for {counted(count, 'coefficient')}" if count > run.model.max_rank else None


def methods_for(predictor: Predictor, run: Run) -> list[str]:
    return [method for method in TITLES if not _obstacle(method, predictor, run)]


def inference(
    record: Record,
    predictor: Predictor,
    run: Run,
    method: str | None,
    alpha: float,
    sigma: float | None,
    seed: int,
) -> pd.DataFrame:
    run = run.in_memory() if method == "split" else run
    if method is None:
        fitting = listing(map(repr, methods_for(predictor, run)), word="or") or "validate() instead"
        raise InputError(f"The methods of inference answer different questions, so there is no default; use {fitting}.")
    method = choose("inference method", method, {name: name for name in TITLES})
    if not 0 < require_number("alpha", alpha) < 1:
        raise InputError(f"alpha is {alpha}, but a level lies between 0 and 1, such as 0.05.")
    if obstacle := _obstacle(method, predictor, run):
        others = listing(map(repr, methods_for(predictor, run)), word="or")
        raise InputError(
            f"Inference by {method!r} does not apply here: {obstacle}; use {others or 'validate() or stability()'}."
        )
    if sigma is not None and method != "selective":
        raise InputError(f"Only 'selective' takes sigma, since {method!r} estimates its own; leave it out.")
    if sigma is not None and require_number("sigma", sigma) <= 0:
        raise InputError(f"sigma is {sigma}; give the error's standard deviation, which is above 0.")
    if method == "naive":
        table, meaning = _naive(record, predictor, alpha)
    elif method == "selective":
        table, meaning = _selective(record, run, alpha, sigma)
    elif method == "split":
        table, meaning = _split(record, predictor, run, alpha, seed)
    else:
        table, meaning = _full(record, predictor, run, alpha)
    if run.model.data.groups is not None:
        meaning += "; the tests take the rows of a group as independent, and are too confident if they are alike"
    table = table.rename_axis(columns=CAPTIONS[method])
    table.attrs |= {"estimates": meaning + ".", "method": method, "alpha": alpha}
    return table


def _index(record: Record, names: list[str], classes: list[Hashable]) -> pd.Index:
    index = pd.Index([record.renamed.get(name, name) for name in names], name="column", tupleize_cols=False)
    return pd.MultiIndex.from_product([index, classes], names=["column", "class"]) if classes else index


def _names(model: Model, columns: Ints) -> list[str]:
    names = model.data.coding.column_names()
    return [names[column] for column in columns.tolist()]


def _wald(record: Record, predictor: Predictor, names: list[str], estimate: Estimate) -> pd.DataFrame:
    """Classical tests, with the intercept first. There are none for an infinite coefficient or an exact fit."""
    from scipy.special import stdtr

    classes, names = predictor.family.compared_classes, [INTERCEPT] * predictor.intercept + names
    values = estimate.coefficients.ravel()
    with np.errstate(all="ignore"):
        errors = np.sqrt(estimate.covariance.diagonal())
        errors[estimate.is_infinite().ravel() | (errors == 0)] = np.nan
        p = 2 * stdtr(estimate.residual_df, -np.abs(values / errors))
    return pd.DataFrame({"estimate": values, "std_error": errors, "p_value": p}, index=_index(record, names, classes))


def with_intervals(table: pd.DataFrame, df: float, alpha: float | Floats) -> pd.DataFrame:
    from scipy.special import stdtrit

    reach = -stdtrit(df, alpha / 2) * table["std_error"].to_numpy()
    return table.assign(lower=table["estimate"] - reach, upper=table["estimate"] + reach)


def refitted(record: Record, predictor: Predictor, model: Model, subset: Subset) -> tuple[pd.DataFrame, float]:
    """The tests of these terms' columns, NaN for an aliased one, and their degrees of freedom."""
    assert isinstance(model, Regression)
    with np.errstate(all="ignore"):
        require_residual_df(model, subset, "tested")
        estimate = model.estimate(subset)
    table, classes = (
        _wald(record, predictor, _names(model, estimate.columns), estimate),
        predictor.family.compared_classes,
    )
    columns, width = model.data.coding.columns(subset), len(classes) or 1
    values = np.full((len(columns) * width, table.shape[1]), np.nan)
    values[np.isin(columns, estimate.columns).repeat(width)] = table.to_numpy()[predictor.intercept * width :]
    return pd.DataFrame(values, _index(record, _names(model, columns), classes), table.columns), estimate.residual_df


def classical_table(record: Record, predictor: Predictor, alpha: float) -> pd.DataFrame:
    """The chosen model's tests and intervals, which ignore any search."""
    estimate = predictor.estimate
    table = _wald(record, predictor, predictor.coefficient_names()[predictor.intercept :], estimate)
    table = with_intervals(table, estimate.residual_df, alpha)[["estimate", "std_error", *COLUMNS[1:]]]
    table.attrs["statistic"] = "z" if np.isinf(estimate.residual_df) else "t"
    return table


def _naive(record: Record, predictor: Predictor, alpha: float) -> tuple[pd.DataFrame, str]:
    meaning = (
        "The classical table, which is valid because there was no search"
        if record.search == "none"
        else "The chosen model's classical table, ignoring the search: its p-values are too small and its intervals "
        "too narrow"
    )
    return classical_table(record, predictor, alpha), meaning


def _selective(record: Record, run: Run, alpha: float, sigma: float | None) -> tuple[pd.DataFrame, str]:
    sd = selective.error_sd(run) if sigma is None else sigma
    columns, rows = selective.selective(run, alpha, sd)
    return pd.DataFrame(rows, _index(record, _names(run.model, columns), []), COLUMNS), (
        "The coefficients of the chosen model, given the steps that led to it and the rule that stopped the search, "
        f"for normal errors with a standard deviation of {sd:.4g}" + ", as in the full model" * (sigma is None)
    )


def _split(record: Record, predictor: Predictor, run: Run, alpha: float, seed: int) -> tuple[pd.DataFrame, str]:
    rng = np.random.default_rng(int(require_number("random_state", seed, least=0, whole=True)))
    data, kind = expanded(run.model.data), run.model.kind
    # Classes are not balanced, since the halves would then depend on each other through the target.
    first = half_sample(data, None, rng)
    second = np.delete(np.arange(len(data.y)), first)
    if min(len(first), len(second)) < 2:
        raise InputError("There are too few rows or groups to split in two; bring more data.")
    try:
        subset = rerun(run, data.take(first)).trail.chosen.subset
        table, df = refitted(record, predictor, kind.model(data.take(second)), subset)
    except InputError as error:
        raise InputError(f"Inference by 'split' fails on half of the rows. {error}") from error
    same = np.array_equal(subset, run.trail.chosen.subset)
    return with_intervals(table, df, alpha)[COLUMNS], (
        f"The coefficients of the model that the search chose on {counted(len(first), 'random row')}, which "
        f"{'is the same as' if same else 'differs from'} the one chosen on all, estimated on the other {len(second):,}"
    )


def _full(record: Record, predictor: Predictor, run: Run, alpha: float) -> tuple[pd.DataFrame, str]:
    table, df = refitted(record, predictor, run.model, np.ones(len(record.terms), dtype=bool))
    p = table["p_value"].to_numpy()
    count = int(np.count_nonzero(~np.isnan(p)))
    order, remaining = p.argsort(kind="stable")[:count], np.arange(count, 0, -1)
    adjusted, divisors = np.full((2, len(p)), np.nan)
    adjusted[order] = np.minimum(np.maximum.accumulate(p[order] * remaining), 1)
    # Each interval has the level of its own step of Holm's procedure, or of the step at which that stopped.
    divisors[order] = np.maximum(remaining, np.count_nonzero(adjusted >= alpha))
    return with_intervals(table.assign(p_value=adjusted), df, alpha / divisors)[COLUMNS], (
        "The coefficients of the model with every candidate, which the search does not affect, with Holm's adjustment "
        f"for {counted(count, 'test')} and intervals widened to match"
    )


def inference_section(table: pd.DataFrame, ratio: str | None) -> Section:
    title, meaning = TITLES[table.attrs["method"]], table.attrs["estimates"]
    if table.empty:
        return Section(title, [meaning, "That model has no terms, so there is nothing to test."])
    return Section(title, [meaning, estimates_grid(table, ratio, table.attrs["alpha"])])
