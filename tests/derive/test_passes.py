"""The passes derive the conditions and the duals of the catalogue, and do not merely recall them."""

import random
import re

import pytest
import sympy

from symsvd import _catalogue, solvers
from symsvd._model.symbols import Role
from symsvd._printing.checked_printer import CheckedPrinter
from tests.helpers.derivations import PLAIN_MODELS, catalogue_derivation, derive, question_of, record_of
from tests.helpers.primal_reference import Reference

SVD = _catalogue.load("svd")[1]
BARE_SVD = SVD[: SVD.index("prove rows")]
KINDS = {
    "qp": "svm svr nu_svm one_class_svm svdd",
    "svd": "svd matrix_svd classical_svd centred_svd primal_attention self_attention zero_objective",
    "eigen": "kpca pca pls restricted_kernel_machine spectral_clustering multi_view_kpca subspace",
    "generalized-eigen": "cca",
    "linear": "regression weighted_regression classifier asymmetric_classifier "
    "multi_view multiclass multi_output multi_task coupled_errors tensor",
    "none": "no_kernel_dual",
}


def texts(entries):
    return [entry["text"] for entry in entries]


def dual(derivation):
    return texts(derivation.json()["dual"]["equations"])


def test_the_flagship_has_six_conditions_and_a_cross_kernel_dual():
    summary = catalogue_derivation("svd").json()
    assert texts(summary["kkt"]) == [
        "v = Phi' alpha",
        "w = Psi' beta",
        "alpha = gamma e",
        "beta = gamma r",
        "e = Phi w",
        "r = Psi v",
    ]
    assert dual(catalogue_derivation("svd")) == ["K beta = lambda alpha", "K' alpha = lambda beta"]
    assert (summary["dual"]["unknowns"], summary["dual"]["conditions"]) == (["alpha", "beta"], [])


@pytest.mark.parametrize("name", _catalogue.entries())
def test_every_claim_of_the_catalogue_is_as_stated(name):
    summary = catalogue_derivation(name).json()
    assert summary["claims"]
    for claim in summary["claims"]:
        assert (claim["verdict"], claim["witnessed"]) == (
            {"prove": "proved", "refute": "refuted"}[claim["stance"]],
            True,
        )


@pytest.mark.slow
@pytest.mark.parametrize("name", solvers.__all__)
def test_kinds_and_both_directions(name):
    derivation = catalogue_derivation(name)
    stationarity = record_of(derivation).stationarity
    assert name in KINDS[derivation.dual.kind].split()
    assert derivation.json()["numeric_check"] == {"passed": True, "skipped": None}
    # The dual of a program gives back the conditions for the variables. Its optimum gives the others.
    owners = record_of(derivation).scope.letters(Role.VARIABLE) if derivation.dual.kind == "qp" else stationarity.kkt
    converse = [theorem.claim.poly for theorem in stationarity.reduction.converse]
    assert converse == [stationarity.kkt[owner].fact.poly for owner in owners]
    assert not any(fact.gradient for theorem in stationarity.reduction.converse for fact in theorem.hypotheses)


@pytest.mark.slow
@pytest.mark.parametrize("name", [*PLAIN_MODELS, "subspace"])
def test_gradients_agree_with_an_independent_evaluator(name):
    derivation = catalogue_derivation(name)
    point = Reference.at_random(record_of(derivation), random.Random(name))
    stacks = (
        symbol for symbol in record_of(derivation).scope.symbols.values() if symbol.is_introduced and symbol.letter
    )
    point.definitions = {
        symbol.name: CheckedPrinter(record_of(derivation).scope).definition(symbol) for symbol in stacks
    }
    for condition in derivation.json()["kkt"]:
        claim = question_of(derivation, condition["text"]).claim
        gaps = point.gaps(claim.relation)
        slopes = point.slopes(condition["wrt"])
        assert any(slopes)
        assert gaps in (slopes, [-slope for slope in slopes])


def test_results_are_sympy_objects_with_the_right_values():
    derivation = catalogue_derivation("svd")
    assert all(isinstance(equation, sympy.Eq) for equation in (*derivation.kkt, *derivation.dual.equations))
    chance = random.Random(0)
    point = Reference.at_random(record_of(derivation), chance)
    sized = derivation.lagrangian.subs(
        {
            symbol: point.sizes[symbol.name]
            for symbol in derivation.lagrangian.atoms(sympy.Symbol)
            if symbol.name in point.sizes
        }
    )
    values = {symbol: sympy.ImmutableMatrix(point.values[symbol.name]) for symbol in sized.atoms(sympy.MatrixSymbol)}
    assert sized.xreplace(values | {sympy.Symbol("gamma"): point.values["gamma"][0][0]}).doit() == point.lagrangian()


def test_renaming_every_symbol_renames_the_result():
    names = {
        "i": "p",
        "j": "q",
        "N": "E",
        "M": "I",
        "d": "S",
        "phi": "f",
        "psi": "g",
        "Phi": "F",
        "Psi": "G",
        "x": "a",
        "z": "b",
    }
    names |= {
        "gamma": "beta",
        "w": "C",
        "v": "O",
        "e": "def",
        "r": "pi",
        "alpha": "lambda",
        "beta": "gamma",
        "K": "N",
        "lambda": "None",
        "ij": "pq",
    }
    text = re.sub(r"[A-Za-z]+", lambda word: names.get(word[0], word[0]), SVD[SVD.index("index i") :])
    derivation = derive(text)
    assert dual(derivation) == ["N gamma = None lambda", "N' lambda = None gamma"]
    assert [claim.verdict for claim in derivation.claims] == [
        claim.verdict for claim in catalogue_derivation("svd").claims
    ]
    assert derivation.solver()(N=[[3.0, 0], [0, 2]])["None"].tolist() == pytest.approx([3, 2])


def test_the_order_of_terms_and_constraints_does_not_matter():
    lines = SVD.split("\n")
    at = lines.index("subject to")
    lines[at - 1 : at + 3] = [
        "min J = gamma/2 sum_j r_j^2 - v'w + gamma/2 sum_i e_i^2",
        "s.t.",
        lines[at + 2],
        lines[at + 1],
    ]
    derivation = derive("\n".join(lines))
    assert sorted(dual(derivation)) == sorted(dual(catalogue_derivation("svd")))
    assert [claim.verdict for claim in derivation.claims] == [
        claim.verdict for claim in catalogue_derivation("svd").claims
    ]


@pytest.mark.parametrize(
    ("old", "new", "true", "false"),
    [
        ("-w'v", "-2 w'v", ["K beta = 2 lambda alpha", "J = 0"], "K beta = lambda alpha"),
        (
            "gamma/2 sum_j",
            "3 gamma/2 sum_j",
            ["K' alpha = lambda beta/3", "beta'beta = 3 alpha'alpha"],
            "alpha'alpha = beta'beta",
        ),
        ("e_i = w' phi(x_i)", "w' phi(x_i) = e_i", ["alpha = -gamma e", "K beta = -lambda alpha"], "alpha = gamma e"),
        (
            "-w'v + gamma/2 sum_i e_i^2 + gamma/2",
            "w'v - gamma/2 sum_i e_i^2 - gamma/2",
            ["alpha = -gamma e", "beta = -gamma r", "K r = lambda^2 gamma e", "K beta = lambda alpha"],
            "v = Phi' alpha",
        ),
    ],
)
def test_results_change_as_the_mathematics_says(old, new, true, false):
    derivation = derive(BARE_SVD.replace(old, new))
    assert derivation.dual.kind == "svd"
    assert [derivation.check(claim).verdict for claim in (*true, false)] == ["proved"] * len(true) + ["refuted"]


@pytest.mark.parametrize(
    ("name", "equations"),
    [
        ("kpca", ["H K H alpha = lambda alpha"]),
        ("spectral_clustering", ["V H K alpha = lambda alpha"]),
        ("matrix_svd", ["A beta = lambda alpha", "A' alpha = lambda beta"]),
        ("regression", ["(K + eye(N)/gamma) alpha + b ones(N) = y", "ones(N)' alpha = 0"]),
        (
            "cca",
            ["H K2 H beta = lambda (nu1 H K1 H + eye(N)) alpha", "H K1 H alpha = lambda (nu2 H K2 H + eye(N)) beta"],
        ),
    ],
)
def test_the_dual_is_left_as_a_person_would(name, equations):
    assert dual(catalogue_derivation(name)) == equations


def test_where_there_is_no_kernel_dual_it_says_which_variable_stays():
    assert catalogue_derivation("no_kernel_dual").dual.reason.startswith("w stays: the objective does not penalise it")


@pytest.mark.parametrize(
    ("name", "value"), [("regression", "J = 1/2 y' alpha"), ("classical_svd", "J = sigma"), ("pca", "J = 0")]
)
def test_the_stationary_value_comes_unasked(name, value):
    assert catalogue_derivation(name).json()["value"]["text"] == value


@pytest.mark.parametrize(
    "term", ["tr(A'A) + tr(B'B)", "tr(A B') + tr(A'A)", "tr(A'A) + tr(B'A) + tr(B'B)", "u'A v + tr(A'A)"]
)
def test_sums_of_traces_that_sympy_differentiates_to_zero(term):
    derivation = derive(f"data B in R^(n x m); data u in R^n; data v in R^m; variable A in R^(n x m); min J = {term}")
    point = Reference.at_random(record_of(derivation), random.Random(1))
    gaps = point.gaps(question_of(derivation, derivation.json()["kkt"][0]["text"]).claim.relation)
    assert gaps == point.slopes("A")
