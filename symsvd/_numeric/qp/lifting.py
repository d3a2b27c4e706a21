"""The route for a dual whose kernel comes from explicit features of very different sizes.

The Hessian B B' has lost the small features. With the weights u = B'z as further unknowns, no such product is formed,
and each feature can be given its own units.
"""

from __future__ import annotations

from typing import Any, NamedTuple

import numpy as np
import scipy.sparse

from symsvd._numeric.arrays import LARGEST_OUTPUT_ERROR, Array, block_spans
from symsvd._numeric.factors import Chain, gram_half, same_chain
from symsvd._numeric.known_products import Image
from symsvd._numeric.operators import diagonal, identity, zeros
from symsvd._numeric.products import Operator, chain_operator
from symsvd._numeric.qp.accuracy import EXACT_FIT
from symsvd._numeric.qp.hessian import peeled_diagonals, shared_core
from symsvd._numeric.qp.interior import solve_any
from symsvd._numeric.qp.program import NoMargin, Optimum, Program, Stalled, unmet
from symsvd._numeric.structure import Grid

_MOST_ENTRIES = 2e7
# Beyond this ratio between the lengths of two features, working sets are slow or lose digits.
_UNEVEN = 1e5
# Weights below this share of the terms that they are summed from are 0.
_CANCELLED = 1e-11


class _Features(NamedTuple):
    """One term of the Hessian, which is `rows rows'`. A row is an unknown's scale times the features of its point."""

    chain: Chain
    scales: Array
    rows: Array


class LiftedProgram:
    """A program whose Hessian is a ridge plus Gram matrices of features."""

    def __init__(self, program: Program, terms: list[_Features]) -> None:
        self._program = program
        self._terms = terms
        self._root = np.hstack([term.rows for term in terms])
        self._ridge = np.vstack([row[at].ridge_column() for at, row in enumerate(program.hessian)])[:, 0]

    @property
    def is_uneven(self) -> bool:
        """Tell whether the longest feature hides most of the others."""
        lengths = np.sort(np.linalg.norm(self._root, axis=0))
        lengths = lengths[lengths > 0]
        return len(lengths) > 1 and bool(lengths[-1] > _UNEVEN * lengths[(len(lengths) - 1) // 2])

    def solve(self, tolerance: float | None, needs_margin: bool) -> Optimum:
        program = self._program
        count = len(program.linear)
        lifted = solve_any(self._lifted(), None)
        point = lifted.point[:count]
        # The weights equal the negated multipliers of their equations, which are in better units.
        multipliers, negated = np.split(lifted.multipliers, [len(program.offsets)])
        weights = -negated
        cancels = np.abs(weights) <= _CANCELLED * (np.abs(point) @ np.abs(self._root))
        if needs_margin and cancels.all() and not (program.linear.any() or self._ridge.any()):
            raise NoMargin
        outputs = self._root @ weights + self._ridge * point
        slopes = outputs + program.linear - program.rows.T @ multipliers
        violation = float(unmet(point, slopes, program.lower, program.upper).max())
        terms = max(np.abs(outputs).max(), np.abs(program.linear).max())
        size = max(np.abs(slopes).max(), EXACT_FIT * terms)
        if violation > max(tolerance or 0.0, LARGEST_OUTPUT_ERROR * size) and not cancels.all():
            raise Stalled(f"the KKT violation is still {violation:.1e}")
        method = "PIQP with the weights among the unknowns, polished"
        return Optimum(point, multipliers, slopes, violation, method, self._images(weights))

    def _lifted(self) -> Program:
        program = self._program
        count, width = self._root.shape
        free = np.full(width, np.inf)
        rows: Any = [[program.rows, None], [scipy.sparse.csr_array(self._root.T), -scipy.sparse.eye_array(width)]]
        return Program(
            [[diagonal(self._ridge), zeros(count, width)], [zeros(width, count), identity(width)]],
            np.concatenate([program.linear, np.zeros(width)]),
            np.concatenate([program.lower, -free]),
            np.concatenate([program.upper, free]),
            scipy.sparse.block_array(rows, format="csr"),
            np.concatenate([program.offsets, np.zeros(width)]),
            np.concatenate([program.is_equation, np.ones(width, dtype=bool)]),
        )

    def _images(self, weights: Array) -> tuple[tuple[Image, ...], ...]:
        """For each block of unknowns, give its products with the features.

        Formulas take only the sum of those products over the blocks, so the first block gets all of it.
        """
        blocks = block_spans([row[0].shape[0] for row in self._program.hessian])
        images: list[list[Image]] = [[] for _ in blocks]
        for term, columns in zip(self._terms, block_spans([term.rows.shape[1] for term in self._terms]), strict=True):
            value = weights[columns, None]
            for found, block in zip(images, blocks, strict=True):
                if term.scales[block].any():
                    found.append(Image(term.chain, term.scales[block], value))
                    value = np.zeros_like(value)
        return tuple(map(tuple, images))


def lifted_program(program: Program) -> LiftedProgram | None:
    """Return None unless each kernel in the Hessian is the Gram matrix of features that are few enough to write out."""
    cores: list[Chain] = []
    for block in (block for row in program.hessian for block in row):
        for term in block.split_diagonal()[1].terms:
            core = peeled_diagonals(term.factors)[1]
            if not any(same_chain(core, other) for other in cores):
                cores.append(core)
    halves = [gram_half(core) for core in cores]
    if not halves or not all(halves):
        return None
    if len(program.linear) * sum(half[-1].shape[1] for half in halves if half) > _MOST_ENTRIES:
        return None
    terms = [_features_of(program.hessian, core) for core in cores]
    has_plain_ridge = not any(
        block.split_diagonal()[0].terms for r, row in enumerate(program.hessian) for block in row[:r] + row[r + 1 :]
    )
    return LiftedProgram(program, [term for term in terms if term]) if all(terms) and has_plain_ridge else None


def _features_of(hessian: Grid, core: Chain) -> _Features | None:
    def part_with_core(block: Operator) -> Operator:
        terms = block.split_diagonal()[1].terms
        return Operator(block.shape, [term for term in terms if same_chain(peeled_diagonals(term.factors)[1], core)])

    shared = shared_core([list(map(part_with_core, row)) for row in hessian])
    if shared is None:
        return None
    chain = core[: len(core) // 2]
    features = chain_operator(*chain).dense()
    points = np.concatenate([np.arange(row[0].shape[0]) % len(features) for row in hessian])
    scales = shared[1]
    return _Features(chain, scales, scales[:, None] * features[points])
