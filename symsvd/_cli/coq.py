"""Writes a Coq project into a folder."""

from __future__ import annotations

from collections.abc import Mapping
from pathlib import Path

from symsvd._cli.checksums import with_checksum
from symsvd._cli.output import Inputs, Output
from symsvd._errors import SymsvdError
from symsvd._files import write_atomically


def check_folder(folder: Path, inputs: Inputs, force: bool) -> None:
    """Refuse a folder with someone's Coq project in it, before the work begins."""
    _spare(folder / "_CoqProject", inputs, force)


def write_project(folder: Path, files: Mapping[str, str], inputs: Inputs, force: bool) -> None:
    """Write every file, or none if one would replace an input or someone's work."""
    paths = {folder / name: text for name, text in files.items()}
    for path in paths:
        _spare(path, inputs, force)
    for path, text in paths.items():
        try:
            path.parent.mkdir(parents=True, exist_ok=True)
        except OSError as error:
            raise SymsvdError(f"cannot make the folder {path.parent}: {error.strerror}") from None
        write_atomically(path, with_checksum(text))


def _spare(path: Path, inputs: Inputs, force: bool) -> None:
    output = Output(str(path), force)
    output.spare_inputs(inputs)
    output.spare_work()
