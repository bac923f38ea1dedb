"""Variable selection: the answers of R, many times faster, with an honest account of how far to trust them."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from varsel import datasets
    from varsel.api.compare import Comparison, compare
    from varsel.api.graph import Graph, select_graph
    from varsel.api.load import load
    from varsel.api.select import select
    from varsel.api.selection import Selection
    from varsel.assess.collinearity import collinearity
    from varsel.criteria.cross_validation import CrossValidation
    from varsel.criteria.information import EBIC, Penalty
    from varsel.criteria.pvalue import PValue
    from varsel.data.files import File
    from varsel.errors import InputError, SelectionWarning
    from varsel.graphs.dags.ges import GES
    from varsel.search.best_first import BestFirst
    from varsel.search.fbed import FBED
    from varsel.search.genetic import Genetic
    from varsel.search.greedy import Backward, Forward
    from varsel.search.stepwise import Stepwise
    from varsel.search.subsets import BestSubset
    from varsel.search.swarm import Swarm

__version__ = "0.1.0"
__all__ = [
    "EBIC",
    "FBED",
    "GES",
    "Backward",
    "BestFirst",
    "BestSubset",
    "Comparison",
    "CrossValidation",
    "File",
    "Forward",
    "Genetic",
    "Graph",
    "InputError",
    "PValue",
    "Penalty",
    "Selection",
    "SelectionWarning",
    "Stepwise",
    "Swarm",
    "collinearity",
    "compare",
    "datasets",
    "load",
    "select",
    "select_graph",
]

# Names are imported on first use, so that `varsel --help` does not wait for pandas.
_HOMES = {
    "api.compare": ["Comparison", "compare"],
    "api.graph": ["Graph", "select_graph"],
    "api.load": ["load"],
    "api.select": ["select"],
    "api.selection": ["Selection"],
    "assess.collinearity": ["collinearity"],
    "criteria.cross_validation": ["CrossValidation"],
    "criteria.information": ["EBIC", "Penalty"],
    "criteria.pvalue": ["PValue"],
    "data.files": ["File"],
    "errors": ["InputError", "SelectionWarning"],
    "graphs.dags.ges": ["GES"],
    "search.best_first": ["BestFirst"],
    "search.fbed": ["FBED"],
    "search.genetic": ["Genetic"],
    "search.swarm": ["Swarm"],
    "search.greedy": ["Backward", "Forward"],
    "search.stepwise": ["Stepwise"],
    "search.subsets": ["BestSubset"],
}
_MODULES = ["datasets", "sklearn"]

if not TYPE_CHECKING:

    def __getattr__(name: str) -> Any:
        if name in _MODULES:
            return import_module(f"varsel.{name}")
        for home, names in _HOMES.items():
            if name in names:
                return globals().setdefault(name, getattr(import_module(f"varsel.{home}"), name))
        raise AttributeError(f"module 'varsel' has no attribute {name!r}")

    def __dir__() -> list[str]:
        return __all__
