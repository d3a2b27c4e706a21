"""Reads a column of class labels, which are kept as they were typed, and refuses gaps and slips in it."""

from __future__ import annotations

import re
import unicodedata
from collections import Counter, defaultdict
from typing import Any, NamedTuple

import numpy as np

from symsvd._cli.tables.cells import MISSING, is_number
from symsvd._cli.tables.table import Table
from symsvd._cli.tables.wording import counted, listed
from symsvd._errors import SymsvdError

# Among numbers these mark a missing value, but among labels they are a class.
_NEVER_MISSING = {"none", "None", "-"}
_UPPER_CASE_CODE = re.compile(r"[A-Z]{2,3}")
# A spelling is a slip if one that looks like it is this many times as common.
_SLIP_RATIO = 5
_MOST_NOTES = 3


class LabelColumn(NamedTuple):
    """The labels as an array of text with one column, and notes for the user."""

    values: Any
    notes: list[str]


def read_labels(table: Table, column: int) -> LabelColumn:
    """Read a column as text. Refuse a label that is missing, or that is a slip for another."""
    cells = _with_one_unicode_form(table.labels(column))
    _refuse_missing(table, column, cells)
    counts = Counter(cells)
    lookalikes = _group_lookalikes(counts)
    for group in lookalikes:
        usual = max(group, key=counts.__getitem__)
        rarest = min(group, key=counts.__getitem__)
        if counts[usual] >= _SLIP_RATIO * counts[rarest]:
            cause = f'the label "{rarest}" looks like a slip for "{usual}", which {counted(counts[usual], "row")} have'
            raise _error_at(table, cells.index(rarest), column, f"{cause}; correct it, or rename it if it is a class")
    notes = [f"labels that look alike are kept apart ({listed(group)})" for group in lookalikes[:_MOST_NOTES]]
    return LabelColumn(np.array(cells)[:, None], notes)


def _with_one_unicode_form(cells: list[str]) -> list[str]:
    """Spell each label as it was first met. Unicode has two ways to write ö, which nobody can tell apart."""
    first_spellings: dict[str, str] = {}
    return [first_spellings.setdefault(unicodedata.normalize("NFC", cell), cell) for cell in cells]


def _error_at(table: Table, row_index: int, column: int, cause: str) -> SymsvdError:
    return table.layout.sheet.error(table.rows()[row_index], column, cause)


def _refuse_missing(table: Table, column: int, cells: list[str]) -> None:
    """Refuse an empty cell, and a word such as NA unless it is a class."""
    labels = set(cells)
    if "" in labels:
        raise _error_at(table, cells.index(""), column, "the label is missing; fill it in or remove the row")
    doubtful = {label for label in labels - _NEVER_MISSING if MISSING.fullmatch(label)}
    if not doubtful or _are_classes(doubtful, labels - doubtful):
        return
    # R puts a word in quotes, and leaves a missing value bare.
    for row, label in zip(table.rows(), cells, strict=True):
        if label in doubtful and f'"{label}"' not in row.text:
            advice = f"fill it in or remove the row; if {label} is a class, rename it, or put it in quotes in a CSV"
            raise table.layout.sheet.error(row, column, f"the label is missing ({label}); {advice}")


def _are_classes(doubtful: set[str], certain: set[str]) -> bool:
    """Tell whether words such as NA are classes: there would not be two without them, or all are codes, such as EU."""
    has_excel_error = any(label.startswith("#") for label in doubtful)
    if has_excel_error or any(map(is_number, certain)):
        return False
    return len(certain) < 2 or all(map(_UPPER_CASE_CODE.fullmatch, doubtful | certain))


def _group_lookalikes(counts: Counter[str]) -> list[list[str]]:
    """Group the labels that differ only in case or a full stop, or as 1, +1 and 1.0 do."""
    groups = defaultdict(list)
    for label in sorted(counts):
        groups[_plain_spelling(label)].append(label)
    # Two labels are the two classes, and every way to write 1 and -1 is a sign.
    if len(counts) == 2 or groups.keys() == {"1", "-1"}:
        return []
    return [group for group in groups.values() if len(group) > 1]


def _plain_spelling(label: str) -> str:
    """Reduce a label to the spelling that it shares with its lookalikes."""
    plain = unicodedata.normalize("NFKC", label).rstrip(".")
    if is_number(plain):
        plain = re.sub(r"^\+|\.0+$", "", plain)
    # Case is all that tells the letter a from A.
    return plain.casefold() if len(plain) > 1 else plain
