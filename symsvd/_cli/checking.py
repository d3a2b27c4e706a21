"""The command `check`."""

from __future__ import annotations

import json
from argparse import Namespace
from collections.abc import Mapping
from pathlib import Path
from typing import TYPE_CHECKING, Any, NamedTuple

from symsvd import _catalogue
from symsvd._checker import storage
from symsvd._checker.certificate import Theorem
from symsvd._cli.coq import check_folder, write_project
from symsvd._cli.deriving import derived
from symsvd._cli.output import Inputs, Output, progress

if TYPE_CHECKING:
    from symsvd._judge.findings import Judgement
    from symsvd._record import Record


class Checked(NamedTuple):
    summary: dict[str, Any]
    lines: list[str]
    theorems: list[Theorem]
    is_wrong: bool
    # Each problem with its verdicts, by the names that they are reported under.
    problems: list[tuple[Record, dict[str, Judgement]]]


def run_check(options: Namespace) -> int:
    inputs = Inputs(options.problems)
    certificates = Output(options.certificates, options.force)
    certificates.check(inputs)
    if options.coq:
        check_folder(Path(options.coq), inputs, options.force)
    results = [(_paper if _catalogue.is_paper(own) else _problem_file)(own, options) for own in options.problems]
    if options.coq:
        write_project(Path(options.coq), _coq_files(options.coq, options.problems, results), inputs, options.force)
    if options.certificates:
        certificates.write(storage.dumps(theorem for result in results for theorem in result.theorems))
    if options.json:
        found = [{"problem": problem, **own.summary} for problem, own in zip(options.problems, results, strict=True)]
        print(json.dumps(found if found[1:] else found[0], indent=1))
    for problem, own in zip(options.problems, results, strict=True) if not options.json else ():
        print("\n".join([problem, *("  " + line for line in own.lines)] if results[1:] else own.lines))
    return int(any(own.is_wrong for own in results))


def _problem_file(problem: str, options: Namespace) -> Checked:
    with progress("checking"):
        engine = derived(problem, options)
        record, findings = engine.record, engine.findings
    from symsvd._documents.summary import Summary
    from symsvd._documents.verdict_lines import finding_lines

    lines = list(finding_lines(record, findings)) or ["The file has no claims."]
    named = {own.claim.name: own for own in findings.judgements}
    return Checked(
        Summary(record).verdicts(findings), lines, findings.theorems, not engine.is_as_stated, [(record, named)]
    )


def _paper(path: str, options: Namespace) -> Checked:
    from symsvd._cli.papers import reviews_of
    from symsvd._paper import report

    reviewer, reviews = reviews_of(path, options, None if options.number is None else [options.number])
    rulings = (own for review in reviews for own in review.rulings.values())
    theorems = [own.judgement.theorem for own in rulings if own.judgement.theorem]
    lines = list(report.review_lines(reviewer, reviews))
    problems = [(own.record, {name: ruling.judgement for name, ruling in own.rulings.items()}) for own in reviews]
    return Checked(report.summary(reviewer, reviews), lines, theorems, bool(report.first_wrong(reviews)), problems)


def _coq_files(folder: str, names: list[str], results: list[Checked]) -> Mapping[str, str]:
    """Make the files of the Coq project, and add to each result what became of its claims."""
    from symsvd._coq.project import Proved, project

    problems = [
        (result, Proved(Path(name).stem, *problem))
        for name, result in zip(names, results, strict=True)
        for problem in result.problems
    ]
    with progress("writing theorems"):
        files, exports = project(proved for _, proved in problems)
    for (result, _), export in zip(problems, exports, strict=True):
        path = Path(folder, export.file)
        count = len(export.theorems)
        result.summary.setdefault("coq", []).append({**export._asdict(), "file": str(path)})
        result.lines.append(f"Coq: {count} of {count + len(export.left_out)} proved claims are theorems in {path}.")
        result.lines.extend(f"  Not exported: {name}, since {why}." for name, why in export.left_out.items())
    return files
