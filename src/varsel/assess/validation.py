"""The score on new rows, estimated by repeating the whole search inside each fold."""

from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

import numpy as np
import pandas as pd

from varsel.arrays import Floats, Ints, Subset
from varsel.assess import resampling
from varsel.assess.performance import measures, on_target_scale, output_for, target_kind
from varsel.assess.shrinkage import ridge_estimate
from varsel.data.dataset import Dataset
from varsel.data.folds import Fold, is_time_ordered, make_folds
from varsel.display.text import Grid, Section, Shown, aligned
from varsel.errors import InputError, counted, require_number
from varsel.models.base import Estimate, Family, Model, Regression
from varsel.models.linear.folds import FoldSums
from varsel.notes import Notes
from varsel.search.plan import Plan, Run
from varsel.watch import Watch

if TYPE_CHECKING:
    from matplotlib.axes import Axes

LABELS = {"r2": "R2", "rmse": "RMSE", "auc": "AUC", "brier": "Brier", "c_index": "C index"}
ROWS = {
    "selected": "the whole search, on new rows",
    "apparent": "the chosen model, on its own rows",
    "null": "no terms, on new rows",
    "full": "all terms, on new rows",
}

Fitted = tuple[Subset, Estimate]


@dataclass(frozen=True, repr=False)
class Validation(Shown):
    """How well the selection procedure predicts rows that it has not seen."""

    scores: pd.DataFrame
    """Rows `selected`, `apparent`, `null` and `full`, and a column for each measure."""
    predictions: pd.DataFrame
    """Out of fold: `observed`, `predicted` and `fold`."""
    probabilities: Floats | None
    kind: str
    classes: list[Any]
    folds: list[tuple[Any, ...]]
    """The terms chosen in each fold."""
    permutations: "pd.Series[float] | None"
    """The main measure under each permutation of the target."""
    searched: bool
    notes: list[str]

    @property
    def metric(self) -> str:
        """The name of the main measure."""
        return str(self.scores.columns[0])

    @property
    def p_value(self) -> float | None:
        """The chance of so good a score if the target had nothing to do with the columns."""
        if self.permutations is None:
            return None
        return float(1 + (~(self.permutations < self.scores[self.metric]["selected"])).sum()) / (
            1 + len(self.permutations)
        )

    def sentence(self) -> str:
        scores, folds = self.scores[self.metric], counted(len(self.folds), "fold")
        if np.isnan(scores["selected"]):
            return f"Not validated: each of the {folds} is too small for the {label(self.metric)}."
        alias = " (Q2)" * (self.metric == "r2")
        work, verb = ("whole search repeated", "chose") if self.searched else ("model refitted", "fitted")
        return (
            f"With the {work} in each of {folds}, the {label(self.metric)} on new rows{alias} is "
            f"{scores['selected']:.3f}, against {scores['apparent']:.3f} on the rows that {verb} the model."
        )

    def sections(self) -> list[Section]:
        columns = {"": list(ROWS)} | {
            heading(name): aligned(values.tolist(), 3) for name, values in self.scores.items()
        }
        meanings = ROWS if self.searched else ROWS | {"selected": "the model, on new rows"}
        parts: list[str | Grid] = [self.sentence(), Grid(columns | {" ": list(meanings.values())}, left=("", " "))]
        if self.permutations is not None:
            parts.append(
                f"With the target permuted {counted(len(self.permutations), 'time')} (y-randomisation), the "
                f"{label(self.metric)} was {self.permutations.mean():.3f} on average and "
                f"{self.permutations.max():.3f} at best (p = {self.p_value:.3g})."
            )
        return [Section("Validation", [*parts, *self.notes])]

    def plot(self, ax: "Axes | None" = None) -> "Axes":
        """Predicted against observed, out of fold; for classes, the calibration."""
        from varsel.display import plots

        return plots.predictions(self, ax)


def label(metric: object) -> str:
    return LABELS.get(str(metric), str(metric).replace("_", " "))


def heading(metric: object) -> str:
    return label(metric)[0].upper() + label(metric)[1:]


def folds_for(run: Run, data: Dataset, cv: Any, seed: int) -> list[Fold]:
    inner = getattr(run.plan.criterion, "cv", None)
    if isinstance(cv, int) and is_time_ordered(inner):
        from sklearn.model_selection import TimeSeriesSplit

        cv = TimeSeriesSplit(cv, max_train_size=getattr(inner, "max_train_size", None), gap=getattr(inner, "gap", 0))
    return make_folds(cv, data, run.model.kind.strata_for_folds(data), seed)


def validate(run: Run, cv: Any, permutations: int, seed: int, progress: bool | None) -> Validation:
    resampling.require_repeatable(run)
    require_number("permutations", permutations, least=0, whole=True)
    run = run.in_memory()
    family, data, notes = run.model.kind, resampling.expanded(run.model.data), Notes()
    # Another seed than the search's own, or the folds would be the ones that chose the model.
    folds = folds_for(run, data, cv, seed + 1)
    with np.errstate(all="ignore"):
        sums = FoldSums.of(run.model, folds) if data is run.model.data else None
        watch = Watch(None, progress, "Validating")
        results = resampling.attempts(_fit_fold, (run.plan, family, data, sums, True), list(enumerate(folds)), watch)
        fitted = resampling.successes(results, "fold", notes)
        folds = [fold for fold, result in zip(folds, results, strict=True) if not isinstance(result, InputError)]
        rows, parts = _tested(data, folds)
        own = run.trail.chosen.subset, run.model.estimate(run.trail.chosen.subset)
        outputs = _outputs(run.model, data, folds, [[*fits, own] for fits in fitted], sums)
        pooled = parts if family.name == "cox" else [np.arange(len(rows.y))]
        scores = {
            name: measures(family, rows, outputs[j], pooled if name == "apparent" else parts)
            for name, j in zip(ROWS, (0, 3, 1, 2), strict=True)
        }
        shuffled = _permutation_scores(run, data, folds, permutations, seed, progress, notes) if permutations else None
    if any(np.isnan(fits[2][1].deviance) for fits in fitted) and isinstance(run.model, Regression):
        notes.add("The rows cannot estimate the model of all terms, so the row `full` is ridge regression.")
    chosen = [tuple(data.table.renamed.get(n, n) for n in data.coding.names_of(fits[0][0])) for fits in fitted]
    table, probabilities = _predictions(family, rows, outputs[0], parts)
    kind = target_kind(family, data)
    kind = "classes" if kind == "binary" and output_for(family) == "labels" else kind
    return Validation(
        pd.DataFrame(scores).T,
        table,
        probabilities,
        kind,
        list(family.classes),
        chosen,
        shuffled,
        run.plan.search.name != "none",
        notes.sentences,
    )


def _fit_fold(
    plan: Plan, family: Family, data: Dataset, sums: FoldSums | None, yardsticks: bool, item: tuple[int, Fold]
) -> list[Fitted]:
    """The chosen model and, as yardsticks, the empty and the full one."""
    model = sums.model_without(item[0], data.take(item[1].train)) if sums else family.model(data.take(item[1].train))
    chosen = resampling.search_on(plan, model).trail.chosen.subset
    fitted = [(chosen, model.estimate(chosen))]
    if yardsticks:
        nothing = np.zeros_like(chosen)
        fitted += [(nothing, model.estimate(nothing)), (~nothing, _full_estimate(model, ~nothing))]
    return fitted


def _full_estimate(model: Model, everything: Subset) -> Estimate:
    if not isinstance(model, Regression):
        return model.estimate(everything)
    if len(model.data.coding.owners) < model.data.n - 2:
        fit = model.fit(everything)
        if fit.rank <= model.max_rank and (fit.high > 0 or (fit.high == 0 and model.kind.name == "gaussian")):
            return model.estimate(everything)
    return ridge_estimate(model)


def _tested(data: Dataset, folds: list[Fold]) -> tuple[Dataset, list[Ints]]:
    """The test rows, fold after fold, and each fold's places among them."""
    rows = np.concatenate([fold.test for fold in folds])
    return data.take(rows), np.split(np.arange(len(rows)), np.cumsum([len(fold.test) for fold in folds[:-1]]))


def _outputs(
    model: Model, data: Dataset, folds: list[Fold], fitted: list[list[Fitted]], sums: FoldSums | None
) -> list[Floats]:
    """For each of a fold's models, its predictions for the test rows of all folds."""
    if sums:
        return list(sums.predictions(folds, [[estimate for _, estimate in fits] for fits in fitted]))
    needs = output_for(model.kind)
    tests = [data.take(fold.test) for fold in folds]
    by_fold = [[model.predictions(*fit, test, needs) for fit in fits] for fits, test in zip(fitted, tests, strict=True)]
    return [np.concatenate(parts) for parts in zip(*by_fold, strict=True)]


def _predictions(
    family: Family, rows: Dataset, output: Floats, parts: list[Ints]
) -> tuple[pd.DataFrame, Floats | None]:
    y, values = family.observed(rows)[0], on_target_scale(family, output)
    columns = {"observed": y} if y.ndim == 1 else {"observed": y[:, 0], "status": y[:, 1]}
    columns["predicted"] = (
        values if values.ndim == 1 else values[:, 1] if values.shape[1] == 2 else values.argmax(1) * 1.0
    )
    table = pd.DataFrame(columns, index=rows.table.row_names())
    return table.assign(fold=np.arange(len(parts)).repeat(list(map(len, parts)))), values if values.ndim > 1 else None


def _permutation_scores(
    run: Run, data: Dataset, folds: list[Fold], count: int, seed: int, progress: bool | None, notes: Notes
) -> "pd.Series[float]":
    shared, watch = (run.plan, run.model.kind, data, folds), Watch(None, progress, "Permuting the target")
    results = resampling.attempts(_permutation_score, shared, [[seed, i] for i in range(count)], watch)
    return pd.Series(resampling.successes(results, "permutation", notes), dtype=float)


def _permutation_score(plan: Plan, family: Family, data: Dataset, folds: list[Fold], seed: list[int]) -> float:
    data = resampling.permuted(data, resampling.shuffled_order(data, np.random.default_rng(seed)))
    fitted = [_fit_fold(plan, family, data, None, False, item) for item in enumerate(folds)]
    (rows, parts), (output,) = _tested(data, folds), _outputs(family.model(data), data, folds, fitted, None)
    return next(iter(measures(family, rows, output, parts).values()))
