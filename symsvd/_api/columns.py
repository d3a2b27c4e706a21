"""The column names of tables, by which new points are matched to those of a fit."""

from __future__ import annotations

from collections import Counter, defaultdict
from collections.abc import Hashable, Iterator, Mapping, Sequence
from typing import Any

from symsvd._checker.spaces import name_in
from symsvd._errors import SolverError, printable
from symsvd._numeric.runtime.plan import Form, Plan

Columns = Mapping[str, tuple[str, ...]]


def takes_named_columns(plan: Plan, name: str) -> bool:
    """A kernel matrix does not: its columns may be the new points."""
    forms = {own.form for key, own in plan.known.items() if name_in(key) == name}
    return bool(forms & {Form.POINTS, Form.ROWS})


def columns_among(plan: Plan, inputs: Mapping[str, Any]) -> Columns:
    """The members of a family are x_1, x_2 and so on."""
    tables = (own for name, value in inputs.items() if takes_named_columns(plan, name) for own in _tables(name, value))
    return {name: names for name, table in tables if (names := _names_of(table))}


def _tables(name: str, value: Any) -> Iterator[tuple[str, Any]]:
    if isinstance(value, list | tuple):
        yield from ((f"{name}_{n}", own) for n, own in enumerate(value, 1) if hasattr(own, "columns"))
    else:
        yield name, value


def _names_of(table: Any) -> tuple[str, ...]:
    names = tuple(getattr(table, "columns", ()))
    return names if all(isinstance(own, str) for own in names) and len(set(names)) == len(names) else ()


def matched(name: str, value: Any, columns: Columns) -> Any:
    """A table with the fit's columns in the fit's order; anything without names as it is."""
    if isinstance(value, list | tuple) and any(hasattr(own, "columns") for own in value):
        return [matched(f"{name}_{n}", own, columns) for n, own in enumerate(value, 1)]
    if name not in columns or not (names := _names_of(value)):
        return value
    return value[[names[position] for position in column_positions(name, names, columns[name])]]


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


def require_columns(name: str, given: tuple[str, ...], wanted: tuple[str, ...]) -> None:
    if missing := [own for own in wanted if own not in given]:
        more = f" and {len(missing) - 1} more" if missing[1:] else ""
        raise SolverError(printable(f"{name} lacks the column {missing[0]}{more}, which the fit had"))
