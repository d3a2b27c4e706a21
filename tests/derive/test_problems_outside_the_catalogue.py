"""Problems that the catalogue does not have, against their primal conditions."""

import random
from fractions import Fraction

import numpy as np
import pytest
import scipy.linalg

import symsvd
from symsvd import _catalogue, solvers
from symsvd._model.symbols import Role
from symsvd.kernels import RBF
from tests.helpers.derivations import derive, question_of, record_of
from tests.helpers.other_problems import DUAL_KINDS, TEXTS, derive_other_problem
from tests.helpers.primal_reference import Reference

# The primal system of these is not linear in one scalar eigenvalue.
NO_PENCIL = ("components", "two norms", "squared eigenvalue")


def dual(derivation):
    return [equation["text"] for equation in derivation.json()["dual"]["equations"]]


@pytest.mark.slow
@pytest.mark.parametrize("name", TEXTS)
def test_conditions_and_dual(name):
    derivation = derive_other_problem(name)
    summary = derivation.json()
    assert (derivation.dual.kind, summary["numeric_check"]) == (DUAL_KINDS[name], {"passed": True, "skipped": None})
    point = Reference.at_random(record_of(derivation), random.Random(name))
    for condition in summary["kkt"]:
        gaps = point.gaps(question_of(derivation, condition["text"]).claim.relation)
        assert gaps in (point.slopes(condition["wrt"]), [-slope for slope in point.slopes(condition["wrt"])])
    # What is printed can be pasted back into the file.
    pasted = derive(";".join([TEXTS[name], *summary["definitions"], *(f"prove {text}" for text in dual(derivation))]))
    allowed = {"proved", "conditional"} if derivation.dual.conditions else {"proved"}
    assert {claim.verdict for claim in pasted.claims} <= allowed
    assert derivation.latex("matrix") != derivation.latex("index")


def primal_system(point, names):
    """Compute the Hessian and the gradient at zero of the Lagrangian, by the reference evaluator."""
    rows = [row for name in names for row in point.values[name]]
    cells = [(row, column) for row in rows for column in range(len(row))]

    def gradient(unit):
        for position, (row, column) in enumerate(cells):
            row[column] = Fraction(1 if position == unit else 0)
        return np.array([slope for name in names for slope in point.slopes(name)], dtype=float)

    return np.array([gradient(n) for n in range(len(cells))]) - gradient(None), gradient(None)


@pytest.mark.slow
@pytest.mark.parametrize("name", [name for name in TEXTS if name not in NO_PENCIL])
def test_the_solver_finds_every_solution_of_the_primal_system(name):
    derivation = derive_other_problem(name)
    scope = record_of(derivation).scope
    spectral = scope.folding.spectral
    sizes = dict.fromkeys(map(str, scope.sizes), 2) | {"N": 4, "d": 4 if name == "interpolation" else 3}
    point = Reference.at_random(record_of(derivation), random.Random(0), sizes)
    free = spectral.parameter.name if spectral else None
    unknowns = [letter.name for letter in scope.letters(Role.VARIABLE, Role.MULTIPLIER) if letter.name != free]
    inputs = {key: np.array(value, dtype=float) for key, value in point.values.items() if key not in (*unknowns, free)}
    solution = derivation.solver()(**inputs)
    if spectral is None:
        hessian, slope = primal_system(point, unknowns)
        assert np.concatenate([np.ravel(solution[unknown]) for unknown in unknowns]) == pytest.approx(
            np.linalg.solve(hessian, -slope)
        )
        return
    fixed, moved = (primal_system(point, unknowns)[0] for point.values[free] in ([[0]], [[1]]))
    values = scipy.linalg.eigvals(fixed, fixed - moved)
    values = values.real[np.isfinite(values) & (abs(values.imag) < 1e-7) & (values.real > 1e-6) & (values.real < 1e5)]
    # There the biases alone solve the problem.
    spurious = [8**0.5] if name == "weighted correlation" else []
    assert sorted([*solution[free], *spurious]) == pytest.approx(sorted(values))
    for k, value in enumerate(solution[free]):
        z = np.concatenate([np.ravel(solution[unknown][..., k]) for unknown in unknowns])
        assert np.allclose((fixed + value * (moved - fixed)) @ z, 0, atol=1e-8 * abs(z).max())


@pytest.mark.parametrize(
    ("name", "equations"),
    [
        ("ridge", ["(K + eye(N)/gamma) alpha + b ones(N) = y", "ones(N)' alpha = 0"]),
        ("variance", ["H K H alpha = lambda alpha"]),
        ("singular values", ["K beta = lambda alpha", "K' alpha = lambda beta"]),
        ("centred by hand", ["H K H a = lambda a"]),
        ("a full matrix of weights", ["H V K a = lambda a"]),
        ("a bias and a trend", ["H K H a = lambda a"]),
    ],
)
def test_the_dual_is_left_as_a_person_would(name, equations):
    assert dual(derive_other_problem(name)) == equations


def test_errors_written_into_the_objective_give_the_same_model_as_a_constraint():
    x = np.linspace(0, 3, 9)
    y = np.sin(x)
    inputs = {"x": x, "y": y, "gamma": 5, "kernel": RBF()}
    solution = derive(TEXTS["ridge"] + "; model f(x) = w'phi(x) + b").solver()(**inputs)
    assert np.allclose(solution.evaluate("f", x=x + 0.1), solvers.regression(**inputs).evaluate("f", x=x + 0.1))


def test_a_named_coefficient_stands_for_its_definition_in_a_claim():
    derivation = derive_other_problem("ridge")
    claims = {
        "w = Phi' alpha": "proved",
        "J = y'alpha/2": "proved",
        "alpha = gamma y given w = 0, b = 0": "proved",
        "w = -Phi' alpha": "refuted",
        "w = Phi' alpha given b = 0": "refuted",
    }
    assert {claim: derivation.check(claim).verdict for claim in claims} == claims


def test_divisions_and_inverses_are_recorded():
    assert derive_other_problem("metric").dual.conditions == ["S is invertible"]
    assert derive_other_problem("a full matrix of weights").dual.conditions == ["ones(N)' V ones(N) != 0"]
    assert derive(_catalogue.load("regression")[1].replace("gamma > 0", "gamma")).dual.conditions == ["gamma != 0"]
    without = _catalogue.load("cca")[1].replace("assume gamma^2 != nu1 nu2", "")
    assert symsvd.parse(without).derive().dual.conditions == ["gamma^2 != nu1 nu2"]
