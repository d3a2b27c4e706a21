"""Writes the parts of an inequality's certificate as reasons, from which Coq can read their signs.

A step that proves an inequality has *parts*: summands whose signs are known. Each part is a product of *pieces*, which
`_checker/order.py` defines. A piece is not negative in its entries, or as a quadratic form. The Coq library knows only
signs of scalars, so a quadratic form is always taken at some vector. The *form* of `M` at `x` is `x' M x`.
"""

from __future__ import annotations

from collections.abc import Callable
from functools import partial, reduce

from symsvd._checker import order
from symsvd._checker.algebra import identity
from symsvd._checker.facts import Fact
from symsvd._checker.order import Order
from symsvd._checker.spaces import ONE
from symsvd._coq.binders import Bindings, member_binder
from symsvd._coq.errors import NoReason, NotExported
from symsvd._coq.formulas import Axis, CoqFact, Formula, Mul, Sign, Square, delta, multiplied, sign_of, summed
from symsvd._coq.polynomials import Matrix, PolynomialTranslator
from symsvd._coq.script import Script
from symsvd._coq.signs import reason_for, strongest_reason
from symsvd._coq.tables import Tables
from symsvd._coq.terms import SCALAR

# The sign that a fact of each order gives to every entry. The other orders are about quadratic forms.
ENTRYWISE_SIGNS = {Order.EQUAL: Sign.ZERO, Order.AT_LEAST: Sign.NOT_NEGATIVE, Order.GREATER: Sign.POSITIVE}

# A vector that is given by the formula of its entry in any row.
Vector = Callable[[Axis], Formula]


def _basis_vector(index: Axis) -> Vector:
    return lambda row: delta(row, index)


def _semidefinite_fact(piece: order.Signed) -> Fact | None:
    """Return the fact that a piece cites, if that is a fact on a quadratic form."""
    if isinstance(piece, order.Known) and piece.fact and piece.fact.order not in ENTRYWISE_SIGNS:
        return piece.fact
    return None


class PartReasons:
    """The reasons for the parts of the steps in one proof.

    Two functions give the earlier facts that a piece cites. `cite` gives the entries of an entrywise fact as citations.
    `prove_form` proves that the quadratic form of a semidefinite fact is not negative at a vector.
    """

    def __init__(
        self,
        script: Script,
        tables: Tables,
        polynomials: PolynomialTranslator,
        cite: Callable[[Fact, Bindings], Matrix],
        prove_form: Callable[[Fact, Bindings, Vector], CoqFact],
    ) -> None:
        self._script = script
        self._tables = tables
        self._polynomials = polynomials
        self._cite = cite
        self._prove_form = prove_form

    def entries_of_part(self, part: order.Summand, bindings: Bindings) -> Matrix:
        """Write each entry of a part as a reason why it is not negative."""
        return reduce(self._polynomials.times, [self.entries_of_piece(piece, bindings) for piece in part])

    def strict_entries_of_part(self, part: order.Summand, bindings: Bindings) -> Matrix:
        """Write each entry of a part as a reason why it is positive, or failing that, why it is not negative.

        A square or a diagonal factor hides that a part is positive. The part's value may still show it.
        """
        reasons = self.entries_of_part(part, bindings)
        values = self._polynomials.matrix(order.value_of(part), bindings)

        def entry(row: Axis, col: Axis) -> Formula:
            reason = reasons.entry(row, col)
            value = values.entry(row, col)
            self._tables.prove_pending()
            if sign_of(reason) is Sign.POSITIVE:
                return reason
            try:
                return reason_for(self._script, Sign.POSITIVE, value)
            except NoReason:
                return reason

        return Matrix(reasons.shape, entry)

    def entries_of_piece(self, piece: order.Signed, bindings: Bindings) -> Matrix:
        """Write each entry of a piece as a reason why it is not negative."""
        shape = piece.value().shape
        match piece:
            case order.Total(summand, members):
                bound = self._tables.new_bindings(map(member_binder, members))
                summands = self.entries_of_piece(summand, {**bindings, **bound})
                return Matrix(shape, lambda row, col: summed(bound.values(), summands.entry(row, col)))
            case order.Pairing():
                return Matrix(SCALAR, lambda *_: self._pairing(piece, bindings))
            case order.Known(poly, Fact() as fact) if fact.order in ENTRYWISE_SIGNS:
                cited = self._cite(fact, bindings)
                if poly == fact.poly:
                    return cited
                if poly == fact.poly.T:
                    return cited.T
                # The piece is the diagonal matrix of the fact's vector.
                return Matrix(shape, lambda row, col: Mul(delta(row, col), cited.entry(row, None)))
            case order.Known(poly, None):
                return Matrix(shape, partial(self._entry_by_assumptions, piece, bindings))

        # What is left is not negative as a form. Its entries are asked for only where it is diagonal.
        def diagonal_entry(row: Axis, col: Axis) -> Formula:
            return Mul(delta(row, col), self._form_of_piece(piece, bindings, _basis_vector(row)))

        return Matrix(shape, diagonal_entry)

    def _entry_by_assumptions(self, piece: order.Known, bindings: Bindings, row: Axis, col: Axis) -> Formula:
        """Find the reason for an entry of a piece that cites no fact."""
        if piece.poly.is_diagonal:
            return multiplied([delta(row, col), self.diagonal_entry(piece, bindings, row)])
        return self._reason_by_assumptions(self._polynomials.matrix(piece.poly, bindings).entry(row, col))

    def _reason_by_assumptions(self, formula: Formula) -> Formula:
        """Find from the facts that the script keeps why a formula is positive, or else why it is not negative."""
        self._tables.prove_pending()
        return strongest_reason(self._script, formula)

    def diagonal_entry(self, piece: order.Known, bindings: Bindings, index: Axis) -> Formula:
        """Write an entry on the diagonal of a diagonal piece as a reason why it is not negative."""
        if piece.fact is None:
            return self._reason_by_assumptions(self._polynomials.matrix(piece.poly, bindings).entry(index, index))
        if _semidefinite_fact(piece):
            return self._form_of_piece(piece, bindings, _basis_vector(index))
        is_fact_on_matrix = piece.poly == piece.fact.poly
        return self._cite(piece.fact, bindings).entry(index, index if is_fact_on_matrix else None)

    def _pairing(self, pairing: order.Pairing, bindings: Bindings) -> Formula:
        """Write `tr(left' right)` as a weighted sum of quadratic forms, or as a sum of products of entries."""
        left, right = pairing
        row, col = self._tables.new_axes(right.poly.shape)
        if right.poly.is_diagonal:
            weight = self.diagonal_entry(right, bindings, row)
            return summed([row], Mul(weight, self._form_of_piece(left, bindings, _basis_vector(row))))
        if isinstance(left, order.Square) and left.weight.poly.is_diagonal:
            root = self._polynomials.matrix(left.root, bindings)
            root_row = self._tables.new_axis(left.root.rows)
            weight = self.diagonal_entry(left.weight, bindings, root_row)
            return summed([root_row], Mul(weight, self._form_of_piece(right, bindings, partial(root.entry, root_row))))
        if isinstance(left, order.Square) or _semidefinite_fact(left) or _semidefinite_fact(right):
            raise NotExported("it takes the trace of a product of semidefinite matrices")
        entries = [self.entries_of_piece(piece, bindings).entry(row, col) for piece in pairing]
        return summed([row, col], multiplied(entries))

    def form_of_part(self, part: order.Summand, bindings: Bindings, vector: Vector) -> Formula:
        """Write the quadratic form of a part at a vector as a reason why it is not negative."""
        scalars = [piece for piece in part if piece.value().is_scalar]
        matrices = [piece for piece in part if not piece.value().is_scalar]
        scales = [self.entries_of_piece(piece, bindings).only_entry() for piece in scalars]
        if len(matrices) > 1:
            # The checker accepts a product of several matrices only if they are diagonal.
            index = self._tables.new_axis(matrices[0].value().rows)
            weights = [self.entries_of_piece(piece, bindings).entry(index, index) for piece in matrices]
            form = summed([index], multiplied([*weights, Square(vector(index))]))
        else:
            matrix = matrices[0] if matrices else order.Known(identity(ONE))
            form = self._form_of_piece(matrix, bindings, vector)
        return multiplied([*scales, form])

    def _form_of_piece(self, piece: order.Signed, bindings: Bindings, vector: Vector) -> Formula:
        """Write the quadratic form of a piece at a vector as a reason why it is not negative."""
        if isinstance(piece, order.Square):
            return self._form_of_square(piece, bindings, vector)
        if fact := _semidefinite_fact(piece):
            return self._prove_form(fact, bindings, vector).cite()
        value = piece.value()
        if not value.is_diagonal:
            raise NoReason
        index = self._tables.new_axis(value.rows)
        if isinstance(piece, order.Known):
            weight = self.diagonal_entry(piece, bindings, index)
        else:
            weight = self.entries_of_piece(piece, bindings).entry(index, index)
        return summed([index], Mul(weight, Square(vector(index))))

    def _form_of_square(self, square: order.Square, bindings: Bindings, vector: Vector) -> Formula:
        """Write the form of `R' W R` at `x` as the form of `W` at `R x`. R is the square's `root`, W its `weight`."""
        length = square.weight.poly.rows if square.root.is_scalar else square.root.cols
        column = Matrix((length, ONE), lambda row, _: vector(row))
        image = self._polynomials.times(self._polynomials.matrix(square.root, bindings), column)
        return self._form_of_piece(square.weight, bindings, lambda row: image.entry(row, None))
