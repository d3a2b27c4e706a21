"""Every example in the README and the docs is run."""

import doctest
import re
import shlex
from importlib.util import find_spec
from pathlib import Path

import pytest

from symsvd import _limits
from tests.helpers.paths import ROOT

PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]


def blocks(page):
    return re.findall(
        r"^```(kkt|latex|csv|console|pycon)\n(.*?)^```", page.read_text(encoding="utf-8"), re.MULTILINE | re.DOTALL
    )


@pytest.mark.parametrize("page", [page for page in PAGES if blocks(page)], ids=lambda page: page.name)
def test_examples(page, run):
    names = {}
    for language, body in blocks(page):
        if language in ("kkt", "latex", "csv"):
            Path(body.split("\n")[0][2:]).write_text(body)
        elif language == "console":
            for command, *expected in (part.splitlines() for part in body.split("$ symsvd ")[1:]):
                status, out, errors = run(*shlex.split(command))
                assert status < 2, errors
                remaining = iter(out.splitlines())
                assert all(line in remaining for line in expected if line != "..."), out
        elif "torch" not in body or find_spec("torch"):
            example, report = doctest.DocTestParser().get_doctest(body, names, page.name, None, 0), []
            assert not doctest.DocTestRunner().run(example, out=report.append, clear_globs=False).failed, "".join(
                report
            )
            names = example.globs


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_links_lead_somewhere(page):
    targets = re.findall(r"\]\(([\w./-]+)(?:#[\w-]+)?\)", page.read_text(encoding="utf-8"))
    assert [target for target in targets if not (page.parent / target).exists()] == []


def test_the_stated_limits_are_the_real_ones():
    page = (ROOT / "docs" / "limits.md").read_text(encoding="utf-8")
    for name in (
        "FILE_BYTES",
        "STATEMENT",
        "NESTING",
        "EXPONENT",
        "DIGITS",
        "EXPANSION",
        "WORD",
        "WORK",
        "WRITTEN_OUT",
        "COMPARED_UNKNOWNS",
        "UNKNOWNS",
        "INDICES",
        "COMPONENTS",
        "PAPER_BYTES",
        "PAPER_TOKENS",
        "MACRO_DEPTH",
        "INPUT_DEPTH",
    ):
        assert f"| {getattr(_limits, name):,} " in page
