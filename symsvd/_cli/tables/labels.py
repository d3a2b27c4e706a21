"""A column of class labels, which are kept as they were typed."""

from __future__ import annotations

import re
import unicodedata
from collections import Counter, defaultdict
from typing import Any, NamedTuple

import numpy as np

from symsvd._cli.tables.cells import MISSING, counted, is_number, listed
from symsvd._cli.tables.columns import Table
from symsvd._errors import SymsvdError

_NEVER_MISSING = {"none", "None", "-"}
_CODE = re.compile(r"[A-Z]{2,3}")
# A spelling is a slip if one that looks like it is this many times as common.
_SLIP_RATIO = 5
_MOST_NOTES = 3


class LabelColumn(NamedTuple):
    values: Any
    notes: list[str]


def read_labels(table: Table, column: int) -> LabelColumn:
    """Read a column as text. Refuse a label that is missing, or that is a slip for another."""
    cells = table.labels(column)
    # Unicode has two ways to write ö, which nobody can tell apart. The first that is met stands for both.
    first_spellings: dict[str, str] = {}
    cells = [first_spellings.setdefault(unicodedata.normalize("NFC", cell), cell) for cell in cells]
    counts = Counter(cells)
    _refuse_missing(table, column, cells)
    groups = _lookalikes(counts)
    for group in groups:
        usual = max(group, key=counts.__getitem__)
        rarest = min(group, key=counts.__getitem__)
        if counts[usual] >= _SLIP_RATIO * counts[rarest]:
            cause = f'the label "{rarest}" looks like a slip for "{usual}", which {counted(counts[usual], "row")} have'
            raise _error(table, cells.index(rarest), column, f"{cause}; correct it, or rename it if it is a class")
    notes = [f"labels that look alike are kept apart ({listed(group)})" for group in groups[:_MOST_NOTES]]
    return LabelColumn(np.array(cells)[:, None], notes)


def _error(table: Table, index: int, column: int, cause: str) -> SymsvdError:
    return table.layout.sheet.error(table.rows()[index], column, cause)


def _refuse_missing(table: Table, column: int, cells: list[str]) -> None:
    labels = set(cells)
    if "" in labels:
        raise _error(table, cells.index(""), column, "the label is missing; fill it in or remove the row")
    doubtful = {label for label in labels - _NEVER_MISSING if MISSING.fullmatch(label)}
    if not doubtful or _are_classes(doubtful, labels - doubtful):
        return
    # R puts a word in quotes, and leaves a missing value bare.
    for row, label in zip(table.rows(), cells, strict=True):
        if label in doubtful and f'"{label}"' not in row.text:
            advice = f"fill it in or remove the row; if {label} is a class, rename it, or put it in quotes in a CSV"
            raise table.layout.sheet.error(row, column, f"the label is missing ({label}); {advice}")


def _are_classes(doubtful: set[str], others: set[str]) -> bool:
    """Tell whether words such as NA are classes: there would not be two without them, or all are codes, such as EU."""
    has_excel_error = any(label.startswith("#") for label in doubtful)
    if has_excel_error or any(map(is_number, others)):
        return False
    return len(others) < 2 or all(map(_CODE.fullmatch, doubtful | others))


def _lookalikes(counts: Counter[str]) -> list[list[str]]:
    """Group the labels that differ only in case or a full stop, or as 1, +1 and 1.0 do."""
    spellings = defaultdict(list)
    for label in sorted(counts):
        plain = unicodedata.normalize("NFKC", label).rstrip(".")
        if is_number(plain):
            plain = re.sub(r"^\+|\.0+$", "", plain)
        # Case is all that tells the letter a from A.
        spellings[plain.casefold() if len(plain) > 1 else plain].append(label)
    # Two labels are the two classes, and every way to write 1 and -1 is a sign.
    if len(counts) == 2 or spellings.keys() == {"1", "-1"}:
        return []
    return [group for group in spellings.values() if len(group) > 1]
