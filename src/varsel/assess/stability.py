"""How often each term is chosen when the rows change."""

from collections import Counter
from collections.abc import Hashable
from dataclasses import dataclass
from typing import TYPE_CHECKING

import numpy as np
import pandas as pd

from varsel.arrays import Floats, Ints, Subset
from varsel.assess import lockstep, resampling
from varsel.data.dataset import Dataset
from varsel.display.text import Grid, Section, Shown, column
from varsel.errors import InputError, choose, counted, require_number
from varsel.models.base import Family, Regression
from varsel.notes import Notes
from varsel.results.predictor import INTERCEPT
from varsel.results.record import Record
from varsel.search.plan import Plan, Run
from varsel.watch import Watch

if TYPE_CHECKING:
    from matplotlib.axes import Axes

METHODS = {"subsample": resampling.half_samples, "bootstrap": resampling.bootstrap_samples}
PERCENTILES = (2.5, 25, 50, 75, 97.5)
SHOWN = 25
ROWS_PER_COLUMN = 2
BATCH_CELLS = 1 << 22

Choice = tuple[Subset, Ints, Floats]
"""The chosen terms, the places of their coefficients among all, and the values (places, classes)."""


@dataclass(frozen=True, repr=False)
class Stability(Shown):
    """What the search chose in resamples of the rows."""

    inclusion: "pd.Series[float]"
    """By term, the share of resamples that chose it."""
    permuted: "pd.Series[float]"
    """The same with the target permuted: what a term reaches by chance."""
    selected: list[Hashable]
    kept: list[Hashable]
    """Those of `selected` that had to be in every model, and so say nothing by their rates."""
    models: pd.DataFrame
    """The `terms` and the `share` of every model that was chosen, the most frequent first."""
    percentiles: pd.DataFrame
    """Of each coefficient, which is 0 where its term is left out. They are not confidence intervals."""
    method: str
    resamples: int
    notes: list[str]

    def sections(self) -> list[Section]:
        rates = self.inclusion.sort_values(ascending=False, kind="stable")
        rates = rates.iloc[np.flatnonzero((np.arange(len(rates)) < SHOWN) | rates.index.isin(self.selected))]
        terms = {
            "Term": list(map(str, rates.index)),
            "Chosen": [f"{rate:.0%}" for rate in rates],
            "By chance": [f"{rate:.0%}" for rate in self.permuted.reindex(rates.index)],
            "": ["kept" if term in self.kept else "in the model" * (term in self.selected) for term in rates.index],
        }
        top = self.models.head(5)
        models = {"Share": [f"{share:.1%}" for share in top["share"]], "Model": list(map(_spelt, top["terms"]))}
        samples = counted(self.resamples, "half-sample" if self.method == "subsample" else "bootstrap sample")
        lead = f"The search was repeated on {samples}. The rate by chance is that with the target permuted."
        sections = [Section("Stability", [lead, Grid(terms, left=("Term", "")), *self.notes])]
        sections.append(Section("Most frequent models", [Grid(models, left=("Model",))]))
        if len(usual := self.percentiles[self.percentiles.to_numpy().any(axis=1)].head(2 * SHOWN)):
            # A row shares its decimals, since each has its own units.
            cells = zip(*(column(row, 3) for row in usual.to_numpy().tolist()), strict=True)
            columns = {"": list(map(str, usual.index))} | dict(zip(usual.columns, map(list, cells), strict=True))
            caveat = "A term that is left out counts as 0. These are not confidence intervals."
            sections.append(Section("Percentiles of the coefficients", [Grid(columns, left=("",)), caveat]))
        return sections

    def plot(self, ax: "Axes | None" = None) -> "Axes":
        """The inclusion rates beside those by chance."""
        from varsel.display import plots

        return plots.inclusion(self, ax)


def _spelt(terms: tuple[Hashable, ...]) -> str:
    return " + ".join([*map(str, terms[:12]), *["..."] * (len(terms) > 12)]) or "no terms"


def stability(record: Record, run: Run, resamples: int, method: str, seed: int, progress: bool | None) -> Stability:
    resampling.require_repeatable(run)
    require_number("resamples", resamples, least=1, whole=True)
    choose("method", method, METHODS)
    run = run.in_memory()
    data, notes = resampling.expanded(run.model.data), Notes()
    columns, starts_full = len(data.coding.owners), run.plan.search.starts_full and run.plan.start is None
    if method == "subsample" and starts_full and data.n // 2 < ROWS_PER_COLUMN * columns:
        notes.add(
            f"A half-sample has about {counted(data.n // 2, 'row')} for {counted(columns, 'column')}, so a search from "
            "the full model keeps more terms than it would on all rows; compare with the rates by chance."
        )
    seeds = [(seed, i, False) for i in range(resamples)] + [
        (seed, i, True) for i in range(max(resamples // 5, min(resamples, 100)))
    ]
    results = _choices(run, data, method, seeds, Watch(None, progress, "Resampling"))
    real = resampling.successes(results[:resamples], "resample", notes)
    by_chance = [result[0] for result in results[resamples:] if not isinstance(result, InputError)]
    names = pd.Index([record.name(term) for term in range(len(record.terms))], name="term", dtype=object)
    inclusion = pd.Series(sum(choice[0] * 1 for choice in real) / len(real), names, name="inclusion", dtype=float)
    rates = sum(subset * 1 for subset in by_chance) / len(by_chance) if by_chance else np.nan
    counts = Counter(tuple(record.names(choice[0])) for choice in real).most_common()
    models = pd.DataFrame([(terms, count / len(real)) for terms, count in counts], columns=["terms", "share"])
    permuted, selected = pd.Series(rates, names, name="permuted", dtype=float), record.names(run.trail.chosen.subset)
    percentiles, kept = _percentiles(run, real, notes), record.names(run.space.keep)
    return Stability(inclusion, permuted, selected, kept, models, percentiles, method, len(real), notes.sentences)


def _draw(family: Family, data: Dataset, method: str, seed: tuple[int, int, bool]) -> tuple[Ints, Ints]:
    """The rows of the resample, and the order of the design beside the target."""
    rng = np.random.default_rng(seed)
    rows = next(METHODS[method](data, family.strata_for_folds(data), rng))
    return rows, resampling.shuffled_order(data, rng) if seed[2] else np.zeros(0, dtype=np.intp)


def _choices(
    run: Run, data: Dataset, method: str, seeds: list[tuple[int, int, bool]], watch: Watch
) -> list[Choice | InputError]:
    family, known = run.model.kind, dict[int, Choice | InputError]()
    for shuffled in (False, True) if lockstep.applies(run, data) else ():
        places = [i for i, seed in enumerate(seeds) if seed[2] == shuffled]
        for batch in np.array_split(places, 1 + len(places) * len(data.y) // BATCH_CELLS):
            samples, orders = map(list, zip(*(_draw(family, data, method, seeds[i]) for i in batch), strict=True))
            for i, result in zip(
                batch.tolist(), lockstep.lockstep(run, data, samples, orders if shuffled else None), strict=True
            ):
                if result is not None:
                    known[i] = result[0], np.arange(len(result[1])), result[1][:, None]
            watch.share = len(known) / len(seeds)
            watch.tick()
    left = [i for i in range(len(seeds)) if i not in known]
    results = resampling.attempts(_choose, (run.plan, family, data, method), [seeds[i] for i in left], watch)
    known |= zip(left, results, strict=True)
    return [known[i] for i in range(len(seeds))]


def _choose(plan: Plan, family: Family, data: Dataset, method: str, seed: tuple[int, int, bool]) -> Choice:
    rows, order = _draw(family, data, method, seed)
    model = family.model((resampling.permuted(data, order) if len(order) else data).take(rows))
    subset = resampling.search_on(plan, model).trail.chosen.subset
    if len(order) or not isinstance(model, Regression):
        return subset, np.zeros(0, dtype=np.intp), np.zeros((0, 1))
    estimate, first = model.estimate(subset), int(data.coding.intercept and family.has_intercept)
    columns, known = data.coding.columns(subset), estimate.finite_coefficients()
    known = np.atleast_2d(known.T).T
    values = np.full((first + len(columns), known.shape[1]), np.nan)
    values[np.append(np.arange(first), first + columns.searchsorted(estimate.columns))] = known
    return subset, np.append(np.arange(first), columns + first), values


def _percentiles(run: Run, choices: list[Choice], notes: Notes) -> pd.DataFrame:
    family, coding = run.model.kind, run.model.data.coding
    names = [INTERCEPT] * (coding.intercept and family.has_intercept) + coding.column_names()
    used = np.unique(np.concatenate([places for _, places, _ in choices]))
    classes = family.compared_classes or [None]
    values = np.zeros((len(choices), len(used), len(classes)))
    for row, (_, places, coefficients) in zip(values, choices, strict=True):
        row[used.searchsorted(places)] = coefficients
    if lacking := int(np.isnan(values).any(axis=(1, 2)).sum()):
        notes.add(f"In {counted(lacking, 'resample')} a coefficient was infinite or aliased; the percentiles omit it.")
    index = [names[j] if label is None else f"{names[j]} ({label})" for j in used for label in classes]
    table = pd.DataFrame(values.reshape(len(choices), -1), columns=index).quantile(np.divide(PERCENTILES, 100)).T
    return table.set_axis([f"{q:g}%" for q in PERCENTILES], axis=1)
