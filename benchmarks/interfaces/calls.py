"""A job as a call through each interface."""

import contextlib
import io
from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import Any

import polars as pl

import varsel
from benchmarks.interfaces.jobs import RESAMPLES, Job, apart
from varsel.cli import app
from varsel.sklearn import Selector

INTERFACES = ("array", "pandas", "polars", "formula", "scikit-learn", "shell")
FLAGS = {"": ["--no-validate"], "validate": ["--validate"], "stability": ["--no-validate", f"--stability={RESAMPLES}"]}


def calls(job: Job, path: Path) -> dict[str, Callable[[], Any]]:
    """Those interfaces that can take the job. The shell's data are written to `path`."""
    frame, (X, y) = job.frame, apart(job.frame)
    target = "Surv(time, y)" if job.family == "cox" else "y"
    frame.to_csv(path, index=False)

    def select(data: Any, target: Any) -> Any:
        fit = varsel.select(data, target, **job.options)
        return fit.validate() if job.then == "validate" else fit.stability(RESAMPLES) if job.then else fit

    def shell() -> None:
        flags = [f"--{name.replace('_', '-')}={value}" for name, value in job.options.items()]
        with contextlib.redirect_stdout(io.StringIO()):
            app(["select", str(path), "--target", target, *flags, *FLAGS[job.then]], standalone_mode=False)

    found = {
        "pandas": partial(select, frame, target),
        "polars": partial(select, pl.from_pandas(frame), target),
        "formula": partial(select, frame, f"{target} ~ ."),
        "shell": shell,
    }
    if not job.messy:
        found["array"] = partial(select, X.to_numpy(), y)
    if not job.then:
        found["scikit-learn"] = lambda: Selector(**job.options).fit(X, y)
    return found
