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


def checked(paper, *declarations):
    """What `check --json` prints."""
    reviewer = Reviewer(document_of(paper), declarations)
    return report.summary(reviewer, [reviewer.review(n + 1) for n in range(len(reviewer))])


def statements(paper, *declarations):
    """Those of its first problem, as the problem file has them."""
    reviewer = Reviewer(document_of(paper), declarations)
    return [own.statement for own in reviewer.survey.parts[0].primal.sheet.declarations if own.statement]


def marks(paper):
    """For each line that ends in a comment such as `% refuted`, that word."""
    found = (re.search(r"% (proved|refuted|unread)$", line) for line in paper.split("\n"))
    return {number: own[1] for number, own in enumerate(found, 1) if own}


def verdicts(summary):
    """For each line, the worst that is said of its relations."""
    found = {}
    said = [
        *((own["line"], own["verdict"]) for own in summary["claims"]),
        *((own["line"], "unread") for own in summary["unread"]),
    ]
    for line, verdict in sorted(
        said, key=lambda own: ("proved", "conditional", "undecided", "unread", "refuted").index(own[1])
    ):
        found[line] = verdict
    return found
