"""Measures how good a model's predictions are. Predictions and true values have a row for each point."""

from __future__ import annotations

from typing import Any, NamedTuple

import numpy as np

from symsvd._api.labels import SIGNS, Labels, class_named_by, decode_labels
from symsvd._errors import SolverError, printable
from symsvd._numeric.arrays import Array


class Score(NamedTuple):
    """A measure of predictions: its key in JSON, its name in a sentence, and its value."""

    key: str
    words: str
    value: float


def as_tables(predictions: Array, true_values: Any) -> tuple[Array, Array]:
    """Give the predictions and the true values as tables of one shape. One column of true values serves for all."""
    predicted = predictions.reshape(len(predictions), -1)
    true = np.asarray(true_values).reshape(len(true_values), -1)
    if len(predicted) != len(true) or true.shape[1] not in (1, predicted.shape[1]):
        raise SolverError(f"the true values have the shape {true.shape}, and the predictions {predicted.shape}")
    return predicted, np.broadcast_to(true, predicted.shape)


def root_mean_square_error(predictions: Array, true_values: Any) -> Score:
    predicted, true = as_tables(predictions, true_values)
    if not np.isfinite(true).all():
        raise SolverError("the true values have NaN or infinity among them")
    return Score("rmse", "root mean square error", float(np.sqrt(np.mean((predicted - true) ** 2))))


def accuracy(model_values: Array, true_labels: Any, labels: Labels) -> Score:
    """Find the share of points at which a classifier has every label right."""
    classes = np.array(labels or SIGNS).astype(str).tolist()
    predicted, true = as_tables(decode_labels(model_values, labels).astype(str), true_labels)
    if true.dtype.kind == "b":
        true = true.astype(int)
    true = true.astype(str)
    class_by_label = {label: class_named_by(label, classes) for label in np.unique(true).tolist()}
    true_classes = set(class_by_label.values())
    new_classes = true_classes.difference(classes)
    # A new class is merely wrong. With one of the fit's missing too, the classes may have other names.
    if new_classes and not true_classes.issuperset(classes):
        raise SolverError(printable(f"the true label {min(new_classes)} is not among the fit's: {', '.join(classes)}"))
    is_right = predicted == np.vectorize(class_by_label.get, otypes=[object])(true)
    return Score("accuracy", "accuracy", float(is_right.all(axis=1).mean()))
