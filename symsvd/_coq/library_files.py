"""The files of the Coq library, which ship with symsvd and are copied into each project."""

from __future__ import annotations

from importlib import resources

# Each file comes after those that it imports.
LIBRARY_FILES = ("Words.v", "Sums.v", "Steps.v", "Entries.v")


def library_text(file_name: str) -> str:
    return resources.files(__package__).joinpath("library", file_name).read_text(encoding="utf-8")
