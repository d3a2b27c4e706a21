"""Finds the axes of the value that a user passed for an input, with their sizes and any pandas labels.

An axis is one direction of one array or list, such as the rows of x. The value may be an array, a DataFrame, a Series,
or nested lists of those.
"""

from __future__ import annotations

import sys
from collections.abc import Iterator, Mapping, Sequence
from typing import Any, NamedTuple

import numpy as np

from symsvd._api.columns import Label, is_flat, plain_labels
from symsvd._api.layouts import FREE, AxisSize, Layout
from symsvd._checker.spaces import Member


class Place(NamedTuple):
    """Where an array is: the name of its input, and its position in each of that input's nested lists."""

    name: str
    positions: tuple[int, ...] = ()

    def __str__(self) -> str:
        return "_".join([self.name, *(str(position + 1) for position in self.positions)])


class Axis(NamedTuple):
    """One axis of the array at `place`: its rows if `number` is 0. With no place, it is an axis that a fit had."""

    size: AxisSize
    place: Place | None
    number: int
    labels: tuple[Label, ...] | None
    # Whether it is an index of 0, 1, 2, …, which pandas gives to what has none.
    has_default_index: bool = False

    def __str__(self) -> str:
        if self.place is None:
            return "the fit's points"
        return f"the {'columns' if self.number else 'rows'} of {self.place}"


def axis_of_fit(size: AxisSize, labels: tuple[Label, ...]) -> Axis:
    """Make the axis that stands for the labels which a fit had along a size."""
    return Axis(size, None, 0, labels, _are_positions(labels))


def is_pandas(value: Any) -> bool:
    # pandas is slow to import, and whoever has a DataFrame has imported it.
    pandas = sys.modules.get("pandas")
    return pandas is not None and isinstance(value, pandas.DataFrame | pandas.Series)


def has_labels(value: Any) -> bool:
    """Tell whether a value is a DataFrame or a Series, or a list with one in it."""
    if isinstance(value, list | tuple):
        return not is_flat(value) and any(map(has_labels, value))
    return is_pandas(value)


def axes_of(value: Any, place: Place, layout: Layout, lengths: dict[AxisSize, int]) -> Iterator[Axis]:
    """Yield the axes of a value, and note in `lengths` the first length that each size is seen with."""
    if isinstance(value, list | tuple) and has_labels(value):
        yield from _axes_of_list(value, place, layout, lengths)
        return
    shape = _shape_of(value)
    for number, size in enumerate(_sizes_along(shape, layout, lengths)):
        lengths.setdefault(size, shape[number])
        if is_pandas(value):
            index = value.axes[number]
            labels = plain_labels(index)
            yield Axis(size, place, number, labels, has_default_index=index.name is None and _are_positions(labels))
        else:
            yield Axis(size, place, number, labels=None)


def _are_positions(labels: tuple[Label, ...]) -> bool:
    return labels == tuple(range(len(labels)))


def _axes_of_list(entries: Sequence[Any], place: Place, layout: Layout, lengths: dict[AxisSize, int]) -> Iterator[Axis]:
    """Yield the axis along a list, and then the axes of its entries. Those are members, or else rows."""
    if _is_list_of_rows(entries, layout, lengths):
        layout = Layout((*layout.sizes, *layout.member_counts))
    sizes = (*layout.member_counts, *layout.sizes)
    if sizes:
        yield Axis(sizes[0], place, 0, labels=None)
    for position, entry in enumerate(entries):
        entry_place = Place(place.name, (*place.positions, position))
        yield from axes_of(entry, entry_place, _entry_layout(layout, position), lengths)


def _is_list_of_rows(entries: Sequence[Any], layout: Layout, lengths: Mapping[AxisSize, int]) -> bool:
    """Tell whether a table such as y_il is listed by points: its first entry has the wrong length for a member."""
    if not (layout.has_members_last and layout.sizes and layout.sizes[0] in lengths):
        return False
    point_count = lengths[layout.sizes[0]]
    return _shape_of(entries[0])[:1] != (point_count,)


def _entry_layout(layout: Layout, position: int) -> Layout:
    """Describe one entry of a list, which has all the axes but the first."""
    if not layout.members:
        return Layout(layout.sizes[1:])
    member = layout.members[0]
    numbered = {member: Member(position + 1, member.last)}
    return Layout(tuple(size.renamed(numbered) for size in layout.sizes), layout.members[1:])


def _shape_of(value: Any) -> tuple[int, ...]:
    """Give the shape, as far as the first entry of each list shows it."""
    if isinstance(value, list | tuple):
        return (len(value), *_shape_of(value[0])) if value else (0,)
    return tuple(np.shape(value)) if hasattr(value, "shape") else ()


def _sizes_along(shape: tuple[int, ...], layout: Layout, lengths: Mapping[AxisSize, int]) -> tuple[AxisSize, ...]:
    """Say which size each axis of an array has, in each of the ways that a solver reads one."""
    counts = layout.member_counts
    sizes = layout.sizes
    if counts and len(sizes) == 2 and len(shape) <= 2:
        # One set of points for all members.
        return sizes[: len(shape)]
    if counts and layout.has_members_last and len(shape) == 2:
        point_count = lengths.get(sizes[0])
        is_transposed = shape[0] != point_count and shape[1] == point_count
        return (*counts, *sizes)[:2] if is_transposed else (*sizes, *counts)[:2]
    if not counts and len(sizes) == 1 and len(shape) == 2:
        return _sizes_of_vector_as_matrix(shape, sizes[0])
    return (*counts, *sizes)[: len(shape)]


def _sizes_of_vector_as_matrix(shape: tuple[int, ...], size: AxisSize) -> tuple[AxisSize, AxisSize]:
    """Read a vector that was passed as a column, as a row, or as a diagonal matrix."""
    rows, columns = shape
    if columns == 1:
        return size, FREE
    if rows == 1:
        return FREE, size
    return size, size
