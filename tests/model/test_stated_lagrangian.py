"""A Lagrangian that the author states sets the multipliers' names, signs and scales, and changes nothing else."""

import numpy as np
import pytest

import symsvd
from tests.helpers.derivations import derive

RIDGE = """index i in 1..N
data x_i in R^p
data y_i
parameter c > 0
variable w in R^p
variable e_i
minimize J = w'w/2 + c/2 e'e
subject to e_i = y_i - w' x_i
"""
X = np.array([[1.0, 2], [0, 1], [3, -1]])
Y = np.array([1.0, -2, 4])


@pytest.mark.parametrize(
    ("line", "name", "multiple"),
    [
        ("", "alpha", 5),
        ("lagrangian L = J + sum_i a_i (e_i - y_i + w' x_i)", "a", -5),
        ("lagrangian L = J/2 + 3 a'(y - x w - e)", "a", 5 / 6),
        ("lagrangian L = -J + c/N sum_i mu_i (e_i - y_i + w' x_i)", "mu", 3),
    ],
)
def test_the_multiplier_follows_the_lagrangian(line, name, multiple):
    derivation = derive(RIDGE + line)
    w = np.linalg.solve(X.T @ X + np.eye(2) / 5, X.T @ Y)
    solution = derivation.solver()(x=X, y=Y, c=5)
    assert solution["w"] == pytest.approx(w)
    assert solution[name] == pytest.approx(multiple * (Y - X @ w))
    assert derivation.json()["comparison"]["passed"]


@pytest.mark.parametrize(("term", "multiple"), [("- m (u'u - 1)", 1), ("+ m (u'u - 1)/2", -2)])
def test_a_maximum_stays_the_maximum(term, multiple):
    derivation = derive(
        f"data A in R^(n x n) symmetric; variable u in R^n; maximize J = u'A u s.t. u'u = 1; lagrangian L = J {term}"
    )
    solution = derivation.solver()(A=np.diag([1.0, 5, -7]), rank=1)
    assert np.abs(solution["u"]).ravel() == pytest.approx([0, 1, 0])
    assert np.ravel(solution["m"]) == pytest.approx([5 * multiple])


def test_singular_pairs_keep_their_sign():
    head = "data A in R^(n x m); variable u in R^n; variable v in R^m; maximize J = u'A v s.t. u'u = 1, v'v = 1; "
    solution = derive(head + "lagrangian L = J + a/2 (u'u - 1) + b/2 (v'v - 1)").solver()(A=X)
    assert np.diag(solution["u"].T @ X @ solution["v"]) == pytest.approx(np.linalg.svd(X)[1])
    assert solution["a"] == pytest.approx(-np.linalg.svd(X)[1])


def test_a_scale_that_hides_the_order_of_the_solutions_is_refused():
    head = "data x in R^(N x p); parameter c > 0; variable w in R^p; variable e in R^N; max c e'e - w'w s.t. e = x w; "
    with pytest.raises(symsvd.SolverError, match="leaves the order"):
        derive(head + "lagrangian L = J - c a'(e - x w)").solver()


def test_multipliers_are_matched_in_any_order():
    derivation = derive("variable u, v; min J = u^2 + v^2 s.t. u = 1, v = 2; lagrangian L = J - q (v - 2) - p (u - 1)")
    assert derivation.check("[p, q] = [2, 4]").verdict == "proved"


def test_unlabelled_constraints_take_the_next_free_names():
    derivation = derive("variable u, v; min J = u^2 + v^2 s.t. u = 1, v = 2; parameter alpha")
    assert derivation.check("[beta, mu] = [2, 4]").verdict == "proved"


def test_a_wrong_lagrangian_is_shown_its_difference():
    with pytest.raises(symsvd.ProblemError, match=r"differs by 2 sum_i (a_i y_i|y_i a_i)"):
        derive(RIDGE + "lagrangian L = J + sum_i a_i (e_i + y_i + w' x_i)")


def test_claims_know_the_engines_lagrangian():
    derivation = derive(RIDGE)
    assert derivation.check("L = J - alpha'(e - y + x w) given c = c").verdict == "proved"
    assert derivation.check("L = J + alpha'(e - y + x w) given c = c").verdict == "refuted"


@pytest.mark.parametrize(
    ("claim", "image"),
    [("alpha = -c e", {"alpha": "-alpha"}), ("alpha = e", {"alpha": "alpha/c"}), ("alpha = y", None)],
)
def test_a_claim_for_another_sign_or_scale_says_so(claim, image):
    [judged] = derive(f"{RIDGE}prove {claim}").json()["claims"]
    assert (judged["verdict"], judged["holds_with"]) == ("refuted", image)


def test_a_table_of_multipliers_follows_the_lagrangian():
    derivation = derive(
        "index i in 1..N; index l in 1..m; data x_i in R^p; data y_il; parameter c > 0; variable w_l in R^p;"
        "variable e_il; minimize J = 1/2 sum_l w_l'w_l + c/2 sum_l sum_i e_il^2 s.t. e_il = y_il - w_l' x_i;"
        "lagrangian L = J + 2 sum_l sum_i a_il (e_il - y_il + w_l' x_i)"
    )
    targets = np.c_[Y, Y**2]
    weights = np.linalg.solve(X.T @ X + np.eye(2) / 5, X.T @ targets)
    solution = derivation.solver()(x=X, y=targets, c=5)
    assert solution["w"] == pytest.approx(weights.T)
    assert solution["a"] == pytest.approx(-5 / 2 * (targets - X @ weights))
