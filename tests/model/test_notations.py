"""A problem means the same in Unicode, LaTeX and NumPy's notation, and each spelling resolves to what it says."""

import pytest

import symsvd
from tests.helpers.derivations import catalogue_derivation, derive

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
    respelled = symsvd.derive(path).json()
    expected = catalogue_derivation("svd").json()
    for part in ("kkt", "dual", "lagrangian", "assumptions", "definitions"):
        assert respelled[part] == expected[part]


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


def test_shapes_with_numbers():
    assert derive("data A in R^(2 x 3); data B in R^(3xN); data u in R^(2 N)").check("(A B)' = B'A'")
