"""Sums and entrywise products of kernel matrices, built in one buffer without keeping their parts."""

from __future__ import annotations

import functools
from typing import Any, NamedTuple

import numpy as np

from symsvd._numeric.arrays import PANEL_ROWS, Array, Index
from symsvd._numeric.factors import Chain, same_chain
from symsvd._numeric.panels import EntryFunction, KernelFactor
from symsvd._numeric.products import FactorProduct, Operator, chain_operator
from symsvd._numeric.row_products import product_of_features
from symsvd._numeric.structure import Grid, evident_ratio


def entrywise_product(*arguments: Any) -> Operator:
    """Multiply operators entry by entry. The last argument is no operator, but what messages call the product."""
    *operands, name = arguments
    if len(operands) == 2:
        by_features = product_of_features(*operands)
        if by_features is not None:
            return by_features
    entry_functions = [_uncached_entries(operand) for operand in operands]

    def evaluate(rows: Index, columns: Index) -> Array:
        return functools.reduce(np.multiply, (entries(rows, columns) for entries in entry_functions))

    kernels = [kernel for kernel in map(_only_kernel, operands) if kernel is not None]
    is_symmetric = all(evident_ratio(operand, operand.T) == 1 for operand in operands)
    is_semidefinite = len(kernels) == len(operands) and all(kernel.is_semidefinite for kernel in kernels)
    return chain_operator(_combined_kernel(evaluate, operands[0].shape, name, is_symmetric, is_semidefinite, kernels))


def _only_kernel(operator: Operator) -> KernelFactor | None:
    """Return the kernel matrix, if the operator is nothing else."""
    match operator.terms:
        case [(1, [KernelFactor() as kernel])]:
            return kernel
    return None


def _uncached_entries(operator: Operator) -> EntryFunction:
    """Give a function for the operator's entries that does not make a kernel store its matrix."""
    kernel = _only_kernel(operator)
    return operator.entries if kernel is None else kernel.evaluate


def _combined_kernel(
    evaluate: EntryFunction,
    shape: tuple[int, int],
    name: str,
    is_symmetric: bool,
    is_semidefinite: bool,
    parts: list[KernelFactor],
) -> KernelFactor:
    """Make a kernel matrix that has the smallest panels of its parts, and is streamed if any of them is."""
    panel_rows = min((part.panel_rows for part in parts), default=PANEL_ROWS)
    combined = KernelFactor(evaluate, shape, name, panel_rows, is_symmetric, is_semidefinite)
    combined.is_streamed = any(part.is_streamed for part in parts)
    return combined


class _KernelTerm(NamedTuple):
    """A term with exactly one kernel matrix among its factors."""

    coefficient: float
    before: Chain
    kernel: KernelFactor
    after: Chain

    def differs_only_in_kernel(self, term: _KernelTerm) -> bool:
        has_same_shape = self.kernel.shape == term.kernel.shape
        return has_same_shape and same_chain(self.before, term.before) and same_chain(self.after, term.after)


def grid_with_kernels_added(grid: Grid) -> Grid:
    """Add up the kernel matrices within each block, so that only their sum is stored."""
    return [[with_kernels_added(block) for block in row] for row in grid]


def with_kernels_added(operator: Operator) -> Operator:
    """Merge terms that differ only in a kernel matrix into one term, whose kernel is their sum."""
    groups: list[list[_KernelTerm]] = []
    remaining_terms = []
    for term in operator.terms:
        kernel_term = _as_kernel_term(term)
        if kernel_term is None:
            remaining_terms.append(term)
            continue
        for group in groups:
            if group[0].differs_only_in_kernel(kernel_term):
                group.append(kernel_term)
                break
        else:
            groups.append([kernel_term])
    if all(len(group) == 1 for group in groups):
        return operator
    return Operator(operator.shape, [*map(_merged_kernel_terms, groups), *remaining_terms])


def _as_kernel_term(term: FactorProduct) -> _KernelTerm | None:
    kernels = [(at, factor) for at, factor in enumerate(term.factors) if isinstance(factor, KernelFactor)]
    if len(kernels) != 1:
        return None
    [(at, kernel)] = kernels
    return _KernelTerm(term.coefficient, term.factors[:at], kernel, term.factors[at + 1 :])


def _merged_kernel_terms(group: list[_KernelTerm]) -> FactorProduct:
    """Add up terms that differ only in their kernel. The sum keeps the coefficient of the first."""
    first = group[0]
    if len(group) == 1:
        return FactorProduct(first.coefficient, (*first.before, first.kernel, *first.after))
    weights = [term.coefficient / first.coefficient for term in group]
    kernels = [term.kernel for term in group]

    def evaluate(rows: Index, columns: Index) -> Array:
        total = np.array(first.kernel.evaluate(rows, columns))
        for weight, kernel in zip(weights[1:], kernels[1:], strict=True):
            total += weight * kernel.evaluate(rows, columns)
        return total

    is_symmetric = all(kernel.symmetric for kernel in kernels)
    is_semidefinite = min(weights) > 0 and all(kernel.is_semidefinite for kernel in kernels)
    summed = _combined_kernel(evaluate, first.kernel.shape, "a sum of kernels", is_symmetric, is_semidefinite, kernels)
    return FactorProduct(first.coefficient, (*first.before, summed, *first.after))
