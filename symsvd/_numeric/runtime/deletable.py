"""Tests whether leaving points out does nothing to a linear dual but delete their rows and columns.

It does more where the problem has 1/N, a product such as K A K, or a kernel that is normalised over the points.
"""

from __future__ import annotations

from collections.abc import Iterator

import numpy as np

from symsvd._checker.spaces import Key
from symsvd._errors import SolverError
from symsvd._numeric.arrays import Array, magnitude, probes
from symsvd._numeric.runtime.centring import subtract_offsets
from symsvd._numeric.runtime.points import Points
from symsvd._numeric.runtime.run_linear import prepared_workspaces, systems_of
from symsvd._numeric.runtime.workspace import Workspace

_AGREEMENT_AFTER_DELETION = 1e-11


def is_deletable(workspaces: list[Workspace]) -> bool:
    """Tell whether the problem on half of the points is a part of that on all, in each of the workspaces.

    Each half is left out in turn, so whatever any one point adds to the others is missed once.
    """
    wholes = list(map(Points, workspaces))
    shuffled = np.random.default_rng(0).permutation(wholes[0].count)
    try:
        return all(_is_part_of_the_whole(wholes, np.sort(half)) for half in np.array_split(shuffled, 2))
    except SolverError:
        return False


def _is_part_of_the_whole(wholes: list[Points], kept: Array) -> bool:
    """Tell whether the problem on the `kept` points alone has the same fingerprints as those rows of the whole."""
    halves = prepared_workspaces(wholes[0].workspace.plan, [whole.inputs(kept) for whole in wholes])
    for whole, half in zip(wholes, map(Points, halves), strict=True):
        subtract_offsets(half.workspace, whole.workspace.offsets)
        pairs = zip(_fingerprints(whole, kept), _fingerprints(half, np.arange(len(kept))), strict=True)
        for of_whole, of_half in pairs:
            if of_whole.shape != of_half.shape:
                return False
            if magnitude(of_whole - of_half) > _AGREEMENT_AFTER_DELETION * magnitude(of_whole):
                return False
    return True


def _fingerprints(points: Points, kept: Array) -> Iterator[Array]:
    """Yield arrays by which two problems can be compared without forming their matrices.

    They are the `kept` rows of each right side, of each block times a random unknown, and of the model's values. The
    random unknowns are 0 at the points that are not kept.
    """
    unknowns: dict[Key, Array] = {}
    for system in systems_of(points.workspace, has_others=False):
        if not system.has_plain_unknowns:
            raise SolverError("the points have no separate rows in the system")
        keys = list(system.part.unknowns)
        kept_rows = [
            kept if points.has_row_for_each(key) else np.arange(len(right))
            for key, right in zip(keys, system.right, strict=True)
        ]
        for key, rows, right in zip(keys, kept_rows, system.right, strict=True):
            unknowns[key] = np.zeros(right.shape)
            unknowns[key][rows] = 1 + np.abs(probes(len(rows), right.shape[1]))
            yield right[rows]
        for block_row, rows in zip(system.blocks, kept_rows, strict=True):
            for key, block in zip(keys, block_row, strict=True):
                for part in block.split_diagonal():
                    yield (part @ unknowns[key])[rows]
    at_zero = {key: 0 * value for key, value in unknowns.items()}
    yield points.model_values(at_zero)[kept]
    for key, value in unknowns.items():
        yield points.model_values(at_zero | {key: value})[kept]
