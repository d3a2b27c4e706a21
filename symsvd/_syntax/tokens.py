"""Tokens: the units of a statement that the grammar reads, such as a word, a number or a sign."""

from __future__ import annotations

from enum import Enum, StrEnum, auto
from typing import NamedTuple

from symsvd._errors import Span
from symsvd._syntax import alphabet

_CLOSING_BRACKETS = frozenset(alphabet.CLOSING.values())


class Lexeme(Enum):
    """The kind of a token."""

    WORD = auto()
    NUMBER = auto()
    SIGN = auto()
    ACCENT = auto()
    BOLD_ONE = auto()
    SUBJECT_TO = auto()
    # The grammar never sees these two: `fonts.py` and `layout_marks.py` resolve them first.
    FONT = auto()
    GAP = auto()
    # The place after a statement's last token.
    END = auto()


class Gap(StrEnum):
    """The text of a gap, which is spacing that may also separate two relations, or two entries of a matrix."""

    SPACE = r"\;"
    QUAD = r"\quad"
    COLUMN = "&"
    LINE = "\\\\"


class Token(NamedTuple):
    """One unit of a statement. `text` is the spelling that the grammar knows, and `span.text` is what was typed."""

    lexeme: Lexeme
    text: str
    span: Span
    # Whether there is space before it.
    is_spaced: bool = False
    # Whether it is a word that cannot be a product of shorter names, such as a Greek letter.
    is_whole: bool = False

    @property
    def is_value(self) -> bool:
        """Tell whether it starts a name or a number."""
        return self.lexeme in (Lexeme.WORD, Lexeme.NUMBER, Lexeme.BOLD_ONE, Lexeme.ACCENT)

    @property
    def starts_name(self) -> bool:
        return self.lexeme in (Lexeme.WORD, Lexeme.ACCENT)

    @property
    def is_word_or_number(self) -> bool:
        return self.lexeme in (Lexeme.WORD, Lexeme.NUMBER)

    @property
    def is_opening(self) -> bool:
        return self.lexeme is Lexeme.SIGN and self.text in alphabet.CLOSING

    @property
    def is_closing(self) -> bool:
        return self.lexeme is Lexeme.SIGN and self.text in _CLOSING_BRACKETS

    @property
    def depth_change(self) -> int:
        """Return 1 for an opening bracket, -1 for a closing one, and 0 for any other token."""
        if self.is_opening:
            return 1
        return -1 if self.is_closing else 0

    def is_sign(self, *signs: str) -> bool:
        return self.lexeme is Lexeme.SIGN and self.text in signs

    def is_word(self, *words: str) -> bool:
        """Tell whether it is one of these lower-case words, typed in either case."""
        return self.lexeme is Lexeme.WORD and self.text.lower() in words
