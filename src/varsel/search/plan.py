"""A whole selection procedure, which can be run on any rows."""

import os
import warnings
from contextlib import ExitStack, closing
from dataclasses import dataclass, field, replace

import numpy as np

from varsel.arrays import Subset, size_of, toggled
from varsel.criteria.base import Criterion, Judge
from varsel.criteria.scored import Scored
from varsel.errors import InputError, SelectionWarning, counted, listing, require_number
from varsel.models.base import Model, Regression
from varsel.models.linear.vif import Inflation
from varsel.notes import Notes
from varsel.search.base import Search, Visit
from varsel.search.checkpoint import Checkpoint, ResumableTask
from varsel.search.driver import Trail, drive
from varsel.search.fingerprint import fingerprint, without_addresses
from varsel.search.greedy import AllTerms
from varsel.search.pairing import require_pairing
from varsel.search.replay import replay_outcomes, replaying
from varsel.search.space import Space
from varsel.search.subsets import BestSubset
from varsel.watch import Watch


@dataclass(frozen=True)
class Limits:
    n_terms: int | None = None
    max_terms: int | None = None
    target_score: float | None = None
    max_vif: float | None = None

    def __post_init__(self) -> None:
        for option, least in (("n_terms", 0), ("max_terms", 0), ("target_score", -np.inf), ("max_vif", 1)):
            if getattr(self, option) is not None:
                require_number(option, getattr(self, option), least, whole=option.endswith("terms"))
        if self.n_terms is not None and self.max_terms is not None and self.n_terms > self.max_terms:
            raise InputError(f"n_terms ({self.n_terms}) is above max_terms ({self.max_terms}); give only one of them.")
        if self.n_terms is not None and self.target_score is not None:
            raise InputError("n_terms and target_score each say when to stop; use max_terms with target_score.")


@dataclass(frozen=True)
class Run:
    """A finished search, with what is needed to ask about its steps."""

    plan: "Plan"
    model: Model
    space: Space
    judge: Judge
    trail: Trail

    @property
    def is_repeatable(self) -> bool:
        """Whether the search means the same on other rows."""
        return self.plan.criterion.sees_rows and not self.trail.cut_short

    def in_memory(self) -> "Run":
        """For work that takes rows apart. Data in chunks is loaded, if it fits."""
        data = self.model.data
        return replace(self, model=self.model.kind.model(data.in_memory())) if data.in_chunks else self

    def __reduce__(self) -> tuple[object, ...]:
        # A judge holds closures and the progress display, which cannot be pickled, so it is made anew.
        return _unpickled_run, (self.plan, self.model, self.space, self.trail)


def _unpickled_run(plan: "Plan", model: Model, space: Space, trail: Trail) -> Run:
    with np.errstate(all="ignore"):
        return Run(plan, model, space, plan.criterion.seeded(plan.seed).judge(model, Watch()), trail)


@dataclass(frozen=True)
class Plan:
    search: Search
    criterion: Criterion
    limits: Limits = field(default_factory=Limits)
    keep: list[str] = field(default_factory=list)
    start: list[str] | None = None
    seed: int = 0

    def __post_init__(self) -> None:
        limits = self.limits
        if self.start is not None and not self.search.takes_start:
            raise InputError(f"search={self.search.name!r} has no first model; leave out start, or use keep.")
        stops = (limits.n_terms, limits.max_terms, limits.target_score, self.start)
        if isinstance(self.search, AllTerms) and any(option is not None for option in stops):
            raise InputError("search='none' fits every term; leave out start, n_terms, max_terms and target_score.")

    def describe(self, model: Model) -> str:
        """The method in words. It refuses what `run` would, for callers that drive the search themselves."""
        require_pairing(self.search, model, self.criterion)
        searched = not isinstance(self.search, AllTerms)
        return self.search.describe() + (f" by {self.criterion.describe(model)}" if searched else "")

    def run(
        self,
        model: Model,
        notes: Notes,
        watch: Watch,
        interruptible: bool = False,
        checkpoint: str | os.PathLike[str] | None = None,
    ) -> Run:
        require_pairing(self.search, model, self.criterion, self.limits.target_score is not None)
        # An exact fit has a log RSS of minus infinity, and bounds can be infinite; both are handled by value.
        with np.errstate(all="ignore"), ExitStack() as files:
            space, judge = self._space(model), self.criterion.seeded(self.seed).judge(model, watch)
            first = self._first_model(model, space, notes)
            if interruptible:
                self._warn_if_long(self.search.count(space), judge, watch)
            task = ResumableTask(
                space, model, self.criterion, judge, watch, first, self.limits.target_score is not None, seed=self.seed
            )
            if checkpoint is not None:
                file = Checkpoint(checkpoint, self._fingerprint(model, judge), notes)
                self._resume(task, files.enter_context(closing(file)))
            start = Visit(first, task.judge.rate(first))
            if not start.rating.loss < np.inf and not isinstance(judge, Scored):
                raise InputError(
                    f"{self.criterion.label} is undefined for the starting model of {counted(size_of(first), 'term')} "
                    f"on {counted(model.data.n, 'row')}; start smaller, or use criterion='aic'."
                )
            task.visits.append(start)
            trail = drive(self.search, task, self.limits.target_score, interruptible)
        judge.report(notes)
        self._report(trail, space, notes)
        return Run(self, model, space, judge, trail)

    def _fingerprint(self, model: Model, judge: Judge) -> dict[str, str]:
        settings = {
            "model": without_addresses(repr(model.kind)),
            "search": self.search,
            "criterion": [self.criterion, without_addresses(getattr(judge, "fingerprint", ""))],
            "limits": self.limits,
            "keep": sorted(self.keep),
            "start": None if self.start is None else sorted(self.start),
            "random_state": self.seed,
        }
        return fingerprint(model.data, settings)

    def _resume(self, task: ResumableTask, checkpoint: Checkpoint) -> None:
        if isinstance(task.judge, Scored):
            replay_outcomes(task.judge, checkpoint, len(task.subset))
        elif isinstance(self.search, BestSubset):
            # The steps of its head start are replayed until the proof has a state of its own to save.
            task.judge, task.checkpoint = replaying(task.judge, checkpoint, ["best"]), checkpoint
        else:
            task.judge = replaying(task.judge, checkpoint)

    def _warn_if_long(self, count: float, judge: Judge, watch: Watch) -> None:
        if count > 3600 * judge.models_per_second and not watch.limited:
            warnings.warn(
                f"This {self.search.describe()} may score {count:,.0f} models, which can take hours; "
                "consider search='forward' or 'fbed', or set time_limit and checkpoint.",
                SelectionWarning,
                stacklevel=5,
            )

    def _space(self, model: Model) -> Space:
        coding, limits = model.data.coding, self.limits
        keep, available = coding.subset_of(self.keep), len(coding.names)
        kept = size_of(keep)
        option, most = ("max_terms", limits.max_terms) if limits.n_terms is None else ("n_terms", limits.n_terms)
        if most is not None and most < kept:
            raise InputError(
                f"{option} is {most}, but keep holds {counted(kept, 'term')}; raise {option} or keep fewer."
            )
        if limits.n_terms is not None and limits.n_terms > available:
            raise InputError(f"n_terms is {most}, but only {counted(available, 'term')} can be chosen; lower it.")
        most = available if most is None else min(most, available)
        trusted = self.criterion.most_terms(model)
        if trusted is not None and limits.n_terms is None and not isinstance(self.search, AllTerms):
            most = min(most, max(trusted, kept))
        vif = None if limits.max_vif is None else (Inflation(model.data), limits.max_vif)
        return Space(coding, keep, limits.n_terms or kept, most, vif)

    def _first_model(self, model: Model, space: Space, notes: Notes) -> Subset:
        coding = space.coding
        full = self.search.starts_full and self.start is None
        first = np.ones_like(space.keep) if full else space.keep | coding.subset_of(self.start or [])
        if space.vif is not None:
            first = _within_vif(first, space, notes)
        if isinstance(model, Regression) and self.criterion.fits_models:
            require_residual_df(model, first, "full" if full else "starting")
            first = _without_aliased(first, model, space, notes) if first.any() else first
        size, directions = size_of(first), self.search.directions
        if (size > space.most and "drop" not in directions) or (size < space.least and "add" not in directions):
            raise InputError(
                f"A {self.search.describe()} cannot get from its {counted(size, 'starting term')} to the size set for "
                "it; change start, n_terms or max_terms, or use search='stepwise'."
            )
        return first

    def _report(self, trail: Trail, space: Space, notes: Notes) -> None:
        size, target, sign = size_of(trail.chosen.subset), self.limits.target_score, self.criterion.sign
        if trail.cut_short:
            notes.warn(trail.reason)
            if not space.fits_size(trail.chosen.subset):
                notes.warn(f"The model has {counted(size, 'term')}: the search had not reached the size set for it.")
            if trail.proof and trail.proof.bound is not None:
                gap = max(trail.chosen.rating.loss - trail.proof.bound, 0)
                limit = (
                    f"another can be better by at most {gap:.4g}" if gap < np.inf else "there is no bound on the rest"
                )
                notes.add(
                    f"It is not proven optimal: {trail.proof.share:.4%} of the models were ruled out, and {limit}."
                )
        elif size < space.least:
            notes.warn(
                f"The model has {counted(size, 'term')}, short of n_terms={space.least}: no other term can enter."
            )
        elif target is not None and trail.chosen.rating.loss > sign * target:
            notes.warn(f"No model reached target_score={target:g}; this is the best one found.")
        elif not size and space.most:
            notes.warn("No term was selected.")


def require_residual_df(model: Regression, subset: Subset, role: str) -> None:
    if model.fit(subset).rank > model.max_rank:
        raise InputError(
            f"The {role} model has {counted(len(model.data.coding.columns(subset)), 'column')} and "
            f"leaves no residual degree of freedom on {counted(model.data.n, 'row')}; "
            f"{'use a forward or stepwise search, or fewer terms' if subset.any() else 'more rows are needed'}."
        )


def _without_aliased(subset: Subset, model: Regression, space: Space, notes: Notes) -> Subset:
    order = np.concatenate([space.keep.nonzero()[0], (subset & space.free).nonzero()[0]])
    aliased = model.aliased_terms(order)
    for term in reversed(aliased):
        if term in space.droppable(subset):
            subset = toggled(subset, term)
    if gone := [space.coding.names[term] for term in aliased if not subset[term]]:
        notes.add(f"Set aside from the starting model, being aliased with earlier terms: {listing(gone)}.")
    return subset


def _within_vif(subset: Subset, space: Space, notes: Notes) -> Subset:
    """Shed the most inflated term, the later on a tie, until the limit holds."""
    assert space.vif is not None
    (inflation, limit), gone = space.vif, []
    vif = np.zeros(len(subset))
    while subset.any():
        vif[subset] = inflation.per_column(subset)
        if vif[subset].max() <= limit:
            break
        terms = space.droppable(subset)[::-1]
        if not len(terms):
            worst = space.coding.names[int((vif * subset).argmax())]
            raise InputError(
                f"The kept term {worst} has a VIF of {vif[subset].max():.3g}; raise max_vif or keep fewer."
            )
        term = int(terms[(vif[terms] >= (1 - 1e-9) * vif[terms].max()).argmax()])
        gone.append(f"{space.coding.names[term]} ({vif[term]:.3g})")
        subset = toggled(subset, term)
    if gone:
        notes.add(f"Taken from the starting model, highest VIF first, to meet max_vif={limit:g}: {listing(gone)}.")
    return subset
