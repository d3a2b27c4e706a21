"""The first model's prediction at each point, from the fit to all the others."""

from __future__ import annotations

from collections.abc import Iterator
from typing import Any, NamedTuple, cast

import numpy as np

from symsvd._checker.spaces import Key
from symsvd._errors import SolverError
from symsvd._numeric.arrays import Array, probes, real_array, require_finite
from symsvd._numeric.combined import in_one_buffer
from symsvd._numeric.leave_one_out import Deletions
from symsvd._numeric.products import Operator
from symsvd._numeric.progress import Progress
from symsvd._numeric.runtime.centring import centre_alike
from symsvd._numeric.runtime.deletable import is_deletable
from symsvd._numeric.runtime.member_values import split_inputs
from symsvd._numeric.runtime.models import with_member_axes
from symsvd._numeric.runtime.plan import Form, Plan
from symsvd._numeric.runtime.points import Points
from symsvd._numeric.runtime.run_linear import System, prepared, sharing_a_matrix, systems_of
from symsvd._numeric.runtime.workspace import Workspace
from symsvd._numeric.runtime.writing_out import write_out
from symsvd._numeric.structure import Grid


def leave_one_out(plan: Plan, inputs: dict[str, Any]) -> Array:
    """A list of values of one parameter gives a first axis."""
    if plan.eigenvalue or plan.program or not plan.outputs:
        raise SolverError("leave_one_out needs a problem with a model, whose dual is a linear system")
    for option in (own for own in ("rank", "nystrom") if inputs.pop(own, None) is not None):
        raise SolverError(f"leave_one_out is exact, and takes no {option}")
    if plan.takes_tol:
        inputs.pop("tol", None)
    inputs = {name: own for name, own in inputs.items() if own is not None}
    scalars = (name for name in inputs if (own := plan.known.get(name.removesuffix("_"))) and own.form is Form.SCALAR)
    listed = [name for name in scalars if real_array(inputs[name], name).ndim == 1]
    if listed[1:] or (listed and not len(inputs[listed[0]])):
        raise SolverError(f"leave_one_out takes one list of values, and none that is empty: see {' and '.join(listed)}")
    variants = [inputs | {listed[0]: own} for own in real_array(inputs[listed[0]], listed[0])] if listed else [inputs]
    openings = [f"at {listed[0]} = {own[listed[0]]:g}, " if listed else "" for own in variants]
    model = next(iter(plan.outputs))
    counts, apart = zip(*(split_inputs(plan, own) if plan.families else ({}, own) for own in variants), strict=True)
    written = write_out(plan, counts[0]) if plan.families else plan
    workspaces = prepared(written, [dict(variant) for variant in apart])
    centre_alike(workspaces, [shift for shift in written.shifts if model in shift.invariant_models])
    found = _predictions(workspaces, openings)
    arranged = [
        with_member_axes(
            plan,
            model,
            own[:, 0] if written.outputs[model].is_scalar and not plan.outputs[model].members else own,
            counts[0],
        )
        for own in found
    ]
    return require_finite(np.array(arranged if listed else arranged[0]), "a prediction")


def _predictions(workspaces: list[Workspace], openings: list[str]) -> list[Array]:
    """A point that the shortcut cannot give, or not accurately, gets a fit of its own."""
    # A term that some value makes 0, or too small to see, shows at another.
    ranked = sorted(
        workspaces, key=lambda workspace: [own for own in workspace.values.values() if isinstance(own, float)]
    )
    has_shortcut = is_deletable(list(dict.fromkeys((ranked[0], ranked[len(ranked) // 2], ranked[-1]))))
    shortcut, progress, found = _Shortcut(has_several=len(workspaces) > 1), Progress(), []
    for points, opening in zip(map(Points, workspaces), openings, strict=True):
        try:
            quick = shortcut.predictions(points) if has_shortcut else None
            rows = list(np.full((points.count, 1), np.nan) if quick is None else quick)
            for n in np.flatnonzero(np.isnan(rows).any(axis=1)):
                progress.report(f"leaving out point {n + 1} of {points.count}, by a fit of its own")
                [rows[n]] = points.predicted(np.array([n]))
        except SolverError as error:
            raise SolverError(f"{opening}{error}") from None
        found.append(np.array(rows))
    return found


class _Reading(NamedTuple):
    """Each of the model's values at a point: a constant, plus that point's rows in the system with some weights."""

    constant: Array
    weights: list[Array]
    # What it was read from: the system without its diagonals, and the numbers that the model takes.
    blocks: list[Operator]
    numbers: dict[Key, float]


class _Shortcut:
    """For inputs that differ in one parameter, and share what does not depend on it."""

    def __init__(self, has_several: bool) -> None:
        self._deletions, self._last = Deletions(has_several), cast(_Reading | None, None)

    def predictions(self, points: Points) -> Array | None:
        """None unless each of the model's values at a point is made of that point's rows in the system."""
        systems = list(systems_of(points.workspace, has_others=len(points.workspace.plan.systems) > 1))
        if any(own.shapes or any(own.part.unknowns.values()) or not _blocks_of_points(points, own) for own in systems):
            return None
        if (reading := self._reading(points, systems)) is None:
            return None
        rows = []
        for group in sharing_a_matrix(systems):
            right = [np.hstack(own) for own in zip(*(system.right for system in group), strict=True)]
            found = self._deletions.rows(in_one_buffer(group[0].blocks), right, _blocks_of_points(points, group[0]))
            parts = np.cumsum([system.right[0].shape[1] for system in group])[:-1]
            rows += [
                own for pieces in zip(*(np.hsplit(block, parts) for block in found), strict=True) for own in pieces
            ]
        columns = [(own * np.hstack(rows)).sum(axis=1) for own in reading.weights]
        return np.asarray(reading.constant + np.column_stack(columns))

    def _reading(self, points: Points, systems: list[System]) -> _Reading | None:
        blocks = [block for own in systems for row in _without_diagonals(points, own) for block in row]
        numbers, last = points.parameters_of_the_model(), self._last
        if (
            last
            and last.numbers == numbers
            and not any((a - b).terms for a, b in zip(last.blocks, blocks, strict=True))
        ):
            return last
        (unknowns, first, first_rows), (_, second, second_rows) = (_at_random(points, systems, own) for own in (0, 1))
        constant, weights = points.model_values({name: 0 * own for name, own in unknowns.items()}), []
        for one, other in zip((first - constant).T, (second - constant).T, strict=True):
            gaps = ((own, (own * second_rows).sum(axis=1) - other) for own in _weights_of_rows(first_rows, one))
            fitting = (own for own, gap in gaps if np.abs(gap).max() <= 1e-7 * np.abs(second - constant).max())
            if (found := next(fitting, None)) is None:
                return None
            weights.append(found)
        self._last = _Reading(constant, weights, blocks, numbers)
        return self._last


def _weights_of_rows(rows: Array, values: Array) -> Iterator[Array]:
    """Ways to make the values of the rows: one row with a weight for each point, or one mixture for all points."""
    for n in np.flatnonzero(rows.all(axis=0)):
        yield np.outer(values / rows[:, n], np.arange(rows.shape[1]) == n)
    yield np.linalg.lstsq(rows, values)[0]


def _blocks_of_points(points: Points, system: System) -> list[int]:
    return [n for n, name in enumerate(system.part.unknowns) if points.workspace.plan.results[name][0] == points.size]


def _at_random(points: Points, systems: list[System], seed: int) -> tuple[dict[Key, Array], Array, Array]:
    """Positive unknowns, so that little cancels; the model there; and the points' rows there."""
    unknowns, rows = dict[Key, Array](), list[Any]()
    for system in systems:
        values = [
            1 + np.abs(probes(len(own), 2 * own.shape[1] + len(unknowns))[:, -1 - seed :: -2][:, : own.shape[1]])
            for own in system.right
        ]
        names = zip(system.part.unknowns, system.signs, values, strict=True)
        unknowns |= {name: np.reshape(sign, (-1, 1)) * own for name, sign, own in names}
        rows += [
            sum(block @ z for block, z in zip(row, values, strict=True)) for row in _without_diagonals(points, system)
        ]
    return unknowns, points.model_values(unknowns), np.hstack(rows)


def _without_diagonals(points: Points, system: System) -> Grid:
    """The rows of the points. What ties a point's unknowns to each other is gone with them."""
    of_points = _blocks_of_points(points, system)
    rows = (system.blocks[n] for n in of_points)
    return [[own.split_diagonal()[1] if n in of_points else own for n, own in enumerate(row)] for row in rows]
