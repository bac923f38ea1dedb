"""Newton's method, a step at a time, so that a fit can be left as soon as its bounds rule it out."""

import math
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from varsel.arrays import EPS, Floats, Ints
from varsel.data.dataset import BLOCK_CELLS
from varsel.models.base import Fit
from varsel.models.newton.design import ILL_CONDITIONED, Block, Design

TOLERANCE = 1e-10
EXACT = 1e-8
MOST_EVALUATIONS = 300
LEAST_EIGENVALUE = 1e-14
LONGEST_SHAPE_STEP = 8.0
SHORT_SHAPE_STEP = 0.5
NO_SHAPE = np.zeros(0)


class Sums(NamedTuple):
    scalars: Floats
    """The deviance, the total of the working weights, and the derivatives in the shape."""
    gradient: Floats
    information: Floats
    coupling: Floats
    """The gradient's derivative in the shape; empty if there is no shape."""


class Point(NamedTuple):
    """Coefficients (k, K), and what the quadratic approximation there says."""

    beta: Floats
    shape: float
    deviance: float
    slack: float
    inverse: Floats
    inflation: float
    step: Floats
    shape_step: float
    decrement: float
    """The fall in deviance that the step promises. It is the score statistic."""


def most_gain(decrement: Floats, spread: Floats) -> Floats:
    """The most that the deviance can fall, given a Newton step's decrement and spread (docs/bounds.md)."""
    d = np.maximum(spread, 1e-4)
    return np.where(d < 1, decrement * 2 * ((1 - d) * np.log1p(-d) + d) / d**2, np.inf)


class Newton:
    """One model's fit in progress. With a `basis` T, its coefficients are those of T'X."""

    def __init__(
        self, design: Design, columns: Ints, beta: Floats, shape: float, ceiling: float, basis: Floats | None = None
    ) -> None:
        """A start whose deviance is above the `ceiling` is given up for a cold one."""
        self.design, self.columns, self.basis, self._ceiling = design, columns, basis, ceiling
        self.trial = self._own(beta), shape
        self.at: Point | None = None
        self.done = self.failed = self.independent = False
        self._length, self._evaluations = 1.0, 0

    def _own(self, beta: Floats) -> Floats:
        return beta if self.basis is None else np.asarray(np.linalg.solve(self.basis, beta), dtype=float)

    def original(self, beta: Floats) -> Floats:
        return beta if self.basis is None else self.basis @ beta

    @property
    def point(self) -> Point:
        assert self.at is not None
        return self.at

    @property
    def rank(self) -> int:
        return len(self.columns) * self.design.K

    @property
    def is_regular(self) -> bool:
        """Whether its information can be trusted, in the design's own coordinates."""
        return self.at is not None and self.basis is None and self.at.inflation < ILL_CONDITIONED

    def rows(self, block: Block) -> Floats:
        return block.X[self.columns] if self.basis is None else self.basis.T @ block.X[self.columns]

    def sums(self, block: Block, expected: bool = False) -> Sums:
        beta, shape = self.trial
        # With most columns in the model, working on all of them costs little and spares a copy of the block.
        # That matters more for a Cox model, whose one block is the whole design.
        most = 0.67 if block.X.size <= 2 * BLOCK_CELLS else 0.5
        if whole := self.basis is None and len(self.columns) > most * len(block.X) > 6:
            A, beta = block.X, np.zeros((len(block.X), beta.shape[1]))
            beta[self.columns] = self.trial[0]
        else:
            A = self.rows(block)
        local = (block.likelihood.expected if expected else block.likelihood.at)(block.predictors(A, beta), shape)
        slope, curvature, of_residuals = local.shape_derivatives or (0.0, 0.0, None)
        scalars = np.array([local.deviance, local.weights.sum(), slope, curvature])
        coupling = NO_SHAPE if of_residuals is None else (A @ of_residuals)[self.columns if whole else slice(None)]
        if not whole:
            return Sums(scalars, local.gradient(A), local.information(A), coupling)
        places = (self.columns[:, None] * beta.shape[1] + np.arange(beta.shape[1])).ravel()
        return Sums(scalars, local.gradient(A)[self.columns], local.information(A)[places[:, None], places], coupling)

    def receive(self, sums: Sums) -> None:
        """Take the sums at `trial`, and choose the next trial."""
        self._evaluations += 1
        at, deviance = self.at, sums.scalars.item(0)
        if deviance <= (self._ceiling if at is None else at.deviance + at.slack) and math.isfinite(
            sums.information.sum()
        ):
            self.at = at = self.point_of(sums)
            self._length = 1.0
            self.done = at.decrement <= TOLERANCE * self._unit(deviance) + at.slack / 100
        elif at is None:
            self.done = self.failed = self._evaluations > 1
            self.trial, self._ceiling = (self._own(cold_start(self.design, self.columns)), 0.0), np.finfo(float).max
            return
        else:
            self._length /= 2 if self._length == 1 else 4
            self.done = self._length * at.decrement < at.slack
            self.failed = self.done and at.decrement > 1e-4 * self._unit(at.deviance) + 100 * at.slack
        if not self.done and self._evaluations >= MOST_EVALUATIONS:
            self.done = self.failed = True
        self.trial = at.beta + self._length * at.step, at.shape + self._length * at.shape_step

    def _unit(self, deviance: float) -> float:
        """What one observation weighs in the deviance."""
        design = self.design
        return (deviance if design.family.has_dispersion else min(design.totals.item(0), design.data.n)) / design.data.n

    def point_of(self, sums: Sums) -> Point:
        design, (beta, shape) = self.design, self.trial
        deviance, weight, slope, curvature = sums.scalars.tolist()
        inverse, inflation = _inverse(sums.information)
        gradient = sums.gradient.ravel()
        step = inverse @ gradient
        decrement, (shape_step, shape_gain) = float(gradient @ step), _shape_step(slope, curvature)
        if shape_step and abs(shape_step) < SHORT_SHAPE_STEP:
            # Near the optimum the coefficients follow the shape. Apart, the two would converge only linearly.
            follow = inverse @ sums.coupling
            joint = _shape_step(slope - float(sums.coupling @ step), curvature - float(sums.coupling @ follow))
            if abs(joint[0]) < SHORT_SHAPE_STEP:
                (shape_step, shape_gain), step = joint, step + follow * joint[0]
        size = design.offset_reach + float(design.spread(self.columns, self.original(beta)))
        deviance = max(deviance, 0)
        slack = EPS * (32 * deviance + 8 * design.rounding_scale + 4 * (size + 1) * math.sqrt(weight * deviance))
        decrement += shape_gain
        return Point(beta, shape, deviance, slack, inverse, inflation, step.reshape(beta.shape), shape_step, decrement)

    def fit(self) -> Fit:
        """Bounds on the least deviance. The upper is infinite while the rank is in doubt."""
        at = self.at
        if self.failed:
            return Fit(math.nan, math.nan, self.rank)
        if at is None or not (self.is_regular or self.independent):
            return Fit(0, math.inf, self.rank)
        if self.done:
            unit = self._unit(at.deviance)
            if at.deviance <= max(EXACT * unit, at.slack):
                return Fit(0, 0, self.rank)
            least, slack = at.deviance - min(at.decrement, at.slack + TOLERANCE), at.slack + 2 * TOLERANCE * unit
            return Fit(max(least - slack, 0), least + slack, self.rank)
        if not (self.is_regular and self.design.self_concordant):
            return Fit(0, at.deviance + at.slack, self.rank)
        gain = float(most_gain(np.array(at.decrement), self.design.spread(self.columns, at.step)))
        return Fit(max(at.deviance - gain * (1 + 1e-6) - at.slack, 0), at.deviance + at.slack, self.rank)


def evaluate(fits: Sequence[Newton], expected: bool = False) -> list[Sums]:
    """The sums at every fit's trial, from one pass over the rows."""
    return fits[0].design.total(
        lambda block: [fit.sums(block, expected) for fit in fits],
        lambda these, those: [Sums(*map(np.add, a, b)) for a, b in zip(these, those, strict=True)],
    )


def cold_start(design: Design, columns: Ints) -> Floats:
    beta = np.zeros((len(columns), design.K))
    if design.intercept:
        beta[0] = design.family.first_intercept(design.totals) - design.offset_sum / design.data.n_rows
    return beta


def _inverse(H: Floats) -> tuple[Floats, float]:
    """The inverse and the largest variance inflation. Flat directions get a little curvature, so that steps exist."""
    diagonal = H.diagonal()
    if not len(H):
        return H, 1.0
    try:
        inverse = np.asarray(np.linalg.inv(H), dtype=float)
        inflation = inverse.diagonal() * diagonal
        if (worst := float(inflation.max())) < ILL_CONDITIONED and inflation.min() > 0.5 and diagonal.min() > 0:
            return inverse, worst
    except np.linalg.LinAlgError:
        pass
    scale = (np.abs(diagonal) + 1e-200) ** -0.5
    values, vectors = np.linalg.eigh(H * scale * scale[:, None])
    vectors *= scale[:, None]
    return vectors / np.maximum(np.abs(values), LEAST_EIGENVALUE) @ vectors.T, math.inf


def _shape_step(slope: float, curvature: float) -> tuple[float, float]:
    """A step in the log shape and its promised gain. It is Newton's in 1 / shape, where the Poisson limit is near."""
    if not slope:
        return 0.0, 0.0
    convex = curvature + slope
    if convex <= -slope or convex <= 0:
        return (LONGEST_SHAPE_STEP if slope < 0 else -1.0), 2 * abs(slope)
    return max(min(-math.log1p(slope / convex), LONGEST_SHAPE_STEP), -LONGEST_SHAPE_STEP), slope**2 / convex
