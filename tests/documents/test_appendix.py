"""An appendix in the author's notation, at the length and the width that they ask for."""

import re
from pathlib import Path

import pytest

import symsvd
from symsvd import _catalogue, solvers
from symsvd._documents import document as doc
from symsvd._documents.options import Section
from tests.helpers.derivations import blocks_of, catalogue_derivation, derive
from tests.helpers.tex import compile_tex, in_two_columns, log_of, needs_tex

TYPED = r"""index i, k in 1..N
feature \phi(\mathbf{x}_i) in R^d
data y_i
assume y_i^2 = 1
parameter gamma > 0
variable \mathbf{w} in R^d
variable b, \varepsilon_i
minimize J = \frac12 \mathbf{w}^T\mathbf{w} + \frac{\gamma}{2} \sum_{i=1}^N \varepsilon_i^2
subject to \widehat\alpha_i: y_i (\mathbf{w}^T \phi(\mathbf{x}_i) + b) = 1 - \varepsilon_i
kernel K_ik = phi(x_i)' phi(x_k)
let Omega_ik = y_i y_k K_ik
prove b = b
"""
WEIGHTS = r"\mathbf{w} = \sum_{i=1}^{N} y_{i} \widehat{\alpha}_{i} \phi(\mathbf{x}_{i})"


def test_fonts_variants_accents_and_limits_are_kept():
    latex = derive(TYPED).latex()
    assert WEIGHTS in latex
    assert r"\min_{\mathbf{w}, b, \boldsymbol{\varepsilon}}\quad &J" in latex
    assert r"= 1 - \varepsilon_{i},\quad i = 1, \ldots, N. \label{" in latex
    assert "\N{MATHEMATICAL BOLD SMALL W}" in derive(TYPED).html()


def test_a_notation_line_says_the_same_for_a_plain_file():
    plain = _catalogue.load("regression")[1] + r'notation "\bm{w}, \phi, \sum_{i=1}^N \input{x}"'
    latex = derive(plain).latex()
    assert r"\boldsymbol{w} = \sum_{i=1}^{N} \alpha_{i} \phi(" in latex and r"\input" not in latex
    assert derive("parameter notation\nprove notation = notation").claims[0]


def test_a_paper_keeps_its_notation_through_its_problem_file():
    [problem] = symsvd.read(
        r"\def\w{\bm w} $$ \min_{\w, e} \w^T \w + C \sum_{i=1}^n e_i^2 "
        r"\text{ s.t. } y_i = \w^T \phi(\bm x_i) + e_i $$"
    )
    assert r"\sum_{i=1}^{n} \alpha_{i} \phi(\boldsymbol{x}_{i})" in symsvd.parse(problem.text).derive().latex()


def test_definitions_are_folded_in_after_the_kernel_that_they_use():
    shown = derive(TYPED).text()
    assert "[[Omega + eye(N)/gamma, y], [y', 0]] [alpha_hat, b] = [ones(N), 0]" in shown
    assert shown.index("K_ik = ") < shown.index("Omega_ik = ") < shown.index("sum_k Omega_ik alpha_hat_k")


def test_rows_and_columns_are_slices_that_read_back():
    derivation = derive(
        "index i in 1..n; index j in 1..m; data A in R^(n x m); let z_j = col(A, j); let x_i = row(A, i)"
    )
    assert r"A_{:,j}" in derivation.latex() and r"A_{i,:}^{\top}" in derivation.latex()
    assert (
        derivation.check("z_j = A_{:,j}")
        and derivation.check("x_i' = A_{i,:}")
        and not derivation.check("A_{i,:} x_i = 1")
    )


@pytest.mark.parametrize("name", _catalogue.entries())
def test_no_program_text_is_in_a_paper(name):
    latex = (_catalogue.folder() / f"{name}.tex").read_text(encoding="utf-8")
    body = re.sub(r"(?m)^%.*|\\(?:label|eqref|ref)\{[^}]*\}", "", latex)
    assert not re.findall(r"mathrm\{(?:row|col|inv|eye|ones|concat|normalize)\}|claim \d|numpy|[Tt]he file|\\#", body)
    assert (r"\fbox" in latex) == (name in solvers.__all__)


def test_remarks_on_the_file_are_for_a_terminal():
    derivation = derive("data a in R^n; variable u, v in R^n; min_{u} J = u'u + v'v - a'u; prove u = u")
    assert "leaves out v" in derivation.text() and "claim 1" in derivation.text()
    for document in (derivation.latex(), derivation.markdown(), derivation.html()):
        assert "leaves out" not in document and "claim 1" not in document


@needs_tex
@pytest.mark.parametrize("name", ["svd", "classifier", "svm"])
def test_the_brief_form_is_within_a_page(tmp_path, name):
    latex = catalogue_derivation(name).latex(fragment=True, brief=True, width=252)
    assert "Pages: 1\n" in log_of(tmp_path / "paper", in_two_columns(latex))
    assert f"\\label{{{name}:kkt:w}}" in latex and "K(x, " in latex
    assert len(re.findall(r"\\label\{\w+:(?:block|dual:objective)\}", latex)) == 1 and "proposition" not in latex


@needs_tex
def test_each_section_stands_alone(tmp_path):
    missing_sections = {"cca": [Section.MAPS, Section.MODEL], "svm": [Section.MAPS]}
    fragments = []
    for name, missing in missing_sections.items():
        for section in Section:
            if section not in missing:
                options = {"prefix": f"{name}{section}", "sections": [section], "width": 252}
                fragments.append(catalogue_derivation(name).latex(fragment=True, **options))
    fragments.append(derive(TYPED).latex(fragment=True, width=252))
    assert compile_tex(tmp_path / "paper", in_two_columns(*fragments)) == []


def test_an_equation_that_is_left_out_is_cited_in_full():
    assert "by w = sum_i alpha_i phi(x_i)" in catalogue_derivation("regression").text(sections=["model"])


@needs_tex
def test_a_claim_that_is_a_derived_equation_takes_its_number(tmp_path):
    probe = r"\makeatletter\typeout{Same: \expandafter\meaning\csname r@svd:claim:rows\endcsname}"
    assert "{svd:dual:alpha}" in log_of(
        tmp_path / "paper", in_two_columns(catalogue_derivation("svd").latex(fragment=True), probe)
    )
    [claim] = [block for block in blocks_of(catalogue_derivation("svd")) if getattr(block, "name", "") == "rows"]
    assert len(claim.body) == 1 and not claim.proof


@pytest.mark.slow
@pytest.mark.parametrize("name", ["cca", "svm", "primal_attention", "matrix_identities"])
def test_a_step_of_a_proof_cites_one_equation(name):
    chains = [block for block in doc.flattened(blocks_of(catalogue_derivation(name))) if isinstance(block, doc.Chain)]
    reasons = [link.reason for chain in chains for link in chain.links]
    references = [[part for part in reason if isinstance(part, doc.Ref)] for reason in reasons]
    assert max(map(len, references)) == 1


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["--sections", "proofs"], "there is no section 'proofs'"),
        (["--sections", "maps"], "nothing under maps"),
        (["--width", "8"], "from 180 to 1000"),
        (["--width", "nan"], "from 180 to 1000"),
        (["--brief", "--format", "json"], "not to JSON"),
        (["--brief", "--sizes", "N=2", "M=2", "d=1"], "no brief form"),
    ],
)
def test_options_that_cannot_be_met_are_refused(run, arguments, message):
    status, _, errors = run("derive", "svd", *arguments)
    assert status == 2 and message in errors


def test_regenerate_remembers_the_options_of_each_file(run):
    Path("m.kkt").write_text(TYPED)
    commands = {
        "m.tex": ["--brief", "--width", "252", "--fragment", "--prefix", "app", "--notation", "matrix"],
        "m.md": ["--sections", "dual", "problem"],
    }
    for file, options in commands.items():
        run("derive", "m.kkt", *options, "-o", file)
    Path("m.kkt").write_text(TYPED.replace("gamma", "nu"))
    assert run("regenerate", ".")[0] == 0
    for file, options in commands.items():
        run("derive", "m.kkt", *options, "-o", "again" + Path(file).suffix)
        assert Path(file).read_text() == Path("again" + Path(file).suffix).read_text()
        assert r"\nu" in Path(file).read_text()
    Path("m.tex").write_text(Path("m.tex").read_text().replace('"brief"', '"short"'))
    status, _, errors = run("regenerate", ".")
    assert status == 2 and "m.tex: the options on its second line are damaged" in errors


@needs_tex
def test_gradients_stacks_and_an_objective_called_l_are_typeset_truly(tmp_path):
    derivation = derive(
        r"data a in R^n; variable u in R^n; variable b; min \mathcal{L} = u'u + b^2 - a'u s.t. b = 1;"
        "prove grad(L, u) = 0; prove grad(u'u, u) = 2 u; prove [b, u] = [1, a/2]"
    )
    latex = derivation.latex(fragment=True)
    assert r"\tilde{\mathcal{L}} &= \mathcal{L} - " in latex and r"\frac{\partial \mathcal{L}}{\partial u}" in latex
    assert r"\begin{bmatrix} b \\ u \end{bmatrix}" in latex
    assert compile_tex(tmp_path / "paper", in_two_columns(latex)) == []


def test_a_name_for_a_diagonal_matrix_is_used():
    derivation = derive(_catalogue.load("classifier")[1] + "let Y = diag(y)")
    assert "[[Y K Y + eye(N)/gamma, Y ones(N)], " in derivation.text()


def test_a_claim_printed_without_its_problem_states_the_assumptions_that_it_needs():
    derivation = derive("data A in R^(n x n); assume A'A = eye(n); prove t: A'A A = A")
    assert "Whenever A'A = eye(n)," in derivation.text(sections=["results"]).replace("A' A", "A'A")


def test_a_row_is_not_declared_as_a_column():
    assert "a in R^(1 x n) and c in R^n" in derive("data a in R^(1 x n); data c in R^n; prove a c = c'a'").text()


def test_an_inverse_in_the_algorithm_takes_a_transpose():
    text = "data A in R^(n x n); data c in R^n; assume A is invertible; variable w in R^n"
    assert r"{A^{-1}}^{\top}" in derive(text + "; min J = norm(inv(A) w - c)^2 + w'w").latex()


def test_a_claim_may_have_the_name_of_one_of_the_engines_propositions():
    latex = derive("parameter c; variable w; min J = (w - c)^2; prove optimality: w^2 = c^2").latex()
    labels = re.findall(r"\\label\{(.*?)\}", latex)
    assert len(set(labels)) == len(labels)
    assert len([label for label in labels if "optimality" in label]) == 3
