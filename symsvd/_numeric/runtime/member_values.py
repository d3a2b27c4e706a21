"""Families as users pass and get them: lists, or arrays with an axis for the members."""

from __future__ import annotations

import numbers
from collections.abc import Mapping
from typing import Any

import numpy as np

from symsvd._errors import SolverError
from symsvd._numeric.arrays import require_count
from symsvd._numeric.runtime.members import Counts, count_of, each_member, key_at, members_among
from symsvd._numeric.runtime.plan import Family, Form, Known, Plan, name_in, size_in_words, whole_and_less


class _Counting:
    """The numbers of members, each as the first input to show it has it."""

    def __init__(self, counts: Counts | None = None) -> None:
        self.counts, self._shown_by = dict(counts or {}), dict[str, str]()

    def note(self, count: str, number: int, label: str) -> None:
        wanted = int(count) if count.isdigit() else self.counts.setdefault(count, number)
        source = self._shown_by.setdefault(count, label)
        if not 0 < number == wanted:
            name = "" if count.isdigit() else f"{size_in_words(count)} = "
            reason = f", as {source} has it" if source != label else ""
            cause = (
                f"{label}_{number + 1} is missing" if number < max(wanted, 1) else f"{label}_{wanted + 1} is too many"
            )
            raise SolverError(
                f"{label} has {number} members, where there should be {name}{wanted or 1}{reason}: {cause}"
            )
        self.counts[count] = number

    def apart(self, name: str, members: list[str], value: Any) -> dict[str, Any]:
        found = {name: value}
        for count in map(count_of, members):
            for key, own in found.items():
                if not _is_listed(own):
                    raise SolverError(f"{key} is a family: pass a list with a value for each member")
                self.note(count, len(own), key)
            found = {f"{key}@{n}:{count}": one for key, own in found.items() for n, one in enumerate(own, 1)}
        return found


def _is_listed(value: Any) -> bool:
    return isinstance(value, list | tuple) or (isinstance(value, np.ndarray) and value.ndim > 0)


def _axes(value: Any) -> int:
    """As far as its first item shows."""
    if isinstance(value, list | tuple):
        return 1 + (_axes(value[0]) if value else 0)
    return len(getattr(value, "shape", ()))


def _is_for_all(family: Family, known: Known, value: Any) -> bool:
    """One number for a parameter, or one set of points that every member's map reads."""
    return (known.form is Form.SCALAR and not _axes(value)) or (family.may_be_shared and _axes(value) < 3)


def inputs_apart(plan: Plan, inputs: dict[str, Any]) -> tuple[Counts, dict[str, Any]]:
    counting, found, shared = _Counting(), dict[str, Any](), dict[str, Any]()
    inputs = {name: value for name, value in inputs.items() if value is not None}
    for written, value in inputs.items():
        family = plan.families.get(written) or plan.families.get(written.removesuffix("_"))
        if family is None or family.key not in plan.known:
            found[written] = value
        elif _is_for_all(family, plan.known[family.key], value):
            shared[family.key] = value
        else:
            # A DataFrame or a tensor is its entries.
            value = np.asarray(value) if hasattr(value, "__array__") else value
            value = _members_first(plan, family, value, inputs) if family.member_axes else value
            found |= counting.apart(name_in(family.key), members_among([family.key]), value)
    kernels = _kernel_lists(plan, found.get("kernel"), counting)
    for count in _counts_of(plan):
        whole, less = whole_and_less(count)
        if count.isdigit() or whole in found:
            require_count(number := int(count) if count.isdigit() else _as_count(found[whole]), whole)
            counting.note(count, number - less, whole)
        if count not in counting.counts:
            raise SolverError(f"no input shows how many members there are: pass a family as a list, or {whole}=")
    counts = counting.counts
    for key, value in shared.items():
        if (
            isinstance(value, list | tuple)
            and _axes(value) == 2
            and len(value) == len(list(each_member([key], counts))) > 1
        ):
            cause = f"{name_in(key)} could be {len(value)} points, or the points of {len(value)} members"
            raise SolverError(f"{cause}: pass one 2-D array, or a list of 2-D arrays")
    found |= {key_at(key, own): value for key, value in shared.items() for own in each_member([key], counts)}
    found["kernel"] = _kernels_apart(plan, kernels, counts)
    return counts, found | sizes_for(counts)


def _as_count(value: Any) -> Any:
    is_whole = isinstance(value, numbers.Real) and float(value).is_integer()
    return int(value) if is_whole else value


def _counts_of(plan: Plan) -> list[str]:
    return list(dict.fromkeys(map(count_of, members_among([*plan.known, *plan.results, *plan.formulas]))))


def sizes_for(counts: Counts) -> dict[str, int]:
    parts = ((whole_and_less(count), number) for count, number in counts.items() if not count.isdigit())
    return {whole: number + less for (whole, less), number in parts}


def counts_among(plan: Plan, sizes: Mapping[str, Any]) -> Counts:
    """The inverse of `sizes_for`."""
    parts = {count: whole_and_less(count) for count in _counts_of(plan)}
    return {
        count: int(count) if count.isdigit() else int(np.asarray(sizes[whole]).item()) - less
        for count, (whole, less) in parts.items()
    }


def _members_first(plan: Plan, family: Family, value: Any, inputs: Mapping[str, Any]) -> Any:
    """A table such as y_il has a row for each point, unless only the other way fits the number of points."""
    axes, depth = family.member_axes, len(family.member_axes)
    if not _is_listed(value) or _axes(value) <= max(axes):
        return value
    try:
        table = np.asarray(value)
    except ValueError:
        return value
    points = _number_of_points(plan, plan.known[family.key].rows, inputs)
    turned = np.moveaxis(table, axes, range(depth))
    if isinstance(value, np.ndarray) or turned.shape[depth] != table.shape[depth]:
        is_listed_by_member = isinstance(value, list | tuple) and isinstance(value[0], np.ndarray) and points is None
        return table if is_listed_by_member or turned.shape[depth] != points == table.shape[depth] else turned
    if not np.array_equal(turned, table):
        raise SolverError(
            f"{name_in(family.key)} is square, so this list could hold its rows or its members: "
            "pass an array, with the axes as they are declared"
        )
    return table


def _number_of_points(plan: Plan, size: str, inputs: Mapping[str, Any]) -> int | None:
    for key, known in plan.known.items():
        family, value = plan.families.get(name_in(key)), inputs.get(name_in(key), ())
        if known.rows != size or name_in(key) not in inputs or (family and family.member_axes):
            continue
        for _ in members_among([key]) if family and not _is_for_all(family, known, value) else ():
            value = value[0] if _is_listed(value) and len(value) else ()
        return int(value.shape[0]) if getattr(value, "shape", ()) else len(value) if _is_listed(value) else None
    return None


def _kernel_lists(plan: Plan, kernel: Any, counting: _Counting) -> Any:
    """A list of functions is for the kernels that have one for each member. Notes how many there are."""
    if isinstance(kernel, list | tuple):
        kernel = {name_in(key): kernel for key in plan.kernels}
    for key, use in plan.kernels.items() if isinstance(kernel, Mapping) else ():
        if isinstance(own := kernel.get(name_in(key)), list | tuple):
            if not use.members:
                raise SolverError(f"{name_in(key)} has one feature map for all members, and so one kernel function")
            counting.apart("kernel", list(use.members), own)
    return kernel


def _kernels_apart(plan: Plan, kernel: Any, counts: Counts) -> Any:
    if not isinstance(kernel, Mapping):
        return kernel
    found = {name: own for name, own in kernel.items() if name not in map(name_in, plan.kernels)}
    for key, use in (item for item in plan.kernels.items() if name_in(item[0]) in kernel):
        for numbering in each_member([key], counts):
            function = kernel[name_in(key)]
            for member in use.members if isinstance(function, list | tuple) else ():
                function = function[int(numbering[member].partition(":")[0]) - 1]
            found[key_at(key, numbering)] = function
    return found


def new_values_apart(plan: Plan, model: str, new: Mapping[str, Any], counts: Counts) -> dict[str, Any]:
    """The arguments of a model."""
    counting, found, output = _Counting(counts), dict[str, Any](), plan.outputs[model]
    arguments = {name_in(argument): argument for argument in output.arguments}
    for name, value in new.items():
        argument = arguments.get(name, name)
        if name == "kernel":
            found[name] = _kernels_apart(plan, _kernel_lists(plan, value, counting), counts)
        elif argument in output.points and _axes(value) < 3:
            found |= {key_at(argument, own): value for own in each_member([argument], counts)}
        else:
            found |= counting.apart(name, members_among([argument]), value)
    return found


def results_together(plan: Plan, values: Mapping[str, Any], counts: Counts) -> dict[str, Any]:
    """Each family that is whole: as one array with the axes of its indices, or as a list where sizes differ."""
    found = {}
    for key in plan.results:
        keys = [key_at(key, own) for own in each_member([key], counts)]
        if not all(own in values for own in keys):
            continue
        parts, members = [values[own] for own in keys], members_among([key])
        for member in reversed(members):
            size = counts[count_of(member)]
            parts = [_stacked_if_alike(parts[at : at + size]) for at in range(0, len(parts), size)]
        axes = plan.families[name_in(key)].member_axes if members and isinstance(parts[0], np.ndarray) else ()
        found[name_in(key)] = np.moveaxis(parts[0], range(len(axes)), axes) if axes else parts[0]
    return found


def _stacked_if_alike(parts: list[Any]) -> Any:
    are_alike = not any(isinstance(own, list) for own in parts) and len({np.shape(own) for own in parts}) == 1
    return np.array(parts) if are_alike else parts


def results_apart(plan: Plan, values: Mapping[str, Any], counts: Counts) -> dict[str, Any]:
    """The inverse of `results_together`."""
    found: dict[str, Any] = {}
    for key in (key for key in plan.results if name_in(key) in values):
        value, members = values[name_in(key)], members_among([key])
        if members and isinstance(value, np.ndarray):
            axes = plan.families[name_in(key)].member_axes
            value = np.moveaxis(value, axes, range(len(axes)))
        found |= _Counting(counts).apart(name_in(key), members, value)
    return found
