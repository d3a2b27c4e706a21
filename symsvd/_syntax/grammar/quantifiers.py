"""The grammar of quantifiers, such as `for all i` and `i = 1..N`, and of the lists in which they stand.

A quantifier may stand before or after any entry of a list, and holds for the whole statement. So the rules here do not
return quantifiers, but collect them.
"""

from __future__ import annotations

from collections.abc import Callable

from symsvd._errors import ProblemError, Span
from symsvd._syntax import alphabet
from symsvd._syntax.cursor import Parsed, Vocabulary
from symsvd._syntax.grammar.expressions import ExpressionGrammar
from symsvd._syntax.raw import Letters, Quantifier, RawSize


class QuantifierGrammar(ExpressionGrammar):
    """The rules for ranges, quantifiers and lists."""

    def __init__(self, span: Span, text: str, vocabulary: Vocabulary) -> None:
        super().__init__(span, text, vocabulary)
        self._quantifiers: list[Quantifier] = []

    def _peek(self, rule: Callable[[], Parsed]) -> Parsed | None:
        """Return what the rule would return, or None if it would fail. Consume nothing, and collect no quantifier."""
        start = self.position
        quantifier_count = len(self._quantifiers)
        parsed = self.attempt(rule)
        self.position = start
        del self._quantifiers[quantifier_count:]
        return parsed

    # Lists

    def _list_of(self, rule: Callable[[], Parsed]) -> list[Parsed]:
        """Parse entries between separators, each with any quantifiers before it and after it."""
        entries = []
        while True:
            self._leading_quantifiers()
            entries.append(rule())
            self._trailing_quantifiers()
            if not self._separator():
                return entries
            if self.is_keyword("given", "assuming") or self.is_at_subject_to:
                return entries

    def _leading_quantifiers(self) -> None:
        while self._quantifier():
            if not self.accept(":"):
                self._separator()

    def _trailing_quantifiers(self) -> None:
        """Collect the quantifiers after an entry. One between a separator and a colon leads the next entry instead."""
        while True:
            if self._quantifier():
                continue
            if not self._quantifier_follows() or self._leading_quantifier_follows():
                return
            self._separator()

    def _quantifier_follows(self) -> bool:
        """Tell whether a separator and a quantifier follow."""
        return bool(self._peek(lambda: self._separator() and self._quantifier()))

    def _leading_quantifier_follows(self) -> bool:
        """Tell whether a separator, a quantifier and a colon follow."""
        return bool(self._peek(lambda: self._separator() and self._quantifier() and self.accept(":")))

    def _separator(self) -> bool:
        """Consume what separates two entries of a list, and tell whether there was any.

        Rule: ("," | ";" | "and")+
        """
        start = self.position
        while self.token.is_sign(",", ";") or self.is_keyword("and"):
            self.skip()
        return self.position > start

    def _names(self) -> tuple[Letters, ...]:
        """Parse a list of names.

        Rule: name (("," | ";") name)*
        """
        names = [self.name()]
        while self.accept(",", ";"):
            names.append(self.name())
        return tuple(names)

    # Quantifiers

    def _quantifier(self) -> bool:
        """Collect a quantifier if one follows, and tell whether one did.

        Rule: for-all (ranged-indices | bare-indices) | ["for"] (ranged-indices | "(" ranged-indices ")")
        """
        if self._accept_for_all():
            quantifiers = self.attempt(self._ranged_indices) or self._bare_indices()
        else:
            quantifiers = self.attempt(self._range_without_for_all) or []
        self._quantifiers += quantifiers
        return bool(quantifiers)

    def _accept_for_all(self) -> bool:
        if self.token.is_sign("∀") or self.is_keyword("forall"):
            self.skip()
            return True
        if self.is_keyword("for") and self.ahead().is_word("all"):
            self.skip(2)
            return True
        return False

    def _range_without_for_all(self) -> list[Quantifier]:
        self.accept_word("for")
        if self.accept("("):
            return self.followed_by(self._ranged_indices, ")")
        return self._ranged_indices()

    def _bare_indices(self) -> list[Quantifier]:
        """Parse indices that have no range, up to a name that starts the next relation.

        Rule: name ("," name)*
        """
        names = [self.name()]
        while self._peek(self._is_lone_name_next):
            self.expect(",")
            names.append(self.name())
        return [Quantifier(name, None, span=name.span) for name in names]

    def _is_lone_name_next(self) -> bool:
        """Consume a comma and a name, and tell whether the name stands alone."""
        self.expect(",")
        self.name()
        return self.token.is_sign(",", ":", ";") or self.is_at_end or self.is_keyword("given", "assuming")

    def _ranged_indices(self) -> list[Quantifier]:
        """Parse indices with their range. With the name of a value in the middle, `1 <= x <= 2` is no range.

        Rule: names ("=" | "in") range | "1" "<=" names "<=" size
        """
        start = self.position
        starts_with_bound = self.token.text == "1" and self.ahead().is_sign("<=")
        if starts_with_bound and not self.vocabulary.has_value(self.ahead(2).text):
            self.skip(2)
            names = self.followed_by(self._names, "<=")
            last = self.size()
        else:
            names = self._names()
            if not (self._accept_in() or self.accept("=")):
                self.fail()
            last = self._range()
        return [Quantifier(name, last, span=self.span_since(start)) for name in names]

    def _accept_in(self) -> bool:
        return bool(self.accept("∈") or self.accept_word("in"))

    def _range(self) -> RawSize:
        """Parse a range, and return the size at which it ends.

        Rule: [opening] "1" ["," "2"] [","] ".." [","] size [closing]
        """
        opening = self.accept("(", "{")
        if self.token.text != "1":
            raise ProblemError("an index runs from 1 to a symbol or to a number above 1", self.token.span)
        self.skip()
        if self.token.is_sign(",") and self.ahead().text == "2":
            self.skip(2)
        self.accept(",")
        self.expect("..")
        self.accept(",")
        last = self.size()
        if opening:
            self.expect(alphabet.CLOSING[opening.text])
        return last
