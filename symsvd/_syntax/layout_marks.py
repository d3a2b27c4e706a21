"""Decides what each gap means: a wide space, `&`, or LaTeX's line end.

Beside an operator a gap is only layout, and between two relations it is a comma. In a matrix, `&` and the line end
separate the entries. A gap that could mean two things is refused.
"""

from __future__ import annotations

import re
from collections.abc import Iterable
from itertools import groupby

from symsvd._errors import ProblemError
from symsvd._syntax import alphabet
from symsvd._syntax.tokens import Gap, Lexeme, Token

_CONNECTIVES = (*alphabet.STOP_WORDS, "all")
_ENDS_OF_OPERANDS = ("'", "†", "||", "|", *alphabet.CLOSING.values())
_STARTS_OF_OPERANDS = ("∑", "√", "||", "|", r"\sqrt", r"\frac", *alphabet.CLOSING)
# How a range such as `i, j = 1, ..., N` starts, with a space after each token; and how many tokens are looked at.
_START_OF_RANGE = re.compile(r"(\( )?\w+ (, \w+ )*(=|∈) (\( )?1 ")
_RANGE_LOOKAHEAD = 8
# A quantifier leads a statement if it starts within this many tokens.
_LEADING_TOKENS = 3


def resolve_gaps(tokens: list[Token]) -> list[Token]:
    """Drop each gap, or replace it by the signs that it stands for."""
    resolved: list[Token] = []
    open_brackets: list[Token] = []
    end_of_run = 0
    for is_gap, group in groupby(tokens, key=lambda token: token.lexeme is Lexeme.GAP):
        run = list(group)
        end_of_run += len(run)
        if is_gap:
            bracket = open_brackets[-1] if open_brackets else None
            resolved += _signs_of_gap(resolved, run, tokens[end_of_run:], bracket)
            continue
        for token in run:
            if token.is_opening:
                # A \substack stands for its braces, to tell them from other braces.
                follows_substack = bool(resolved) and resolved[-1].is_sign(r"\substack")
                open_brackets.append(resolved[-1] if follows_substack else token)
            elif token.is_closing:
                open_brackets.pop()
            resolved.append(token)
    _refuse_equation_number(resolved)
    return resolved


def _signs_of_gap(before: list[Token], gap: list[Token], after: list[Token], bracket: Token | None) -> list[Token]:
    """Return the signs that a run of gaps stands for. `bracket` is the innermost one around it."""
    if bracket and bracket.is_sign(r"\begin", r"\substack"):
        separators = _table_separators(gap)
        if not separators:
            # Spaces mean nothing here, so this only refuses those that are unclear.
            _separates_relations(before, gap, after, bracket)
        return [separator._replace(lexeme=Lexeme.SIGN) for separator in separators]
    if _separates_relations(before, gap, after, bracket):
        return [gap[0]._replace(lexeme=Lexeme.SIGN, text=",")]
    return []


def _table_separators(gap: list[Token]) -> list[Token]:
    """Select the `&` signs and the line ends among a run of gaps."""
    return [token for token in gap if token.text in (Gap.COLUMN, Gap.LINE)]


def _separates_relations(before: list[Token], gap: list[Token], after: list[Token], bracket: Token | None) -> bool:
    """Tell whether the gap stands between two relations, or is only layout. Refuse it where that is not clear."""
    if len(before) < 2 or not after or not _is_edge_of_operand(before[-1], _ENDS_OF_OPERANDS):
        return False
    precedes_sign = after[0].is_sign("+", "-")
    if not precedes_sign and not _is_edge_of_operand(after[0], _STARTS_OF_OPERANDS):
        return False

    kinds = {token.text for token in gap}
    continues_on_next_line = precedes_sign and Gap.LINE in kinds
    if bracket and bracket.is_sign("[", r"\begin") and not continues_on_next_line:
        raise ProblemError("this could part two entries or be a space: write a comma, or no gap", gap[0].span)

    could_be_layout = precedes_sign or kinds == {Gap.SPACE}
    follows_relation = not bracket and _reaches_relation_sign(reversed(before), stop_at_line_end=False)
    if follows_relation and _reaches_relation_sign(after, stop_at_line_end=True):
        if could_be_layout:
            raise ProblemError("this could end a relation or be part of one: write a comma, or no gap", gap[0].span)
        return True
    if follows_relation and _starts_range(after):
        return True
    if could_be_layout or _is_heading(before):
        return False
    raise _error_between_factors(gap)


def _error_between_factors(gap: list[Token]) -> ProblemError:
    if separators := _table_separators(gap):
        cause = "between two factors this is not understood: a matrix needs an environment such as bmatrix"
        return ProblemError(cause, separators[0].span)
    cause = "so wide a space does not multiply: remove it, or what follows it if that is a label"
    return ProblemError(cause, gap[0].span)


def _is_edge_of_operand(token: Token, signs: tuple[str, ...]) -> bool:
    """Tell whether the token is a name, a number, or one of the signs with which an operand starts or ends."""
    return token.is_sign(*signs) or (token.is_value and not token.is_word(*_CONNECTIVES))


def _reaches_relation_sign(tokens: Iterable[Token], stop_at_line_end: bool) -> bool:
    """Tell whether a sign such as `=` comes, outside brackets, before anything that ends a relation."""
    depth = 0
    for token in tokens:
        depth += token.depth_change
        if depth != 0:
            continue
        if token.is_sign(*alphabet.RELATIONS):
            return True
        if _ends_relation(token) or (stop_at_line_end and token.text == Gap.LINE):
            return False
    return False


def _ends_relation(token: Token) -> bool:
    return token.is_sign(",", ";", ":", "∀") or token.is_word(*_CONNECTIVES) or token.lexeme is Lexeme.SUBJECT_TO


def _starts_range(tokens: list[Token]) -> bool:
    beginning = " ".join(token.text for token in tokens[:_RANGE_LOOKAHEAD])
    return bool(_START_OF_RANGE.match(beginning))


def _is_heading(tokens: list[Token]) -> bool:
    """Tell whether the tokens end in `min` and what is under it, or start with a quantifier."""
    start = _start_of_last_group(tokens)
    is_subscript = start > 1 and tokens[start - 1].is_sign("_")
    if is_subscript:
        start -= 2
    if any(token.is_word(*alphabet.AIM_WORDS) for token in tokens[start:]):
        return True
    return any(token.is_sign("∀") or token.is_word("for", "forall") for token in tokens[:_LEADING_TOKENS])


def _start_of_last_group(tokens: list[Token]) -> int:
    """Find the position of the last token or, if that is a closing bracket, of its opening one."""
    depth = 0
    for position in reversed(range(len(tokens))):
        depth += tokens[position].depth_change
        if depth == 0:
            return position
    return 0


def _refuse_equation_number(tokens: list[Token]) -> None:
    """Refuse a final `(3)` after a tab or two spaces, which would otherwise be read as a factor."""
    match tokens:
        case [*_, operand, opening, number, closing] if opening.is_sign("(") and closing.is_sign(")"):
            if number.lexeme is not Lexeme.NUMBER or not _is_edge_of_operand(operand, _ENDS_OF_OPERANDS):
                return
            span = opening.span._replace(end=closing.span.end)
            if span.source.text[: span.start].endswith(("  ", "\t")):
                raise ProblemError("this looks like the number of an equation: remove it, or write * before it", span)
