"""Estimates the width of LaTeX mathematics, and breaks it into lines. All widths are in points, in a 10 pt font."""

from __future__ import annotations

import re
from typing import NamedTuple

# Before a line that continues an equation.
INDENT = 20.0
_EQUATION_NUMBER = 30.0

_TOKEN = re.compile(r"\\begin\{bmatrix\}|\\end\{bmatrix\}|\\\\(?:\[3pt\])?|\\[A-Za-z]+|\\.|.", re.DOTALL)
_SCRIPT_SIGNS = ("_", "^")
_OPERATORS_WITH_LIMITS = (r"\sum", r"\min", r"\max")

_TOKEN_WIDTHS = {
    **dict.fromkeys(("=", ">", "<", r"\neq", r"\geq", r"\leq", r"\in", r"\gets"), 13.5),
    **dict.fromkeys(("+", "-", r"\otimes", r"\times"), 12.5),
    **dict.fromkeys("()[]", 4.2),
    **dict.fromkeys((" ", r"\mathrm", r"\mathbf", r"\mathbb", r"\mathcal", r"\text", r"\mathopen", r"\mathclose"), 0.0),
    **dict.fromkeys((r"\boldsymbol", r"\mathsf", r"\vec", r"\hat", r"\bar", r"\tilde"), 1.0),
    **dict.fromkeys((r"\bigl", r"\bigr", r"\Bigl", r"\Bigr", r"\left", r"\right"), 1.5),
    **dict.fromkeys((r"\sum", r"\exp", r"\sin", r"\cos", r"\ldots"), 17.0),
    **{r"\min": 18.0, r"\max": 20.0, r"\tanh": 22.0, r"\sqrt": 9.0, r"\Rightarrow": 22.0},
    **{",": 4.5, r"\,": 2.0, r"\;": 3.0, r"\quad": 10.0},
    **{"W": 11.0, "M": 11.0, "m": 9.0},
}
_CAPITAL = 8.6
_DIGIT = 5.0
_OTHER_TOKEN = 6.0
_REFERENCE = 19.0
_FRACTION_PADDING = 3
_OPERATOR_PADDING = 2
_COLUMN_GAP = 10
_MATRIX_BRACKETS = 4
_SCRIPT_SCALE = 0.78
# The limits of an operator count for less again than other subscripts.
_LIMIT_SCALE = 0.8


class _BreakRule(NamedTuple):
    """The spaces at which a formula may be broken. A matrix is never broken."""

    # One of these signs must follow the space. With none, any space will do.
    before: str
    # No space between these brackets is taken.
    opening: str
    closing: str


# From the best places to the worst.
_BREAK_RULES = (
    _BreakRule(before="+-=", opening="{(", closing="})"),
    _BreakRule(before="", opening="{(", closing="})"),
    _BreakRule(before="+-", opening="{", closing="}"),
    _BreakRule(before="", opening="{", closing="}"),
)


def room_in(text_width: float) -> float:
    """Return the width that is left for a formula beside its number."""
    return text_width - _EQUATION_NUMBER


def width(latex: str) -> float:
    """Estimate the width of a formula, on the generous side."""
    return _Ruler(latex).measure_until()


def break_lines(latex: str, room: float) -> list[str]:
    """Break a formula into as few lines as fit: before a sign where possible, and otherwise between factors."""
    if width(latex) <= room:
        return [latex]
    room -= INDENT
    pieces = [latex]
    for rule in _BREAK_RULES:
        smaller_pieces = []
        for piece in pieces:
            smaller_pieces += _split(piece, rule) if width(piece) > room else [piece]
        pieces = smaller_pieces
    return _fill_lines(pieces, room)


def _split(latex: str, rule: _BreakRule) -> list[str]:
    """Split a formula at every space that the rule allows."""
    tokens = _TOKEN.findall(latex)
    pieces = [""]
    depth = 0
    for token, following in zip(tokens, [*tokens[1:], ""], strict=True):
        if token in rule.opening or token.startswith(r"\begin"):
            depth += 1
        elif token in rule.closing or token.startswith(r"\end"):
            depth -= 1
        if token == " " and depth == 0 and (not rule.before or following[:1] in rule.before):
            pieces.append("")
        else:
            pieces[-1] += token
    return pieces


def _fill_lines(pieces: list[str], room: float) -> list[str]:
    """Put as many pieces on each line as fit."""
    lines = [pieces[0]]
    used = width(pieces[0])
    for piece in pieces[1:]:
        needed = width(piece)
        if used + needed > room:
            lines.append(piece)
            used = needed
        else:
            lines[-1] += " " + piece
            used += needed
    return lines


class _Ruler:
    """Consumes the tokens of a formula from left to right, and adds up their widths."""

    def __init__(self, latex: str) -> None:
        # The next token is the last.
        self._tokens: list[str] = _TOKEN.findall(latex)[::-1]

    def measure_until(self, *ends: str) -> float:
        """Measure up to a token that starts with one of `ends`, or to the end. That token is not consumed."""
        total = 0.0
        while self._tokens and not self._tokens[-1].startswith(ends):
            total += self._measure_next()
        return total

    def _take(self) -> str:
        return self._tokens.pop() if self._tokens else ""

    def _measure_next(self) -> float:
        """Measure one token or group, with the arguments that it takes."""
        token = self._tokens.pop()
        if token == "{":
            content = self.measure_until("}")
            self._take()
            return content
        if token in (r"\eqref", r"\label"):
            # The label itself is not printed.
            self._measure_next()
            return _REFERENCE
        if token == r"\frac":
            numerator = self._measure_next()
            denominator = self._measure_next()
            return max(numerator, denominator) + _FRACTION_PADDING
        if token in _OPERATORS_WITH_LIMITS:
            return self._measure_operator(token)
        if token == r"\begin{bmatrix}":
            return self._measure_matrix()
        if token in _SCRIPT_SIGNS:
            return _SCRIPT_SCALE * self._measure_next()
        return _token_width(token)

    def _measure_operator(self, operator: str) -> float:
        """Measure an operator such as a sum, whose limits stand below and above it."""
        widest = _TOKEN_WIDTHS[operator]
        while self._tokens and self._tokens[-1] in _SCRIPT_SIGNS:
            widest = max(widest, _LIMIT_SCALE * self._measure_next())
        return widest + _OPERATOR_PADDING

    def _measure_matrix(self) -> float:
        column_widths: dict[int, float] = {}
        column = 0
        while True:
            cell = self.measure_until("&", "\\\\", r"\end")
            column_widths[column] = max(cell, column_widths.get(column, 0.0))
            separator = self._take()
            if not separator or separator.startswith(r"\end"):
                return sum(column_widths.values()) + _COLUMN_GAP * len(column_widths) + _MATRIX_BRACKETS
            column = column + 1 if separator == "&" else 0


def _token_width(token: str) -> float:
    if token in _TOKEN_WIDTHS:
        return _TOKEN_WIDTHS[token]
    # A command such as \Phi is a capital too.
    if token.lstrip("\\")[:1].isupper():
        return _CAPITAL
    return _DIGIT if token.isdigit() else _OTHER_TOKEN
