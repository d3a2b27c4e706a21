"""Asking a question changes nothing."""

import dataclasses

import pytest

import symsvd
from symsvd import _catalogue
from symsvd._derive import passes
from tests.helpers.derivations import catalogue_derivation, derive, record_of

QUESTIONS = [
    "tr(eye(q)) = q",
    "sum_i exp(e_i) = sum_i cos(e_i)",
    "inv(eye(N) + diag(e)^2) e = e",
    "norm(e) sqrt(N) = 1 given e'e = 1/N",
]


def outputs(derivation):
    return (
        derivation.export(),
        derivation.certificates(),
        derivation.json(),
        derivation.latex(),
        derivation.markdown("matrix"),
        str(derivation.kkt),
        derivation.solver().__doc__,
    )


@pytest.mark.parametrize("name", ["svd", "spectral_clustering", "weighted_regression"])
@pytest.mark.slow
def test_after_any_question_every_output_is_as_before(name):
    derivation = symsvd.derive(name)
    answers = [str(derivation.check(question)) for question in QUESTIONS]
    derivation.when("inv(eye(r9) + eye(r9)) = eye(r9)")
    assert outputs(derivation) == outputs(symsvd.derive(name))
    assert answers == [str(symsvd.derive(name).check(question)) for question in QUESTIONS]
    with pytest.raises(symsvd.ProblemError, match="q is not declared"):
        derivation.check("q = q")


def test_a_claim_in_the_file_changes_neither_the_solver_nor_the_dual():
    source = _catalogue.load("spectral_clustering")[1]
    plain = derive(source)
    asking = derive(source + ";".join(f"refute {question} + 1" for question in QUESTIONS[1:2]))
    assert (plain.export(), plain.json()["dual"]) == (asking.export(), asking.json()["dual"])


def test_two_claims_never_give_one_name_to_different_stacks():
    derivation = derive("index i in 1..N; data z_i in R^p; refute sum_i exp(z_i) = 0; refute sum_i cos(z_i) = 0")
    assert derivation.json()["definitions"] == ["let S_i = exp(z_i)", "let S1_i = cos(z_i)"]


def test_a_problem_and_its_scope_cannot_be_changed():
    problem = record_of(catalogue_derivation("svd")).problem
    with pytest.raises(dataclasses.FrozenInstanceError):
        problem.objective = None
    with pytest.raises(TypeError):
        problem.scope.add(problem.scope.symbols["w"])
    with pytest.raises(TypeError):
        problem.scope.assumed = None


def test_a_pass_leaves_its_system_as_it_was(monkeypatch):
    def state(system):
        return (
            dict(system.rows),
            dict(system.solved),
            dict(system.scope.symbols),
            system.scope.folding,
            system.reduction,
        )

    def watched(run_pass):
        def run(system):
            before = state(system)
            passed = run_pass(system)
            unchanged.append(state(system) == before)
            return passed

        return run

    unchanged = []
    monkeypatch.setattr(passes, "_PASSES", tuple(map(watched, passes._PASSES)))
    assert symsvd.derive("cca").dual.kind == "generalized-eigen"
    assert unchanged == [True] * len(passes._PASSES)


def test_one_problem_can_be_derived_twice():
    problem = symsvd.parse(_catalogue.load("kpca")[1])
    assert problem.derive().json() == problem.derive().json()
