"""Stepwise selection of logistic, count, gamma, multinomial and Cox models."""

import math
from dataclasses import replace
from functools import partial

import numpy as np

import varsel
from benchmarks import r
from benchmarks.harness import Contest, Peer, Row, Timing, Verdict, faster, measure, require
from benchmarks.rows.linear import same_model
from benchmarks.simulation import WORKLOADS, Array, Workload

# The call that fits each family in R, the search that gives its exact path, and the packages that they need.
IN_R = {
    "gaussian": ("lm({}, d)", "step", []),
    "binomial": ("glm({}, binomial, d)", "step", []),
    "poisson": ("glm({}, poisson, d)", "step", []),
    "gamma": ('glm({}, Gamma("log"), d)', "step", []),
    "negbin": ("glm.nb({}, d)", "stepAIC", ["MASS"]),
    "multinomial": ("multinom({}, d, trace = FALSE)", "stepAIC", ["MASS", "nnet"]),
    "cox": ("coxph({}, d)", "step", ["survival"]),
}
DIRECTIONS = {"forward": "forward", "backward": "backward", "stepwise": "both"}


def step_in_r(family: str, search: str, X: Array, y: Array) -> Timing:
    fitter, searcher, packages = IN_R[family]
    target = {"cox": "Surv(y[, 1], y[, 2])", "multinomial": "factor(y)"}.get(family, "y")
    terms = " + ".join(f"x{j}" for j in range(X.shape[1]))
    first = fitter.format(f"{target} ~ {terms if search == 'backward' else 1}")
    k = math.log(y[:, 1].sum() if family == "cox" else len(y))
    options = f'direction = "{DIRECTIONS[search]}", k = {k}, trace = 0'
    call = f"{{ d <- as.data.frame(X); {searcher}({first}, ~ {terms}, {options}) }}"
    answer = f"list(terms = I(labels(terms(fit))), score = extractAIC(fit, k = {k})[2])"
    return r.measure(call, answer, {"X": X, "y": y}, packages)


def by_bic(family: str, search: str, X: Array, y: Array) -> varsel.Selection:
    return varsel.select(X, y, family=family, search=search, criterion="bic")


def against_r(workload: Workload, search: str, ratio: float, seed: int) -> Contest:
    job = workload.family, search, *workload.draw(seed)
    name = f"R `{IN_R[workload.family][1]}`"
    return Contest(partial(by_bic, *job), [Peer(name, partial(step_in_r, *job), same_model, faster(ratio))])


def logistic(seed: int) -> Contest:
    X, y = WORKLOADS["logistic"].draw(seed)

    def abess() -> Timing:
        regression = require("abess").LogisticRegression

        def columns(threads: int) -> Array:
            return np.flatnonzero(regression(ic_type="bic", thread=threads).fit(X, y).coef_)

        # Its threads can cost more than they gain, so it gets the better of one core and all.
        return min((measure(partial(columns, threads)) for threads in (1, 0)), key=lambda timing: timing.seconds)

    def both_scores(fit: varsel.Selection, columns: Array) -> Verdict:
        theirs = by_bic("binomial", "none", X[:, columns], y)
        return Verdict(None, f"BIC {fit.score:.1f} against the peer's {theirs.score:.1f}")

    contest = against_r(WORKLOADS["logistic"], "forward", 100, seed)
    return replace(contest, peers=[*contest.peers, Peer("abess", abess, both_scores, faster(8))])


def row(name: str, search: str, workload: Workload, ratio: float = 20) -> Row:
    job = f"{search} BIC, {workload.rows:,} x {workload.columns}"
    return Row(name, job, partial(against_r, workload, search, ratio))


ROWS = [
    Row("logistic", "forward BIC, 20,000 x 100", logistic),
    row("logistic-backward", "backward", Workload("binomial", 5_000, 30, 8, signal=2)),
    row("logistic-stepwise", "stepwise", Workload("binomial", 10_000, 40, 10, signal=2)),
    row("cox", "forward", WORKLOADS["cox"], 50),
    row("cox-backward", "backward", Workload("cox", 3_000, 25, 8)),
    row("cox-stepwise", "stepwise", Workload("cox", 4_000, 30, 8)),
    row("poisson", "forward", Workload("poisson", 10_000, 40, 10, signal=0.5)),
    row("gamma", "forward", Workload("gamma", 10_000, 40, 10, signal=0.5)),
    row("negbin", "forward", Workload("negbin", 3_000, 25, 8, signal=0.5)),
    row("multinomial", "forward", Workload("multinomial", 5_000, 30, 8, signal=2)),
]
