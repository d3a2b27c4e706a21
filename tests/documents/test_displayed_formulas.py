"""What a document displays is what was checked, and it reads as a paper would have it."""

import random
import re
from dataclasses import replace

import pytest

import symsvd
from symsvd import _catalogue, solvers
from symsvd._api.derivation import engine_of
from symsvd._documents import document as doc
from symsvd._model.indices import Indices
from symsvd._model.symbols import new_point
from symsvd._printing.latex import TexPrinter
from symsvd._syntax import tree
from symsvd._syntax.printer import text
from tests.helpers.derivations import blocks_of, catalogue_derivation, derive, question_of, record_of
from tests.helpers.primal_reference import Reference

NOTATIONS = ("index", "matrix")


def rows_of(derivation, notation):
    displays = [block for block in doc.flattened(blocks_of(derivation, notation)) if isinstance(block, doc.Equations)]
    return [row for display in displays for row in display.rows]


def lines_of(chain):
    return [text(chain.start), *(text(link.value) for link in chain.links)]


def read_back(derivation, node):
    """Lower an equation to matrix form from its text and from its LaTeX, which must agree."""
    from_text = question_of(derivation, text(node)).goal
    from_latex = question_of(derivation, TexPrinter(record_of(derivation).scope).print(node)).goal
    assert (from_text.left, from_text.right) == (from_latex.left, from_latex.right)
    indices = Indices(record_of(derivation).scope.child())
    return indices.stacked(from_text.slack, from_text.indices, exactly=False) or from_text.slack


@pytest.mark.slow
@pytest.mark.parametrize("notation", NOTATIONS)
@pytest.mark.parametrize("name", [name for name in solvers.__all__ if name not in ("coupled_errors", "subspace")])
def test_every_derived_equation_reads_back_as_the_checked_one(name, notation):
    derivation = catalogue_derivation(name)
    stationarity = record_of(derivation).stationarity
    reduction = stationarity.reduction
    equations = list(stationarity.kkt.values())
    equations += [equation for step in stationarity.steps for equation in step.equations]
    equations += [*reduction.equations, *reduction.way_back.values(), stationarity.value]
    checked = {equation.key: equation.fact.poly for equation in equations}
    shown = [row for row in rows_of(derivation, notation) if row.key in checked]
    assert len(shown) >= len(stationarity.kkt) + len(reduction.equations)
    for row in shown:
        assert read_back(derivation, row.equation) in (checked[row.key], checked[row.key].T)
    [lagrangian] = [row.equation.right for row in rows_of(derivation, notation) if row.key == "lagrangian"]
    assert read_back(derivation, tree.Relation(lagrangian, tree.ZERO)) == stationarity.lagrangian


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
    derivation = catalogue_derivation(name)
    statements = [block for block in blocks_of(derivation, "index") if isinstance(block, doc.Assertion) and block.proof]
    judgements = engine_of(derivation).findings.judgements
    claims = {judgement.claim.name.replace("_", " "): judgement.claim for judgement in judgements}
    printer = TexPrinter(record_of(derivation).scope)
    links_checked = 0
    for statement in statements:
        given = claims[statement.name].given if statement.name in claims else None
        suffix = " given " + ", ".join(map(text, given)) if given else ""
        for chain in (block for block in statement.proof if isinstance(block, doc.Chain)):
            for link in chain.links:
                assert derivation.check(printer.print(tree.Relation(chain.start, link.value)) + suffix)
                links_checked += 1
    assert links_checked


@pytest.mark.parametrize("name", ["svd", "cca", "asymmetric_classifier", "regression"])
def test_the_block_form_is_the_dual(name):
    derivation = catalogue_derivation(name)
    point = Reference.at_random(record_of(derivation), random.Random(0))
    [block] = [row.equation for row in rows_of(derivation, "matrix") if row.key == "block"]
    equations = [
        question_of(derivation, equation["text"]).claim.relation for equation in derivation.json()["dual"]["equations"]
    ]
    assert point.gaps(block) == [gap for equation in equations for gap in point.gaps(equation)]


@pytest.mark.parametrize("notation", NOTATIONS)
def test_each_form_of_a_vector_valued_model_is_the_model(notation):
    derivation = derive(
        "index i, k in 1..N; index t in 1..m; feature phi(x_i) in R^d; data y_it; variable v_t in R^d; variable e_it;"
        "min J = tr(v'v) + tr(e'e); a_it: v_t' phi(x_i) + e_it = y_it; model f(x) = v phi(x)"
    )
    [chain] = [block for block in blocks_of(derivation, notation) if isinstance(block, doc.Chain)]
    assert len(chain.links) == 3
    training_point = tree.Name("x", ("k",))
    for link in chain.links:
        at_a_point = tree.substituted(link.value, {tree.Name("x"): training_point, new_point("x"): training_point}, {})
        assert derivation.check(f"f(x_k) = {text(at_a_point)}")


def test_the_flagship_reads_as_a_paper_would_have_it():
    latex = catalogue_derivation("svd").latex()
    for part in (
        r"\frac{\partial \mathcal{L}}{\partial w} = 0 &\;\Rightarrow\; v = \sum_{i} \alpha_{i} \varphi(x_{i})",
        r"\begin{bmatrix} 0 & K \\ K^{\top} & 0 \end{bmatrix}",
        r"K V &= U \Lambda",
        r"\sum_{j} \beta_{j} K(x, z_{j})",
    ):
        assert part in latex


def test_the_flagship_is_zero_as_on_a_blackboard():
    [proof] = [
        block.proof
        for block in blocks_of(catalogue_derivation("svd"))
        if getattr(block, "name", "") == "zero objective"
    ]
    chains = [block for block in proof if isinstance(block, doc.Chain)]
    assert [lines_of(chain) for chain in chains[:2]] == [
        ["w' v", "alpha' K beta", "lambda alpha'alpha"],
        ["alpha'alpha", "alpha' K beta/lambda", "beta'beta"],
    ]
    assert [text(block.rows[0].equation) for block in proof if isinstance(block, doc.Equations)] == [
        "gamma/2 sum_i e_i^2 = lambda/2 alpha'alpha",
        "gamma/2 sum_j r_j^2 = lambda/2 beta'beta",
    ]


@pytest.mark.parametrize("name", _catalogue.entries())
@pytest.mark.slow
def test_no_needless_signs(name):
    for notation in NOTATIONS:
        assert not re.search(r"(?<![\d.{_])1 \\cdot|\+ -|- -|\(\(\w+\)\)", catalogue_derivation(name).latex(notation))


def test_a_failed_numeric_check_is_reported(monkeypatch):
    derivation = symsvd.derive("pca")
    engine = engine_of(derivation)
    failed_check = replace(engine.numeric_check, measures={"the residual": 0.1})
    monkeypatch.setitem(vars(engine), "numeric_check", failed_check)
    assert "FAILED" in derivation.text()
    assert "The check failed" in derivation.latex()


def test_deep_nesting_is_printed_once_a_level():
    derivation = derive("data A in R^(n x n); parameter s; let X = " + "inv(A/(1 + tr(" * 15 + "A" + ")))" * 15)
    assert (
        TexPrinter(record_of(derivation).scope)
        .print(record_of(derivation).scope.symbols["X"].definition)
        .count("^{-1}")
        == 15
    )
