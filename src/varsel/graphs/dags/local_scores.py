"""The score of a Gaussian DAG, which is a sum over the regressions of each node on its parents."""

import math
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from varsel.arrays import EPS, Floats
from varsel.graphs.base import Sample
from varsel.graphs.dags.cpdag import members

CACHED_NUMBERS = 10_000_000


class Family(NamedTuple):
    """A node's regression on its parents."""

    misfit: float
    """n times the log of the share of its variance that is left."""
    changes: Floats
    """(p,): the change in score from adding each other node to the parents, or from dropping it if it is one."""


class LocalScores:
    """Minus twice the log-likelihood, plus `penalty` for each arrow, mean and variance. Lower is better."""

    def __init__(self, sample: Sample, penalty: float) -> None:
        self.R, self.n, self.p, self.penalty = sample.correlations, sample.n, len(sample.names), penalty
        self._empty_misfit = self.n * float((np.log(2 * math.pi * sample.variances) + 1).sum())
        self._families: dict[tuple[int, int], Family] = {}

    def family(self, node: int, parents: int) -> Family:
        if (known := self._families.get((node, parents))) is None:
            if len(self._families) * (self.p + 50) > CACHED_NUMBERS:  # an entry's own objects weigh about 50 numbers
                self._families.clear()
            known = self._families[node, parents] = self._regress(node, list(members(parents)))
        return known

    def _regress(self, y: int, parents: list[int]) -> Family:
        rows = self.R[parents]
        root = np.linalg.inv(np.linalg.cholesky(rows[:, parents]))
        W = root @ rows
        variances = np.maximum(1 - np.einsum("ij,ij->j", W, W), EPS)
        covariances, left = self.R[y] - W[:, y] @ W, variances[y]
        ratios = 1 - covariances**2 / (variances * left)
        ratios[parents] = 1 + (W[:, y] @ root) ** 2 / (np.einsum("ij,ij->j", root, root) * left)
        changes = self.n * np.log(np.maximum(ratios, EPS)) + self.penalty
        changes[parents] -= 2 * self.penalty
        changes[y] = np.inf
        return Family(self.n * math.log(left), changes)

    def loglik(self, dag: Sequence[int]) -> float:
        return -(self._empty_misfit + math.fsum(self.family(*family).misfit for family in enumerate(dag))) / 2

    def score(self, dag: Sequence[int]) -> float:
        return -2 * self.loglik(dag) + self.penalty * (2 * self.p + sum(map(int.bit_count, dag)))

    def precision(self, dag: Sequence[int]) -> Floats:
        """The fitted inverse covariance of the standardised columns."""
        whitening = np.zeros_like(self.R)
        for node, parents in enumerate(dag):
            family = [*members(parents), node]
            whitening[node, family] = np.linalg.inv(np.linalg.cholesky(self.R[np.ix_(family, family)]))[-1]
        return whitening.T @ whitening
