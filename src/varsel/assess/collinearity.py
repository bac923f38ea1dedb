"""Which terms nearly repeat others: variance inflation factors, and the diagnostics of Belsley, Kuh and Welsch."""

from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd

from varsel.arrays import Floats, Ints, Mask
from varsel.data.dataset import Dataset
from varsel.data.inputs import as_table
from varsel.data.prepare import TermNames, prepare
from varsel.data.roles import assign_roles
from varsel.display.text import Grid, Section, Shown, notes_sections
from varsel.errors import InputError, counted, listing
from varsel.models.linear.vif import Inflation
from varsel.notes import Notes
from varsel.results.predictor import INTERCEPT

HIGH_VIF = 10
HIGH_INDEX, SEVERE_INDEX = 30, 100
HIGH_PROPORTION = 0.5
LEAST_PART = 1e-7
"""A column with a smaller share in an exact dependency is there by rounding."""
SHOWN = 12


@dataclass(frozen=True, repr=False, eq=False)
class Collinearity(Shown):
    """How far the terms of a design depend on one another."""

    vif: pd.DataFrame
    """By term: `vif`, generalised for a term of several columns and infinite in an exact dependency, and `df`."""
    condition_indices: "pd.Series[float]"
    """In ascending order, of the design with its intercept and with columns of unit length."""
    variance_proportions: pd.DataFrame
    """The share of each column's coefficient's variance that goes with each condition index."""
    dependencies: list[str]
    """A sentence for each dependency: the exact ones, and then the near ones, worst first."""
    n_rows: int
    notes: list[str]

    def sections(self) -> list[Section]:
        per_column = self.vif["vif"].to_numpy() ** (1 / self.vif["df"].to_numpy())
        order = np.argsort(-per_column, kind="stable")
        table, per_column = self.vif.iloc[order], per_column[order]
        columns = {"Term": list(map(str, table.index)), "VIF": [f"{value:,.2f}" for value in table["vif"]]}
        if (table["df"] > 1).any():
            columns |= {"Df": list(map(str, table["df"])), "VIF^(1/Df)": [f"{value:,.2f}" for value in per_column]}
        columns[""] = ["aliased" if np.isinf(value) else "high" * bool(value > HIGH_VIF) for value in per_column]
        lead = (
            f"{counted(self.n_rows, 'row')}, {counted(len(table), 'term')}, of which {(per_column > HIGH_VIF).sum():,} "
            f"with a VIF above {HIGH_VIF}. The largest condition index is {self.condition_indices.max():,.1f}."
        )
        found = [f"- {sentence}" for sentence in self.dependencies[:SHOWN]]
        if len(self.dependencies) > SHOWN:
            found.append(f"{len(self.dependencies) - SHOWN:,} more are in `dependencies`, and in the JSON output.")
        sections = [
            Section("Collinearity", [lead]),
            Section("Variance inflation", [Grid(columns, left=("Term", ""))]),
            Section("Dependencies", found or [f"There are none: no condition index reaches {HIGH_INDEX}."]),
        ]
        return sections + notes_sections(self.notes)


def collinearity(data: Any, target: Any = None, *, exclude: TermNames = None) -> Collinearity:
    """Find the terms that others nearly or exactly determine.

    Args:
        data: A pandas or polars frame, a 2-D array or the path of a file.
        target: As in `select`: a column to leave out, or a formula whose terms to examine. It matters only in that
            rows without it are dropped. By default every column is examined.
        exclude: Terms or columns to leave out.

    Raises:
        InputError: If the data or an option cannot be used.
    """
    notes = Notes()
    design = _design(data, target, exclude, notes)
    coding, inflation = design.coding, Inflation(design)
    everything, names = np.ones(len(coding.names), dtype=bool), np.array([INTERCEPT, *coding.column_names()], object)
    R, basis = _unit_triangle(design), np.append(0, 1 + np.sort(inflation.design.solution(everything).columns))
    aliased, exact = _exact_dependencies(R, basis, names)
    if len(names) > design.n:
        exact = [
            f"{counted(design.n, 'row')} cannot tell {len(names) - 1:,} columns and the intercept apart, so some "
            "are bound to be exact combinations of others; examine fewer terms."
        ]
    if len(basis) < len(names):
        notes.add(f"The condition indices leave out what other columns span: {listing(np.delete(names, basis))}.")
    vif = inflation.generalised(everything)[0]
    vif[coding.owners[aliased[1:]]] = np.inf
    terms = pd.Index([design.table.renamed.get(name, name) for name in coding.names], name="term", dtype=object)

    _, singular, Vt = np.linalg.svd(R[:, basis], full_matrices=False)
    variances, dimensions = (Vt / singular[:, None]) ** 2, pd.RangeIndex(1, len(basis) + 1, name="dimension")
    indices, proportions = singular[0] / singular, variances / variances.sum(axis=0)
    return Collinearity(
        pd.DataFrame({"vif": vif, "df": coding.widths}, terms),
        pd.Series(indices, dimensions, name="condition_index"),
        pd.DataFrame(proportions, dimensions, names[basis]),
        exact + _near_dependencies(indices, proportions, np.append("the intercept", names[basis[1:]])),
        design.n,
        notes.sentences,
    )


def _design(data: Any, target: Any, exclude: TermNames, notes: Notes) -> Dataset:
    """The rows that a search would use, with an intercept, and with the duplicate terms that it would set aside."""
    table, preparing = as_table(data, notes, target), Notes()
    roles = assign_roles(table, np.zeros(table.n_rows) if target is None else target, {})
    if not roles.terms.intercept:
        notes.add("An intercept was added, since variance inflation is defined only with one.")
        roles.terms.intercept = True
    rows = prepare(table, roles, preparing, exclude=exclude, keep_redundant=True).data
    for sentence in preparing.sentences:
        notes.add(sentence.replace(" before the search,", ""))
    if not rows.coding.names:
        raise InputError("No term is left to examine; give data with columns that vary, besides the target.")
    return rows


def _unit_triangle(data: Dataset) -> Floats:
    """R of the design's QR, intercept first, with columns of unit length. X'X would square the condition."""
    R = data.total(
        lambda block: np.linalg.qr(np.column_stack([np.ones(len(block.y)), block.X]), mode="r"),
        lambda a, b: np.linalg.qr(np.vstack([a, b]), mode="r"),
    )
    lengths = np.linalg.norm(R, axis=0)
    return np.asarray(R / np.where(lengths > 0, lengths, 1))


def _exact_dependencies(R: Floats, basis: Ints, names: Any) -> tuple[Mask, list[str]]:
    """Which columns take part in one, and a sentence for each column outside the basis."""
    involved, sentences = ~np.isin(np.arange(len(names)), basis), []
    spanned = involved.nonzero()[0]
    if not len(spanned):
        return involved, []
    # Without the intercept's row the columns are centred, so a large mean cannot hide a column's part.
    spread = np.linalg.norm(R[1:], axis=0)
    parts = np.linalg.lstsq(R[1:, basis[1:]] / spread[basis[1:]], R[1:, spanned], rcond=None)[0]
    for column, part in zip(spanned, np.abs(parts.T), strict=True):
        others = basis[1:][part > max(LEAST_PART * spread[column], 1e-13)]
        involved[others] = True
        what = "an exact linear function of " + listing(names[others]) if len(others) else "constant"
        sentences.append(f"{names[column]} is {what}; drop {'one of them' if len(others) else 'it'}.")
    return involved, sentences


def _near_dependencies(indices: Floats, proportions: Floats, names: Any) -> list[str]:
    sentences = []
    for k in np.flatnonzero(indices >= HIGH_INDEX)[::-1]:
        own, pooled = proportions[k], proportions[k:].sum(axis=0)
        # A stronger dependency takes most of the variance of the columns that it shares with this one, and masks them.
        clear = own > HIGH_PROPORTION
        masked = ~clear & (pooled > HIGH_PROPORTION)
        lead = f"Condition index {indices[k]:,.0f} ({'severe' if indices[k] >= SEVERE_INDEX else 'moderate'}): "
        if clear[0] and clear.sum() == 2:
            column = _spelt(names, own, clear & (np.arange(len(own)) > 0))
            text = f"{column} nearly repeats the intercept, given the other columns; centring it may help."
        elif clear.sum() > 1:
            text = f"{_spelt(names, own, clear)} are nearly dependent, so their coefficients are hard to tell apart."
        else:
            leading = own >= np.sort(own)[-2]
            text = f"a near-dependency that weighs most on {_spelt(names, own, leading)}"
            others = masked & ~leading
            text += f"; stronger ones may mask the part of {listing(names[others], most=5)}." if others.any() else "."
        sentences.append(lead + text)
    return sentences


def _spelt(names: Any, shares: Floats, which: Mask) -> str:
    order = np.argsort(-shares, kind="stable")
    return listing(f"{names[j]} ({shares[j]:.0%})" for j in order[which[order]])
