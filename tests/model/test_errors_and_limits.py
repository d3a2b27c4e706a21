"""Spellings, errors and limits."""

import subprocess
import sys

import pytest

import symsvd
from symsvd import _catalogue
from tests.helpers.derivations import derive, derived

HEAD = (
    "index i, k in 1..N; index j in 1..M; data A in R^(N x M); data w in R^M; data u, v in R^N; "
    "data e_i; parameter gamma > 0;"
)

UNICODE = """TITLE “SVD”
Index i ∈ 1…N
index j ∈ 1..M
feature φ(xᵢ), ψ(zⱼ) ∈ ℝ^d
parameter\u00a0γ > 0
variable\tw, v ∈ ℝᵈ
variable eᵢ, rⱼ
Minimise J = −wᵀv + γ/2 ∑ᵢ eᵢ²
   + γ/2·∑ⱼ rⱼ²
s.t. αᵢ: eᵢ = w’ϕ(xᵢ), ∀i
βⱼ: rⱼ = v′ψ(zⱼ)
kernel Kᵢⱼ = φ(xᵢ)ᵀψ(zⱼ)
eigenvalue λ = 1/γ
"""
LATEX = r"""
index i \in 1, \ldots, N
index j in 1..M
feature \varphi(x_{i}), \psi(z_j) \in \mathbb{R}^{d}
parameter \gamma > 0
variable \mathbf{w}, \mathbf{v} \in \mathbb{R}^d
variable e_i, r_j
\min_{w,v,e,r} J(w,v,e,r) = -\mathbf{w}^\top\mathbf{v} + \frac{\gamma}{2}\sum_{i=1}^{N} e_i^{2}
  + \tfrac\gamma2 \sum_{j=1}^M r^2_j
subject to:
\alpha_i: e_i = w^T\varphi\left(x_i\right), \quad i = 1, \dots, N
\beta_{j}: r_j &= v^{T}\,\psi(z_j) \quad \forall j
kernel K_{i,j} = \varphi(x_i)^{\mathsf{T}} \cdot \psi(z_j)
eigenvalue \lambda = \frac{1}{\gamma}
"""
NUMPY = """
index i in 1..N
index j in 1..M
feature phi(x_i), psi(z_j) in R^d
parameter gamma > 0
variable w, v in R^d
variable e_i, r_j
MIN J = -w.T @ v + gamma / 2 * sum_i e_i**2 + gamma / 2 * sum_j [r_j]**2  # a comment
SUBJECT TO
alpha_i: e_i == w.T @ phi(x_i)
beta_j: r_j == v.T @ psi(z_j), j = 1..M
kernel K_{ij} = phi(x_i).T @ psi(z_j)
eigenvalue lambda = 1/gamma
"""


@pytest.mark.parametrize("text", [UNICODE, LATEX, NUMPY], ids=["unicode", "latex", "numpy"])
@pytest.mark.parametrize(("encoding", "ending"), [("utf-8", "\n"), ("utf-8-sig", "\r\n"), ("utf-16", "\r\n")])
def test_every_spelling_gives_the_same_derivation(tmp_path, text, encoding, ending):
    path = tmp_path / "typed.kkt"
    path.write_bytes(text.replace("\n", ending).encode(encoding))
    found, expected = symsvd.derive(path).json(), derived("svd").json()
    for part in ("kkt", "dual", "lagrangian", "assumptions", "definitions"):
        assert found[part] == expected[part]


@pytest.mark.parametrize(
    "claim",
    [
        "1/2 u'u = (u'u)/2",
        "½ ‖u‖² = 0.5 norm(u)^2",
        r"\|A\|_F^2 = \operatorname{Tr}(A^\top A)",
        r"\|A\|^2_F + ||u||^2_2 = np.trace(A @ A.T) + u'u",
        "sum_i e_i^2 + 1 = e'e + 1",
        "sum_i 2 e_i gamma = 2 gamma ones(N)'e",
        "sum_i -e_i = -ones(N)'e",
        "gamma/2/gamma = 1/2",
        "-gamma^2 = -(gamma gamma)",
        "(A A')^-1 = inv(A A')",
        "(A A')⁻¹ = (A A')^{-T}",
        r"A^+ = A^\dagger",
        "√2.25 = 1.5",
        "√gamma √γ = gamma",
        r"\mathbf{1}_N^\top e = \sum_{i=1}^N e_i",
        r"I_N u = u",
        "1e-3 = 1/1000",
        "A_ij = row(A, i)' col(eye(M), j)",
        "||u - ||v||^2 v||^2 = (u - v'v v)'(u - v'v v)",
        "γeᵢ = gamma e_i",
        r"\langle u + v, v \rangle^2 + ⟨u, u⟩ = (u'v + v'v)^2 + u'u",
        "(2) (3) = 6",
        "Σᵢ eᵢ² = ∑ᵢ₌₁ᴺ eᵢ eᵢ",
    ],
)
def test_spellings_mean_what_they_say(claim):
    assert derive(HEAD).check(claim).verdict == "proved"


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
    assert heading.startswith(f"<text>:{text.count(chr(10)) + 1}:{column}: ")
    assert message in heading
    assert (line[2:], caret.index("^") - 1) == (text.split("\n")[-1], column)


def test_several_errors_are_reported_together_but_not_their_echoes():
    with pytest.raises(symsvd.ProblemError) as caught:
        derive(HEAD + "data B in R^(N x); prove B = A; prove w = v; prove gama = 1")
    assert [line.split(":")[1] for line in str(caught.value).split("\n")[::3]] == ["8", "10", "11"]


def test_shapes_with_numbers():
    assert derive("data A in R^(2 x 3); data B in R^(3xN); data u in R^(2 N)").check("(A B)' = B'A'")


SQUARES = "data A, B, C in R^(n x n)\nparameter s\n"
TOO_MUCH = {
    "nesting": SQUARES + "prove " + "(" * 20_000 + "A" + ")" * 20_000 + " = A",
    "expansion": SQUARES + "prove (A + B + C)^60 = A",
    "exponent": SQUARES + "prove s^1000000 = 1",
    "digits": SQUARES + "prove ((((9^64)^64)^64)^64)^64 = 1",
    "length": SQUARES + "prove " + "s+" * 40_000 + "s = s",
    "products": SQUARES + "prove pinv((A + B + C)^6) = A",
    "file size": "# padding\n" * 100_000,
    "variables": "variable " + ", ".join(f"v{n}" for n in range(1000)),
    "nesting, 50": SQUARES + "prove A" + "'" * 10_000 + " = A",
    "products a file": SQUARES + "let X = (A + B + C)^7\n" + "prove X A = A\n" * 200,
    "operations deep": "parameter a0\n" + "".join(f"let a{n + 1} = a{n} + 1\n" for n in range(3000)),
    "limit on expansion": "index i in 1..N\ndata x_i in R^p\nfeature f0(x_i) = x_i\n"
    + "".join(f"feature f{n + 1}(x_i) = f{n}(f{n}(x_i + x_i))\n" for n in range(30)),
    "factors": SQUARES + "let X0 = A A\n" + "".join(f"let X{n + 1} = X{n} X{n}\n" for n in range(60)),
}


@pytest.mark.parametrize(
    ("statement", "ends_the_reading"),
    [
        ("prove s^1000000 = 1", True),
        ("prove " + "(" * 100 + "A" + ")" * 100 + " = A", True),
        ("let t = ((((9^64)^64)^64)^64)^64", True),
        ("index i in 1..N; data x_i in R^p; feature f(x_i) = ((((9^64)^64)^64)^64)^64 x_i; let u_i = f(x_i)", True),
        ("prove A = undeclared", False),
    ],
)
def test_a_limit_ends_the_reading_and_another_fault_does_not(statement, ends_the_reading):
    with pytest.raises(symsvd.ProblemError) as caught:
        derive(f"{SQUARES}{statement}\nlet X = later")
    assert ("later" not in str(caught.value)) == ends_the_reading


@pytest.mark.parametrize("limit", TOO_MUCH)
@pytest.mark.slow
def test_past_a_limit_it_is_named_under_a_cap_on_memory(tmp_path, limit):
    pytest.importorskip("resource")
    path = tmp_path / "large.kkt"
    path.write_text(TOO_MUCH[limit])
    capped = (
        "import resource, sys; resource.setrlimit(resource.RLIMIT_AS, (1 << 29, 1 << 29)); "
        "from symsvd._cli.main import main; sys.exit(main())"
    )
    program = capped if sys.platform == "linux" else "import symsvd.__main__"
    done = subprocess.run([sys.executable, "-c", program, "check", path], capture_output=True, text=True, timeout=60)
    assert done.returncode == 2
    assert "limit" in done.stderr
    assert limit in done.stderr or limit == "file size"
    assert len(done.stderr) < 2000


def test_a_name_or_a_path(tmp_path):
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
    d = derive(f"index i in 1..N; {points}; feature phi(x_i) in R^d; data w in R^d")
    assert d.check("grad(w' phi(x_i), w) = phi(x_i)").verdict == "proved"
    with pytest.raises(symsvd.ProblemError, match="no gradient in its points"):
        d.check(f"grad(sum_i w' phi(x_i), {name}) = 0")
