"""Writes a Coq project into a folder."""

from __future__ import annotations

from collections.abc import Mapping
from pathlib import Path

from symsvd._cli.checksums import with_checksum
from symsvd._cli.output import InputFiles, Output
from symsvd._errors import SymsvdError
from symsvd._files import write_atomically


def check_folder(folder: Path, inputs: InputFiles, force: bool) -> None:
    """Refuse a folder with someone's Coq project in it, before the work begins."""
    _protect(folder / "_CoqProject", inputs, force)


def write_project(folder: Path, files: Mapping[str, str], inputs: InputFiles, force: bool) -> None:
    """Write every file, or none if one would replace an input or someone's work."""
    texts_by_path = {folder / name: text for name, text in files.items()}
    for path in texts_by_path:
        _protect(path, inputs, force)
    for path, text in texts_by_path.items():
        try:
            path.parent.mkdir(parents=True, exist_ok=True)
        except OSError as error:
            raise SymsvdError(f"cannot make the folder {path.parent}: {error.strerror}") from None
        write_atomically(path, with_checksum(text))


def _protect(path: Path, inputs: InputFiles, force: bool) -> None:
    """Refuse a file that is an input or someone's work. Its folder need not exist yet."""
    output = Output(str(path), force)
    output.protect_inputs(inputs)
    output.protect_work()
