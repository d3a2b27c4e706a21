"""The command `read`, and what the other commands do with a paper."""

from __future__ import annotations

import sys
from argparse import Namespace
from collections.abc import Sequence
from pathlib import Path

from symsvd._cli.output import Inputs, Output, progress
from symsvd._paper import report
from symsvd._paper.finding.documents import document_at
from symsvd._paper.review import Review, Reviewer


def reviews_of(path: str, options: Namespace, numbers: Sequence[int] | None) -> tuple[Reviewer, list[Review]]:
    """Without `numbers`, of all its problems."""
    with progress("reading the paper", patience=3) as say:
        reviewer = Reviewer(document_at(Path(path)), options.declare, say)
        reviews = list(map(reviewer.review, numbers or range(1, len(reviewer) + 1)))
    reviewer.paper.declared.refuse_unused()
    return reviewer, reviews


def problem_file(path: str, options: Namespace, shows_inferences: bool = True) -> str:
    reviewer, [review] = reviews_of(path, options, [1 if options.number is None else options.number])
    lines = [report.unread_line(reviewer, own) for own in reviewer.survey.unread]
    if shows_inferences:
        lines += report.heading_lines(reviewer, review)
    if len(reviewer) > 1 and options.number is None:
        lines.append(f"The paper has {len(reviewer)} problems: --problem picks another.")
    print(*lines, sep="\n", end="\n" * bool(lines), file=sys.stderr)
    return reviewer.file_of(review)


def run_read(options: Namespace) -> int:
    output = Output(options.output, options.force)
    # Whether an earlier problem file has been edited is known only once the paper is read.
    output.spare_inputs(Inputs(papers=[options.paper]))
    output.write(problem_file(options.paper, options, shows_inferences=False))
    return 0
