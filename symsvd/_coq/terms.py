"""Terms of MathComp, each with the formula of its entries.

The tactic `entries` in `Entries.v` proves that a term has its formula by following the two part for part. So each
function here must build the formula with exactly the structure of the text, and may simplify neither.
"""

from __future__ import annotations

from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, replace
from enum import IntEnum
from fractions import Fraction

from symsvd._checker.spaces import ONE, Shape, Space
from symsvd._coq.binders import Binder, Bindings
from symsvd._coq.errors import NotExported
from symsvd._coq.formulas import NOUGHT, UNITY, Add, Axis, Formula, Mul, Opp, Sum, delta, minus, summed
from symsvd._coq.names import size_text
from symsvd._coq.tables import Tables

# Coq writes a whole number as that many successors.
_LARGEST_NUMBER = 5_000

SCALAR: Shape = (ONE, ONE)
# Gives the formula of the entry in a row and a column, at some values of the named indices.
EntryFormula = Callable[[Bindings, Axis, Axis], Formula]


class Precedence(IntEnum):
    """How tightly the text of a term holds together, from the loosest to the tightest."""

    SUM = 0
    # `\sum_(i < N) ...`, which would take in a factor that followed it.
    BIG_SUM = 1
    PRODUCT = 2
    APPLICATION = 3
    POSTFIX = 4
    ATOM = 5


@dataclass(frozen=True)
class Term:
    """An expression in MathComp's notation. A scalar has the type R, and anything else is a matrix."""

    text: str
    precedence: Precedence
    shape: Shape
    entry: EntryFormula

    def text_at(self, precedence: Precedence) -> str:
        """Write the term for a place that needs this precedence, with brackets if it is looser."""
        return self.text if self.precedence >= precedence else f"({self.text})"

    @property
    def is_scalar(self) -> bool:
        return self.shape == SCALAR

    @property
    def rows(self) -> Space:
        return self.shape[0]

    @property
    def cols(self) -> Space:
        return self.shape[1]


def applied(function: str, *arguments: Term | str) -> str:
    """Write a function with its arguments. An argument that is given as text gets no brackets."""
    texts = [argument if isinstance(argument, str) else argument.text_at(Precedence.POSTFIX) for argument in arguments]
    return " ".join([function, *texts])


def common_shape(operands: Iterable[Term]) -> Shape:
    """Return the shape of the first operand that is no scalar, if there is one."""
    return next((operand.shape for operand in operands if not operand.is_scalar), SCALAR)


def _constant(text: str, precedence: Precedence, shape: Shape, formula: Formula) -> Term:
    """Make a term whose entries all have one formula."""
    return Term(text, precedence, shape, lambda *_: formula)


def whole_number(number: int) -> Term:
    _check_number(number)
    text = f"{number}%:R" if number > 1 else str(number)
    return _constant(text, Precedence.POSTFIX, SCALAR, Fraction(number))


def one_over(number: int) -> Term:
    _check_number(number)
    return Term(f"{number}%:R^-1", Precedence.APPLICATION, SCALAR, lambda *_: Fraction(1, number))


def _check_number(number: int) -> None:
    if number > _LARGEST_NUMBER:
        raise NotExported(f"a number passes the limit of {_LARGEST_NUMBER:,}")


def size(tables: Tables, space: Space) -> Term:
    """Make a size as a real number. Its formula is a sum of ones."""
    count = Sum(tables.new_index(space), UNITY)
    return _constant(f"{size_text(space)}%:R", Precedence.POSTFIX, SCALAR, count)


def zero(shape: Shape) -> Term:
    """Make the term `0`, whose shape Coq infers from where it stands."""
    return _constant("0", Precedence.ATOM, shape, NOUGHT)


def zeros(shape: Shape) -> Term:
    """Make a matrix of zeros whose sizes are written out."""
    return _constant(applied("zeros R", *map(size_text, shape)), Precedence.APPLICATION, shape, NOUGHT)


def ones(space: Space) -> Term:
    return _constant(f"ones R {size_text(space)}", Precedence.APPLICATION, (space, ONE), UNITY)


def identity(space: Space) -> Term:
    if space == ONE:
        return whole_number(1)
    text = f"eye R {size_text(space)}"
    return Term(text, Precedence.APPLICATION, (space, space), lambda _, row, col: delta(row, col))


def unequal(first: Binder, second: Binder) -> Term:
    """Make the scalar that is 1 where two indices differ, and otherwise 0."""

    def entry(bindings: Bindings, *_: Axis) -> Formula:
        return minus(UNITY, delta(bindings[first], bindings[second]))

    return Term(f"1 - ({first.coq_name} == {second.coq_name})%:R", Precedence.SUM, SCALAR, entry)


def negated(term: Term) -> Term:
    text = f"- {term.text_at(Precedence.APPLICATION)}"
    return Term(text, Precedence.SUM, term.shape, lambda bindings, row, col: Opp(term.entry(bindings, row, col)))


def plus(left: Term, right: Term) -> Term:
    text = f"{left.text} + {right.text_at(Precedence.BIG_SUM)}"
    return Term(text, Precedence.SUM, common_shape([left, right]), _entrywise(Add, left, right))


def difference(left: Term, right: Term) -> Term:
    text = f"{left.text} - {right.text_at(Precedence.BIG_SUM)}"
    return Term(text, Precedence.SUM, common_shape([left, right]), _entrywise(Add, left, negated(right)))


def hadamard(left: Term, right: Term) -> Term:
    return Term(applied("hadamard", left, right), Precedence.APPLICATION, left.shape, _entrywise(Mul, left, right))


def _entrywise(operation: type[Add | Mul], left: Term, right: Term) -> EntryFormula:
    """Combine two terms entry by entry. A scalar is the same in every row and column."""

    def entry(bindings: Bindings, row: Axis, col: Axis) -> Formula:
        def entry_of(operand: Term) -> Formula:
            return operand.entry(bindings, None, None) if operand.is_scalar else operand.entry(bindings, row, col)

        return operation(entry_of(left), entry_of(right))

    return entry


def times(tables: Tables, first: Term, *factors: Term) -> Term:
    """Multiply scalars and matrices, from the left."""
    product = first
    for factor in factors:
        if product.is_scalar:
            product = _scaled(product, factor)
        elif factor.is_scalar:
            product = _scaled(factor, product)
        else:
            product = _matrix_product(tables, product, factor)
    return product


def _product_text(left: Term, operator: str, right: Term) -> str:
    return f"{left.text_at(Precedence.PRODUCT)} {operator} {right.text_at(Precedence.APPLICATION)}"


def _scaled(scalar: Term, term: Term) -> Term:
    operator = "*" if term.is_scalar else "*:"
    return Term(_product_text(scalar, operator, term), Precedence.PRODUCT, term.shape, _entrywise(Mul, scalar, term))


def _matrix_product(tables: Tables, left: Term, right: Term) -> Term:
    """Multiply two matrices. A product that is 1 x 1 becomes a scalar."""

    def entry(bindings: Bindings, row: Axis, col: Axis) -> Formula:
        inner = tables.new_axis(left.cols)
        return summed([inner], Mul(left.entry(bindings, row, inner), right.entry(bindings, inner, col)))

    text = _product_text(left, "*m", right)
    shape = (left.rows, right.cols)
    if shape == SCALAR:
        return Term(f"scalar ({text})", Precedence.APPLICATION, shape, entry)
    return Term(text, Precedence.PRODUCT, shape, entry)


def divided(tables: Tables, numerator: Term, denominator: Term, reciprocal: Term) -> Term:
    """Multiply by the denominator's reciprocal. Between scalars that is written with `/`, which means the same."""
    product = times(tables, numerator, reciprocal)
    if numerator.is_scalar:
        return replace(product, text=_product_text(numerator, "/", denominator))
    return product


def power(tables: Tables, base: Term, exponent: int) -> Term:
    """Raise a term to a positive power. That of a matrix is written out as a product."""
    if not base.is_scalar or exponent == 1:
        return times(tables, *[base] * exponent)
    # Coq unfolds `x ^+ 3` to `x * (x * x)`.
    product = base
    for _ in range(exponent - 1):
        product = times(tables, base, product)
    return Term(f"{base.text_at(Precedence.APPLICATION)} ^+ {exponent}", Precedence.PRODUCT, SCALAR, product.entry)


def transposed(term: Term) -> Term:
    if term.is_scalar:
        return term

    def entry(bindings: Bindings, row: Axis, col: Axis) -> Formula:
        return term.entry(bindings, col, row)

    return Term(f"{term.text_at(Precedence.POSTFIX)}^T", Precedence.POSTFIX, (term.cols, term.rows), entry)


def diagonal(term: Term) -> Term:
    """Make the diagonal matrix of a vector, or the vector on the diagonal of a matrix."""

    def matrix_entry(bindings: Bindings, row: Axis, col: Axis) -> Formula:
        return Mul(delta(row, col), term.entry(bindings, row, None))

    def vector_entry(bindings: Bindings, row: Axis, _: Axis) -> Formula:
        return term.entry(bindings, row, row)

    if term.is_scalar:
        return term
    if term.cols == ONE:
        return Term(applied("diag", term), Precedence.APPLICATION, (term.rows, term.rows), matrix_entry)
    return Term(applied("diagonal_of", term), Precedence.APPLICATION, (term.rows, ONE), vector_entry)


def trace(tables: Tables, term: Term) -> Term:
    if term.is_scalar:
        return term

    def entry(bindings: Bindings, *_: Axis) -> Formula:
        index = tables.new_axis(term.rows)
        return summed([index], term.entry(bindings, index, index))

    return Term(applied("\\tr", term), Precedence.PRODUCT, SCALAR, entry)


def squared_norm(tables: Tables, term: Term) -> Term:
    """Make the sum of the squares of all entries."""
    if term.is_scalar:
        return times(tables, term, term)

    def entry(bindings: Bindings, *_: Axis) -> Formula:
        row, col = tables.new_axes(term.shape)
        value = term.entry(bindings, row, col)
        return summed([row, col], Mul(value, value))

    return Term(applied("squared_norm", term), Precedence.PRODUCT, SCALAR, entry)


def quadratic_form(tables: Tables, matrix: Term, vector: Term) -> Term:
    return times(tables, transposed(vector), matrix, vector)


def big_sum(tables: Tables, binder: Binder, body: Term) -> Term:
    """Sum a term over a named index."""
    if binder.space == ONE:
        raise NotExported("an index runs over one value")

    def entry(bindings: Bindings, row: Axis, col: Axis) -> Formula:
        index = tables.new_index(binder.space)
        return Sum(index, body.entry({**bindings, binder: index}, row, col))

    text = f"\\sum_({binder.coq_name} < {size_text(binder.space)}) {body.text_at(Precedence.BIG_SUM)}"
    return Term(text, Precedence.BIG_SUM, body.shape, entry)


def indexed(stack: Term, binders: Sequence[Binder]) -> Term:
    """Take an entry of a vector or a matrix at named indices. At one index, a matrix gives that row as a column."""
    row_binder = binders[0]
    col_binder = binders[1] if len(binders) > 1 else None

    def entry_of_row(bindings: Bindings, position: Axis, _: Axis) -> Formula:
        return stack.entry(bindings, bindings[row_binder], position)

    def single_entry(bindings: Bindings, *_: Axis) -> Formula:
        return stack.entry(bindings, bindings[row_binder], bindings[col_binder] if col_binder else None)

    row_name = row_binder.coq_name
    if col_binder is None and stack.cols != ONE:
        return Term(applied("point", stack, row_name), Precedence.APPLICATION, (stack.cols, ONE), entry_of_row)
    col_name = col_binder.coq_name if col_binder else "0"
    text = applied(stack.text_at(Precedence.APPLICATION), row_name, col_name)
    return Term(text, Precedence.APPLICATION, SCALAR, single_entry)


def stacked(body: Term, binders: Sequence[Binder]) -> Term:
    """Make the stack of a term's values over one named index or two.

    With one index, each value is a scalar or a column, and becomes a row. With two, each value is one entry.
    """
    row_name = binders[0].coq_name
    value = body.text_at(Precedence.APPLICATION)
    if len(binders) > 1:
        text = f"\\matrix_({row_name}, {binders[1].coq_name}) {value}"
    elif body.is_scalar:
        text = f"\\matrix_({row_name}, _) {value}"
    else:
        text = f"\\matrix_({row_name}, c') {value} c' 0"

    def entry(bindings: Bindings, row: Axis, col: Axis) -> Formula:
        position = {binder: axis for binder, axis in zip(binders, (row, col), strict=False) if axis}
        return body.entry({**bindings, **position}, None if body.is_scalar else col, None)

    cols = binders[1].space if len(binders) > 1 else body.rows
    return Term(text, Precedence.SUM, (binders[0].space, cols), entry)
