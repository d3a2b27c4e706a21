"""The grammar of atoms, the smallest parts of an expression: names, numbers, sum signs, and whatever is in brackets.

These are atoms of the syntax. They are not related to the atoms of a polynomial.
"""

from __future__ import annotations

from abc import abstractmethod
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import replace

from symsvd import _limits
from symsvd._errors import PastLimit, ProblemError
from symsvd._syntax import alphabet
from symsvd._syntax.grammar.names import atom_of_token
from symsvd._syntax.grammar.sizes import SizeGrammar
from symsvd._syntax.raw import (
    Atom,
    Cells,
    Enclosed,
    Enclosure,
    Expression,
    Filled,
    Letters,
    RawSize,
    Restriction,
    SumSign,
)
from symsvd._syntax.tokens import Gap, Lexeme
from symsvd._syntax.tree import Sense

_ENCLOSURES = {"(": Enclosure.ROUND, "[": Enclosure.SQUARE, "{": Enclosure.BRACES, "⟨": Enclosure.ANGLES}
_BARS = {"||": Enclosure.BARS, "‖(": Enclosure.BARS, "|": Enclosure.SINGLE_BARS, "|(": Enclosure.SINGLE_BARS}
# The scanner limits how deep brackets nest. Roots and bars can nest without brackets, so atoms are limited too.
_DEEPEST_ATOM = 2 * _limits.NESTING


class AtomGrammar(SizeGrammar):
    """The rules for atoms."""

    # The number of atoms around the current token.
    _depth = 0
    # The bars that opened the innermost atom, which the next such bars close. It is "" inside any other bracket.
    _open_bars = ""

    @abstractmethod
    def expression(self) -> Expression:
        """Parse an expression, such as brackets hold. The rule is in `expressions.py`."""

    def atom(self) -> Atom:
        """Parse an atom, unless it is nested too deep.

        Rule: sum-sign | letters | filled | number | fraction | root | matrix | bars | brackets
        """
        if self._depth >= _DEEPEST_ATOM:
            raise PastLimit(f"the expression passes the limit on nesting, {_limits.NESTING} deep", self.token.span)
        self._depth += 1
        try:
            return self._atom_by_first_token()
        finally:
            self._depth -= 1

    def _atom_by_first_token(self) -> Atom:
        token = self.token
        if self._starts_sum_sign():
            return self._sum_sign()
        if token.starts_name:
            return self.letters()
        if token.lexeme is Lexeme.BOLD_ONE or (token.text in ("0", "1") and self.ahead().is_sign("_")):
            return self._filled()
        if token.lexeme is Lexeme.NUMBER:
            return atom_of_token(self.take())
        if token.is_sign(r"\frac"):
            return self._fraction()
        if token.is_sign(r"\sqrt", "√"):
            return self._root()
        if token.is_sign(r"\begin"):
            return self._matrix()
        if token.is_sign(*_BARS):
            return self._between_bars()
        if token.is_sign(*_ENCLOSURES):
            return self._brackets()
        self.fail("an expression")

    # Brackets and bars

    @contextmanager
    def _inside(self, bars: str = "") -> Iterator[None]:
        """Note, for the time of the block, that the tokens are inside these bars, or else inside a bracket."""
        outer_bars = self._open_bars
        self._open_bars = bars
        try:
            yield
        finally:
            self._open_bars = outer_bars

    def _brackets(self) -> Enclosed:
        """Parse a group, a list or a Kronecker product.

        Rule: opening expression (("," expression)* | ("⊗" product)+) closing
        """
        start = self.position
        opening = self.take().text
        enclosure = _ENCLOSURES[opening]
        with self._inside():
            parts = [self.expression()]
            if self.token.is_sign("⊗") and enclosure is not Enclosure.ANGLES:
                enclosure = Enclosure.KRONECKER
            while self.accept(*_separators_in(enclosure)):
                parts.append(self.expression())
        if enclosure is Enclosure.KRONECKER:
            _refuse_sums_among(parts)
        self.expect(alphabet.CLOSING[opening])
        return Enclosed(enclosure, tuple(parts), span=self.span_since(start))

    def _between_bars(self) -> Enclosed:
        """Parse a norm or an absolute value.

        Rule: bars expression bars
        """
        start = self.position
        opening = self.take()
        with self._inside(opening.text):
            argument = self.expression()
        if not self.accept(alphabet.CLOSING.get(opening.text, opening.text)):
            # The scanner has seen that bars such as \lVert are closed, so the fault is in between.
            if opening.is_opening:
                self.fail()
            raise ProblemError(f"this {opening.text} is never closed", opening.span)
        return Enclosed(_BARS[opening.text], (argument,), span=self.span_since(start))

    def _matrix(self) -> Cells:
        r"""Parse a LaTeX matrix.

        Rule: "\begin" row ("\\" row)* ["\\"] "\end", where a row is: expression ("&" expression)*
        """
        start = self.position
        self.skip()
        rows: list[tuple[Expression, ...]] = []
        with self._inside():
            while not rows or not self.accept(r"\end"):
                row = [self.expression()]
                while self.accept(Gap.COLUMN):
                    row.append(self.expression())
                rows.append(tuple(row))
                if not self.token.is_sign(r"\end"):
                    self.expect(Gap.LINE)
        return Cells(tuple(rows), span=self.span_since(start))

    # Fractions and roots

    def _fraction(self) -> Enclosed:
        r"""Parse a LaTeX fraction.

        Rule: "\frac" argument argument
        """
        start = self.position
        self.skip()
        numerator = self._argument()
        denominator = self._argument()
        return Enclosed(Enclosure.FRACTION, (numerator, denominator), span=self.span_since(start))

    def _root(self) -> Enclosed:
        r"""Parse a square root.

        Rule: "\sqrt" (argument | brackets) | "√" atom
        """
        start = self.position
        is_command = self.take().is_sign(r"\sqrt")
        if is_command and self.token.is_sign("["):
            raise ProblemError("the only root is the square root", self.token.span)
        if is_command and not self.token.is_sign("("):
            radicand = self._argument()
        else:
            atom = self.atom()
            if isinstance(atom, Letters):
                # If the word were a product, it would not be clear where the root ends.
                atom = replace(atom, cuts=frozenset())
            radicand = Expression.of(atom)
        return Enclosed(Enclosure.RADICAL, (radicand,), span=self.span_since(start))

    def _argument(self) -> Expression:
        """Parse the argument of a LaTeX command.

        Rule: "{" expression "}" | character
        """
        if self.accept("{"):
            with self._inside():
                argument = self.expression()
            self.expect("}")
            return argument
        if not self.token.is_word_or_number:
            self.fail("an argument in braces")
        return Expression.of(atom_of_token(self.take_first_character()))

    # Ones and zeros

    def _filled(self) -> Filled:
        """Parse a vector or a matrix of ones or of zeros.

        Rule: bold-one ["_" sizes] | ("0" | "1") "_" sizes
        """
        start = self.position
        digit = self.take()
        sizes = self._sizes_below(takes_whole_word=digit.lexeme is Lexeme.NUMBER)
        return Filled(is_ones=digit.text == "1", sizes=sizes, span=self.span_since(start))

    def _sizes_below(self, takes_whole_word: bool) -> tuple[RawSize, ...]:
        """Parse the sizes in a subscript, if one follows. Without brackets they are one word, or one character."""
        if not self.accept("_"):
            return ()
        if self.token.is_sign("{", "("):
            return self.sizes()
        token = self.take() if takes_whole_word else self.take_first_character()
        return (self._size_of(token),)

    # Sum signs

    def _starts_sum_sign(self) -> bool:
        token = self.token
        if token.is_sign("∑"):
            return True
        # A capital sigma is a name, unless it has a lower limit: the tokens are Σ _ { i =.
        is_sigma_with_limit = token.span.text == "Σ" and self.ahead(4).is_sign("=")
        return (token.text == "sum" or is_sigma_with_limit) and self.ahead().is_sign("_")

    def _sum_sign(self) -> SumSign:
        """Parse a sum's sign and its limits. What it sums is the rest of the product.

        Rule: ("∑" | "sum") "_" (subscript | "{" lower-limit "}") ["^" size], with the two scripts in either order
        """
        start = self.position
        is_symbol = self.take().text != "sum"
        upper_limit = self._upper_limit()
        if not self.accept("_"):
            raise ProblemError("a sum names its index, as in sum_i", self.span_since(start))
        restriction = None
        if self.accept("{"):
            indices, restriction = self._lower_limit(start)
        elif is_symbol and self.ahead().is_sign("_"):
            indices = [self.take_first_character().text]
        else:
            indices = self._subscript()
        while self.accept("_"):
            indices += self._subscript()
        upper_limit = upper_limit or self._upper_limit()
        return SumSign("_".join(indices), upper_limit, restriction, span=self.span_since(start))

    def _lower_limit(self, start_of_sum: int) -> tuple[list[str], Restriction | None]:
        """Parse what is in the braces under a sum, and the closing brace. Return the indices and their restriction.

        Rule: indices ["=" "1" ["," index]] [("!=" | "<" | ">") index] "}"
        """
        indices = self._subscript_parts()
        if self.token.is_sign("=") and self.ahead().text == "1":
            self.skip(2)
            # The index comes again before a restriction, as in {k = 1, k != i}.
            if self.token.is_sign(",", ";") and self.ahead().text == indices[0]:
                self.skip(2)
        operator = self.accept("!=", "<", ">")
        restriction = None
        if operator and self.ahead().is_sign("}"):
            restriction = Restriction(Sense(operator.text), self._subscript_parts()[0])
        if not self.accept("}") or (operator and not restriction):
            cause = "a sum runs over the whole of its index, as sum_i does, or over {k != i} or {i < k}"
            raise ProblemError(cause, self.span_through_current(start_of_sum))
        return indices, restriction

    def _upper_limit(self) -> RawSize | None:
        if not self.accept("^"):
            return None
        if self.token.is_sign("{", "("):
            return self.size_atom()
        return self._size_of(self.take_first_character())


def _separators_in(enclosure: Enclosure) -> tuple[str, ...]:
    if enclosure is Enclosure.KRONECKER:
        return ("⊗",)
    # A semicolon stands only in lists such as L(w, b; alpha).
    return (",", ";") if enclosure is Enclosure.ROUND else (",",)


def _refuse_sums_among(kronecker_factors: list[Expression]) -> None:
    for factor in kronecker_factors:
        if len(factor.terms) > 1:
            raise ProblemError("a sum beside ⊗ needs brackets of its own", factor.span)
