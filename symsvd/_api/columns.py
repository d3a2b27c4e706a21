"""The column labels of tables, by which the columns of new points are matched to those of a fit."""

from __future__ import annotations

import math
import re
from collections import defaultdict
from collections.abc import Hashable, Iterator, Mapping, Sequence
from typing import Any

import numpy as np

from symsvd._checker.spaces import name_in
from symsvd._errors import SolverError, printable
from symsvd._numeric.runtime.plan import Form, Plan

# A label of a row or a column, as JSON can hold it: text, a number, or a tuple of those.
Label = Any
# The column labels of each input, by its name. The members of a family are named as users type them: x_1, x_2, ….
Columns = Mapping[str, tuple[Label, ...]]


def plain_labels(labels: Any) -> tuple[Label, ...]:
    """Give the labels of an index, or a list of them, in a form that is the same after saving and loading."""
    listed = labels.tolist() if hasattr(labels, "tolist") else labels
    return tuple(map(_plain_label, listed))


def _plain_label(label: Any) -> Label:
    if isinstance(label, np.number | np.bool_ | np.str_):
        label = label.item()
    if isinstance(label, str | int) or (isinstance(label, float) and math.isfinite(label)):
        return label
    return tuple(map(_plain_label, label)) if isinstance(label, tuple | list) else str(label)


def takes_named_columns(plan: Plan, name: str) -> bool:
    """Tell whether an input's columns are features. Those of a kernel matrix are not: they may be the new points."""
    forms = {known.form for key, known in plan.known.items() if name_in(key) == name}
    return Form.POINTS in forms or Form.ROWS in forms


def column_labels_of(plan: Plan, inputs: Mapping[str, Any]) -> Columns:
    """Collect the column labels of the inputs that are tables of points or of features."""
    columns: dict[str, tuple[Label, ...]] = {}
    for name, value in inputs.items():
        if takes_named_columns(plan, name):
            columns |= {table_name: plain_labels(table.columns) for table_name, table in _tables_in(name, value)}
    return columns


def is_flat(entries: Sequence[Any]) -> bool:
    """Tell whether a list is one of numbers, which need not be searched for tables."""
    return not entries or np.isscalar(entries[0])


def _tables_in(name: str, value: Any) -> Iterator[tuple[str, Any]]:
    """Yield each table in an input, which may be a list of members, with its name."""
    if hasattr(value, "columns"):
        yield name, value
    elif isinstance(value, list | tuple) and not is_flat(value):
        for number, member in enumerate(value, 1):
            yield from _tables_in(f"{name}_{number}", member)


def match_columns(name: str, value: Any, fitted_columns: Columns) -> Any:
    """Give each table in an input the fit's columns, in the fit's order. Leave anything without labels as it is."""
    if isinstance(value, list | tuple):
        if any(_tables_in(name, value)):
            return _match_members(name, value, fitted_columns)
        is_list_of_series = name in fitted_columns and all(hasattr(row, "iloc") for row in value)
        if is_list_of_series:
            return [row.iloc[column_positions(name, plain_labels(row.index), fitted_columns[name])] for row in value]
    if not hasattr(value, "columns"):
        return value
    wanted = _wanted_columns(name, fitted_columns)
    if wanted is None:
        return value
    positions = column_positions(name, plain_labels(value.columns), wanted)
    if hasattr(value, "iloc"):
        return value.iloc[:, positions]
    return value[[value.columns[position] for position in positions]]


def _match_members(name: str, members: Sequence[Any], fitted_columns: Columns) -> list[Any]:
    """Match the table of each member. The fit may have had one table for all of them."""
    member_names = [f"{name}_{number}" for number in range(1, len(members) + 1)]
    if name in fitted_columns:
        fitted_columns = {**dict.fromkeys(member_names, fitted_columns[name]), **fitted_columns}
    return [
        match_columns(member_name, member, fitted_columns)
        for member_name, member in zip(member_names, members, strict=True)
    ]


def _wanted_columns(name: str, fitted_columns: Columns) -> tuple[Label, ...] | None:
    """Find the columns that one table must have. If the fit had a table for each member, those must agree."""
    member_name = re.compile(rf"{re.escape(name)}_\d+")
    of_members = {labels for table_name, labels in fitted_columns.items() if member_name.fullmatch(table_name)}
    if name not in fitted_columns and len(of_members) > 1:
        raise SolverError(f"the members of {name} had different columns in the fit: pass a list with a table for each")
    return fitted_columns.get(name) or next(iter(of_members), None)


def column_positions(name: str, given: Sequence[Hashable], wanted: Sequence[Hashable]) -> list[int]:
    """Find each of the fit's columns among those of the table `name`, counting from 0.

    A heading in another letter case stands in for one that is missing, if nothing else could be meant.
    """
    if tuple(given) == tuple(wanted):
        return list(range(len(wanted)))
    candidates = _candidate_positions(given, wanted)
    missing = [label for label, positions in zip(wanted, candidates, strict=True) if not positions]
    if missing:
        more = f" and {len(missing) - 1} more" if len(missing) > 1 else ""
        raise SolverError(printable(f"{name} lacks the column {missing[0]}{more}, which the fit had"))
    label_by_position: dict[int, Hashable] = {}
    for label, positions in zip(wanted, candidates, strict=True):
        if len(positions) > 1:
            headings = " and ".join(str(given[position]) for position in positions)
            raise SolverError(printable(f"{name} has the columns {headings}, and each could be the fit's {label}"))
        [position] = positions
        if position in label_by_position:
            both = f"{label_by_position[position]} and {label}"
            raise SolverError(printable(f"{name} has one column {given[position]} for the fit's {both}"))
        label_by_position[position] = label
    return list(label_by_position)


def _candidate_positions(given: Sequence[Hashable], wanted: Sequence[Hashable]) -> list[list[int]]:
    """List where each wanted label is given: exactly, or else in another letter case that is not itself wanted."""
    exact = defaultdict(list)
    in_any_case = defaultdict(list)
    wanted_labels = set(wanted)
    for position, label in enumerate(given):
        exact[label].append(position)
        if label not in wanted_labels:
            in_any_case[_caseless(label)].append(position)
    return [exact.get(label) or in_any_case[_caseless(label)] for label in wanted]


def _caseless(label: Hashable) -> str:
    return str(label).casefold()
