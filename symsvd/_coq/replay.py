"""A certificate's steps as facts in Coq."""

from __future__ import annotations

from collections.abc import Callable, Iterator
from contextlib import suppress
from functools import reduce
from typing import NamedTuple

from symsvd._checker import certificate, order
from symsvd._checker.algebra import Poly, identity
from symsvd._checker.certificate import Fact
from symsvd._checker.members import members_of
from symsvd._checker.order import Order
from symsvd._checker.spaces import ONE, Space
from symsvd._coq.expressions import Expressions
from symsvd._coq.formulas import (
    Add,
    Axis,
    Formula,
    Index,
    Known,
    Mul,
    NotExported,
    Opp,
    Sign,
    Square,
    added,
    delta,
    free_in,
    minus,
    multiplied,
    sign_of,
    summed,
)
from symsvd._coq.letters import Matrix, binder_of
from symsvd._coq.script import NoReason, Script
from symsvd._coq.signs import best_reason, reason_for, shown
from symsvd._coq.tables import Tables
from symsvd._coq.terms import SCALAR, Place
from symsvd._model.functions.entries import indices_of

SIGNS = {Order.EQUAL: Sign.ZERO, Order.AT_LEAST: Sign.NOT_NEGATIVE, Order.GREATER: Sign.POSITIVE}
Vector = Callable[[Axis], Formula]
# Gives that a hypothesis's quadratic form is not negative at a vector.
Form = Callable[[Vector], Known]


class _Proved(NamedTuple):
    """A fact in Coq, with what each of its indices is in the checker's."""

    known: Known
    place: Place
    axes: list[Axis]


class Replay:
    def __init__(self, script: Script, tables: Tables, expressions: Expressions, forms: list[Form]) -> None:
        self._script, self._tables, self._forms = script, tables, forms
        self._scope, self._letters = expressions.scope, expressions.letters
        self._proved: dict[Fact, _Proved] = {}

    def conclusion(self, claim: Fact) -> Known:
        # In this order no step waits on a long chain of others.
        for fact in (own for own in claim.support() if own.order in SIGNS):
            self._of(fact)
        return self._of(claim).known

    def _place(self, poly: Poly) -> dict[tuple[str, Space], Index]:
        keys = [*map(binder_of, members_of(poly)), *((i, self._scope.space_of(i)) for i in indices_of(poly.letters()))]
        return {key: self._tables.index(key[1]) for key in sorted(keys)}

    def _of(self, fact: Fact) -> _Proved:
        if fact not in self._proved:
            place, axes = self._place(fact.poly), list(map(self._tables.axis, fact.poly.shape))
            indices = [*place.values(), *filter(None, axes)][::-1]
            formula = self._letters.matrix(fact.poly, place).entry(*axes)
            try:
                known = self._step(fact, place, axes, indices, formula)
            except KeyError:
                raise NotExported("a step of its proof has an index that its result does not") from None
            self._proved[fact] = _Proved(known, place, axes)
        return self._proved[fact]

    def _cited(self, fact: Fact, place: Place) -> Matrix:
        known, own, axes = self._of(fact)

        def entry(*at: Axis) -> Formula:
            names = {index: place[key] for key, index in own.items()}
            names |= {old: new for old, new in zip(axes, at, strict=True) if old and new}
            return known.at([names[index] for index in known.indices])

        return Matrix(fact.poly.shape, entry)

    def _step(self, fact: Fact, place: Place, axes: list[Axis], indices: list[Index], formula: Formula) -> Known:
        script, sign = self._script, SIGNS[fact.order]
        if fact.terms is None:
            self._tables.settle()
            try:
                return shown(script, sign, indices, formula)
            except NoReason:
                raise NotExported(f"it rests on {fact.name}, which has no proof in the Coq library") from None
        if fact.between:
            halves = zip((formula, Opp(formula)), fact.between, strict=True)
            both = [self._by(Sign.NOT_NEGATIVE, indices, own, self._cited(h, place).entry(*axes)) for own, h in halves]
            return script.by_lemma("by_both {} {}", sign, indices, formula, *both)
        if fact.squared:
            return self._by_its_norm(fact, place, axes, indices, formula)
        if not fact.of_squares:
            return self._cancelled(fact, place, indices, formula, self._sum(fact, place).entry(*axes))
        left, right = (self._letters.scalar(side, place) for side in (fact.left, fact.right))
        squares = minus(Mul(left, left), Mul(right, right))
        compared = self._cancelled(fact, place, indices, squares, self._sum(fact, place).entry(None, None))
        above = [shown(script, Sign.NOT_NEGATIVE, indices, own) for own in (left, right)[: 1 + (sign is Sign.ZERO)]]
        lemma = (
            "by_equal_squares {} {} {}" if sign is Sign.ZERO else f"@by_larger_square R _ _ _ _ {sign} isT {{}} {{}}"
        )
        sides = script.by_lemma(lemma, sign, indices, minus(left, right), *above, compared)
        return self._by(sign, indices, formula, sides.at())

    def _by(self, sign: Sign, indices: list[Index], formula: Formula, reason: Formula) -> Known:
        self._tables.settle()
        return self._script.by_reason(sign, indices, formula, reason)

    def _by_its_norm(self, fact: Fact, place: Place, axes: list[Axis], indices: list[Index], formula: Formula) -> Known:
        script, inner = self._script, [axis for axis in axes if axis]
        outer, square = indices[len(inner) :], Square(formula)
        known = self._cancelled(fact, place, outer, summed(inner, square), self._sum(fact, place).entry(None, None))
        for count, index in enumerate(inner, 1):
            outer, body = [index, *outer], summed(inner[count:], square)
            above = self._by(Sign.NOT_NEGATIVE, outer, body, body)
            known = script.by_lemma("by_terms {} {}", Sign.ZERO, outer, body, above, known)
        return script.by_lemma("by_square {}", Sign.ZERO, indices, formula, known)

    def _cancelled(self, fact: Fact, place: Place, indices: list[Index], formula: Formula, reason: Formula) -> Known:
        """The reason is for the formula times the step's factors, or its scale."""
        script, sign = self._script, SIGNS.get(fact.order, Sign.NOT_NEGATIVE)
        factors = [self._nonzero(own, place, indices) for own in fact.factors]
        for own in fact.scale:
            value = self._letters.scalar(own.poly, place)
            factors.append(self._by(Sign.POSITIVE, indices, value, self._piece(own, place).entry(None, None)))
        products = [formula]
        for factor in factors:
            products.append(Mul(factor.formula, products[-1]))
        known = self._by(sign, indices, products.pop(), reason)
        for factor in reversed(factors):
            lemma = "by_scaling {} {}" if fact.scale else "by_cancelling {} {}"
            known = script.by_lemma(lemma, sign, indices, products.pop(), factor, known)
        return known

    def _nonzero(self, factor: certificate.Factor, place: Place, indices: list[Index]) -> Known:
        value, cofactor = (self._letters.scalar(own, place) for own in factor)
        self._tables.settle()
        try:
            return shown(self._script, Sign.NOT_ZERO, indices, value)
        except NoReason:
            product = shown(self._script, Sign.NOT_ZERO, indices, Mul(value, cofactor))
            return self._script.by_lemma("by_factor {}", Sign.NOT_ZERO, indices, value, product)

    def _sum(self, fact: Fact, place: Place) -> Matrix:
        parts = [reduce(self._letters.times, (self._piece(own, place) for own in part)) for part in fact.parts]
        if fact.order is Order.GREATER:
            parts = [
                self._strengthened(own, order.value_of(part), place)
                for own, part in zip(parts, fact.parts, strict=True)
            ]
        return Matrix(fact.poly.shape, lambda *at: added(own.entry(*at) for own in (*parts, self.terms(fact, place))))

    def _strengthened(self, part: Matrix, value: Poly, place: Place) -> Matrix:
        """A square or a diagonal factor hides that the part is positive, where its value shows that."""

        def entry(row: Axis, col: Axis) -> Formula:
            reason, formula = part.entry(row, col), self._letters.matrix(value, place).entry(row, col)
            self._tables.settle()
            with suppress(NoReason):
                return reason if sign_of(reason) is Sign.POSITIVE else reason_for(self._script, Sign.POSITIVE, formula)
            return reason

        return Matrix(part.shape, entry)

    def terms(self, fact: Fact, place: Place | None = None) -> Matrix:
        """The multiples of equations in a step."""
        matrices = [self._term(term, place or {}) for term in fact.terms or ()]
        return Matrix(fact.poly.shape, lambda *at: added(own.entry(*at) for own in matrices))

    def _term(self, term: certificate.Term, outside: Place) -> Matrix:
        letters = self._letters

        def entry(row: Axis, col: Axis) -> Formula:
            bound = {binder_of(member): self._tables.index(member.last) for member in term.over}
            place = {**outside, **bound}
            cited = self._cited(
                term.fact, place | {binder_of(old): place[binder_of(new)] for old, new in term.renaming}
            )
            factors = (letters.matrix(term.left, place), cited.T if term.transposed else cited)
            inner = letters.times(letters.times(*factors), letters.matrix(term.right, place))
            if term.outer is None:
                return summed(bound.values(), inner.entry(row, col))
            return summed(bound.values(), Mul(letters.matrix(term.outer, place).entry(row, col), letters.trace(inner)))

        return Matrix(SCALAR, entry)

    def _piece(self, piece: order.Signed, place: Place) -> Matrix:
        """Its entries, each as a reason for not being negative."""
        value = piece.value()
        match piece:
            case order.Total(summand, over):
                bound = {binder_of(member): self._tables.index(member.last) for member in over}
                inside = self._piece(summand, {**place, **bound})
                return Matrix(value.shape, lambda *at: summed(bound.values(), inside.entry(*at)))
            case order.Pairing():
                return Matrix(SCALAR, lambda *_: self._pairing(piece, place))
            case order.Known(poly, Fact() as fact) if fact.order in SIGNS:
                cited = self._cited(fact, place)
                if poly in (fact.poly, fact.poly.T):
                    return cited if poly == fact.poly else cited.T
                return Matrix(value.shape, lambda row, col: Mul(delta(row, col), cited.entry(row, None)))
            case order.Known(poly, None):
                matrix = self._letters.matrix(poly, place)
                if poly.is_diagonal:
                    return Matrix(value.shape, lambda a, b: multiplied([delta(a, b), self._sign(matrix.entry(a, a))]))
                return Matrix(value.shape, lambda *at: self._sign(matrix.entry(*at)))
        # What is left is not negative as a form, and so in its entries where it is diagonal.
        return Matrix(value.shape, lambda a, b: Mul(delta(a, b), self._form(piece, place, lambda c: delta(c, a))))

    def _sign(self, formula: Formula) -> Formula:
        self._tables.settle()
        return best_reason(self._script, formula)

    def _pairing(self, pairing: order.Pairing, place: Place) -> Formula:
        left, right = pairing
        row, col = map(self._tables.axis, right.poly.shape)
        if right.poly.is_diagonal:
            weight = self._diagonal(right, place, row)
            return summed([row], Mul(weight, self._form(left, place, lambda c: delta(c, row))))
        if isinstance(left, order.Square) and left.weight.poly.is_diagonal:
            line, root = self._tables.axis(left.root.rows), self._letters.matrix(left.root, place)
            weight = self._diagonal(left.weight, place, line)
            return summed([line], Mul(weight, self._form(right, place, lambda c: root.entry(line, c))))
        if any(isinstance(own, order.Square) or (own.fact and own.fact.order not in SIGNS) for own in pairing):
            raise NotExported("it takes the trace of a product of semidefinite matrices")
        return summed([row, col], multiplied(self._piece(own, place).entry(row, col) for own in pairing))

    def _diagonal(self, piece: order.Known, place: Place, index: Axis) -> Formula:
        if piece.fact and piece.fact.order not in SIGNS:
            return self._form(piece, place, lambda c: delta(c, index))
        matrix = self._letters.matrix(piece.poly, place)
        if piece.fact is None:
            return self._sign(matrix.entry(index, index))
        return self._cited(piece.fact, place).entry(index, index if piece.poly == piece.fact.poly else None)

    def _form(self, piece: order.Signed, place: Place, vector: Vector) -> Formula:
        """The piece's quadratic form at the vector, as a reason for not being negative."""
        if isinstance(piece, order.Square):
            root = self._letters.matrix(piece.root, place)
            image = self._letters.times(root, Matrix((piece.root.cols, ONE), lambda a, _: vector(a)))
            if piece.root.is_scalar:
                image = self._letters.times(root, Matrix((piece.weight.poly.rows, ONE), lambda a, _: vector(a)))
            return self._form(piece.weight, place, lambda a: image.entry(a, None))
        if isinstance(piece, order.Known) and piece.fact and piece.fact.order not in SIGNS:
            return self.form_of(piece.fact, place, vector).at()
        if not piece.value().is_diagonal:
            raise NoReason
        index = self._tables.axis(piece.value().rows)
        if isinstance(piece, order.Known):
            return summed([index], Mul(self._diagonal(piece, place, index), Square(vector(index))))
        return summed([index], Mul(self._piece(piece, place).entry(index, index), Square(vector(index))))

    def form_of(self, fact: Fact, place: Place, vector: Vector) -> Known:
        """That the form of a semidefinite fact is not negative at the vector."""

        def at_the_vector(matrix: Matrix) -> Formula:
            row, col = map(self._tables.axis, fact.poly.shape)
            return summed([row, col], multiplied([vector(row), matrix.entry(row, col), vector(col)]))

        formula = at_the_vector(self._letters.matrix(fact.poly, place))
        if fact.terms is None:
            for form in self._forms:
                self._script.keep(form(vector))
            self._tables.settle()
            if fact.poly.is_diagonal:
                index = self._tables.axis(fact.poly.rows)
                weight = self._sign(self._letters.matrix(fact.poly, place).entry(index, index))
                reason = summed([index], Mul(weight, Square(vector(index))))
            else:
                reason = reason_for(self._script, Sign.NOT_NEGATIVE, formula)
            return self._by(Sign.NOT_NEGATIVE, list(free_in(Add(formula, reason))), formula, reason)
        parts = (multiplied(self._form_factors(part, place, vector)) for part in fact.parts)
        reason = added([*parts, at_the_vector(self.terms(fact, place))])
        return self._cancelled(fact, place, list(free_in(Add(formula, reason))), formula, reason)

    def _form_factors(self, part: order.Summand, place: Place, vector: Vector) -> Iterator[Formula]:
        matrices = [own for own in part if not own.value().is_scalar]
        yield from (self._piece(own, place).entry(None, None) for own in part if own not in matrices)
        if len(matrices) > 1:
            index = self._tables.axis(matrices[0].value().rows)
            weights = (self._piece(own, place).entry(index, index) for own in matrices)
            yield summed([index], multiplied([*weights, Square(vector(index))]))
        else:
            yield self._form(matrices[0] if matrices else order.Known(identity(ONE)), place, vector)
