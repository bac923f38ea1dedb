"""Resuming by replay: searches are deterministic, so one that gets the same answers retraces its path at no cost."""

import copy
from collections.abc import Callable, Iterable
from typing import Any

import numpy as np

from varsel.arrays import Subset
from varsel.criteria.base import Judge, Move, Rating
from varsel.criteria.scored import Outcome, Scored, describe_error
from varsel.criteria.subsets import Subsets
from varsel.search.checkpoint import Checkpoint, read_subset, write_subset
from varsel.search.fingerprint import digest


def read_rating(written: list[float]) -> Rating:
    return Rating(*map(float, written))


def _read_move(written: list[Any] | None) -> Move | None:
    return None if written is None else Move(int(written[0]), read_rating(written[1]), written[2])


READERS: dict[str, Callable[[Any], Any]] = {
    "best": _read_move,
    "move": _read_move,
    "rate": read_rating,
    "rate_many": lambda written: list(map(read_rating, written)),
    "worthwhile": lambda written: np.array(written, dtype=bool),
    "table": lambda written: {name: np.array(column, dtype=float) for name, column in dict(written).items()},
}
"""By the judge's method, how to read its answer."""


def replay_outcomes(judge: Scored, checkpoint: Checkpoint, n_terms: int) -> None:
    """Give the judge the outcomes on file, and have it file each new one."""

    def read(subset: dict[str, list[int]], score: float, exact: bool, error: str | None) -> tuple[bytes, Outcome]:
        (key,) = Subsets.of([read_subset(subset, n_terms)]).keys()
        return key, Outcome(float(score), bool(exact), error and str(error))

    def write(subset: Subset, outcome: Outcome) -> None:
        error = describe_error(outcome.error) if outcome.error else None
        checkpoint.append("score", write_subset(subset), outcome.score, outcome.exact, error)

    judge.outcomes.update(checkpoint.read("score", read))
    judge.on_outcome = write


def replaying(judge: Judge, checkpoint: Checkpoint, methods: Iterable[str] = READERS) -> Judge:
    """A stand-in for the judge, whose `methods` answer from the file where they can, and file their other answers.

    It is a copy, since searches choose their way by the judge's class. What the judge asks itself is not filed.
    """
    answers = dict(checkpoint.read("answer", lambda name, key, answer: ((name, str(key)), READERS[name](answer))))

    def replayed(name: str) -> Callable[..., Any]:
        def method(*arguments: Any, **options: Any) -> Any:
            key = digest(map(_argument, [*arguments, *options.values()]))
            if (name, key) in answers:
                return copy.deepcopy(answers[name, key])  # a search may write to what it is given
            answer = getattr(judge, name)(*arguments, **options)
            checkpoint.append("answer", name, key, answer)
            return answer

        return method

    stand_in = copy.copy(judge)
    vars(stand_in).update({name: replayed(name) for name in methods if hasattr(judge, name)})
    return stand_in


def _argument(value: Any) -> bytes:
    """A flag, one or more subsets, or a list of terms."""
    array = np.asarray(value)
    return str(array.shape).encode() + (np.packbits(array) if array.dtype == bool else array.astype("<i8")).tobytes()
