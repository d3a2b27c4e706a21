"""How a data file is named on the command line, and what comes of reading it."""

from __future__ import annotations

import os
import re
from pathlib import Path
from typing import Any, NamedTuple


def file_and_key(argument: str) -> tuple[Path, str | None]:
    """Of `path` or `path:key`. Both may have colons in them."""
    whole = os.path.expanduser(argument)
    cuts = [len(whole), *(found.start() for found in re.finditer(":", whole))]
    guess = re.search(r"\.\w+(?=:)", whole)
    cut = next((at for at in cuts if os.path.exists(whole[:at])), guess.end() if guess else len(whole))
    return Path(whole[:cut]), whole[cut + 1 :] or None


class Loaded(NamedTuple):
    """A NumPy array or a SciPy sparse matrix, a line that says what was read, and the names that a table has."""

    values: Any
    summary: str
    columns: tuple[str, ...] = ()
    row_names: tuple[str, ...] = ()
    # Whether the user listed the columns to take, and so chose their order.
    is_listed: bool = False

    @property
    def has_distinct_headings(self) -> bool:
        return bool(self.columns) and all(self.columns) and len(set(self.columns)) == len(self.columns)
