"""Reads the values that `--data` and `--set` give, as the inputs of a solver or a model."""

from __future__ import annotations

import sys
from argparse import Namespace
from collections.abc import Mapping
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from symsvd._api.columns import Columns, column_positions
from symsvd._cli.arrays import read_array
from symsvd._cli.assignments import parse_assignments, parse_literal
from symsvd._cli.loaded import Loaded, split_file_argument
from symsvd._errors import SymsvdError, printable
from symsvd._numeric.runtime.plan import Plan


class InputArguments(NamedTuple):
    """The text that was typed for each input's name: a file with `--data`, or a value with `--set`."""

    files: dict[str, str]
    literals: dict[str, str]

    @classmethod
    def parse(cls, options: Namespace) -> InputArguments:
        files = parse_assignments(options.data, "--data")
        literals = parse_assignments(options.set, "--set")
        for name in files:
            if name in literals:
                raise SymsvdError(f"{name} is given by both --data and --set")
        return cls(files, literals)

    @property
    def paths(self) -> list[Path]:
        return [split_file_argument(argument).path for argument in self.files.values()]


def load_inputs(
    arguments: InputArguments, target: str | None, has_labels: bool, fitted_columns: Columns
) -> dict[str, Loaded]:
    """Read every input, and say what each file held.

    The target is text if it has labels. A table gets the columns that it had in the fit, in their order.
    """
    loaded = {name: Loaded(parse_floats(name, text), summary="") for name, text in arguments.literals.items()}
    for name, argument in arguments.files.items():
        is_target = name == target
        headings = fitted_columns.get(name, ())
        table = read_array(argument, name, headings, may_be_labels=has_labels and is_target)
        print(f"{name}: read {table.summary}", file=sys.stderr)
        if headings and table.columns:
            table = _match_columns(name, table, headings, is_target)
        loaded[name] = table
    return loaded


def parse_floats(name: str, text: str) -> Any:
    """Read a typed number or list as an array of floats."""
    fractions = parse_literal(name, text)
    try:
        return np.array(fractions, dtype=float)
    except (ValueError, TypeError):
        raise SymsvdError(f"--set {name}: the rows differ in length") from None


def _match_columns(name: str, table: Loaded, fitted: tuple[str, ...], is_target: bool) -> Loaded:
    """Put a table's columns in the order of the fit's.

    Columns with wholly different headings stand in for them only if the user listed them, or for a lone target.
    """
    is_renamed = set(map(str.casefold, fitted)).isdisjoint(map(str.casefold, table.columns))
    if not is_renamed:
        positions = column_positions(name, table.columns, fitted)
        return table._replace(values=table.values[:, positions])
    is_lone_target = is_target and len(table.columns) == 1
    if not (table.is_listed or is_lone_target):
        noun = "column" if len(fitted) == 1 else "columns"
        example = ",".join(table.columns[: len(fitted)])
        advice = f"to take others in their place, list them, as in FILE:{example}"
        raise SymsvdError(printable(f"{name} lacks the {noun} {', '.join(fitted)}, which the fit had; {advice}"))
    print(printable(f"{name}: taken in place of {', '.join(fitted)}"), file=sys.stderr)
    return table


def gather_families(plan: Plan, values: Mapping[str, Any]) -> dict[str, Any]:
    """Collect the members of each family, which are typed one by one as x_1, x_2 and so on, in one list x."""
    gathered = {}
    members_by_family: dict[str, dict[int, Any]] = {}
    for name, value in values.items():
        stem, _, number = name.rpartition("_")
        if stem in plan.families and number.isdigit() and name not in plan.known:
            members_by_family.setdefault(stem, {})[int(number)] = value
        else:
            gathered[name] = value
    for name, members in members_by_family.items():
        if name in gathered:
            raise SymsvdError(f"{name} is given both whole and member by member")
        numbers = range(1, len(members) + 1)
        missing = [number for number in numbers if number not in members]
        if missing:
            raise SymsvdError(f"{name}_{missing[0]} is missing: the members of a family are counted from 1")
        gathered[name] = [members[number] for number in numbers]
    return gathered
