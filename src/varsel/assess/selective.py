"""Inference given the path of a linear search (Tibshirani, Taylor, Lockhart and Tibshirani 2016) and why it stopped.

Moving the target along a coefficient's own direction changes that estimate and nothing independent of it. On that line
every RSS is a quadratic, so each decision holds on a union of intervals, to which the estimate is truncated.
"""

import math
from dataclasses import dataclass, field
from typing import TYPE_CHECKING, NamedTuple

import numpy as np

from varsel.arrays import Floats, Ints, Subset, size_of
from varsel.criteria.information import AIC, BIC, EBIC, AICc, Penalty
from varsel.criteria.least_squares import AdjustedR2, Cp
from varsel.criteria.penalised import Penalised
from varsel.criteria.pvalue import PValue
from varsel.errors import InputError
from varsel.models.linear.model import LinearModel
from varsel.models.linear.qr import Solution
from varsel.search.base import Task, Visit
from varsel.search.driver import drive
from varsel.search.greedy import Forward
from varsel.search.plan import Run
from varsel.search.stepwise import Stepwise
from varsel.watch import Watch

if TYPE_CHECKING:
    from varsel.assess.truncated import Lines

QUADRATIC_CRITERIA = (AIC, BIC, AICc, EBIC, Penalty, Cp, AdjustedR2, PValue)
SAME_DIRECTION = 1e-8


def obstacle(run: Run) -> str | None:
    """Why this search cannot be conditioned on, if it cannot."""
    plan = run.plan
    if not isinstance(run.model, LinearModel):
        return "it needs the gaussian family"
    if type(plan.search) not in (Forward, Stepwise):
        return "it needs search='forward' or 'stepwise'"
    if type(plan.criterion) not in QUADRATIC_CRITERIA:
        return "it needs an information criterion, 'cp', 'adjr2' or 'pvalue'"
    if plan.limits.target_score is not None or run.trail.cut_short:
        return "it needs a search that was not stopped by target_score, a time limit or an interruption"
    if len(wide := (run.space.free & (run.space.coding.widths > 1)).nonzero()[0]):
        return f"it needs candidates of one column each, so keep or exclude {run.space.coding.names[wide[0]]}"
    if not run.trail.chosen.rating.deviance:
        return "the fit is exact"
    return None


class Decision(NamedTuple):
    """Of moving one of `terms`, or, unless `forced`, none."""

    subset: Subset
    terms: Ints
    forced: bool
    winner: int | None


@dataclass
class _Minuted(Task):
    """A trail has the moves that were made; the questions that led to none are conditions too."""

    decisions: list[Decision] = field(default_factory=list)

    def best(self, *directions: str, forced: bool = False) -> Visit | None:
        visit = super().best(*directions, forced=forced)
        terms = self.space.moves(self.subset, directions)
        self.decisions.append(Decision(self.subset, terms, forced, visit.term if visit else None))
        return visit


def _decisions(run: Run) -> list[Decision]:
    start, watch = run.trail.visits[0], Watch()
    judge = run.plan.criterion.judge(run.model, watch)
    task = _Minuted(run.space, run.model, run.plan.criterion, judge, watch, start.subset, visits=[start])
    drive(run.plan.search, task, None, interruptible=False)
    return task.decisions


class _Rule:
    """The criterion as a comparison of sums of squares, in units of the error's variance."""

    def __init__(self, run: Run, model: LinearModel, sigma: float) -> None:
        self.criterion, self.model = run.plan.criterion, model
        start = run.trail.visits[0].subset
        self._surplus = model.fit(start).rank - size_of(start)
        self._price = 2 * model.full_variance() / sigma**2 if isinstance(self.criterion, Cp) else 0.0
        self._loss = self.criterion.loss(model) if isinstance(self.criterion, Penalised) else None

    def admits(self, size: int) -> bool:
        return size + self._surplus <= self.model.max_rank and self._log_weight(size) < math.inf

    def _log_weight(self, size: int) -> float:
        n, rank = self.model.n, size + self._surplus
        if self._loss is None or isinstance(self.criterion, Cp):
            return 0.0
        if isinstance(self.criterion, AdjustedR2):
            return -math.log(n - rank)
        # At an RSS of n the misfit is 0, which leaves the penalty.
        return float(self._loss(np.array(float(n)), np.intp(rank), np.intp(size))) / n

    def _ratio(self, small: int, big: int, dropping: bool) -> float:
        """The ratio of the larger model's RSS to the smaller's at which the two tie."""
        from scipy.special import betaincinv, chdtri

        if not isinstance(self.criterion, PValue):
            return float(np.exp(self._log_weight(small) - self._log_weight(big)))
        level, n = self.criterion.levels[dropping], self.model.n
        df, chi2 = n - big - self._surplus, chdtri(1, level)
        ratios = {
            "f": betaincinv(df / 2, 0.5, level),
            "lr": math.exp(-chi2 / n),
            "wald": df / (df + chi2),
            "score": 1 - chi2 / (df + 1),
        }
        return float(ratios[self.criterion.tests(self.model.tests[0])[dropping]])

    def lead(self, size: int, rss: Floats, other_size: int, other: Floats, dropping: bool = False) -> Floats:
        """A quadratic that is positive where the first model is preferred to the other."""
        if size < other_size:
            return -self.lead(other_size, other, size, rss, dropping)
        lead = self._ratio(other_size, size, dropping) * other - rss
        lead[0] -= self._price * (size - other_size)
        return lead


def _squares(linear: Floats) -> Floats:
    """From rows of a value and its slope on each line, to the quadratics (3, rows, lines) that are their squares."""
    value, slope = linear[:, :1], linear[:, 1:]
    return np.stack(np.broadcast_arrays(value**2, 2 * value * slope, slope**2))


class _Event:
    """The search's decisions, as conditions on the line of each final coefficient."""

    def __init__(self, model: LinearModel, final: Solution, rule: _Rule, sigma: float, lines: "Lines") -> None:
        self.model, self.rule, self.lines = model, rule, lines
        coordinates = model.factor.coordinates(np.arange(model.moments.p))
        self.X = coordinates[:, :-1]
        directions = self.X[:, final.columns] @ final.inverse @ final.inverse.T
        self.Y = np.column_stack([coordinates[:, -1] / sigma, directions / np.linalg.norm(directions, axis=0)])

    def _basis(self, subset: Subset) -> tuple[Solution, Floats]:
        solution = self.model.solution(subset)
        Q, R = np.linalg.qr(self.X[:, solution.columns])
        return solution, Q * np.sign(R.diagonal()) * np.sign(solution.inverse.diagonal())  # the solution's own basis

    def rss(self, subset: Subset) -> Floats:
        return self._rss(self._basis(subset)[1])

    def _rss(self, Q: Floats) -> Floats:
        return np.asarray(_squares(self.Y - Q @ (Q.T @ self.Y)).sum(axis=1, keepdims=True))

    def _additions(self, solution: Solution, Q: Floats, terms: Ints) -> tuple[Ints, Floats]:
        """The terms that can enter, and the unit vector that each would add to the model."""
        if len(terms):
            terms = terms[solution.additions(self.model.coding.starts[terms]).lengths > 0]
        U = self.X[:, self.model.coding.starts[terms]]
        for _ in range(2):
            U = U - Q @ (Q.T @ U)
        return terms, U / np.linalg.norm(U, axis=0)

    def _removals(self, solution: Solution, Q: Floats, terms: Ints) -> Floats:
        U = np.empty((Q.shape[1], len(terms)))
        for i, term in enumerate(terms.tolist()):
            lost = solution.lost_directions(self.model.coding.columns_of(term))
            if lost is None or not lost.size:
                name = self.model.coding.names[term]
                raise InputError(f"{name} is aliased within a model on the path; leave out start, or use 'split'.")
            U[:, i] = lost[:, 0]
        return Q @ U

    def impose(self, decision: Decision) -> None:
        (subset, terms, forced, winner), rule, require = decision, self.rule, self.lines.require
        (solution, Q), size, inside = self._basis(subset), size_of(subset), subset[terms]
        entering, U = self._additions(solution, Q, terms[~inside & rule.admits(size + 1)])
        leaving, effects, rss = terms[inside], U.T @ self.Y, self._rss(Q)
        losses = _squares(self._removals(solution, Q, leaving).T @ self.Y)
        # Tests put any removal before an addition, where scores rank the two together.
        ranked = not isinstance(rule.criterion, PValue)
        if winner is not None and subset[winner]:
            loss = losses[:, leaving == winner]
            require((losses - loss)[:, leaving != winner])
            if not forced:
                require(rule.lead(size - 1, rss + loss, size, rss, dropping=True))
            if ranked and len(entering):
                require(rule.lead(size - 1, rss + loss, size + 1, rss - _squares(effects)))
            return
        if len(leaving) and not forced and (winner is None or not ranked):
            require(rule.lead(size, rss, size - 1, rss + losses, dropping=True))
        if winner is None:
            if len(entering) and not forced:
                require(rule.lead(size, rss, size + 1, rss - _squares(effects)))
            return
        best = int((entering == winner).argmax())
        self._impose_entry(U, effects, best)
        after = rss - _squares(effects[[best]])
        if not forced:
            require(rule.lead(size + 1, after, size, rss))
        if ranked and len(leaving):
            require(rule.lead(size + 1, after, size - 1, rss + losses))

    def _impose_entry(self, U: Floats, effects: Floats, best: int) -> None:
        """Given its sign, that the winner's effect is the largest in size is a set of linear conditions."""
        sign = np.sign(effects[best, 0]) or 1.0
        # A rival that would add the winner's own direction ties with it for every target.
        apart = np.linalg.norm(U - np.outer(U[:, best], U[:, best] @ U), axis=0) > SAME_DIRECTION
        rows = sign * effects[best] + np.vstack([np.zeros_like(effects[:1]), effects[apart], -effects[apart]])
        self.lines.require_linear(rows[:, :1], rows[:, 1:])


def error_sd(run: Run) -> float:
    assert isinstance(run.model, LinearModel)
    if not (variance := run.model.full_variance()):
        raise InputError(
            "The full model fits the rows exactly, so it cannot estimate the error's standard deviation; "
            "give sigma, or use 'split'."
        )
    return math.sqrt(variance)


def selective(run: Run, alpha: float, sigma: float) -> tuple[Ints, Floats]:
    """The chosen model's estimable columns, and for each its estimate, interval and p-value."""
    from varsel.assess.truncated import Lines, truncated_test

    model, chosen = run.model, run.trail.chosen.subset
    assert isinstance(model, LinearModel)
    final = model.solution(chosen)
    rows, lines = np.empty((len(final.columns), 4)), Lines(len(final.columns))
    if not len(rows):
        return final.columns, rows
    with np.errstate(all="ignore"):
        rule = _Rule(run, model, sigma)
        event = _Event(model, final, rule, sigma, lines)
        for decision in _decisions(run):
            event.impose(decision)
        if getattr(run.plan.search, "full_path", False):
            rss = event.rss(chosen)
            for other in (visit.subset for visit in run.trail.visits):
                if run.space.fits_size(other) and size_of(other) != size_of(chosen):
                    lines.require(rule.lead(size_of(chosen), rss, size_of(other), event.rss(other)))
    errors = sigma * np.linalg.norm(final.inverse, axis=1)
    for i, (estimate, error) in enumerate(zip(final.coefficients.tolist(), errors.tolist(), strict=True)):
        low, high, p = truncated_test(estimate / error, lines.pieces(i), alpha)
        rows[i] = estimate, low * error, high * error, p
    return final.columns, rows
