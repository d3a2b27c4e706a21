"""Finds the text of the problem that a name or a path stands for."""

from __future__ import annotations

import os
from pathlib import Path

from symsvd import _catalogue
from symsvd._errors import Source


def load_source(problem: str | os.PathLike[str]) -> Source:
    """Read a problem file or a problem of the catalogue. Of a paper, write the first problem as a problem file."""
    if not _catalogue.is_paper(problem):
        return _catalogue.load(problem)
    # The reader of papers is slow to import.
    from symsvd._paper.finding.documents import document_at
    from symsvd._paper.review import Reviewer

    reviewer = Reviewer(document_at(Path(problem)))
    return Source(os.fspath(problem), reviewer.file_of(reviewer.review(1)))
