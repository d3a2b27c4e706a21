"""The derivation entry by entry, by SymPy alone, and its comparison with the derivation for all sizes."""

import json
from dataclasses import replace
from pathlib import Path

import pytest
import sympy

import symsvd
from symsvd._api.derivation import engine_of
from symsvd._checker.algebra import number, product
from symsvd._derive import kkt, passes
from tests.helpers.derivations import PLAIN_MODELS, catalogue_derivation, derive, record_of
from tests.helpers.other_problems import TEXTS, derive_other_problem


def test_the_svd_has_two_equations_for_alpha_and_three_for_beta(run):
    status, out, _ = run("derive", "svd", "--sizes", "N=2", "M=3", "d=2", "--format", "json")
    summary = json.loads(out)
    assert (status, len(summary["kkt"]), summary["comparison"]["skipped"]) == (0, 14, None)
    assert summary["dual"]["unknowns"] == ["alpha_1", "alpha_2", "beta_1", "beta_2", "beta_3"]

    def matrix(name, rows, cols):
        return sympy.Matrix(rows, cols, lambda row, col: sympy.Symbol(f"{name}_{row + 1}_{col + 1}"))

    def vector(name, rows):
        return sympy.Matrix([sympy.Symbol(f"{name}_{row + 1}") for row in range(rows)])

    kernel = matrix("Phi", 2, 2) * matrix("Psi", 3, 2).T
    alpha = vector("alpha", 2)
    beta = vector("beta", 3)
    value = sympy.Symbol("value")
    expected = [*(kernel * beta - value * alpha), *(kernel.T * alpha - value * beta)]
    for equation, row in zip(summary["dual"]["equations"], expected, strict=True):
        sides = equation["text"].replace("lambda", "value").replace(" + ", "+").split(" = ")
        left, right = (sympy.sympify(side.replace(" ", "*")) for side in sides)
        assert sympy.expand(left - right - row) == 0


@pytest.mark.parametrize("form", ["text", "latex", "markdown", "html"])
def test_every_format(form):
    write = getattr(catalogue_derivation("regression").at_sizes(N=2, d=1), form)
    assert "same dual" in " ".join(write().split())


@pytest.mark.parametrize("name", [*PLAIN_MODELS, "tensor", *TEXTS])
@pytest.mark.slow
def test_the_routes_agree(name):
    derivation = derive_other_problem(name) if name in TEXTS else catalogue_derivation(name)
    comparison = derivation.json()["comparison"]
    assert (comparison["passed"], comparison["skipped"]) == (True, None)


@pytest.mark.parametrize("name", ["kpca", "classifier", "pls", "matrix_svd", "primal_attention", "classical_svd"])
def test_the_routes_agree_with_symbolic_entries(name):
    derivation = catalogue_derivation(name)
    sizes = {str(size): 2 for size in record_of(derivation).scope.sizes}
    comparison = derivation.at_sizes(**sizes).json()["comparison"]
    assert (comparison["passed"], comparison["skipped"]) == (True, None)


def with_first_row(change):
    """Make a pass that replaces the sides of the dual's first row by what `change` returns."""

    def spoil(system):
        first, *rest = system.reduction.rows
        left, right = change(first, system.scope.folding)
        rows = (replace(first, left=left, right=right), *rest)
        return replace(system, reduction=replace(system.reduction, rows=rows)), []

    return spoil


def with_doubled_way_back(system):
    formulas = system.reduction.way_back
    doubled = {unknown: replace(formula, right=formula.right.scaled(2)) for unknown, formula in formulas.items()}
    return replace(system, reduction=replace(system.reduction, way_back=doubled)), []


def times_a_shift(row, folding):
    """Multiply the row by lambda - 1, which adds the eigenvalue 1 and changes nothing else."""
    shift = product(folding.spectral.letter) - number(1)
    return shift * row.left, shift * row.right


@pytest.mark.parametrize(
    ("name", "spoil"),
    [
        ("svd", with_first_row(lambda row, _: (row.left.scaled(2), row.right))),
        ("svd", with_first_row(times_a_shift)),
        ("svd", with_doubled_way_back),
        ("regression", with_first_row(lambda row, _: (row.left, -row.right))),
        ("regression", with_first_row(lambda row, _: (row.left - row.left, row.right - row.right))),
    ],
)
def test_a_spoiled_pass_is_caught(monkeypatch, run, name, spoil):
    monkeypatch.setattr(passes, "_PASSES", (*passes._PASSES, spoil))
    status, out, _ = run("derive", name)
    assert (status, "FAILED. Derived entry by entry" in out) == (1, True)
    sizes = ["N=2", "d=2", "M=3"] if name == "svd" else ["N=2", "d=2"]
    status, out, errors = run("derive", name, "--sizes", *sizes)
    assert (status, out, "disagrees" in errors) == (1, "", True)


def test_a_spoiled_lagrangian_is_caught_although_every_step_from_it_is_checked(monkeypatch):
    lagrangian_of = kkt.lagrangian_of
    monkeypatch.setattr(kkt, "lagrangian_of", lambda problem: lagrangian_of(problem) + problem.objective.poly)
    monkeypatch.setattr(kkt, "value_in_the_dual", lambda bench, _, system: next(iter(system.kkt.values())))
    comparison = engine_of(symsvd.derive("regression")).comparison
    assert comparison.disagreement == "the condition for w is not the derivative of the Lagrangian"


@pytest.mark.parametrize(
    ("sizes", "message"),
    [
        ("N=2 M=3", "d has none"),
        ("N=2 M=3 d=2 q=1", "q is no size"),
        ("N=0 M=3 d=2", "from 1 up"),
        ("N=two M=3 d=2", "whole number"),
        ("N=999999 M=3 d=2", "limit"),
    ],
)
def test_bad_sizes_are_refused(run, sizes, message):
    status, _, errors = run("derive", "svd", "--sizes", *sizes.split())
    assert (status, message in errors) == (2, True)


def test_a_matrix_of_multipliers_skips_the_comparison_of_duals():
    derivation = derive("data A, D in R^(N x N) symmetric; variable W in R^(N x N); maximize tr(W'A W D) s.t. W'W = I")
    assert "matrix of eigenvalues" in derivation.json()["comparison"]["skipped"]


@pytest.mark.parametrize("term", ["g_l e_l'e_l - w_l'w_l", "e_l'e_l - g_l w_l'w_l"])
def test_an_eigenvalue_with_an_index_is_compared(term):
    head = "index l in 1..s; data X in R^(N x p); parameter g_l > 0; variable w_l in R^p; variable e_l in R^N; "
    derivation = derive(f"{head}maximize J = sum_l ({term}) s.t. e_l = X w_l")
    assert derivation.json()["comparison"]["passed"]


@pytest.mark.parametrize("definition", ["g = 1/norm(w)", "g = inv(w w' + eye(d))", "g_i = 1/(w'x_i)", "g = 1/J"])
@pytest.mark.parametrize("problem", ["J = w'w + sum_i (1 - w'x_i)^2", "J = w'w\nsubject to w'x_i >= 1"])
def test_a_definition_that_divides_by_the_solution_leaves_the_routes_comparable(run, problem, definition):
    head = "index i in 1..N\ndata x_i in R^d\nvariable w in R^d"
    Path("margin.kkt").write_text(f"{head}\nminimize {problem}\nlet {definition}")
    status, out, _ = run("derive", "margin.kkt", "--sizes", "N=2", "d=2", "--format", "json")
    assert (status, json.loads(out)["comparison"]["skipped"]) == (0, None)
