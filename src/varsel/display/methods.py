"""The methods paragraph of a paper: what was done, in the past tense, and nothing that was not."""

from typing import TYPE_CHECKING

from varsel.display.verdict import effect_figures
from varsel.errors import counted, listing
from varsel.results.predictor import Predictor
from varsel.results.record import Record

if TYPE_CHECKING:
    from varsel.assess.stability import Stability
    from varsel.assess.validation import Validation

INFERENCE = {
    "selective": "Intervals and p-values are conditional on the path of the search and on the rule that stopped it.",
    "split": "For intervals and p-values, the search was repeated on one part of the rows, and the model that it chose "
    "there was tested on the other.",
    "full": "Intervals and p-values are those of the model with all candidate terms, with Holm's adjustment.",
    "naive": "Intervals and p-values are the classical ones; they ignore the search, and so overstate the evidence.",
}


def methods(
    record: Record,
    predictor: Predictor,
    validation: "Validation | None",
    stability: "Stability | None",
    inference: str | None,
) -> str:
    from varsel import __version__

    sentences = [*_model(record, predictor), *_validation(record, validation)]
    if stability is not None:
        sample = "random half-sample" if stability.method == "subsample" else "bootstrap sample"
        sentences.append(
            f"To assess stability, the search was repeated on {counted(stability.resamples, sample)}, and each term's "
            "rate of inclusion was compared with its rate when the response was permuted."
        )
    if record.search != "none" and predictor.family.name != "learner":
        sentences.append(
            "The chosen model's coefficients are not corrected for selection, which tends to inflate them."
        )
    if inference and record.search != "none":
        sentences.append(INFERENCE[inference.lower()])
    return " ".join([*sentences, f"The analysis used varsel {__version__} for Python."])


def _model(record: Record, predictor: Predictor) -> list[str]:
    rows, statistics = counted(record.n_rows, "observation"), predictor.estimate.statistics
    if "events" in statistics:
        rows += f" with {counted(statistics['events'], 'event')}"
    title = predictor.family.title
    if predictor.family.name == "learner":
        title = f"a learner ({title})"
    opening = f"We modelled {record.target} by {title}, using {rows}."
    sentences, size = [opening, *_adjustment(record)], int(record.trail.chosen.subset.sum())
    if record.search == "none":
        return [*sentences, f"The model had {counted(size, 'term')}, and no selection was made."]
    if kept := len(record.kept):
        sentences.append(f"Every model in the search contained {listing(record.kept, most=30)}.")
    candidates, size = counted(len(record.terms) - kept, "further candidate" if kept else "candidate"), size - kept
    sentences.append(
        f"Terms were selected from {candidates} ({record.method}), "
        f"and {size or 'none'} {'were' if size > 1 else 'was'} retained."
    )
    if record.trail.cut_short:
        sentences.append("The search was stopped early, and the best model found until then is reported.")
    elif record.trail.proof and record.trail.proof.bound is None:
        sentences.append(f"No other admissible subset has a better {record.label}.")
    return sentences


def _adjustment(record: Record) -> list[str]:
    if not (effect := record.effect):
        return []
    adjusted, excluded = (
        listing([node for node, role in effect["roles"].items() if role == wanted], most=30)
        for wanted in ("adjusted", "excluded")
    )
    return [
        f"The total effect of {effect['exposure']} was estimated with adjustment for {adjusted or 'no other variable'}"
        f", as the back-door criterion allows in a causal graph that was given before any search.",
        f"In that model, which no search affected, the {effect_figures(effect)}.",
        *[f"The graph ruled out {excluded} as covariates."] * bool(excluded),
    ]


def _validation(record: Record, validation: "Validation | None") -> list[str]:
    if validation is None:
        return ["Predictive performance was not validated; measures of fit come from the same data and are optimistic."]
    from varsel.assess.validation import label

    scores, measure = validation.scores[validation.metric], label(validation.metric)
    repeated = "the model refitted" if record.search == "none" else "the whole selection repeated"
    sentences = [
        f"Predictive performance was estimated by cross-validation in {counted(len(validation.folds), 'fold')}, "
        f"with {repeated} on the training data of each."
    ]
    if scores.notna()["selected"]:
        sentences.append(f"The validated {measure} was {scores['selected']:.3f} (apparent, {scores['apparent']:.3f}).")
    if validation.permutations is not None:
        sentences.append(
            f"The validation was repeated on {counted(len(validation.permutations), 'permutation')} of the response "
            f"(y-randomisation, p = {validation.p_value:.3g})."
        )
    return sentences
