"""Turns a NumPy function into a tree, by calling it on values that record what is done to them."""

from __future__ import annotations

import math
from collections.abc import Callable, Collection, Iterator
from fractions import Fraction
from numbers import Real
from typing import Any, NamedTuple

import numpy as np
from numpy.lib.mixins import NDArrayOperatorsMixin

from symsvd._checker.spaces import ONE, Space, direct_sum
from symsvd._model.functions import BUILTINS
from symsvd._model.functions.elementwise import Elementwise
from symsvd._model.functions.matrices import ONES
from symsvd._syntax import tree
from symsvd._syntax.tree import Call, Name, Node

# A fixed vector of up to this length is written entry by entry. A longer one gets a name.
_LONGEST_LITERAL_VECTOR = 4
_LARGEST_EXPONENT = 16
# A float below the first of these is taken for a fraction, or the root of one, if it is that to within rounding.
_LARGEST_GUESSED_NUMBER = 1e6
_LARGEST_GUESSED_DENOMINATOR = 1000
_ROUNDING = 5e-16
# The NumPy function behind each method of a traced value. NumPy calls these on the entries of an array of objects.
_METHODS: dict[str, Callable[..., Any]] = {
    "exp": np.exp,
    "sin": np.sin,
    "cos": np.cos,
    "tanh": np.tanh,
    "sqrt": np.sqrt,
    "sum": np.sum,
    "dot": np.dot,
    "ravel": np.ravel,
    "flatten": np.ravel,
}


class Untraceable(Exception):
    """The function does something that no formula says. The message completes "Not traced, because of"."""


class NeedsSize(Untraceable):
    """The function looks at a size or a component, so it is not the same formula in every dimension."""


class FixedArrays(NamedTuple):
    """The arrays of numbers that the traced functions use, and the user's names, which a new array must not take."""

    by_name: dict[str, Any]
    reserved_names: Collection[str]

    def node_for(self, array: Any) -> Node:
        """Refer to a known array or to its transpose, or else record the array under a new name such as P1."""
        for name, known in self.by_name.items():
            if np.array_equal(known, array):
                return Name(name)
            if np.array_equal(known.T, array):
                return tree.Transpose(Name(name))
        number = len(self.by_name) + 1
        while f"P{number}" in self.by_name or f"P{number}" in self.reserved_names:
            number += 1
        self.by_name[f"P{number}"] = array
        return Name(f"P{number}")


class Traced(NDArrayOperatorsMixin):
    """A scalar, vector or matrix that acts like a NumPy array, and holds the formula `node` in place of numbers.

    `axes` has the size of each of its axes. `fixed_arrays` collects the arrays of numbers that it meets.
    """

    def __init__(self, node: Node, axes: tuple[Space, ...], fixed_arrays: FixedArrays) -> None:
        self.node = node
        self.axes = axes
        self.fixed_arrays = fixed_arrays
        # The two vectors, if it is their outer product. Only such a matrix can be flattened.
        self._outer_factors: tuple[Node, Node] | None = None

    @property
    def rows(self) -> Space:
        """The size of its first axis, which is 1 for a scalar."""
        return self.axes[0] if self.axes else ONE

    def lift(self, value: Any) -> Traced:
        """Turn a number, an array, or a list of numbers and traced scalars, into a traced value."""
        if isinstance(value, Traced):
            return value
        is_array_of_objects = isinstance(value, np.ndarray) and value.dtype == object and value.ndim > 0
        if isinstance(value, list | tuple) or is_array_of_objects:
            entries = [self.lift(entry) for entry in value]
            if not entries or any(entry.axes for entry in entries):
                raise Untraceable("a nested list")
            return self._concatenate(entries)
        array = np.asarray(value)
        if array.ndim == 0 and array.dtype.kind in "iufO":
            scalar = array.item()
            return scalar if isinstance(scalar, Traced) else self._new(_number_node(float(array)))
        if array.ndim > 2 or array.dtype.kind not in "iuf":
            raise Untraceable(f"a value of type {type(value).__name__}")
        if array.ndim == 1 and len(array) <= _LONGEST_LITERAL_VECTOR:
            return self.lift(list(array))
        # A fixed array is read as any matrix of its shape, so what is proved holds for it too.
        return self._new(self.fixed_arrays.node_for(array), *map(Space.of_number, array.shape))

    def _new(self, node: Node, *axes: Space) -> Traced:
        """Make another value of the same tracing."""
        return Traced(node, axes, self.fixed_arrays)

    # The members of a NumPy array.

    @property
    def ndim(self) -> int:
        return len(self.axes)

    @property
    def shape(self) -> tuple[int, ...]:
        if not all(axis.is_number for axis in self.axes):
            raise NeedsSize("the size of a point")
        return tuple(map(int, self.axes))

    @property
    def size(self) -> int:
        return math.prod(self.shape)

    @property
    def T(self) -> Traced:
        return self._new(tree.Transpose(self.node), *reversed(self.axes)) if self.ndim == 2 else self

    def __len__(self) -> int:
        if not self.axes:
            raise TypeError("a scalar has no length")
        return self.shape[0]

    def __iter__(self) -> Iterator[Traced]:
        return (self[position] for position in range(len(self)))

    def __getitem__(self, subscript: Any) -> Traced:
        if self.ndim != 1 or not isinstance(subscript, int | np.integer | slice):
            raise Untraceable("this kind of subscript")
        picked = range(len(self))[subscript]
        if isinstance(picked, range):
            return self.lift([self[position] for position in picked])
        return self._new(self.node if len(self) == 1 else tree.Component(self.node, picked + 1))

    def __bool__(self) -> bool:
        raise Untraceable("a branch on a value")

    def __float__(self) -> float:
        raise Untraceable("a conversion to a number (use NumPy's functions, not those of math)")

    def __getattr__(self, name: str) -> Callable[..., Traced]:
        """Turn a method such as `x.exp()` into the NumPy function, which is then traced."""
        if name not in _METHODS:
            raise AttributeError(name)
        return lambda *arguments: _METHODS[name](self, *arguments)

    def reshape(self, *shape: Any) -> Traced:
        """Flatten the value. No other reshaping can be traced."""
        if shape not in ((-1,), ((-1,),)):
            raise Untraceable("reshape")
        return self._flatten()

    # NumPy hands its functions to these two methods whenever an argument is traced.

    def __array_ufunc__(self, ufunc: Any, method: str, *inputs: Any, **options: Any) -> Traced:
        """Record an operator or an entrywise function."""
        name = ufunc.__name__
        if method != "__call__" or options:
            raise Untraceable(f"{name} with options, or in place")
        match name:
            case "power":
                return self.lift(inputs[0])._power(inputs[1])
            case "square":
                return self.lift(inputs[0])._power(2)
            case "sqrt":
                return self.lift(inputs[0])._power(0.5)
            case "maximum" if any(np.isscalar(operand) and operand == 0 for operand in inputs):
                return self._new(Call("relu", (self.node,)), *self.axes)
        first, *rest = map(self.lift, inputs)
        if isinstance(BUILTINS.get(name), Elementwise):
            return self._new(Call(name, (first.node,)), *first.axes)
        match name, rest:
            case "positive", []:
                return self._new(tree.plus([(1, first.node)]), *first.axes)
            case "negative", []:
                return self._new(tree.plus([(-1, first.node)]), *first.axes)
            case "add", [second]:
                return first._add(second, sign=1)
            case "subtract", [second]:
                return first._add(second, sign=-1)
            case "multiply", [second]:
                return first._multiply(second)
            case "matmul", [second]:
                return first._dot(second)
            case "divide", [divisor] if not divisor.axes:
                return self._new(tree.Quotient(first.node, divisor.node), *first.axes)
        raise Untraceable(f"numpy.{name}")

    def __array_function__(self, function: Any, types: Any, inputs: tuple[Any, ...], options: Any) -> Traced:
        """Record a function of whole arrays."""
        name = function.__name__
        if options:
            raise Untraceable(f"numpy.{name} with options")
        if name in ("concatenate", "hstack") and len(inputs) == 1:
            return self._concatenate([self.lift(part) for part in inputs[0]])
        if name == "append" and len(inputs) == 2:
            return self._concatenate([self.lift(part) for part in inputs])
        operands = [self.lift(operand) for operand in inputs]
        first, last = operands[0], operands[-1]
        match name, [operand.ndim for operand in operands]:
            case ("dot", [1 | 2, 1 | 2]) | ("inner", [1, 1]):
                return first._dot(last)
            case "kron", [1, 1]:
                return self._new(Call("kron", (first.node, last.node)), first.rows.times(last.rows))
            case "outer", [1, 1]:
                return first._outer(last)
            case "ravel", [_]:
                return first._flatten()
            case "sum", [1]:
                return self._new(ONES.call(first.rows), first.rows)._dot(first)
            case "norm", [1 | 2]:
                return self._new(Call("norm", (first.node,)))
            case "inv" | "pinv", [2]:
                return self._new(Call(name, (first.node,)), *reversed(first.axes))
        raise Untraceable(f"numpy.{name}")

    # The operations.

    def _outer(self, right: Traced) -> Traced:
        product = self._new(tree.Product((self.node, tree.Transpose(right.node))), self.rows, right.rows)
        product._outer_factors = self.node, right.node
        return product

    def _flatten(self) -> Traced:
        """Make a vector of the value. Of matrices, only an outer product u v' can be flattened, to kron(u, v)."""
        if self.ndim < 2:
            return self._new(self.node, self.rows)
        if self._outer_factors:
            return self._new(Call("kron", self._outer_factors), Space.times(*self.axes))
        raise Untraceable("flattening a matrix")

    def _concatenate(self, parts: list[Traced]) -> Traced:
        """Join scalars and vectors into one vector."""
        if any(part.ndim > 1 for part in parts):
            raise Untraceable("joining matrices")
        nodes = tuple(part.node for part in parts)
        length = direct_sum(*(part.rows for part in parts))
        if len(nodes) == 1:
            return self._new(nodes[0], length)
        if any(part.axes for part in parts):
            return self._new(Call("concat", nodes), length)
        return self._new(tree.Vector(nodes), length)

    def _add(self, right: Traced, sign: int) -> Traced:
        """Add or subtract a value of the same shape. The only broadcasting is of a scalar along a vector."""
        axes = self.axes or right.axes
        is_scalar_and_vector = {self.ndim, right.ndim} == {0, 1}
        if self.axes != right.axes and not is_scalar_and_vector:
            raise NeedsSize("broadcasting")

        def broadcast(term: Traced) -> Node:
            return term.node if term.axes == axes else tree.Product((term.node, ONES.call(axes[0])))

        return self._new(tree.Add(((1, broadcast(self)), (sign, broadcast(right)))), *axes)

    def _multiply(self, right: Traced) -> Traced:
        """Multiply entry by entry, as `*` does."""
        if not self.axes or not right.axes:
            axes = self.axes or right.axes
            return self._new(tree.Product((self.node, right.node)), *axes)
        if self.axes != right.axes or self.ndim == 2:
            raise NeedsSize("broadcasting, or an entrywise product of matrices")
        return self._new(tree.Product((Call("diag", (self.node,)), right.node)), *self.axes)

    def _dot(self, right: Traced) -> Traced:
        """Multiply as `@` does. In a formula, every vector is a column."""
        if not self.axes or not right.axes or self.axes[-1] != right.axes[0]:
            raise NeedsSize("a product whose sizes do not match")
        if self.ndim == 1 and right.ndim == 2:
            return right.T._dot(self)
        left = tree.Transpose(self.node) if self.ndim == 1 else self.node
        return self._new(tree.Product((left, right.node)), *self.axes[:-1], *right.axes[1:])

    def _power(self, exponent: Any) -> Traced:
        """Raise a scalar to a multiple of 1/2, or each entry of a vector to a positive whole power."""
        if not isinstance(exponent, Real):
            raise Untraceable("this exponent")
        power = Fraction(float(exponent))
        if power.denominator > 2 or abs(power) > _LARGEST_EXPONENT:
            raise Untraceable("this exponent")
        if not self.axes:
            return self._new(tree.Power(self.node, power))
        if power.denominator > 1 or power < 1:
            raise Untraceable("an entrywise root or division")
        return self if power == 1 else self._multiply(self._power(int(power) - 1))


def _number_node(number: float) -> Node:
    if not math.isfinite(number):
        raise Untraceable("a number that is not finite")
    sign = 1 if number >= 0 else -1
    return tree.plus([(sign, _magnitude_node(abs(number)))])


def _magnitude_node(magnitude: float) -> Node:
    """Read a float as a small fraction, or as the root of one, if it is that to within rounding; or else as typed."""
    if 0 < magnitude < _LARGEST_GUESSED_NUMBER:
        fraction = Fraction(magnitude).limit_denominator(_LARGEST_GUESSED_DENOMINATOR)
        if math.isclose(float(fraction), magnitude, rel_tol=_ROUNDING):
            return _fraction_node(fraction)
        square = Fraction(magnitude**2).limit_denominator(_LARGEST_GUESSED_DENOMINATOR)
        if math.isclose(float(square) ** 0.5, magnitude, rel_tol=_ROUNDING):
            return Call("sqrt", (_fraction_node(square),))
    return tree.Number(Fraction(repr(magnitude)))


def _fraction_node(fraction: Fraction) -> Node:
    numerator = tree.Number(Fraction(fraction.numerator))
    if fraction.denominator == 1:
        return numerator
    return tree.Quotient(numerator, tree.Number(Fraction(fraction.denominator)))
