"""The jobs, on data that differ from those of the benchmark's rows."""

from collections.abc import Iterator
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd

from benchmarks.simulation import Workload
from varsel.search.registry import SEARCHES

SHAPES = {"small": (150, 12), "tall": (30_000, 40), "wide": (200, 3_000)}
FAMILIES = ("binomial", "poisson", "gamma", "negbin", "multinomial", "cox")
CRITERIA = ("bic", "aicc", "ebic", "cp", "adjr2", "press", "pvalue", "cv", "cfs")
NEED_THE_FULL_MODEL = ("none", "backward", "floating_backward", "best_subset", "cp")
RESAMPLES = 50


@dataclass(frozen=True)
class Job:
    """`messy` data have a factor and gaps. `then` is "validate" or "stability", if the search is also assessed."""

    shape: str
    messy: bool
    options: dict[str, Any] = field(default_factory=dict)
    then: str = ""

    @property
    def family(self) -> Any:
        return self.options.get("family", "gaussian")

    @property
    def data_name(self) -> str:
        return self.shape + ", factor and gaps" * self.messy

    @property
    def name(self) -> str:
        return ", ".join([*(f"{name}={value}" for name, value in self.options.items()), *filter(None, [self.then])])

    @cached_property
    def frame(self) -> pd.DataFrame:
        X, y = Workload(self.family, *SHAPES[self.shape], effects=5, signal=2, correlation=0.3).draw(seed=77)
        frame, rng = pd.DataFrame(np.ascontiguousarray(X)).add_prefix("x"), np.random.default_rng(77)
        if self.messy:
            frame = frame.assign(x0=rng.choice(list("abcde"), len(X)), x1=frame["x1"].mask(rng.random(len(X)) < 0.02))
        return frame.assign(time=y[:, 0], y=y[:, 1]) if self.family == "cox" else frame.assign(y=y)


def apart(frame: pd.DataFrame) -> tuple[pd.DataFrame, Any]:
    """The candidates, and the target's values."""
    target = ["time", "y"] if "time" in frame else "y"
    return frame.drop(columns=target), frame[target].to_numpy()


def jobs() -> Iterator[Job]:
    for shape in SHAPES:
        size = {"max_terms": 8} if shape == "wide" else {}
        yield Job(shape, True, {"search": "stepwise"})
        for option, names in (("search", SEARCHES), ("criterion", CRITERIA)):
            for name in names:
                if shape != "wide" or name not in NEED_THE_FULL_MODEL:
                    yield Job(shape, False, {option: name} | size)
        for family in FAMILIES:
            yield Job(shape, True, {"family": family, "criterion": "bic"} | size)
        yield Job(shape, True, {"learner": "ridge", "n_terms": 5})
        yield Job(shape, True, then="validate")
        yield Job(shape, True, then="stability")
