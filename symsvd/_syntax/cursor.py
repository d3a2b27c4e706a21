"""A place among the tokens, which the grammar's rules move forward."""

from __future__ import annotations

from collections.abc import Callable
from typing import NamedTuple, NoReturn, TypeVar

from symsvd._errors import ProblemError, Span
from symsvd._syntax.layout_marks import without_gaps
from symsvd._syntax.tokens import Lexeme, Token, tokenised

_Result = TypeVar("_Result")


class Vocabulary(NamedTuple):
    """What the file has declared so far: any name, and the name of a value."""

    has: Callable[[str], bool] = lambda _: False
    has_value: Callable[[str], bool] = lambda _: False


class Cursor:
    def __init__(self, span: Span, text: str, declared: Vocabulary) -> None:
        """A keyword inside a statement gives way where the file has declared it."""
        self.style = tokenised(span, text)
        self._tokens = without_gaps(self.style.items)
        # A statement may end as a sentence does.
        while self._tokens and self._tokens[-1].is_sign(".", ",", ";"):
            self._tokens.pop()
        end = span.start + len(text.rstrip())
        self._tokens.append(Token(Lexeme.END, "", Span(span.source, end, end + 1)))
        self.at, self._declared_words = 0, declared

    @property
    def token(self) -> Token:
        return self._tokens[self.at]

    def ahead(self, count: int = 1) -> Token:
        return self._tokens[min(self.at + count, len(self._tokens) - 1)]

    def take(self) -> Token:
        self.at += 1
        return self._tokens[self.at - 1]

    def take_first_character(self) -> Token:
        """As TeX reads an argument without braces."""
        token = self.token
        if token.lexeme in (Lexeme.WORD, Lexeme.NUMBER) and not token.is_whole and token.text[1:]:
            cut = token.span.end - len(token.text) + 1 if len(token.span.text) >= len(token.text) else token.span.end
            rest = tokenised(token.span._replace(start=cut), token.text[1:]).items
            first = token._replace(text=token.text[0], span=token.span._replace(end=cut))
            self._tokens[self.at : self.at + 1] = [first, *(own._replace(is_spaced=True) for own in rest)]
        return self.take()

    def accept(self, *signs: str) -> Token | None:
        return self.take() if self.token.is_sign(*signs) else None

    def expect(self, sign: str) -> Token:
        return self.accept(sign) or self.fail(sign)

    def closed(self, rule: Callable[[], _Result], sign: str) -> _Result:
        """The rule, and then the sign."""
        result = rule()
        self.expect(sign)
        return result

    def skip(self) -> int:
        """Takes a token, and returns where it stood."""
        self.take()
        return self.at - 1

    def is_keyword(self, *words: str) -> bool:
        return (
            self.token.is_word(*words)
            and not self.ahead().is_sign("_")
            and not self._declared_words.has(self.token.text)
        )

    def accept_word(self, *words: str) -> Token | None:
        return self.take() if self.token.is_word(*words) else None

    def since(self, start: int) -> Span:
        """The stretch from a token to the last that was taken."""
        first = self._tokens[start].span
        return first._replace(end=max(first.end, self._tokens[max(start, self.at - 1)].span.end))

    def attempt(self, rule: Callable[[], _Result]) -> _Result | None:
        """The rule's result; or None, with nothing taken, where it does not apply."""
        at, tokens = self.at, list(self._tokens)
        try:
            return rule()
        except ProblemError:
            self.at, self._tokens = at, tokens
            return None

    def fail(self, wanted: str = "") -> NoReturn:
        token = self.token
        found = (
            "the statement ends too early"
            if token.lexeme is Lexeme.END
            else f"'{token.span.text.strip()}' is not expected here"
        )
        raise ProblemError(found + (f": expected {wanted}" if wanted else ""), token.span)
