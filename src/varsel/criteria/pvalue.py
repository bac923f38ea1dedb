"""Selection by tests, as in SAS and SPSS."""

import math
from dataclasses import dataclass
from functools import partial

import numpy as np

from varsel.arrays import Floats, Ints, Mask, Subset, size_of, toggled
from varsel.criteria.base import Judge, LikelihoodCriterion, Move, Rating, first_best
from varsel.criteria.contest import NO_BAR, all_moves, can_add, contest, sift
from varsel.criteria.information import AIC
from varsel.criteria.tails import log_chi2, log_f
from varsel.errors import InputError, choose, listing, require_number
from varsel.models.base import Fit, Fits, Model, Regression
from varsel.watch import Watch

STATISTIC_ROUNDING = 1e-9
TESTS = {"f": "F", "lr": "likelihood-ratio", "wald": "Wald", "score": "score"}


@dataclass(frozen=True)
class PValue(LikelihoodCriterion):
    """A term enters if its p-value is below `alpha_enter`, and leaves if it is above `alpha_remove`.

    A level left out takes the other's value, and both default to 0.05. `test` is "f", "lr", "wald" or "score",
    or a pair for entry and removal; the default is F for the Gaussian and gamma families, else the likelihood ratio.
    """

    alpha_enter: float | None = None
    alpha_remove: float | None = None
    test: str | tuple[str, str] | None = None
    name = "pvalue"
    label = "AIC"
    judges_by = Judge

    def __post_init__(self) -> None:
        for option, level in (("alpha_enter", self.alpha_enter), ("alpha_remove", self.alpha_remove)):
            if level is not None and not 0 < require_number(option, level) <= 1:
                raise InputError(f"{option} is {level}, but a level lies between 0 and 1, such as 0.05.")
        if self.levels[0] > self.levels[1]:
            raise InputError(
                f"alpha_enter ({self.alpha_enter}) is above alpha_remove ({self.alpha_remove}), so a term could enter "
                "and leave for ever; make alpha_enter the smaller."
            )
        if not isinstance(self.test, str | None) and len(self.test) != 2:
            raise InputError(f"test is {self.test!r}; give one test, or a pair for entry and removal.")
        for test in self.tests("f"):
            choose("test", test, TESTS)

    @property
    def levels(self) -> tuple[float, float]:
        return self.alpha_enter or self.alpha_remove or 0.05, self.alpha_remove or self.alpha_enter or 0.05

    def tests(self, default: str) -> tuple[str, str]:
        enter, remove = (self.test or default,) * 2 if isinstance(self.test, str | None) else self.test
        return str(enter).lower(), str(remove).lower()

    def describe(self, model: Model) -> str:
        (enter, remove), (first, second) = self.levels, self.tests(self.regression(model).tests[0])
        if first == second:
            return f"{TESTS[first]} tests (enter at p < {enter:g}, leave at p > {remove:g})"
        return f"{TESTS[first]} tests to enter (p < {enter:g}) and {TESTS[second]} tests to leave (p > {remove:g})"

    def judge(self, model: Model, watch: Watch) -> Judge:
        model = self.regression(model)
        tests = self.tests(model.tests[0])
        if unfit := [test for test in tests if test not in model.tests]:
            raise InputError(f"test={unfit[0]!r} does not apply to this family, which has {listing(model.tests)}.")
        return _Tester(model, self.levels, tests, watch)


class _Tester(Judge):
    """Ranks moves by log p, and rates models by AIC only to show it."""

    def __init__(self, model: Regression, levels: tuple[float, float], tests: tuple[str, str], watch: Watch) -> None:
        self.model, self.levels, self.tests, self.watch = model, levels, tests, watch
        self.aic = AIC().judge(model, watch)

    def rate(self, subset: Subset) -> Rating:
        return self.aic.rate(subset)

    def best(self, subset: Subset, terms: Ints, forced: bool = False) -> Move | None:
        """Offered both, a removal goes before an addition."""
        dropping = subset[terms]
        return self._best(subset, terms[dropping], True, forced) or self._best(subset, terms[~dropping], False, forced)

    def _best(self, subset: Subset, terms: Ints, dropping: bool, forced: bool) -> Move | None:
        sign = -1 if dropping else 1
        level = sign * math.log(self.levels[dropping])
        if (log_p := self._direct(subset, terms, dropping)) is not None:
            loss = np.where(np.isnan(log_p), np.inf, sign * log_p)
            slack = STATISTIC_ROUNDING * (1 + np.abs(np.nan_to_num(log_p)))
            i = first_best(subset, terms, np.stack([loss - slack, loss + slack]), np.zeros_like(terms))
            if not loss[i] < (np.inf if forced else level):
                return None
            return Move(terms.item(i), self.rate(toggled(subset, terms[i])), math.exp(log_p[i]))

        def loss_of(current: Fit, fits: Fits) -> Floats:
            return sign * self._log_p(current, fits, dropping)

        winner = contest(self.model, subset, terms, loss_of, NO_BAR if forced else (level, level), self.watch)
        if not winner or not (forced or winner[2].mean() < level):
            return None
        term, fit, loss = winner
        return Move(term, self.aic.rating(fit, size_of(subset) + sign), math.exp(sign * loss.mean()))

    def worthwhile(self, subset: Subset, terms: Ints) -> Mask:
        level = math.log(self.levels[0])
        if (log_p := self._direct(subset, terms, dropping=False)) is not None:
            return log_p < level
        return sift(self.model, subset, terms, partial(self._log_p, dropping=False), level, self.watch)

    def _direct(self, subset: Subset, terms: Ints, dropping: bool) -> Floats | None:
        """Log p-values from the model's own Wald or score statistics, if it has them; NaN for an impossible move."""
        model, test = self.model, self.tests[dropping]
        tested = model.chi_squares(test, subset, terms) if test in ("wald", "score") and len(terms) else None
        if tested is None:
            return None
        (statistic, df), current = tested, model.fit(subset)
        log_p = np.where(df > 0, log_chi2(statistic, df), 0)
        return np.where(dropping | can_add(model, current, current.rank + df), log_p, np.nan)

    def _log_p(self, current: Fit, fits: Fits, dropping: bool) -> Floats:
        small, big = (fits.bounds, np.array(current.deviance))[:: 1 if dropping else -1]
        df = np.abs(fits.rank - current.rank)
        residual_df = np.maximum(self.model.data.n - np.maximum(fits.rank, current.rank), 1)
        test = self.tests[dropping]
        if test == "f":
            log_p = log_f(big / small, df, residual_df)
        elif test == "lr":
            log_p = log_chi2(self.model.misfit(small) - self.model.misfit(big), df)
        elif test == "wald":  # this and the score test hold for least squares only
            log_p = log_chi2((small / big - 1) * residual_df, df)
        else:
            log_p = log_chi2((1 - big / small) * (residual_df + df), df)
        # Nothing is left to test between two exact fits, or between models of one rank.
        return np.where((small == 0) | (df == 0), 0, log_p)

    def table(self, subset: Subset, terms: Ints) -> dict[str, Floats]:
        current, fits = all_moves(self.model, subset, terms)
        log_p = np.empty(len(terms))
        for dropping in (False, True):
            these = subset[terms] == dropping
            direct = self._direct(subset, terms[these], dropping)
            log_p[these] = self._log_p(current, fits, dropping).mean(axis=0)[these] if direct is None else direct
        return self.aic.describe(subset, current, fits) | {"log_p": log_p}
