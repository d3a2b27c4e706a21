"""Small papers for the tests, and what symsvd says of their lines."""

import re

from symsvd._paper import report
from symsvd._paper.finding.documents import document_of
from symsvd._paper.review import Reviewer

REGRESSION = r"""We fit the targets by solving
$$ \min_{u, c, r} \frac12 u^T u + \frac{\tau}{2} \sum_{n=1}^P r_n^2
   \quad \text{s.t.} \quad t_n = u^T \psi(z_n) + c + r_n, \quad n = 1, \dots, P. $$
"""
LAGRANGIAN = r"""The Lagrangian is
$$ L = \frac12 u^T u + \frac{\tau}{2} \sum_n r_n^2 - \sum_n a_n (u^T \psi(z_n) + c + r_n - t_n). $$
"""
MARGIN = r"""With labels $y_i \in \{-1, 1\}$,
$$ \min_{w, b} \frac12 \|w\|^2 \quad \text{s.t.} \quad y_i (w^T x_i + b) \ge 1, \quad i = 1, \dots, m. $$
"""

_VERDICTS_FROM_BEST_TO_WORST = ("proved", "conditional", "undecided", "unread", "refuted")


def check_paper(paper, *declarations):
    """Referee the text of a paper, and return what `check --json` prints."""
    reviewer = Reviewer(document_of(paper), declarations)
    reviews = [reviewer.review(number) for number in range(1, len(reviewer) + 1)]
    return report.summary(reviewer, reviews)


def statements(paper, *declarations):
    """List the statements of a paper's first problem, as the problem file has them."""
    reviewer = Reviewer(document_of(paper), declarations)
    sheet = reviewer.survey.parts[0].primal.sheet
    return [declaration.statement for declaration in sheet.declarations if declaration.statement]


def expected_verdicts(paper):
    """Read the verdicts that a paper expects in comments such as `% refuted`, by the numbers of their lines."""
    verdict_by_line = {}
    for number, line in enumerate(paper.split("\n"), 1):
        comment = re.search(r"% (proved|refuted|unread)$", line)
        if comment:
            verdict_by_line[number] = comment[1]
    return verdict_by_line


def verdicts(summary):
    """Give the worst verdict on the relations of each line, by the number of the line."""
    lines_and_verdicts = [(claim["line"], claim["verdict"]) for claim in summary["claims"]]
    lines_and_verdicts += [(formula["line"], "unread") for formula in summary["unread"]]
    # A later verdict on the same line replaces an earlier one.
    return dict(sorted(lines_and_verdicts, key=lambda pair: _VERDICTS_FROM_BEST_TO_WORST.index(pair[1])))
