"""The README, the changelog and the docs: every example runs, every link resolves, and the stated limits are real."""

import doctest
import re
import shlex
from importlib.util import find_spec
from pathlib import Path

import pytest

from symsvd import _limits
from tests.helpers.paths import ROOT

PAGES = [ROOT / "README.md", ROOT / "CHANGELOG.md", *sorted((ROOT / "docs").glob("*.md"))]
CODE_BLOCK = re.compile(r"^```(\w*)\n(.*?)^```", re.MULTILINE | re.DOTALL)
FILE_LANGUAGES = ("kkt", "latex", "csv")
EXAMPLE_LANGUAGES = (*FILE_LANGUAGES, "console", "pycon")
BAD_INPUT_STATUS = 2


def examples(page):
    """Return the language and the body of each code block that is a file, a command or a Python session."""
    blocks = CODE_BLOCK.findall(page.read_text(encoding="utf-8"))
    return [(language, body) for language, body in blocks if language in EXAMPLE_LANGUAGES]


def save_file(body):
    """Write an example file under the name in its first line, which is a comment such as `# ridge.kkt`."""
    comment = body.splitlines()[0]
    Path(comment.lstrip("#% ")).write_text(body, encoding="utf-8")


def check_commands(body, run):
    """Run each command, and check that it prints the lines shown, in that order. It may print others between them."""
    for transcript in body.split("$ symsvd ")[1:]:
        command, *expected_lines = transcript.splitlines()
        status, output, errors = run(*shlex.split(command))
        assert status < BAD_INPUT_STATUS, errors
        remaining_lines = iter(output.splitlines())
        assert all(line in remaining_lines for line in expected_lines if line != "..."), output


def check_python_session(body, namespace, page):
    """Run a doctest in the namespace of the page's earlier sessions, and return the namespace that it leaves."""
    session = doctest.DocTestParser().get_doctest(body, namespace, page.name, None, 0)
    report = []
    outcome = doctest.DocTestRunner().run(session, out=report.append, clear_globs=False)
    assert not outcome.failed, "".join(report)
    return session.globs


@pytest.mark.parametrize("page", [page for page in PAGES if examples(page)], ids=lambda page: page.name)
def test_examples(page, run):
    namespace = {}
    for language, body in examples(page):
        if language in FILE_LANGUAGES:
            save_file(body)
        elif language == "console":
            check_commands(body, run)
        elif "torch" not in body or find_spec("torch"):
            namespace = check_python_session(body, namespace, page)


def prose(page):
    """Return the text of a page without its code blocks."""
    return CODE_BLOCK.sub("", page.read_text(encoding="utf-8"))


def anchors(page):
    """Return the anchors that GitHub makes of a page's headings: lower case, no punctuation, hyphens for spaces."""
    headings = re.findall(r"^#+ (.+)$", prose(page), re.MULTILINE)
    return {re.sub(r"[^\w -]", "", heading.lower()).replace(" ", "-") for heading in headings}


def link_resolves(link, page):
    path, _, anchor = link.partition("#")
    target = page.parent / path if path else page
    if not target.exists():
        return False
    return not anchor or anchor in anchors(target)


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_relative_links_and_their_anchors_resolve(page):
    relative_links = re.findall(r"\]\(([\w./#-]+)\)", prose(page))
    assert [link for link in relative_links if not link_resolves(link, page)] == []


def test_the_stated_limits_are_the_real_ones():
    page = (ROOT / "docs" / "limits.md").read_text(encoding="utf-8")
    for name in (
        "FILE_CHARACTERS",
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
