"""A faulty problem is refused with the place and the cause of each fault."""

import pytest

import symsvd
from symsvd import _catalogue
from tests.helpers.derivations import derive

HEAD = (
    "index i, k in 1..N; index j in 1..M; data A in R^(N x M); data w in R^M; data u, v in R^N; "
    "data e_i; parameter gamma > 0;"
)


@pytest.mark.parametrize(
    ("statement", "column", "message"),
    [
        ("prove w'v = 0", 7, "w is in R^M and v is in R^N"),
        ("prove gamm = 1", 7, "did you mean gamma?"),
        ("prove γ + \\frac{1}{2} qq = 1", 23, "qq is not declared"),
        ("feature phi_k(x_i) in R^d", 9, "rename the index, or write phik"),
        ("prove e_j = 0", 7, "j runs over 1..M"),
        ("prove u + 1 = v", 11, "ones(N)"),
        ("prove u^2 = 1", 7, "||u||^2"),
        ("prove u/v = 1", 9, "cannot divide"),
        ("prove (u = v", 7, "never closed"),
        ("prove u = ", 10, "ends too early"),
        ("proove u = v", 1, "did you mean prove?"),
        ("data u", 6, "already declared"),
        ("prove \\hat{u} = u", 7, "u_hat is not declared"),
        ("prove A^\\top_{ji} = A_{ij}", 8, "the matrix or to its entry"),
        ("prove u^{(1)} = u", 7, "it is another name than u"),
        ("prove ||A||_2^2 = 1", 7, "Frobenius"),
        ("prove 2^3^2 = 1", 10, "needs brackets"),
        ("prove 1 000 = 0", 9, "side by side"),
        ("prove 2e+1 = 0", 7, "could be a number"),
        ("prove \\sum_{i=1}^{M} e_i = 0", 7, "declared to run to N"),
        ("prove __import__('os') = 1", 7, "not expected"),
        ("variable p > 0", 12, "uses >= or <="),
        ("variable p_i\nmin J = p_i^2", 9, "is sum_i missing?"),
        ("variable p_i\nmin J = p'p\nq: p_i = 1", 1, "write q_i"),
        ("variable p_i\nmin J = p'p\np_i = 1", 1, "starts with its multiplier"),
        (
            "let x_i = row(A, i)\nlet z_j = col(A, j)\nkernel K_ij = x_i' z_j",
            15,
            "A map C in R^(M x N) would join them",
        ),
    ],
)
def test_errors_name_the_place_and_the_cause(statement, column, message):
    text = HEAD.replace(";", "\n") + statement
    with pytest.raises(symsvd.ProblemError) as caught:
        symsvd.parse(text)
    heading, line, caret = str(caught.value).split("\n")[:3]
    last_line = text.count("\n") + 1
    assert heading.startswith(f"<text>:{last_line}:{column}: ")
    assert message in heading
    assert (line[2:], caret.index("^") - 1) == (text.split("\n")[-1], column)


def test_several_errors_are_reported_together_but_not_their_echoes():
    with pytest.raises(symsvd.ProblemError) as caught:
        derive(HEAD + "data B in R^(N x); prove B = A; prove w = v; prove gama = 1")
    assert [line.split(":")[1] for line in str(caught.value).split("\n")[::3]] == ["8", "10", "11"]


def test_a_catalogue_name_is_suggested_and_may_have_its_ending():
    with pytest.raises(symsvd.SymsvdError, match="did you mean regression"):
        symsvd.derive("regresion")
    assert _catalogue.load("svd.kkt") == _catalogue.load("svd")


@pytest.mark.parametrize(
    "line",
    [
        "feature phi(x_i) = x_i sum_{k<i} c_k c_i",
        "kernel K_ik = x_i' x_k sum_{j<k} c_j c_k",
        "data g_i; default g_i = sum_{k<i} c_k c_i",
    ],
)
def test_no_definition_takes_a_sum_over_pairs_for_a_partial_one(line):
    with pytest.raises(symsvd.ProblemError, match="ordered pairs"):
        derive(f"index i, j, k in 1..N; data c_i; data x_i in R^p; {line}")


@pytest.mark.parametrize(
    ("points", "name"), [("data x_i in R^p", "x"), ("data A in R^(N x p); let x_i = row(A, i)", "A")]
)
def test_an_abstract_map_has_no_gradient_in_its_points(points, name):
    derivation = derive(f"index i in 1..N; {points}; feature phi(x_i) in R^d; data w in R^d")
    assert derivation.check("grad(w' phi(x_i), w) = phi(x_i)").verdict == "proved"
    with pytest.raises(symsvd.ProblemError, match="no gradient in its points"):
        derivation.check(f"grad(sum_i w' phi(x_i), {name}) = 0")
