"""The command `check`, which decides the claims of problem files and the lines of papers.

The documents, the reader of papers and the Coq export are imported where they are used, for a quick start.
"""

from __future__ import annotations

import json
from argparse import Namespace
from collections.abc import Mapping
from pathlib import Path
from typing import TYPE_CHECKING, Any, NamedTuple

from symsvd import _catalogue
from symsvd._checker import json_writer
from symsvd._checker.certificate import Theorem
from symsvd._cli.coq import check_folder, write_project
from symsvd._cli.exit_status import ExitStatus
from symsvd._cli.output import InputFiles, Output
from symsvd._cli.problems import load_engine
from symsvd._cli.progress import progress

if TYPE_CHECKING:
    from symsvd._judge.findings import Judgement
    from symsvd._record import Record


class _JudgedProblem(NamedTuple):
    """A problem with its verdicts, by the names that they are reported under."""

    record: Record
    judgements: dict[str, Judgement]


class _Report(NamedTuple):
    """What came of checking one problem file or paper."""

    # The file or paper, as the user named it.
    source: str
    # What is printed with --json, and what is printed without.
    summary: dict[str, Any]
    lines: list[str]
    theorems: list[Theorem]
    is_wrong: bool
    problems: list[_JudgedProblem]


def run_check(options: Namespace) -> ExitStatus:
    """Print the verdicts, and save the proofs that are asked for. Fail if a claim is not as stated."""
    inputs = InputFiles(options.problems)
    certificates = Output(options.certificates, options.force)
    certificates.check(inputs)
    if options.coq:
        check_folder(Path(options.coq), inputs, options.force)

    reports = []
    for source in options.problems:
        check = _check_paper if _catalogue.is_paper(source) else _check_problem_file
        reports.append(check(source, options))

    if options.coq:
        folder = Path(options.coq)
        write_project(folder, _export_to_coq(folder, reports), inputs, options.force)
    if options.certificates:
        certificates.write(json_writer.dumps(theorem for report in reports for theorem in report.theorems))
    if options.json:
        _print_json(reports)
    else:
        _print_lines(reports)
    return ExitStatus.FAILED if any(report.is_wrong for report in reports) else ExitStatus.OK


def _print_json(reports: list[_Report]) -> None:
    """Print a list of summaries, or a lone summary as it is."""
    summaries = [{"problem": report.source, **report.summary} for report in reports]
    print(json.dumps(summaries if len(summaries) > 1 else summaries[0], indent=1))


def _print_lines(reports: list[_Report]) -> None:
    """Print the lines of each report, under its source's name if there are several."""
    for report in reports:
        lines = report.lines
        if len(reports) > 1:
            lines = [report.source, *(f"  {line}" for line in lines)]
        print("\n".join(lines))


def _check_problem_file(source: str, options: Namespace) -> _Report:
    with progress("checking"):
        engine = load_engine(source, options)
        record = engine.record
        findings = engine.findings
    from symsvd._documents.summary import Summary
    from symsvd._documents.verdict_lines import finding_lines

    lines = list(finding_lines(record, findings)) or ["The file has no claims."]
    judgements = {judgement.claim.name: judgement for judgement in findings.judgements}
    return _Report(
        source,
        summary=Summary(record).verdicts(findings),
        lines=lines,
        theorems=findings.theorems,
        is_wrong=not engine.is_as_stated,
        problems=[_JudgedProblem(record, judgements)],
    )


def _check_paper(source: str, options: Namespace) -> _Report:
    from symsvd._cli.papers import review_paper
    from symsvd._paper import report as paper_report

    reviewer, reviews = review_paper(source, options.declare, options.problem_number)
    problems = []
    theorems = []
    for review in reviews:
        judgements = {name: ruling.judgement for name, ruling in review.rulings.items()}
        problems.append(_JudgedProblem(review.record, judgements))
        theorems += [judgement.theorem for judgement in judgements.values() if judgement.theorem]
    lines = list(paper_report.review_lines(reviewer, reviews))
    return _Report(
        source,
        summary=paper_report.summary(reviewer, reviews),
        lines=lines,
        theorems=theorems,
        is_wrong=bool(paper_report.first_wrong(reviews)),
        problems=problems,
    )


def _export_to_coq(folder: Path, reports: list[_Report]) -> Mapping[str, str]:
    """Make the files of the Coq project, and add to each report what became of its claims."""
    from symsvd._coq.project import JudgedProblem, project_files

    proved_problems = []
    report_of_each_problem = []
    for report in reports:
        for problem in report.problems:
            proved_problems.append(JudgedProblem(Path(report.source).stem, problem.record, problem.judgements))
            report_of_each_problem.append(report)
    with progress("writing theorems"):
        files, exports = project_files(proved_problems)

    for report, export in zip(report_of_each_problem, exports, strict=True):
        path = folder / export.file
        exported_count = len(export.theorems)
        proved_count = exported_count + len(export.left_out)
        report.summary.setdefault("coq", []).append({**export._asdict(), "file": str(path)})
        report.lines.append(f"Coq: {exported_count} of {proved_count} proved claims are theorems in {path}.")
        report.lines.extend(f"  Not exported: {name}, since {reason}." for name, reason in export.left_out.items())
    return files
