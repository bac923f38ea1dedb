"""`varsel graph`."""

from typing import Annotated

import typer

import varsel
from varsel.cli.flags import Decimal, Encoding, HeaderRow, Sep, Sheet, file_of, flag, split_terms
from varsel.cli.output import announce_example, print_json, refuse_overwriting
from varsel.errors import InputError


def graph(
    file: Annotated[
        str | None,
        typer.Argument(metavar="FILE", help="A table, or - for standard input. Default: the bundled marks."),
    ] = None,
    kind: Annotated[str, flag("undirected (default) or dag.", "NAME")] = "undirected",
    search: Annotated[str | None, flag("stepwise, forward, backward or sin; for a DAG, ges or exact.", "NAME")] = None,
    turning: Annotated[bool, flag("Add the turning phase to GES.", None, "--turning")] = False,
    criterion: Annotated[str | None, flag("bic (default), aic, ebic or pvalue.", "NAME")] = None,
    alpha: Annotated[float | None, flag("Select by p-values; for sin, the overall error rate.", "P")] = None,
    keep: Annotated[list[str] | None, flag("Required edges, such as 'a -> b'.", "EDGES")] = None,
    exclude: Annotated[list[str] | None, flag("Forbidden edges, or columns to leave out.", "EDGES")] = None,
    stability: Annotated[int | None, flag("Repeat the search on this many half-samples.", "N")] = None,
    output: Annotated[str | None, flag("Write a .dot or .graphml file.", "FILE", "--output", "-o")] = None,
    n_jobs: Annotated[int | None, flag("Cores to use. Default: all.", "N")] = None,
    time_limit: Annotated[float | None, flag("Give the best graph so far after this long.", "SECONDS")] = None,
    progress: Annotated[bool | None, flag("Default: for long work, on a terminal.")] = None,
    sep: Sep = None,
    decimal: Decimal = None,
    encoding: Encoding = None,
    sheet: Sheet = None,
    header_row: HeaderRow = None,
    json: Annotated[bool, flag("Print one JSON object instead.", None, "--json")] = False,
) -> None:
    """Choose the edges of a graph over the columns."""
    from varsel.display.text import Grid, Section

    refuse_overwriting(file, output=output)
    if output and not output.lower().endswith((".dot", ".gv", ".graphml")):
        raise InputError(f"--output cannot tell the format of {output!r}; end it in .dot or .graphml.")
    if (turning and (kind != "dag" or search not in (None, "ges"))) or (
        alpha is not None and criterion not in (None, "pvalue")
    ):
        raise InputError(
            "--turning goes with --kind dag --search ges, and --alpha with no other criterion; leave one out."
        )
    if file is None:
        announce_example("marks", json)
    found = varsel.select_graph(
        varsel.datasets.load("marks") if file is None else file_of(file, sep, decimal, encoding, sheet, header_row),
        kind,
        search=varsel.GES(turning=True) if turning else search,
        criterion=criterion if alpha is None else varsel.PValue(alpha),
        keep=split_terms(keep),
        exclude=split_terms(exclude),
        n_jobs=n_jobs,
        time_limit=time_limit,
        progress=progress,
    )
    rates = None if stability is None else found.stability(stability, n_jobs=n_jobs, progress=progress).reset_index()
    if json:
        members = ("kind", "nodes", "edges", "arrows", "score", "deviance", "loglik", "n_rows", "stop_reason", "notes")
        content = {member: getattr(found, member) for member in members} | {"steps": found.steps.to_dict("records")}
        content |= {"p_values": found.p_values.to_dict()} if search == "sin" else {}
        print_json(content | ({} if rates is None else {"stability": rates.to_dict("records")}))
    else:
        print(found.summary())
    if rates is not None and not json:
        rates = rates[rates["selected"] | (rates["inclusion"] >= 0.1)]
        pairs = [f"{a}, {b}" for a, b in zip(rates["a"], rates["b"], strict=True)]
        print(
            "",
            Section(
                "Stability",
                [Grid({"Pair": pairs, "Linked": [f"{rate:.0%}" for rate in rates["inclusion"]]}, ("Pair",))],
            ),
            sep="\n",
        )
    if output:
        found.write(output)
