"""The result in plain words, with which a report opens."""

from typing import TYPE_CHECKING, Any

from varsel.display.estimates import suit_ratios, with_interval
from varsel.errors import counted, listing
from varsel.results.effect import Effect, effect_table
from varsel.results.record import Record

if TYPE_CHECKING:
    from varsel.assess.stability import Stability
    from varsel.assess.validation import Validation


def verdict(record: Record, validation: "Validation | None", stability: "Stability | None") -> list[str]:
    paragraphs = [*filter(None, [effect_sentence(record)]), _choice(record), _score(record, validation)]
    if stability is not None and stability.selected:
        shaky = [term for term, rate in stability.inclusion.items() if rate < 0.5 and term in stability.selected]
        resamples = counted(stability.resamples, "resample")
        paragraphs.append(
            f"The choice depends on the rows: {listing(shaky)} {'were each' if shaky[1:] else 'was'} kept in fewer "
            f"than half of {resamples}."
            if shaky
            else f"Every chosen term was kept in at least half of {resamples}."
        )
    return paragraphs


def effect_sentence(record: Record) -> str | None:
    if not record.effect:
        return None
    return f"Under the causal graph for {record.target}, the {effect_figures(record.effect)}."


def effect_figures(effect: Effect) -> str:
    """As in "odds ratio of smoke is 3.01 (95% interval 1.45 to 6.23)"."""
    keys, ratio = ["estimate", "lower", "upper"], (effect["ratio"] or "").lower()
    measure = f"log {ratio}" if ratio else "effect"
    if ratio and suit_ratios(effect_table(effect)[keys].dropna().to_numpy()):
        keys, measure = ["ratio", "ratio_lower", "ratio_upper"], ratio

    def clause(row: dict[str, Any]) -> str:
        name = f"{row['column']} in class {row['class']}" if "class" in row else row["column"]
        value, lower, upper = with_interval(*(row[key] for key in keys))
        if not lower:
            return f"of {name} has no finite estimate"
        return f"of {name} is {value} (95% interval {lower} to {upper})"

    return f"{measure} {listing(map(clause, effect['estimates']))}"


def _choice(record: Record) -> str:
    names, rows = record.names(record.trail.chosen.subset), counted(record.n_rows, "row")
    terms = f": {listing(names, most=15)}." if names else "."
    if record.search == "none":
        return f"No search was made. The model of {record.target}, on {rows}, has {counted(len(names), 'term')}{terms}"
    forced = f" It had to keep {listing(record.kept, most=15)}." * bool(record.kept)
    stopped = " It was stopped early, so a better model may exist." * record.trail.cut_short
    return (
        f"To predict {record.target} from {rows}, the search kept {len(names) or 'none'} of "
        f"{counted(len(record.terms), 'candidate term')}{terms}{forced}{stopped}"
    )


def _score(record: Record, validation: "Validation | None") -> str:
    if validation is None or validation.scores[validation.metric].isna()["selected"]:
        cause = "fitted" if record.search == "none" else "chose"
        return f"The result is not validated: a score from the rows that {cause} the model is optimistic."
    scores = validation.scores[validation.metric]
    gain = scores["selected"] - scores["null"]
    comparison = "This predicts no better than a model with no terms, which" if gain <= 0 else "A model with no terms"
    return validation.sentence() + f" {comparison} scores {scores['null']:.3f}." * bool(scores.notna()["null"])
