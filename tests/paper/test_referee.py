"""The verdicts on a paper's lines. A comment at the end of a line has the right one, worked out by hand."""

from pathlib import Path

import pytest

from symsvd import _catalogue
from tests.helpers.derivations import SCALE, catalogue_derivation
from tests.helpers.papers import LAGRANGIAN, MARGIN, REGRESSION, check_paper, expected_verdicts, verdicts

DUAL = r"\sum_i \alpha_i - \frac12 \sum_{i,j} \alpha_i \alpha_j y_i y_j x_i^T x_j"
BALANCED = r"\text{s.t. } \alpha_i \ge 0, \; \sum_i \alpha_i y_i = 0"
SQUARED_SLACKS = r"""$$ \min_{w, \xi} \frac12 w^T w + \frac12 \sum_i \xi_i^2 \text{ s.t. } w^T x_i \ge 1 - \xi_i $$
Its dual is
$$ \max_{\alpha \ge 0} \sum_i \alpha_i - \frac12 \sum_{i,j} \alpha_i \alpha_j (x_i^T x_j + \delta_{ij}) $$"""
BOXED = rf"$$ \max_\alpha {DUAL} \quad \text{{s.t. }} 0 \le \alpha_i \le C, \; \sum_i \alpha_i y_i = 0 $$"

PAPERS = {
    "its own Lagrangian": REGRESSION + LAGRANGIAN + r"""\begin{align}
\frac{\partial L}{\partial u} = 0 &\Rightarrow u = \sum_n a_n \psi(z_n) \\ % proved
\partial L / \partial r_n &= \tau r_n - a_n \\ % proved
\nabla_c L &= \sum_n a_n % refuted
\end{align}
With $G_{nm} = k(z_n, z_m)$ and $a = (a_1, \dots, a_P)^T$,
$$ \begin{pmatrix} G + I/\tau & \mathbf 1 \\ \mathbf 1^T & 0 \end{pmatrix} % proved
   \begin{pmatrix} a \\ c \end{pmatrix} = \begin{pmatrix} t \\ 0 \end{pmatrix}, $$
\begin{align} g(z) &= u^T \psi(z) + c \\
&= \sum_m a_m k(z, z_m) + c \\ % proved
&= \sum_m a_m k(z, z_m) - c % refuted
\end{align}""",
    "no Lagrangian": REGRESSION + r"""Then
$$ 2 \tau r_n = -\beta_n $$ % proved
$$ u = -\frac12 \sum_n \beta_n \psi(z_n) $$ % proved
$$ u^T u = \beta^T K \beta $$ % refuted
$$ 4 u^T u = \beta^T K \beta $$ % proved""",
    "a wrong Lagrangian": REGRESSION + r"""The Lagrangian is
$$ L = \frac12 u^T u + \tau \sum_n r_n^2 - \sum_n a_n (u^T \psi(z_n) + c + r_n - t_n) $$ % refuted
$$ u = \sum_n a_n \psi(z_n) $$ % proved
$$ a_n = 2 \tau r_n $$ % unread""",
    "what is no claim": REGRESSION + LAGRANGIAN + r"""If the data are exact, then
$$ r = 0 . $$ % unread
Where $u^T u = 1$ the fit is stiff. % unread
$$ u^T \psi(z) + c = 0 $$ % unread
$$ u = \begin{pmatrix} 1 \\ 2 \end{pmatrix} $$ % unread
$$ \sum_{n=2}^P a_n = 0 $$ % unread
$$ \int u = \zeta $$ % unread
$$ \sum_n a_n = 0 $$ % proved
\section{Another model}
$$ u^T \psi(z_n) = \psi(z_n)^T u $$ % proved
$$ u = \sum_n t_n \psi(z_n) $$ % unread
\section{The conditions}
$$ \partial L / \partial r_n = \tau r_n - a_n $$ % proved
$$ u = \sum_n r_n \psi(z_n) $$ % refuted
\section{The solution}
$$ a_n = \tau r_n $$ % proved
$$ u = -\sum_n a_n \psi(z_n) $$ % refuted""",
    "a hypothesis in words": r"""The data are centred.
$$ \min_{w, b} \sum_{i=1}^N (y_i - w^T x_i - b)^2 + \lambda w^T w $$
$$ N b = \sum_i y_i $$ % unread
$$ N b = \sum_i (y_i - w^T x_i) $$ % proved
$$ \lambda w = \sum_i y_i x_i $$ % refuted""",
    "an eigenproblem": r"""Maximise $v^T S v$ subject to $v^T v = 1$. Hence
$$ S v = \lambda v, \qquad v^T S v = \lambda $$ % proved
$$ v^T S S v = \lambda $$ % refuted""",
    "a dual, and the margin": MARGIN + rf"""Its dual is
$$ \min_\alpha \; -2 \Big( {DUAL} \Big) \quad {BALANCED} $$ % proved
$$ w = \sum_{{i \in SV}} \alpha_i y_i x_i $$ % proved
$$ \alpha_i (y_i (w^T x_i + b) - 1) = 0 $$ % proved
$$ \alpha_i y_i (w^T x_i + b) = 0 $$ % refuted
$$ y_i (w^T x_i + b) = 1 $$ % unread
$$ \alpha_i > 0
   \Rightarrow y_i (w^T x_i + b) = 1 $$ % proved
$$ f(x) = \operatorname{{sgn}} \big( \sum_i \alpha_i x_i^T x + b \big) $$ % refuted""",
    "a dual in the wrong sense": MARGIN + rf"The dual is $$ \min_\alpha {DUAL} \quad {BALANCED} $$ % refuted",
    "a dual without a constraint": MARGIN + rf"The dual is $$ \max_{{\alpha \ge 0}} {DUAL} $$ % refuted",
    "a constraint in an unknown sign": MARGIN + rf"""The dual is
$$ \max_\alpha {DUAL} \text{{ s.t. }} \alpha_i \ge 0, \; \alpha \perp y $$ % unread""",
    "a constraint in words": MARGIN + rf"""The dual is $$ \max_{{\alpha \ge 0}} {DUAL} $$ % unread
together with the balance condition above.""",
    "a dual without its half": MARGIN + rf"""The dual is
$$ \max_\alpha {DUAL.replace("frac12", "frac11")} $$ % refuted
$$ w = \sum_i \alpha_i y_i x_i $$ % proved""",
    "a wrong box, twice": rf"""$$ \min_{{w, b, \xi}} w^T w + C \sum_i \xi_i
\text{{ s.t. }} y_i (w^T x_i + b) \ge 1 - \xi_i, \quad \xi_i \ge 0 $$
Its dual is {BOXED} % refuted
With a kernel, the dual is {BOXED.replace("x_i^T x_j", "K(x_i, x_j)")} % refuted""",
    "a bias in a bracket": r"""$$ \min_{w, b} \frac12 w^T w + \frac{C}{2} \sum_i (y_i - (w^T x_i + b))^2 $$
With $\alpha_i = C (y_i - w^T x_i - b)$,
$$ f(x) = \sum_i \alpha_i x_i^T x + b $$ % proved
$$ f(x) = \sum_i \alpha_i x_i^T x $$ % unread""",
    "Kronecker's delta by cases": SQUARED_SLACKS + r""" % proved
where $\delta_{ij} = \begin{cases} 0, & i \neq j, \\ 1 & \text{if $i = j$} \end{cases}$""",
    "another delta by cases": SQUARED_SLACKS + r""" % unread
where $\delta_{ij} = \begin{cases} 1 & \text{if } x_i = x_j \\ 0 & \text{otherwise} \end{cases}$""",
    "a delta with a factor": SQUARED_SLACKS + r""" % unread
where $\delta_{ij} = 2$ if $i = j$.""",
    "a delta with words": SQUARED_SLACKS + r""" % unread
where $\delta_{ij} = \begin{cases} 1 & i = j \text{ and it is labelled} \\ 0 & \text{otherwise} \end{cases}$""",
    "back to an earlier problem": REGRESSION + r"""Without errors,
$$ \min_{u, c} \frac12 u^T u \quad \text{s.t.} \quad t_n = u^T \psi(z_n) + c . $$
""" + LAGRANGIAN + r"$$ a_n = \tau r_n $$ % proved",
}  # fmt: skip


@pytest.mark.parametrize("name", PAPERS)
def test_verdicts(name):
    found, expected = verdicts(check_paper(PAPERS[name])), expected_verdicts(PAPERS[name])
    assert {line: verdict for line, verdict in found.items() if line in expected or verdict == "refuted"} == expected


def test_a_refutation_says_what_symsvd_chose():
    [wrong] = (entry for entry in check_paper(PAPERS["no Lagrangian"])["claims"] if entry["verdict"] == "refuted")
    assert [entry.split(" =")[0] for entry in wrong["depends_on"]] == ["lagrangian L", "let K"]


# Between them: an eigenproblem with given maps, and a linear system. At a larger scale, all that have an objective.
POSED = [
    name
    for name, path in _catalogue.entries().items()
    if "J = " in path.read_text() and "subject to" in path.read_text()
]


@pytest.mark.parametrize(
    "document",
    [f"{name}.{ending}" for name in POSED for ending in ("tex", "md")]
    if SCALE > 1
    else ["matrix_svd.md", "classifier.tex"],
)
def test_own_documents_read_back(document):
    summary = check_paper((_catalogue.folder() / document).read_text(encoding="utf-8"))
    [problem] = summary["problems"]
    assert problem["dual"]["kind"] == catalogue_derivation(Path(document).stem).dual.kind
    assert {entry["verdict"] for entry in summary["claims"]} == {"proved"}
    assert len(summary["claims"]) >= 2 * len(catalogue_derivation(Path(document).stem).kkt)
