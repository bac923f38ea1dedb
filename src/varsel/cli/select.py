"""`varsel select`."""

import sys
from typing import TYPE_CHECKING, Annotated, Any

import typer

import varsel
from varsel.cli.content import assessments_of, content_of
from varsel.cli.flags import Decimal, Encoding, HeaderRow, Sep, Sheet, file_of, flag, split_terms
from varsel.cli.output import announce_example, print_json, refuse_overwriting
from varsel.errors import InputError, listing, printable
from varsel.files import require_report_name

if TYPE_CHECKING:
    from varsel.criteria.base import Criterion
    from varsel.search.base import Search

SEARCHES = (
    "stepwise (default), forward (default with a learner), backward, best_subset, swap, floating, floating_backward, "
    "best_first, fbed, genetic, swarm, omp, lars, lasso, univariate or none."
)
LEARNERS = "In place of a family: linear, ridge, logistic, lda, knn, svm, tree, forest or pls."


def select(
    file: Annotated[
        str | None,
        typer.Argument(metavar="FILE", help="A table, or - for standard input. Default: the bundled mtcars."),
    ] = None,
    target: Annotated[str | None, flag("A column, or a formula such as 'y ~ a * b'.", "TEXT", "--target", "-t")] = None,
    family: Annotated[
        str | None, flag("gaussian, binomial, poisson, gamma, negbin, multinomial or cox.", "NAME")
    ] = None,
    event: Annotated[str | None, flag("The class or status that counts as the event.", "VALUE")] = None,
    learner: Annotated[str | None, flag(LEARNERS, "NAME")] = None,
    search: Annotated[str | None, flag(SEARCHES, "NAME")] = None,
    full_path: Annotated[bool, flag("Walk to the end, then take the best model.", None, "--full-path")] = False,
    rule: Annotated[str | None, flag("Stepwise rule: best (R) or add_then_prune (SAS).", "NAME")] = None,
    by_size: Annotated[bool | None, flag("Best subsets: each size (default), or only the optimum.")] = None,
    top: Annotated[int | None, flag("Best subsets: keep this many models of each size.", "N")] = None,
    patience: Annotated[int | None, flag("Best first and others: tries with no new best.", "N")] = None,
    direction: Annotated[str | None, flag("Best first: forward or backward.", "NAME")] = None,
    reruns: Annotated[int | None, flag("FBED: further forward runs.", "N")] = None,
    population: Annotated[int | None, flag("Genetic and swarm: models in a generation.", "N")] = None,
    generations: Annotated[int | None, flag("Genetic and swarm: the most generations.", "N")] = None,
    criterion: Annotated[str | None, flag("aic, bic, aicc, ebic, cp, adjr2, press, pvalue, cv or cfs.", "NAME")] = None,
    penalty: Annotated[float | None, flag("A penalty for each coefficient, as R's k.", "K")] = None,
    alpha_enter: Annotated[float | None, flag("Select by p-values, entering below this.", "P")] = None,
    alpha_remove: Annotated[float | None, flag("Select by p-values, leaving above this.", "P")] = None,
    test: Annotated[str | None, flag("f, lr, wald or score; or ENTER,REMOVE.", "NAME")] = None,
    cv: Annotated[str | None, flag("Select by cross-validation: a number of folds, or loo.", "FOLDS")] = None,
    scoring: Annotated[str | None, flag("Cross-validation: a scorer of scikit-learn.", "NAME")] = None,
    tol: Annotated[float | None, flag("Cross-validation: the least gain worth a term.", "GAIN")] = None,
    keep: Annotated[list[str] | None, flag("Terms in every model. Repeat, or use commas.", "TERMS")] = None,
    exclude: Annotated[list[str] | None, flag("Terms in no model.", "TERMS")] = None,
    start: Annotated[list[str] | None, flag("Terms in the first model.", "TERMS")] = None,
    together: Annotated[list[str] | None, flag("Columns that move as one term.", "NAME=A,B")] = None,
    exposure: Annotated[str | None, flag("The column whose effect is wanted. Needs --dag.", "COLUMN")] = None,
    dag: Annotated[str | None, flag("A causal graph, as 'a -> b; a -> c', or its file.", "TEXT")] = None,
    n_terms: Annotated[int | None, flag("Exactly this many terms.", "N")] = None,
    max_terms: Annotated[int | None, flag("At most this many terms.", "N")] = None,
    target_score: Annotated[float | None, flag("Stop at the first model this good.", "SCORE")] = None,
    max_vif: Annotated[float | None, flag("Allow no VIF above this.", "VIF")] = None,
    weights: Annotated[str | None, flag("A column of weights, as in R.", "COLUMN")] = None,
    frequencies: Annotated[str | None, flag("A column that counts equal rows.", "COLUMN")] = None,
    offset: Annotated[str | None, flag("A column added to the linear predictor.", "COLUMN")] = None,
    groups: Annotated[str | None, flag("A column whose equal rows stay together in folds.", "COLUMN")] = None,
    random_state: Annotated[int, flag("The seed. Default: 0.", "N")] = 0,
    checkpoint: Annotated[str | None, flag("Record the search here, and resume from it.", "FILE")] = None,
    n_jobs: Annotated[int | None, flag("Cores to use. Default: all.", "N")] = None,
    time_limit: Annotated[float | None, flag("Give the best model so far after this long.", "SECONDS")] = None,
    progress: Annotated[bool | None, flag("Default: for long work, on a terminal.")] = None,
    candidates: Annotated[bool, flag("Show every move at every step, as R does.", None, "--candidates")] = False,
    validate: Annotated[bool | None, flag("Repeat the search in 10 folds. Default: for small problems.")] = None,
    permutations: Annotated[int, flag("Also validate with the target permuted this often.", "N")] = 0,
    stability: Annotated[int | None, flag("Repeat the search on this many half-samples.", "N")] = None,
    inference: Annotated[str | None, flag("Add p-values: selective, split, full or naive.", "NAME")] = None,
    report: Annotated[str | None, flag("Write an HTML report.", "FILE")] = None,
    sep: Sep = None,
    decimal: Decimal = None,
    encoding: Encoding = None,
    sheet: Sheet = None,
    header_row: HeaderRow = None,
    save: Annotated[str | None, flag("Save the result, for varsel predict.", "FILE")] = None,
    json: Annotated[bool, flag("Print one JSON object instead.", None, "--json")] = False,
) -> None:
    """Choose the terms of a model, and show how they were chosen.

    \b
    varsel select births.xlsx --target low --exclude bwt --search backward --report births.html
    varsel select lung.csv --target 'Surv(time, status)' --criterion bic --save model.json
    """
    from varsel.parallel import using_workers

    refuse_overwriting(file, dag, report=report, checkpoint=checkpoint, save=save)
    require_report_name(report or "")
    if save and learner:
        print("Note: --save keeps a learner's terms but not its fit, so the file cannot predict.", file=sys.stderr)
    if file is None:
        announce_example("mtcars", json)
    elif target is None:
        columns = listing(next(file_of(file, sep, decimal, encoding, sheet, header_row).chunks()).columns, most=40)
        raise InputError(f"No target was given; add --target with a formula, or with one of {columns}.")
    fit = varsel.select(
        varsel.datasets.load("mtcars") if file is None else file_of(file, sep, decimal, encoding, sheet, header_row),
        target or "mpg",
        family=family,
        event=event,
        learner=learner,
        search=_search(
            search or ("forward" if learner else "stepwise"),
            patience=patience,
            direction=direction,
            reruns=reruns,
            population=population,
            generations=generations,
            full_path=full_path or None,
            rule=rule,
            by_size=by_size,
            top=top,
        ),
        criterion=_criterion(criterion, penalty, (alpha_enter, alpha_remove, test), (cv, scoring, tol)),
        keep=split_terms(keep),
        exclude=split_terms(exclude),
        start=split_terms(start),
        together=_groups(together),
        exposure=exposure,
        dag=dag,
        n_terms=n_terms,
        max_terms=max_terms,
        target_score=target_score,
        max_vif=max_vif,
        weights=weights,
        frequencies=frequencies,
        offset=offset,
        groups=groups,
        random_state=random_state,
        checkpoint=checkpoint,
        n_jobs=n_jobs,
        time_limit=time_limit,
        progress=progress,
    )
    if save:  # first, so that nothing that follows can lose the search
        fit.save(save, validate=False)
    with using_workers(n_jobs):
        if permutations:
            fit.validate(permutations=permutations, progress=progress)
        if stability is not None:
            fit.stability(stability, progress=progress)
        if json:
            print_json(content_of(fit) | assessments_of(fit, validate, inference))
        else:
            print(fit.summary(validate=validate, inference=inference, candidates=candidates))
        if save:
            fit.save(save, validate=validate)
        if report:
            fit.report(report, validate=validate, inference=inference)
    for path in filter(None, (save, report)) if sys.stderr.isatty() else ():
        print(f"Wrote {printable(path)}.", file=sys.stderr)


def _search(name: str, **settings: Any) -> "Search":
    from dataclasses import replace

    from varsel.search.registry import as_search

    search: Any = as_search(name)
    given = {setting: value for setting, value in settings.items() if value is not None}
    for setting in given:
        if not hasattr(search, setting):
            raise InputError(f"--{setting.replace('_', '-')} is not a setting of --search {name}; leave it out.")
    configured: Search = replace(search, **given)
    return configured


def _criterion(name: str | None, penalty: float | None, tests: Any, folds: Any) -> "str | Criterion | None":
    """`tests` and `folds` hold the flags that each imply a criterion."""
    implied = {"penalty": [penalty], "pvalue": tests, "cv": folds}
    names = {key for key, flags in implied.items() if any(flag is not None for flag in flags)}
    if len(names | {name} - {None}) > 1:
        raise InputError(
            "--criterion, --penalty and the flags for tests or folds each set the criterion; use one of them."
        )
    if "pvalue" in names:
        first, _, second = (tests[2] or "").partition(",")
        return varsel.PValue(tests[0], tests[1], (first, second) if second else tests[2])
    if "cv" in names:
        cv = folds[0] or "5"
        return varsel.CrossValidation(int(cv) if cv.isdecimal() else cv, *folds[1:])
    return name if penalty is None else varsel.Penalty(penalty)


def _groups(given: list[str] | None) -> dict[str, list[str]] | None:
    pairs = [text.partition("=") for text in given or ()]
    if not all(name and members for name, _, members in pairs):
        raise InputError("--together needs a name and its columns, as in --together race=black,other.")
    return {name: split_terms([members]) or [] for name, _, members in pairs} or None
