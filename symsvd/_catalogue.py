"""The problems that ship with symsvd, and how a problem is found by its name or its path."""

from __future__ import annotations

import os
from pathlib import Path

from symsvd import _limits
from symsvd._errors import Source, SymsvdError
from symsvd._files import read_text
from symsvd._syntax.suggestions import did_you_mean

_PAPER_ENDINGS = (".tex", ".ltx", ".md", ".markdown", ".rst")
# The limit on a problem's length is checked on its text. In UTF-32, the file has this many bytes for each character.
_MOST_BYTES_PER_CHARACTER = 4


def folder() -> Path:
    """Find the catalogue's folder: inside the package once it is installed, and beside it in a checkout."""
    package = Path(__file__).parent
    installed = package / "derivations"
    return installed if installed.is_dir() else package.parent / "derivations"


def entries() -> dict[str, Path]:
    """Map the name of each problem in the catalogue to its file, in alphabetical order."""
    return {path.stem: path for path in sorted(folder().glob("*.kkt"))}


def path_of(problem: str) -> Path:
    """Find the file that a problem's name or path stands for. A file of that name comes before the catalogue."""
    if os.path.isfile(problem):
        return Path(problem)
    return entries().get(problem.removesuffix(".kkt"), Path(problem))


def load(problem: str | os.PathLike[str]) -> Source:
    """Read the problem of that name or path. Return what to call it in messages, and its text."""
    written = os.fspath(problem)
    path = path_of(written)
    is_in_catalogue = path != Path(written)
    if is_in_catalogue:
        return Source(path.name, path.read_text(encoding="utf-8"))
    if written.isidentifier() and not os.path.exists(written):
        hint = did_you_mean(written, entries()) or "; symsvd list shows the catalogue"
        raise SymsvdError(f"{written} is neither a file nor a problem of the catalogue{hint}")
    return Source(written, read_text(path, _MOST_BYTES_PER_CHARACTER * _limits.FILE_CHARACTERS))


def is_paper(problem: str | os.PathLike[str]) -> bool:
    """Tell by its ending whether a path names a paper, and not a problem file."""
    return Path(problem).suffix.lower() in _PAPER_ENDINGS
