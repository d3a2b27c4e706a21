"""Sums and entrywise products of kernel matrices, built in one buffer without keeping their parts."""

from __future__ import annotations

import functools
from collections.abc import Callable, Iterable
from typing import Any, cast

import numpy as np

from symsvd._numeric.arrays import PANEL_ROWS, Array, Index
from symsvd._numeric.factors import same_chain
from symsvd._numeric.panels import KernelFactor
from symsvd._numeric.products import FactorProduct, Operator, chain_operator
from symsvd._numeric.row_products import product_of_features
from symsvd._numeric.structure import Grid, evident_ratio

_Evaluate = Callable[[Index, Index], Array]


def entrywise_product(*arguments: Any) -> Operator:
    """Of operators; the last argument is what messages call it."""
    *parts, name = arguments
    if len(parts) == 2 and (by_features := product_of_features(*parts)):
        return by_features
    evaluations = list(map(_uncached, parts))

    def evaluate(rows: Index, columns: Index) -> Array:
        return functools.reduce(np.multiply, (own(rows, columns) for own in evaluations))

    kernels = [_only_kernel(part) for part in parts]
    is_symmetric = all(evident_ratio(part, part.T) == 1 for part in parts)
    is_semidefinite = all(own and own.is_semidefinite for own in kernels)
    return chain_operator(_built(evaluate, parts[0].shape, name, is_symmetric, is_semidefinite, filter(None, kernels)))


def _only_kernel(value: Operator) -> KernelFactor | None:
    match value.terms:
        case [(1, [KernelFactor() as kernel])]:
            return kernel
    return None


def _uncached(value: Operator) -> _Evaluate:
    return kernel.evaluate if (kernel := _only_kernel(value)) else value.entries


def _built(
    evaluate: _Evaluate,
    shape: tuple[int, int],
    name: str,
    is_symmetric: bool,
    is_semidefinite: bool,
    parts: Iterable[KernelFactor],
) -> KernelFactor:
    parts = list(parts)
    panel_rows = min((own.panel_rows for own in parts), default=PANEL_ROWS)
    whole = KernelFactor(evaluate, shape, name, panel_rows, is_symmetric, is_semidefinite)
    whole.is_streamed = any(own.is_streamed for own in parts)
    return whole


def in_one_buffer(grid: Grid) -> Grid:
    return [list(map(with_kernels_added, row)) for row in grid]


def with_kernels_added(value: Operator) -> Operator:
    """Terms that differ only in a kernel matrix become one, whose kernel is their sum."""
    groups: list[list[tuple[FactorProduct, int]]] = []
    terms = []
    for term in value.terms:
        places = [at for at, factor in enumerate(term.factors) if isinstance(factor, KernelFactor)]
        if len(places) != 1:
            terms.append(term)
        elif group := next((own for own in groups if _have_one_setting(own[0], (term, places[0]))), None):
            group.append((term, places[0]))
        else:
            groups.append([(term, places[0])])
    if not any(group[1:] for group in groups):
        return value
    return Operator(value.shape, [*map(_added, groups), *terms])


def _have_one_setting(first: tuple[FactorProduct, int], second: tuple[FactorProduct, int]) -> bool:
    ((_, a), at), ((_, b), other) = first, second
    is_alike = at == other and a[at].shape == b[at].shape
    return is_alike and same_chain(a[:at] + a[at + 1 :], b[:at] + b[at + 1 :])


def _added(group: list[tuple[FactorProduct, int]]) -> FactorProduct:
    (scale, factors), at = group[0]
    if not group[1:]:
        return group[0][0]
    weights = [term.coefficient / scale for term, _ in group]
    kernels = [cast(KernelFactor, term.factors[at]) for term, _ in group]

    def evaluate(rows: Index, columns: Index) -> Array:
        result = np.array(kernels[0].evaluate(rows, columns))
        for weight, kernel in zip(weights[1:], kernels[1:], strict=True):
            result += weight * kernel.evaluate(rows, columns)
        return result

    is_symmetric = all(own.symmetric for own in kernels)
    is_semidefinite = min(weights) > 0 and all(own.is_semidefinite for own in kernels)
    whole = _built(evaluate, kernels[0].shape, "a sum of kernels", is_symmetric, is_semidefinite, kernels)
    return FactorProduct(scale, (*factors[:at], whole, *factors[at + 1 :]))
