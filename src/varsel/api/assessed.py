"""The part of a result that repeats the search, or says how far to trust it."""

import os
import warnings
from collections.abc import Callable
from functools import cached_property
from typing import TYPE_CHECKING, Any

import pandas as pd

from varsel.api.repeat import repeated
from varsel.assess.effort import automatic_folds
from varsel.display.summary import summarise
from varsel.display.text import Section, Summary
from varsel.errors import InputError, SelectionWarning, choose, listing
from varsel.files import require_report_name
from varsel.parallel import using_workers, with_workers
from varsel.results.candidates import candidates as candidates_at
from varsel.results.effect import effect_graph
from varsel.results.predictor import Predictor
from varsel.results.record import Record
from varsel.results.storage.write import Assessment
from varsel.search.plan import Run

if TYPE_CHECKING:
    from matplotlib.axes import Axes

    from varsel.assess.stability import Stability
    from varsel.assess.validation import Validation

NOT_ASKED = "Not validated: ask with validate(), or --validate in the shell."
NO_ROWS = "Not validated here: a loaded result needs its rows again, as in validate(data=...)."


class Assessed:
    """The last validation and stability that were asked for are kept, and appear in the summary and the report.

    A loaded result has no `run` until a method is given `data`, and has what its summary said in `saved`.
    """

    def __init__(
        self,
        record: Record,
        predictor: Predictor,
        run: Run | None,
        saved: Assessment | None = None,
        n_jobs: int | None = None,
    ) -> None:
        self._record, self._predictor, self._saved = record, predictor, saved
        self._live = None if run is None else (predictor, run)
        self._validation: Validation | None = None
        self._stability: Stability | None = None
        self._calls: dict[str, str] = {}
        self._n_jobs = n_jobs
        """That of the search, which what follows keeps to unless it is given another."""

    def _with_rows(self, data: Any = None) -> tuple[Predictor, Run]:
        """The fit and the search that hold the rows."""
        if data is not None:
            self._live = repeated(self._record, self._predictor, data)
        if self._live is None:
            raise InputError("A loaded result does not hold the rows; pass the data that it was made from as data=.")
        return self._live

    @property
    def _run(self) -> Run:
        return self._with_rows()[1]

    def _take(self, data: Any) -> None:
        if data is not None:
            self._with_rows(data)

    @with_workers
    def validate(
        self,
        cv: Any = 10,
        *,
        data: Any = None,
        permutations: int = 0,
        random_state: int | None = None,
        n_jobs: int | None = None,
        progress: bool | None = None,
    ) -> "Validation":
        """Estimate the score on new rows, by repeating the whole search inside each fold.

        Args:
            cv: A number of folds, "loo", a scikit-learn splitter, or pairs of training and test rows.
            data: For a loaded result, the data that it was made from. Other methods take it too; once is enough.
            permutations: Also validate this many times with the target permuted (y-randomisation).
            random_state: The seed; by default the search's.
            n_jobs: How many cores to use; by default as in the search.
            progress: Whether to show progress.
        """
        from varsel.assess.validation import validate

        self._take(data)
        with using_workers(n_jobs or self._n_jobs):
            self._validation = validate(self._run, cv, permutations, self._seed(random_state), progress)
        folds = cv if isinstance(cv, int) else "cv"
        self._calls["validate"] = f"fit.validate({folds}, {permutations=}, {random_state=})"
        return self._validation

    @with_workers
    def stability(
        self,
        resamples: int = 1000,
        *,
        data: Any = None,
        method: str = "subsample",
        random_state: int | None = None,
        n_jobs: int | None = None,
        progress: bool | None = None,
    ) -> "Stability":
        """Repeat the search on half-samples of the rows, or with `method="bootstrap"`, which keeps more noise."""
        from varsel.assess.stability import stability

        self._take(data)
        with using_workers(n_jobs or self._n_jobs):
            self._stability = stability(self._record, self._run, resamples, method, self._seed(random_state), progress)
        self._calls["stability"] = f"fit.stability({resamples}, {method=}, {random_state=})"
        return self._stability

    def inference(
        self,
        method: str | None = None,
        alpha: float = 0.05,
        *,
        data: Any = None,
        sigma: float | None = None,
        random_state: int | None = None,
    ) -> pd.DataFrame:
        """Estimates, intervals and p-values by "selective", "split" or "full", or "naive", which ignores the search.

        The methods answer different questions; the table's `attrs["estimates"]` says which. "selective" takes the
        error's standard deviation `sigma`, by default that of the full model.
        """
        from varsel.assess.inference import inference

        return inference(self._record, *self._with_rows(data), method, alpha, sigma, self._seed(random_state))

    def _seed(self, given: int | None) -> int:
        return self._run.plan.seed if given is None else given

    def candidates(self, step: int, *, data: Any = None) -> pd.DataFrame:
        """Every move that was open at this step, best first. One past the last step shows why the search stopped."""
        return candidates_at(self._record, self._with_rows(data)[1], step)

    @cached_property
    def _automatic(self) -> "Validation | str":
        """A validation, or why there is none."""
        from varsel.assess.validation import validate

        if not self._run.is_repeatable:
            return "Not validated: this search cannot be repeated on other rows."
        if not (folds := automatic_folds(self._run)):
            return "Not validated, since that may take a while: ask with validate(), or --validate in the shell."
        try:
            with warnings.catch_warnings(), using_workers(1):
                warnings.simplefilter("ignore", SelectionWarning)
                return validate(self._run, folds, 0, self._seed(None), None)
        except InputError as error:
            return f"Not validated. {error}"

    def _validated(self, wanted: bool | None) -> "Validation | str":
        if wanted is False:
            return NOT_ASKED
        if self._live is None and not wanted:
            return NO_ROWS
        found = self._validation or self._automatic
        return self.validate() if wanted and isinstance(found, str) else found

    def _assessment(self, validate: bool | None) -> Assessment:
        from varsel.assess.inference import methods_for

        if self._live is None and self._saved and validate is None:
            return self._saved
        validation = self._validated(validate)
        sections = [Section("Validation", [validation])] if isinstance(validation, str) else validation.sections()
        stability = self._stability.sections() if self._stability else self._saved.stability if self._saved else []
        if self._saved:
            return Assessment(sections, stability, self._saved.advice)
        valid = [repr(name) for name in methods_for(*self._with_rows()) if name != "naive"]
        advice = f" Valid ones come from inference(method) or --inference, by {listing(valid, word='or')}."
        return Assessment(sections, stability, advice * bool(valid))

    def _sections(self, assessment: Assessment, inference: str | None, candidates: bool = False) -> list[Section]:
        from varsel.assess.inference import inference_section

        steps = range(1, sum(not move.continues for move in self._record.moves()) + 2) if candidates else ()
        extra = [inference_section(self.inference(inference), self._predictor.family.ratio)] if inference else []
        extra += [*assessment.validation, *assessment.stability]
        advice = "" if inference else assessment.advice
        return summarise(self._record, self._predictor, list(map(self.candidates, steps)), extra, advice)

    def summary(
        self, *, validate: bool | None = None, inference: str | None = None, candidates: bool = False, data: Any = None
    ) -> Summary:
        """The trace, the chosen model, its validated score and the notes, ready to print.

        Args:
            validate: By default, only if the problem is small.
            inference: The name of a method whose table to add.
            candidates: Whether to show every move at every step.
            data: See `validate`. Without it, a loaded result shows the validation that it was saved with.
        """
        self._take(data)
        return Summary.of(self._sections(self._assessment(validate), inference, candidates))

    def _repr_html_(self) -> str:
        return self.summary(validate=self._validation is not None)._repr_html_()

    def plot(self, kind: str | None = None, ax: "Axes | None" = None, *, step: int = 1, data: Any = None) -> "Axes":
        """Draw "path", "sizes", "candidates" (at `step`), "coefficients", "inclusion" or "predictions".

        The default is the path, or the best models by size for a search that takes no steps.
        """
        from varsel.display import plots

        self._take(data)
        record = self._record
        drawings: dict[str, Callable[[], Axes]] = {
            "path": lambda: plots.path(record, ax),
            "sizes": lambda: plots.sizes(record, ax),
            "candidates": lambda: plots.candidates(self.candidates(step), record.label, ax),
            "coefficients": lambda: plots.coefficients(record, self._predictor, ax),
            "inclusion": lambda: (self._stability or self.stability()).plot(ax),
            "predictions": lambda: (self._validation or self.validate()).plot(ax),
        }
        return choose("plot", kind or ("path" if record.moves() else "sizes"), drawings)()

    def report(
        self,
        path: str | os.PathLike[str],
        *,
        validate: bool | None = None,
        stability: bool | int | None = None,
        inference: str | None = None,
        data: Any = None,
    ) -> None:
        """Write one self-contained HTML page. `stability` is true or a number of resamples; see also `summary`."""
        from varsel.display.plots.graph import draw_graph
        from varsel.display.report import write_report

        require_report_name(path)
        self._take(data)
        if stability:
            self.stability(1000 if stability is True else stability)
        assessment, validation = self._assessment(validate), self._validated(validate)
        # The verdict, the figures and the methods need more of an assessment than the text that was saved.
        if self._live is None:
            assessment = assessment._replace(validation=[Section("Validation", [NO_ROWS])])
        sections = self._sections(assessment if self._stability else assessment._replace(stability=[]), inference)
        found = None if isinstance(validation, str) else validation
        lines = [f"fit = {self._record.call}", *self._calls.values()]
        lines.append(f"fit.report({os.path.basename(path)!r}{f', inference={inference!r}' if inference else ''})")
        figures: list[tuple[str, Callable[[Axes], object]]] = []
        if effect := self._record.effect:
            caption = "The causal graph that was assumed. The search chose among the variables marked as free."
            figures.append((caption, lambda ax: draw_graph(effect_graph(effect), ax)))
        write_report(
            path,
            self._record,
            self._predictor,
            sections,
            found,
            self._stability,
            "\n".join(lines),
            inference=inference,
            extra_figures=figures,
        )
