"""The solutions of an eigenproblem A z = lambda B z, and how they are scaled to meet the problem's norm constraints."""

from __future__ import annotations

from typing import NamedTuple

import numpy as np

from symsvd._errors import SolverError
from symsvd._numeric.arrays import EVERYTHING, Array
from symsvd._numeric.known_products import pick_columns, recombined
from symsvd._numeric.runtime.algebra import as_array
from symsvd._numeric.runtime.plan import Eigenvalue
from symsvd._numeric.runtime.workspace import Workspace
from symsvd._numeric.structure import Grid

# Eigenvalues that differ by less than this share of the largest count as one.
_SAME_EIGENVALUE = 1e-8
# A block below this share of the longest is rounding error, and cannot set the scale of a solution.
_NEGLIGIBLE_BLOCK = 1e-13
# Entries within this share of the largest are as large, so that rounding does not choose the sign.
_SAME_ENTRY = 1e-6
# The relative difference up to which several norm constraints ask for the same factor.
_SAME_FACTOR = 1e-3
_LEAST_GRAM_EIGENVALUE = 1e-6


class BlockEigenproblem(NamedTuple):
    """A z = lambda B z in blocks.

    A border is a matrix of columns, such as a column of ones. Where a block row has one, that block of z is orthogonal
    to the columns, and the two sides of the row may differ by any combination of them.
    """

    a: Grid
    b: Grid
    borders: list[Array | None]


class BlockEigenpairs(NamedTuple):
    """Some eigenvalues, and for each block of z a matrix with a column for each of them."""

    values: Array
    vectors: list[Array]

    def times(self, factors: Array) -> BlockEigenpairs:
        """Multiply each eigenvector by its factor."""
        vectors = [recombined(z, lambda columns: columns * factors) for z in self.vectors]
        return BlockEigenpairs(self.values, vectors)


def with_solutions(workspace: Workspace, pairs: BlockEigenpairs, which: slice = EVERYTHING) -> Workspace:
    """Make a copy of the workspace in which the eigenvalue and the unknowns have these values."""
    plan = workspace.plan
    assert plan.eigenvalue
    solved = workspace.copy()
    solved.values[plan.eigenvalue.name] = pairs.values[None, which]
    # Blocks beyond the unknowns only served to make the problem linear in its eigenvalue.
    solved.values |= {key: pick_columns(z, which) for key, z in zip(plan.unknowns, pairs.vectors, strict=False)}
    return solved


def with_one_solution(workspace: Workspace, pairs: BlockEigenpairs, position: int) -> Workspace:
    return with_solutions(workspace, pairs, slice(position, position + 1))


def scaling_factors(workspace: Workspace, eigenvalue: Eigenvalue, pairs: BlockEigenpairs) -> Array:
    """Find the factor that gives each solution its final length and sign, or NaN if it can meet no norm constraint."""
    factors = _unit_factors(pairs.vectors)
    if eigenvalue.normalisations:
        factors *= _normalising_factors(workspace, eigenvalue, pairs.times(factors))
    return factors


def _unit_factors(vectors: list[Array]) -> Array:
    """Find a factor for each solution that gives its first nonzero block the length 1.

    The factor's sign makes the largest entry of that block positive, or the first of several that are as large.
    """
    factors = np.empty(vectors[0].shape[1])
    lengths = np.array([np.linalg.norm(z, axis=0) for z in vectors])
    for k, block_lengths in enumerate(lengths.T):
        block = int(np.argmax(block_lengths > _NEGLIGIBLE_BLOCK * block_lengths.max()))
        sizes = np.abs(vectors[block][:, k])
        row = np.argmax(sizes > (1 - _SAME_ENTRY) * sizes.max())
        factors[k] = np.sign(vectors[block][row, k]) / block_lengths[block]
    return factors


def _normalising_factors(workspace: Workspace, eigenvalue: Eigenvalue, pairs: BlockEigenpairs) -> Array:
    """Find the factor that makes each solution meet all the problem's norm constraints, or NaN if none does."""
    solved = with_solutions(workspace, pairs)
    with np.errstate(all="ignore"):
        constraints = map(solved.compute, eigenvalue.normalisations)
        ratios = np.vstack([as_array(level) / as_array(squared_length) for squared_length, level in constraints])
        do_all_agree = np.isclose(ratios, ratios[0], rtol=_SAME_FACTOR, atol=0).all(axis=0)
        return np.where((ratios[0] > 0) & do_all_agree, np.sqrt(ratios[0]), np.nan)


def with_orthonormal_columns(workspace: Workspace, eigenvalue: Eigenvalue, pairs: BlockEigenpairs) -> BlockEigenpairs:
    """Make the columns that share an eigenvalue orthonormal. Those with different ones are orthogonal already."""
    values, vectors = pairs
    differs_from_next = np.abs(np.diff(values)) > _SAME_EIGENVALUE * np.abs(values).max()
    for cluster in np.split(np.arange(len(values)), np.flatnonzero(differs_from_next) + 1):
        if len(cluster) < 2:
            continue
        gram = _gram_of_cluster(workspace, eigenvalue, BlockEigenpairs(values, vectors), cluster)
        weights, rotation = np.linalg.eigh(gram)
        if not weights[0] > _LEAST_GRAM_EIGENVALUE:
            raise SolverError("the solutions with a repeated eigenvalue are too close to dependent to be orthonormal")
        mix = np.eye(len(values))
        mix[np.ix_(cluster, cluster)] = (rotation / np.sqrt(weights)) @ rotation.T
        vectors = [recombined(z, mix.__rmatmul__) for z in vectors]
    return BlockEigenpairs(values, vectors)


def _gram_of_cluster(workspace: Workspace, eigenvalue: Eigenvalue, pairs: BlockEigenpairs, cluster: Array) -> Array:
    """Find the inner products of unit columns from the norm constraint alone, as u'v = |u + v|^2 / 2 - 1."""
    gram = np.empty((len(cluster), len(cluster)))
    for row, k in enumerate(cluster):
        sums = BlockEigenpairs(pairs.values[cluster], [z[:, cluster] + z[:, [k]] for z in pairs.vectors])
        squared_length, level = with_solutions(workspace, sums).compute(eigenvalue.normalisations[0])
        gram[row] = as_array(squared_length) / as_array(level) / 2 - 1
    return gram
