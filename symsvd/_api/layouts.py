"""Reads from a plan which size each axis of an input has. Axes of one size must be in one order: see `alignment.py`."""

from __future__ import annotations

from collections.abc import Mapping
from typing import NamedTuple

from symsvd._api.columns import Label
from symsvd._checker.spaces import ONE, Key, Member, Renaming, Space, key_with, members_of_key, name_in, renamed_key
from symsvd._numeric.runtime.members import members_among
from symsvd._numeric.runtime.plan import NEW_POINTS, Form, Output, Plan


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
FREE = ONE


class Layout(NamedTuple):
    """The axes of an input: first one for each of its `members`, and then those of one member, which have `sizes`."""

    sizes: tuple[AxisSize, ...]
    members: tuple[Member, ...] = ()
    # In a table such as y_il the members are the columns.
    has_members_last: bool = False

    @property
    def member_counts(self) -> tuple[Space, ...]:
        """The sizes of the members' axes."""
        return tuple(member.last for member in self.members)


def input_layout(plan: Plan, key: Key) -> Layout:
    """Describe an input of the solver."""
    family = plan.families.get(name_in(key))
    has_members_last = bool(family and family.member_axes)
    return Layout(_input_sizes(plan, key), tuple(members_among([key])), has_members_last)


def argument_layout(plan: Plan, output: Output, key: Key) -> Layout:
    """Describe an argument of a model."""
    known = plan.known[key]
    members = tuple(members_among([key]))
    if key in output.new_kernels:
        is_transposed = output.new_kernels[key].is_transposed
        return Layout((known.width, known.rows) if is_transposed else (known.rows, known.width), members)
    if known.form is Form.DIAGONAL:
        return Layout((NEW_POINTS,), members)
    # The columns of points and of features are matched to those of the fit in `columns.py`.
    return Layout((NEW_POINTS, FREE), members)


def _input_sizes(plan: Plan, key: Key) -> tuple[AxisSize, ...]:
    """Give the size of each axis of one member of an input. A scalar has none, and a diagonal matrix has one."""
    known = plan.known[key]
    match known.form:
        case Form.SCALAR | Form.SIZE:
            return ()
        case Form.VECTOR | Form.DIAGONAL:
            return (known.width if known.rows == ONE else known.rows,)
        case Form.POINTS:
            return known.rows, _feature_count(plan, key)
    return known.rows, known.width


def _feature_count(plan: Plan, points: Key) -> FeatureCount:
    """Name the width of a set of points, which it shares with each set that it meets in a kernel."""
    linked = _linked_points(plan, name_in(points))
    first_name = min(map(name_in, [points, *linked]))
    # Where no kernel joins two members, as with views, each has a separate width.
    separate_members = [
        member for member in members_among([points]) if all(member in members_among([key]) for key in linked)
    ]
    return FeatureCount(key_with(first_name, separate_members))


def _linked_points(plan: Plan, name: str) -> set[Key]:
    """Collect the points on both sides of each kernel that is joined to these points, directly or through others."""
    pairs = [kernel.points for kernel in plan.kernels.values()]
    names = {name}
    linked: set[Key] = set()
    # Each round adds a pair, or else nothing is left to add.
    for _ in pairs:
        for pair in pairs:
            if not names.isdisjoint(map(name_in, pair)):
                names.update(map(name_in, pair))
                linked.update(pair)
    return linked
