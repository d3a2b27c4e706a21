"""Turns a NumPy function into a tree, by calling it on values that record what is done to them."""

from __future__ import annotations

import math
from collections.abc import Callable, Collection, Iterator
from fractions import Fraction
from itertools import count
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


class Untraceable(Exception):
    pass


class NeedsSize(Untraceable):
    """The function looks at a size or a component, so it is not the same formula in every dimension."""


class Constants(NamedTuple):
    """The fixed arrays by name, and the names that a new one must leave to the user."""

    arrays: dict[str, Any]
    taken: Collection[str]

    def node_for(self, array: Any) -> Node:
        for name, known in self.arrays.items():
            for own, node in ((known, Name(name)), (known.T, tree.Transpose(Name(name)))):
                if np.array_equal(own, array):
                    return node
        name = next(own for n in count(len(self.arrays) + 1) if (own := f"P{n}") not in {*self.arrays, *self.taken})
        self.arrays[name] = array
        return Name(name)


class Traced(NDArrayOperatorsMixin):
    """A scalar, vector or matrix. `axes` names its spaces, and `constants` collects the arrays that it meets."""

    def __init__(self, node: Node, axes: tuple[Space, ...], constants: Constants) -> None:
        self.node, self.axes, self.constants = node, axes, constants
        self._outer_of: tuple[Node, Node] | None = None

    def _like(self, node: Node, *axes: Space) -> Traced:
        return Traced(node, axes, self.constants)

    def lift(self, value: Any) -> Traced:
        if isinstance(value, Traced):
            return value
        if isinstance(value, list | tuple) or (isinstance(value, np.ndarray) and value.dtype == object and value.ndim):
            items = [self.lift(item) for item in value]
            if not items or any(item.axes for item in items):
                raise Untraceable("a nested list")
            return self._concatenate(items)
        array = np.asarray(value)
        if array.ndim == 0 and array.dtype.kind in "iufO":
            return array.item() if isinstance(array.item(), Traced) else self._like(_number(float(array)))
        if array.ndim > 2 or array.dtype.kind not in "iuf":
            raise Untraceable(f"a value of type {type(value).__name__}")
        if array.ndim == 1 and len(array) <= 4:
            return self.lift(list(array))
        # A fixed array is read as any matrix of its shape, so what is proved holds for it too.
        return self._like(self.constants.node_for(array), *map(Space.of_number, array.shape))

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
        return self._like(tree.Transpose(self.node), *self.axes[::-1]) if self.ndim == 2 else self

    def __len__(self) -> int:
        if not self.axes:
            raise TypeError("a scalar has no length")
        return self.shape[0]

    def __iter__(self) -> Iterator[Traced]:
        return (self[n] for n in range(len(self)))

    def __getitem__(self, position: Any) -> Traced:
        if self.ndim != 1 or not isinstance(position, int | np.integer | slice):
            raise Untraceable("this kind of subscript")
        picked = range(len(self))[position]
        if isinstance(picked, range):
            return self.lift([self[n] for n in picked])
        return self._like(self.node if len(self) == 1 else tree.Component(self.node, picked + 1))

    def __bool__(self) -> bool:
        raise Untraceable("a branch on a value")

    def __float__(self) -> float:
        raise Untraceable("a conversion to a number (use NumPy's functions, not those of math)")

    def __getattr__(self, name: str) -> Callable[..., Traced]:
        # NumPy calls these as methods on the entries of an array of objects.
        if name in ("exp", "sin", "cos", "tanh", "sqrt", "sum", "dot", "ravel", "flatten"):
            return lambda *others: getattr(np, "ravel" if name == "flatten" else name)(self, *others)
        raise AttributeError(name)

    def reshape(self, *shape: Any) -> Traced:
        if shape not in ((-1,), ((-1,),)):
            raise Untraceable("reshape")
        return self._flattened()

    def __array_ufunc__(self, ufunc: Any, method: str, *inputs: Any, **options: Any) -> Traced:
        name = ufunc.__name__
        if method != "__call__" or options:
            raise Untraceable(f"{name} with options, or in place")
        if name in ("power", "square", "sqrt"):
            return self.lift(inputs[0])._power({"square": 2, "sqrt": 0.5}.get(name) or inputs[1])
        if name == "maximum" and any(np.isscalar(own) and own == 0 for own in inputs):
            return self._like(Call("relu", (self.node,)), *self.axes)
        a, *others = map(self.lift, inputs)
        if isinstance(BUILTINS.get(name), Elementwise):
            return a._like(Call(name, (a.node,)), *a.axes)
        if name in ("negative", "positive"):
            return a._like(tree.plus([(-1 if name == "negative" else 1, a.node)]), *a.axes)
        if name in ("add", "subtract"):
            return a._add(others[0], 1 if name == "add" else -1)
        if name == "divide" and not others[0].axes:
            return a._like(tree.Quotient(a.node, others[0].node), *a.axes)
        if name in ("multiply", "matmul"):
            return a._multiply(others[0]) if name == "multiply" else a._dot(others[0])
        raise Untraceable(f"numpy.{name}")

    def __array_function__(self, function: Any, types: Any, inputs: tuple[Any, ...], options: Any) -> Traced:
        name = function.__name__
        if options:
            raise Untraceable(f"numpy.{name} with options")
        if name in ("concatenate", "hstack", "append") and len(inputs) == 1 + (name == "append"):
            return self._concatenate([self.lift(part) for part in (inputs if name == "append" else inputs[0])])
        a, *others = map(self.lift, inputs)
        match name, a.ndim, [other.ndim for other in others]:
            case ("dot", 1 | 2, [1 | 2]) | ("inner", 1, [1]):
                return a._dot(others[0])
            case "kron", 1, [1]:
                return a._like(Call("kron", (a.node, others[0].node)), a.axes[0].times(others[0].axes[0]))
            case "outer", 1, [1]:
                outer = a._like(tree.Product((a.node, tree.Transpose(others[0].node))), *a.axes, *others[0].axes)
                outer._outer_of = a.node, others[0].node
                return outer
            case "ravel", _, []:
                return a._flattened()
            case "sum", 1, []:
                return a._like(_ones(a.axes[0]), *a.axes)._dot(a)
            case "norm", 1 | 2, []:
                return a._like(Call("norm", (a.node,)))
            case "inv" | "pinv", 2, []:
                return a._like(Call(name, (a.node,)), *a.axes[::-1])
        raise Untraceable(f"numpy.{name}")

    def _flattened(self) -> Traced:
        if self.ndim < 2:
            return self._like(self.node, *(self.axes or (ONE,)))
        if self._outer_of:
            return self._like(Call("kron", self._outer_of), Space.times(*self.axes))
        raise Untraceable("flattening a matrix")

    def _concatenate(self, parts: list[Traced]) -> Traced:
        if any(part.ndim > 1 for part in parts):
            raise Untraceable("joining matrices")
        nodes = tuple(part.node for part in parts)
        space = direct_sum(*((*part.axes, ONE)[0] for part in parts))
        return self._like(
            nodes[0]
            if len(nodes) == 1
            else Call("concat", nodes)
            if any(p.axes for p in parts)
            else tree.Vector(nodes),
            space,
        )

    def _add(self, other: Traced, sign: int) -> Traced:
        axes = self.axes or other.axes
        if self.axes != other.axes and (len(axes) == 2 or (self.axes and other.axes)):
            raise NeedsSize("broadcasting")
        first, second = (
            own.node if own.axes == axes else tree.Product((own.node, _ones(axes[0]))) for own in (self, other)
        )
        return self._like(tree.Add(((1, first), (sign, second))), *axes)

    def _multiply(self, other: Traced) -> Traced:
        if not (self.axes and other.axes):
            return self._like(tree.Product((self.node, other.node)), *(self.axes or other.axes))
        if self.axes != other.axes or self.ndim == 2:
            raise NeedsSize("broadcasting, or an entrywise product of matrices")
        return self._like(tree.Product((Call("diag", (self.node,)), other.node)), *self.axes)

    def _dot(self, other: Traced) -> Traced:
        if not (self.axes and other.axes) or self.axes[-1] != other.axes[0]:
            raise NeedsSize("a product whose sizes do not match")
        if self.ndim == 1 and other.ndim == 2:
            return other.T._dot(self)
        left = tree.Transpose(self.node) if self.ndim == 1 else self.node
        return self._like(tree.Product((left, other.node)), *self.axes[:-1], *other.axes[1:])

    def _power(self, exponent: Any) -> Traced:
        if not isinstance(exponent, Real) or (power := Fraction(float(exponent))).denominator > 2 or abs(power) > 16:
            raise Untraceable("this exponent")
        if not self.axes:
            return self._like(tree.Power(self.node, power))
        if power.denominator > 1 or power < 1:
            raise Untraceable("an entrywise root or division")
        return self if power == 1 else self._multiply(self._power(int(power) - 1))


def _ones(space: Space) -> Node:
    return ONES.call(space)


def _number(value: float) -> Node:
    """A float within rounding of a small fraction, or of the root of one, is read as that."""
    if not math.isfinite(value):
        raise Untraceable("a number that is not finite")
    size, node = abs(value), tree.Number(Fraction(repr(abs(value))))
    for power in (1, 2):
        guess = Fraction(size**power).limit_denominator(1000) if size < 1e6 else Fraction(0)
        if guess and math.isclose(float(guess) ** (1 / power), size, rel_tol=5e-16):
            whole = tree.Number(Fraction(guess.numerator))
            own = whole if guess.denominator == 1 else tree.Quotient(whole, tree.Number(Fraction(guess.denominator)))
            return tree.plus([(1 if value > 0 else -1, own if power == 1 else Call("sqrt", (own,)))])
    return tree.plus([(1 if value >= 0 else -1, node)])
