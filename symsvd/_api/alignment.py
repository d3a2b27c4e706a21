"""Puts DataFrames and Series in one order along each size that they share, by their labels, or refuses them.

`layouts.py` says which sizes an input has, and `axes.py` finds them in its value. Inputs without labels are taken by
position. The caller's tables are never changed.
"""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Mapping, Sequence
from typing import Any, NamedTuple

from symsvd._api.axes import Axis, Place, axes_of, axis_of_fit, has_labels, is_pandas
from symsvd._api.layouts import FREE, AxisLabels, AxisSize, Layout, argument_layout, input_layout
from symsvd._checker.spaces import Key, name_in
from symsvd._errors import SolverError, printable
from symsvd._numeric.runtime.plan import Form, Plan

# The inputs that set the order for the others: the points first, and then features and kernel matrices.
_LEADING_FORMS = (Form.POINTS, Form.ROWS, Form.SYMMETRIC, Form.MATRIX)
_ADVICE = "to pair them by position, pass arrays, as with .to_numpy()"


class Aligned(NamedTuple):
    """Values by name that are in one order, and the labels along each size in that order."""

    values: dict[str, Any]
    axes: AxisLabels


def align_inputs(plan: Plan, inputs: Mapping[str, Any]) -> Aligned:
    """Put a solver's inputs in the order of its points."""
    if not has_labels(list(inputs.values())):
        return Aligned(dict(inputs), {})
    keys = _keys_of_inputs(plan, inputs)
    names = sorted(keys, key=lambda name: _precedence(plan, keys[name]))
    return _align(inputs, {name: input_layout(plan, keys[name]) for name in names}, {})


def align_arguments(
    plan: Plan,
    model: str,
    arguments: Mapping[str, Any],
    fitted_axes: AxisLabels,
    extra_layouts: Mapping[str, Layout] | None = None,
) -> dict[str, Any]:
    """Put a model's arguments in the order of the new points, and in that of the fit along the fit's sizes.

    `extra_layouts` describes any values among them that the model does not take, such as true values.
    """
    if model not in plan.outputs or not has_labels(list(arguments.values())):
        return dict(arguments)
    output = plan.outputs[model]
    layouts = {name_in(argument): argument_layout(plan, output, key) for argument, key in output.arguments.items()}
    layouts.update(extra_layouts or {})
    given_layouts = {name: layout for name, layout in layouts.items() if name in arguments}
    return _align(arguments, given_layouts, fitted_axes).values


def align_with_fit(name: str, value: Any, size: AxisSize, fitted_axes: AxisLabels) -> Any:
    """Put a value that has a row for each training point in the order of those points."""
    return _align({name: value}, {name: Layout((size,))}, fitted_axes).values[name]


def _keys_of_inputs(plan: Plan, inputs: Mapping[str, Any]) -> dict[str, Key]:
    """Find the key of each input, also under an alias or a Python name such as lambda_. Options have none."""
    key_by_name = {name_in(key): key for key, known in plan.known.items() if not known.is_new}
    key_by_name |= {alias: key_by_name[name] for alias, name in plan.aliases.items() if name in key_by_name}
    keys = {}
    for name in inputs:
        if key := key_by_name.get(name) or key_by_name.get(name.removesuffix("_")):
            keys[name] = key
    return keys


def _precedence(plan: Plan, key: Key) -> tuple[int, int]:
    """Rank an input by its form, and then by where it is declared."""
    form = plan.known[key].form
    form_rank = _LEADING_FORMS.index(form) if form in _LEADING_FORMS else len(_LEADING_FORMS)
    return form_rank, list(plan.known).index(key)


def _align(given: Mapping[str, Any], layouts: Mapping[str, Layout], fitted_axes: AxisLabels) -> Aligned:
    """Reorder the given tables so that all axes of one size have their labels in one order.

    That order is the fit's, if it had labels along the size. Otherwise it is that of the first input in `layouts` with
    labels there.
    """
    values = dict(given)
    axes_by_size = defaultdict(list)
    for size, labels in fitted_axes.items():
        axes_by_size[size].append(axis_of_fit(size, labels))
    lengths: dict[AxisSize, int] = {}
    for name, layout in layouts.items():
        values[name] = _split_by_member(values[name], layout)
        for axis in axes_of(values[name], Place(name), layout, lengths):
            axes_by_size[axis.size].append(axis)
    axes_by_size.pop(FREE, None)

    labels_by_size = {}
    for size, axes in axes_by_size.items():
        for axis in axes:
            if axis.labels is not None:
                labels_by_size[size] = axis.labels
                _follow(axis, axes, values)
                break
    return Aligned(values, labels_by_size)


def _split_by_member(value: Any, layout: Layout) -> Any:
    """Split a table of vectors whose members have separate points, since each member may need another order."""
    is_table = is_pandas(value) and value.ndim == 2
    if not (is_table and len(layout.sizes) == 1 and layout.sizes[0].members):
        return value
    labelled_members = value.items() if layout.has_members_last else value.iterrows()
    return [member for _, member in labelled_members]


def _follow(leader: Axis, axes: Sequence[Axis], values: dict[str, Any]) -> None:
    """Replace the values whose axes are labelled in another order than the leader by reordered copies."""
    unlabelled = [axis for axis in axes if axis.labels is None]
    for axis in axes:
        if axis.labels is None or axis.labels == leader.labels:
            continue
        order = _order_for(axis, leader)
        # An array follows the fit, or the one table that there is. Between two tables it could follow either.
        if unlabelled and leader.place is not None and axis.place != leader.place:
            raise SolverError(
                f"{axis} are not in the order of {leader}, and {unlabelled[0]} have no labels to say which they "
                "follow: give all of them labels, or one order"
            )
        assert axis.place is not None
        name, positions = axis.place
        values[name] = _reordered(values[name], positions, order, axis.number)


def _order_for(axis: Axis, leader: Axis) -> list[int]:
    """Find the position along `axis` of each label of `leader`. Refuse labels that do not pair beyond doubt."""
    assert axis.labels is not None and leader.labels is not None
    _require_labels_in(leader, axis)
    _require_labels_in(axis, leader)
    position_by_label = {label: position for position, label in enumerate(axis.labels)}
    if len(position_by_label) < len(axis.labels) or len(set(leader.labels)) < len(leader.labels):
        raise SolverError(f"{axis} differ from {leader}, and a label that repeats cannot be matched; {_ADVICE}")
    involves_rows = axis.number == 0 or leader.number == 0
    if involves_rows and (axis.has_default_index or leader.has_default_index):
        numbered, shuffled = (axis, leader) if axis.has_default_index else (leader, axis)
        raise SolverError(
            f"{numbered} are numbered 0, 1, 2, …, which may be no more than their positions, and {shuffled} have those "
            f"numbers in another order: to pair them by label, give them one order, as with .loc; {_ADVICE}"
        )
    return [position_by_label[label] for label in leader.labels]


def _require_labels_in(source: Axis, target: Axis) -> None:
    """Check that each label of `source` is one of `target`."""
    target_labels = set(target.labels or ())
    for label in source.labels or ():
        if label not in target_labels:
            raise SolverError(printable(f"{source} have the label {label!r}, and {target} do not; {_ADVICE}"))


def _reordered(value: Any, positions: Sequence[int], order: list[int], axis_number: int) -> Any:
    """Copy nested lists, with the table at these positions reordered along one axis."""
    if not positions:
        return value.take(order, axis=axis_number)
    position, *inner_positions = positions
    entries = list(value)
    entries[position] = _reordered(entries[position], inner_positions, order, axis_number)
    return entries
