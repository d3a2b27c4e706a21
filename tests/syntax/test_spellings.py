"""Each spelling that people type has its right meaning, and one that has two meanings is refused.

A spelling is tested by having it proved equal to a plain one.
"""

import pytest

import symsvd
from tests.helpers.derivations import derive

ALGEBRA = r"""index i, k in 1..N
data A, B, Y, K in R^(N x N)
data C in R^(N x M)
data S in R^(2 x 2) symmetric
data x, w, \hat w, \bar{w}, w^*, w^{(1)} in R^N
data z in R^M
data y_i
parameter p, q, r, s
feature phi(u_i) in R^d
"""
REGRESSION = """index i, k in 1..N
feature phi(x_i) in R^d
data t_i
parameter c > 0
variable w in R^d
variable b, e_i
minimize J = 1/2 w'w + c/2 e'e
subject to a_i: w' phi(x_i) + b + e_i = t_i
kernel K(x_i, x_k) = phi(x_i)' phi(x_k)
model f(x) = w' phi(x) + b
"""


@pytest.fixture(scope="module")
def algebra():
    return derive(ALGEBRA)


@pytest.fixture(scope="module")
def regression():
    return derive(REGRESSION)


@pytest.mark.parametrize(
    ("written", "meant"),
    [
        (r"\begin{pmatrix} p & q \end{pmatrix} \begin{bmatrix} r \\ s \end{bmatrix}", "p r + q s"),
        (r"\left[\begin{array}{c|c} A & C \\ \hline C^T & 0 \end{array}\right] [x, z]", "concat(A x + C z, C'x)"),
        ("[[A, C]] [x, z]", "A x + C z"),
        ("[[0, 1^T], [1, K + I]] [p, x]", "concat(ones(N)'x, p ones(N) + K x + x)"),
        ("[p, x] + [0, 1]", "concat(p, x + ones(N))"),
        (r"\left< A, B \right>_F", "tr(A' B)"),
        ("S[1,2]", "col(S, 1)[2]"),
        ("YKY^T", "Y K Y'"),
        ("y_ky_i", "y_i y_k"),
        (r"p w \cdot A x", "p w' A x"),
        (r"\phi^T(u_i) \phi(u_k)", "phi(u_i)' phi(u_k)"),
        (r"\langle A, B \rangle", "tr(A' B)"),
        (r"\lVert p \lVert q \rVert x \rVert^2", "p^2 q^2 x'x"),
        (r"\mathbf 1^\top x", "ones(N)' x"),
        (r"(I - \frac{1}{N} 1 1^T) x", "x - ones(N) ones(N)' x/N"),
        ("x' 1/p w", "x'w/p"),
        ("K 1", "K ones(N)"),
        (r"\hat{w}^T \bar w + w^{*T} w^{(1)} + \vec w_i", "w_hat' w_bar + w_star' w_sup1 + w_i"),
        ("p * x.T @ w", "p x'w"),
    ],
)
def test_a_spelling_means_what_it_should(algebra, written, meant):
    assert algebra.check(f"{written} = {meant}").verdict == "proved"
    assert algebra.check(f"{written} = 2 ({meant})").verdict == "refuted"


@pytest.mark.parametrize(
    ("claim", "message"),
    [
        ("np.trace(A * B) == p", "entry by entry"),
        ("A**2 = A A", "entry by entry"),
        ("p ~= q", "could be != or a space"),
        (r"\sqrt[N]{p} = q", "square root"),
        (r"\begin{vmatrix} p & q \\ r & s \end{vmatrix} = 0", "determinant"),
        ("[[A, B], [C]] = 0", "differ in length"),
        ("[[A, C], [C, A]] = 0", "its place takes"),
        ("tr(I) = N", "nothing here gives the size"),
        ("p/qr = 1", "how much of this divides"),
        (r"\frac{1}{2} {p + q} r = 1", "does not show these braces"),
        (r"w \cdot A = 0", "takes two vectors"),
        (r"x \times w = 0", "cross product"),
        (r"\langle A, C \rangle = 0", "no inner product"),
        (r"p = q \qquad (4)", "does not multiply"),
        ("p = q    (4)", "number of an equation"),
        (r"[p \; -q] [p \; -q]^T = 0", "could part two entries"),
        ("[0, 1] [0, 1]' = K", "cannot compare"),
        (r"\begin{bmatrix} A \quad B \end{bmatrix} = A B", "could part two entries"),
        ("phi(u_1) = 0", "u_1 is not declared"),
        ("11^T = A", "a number has no transpose"),
    ],
)
def test_what_has_no_one_meaning_is_refused(algebra, claim, message):
    with pytest.raises(symsvd.ProblemError, match=message):
        algebra.check(claim)


def test_a_word_with_two_readings_is_refused():
    with pytest.raises(symsvd.ProblemError, match=r"could be .*: add spaces"):
        derive("parameter a, b, c, ab, bc").check("abc = 1")


@pytest.mark.parametrize("gap", [r"\quad", "&&", ",", r"\\", "and"])
def test_relations_on_one_line_stay_apart(gap):
    derivation = derive("parameter a, b")
    assert derivation.check(f"a + b = 3 given a = 1 {gap} b = 2").verdict == "proved"
    assert derivation.check(f"a + b = 4 given a = 1 {gap} b = 2").verdict == "refuted"


def test_a_block_equation_is_refuted_in_its_block(regression):
    system = r"\begin{bmatrix} 0 & 1^T \\ 1 & %s \end{bmatrix} \begin{bmatrix} b \\ a \end{bmatrix} = [0, t]"
    assert regression.check(system % "K + I/c").verdict == "proved"
    assert regression.check(system % "K").counterexample["block"] == [2]


def test_claims_at_a_new_point(regression):
    assert regression.check("f(x) = sum_i a_i K(x, x_i) + b").verdict == "proved"
    assert regression.check("K(x, z) = K(z, x)").verdict == "proved"
    assert regression.check("f(x) = sum_i a_i K(x, x_i)").verdict == "refuted"
    assert regression.check("f(x) = f(z)").verdict == "refuted"


def test_the_objective_with_its_variables_is_no_product():
    derivation = derive(r"variable b; minimize \min_b J(b) = (b - 2)^2 + 3")
    assert derivation.check("J(b) = 3").verdict == "proved"
    assert derivation.check("J(b) = 6").verdict == "refuted"
    with pytest.raises(symsvd.ProblemError, match="another point"):
        derivation.check("J(0) = 0")


def test_a_block_system_goes_on_over_its_lines():
    derivation = derive(
        "parameter p, q; prove \\begin{bmatrix} p & q \\end{bmatrix};\\begin{bmatrix} 1 \\\\ 1 \\end{bmatrix}; = p + q"
    )
    assert derivation.claims[0].verdict == "proved"


def test_assuming_adds_to_the_conditions_and_given_replaces_them(regression):
    assert regression.check("w = 0 assuming e = 0").verdict == "proved"
    assert regression.check("w = 0 given e = 0").verdict == "refuted"


@pytest.mark.parametrize(
    "head",
    [r"\min_u", r"\underset{u}{\min}", r"\underset u{\min}", r"\arg\min_{u \in R^n}", r"\operatorname*{argmin}_{u}"],
)
def test_each_spelling_of_min_starts_an_objective(head):
    derivation = derive(f"data t in R^n; variable u in R^n; {head} 1/2 u'u - t'u")
    assert derivation.check("u = t").verdict == "proved"


@pytest.mark.parametrize(
    "problem",
    [
        r"\min_{u : 1^T u = 0} ||u - t||^2",
        r"\min_u ||u - t||^2 \quad \text{s.t.} \quad \mathbf 1^\top u = 0",
        "min ||u - t||^2; subject to; sum_i u_i = 0",
    ],
)
def test_no_constraint_is_dropped(problem):
    derivation = derive(f"index i in 1..n; data t in R^n; variable u in R^n; {problem}")
    assert derivation.solver()(t=[1, 2, 6])["u"] == pytest.approx([-2, -1, 3])


def test_a_variable_that_the_list_leaves_out_is_reported(run, tmp_path):
    (tmp_path / "p.kkt").write_text("variable u, v\n\\min_u (u - 1)^2 + (v - u)^2\nprove v = 1")
    for command in ("check", "derive"):
        status, output, _ = run(command, "p.kkt")
        assert status == 0
        assert "leaves out v, which stays a variable" in output


def test_marked_names_are_typeset_with_their_marks():
    derivation = derive(r"data \hat w, w^* in R^n; prove \hat w' w^* = {w^*}' \hat{w}")
    assert derivation.json()["claims"][0]["latex"] == r"\hat{w}^{\top} {w^{*}} = {w^{*}}^{\top} \hat{w}"


def test_an_objective_without_a_name_takes_a_free_one():
    derivation = derive("parameter J, J0 > 0; variable w; minimize J w^2 - 2 J0 w")
    assert derivation.solver()(J=2, J0=6)["w"] == pytest.approx(3)
