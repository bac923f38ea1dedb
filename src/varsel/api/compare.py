"""Several selections side by side."""

from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd

from varsel.api.selection import Selection
from varsel.assess import resampling
from varsel.assess.validation import folds_for, heading, validate
from varsel.data.folds import Settled, is_time_ordered
from varsel.display.text import Grid, Section, Shown, aligned
from varsel.errors import InputError
from varsel.parallel import using_workers, with_workers
from varsel.search.plan import Run

LONGEST_HEADS = 60
"""Characters of all the names together, beyond which columns are numbered."""


@dataclass(frozen=True, repr=False)
class Comparison(Shown):
    """What several searches chose, and how well each predicts the same unseen rows."""

    terms: pd.DataFrame
    """Whether each result (a column) chose each term."""
    scores: pd.DataFrame
    """A row for each result: its `size`, and its validated measures."""
    null: "pd.Series[float]"
    """The same measures for a model with no terms."""
    n_folds: int

    def sections(self) -> list[Section]:
        names = list(map(str, self.terms.columns))
        heads = names
        if sum(map(len, names)) > LONGEST_HEADS:
            heads = [str(number + 1) for number in range(len(names))]
            names = [f"{head}: {name}" for head, name in zip(heads, names, strict=True)]
        crosses = (["x" * chosen for chosen in values] for values in self.terms.to_numpy().T.tolist())
        marks = dict(zip(heads, crosses, strict=True))
        table = pd.concat([self.scores.drop(columns="size"), self.null.to_frame().T])
        figures = {"Terms": [*map(str, self.scores["size"]), "0"]}
        figures |= {heading(name): aligned(values.tolist(), 3) for name, values in table.items()}
        lead = (
            f"Each search was repeated in the same {self.n_folds} folds, and scored on the rows that it had not seen."
        )
        caveat = (
            "Other folds, from another random_state, show how much of a difference is chance. The best score is a "
            "little optimistic, since it is picked for being best."
        )
        return [
            Section("Terms", [Grid({"": list(map(str, self.terms.index)), **marks}, left=("",))]),
            Section("Scores on new rows", [lead, Grid({"": [*names, "(no terms)"], **figures}, left=("",)), caveat]),
        ]


@with_workers
def compare(
    *results: Selection,
    cv: Any = 10,
    random_state: int = 0,
    n_jobs: int | None = None,
    progress: bool | None = None,
    **named: Selection,
) -> Comparison:
    """Set selections of one target side by side: the terms that each chose, and their scores on the same folds.

    Args:
        results: Each is named after its search and criterion.
        cv: A number of folds, "loo", a scikit-learn splitter, or pairs of training and test rows.
        random_state: The seed of the folds.
        n_jobs: How many cores to use; by default as in each search.
        progress: Whether to show progress.
        named: Further results, under names of your own.
    """
    if len(results) + len(named) < 2 or not all(isinstance(fit, Selection) for fit in (*results, *named.values())):
        raise InputError(
            "compare takes two or more results of select, as in compare(forward, backward); unpack a list "
            "with *, or a dict with **."
        )
    fits = dict(zip(_names(results, set(named)), results, strict=True)) | named
    runs = {name: fit._run.in_memory() for name, fit in fits.items()}
    _require_same_rows(runs)
    # Folds must suit the strictest result: the one with groups, or with an order in time.
    strictest = max(runs.values(), key=lambda run: (run.model.data.groups is not None, _is_ordered(run)))
    folds = Settled(folds_for(strictest, resampling.expanded(strictest.model.data), cv, random_state + 1))
    validated = {}
    for name, run in runs.items():
        with using_workers(n_jobs or fits[name]._n_jobs):
            validated[name] = validate(run, folds, 0, random_state, progress).scores
    scores = pd.concat({name: table.loc["selected"] for name, table in validated.items()}, axis=1).T
    scores.insert(0, "size", [len(fit.selected) for fit in fits.values()])
    chosen = {term for fit in fits.values() for term in fit.selected}
    candidates = (fit._record.name(term) for fit in fits.values() for term in range(len(fit._record.terms)))
    order = [term for term in dict.fromkeys(candidates) if term in chosen]
    terms = pd.DataFrame(
        {name: [term in fit.selected for term in order] for name, fit in fits.items()}, order, dtype=bool
    )
    return Comparison(terms.rename_axis("term"), scores, next(iter(validated.values())).T["null"], len(folds))


def _is_ordered(run: Run) -> bool:
    return is_time_ordered(getattr(run.plan.criterion, "cv", None))


def _names(results: tuple[Selection, ...], taken: set[str]) -> list[str]:
    """By what tells them apart, and else by number."""
    facets = [(fit.search, fit.criterion, fit._predictor.family.title.removesuffix(" model")) for fit in results]
    differing = [j for j in range(3) if len({facet[j] for facet in facets}) > 1] or [0]
    names = [", ".join(facet[j] for j in differing) for facet in facets]
    return [
        f"{name} ({i})" if names.count(name) > 1 or name in taken else name for i, name in enumerate(names, start=1)
    ]


def _require_same_rows(runs: dict[str, Run]) -> None:
    (first, run), *others = runs.items()
    ours = run.model.data
    for name, other in others:
        theirs = other.model.data
        if not np.array_equal(ours.table.positions(), theirs.table.positions()):
            raise InputError(
                f"{first!r} and {name!r} use different rows ({ours.n_rows:,} and {theirs.n_rows:,}), so their scores "
                "cannot be compared; drop the incomplete rows first, and give both the same data."
            )
        if not (np.array_equal(ours.y, theirs.y) and np.array_equal(np.asarray(ours.w), np.asarray(theirs.w))):
            raise InputError(
                f"{first!r} and {name!r} differ in their target or weights; compare results that share them."
            )
