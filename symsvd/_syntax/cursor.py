"""A position among a statement's tokens, which the grammar's rules move forward."""

from __future__ import annotations

from collections.abc import Callable
from typing import NamedTuple, NoReturn, TypeVar

from symsvd._errors import ProblemError, Span
from symsvd._syntax.layout_marks import resolve_gaps
from symsvd._syntax.scanner import tokenise
from symsvd._syntax.tokens import Lexeme, Token

# What a rule of the grammar returns.
Parsed = TypeVar("Parsed")


class Vocabulary(NamedTuple):
    """Tells which words the file has declared so far. A declared word is a name, even if it is also a keyword."""

    # Whether a word is any declared name, and whether it is the name of a value.
    has: Callable[[str], bool] = lambda _: False
    has_value: Callable[[str], bool] = lambda _: False


class Cursor:
    """The tokens of one statement, and the position of the first that is not yet consumed.

    `take` consumes any token. `accept` consumes a token only if it is the wanted one, and `expect` fails if it is not.
    """

    def __init__(self, span: Span, text: str, vocabulary: Vocabulary) -> None:
        scanned = tokenise(span, text)
        self.is_numpy = scanned.is_numpy
        self.is_latex = scanned.is_latex
        self.vocabulary = vocabulary
        self.position = 0
        self._tokens = resolve_gaps(scanned.tokens)
        # A statement may end as a sentence does.
        while self._tokens and self._tokens[-1].is_sign(".", ",", ";"):
            self._tokens.pop()
        end = span.start + len(text.rstrip())
        self._tokens.append(Token(Lexeme.END, "", Span(span.source, end, end + 1)))

    # Looking at tokens

    @property
    def token(self) -> Token:
        """Return the current token, which is the next to be consumed."""
        return self._tokens[self.position]

    @property
    def is_at_end(self) -> bool:
        return self.token.lexeme is Lexeme.END

    @property
    def is_at_subject_to(self) -> bool:
        return self.token.lexeme is Lexeme.SUBJECT_TO

    def ahead(self, distance: int = 1) -> Token:
        """Return a token after the current one. Past the end of the statement, return the END token."""
        return self._tokens[min(self.position + distance, len(self._tokens) - 1)]

    def behind(self, distance: int = 1) -> Token:
        """Return a token before the current one."""
        return self._tokens[self.position - distance]

    def is_keyword(self, *words: str) -> bool:
        """Tell whether the current token is one of the words, and neither has a subscript nor is declared."""
        if not self.token.is_word(*words):
            return False
        return not self.ahead().is_sign("_") and not self.vocabulary.has(self.token.text)

    def span_since(self, start: int) -> Span:
        """Return the span from the token at position `start` to the last consumed token."""
        first = self._tokens[start].span
        last = self._tokens[max(start, self.position - 1)].span
        return Span(first.source, first.start, max(first.end, last.end))

    def span_through_current(self, start: int) -> Span:
        """Return the span from the token at position `start` to the current token, which it includes."""
        return self.span_since(start)._replace(end=self.token.span.end)

    # Consuming tokens

    def take(self) -> Token:
        self.position += 1
        return self._tokens[self.position - 1]

    def skip(self, count: int = 1) -> None:
        """Consume tokens that the caller has already looked at."""
        self.position += count

    def take_first_character(self) -> Token:
        """Consume one character of the current token, as TeX does for an argument without braces."""
        token = self.token
        if token.is_word_or_number and not token.is_whole and len(token.text) > 1:
            self._tokens[self.position : self.position + 1] = _split_after_first_character(token)
        return self.take()

    def accept(self, *signs: str) -> Token | None:
        """Consume the current token if it is one of the signs."""
        return self.take() if self.token.is_sign(*signs) else None

    def accept_word(self, *words: str) -> Token | None:
        """Consume the current token if it is one of the words."""
        return self.take() if self.token.is_word(*words) else None

    def accept_sequence(self, *signs: str) -> bool:
        """Consume the next tokens if they are these signs, in this order."""
        if not all(self.ahead(distance).is_sign(sign) for distance, sign in enumerate(signs)):
            return False
        self.skip(len(signs))
        return True

    def expect(self, sign: str) -> Token:
        """Consume the sign, or fail."""
        return self.accept(sign) or self.fail(sign)

    # Running rules

    def followed_by(self, rule: Callable[[], Parsed], sign: str) -> Parsed:
        """Run the rule, and then expect the sign."""
        parsed = rule()
        self.expect(sign)
        return parsed

    def attempt(self, rule: Callable[[], Parsed]) -> Parsed | None:
        """Run the rule. If it fails, put back what it consumed and return None."""
        start = self.position
        # The rule may split a token.
        tokens_before = list(self._tokens)
        try:
            return rule()
        except ProblemError:
            self.position = start
            self._tokens = tokens_before
            return None

    def fail(self, expected: str = "") -> NoReturn:
        """Refuse the current token, and say what was expected in its place."""
        span = self.token.span
        cause = "the statement ends too early" if self.is_at_end else f"'{span.text.strip()}' is not expected here"
        raise ProblemError(f"{cause}: expected {expected}" if expected else cause, span)


def _split_after_first_character(token: Token) -> list[Token]:
    """Make a token of the first character, and scan the rest again: `12` in `\\frac12` gives `1` and `2`."""
    rest = token.text[1:]
    # A token that was made from another character can be longer than what was typed.
    is_typed_out = len(token.span.text) >= len(token.text)
    cut = token.span.end - len(rest) if is_typed_out else token.span.end
    first = token._replace(text=token.text[0], span=token.span._replace(end=cut))
    rest_tokens = tokenise(token.span._replace(start=cut), rest).tokens
    return [first, *(later._replace(is_spaced=True) for later in rest_tokens)]
