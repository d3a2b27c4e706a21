"""Documents: what they display is what was checked, they compile, and text stays text."""

import os
import random
import re
import shutil
import subprocess
import sys
import tomllib
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace
from xml.etree import ElementTree

import numpy as np
import pytest
import scipy.linalg

import symsvd
from symsvd import _catalogue, solvers
from symsvd._api.derivation import engine_of
from symsvd._checker.spaces import Space
from symsvd._codegen.numeric_check import _random_inputs
from symsvd._documents import document as doc
from symsvd._documents.typesetting.algorithm_latex import typeset_function
from symsvd._model.indices import Indices
from symsvd._model.symbols import new_point
from symsvd._printing.latex import TexPrinter
from symsvd._syntax import tree
from symsvd._syntax.printer import text
from tests.helpers.derivations import PLAIN_MODELS, asked, blocks_of, derive, derived, record
from tests.helpers.other_problems import unseen
from tests.helpers.paths import ROOT
from tests.helpers.primal_reference import Reference
from tests.helpers.tex import compile_tex, in_two_columns, needs_tex

NOTATIONS = ("index", "matrix")
CHROMIUM = shutil.which("chromium") or shutil.which("chromium-browser")
needs_chromium = pytest.mark.skipif(not CHROMIUM, reason="Chromium is not installed")
CORE_ELEMENTS = {
    "math",
    "mi",
    "mn",
    "mo",
    "mtext",
    "mspace",
    "mrow",
    "mfrac",
    "msqrt",
    "mstyle",
    "mtable",
    "mtr",
    "mtd",
}
CORE_ELEMENTS |= {"msub", "msup", "msubsup", "munder", "mover", "munderover"}
CORE_ATTRIBUTES = {"display", "stretchy", "fence", "form", "separator", "accent", "width", "mathvariant"}
AWKWARD = (
    'title "50% & #1 <b> \\input{x} _^~ $5 é α 漢"\nnote "<script>alert(1)</script> *a* '
    '$a^2$"\nparameter a\nprove a = a'
)


def rows_of(d, notation):
    blocks = doc.flattened(blocks_of(d, notation))
    return [row for block in blocks if isinstance(block, doc.Equations) for row in block.rows]


def read_back(d, node):
    """The equation in matrix form, from its text and from its LaTeX, which must agree."""
    printed = (text(node), TexPrinter(record(d).scope).print(node))
    found = [asked(d, own).goal for own in printed]
    assert (found[0].left, found[0].right) == (found[1].left, found[1].right)
    indices = Indices(record(d).scope.child())
    return indices.stacked(found[0].slack, found[0].indices, exactly=False) or found[0].slack


@pytest.mark.slow
@pytest.mark.parametrize("notation", NOTATIONS)
@pytest.mark.parametrize("name", [name for name in solvers.__all__ if name not in ("coupled_errors", "subspace")])
def test_every_derived_equation_reads_back_as_the_checked_one(name, notation):
    d = derived(name)
    found = record(d).stationarity
    equations = [*found.kkt.values(), *(e for step in found.steps for e in step.equations), *found.reduction.equations]
    checked = {e.key: e.fact.poly for e in (*equations, *found.reduction.way_back.values(), found.value)}
    shown = [row for row in rows_of(d, notation) if row.key in checked]
    assert len(shown) >= len(found.kkt) + len(found.reduction.equations)
    for row in shown:
        assert read_back(d, row.equation) in (checked[row.key], checked[row.key].T)
    [lagrangian] = [row.equation.right for row in rows_of(d, notation) if row.key == "lagrangian"]
    assert read_back(d, tree.Relation(lagrangian, tree.ZERO)) == found.lagrangian


@pytest.mark.slow
@pytest.mark.parametrize(
    "name",
    [
        "svd",
        "regression",
        "cca",
        "primal_attention",
        "compatibility",
        "spectral_clustering",
        "asymmetric_classifier",
        "multiclass",
    ],
)
def test_every_link_of_a_printed_proof_holds(name):
    d, count = derived(name), 0
    statements = [b for b in blocks_of(d, "index") if isinstance(b, doc.Assertion) and b.proof]
    claims = {j.claim.name.replace("_", " "): j.claim for j in engine_of(d).findings.judgements}
    for statement in statements:
        given = claims[statement.name].given if statement.name in claims else None
        suffix = " given " + ", ".join(map(text, given)) if given else ""
        for chain in (block for block in statement.proof if isinstance(block, doc.Chain)):
            for value, _ in chain.links:
                count += 1
                assert d.check(TexPrinter(record(d).scope).print(tree.Relation(chain.start, value)) + suffix)
    assert count


@pytest.mark.parametrize("name", ["svd", "cca", "asymmetric_classifier", "regression"])
def test_the_block_form_is_the_dual(name):
    d = derived(name)
    point = Reference.at_random(record(d), random.Random(0))
    [block] = [row.equation for row in rows_of(d, "matrix") if row.key == "block"]
    equations = [asked(d, e["text"]).claim.relation for e in d.json()["dual"]["equations"]]
    assert point.gaps(block) == [gap for equation in equations for gap in point.gaps(equation)]


@pytest.mark.parametrize("notation", NOTATIONS)
def test_each_form_of_a_vector_valued_model_is_the_model(notation):
    d = derive(
        "index i, k in 1..N; index t in 1..m; feature phi(x_i) in R^d; data y_it; variable v_t in R^d; variable e_it;"
        "min J = tr(v'v) + tr(e'e); a_it: v_t' phi(x_i) + e_it = y_it; model f(x) = v phi(x)"
    )
    [chain] = [block for block in blocks_of(d, notation) if isinstance(block, doc.Chain)]
    assert len(chain.links) == 3
    for form, _ in chain.links:
        at_a_point = tree.substituted(
            form, {tree.Name("x"): tree.Name("x", ("k",)), new_point("x"): tree.Name("x", ("k",))}, {}
        )
        assert d.check(f"f(x_k) = {text(at_a_point)}")


def test_the_flagship_reads_as_a_paper_would_have_it():
    latex = derived("svd").latex()
    for part in (
        r"\frac{\partial \mathcal{L}}{\partial w} = 0 &\;\Rightarrow\; v = \sum_{i} \alpha_{i} \varphi(x_{i})",
        r"\begin{bmatrix} 0 & K \\ K^{\top} & 0 \end{bmatrix}",
        r"K V &= U \Lambda",
        r"\sum_{j} \beta_{j} K(x, z_{j})",
    ):
        assert part in latex


def test_the_flagship_is_zero_as_on_a_blackboard():
    [proof] = [b.proof for b in blocks_of(derived("svd")) if getattr(b, "name", "") == "zero objective"]
    chains = [[own.start, *(value for value, _ in own.links)] for own in proof if isinstance(own, doc.Chain)]
    assert [list(map(text, own)) for own in chains[:2]] == [
        ["w' v", "alpha' K beta", "lambda alpha'alpha"],
        ["alpha'alpha", "alpha' K beta/lambda", "beta'beta"],
    ]
    assert [text(own.rows[0].equation) for own in proof if isinstance(own, doc.Equations)] == [
        "gamma/2 sum_i e_i^2 = lambda/2 alpha'alpha",
        "gamma/2 sum_j r_j^2 = lambda/2 beta'beta",
    ]


@pytest.mark.parametrize("name", _catalogue.entries())
@pytest.mark.slow
def test_no_needless_signs(name):
    for notation in NOTATIONS:
        assert not re.search(r"(?<![\d.{_])1 \\cdot|\+ -|- -|\(\(\w+\)\)", derived(name).latex(notation))


@needs_tex
@pytest.mark.parametrize("name", _catalogue.entries())
@pytest.mark.slow
def test_every_document_compiles_cleanly(tmp_path, name):
    """As an article, and in a column of a journal, where it is also set in brief and in matrices."""
    d = derived(name)
    column = [
        d.latex(own, True, f"{own}{brief}", brief=brief, width=252) for own in NOTATIONS for brief in (False, True)
    ]
    sources = {"article": d.latex(), "journal": in_two_columns(*column)}
    with ThreadPoolExecutor() as pool:
        assert list(pool.map(lambda own: compile_tex(tmp_path / own, sources[own]), sources)) == [[], []]


@needs_tex
@pytest.mark.parametrize("name", ["two views that agree", "a bias and a trend", "shared bias", "centred by hand"])
def test_documents_outside_the_catalogue_compile_cleanly(tmp_path, name):
    assert compile_tex(tmp_path / "paper", unseen(name).latex()) == []


@needs_tex
def test_fragments_share_a_paper(tmp_path):
    parts = [derived(name).latex(fragment=True) for name in ("svd", "cca", "classifier", "matrix_identities")]
    parts.append(derived("matrix_svd").worked(A=[[1, 2, 0], [0, 1, 2]]).latex(fragment=True, prefix="small"))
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
    assert derived("pca").pdf().startswith(b"%PDF")


def test_without_tex_pdf_says_so(run, monkeypatch):
    monkeypatch.setenv("PATH", "")
    status, _, message = run("derive", "pca", "-o", "pca.pdf")
    assert (status, "needs pdflatex" in message, os.listdir()) == (2, True, [])


def test_text_stays_text():
    d = symsvd.parse(AWKWARD).derive()
    assert r"50\% \& \#1 \ensuremath{<}b\ensuremath{>} \ensuremath{\backslash}input" in d.latex()
    assert r"50% \& \#1 \<b\>" in d.markdown()
    assert r"\*a\* $`a^{2}`$" in d.markdown()
    assert "50% &amp; #1 &lt;b&gt;" in d.html()
    assert "<script" not in d.html()


@pytest.mark.parametrize("name", _catalogue.entries())
@pytest.mark.slow
def test_markdown_and_html_use_only_what_their_readers_know(name):
    d = derived(name)
    assert not re.search(r"\\operatorname|\\label|\\eqref|\\tag|\$\$", d.markdown())
    assert not re.search(r"\\[A-Za-z]|https?:|<script|<link|<img", d.html())
    for formula in re.findall("<math.*?</math>", d.html()):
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
    as_root = ["--no-sandbox"] * (hasattr(os, "geteuid") and os.geteuid() == 0)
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
    d = derived("svd")
    assert "<math" in d._repr_html_()
    assert r"K \beta = \lambda \alpha" in d.dual.equations._repr_latex_()
    assert r"\text{proved:}\quad J = 0" in d.check("J = 0")._repr_latex_()


class Blocks:
    """A block matrix in which 0 stands for a block of zeros."""

    def __init__(self, rows):
        self.heights = [max(len(np.atleast_2d(block)) for block in row) for row in rows]
        self.rows = rows

    def dense(self, heights, widths):
        return np.block(
            [
                [np.broadcast_to(b, (h, w)) for b, w in zip(row, widths, strict=True)]
                for row, h in zip(self.rows, heights, strict=True)
            ]
        )


def blocks(value):
    return value if isinstance(value, Blocks) else Blocks([[value]])


def solve(a, r):
    sizes = blocks(a).heights
    return np.split(np.linalg.solve(blocks(a).dense(sizes, sizes), blocks(r).dense(sizes, [1])), np.cumsum(sizes)[:-1])


def eigenpair(*arguments):
    *pencil, k = arguments
    sizes = blocks(pencil[0]).heights
    values, vectors = scipy.linalg.eig(*(blocks(own).dense(sizes, sizes) for own in pencil))
    at = np.argsort(-values.real)[k - 1]
    return values[at].real, *np.split(vectors[:, [at]].real, np.cumsum(sizes)[:-1])


def triplet(a, k):
    u, values, vt = np.linalg.svd(a)
    return values[k - 1], u[:, [k - 1]], vt[[k - 1]].T


def kernels_of(name, inputs):
    if name == "primal_attention":
        return {"K": inputs["Phi_q"] @ inputs["F"].T @ inputs["F"] @ inputs["Phi_k"].T}
    if name == "self_attention":
        return {"K": inputs["x"] @ inputs["W_q"].T @ inputs["W_k"] @ inputs["x"].T}
    phi = inputs.get("Phi", np.eye(1))
    psi = inputs.get("Psi", phi)
    return {"K1": phi @ phi.T, "K2": psi @ psi.T, "K": phi @ psi.T if phi.shape[1] == psi.shape[1] else None}


@pytest.mark.parametrize("name", [name for name in PLAIN_MODELS if "xi_i >= 0" not in _catalogue.load(name)[1]])
def test_the_algorithm_box_computes_what_the_solver_does(name):
    d, solver = derived(name), getattr(solvers, name)
    [box] = [block for block in blocks_of(d, "index") if isinstance(block, doc.Algorithm)]
    namespace = {"array": Blocks, "solve": solve, "eigenpair": eigenpair, "triplet": triplet, "transpose": np.transpose}
    namespace |= {"ones": lambda n: np.ones((n, 1)), "eye": np.eye, "diag": np.diagflat, "inv": np.linalg.inv}
    exec(box.source, namespace)
    sizes = {"N": 9, "M": 8, "d": 4, "p": 3, "n": 5}
    inputs = list(
        _random_inputs(
            engine_of(d).plan, {Space.named(n): sizes[n] for n in sizes if n in engine_of(d).plan.known}, record(d)
        )
    )[1]
    inputs = {
        n: value.item() if np.size(value) == 1 and not isinstance(value, int) else value for n, value in inputs.items()
    }
    wanted = namespace["solver"].__code__.co_varnames[: namespace["solver"].__code__.co_argcount]
    results = namespace["solver"](*((kernels_of(name, inputs) | inputs | {"k": 2})[own] for own in wanted))
    found = dict(
        zip(box.source.split("return ")[1].strip().replace("lambda_", "lambda").split(", "), results, strict=True)
    )
    expected, first = solver(**inputs), d.dual.unknowns[0]
    if d.dual.kind in ("linear", "none"):
        assert all(np.allclose(np.ravel(found[n]), expected[n]) for n in found)
        return
    scale = expected[first][:, 1] @ found[first][:, 0] / np.sum(found[first] ** 2)
    assert all(np.allclose(np.ravel(v) * (scale if np.ndim(v) else 1), expected[n][..., 1]) for n, v in found.items())


@pytest.mark.parametrize(
    ("code", "latex"),
    [
        ("-1 / (a) * transpose(B) @ c", r"\frac{-1}{a} \, B^{\top} \, c"),
        ("- a * (B @ c) - (a + 2) * c", r"-a \, B \, c - (a + 2) \, c"),
        ("a - (c - a) + (-a)", "a - (c - a) + (-a)"),
        ("(a + c) ** 2 * inv(B + B) @ transpose(P)", r"(a + c)^{2} \, (B + B)^{-1} \, {B^{+}}^{\top}"),
        ("(1 / a) ** 2 * (-c)", r"(\frac{1}{a})^{2} \, (-c)"),
        ("sqrt(pinv(B @ B)) * trace(B)", r"\sqrt{(B \, B)^{+}} \, \mathrm{trace} (B)"),
    ],
)
def test_the_box_brackets_what_its_code_does(code, latex):
    names = {"a": "a", "B": "B", "c": "c", "P": "B^{+}"}
    assert typeset_function(f"def solver(a):\n    return {code}", names)[1] == rf"\mathbf{{return}} \ {latex}"


def requirements_of_some_pythons():
    """List the modules that are installed only where a marker allows, such as one on Python's version."""
    project = tomllib.loads((ROOT / "pyproject.toml").read_text())["project"]
    conditional = [line for line in project["dependencies"] if ";" in line]
    return [re.match(r"\w+", line)[0] for line in conditional]


@pytest.mark.parametrize("name", ["regression", "svd", "cca"])
def test_documents_need_nothing_that_only_some_pythons_have(name, monkeypatch):
    with_everything = derived(name).markdown()
    for module in requirements_of_some_pythons():
        monkeypatch.setitem(sys.modules, module, None)
    assert symsvd.derive(name).markdown() == with_everything
    assert r"\mathbf{function}" in with_everything


def test_a_failed_numeric_check_is_reported(monkeypatch):
    d = symsvd.derive("pca")
    monkeypatch.setitem(
        vars(engine_of(d)), "numeric_check", replace(engine_of(d).numeric_check, measures={"the residual": 0.1})
    )
    assert "FAILED" in d.text()
    assert "The check failed" in d.latex()


def test_deep_nesting_is_printed_once_a_level():
    d = derive("data A in R^(n x n); parameter s; let X = " + "inv(A/(1 + tr(" * 15 + "A" + ")))" * 15)
    assert TexPrinter(record(d).scope).print(record(d).scope.symbols["X"].definition).count("^{-1}") == 15
