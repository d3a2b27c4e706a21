"""Families as users pass and get them: lists, or arrays with an axis for the members.

A run takes and gives a separate value for each member. This module splits families on the way in, finding how many
members there are, and joins them on the way out.
"""

from __future__ import annotations

import numbers
from collections.abc import Iterable, Mapping
from typing import Any

import numpy as np

from symsvd._checker.spaces import Key, Member, Space, key_with, members_of_key, name_in, renamed_key
from symsvd._errors import SolverError
from symsvd._numeric.arrays import require_count
from symsvd._numeric.runtime.members import Counts, members_among, numbered_keys, numberings
from symsvd._numeric.runtime.plan import Arguments, Family, Form, Known, Plan, key_of_size, symbol_of_size

# One set of points has at most so many axes. A value with more has a set for each member.
_AXES_OF_POINTS = 2


class _MemberCounter:
    """Splits families, and notes the numbers of members. The first input to show a number fixes it."""

    def __init__(self, counts: Counts | None = None) -> None:
        self.counts = dict(counts or {})
        self._shown_by: dict[Space, str] = {}

    def note(self, count: Space, number: int, label: str) -> None:
        """Note that the input `label` has this number of members, or refuse it if there should be another."""
        expected = int(count) if count.is_number else self.counts.setdefault(count, number)
        source = self._shown_by.setdefault(count, label)
        if 0 < number == expected:
            self.counts[count] = number
            return
        name = "" if count.is_number else f"{count} = "
        reason = f", as {source} has it" if source != label else ""
        has_too_few = number < max(expected, 1)
        cause = f"{label}_{number + 1} is missing" if has_too_few else f"{label}_{expected + 1} is too many"
        raise SolverError(f"{label} has {number} members, where there should be {name}{expected or 1}{reason}: {cause}")

    def split(self, name: str, members: Iterable[Member], family: Any) -> dict[Key, Any]:
        """Split nested lists, one level for each of the members, into a value for each numbered key."""
        values: dict[Key, Any] = {name: family}
        for member in members:
            lists = values
            values = {}
            for key, listed in lists.items():
                if not _is_listed(listed):
                    raise SolverError(f"{key} is a family: pass a list with a value for each member")
                self.note(member.last, len(listed), str(key))
                for number, value in enumerate(listed, 1):
                    values[key_with(name, (*members_of_key(key), Member(number, member.last)))] = value
        return values


def _is_listed(value: Any) -> bool:
    return isinstance(value, list | tuple) or (isinstance(value, np.ndarray) and value.ndim > 0)


def _axis_count(value: Any) -> int:
    """Count the axes of an array, or of nested lists as far as their first entries show them."""
    if isinstance(value, list | tuple):
        return 1 + (_axis_count(value[0]) if value else 0)
    return len(getattr(value, "shape", ()))


def _is_for_all_members(family: Family, known: Known, value: Any) -> bool:
    """Tell whether one value stands for every member: a number for a scalar, or a set of points that all share."""
    if known.form is Form.SCALAR and _axis_count(value) == 0:
        return True
    return family.may_be_shared and _axis_count(value) <= _AXES_OF_POINTS


def split_inputs(plan: Plan, inputs: Arguments) -> tuple[Counts, Arguments]:
    """Find the numbers of members, and give the inputs of the plan that is written out for those numbers."""
    inputs = {argument: value for argument, value in inputs.items() if value is not None}
    counter = _MemberCounter()
    split: Arguments = {}
    shared: dict[Key, Any] = {}
    for argument, value in inputs.items():
        family = plan.families.get(argument) or plan.families.get(argument.removesuffix("_"))
        if family is None or family.key not in plan.known:
            split[argument] = value
        elif _is_for_all_members(family, plan.known[family.key], value):
            shared[family.key] = value
        else:
            # A DataFrame or a tensor is its entries.
            entries = np.asarray(value) if hasattr(value, "__array__") else value
            if family.member_axes:
                entries = _with_members_first(plan, family, entries, inputs)
            split |= counter.split(name_in(family.key), members_among([family.key]), entries)
    kernel = _count_kernel_lists(plan, split.get("kernel"), counter)
    _count_by_sizes(plan, split, counter)
    counts = counter.counts
    for key, value in shared.items():
        keys = numbered_keys([key], counts)
        _refuse_ambiguous_points(name_in(key), value, len(keys))
        split |= dict.fromkeys(keys, value)
    split["kernel"] = _split_kernels(plan, kernel, counts)
    return counts, split | sizes_from_counts(counts)


def _count_by_sizes(plan: Plan, inputs: Arguments, counter: _MemberCounter) -> None:
    """Note the numbers of members that the problem fixes, or that are passed as sizes. All must be known by then."""
    for count in _count_sizes(plan):
        if count.is_number:
            counter.note(count, int(count), str(count))
            continue
        symbol = symbol_of_size(count)
        if symbol.name in inputs:
            number = _as_int_if_whole(inputs[symbol.name])
            require_count(number, symbol.name)
            counter.note(count, number - symbol.less, symbol.name)
        if count not in counter.counts:
            raise SolverError(f"no input shows how many members there are: pass a family as a list, or {symbol.name}=")


def _as_int_if_whole(value: Any) -> Any:
    """Turn a number such as 3.0 into 3. Leave anything else for the caller to refuse."""
    is_whole = isinstance(value, numbers.Real) and float(value).is_integer()
    return int(value) if is_whole else value


def _refuse_ambiguous_points(name: str, value: Any, member_count: int) -> None:
    """Refuse a list of lists that has one entry for each member, since its entries could be points or members."""
    if isinstance(value, list | tuple) and _axis_count(value) == _AXES_OF_POINTS and len(value) == member_count > 1:
        cause = f"{name} could be {len(value)} points, or the points of {len(value)} members"
        raise SolverError(f"{cause}: pass one 2-D array, or a list of 2-D arrays")


def _count_sizes(plan: Plan) -> list[Space]:
    """List the sizes that count members."""
    members = members_among([*plan.known, *plan.results, *plan.formulas])
    return list(dict.fromkeys(member.last for member in members))


def sizes_from_counts(counts: Counts) -> dict[Key, int]:
    """Give the named sizes that these numbers of members fix. With 2 members counted by k - 1, k is 3."""
    named = [count for count in counts if not count.is_number]
    return {key_of_size(count): counts[count] + symbol_of_size(count).less for count in named}


def counts_from_sizes(plan: Plan, sizes: Mapping[Key, Any]) -> Counts:
    """Find the numbers of members again, from what `sizes_from_counts` gave."""
    counts = {}
    for count in _count_sizes(plan):
        if count.is_number:
            counts[count] = int(count)
        else:
            symbol = symbol_of_size(count)
            counts[count] = int(np.asarray(sizes[symbol.key]).item()) - symbol.less
    return counts


def _with_members_first(plan: Plan, family: Family, value: Any, inputs: Arguments) -> Any:
    """Move the members' axes of a table such as y_il to the front.

    Such a table has a row for each point, unless only the other way fits the number of points.
    """
    axes = family.member_axes
    if not _is_listed(value) or _axis_count(value) <= max(axes):
        return value
    try:
        table = np.asarray(value)
    except ValueError:
        return value
    turned = np.moveaxis(table, axes, range(len(axes)))
    points_if_kept = table.shape[len(axes)]
    points_if_turned = turned.shape[len(axes)]
    is_list = not isinstance(value, np.ndarray)
    if is_list and points_if_kept == points_if_turned:
        if not np.array_equal(turned, table):
            raise SolverError(
                f"{name_in(family.key)} is square, so this list could hold its rows or its members: "
                "pass an array, with the axes as they are declared"
            )
        return table
    point_count = _number_of_points(plan, plan.known[family.key].rows, inputs)
    if point_count is None:
        has_members_first = is_list and isinstance(value[0], np.ndarray)
    else:
        has_members_first = points_if_kept == point_count != points_if_turned
    return table if has_members_first else turned


def _number_of_points(plan: Plan, size: Space, inputs: Arguments) -> int | None:
    """Count the rows of the first input that has this size, and leaves no doubt about its axes."""
    for key, known in plan.known.items():
        name = name_in(key)
        family = plan.families.get(name)
        if known.rows != size or name not in inputs or (family and family.member_axes):
            continue
        value = inputs[name]
        if family and not _is_for_all_members(family, known, value):
            for _ in members_among([key]):
                value = value[0] if _is_listed(value) and len(value) else ()
        if getattr(value, "shape", ()):
            return int(value.shape[0])
        return len(value) if _is_listed(value) else None
    return None


def _count_kernel_lists(plan: Plan, kernel: Any, counter: _MemberCounter) -> Any:
    """Note the length of each list of functions in the argument `kernel`, and return that with each list by name.

    A list is for a kernel that has a function for each member.
    """
    if isinstance(kernel, list | tuple):
        kernel = {name_in(key): kernel for key in plan.kernels}
    if not isinstance(kernel, Mapping):
        return kernel
    for key, use in plan.kernels.items():
        functions = kernel.get(name_in(key))
        if isinstance(functions, list | tuple):
            if not use.members:
                raise SolverError(f"{name_in(key)} has one feature map for all members, and so one kernel function")
            counter.split("kernel", use.members, functions)
    return kernel


def _split_kernels(plan: Plan, kernel: Any, counts: Counts) -> Any:
    """Turn a mapping from kernel names into one from numbered keys. Leave a single function as it is."""
    if not isinstance(kernel, Mapping):
        return kernel
    names = set(map(name_in, plan.kernels))
    split = {name: function for name, function in kernel.items() if name not in names}
    for key, use in plan.kernels.items():
        if name_in(key) not in kernel:
            continue
        for numbering in numberings(members_of_key(key), counts):
            function = kernel[name_in(key)]
            if isinstance(function, list | tuple):
                for member in use.members:
                    function = function[numbering[member].number - 1]
            split[renamed_key(key, numbering)] = function
    return split


def split_model_arguments(plan: Plan, model: str, arguments: Arguments, counts: Counts) -> Arguments:
    """Give the arguments of a model as the plan that is written out takes them."""
    output = plan.outputs[model]
    keys: dict[str, Key] = {name_in(key): key for key in output.arguments}
    counter = _MemberCounter(counts)
    split: Arguments = {}
    for name, value in arguments.items():
        key = keys.get(name) or str(name)
        if name == "kernel":
            split[name] = _split_kernels(plan, _count_kernel_lists(plan, value, counter), counts)
        elif key in output.points and _axis_count(value) <= _AXES_OF_POINTS:
            split |= dict.fromkeys(numbered_keys([key], counts), value)
        else:
            split |= counter.split(name, members_among([key]), value)
    return split


def join_results(plan: Plan, values: Mapping[Key, Any], counts: Counts) -> dict[Key, Any]:
    """Join each family that has all its members: as one array with the axes of its indices, or else as a list."""
    joined: dict[Key, Any] = {}
    for key in plan.results:
        keys = numbered_keys([key], counts)
        if not all(numbered in values for numbered in keys):
            continue
        name = name_in(key)
        members = members_among([key])
        parts = [values[numbered] for numbered in keys]
        for member in reversed(members):
            count = counts[member.last]
            parts = [_stacked_if_alike(parts[start : start + count]) for start in range(0, len(parts), count)]
        [family] = parts
        axes = plan.families[name].member_axes if members and isinstance(family, np.ndarray) else ()
        joined[name] = np.moveaxis(family, range(len(axes)), axes) if axes else family
    return joined


def _stacked_if_alike(parts: list[Any]) -> Any:
    """Make one array of parts that have one shape. Leave any others as a list."""
    if any(isinstance(part, list) for part in parts) or len({np.shape(part) for part in parts}) != 1:
        return parts
    return np.array(parts)


def split_results(plan: Plan, values: Mapping[Key, Any], counts: Counts) -> dict[Key, Any]:
    """Undo `join_results`."""
    split: dict[Key, Any] = {}
    for key in plan.results:
        name = name_in(key)
        if name not in values:
            continue
        family = values[name]
        members = members_among([key])
        if members and isinstance(family, np.ndarray):
            axes = plan.families[name].member_axes
            family = np.moveaxis(family, axes, range(len(axes)))
        split |= _MemberCounter(counts).split(name, members, family)
    return split
