"""Turns the characters of one statement into tokens. Each character joins a token, is spacing, or is refused.

Spellings that differ only in their symbols, such as `≤` and `\\le`, become the same token here. Spellings that differ
in structure, such as `a/b` and `\\frac{a}{b}`, stay apart, and have separate rules in the grammar.
"""

from __future__ import annotations

import re
import unicodedata
from typing import NamedTuple

from symsvd import _limits
from symsvd._errors import PastLimit, ProblemError, Span
from symsvd._syntax import alphabet
from symsvd._syntax.fonts import without_fonts
from symsvd._syntax.tokens import Gap, Lexeme, Token

_GAPS = {
    **dict.fromkeys((r"\;", r"\:", "\\ ", "\\\n", "~"), Gap.SPACE),
    **dict.fromkeys((r"\quad", r"\qquad", "$"), Gap.QUAD),
    "&": Gap.COLUMN,
}
# Unicode's lowered and raised characters, as ranges for a pattern.
_SUBSCRIPTS = "₀-₉₌ₐₑₒₓₕ-ₜᵢ-ᵥⱼ"
_SUPERSCRIPTS = "⁰¹²³⁴-⁹⁻⁺ⁿ⁽⁾ᴬ-ᵁᵂᵃ-ᵛˢˣ"
_BETWEEN_WORDS = r"(?:\s|~|\\[ ,;])+"
# The last alternative matches any character, so nothing is passed over.
_PIECE = re.compile(
    rf"""(?P<space> \s+ | \\(?:label|tag\*?|cline|hspace\*?)\{{[^{{}}]*\}} | \\(?:left|right)\s*\. )
    | (?P<subject_to> (?i:subject{_BETWEEN_WORDS}to|such{_BETWEEN_WORDS}that)(?![A-Za-z0-9_])
        | s\.(?:\s|\\,|~)?t(?![A-Za-z0-9_])\.? | S\.\s?[Tt]\.(?!T) )
    | (?P<numpy_prefix> (?:np|numpy)\.(?:linalg\.)? (?=[A-Za-z]) )
    | (?P<number> (?:[0-9]+(?:\.[0-9]+)?|(?<![.0-9])\.[0-9]+) (?:[eE][-+]?[0-9]+(?![A-Za-z0-9_]))? )
    | (?P<word> [A-Za-z][A-Za-z0-9]* )
    | (?P<dots> \.\.+ )
    | (?P<environment> \\(?P<side>begin|end)\s*\{{(?P<name>[^{{}}]*?)\*?\}} )
    | (?P<line_end> \\\\ (?:\[\s*-?[0-9.]+\s*(?:pt|ex|em|mm|cm)\s*\])? )
    | (?P<subscript> [{_SUBSCRIPTS}]+ )
    | (?P<superscript> ᵀ | (?:(?!ᵀ)[{_SUPERSCRIPTS}])+ )
    | (?P<fraction> [¼-¾⅐-⅞] )
    | (?P<symbol> \\not= | \\left< | \\right>
        | \\operatorname\*? | \\[A-Za-z]+ | \\. | \.T\b | \.\* | \*\* | [=:!<>]= | ~=(?!~) | \|\| | . )""",
    re.VERBOSE | re.DOTALL,
)
# What follows the start of an array or of a starred matrix, such as {c|c} or [r].
_COLUMN_FORMAT = re.compile(r"\s*\{(?:[lcr|:\s]|@\{[^{}]*\})*\}|\s*\[[lcr]\](?=\s*\S)")
_TOO_MANY_DIGITS = re.compile(f"[0-9]{{{_limits.DIGITS + 1}}}")
_NUMPY_SIGNS = ("@", "**", "==", ".T")
# The micro sign, and the second forms of some Greek letters.
_GREEK_VARIANTS = "µϕϵϑϱϰ"
_REFUSALS = {
    "~=": "~= could be != or a space before =: write one of those",
    "%": "% is not understood: a comment starts with #",
}
# A message quotes this many characters of an unknown environment's name.
_QUOTED_LENGTH = 40


class Scanned(NamedTuple):
    """A statement's tokens, and the styles in which it was typed."""

    tokens: list[Token]
    # In NumPy's style, `*` and `**` work entry by entry.
    is_numpy: bool
    # In LaTeX, braces do not show.
    is_latex: bool


def tokenise(span: Span, text: str) -> Scanned:
    """Scan a statement, and check that its brackets match. `text` is what stands at `span`, with comments blanked."""
    visible_length = len("".join(text.split()))
    if visible_length > _limits.STATEMENT:
        # A fault in its beginning, such as deep nesting, says more than its length does.
        _unclosed_brackets(_Scanner(span, text[: _limits.STATEMENT]).scan().tokens)
        raise PastLimit(f"a statement passes the limit on length, {_limits.STATEMENT:,} characters", span)
    scanned = _Scanner(span, text).scan()
    if unclosed := _unclosed_brackets(scanned.tokens):
        innermost = unclosed[-1].span
        raise ProblemError(f"this {innermost.text} is never closed", innermost)
    return scanned._replace(tokens=without_fonts(scanned.tokens))


class _Environment(NamedTuple):
    """A LaTeX environment that has begun and not yet ended."""

    name: str
    is_matrix: bool


class _Scanner:
    """Cuts a text into pieces from left to right, and collects the tokens of each piece."""

    def __init__(self, span: Span, text: str) -> None:
        self._statement_span = span
        self._text = text if text.isascii() else "".join(map(_unstyled, text))
        self._tokens: list[Token] = []
        self._environments: list[_Environment] = []
        # The place of the piece that is being read, and whether space came before it.
        self._span = span
        self._is_spaced = True

    def scan(self) -> Scanned:
        source, offset, _ = self._statement_span
        is_numpy = is_latex = False
        position = 0
        while piece := _PIECE.match(self._text, position):
            position = piece.end()
            self._span = Span(source, offset + piece.start(), offset + position)
            if piece[0].startswith("\\"):
                is_latex = True
            if piece["numpy_prefix"] or piece[0] in _NUMPY_SIGNS:
                is_numpy = True
            if piece["environment"]:
                position = self._read_environment(piece)
            else:
                self._read(piece)
        return Scanned(self._tokens, is_numpy, is_latex)

    def _add(self, lexeme: Lexeme, text: str, is_whole: bool = False) -> None:
        self._tokens.append(Token(lexeme, text, self._span, self._is_spaced, is_whole))
        self._is_spaced = lexeme is Lexeme.GAP

    def _read(self, piece: re.Match[str]) -> None:
        """Add the tokens of any piece but an environment."""
        text = piece[0]
        match piece.lastgroup:
            case "space" | "numpy_prefix":
                self._is_spaced = True
            case "subject_to":
                self._add(Lexeme.SUBJECT_TO, "subject to")
            case "number":
                if _TOO_MANY_DIGITS.search(text):
                    raise PastLimit(f"a number passes the limit of {_limits.DIGITS} digits", self._span)
                self._add(Lexeme.NUMBER, text)
            case "word":
                # After a dot, as in np.trace, a word is one name.
                self._add(Lexeme.WORD, text, is_whole=self._text.endswith(".", 0, piece.start()))
            case "dots":
                self._add(Lexeme.SIGN, "..")
            case "line_end":
                self._add(Lexeme.GAP, Gap.LINE)
            case "subscript" | "superscript":
                self._add(Lexeme.SIGN, "_" if piece["subscript"] else "^")
                self._read_as("{" + text + "}")
            case "fraction":
                self._refuse_mixed_number(text)
                self._read_as("(" + text + ")")
            case _:
                self._read_symbol(text)

    def _read_as(self, replacement: str) -> None:
        """Read another text in the place of the current piece, with small characters made ordinary."""
        for piece in _PIECE.finditer(unicodedata.normalize("NFKC", replacement)):
            self._read(piece)

    def _refuse_mixed_number(self, fraction: str) -> None:
        """Refuse a fraction that touches a number, as in 1½."""
        if self._tokens and self._tokens[-1].lexeme is Lexeme.NUMBER and not self._is_spaced:
            number = self._tokens[-1]
            cause = f"{number.text}{fraction} could be a sum or a product: write it as one fraction"
            raise ProblemError(cause, number.span._replace(end=self._span.end))

    def _read_symbol(self, symbol: str) -> None:
        """Add the tokens of a sign, a LaTeX command or a single character, or refuse it."""
        if symbol in alphabet.SIGNS:
            self._add(Lexeme.SIGN, alphabet.SIGNS[symbol])
        elif symbol in alphabet.WORDS:
            self._add(Lexeme.WORD, alphabet.WORDS[symbol], is_whole=True)
        elif symbol in alphabet.ACCENTS:
            self._add(Lexeme.ACCENT, alphabet.ACCENTS[symbol])
        elif symbol in alphabet.FONTS or symbol.removesuffix("*") in alphabet.UPRIGHT_FONTS:
            self._add(Lexeme.FONT, symbol.removesuffix("*"))
        elif symbol in _GAPS:
            self._add(Lexeme.GAP, _GAPS[symbol])
        elif symbol in alphabet.IGNORED:
            self._is_spaced = True
        elif symbol in alphabet.BOLD_ONES:
            self._add(Lexeme.BOLD_ONE, "1")
        elif symbol == "″":
            self._read_as("''")
        elif symbol in alphabet.COMBINING_ACCENTS and self._follows_one_letter():
            # The grammar expects an accent before its letter, as in LaTeX.
            accent = self._tokens[-1]._replace(lexeme=Lexeme.ACCENT, text=alphabet.COMBINING_ACCENTS[symbol])
            self._tokens.insert(-1, accent)
        elif _is_accented_letter(symbol):
            letter_and_accent = unicodedata.normalize("NFD", symbol)
            self._read_as(letter_and_accent[0])
            self._read_symbol(letter_and_accent[1])
        elif symbol not in alphabet.INVISIBLE:
            raise ProblemError(_why_refused(symbol), self._span)

    def _follows_one_letter(self) -> bool:
        if not self._tokens:
            return False
        last = self._tokens[-1]
        return last.lexeme is Lexeme.WORD and (last.is_whole or len(last.text) == 1)

    def _read_environment(self, piece: re.Match[str]) -> int:
        """Read the start or the end of an environment, and return the position at which to go on.

        A matrix leaves a pair of brackets. Any other environment leaves only wide spaces.
        """
        name = piece["name"]
        if name not in (*alphabet.MATRICES, *alphabet.LAYOUTS, "array"):
            reason = ": it is a determinant or a norm" if name.lower() == "vmatrix" else ""
            raise ProblemError(f"the environment {name[:_QUOTED_LENGTH]} is not understood{reason}", self._span)
        if piece["side"] == "end":
            self._end_environment(name)
            return piece.end()
        self._begin_environment(name)
        return self._skip_column_format(piece)

    def _begin_environment(self, name: str) -> None:
        follows_bracket = bool(self._tokens) and self._tokens[-1].is_sign("(", "[")
        is_matrix = name in alphabet.MATRICES or (name == "array" and follows_bracket)
        self._environments.append(_Environment(name, is_matrix))
        if is_matrix:
            self._add(Lexeme.SIGN, r"\begin")
        else:
            self._add(Lexeme.GAP, Gap.QUAD)

    def _end_environment(self, name: str) -> None:
        """Close an environment. One that only arranges formulas may have begun in an earlier statement."""
        innermost = self._environments.pop() if self._environments else _Environment(name, is_matrix=False)
        if innermost.name != name or (name in alphabet.MATRICES and not innermost.is_matrix):
            raise ProblemError(f"this does not end an open {name}", self._span)
        if innermost.is_matrix:
            self._add(Lexeme.SIGN, r"\end")
        else:
            self._add(Lexeme.GAP, Gap.QUAD)

    def _skip_column_format(self, begin: re.Match[str]) -> int:
        """Return the position after an environment's start and its format of columns, which an array must have."""
        is_array = begin["name"] == "array"
        is_starred = begin[0].endswith("*}")
        if (is_array or is_starred) and (columns := _COLUMN_FORMAT.match(self._text, begin.end())):
            return columns.end()
        if is_array:
            raise ProblemError("an array takes its columns as l, c, r and |, such as {c|c}", self._span)
        return begin.end()


def _unstyled(character: str) -> str:
    """Replace a letter of a mathematical alphabet, or a full-width character, by the ordinary one.

    A bold 1 and the sign of the reals stay, since their style is their meaning.
    """
    if character in alphabet.BOLD_ONES or character == "ℝ":
        return character
    is_styled = unicodedata.decomposition(character).startswith(("<font>", "<wide>")) or character in _GREEK_VARIANTS
    ordinary = unicodedata.normalize("NFKC", character)
    return ordinary if is_styled and len(ordinary) == 1 else character


def _is_accented_letter(symbol: str) -> bool:
    """Tell whether it is one character for a letter with a known accent, such as ŵ."""
    decomposed = unicodedata.normalize("NFD", symbol)
    return len(decomposed) == 2 and decomposed[1] in alphabet.COMBINING_ACCENTS


def _why_refused(symbol: str) -> str:
    if symbol in _REFUSALS:
        return _REFUSALS[symbol]
    if symbol.startswith("\\"):
        return f"the LaTeX command {symbol} is not understood"
    return f"{symbol!r} is not expected here"


def _unclosed_brackets(tokens: list[Token]) -> list[Token]:
    """Pair the brackets, and return those that stay open. Refuse a wrong closing bracket, and deep nesting."""
    unclosed: list[Token] = []
    for token in tokens:
        if token.is_opening:
            unclosed.append(token)
            if len(unclosed) > _limits.NESTING:
                raise PastLimit(f"brackets pass the limit on nesting, {_limits.NESTING} deep", token.span)
        elif token.is_closing:
            if not unclosed:
                raise ProblemError(f"this {token.span.text} closes nothing", token.span)
            opening = unclosed.pop()
            if not _is_pair(opening, token):
                cause = f"this {token.span.text} does not match the {opening.span.text} before it"
                raise ProblemError(cause, token.span)
    return unclosed


def _is_pair(opening: Token, closing: Token) -> bool:
    """Tell whether two brackets match. `(` and `\\{` are one token, so what was typed is compared too."""
    opens_round = opening.span.text == "("
    closes_round = closing.span.text == ")"
    return alphabet.CLOSING[opening.text] == closing.text and opens_round == closes_round
