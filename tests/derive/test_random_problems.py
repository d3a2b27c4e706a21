"""Random problems against their primal stationarity systems, solved directly."""

import numpy as np
import pytest
import scipy.linalg

from tests.helpers.derivations import SCALE, derive
from tests.helpers.random_problems import RandomProblem


@pytest.mark.parametrize("seed", range(24 * SCALE))
def test_the_solver_agrees_with_the_primal_system(seed):
    problem = RandomProblem(seed)
    derivation = derive(problem.text)
    solution = derivation.solver()(**problem.inputs)
    unknowns = np.concatenate(
        [np.reshape(solution[name], (size, -1)) for name, size in problem.unknown_lengths.items()]
    )
    if problem.is_eigen:
        assert derivation.dual.kind in ("eigen", "svd")
        fixed, moved = problem.stationarity_system(0)[0], problem.stationarity_system(1)[0]
        values = scipy.linalg.eigvals(fixed - moved, fixed)
        values = values[np.isfinite(values) & (abs(values) < 1e5) & (values.real > 1e-4) & (abs(values.imag) < 1e-7)]
        assert np.allclose(solution["lambda"][solution["lambda"] > 1e-4], np.sort(values.real)[::-1], rtol=1e-6)
        assert np.allclose(
            fixed @ unknowns * solution["lambda"], (fixed - moved) @ unknowns, atol=1e-7 * abs(unknowns).max()
        )
    else:
        assert derivation.dual.kind == "linear"
        hessian, slope = problem.stationarity_system(problem.inputs[problem.gamma])
        expected = np.linalg.solve(hessian, -slope)
        assert np.allclose(unknowns[:, 0], expected, atol=1e-7 * abs(expected).max())
    assert derivation.json()["numeric_check"] == {"passed": True, "skipped": None}


@pytest.mark.parametrize("seed", range(12 * SCALE))
def test_errors_written_into_the_objective_change_nothing(seed):
    problem = RandomProblem(seed)
    first, second = derive(problem.text), derive(problem.without_constraints())
    assert second.dual.kind in ((first.dual.kind,) if first.dual.kind == "linear" else ("eigen", "svd"))
    expected, solution = (derivation.solver()(**problem.inputs) for derivation in (first, second))
    for name in ["lambda"] if problem.is_eigen else [view.weight for view in problem.views]:
        assert solution[name] == pytest.approx(expected[name])
    assert second.json()["numeric_check"] == {"passed": True, "skipped": None}


@pytest.mark.parametrize("seed", range(100, 100 + 10 * SCALE))
def test_true_claims_are_proved_and_perturbed_ones_refuted(seed):
    problem = RandomProblem(seed)
    derivation = derive(problem.text)
    view = problem.views[0]
    weights = f"diag({view.point_weights}) " if view.point_weights else ""
    slope = f"({problem.direction * view.sign * view.scale}) {problem.gamma} {weights}{view.error}"
    value = " + ".join(f"{part.target}' {part.multiplier}/2" for part in problem.views if part.target) or "0"
    assert derivation.check(f"{view.multiplier} = {slope}").verdict == "proved"
    assert derivation.check(f"J = {value}").verdict == "proved"
    assert derivation.check(f"{view.multiplier} = {slope} + ones({view.size})").verdict == "refuted"
    assert derivation.check(f"J = 1 + {value}").verdict == "refuted"
    if not problem.is_eigen:
        assert derivation.check(f"{view.multiplier} = -{slope}").verdict == "refuted"
    for equation in derivation.json()["dual"]["equations"]:
        assert derivation.check(equation["text"]).verdict == "proved"
