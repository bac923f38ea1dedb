"""The other programs that do each job, from the data to the chosen model's coefficients.

Where a peer has no such search or criterion, it does the nearest job that it has, which is never more work.
"""

import math
from collections.abc import Callable
from functools import partial
from typing import Any

import pandas as pd

from benchmarks import r
from benchmarks.harness import measure, require
from benchmarks.interfaces.jobs import RESAMPLES, Job, apart
from benchmarks.rows.families import IN_R

Peers = dict[str, Callable[[], float]]
"""By name, what gives the peer's time in seconds."""

LEAPS = {"forward": "forward", "stepwise": "forward", "backward": "backward", "swap": "seqrep"}
ABESS = {
    "gaussian": "LinearRegression",
    "binomial": "LogisticRegression",
    "poisson": "PoissonRegression",
    "gamma": "GammaRegression",
    "multinomial": "MultinomialRegression",
    "cox": "CoxPHSurvivalAnalysis",
}
MOST_FOR_LEAPS = 30
"""Columns, for its exhaustive search."""


def peers_of(job: Job) -> Peers:
    search, criterion = job.options.get("search", "stepwise"), job.options.get("criterion")
    if job.then:
        return {"R `step`, repeated": partial(_step, job)}
    if "learner" in job.options or criterion in ("cv", "press") or search.startswith("floating"):
        return {"mlxtend": partial(_mlxtend, job)}
    if criterion == "cfs" or search in ("best_first", "fbed", "genetic", "swarm"):
        return {}
    if search in ("none", "omp", "lars", "lasso", "univariate"):
        in_r = {"R `lm`": partial(_on_matrix, job, "lm(y ~ X)", [])} if search == "none" else {}
        return {"scikit-learn": partial(_scikit_learn, job)} | in_r
    if search == "best_subset":
        exhaustive = {"leaps": partial(_leaps, job, "exhaustive")} if job.frame.shape[1] <= MOST_FOR_LEAPS else {}
        return {"lmSubsets": partial(_on_matrix, job, "lmSubsets(X, y)", ["lmSubsets"])} | exhaustive
    found: Peers = {"abess": partial(_abess, job)} if job.family in ABESS else {}
    # leaps moves the columns of a factor one by one, so it cannot do a job that has one.
    if job.messy:
        return found | {f"R `{IN_R[job.family][1]}`": partial(_step, job)}
    return found | {"leaps": partial(_leaps, job, LEAPS[search])}


def _in_python(job: Job, fit: Callable[[Any, Any], Any], starts_workers: bool = False) -> float:
    """A factor and gaps are dealt with on the clock, as varsel's are."""
    X, y = apart(job.frame)
    if not job.messy:
        return measure(partial(fit, X.to_numpy(), y), starts_workers).seconds

    def from_frame() -> Any:
        X, y = apart(job.frame.dropna())
        return fit(pd.get_dummies(X, drop_first=True, dtype=float).to_numpy(), y)

    return measure(from_frame, starts_workers).seconds


def _on_matrix(job: Job, call: str, packages: list[str]) -> float:
    X, y = apart(job.frame)
    return r.measure(call, "0", {"X": X.to_numpy(), "y": y}, packages).seconds


def _most(job: Job) -> int:
    return int(job.options.get("max_terms", min(job.frame.shape[1] - 1, len(job.frame) / math.log(len(job.frame)))))


def _leaps(job: Job, method: str) -> float:
    path = f'regsubsets(X, y, method = "{method}", nvmax = {_most(job)}, really.big = TRUE)'
    return _on_matrix(job, f"{{ path <- {path}; coef(path, which.min(summary(path)$bic)) }}", ["leaps"])


def _step(job: Job) -> float:
    fitter, searcher, packages = IN_R[job.family]
    target = {"cox": "Surv(time, y)", "multinomial": "factor(y)"}.get(job.family, "y")
    steps = job.options.get("max_terms", 8 if job.shape == "wide" else 1000)
    k = "log(nrow(d))" if "criterion" in job.options or job.shape == "wide" else 2
    scope = 'reformulate(setdiff(names(d), c("y", "time")))'
    search = f"{searcher}({fitter.format(f'{target} ~ 1')}, {scope}, k = {k}, steps = {steps}, trace = 0)"
    count, share = {"": (1, 1), "validate": (10, 0.9), "stability": (RESAMPLES, 0.5)}[job.then]
    rows = f"d <- whole[sample(nrow(whole), {share} * nrow(whole)), ]" if job.then else "d <- whole"
    call = f"{{ whole <- na.omit(given); for (i in 1:{count}) {{ {rows}; {search} }} }}"
    return r.measure(call, "0", {"given": job.frame}, packages).seconds


def _abess(job: Job) -> float:
    regression = getattr(require("abess"), ABESS[job.family])
    return _in_python(job, regression(support_size=range(_most(job) + 1), ic_type="bic").fit)


def _scikit_learn(job: Job) -> float:
    linear, selection = require("sklearn.linear_model"), require("sklearn.feature_selection")
    most, search = _most(job), job.options["search"]

    def best_alone(X: Any, y: Any) -> Any:
        chosen = selection.SelectKBest(selection.f_regression, k=most).fit_transform(X, y)
        return linear.LinearRegression().fit(chosen, y)

    fits = {
        "none": linear.LinearRegression().fit,
        "omp": linear.OrthogonalMatchingPursuit(n_nonzero_coefs=most).fit,
        "lars": linear.Lars(n_nonzero_coefs=most).fit,
        "lasso": linear.LassoLarsIC(noise_variance=1.0, max_iter=most if job.shape == "wide" else 500).fit,
        "univariate": best_alone,
    }
    return _in_python(job, fits[search])


def _mlxtend(job: Job) -> float:
    """To the five terms that the data hold. For PRESS it gets ten folds, and for a floating search none."""
    selector, linear = require("mlxtend.feature_selection").SequentialFeatureSelector, require("sklearn.linear_model")
    search = job.options.get("search", "")
    learner = linear.Ridge() if "learner" in job.options else linear.LinearRegression()
    cv = 0 if search else 10 if job.options.get("criterion") == "press" else 5
    way = {"forward": "backward" not in search, "floating": bool(search), "n_jobs": 1 if job.shape == "small" else -1}
    return _in_python(job, lambda X, y: selector(learner, 5, cv=cv, **way).fit(X, y), starts_workers=True)
