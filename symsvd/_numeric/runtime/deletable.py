"""Whether leaving points out does nothing to a linear dual but delete their rows and columns.

It does more where the problem has 1/N, a product such as K A K, or a kernel that is normalised over the points.
"""

from __future__ import annotations

from collections.abc import Iterator

import numpy as np

from symsvd._errors import SolverError
from symsvd._numeric.arrays import Array, magnitude, probes
from symsvd._numeric.runtime.centring import subtract_offsets
from symsvd._numeric.runtime.points import Points
from symsvd._numeric.runtime.run_linear import prepared, systems_of
from symsvd._numeric.runtime.workspace import Workspace


def is_deletable(workspaces: list[Workspace]) -> bool:
    """Each half of the points is left out in turn, so whatever any one of them adds to the others is missed once."""
    wholes = list(map(Points, workspaces))
    order = np.random.default_rng(0).permutation(wholes[0].count)
    try:
        for kept in map(np.sort, np.array_split(order, 2)):
            halves = map(Points, prepared(workspaces[0].plan, [own.inputs(kept) for own in wholes]))
            for whole, half in zip(wholes, halves, strict=True):
                subtract_offsets(half.workspace, whole.workspace.offsets)
                pairs = zip(_samples(whole, kept), _samples(half, np.arange(len(kept))), strict=True)
                if any(a.shape != b.shape or magnitude(a - b) > 1e-11 * magnitude(a) for a, b in pairs):
                    return False
    except SolverError:
        return False
    return True


def _samples(points: Points, kept: Array) -> Iterator[Array]:
    """Each part of the system and of the model by itself, in the kept rows, at unknowns that are 0 in the others."""
    plan, unknowns = points.workspace.plan, {}
    for system in systems_of(points.workspace, has_others=False):
        names = list(system.part.unknowns)
        if system.shapes or any(system.part.unknowns.values()):
            raise SolverError("the points have no rows of their own")
        places = [
            kept if plan.results[name][0] == points.size else np.arange(len(own))
            for name, own in zip(names, system.right, strict=True)
        ]
        for name, rows, right in zip(names, places, system.right, strict=True):
            unknowns[name] = np.zeros(right.shape)
            unknowns[name][rows] = 1 + np.abs(probes(len(rows), right.shape[1]))
            yield right[rows]
        for row, rows in zip(system.blocks, places, strict=True):
            for name, block in zip(names, row, strict=True):
                yield from ((part @ unknowns[name])[rows] for part in block.split_diagonal())
    zeros = {name: 0 * own for name, own in unknowns.items()}
    for name in ("", *unknowns):
        yield points.model_values(zeros | ({name: unknowns[name]} if name else {}))[kept]
