"""Draws a solution in two panels.

For an eigenproblem they are the spectrum and the scores. For any other problem they are the first model against the
true values, and then the fitted curve or the unknowns of each point. `labels` colour the points.
"""

from __future__ import annotations

import io
from collections.abc import Mapping
from typing import Any, NamedTuple

import numpy as np

from symsvd._api.alignment import align_arguments, align_with_fit
from symsvd._api.fitting import FittedProblem
from symsvd._api.layouts import Layout, input_layout
from symsvd._api.scores import as_tables
from symsvd._checker.letters import Letter
from symsvd._checker.spaces import name_in
from symsvd._errors import SolverError, SymsvdError
from symsvd._model.symbols import Role
from symsvd._numeric.arrays import Array
from symsvd._numeric.runtime.plan import NEW_POINTS

try:
    from matplotlib.figure import Figure
except ImportError:
    raise SymsvdError("a plot needs Matplotlib: pip install matplotlib") from None

_FIGURE_INCHES = (9, 4)
_MARKER_AREA = 12
_GUIDE_LINE = {"color": "grey", "linewidth": 0.5}
# With more classes than this, a colour bar takes the place of the legend.
_MOST_CLASSES_IN_LEGEND = 20
# With more solutions than this, the scores are not coloured by cluster.
_MOST_SOLUTIONS_TO_CLUSTER = 9


class Picture(Figure):
    """A figure that a notebook shows without pyplot."""

    def as_bytes(self, file_format: str) -> bytes:
        buffer = io.BytesIO()
        self.savefig(buffer, format=file_format)
        return buffer.getvalue()

    def _repr_png_(self) -> bytes:
        return self.as_bytes("png")


class _Predictions(NamedTuple):
    """The first model's values at its `arguments`, and the true values, as tables of one shape."""

    arguments: dict[str, Any]
    predicted: Array
    true: Array
    # The true values as they were given, where one column may stand for all.
    targets: Any


def draw_at_training_points(fitted: FittedProblem, labels: Any) -> Picture:
    """Draw at the points that the fit kept, after putting `labels` in their order."""
    if labels is not None:
        size = _per_point_unknowns(fitted)[0].rows
        labels = align_with_fit("labels", labels, size, fitted.saved.axes)
    inputs = {key: table for key, table in fitted.saved.fit.inputs.items() if isinstance(key, str)}
    return draw(fitted, inputs | fitted.targets, labels)


def draw_at_points(fitted: FittedProblem, given: Mapping[str, Any], labels: Any) -> Picture:
    """Draw at the points that are given. Features and kernel rows without true values are those of the fit."""
    roles = fitted.roles
    has_new_points = any(name in fitted.saved.fit.inputs and name != roles.target for name in given)
    inputs = _align_for_drawing(fitted, {**given, "labels": labels}, has_new_points)
    labels = inputs.pop("labels")
    arguments = {name: value for name, value in inputs.items() if name != roles.target}
    values = fitted.evaluate_by_point(roles.model, arguments)
    if fitted.plan.eigenvalue:
        return _draw_eigenproblem(fitted, {roles.model: values}, labels, new_points=inputs)
    if not has_new_points:
        inputs = fitted.targets | inputs
    if roles.target and len(inputs.get(roles.target, ())) != len(values):
        raise SolverError(f"to draw a fit at these {len(values)} points, pass as many true values as {roles.target}=")
    return _draw_fit(fitted, inputs, labels)


def draw(fitted: FittedProblem, inputs: Mapping[str, Any], labels: Any) -> Picture:
    """Draw at the training points. `inputs` has those and their true values, and `labels` is in their order."""
    if not fitted.plan.eigenvalue:
        return _draw_fit(fitted, inputs, labels)
    scores = {unknown.name: fitted[unknown.name] for unknown in _per_point_unknowns(fitted)}
    return _draw_eigenproblem(fitted, scores, labels, new_points={})


def _align_for_drawing(fitted: FittedProblem, given: Mapping[str, Any], has_new_points: bool) -> dict[str, Any]:
    """Put the model's arguments, the true values and the labels in one order."""
    roles = fitted.roles
    axes = dict(fitted.saved.axes)
    extra_layouts = {"labels": Layout((NEW_POINTS,))}
    if roles.target:
        [target_key] = (key for key in fitted.plan.known if name_in(key) == roles.target)
        layout = input_layout(fitted.plan, target_key)
        extra_layouts[roles.target] = layout._replace(sizes=(NEW_POINTS, *layout.sizes[1:]))
        uses_fitted_targets = not has_new_points and roles.target not in given
        if uses_fitted_targets and layout.sizes[0] in axes:
            axes[NEW_POINTS] = axes[layout.sizes[0]]
    return align_arguments(fitted.plan, roles.model, given, axes, extra_layouts)


def _per_point_unknowns(fitted: FittedProblem) -> list[Letter]:
    """Pick what is drawn for each point: variables, or else the unknowns of the dual."""
    engine = fitted.fitter.engine
    scope = engine.problem.scope
    variables = [letter for letter in scope.letters(Role.VARIABLE) if scope.by_letter[letter].indices]
    solved_variables = [letter for letter in variables if letter.name in fitted]
    dual_unknowns = engine.recipe.unknowns
    dual_vectors = [letter for letter in dual_unknowns if not letter.is_scalar]
    return solved_variables or dual_vectors or [dual_unknowns[0]]


def _draw_eigenproblem(
    fitted: FittedProblem, scores: Mapping[str, Any], labels: Any, new_points: Mapping[str, Any]
) -> Picture:
    """Draw the spectrum, and the scores. Those are of the training points unless there are `new_points`."""
    assert fitted.plan.eigenvalue
    name = fitted.plan.eigenvalue.name
    eigenvalues = fitted[name]
    picture = Picture(figsize=_FIGURE_INCHES, layout="constrained")
    left, right = picture.subplots(1, 2)
    left.plot(_numbers_from_1(len(eigenvalues)), eigenvalues, "o-")
    left.set(title="Spectrum", xlabel="solution", ylabel=name)
    if labels is None and fitted.plan.clustering and len(eigenvalues) <= _MOST_SOLUTIONS_TO_CLUSTER:
        labels = fitted.clusters(**new_points)
    _draw_scores(right, scores, labels)
    return picture


def _draw_scores(panel: Any, scores: Mapping[str, Any], labels: Any) -> None:
    """Draw each set of scores in one colour, or only the first set in the colours of the labels."""
    for name, values in scores.items():
        table = np.vstack(list(map(np.atleast_2d, values))) if isinstance(values, list) else np.asarray(values)
        table = table.reshape(-1, table.shape[-1])
        if table.shape[1] > 1:
            panel.set(title="Scores", xlabel="solution 1", ylabel="solution 2")
        else:
            panel.set(title="Scores", xlabel="point", ylabel="solution 1")
        if labels is not None:
            _scatter_by_label(panel, *_coordinates(table), labels)
            return
        panel.scatter(*_coordinates(table), s=_MARKER_AREA, label=name)
    panel.legend()


def _draw_fit(fitted: FittedProblem, inputs: Mapping[str, Any], labels: Any) -> Picture:
    """Draw a problem that is no eigenproblem."""
    picture = Picture(figsize=_FIGURE_INCHES, layout="constrained")
    left, right = picture.subplots(1, 2)
    predictions = _predictions_at(fitted, inputs)
    if predictions is None:
        name = fitted.fitter.engine.recipe.unknowns[0].name
        left.plot(_flattened(fitted[name]), ".")
        left.set(title="No model, or no points, to draw", xlabel="point", ylabel=name)
    elif fitted.roles.has_labels:
        _draw_class_scores(left, predictions, labels, fitted.roles.model)
    else:
        _draw_predicted_against_true(left, predictions, labels)
        left.set(title="Predicted against true", xlabel=fitted.roles.target, ylabel=fitted.roles.model)

    if predictions is not None and not fitted.roles.has_labels and _is_curve(predictions):
        _draw_curve(right, predictions)
    else:
        for unknown in _per_point_unknowns(fitted):
            right.plot(_flattened(fitted[unknown.name]), ".", label=unknown.name)
        right.set(title="Per point", xlabel="point")
    right.legend()
    return picture


def _predictions_at(fitted: FittedProblem, inputs: Mapping[str, Any]) -> _Predictions | None:
    """Evaluate the first model. Return None if there is none, or if the inputs lack its points or true values."""
    if not fitted.plan.outputs:
        return None
    roles = fitted.roles
    if roles.target is None or roles.target not in inputs:
        return None
    arguments = fitted.arguments_among(roles.model, inputs)
    targets = inputs[roles.target]
    try:
        predicted, true = as_tables(fitted.evaluate_by_point(roles.model, arguments), targets)
    except (KeyError, ValueError):
        return None
    return _Predictions(arguments, predicted, true, targets)


def _draw_class_scores(panel: Any, predictions: _Predictions, labels: Any, model: str) -> None:
    """Draw a classifier's scores, coloured by the labels or else by the true classes."""
    scores = predictions.predicted
    if labels is None:
        signs = np.asarray(predictions.targets).reshape(len(scores), -1)
        labels = signs.argmax(axis=1) + 1 if signs.shape[1] > 1 else signs
    _scatter_by_label(panel, *_coordinates(scores), labels)
    panel.axhline(0, **_GUIDE_LINE)
    panel.set(title="Scores", xlabel=f"{model}, class 1" if scores.shape[1] > 1 else "point", ylabel=model)


def _draw_predicted_against_true(panel: Any, predictions: _Predictions, labels: Any) -> None:
    if labels is None:
        panel.plot(predictions.true, predictions.predicted, ".")
    else:
        _scatter_by_label(panel, predictions.true[:, 0], predictions.predicted[:, 0], labels)
    mean = predictions.true.mean()
    panel.axline((mean, mean), slope=1, **_GUIDE_LINE)


def _is_curve(predictions: _Predictions) -> bool:
    """Tell whether the model takes one number and gives one number."""
    if len(predictions.arguments) != 1:
        return False
    [points] = predictions.arguments.values()
    point_count, column_count = predictions.predicted.shape
    return bool(column_count == 1 and np.asarray(points).size == point_count)


def _draw_curve(panel: Any, predictions: _Predictions) -> None:
    [points] = predictions.arguments.values()
    x = np.asarray(points).ravel()
    order = np.argsort(x)
    panel.plot(x, predictions.true[:, 0], ".", label="true")
    panel.plot(x[order], predictions.predicted[order, 0], label="predicted")
    panel.set(title="Fit", xlabel="point")


def _scatter_by_label(panel: Any, x: Array, y: Array, labels: Any) -> None:
    labels = np.ravel(labels)
    # Only NaN differs from itself. As text, the missing labels are one more class.
    if labels.dtype.kind == "O" or (labels != labels).any():
        labels = labels.astype(str)
    if len(labels) != len(x):
        raise SolverError(f"there are {len(labels)} labels for {len(x)} points")
    classes = np.unique(labels)
    if len(classes) > _MOST_CLASSES_IN_LEGEND:
        colours = labels if labels.dtype.kind in "iuf" else np.searchsorted(classes, labels)
        panel.figure.colorbar(panel.scatter(x, y, s=_MARKER_AREA, c=colours))
        return
    for label in classes.tolist():
        is_in_class = labels == label
        panel.scatter(x[is_in_class], y[is_in_class], s=_MARKER_AREA, label=_legend_text(label))
    panel.legend()


def _legend_text(label: Any) -> str:
    """Escape a label. Matplotlib would read text between dollar signs as mathematics, and hide what starts with _."""
    text = f"{label:g}" if isinstance(label, float) else str(label)
    return " " + text.replace("$", r"\$")


def _coordinates(table: Array) -> tuple[Array, Array]:
    """Give the first two columns of a table, or else the numbers of its rows and its only column."""
    if table.shape[1] > 1:
        return table[:, 0], table[:, 1]
    return _numbers_from_1(len(table)), table[:, 0]


def _numbers_from_1(count: int) -> Array:
    return np.arange(1, count + 1)


def _flattened(unknown: Any) -> Array:
    """Put all the entries of an unknown in one row. It may be a list of members that differ in size."""
    return np.concatenate(list(map(_flattened, unknown))) if isinstance(unknown, list) else np.ravel(unknown)
