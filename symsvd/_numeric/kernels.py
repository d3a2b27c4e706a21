"""Kernel functions, by name or from the user."""

from __future__ import annotations

import abc
import dataclasses
import math
import numbers
from collections.abc import Callable
from typing import Any, ClassVar, Literal, cast

import numpy as np
import scipy.sparse

from symsvd._errors import SolverError
from symsvd._numeric.arrays import Array, real_array, require_finite, spans
from symsvd._numeric.factors import MatrixFactor, SparseFactor, compressed_rows
from symsvd._numeric.memory import require_memory
from symsvd._numeric.products import chain_operator
from symsvd._numeric.user_kernels import call_user_kernel

# Terms of an exponent up to this size leave an error of about 1e-13 where they cancel.
_LARGEST_CANCELLED = 500


class Kernel(abc.ABC):
    """A function k(X, Z) of points given as rows, which returns a len(X) x len(Z) array."""

    symmetric: ClassVar[bool] = True

    def __call__(self, X: Any, Z: Any) -> Array:
        x, z = finite_points(X, "X", self), finite_points(Z, "Z", self)
        require_same_dimension(x, z)
        # The width can come from the points only where there is one set of them.
        kernel = self.scaled_to(x) if self._needs_a_width and (X is Z or _are_equal(x, z)) else self
        kernel._require_numbers()
        require_memory(x.shape[0], z.shape[0])
        return require_finite(kernel._evaluate(x, z), f"the matrix of the kernel {kernel}")

    @abc.abstractmethod
    def _evaluate(self, x: Array, z: Array) -> Array: ...

    def scaled_to(self: Any, points: Any) -> Kernel:
        """Return the kernel with a number for `gamma="scale"`, which comes from the spread of the training points.

        The spread is the number of features times the variance of all the entries, as in scikit-learn.
        """
        if points is None or not self._needs_a_width:
            self._require_numbers()
            return cast(Kernel, self)
        points = points if any_sparse(points) else point_rows(points, "the points")
        spread = points.shape[1] * _variance(points) or 1.0
        gamma = spread**0.5 if isinstance(self, SNE) else 1 / spread
        return cast(Kernel, dataclasses.replace(self, gamma=float(gamma)))

    @property
    def _needs_a_width(self) -> bool:
        return isinstance(getattr(self, "gamma", None), str)

    def _require_numbers(self) -> None:
        if self._needs_a_width:
            name = type(self).__name__
            raise SolverError(
                f'{name} has gamma="scale", which is set from the training points, and it is not known which those '
                f"are: write {name}(...).scaled_to(training_points), or give a number, as in {name}(gamma=1)"
            )

    def _is_semidefinite(self) -> bool:
        """Whether that is known for any points."""
        return False

    def _features(self, points: Any) -> MatrixFactor | None:
        """Those whose inner product it is, if they are fewer than the points tend to be."""
        return None

    def _exponents(self, x: Array, z: Array) -> tuple[Array, Array] | None:
        """P and Q, if the values are the exponentials of the entries of P Q'."""
        return None

    def __post_init__(self) -> None:
        for field, value in vars(self).items():
            if field == "gamma" and isinstance(value, str) and value == "scale":
                continue
            if isinstance(value, bool) or not isinstance(value, numbers.Real) or not math.isfinite(value):
                demand = "a finite number"
            elif field == "gamma" and value <= 0:
                demand = "positive"
            elif field == "degree" and (value < 1 or value % 1):
                demand = "a positive whole number"
            else:
                continue
            raise SolverError(f"{type(self).__name__}: {field} must be {demand}, not {value!r}")


@dataclasses.dataclass(frozen=True)
class Linear(Kernel):
    """k(x, z) = x'z. With fewer dimensions than points, solvers never form its matrix."""

    @np.errstate(over="ignore", invalid="ignore")
    def _evaluate(self, x: Array, z: Array) -> Array:
        return _inner_products(x, z)


@dataclasses.dataclass(frozen=True)
class Polynomial(Kernel):
    """k(x, z) = (gamma x'z + coef0)^degree."""

    degree: int = 2
    gamma: float | Literal["scale"] = 1.0
    coef0: float = 1.0

    def _is_semidefinite(self) -> bool:
        return self.coef0 >= 0

    @np.errstate(over="ignore", invalid="ignore")
    def _evaluate(self, x: Array, z: Array) -> Array:
        values = _inner_products(float(self.gamma) * x, z)
        values += float(self.coef0)
        values **= int(self.degree)
        return values


@dataclasses.dataclass(frozen=True)
class RBF(Kernel):
    """k(x, z) = exp(-gamma |x - z|^2)."""

    gamma: float | Literal["scale"] = "scale"

    def _is_semidefinite(self) -> bool:
        return True

    def _exponents(self, x: Array, z: Array) -> tuple[Array, Array] | None:
        return _distance_factors(x, z, -float(self.gamma))

    def _evaluate(self, x: Array, z: Array) -> Array:
        values = _squared_distances(x, z, -float(self.gamma))
        np.exp(values, out=values)
        return values


@dataclasses.dataclass(frozen=True)
class Exponential(Kernel):
    """k(x, z) = exp(gamma x'z)."""

    gamma: float | Literal["scale"] = "scale"

    @np.errstate(over="ignore", invalid="ignore")
    def _evaluate(self, x: Array, z: Array) -> Array:
        values = _inner_products(float(self.gamma) * x, z)
        np.exp(values, out=values)
        return values


@dataclasses.dataclass(frozen=True)
class Cosine(Kernel):
    """k(x, z) = x'z / (|x| |z|), and 0 for a point at the origin."""

    def _evaluate(self, x: Array, z: Array) -> Array:
        return _inner_products(unit_rows(x), unit_rows(z))


class RowNormalisedKernel(Kernel):
    """A similarity divided by its sum over the points z, computed from logarithms against underflow."""

    symmetric = False

    @abc.abstractmethod
    def _logarithms(self, x: Array, z: Array) -> Array: ...

    @np.errstate(invalid="ignore")
    def _evaluate(self, x: Array, z: Array) -> Array:
        values = self._logarithms(x, z)
        values -= values.max(axis=1, keepdims=True)
        np.exp(values, out=values)
        values /= values.sum(axis=1, keepdims=True)
        return values


@dataclasses.dataclass(frozen=True)
class SNE(RowNormalisedKernel):
    """k(x, z) = exp(-|x - z|^2 / gamma^2), divided by its sum over z. Asymmetric; rows sum to 1."""

    gamma: float | Literal["scale"] = "scale"

    def _logarithms(self, x: Array, z: Array) -> Array:
        return _squared_distances(x, z, -1.0 / float(self.gamma) / float(self.gamma))


@dataclasses.dataclass(frozen=True)
class T(RowNormalisedKernel):
    """k(x, z) = 1 / (1 + |x - z|^2), divided by its sum over z. Asymmetric; rows sum to 1."""

    def _logarithms(self, x: Array, z: Array) -> Array:
        return np.asarray(-np.log1p(_squared_distances(x, z, 1.0)))


@dataclasses.dataclass(frozen=True)
class UserKernel(Kernel):
    """A function of two matrices of points, or of two points."""

    function: Callable[..., Any]
    symmetric = False

    def __post_init__(self) -> None:
        if not callable(self.function):
            raise SolverError(f"a kernel must be a function, such as RBF(gamma=0.5), not {self.function!r}")

    def __str__(self) -> str:
        return str(getattr(self.function, "__name__", self.function))

    @property
    def _needs_a_width(self) -> bool:
        """The function may be a subclass of a built-in kernel, or one of symsvd's that an export was given."""
        return bool(getattr(self.function, "_needs_a_width", False))

    def scaled_to(self: Any, points: Any) -> Kernel:
        return UserKernel(self.function.scaled_to(points)) if self._needs_a_width else cast(Kernel, self)

    def _evaluate(self, x: Array, z: Array) -> Array:
        return call_user_kernel(self.function, x, z)


_BUILT_IN = (Linear, Polynomial, RBF, Exponential, Cosine, SNE, T)


def as_kernel(f: Callable[..., Any] | str) -> Kernel:
    """A kernel from its name, f(X, Z) -> matrix or f(x, z) -> number. Trial calls on the data tell which it is."""
    if isinstance(f, str):
        return parse_kernel(f)
    if isinstance(f, type) and issubclass(f, Kernel):
        raise SolverError(f"the kernel is a class; write {f.__name__}()")
    # Solvers go round `__call__`, so a subclass with its own is a function like any other.
    return f if isinstance(f, Kernel) and type(f).__call__ is Kernel.__call__ else UserKernel(f)


def parse_kernel(text: str) -> Kernel:
    """The kernel written as "linear", "rbf:gamma=0.5" or "polynomial:degree=3,coef0=1"."""
    kinds: dict[str, Any] = {kind.__name__.lower(): kind for kind in _BUILT_IN}
    kinds["poly"] = Polynomial
    name, _, settings = (part.strip() for part in text.partition(":"))
    if name.lower() not in kinds:
        raise SolverError(f"unknown kernel {name!r}; the kernels are {', '.join(kinds)}")
    fields = [field.name for field in dataclasses.fields(kinds[name.lower()])]
    values: dict[str, float | str] = {}
    for setting in settings.split(",") if settings else []:
        field, _, number = (part.strip() for part in setting.partition("="))
        if field not in fields:
            known = ", ".join(f"{field}=NUMBER" for field in fields) or "none"
            raise SolverError(f"the kernel {name} has no parameter {field!r}; it takes {known}")
        if field in values:
            raise SolverError(f"the kernel {name} is given {field} twice")
        if (field, number) == ("gamma", "scale"):
            values[field] = number
            continue
        try:
            value = float(number)
        except ValueError:
            raise SolverError(f"{field} of the kernel {name} must be a number, not {number!r}") from None
        values[field] = int(value) if field == "degree" and value.is_integer() else value
    return as_kernel(kinds[name.lower()](**values))


def any_sparse(*points: Any) -> bool:
    return any(map(scipy.sparse.issparse, points))


def _are_equal(x: Any, z: Any) -> bool:
    if x.shape != z.shape or any_sparse(x) != any_sparse(z):
        return False
    return not (x != z).sum()


def _inner_products(x: Any, z: Any) -> Array:
    values = x @ z.T
    return np.asarray(values.toarray() if any_sparse(values) else values)


def _squared_lengths(x: Any) -> Array:
    return np.asarray((x * x).sum(axis=1))


def _variance(points: Any) -> float:
    """Of all the entries."""
    if not any_sparse(points):
        return float(points.astype(float).var())
    rows = compressed_rows(points).astype(float)
    rows.sum_duplicates()
    stored, size = rows.data, math.prod(points.shape)
    mean = stored.sum() / size
    return float((((stored - mean) ** 2).sum() + (size - len(stored)) * mean**2) / size)


def point_rows(points: Any, name: str) -> Array:
    array = real_array(points, name)
    if array.ndim not in (1, 2) or not array.size:
        raise SolverError(f"{name} must hold points as rows, but has shape {array.shape}")
    return array[:, None] if array.ndim == 1 else array


def finite_points(points: Any, name: str, kernel: Kernel | None = None) -> Any:
    """Sparse ones stay so for a kernel of ours, unless they are few enough to be quicker written out."""
    if scipy.sparse.issparse(points):
        factor = SparseFactor(points, name)
        if kernel and type(kernel) in _BUILT_IN and math.prod(factor.shape) > max(2**20, 10 * factor.compressed.nnz):
            return factor.compressed
        points = chain_operator(factor).dense()
    return require_finite(point_rows(points, name).astype(float, copy=False), name)


def require_same_dimension(x: Array | MatrixFactor, z: Array | MatrixFactor) -> None:
    if x.shape[1] != z.shape[1]:
        raise SolverError(f"a kernel needs points of one dimension, not {x.shape[1]} and {z.shape[1]}")


def unit_rows(x: Any) -> Any:
    if any_sparse(x):
        lengths = np.sqrt(_squared_lengths(x))
        return scipy.sparse.csr_array(x * (1 / np.where(lengths > 0, lengths, 1.0))[:, None])
    largest = np.abs(x).max(axis=1, keepdims=True)
    x = x / np.where(largest > 0, largest, 1.0)
    return np.asarray(x / np.maximum(np.linalg.norm(x, axis=1, keepdims=True), 1.0))


@np.errstate(over="ignore", invalid="ignore")
def _distance_factors(x: Array, z: Array, weight: float) -> tuple[Array, Array] | None:
    """P and Q with weight |x - z|^2 as the entries of P Q', unless those would lose digits."""
    if any_sparse(x, z):
        return None
    centre = x.mean(axis=0)
    left, right = np.ones((len(x), x.shape[1] + 2)), np.ones((len(z), x.shape[1] + 2))
    near_x = np.subtract(x, centre, out=left[:, 2:])
    near_z = np.subtract(z, centre, out=right[:, 2:])
    left[:, 0] = weight * np.einsum("ij,ij->i", near_x, near_x)
    right[:, 1] = weight * np.einsum("ij,ij->i", near_z, near_z)
    # One product gives |x|^2 + |z|^2 - 2 x'z, but that cancels when the points are widely spread.
    if not np.abs(left[:, 0]).max() < _LARGEST_CANCELLED:
        return None
    near_x *= -2 * weight
    return left, right


def _sparse_squared_distances(x: Any, z: Any, weight: float) -> Array:
    """Centring would fill the zeros in, so the pairs that cancel are subtracted instead."""
    x, z = compressed_rows(x), compressed_rows(z)
    lengths = _squared_lengths(x)[:, None] + _squared_lengths(z)
    squares = lengths - 2 * _inner_products(x, z)
    rows, columns = np.nonzero((abs(weight) * lengths > _LARGEST_CANCELLED) & (squares < 1e-3 * lengths))
    for part in spans(len(rows), 2**14):
        squares[rows[part], columns[part]] = _squared_lengths(x[rows[part]] - z[columns[part]])
    return np.asarray(weight * np.maximum(squares, 0.0))


@np.errstate(over="ignore", invalid="ignore")
def _squared_distances(x: Array, z: Array, weight: float) -> Array:
    """weight |x - z|^2, to an absolute error of about 1e-13 or a relative one of rounding."""
    if factors := _distance_factors(x, z, weight):
        return np.asarray(factors[0] @ factors[1].T)
    if any_sparse(x, z):
        return _sparse_squared_distances(x, z, weight)
    # Slow to import, and seldom needed.
    from scipy.spatial.distance import cdist

    values: Array = cdist(x, z, "sqeuclidean")
    values *= weight
    return values
