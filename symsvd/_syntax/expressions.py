"""The grammar of expressions. Each method is the rule in its docstring."""

from __future__ import annotations

import re
from collections.abc import Callable
from dataclasses import replace
from typing import TypeVar

from symsvd import _limits
from symsvd._checker.spaces import Space, direct_sum
from symsvd._errors import PastLimit, ProblemError, Span
from symsvd._syntax import alphabet
from symsvd._syntax.cursor import Cursor
from symsvd._syntax.raw import (
    Atom,
    Cells,
    Compared,
    Digits,
    Enclosed,
    Enclosure,
    Expression,
    Extent,
    Filled,
    Joint,
    Letters,
    Mark,
    Operand,
    Postfix,
    SumSign,
)
from symsvd._syntax.tokens import Gap, Lexeme, Token
from symsvd._syntax.tree import Sense

_ENCLOSURES = {"(": Enclosure.ROUND, "[": Enclosure.SQUARE, "{": Enclosure.BRACES, "⟨": Enclosure.ANGLES}
_MEASURES = (Enclosure.BARS, Enclosure.ANGLES)


class ExpressionGrammar(Cursor):
    _depth = 0
    # The bars that opened the innermost bracket, which the next such bars close; or nothing.
    _open_bar = ""

    def compared(self) -> Compared:
        """expression (relation expression)+ | expression property"""
        start, sides, operators = self.at, [self.expression()], []
        if self._starts_property():
            return Compared((sides[0],), (self._property(),), span=self.since(start))
        while operator := self.accept(*alphabet.RELATIONS):
            operators.append(Sense(operator.text))
            sides.append(self.expression())
        if not operators:
            self.fail("=")
        return Compared(tuple(sides), tuple(operators), span=self.since(start))

    def _starts_property(self) -> bool:
        is_definiteness = self.ahead().is_word("positive") and self.ahead(2).is_word("semi", "semidefinite", "definite")
        return self.token.is_word("is") and (is_definiteness or self.ahead().is_word("invertible"))

    def _property(self) -> Sense:
        """ "is" ("invertible" | "positive" ("semidefinite" | ["semi" ["-"]] "definite"))"""
        self.take()
        if self.take().is_word("invertible"):
            return Sense.INVERTIBLE
        if self.accept_word("semidefinite"):
            return Sense.SEMIDEFINITE
        is_semi = self.accept_word("semi")
        self.accept("-")
        if not self.accept_word("definite"):
            self.fail("definite")
        return Sense.SEMIDEFINITE if is_semi else Sense.DEFINITE

    def expression(self) -> Expression:
        """[sign] product (sign product)*"""
        start, terms = self.at, list[tuple[int, tuple[Operand, ...]]]()
        while not terms or self.token.is_sign("+", "-"):
            terms.append((-1 if self._minus() else 1, self._product()))
        return Expression(tuple(terms), span=self.since(start))

    def _minus(self) -> bool:
        sign = self.accept("+", "-")
        return bool(sign and sign.text == "-")

    def _product(self) -> tuple[Operand, ...]:
        """operand ([joint [sign]] operand)*, where a sign may also follow a sum's"""
        operands = [self._operand()]
        while True:
            joint = self.accept(*Joint)
            if joint or (isinstance(operands[-1].atom, SumSign) and self.token.is_sign("-")):
                is_negated = self._minus()
                operands.append(
                    replace(self._operand(), joint=Joint(joint.text if joint else ""), is_negated=is_negated)
                )
            elif self._starts_operand(after_sum=isinstance(operands[-1].atom, SumSign)):
                operands.append(self._operand())
            else:
                return tuple(operands)

    def _starts_operand(self, after_sum: bool) -> bool:
        token = self.token
        if token.is_sign("||", "|"):
            return after_sum or token.text != self._open_bar
        if token.lexeme is Lexeme.SIGN:
            return token.is_sign("∑", "√", r"\sqrt", r"\frac", *alphabet.CLOSING)
        return token.is_value and not self.is_keyword(*alphabet.STOP_WORDS) and not self._starts_property()

    def _operand(self) -> Operand:
        """atom postfix*. A subscript or a label after a postfix still belongs to the atom."""
        start, atom = self.at, self._atom()
        postfixes: list[Postfix] = []
        while not isinstance(atom, SumSign):
            here = self.at
            if mark := self._slice_ahead():
                postfixes.append(self._slice(mark))
            elif isinstance(atom, Enclosed) and self._plus_below():
                atom = Enclosed(Enclosure.POSITIVE_PART, (Expression.of(atom),), span=self.since(start))
            elif self.token.is_sign("_") and isinstance(atom, Enclosed) and atom.enclosure in _MEASURES:
                atom = self._with_order(atom)
            elif (
                self.token.is_sign("_")
                and isinstance(atom, Enclosed)
                and isinstance(inner := atom.items[0].only_atom, Letters)
                and atom.enclosure is Enclosure.BRACES
            ):
                atom = inner
            elif self.token.is_sign("_") and isinstance(atom, Letters | Filled):
                atom = self._with_late_subscript(atom, postfixes)
            elif self.accept("'", "†"):
                postfixes.append(
                    Postfix(Mark.PRIME if self.ahead(-1).is_sign("'") else Mark.DAGGER, span=self.since(here))
                )
            elif self.token.is_sign("^") and isinstance(atom, Letters) and not postfixes and (labels := self._labels()):
                atom = replace(atom, labels=atom.labels + labels[0], span=self.since(start))
                postfixes += labels[1]
            elif self.accept("^"):
                postfixes += self._superscript(here)
            elif position := self._position():
                postfixes.append(Postfix(Mark.POSITION, position=position, span=self.since(here)))
            else:
                break
        return Operand(atom, tuple(postfixes), span=self.since(start))

    def _slice_ahead(self) -> Mark | None:
        """ "_" "{" (position "," ":" | ":" "," position) "}" """
        if not all(self.ahead(n).is_sign(sign) for n, sign in ((0, "_"), (1, "{"), (3, ","), (5, "}"))):
            return None
        for mark, colon, position in ((Mark.ROW, 4, 2), (Mark.COLUMN, 2, 4)):
            if self.ahead(colon).is_sign(":") and self.ahead(position).lexeme in (Lexeme.WORD, Lexeme.NUMBER):
                return mark
        return None

    def _slice(self, mark: Mark) -> Postfix:
        start, token = self.at, self.ahead(2 if mark is Mark.ROW else 4)
        self.at += 6
        position = (Letters if token.lexeme is Lexeme.WORD else Digits)(token.text, span=token.span)
        return Postfix(mark, Expression.of(position), span=self.since(start))

    def _plus_below(self) -> bool:
        """ "_" ("+" | "{" "+" "}")"""
        for signs in ("_+", "_{+}"):
            if all(self.ahead(n).is_sign(sign) for n, sign in enumerate(signs)):
                self.at += len(signs)
                return True
        return False

    def _atom(self) -> Atom:
        """name | number | sum | brackets | fraction | root | norm | matrix"""
        self._depth += 1
        try:
            if self._depth > 2 * _limits.NESTING:
                raise PastLimit(f"the expression passes the limit on nesting, {_limits.NESTING} deep", self.token.span)
            return self._atom_within_limit()
        finally:
            self._depth -= 1

    def _atom_within_limit(self) -> Atom:
        start, token = self.at, self.token
        is_sigma = token.span.text == "Σ" and self.ahead(4).is_sign("=")
        if token.is_sign("∑") or ((is_sigma or token.text == "sum") and self.ahead().is_sign("_")):
            return self._sum_sign()
        if token.lexeme in (Lexeme.WORD, Lexeme.ACCENT):
            return self.letters()
        if token.lexeme is Lexeme.BOLD_ONE or (token.text in ("0", "1") and self.ahead().is_sign("_")):
            self.take()
            sizes = self._sizes_below(token)
            return Filled(token.text == "1", sizes, span=self.since(start))
        if token.lexeme is Lexeme.NUMBER:
            return Digits(self.take().text, span=token.span)
        if self.accept(r"\frac"):
            return Enclosed(Enclosure.FRACTION, (self._argument(), self._argument()), span=self.since(start))
        if self.accept(r"\sqrt", "√"):
            return Enclosed(Enclosure.RADICAL, (self._radicand(token),), span=self.since(start))
        if self.accept(r"\begin"):
            return Cells(self._within(self._rows), span=self.since(start))
        if self.accept("||", "‖(", "|", "|("):
            inside, is_paired = self._within(self.expression, token.text), token.text in alphabet.CLOSING
            if not self.accept(alphabet.CLOSING.get(token.text, token.text)):
                raise self.fail() if is_paired else ProblemError(f"this {token.text} is never closed", token.span)
            enclosure = Enclosure.SINGLE_BARS if token.is_sign("|", "|(") else Enclosure.BARS
            return Enclosed(enclosure, (inside,), span=self.since(start))
        return self._within(self._brackets) if token.is_sign(*_ENCLOSURES) else self.fail("an expression")

    def _within(self, rule: Callable[[], _Part], bar: str = "") -> _Part:
        outer, self._open_bar = self._open_bar, bar
        try:
            return rule()
        finally:
            self._open_bar = outer

    def _brackets(self) -> Enclosed:
        """opening expression (("," expression)* | ("⊗" product)+) closing"""
        start, opening = self.at, self.take()
        items, enclosure = [self.expression()], _ENCLOSURES[opening.text]
        is_kronecker = self.token.is_sign("⊗") and enclosure is not Enclosure.ANGLES
        # A semicolon stands only in lists such as L(w, b; alpha).
        separators = ["⊗"] if is_kronecker else [",", ";"] if enclosure is Enclosure.ROUND else [","]
        while self.accept(*separators):
            items.append(self.expression())
        if is_kronecker and (long := next((own for own in items if own.terms[1:]), None)):
            raise ProblemError("a sum beside ⊗ needs brackets of its own", long.span)
        self.expect(alphabet.CLOSING[opening.text])
        return Enclosed(Enclosure.KRONECKER if is_kronecker else enclosure, tuple(items), span=self.since(start))

    def _rows(self) -> tuple[tuple[Expression, ...], ...]:
        """row (line-end row)* [line-end] end, where a row is: expression ("&" expression)*"""
        rows: list[tuple[Expression, ...]] = []
        while not rows or not self.accept(r"\end"):
            row = [self.expression()]
            while self.accept(Gap.COLUMN):
                row.append(self.expression())
            rows.append(tuple(row))
            if not self.token.is_sign(r"\end"):
                self.expect(Gap.LINE)
        return tuple(rows)

    def _argument(self) -> Expression:
        """Of a LaTeX command: an expression in braces, or one character."""
        if self.accept("{"):
            inside = self._within(self.expression)
            self.expect("}")
            return inside
        if self.token.lexeme not in (Lexeme.WORD, Lexeme.NUMBER):
            self.fail("an argument in braces")
        token = self.take_first_character()
        return Expression.of((Letters if token.lexeme is Lexeme.WORD else Digits)(token.text, span=token.span))

    def _radicand(self, sign: Token) -> Expression:
        if self.token.is_sign("[") and sign.is_sign(r"\sqrt"):
            raise ProblemError("the only root is the square root", self.token.span)
        if sign.is_sign(r"\sqrt") and not self.token.is_sign("("):
            return self._argument()
        atom = self._atom()
        return Expression.of(replace(atom, cuts=frozenset()) if isinstance(atom, Letters) else atom)

    def _with_order(self, bars: Enclosed) -> Enclosed:
        start = self.at
        self.expect("_")
        order = "".join(self._subscript()) if self.token.is_sign("{") else self.take_first_character().text
        if order == "1" and bars.enclosure is Enclosure.BARS:
            return replace(bars, enclosure=Enclosure.BARS_OF_ONE)
        if order not in ("2", "F"):
            cause = "the only norms are the 1-norm and the Euclidean one of a vector, and the Frobenius one of a matrix"
            raise ProblemError(cause, self.since(start))
        return (
            replace(bars, enclosure=Enclosure.BARS_OF_TWO)
            if order == "2" and bars.enclosure is Enclosure.BARS
            else bars
        )

    def _position(self) -> tuple[int, ...]:
        """ "[" whole "]" | "[" whole "," whole "]", the second with no space before it"""
        if not self.token.is_sign("[") or not self.ahead().text.isdigit():
            return ()
        is_pair = self.ahead(2).is_sign(",") and self.ahead(3).text.isdigit() and self.ahead(4).is_sign("]")
        length = 3 if self.ahead(2).is_sign("]") else 5 if is_pair and not self.token.is_spaced else 0
        return tuple(int(token.text) for token in [self.take() for _ in range(length)][1::2])

    def _superscript(self, start: int) -> list[Postfix]:
        """After "^": ["-"] "T" | "+" | "†" | [sign] (number | brackets), each also in braces"""
        is_stars, opening = self.ahead(-1).span.text == "**", self.token
        if opening.is_sign("{", "("):
            if marks := self.attempt(lambda: self._enclosed_marks(start)):
                return marks
        elif marks := self.attempt(lambda: self._marks(start)):
            return marks
        sign = -1 if self._minus() else 1
        if not (self.token.lexeme is Lexeme.NUMBER or self.token.is_sign("(", "{", r"\frac")):
            raise ProblemError(
                "an exponent is a whole number or a half", self.since(start)._replace(end=self.token.span.end)
            )
        atom = Digits(self.token.text, span=self.take().span) if self.token.lexeme is Lexeme.NUMBER else self._atom()
        exponent = Expression(((sign, (Operand(atom, span=atom.span),)),), span=atom.span)
        return [Postfix(Mark.STARS if is_stars else Mark.POWER, exponent, span=self.since(start))]

    def _enclosed_marks(self, start: int) -> list[Postfix]:
        closing = alphabet.CLOSING[self.take().text]
        return self.closed(lambda: self._marks(start), closing)

    def _marks(self, start: int) -> list[Postfix]:
        if self.token.is_sign("†") or (self.token.is_sign("+") and not self._is_number_next()):
            return [Postfix(Mark.DAGGER, span=self.take().span)]
        minus = self.accept("-")
        if (
            self.token.lexeme is not Lexeme.WORD
            or not self.token.text.startswith("T")
            or (self.token.is_whole and self.token.text != "T")
        ):
            self.fail()
        is_prime = self.take_first_character().span.text.endswith("prime")
        marks = [Postfix(Mark.PRIME if is_prime else Mark.LETTER_T, span=self.since(start))]
        if minus:
            exponent = Expression(((-1, (Operand(Digits("1", span=minus.span), span=minus.span),)),), span=minus.span)
            marks.insert(0, Postfix(Mark.POWER, exponent, span=self.since(start)))
        return marks

    def _is_number_next(self) -> bool:
        return self.ahead().lexeme is Lexeme.NUMBER and not self.ahead().is_spaced

    def _labels(self) -> tuple[tuple[str, ...], list[Postfix]] | None:
        """ "^" "*" | "^" "{" ("*" | "(" word ")" | "[" word "]")+ [["^"] superscript] "}" """
        start, labels = self.at, []
        if self.ahead().is_sign("*"):
            self.at += 2
            return ("*",), []
        if not self.ahead().is_sign("{"):
            return None
        self.at += 2
        while True:
            is_bracketed = (
                self.token.is_sign("(", "[") and self.ahead(2).is_sign(")", "]") and self.ahead().text.isalnum()
            )
            if not (self.token.is_sign("*") or (is_bracketed and self.ahead().text != "T")):
                break
            labels.append(self.ahead().text if is_bracketed else "*")
            self.at += 3 if is_bracketed else 1
        if not labels:
            self.at = start
            return None
        self.accept("^")
        postfixes = [] if self.token.is_sign("}") else self._superscript(start)
        self.expect("}")
        return tuple(labels), postfixes

    def name(self) -> Letters:
        """A name that is being declared, with its labels."""
        start, letters = (
            self.at,
            self.letters() if self.token.lexeme in (Lexeme.WORD, Lexeme.ACCENT) else self.fail("a name"),
        )
        while self.token.is_sign("^") and (labels := self._labels()):
            if labels[1]:
                raise ProblemError("a name has no power or transpose", labels[1][0].span)
            letters = self._with_subscripts(replace(letters, labels=letters.labels + labels[0]))
        return replace(letters, span=self.since(start))

    def letters(self) -> Letters:
        """(word [digits] | accent (name | "{" name "}")) subscript*"""
        start = self.at
        if self.ahead(0).lexeme is Lexeme.ACCENT:
            accent = self.take().text
            if self.accept("{"):
                inner = self.name()
                self.expect("}")
            elif self.token.lexeme is Lexeme.WORD:
                inner = Letters(self.take_first_character().text, span=self.since(start))
            else:
                self.fail("a name")
            letters = replace(inner, cuts=frozenset(), accents=(*inner.accents, accent))
        else:
            word = self.token
            letters = Letters(
                self._word(), frozenset(() if word.is_whole else range(1, len(word.text))), span=word.span
            )
        return replace(self._with_subscripts(letters), span=self.since(start))

    def _word(self) -> str:
        """A word or a number, with the digits or letters that touch it."""
        first = self.take()
        joins = Lexeme.NUMBER if first.lexeme is Lexeme.WORD else Lexeme.WORD
        touches = self.token.lexeme is joins and not self.token.is_spaced and self.token.text.isalnum()
        written = first.text + (self.take().text if touches and not self.token.is_whole else "")
        if not written.isalnum():
            raise ProblemError(f"{written} cannot be part of a name", first.span)
        return written

    def _with_subscripts(self, letters: Letters) -> Letters:
        written, cuts = letters.written, set(letters.cuts)
        while not self._slice_ahead() and self.accept("_"):
            may_run_on = not (self.token.is_sign("{") or self.token.is_whole)
            start, written = len(written) + 1, "_".join([written, *self._subscript()])
            cuts.update(range(start + 1, len(written)) if may_run_on else ())
        return replace(letters, written=written, cuts=frozenset(cuts))

    def _subscript(self) -> list[str]:
        """word | "{" word+ (("," | "_") word+)* "}" """
        if not self.accept("{"):
            return [self._word() if self.token.lexeme in (Lexeme.WORD, Lexeme.NUMBER) else self.fail("a subscript")]
        parts = self._subscript_parts()
        self.expect("}")
        return parts

    def _subscript_parts(self) -> list[str]:
        parts: list[str] = []
        while not parts or self.accept(","):
            parts.append("")
            while self.token.lexeme in (Lexeme.WORD, Lexeme.NUMBER) or not parts[-1]:
                parts[-1] += (
                    self._word() if self.token.lexeme in (Lexeme.WORD, Lexeme.NUMBER) else self.fail("a subscript")
                )
                while self.accept("_"):
                    parts += self._subscript()
        return parts

    def _with_late_subscript(self, atom: Letters | Filled, postfixes: list[Postfix]) -> Letters | Filled:
        start = self.at
        if isinstance(atom, Filled):
            return self.fail() if atom.sizes else replace(atom, sizes=self._sizes_below(self.token))
        longer = self._with_subscripts(atom)
        added = longer.written[len(atom.written) + 1 :]
        if postfixes and not (len(added) == 1 or added.isdigit() or added in alphabet.GREEK.values()):
            span = postfixes[0].span._replace(end=self.since(start).end)
            cause = "could apply to the matrix or to its entry: put the subscript first, or name the matrix with let"
            raise ProblemError(f"{span.text} {cause}", span)
        return longer

    def _sum_sign(self) -> SumSign:
        """("∑" | "sum") "_" (subscript | "{" subscript ["=" "1"] [restriction] "}") ["^" size], in either order"""
        start, is_symbol = self.at, self.take().text != "sum"
        last, restriction = self._upper_limit(), None
        if not self.accept("_"):
            raise ProblemError("a sum names its index, as in sum_i", self.since(start))
        if self.accept("{"):
            parts = self._subscript_parts()
            if self.token.is_sign("=") and self.ahead().text == "1":
                self.at += 2
                if self.token.is_sign(",", ";") and self.ahead().text == parts[0]:
                    self.at += 2
            if operator := self.accept("!=", "<", ">"):
                restriction = Sense(operator.text), self._subscript_parts()[0] if self.ahead().is_sign("}") else ""
            if not self.accept("}") or (restriction and not restriction[1]):
                cause = "a sum runs over the whole of its index, as sum_i does, or over {k != i} or {i < k}"
                raise ProblemError(cause, self.since(start)._replace(end=self.token.span.end))
        elif is_symbol and self.ahead().is_sign("_"):
            parts = [self.take_first_character().text]
        else:
            parts = self._subscript()
        while self.accept("_"):
            parts += self._subscript()
        last = last or self._upper_limit()
        return SumSign("_".join(parts), last, restriction, span=self.since(start))

    def _upper_limit(self) -> Extent | None:
        if not self.accept("^"):
            return None
        return self.size_atom() if self.token.is_sign("{", "(") else self._size_of(self.take_first_character())

    def _sizes_below(self, digit: Token) -> tuple[Extent, ...]:
        if not self.accept("_"):
            return ()
        if self.token.is_sign("{", "("):
            return self.sizes()
        is_plain = digit.lexeme is Lexeme.NUMBER
        return (self._size_of(self.take() if is_plain else self.take_first_character()),)

    def sizes(self) -> tuple[Extent, ...]:
        """size-atom | opening size [("x" | "×") size] closing"""
        if not self.token.is_sign("(", "{"):
            return (self.size_atom(),)
        start, closing = self.at, alphabet.CLOSING[self.take().text]
        length = next((n for n in (1, 2) if self.ahead(n).is_sign(closing)), 0)
        if pair := re.fullmatch(
            r"([A-Za-z]|[0-9]+)x([A-Za-z]|[0-9]+)", "".join(self.ahead(n).text for n in range(length))
        ):
            self.at += length + 1
            return tuple(self._size_of(Token(Lexeme.WORD, own, self.since(start))) for own in pair.groups())
        found = [self.size()]
        if self.accept("×") or self.accept_word("x"):
            found.append(self.size())
        self.expect(closing)
        return tuple(found)

    def size(self) -> Extent:
        """size-atom ((["*"] | "+") size-atom)* | name "-" whole"""
        start, terms = self.at, [self.size_atom()]
        if self.token.is_sign("-") and self.ahead().text.isdigit():
            self.take()
            return replace(terms[0], space=less(terms[0].space, self.take().text, self.since(start)))
        symbols = list(terms[0].symbols)
        while (sign := self.accept("+", "*", "·")) or self._starts_size():
            own = self.size_atom()
            symbols += own.symbols
            is_sum = sign and sign.is_sign("+")
            terms.append(own if is_sum else self._bounded(terms.pop().space.times(own.space), start))
        return replace(self._bounded(direct_sum(*(own.space for own in terms)), start), symbols=tuple(symbols))

    def _starts_size(self) -> bool:
        return self.token.lexeme is Lexeme.WORD and self.token.text != "x" and not self.is_keyword(*alphabet.STOP_WORDS)

    def size_atom(self) -> Extent:
        """name | whole | opening size closing"""
        if opening := self.accept("(", "{"):
            inside = self.size()
            self.expect(alphabet.CLOSING[opening.text])
            return inside
        if self.token.lexeme is not Lexeme.WORD:
            return self._size_of(self.take()) if self.token.lexeme is Lexeme.NUMBER else self.fail("a size")
        name = self.letters()
        return Extent(Space.named(name.written), (name,), span=name.span)

    def _size_of(self, token: Token) -> Extent:
        if token.lexeme is Lexeme.WORD and token.text[0].isalpha():
            return Extent(Space.named(token.text), (Letters(token.text, span=token.span),), span=token.span)
        if not token.text.isdigit() or not int(token.text):
            raise ProblemError("a size is a symbol or a whole number from 1 up", token.span)
        return self._bounded(Space.of_number(int(token.text)), self.at - 1)

    def _bounded(self, space: Space, start: int) -> Extent:
        return Extent(bounded_size(space, self.since(start)), span=self.since(start))


_Part = TypeVar("_Part")


def is_too_large(space: Space) -> bool:
    return len(space.code) > _limits.DIGITS or max(space.terms.values()) > _limits.SIZE


def bounded_size(space: Space, span: Span) -> Space:
    if is_too_large(space):
        raise PastLimit(f"this size passes the limit of {_limits.SIZE:,}, or is too long", span)
    return space


def less(whole: Space, amount: str, span: Span) -> Space:
    is_one_word = whole.is_plain and whole.written.isalnum()
    if not is_one_word or len(amount) > 2 or (whole.is_number and int(whole) <= int(amount)):
        raise ProblemError("a size that is a difference is a plain symbol less a small whole number, as in k - 1", span)
    if whole.symbol is None:
        return Space.of_number(int(whole) - int(amount))
    return Space.named(whole.symbol.name, less=int(amount))
