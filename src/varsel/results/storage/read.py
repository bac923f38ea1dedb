"""Reading a saved result. Every part is checked here, so that no later use can stumble over a damaged one."""

import json
import os
from pathlib import Path
from typing import Any

import numpy as np

from varsel.criteria.base import Rating
from varsel.display.text import Grid, Section
from varsel.errors import InputError
from varsel.results.effect import Effect
from varsel.results.predictor import Predictor
from varsel.results.record import Record
from varsel.results.storage.model import read_predictor
from varsel.results.storage.values import Field
from varsel.results.storage.write import FORMAT, VERSION, WORDS, Assessment
from varsel.search.base import Proof, Visit
from varsel.search.driver import Trail

MOST_CELLS = 2 * 10**9
"""Models times terms. A path takes a byte for each in memory, but far less in its file."""
ROLES = ("exposure", "outcome", "adjusted", "free", "excluded", "unmeasured")
DAMAGE = (ValueError, TypeError, LookupError, ArithmeticError, RecursionError)


def read_result(path: str | os.PathLike[str]) -> tuple[Record, Predictor, Assessment]:
    if not isinstance(path, str | os.PathLike):
        raise InputError(f"The path is a {type(path).__name__}; give the path of a saved model.")
    name, content = os.fspath(path), _content(path)
    if not isinstance(content, dict) or content.get("format") != FORMAT:
        raise InputError(f"{name} is not a saved model; give a file that save() or --save wrote.")
    if type(version := content.get("version")) is int and version > VERSION:
        raise InputError(f"{name} has format {version}, and this varsel reads up to {VERSION}; upgrade varsel.")
    try:
        saved = Field(content)
        saved["version"].whole(least=1)
        record = _record(saved)
        selected = [record.terms[term] for term in np.flatnonzero(record.trail.chosen.subset)]
        validation, stability = (list(map(_section, saved[part].each())) for part in ("validation", "stability"))
        return record, read_predictor(saved, selected), Assessment(validation, stability, saved["advice"].text())
    except DAMAGE as error:
        cause = str(error).partition("; ")[0].rstrip(".")[:200]
        raise InputError(f"{name} is damaged ({cause}); restore it, or save the model again.") from error


def _content(path: str | os.PathLike[str]) -> Any:
    try:
        with Path(path).expanduser().open("rb") as file:
            # A data file given by mistake may be huge.
            head = file.read(1024)
            return json.loads(head + file.read()) if head.lstrip(b"\xef\xbb\xbf \t\r\n")[:1] == b"{" else None
    except OSError as error:
        raise InputError(f"{os.fspath(path)} cannot be read ({error.strerror}); give a saved model's path.") from None
    except (ValueError, RuntimeError) as error:
        raise InputError(
            f"{os.fspath(path)} is damaged or is not a saved model, since it is not valid JSON; "
            "restore it, or save the model again."
        ) from error


def _record(saved: Field) -> Record:
    terms, sign = saved["terms"].texts(), saved["sign"].whole(2, least=-1)
    saved["terms"].require(len(set(terms)) == len(terms), "has a name twice")
    saved["sign"].require(sign, "is 0")
    renamed = {text: name.label() for text, name in saved["renamed"].members().items()}
    saved["renamed"].require(len(set(renamed.values())) == len(renamed), "has a name twice")
    return Record(
        terms=terms,
        kept=saved["kept"].optional(Field.texts) or [],
        renamed=renamed,
        n_rows=saved["n_rows"].whole(),
        sign=sign,
        trail=_trail(saved["path"], len(terms)),
        notes=saved["notes"].texts(),
        effect=saved["effect"].optional(_effect),
        options={name: option.value for name, option in saved["options"].members().items()},
        **{name: saved[name].text() for name in WORDS},
    )


def _trail(saved: Field, n_terms: int) -> Trail:
    def proof(part: Field) -> Proof:
        return Proof(part["bound"].optional(Field.number), part["share"].number(), _visits(part["ranking"], n_terms))

    visits = _visits(saved["visits"], n_terms)
    chosen = visits[saved["chosen"].whole(len(visits))]
    return Trail(visits, chosen, saved["reason"].text(), saved["cut_short"].truth(), saved["proof"].optional(proof))


def _visits(saved: Field, n_terms: int) -> list[Visit]:
    items, subset, visits = saved.each(), np.zeros(n_terms, dtype=bool), []
    saved.require(len(items) * n_terms <= MOST_CELLS, "is too long")
    for item in items:
        subset = subset.copy()
        subset[item["toggle"].wholes(n_terms)] ^= True
        visit = Visit(subset, Rating(*item["rating"].numbers(3).tolist()), None, item["p_value"].optional(Field.number))
        if "term" in item:
            directions = tuple(direction.one_of(("add", "drop")) for direction in item["open"].each())
            visit = visit._replace(term=item["term"].whole(n_terms), open=directions)
            visit = visit._replace(continues=item["continues"].truth())
        visits.append(visit)
    return visits


def _effect(saved: Field) -> Effect:
    ratio, rows = saved["ratio"].optional(Field.text), saved["estimates"].each()
    saved["estimates"].require(rows, "is empty")
    names = ["column", "class"] if "class" in rows[0] else ["column"]
    figures = ["estimate", "lower", "upper", "p_value", *["ratio", "ratio_lower", "ratio_upper"] * bool(ratio)]
    roles = {node: role.one_of(ROLES) for node, role in saved["roles"].members().items()}
    return Effect(
        exposure=saved["exposure"].text(),
        model=saved["model"].texts(),
        ratio=ratio,
        meaning=saved["meaning"].text(),
        estimates=[{n: row[n].label() for n in names} | {f: float(row[f].label()) for f in figures} for row in rows],
        arrows=_arrows(saved["arrows"], roles),
        roles=roles,
    )


def _arrows(saved: Field, roles: dict[str, str]) -> list[list[str]]:
    import networkx as nx

    arrows = [[end.one_of(roles) for end in arrow.each(2)] for arrow in saved.each()]
    saved.require(roles and nx.is_directed_acyclic_graph(nx.DiGraph(arrows)), "is not an acyclic graph")
    return arrows


def _section(saved: Field) -> Section:
    def grid(part: Field) -> Grid:
        columns = {header: cells.texts() for header, cells in part["columns"].members().items()}
        part.require(len(set(map(len, columns.values()))) == 1, "is not a table")
        return Grid(columns, tuple(part["left"].texts()))

    parts = [part.text() if isinstance(part.value, str) else grid(part) for part in saved["parts"].each()]
    return Section(saved["title"].text(), parts)
