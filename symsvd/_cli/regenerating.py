"""The command `regenerate`."""

from __future__ import annotations

import os
import sys
from argparse import Namespace
from collections.abc import Iterator
from pathlib import Path
from typing import Any
from urllib.parse import quote

from symsvd._api.derivation import Derivation
from symsvd._api.engine import Engine
from symsvd._cli.authorship import generated_text
from symsvd._cli.checksums import is_edited, is_marked, with_checksum, without_checksum
from symsvd._cli.deriving import derived
from symsvd._documents.document import MARK
from symsvd._documents.markdown import escaped
from symsvd._documents.options import remembered
from symsvd._errors import SymsvdError, reported
from symsvd._files import read_bytes, write_atomically
from symsvd._judge.findings import Outcome
from symsvd._record import DualKind

_INDEX = "index.md"
_COLUMNS = "| Problem | Dual | Proved | Refuted | Files |\n|---|---|---|---|---|\n"
_KINDS = {
    DualKind.SVD: "SVD",
    DualKind.EIGEN: "eigenproblem",
    DualKind.GENERALIZED_EIGEN: "generalised eigenproblem",
    DualKind.LINEAR: "linear system",
    DualKind.QP: "quadratic program",
}


def run_regenerate(options: Namespace) -> int:
    folder = Path(options.folder or ("derivations" if Path("derivations").is_dir() else "."))
    problems = sorted((path for path in folder.glob("*.kkt") if path.is_file()), key=lambda path: path.name)
    if not problems:
        raise SymsvdError(f"{folder} has no problem files (*.kkt)" if folder.is_dir() else f"{folder} is not a folder")
    if folder / _INDEX in [path.with_suffix(".md") for path in problems]:
        raise SymsvdError(f"the page of index.kkt would be the index page, {_INDEX}: rename the file")
    worst, rows = 0, list[str]()
    for number, path in enumerate(problems, 1):
        print(f"[{number}/{len(problems)}] {path.name}", file=sys.stderr, flush=True)
        try:
            engine = derived(str(path))
            documents = dict(_documents(path, Derivation(engine)))
        except SymsvdError as error:
            print(reported(error), file=sys.stderr)
            worst, rows = 2, [*rows, ""]
            continue
        if not engine.is_as_stated:
            print(f"{path}: a claim is not as stated; see symsvd check", file=sys.stderr)
        rows.append(_index_row(path, engine))
        worst = max(worst, int(not engine.is_as_stated), *(_update(*item, options) for item in documents.items()))
    for orphan in (p for p in sorted(folder.iterdir()) if p.suffix in (".tex", ".md") and p.name != _INDEX):
        if _is_ours(orphan) and not any(orphan.name.startswith(path.stem + ".") for path in problems):
            print(f"{orphan}: no problem file has its name, or that is gone; it is left as it is", file=sys.stderr)
    if all(rows):
        heading = f"<!-- {MARK} -->\n\n# Derivations\n\n{_COLUMNS}"
        worst = max(worst, _update(folder / _INDEX, heading + "".join(rows), options))
    return worst


def _documents(path: Path, derivation: Derivation) -> Iterator[tuple[Path, str]]:
    """Each keeps the options that it was last written with, and a fragment stays one."""
    tex, markdown = path.with_suffix(".tex"), path.with_suffix(".md")
    is_fragment = _is_ours(tex) and rb"\documentclass" not in read_bytes(tex)
    yield tex, derivation.latex(fragment=is_fragment, **_options_of(tex))
    yield (
        markdown,
        derivation.markdown(**{name: own for name, own in _options_of(markdown).items() if name != "prefix"}),
    )


def _options_of(path: Path) -> dict[str, Any]:
    try:
        return remembered(read_bytes(path).decode(errors="replace")) if _is_ours(path) else {}
    except SymsvdError as error:
        raise SymsvdError(f"{path}: {error}") from None


def _is_ours(path: Path) -> bool:
    return path.is_file() and is_marked(generated_text(read_bytes(path)))


def _update(path: Path, content: str, options: Namespace) -> int:
    """Bring one document up to date, or with --check say whether it is. Return the exit status."""
    if os.path.lexists(path) and not _is_ours(path):
        return _keep(path, "was not written by symsvd", "move it away to regenerate")
    earlier = generated_text(read_bytes(path)) if path.exists() else ""
    if options.check:
        if without_checksum(earlier) == content:
            return 0
        print(f"stale: {path}")
        return 1
    if earlier == with_checksum(content):
        return 0
    if is_edited(earlier) and without_checksum(earlier) != content and not options.force:
        return _keep(path, "was edited after symsvd wrote it", "move it away, or add --force")
    write_atomically(path, with_checksum(content))
    print(f"wrote: {path}")
    return 0


def _keep(path: Path, cause: str, advice: str) -> int:
    print(f"symsvd: {path} {cause}, and is left as it is; {advice}", file=sys.stderr)
    return 2


def _index_row(path: Path, engine: Engine) -> str:
    record = engine.record
    title = record.problem.plain_title or path.stem
    kind = _KINDS.get(record.stationarity.dual.kind, "none derived") if record.stationarity else "algebra only"
    counts = [
        str(sum(j.outcome is own for j in engine.findings.judgements)) for own in (Outcome.PROVED, Outcome.REFUTED)
    ]
    stem = quote(path.stem)
    cells = [
        f"[{escaped(title)}]({stem}.md)",
        kind,
        *counts,
        f"[{escaped(path.name)}]({stem}.kkt), [LaTeX]({stem}.tex)",
    ]
    return f"| {' | '.join(cells)} |\n"
