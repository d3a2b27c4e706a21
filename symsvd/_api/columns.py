"""The column labels of tables, by which new points are matched to those of a fit."""

from __future__ import annotations

import math
import re
from collections import Counter, defaultdict
from collections.abc import Hashable, Iterator, Mapping, Sequence
from typing import Any

import numpy as np

from symsvd._checker.spaces import name_in
from symsvd._errors import SolverError, printable
from symsvd._numeric.runtime.plan import Form, Plan

# As JSON can hold it: text, a number, or a tuple of those.
Label = Any
Columns = Mapping[str, tuple[Label, ...]]


def plain_labels(labels: Any) -> tuple[Label, ...]:
    """Give the labels of an index, or a list of them, in a form that is the same after saving and loading."""
    return tuple(map(_plain, labels.tolist() if hasattr(labels, "tolist") else labels))


def _plain(label: Any) -> Label:
    if isinstance(label, np.number | np.bool_ | np.str_):
        label = label.item()
    if isinstance(label, str | int) or (isinstance(label, float) and math.isfinite(label)):
        return label
    return tuple(map(_plain, label)) if isinstance(label, tuple | list) else str(label)


def takes_named_columns(plan: Plan, name: str) -> bool:
    """A kernel matrix does not: its columns may be the new points."""
    forms = {own.form for key, own in plan.known.items() if name_in(key) == name}
    return bool(forms & {Form.POINTS, Form.ROWS})


def columns_among(plan: Plan, inputs: Mapping[str, Any]) -> Columns:
    """Collect the column labels of the inputs. The members of a family are x_1, x_2 and so on."""
    columns: dict[str, tuple[Label, ...]] = {}
    for name, value in inputs.items():
        if takes_named_columns(plan, name):
            columns |= {member: plain_labels(table.columns) for member, table in _tables(name, value)}
    return columns


def is_flat(items: Sequence[Any]) -> bool:
    """Say whether a list is one of numbers, which need not be searched for tables."""
    return not items or np.isscalar(items[0])


def _tables(name: str, value: Any) -> Iterator[tuple[str, Any]]:
    if hasattr(value, "columns"):
        yield name, value
    elif isinstance(value, list | tuple) and not is_flat(value):
        for number, member in enumerate(value, 1):
            yield from _tables(f"{name}_{number}", member)


def matched(name: str, value: Any, columns: Columns) -> Any:
    """Give a table the fit's columns in the fit's order. Leave anything without labels as it is."""
    if isinstance(value, list | tuple) and any(_tables(name, value)):
        # The fit may have had one table for all members.
        names = [f"{name}_{number}" for number in range(1, len(value) + 1)]
        shared = dict.fromkeys(names, columns[name]) if name in columns else {}
        return [matched(member, table, {**shared, **columns}) for member, table in zip(names, value, strict=True)]
    if isinstance(value, list | tuple) and name in columns and all(hasattr(row, "iloc") for row in value):
        return [row.iloc[column_positions(name, plain_labels(row.index), columns[name])] for row in value]
    if not hasattr(value, "columns"):
        return value
    of_members = {labels for member, labels in columns.items() if re.fullmatch(rf"{re.escape(name)}_\d+", member)}
    if name not in columns and len(of_members) > 1:
        raise SolverError(f"the members of {name} had different columns in the fit: pass a list with a table for each")
    wanted = columns.get(name) or next(iter(of_members), None)
    if wanted is None:
        return value
    positions = column_positions(name, plain_labels(value.columns), wanted)
    if hasattr(value, "iloc"):
        return value.iloc[:, positions]
    return value[[value.columns[position] for position in positions]]


def column_positions(name: str, given: Sequence[Hashable], wanted: Sequence[Hashable]) -> list[int]:
    """Find each of the fit's columns among those of the table `name`, counting from 0.

    A heading in another letter case stands in for one that is missing, if nothing else could be meant.
    """
    if tuple(given) == tuple(wanted):
        return list(range(len(wanted)))
    exact, in_any_case = defaultdict(list), defaultdict(list)
    wanted_counts = Counter(wanted)
    for position, label in enumerate(given):
        exact[label].append(position)
        if label not in wanted_counts:
            in_any_case[_caseless(label)].append(position)
    candidates = [exact.get(label) or in_any_case[_caseless(label)] for label in wanted]
    missing = [label for label, positions in zip(wanted, candidates, strict=True) if not positions]
    if missing:
        more = f" and {len(missing) - 1} more" if len(missing) > 1 else ""
        raise SolverError(printable(f"{name} lacks the column {missing[0]}{more}, which the fit had"))
    taken_for: dict[int, Hashable] = {}
    for label, (position, *others) in zip(wanted, candidates, strict=True):
        if others:
            headings = " and ".join(str(given[candidate]) for candidate in (position, *others))
            raise SolverError(printable(f"{name} has the columns {headings}, and each could be the fit's {label}"))
        if position in taken_for:
            both = f"{taken_for[position]} and {label}"
            raise SolverError(printable(f"{name} has one column {given[position]} for the fit's {both}"))
        taken_for[position] = label
    return list(taken_for)


def _caseless(label: Hashable) -> str:
    return str(label).casefold()
