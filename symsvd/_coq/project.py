"""Writes the files of a Coq project: the library, a file of theorems for each problem, and `_CoqProject`."""

from __future__ import annotations

import re
from collections.abc import Iterable, Mapping
from typing import NamedTuple

from symsvd._coq.errors import NotExported
from symsvd._coq.library_files import LIBRARY_FILES, library_text
from symsvd._coq.theorem import theorem_text
from symsvd._judge.findings import Judgement
from symsvd._record import Record
from symsvd._syntax.printer import text

_MARK = "Written by symsvd."
_COMPILER_OPTIONS = """-Q library Symsvd
-Q theorems Theorems
-arg -w -arg -notation-overridden,-ambiguous-paths
"""
_IMPORTS = """From Coq Require Import QArith.
From mathcomp Require Import ssreflect ssrfun ssrbool eqtype ssrnat seq fintype bigop order.
From mathcomp Require Import ssralg ssrnum matrix zmodp.
From Symsvd Require Import Words Sums Steps Entries.
Close Scope Q_scope. Open Scope ring_scope.
"""


class JudgedProblem(NamedTuple):
    """One problem to export, with the judgement on each claim by its name. Claims without a proof are passed over."""

    name: str
    record: Record
    judgements: Mapping[str, Judgement]


class ProblemExport(NamedTuple):
    """What became of one problem's proved claims. The fields are keys of the JSON that `symsvd check` prints."""

    file: str
    theorems: list[str]
    # Each proved claim that has no theorem, with the reason.
    left_out: dict[str, str]


def project_files(problems: Iterable[JudgedProblem]) -> tuple[dict[str, str], list[ProblemExport]]:
    """Return the text of each file by its path in the project, and what became of each problem."""
    files = {f"library/{name}": _comment(_MARK) + library_text(name) for name in LIBRARY_FILES}
    exports = []
    for problem in problems:
        path = _unused_path(problem.name, files)
        section_by_claim, left_out = _sections(problem)
        files[path] = "\n".join([_header(problem.record, left_out), *section_by_claim.values()])
        exports.append(ProblemExport(path, list(section_by_claim), left_out))
    file_list = "".join(f"{path}\n" for path in files)
    files["_CoqProject"] = f"# {_MARK}\n{_COMPILER_OPTIONS}{file_list}"
    return files, exports


def _sections(problem: JudgedProblem) -> tuple[dict[str, str], dict[str, str]]:
    """Return the section of each proved claim that can be exported, and the reason for each that cannot."""
    section_by_claim = {}
    left_out = {}
    for name, judgement in problem.judgements.items():
        if not judgement.theorem:
            continue
        claim_as_written = _comment(f"{name}: {text(judgement.claim.relation)}")
        try:
            section_by_claim[name] = claim_as_written + theorem_text(problem.record, name, judgement)
        except NotExported as reason:
            left_out[name] = str(reason)
    return section_by_claim, left_out


def _header(record: Record, left_out: Mapping[str, str]) -> str:
    """Write the start of a file of theorems: the mark, how the file departs from the problem, and the imports."""
    remarks = [_MARK]
    for name, reason in left_out.items():
        remarks.append(f"Not exported: {name}, since {reason}.")
    for replaced in record.problem.replacements:
        remarks.append(f"As in the derivation, {text(replaced.replacement)} stands in place of {text(replaced.term)}.")
    return "".join(map(_comment, remarks)) + _IMPORTS


def _unused_path(problem_name: str, used_paths: Iterable[str]) -> str:
    """Choose a path whose stem Coq accepts as a module name, and that differs from the others in more than case."""
    stem = re.sub(r"\W", "_", problem_name, flags=re.ASCII)
    if not stem[:1].isalpha():
        stem = f"problem_{stem}"
    taken = {path.lower() for path in used_paths}
    path = f"theorems/{stem}.v"
    number = 1
    while path.lower() in taken:
        number += 1
        path = f"theorems/{stem}_{number}.v"
    return path


def _comment(words: str) -> str:
    """Write a Coq comment. Stars are spaced out lest one end it, and quotes are replaced lest one start a string."""
    harmless = words.replace("*", " * ").replace('"', "''")
    return f"(* {harmless} *)\n"
