"""Measures how well eigenpairs solve their eigenproblem, or the exact one that it approximates."""

from __future__ import annotations

import sys

import numpy as np

from symsvd._numeric.arrays import Array
from symsvd._numeric.nystrom import error_lower_bound, error_sample_rows, sampled_product
from symsvd._numeric.routes import identity_multiples
from symsvd._numeric.runtime.eigenpairs import BlockEigenpairs, BlockEigenproblem
from symsvd._numeric.structure import block_balance

_SMALLEST_DIVISOR = sys.float_info.min


def backward_error_of_pairs(problem: BlockEigenproblem, pairs: BlockEigenpairs) -> float:
    """Find the largest backward error of any solution in any block row, with the blocks balanced."""
    values, vectors = pairs
    _, block_scales = block_balance(problem.a, problem.b)
    length = sum(_lengths_of_columns(z) / scale for z, scale in zip(vectors, block_scales, strict=True))
    errors = []
    for a_row, b_row, border in zip(*problem, strict=True):
        residual = sum(block @ z for block, z in zip(b_row, vectors, strict=True) if block.terms) * -values
        residual = sum((block @ z for block, z in zip(a_row, vectors, strict=True) if block.terms), residual)
        row_size = sum(
            (a_block.scale + b_block.scale * np.abs(values)) * scale
            for a_block, b_block, scale in zip(a_row, b_row, block_scales, strict=True)
        )
        residual_lengths = _lengths_of_columns(_off_the_border(np.atleast_2d(residual), border))
        errors.append(residual_lengths / np.maximum(row_size * length, _SMALLEST_DIVISOR))
    return float(np.max(errors))


def error_of_approximation(exact: BlockEigenproblem, approximate: BlockEigenproblem, pairs: BlockEigenpairs) -> float:
    """Estimate the relative residual of the exact problem from a sample of its rows.

    Where a part of the matrix that the approximation left out could add more, return that instead.
    """
    values, vectors = pairs
    multiples = identity_multiples(exact.b)
    residuals = []
    sizes = []
    left_out = 0.0
    for a_row, b_row, border, approximate_row in zip(*exact, approximate.a, strict=True):
        sample = error_sample_rows(approximate_row)
        left_side = sampled_product(a_row, vectors, sample)
        right_side = sampled_product(b_row, vectors, sample) * values
        sampled_border = None if border is None else border[sample.rows] * sample.weights
        residuals.append(_lengths_of_columns(_off_the_border(left_side - right_side, sampled_border)))
        sizes.append(_lengths_of_columns(right_side))
        if multiples:
            error = max(
                error_lower_bound(block, near, sample) for block, near in zip(a_row, approximate_row, strict=True)
            )
            left_out = max(left_out, error / max(map(abs, multiples)) / (np.abs(values).max() or 1.0))
    relative_residuals = np.sum(residuals, axis=0) / np.maximum(np.sum(sizes, axis=0), _SMALLEST_DIVISOR)
    return max(left_out, float(np.max(relative_residuals)))


def _off_the_border(residual: Array, border: Array | None) -> Array:
    """Remove the part of a residual that lies along a border, since a row holds only up to that."""
    if border is None:
        return residual
    return np.asarray(residual - border @ np.linalg.lstsq(border, residual, rcond=None)[0])


def _lengths_of_columns(columns: Array) -> Array:
    return np.asarray(np.sqrt(np.einsum("ij,ij->j", columns, columns)))
