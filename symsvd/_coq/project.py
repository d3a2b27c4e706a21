"""The files of a Coq project: the library, a file of theorems for each problem, and `_CoqProject`."""

from __future__ import annotations

import itertools
import re
from collections.abc import Iterable, Mapping
from typing import NamedTuple

from symsvd._coq.formulas import NotExported
from symsvd._coq.names import LIBRARY, library_text
from symsvd._coq.theorem import theorem_text
from symsvd._judge.findings import Judgement
from symsvd._record import Record
from symsvd._syntax.printer import text

MARK = "Written by symsvd."
_OPTIONS = "-Q library Symsvd\n-Q theorems Theorems\n-arg -w -arg -notation-overridden,-ambiguous-paths\n"
_OPENING = """From Coq Require Import QArith.
From mathcomp Require Import ssreflect ssrfun ssrbool eqtype ssrnat seq fintype bigop order.
From mathcomp Require Import ssralg ssrnum matrix zmodp.
From Symsvd Require Import Words Sums Steps Entries.
Close Scope Q_scope. Open Scope ring_scope.
"""


class Proved(NamedTuple):
    """The claims of one problem. Those without a proof are passed over."""

    name: str
    record: Record
    judgements: Mapping[str, Judgement]


class Exported(NamedTuple):
    file: str
    theorems: list[str]
    # Each proved claim that has no theorem, with the reason.
    left_out: dict[str, str]


def project(problems: Iterable[Proved]) -> tuple[dict[str, str], list[Exported]]:
    """The text of each file by its path, and what became of each problem."""
    files = {f"library/{name}": f"(* {MARK} *)\n{library_text(name)}" for name in LIBRARY}
    results = []
    for problem in problems:
        exported, sections = Exported(_unused_path(problem.name, files), [], {}), []
        for name, judgement in (item for item in problem.judgements.items() if item[1].theorem):
            try:
                sections.append(
                    _comment(f"{name}: {text(judgement.claim.relation)}")
                    + theorem_text(problem.record, name, judgement)
                )
                exported.theorems.append(name)
            except NotExported as reason:
                exported.left_out[name] = str(reason)
        remarks = "".join(_comment(f"Not exported: {name}, since {why}.") for name, why in exported.left_out.items())
        for own in problem.record.problem.replacements:
            remarks += _comment(f"As in the derivation, {text(own.replacement)} stands in place of {text(own.term)}.")
        files[exported.file] = "\n".join([_comment(MARK) + remarks + _OPENING, *sections])
        results.append(exported)
    return files | {"_CoqProject": f"# {MARK}\n{_OPTIONS}" + "".join(path + "\n" for path in files)}, results


def _unused_path(name: str, files: Iterable[str]) -> str:
    """Its name must be one that Coq takes for a module."""
    stem = re.sub(r"\W", "_", name, flags=re.ASCII)
    stem = stem if stem[:1].isalpha() else "problem_" + stem
    paths = (f"theorems/{stem}{f'_{n}' if n > 1 else ''}.v" for n in itertools.count(1))
    return next(path for path in paths if path.lower() not in map(str.lower, files))


def _comment(words: str) -> str:
    """A star could end it, and a quote would start a string."""
    return "(* " + re.sub(r'[*"]', lambda found: " * " if found[0] == "*" else "''", words) + " *)\n"
