"""Characters to tokens, in every spelling. Each character joins a token, is spacing, or is refused."""

from __future__ import annotations

import re
import unicodedata
from dataclasses import dataclass, field
from enum import Enum, StrEnum, auto
from typing import NamedTuple

from symsvd import _limits
from symsvd._errors import PastLimit, ProblemError, Span
from symsvd._syntax import alphabet


class Lexeme(Enum):
    WORD = auto()
    NUMBER = auto()
    SIGN = auto()
    ACCENT = auto()
    FONT = auto()
    BOLD_ONE = auto()
    SUBJECT_TO = auto()
    # Space that may part two things: see `gaps.py`.
    GAP = auto()
    END = auto()


class Token(NamedTuple):
    lexeme: Lexeme
    text: str
    span: Span
    is_spaced: bool = False
    # A word that is one symbol or one name, such as a Greek letter.
    is_whole: bool = False

    @property
    def is_value(self) -> bool:
        return self.lexeme in (Lexeme.WORD, Lexeme.NUMBER, Lexeme.BOLD_ONE, Lexeme.ACCENT)

    def is_sign(self, *texts: str) -> bool:
        return self.lexeme is Lexeme.SIGN and self.text in texts

    def is_word(self, *texts: str) -> bool:
        return self.lexeme is Lexeme.WORD and self.text.lower() in texts


class Gap(StrEnum):
    SPACE = r"\;"
    QUAD = r"\quad"
    COLUMN = "&"
    LINE = "\\\\"


_GAPS = {
    **dict.fromkeys((r"\;", r"\:", "\\ ", "\\\n", "~"), Gap.SPACE),
    **dict.fromkeys((r"\quad", r"\qquad", "$"), Gap.QUAD),
    "&": Gap.COLUMN,
}
_SUBSCRIPTS, _SUPERSCRIPTS = "₀-₉₌ₐₑₒₓₕ-ₜᵢ-ᵥⱼ", "⁰¹²³⁴-⁹⁻⁺ⁿ⁽⁾ᴬ-ᵁᵂᵃ-ᵛˢˣ"
_BETWEEN_WORDS = r"(?:\s|~|\\[ ,;])+"
_PATTERN = re.compile(
    rf"""(?P<space> \s+ | \\(?:label|tag\*?|cline|hspace\*?)\{{[^{{}}]*\}} | \\(?:left|right)\s*\. )
    | (?P<subject_to> (?i:subject{_BETWEEN_WORDS}to|such{_BETWEEN_WORDS}that)(?![A-Za-z0-9_])
        | s\.(?:\s|\\,|~)?t(?![A-Za-z0-9_])\.? | S\.\s?[Tt]\.(?!T) )
    | (?P<numpy> (?:np|numpy)\.(?:linalg\.)? (?=[A-Za-z]) )
    | (?P<number> (?:[0-9]+(?:\.[0-9]+)?|(?<![.0-9])\.[0-9]+) (?:[eE][-+]?[0-9]+(?![A-Za-z0-9_]))? )
    | (?P<word> [A-Za-z][A-Za-z0-9]* )
    | (?P<dots> \.\.+ )
    | (?P<environment> \\(?P<side>begin|end)\s*\{{(?P<name>[^{{}}]*?)\*?\}} )
    | (?P<line_end> \\\\ (?:\[\s*-?[0-9.]+\s*(?:pt|ex|em|mm|cm)\s*\])? )
    | (?P<subscript> [{_SUBSCRIPTS}]+ ) | (?P<superscript> ᵀ | (?:(?!ᵀ)[{_SUPERSCRIPTS}])+ )
    | (?P<fraction> [¼-¾⅐-⅞] )
    | (?P<symbol> \\not= | \\left< | \\right>
        | \\operatorname\*? | \\[A-Za-z]+ | \\. | \.T\b | \.\* | \*\* | [=:!<>]= | ~=(?!~) | \|\| | . )""",
    re.VERBOSE | re.DOTALL,
)
_COLUMN_FORMAT = re.compile(r"\s*\{(?:[lcr|:\s]|@\{[^{}]*\})*\}|\s*\[[lcr]\](?=\s*\S)")
_REFUSALS = {
    "~=": "~= could be != or a space before =: write one of those",
    "%": "% is not understood: a comment starts with #",
}


@dataclass
class Tokens:
    """A statement's tokens. In NumPy's style, `*` and `**` mean something else; in LaTeX's, braces do not show."""

    items: list[Token] = field(default_factory=list)
    is_numpy: bool = False
    is_latex: bool = False


def tokenised(span: Span, text: str) -> Tokens:
    """`text` stands at `span`, with its comments blanked."""
    if len("".join(text.split())) > _limits.STATEMENT:
        _check_brackets(_Scanner(span, text[: _limits.STATEMENT]).scanned().items, must_close=False)
        raise PastLimit(f"a statement passes the limit on length, {_limits.STATEMENT:,} characters", span)
    tokens = _Scanner(span, text).scanned()
    _check_brackets(tokens.items, must_close=True)
    tokens.items = _without_fonts(tokens.items)
    return tokens


def _plain(char: str) -> str:
    """A letter of a mathematical alphabet, or a full-width character, as the ordinary one."""
    is_styled = unicodedata.decomposition(char).startswith(("<font>", "<wide>")) or char in "µϕϵϑϱϰΩ"
    flat = unicodedata.normalize("NFKC", char)
    return flat if is_styled and len(flat) == 1 and char not in alphabet.BOLD_ONES + "ℝ" else char


class _Scanner:
    def __init__(self, span: Span, text: str) -> None:
        self._span, self._text = span, text if text.isascii() else "".join(map(_plain, text))
        self._tokens, self._is_spaced = Tokens(), True
        # For each environment that is open: its name, and whether it is a matrix.
        self._environments: list[tuple[str, bool]] = []
        self._where = span

    def scanned(self) -> Tokens:
        at = 0
        while found := _PATTERN.match(self._text, at):
            at = found.end()
            self._where = Span(self._span.source, self._span.start + found.start(), self._span.start + at)
            self._tokens.is_latex |= found[0].startswith("\\")
            self._tokens.is_numpy |= bool(found["numpy"]) or found[0] in ("@", "**", "==", ".T")
            if found["environment"]:
                at = self._environment(found)
            else:
                self._read(found)
        return self._tokens

    def _add(self, lexeme: Lexeme, text: str, is_whole: bool = False) -> None:
        self._tokens.items.append(Token(lexeme, text, self._where, self._is_spaced, is_whole))
        self._is_spaced = lexeme is Lexeme.GAP

    def _read(self, found: re.Match[str]) -> None:
        text, last = found[0], self._tokens.items[-1] if self._tokens.items else None
        match found.lastgroup:
            case "space" | "numpy":
                self._is_spaced = True
            case "subject_to":
                self._add(Lexeme.SUBJECT_TO, "subject to")
            case "number":
                if re.search(f"[0-9]{{{_limits.DIGITS + 1}}}", text):
                    raise PastLimit(f"a number passes the limit of {_limits.DIGITS} digits", self._where)
                self._add(Lexeme.NUMBER, text)
            case "word":
                self._add(Lexeme.WORD, text, is_whole=self._text[found.start() - 1 : found.start()] == ".")
            case "dots":
                self._add(Lexeme.SIGN, "..")
            case "line_end":
                self._add(Lexeme.GAP, Gap.LINE)
            case "subscript" | "superscript":
                self._add(Lexeme.SIGN, "_" if found["subscript"] else "^")
                self._enclosed("{", text, "}")
            case "fraction":
                if last and last.lexeme is Lexeme.NUMBER and not self._is_spaced:
                    cause = f"{last.text}{text} could be a sum or a product: write it as one fraction"
                    raise ProblemError(cause, last.span._replace(end=self._where.end))
                self._enclosed("(", text, ")")
            case _:
                self._symbol(text)

    def _enclosed(self, opening: str, text: str, closing: str) -> None:
        """Small characters, as the ordinary ones between brackets."""
        for found in _PATTERN.finditer(opening + unicodedata.normalize("NFKC", text) + closing):
            self._read(found)

    def _symbol(self, text: str) -> None:
        last = self._tokens.items[-1] if self._tokens.items else None
        if text in alphabet.SIGNS:
            self._add(Lexeme.SIGN, alphabet.SIGNS[text])
        elif text in alphabet.WORDS:
            self._add(Lexeme.WORD, alphabet.WORDS[text], is_whole=True)
        elif text in alphabet.ACCENTS:
            self._add(Lexeme.ACCENT, alphabet.ACCENTS[text])
        elif text in alphabet.FONTS or text.removesuffix("*") in alphabet.UPRIGHT_FONTS:
            self._add(Lexeme.FONT, text.removesuffix("*"))
        elif text in _GAPS:
            self._add(Lexeme.GAP, _GAPS[text])
        elif text in alphabet.IGNORED:
            self._is_spaced = True
        elif text in alphabet.BOLD_ONES:
            self._add(Lexeme.BOLD_ONE, "1")
        elif text == "″":
            self._enclosed("'", "", "'")
        elif (
            text in alphabet.COMBINING_ACCENTS
            and last
            and last.lexeme is Lexeme.WORD
            and (last.is_whole or len(last.text) == 1)
        ):
            self._tokens.items.insert(-1, last._replace(lexeme=Lexeme.ACCENT, text=alphabet.COMBINING_ACCENTS[text]))
        elif len(parts := unicodedata.normalize("NFD", text)) == 2 and parts[1] in alphabet.COMBINING_ACCENTS:
            self._enclosed("", parts[0], "")
            self._symbol(parts[1])
        elif text not in alphabet.INVISIBLE:
            unknown = (
                f"the LaTeX command {text} is not understood" if text[0] == "\\" else f"{text!r} is not expected here"
            )
            raise ProblemError(_REFUSALS.get(text, unknown), self._where)

    def _environment(self, found: re.Match[str]) -> int:
        """Only a matrix leaves tokens; an `array` is one if a bracket opens it. Returns where to go on."""
        name, items = found["name"], self._tokens.items
        if name not in (*alphabet.MATRICES, *alphabet.LAYOUTS, "array"):
            meaning = ": it is a determinant or a norm" * (name.lower() == "vmatrix")
            raise ProblemError(f"the environment {name[:40]} is not understood{meaning}", self._where)
        if found["side"] == "end":
            opened, is_matrix = self._environments.pop() if self._environments else (name, False)
            if opened != name or (name in alphabet.MATRICES and not is_matrix):
                raise ProblemError(f"this does not end an open {name}", self._where)
            self._add(*((Lexeme.SIGN, r"\end") if is_matrix else (Lexeme.GAP, Gap.QUAD)))
            return found.end()
        is_matrix = name in alphabet.MATRICES or (name == "array" and bool(items) and items[-1].is_sign("(", "["))
        self._environments.append((name, is_matrix))
        self._add(*((Lexeme.SIGN, r"\begin") if is_matrix else (Lexeme.GAP, Gap.QUAD)))
        has_format = name == "array" or found[0].endswith("*}")
        columns = _COLUMN_FORMAT.match(self._text, found.end()) if has_format else None
        if name == "array" and not columns:
            raise ProblemError("an array takes its columns as l, c, r and |, such as {c|c}", self._where)
        return (columns or found).end()


def _check_brackets(tokens: list[Token], must_close: bool) -> None:
    opened: list[Token] = []
    for token in tokens:
        cause, written = "", token.span.text
        if token.is_sign(*alphabet.CLOSING):
            opened.append(token)
            if len(opened) > _limits.NESTING:
                raise PastLimit(f"brackets pass the limit on nesting, {_limits.NESTING} deep", token.span)
        elif token.is_sign(*alphabet.CLOSING.values()):
            first = opened.pop() if opened else None
            if first is None:
                cause = f"this {written} closes nothing"
            elif alphabet.CLOSING[first.text] != token.text or (first.span.text == "(") != (written == ")"):
                cause = f"this {written} does not match the {first.span.text} before it"
        if cause:
            raise ProblemError(cause, token.span)
    if opened and must_close:
        raise ProblemError(f"this {opened[-1].span.text} is never closed", opened[-1].span)


def _without_fonts(tokens: list[Token]) -> list[Token]:
    """A font changes no meaning, but that a bold 1 is a vector and an upright word is one name."""
    done: list[Token] = []
    for at in reversed(range(len(tokens))):
        font = tokens[at]
        if font.lexeme is not Lexeme.FONT:
            done.append(font)
            continue
        inside = _argument_of(font, done)
        is_script = at > 0 and tokens[at - 1].is_sign("^", "_")
        is_upright = font.text in alphabet.UPRIGHT_FONTS
        # The braces around several symbols are left for the grammar to judge.
        if inside[0].is_sign("{") and (len(inside) == 3 or (is_upright and not is_script)):
            inside = inside[1:-1]
        if is_upright:
            inside = [own._replace(is_whole=True) for own in inside]
        elif font.text in alphabet.BOLD_FONTS and [own.text for own in inside] == ["1"]:
            inside = [inside[0]._replace(lexeme=Lexeme.BOLD_ONE)]
        if inside:
            inside[0] = inside[0]._replace(span=inside[0].span._replace(start=font.span.start), is_spaced=True)
        done += reversed(inside)
    return done[::-1]


def _argument_of(font: Token, following: list[Token]) -> list[Token]:
    """Takes one token, or one pair of braces with all between them. `following` has the next token last."""
    taken, depth = list[Token](), 0
    while following and (depth or not taken):
        taken.append(following.pop())
        depth += taken[-1].is_sign("{") - taken[-1].is_sign("}")
    if not taken or depth:
        raise ProblemError(f"{font.text} needs an argument", font.span)
    return taken
