"""Pairs the rows of inputs that are about the same points, such as a table of features and a column of labels."""

from __future__ import annotations

import sys
from collections.abc import Mapping
from typing import NamedTuple

from symsvd._checker.spaces import Member, Space, name_in
from symsvd._cli.loaded import Loaded
from symsvd._errors import SymsvdError, printable
from symsvd._numeric.runtime.plan import Form, Plan


class RowSpace(NamedTuple):
    """The size that counts an input's rows. Inputs with the same size are about the same points."""

    # An input that the plan does not know has its name here.
    size: Space | str
    # Whether it counts the columns too, as for a kernel matrix. Such an input cannot have only its rows reordered.
    is_square: bool = False


def row_space_of(plan: Plan, name: str) -> RowSpace:
    """Find what counts the rows of an input, or of a member such as x_1. An unknown name shares its rows with none."""
    stem, _, number = name.rpartition("_")
    for key, known in plan.known.items():
        is_this_input = name_in(key) == name or (name_in(key) == stem and number.isdigit())
        if is_this_input and not known.is_new:
            size = known.rows.renamed({member: Member(number, member.last) for member in known.rows.members})
            is_square = known.cols == known.rows and known.form in (Form.MATRIX, Form.SYMMETRIC)
            return RowSpace(size, is_square)
    return RowSpace(name)


def align_rows(loaded: Mapping[str, Loaded], row_spaces: Mapping[str, RowSpace]) -> dict[str, Loaded]:
    """Put tables about the same points in one row order, where they name their rows.

    The order is that of their leader: the first square table, or else the first table.
    """
    aligned = dict(loaded)
    with_row_names = [name for name, table in loaded.items() if table.row_names]
    square_first = sorted(with_row_names, key=lambda name: not row_spaces[name].is_square)
    leaders: dict[Space | str, str] = {}
    for name in square_first:
        leader = leaders.setdefault(row_spaces[name].size, name)
        order = loaded[leader].row_names
        if loaded[name].row_names == order:
            continue
        obstacle = _obstacle_to_reordering(loaded, name, leader, row_spaces[name].is_square)
        if obstacle:
            advice = "make them agree, or remove them to pair the rows as they stand"
            raise SymsvdError(printable(f"the row names of {leader} and {name} differ: {obstacle}; {advice}"))
        aligned[name] = _reorder_rows(loaded[name], order)
        print(f"{name}: put its rows in the order of {leader}, by their names", file=sys.stderr)
    return aligned


def _obstacle_to_reordering(loaded: Mapping[str, Loaded], name: str, leader: str, is_square: bool) -> str | None:
    """Say why the table `name` cannot take the row order of its leader, or return None if it can."""
    row_names = loaded[name].row_names
    leader_row_names = loaded[leader].row_names
    unpaired = set(row_names) ^ set(leader_row_names)
    if unpaired:
        example = min(unpaired)
        holder = name if example in row_names else leader
        return f'only {holder} has the row "{example}"'
    if len(set(row_names)) < max(len(row_names), len(leader_row_names)):
        return "a name is there twice"
    return "both are square" if is_square else None


def _reorder_rows(table: Loaded, order: tuple[str, ...]) -> Loaded:
    position_by_name = {row_name: position for position, row_name in enumerate(table.row_names)}
    positions = [position_by_name[row_name] for row_name in order]
    return table._replace(values=table.values[positions], row_names=order)


def refuse_labels_off_by_one(loaded: Mapping[str, Loaded], row_spaces: Mapping[str, RowSpace]) -> None:
    """Name the likely cause where a column of labels is one row longer or shorter than a table of the same points."""
    label_columns = {name: labels for name, labels in loaded.items() if labels.values.dtype.kind == "U"}
    for name, labels in label_columns.items():
        label_count = len(labels.values)
        for table_name, table in loaded.items():
            if row_spaces[table_name].size != row_spaces[name].size or table.values.ndim == 0:
                continue
            point_count = table.values.shape[0]
            if abs(label_count - point_count) == 1:
                counts = f"{name} has {label_count} labels, and {table_name} has {point_count} rows"
                reading = f"{labels.columns[0]} was read as a heading" if labels.columns else "no heading was found"
                advice = "if that is wrong, give the column a heading and pick it, as in FILE:kind"
                raise SymsvdError(printable(f"{counts}. In {name}, {reading}; {advice}"))
