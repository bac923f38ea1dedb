"""The path and the outcome of a search, and the tables that are built from them on request."""

from collections.abc import Hashable
from dataclasses import dataclass, field
from typing import Any

import numpy as np
import pandas as pd

from varsel.arrays import Subset, size_of
from varsel.results.effect import Effect
from varsel.search.base import Visit
from varsel.search.driver import Trail


@dataclass(frozen=True)
class Record:
    target: str
    terms: list[str]
    renamed: dict[str, Hashable]
    """The user's own name for each term whose name is not text."""
    n_rows: int
    search: str
    criterion: str
    method: str
    """The search and the criterion in words."""
    label: str
    sign: int
    trail: Trail
    notes: list[str]
    call: str
    effect: Effect | None = None
    options: dict[str, Any] = field(default_factory=dict)
    """The options of `select`, as plain data."""
    kept: list[str] = field(default_factory=list)
    """The terms that were in every model."""

    def name(self, term: int) -> Hashable:
        return self.renamed.get(self.terms[term], self.terms[term])

    def names(self, subset: Subset) -> list[Hashable]:
        return [self.name(term) for term in subset.nonzero()[0].tolist()]

    def score(self, visit: Visit) -> float:
        return float(self.sign * visit.rating.loss)

    def moves(self) -> list[Visit]:
        return [visit for visit in self.trail.visits if visit.term is not None]

    def steps(self) -> pd.DataFrame:
        moves = self.moves()
        table: dict[str, Any] = {
            "step": np.cumsum([not move.continues for move in moves], dtype=int),
            "action": pd.Series(["add" if move.subset[move.term] else "drop" for move in moves], dtype=str),
            "term": pd.Series([self.name(move.term) for move in moves if move.term is not None], dtype=object),
            "score": np.array([self.score(move) for move in moves]),
        }
        if self.criterion == "pvalue":
            table["p_value"] = np.array([move.p_value for move in moves], dtype=float)
        return pd.DataFrame(table)

    def by_size(self) -> pd.DataFrame:
        best: dict[int, Visit] = {}
        for visit in self.trail.visits:
            if visit.rating.beats(best.setdefault(size := size_of(visit.subset), visit).rating):
                best[size] = visit
        return self.models([best[size] for size in sorted(best)])

    def top_models(self) -> pd.DataFrame:
        distinct = {visit.subset.tobytes(): visit for visit in self.trail.visits}.values()
        ranking = self.trail.proof.ranking if self.trail.proof else sorted(distinct, key=lambda v: v.rating.loss)
        return self.models(ranking).reset_index().set_axis(pd.RangeIndex(1, len(ranking) + 1, name="rank"))

    def models(self, visits: list[Visit]) -> pd.DataFrame:
        """A row for each model, indexed by its number of terms."""
        names = np.array([self.name(term) for term in range(len(self.terms))] + [None], dtype=object)[:-1]
        table = pd.DataFrame(
            {
                "score": [self.score(visit) for visit in visits],
                "deviance": [visit.rating.deviance for visit in visits],
                # Last, since a narrow terminal hides the columns in the middle.
                "terms": [tuple(names[visit.subset]) for visit in visits],
            },
            index=pd.Index([size_of(visit.subset) for visit in visits], name="size"),
        )
        return table.drop(columns="deviance") if table["deviance"].isna().all() else table
