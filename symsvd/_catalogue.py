"""The problems that ship with symsvd, and finding a problem by its name or its path."""

from __future__ import annotations

import os
from pathlib import Path

from symsvd import _limits
from symsvd._errors import SymsvdError
from symsvd._files import read_text
from symsvd._syntax.suggestions import did_you_mean


def folder() -> Path:
    """Inside the package once it is installed, and beside it in a checkout."""
    inside = Path(__file__).parent / "derivations"
    return inside if inside.is_dir() else Path(__file__).parent.parent / "derivations"


def entries() -> dict[str, Path]:
    return {path.stem: path for path in sorted(folder().glob("*.kkt"))}


def path_of(problem: str) -> Path:
    """Find the file that a problem's name or path stands for. A file of that name comes before the catalogue."""
    if os.path.isfile(problem):
        return Path(problem)
    return entries().get(problem.removesuffix(".kkt"), Path(problem))


def load(problem: str | os.PathLike[str]) -> tuple[str, str]:
    """Return what to call the problem in messages, and its text."""
    written = os.fspath(problem)
    path = path_of(written)
    name = written.removesuffix(".kkt")
    if path != Path(written):
        return path.name, path.read_text(encoding="utf-8")
    if written.isidentifier() and not os.path.exists(written):
        hint = did_you_mean(name, entries()) or "; symsvd list shows the catalogue"
        raise SymsvdError(f"{written} is neither a file nor a problem of the catalogue{hint}")
    return written, read_text(path, 4 * _limits.FILE_BYTES)


def is_paper(problem: str | os.PathLike[str]) -> bool:
    return Path(problem).suffix.lower() in (".tex", ".ltx", ".md", ".markdown", ".rst")
