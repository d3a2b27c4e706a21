"""A picture of a solution: the spectrum and the scores, or the fit."""

from __future__ import annotations

import io
from collections.abc import Mapping
from contextlib import suppress
from typing import TYPE_CHECKING, Any

import numpy as np

from symsvd._api.alignment import Layout, aligned_arguments, in_order_of_the_fit, layout_of
from symsvd._api.labels import as_tables
from symsvd._checker.algebra import Letter
from symsvd._checker.spaces import name_in
from symsvd._errors import SolverError, SymsvdError
from symsvd._model.symbols import Role
from symsvd._numeric.runtime.plan import NEW_POINTS

try:
    from matplotlib.figure import Figure
except ImportError:
    raise SymsvdError("a plot needs Matplotlib: pip install matplotlib") from None

if TYPE_CHECKING:
    from symsvd._api.solution import Solution

_MOST_COLOURS = 20


class Picture(Figure):
    """A figure that a notebook shows without pyplot."""

    def as_bytes(self, ending: str) -> bytes:
        buffer = io.BytesIO()
        self.savefig(buffer, format=ending)
        return buffer.getvalue()

    def _repr_png_(self) -> bytes:
        return self.as_bytes("png")


def picture_of_the_fit(solution: Solution, labels: Any) -> Picture:
    if labels is not None:
        size = _per_point_unknowns(solution)[0].rows
        labels = in_order_of_the_fit("labels", labels, size, solution._saved.axes)
    inputs = {key: table for key, table in solution._fit.inputs.items() if isinstance(key, str)}
    return picture(solution, inputs | solution._targets, labels)


def picture_at(solution: Solution, given: Mapping[str, Any], labels: Any) -> Picture:
    """Draw at the points that are given. Features and kernel rows without true values are those of the fit."""
    roles, axes = solution._solver._roles, dict(solution._saved.axes)
    others = {"labels": Layout((NEW_POINTS,))}
    has_new_points = bool(given.keys() & solution._fit.inputs.keys() - {roles.target})
    if roles.target:
        [key] = (key for key in roles.plan.known if name_in(key) == roles.target)
        layout = layout_of(roles.plan, key)
        others[roles.target] = layout._replace(sizes=(NEW_POINTS, *layout.sizes[1:]))
        if not has_new_points and roles.target not in given and layout.sizes[0] in axes:
            axes[NEW_POINTS] = axes[layout.sizes[0]]
    given = aligned_arguments(roles.plan, roles.model, {**given, "labels": labels}, axes, others)
    labels = given.pop("labels")
    values = solution._rows(roles.model, {name: value for name, value in given.items() if name != roles.target})
    if roles.plan.eigenvalue:
        return picture(solution, given, labels, {roles.model: values})
    inputs = given if has_new_points else solution._targets | given
    if roles.target and len(inputs.get(roles.target, ())) != len(values):
        raise SolverError(f"to draw a fit at these {len(values)} points, pass as many true values as {roles.target}=")
    return picture(solution, inputs, labels)


def _per_point_unknowns(solution: Solution) -> list[Letter]:
    """Pick what is drawn for each point: variables, or else the unknowns of the dual."""
    engine = solution._solver._engine
    scope, unknowns = engine.problem.scope, engine.recipe.unknowns
    variables = [x for x in scope.letters(Role.VARIABLE) if scope.by_letter[x].indices and x.name in solution]
    return variables or [x for x in unknowns if not x.is_scalar] or [unknowns[0]]


def picture(
    solution: Solution, inputs: Mapping[str, Any], labels: Any, scores: Mapping[str, Any] | None = None
) -> Picture:
    engine, figure = solution._solver._engine, Picture(figsize=(9, 4), layout="constrained")
    unknowns, eigenvalue = engine.recipe.unknowns, engine.plan.eigenvalue
    names = [x.name for x in _per_point_unknowns(solution)]
    left, right = figure.subplots(1, 2)
    if eigenvalue:
        values = solution[eigenvalue.name]
        left.plot(np.arange(1, len(values) + 1), values, "o-")
        left.set(title="Spectrum", xlabel="solution", ylabel=eigenvalue.name)
        if labels is None and engine.plan.clustering and len(values) < 10:
            labels = solution.clusters(**inputs if scores else {})
        _draw_scores(right, scores or {name: solution[name] for name in names}, labels)
        return figure
    curve = None
    with suppress(_NothingToDraw):
        curve = _draw_fit(left, solution, inputs, labels)
    if not left.has_data():
        left.plot(_flat(solution[unknowns[0].name]), ".")
        left.set(title="No model, or no points, to draw", xlabel="point", ylabel=unknowns[0].name)
    if curve:
        x, fitted, truth = curve
        right.plot(x, truth, ".", label="true")
        right.plot(np.sort(x), fitted[np.argsort(x)], label="predicted")
    for name in () if curve else names:
        right.plot(_flat(solution[name]), ".", label=name)
    right.set(title="Fit" if curve else "Per point", xlabel="point")
    right.legend()
    return figure


class _NothingToDraw(Exception):
    """There is no model, or the solution lacks the points or the true values."""


def _flat(value: Any) -> Any:
    return np.concatenate(list(map(_flat, value))) if isinstance(value, list) else np.ravel(value)


def _literal(label: Any) -> str:
    """Matplotlib would read what is between dollar signs as mathematics, and hide what starts with _."""
    return " " + (f"{label:g}" if isinstance(label, float) else str(label)).replace("$", r"\$")


def _scatter(axes: Any, x: Any, y: Any, labels: Any) -> None:
    labels = np.ravel(labels)
    # Gaps are a class of their own.
    labels = labels.astype(str) if labels.dtype.kind == "O" or (labels != labels).any() else labels
    if len(labels) != len(x):
        raise SolverError(f"there are {len(labels)} labels for {len(x)} points")
    classes = np.unique(labels)
    if len(classes) > _MOST_COLOURS:
        colours = labels if labels.dtype.kind in "iuf" else np.searchsorted(classes, labels)
        axes.figure.colorbar(axes.scatter(x, y, s=12, c=colours))
        return
    for label in classes.tolist():
        axes.scatter(x[labels == label], y[labels == label], s=12, label=_literal(label))
    axes.legend()


def _draw_scores(axes: Any, scores: Mapping[str, Any], labels: Any) -> None:
    for name, value in scores.items():
        table = np.vstack(list(map(np.atleast_2d, value))) if isinstance(value, list) else np.asarray(value)
        table = table.reshape(-1, table.shape[-1])
        has_two = table.shape[1] > 1
        x, y = table.T[:2] if has_two else (np.arange(1, len(table) + 1), table[:, 0])
        axes.set(title="Scores", xlabel="solution 1" if has_two else "point", ylabel=f"solution {1 + has_two}")
        if labels is not None:
            _scatter(axes, x, y, labels)
            return
        axes.scatter(x, y, s=12, label=name)
    axes.legend()


def _draw_fit(axes: Any, solution: Solution, inputs: Mapping[str, Any], labels: Any) -> tuple[Any, Any, Any] | None:
    """The first model against the true values. Where the points are numbers, it gives them with both."""
    if not solution._get_plan().outputs:
        raise _NothingToDraw
    roles = solution._solver._roles
    points = solution._arguments_of(roles.model, inputs)
    try:
        values = solution._rows(roles.model, points)
        truth = inputs[roles.target or ""]
        found, wanted = as_tables(values, truth)
    except (KeyError, ValueError):
        raise _NothingToDraw from None
    if roles.has_labels:
        classes = np.asarray(truth).reshape(len(found), -1)
        classes = classes.argmax(axis=1) + 1 if classes.shape[1] > 1 else classes
        x, y = found.T[:2] if found.shape[1] > 1 else (np.arange(1, len(found) + 1), found[:, 0])
        _scatter(axes, x, y, classes if labels is None else labels)
        axes.axhline(0, color="grey", linewidth=0.5)
        axes.set(
            title="Scores", xlabel=f"{roles.model}, class 1" if found.shape[1] > 1 else "point", ylabel=roles.model
        )
        return None
    if labels is None:
        axes.plot(wanted, found, ".")
    else:
        _scatter(axes, wanted[:, 0], found[:, 0], labels)
    axes.axline((wanted.mean(),) * 2, slope=1, color="grey", linewidth=0.5)
    axes.set(title="Predicted against true", xlabel=roles.target, ylabel=roles.model)
    [x, *others] = map(np.asarray, points.values())
    return (x.ravel(), found[:, 0], wanted[:, 0]) if x.size == found.size == len(found) and not others else None
