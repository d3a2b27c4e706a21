"""Resolves the sizes that a statement writes. A size needs no declaration: its first use enters it in the scope."""

from __future__ import annotations

from collections.abc import Collection

from symsvd._checker.spaces import Space, direct_sum
from symsvd._errors import ProblemError, Span
from symsvd._model.families import too_many_axes
from symsvd._model.names import Names
from symsvd._model.scope import Scope
from symsvd._syntax.grammar.sizes import bounded_size, size_less_number
from symsvd._syntax.raw import Digits, Expression, Joint, Letters, Operand, RawSize

_SIZE_EXPECTED = "a size is expected here, such as N"


def check_can_be_a_size(scope: Scope, name: str, span: Span) -> None:
    """Refuse a name for a new size, if it is in use."""
    if use := scope.what_is(name):
        raise ProblemError(f"{name} cannot be a size: it is {use.replace('declared', 'a value')}", span)


def note_size(scope: Scope, space: Space) -> None:
    """Enter each named size in the scope, with its least value. Where k - 1 is a size, k is at least 2."""
    for symbol in space.factors:
        size = symbol.whole.family
        scope.sizes[size] = max(scope.sizes.get(size, 1), symbol.less + 1)


class SizeResolver:
    """The resolver for the sizes of one statement, in each form in which the grammar gives them."""

    def __init__(self, scope: Scope, names: Names) -> None:
        self._scope = scope
        self._names = names

    def of_raw_size(self, raw: RawSize, carried: Collection[str] = ()) -> Space:
        """Resolve a size that the grammar read as one, as in `R^N`.

        `carried` has the indices of what it is the size of. With v among them, `d_v` is one size for each member.
        """
        symbols = {symbol.written: self._symbol(symbol, carried) for symbol in raw.symbols}
        space = raw.space.substituted(symbols)
        note_size(self._scope, space)
        return space

    def of_expression(self, raw: Expression) -> Space:
        """Resolve a size that the grammar read as an expression, as in `ones(N + 1)`."""
        match raw.terms:
            case [(1, [whole]), (-1, [Operand(Digits(amount), ())])] if amount.isdigit():
                space = size_less_number(self._factor(whole, raw.span), amount, raw.span)
                note_size(self._scope, space)
                return space
        terms = []
        for sign, operands in raw.terms:
            if sign < 0:
                raise ProblemError(_SIZE_EXPECTED, raw.span)
            term = self._factor(operands[0], raw.span)
            for operand in operands[1:]:
                term = bounded_size(term.times(self._factor(operand, raw.span)), raw.span)
            terms.append(term)
        return bounded_size(direct_sum(*terms), raw.span)

    def of_word(self, written: str, span: Span) -> Space:
        """Resolve a size that is one name or one number, as in `I_N`."""
        if written[0].isalpha():
            name = self._names.declared(written)
            return self.of_raw_size(RawSize(Space.named(name), (Letters(name, span=span),), span=span))
        if not written.isdigit() or int(written) == 0:
            raise ProblemError("a size is a symbol or a whole number from 1 up", span)
        return bounded_size(Space.of_number(int(written)), span)

    def _factor(self, operand: Operand, span: Span) -> Space:
        """Resolve one factor of the size expression at the span."""
        atom = operand.atom
        is_plain = not (operand.postfixes or operand.is_negated or operand.joint is Joint.OVER)
        if is_plain and isinstance(atom, Letters):
            return self.of_word(self._names.spelled(atom), atom.span)
        if is_plain and isinstance(atom, Digits):
            return self.of_word(atom.written, atom.span)
        raise ProblemError(_SIZE_EXPECTED, span)

    def _symbol(self, symbol: Letters, carried: Collection[str]) -> Space:
        """Look a named size up, or enter it in the scope."""
        scope = self._scope
        written = self._names.spelled(symbol)
        # `m1` is typeset as `m_1`, which is then the same size.
        if known := scope.size_named(self._names.declared(written)):
            return known
        check_can_be_a_size(scope, written, symbol.span)
        stem, indices = scope.split(written)
        members = scope.members(indices)
        if set(indices).isdisjoint(carried):
            space = Space.named(written)
        elif len(indices) == len(members) == 1:
            space = Space.named(stem, members[0])
        else:
            raise too_many_axes(scope, indices[:1], f"the size {written} can depend on one family only", symbol.span)
        note_size(scope, space)
        return space
