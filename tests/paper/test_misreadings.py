"""Papers in which a small mark changes the problem or a line. None may be read as if it were not there."""

import pytest

from symsvd import ProblemError
from tests.helpers.papers import LAGRANGIAN, REGRESSION, check_paper, statements, verdicts

RIDGE = "$$ \\min_w \\|y - X w\\|^2 + \\lambda \\|w\\|^2 $$\n"
SQUARED_SLACKS = r"""$$ \min_{w,b,e} w^T w + \gamma \sum_i e_i^2 \text{ s.t. } y_i (w^T x_i + b) %s 1 - e_i $$
"""


def last_verdict(paper):
    found = verdicts(check_paper(paper))
    return found[max(found)]


def test_an_equation_and_an_inequality_make_two_problems():
    bounded, equal, line = SQUARED_SLACKS % r"\ge", SQUARED_SLACKS % "=", r"Its solution has $$ e_i \ge 0 $$"
    assert last_verdict(f"One problem is\n{equal}Another is\n{bounded}{line}") == "proved"
    assert last_verdict(f"One problem is\n{bounded}Another is\n{equal}{line}") != "proved"


@pytest.mark.parametrize(
    ("sentence", "is_made"),
    [
        ("We assume that %s.", True),
        ("Without loss of generality, assume %s.", True),
        ("To remove the scales, we assume %s.", True),
        ("We assume %s, which does not change the problem.", True),
        ("It is not restrictive to assume %s.", True),
        ("We cannot assume that %s.", False),
        ("The assumption %s is dropped here.", False),
        ("Unlike earlier work, which assumes %s, we allow any data.", False),
        ("We do not assume that %s.", False),
        ("We don't assume %s.", False),
        ("Instead of assuming %s, we treat all data.", False),
        ("We drop the assumption %s.", False),
        ("The assumption %s does not hold.", False),
    ],
)
def test_an_assumption_that_is_denied_is_not_made(sentence, is_made):
    paper = RIDGE + sentence % "$X^T X = I$" + "\nThe solution is $$ w = \\frac{1}{1+\\lambda} X^T y $$"
    assert (last_verdict(paper) == "proved") == is_made


@pytest.mark.parametrize("domain", [r"s \ge 0", r"s \ge 1", r"s \in \mathbb{R}_+^d"])
def test_a_variable_may_have_the_letter_of_an_index(domain):
    assert statements(rf"$$ \min_{{{domain}}} \|y - X s\|^2 $$")[-1].startswith("subject to s >= ")


@pytest.mark.parametrize(
    ("paper", "cause"),
    [
        (REGRESSION.replace("^P r_n", "^{P-1} r_n"), "one range ends at"),
        (RIDGE.replace("w\\|^2 $$", "w\\|_H^2 $$") + r"where $\|w\|_H^2 = w^T H w$.", "weighted by H"),
        (r"Let $H \in \mathbb{R}^{d \times d}$." + RIDGE.replace("w\\|^2 $$", "w\\|_H^2 $$"), "weighted by H"),
        (RIDGE.replace(" $$\n", r" \text{ s.t. } \lambda \le 0 $$"), "contradicts"),
    ],
)
def test_a_problem_is_unread_rather_than_read_as_its_usual_neighbour(paper, cause):
    with pytest.raises(ProblemError, match=cause):
        check_paper(paper)


@pytest.mark.parametrize(
    ("line", "verdict"),
    [
        (r"$$ a_n + \sum_{m \ne n}^{P} a_m = 0 $$", "proved"),
        (r"$$ a_n + \sum_{m \ne n}^{P-1} a_m = 0 $$", "unread"),
        (r"$$ r_n^2 / 2 t_n = \frac{r_n^2}{2 t_n} $$", "unread"),
        (r"$$ r_n / \tau t_n = \frac{r_n}{\tau t_n} $$", "unread"),
        (r"$$ u - \sum_n a_n \psi(z_n) = \operatorname{zeros}(d) $$", "proved"),
        (r"\newcommand{\same}{\iff} $$ a_n = \tau r_n \same r_n = a_n / \tau $$", "proved"),
        (
            "Define $$ \\delta_{nm} = \\psi(z_n)^T \\psi(z_m) $$\nThen $$ t_n = \\sum_m a_m \\delta_{nm} + c + r_n $$",
            "proved",
        ),
    ],
)
def test_a_line_is_read_whole_or_not_at_all(line, verdict):
    assert last_verdict(REGRESSION + LAGRANGIAN + "So\n" + line) == verdict


@pytest.mark.parametrize("margin", ["", "> "])
def test_a_line_of_markdown_may_start_with_a_greater_sign(margin):
    formula = "".join(f"{margin}{entry}\n" for entry in ("$$", "w^T X^T y + 1", r"> \lambda w^T w", "$$"))
    [claim] = check_paper(f"# Ridge\n{RIDGE}Then\n{formula}")["claims"]
    assert claim["verdict"] == "proved"


def test_a_space_below_a_norm_is_no_matrix_of_the_same_letter():
    paper = RIDGE.replace("w\\|^2 $$", r"w\|_{\mathcal H}^2 $$") + "Later we need $y^T H y$."
    assert statements(paper)[-1].endswith("lambda norm(w)^2")
