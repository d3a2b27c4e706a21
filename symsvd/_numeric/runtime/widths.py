"""The width of a kernel that was given none: one for each feature map, from all the training points of that map."""

from __future__ import annotations

import functools
from collections.abc import Mapping
from typing import Any

import numpy as np
import scipy.sparse

from symsvd._checker.spaces import Key, key_code
from symsvd._numeric.factors import compressed_rows
from symsvd._numeric.kernels import Kernel, any_sparse, require_same_dimension
from symsvd._numeric.runtime.plan import KernelUse


def with_widths(
    functions: Mapping[Key, Kernel], uses: Mapping[Key, KernelUse], passed: Mapping[Key, Any]
) -> dict[Key, Kernel]:
    """Return the kernel functions with a number for each `gamma="scale"`, from the spread of its training points.

    `passed` has the arrays that the caller gave. If it has none of a kernel's points, that kernel needs a stated width.
    """

    @functools.cache
    def scaled(function: Kernel, points: tuple[Key, ...]) -> Kernel:
        return function.scaled_to(_pooled([passed[key] for key in points if key in passed]))

    unscaled = [key for key, function in functions.items() if function._needs_a_width]
    points_by_kernel = _points_for_widths(uses) if unscaled else {}
    return {**functions, **{key: scaled(functions[key], points_by_kernel[key]) for key in unscaled}}


def _points_for_widths(uses: Mapping[Key, KernelUse]) -> dict[Key, tuple[Key, ...]]:
    """Find the sets of points that give each kernel its width.

    Kernels that share a feature map are blocks of one kernel, so they take all the points of all its maps. The map
    that stands only on the right of a kernel between two maps adds none.
    """
    linked: dict[Key, frozenset[Key]] = {}
    for use in uses.values():
        group = frozenset(use.maps).union(*(linked.get(feature_map, ()) for feature_map in use.maps))
        linked |= dict.fromkeys(group, group)
    left_maps = {use.maps[0] for use in uses.values()}
    points: dict[frozenset[Key], set[Key]] = {}
    for use in uses.values():
        for feature_map, key in zip(use.maps, use.points, strict=True):
            if feature_map in left_maps:
                points.setdefault(linked[feature_map], set()).add(key)
    ordered = {group: tuple(sorted(keys, key=key_code)) for group, keys in points.items()}
    return {kernel: ordered[linked[use.maps[0]]] for kernel, use in uses.items()}


def _pooled(tables: list[Any]) -> Any:
    """Put sets of points below each other. Return None if there are none."""
    if len(tables) < 2:
        return tables[0] if tables else None
    for table in tables:
        require_same_dimension(tables[0], table)
    return scipy.sparse.vstack(list(map(compressed_rows, tables))) if any_sparse(*tables) else np.vstack(tables)
