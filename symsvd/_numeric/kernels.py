"""Kernel functions: the built-in ones, their names, and a wrapper for the user's."""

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
from symsvd._numeric.arrays import Array, real_array, require_finite
from symsvd._numeric.distances import (
    DistanceFactors,
    distance_factors,
    pairwise_inner_products,
    pairwise_squared_distances,
    unit_rows,
    variance_of_entries,
)
from symsvd._numeric.factors import MatrixFactor, SparseFactor
from symsvd._numeric.memory import require_memory
from symsvd._numeric.products import chain_operator
from symsvd._numeric.user_kernels import call_user_kernel

# Sparse points are quicker written out if they have at most so many entries, in all or for each that is stored.
_MOST_ENTRIES_OF_FEW_POINTS = 2**20
_MOST_ENTRIES_PER_STORED = 10


class Kernel(abc.ABC):
    """A function k(X, Z) of points given as rows, which returns a len(X) x len(Z) array."""

    symmetric: ClassVar[bool] = True

    def __post_init__(self) -> None:
        for parameter, value in vars(self).items():
            demand = _unmet_kernel_demand(parameter, value)
            if demand:
                raise SolverError(f"{type(self).__name__}: {parameter} must be {demand}, not {value!r}")

    def __call__(self, X: Any, Z: Any) -> Array:
        x = finite_points(X, "X", self)
        z = finite_points(Z, "Z", self)
        require_same_dimension(x, z)
        kernel = self
        # The width can come from the points only where there is one set of them.
        if self._needs_a_width and (X is Z or _are_equal_points(x, z)):
            kernel = self.scaled_to(x)
        kernel._require_numbers()
        require_memory(x.shape[0], z.shape[0])
        return require_finite(kernel._evaluate(x, z), f"the matrix of the kernel {kernel}")

    @abc.abstractmethod
    def _evaluate(self, x: Array, z: Array) -> Array:
        """Compute the matrix of values, on points that have been checked."""

    def scaled_to(self: Any, points: Any) -> Kernel:
        """Return the kernel with a number for `gamma="scale"`, which comes from the spread of the training points.

        The spread is the number of features times the variance of all the entries, as in scikit-learn.
        """
        if points is None or not self._needs_a_width:
            self._require_numbers()
            return cast(Kernel, self)
        if not any_sparse(points):
            points = point_rows(points, "the points")
        spread = points.shape[1] * variance_of_entries(points) or 1.0
        gamma = spread**0.5 if isinstance(self, SNE) else 1 / spread
        return cast(Kernel, dataclasses.replace(self, gamma=float(gamma)))

    @property
    def _needs_a_width(self) -> bool:
        """Tell whether gamma is still "scale"."""
        return isinstance(getattr(self, "gamma", None), str)

    def _require_numbers(self) -> None:
        """Refuse a kernel whose width has not been set."""
        if self._needs_a_width:
            name = type(self).__name__
            raise SolverError(
                f'{name} has gamma="scale", which is set from the training points, and it is not known which those '
                f"are: write {name}(...).scaled_to(training_points), or give a number, as in {name}(gamma=1)"
            )

    def _is_semidefinite(self) -> bool:
        """Tell whether its matrix is known to be positive semidefinite on any points."""
        return False

    def _features(self, points: Any) -> MatrixFactor | None:
        """Give the features whose inner product it is, if they are fewer than the points tend to be."""
        return None

    def _exponents(self, x: Array, z: Array) -> DistanceFactors | None:
        """Give P and Q, if the values are the exponentials of the entries of P Q'."""
        return None


def _unmet_kernel_demand(parameter: str, value: Any) -> str | None:
    """Say what a kernel's parameter must be, unless the value is that."""
    if parameter == "gamma" and isinstance(value, str) and value == "scale":
        return None
    if isinstance(value, bool) or not isinstance(value, numbers.Real) or not math.isfinite(value):
        return "a finite number"
    if parameter == "gamma" and value <= 0:
        return "positive"
    if parameter == "degree" and (value < 1 or value % 1):
        return "a positive whole number"
    return None


@dataclasses.dataclass(frozen=True)
class Linear(Kernel):
    """k(x, z) = x'z. With fewer dimensions than points, solvers never form its matrix."""

    @np.errstate(over="ignore", invalid="ignore")
    def _evaluate(self, x: Array, z: Array) -> Array:
        return pairwise_inner_products(x, z)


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
        values = pairwise_inner_products(float(self.gamma) * x, z)
        values += float(self.coef0)
        values **= int(self.degree)
        return values


@dataclasses.dataclass(frozen=True)
class RBF(Kernel):
    """k(x, z) = exp(-gamma |x - z|^2)."""

    gamma: float | Literal["scale"] = "scale"

    def _is_semidefinite(self) -> bool:
        return True

    def _exponents(self, x: Array, z: Array) -> DistanceFactors | None:
        return distance_factors(x, z, -float(self.gamma))

    def _evaluate(self, x: Array, z: Array) -> Array:
        values = pairwise_squared_distances(x, z, -float(self.gamma))
        np.exp(values, out=values)
        return values


@dataclasses.dataclass(frozen=True)
class Exponential(Kernel):
    """k(x, z) = exp(gamma x'z)."""

    gamma: float | Literal["scale"] = "scale"

    @np.errstate(over="ignore", invalid="ignore")
    def _evaluate(self, x: Array, z: Array) -> Array:
        values = pairwise_inner_products(float(self.gamma) * x, z)
        np.exp(values, out=values)
        return values


@dataclasses.dataclass(frozen=True)
class Cosine(Kernel):
    """k(x, z) = x'z / (|x| |z|), and 0 for a point at the origin."""

    def _evaluate(self, x: Array, z: Array) -> Array:
        return pairwise_inner_products(unit_rows(x), unit_rows(z))


class RowNormalisedKernel(Kernel):
    """A similarity divided by its sum over the points z, computed from logarithms against underflow."""

    symmetric = False

    @abc.abstractmethod
    def _logarithms(self, x: Array, z: Array) -> Array:
        """Compute the logarithms of the similarities, before the rows are divided by their sums."""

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
        return pairwise_squared_distances(x, z, -1.0 / float(self.gamma) / float(self.gamma))


@dataclasses.dataclass(frozen=True)
class T(RowNormalisedKernel):
    """k(x, z) = 1 / (1 + |x - z|^2), divided by its sum over z. Asymmetric; rows sum to 1."""

    def _logarithms(self, x: Array, z: Array) -> Array:
        return np.asarray(-np.log1p(pairwise_squared_distances(x, z, 1.0)))


@dataclasses.dataclass(frozen=True)
class UserKernel(Kernel):
    """A user's function of two matrices of points, or of two points, as a kernel."""

    function: Callable[..., Any]
    symmetric = False

    def __post_init__(self) -> None:
        if not callable(self.function):
            raise SolverError(f"a kernel must be a function, such as RBF(gamma=0.5), not {self.function!r}")

    def __str__(self) -> str:
        return str(getattr(self.function, "__name__", self.function))

    @property
    def _needs_a_width(self) -> bool:
        """Ask the function, which may be a subclass of a built-in kernel, or one of symsvd's given to an export."""
        return bool(getattr(self.function, "_needs_a_width", False))

    def scaled_to(self: Any, points: Any) -> Kernel:
        if self._needs_a_width:
            return UserKernel(self.function.scaled_to(points))
        return cast(Kernel, self)

    def _evaluate(self, x: Array, z: Array) -> Array:
        return call_user_kernel(self.function, x, z)


_BUILT_IN = (Linear, Polynomial, RBF, Exponential, Cosine, SNE, T)


def as_kernel(f: Callable[..., Any] | str) -> Kernel:
    """Make a kernel from its name, from f(X, Z) -> matrix or from f(x, z) -> number.

    Trial calls on the data tell the two kinds of function apart.
    """
    if isinstance(f, str):
        return parse_kernel(f)
    if isinstance(f, type) and issubclass(f, Kernel):
        raise SolverError(f"the kernel is a class; write {f.__name__}()")
    # Solvers go round `__call__`, so a subclass that overrides it is a function like any other.
    if isinstance(f, Kernel) and type(f).__call__ is Kernel.__call__:
        return f
    return UserKernel(f)


def parse_kernel(text: str) -> Kernel:
    """Read a kernel that is written as "linear", "rbf:gamma=0.5" or "polynomial:degree=3,coef0=1"."""
    kinds: dict[str, Any] = {kind.__name__.lower(): kind for kind in _BUILT_IN}
    kinds["poly"] = Polynomial
    name, _, listed = (part.strip() for part in text.partition(":"))
    kind = kinds.get(name.lower())
    if kind is None:
        raise SolverError(f"unknown kernel {name!r}; the kernels are {', '.join(kinds)}")
    parameters = [field.name for field in dataclasses.fields(kind)]
    settings = listed.split(",") if listed else []
    values: dict[str, float | str] = {}
    for setting in settings:
        parameter, _, written = (part.strip() for part in setting.partition("="))
        if parameter not in parameters:
            usage = ", ".join(f"{known}=NUMBER" for known in parameters) or "none"
            raise SolverError(f"the kernel {name} has no parameter {parameter!r}; it takes {usage}")
        if parameter in values:
            raise SolverError(f"the kernel {name} is given {parameter} twice")
        values[parameter] = _parse_kernel_parameter(name, parameter, written)
    return as_kernel(kind(**values))


def _parse_kernel_parameter(kernel_name: str, parameter: str, written: str) -> float | str:
    if parameter == "gamma" and written == "scale":
        return written
    try:
        value = float(written)
    except ValueError:
        raise SolverError(f"{parameter} of the kernel {kernel_name} must be a number, not {written!r}") from None
    if parameter == "degree" and value.is_integer():
        return int(value)
    return value


def any_sparse(*points: Any) -> bool:
    return any(map(scipy.sparse.issparse, points))


def _are_equal_points(x: Any, z: Any) -> bool:
    if x.shape != z.shape or any_sparse(x) != any_sparse(z):
        return False
    return not (x != z).sum()


def point_rows(points: Any, name: str) -> Array:
    """View dense points as a matrix with a row for each. A vector holds points of one dimension."""
    array = real_array(points, name)
    if array.ndim not in (1, 2) or not array.size:
        raise SolverError(f"{name} must hold points as rows, but has shape {array.shape}")
    return array[:, None] if array.ndim == 1 else array


def finite_points(points: Any, name: str, kernel: Kernel | None = None) -> Any:
    """Convert points to rows of floats, and refuse NaN and infinity.

    Sparse points stay sparse for a built-in kernel, unless they are few enough to be quicker written out.
    """
    if scipy.sparse.issparse(points):
        factor = SparseFactor(points, name)
        most_entries = max(_MOST_ENTRIES_OF_FEW_POINTS, _MOST_ENTRIES_PER_STORED * factor.compressed.nnz)
        if type(kernel) in _BUILT_IN and math.prod(factor.shape) > most_entries:
            return factor.compressed
        points = chain_operator(factor).dense()
    return require_finite(point_rows(points, name).astype(float, copy=False), name)


def require_same_dimension(x: Array | MatrixFactor, z: Array | MatrixFactor) -> None:
    if x.shape[1] != z.shape[1]:
        raise SolverError(f"a kernel needs points of one dimension, not {x.shape[1]} and {z.shape[1]}")
