"""The grammar of names, and of the subscripts and superscripts that can follow them."""

from __future__ import annotations

from abc import ABC, abstractmethod
from dataclasses import replace
from typing import NamedTuple

from symsvd._errors import ProblemError
from symsvd._syntax import alphabet
from symsvd._syntax.cursor import Cursor
from symsvd._syntax.raw import Atom, Digits, Expression, Letters, Mark, Postfix
from symsvd._syntax.tokens import Lexeme, Token


class LabelledScript(NamedTuple):
    """A superscript that starts with labels. In `w^{*T}` the star labels the name, and the T is a postfix."""

    labels: tuple[str, ...]
    postfixes: list[Postfix]


class NameGrammar(Cursor, ABC):
    """The rules for names, subscripts and superscripts."""

    @abstractmethod
    def atom(self) -> Atom:
        """Parse an atom, which an exponent can be. The rule is in `atoms.py`."""

    # Names

    def name(self) -> Letters:
        """Parse a name that is being declared, with its labels.

        Rule: letters (labels ("_" subscript)*)*
        """
        start = self.position
        if not self.token.starts_name:
            self.fail("a name")
        letters = self.letters()
        while script := self._labelled_script():
            if script.postfixes:
                raise ProblemError("a name has no power or transpose", script.postfixes[0].span)
            letters = self._with_subscripts(replace(letters, labels=letters.labels + script.labels))
        return replace(letters, span=self.span_since(start))

    def letters(self) -> Letters:
        """Parse a word with its accents and subscripts. It may later turn out to be a product of names.

        Rule: (word | accented) ("_" subscript)*
        """
        start = self.position
        first = self.token
        if first.lexeme is Lexeme.ACCENT:
            letters = self._accented()
        else:
            cuts = () if first.is_whole else range(1, len(first.text))
            letters = Letters(self._word(), frozenset(cuts), span=first.span)
        return replace(self._with_subscripts(letters), span=self.span_since(start))

    def _accented(self) -> Letters:
        """Parse a name under an accent.

        Rule: accent (character | "{" name "}")
        """
        start = self.position
        accent = self.take().text
        if self.accept("{"):
            letters = self.followed_by(self.name, "}")
        elif self.token.lexeme is Lexeme.WORD:
            letters = Letters(self.take_first_character().text, span=self.span_since(start))
        else:
            self.fail("a name")
        return replace(letters, cuts=frozenset(), accents=(*letters.accents, accent))

    def _word(self) -> str:
        """Consume a word with the digits that touch it, or a number with the letters that touch it."""
        first = self.take()
        second = self.token
        written = first.text
        other_kind = Lexeme.NUMBER if first.lexeme is Lexeme.WORD else Lexeme.WORD
        if second.lexeme is other_kind and second.text.isalnum() and not second.is_spaced and not second.is_whole:
            written += self.take().text
        if not written.isalnum():
            raise ProblemError(f"{written} cannot be part of a name", first.span)
        return written

    # Subscripts

    def _with_subscripts(self, letters: Letters) -> Letters:
        """Parse the subscripts that follow, and add them to the letters. A slice is left for the caller."""
        written = letters.written
        cuts = set(letters.cuts)
        while not self._slice_ahead() and self.accept("_"):
            # Without braces, the next name may follow at once, as in y_ky_i.
            may_run_on = not self.token.is_sign("{") and not self.token.is_whole
            start_of_subscript = len(written) + 1
            written = "_".join([written, *self._subscript()])
            if may_run_on:
                cuts.update(range(start_of_subscript + 1, len(written)))
        return replace(letters, written=written, cuts=frozenset(cuts))

    def _subscript(self) -> list[str]:
        """Parse what follows an underscore, and return its parts.

        Rule: word | "{" parts "}"
        """
        if self.accept("{"):
            return self.followed_by(self._subscript_parts, "}")
        return [self._word_of_subscript()]

    def _subscript_parts(self) -> list[str]:
        """Parse the inside of a subscript's braces. Words side by side make one part.

        Rule: part ("," part)*, where a part is: (word ("_" subscript)*)+
        """
        parts: list[str] = []
        while not parts or self.accept(","):
            parts.append("")
            while not parts[-1] or self.token.is_word_or_number:
                parts[-1] += self._word_of_subscript()
                while self.accept("_"):
                    parts += self._subscript()
        return parts

    def _word_of_subscript(self) -> str:
        if not self.token.is_word_or_number:
            self.fail("a subscript")
        return self._word()

    def _slice_ahead(self) -> Mark | None:
        """Tell whether a subscript follows that picks a row or a column, and which of those. Consume nothing.

        Rule: "_" "{" (word "," ":" | ":" "," word) "}"
        """
        if not self.token.is_sign("_"):
            return None
        opening, row, comma, column, closing = map(self.ahead, range(1, 6))
        if not (opening.is_sign("{") and comma.is_sign(",") and closing.is_sign("}")):
            return None
        if row.is_word_or_number and column.is_sign(":"):
            return Mark.ROW
        if row.is_sign(":") and column.is_word_or_number:
            return Mark.COLUMN
        return None

    # Superscripts

    def _labelled_script(self) -> LabelledScript | None:
        """Parse a superscript that starts with labels, if one follows.

        Rule: "^" "*" | "^" "{" label+ ["^"] [superscript] "}"
        """
        if not self.token.is_sign("^"):
            return None
        start = self.position
        if self.accept_sequence("^", "*"):
            return LabelledScript(("*",), [])
        if not self.accept_sequence("^", "{"):
            return None
        labels = []
        while label := self._label_of_name():
            labels.append(label)
        if not labels:
            self.position = start
            return None
        self.accept("^")
        postfixes = [] if self.token.is_sign("}") else self._superscript(start)
        self.expect("}")
        return LabelledScript(tuple(labels), postfixes)

    def _label_of_name(self) -> str | None:
        """Parse one label, if one follows. A T in brackets is a transpose, and no label.

        Rule: "*" | "(" word ")" | "[" word "]"
        """
        if self.accept("*"):
            return "*"
        label = self.ahead().text
        is_bracketed = self.token.is_sign("(", "[") and self.ahead(2).is_sign(")", "]")
        if not is_bracketed or not label.isalnum() or label == "T":
            return None
        self.skip(3)
        return label

    def _superscript(self, start: int) -> list[Postfix]:
        """Parse what follows a "^" at position `start`.

        Rule: marks | "{" marks "}" | "(" marks ")" | [sign] (number | brackets | fraction)
        """
        power = Mark.STARS if self.behind().span.text == "**" else Mark.POWER
        marks_rule = self._marks_in_brackets if self.token.is_sign("{", "(") else self._marks
        if marks := self.attempt(lambda: marks_rule(start)):
            return marks
        sign = self._sign()
        if self.token.lexeme is Lexeme.NUMBER:
            exponent: Atom = atom_of_token(self.take())
        elif self.token.is_sign("(", "{", r"\frac"):
            exponent = self.atom()
        else:
            raise ProblemError("an exponent is a whole number or a half", self.span_through_current(start))
        return [Postfix(power, Expression.of(exponent, sign), span=self.span_since(start))]

    def _sign(self) -> int:
        """Consume a plus or a minus, if one follows. Return -1 for a minus, and otherwise 1."""
        sign = self.accept("+", "-")
        return -1 if sign and sign.text == "-" else 1

    def _marks_in_brackets(self, start: int) -> list[Postfix]:
        closing = alphabet.CLOSING[self.take().text]
        return self.followed_by(lambda: self._marks(start), closing)

    def _marks(self, start: int) -> list[Postfix]:
        """Parse a superscript that is no number: a pseudo-inverse, a transpose, or an inverse and a transpose.

        Rule: "†" | "+" | ["-"] "T"
        """
        touches_number = self.ahead().lexeme is Lexeme.NUMBER and not self.ahead().is_spaced
        if self.token.is_sign("†") or (self.token.is_sign("+") and not touches_number):
            return [Postfix(Mark.DAGGER, span=self.take().span)]
        minus = self.accept("-")
        if not _starts_with_letter_t(self.token):
            self.fail()
        # The scanner reads \prime as a T.
        is_prime = self.take_first_character().span.text.endswith("prime")
        span = self.span_since(start)
        transpose = Postfix(Mark.PRIME if is_prime else Mark.LETTER_T, span=span)
        if not minus:
            return [transpose]
        minus_one = Expression.of(Digits("1", span=minus.span), sign=-1)
        return [Postfix(Mark.POWER, minus_one, span=span), transpose]


def atom_of_token(token: Token) -> Letters | Digits:
    """Make the atom for one word or one number."""
    if token.lexeme is Lexeme.WORD:
        return Letters(token.text, span=token.span)
    return Digits(token.text, span=token.span)


def _starts_with_letter_t(token: Token) -> bool:
    """Tell whether the token is T, or a word that can be split after a T, as in `w^Tx`."""
    if token.lexeme is not Lexeme.WORD:
        return False
    return token.text == "T" if token.is_whole else token.text.startswith("T")
