"""Reading inequalities, deriving their duals, and deciding claims about order."""

import json
from dataclasses import replace
from fractions import Fraction

import numpy as np
import pytest

import symsvd
from symsvd._checker.algebra import Poly, identity, number, product
from symsvd._checker.certificate import Rejected, check
from symsvd._checker.facts import Fact, Term
from symsvd._checker.letters import Kind, letter
from symsvd._checker.order import Known, Order, Pairing, Square
from symsvd._checker.signs import Signs
from symsvd._checker.spaces import Space
from tests.helpers.derivations import catalogue_derivation, derive

ALGEBRA = derive(
    "index i, k in 1..N; data a, b in R^N; data A in R^(N x N); data P, Q in R^(N x N) symmetric;"
    "data X in R^(N x d); data s, t, r; data g_i >= 0; parameter nu > 0"
)
SEMIDEFINITE = "is positive semidefinite"


@pytest.mark.parametrize(
    ("true", "false"),
    [
        ("2 a'b <= a'a/nu + nu b'b", "2 a'b <= a'a + nu b'b"),
        ("(a'b)^2 <= (a'a)(b'b)", "(a'b)^2 < (a'a)(b'b)"),
        ("||a + b|| <= ||a|| + ||b||", "||a|| <= ||a + b||"),
        ("s^2 + t^2 + r^2 >= s t + t r + r s", "s^2 + t^2 >= 2.001 s t"),
        ("s^2 - s + 1 > 0", "s^2 > 0"),
        ("1/(1 + nu) < 1", "1/nu < 1"),
        ("tr(A A) <= tr(A'A)", "tr(A A) >= 0"),
        ("sum_i g_i (a_i - b_i)^2 >= 0", "sum_i g_i a_i >= 0"),
        ("s^2 <= s given 0 <= s <= 1", "s^2 <= s given s >= 0"),
        ("s = t given s <= t, t <= s", "s = t given s <= t"),
        ("a_i <= sum_k a_k given a >= 0", "a <= 1 given a >= 0"),
        ("A a >= 0 given A >= 0, a >= 0", "a'P a >= 0 given P >= 0"),
        ("X X' + nu I is positive definite", "X X' is positive definite"),
        (f"I - 1 1'/N {SEMIDEFINITE}", "X X' + I > 0"),
        (
            f"tr(P Q) >= 0 given P {SEMIDEFINITE}, Q {SEMIDEFINITE}",
            f"P Q {SEMIDEFINITE} given P {SEMIDEFINITE}, Q {SEMIDEFINITE}",
        ),
        ("inv(P) is positive definite given P is positive definite", f"inv(P) {SEMIDEFINITE}"),
        (f"A = A' given A {SEMIDEFINITE}", f"A >= 0 given A {SEMIDEFINITE}"),
        ("|s + t| <= |s| + |t|", "|s + t| = |s| + |t|"),
        ("max(s, t) >= min(s, t)", "max(s, t) > min(s, t)"),
        ("norm(a, 1) >= sum_i a_i", "norm(a, 1) <= norm(a)"),
        ("exp(s) > s", "exp(s) > 1 + s"),
        ("sin(s) <= 1", "tanh(s) <= 1/2"),
    ],
)
def test_each_inequality_beside_its_false_twin(true, false):
    assert ALGEBRA.check(true).verdict == "proved"
    assert ALGEBRA.check("refute " + false).verdict == "refuted"


def test_a_matrix_that_is_not_semidefinite_comes_with_a_direction():
    example = ALGEBRA.check(f"P {SEMIDEFINITE} given P >= 0").counterexample
    matrix, z = (np.vectorize(Fraction)(example[key]) for key in ("left", "direction"))
    assert z @ matrix @ z < 0 <= matrix.min()


def test_a_proof_names_its_square():
    assert "norm(a - b)^2" in derive("data a, b in R^n; prove 2 a'b <= a'a + b'b").text()


def test_the_checker_takes_no_wrong_sign():
    n = Space.named("n")
    a, m, c = product(letter("a", n)), product(letter("M", n, n, Kind.SYMMETRIC)), product(letter("c"))
    zero = number(0)
    eye = Known(identity(n))
    entries, form, scalar = (
        Fact("", value, Poly(*value.shape), order=order)
        for value, order in [(m, Order.AT_LEAST), (m, Order.SEMIDEFINITE), (c, Order.AT_LEAST)]
    )
    good = Fact("", a.T * m * a, zero, (), order=Order.AT_LEAST, parts=((Square(a, Known(m, form)),),))
    assert check(good, Signs()).hypotheses == (form,)
    for spoiled in [
        replace(good, order=Order.GREATER),
        replace(good, parts=((Square(a, Known(m, entries)),),)),
        replace(good, parts=((Square(a, Known(m)),),)),
        replace(good, left=-good.left, parts=((Square(a, Known(-m, form)),),)),
        replace(good, left=-good.left, scale=(Known(number(-1)),)),
        replace(good, left=-good.left, scale=(Known(zero),), parts=()),
        replace(good, order=Order.EQUAL),
        replace(entries, terms=(), parts=((Known(m, form),),)),
        Fact("", a * a.T, Poly(n, n), (), order=Order.AT_LEAST, parts=((Square(a.T, Known(number(1))),),)),
        Fact("", m * m * m, Poly(n, n), (), order=Order.SEMIDEFINITE, parts=((Known(m, entries),) * 3,)),
        Fact("", (m * m).trace(), zero, (), order=Order.GREATER, parts=((Pairing(Square(m, eye), eye),),)),
        Fact("", c, zero, (Term(number(1), scalar, False, number(1)),)),
        Fact("", c, zero, (), between=(scalar, scalar)),
        Fact("", c, -c, (), order=Order.AT_LEAST, of_squares=True),
    ]:
        with pytest.raises(Rejected):
            check(spoiled, Signs())


def test_certificates_of_inequalities_are_saved_and_checked_again(run, tmp_path):
    saved = json.loads(catalogue_derivation("svr").certificates())
    (tmp_path / "good.json").write_text(json.dumps(saved))
    status, out, _ = run("verify", "good.json")
    assert status == 0 and "alpha >= 0" in out
    facts = [fact for certificate in saved["certificates"] for fact in certificate["facts"]]
    step = next(fact for fact in facts if fact.get("parts"))
    step["order"] = ">"
    (tmp_path / "bad.json").write_text(json.dumps(saved))
    assert run("verify", "bad.json")[0] == 1


def test_the_dual_of_the_svm_is_the_textbooks():
    derivation = catalogue_derivation("svm")
    summary = derivation.json()
    dual = summary["dual"]
    assert (dual["kind"], dual["sense"], dual["unknowns"]) == ("qp", "maximize", ["alpha"])
    assert [relation["text"] for relation in dual["constraints"]] == [
        "alpha >= 0",
        "alpha <= C ones(N)",
        "y' alpha = 0",
    ]
    assert derivation.check(
        f"{dual['objective']['text']} = sum_i alpha_i - 1/2 sum_i sum_k alpha_i alpha_k y_i y_k K_ik given C = C"
    )
    assert [condition["wrt"] for condition in summary["kkt"]] == ["w", "b", "xi", "alpha", "mu"] and len(
        derivation.kkt
    ) == 5
    assert len(derivation.slackness) == len(summary["slackness"]) == 4 and len(derivation.dual.constraints) == 3
    assert all(
        derivation.check(relation["text"])
        for relation in (*summary["kkt"], *summary["slackness"], *dual["constraints"], summary["value"])
    )
    assert dual["margins"][0]["text"] == "b = y_i - sum_k K_ik y_k alpha_k"
    assert dual["margins"][0]["where"] == ["alpha_i > 0", "alpha_i < C"]


@pytest.mark.parametrize(
    ("problem", "convex"),
    [
        ("regression", "proved"),
        ("svdd", "proved"),
        ("kpca", "refuted"),
        ("classical_svd", "refuted"),
        ("variable x; stationary x^2", None),
        ("variable x, z; min x z s.t. x = z", "proved"),
        ("variable x; min x s.t. x^2 >= 1", "refuted"),
        ("parameter g; variable x; max g x^2 s.t. x <= 1", "refuted"),
    ],
)
def test_convexity_is_decided_unasked(problem, convex):
    derivation = (derive if ";" in problem else catalogue_derivation)(problem)
    assert derivation.json()["convex"] == convex
    words = " ".join(derivation.text().split())
    assert ("is a global m" in words, "only KKT points" in words) == (convex == "proved", convex == "refuted")


@pytest.mark.parametrize(
    "problem",
    [
        "variable u in R^n >= 0 <= 1; min ||u - t||^2",
        "variable u in R^n; min ||u - t||^2 s.t. 0 <= u <= 1",
        "variable u_i; min sum_i (u_i - t_i)^2 s.t. 1 >= u_i >= 0, i = 1..n",
        r"variable u in R^n; \min_{u \geq 0} \|u - t\|^2 \text{ s.t. } u \leq \mathbf{1}",
        "variable u in R^n; max -||u - t||^2 s.t. abs(2 u - ones(n)) <= 1",
        "variable u in R^n; min ||u - t||^2 s.t. 1 <= u + ones(n) <= 2",
        "variable u in R^n; min ||u - t||^2 + 9 norm(u - ones(n), 1) + 9 ||u||_1",
        "variable u in R^n; min ||u - t||^2 s.t. u >= 0, u <= 1; lagrangian L = -2 J + p'u + 3 q'(ones(n) - u)",
    ],
)
def test_spellings_of_a_box(problem):
    solution = derive("index i in 1..n; data t in R^n;" + problem).solver()(t=[-1, 0.5, 2])
    assert solution["u"] == pytest.approx([0, 0.5, 1], abs=1e-9)


@pytest.mark.parametrize(
    ("statements", "message"),
    [
        ("min u^2 s.t. u > 1", "cannot be strict"),
        ("stationary u^2 s.t. u >= 1", "stationary takes none"),
        ("min u^2 - abs(u)", "positive weight"),
        ("min u^2 + c abs(u)", "positive weight"),
        ("min u^2 s.t. abs(u) >= 1", "positive weight"),
        ("min max(u, c)^2", "positive weight"),
        ("min u^2 s.t. u >= 1; lagrangian L = J + m (u - 1)", "opposite sign"),
        ("min u^2; prove |v| >= 0", "single bars take a scalar"),
        ("min u^2; prove v is positive definite", "square matrix"),
        ("min u^2; when u >= 0", "when takes an equation"),
    ],
)
def test_what_has_no_sound_reading_is_refused(statements, message):
    with pytest.raises(symsvd.ProblemError, match=message):
        derive("parameter c; data v in R^n; variable u;" + statements)


@pytest.mark.parametrize(
    ("statements", "optimum"),
    [
        ("min u^2 + abs(u - 1)", 0.5),
        ("min u^2 + max(u, 2 - 3 u)", 0.5),
        ("let a = max(0, 1 - u); let c = 2 a; min u^2 + c/2", 0.5),
        ("let h = max(0, 1 - u); min u^2 + h h", 0.5),
        ("parameter t >= 0; min u^2 + |u - 1| + t |u - 1/2|", 0.5),
        ("parameter t; assume t < 2; min u^2 + (2 - t) |u - 1|", 0.5),
        ("variable v; min (u - v)^2 + (v - 1/2)^2 s.t. u, v >= 0", 0.5),
        ("min u^2 + relu(1 - u)^2", 0.5),
        ("min u^2 + min(u - 1, 0)^2", 0.5),
        ("max min(0, u - 1) - u^2", 0.5),
        ("variable t >= 0; min u^2 + t/2 + max(0, |u - 1| - t)", 0.25),
    ],
)
def test_losses_of_one_number(statements, optimum):
    inputs = {"t": 1} if "parameter" in statements else {}
    solution = derive("variable u;" + statements).solver()(**inputs)
    assert solution["u"] == pytest.approx(optimum)


def test_the_square_of_a_matrix_keeps_its_slack_from_being_negative():
    derivation = derive("data A in R^(n x n); variable W in R^(n x n); min tr(max(0, W - A)^2) + tr(W'W)")
    assert (
        derivation.check("xi >= 0")
        and derivation.json()["convex"] == "undecided"
        and "no duality gap" not in derivation.text()
    )


def test_without_slacks_the_bias_is_confined_by_the_constraint_itself():
    derivation = derive("index i in 1..N; data x_i, y_i; variable w, b; min w^2 s.t. w x_i + b >= y_i")
    [tight, limit] = derivation.json()["dual"]["margins"]
    assert (tight["where"], limit["where"]) == (["alpha_i > 0"], []) and derivation.check(limit["text"])


def test_new_functions_give_way_to_declared_names():
    assert derive("data abs, max in R^n; parameter min").check("min (abs + max) = min abs + min max")


def test_maps_say_whether_a_kernel_is_symmetric_and_semidefinite():
    def answers(kernel):
        report = symsvd.check_maps(lambda x: x, None, kernel)
        return report.symmetric, report.positive_semidefinite

    assert answers(lambda x, z: x @ z) == answers(lambda x, z: np.exp(-(x - z) @ (x - z))) == ("proved", "proved")
    assert answers(lambda x, z: x @ z - 1) == answers(lambda x, z: np.exp(-x @ z)) == ("proved", "refuted")
    assert answers(lambda x, z: x @ z + x @ x) == ("refuted", "refuted")
    assert answers(lambda x, z: np.abs(x - z).sum()) == ("evidence for", "evidence against")
    [kernel] = derive(
        "index i, k in 1..N; data x_i in R^p; data A in R^(p x p); feature f(x_i) = A x_i; feature h(x_i) = x_i;"
        "kernel K_ik = f(x_i)' h(x_k)"
    ).maps
    assert (kernel.symmetric, kernel.positive_semidefinite) == ("refuted", "refuted")


def test_full_matrices_are_compared_in_every_entry():
    assert derive("data A in R^(n x n)").check("A + eye(n) > A").verdict == "refuted"


@pytest.mark.parametrize("problem", ["w^2 + 3 cos(abs(w))", "w^2 + 1/max(0, w)", "w^2 s.t. exp(-abs(w)) <= 1/2"])
def test_a_loss_gets_no_slack_where_a_larger_one_could_be_better(problem):
    with pytest.raises(symsvd.ProblemError, match="divisor or inside another function"):
        derive(f"variable w; minimize J = {problem}")


def test_a_constraint_need_be_convex_only_along_the_equations():
    text = "variable u, v; minimize J = u^2 + v^2 - 4 v; subject to; a: {} = 0; b: v^2 - u^2 <= 1"
    assert [derive(text.format(variable)).json()["convex"] for variable in "uv"] == ["proved", "refuted"]


def test_a_slack_that_nothing_holds_down_is_refused():
    assert derive("variable a, b; minimize J = (a - 1)^2 + b^2 + (abs(a) + abs(b))^2").dual.kind == "qp"
    with pytest.raises(symsvd.ProblemError, match="product of losses"):
        derive("variable b; minimize J = (b - 1)^2 + abs(b) max(0, b - 5)")
