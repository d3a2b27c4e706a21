"""Kronecker products, and a matrix as the stack of its columns."""

from __future__ import annotations

from collections.abc import Iterator
from functools import partial, reduce
from itertools import combinations_with_replacement, pairwise
from typing import TYPE_CHECKING

from symsvd import _limits
from symsvd._checker.algebra import Kind, Letter, Poly, Word, identity, product, scalars, total, word_poly
from symsvd._checker.spaces import ONE, Shape, Space
from symsvd._model import polynomials as polys
from symsvd._model.bounded_expansion import LimitRefusal
from symsvd._model.functions.assembly import COMPONENT, Part
from symsvd._model.functions.base import Arithmetic, Entries, Function, Law
from symsvd._syntax.grammar.sizes import is_too_large
from symsvd._syntax.printer import ATOM, POWER, Piece, Printer
from symsvd._syntax.tree import Node, giving_way

if TYPE_CHECKING:
    from symsvd._model.scope import Scope


def _product_space(first: Space, second: Space) -> Space:
    space = first.times(second)
    if is_too_large(space):
        raise LimitRefusal(f"the size of this product passes the limit of {_limits.SIZE:,}, or is too long")
    return space


class Kron(Part):
    name, arity = "kron", (2, 1000)

    def of(self, scope: Scope, *arguments: Poly) -> Poly:
        return reduce(partial(self._of_two, scope), arguments)

    def _of_two(self, scope: Scope, first: Poly, second: Poly) -> Poly:
        if first.is_scalar or second.is_scalar:
            return scope.work.multiply(first, second)
        shape = _product_space(first.rows, second.rows), _product_space(first.cols, second.cols)
        scope.work.spend(20 * len(first.terms) * len(second.terms))
        products = (
            scalars(atoms, c)
            * scalars(more, d)
            * self._letter(scope, word_poly(a, first.rows), word_poly(b, second.rows), shape)
            for (atoms, a), c in first.terms.items()
            for (more, b), d in second.terms.items()
        )
        return total(shape, products)

    def _letter(self, scope: Scope, first: Poly, second: Poly, shape: Shape) -> Poly:
        if first.cols == second.rows == ONE:
            return first * second
        if first.rows == second.cols == ONE:
            return second * first
        if first == identity(first.rows) and second == identity(second.rows):
            return identity(shape[0])
        if shape[0] == ONE or (shape[1] != ONE and (str(first.T), str(second.T)) < (str(first), str(second))):
            return self._letter(scope, first.T, second.T, (shape[1], shape[0])).T
        kind = Kind.SYMMETRIC if (first, second) == (first.T, second.T) else Kind.GENERAL
        return self.make(scope, (first, second), (shape, kind))

    def factors(self, x: Letter) -> list[Poly]:
        return [own.T if x.transposed else own for own in x.arguments]

    def parts(self, letters: list[Letter]) -> list[Letter]:
        return [x for x in self.among(letters) if x.cols == ONE]

    def layout(self, x: Letter) -> tuple[str | Space, ...]:
        return self.name, *(argument.rows for argument in x.arguments)

    def rows(self, scope: Scope, x: Letter) -> list[Poly]:
        a, b = ([unit.T * part for unit in COMPONENT.basis(scope, part.rows)] for part in x.arguments)
        return [first * second for first in a for second in b]

    def laws(self, scope: Scope, letters: list[Letter]) -> Iterator[Law]:
        for first, second in combinations_with_replacement(self.parts(letters), 2):
            if self.layout(first) == self.layout(second):
                (a, b), (c, d) = first.arguments, second.arguments
                yield Law("the mixed-product rule", product(first.T, second), (a.T * c) * (b.T * d))

    def value(self, arithmetic: Arithmetic, *arguments: Entries) -> Entries:
        def of_two(left: Entries, right: Entries) -> Entries:
            pairs = arithmetic.times(left.reshape(-1, 1), right.reshape(1, -1)).reshape(*left.shape, *right.shape)
            return pairs.swapaxes(1, 2).reshape(len(left) * len(right), -1)

        return reduce(of_two, arguments)

    def latex(self, printer: Printer, arguments: tuple[Node, ...]) -> Piece:
        return printer.bracketed(r" \otimes ".join(printer.at_least(part, POWER) for part in arguments), "()"), ATOM


class Vec(Function):
    name = giving_way("vec")

    def of(self, scope: Scope, *arguments: Poly) -> Poly:
        [matrix] = arguments
        if ONE in matrix.shape:
            return matrix if matrix.cols == ONE else matrix.T
        shape, parts = (_product_space(*matrix.shape), ONE), []
        for (atoms, word), c in matrix.terms.items():
            if cut := next((at for at, x in enumerate(word) if x.rows == ONE), None):
                parts.append(scalars(atoms, c) * KRON.of(scope, product(*word[cut:]).T, product(*word[:cut])))
            else:
                parts.append(
                    scalars(atoms, c) * self.make(scope, (word_poly(word, matrix.rows),), (shape, Kind.GENERAL))
                )
        return total(shape, parts)

    def value(self, arithmetic: Arithmetic, *arguments: Entries) -> Entries:
        return arguments[0].T.reshape(-1, 1)

    def array_code(self, x: Letter, *arguments: str) -> str:
        return f"ops.vec({arguments[0]})"


KRON, VEC = Kron(), Vec()


def with_factors_multiplied(scope: Scope, poly: Poly) -> Poly:
    """Products of Kronecker products and stacked matrices, worked out factor by factor wherever the sizes match."""
    letters = poly.letters()
    if not (VEC.among(letters) or any(x.cols != ONE for x in KRON.among(letters))):
        return poly
    return by_mixed_products(scope, poly)


def by_mixed_products(scope: Scope, poly: Poly) -> Poly:
    parts = []
    for (atoms, word), coefficient in poly.terms.items():
        part = _multiplied(scope, word, poly.rows).scaled(coefficient)
        for atom, n in atoms:
            part = part * (polys.power(_traced(scope, atom), n) if n > 0 else polys.atom_power(atom, n))
        parts.append(part)
    return total(poly.shape, parts)


def _traced(scope: Scope, atom: Word) -> Poly:
    value = _multiplied(scope, atom, atom[0].rows)
    x = polys.as_letter(value)
    if x and KRON.gave(x) and all(own.rows == own.cols for own in x.arguments):
        return x.arguments[0].trace() * x.arguments[1].trace()
    return value.trace()


def _multiplied(scope: Scope, word: Word, space: Space) -> Poly:
    for at, (first, second) in enumerate(pairwise(word)):
        if (joined := _joined(scope, first, second)) is not None:
            scope.work.spend(len(word))
            whole = word_poly(word[:at], space) * joined * word_poly(word[at + 2 :], second.cols)
            return with_factors_multiplied(scope, whole)
    return word_poly(word, space)


def _joined(scope: Scope, first: Letter, second: Letter) -> Poly | None:
    if first.cols == ONE:
        return None
    if KRON.gave(first) and KRON.gave(second):
        (a, b), (c, d) = KRON.factors(first), KRON.factors(second)
        return KRON.of(scope, a * c, b * d) if (a.cols, b.cols) == (c.rows, d.rows) else None
    if KRON.gave(first) and VEC.gave(second):
        (a, b), [matrix] = KRON.factors(first), second.arguments
        return VEC.of(scope, b * matrix * a.T) if (b.cols, a.cols) == matrix.shape else None
    if VEC.gave(first) and VEC.gave(second):
        [left], [right] = first.arguments, second.arguments
        return (left.T * right).trace() if left.shape == right.shape else None
    flipped = _joined(scope, second.T, first.T) if VEC.gave(first) and KRON.gave(second) else None
    return None if flipped is None else flipped.T
