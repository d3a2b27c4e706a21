"""Estimates the width of LaTeX mathematics, and breaks it into lines."""

from __future__ import annotations

import re

# For the number of an equation, and before a line that goes on.
_NUMBER, INDENT = 30.0, 20.0
_TOKEN = re.compile(r"\\begin\{bmatrix\}|\\end\{bmatrix\}|\\\\(?:\[3pt\])?|\\[A-Za-z]+|\\.|.", re.DOTALL)
_WIDTHS = {
    **dict.fromkeys(("=", ">", "<", r"\neq", r"\in", r"\gets"), 13.5),
    **dict.fromkeys(("+", "-", r"\otimes", r"\times"), 12.5),
    **dict.fromkeys("()[]", 4.2),
    **dict.fromkeys((" ", r"\mathrm", r"\mathbf", r"\mathbb", r"\mathcal", r"\text", r"\mathopen", r"\mathclose"), 0.0),
    **dict.fromkeys((r"\boldsymbol", r"\mathsf", r"\vec", r"\hat", r"\bar", r"\tilde"), 1.0),
    **{r"\quad": 10.0, r"\min": 18.0, r"\max": 20.0, r"\geq": 13.5, r"\leq": 13.5, r"\;": 3.0},
    **dict.fromkeys((r"\bigl", r"\bigr", r"\Bigl", r"\Bigr", r"\left", r"\right"), 1.5),
    **dict.fromkeys((r"\sum", r"\exp", r"\sin", r"\cos", r"\ldots"), 17.0),
    **{",": 4.5, "\\,": 2.0, r"\tanh": 22.0, r"\sqrt": 9.0, r"\Rightarrow": 22.0, "W": 11.0, "M": 11.0, "m": 9.0},
}


def room_in(text_width: float) -> float:
    return text_width - _NUMBER


def width(latex: str) -> float:
    """In points, at 10 pt, and on the generous side."""
    tokens = _TOKEN.findall(latex)[::-1]

    def item() -> float:
        token = tokens.pop()
        if token == "{":
            return run("}")[0]
        if token in (r"\eqref", r"\label"):
            item()
            return 19.0
        if token == r"\frac":
            return max(item(), item()) + 3
        if token in (r"\sum", r"\min", r"\max"):
            # Their limits stand below and above them.
            widths = [_WIDTHS[token]]
            while tokens and tokens[-1] in "_^":
                widths.append(item() * 0.8)
            return max(widths) + 2
        if token == r"\begin{bmatrix}":
            return matrix()
        if token in "_^":
            return 0.78 * item()
        return _WIDTHS.get(token, 8.6 if token.lstrip("\\")[:1].isupper() else 5.0 if token.isdigit() else 6.0)

    def run(*ends: str) -> tuple[float, str]:
        total = 0.0
        while tokens and not tokens[-1].startswith(ends or ("\0",)):
            total += item()
        return total, tokens.pop() if tokens else ""

    def matrix() -> float:
        widest: dict[int, float] = {}
        column, end = 0, "&"
        while end and not end.startswith(r"\end"):
            own, end = run("&", "\\\\", r"\end")
            widest[column] = max(own, widest.get(column, 0.0))
            column = column + 1 if end == "&" else 0
        return sum(widest.values()) + 10 * len(widest) + 4

    return run()[0]


def _pieces(latex: str, before: str, opening: str, closing: str) -> list[str]:
    """Split at the spaces that a character of `before` follows, outside matrices and the given brackets."""
    pieces, depth = [""], 0
    tokens = _TOKEN.findall(latex)
    for token, following in zip(tokens, [*tokens[1:], ""], strict=True):
        depth += (token in opening or token.startswith(r"\begin")) - (token in closing or token.startswith(r"\end"))
        if token == " " and not depth and (not before or following[:1] in before):
            pieces.append("")
        else:
            pieces[-1] += token
    return pieces


def lines(latex: str, room: float) -> list[str]:
    """As few lines as fit, broken before a sign where possible and otherwise between factors."""
    if width(latex) <= room:
        return [latex]
    room -= INDENT
    pieces = [latex]
    for places in (("+-=", "{(", "})"), ("", "{(", "})"), ("+-", "{", "}"), ("", "{", "}")):
        pieces = [part for piece in pieces for part in (_pieces(piece, *places) if width(piece) > room else [piece])]
    result, used = [pieces[0]], width(pieces[0])
    for piece in pieces[1:]:
        own = width(piece)
        if used + own > room:
            result.append(piece)
            used = own
        else:
            result[-1] += " " + piece
            used += own
    return result
