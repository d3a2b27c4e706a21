"""Removes font commands from a statement's tokens.

A font changes no meaning, with two exceptions: a bold 1 is a vector of ones, and an upright word is one name.
"""

from __future__ import annotations

from symsvd._errors import ProblemError
from symsvd._syntax import alphabet
from symsvd._syntax.tokens import Lexeme, Token


def without_fonts(tokens: list[Token]) -> list[Token]:
    """Replace each font command by its argument. This works from the end, so that inner fonts go first."""
    # What follows the current token, with the nearest token last.
    following: list[Token] = []
    for position in reversed(range(len(tokens))):
        token = tokens[position]
        if token.lexeme is Lexeme.FONT:
            is_script = position > 0 and tokens[position - 1].is_sign("^", "_")
            argument = _pop_argument(token, following)
            following += reversed(_apply_font(token, argument, is_script))
        else:
            following.append(token)
    return following[::-1]


def _pop_argument(font: Token, following: list[Token]) -> list[Token]:
    """Pop one token, or one pair of braces with all that is between them."""
    argument: list[Token] = []
    depth = 0
    while following:
        token = following.pop()
        argument.append(token)
        if token.is_sign("{", "}"):
            depth += token.depth_change
        if depth == 0:
            return argument
    raise ProblemError(f"{font.text} needs an argument", font.span)


def _apply_font(font: Token, argument: list[Token], is_script: bool) -> list[Token]:
    """Return the tokens that stand for a font and its argument. `is_script` says that they follow `^` or `_`."""
    is_upright = font.text in alphabet.UPRIGHT_FONTS
    if argument[0].is_sign("{"):
        inside = argument[1:-1]
        # The braces around several symbols are left for the grammar to judge.
        if len(inside) == 1 or (is_upright and not is_script):
            argument = inside
    if not argument:
        return []
    if is_upright:
        argument = [token._replace(is_whole=True) for token in argument]
    elif font.text in alphabet.BOLD_FONTS and len(argument) == 1 and argument[0].text == "1":
        argument = [argument[0]._replace(lexeme=Lexeme.BOLD_ONE)]
    first, *rest = argument
    span_with_font = first.span._replace(start=font.span.start)
    return [first._replace(span=span_with_font, is_spaced=True), *rest]
