"""The searches by name."""

from collections.abc import Callable

from varsel.errors import InputError, choose
from varsel.search.base import Search
from varsel.search.best_first import BestFirst
from varsel.search.fbed import FBED
from varsel.search.floating import Floating, FloatingBackward
from varsel.search.genetic import Genetic
from varsel.search.greedy import AllTerms, Backward, Forward
from varsel.search.residual import LARS, OMP, Lasso
from varsel.search.stepwise import Stepwise
from varsel.search.subsets import BestSubset
from varsel.search.swap import Swap
from varsel.search.swarm import Swarm
from varsel.search.univariate import Univariate

SEARCHES: dict[str, Callable[[], Search]] = {
    kind.name: kind
    for kind in (
        *(AllTerms, Forward, Backward, Stepwise, BestSubset, Swap, Floating, FloatingBackward, BestFirst, FBED),
        *(OMP, LARS, Lasso, Univariate, Genetic, Swarm),
    )
}
NAMES_IN_R = {"both": "stepwise", "exhaustive": "best_subset", "seqrep": "swap"}


def as_search(given: str | Search) -> Search:
    if isinstance(given, str) and given in NAMES_IN_R:
        raise InputError(f"That search is called {NAMES_IN_R[given]!r} here; use that name.")
    return given if isinstance(given, Search) else choose("search", given, SEARCHES)()
