"""The best of all DAGs, by Silander and Myllymäki's dynamic programme. Arrays are indexed by sets of nodes."""

import numpy as np

from varsel.arrays import Floats, Ints
from varsel.graphs.dags.knowledge import Knowledge
from varsel.graphs.dags.local_scores import LocalScores
from varsel.watch import Watch

MOST_NODES = 22
"""Time and memory double with each node; this many need half a gigabyte."""


def best_dag(scores: LocalScores, knowledge: Knowledge, watch: Watch) -> list[int]:
    """The parents of each node."""
    p, sets = scores.p, np.arange(1 << scores.p)
    misfits, sizes = scores.n * _log_determinants(scores.R), np.bitwise_count(sets)

    def costs(node: int, parents: Ints) -> Floats:
        required, banned = knowledge.required[node], knowledge.banned[node]
        cost = misfits[parents | 1 << node] - misfits[parents] + scores.penalty * sizes[parents]
        return np.where(parents & (required | banned) == required, cost, np.inf)

    watch.status, watch.step = "Comparing all DAGs", (0, 1)
    cheapest = []
    for node in range(p):
        watch.advance(node / (2 * p))
        cheapest.append(_least_over_subsets(costs(node, sets.reshape(-1, 2, 1 << node)[:, 0].ravel())))

    # The best DAG on a set is a sink with its best parents among the rest, and the best DAG on the rest.
    best, sinks = np.where(sets, np.inf, 0.0), np.zeros(1 << p, np.int8)
    for size in range(p):
        layer = (sizes == size).nonzero()[0]
        for node in range(p):
            watch.advance((p + size) / (2 * p))
            rest, below = layer[layer & 1 << node == 0], (1 << node) - 1
            total = best[rest] + cheapest[node][rest & below | rest >> 1 & ~below]
            better = total < best[rest | 1 << node]
            improved = rest[better] | 1 << node
            best[improved], sinks[improved] = total[better], node

    dag, left = [0] * p, (1 << p) - 1
    while left:
        node = int(sinks[left])
        left ^= 1 << node
        choices = (sets[: left + 1] & ~left == 0).nonzero()[0]
        dag[node] = int(choices[costs(node, choices).argmin()])
    return dag


def _log_determinants(R: Floats) -> Floats:
    """Of every principal submatrix: each node in turn is passed over, or swept out of all that follow it."""
    logs, blocks = np.zeros(1), R[None]
    for _ in R:
        pivots, column, rest = blocks[:, 0, 0], blocks[:, 1:, 0], blocks[:, 1:, 1:]
        logs = np.concatenate([logs, logs + np.log(pivots)])
        blocks = np.concatenate([rest, rest - column[:, :, None] * (column / pivots[:, None])[:, None]])
    return logs


def _least_over_subsets(values: Floats) -> Floats:
    """Overwrite each set's value with the least of its subsets'."""
    for bit in range(len(values).bit_length() - 1):
        halves = values.reshape(-1, 2, 1 << bit)
        np.minimum(halves[:, 0], halves[:, 1], out=halves[:, 1])
    return values
