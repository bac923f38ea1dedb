"""A user's own function as the criterion."""

from collections.abc import Callable, Hashable, Iterator
from dataclasses import dataclass
from typing import Any

from varsel.criteria.base import Criterion
from varsel.criteria.scored import Outcome, Results, Scored
from varsel.criteria.subsets import Subsets
from varsel.models.base import Model
from varsel.watch import Watch


@dataclass(frozen=True, repr=False)
class Function(Criterion):
    """It takes a tuple of term names and returns a score; higher is better."""

    function: Callable[[tuple[Hashable, ...]], Any]
    name = "function"
    label = "score"
    greater_is_better = True
    fits_models = False
    takes_rows_as_independent = False
    sees_rows = False

    def __repr__(self) -> str:
        return str(getattr(self.function, "__qualname__", type(self.function).__qualname__))

    def describe(self, model: Model) -> str:
        return f"the function {self!r}"

    def judge(self, model: Model, watch: Watch) -> Scored:
        return _Caller(self.function, model, watch)


class _Caller(Scored):
    models_per_second = 1e3

    def __init__(self, function: Callable[[tuple[Hashable, ...]], Any], model: Model, watch: Watch) -> None:
        super().__init__(model, watch)
        self.function, self.renamed = function, model.data.table.renamed

    def score(self, subsets: Subsets, bar: float | None) -> Iterator[Results]:
        for i, subset in enumerate(subsets):
            try:
                outcome = Outcome(float(self.function(tuple(self.renamed.get(n, n) for n in self.names_of(subset)))))
            except Exception as error:
                outcome = Outcome(float("nan"), error=error)
            yield [i], [outcome]
