"""Every example in the README and the docs runs. The blocks of a page run in order, in one folder and namespace.

A block of text must be part of what the blocks before it printed.
"""

import re
from pathlib import Path
from unittest.mock import patch

import pytest
from support import run_command

from varsel.criteria.registry import CRITERIA
from varsel.models.families import FAMILIES
from varsel.search.registry import SEARCHES

ROOT = Path(__file__).parents[1]
PAGES = [ROOT / "README.md", *sorted(ROOT.glob("docs/**/*.md"))]
BLOCK = re.compile(r"^```(python|sh|text)\n(.*?)^```", re.MULTILINE | re.DOTALL)


@pytest.fixture(autouse=True)
def restored_registries():
    """Names that a page registers must not reach other tests."""
    with patch.dict(FAMILIES), patch.dict(CRITERIA), patch.dict(SEARCHES):
        yield


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.relative_to(ROOT).as_posix())
def test_examples_run(page, tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)
    text, namespace = page.read_text(encoding="utf-8"), {"__name__": "__main__"}
    for block in BLOCK.finditer(text):
        language, code = block.groups()
        if language == "python":
            # The padding makes a traceback point at the line of the page.
            exec(compile("\n" * text.count("\n", 0, block.start(2)) + code, str(page), "exec"), namespace)
            continue
        if language == "text":
            assert code in capsys.readouterr().out
            continue
        for line in code.replace("\\\n", " ").splitlines():
            if line.startswith("varsel "):
                assert run_command(re.split(r" [|>] (?=[^'\"]*$)", line)[0]) == 0, line
