"""The public function `read`, which finds the problems in a paper."""

from __future__ import annotations

import os
import re
from collections.abc import Sequence
from pathlib import Path

from symsvd._api.derivation import Problem
from symsvd._paper.finding.documents import document_at, document_of
from symsvd._paper.review import Reviewer

# A line break, or the start of a formula in LaTeX, Markdown or reStructuredText.
_SIGN_OF_TEXT = re.compile(r"[\n$]|\\[\[(]|\\begin|:math:")


def read(paper: str | os.PathLike[str], declare: str | Sequence[str] = ()) -> list[Problem]:
    """Find the problems of a paper, which is given by its path or as text. `declare` settles what it leaves open.

    Each problem's `text` is its problem file, with the evidence for each declaration and the paper's lines as claims.
    """
    document = document_of(str(paper)) if _is_text(paper) else document_at(Path(paper))
    declarations = [declare] if isinstance(declare, str) else declare
    reviewer = Reviewer(document, declarations)
    reviews = [reviewer.review(number) for number in range(1, len(reviewer) + 1)]
    reviewer.paper.declared.refuse_unused()
    return [Problem(document.source.name, reviewer.file_of(review)) for review in reviews]


def _is_text(paper: str | os.PathLike[str]) -> bool:
    """Tell the text of a paper from its path."""
    return isinstance(paper, str) and not os.path.isfile(paper) and _SIGN_OF_TEXT.search(paper) is not None
