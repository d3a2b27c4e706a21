"""The command `regenerate`, which keeps the LaTeX and Markdown of a folder's problems, and their index, up to date."""

from __future__ import annotations

import os
import sys
from argparse import Namespace
from pathlib import Path
from typing import Any
from urllib.parse import quote

from symsvd._api.derivation import Derivation
from symsvd._api.engine import Engine
from symsvd._cli.authorship import decode_generated
from symsvd._cli.checksums import is_edited, is_marked, with_checksum, without_checksum
from symsvd._cli.exit_status import ExitStatus
from symsvd._cli.problems import load_engine
from symsvd._documents.document import MARK
from symsvd._documents.markdown import escaped
from symsvd._documents.options import remembered_options
from symsvd._errors import SymsvdError, command_message
from symsvd._files import read_bytes, write_atomically
from symsvd._judge.findings import Outcome
from symsvd._record import DualKind

_USUAL_FOLDER = Path("derivations")
_INDEX = "index.md"
_INDEX_HEADER = "# Derivations\n\n| Problem | Dual | Proved | Refuted | Files |\n|---|---|---|---|---|\n"
_DUAL_NAMES = {
    DualKind.SVD: "SVD",
    DualKind.EIGEN: "eigenproblem",
    DualKind.GENERALIZED_EIGEN: "generalised eigenproblem",
    DualKind.LINEAR: "linear system",
    DualKind.QP: "quadratic program",
}


def run_regenerate(options: Namespace) -> ExitStatus:
    """Update every document, and return the worst status. The index is updated only if every problem was derived."""
    folder = _choose_folder(options.folder)
    problem_files = _problem_files_in(folder)
    statuses = []
    index_rows = []
    for number, path in enumerate(problem_files, 1):
        print(f"[{number}/{len(problem_files)}] {path.name}", file=sys.stderr, flush=True)
        try:
            engine = load_engine(str(path))
            documents = _render_documents(path, Derivation(engine))
        except SymsvdError as error:
            print(command_message(error), file=sys.stderr)
            statuses.append(ExitStatus.BAD_INPUT)
            continue
        if not engine.is_as_stated:
            print(f"{path}: a claim is not as stated; see symsvd check", file=sys.stderr)
            statuses.append(ExitStatus.FAILED)
        index_rows.append(_index_row(path, engine))
        for document_path, content in documents.items():
            statuses.append(_update(document_path, content, options))

    _point_out_orphans(folder, problem_files)
    if len(index_rows) == len(problem_files):
        index = f"<!-- {MARK} -->\n\n{_INDEX_HEADER}" + "".join(index_rows)
        statuses.append(_update(folder / _INDEX, index, options))
    return max(statuses)


def _choose_folder(named_folder: str | None) -> Path:
    if named_folder:
        return Path(named_folder)
    return _USUAL_FOLDER if _USUAL_FOLDER.is_dir() else Path(".")


def _problem_files_in(folder: Path) -> list[Path]:
    """List the problem files by name. Refuse a folder that has none, or one whose page would be the index."""
    if not folder.is_dir():
        raise SymsvdError(f"{folder} is not a folder")
    paths = [path for path in folder.glob("*.kkt") if path.is_file()]
    if not paths:
        raise SymsvdError(f"{folder} has no problem files (*.kkt)")
    if folder / _INDEX in [path.with_suffix(".md") for path in paths]:
        raise SymsvdError(f"the page of index.kkt would be the index page, {_INDEX}: rename the file")
    return sorted(paths, key=lambda path: path.name)


def _render_documents(problem_file: Path, derivation: Derivation) -> dict[Path, str]:
    """Make the LaTeX and the Markdown. Each keeps the options that it last had, and a fragment stays one."""
    latex_path = problem_file.with_suffix(".tex")
    is_fragment = _is_generated(latex_path) and rb"\documentclass" not in read_bytes(latex_path)
    latex = derivation.latex(fragment=is_fragment, **_earlier_options(latex_path))

    markdown_path = problem_file.with_suffix(".md")
    markdown_options = _earlier_options(markdown_path)
    # Only LaTeX has labels.
    markdown_options.pop("prefix", None)
    return {latex_path: latex, markdown_path: derivation.markdown(**markdown_options)}


def _earlier_options(path: Path) -> dict[str, Any]:
    """Read the options that a generated document says it was written with."""
    try:
        if not _is_generated(path):
            return {}
        return remembered_options(read_bytes(path).decode(errors="replace"))
    except SymsvdError as error:
        raise SymsvdError(f"{path}: {error}") from None


def _is_generated(path: Path) -> bool:
    """Tell whether the file says that symsvd wrote it. It may have been edited since."""
    return path.is_file() and is_marked(decode_generated(read_bytes(path)))


def _update(path: Path, content: str, options: Namespace) -> ExitStatus:
    """Bring one document up to date, or with --check say whether it is."""
    if os.path.lexists(path) and not _is_generated(path):
        return _leave_alone(path, "was not written by symsvd", "move it away to regenerate")
    earlier = decode_generated(read_bytes(path)) if path.exists() else ""
    is_stale = without_checksum(earlier) != content
    if options.check:
        if not is_stale:
            return ExitStatus.OK
        print(f"stale: {path}")
        return ExitStatus.FAILED
    if earlier == with_checksum(content):
        return ExitStatus.OK
    if is_stale and is_edited(earlier) and not options.force:
        return _leave_alone(path, "was edited after symsvd wrote it", "move it away, or add --force")
    write_atomically(path, with_checksum(content))
    print(f"wrote: {path}")
    return ExitStatus.OK


def _leave_alone(path: Path, cause: str, advice: str) -> ExitStatus:
    """Say why a file is not replaced."""
    print(f"symsvd: {path} {cause}, and is left as it is; {advice}", file=sys.stderr)
    return ExitStatus.BAD_INPUT


def _point_out_orphans(folder: Path, problem_files: list[Path]) -> None:
    """Name each generated document that belongs to none of the problem files."""
    known_starts = tuple(f"{path.stem}." for path in problem_files)
    for path in sorted(folder.iterdir()):
        is_document = path.suffix in (".tex", ".md") and path.name != _INDEX
        if is_document and _is_generated(path) and not path.name.startswith(known_starts):
            print(f"{path}: no problem file has its name, or that is gone; it is left as it is", file=sys.stderr)


def _index_row(problem_file: Path, engine: Engine) -> str:
    """Write a problem's row of the table in the index."""
    record = engine.record
    title = record.problem.plain_title or problem_file.stem
    dual = _DUAL_NAMES.get(record.stationarity.dual.kind, "none derived") if record.stationarity else "algebra only"
    outcomes = [judgement.outcome for judgement in engine.findings.judgements]
    link_stem = quote(problem_file.stem)
    cells = [
        f"[{escaped(title)}]({link_stem}.md)",
        dual,
        str(outcomes.count(Outcome.PROVED)),
        str(outcomes.count(Outcome.REFUTED)),
        f"[{escaped(problem_file.name)}]({link_stem}.kkt), [LaTeX]({link_stem}.tex)",
    ]
    return f"| {' | '.join(cells)} |\n"
