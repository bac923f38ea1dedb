"""Whether a problem is small enough to validate unasked. It goes by size, so that the same call prints the same."""

from varsel.criteria.scored import Scored
from varsel.data.folds import units_of
from varsel.models.learner import LearnerModel
from varsel.models.linear.model import LinearModel
from varsel.search.plan import Run

STEPWISE = ("none", "forward", "backward", "stepwise", "fbed", "omp", "lars", "lasso", "univariate")


def automatic_folds(run: Run) -> int | None:
    """The number of folds, or None if it would take more than a few seconds."""
    data, judge, model = run.model.data, run.judge, run.model
    cells, steps = data.n * max(len(data.coding.owners), 1), len(run.trail.visits)
    if data.in_chunks or not run.is_repeatable or cells > 5e6 or steps > 300:
        return None
    if isinstance(judge, Scored):
        fits = len(judge.outcomes) * len(getattr(getattr(judge, "trial", None), "folds", "1"))
        small = fits * data.n < 1e7 and fits < 1e5 if getattr(judge, "shortcut", None) else fits < 300
    elif run.plan.search.name not in STEPWISE:
        small = len(data.coding.names) <= (16 if isinstance(model, LinearModel) else 10) and cells < 1e5
    elif isinstance(model, LinearModel):
        small = run.plan.criterion.name != "press" or cells * steps < 1e7
    else:
        small = cells * steps * (len(data.coding.names) if model.kind.name == "negbin" else 1) < 1e7
    # What a learner costs cannot be told from the size of the data, unless it has a shortcut.
    small = small and (not isinstance(model, LearnerModel) or bool(getattr(judge, "shortcut", None)))
    units = data.n if data.groups is None else int(units_of(data).max()) + 1
    return min(10, units) if small and units >= 5 else None
