"""Class labels as the 1 and -1 that a problem takes, the way back, and how good a prediction is."""

from __future__ import annotations

import re
import unicodedata
from collections.abc import Sequence
from decimal import Decimal
from typing import Any, NamedTuple

import numpy as np

from symsvd._errors import SolverError, printable
from symsvd._numeric.arrays import Array, require_finite

Labels = tuple[str | float, ...]
_MOST_CLASSES = 1000
_MOST_SHOWN = 5
_SIGNS = (-1, 1)
_NUMBER = re.compile(r"[-+−]?(\d+[.,]?\d*|[.,]\d+)([eE][-+]?\d{1,3})?", re.ASCII)
# Any reader of JSON keeps a whole number of this length exact.
_PLAIN_INTEGER = re.compile(r"0|-?[1-9]\d{0,14}", re.ASCII)
# What numpy.savetxt writes. Nobody typed that.
_SAVED_BY_NUMPY = re.compile(r"-?\d\.\d{18}e[-+]\d\d", re.ASCII)


class Score(NamedTuple):
    key: str
    words: str
    value: float


def encoded(values: Any, name: str, has_table: bool) -> tuple[Any, Labels]:
    """Turn a column of labels into signs, and list the labels in order.

    Of two labels the later is 1. With a table, each class has a column. What is 1 and -1 already stays.
    """
    column = np.asarray(values)
    if column.size != len(column):
        return values, ()
    if column.dtype.kind == "U" and all(map(_SAVED_BY_NUMPY.fullmatch, column.flat)):
        column = column.astype(float)
    if column.dtype.kind == "U":
        spellings = _in_order(set(column.ravel().tolist()))
        if _are_signs(spellings, has_table):
            return np.vectorize(_number_in)(column).astype(float), ()
        places = {spelling: place for place, spelling in enumerate(spellings)}
        class_numbers = np.array([places[spelling] for spelling in column.ravel().tolist()])
        labels = _as_plain_numbers(spellings) or tuple(spellings)
    elif np.isin(column, _SIGNS).all():
        return column, ()
    else:
        numbers = column if column.dtype.kind in "iu" else require_finite(column, name)
        classes, class_numbers = np.unique(numbers.ravel(), return_inverse=True)
        labels = tuple(int(number) if number % 1 == 0 else number for number in classes.tolist())
    _check_count(labels, name, has_table)
    signs = np.where(class_numbers[:, None] == np.arange(len(labels)), 1.0, -1.0)
    return (signs if has_table else signs[:, 1]), labels


def _number_in(label: str) -> Decimal | None:
    return Decimal(label.replace(",", ".").replace("−", "-")) if _NUMBER.fullmatch(label) else None


def _in_order(spellings: set[str]) -> list[str]:
    """Sort labels by value if all are numbers, so that -1 comes before +1, and otherwise as text."""
    as_text = sorted(spellings)
    if all(map(_NUMBER.fullmatch, as_text)):
        return sorted(as_text, key=lambda label: _number_in(label) or 0)
    return as_text


def _are_signs(spellings: list[str], has_table: bool) -> bool:
    """Tell whether the labels are the problem's own 1 and -1, with no one other spelling of each to give back."""
    values = set(map(_number_in, spellings))
    if len(spellings) == 1:
        return values <= set(_SIGNS)
    if len(spellings) == 2:
        return spellings == ["-1", "1"]
    return values == set(_SIGNS) and not has_table


def _as_plain_numbers(spellings: list[str]) -> Labels:
    """Give the labels as numbers if those are printed just as they were typed, and otherwise nothing."""
    if all(map(_PLAIN_INTEGER.fullmatch, spellings)):
        return tuple(map(int, spellings))
    numbers = [float(number) for number in map(_number_in, spellings) if number is not None]
    are_distinct = len(set(numbers)) == len(numbers)
    return tuple(numbers) if are_distinct and list(map(repr, numbers)) == spellings else ()


def _check_count(labels: Labels, name: str, has_table: bool) -> None:
    if 2 <= len(labels) <= (_MOST_CLASSES if has_table else 2):
        return
    shown = ", ".join(map(str, labels[:_MOST_SHOWN])) + (", ..." if len(labels) > _MOST_SHOWN else "")
    wanted = f"2 to {_MOST_CLASSES} classes" if has_table else "two classes"
    message = f"{name} must have {wanted}, and has {len(labels)} ({shown})"
    if len(labels) > 2 and not has_table:
        message += "; for more, take a problem with a column for each class, such as multiclass"
    raise SolverError(printable(message))


def as_numbers_if_possible(labels: Any) -> Any:
    """Turn a column of labels into numbers, as a colour scale needs, if all are numbers and no two become one."""
    if labels.dtype.kind != "U" or not all(map(_NUMBER.fullmatch, labels.flat)):
        return labels
    numbers = np.vectorize(_number_in)(labels).astype(float)
    return numbers if len(np.unique(numbers)) == len(np.unique(labels)) else labels


def decoded(values: Array, labels: Labels) -> Any:
    """Here and below, a model's values have a row for each point."""
    if values.ndim > 1 and labels:
        return np.array(labels)[values.argmax(axis=1)]
    return np.array(labels or (-1, 1))[(values > 0).astype(int)]


def as_tables(values: Array, truth: Any) -> tuple[Array, Any]:
    """Both in one shape."""
    found, wanted = values.reshape(len(values), -1), np.asarray(truth).reshape(len(truth), -1)
    if len(found) != len(wanted) or wanted.shape[1] not in (1, found.shape[1]):
        raise SolverError(f"the true values have the shape {wanted.shape}, and the predictions {found.shape}")
    return found, np.broadcast_to(wanted, found.shape)


def root_mean_square_error(values: Array, truth: Any) -> Score:
    found, wanted = as_tables(values, truth)
    if not np.isfinite(wanted).all():
        raise SolverError("the true values have NaN or infinity among them")
    return Score("rmse", "root mean square error", float(np.sqrt(np.mean((found - wanted) ** 2))))


def accuracy(values: Array, truth: Any, labels: Labels) -> Score:
    """Find the share of points with every label right."""
    classes = np.array(labels or _SIGNS).astype(str).tolist()
    found, wanted = as_tables(decoded(values, labels).astype(str), truth)
    wanted = (wanted.astype(int) if wanted.dtype.kind == "b" else wanted).astype(str)
    meanings = {label: _class_of(label, classes) for label in np.unique(wanted).tolist()}
    seen = set(meanings.values())
    unknown = seen.difference(classes)
    # A new class is merely wrong. With one of the fit's missing too, the classes may have other names.
    if unknown and not seen.issuperset(classes):
        raise SolverError(printable(f"the true label {min(unknown)} is not among the fit's: {', '.join(classes)}"))
    is_right = found == np.vectorize(meanings.get, otypes=[object])(wanted)
    return Score("accuracy", "accuracy", float(is_right.all(axis=1).mean()))


def _class_of(label: str, classes: Sequence[str]) -> str:
    """Find the class that a true label names: as typed, behind the quote of a CSV, or as the same number."""
    composed = {unicodedata.normalize("NFC", name): name for name in classes}
    for spelling in (label, label.lstrip("'")):
        if name := composed.get(unicodedata.normalize("NFC", spelling)):
            return name
    number = _number_in(repr(float(label)) if _SAVED_BY_NUMPY.fullmatch(label) else label)
    equal = [name for name in classes if number is not None and _number_in(name) == number]
    return equal[0] if len(equal) == 1 else label
