"""Leaves out every point at the cost of one fit, where that only deletes rows and columns of a linear dual.

`Deletions` gives the value of each point's rows in the system, at the solution without that point. What remains is to
express the model at a point by those rows. The weights for that are found at random unknowns, and tested at others.
"""

from __future__ import annotations

from collections.abc import Iterator
from typing import Any, NamedTuple

import numpy as np

from symsvd._checker.spaces import Key
from symsvd._numeric.arrays import Array, block_spans, probes
from symsvd._numeric.combined import grid_with_kernels_added
from symsvd._numeric.leave_one_out import Deletions
from symsvd._numeric.products import Operator
from symsvd._numeric.runtime.points import Points
from symsvd._numeric.runtime.run_linear import System, joined_right_sides, sharing_a_matrix, systems_of
from symsvd._numeric.structure import Grid

_AGREEMENT_OF_THE_READOUT = 1e-7


class _Readout(NamedTuple):
    """The model in terms of the system: each value at a point is a constant, plus that point's rows with weights."""

    constant: Array
    # For each of the model's values.
    weights: list[Array]
    # What it was found for: the system without its diagonals, and the parameters that the model takes.
    blocks: list[Operator]
    parameters: dict[Key, float]

    def holds_for(self, blocks: list[Operator], parameters: dict[Key, float]) -> bool:
        if parameters != self.parameters:
            return False
        return not any((old - new).terms for old, new in zip(self.blocks, blocks, strict=True))


class _RandomTrial(NamedTuple):
    """Random unknowns, with the model's values and the points' rows of the systems there."""

    unknowns: dict[Key, Array]
    model_values: Array
    rows: Array


class DeletionShortcut:
    """Predictions for inputs that differ in one parameter. They share the work that does not depend on it."""

    def __init__(self, has_several: bool) -> None:
        self._deletions = Deletions(has_several)
        self._last_readout: _Readout | None = None

    def predictions(self, points: Points) -> Array | None:
        """Predict each point, one to a row. Return None unless the model at a point is made of that point's rows."""
        workspace = points.workspace
        systems = list(systems_of(workspace, has_others=len(workspace.plan.systems) > 1))
        if not all(system.has_plain_unknowns and _blocks_of_points(points, system) for system in systems):
            return None
        readout = self._readout(points, systems)
        if readout is None:
            return None
        rows = np.hstack([part for group in sharing_a_matrix(systems) for part in self._left_out_rows(points, group)])
        columns = [(weights * rows).sum(axis=1) for weights in readout.weights]
        return np.asarray(readout.constant + np.column_stack(columns))

    def _left_out_rows(self, points: Points, group: list[System]) -> list[Array]:
        """Compute the points' rows, each at the solution without its point: system by system, and block by block."""
        blocks = grid_with_kernels_added(group[0].blocks)
        by_block = self._deletions.rows(blocks, joined_right_sides(group), _blocks_of_points(points, group[0]))
        column_spans = block_spans([system.column_count for system in group])
        return [rows[:, columns] for columns in column_spans for rows in by_block]

    def _readout(self, points: Points, systems: list[System]) -> _Readout | None:
        """Find weights that give the model's values from the points' rows of the systems. Return None if none do.

        The weights are fitted at one set of random unknowns and tested at another. The last readout is used again while
        it holds.
        """
        blocks = [block for system in systems for row in _rows_of_points(points, system) for block in row]
        parameters = points.parameters_of_the_model()
        if self._last_readout and self._last_readout.holds_for(blocks, parameters):
            return self._last_readout
        trial = _random_trial(points, systems, seed=0)
        test = _random_trial(points, systems, seed=1)
        constant = points.model_values({key: 0 * value for key, value in trial.unknowns.items()})
        trial_values = trial.model_values - constant
        test_values = test.model_values - constant
        allowed_error = _AGREEMENT_OF_THE_READOUT * np.abs(test_values).max()
        all_weights = []
        for trial_column, test_column in zip(trial_values.T, test_values.T, strict=True):
            for weights in _candidate_weights(trial.rows, trial_column):
                if np.abs((weights * test.rows).sum(axis=1) - test_column).max() <= allowed_error:
                    all_weights.append(weights)
                    break
            else:
                return None
        self._last_readout = _Readout(constant, all_weights, blocks, parameters)
        return self._last_readout


def _candidate_weights(rows: Array, values: Array) -> Iterator[Array]:
    """Yield weights for which `(weights * rows).sum(axis=1)` may equal `values`.

    The first candidates each use one column of `rows`, with a separate weight for each point. The last is a least
    squares combination of all the columns, which is the same for all points.
    """
    for column in np.flatnonzero(rows.all(axis=0)):
        is_this_column = np.arange(rows.shape[1]) == column
        yield np.outer(values / rows[:, column], is_this_column)
    yield np.linalg.lstsq(rows, values)[0]


def _blocks_of_points(points: Points, system: System) -> list[int]:
    """Find the positions of the unknowns that have a row for each point."""
    return [position for position, key in enumerate(system.part.unknowns) if points.has_row_for_each(key)]


def _rows_of_points(points: Points, system: System) -> Grid:
    """Take the block rows of the points, without the diagonal terms, such as I/gamma, on their own unknowns."""
    of_points = _blocks_of_points(points, system)
    rows = []
    for row_position in of_points:
        row = list(system.blocks[row_position])
        for position in of_points:
            _, row[position] = row[position].split_diagonal()
        rows.append(row)
    return rows


def _random_trial(points: Points, systems: list[System], seed: int) -> _RandomTrial:
    """Evaluate the model and the points' rows at random unknowns. The seed is 0 or 1."""
    unknowns: dict[Key, Array] = {}
    rows: list[Any] = []
    for system in systems:
        solution = [_positive_columns(right.shape, len(unknowns), seed) for right in system.right]
        for key, sign, z in zip(system.part.unknowns, system.signs, solution, strict=True):
            unknowns[key] = np.reshape(sign, (-1, 1)) * z
        for row in _rows_of_points(points, system):
            rows.append(sum(block @ z for block, z in zip(row, solution, strict=True)))
    return _RandomTrial(unknowns, points.model_values(unknowns), np.hstack(rows))


def _positive_columns(shape: tuple[int, ...], skipped: int, seed: int) -> Array:
    """Draw entries above 1, so that little cancels. They differ with `skipped`, and the two seeds share no column."""
    height, width = shape
    draws = probes(height, 2 * width + skipped)
    every_other_from_the_end = draws[:, -1 - seed :: -2]
    return np.asarray(1 + np.abs(every_other_from_the_end[:, :width]))
