"""From the options that name a model and a criterion to the objects that they mean."""

from typing import Any

from varsel.data.roles import Response
from varsel.errors import InputError
from varsel.models.base import Family
from varsel.models.families import default_family, family_for
from varsel.models.learner import Learner


def learner_for(given: Any, family: str | Family | None, response: Response, seed: int) -> Learner:
    from varsel.models.estimators import as_learner, named_estimator

    if isinstance(given, str):
        classes = (family or default_family(response)) in ("binomial", "multinomial") or given in ("logistic", "lda")
        return as_learner(named_estimator(given, classes), seed)
    if family is not None:
        raise InputError("learner takes the place of family; give only one of them.")
    return as_learner(given, seed)


def family_with_event(given: str | Family | None, response: Response, event: Any) -> Family:
    """Naming an event makes a target of several classes binomial."""
    kind = family_for(given, response)
    if event is None or kind.takes_event:
        return kind
    if given is not None or response.form:
        raise InputError(f"event belongs to binomial and Cox models, not to family={kind.name!r}; leave it out.")
    return family_for("binomial", response)
