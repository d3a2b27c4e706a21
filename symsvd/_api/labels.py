"""Turns class labels into the signs 1 and -1 that a problem takes, and a model's scores back into labels.

Of two classes, the later is 1. With more, each class has a column of signs, in which it stands against the rest.
Scores and signs have a row for each point.
"""

from __future__ import annotations

import re
import unicodedata
from collections.abc import Sequence
from decimal import Decimal
from typing import Any, NamedTuple

import numpy as np

from symsvd._errors import SolverError, printable
from symsvd._numeric.arrays import Array, require_finite

# The classes in order. There are none where the data had the signs themselves.
Labels = tuple[str | float, ...]

SIGNS = (-1, 1)
_MOST_CLASSES = 1000
_MOST_CLASSES_SHOWN = 5
_NUMBER = re.compile(r"[-+−]?(\d+[.,]?\d*|[.,]\d+)([eE][-+]?\d{1,3})?", re.ASCII)
# Any reader of JSON keeps a whole number of this length exact.
_PLAIN_INTEGER = re.compile(r"0|-?[1-9]\d{0,14}", re.ASCII)
# What numpy.savetxt writes. Nobody typed that.
_SAVED_BY_NUMPY = re.compile(r"-?\d\.\d{18}e[-+]\d\d", re.ASCII)


class Encoding(NamedTuple):
    """The signs for a column of labels, and the classes that they stand for."""

    signs: Any
    labels: Labels


def signs_of(column: Array, classes: Array, *, column_per_class: bool = False) -> Array:
    """Make the table of signs for a column of labels. Two classes share one column, unless `column_per_class`."""
    if len(classes) == 2 and not column_per_class:
        classes = classes[1:]
    return np.where(column[:, None] == classes, 1.0, -1.0)


def classes_of(scores: Array, classes: Array) -> Array:
    """Pick each point's class: by the sign of its one score, or else by the largest score in its row."""
    if scores.ndim == 1:
        return np.asarray(classes[np.where(scores > 0, 1, 0)])
    return np.asarray(classes[scores.argmax(axis=1)])


def decode_labels(scores: Array, labels: Labels) -> Array:
    """Pick each point's label. Where there are no labels, each score becomes its sign."""
    return classes_of(scores, np.array(labels)) if labels else np.where(scores > 0, 1, -1)


def encode_labels(values: Any, name: str, column_per_class: bool) -> Encoding:
    """Find the classes of the input `name`, which was read from a file, and turn its labels into signs.

    A table of several columns stays as it is, and so does a column that has only 1 and -1.
    """
    column = np.asarray(values)
    if column.size != len(column):
        return Encoding(values, ())
    if _is_text(column) and all(map(_SAVED_BY_NUMPY.fullmatch, column.flat)):
        column = column.astype(float)
    if _is_text(column):
        spellings = _in_order(set(column.ravel().tolist()))
        if _are_signs(spellings, column_per_class):
            return Encoding(_as_floats(column), ())
        classes = np.array(spellings)
        labels = _as_plain_numbers(spellings) or tuple(spellings)
    elif np.isin(column, SIGNS).all():
        return Encoding(column, ())
    else:
        classes = np.unique(column if column.dtype.kind in "iu" else require_finite(column, name))
        labels = tuple(int(number) if number % 1 == 0 else number for number in classes.tolist())
    _check_class_count(labels, name, column_per_class)
    signs = signs_of(column.ravel(), classes, column_per_class=column_per_class)
    return Encoding(signs if column_per_class else signs[:, 0], labels)


def as_numbers_if_possible(column: Array) -> Array:
    """Turn a column of labels into numbers, as a colour scale needs, if all are numbers and no two become one."""
    if not _is_text(column) or not all(map(_NUMBER.fullmatch, column.flat)):
        return column
    numbers = _as_floats(column)
    return numbers if len(np.unique(numbers)) == len(np.unique(column)) else column


def class_named_by(label: str, classes: Sequence[str]) -> str:
    """Find the class that a label names: as typed, behind the quote of a CSV, or as the same number.

    If it names none, return the label itself.
    """
    by_normal_form = {unicodedata.normalize("NFC", name): name for name in classes}
    for spelling in (label, label.lstrip("'")):
        if name := by_normal_form.get(unicodedata.normalize("NFC", spelling)):
            return name
    shortest_spelling = repr(float(label)) if _SAVED_BY_NUMPY.fullmatch(label) else label
    number = _number_in(shortest_spelling)
    if number is None:
        return label
    equal_classes = [name for name in classes if _number_in(name) == number]
    return equal_classes[0] if len(equal_classes) == 1 else label


def _is_text(column: Array) -> bool:
    return bool(column.dtype.kind == "U")


def _number_in(label: str) -> Decimal | None:
    """Read a label as an exact number, which may have a decimal comma or a typographic minus, if it is one."""
    return Decimal(label.replace(",", ".").replace("−", "-")) if _NUMBER.fullmatch(label) else None


def _as_floats(column: Array) -> Array:
    return np.asarray(np.vectorize(_number_in)(column).astype(float))


def _in_order(spellings: set[str]) -> list[str]:
    """Sort labels by value if all are numbers, so that -1 comes before +1, and otherwise as text."""
    as_text = sorted(spellings)
    if all(map(_NUMBER.fullmatch, as_text)):
        return sorted(as_text, key=lambda label: _number_in(label) or 0)
    return as_text


def _are_signs(spellings: list[str], column_per_class: bool) -> bool:
    """Tell whether the distinct labels of a column, in order, are to be read as signs and not as classes.

    They are if they are exactly "-1" and "1", or a single spelling of either. Two other spellings, such as "-1" and
    "+1", are classes, so that predictions are spelled as they were. Three or more are signs if they spell just those
    two numbers, unless each class gets a column.
    """
    values = set(map(_number_in, spellings))
    if len(spellings) == 1:
        return values <= set(SIGNS)
    if len(spellings) == 2:
        return spellings == ["-1", "1"]
    return values == set(SIGNS) and not column_per_class


def _as_plain_numbers(spellings: list[str]) -> Labels:
    """Give the labels as numbers if those are printed just as they were typed, and otherwise nothing."""
    if all(map(_PLAIN_INTEGER.fullmatch, spellings)):
        return tuple(map(int, spellings))
    numbers = [float(number) for number in map(_number_in, spellings) if number is not None]
    are_distinct = len(set(numbers)) == len(numbers)
    return tuple(numbers) if are_distinct and list(map(repr, numbers)) == spellings else ()


def _check_class_count(labels: Labels, name: str, column_per_class: bool) -> None:
    most_classes = _MOST_CLASSES if column_per_class else 2
    if 2 <= len(labels) <= most_classes:
        return
    shown = ", ".join(map(str, labels[:_MOST_CLASSES_SHOWN]))
    if len(labels) > _MOST_CLASSES_SHOWN:
        shown += ", ..."
    wanted = f"2 to {_MOST_CLASSES} classes" if column_per_class else "two classes"
    message = f"{name} must have {wanted}, and has {len(labels)} ({shown})"
    if len(labels) > 2 and not column_per_class:
        message += "; for more, take a problem with a column for each class, such as multiclass"
    raise SolverError(printable(message))
