"""Each output format: LaTeX compiles, HTML renders, and a user's text stays text."""

import os
import re
import shutil
import subprocess
import sys
import tomllib
from concurrent.futures import ThreadPoolExecutor
from xml.etree import ElementTree

import pytest

import symsvd
from symsvd import _catalogue
from tests.helpers.derivations import catalogue_derivation, derive
from tests.helpers.other_problems import derive_other_problem
from tests.helpers.paths import ROOT
from tests.helpers.tex import compile_tex, in_two_columns, needs_tex

NOTATIONS = ("index", "matrix")
CHROMIUM = shutil.which("chromium") or shutil.which("chromium-browser")
needs_chromium = pytest.mark.skipif(not CHROMIUM, reason="Chromium is not installed")
CORE_ELEMENTS = {"math", "mi", "mn", "mo", "mtext", "mspace", "mrow", "mfrac", "msqrt", "mstyle"}
CORE_ELEMENTS |= {"mtable", "mtr", "mtd"}
CORE_ELEMENTS |= {"msub", "msup", "msubsup", "munder", "mover", "munderover"}
CORE_ATTRIBUTES = {"display", "stretchy", "fence", "form", "separator", "accent", "width", "mathvariant"}
AWKWARD = (
    'title "50% & #1 <b> \\input{x} _^~ $5 é α 漢"\nnote "<script>alert(1)</script> *a* '
    '$a^2$"\nparameter a\nprove a = a'
)


@needs_tex
@pytest.mark.parametrize("name", _catalogue.entries())
@pytest.mark.slow
def test_every_document_compiles_cleanly(tmp_path, name):
    """Compile it as an article, and in a column of a journal, where it is also set in brief and in matrices."""
    derivation = catalogue_derivation(name)
    column = [
        derivation.latex(notation, True, f"{notation}{brief}", brief=brief, width=252)
        for notation in NOTATIONS
        for brief in (False, True)
    ]
    sources = {"article": derivation.latex(), "journal": in_two_columns(*column)}
    with ThreadPoolExecutor() as pool:
        complaints = pool.map(compile_tex, [tmp_path / layout for layout in sources], sources.values())
    assert list(complaints) == [[], []]


@needs_tex
@pytest.mark.parametrize("name", ["two views that agree", "a bias and a trend", "shared bias", "centred by hand"])
def test_documents_outside_the_catalogue_compile_cleanly(tmp_path, name):
    assert compile_tex(tmp_path / "paper", derive_other_problem(name).latex()) == []


@needs_tex
def test_fragments_share_a_paper(tmp_path):
    parts = [
        catalogue_derivation(name).latex(fragment=True) for name in ("svd", "cca", "classifier", "matrix_identities")
    ]
    parts.append(
        catalogue_derivation("matrix_svd").worked(A=[[1, 2, 0], [0, 1, 2]]).latex(fragment=True, prefix="small")
    )
    preamble = (
        r"\documentclass{article}\usepackage{amsmath,amssymb,amsthm}\newtheorem{proposition}{Claim}\begin{document}"
    )
    assert compile_tex(tmp_path / "paper", "\n".join([preamble, *parts, r"\end{document}"])) == []


@needs_tex
def test_long_equations_break_and_awkward_titles_compile(tmp_path):
    terms = " + ".join(f"{n + 2} gamma sum_i (e_i - {n} y_i)^2" for n in range(25))
    long = derive(f"index i in 1..N; data y_i; parameter gamma > 0; variable e_i; min J = {terms}")
    assert compile_tex(tmp_path / "long", long.latex()) == []
    assert compile_tex(tmp_path / "title", symsvd.parse(AWKWARD).derive().latex()) == []
    assert catalogue_derivation("pca").pdf().startswith(b"%PDF")


def test_without_tex_pdf_says_so(run, monkeypatch):
    monkeypatch.setenv("PATH", "")
    status, _, message = run("derive", "pca", "-o", "pca.pdf")
    assert status == 2 and "needs pdflatex" in message
    assert os.listdir() == []


def test_text_stays_text():
    derivation = symsvd.parse(AWKWARD).derive()
    assert r"50\% \& \#1 \ensuremath{<}b\ensuremath{>} \ensuremath{\backslash}input" in derivation.latex()
    assert r"50% \& \#1 \<b\>" in derivation.markdown()
    assert r"\*a\* $`a^{2}`$" in derivation.markdown()
    assert "50% &amp; #1 &lt;b&gt;" in derivation.html()
    assert "<script" not in derivation.html()


@pytest.mark.parametrize("name", _catalogue.entries())
@pytest.mark.slow
def test_markdown_and_html_use_only_what_their_readers_know(name):
    derivation = catalogue_derivation(name)
    assert not re.search(r"\\operatorname|\\label|\\eqref|\\tag|\$\$", derivation.markdown())
    assert not re.search(r"\\[A-Za-z]|https?:|<script|<link|<img", derivation.html())
    for formula in re.findall("<math.*?</math>", derivation.html()):
        for element in ElementTree.fromstring(formula).iter():
            assert element.tag in CORE_ELEMENTS and set(element.attrib) <= CORE_ATTRIBUTES
            assert element.get("mathvariant", "normal") == "normal"


@needs_chromium
def test_html_renders_in_a_browser(tmp_path):
    probe = """<script>const m = [...document.querySelectorAll("math")], f = document.querySelector("mfrac");
    document.title = [m.length > 50, m.every(e => e.getBoundingClientRect().width > 0),
      f.children[0].getBoundingClientRect().bottom <= f.children[1].getBoundingClientRect().top,
      [...document.querySelectorAll("a")].every(a => document.querySelector(a.getAttribute("href"))),
      performance.getEntriesByType("resource").length === 0,
      document.querySelectorAll("b, merror").length === 0].join()</script>"""
    source = _catalogue.load("svd")[1].replace("SVD as a least-squares SVM", "50% & #1 <b>")
    page = tmp_path / "page.html"
    page.write_text(symsvd.parse(source).derive().html().replace("</body>", probe + "</body>"), encoding="utf-8")
    flags = (
        "--headless --disable-gpu --disable-quic --no-first-run --disable-background-networking "
        "--disable-component-update --disable-sync"
    )
    as_root = ["--no-sandbox"] if hasattr(os, "geteuid") and os.geteuid() == 0 else []
    command = [
        CHROMIUM,
        *flags.split(),
        *as_root,
        f"--user-data-dir={tmp_path / 'profile'}",
        "--dump-dom",
        page.as_uri(),
    ]
    dom = subprocess.run(command, capture_output=True, text=True, timeout=120).stdout
    assert "<title>true,true,true,true,true,true</title>" in dom
    assert "<h1>50% &amp; #1 &lt;b&gt;</h1>" in dom


def test_notebooks_display_mathematics():
    derivation = catalogue_derivation("svd")
    assert "<math" in derivation._repr_html_()
    assert r"K \beta = \lambda \alpha" in derivation.dual.equations._repr_latex_()
    assert r"\text{proved:}\quad J = 0" in derivation.check("J = 0")._repr_latex_()


def requirements_of_some_pythons():
    """List the modules that are installed only where a marker allows, such as one on Python's version."""
    project = tomllib.loads((ROOT / "pyproject.toml").read_text())["project"]
    conditional = [line for line in project["dependencies"] if ";" in line]
    return [re.match(r"\w+", line)[0] for line in conditional]


@pytest.mark.parametrize("name", ["regression", "svd", "cca"])
def test_documents_need_nothing_that_only_some_pythons_have(name, monkeypatch):
    with_everything = catalogue_derivation(name).markdown()
    for module in requirements_of_some_pythons():
        monkeypatch.setitem(sys.modules, module, None)
    assert symsvd.derive(name).markdown() == with_everything
    assert r"\mathbf{function}" in with_everything
