"""Puts DataFrames and Series in one order along each size that they share, by their labels, or refuses them.

An axis is one direction of one input, such as the rows of x. Its size is the name that the plan has for its length.
Inputs without labels are taken by position.
"""

from __future__ import annotations

import sys
from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from typing import Any, NamedTuple

import numpy as np

from symsvd._api.columns import Label, is_flat, plain_labels
from symsvd._checker.spaces import ONE, Key, Member, Renaming, Space, key_with, members_of_key, name_in, renamed_key
from symsvd._errors import SolverError, printable
from symsvd._numeric.runtime.members import members_among
from symsvd._numeric.runtime.plan import NEW_POINTS, Form, Known, Output, Plan


class FeatureCount(NamedTuple):
    """The number of columns of some points, which no size of the problem counts."""

    points: Key

    @property
    def members(self) -> frozenset[Member]:
        return frozenset(members_of_key(self.points))

    def renamed(self, renaming: Renaming) -> FeatureCount:
        return FeatureCount(renamed_key(self.points, renaming))


AxisSize = Space | FeatureCount
# For each size, the labels that a fit had along it.
AxisLabels = Mapping[AxisSize, tuple[Label, ...]]
# The size of an axis that is tied to no other.
_FREE = ONE


class Layout(NamedTuple):
    """The sizes along the axes of an input: first one for each of its `members`, and then those of one member."""

    sizes: tuple[AxisSize, ...]
    members: tuple[Member, ...] = ()
    # In a table such as y_il the members are the columns.
    has_members_last: bool = False


class Axis(NamedTuple):
    """Axis `number` of the input at `path`: its name, and then the positions in its lists. It may have no labels."""

    size: AxisSize
    path: tuple[Any, ...]
    number: int
    labels: tuple[Label, ...] | None
    # Whether it is an index of 0, 1, 2, …, which pandas gives to what has none.
    is_unset: bool = False

    def __str__(self) -> str:
        if not self.path:
            return "the fit's points"
        name = "_".join([self.path[0], *(str(position + 1) for position in self.path[1:])])
        return f"the {'columns' if self.number else 'rows'} of {name}"


def aligned_inputs(plan: Plan, known: Mapping[str, Any]) -> tuple[dict[str, Any], AxisLabels]:
    """Put a solver's inputs in the order of its points. Also give the labels along each size."""
    if not _has_labels(list(known.values())):
        return dict(known), {}
    keys = {name_in(key): key for key, value in plan.known.items() if not value.is_new}
    keys |= {alias: keys[name] for alias, name in plan.aliases.items() if name in keys}
    inputs = {name: keys.get(name) or keys.get(name.removesuffix("_")) for name in known}
    declared = {name: key for name, key in inputs.items() if key}
    in_order = sorted(declared, key=lambda name: _precedence(plan, declared[name]))
    return _aligned(known, {name: layout_of(plan, declared[name]) for name in in_order}, {})


def aligned_arguments(
    plan: Plan, model: str, new: Mapping[str, Any], of_the_fit: AxisLabels, others: Mapping[str, Layout] | None = None
) -> dict[str, Any]:
    """Put a model's arguments, and any `others`, in the order of the new points, and of the fit along its sizes."""
    if model not in plan.outputs or not _has_labels(list(new.values())):
        return dict(new)
    output = plan.outputs[model]
    layouts = {name_in(argument): _argument_layout(plan, output, key) for argument, key in output.arguments.items()}
    return _aligned(
        new, {name: layout for name, layout in {**layouts, **(others or {})}.items() if name in new}, of_the_fit
    )[0]


def in_order_of_the_fit(name: str, value: Any, size: AxisSize, of_the_fit: AxisLabels) -> Any:
    """Put something with a row for each training point in their order."""
    return _aligned({name: value}, {name: Layout((size,))}, of_the_fit)[0][name]


def layout_of(plan: Plan, key: Key) -> Layout:
    known, family = plan.known[key], plan.families.get(name_in(key))
    sizes = (known.rows, _feature_size(plan, key)) if known.form is Form.POINTS else _sizes_of(known)
    return Layout(sizes, tuple(members_among([key])), bool(family and family.member_axes))


def _sizes_of(known: Known) -> tuple[AxisSize, ...]:
    if known.form in (Form.SCALAR, Form.SIZE):
        return ()
    if known.form in (Form.VECTOR, Form.DIAGONAL):
        return (known.width if known.rows == ONE else known.rows,)
    return known.rows, known.width


def _feature_size(plan: Plan, points: Key) -> FeatureCount:
    """Name the width of a set of points, which it shares with each set that it meets in a kernel."""
    pairs = [use.points for use in plan.kernels.values()]
    met = {name_in(points)}
    for _ in pairs:
        met |= {name_in(key) for pair in pairs if met & set(map(name_in, pair)) for key in pair}
    linked = [key for pair in pairs for key in pair if name_in(key) in met]
    # Where no kernel joins two members, as with views, each has a width of its own.
    apart = [member for member in members_among([points]) if all(member in members_among([key]) for key in linked)]
    return FeatureCount(key_with(min(met), apart))


def _argument_layout(plan: Plan, output: Output, key: Key) -> Layout:
    known, members = plan.known[key], tuple(members_among([key]))
    if key in output.new_kernels:
        is_transposed = output.new_kernels[key].is_transposed
        return Layout((known.width, known.rows) if is_transposed else (known.rows, known.width), members)
    # The columns of points and of features are matched to those of the fit by `matched`.
    return Layout((NEW_POINTS, _FREE) if known.form is not Form.DIAGONAL else (NEW_POINTS,), members)


def _precedence(plan: Plan, key: Key) -> tuple[int, int]:
    """Sort the points first, then features and kernel matrices, and then all else as it is declared."""
    forms = [Form.POINTS, Form.ROWS, Form.SYMMETRIC, Form.MATRIX]
    form = plan.known[key].form
    return forms.index(form) if form in forms else len(forms), list(plan.known).index(key)


def _is_pandas(value: Any) -> bool:
    # It is slow to import, and whoever has a DataFrame has imported it.
    pandas = sys.modules.get("pandas")
    return pandas is not None and isinstance(value, pandas.DataFrame | pandas.Series)


def _has_labels(value: Any) -> bool:
    if isinstance(value, list | tuple):
        return not is_flat(value) and any(map(_has_labels, value))
    return _is_pandas(value)


def _aligned(
    values: Mapping[str, Any], layouts: Mapping[str, Layout], of_the_fit: AxisLabels
) -> tuple[dict[str, Any], AxisLabels]:
    """Follow the fit's labels along each size, or else those of the first input in `layouts` that has some."""
    by_size = defaultdict(list)
    for size, labels in of_the_fit.items():
        by_size[size].append(Axis(size, (), 0, labels, labels == tuple(range(len(labels)))))
    result = dict(values)
    lengths: dict[AxisSize, int] = {}
    for name, layout in layouts.items():
        result[name] = _by_member(values[name], layout)
        for axis in _axes(result[name], (name,), layout, lengths):
            by_size[axis.size].append(axis)
    by_size.pop(_FREE, None)

    labels_by_size = {}
    for size, axes in by_size.items():
        labelled = [axis for axis in axes if axis.labels is not None]
        if not labelled:
            continue
        first, *others = labelled
        assert first.labels is not None
        labels_by_size[size] = first.labels
        for axis in (other for other in others if other.labels != first.labels):
            order = _order(axis, first)
            if first.path and axis.path != first.path and len(labelled) < len(axes):
                bare = next(other for other in axes if other.labels is None)
                raise SolverError(
                    f"{axis} are not in the order of {first}, and {bare} have no labels to say which they follow: "
                    "give all of them labels, or one order"
                )
            name, *positions = axis.path
            result[name] = _taken(result[name], positions, order, axis.number)
    return result, labels_by_size


def _by_member(value: Any, layout: Layout) -> Any:
    """Split a table whose members each have points of their own, since each may need another order."""
    if not (_is_pandas(value) and value.ndim == 2 and len(layout.sizes) == 1 and layout.sizes[0].members):
        return value
    return [member for _, member in (value.items() if layout.has_members_last else value.iterrows())]


def _axes(value: Any, path: tuple[Any, ...], layout: Layout, lengths: dict[AxisSize, int]) -> Iterator[Axis]:
    """Yield the axes of an input, and note the first length that each size is seen with."""
    if isinstance(value, list | tuple) and _has_labels(value):
        yield from _axes_in_a_list(value, path, layout, lengths)
        return
    shape = _shape(value)
    for number, size in enumerate(_sizes_along(shape, layout, lengths)):
        lengths.setdefault(size, shape[number])
        if not _is_pandas(value):
            yield Axis(size, path, number, None)
            continue
        index = value.axes[number]
        labels = plain_labels(index)
        is_unset = index.name is None and labels == tuple(range(len(labels)))
        yield Axis(size, path, number, labels, is_unset)


def _axes_in_a_list(
    items: Sequence[Any], path: tuple[Any, ...], layout: Layout, lengths: dict[AxisSize, int]
) -> Iterator[Axis]:
    """Take the items for members, or else for rows."""
    sizes, members = layout.sizes, layout.members
    if layout.has_members_last and sizes and sizes[0] in lengths and _shape(items[0])[:1] != (lengths[sizes[0]],):
        sizes, members = (*sizes, *(member.last for member in members)), ()
    if members or sizes:
        yield Axis(members[0].last if members else sizes[0], path, 0, None)
    for position, item in enumerate(items):
        if members:
            numbered = {members[0]: Member(position + 1, members[0].last)}
            inner = Layout(tuple(size.renamed(numbered) for size in sizes), members[1:])
        else:
            inner = Layout(sizes[1:])
        yield from _axes(item, (*path, position), inner, lengths)


def _shape(value: Any) -> tuple[int, ...]:
    """Give the shape as far as the first item of each list shows it."""
    if isinstance(value, list | tuple):
        return (len(value), *_shape(value[0])) if value else (0,)
    return tuple(np.shape(value)) if hasattr(value, "shape") else ()


def _sizes_along(shape: tuple[int, ...], layout: Layout, lengths: Mapping[AxisSize, int]) -> tuple[AxisSize, ...]:
    """Say which size each axis of an array has, in each of the ways that a solver reads one."""
    counts, sizes = tuple(member.last for member in layout.members), layout.sizes
    if counts and len(sizes) == 2 and len(shape) <= 2:
        # One set of points for all members.
        return sizes[: len(shape)]
    if counts and layout.has_members_last and len(shape) == 2:
        is_by_member = shape[0] != lengths.get(sizes[0]) == shape[1]
        return (*counts, *sizes)[:2] if is_by_member else (*sizes, *counts)[:2]
    if not counts and len(sizes) == 1 and len(shape) == 2:
        # A column, a row, or a diagonal matrix.
        return (sizes[0], _FREE) if shape[1] == 1 else (_FREE, sizes[0]) if shape[0] == 1 else sizes * 2
    return (*counts, *sizes)[: len(shape)]


def _order(axis: Axis, first: Axis) -> list[int]:
    """Find the position along `axis` of each label of `first`."""
    assert axis.labels is not None and first.labels is not None
    positions = {label: position for position, label in enumerate(axis.labels)}
    wanted = set(first.labels)
    by_position = "to pair them by position, pass arrays, as with .to_numpy()"
    for one, other, others_labels in ((first, axis, positions.keys()), (axis, first, wanted)):
        lacking = [label for label in one.labels or () if label not in others_labels]
        if lacking:
            raise SolverError(printable(f"{one} have the label {lacking[0]!r}, and {other} do not; {by_position}"))
    if len(positions) < len(axis.labels) or len(wanted) < len(first.labels):
        raise SolverError(f"{axis} differ from {first}, and a label that repeats cannot be matched; {by_position}")
    has_an_index = axis.number == 0 or first.number == 0
    if has_an_index and (axis.is_unset or first.is_unset):
        unset, shuffled = (axis, first) if axis.is_unset else (first, axis)
        raise SolverError(
            f"{unset} are numbered 0, 1, 2, …, which may be no more than their positions, and {shuffled} have those "
            f"numbers in another order: to pair them by label, give them one order, as with .loc; {by_position}"
        )
    return [positions[label] for label in first.labels]


def _taken(value: Any, positions: Sequence[int], order: list[int], axis: int) -> Any:
    """Reorder the table at these positions in nested lists, and leave the caller's as it is."""
    if not positions:
        return value.take(order, axis=axis)
    items = list(value)
    items[positions[0]] = _taken(items[positions[0]], positions[1:], order, axis)
    return items
