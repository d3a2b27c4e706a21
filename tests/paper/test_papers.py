"""From a paper to its problems: finding the mathematics, inferring the declarations, and the commands."""

import json
from pathlib import Path

import numpy as np
import pytest

import symsvd
from symsvd import ProblemError
from symsvd._paper.finding.documents import document_of
from tests.helpers.papers import LAGRANGIAN, MARGIN, REGRESSION, check_paper, statements

RIDGE = r"\min_w \|y - Xw\|^2 + \lambda \|w\|^2"
RIDGE_STATEMENTS = [
    "data y in R^N",
    "data X in R^(N x d)",
    "parameter lambda > 0",
    "variable w in R^d",
    "minimize J = norm(y - X w)^2 + lambda norm(w)^2",
]
ONE_SLIP = (
    REGRESSION + LAGRANGIAN + "So\n\\begin{align}\na_n &= \\tau r_n \\\\\nu &= -\\sum_n a_n \\psi(z_n)\n\\end{align}\n"
)


@pytest.mark.parametrize(
    "paper",
    [
        f"\\[ {RIDGE} \\]",
        f"\\begin{{equation*}} {RIDGE} \\label{{r}} \\end{{equation*}}",
        f"\\begin{{eqnarray}} && {RIDGE} \\nonumber \\end{{eqnarray}}",
        f"% \\[ \\min_v v^T A v \\]\n\\begin{{verbatim}} $\\max_v$ \\end{{verbatim}} $${RIDGE}$$",
        f"# Ridge\n\n```math\n{RIDGE}\n```\n\n```python\nprice = '$\\min_v v^T A v$'\n```",
        f"# Ridge\n\n> $$\n> {RIDGE}\n> $$",
        f"Ridge\n=====\n\n.. math::\n   :label: ridge\n\n   {RIDGE}\n",
        r"\newcommand{\sq}[2][2]{\|#2\|^#1} \def\wt{w} \[ \min_\wt \sq{y - X\wt} + \lambda \sq[2]{\wt} \]",
        r"\DeclareMathOperator*{\best}{arg\,min} $$ \hat w = \best_w \|y - Xw\|_2^2 + \lambda \|w\|_2^2 $$",
        r"We minimise $$ \|y - Xw\|^2 + \lambda \|w\|^2 . $$",
        r"$$ \|y - Xw\|^2 + \lambda \|w\|^2 \to \min_{\mathbf w} $$",
        r"Let $$ J(w) = \|y - Xw\|^2 + \lambda \|w\|^2, $$ and solve $$ \min_w J(w). $$",
    ],
)
def test_each_way_to_write_one_problem_gives_the_same(paper):
    assert statements(paper) == RIDGE_STATEMENTS


@pytest.mark.parametrize(
    ("paper", "expected"),
    [
        (REGRESSION, ["index n in 1..P", "data t_n", "feature psi(z_n) in R^d", "variable u in R^d", "variable r_n"]),
        (MARGIN, ["assume y_i^2 = 1", "data x_i in R^d", "subject to y_i (w' x_i + b) >= 1"]),
        (
            MARGIN.replace("_i", "^{(i)}").replace("w^T x^{(i)}", r"\langle w, x^{(i)} \rangle"),
            ["subject to y_i (w' x_i + b) >= 1"],
        ),
        (r"$$ \min_{w, b} \sum_i (y_i - w x_i - b)^2 $$", ["data x_i", "variable w"]),
        (r"\[ w^T w \to \min_w \\ w^T x_i \ge 1 \]", ["minimize J = w'w", "subject to w' x_i >= 1"]),
        (
            r"Let $V(t) = \max(0, t)$. $$ \min_w w^T w + C \sum_i V(1 - y_i w^T x_i) $$",
            ["minimize J = w'w + C sum_i max(0, 1 - y_i w' x_i)"],
        ),
        (
            r"$$ \min_w w^T w \text{ s.t. } w^T x_i \ge y_i, i = 1, \dots, N, \quad w^T x_j \le 2, j = 1, \dots, N $$",
            ["index i, j in 1..N"],
        ),
        (r"$$ \min_{W, E} W^T W + E^T E \text{ s.t. } H W \ge T - E $$", ["variable W in R^d"]),
        (
            r"$$ \min_{w, e} w^T w + \sum_i e_i^2 \text{ s.t. } y_k = w^T x_k + e_k $$",
            ["subject to y_k = w' x_k + e_k"],
        ),
        (
            r"$$ \min_w w^T w + \frac{1}{\ell (1 - \nu)} \sum_{i=1}^\ell (y_i - w^T x_i)^2 $$",
            ["index i in 1..ell"],
        ),
        (r"$$ \min_w \|Aw - b\|^2 \text{ s.t. } w \succeq 0 $$", ["subject to w >= 0"]),
        (r"$$ \max_{\|v\| = 1} v^T S v $$", ["data S in R^(d x d) symmetric", "subject to norm(v)^2 = 1"]),
        (r"$$ \max_v \frac{v^T A v}{v^T B v} $$", ["maximize J = v' A v", "subject to v' B v = 1"]),
        (r"$$ \min_{w \in \mathbb R_+^d} \|Aw - b\|^2 $$", ["data b in R^N", "subject to w >= 0"]),
        (f"$$ {RIDGE}, $$ where the weights must sum to one, $1^T w = 1$.", ["subject to ones(d)' w = 1"]),
        (
            r"$$ \min_{R, a, \xi} R^2 + C \sum_i \xi_i \text{ s.t. } \|\phi(x_i) - a\|^2 \le R^2 + \xi_i $$",
            ["variable R_squared", "variable a in R^d", "subject to xi_i >= 0"],
        ),
        (
            r"$$ \max_{w, e} \gamma e^T e - w^T w \text{ s.t. } e_i = w^T (\phi(x_i) - m) $$ "
            r"with $m = \frac1N \sum_{i=1}^N \phi(x_i)$.",
            ["let m = 1/N sum_i phi(x_i)", "variable e_i"],
        ),
        (
            r"Let $\phi(x) = B x$. $$ \max_{w, e} \gamma e^T e - w^T w \text{ s.t. } e_i = w^T \phi(x_i) $$",
            ["feature phi(x_i) = B x_i"],
        ),
        (
            r"$$ \min_{w_v, e} \sum_{v=1}^V \|w_v\|^2 + C e^T e \text{ s.t. } \sum_v w_v^T \phi_v(x_i) + e_i = y_i $$",
            ["index v in 1..V", "feature phi_v(x_i) in R^(d_v)", "variable w_v in R^(d_v)"],
        ),
        (
            r"Let $e$ be a vector of ones. $$ \min_{w, b, \xi} w^T w + C \xi^T \xi \text{ s.t. } Aw + eb + \xi = y $$",
            ["subject to A w + ones(N) b + xi = y", "variable b"],
        ),
    ],
)
def test_declarations_are_inferred(paper, expected):
    assert set(expected) <= set(statements(paper))


def test_what_is_supplied_is_marked_and_gives_way_to_a_declaration():
    paper = MARGIN.replace("{w, b}", "w") + r"Here $\epsilon > 0$."
    [bias] = (entry for entry in check_paper(paper)["declarations"] if entry["text"] == "variable b")
    assert (bias["origin"], bias["line"]) == ("supplied", 2)
    assert '--declare "parameter b"' in bias["evidence"]
    assert "parameter b" in statements(paper, "parameter b")
    assert "parameter b >= 0" in statements("% symsvd: parameter b >= 0\n" + paper)


def test_two_readings_are_both_named():
    paper = r"$$ \min \sum_i p_i q_i \text{ s.t. } \sum_i (p_i + q_i) = 1 $$"
    with pytest.raises(ProblemError, match=r'--declare "variable p" or --declare "variable q"'):
        symsvd.read(paper)
    assert "variable q_i" in statements(paper, "variable q_i")


@pytest.mark.parametrize(
    ("paper", "line", "cause"),
    [
        ("Some words, and $a = b$.", 1, "no optimisation problem"),
        ("\\def\\a{\\b} \\def\\b{x\\a}\n$$ \\a $$", 2, "calls itself"),
        ("\\def\\a#1{#1#1#1#1#1#1#1#1}\n$" + "\\a{" * 9 + "x" + "}" * 9 + "$", 2, "limit"),
        ("Text.\n\\input{gone}", 2, "gone cannot be input"),
        ("Text.\n\\input{../outside}", 2, "outside the paper's folder"),
        ("Text.\n\\input{paper}", 2, "inputs itself"),
        ("Text.\n$$ \\min_{w \\in \\mathcal C} \\|Aw - b\\|^2 $$", 2, "confined to a set"),
        (REGRESSION.replace("n = 1,", "n = 2,"), 2, "under a condition"),
        (r"$$ \min_w w^T w + \sum_i \ell_\epsilon(w^T x_i - y_i) $$", 1, "the function ell_epsilon is not known"),
        (r"$$ \min_w w^T w + C \sum_i L[1 - y_i w^T x_i] $$", 1, "the function L is not known"),
        (r"$$ \min_w w^T w + \sum_i \ell_i(w^T x_i - y_i) $$", 1, '--declare "data ell_i"'),
        (r"$$ \min_w \sum_{i=1}^n (w^T x_i)^2 \text{ s.t. } w^T x_j \ge 1, j = 1, \dots, m $$", 1, "two groups"),
        (r"$$ \min_w w^T w + \sum_i h(w^T x_i - y_i) $$", 1, "the function h is not known"),
        (r"$$ \min_X \langle C, X \rangle \text{ s.t. } \langle A_i, X \rangle = 1, X \succeq 0 $$", 1, "matrices"),
        (r"$$ \min_w w^T w \text{ s.t. } w^T x_i \ge 1, \; w^T x_j \le -1 $$", 1, "i and j seem to count two groups"),
        (
            r"$$ \min_w w^T w + C \sum_{i=1}^N (y_i - w^T x_i)^2 + 2 \sum_{l=1}^M (y_l - w^T x_l)^2 $$",
            1,
            "i and l seem to count two groups",
        ),
        (r"$$ \min_{w} w^T w + \sum_i (g(x_i) - y_i)^2 $$", 1, '--declare "feature g(x_i) in R^d"'),
    ],
)
def test_a_paper_that_cannot_be_read_gets_a_located_message(run, paper, line, cause):
    Path("paper.tex").write_text(paper)
    status, out, errors = run("check", "paper.tex")
    assert (status, out) == (2, "")
    # On a busy machine, a line of progress comes first.
    assert any(entry.startswith(f"paper.tex:{line}:") and cause in entry for entry in errors.splitlines())


def test_equations_are_numbered_as_latex_numbers_them():
    text = r"""\section{A} \numberwithin{equation}{section} \section{B} \begin{equation} a \end{equation} \[ b \]
    \begin{align} c \nonumber \\ d \\ e \tag{*} \end{align}
    \begin{subequations} \begin{gather} f \\ g \end{gather} \end{subequations} \begin{multline} h \\ k \end{multline}"""
    tokens = (token for formula in document_of(text).formulas for token in formula.tokens if token.text.isalpha())
    expected = {"a": "2.1", "b": "", "c": "", "d": "2.2", "e": "*", "f": "2.3a", "g": "2.3b", "h": "2.4", "k": "2.4"}
    assert {token.text: token.equation for token in tokens} == expected


def test_check_reports_the_first_wrong_line_of_an_input(run):
    Path("parts").mkdir()
    Path("parts/steps.tex").write_text(ONE_SLIP.removeprefix(REGRESSION))
    Path("paper.tex").write_bytes((REGRESSION + "\\input{parts/steps}").replace("\n", "\r\n").encode("utf-16"))
    status, out, _ = run("check", "paper.tex")
    assert status == 1
    assert "the nearest true statement: u = sum_n a_n psi(z_n)" in out
    assert out.endswith("The first wrong line is line 6 of steps.tex (2).\n")
    assert run("read", "paper.tex", "-o", "parts/steps.tex")[0] == 2
    assert Path("parts/steps.tex").read_text() == ONE_SLIP.removeprefix(REGRESSION)


def test_the_file_that_read_writes_gives_the_same_results(run):
    Path("paper.tex").write_text(ONE_SLIP)
    assert run("read", "paper.tex", "-o", "paper.kkt")[0] == 0
    (_, of_paper, _), (status, of_file, _) = (run("check", name, "--json") for name in ("paper.tex", "paper.kkt"))
    keys = ("name", "verdict", "text", "counterexample")
    paper, file = ([[entry[key] for key in keys] for entry in json.loads(out)["claims"]] for out in (of_paper, of_file))
    assert (status, paper) == (1, file)
    assert [entry[1] for entry in paper] == ["proved", "refuted"]
    assert len({run("export", name)[1].replace(".kkt", ".tex") for name in ("paper.tex", "paper.kkt")}) == 1


def test_a_problem_is_picked_by_its_number_and_solved(run):
    paper = f"$${RIDGE}$$\n" + REGRESSION + r"Its dual is $$ \max_a a^T t - \frac12 a^T (K + I/\tau) a $$"
    Path("paper.md").write_text(paper)
    random = np.random.default_rng(0)
    z, t = random.normal(size=(8, 2)), random.normal(size=8)
    np.save("z.npy", z), np.save("t.npy", t)
    arguments = ["--data", "z=z.npy", "t=t.npy", "--set", "tau=4", "--kernel", "linear", "--json"]
    status, out, errors = run("solve", "paper.md", "--problem", "2", *arguments)
    assert status == 0, errors
    assert "parameter tau > 0" in errors
    design = np.column_stack([z, np.ones(8)])
    fitted = design @ np.linalg.solve(design.T @ design + np.diag([1, 1, 0]) / 4, design.T @ t)
    assert np.allclose(json.loads(out)["r"], t - fitted)
    first, _ = symsvd.read(Path("paper.md"))
    solution = first.derive().solver()(X=z, y=t, lambda_=3)
    assert np.allclose(solution["w"], np.linalg.solve(z.T @ z + 3 * np.eye(2), z.T @ t))
    assert "there is no problem 3" in run("derive", "paper.md", "--problem", "3")[2]


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        (["paper.tex", "--declare", "variable"], "--declare:1:"),
        (["paper.tex", "--declare", "parameter zeta > 0"], "fits no problem"),
        (["paper.tex", "--declare", "assume X = w"], "fits no problem"),
        (["svd", "--declare", "variable b"], "apply to a paper"),
    ],
)
def test_a_declaration_that_does_nothing_is_an_error(run, arguments, cause):
    Path("paper.tex").write_text(f"$${RIDGE}$$")
    status, _, errors = run("check", *arguments)
    assert status == 2
    assert cause in errors


@pytest.mark.parametrize(
    ("output", "models"),
    [
        (r"w^T \phi(x_i) - u^T z_i + b", ["model f(x, z) = w' phi(x) - u' z + b"]),
        (r"(w^T \phi(x_i) - (u^T z_i - b))", ["model f(x, z) = w' phi(x) - u' z + b"]),
        (r"y_i (w^T \phi(x_i) - b) + u^T z_i", []),
        (r"y_i (w^T \phi(x_i) + u^T z_i) + y_i b", []),
        (r"w^T \phi(x_i) + 2 u^T z_i + b", []),
    ],
)
def test_a_model_is_supplied_whole_or_not_at_all(output, models):
    paper = rf"$$ \min_{{w, u, b, e}} w^T w + u^T u + C e^T e \text{{ s.t. }} t_i = {output} + e_i $$"
    assert [
        entry["text"] for entry in check_paper(paper)["declarations"] if entry["text"].startswith("model")
    ] == models


@pytest.mark.parametrize(
    ("constraints", "model"),
    [
        (r"w^T x_i \ge b - e_i", "w' x - b"),
        (r"y_i - b = w^T x_i + e_i", "b + w' x"),
        (r"y_i (w^T x_i + b) \ge r - e_i", "w' x + b"),
        (r"w^T x_i + b - y_i \le r + e_i, \quad y_i - (w^T x_i + b) - r \le e_i", "w' x + b"),
        (r"y_i (w^T x_i) = 1 - y_i b - e_i", None),
        (r"y_i = w^T x_i + \mu + e_i", None),
        (r"w^T x_i \le 2, \quad y_i (w^T x_i + b) \ge 1 - e_i", None),
        (r"v^T z_i + r \ge 0, \quad y_i (w^T x_i + b) \ge 1 - e_i - (v^T z_i + r)", None),
    ],
)
def test_a_supplied_model_has_the_bias_wherever_it_stands_and_no_margin(constraints, model):
    paper = rf"$$ \min_{{w, v, b, r, e}} w^T w + C e^T e \quad \text{{s.t.}} \quad {constraints} $$"
    models = [entry["text"] for entry in check_paper(paper)["declarations"] if entry["text"].startswith("model")]
    assert models == ([f"model f(x) = {model}"] if model else [])


@pytest.mark.parametrize(
    "paper",
    [
        f"We write $\\min()$ and $\\max\\{{\\}}$. $${RIDGE}$$",
        f"\\iffalse $$\\min_v v^T A v$$ \\else \\[{RIDGE}\\] \\fi",
        f"\\begin{{wrapfigure}}{{r}}{{3cm}}\\input{{drawing}}\\end{{wrapfigure}} \\[{RIDGE}\\]",
        f"\\begin{{verbatim}}\n% symsvd: variable lambda\n\\end{{verbatim}} \\[{RIDGE}\\]",
        f"# Ridge\n\n```latex\n% symsvd: variable lambda\n```\n\n$${RIDGE}$$",
    ],
)
def test_what_is_no_part_of_the_problem_leaves_it_alone(paper):
    assert statements(paper) == RIDGE_STATEMENTS


@pytest.mark.parametrize(("objective", "more"), [("R^2 + R", ""), ("R^2", r", R \le 0")])
def test_a_radius_that_is_not_only_squared_stays(objective, more):
    found = statements(rf"$$ \min_{{R, a}} {objective} \text{{ s.t. }} \|x_i - a\|^2 \le R^2 {more} $$")
    assert "variable R" in found


def test_a_constraint_on_the_data_is_an_assumption():
    assert "assume lambda - 2 >= 0" in statements(rf"$$ {RIDGE} \text{{ s.t. }} \lambda - 2 \ge 0 $$")


def test_the_square_of_the_larger_of_two_is_no_problem():
    assert len(symsvd.read(MARGIN + r"The loss is $$ L_2 = \max(0, 1 - y (w^T x + b))^2 $$")) == 1


def test_a_bound_that_may_be_on_two_names_is_pointed_out():
    paper = r"$$ \min_{w, b \ge 0} \sum_i (y_i - w^T x_i - b)^2 + w^T w $$"
    assert "on b alone" in json.dumps(check_paper(paper))
