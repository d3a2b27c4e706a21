"""The command `read`, and the review of a paper that the other commands start from."""

from __future__ import annotations

import sys
from argparse import Namespace
from collections.abc import Sequence
from pathlib import Path
from typing import NamedTuple

from symsvd._cli.exit_status import ExitStatus
from symsvd._cli.output import InputFiles, Output
from symsvd._cli.progress import progress
from symsvd._paper import report
from symsvd._paper.finding.documents import document_at
from symsvd._paper.review import Review, Reviewer


class ReviewedPaper(NamedTuple):
    """The reviewer that has read a paper, and its review of each problem that was asked for."""

    reviewer: Reviewer
    reviews: list[Review]


def run_read(options: Namespace) -> ExitStatus:
    """Write the problem file that a paper amounts to."""
    output = Output(options.output, options.force)
    # Whether an earlier problem file has been edited is known only once the paper is read.
    output.protect_inputs(InputFiles(papers=[options.paper]))
    output.write(problem_file_of(options.paper, options, shows_inferences=False))
    return ExitStatus.OK


def review_paper(path: str, declarations: Sequence[str], problem_number: int | None) -> ReviewedPaper:
    """Review the paper's problem of that number, counted from 1, or without a number all its problems."""
    with progress("reading the paper", patience=3) as set_stage:
        reviewer = Reviewer(document_at(Path(path)), declarations, set_stage)
        numbers = range(1, len(reviewer) + 1) if problem_number is None else [problem_number]
        reviews = [reviewer.review(number) for number in numbers]
    reviewer.paper.declared.refuse_unused()
    return ReviewedPaper(reviewer, reviews)


def problem_file_of(path: str, options: Namespace, shows_inferences: bool = True) -> str:
    """Turn one problem of a paper, by default the first, into the text of a problem file. Say what was not read."""
    problem_number = 1 if options.problem_number is None else options.problem_number
    reviewer, [review] = review_paper(path, options.declare, problem_number)
    remarks = [report.unread_line(reviewer, unread) for unread in reviewer.survey.unread]
    if shows_inferences:
        remarks += report.heading_lines(reviewer, review)
    if len(reviewer) > 1 and options.problem_number is None:
        remarks.append(f"The paper has {len(reviewer)} problems: --problem picks another.")
    for remark in remarks:
        print(remark, file=sys.stderr)
    return reviewer.file_of(review)
