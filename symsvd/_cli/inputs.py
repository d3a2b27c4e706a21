"""The values that `--data` and `--set` give, with their rows in one order."""

from __future__ import annotations

import sys
from argparse import Namespace
from collections.abc import Mapping
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from symsvd._api.columns import Columns, column_positions
from symsvd._checker.spaces import name_in
from symsvd._cli.arrays import read_array
from symsvd._cli.literals import literal
from symsvd._cli.loaded import Loaded, file_and_key
from symsvd._cli.output import assignments
from symsvd._errors import SymsvdError, printable
from symsvd._numeric.runtime.plan import Form, Plan


class Request(NamedTuple):
    files: dict[str, str]
    settings: dict[str, str]

    @property
    def paths(self) -> list[Path]:
        return [file_and_key(argument)[0] for argument in self.files.values()]


def requested(options: Namespace) -> Request:
    files = assignments(options.data, "--data")
    settings = assignments(options.set, "--set")
    if both := files.keys() & settings.keys():
        raise SymsvdError(f"{both.pop()} is given by both --data and --set")
    return Request(files, settings)


def load(request: Request, target: str | None, has_labels: bool, expected: Columns) -> dict[str, Loaded]:
    """Read every input. The target is text if it has labels, and a table gets its expected columns, in their order."""
    found = {name: Loaded(as_floats(name, literal(name, text)), "") for name, text in request.settings.items()}
    for name, argument in request.files.items():
        wanted = expected.get(name, ())
        table = read_array(argument, name, wanted, may_be_labels=has_labels and name == target)
        print(f"{name}: read {table.summary}", file=sys.stderr)
        found[name] = _in_order(name, table, wanted, is_target=name == target) if wanted and table.columns else table
    return found


def _in_order(name: str, table: Loaded, wanted: tuple[str, ...], is_target: bool) -> Loaded:
    """Put a table's columns in the order of the fit's."""
    is_renamed = set(map(str.casefold, wanted)).isdisjoint(map(str.casefold, table.columns))
    if not is_renamed:
        return table._replace(values=table.values[:, column_positions(name, table.columns, wanted)])
    if not (table.is_listed or (is_target and len(table.columns) == 1)):
        noun = "column" if len(wanted) == 1 else "columns"
        advice = f"to take others in their place, list them, as in FILE:{','.join(table.columns[: len(wanted)])}"
        raise SymsvdError(printable(f"{name} lacks the {noun} {', '.join(wanted)}, which the fit had; {advice}"))
    print(printable(f"{name}: taken in place of {', '.join(wanted)}"), file=sys.stderr)
    return table


def rows_of(plan: Plan, name: str) -> tuple[str, bool]:
    """What counts the rows of an input, and whether it counts its columns too."""
    stem, _, number = name.rpartition("_")
    for key, known in (own for own in plan.known.items() if not own[1].is_new):
        if name_in(key) == name or (name_in(key) == stem and number.isdigit()):
            is_square = known.cols == known.rows and known.form in (Form.MATRIX, Form.SYMMETRIC)
            return known.rows + number * ("@" in known.rows), is_square
    return name, False


def aligned(loaded: Mapping[str, Loaded], rows: Mapping[str, tuple[str, bool]]) -> dict[str, Loaded]:
    """Tables about the same points take the row order of the first, or of a square one, where both name their rows."""
    found, leaders = dict(loaded), dict[str, str]()
    for name in sorted((own for own in loaded if loaded[own].row_names), key=lambda own: not rows[own][1]):
        leader = leaders.setdefault(rows[name][0], name)
        wanted, own = loaded[leader].row_names, loaded[name].row_names
        if own == wanted:
            continue
        if odd := set(own) ^ set(wanted):
            cause = f'only {name if min(odd) in own else leader} has the row "{min(odd)}"'
        elif len(set(own)) < max(len(own), len(wanted)):
            cause = "a name is there twice"
        else:
            cause = "both are square" if rows[name][1] else ""
        if cause:
            advice = "make them agree, or remove them to pair the rows as they stand"
            raise SymsvdError(printable(f"the row names of {leader} and {name} differ: {cause}; {advice}"))
        places = {row: n for n, row in enumerate(own)}
        found[name] = loaded[name]._replace(
            values=loaded[name].values[[places[row] for row in wanted]], row_names=wanted
        )
        print(f"{name}: put its rows in the order of {leader}, by their names", file=sys.stderr)
    return found


def require_a_label_for_each_point(loaded: Mapping[str, Loaded], rows: Mapping[str, tuple[str, bool]]) -> None:
    """Name the likely cause where a column of labels is one row longer or shorter than a table of the same points."""
    for name, labels in loaded.items():
        if labels.values.dtype.kind != "U":
            continue
        for other, table in loaded.items():
            if rows[other][0] != rows[name][0] or not table.values.shape:
                continue
            points = table.values.shape[0]
            if abs(len(labels.values) - points) == 1:
                reading = f"{labels.columns[0]} was read as a heading" if labels.columns else "no heading was found"
                advice = "if that is wrong, give the column a heading and pick it, as in FILE:kind"
                counts = f"{name} has {len(labels.values)} labels, and {other} has {points} rows"
                raise SymsvdError(printable(f"{counts}. In {name}, {reading}; {advice}"))


def as_floats(name: str, value: Any) -> Any:
    try:
        return np.array(value, dtype=float)
    except (ValueError, TypeError):
        raise SymsvdError(f"--set {name}: the rows differ in length") from None


def with_lists(plan: Plan, values: Mapping[str, Any]) -> dict[str, Any]:
    """The members of a family come one by one, as x_1, x_2 and so on."""
    found, members = {}, dict[str, dict[int, Any]]()
    for name, value in values.items():
        stem, _, number = name.rpartition("_")
        if stem in plan.families and number.isdigit() and name not in plan.known:
            members.setdefault(stem, {})[int(number)] = value
        else:
            found[name] = value
    for name, own in members.items():
        if name in found:
            raise SymsvdError(f"{name} is given both whole and member by member")
        if missing := [n for n in range(1, len(own) + 1) if n not in own]:
            raise SymsvdError(f"{name}_{missing[0]} is missing: the members of a family are counted from 1")
        found[name] = [own[n] for n in sorted(own)]
    return found
