"""The grammar of sizes, such as `N`, `1 + p*p` and `k - 1`, and the limits on how large a size may be."""

from __future__ import annotations

import re
from dataclasses import replace

from symsvd import _limits
from symsvd._checker.spaces import Space, direct_sum
from symsvd._errors import PastLimit, ProblemError, Span
from symsvd._syntax import alphabet
from symsvd._syntax.grammar.names import NameGrammar
from symsvd._syntax.raw import Letters, RawSize
from symsvd._syntax.tokens import Lexeme, Token

# Two sizes around an x, with no spaces, such as NxM or 3xN.
_SHAPE_WITHOUT_SPACES = re.compile(r"([A-Za-z]|[0-9]+)x([A-Za-z]|[0-9]+)")
# The most digits in the number that a size such as k - 1 subtracts.
_SUBTRACTED_DIGITS = 2


class SizeGrammar(NameGrammar):
    """The rules for sizes."""

    def sizes(self) -> tuple[RawSize, ...]:
        """Parse the one size of a vector, or the two sizes of a matrix.

        Rule: size-atom | opening size [("x" | "×") size] closing
        """
        if not self.token.is_sign("(", "{"):
            return (self.size_atom(),)
        start = self.position
        closing = alphabet.CLOSING[self.take().text]
        if shape := self._shape_without_spaces(start, closing):
            return shape
        sizes = [self.size()]
        if self.accept("×") or self.accept_word("x"):
            sizes.append(self.size())
        self.expect(closing)
        return tuple(sizes)

    def _shape_without_spaces(self, start: int, closing: str) -> tuple[RawSize, ...] | None:
        """Parse a shape such as NxM and its closing bracket, if they follow. NxM is one token, and 3xN is two."""
        token_count = next((count for count in (1, 2) if self.ahead(count).is_sign(closing)), 0)
        written = "".join(self.ahead(distance).text for distance in range(token_count))
        shape = _SHAPE_WITHOUT_SPACES.fullmatch(written)
        if not shape:
            return None
        self.skip(token_count + 1)
        span = self.span_since(start)
        return tuple(self._size_of(Token(Lexeme.WORD, size, span)) for size in shape.groups())

    def size(self) -> RawSize:
        """Parse a sum of products of sizes, or a name less a number.

        Rule: size-atom (["+" | "*" | "·"] size-atom)* | name "-" number
        """
        start = self.position
        first = self.size_atom()
        if self.token.is_sign("-") and self.ahead().text.isdigit():
            self.skip()
            amount = self.take().text
            return replace(first, space=size_less_number(first.space, amount, self.span_since(start)))
        summands = [first.space]
        symbols = list(first.symbols)
        while (operator := self.accept("+", "*", "·")) or self._starts_size_factor():
            operand = self.size_atom()
            symbols += operand.symbols
            if operator and operator.is_sign("+"):
                summands.append(operand.space)
            else:
                summands[-1] = bounded_size(summands[-1].times(operand.space), self.span_since(start))
        span = self.span_since(start)
        return RawSize(bounded_size(direct_sum(*summands), span), tuple(symbols), span=span)

    def _starts_size_factor(self) -> bool:
        """Tell whether a name follows that multiplies the size. An x starts the next size of a shape."""
        if self.token.lexeme is not Lexeme.WORD:
            return False
        return self.token.text != "x" and not self.is_keyword(*alphabet.STOP_WORDS)

    def size_atom(self) -> RawSize:
        """Parse one factor of a size.

        Rule: name | number | opening size closing
        """
        if opening := self.accept("(", "{"):
            return self.followed_by(self.size, alphabet.CLOSING[opening.text])
        if self.token.lexeme is Lexeme.NUMBER:
            return self._size_of(self.take())
        if self.token.lexeme is not Lexeme.WORD:
            self.fail("a size")
        name = self.letters()
        return RawSize(Space.named(name.written), (name,), span=name.span)

    def _size_of(self, token: Token) -> RawSize:
        """Make the size for a word or a number that was just consumed."""
        if token.lexeme is Lexeme.WORD and token.text[0].isalpha():
            symbol = Letters(token.text, span=token.span)
            return RawSize(Space.named(token.text), (symbol,), span=token.span)
        if not token.text.isdigit() or int(token.text) == 0:
            raise ProblemError("a size is a symbol or a whole number from 1 up", token.span)
        span = self.span_since(self.position - 1)
        return RawSize(bounded_size(Space.of_number(int(token.text)), span), span=span)


def is_too_large(space: Space) -> bool:
    """Tell whether a size has too large a number in it, or is too long to write."""
    return len(space.code) > _limits.DIGITS or max(space.terms.values()) > _limits.SIZE


def bounded_size(space: Space, span: Span) -> Space:
    """Return the size, or refuse it if it is too large."""
    if is_too_large(space):
        raise PastLimit(f"this size passes the limit of {_limits.SIZE:,}, or is too long", span)
    return space


def size_less_number(whole: Space, amount: str, span: Span) -> Space:
    """Subtract a small number, given in digits, from a size that is one name or one larger number."""
    is_one_word = whole.is_plain and whole.written.isalnum()
    if not is_one_word or len(amount) > _SUBTRACTED_DIGITS or (whole.is_number and int(whole) <= int(amount)):
        raise ProblemError("a size that is a difference is a plain symbol less a small whole number, as in k - 1", span)
    if whole.symbol is None:
        return Space.of_number(int(whole) - int(amount))
    return Space.named(whole.symbol.name, less=int(amount))
