"""Wide spaces, `&` and `\\\\`. Beside an operator they are layout; between two relations they are a comma."""

from __future__ import annotations

import re
from collections.abc import Callable, Iterable, Sequence
from itertools import groupby

from symsvd._errors import ProblemError
from symsvd._syntax import alphabet
from symsvd._syntax.raw import AIM_WORDS
from symsvd._syntax.tokens import Gap, Lexeme, Token

_CONNECTIVES = (*alphabet.STOP_WORDS, "all")
_RANGE = re.compile(r"(\( )?\w+ (, \w+ )*(=|∈) (\( )?1 ")
_ENDS = ("'", "†", "||", "|", *alphabet.CLOSING.values())
_STARTS = ("∑", "√", "||", "|", r"\sqrt", r"\frac", *alphabet.CLOSING)


def without_gaps(tokens: list[Token]) -> list[Token]:
    """In a matrix, and in a `\\substack`, `&` and `\\\\` become signs of the grammar."""
    result: list[Token] = []
    opened: list[Token] = []
    for is_gap, group in groupby(enumerate(tokens), lambda item: item[1].lexeme is Lexeme.GAP):
        places, run = zip(*group, strict=True)
        if not is_gap:
            for token in run:
                if token.is_sign(*alphabet.CLOSING):
                    opened.append(result[-1] if result and result[-1].is_sign(r"\substack") else token)
                elif token.is_sign(*alphabet.CLOSING.values()):
                    opened.pop()
                result.append(token)
        elif opened and opened[-1].is_sign(r"\begin", r"\substack"):
            if all(own.text in (Gap.SPACE, Gap.QUAD) for own in run):
                _parts(result, run, tokens[places[-1] + 1 :], opened[-1])
            result += [own._replace(lexeme=Lexeme.SIGN) for own in run if own.text in (Gap.COLUMN, Gap.LINE)]
        elif _parts(result, run, tokens[places[-1] + 1 :], opened[-1] if opened else None):
            result.append(run[0]._replace(lexeme=Lexeme.SIGN, text=","))
    _refuse_equation_number(result)
    return result


def _parts(before: list[Token], gap: Sequence[Token], after: list[Token], bracket: Token | None) -> bool:
    """Whether the gap parts two relations. Where that is not clear, it is refused."""
    if len(before) < 2 or not after or not _is_operand(before[-1], _ENDS):
        return False
    kinds, has_sign = {own.text for own in gap}, after[0].is_sign("+", "-")
    if not (has_sign or _is_operand(after[0], _STARTS)):
        return False
    if bracket and bracket.is_sign("[", r"\begin") and not (has_sign and Gap.LINE in kinds):
        raise ProblemError("this could part two entries or be a space: write a comma, or no gap", gap[0].span)
    follows_relation = not bracket and _has_relation(reversed(before), lambda _: False)
    if follows_relation and _has_relation(after, lambda token: token.text == Gap.LINE):
        if has_sign or kinds == {Gap.SPACE}:
            raise ProblemError("this could end a relation or be part of one: write a comma, or no gap", gap[0].span)
        return True
    if follows_relation and _RANGE.match(" ".join(token.text for token in after[:8])):
        return True
    if has_sign or kinds == {Gap.SPACE} or _is_heading(before):
        return False
    if kinds & {Gap.COLUMN, Gap.LINE}:
        cause = "between two factors this is not understood: a matrix needs an environment such as bmatrix"
        raise ProblemError(cause, next(own.span for own in gap if own.text in (Gap.COLUMN, Gap.LINE)))
    raise ProblemError(
        "so wide a space does not multiply: remove it, or what follows it if that is a label", gap[0].span
    )


def _is_heading(before: list[Token]) -> bool:
    """Whether the tokens end in `min` and what is under it, or in a quantifier that leads."""
    depth, start = 0, len(before)
    while start and (depth or start == len(before)):
        start -= 1
        depth += before[start].is_sign(*alphabet.CLOSING.values()) - before[start].is_sign(*alphabet.CLOSING)
    start -= 2 * (start > 1 and before[start - 1].is_sign("_"))
    if any(token.is_word(*AIM_WORDS) for token in before[start:]):
        return True
    return any(token.is_sign("∀") or token.is_word("for", "forall") for token in before[:3])


def _refuse_equation_number(tokens: list[Token]) -> None:
    """After two spaces or more, `(3)` at the end is no factor."""
    if tokens[3:] and tokens[-3].is_sign("(") and tokens[-2].lexeme is Lexeme.NUMBER and tokens[-1].is_sign(")"):
        span = tokens[-3].span._replace(end=tokens[-1].span.end)
        if _is_operand(tokens[-4], _ENDS) and span.source.text[: span.start].endswith(("  ", "\t")):
            raise ProblemError("this looks like the number of an equation: remove it, or write * before it", span)


def _is_operand(token: Token, signs: tuple[str, ...]) -> bool:
    return token.is_sign(*signs) or (token.is_value and not token.is_word(*_CONNECTIVES))


def _has_relation(tokens: Iterable[Token], ends: Callable[[Token], bool]) -> bool:
    """Whether a relation's sign comes, outside brackets, before anything that ends a relation."""
    depth = 0
    for token in tokens:
        depth += token.is_sign(*alphabet.CLOSING) - token.is_sign(*alphabet.CLOSING.values())
        if depth == 0 and token.is_sign(*alphabet.RELATIONS):
            return True
        is_break = (
            token.is_sign(",", ";", ":", "∀") or token.is_word(*_CONNECTIVES) or token.lexeme is Lexeme.SUBJECT_TO
        )
        if depth == 0 and (is_break or ends(token)):
            return False
    return False
