"""The QR factorisation of tall products side by side, a piece at a time and without storing Q."""

from __future__ import annotations

import numpy as np
import scipy.linalg

from symsvd._errors import SolverError
from symsvd._numeric.arrays import EVERYTHING, Array, Index, block_spans, spans
from symsvd._numeric.factors import Chain, same_chain
from symsvd._numeric.memory import require_memory
from symsvd._numeric.products import Operator, chain_operator

# What is left of a column below this part of its length is rounding error.
_DEPENDENT = 1e-13
_WORST_SKETCH = 30


def _side_by_side(operators: list[Operator], rows: Index) -> Array:
    parts = [own.entries(rows, EVERYTHING) for own in operators]
    return np.hstack(parts) if parts[1:] else parts[0]


class _ByReflections:
    """Householder's method, which serves for any matrix."""

    def __init__(self, operators: list[Operator], length: int, width: int) -> None:
        self._operators, self._length, self._width = operators, length, width
        count = max(1, length // max(2048, 16 * width))
        self._pieces = [slice(length * i // count, length * (i + 1) // count) for i in range(count)]
        require_memory(length // count + 3 * count * width, width)
        self._triangles = np.vstack([np.triu(self._factorise(rows)[0][:width]) for rows in self._pieces])
        if not np.isfinite(self._triangles).all():
            raise SolverError("a product of matrices overflows")
        self._merged = _householder(self._triangles)
        self.r: Array = np.triu(self._merged[0][:width])

    def _factorise(self, rows: slice) -> tuple[Array, Array]:
        return _householder(_side_by_side(self._operators, rows))

    def times_q(self, y: Array) -> Array:
        result, inner = np.empty((self._length, y.shape[1])), _reflected(self._merged, y)
        for rows, own in zip(self._pieces, block_spans([self._width] * len(self._pieces)), strict=True):
            factorised = self._factorise(rows)
            change = np.abs(np.triu(factorised[0][: self._width]) - self._triangles[own])
            if (change > 1e-12 * np.abs(self.r).max(axis=0)).any():
                raise SolverError("the features differed between two passes over them")
            result[rows] = _reflected(factorised, inner[own])
        return result


def _householder(columns: Array) -> tuple[Array, Array]:
    # The recursive dgeqrt is several times faster than dgeqrf on tall matrices.
    own = np.array(columns, order="F")
    reflectors, blocks, _ = scipy.linalg.lapack.dgeqrt(min(32, own.shape[1]), own, overwrite_a=True)
    return reflectors, blocks


def _reflected(factorised: tuple[Array, Array], y: Array) -> Array:
    padded = np.zeros((len(factorised[0]), y.shape[1]), order="F")
    padded[: len(y)] = y
    return np.asarray(scipy.linalg.lapack.dgemqrt(*factorised, padded, overwrite_c=True)[0])


class _ByDenseReflections:
    """For at least as many columns as rows. Q is then square, and is stored."""

    def __init__(self, operators: list[Operator], length: int, width: int) -> None:
        require_memory(length, width, copies=8)
        self._q, self.r = np.linalg.qr(_side_by_side(operators, EVERYTHING))

    def times_q(self, y: Array) -> Array:
        return np.asarray(self._q @ y)


class _ByGramMatrix:
    """Cholesky of the Gram matrix, which is several times faster, and as accurate where that is well conditioned.

    Where the columns are not, they are first divided by the triangle of a sample of rows.
    """

    def __init__(self, operators: list[Operator], length: int, width: int) -> None:
        """Raises LinAlgError where it does not serve."""
        self._operators, self._length = operators, length
        self._pieces = spans(length, max(4 * width, 2**16 // width))
        sample = _side_by_side(operators, np.arange(0, length, length // (8 * width)))
        sketch = np.triu(_householder(sample)[0][:width])
        if (
            not _condition(sketch) < 1e12
            or not 1e-100 < np.abs(sketch.diagonal()).min() <= np.abs(sketch).max() < 1e100
        ):
            raise np.linalg.LinAlgError
        self._sketch = sketch if _condition(sketch) > _WORST_SKETCH else None
        gram = np.zeros((width, width))
        for piece in map(self._piece, self._pieces):
            gram += piece.T @ piece
        self._triangle = np.linalg.cholesky(gram).T
        if not _condition(self._triangle) < 2 * _WORST_SKETCH:
            raise np.linalg.LinAlgError
        self.r: Array = self._triangle if self._sketch is None else self._triangle @ sketch

    def _piece(self, rows: slice) -> Array:
        piece = _side_by_side(self._operators, rows)
        if self._sketch is None:
            return piece
        return np.asarray(scipy.linalg.blas.dtrsm(1.0, self._sketch, piece.T, trans_a=True).T)

    def times_q(self, y: Array) -> Array:
        result, weights = np.empty((self._length, y.shape[1])), scipy.linalg.solve_triangular(self._triangle, y)
        for rows in self._pieces:
            result[rows] = self._piece(rows) @ weights
        return result


def _condition(triangle: Array) -> float:
    """Once its columns have one size."""
    sizes = np.abs(triangle).max(axis=0)
    return float(np.linalg.cond(triangle / sizes)) if sizes.all() and np.isfinite(sizes).all() else np.inf


class TallBasis:
    def __init__(self, chains: list[Chain]) -> None:
        self.chains, self.operators = chains, [chain_operator(*chain) for chain in chains]
        self.columns = block_spans([operator.shape[1] for operator in self.operators])
        self.length, self.width = self.operators[0].shape[0], self.columns[-1].stop
        self._factorised = self._factorise()
        self.r = self._factorised.r
        # The number of columns of Q.
        self.size = len(self.r)
        self.rotation: Array = np.eye(self.size)

    def _factorise(self) -> _ByGramMatrix | _ByReflections | _ByDenseReflections:
        if self.width >= self.length:
            return _ByDenseReflections(self.operators, self.length, self.width)
        is_dense = all(factor.is_dense or factor.shape[0] == factor.shape[1] for own in self.chains for factor in own)
        try:
            if is_dense and self.length > max(10_000, 64 * self.width):
                with np.errstate(all="ignore"):
                    return _ByGramMatrix(self.operators, self.length, self.width)
        except np.linalg.LinAlgError:
            pass
        return _ByReflections(self.operators, self.length, self.width)

    def coordinates(self, chain: Chain) -> Array:
        """Q' times one of the products."""
        index = [same_chain(own, chain) for own in self.chains].index(True)
        return self.r[:, self.columns[index]]

    def grade(self, first: int) -> None:
        """Rotate Q so that columns from `first` on fade down the rows, and their products keep digits."""
        self.rotation, graded, order = scipy.linalg.qr(self.r[:, first:], pivoting=True)
        # A column that depends on larger ones does so exactly, or its rounding errors would outweigh small columns.
        tails = np.maximum.accumulate(np.abs(graded)[::-1], axis=0)[::-1]
        graded[tails <= _DEPENDENT * tails[0]] = 0.0
        self.r = np.hstack([self.rotation.T @ self.r[:, :first], graded[:, np.argsort(order)]])

    def expand(self, y: Array) -> Array:
        """Q y."""
        if self.size == self.length:
            return self._factorised.times_q(self.rotation @ y)
        # Combining the original columns is much faster, and accurate unless they cancel.
        sizes = np.abs(self.r).max(axis=0)[:, None]
        sizes[sizes == 0] = 1.0
        weights = scipy.linalg.lstsq(self.r / sizes.T, y, cond=1e-6, lapack_driver="gelsy")[0]
        reach = np.abs(y).max(axis=0)
        exact = np.abs(self.r @ (weights / sizes) - y).max(axis=0) <= 1e-13 * reach
        if exact.all() and (np.abs(weights).max(axis=0) <= 100 * reach).all():
            parts = (op @ (weights / sizes)[c] for op, c in zip(self.operators, self.columns, strict=True))
            return np.asarray(sum(parts, next(parts)))
        return self._factorised.times_q(self.rotation @ y)
