"""Leave-one-out errors without refits: a move changes residuals and leverages along a few directions."""

from collections import defaultdict
from collections.abc import Iterator
from functools import reduce
from typing import NamedTuple

import numpy as np

from varsel.arrays import Floats, Ints, Subset, toggled
from varsel.data.dataset import Dataset
from varsel.models.linear.model import LinearModel
from varsel.models.linear.moments import target_of
from varsel.models.linear.qr import Solution

MOVES_AT_ONCE = 256
TILE_CELLS = 1 << 16
FULL_LEVERAGE = 1 - 1e-9


class Changes(NamedTuple):
    """Each of m moves gains or loses the q orthonormal vectors shared @ X[:, model]' + loadings @ X[:, own]'."""

    shared: Floats
    """(m, q, k)"""
    own: Ints
    """(m, q), or (m, 0) for removals."""
    loadings: Floats
    effects: Floats
    """(m, q): the target's coordinates along them."""


def press(model: LinearModel, subset: Subset) -> float:
    solution = model.factor.solve(model.coding.columns(subset))
    return _after(model, solution, [_removal(solution, np.zeros((len(solution.columns), 0)))]).item()


def press_after(model: LinearModel, subset: Subset, terms: Ints) -> Floats:
    solution, values = model.solution(subset), np.full(len(terms), np.nan)
    for start in range(0, len(terms), MOVES_AT_ONCE):
        if found := list(_changes(model, solution, subset, terms[start : start + MOVES_AT_ONCE])):
            places, changes = zip(*found, strict=True)
            values[start + np.concatenate(places)] = _after(model, solution, list(changes))
    # Where an aliased column takes the place of a term that leaves.
    for i in np.flatnonzero(np.isnan(values)).tolist():
        values[i] = press(model, toggled(subset, terms[i]))
    return values


def _changes(model: LinearModel, solution: Solution, subset: Subset, terms: Ints) -> Iterator[tuple[Ints, Changes]]:
    """Moves of one shape, with their places."""
    coding = model.coding
    is_single = ~subset[terms] & (coding.widths[terms] == 1)
    if len(columns := coding.starts[terms[is_single]]):
        added = solution.additions(columns)
        unit = 1 / np.where(added.lengths > 0, added.lengths, np.inf)[:, None, None]
        effects = (added.slopes * added.lengths)[:, None]
        yield np.flatnonzero(is_single), Changes(-added.B.T[:, None] * unit, columns[:, None], unit, effects)
    alike = defaultdict(list)
    for i in np.flatnonzero(~is_single).tolist():
        columns = coding.columns_of(terms[i])
        if not subset[terms[i]]:
            change = _addition(solution, columns)
        elif (U := solution.lost_directions(columns)) is not None:
            change = _removal(solution, U)
        else:
            continue
        alike[change.loadings.shape].append((np.array([i]), *change))
    for moves in alike.values():
        places, *parts = map(np.concatenate, zip(*moves, strict=True))
        yield places, Changes(*parts)


def _addition(solution: Solution, columns: Ints) -> Changes:
    k, larger = len(solution.columns), solution.factor.solve(np.concatenate([solution.columns, columns]))
    new = larger.inverse.T[None, k:]
    return Changes(new[:, :, :k], larger.columns[None, k:], new[:, :, k:], larger.effects[None, k:])


def _removal(solution: Solution, U: Floats) -> Changes:
    nothing = np.zeros((1, 0), np.intp), np.zeros((1, U.shape[1], 0))
    return Changes((solution.inverse @ U).T[None], *nothing, (solution.effects @ U)[None])


def _after(model: LinearModel, solution: Solution, changes: list[Changes]) -> Floats:
    moments = model.moments

    def sums(block: Dataset) -> Floats:
        inside = (block.X[:, solution.columns] - moments.means[solution.columns]).T
        basis, weights = solution.inverse.T @ inside, 1.0 if block.weights is None else block.weights
        residuals = target_of(block) - moments.means[-1] - solution.effects @ basis
        room = 1 - weights * (moments.centred / moments.total_weight + (basis**2).sum(axis=0))
        totals = []
        for shared, own, loadings, effects in changes:
            (m, q, k), sign = shared.shape, 1 if own.size else -1
            directions = (shared.reshape(m * q, k) @ inside).reshape(m, q, block.n_rows)
            if own.size:
                directions += np.einsum("mqj,mjn->mqn", loadings, block.X.T[own] - moments.means[own, None])
            errors = residuals - np.einsum("mq,mqn->mn", sign * effects, directions)
            left = room - sign * weights * np.einsum("mqn,mqn->mn", directions, directions)
            errors /= left
            total = np.vecdot(errors, errors if block.w is None else errors * block.w)
            # A row that only its own coefficient fits cannot be predicted from the others.
            totals.append(np.where(left.min(axis=1) > 1 - FULL_LEVERAGE, total, np.inf))
        return np.concatenate(totals)

    def in_tiles(block: Dataset) -> Floats:
        """The many passes over an array of moves by rows are much faster within the cache."""
        step = max(TILE_CELLS // (len(solution.columns) + sum(change.effects.size for change in changes) + 1), 256)
        if block.n_rows <= step:
            return sums(block)
        block.X  # noqa: B018 - coded once, and shared by the tiles
        return reduce(np.add, (sums(block.take(slice(i, i + step))) for i in range(0, block.n_rows, step)))

    with np.errstate(all="ignore"):
        return model.data.sum(in_tiles)
