"""How a data file is named on the command line, and what comes of reading it."""

from __future__ import annotations

import os
import re
from pathlib import Path
from typing import Any, NamedTuple

# NumPy's codes for the types that hold real numbers: boolean, signed and unsigned integer, and floating point.
REAL_KINDS = "biuf"
_ENDING_BEFORE_COLON = re.compile(r"\.\w+(?=:)")


class FileAndKey(NamedTuple):
    """An argument of the form FILE or FILE:KEY. The key picks columns of a table, or an array of an archive."""

    path: Path
    key: str | None


def split_file_argument(argument: str) -> FileAndKey:
    """Split FILE:KEY into its two parts. Both may have colons in them."""
    expanded = os.path.expanduser(argument)
    end = _end_of_path(expanded)
    return FileAndKey(Path(expanded[:end]), expanded[end + 1 :] or None)


def _end_of_path(argument: str) -> int:
    """Find where the name of an existing file ends. Without one, guess from the first ending such as .csv."""
    colons = [position for position, character in enumerate(argument) if character == ":"]
    for end in (len(argument), *colons):
        if os.path.exists(argument[:end]):
            return end
    ending = _ENDING_BEFORE_COLON.search(argument)
    return ending.end() if ending else len(argument)


class Loaded(NamedTuple):
    """An input that was read: a NumPy array or a SciPy sparse matrix, with the names that its table had."""

    values: Any
    # One line that tells the user what was read.
    summary: str
    columns: tuple[str, ...] = ()
    row_names: tuple[str, ...] = ()
    # Whether the user listed the columns to take, and so chose their order.
    is_listed: bool = False

    @property
    def has_distinct_headings(self) -> bool:
        return bool(self.columns) and all(self.columns) and len(set(self.columns)) == len(self.columns)
