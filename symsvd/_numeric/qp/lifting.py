"""The route for a dual whose kernel comes from explicit features of very different sizes.

The Hessian B B' has lost the small features. With the weights u = B'z as further unknowns, no such product is formed,
and each feature can be given units that suit it.
"""

from __future__ import annotations

import itertools
from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np
import scipy.sparse

from symsvd._numeric.arrays import LARGEST_OUTPUT_ERROR, Array, block_spans
from symsvd._numeric.factors import Chain, gram_half, same_chain
from symsvd._numeric.known_products import Image
from symsvd._numeric.operators import diagonal, identity, zeros
from symsvd._numeric.products import FactorProduct, Operator, chain_operator
from symsvd._numeric.qp.accuracy import EXACT_FIT
from symsvd._numeric.qp.interior import solve_by_interior_points
from symsvd._numeric.qp.program import NoMargin, Optimum, Program, Stalled, descent_rates
from symsvd._numeric.qp.shared_core import peel_diagonals, points_of_unknowns, shared_core
from symsvd._numeric.structure import Grid

# The features of all unknowns are written out, if they have at most this many entries.
_MOST_LIFTED_ENTRIES = 2e7
# Beyond this ratio between the lengths of two features, working sets are slow or lose digits.
_UNEVEN_FEATURES = 1e5
# Weights below this share of the terms that they are summed from are 0.
_CANCELLED_WEIGHT = 1e-11


class _GramTerm(NamedTuple):
    """One term of the Hessian, which is `rows rows'`. A row is an unknown's scale times the features of its point."""

    # The product that gives the features of all points.
    chain: Chain
    scales: Array
    rows: Array


class LiftedProgram:
    """A program whose Hessian is a ridge plus B B', where B holds the features of all its Gram matrices."""

    def __init__(self, program: Program, terms: list[_GramTerm]) -> None:
        self._program = program
        self._terms = terms
        self._features = np.hstack([term.rows for term in terms])
        diagonal_blocks = [row[position] for position, row in enumerate(program.hessian)]
        self._ridge = np.vstack([block.ridge_column() for block in diagonal_blocks])[:, 0]

    @property
    def is_uneven(self) -> bool:
        """Tell whether the longest feature hides most of the others."""
        lengths = np.sort(np.linalg.norm(self._features, axis=0))
        lengths = lengths[lengths > 0]
        if len(lengths) < 2:
            return False
        median_length = lengths[(len(lengths) - 1) // 2]
        return bool(lengths[-1] > _UNEVEN_FEATURES * median_length)

    def solve(self, tolerance: float | None, needs_margin: bool) -> Optimum:
        """Solve for the unknowns and the weights together. The optimum carries the weights as its `images`."""
        program = self._program
        lifted = solve_by_interior_points(self._with_weights_as_unknowns(), None)
        point = lifted.point[: len(program.linear)]
        # The weights equal the negated multipliers of their equations, which are in better units.
        multipliers, negated_weights = np.split(lifted.multipliers, [len(program.offsets)])
        weights = -negated_weights
        weight_terms = np.abs(point) @ np.abs(self._features)
        weights_vanish = (np.abs(weights) <= _CANCELLED_WEIGHT * weight_terms).all()
        if needs_margin and weights_vanish and not (program.linear.any() or self._ridge.any()):
            raise NoMargin

        outputs = self._features @ weights + self._ridge * point
        slopes = outputs + program.linear - program.rows.T @ multipliers
        violation = float(descent_rates(point, slopes, program.lower, program.upper).max())
        largest_term = max(np.abs(outputs).max(), np.abs(program.linear).max())
        output_size = max(np.abs(slopes).max(), EXACT_FIT * largest_term)
        if violation > max(tolerance or 0.0, LARGEST_OUTPUT_ERROR * output_size) and not weights_vanish:
            raise Stalled(f"the KKT violation is still {violation:.1e}")
        method = "PIQP with the weights among the unknowns, polished"
        return Optimum(point, multipliers, slopes, violation, method, self._images(weights))

    def _with_weights_as_unknowns(self) -> Program:
        """Build the program in z and u, with u'u in place of z'B B'z and with the further equations B'z - u = 0."""
        program = self._program
        unknown_count, weight_count = self._features.shape
        unbounded = np.full(weight_count, np.inf)
        weight_equations = [scipy.sparse.csr_array(self._features.T), -scipy.sparse.eye_array(weight_count)]
        rows: Any = [[program.rows, None], weight_equations]
        return Program(
            hessian=[
                [diagonal(self._ridge), zeros(unknown_count, weight_count)],
                [zeros(weight_count, unknown_count), identity(weight_count)],
            ],
            linear=np.concatenate([program.linear, np.zeros(weight_count)]),
            lower=np.concatenate([program.lower, -unbounded]),
            upper=np.concatenate([program.upper, unbounded]),
            rows=scipy.sparse.block_array(rows, format="csr"),
            offsets=np.concatenate([program.offsets, np.zeros(weight_count)]),
            is_equation=np.concatenate([program.is_equation, np.ones(weight_count, dtype=bool)]),
        )

    def _images(self, weights: Array) -> tuple[tuple[Image, ...], ...]:
        """Give each block of unknowns its products with the features.

        Formulas take only the sum of those products over the blocks, so the first block gets all of it.
        """
        blocks = block_spans([row[0].shape[0] for row in self._program.hessian])
        columns_of_terms = block_spans([term.rows.shape[1] for term in self._terms])
        images: list[list[Image]] = [[] for _ in blocks]
        for term, columns in zip(self._terms, columns_of_terms, strict=True):
            value = weights[columns, None]
            for block_images, block in zip(images, blocks, strict=True):
                if term.scales[block].any():
                    block_images.append(Image(term.chain, term.scales[block], value))
                    value = np.zeros_like(value)
        return tuple(map(tuple, images))


def lifted_program(program: Program) -> LiftedProgram | None:
    """Write out the features of the program's Hessian.

    Return None unless each kernel in it is the Gram matrix of features, and those are few enough.
    """
    cores = _distinct_cores(program.hessian)
    if not cores:
        return None
    feature_count = 0
    for core in cores:
        features = gram_half(core)
        if not features:
            return None
        feature_count += features[-1].shape[1]
    if len(program.linear) * feature_count > _MOST_LIFTED_ENTRIES:
        return None
    terms = [_gram_term_of(program.hessian, core) for core in cores]
    if not all(terms) or _has_ridge_between_blocks(program.hessian):
        return None
    return LiftedProgram(program, [term for term in terms if term])


def _terms_beside_ridge(block: Operator) -> Sequence[FactorProduct]:
    _, rest = block.split_diagonal()
    return rest.terms


def _distinct_cores(hessian: Grid) -> list[Chain]:
    """List the products that stand between diagonal factors in the Hessian, each once."""
    cores: list[Chain] = []
    for block in itertools.chain.from_iterable(hessian):
        for term in _terms_beside_ridge(block):
            core = peel_diagonals(term.factors).core
            if not any(same_chain(core, listed) for listed in cores):
                cores.append(core)
    return cores


def _has_ridge_between_blocks(hessian: Grid) -> bool:
    """Tell whether a block off the diagonal has a term that is a diagonal matrix."""
    for position, row in enumerate(hessian):
        for block in row[:position] + row[position + 1 :]:
            diagonal_part, _ = block.split_diagonal()
            if diagonal_part.terms:
                return True
    return False


def _gram_term_of(hessian: Grid, core: Chain) -> _GramTerm | None:
    """Write the part of the Hessian that holds this core as one Gram matrix, if it is one."""

    def part_with_core(block: Operator) -> Operator:
        terms = _terms_beside_ridge(block)
        return Operator(block.shape, [term for term in terms if same_chain(peel_diagonals(term.factors).core, core)])

    shared = shared_core([[part_with_core(block) for block in row] for row in hessian])
    if shared is None:
        return None
    chain = core[: len(core) // 2]
    features = chain_operator(*chain).dense()
    points = points_of_unknowns(hessian, len(features))
    return _GramTerm(chain, shared.scales, shared.scales[:, None] * features[points])
