"""Parts a formula into its relations, with the words, arrows and ranges between them."""

from __future__ import annotations

import re
from collections.abc import Iterator
from dataclasses import dataclass, replace
from enum import Enum, auto
from itertools import pairwise

from symsvd._paper.finding.passages import Formula, Token
from symsvd._paper.notation.nodes import (
    DOTS,
    GAP,
    GAPS,
    IMPLIES,
    LINE_END,
    OPERATORS,
    RELATIONS,
    WIDE_GAP,
    Aim,
    Bracket,
    Name,
    Node,
    Number,
    Power,
    Range,
    Row,
    Sign,
    Sum,
    Unknown,
    Word,
    is_operand,
    is_sign,
    names_in,
    only_name,
    split,
    without,
)
from symsvd._paper.notation.structure import row_of
from symsvd._paper.notation.symbols import NOT_NEGATIVE, REALS, SUBJECT_TO
from symsvd._paper.unreadable import Unreadable

MEMBER = "∈"
_COMPARISONS = (*RELATIONS, MEMBER)
_DEFINING = {"where", "with"}
_CONDITIONAL = {"if", "when", "whenever", "otherwise", "or", "else", "unless", "si", "sinon", "falls", "wenn", "若"}
_IDLE = {"and", "for", "all", "each", "every", "any", "i", "e", "so", "hence", "thus", "then", "the", "constraints"}
# Over a letter for each node: see `_code`.
_UP_TO = r"1 ?(?:, ?)?(?:d ?, ?)*[.] ?(?:, ?)?(?P<last>[nNd](?:-[1d])?)"
_RANGE = re.compile(
    rf"""(?:(?<=[ ,wA(])|^) (?:
        (?P<indices>n(?:[ ]?,[ ]?n)*) [ ]?
          (?: [=E] [ ]? (?:{_UP_TO.replace(" ?", "[ ]?")} | 1:(?P<until>[nN])) | [=E][ ]?(?P<set>S) )
        | 1L(?P<bounded>n(?:,n)*)L(?P<bound>[nN]) )
    | A [ ]? (?P<every>n(?:,n(?=[ ,.]|$))*) (?![ ]?[=E:,]n?[=E1]|[ ]?[=E]) """,
    re.VERBOSE,
)


class Lead(Enum):
    """What stands before a clause."""

    NOTHING = auto()
    SUBJECT_TO = auto()
    WHERE = auto()
    ARROW = auto()


@dataclass(frozen=True, eq=False)
class Clause:
    """A chain of relations, or one expression; with an aim, what is to be minimised."""

    formula: Formula
    sides: tuple[Row, ...]
    signs: tuple[Sign, ...]
    at: Token
    lead: Lead = Lead.NOTHING
    aim: Aim | None = None
    ranges: tuple[Range, ...] = ()
    # Words or sets beside it that say where it holds, and are not understood.
    has_condition: bool = False
    # Whether the layout could also be read in another way, or other words stand beside it.
    is_doubtful: bool = False

    @property
    def senses(self) -> list[str]:
        return [sign.text for sign in self.signs]

    @property
    def is_equation(self) -> bool:
        return set(self.senses) == {"="}

    @property
    def has_a_curly_sign(self) -> bool:
        """It compares vectors by their entries, but matrices by definiteness."""
        return any(own.at.text in (r"\succeq", r"\preceq") for own in self.signs)

    @property
    def is_relation(self) -> bool:
        return bool(self.signs) and MEMBER not in self.senses


def clauses_of(formula: Formula) -> list[Clause]:
    try:
        row = _with_ranges(row_of(formula))
    except Unreadable as reason:
        return [Clause(formula, ((Unknown(str(reason)),),) * 2, (Sign("="),), formula.tokens[0])]
    found: list[Clause] = []
    lead, has_condition, has_remark = Lead.NOTHING, False, False
    for previous, piece in pairwise([None, *_pieces(row)]):
        match piece:
            case Word(text):
                lead = Lead.SUBJECT_TO if text in (SUBJECT_TO, "st") else Lead.WHERE if text in _DEFINING else lead
                has_condition |= text in _CONDITIONAL
                has_remark |= text not in (SUBJECT_TO, "st", *_DEFINING, *_IDLE)
            case Sign(text):
                lead = Lead.ARROW if text == IMPLIES else lead
            case _Run(nodes, is_doubtful):
                has_condition |= previous == Word("for") and piece.has_relation
                found += _clauses(formula, tuple(nodes), lead, is_doubtful, found)
                lead = Lead.NOTHING
    for n in (n for n in range(1, len(found)) if found[n].signs and not found[n].sides[0] and not found[n].aim):
        # A chain goes on after a range or a comma.
        found[n] = replace(found[n], sides=(found[n - 1].sides[-1], *found[n].sides[1:]))
    ranges = tuple(node for node in row if isinstance(node, Range))
    if ranges and not found:
        return [Clause(formula, ((),), (), ranges[0].at, ranges=ranges)]
    # Such as `i in S`, `i != j` or `i = 2, …, N`.
    scripts = {(Name(own),) for name in names_in(row) for part in (*name.below, name.above) for own in part}
    has_condition |= any(
        _is_index(side) and (side in scripts or MEMBER in own.senses)
        for own in found
        if own.signs
        for side in own.sides[:2]
    )
    return [
        replace(
            own, ranges=_ranges_for(own, ranges), has_condition=has_condition, is_doubtful=own.is_doubtful or has_remark
        )
        for own in map(_with_bounds, _with_domains(_with_shared_bounds(found)))
    ]


def _with_domains(clauses: list[Clause]) -> Iterator[Clause]:
    """What stands under `min` may be a constraint, as `||w|| = 1` is. It then follows the objective."""
    for clause in clauses:
        yield clause
        items = [own for own in split(_with_ranges(clause.aim.below), ",", ";", ":") if own] if clause.aim else []
        for before, item in pairwise([(), *items]):
            signs = tuple(own for own in item if isinstance(own, Sign) and own.text in _COMPARISONS)
            sides = tuple(split(item, *_COMPARISONS))
            if signs and not _is_a_subscript(sides[0], clause) and signs[0].text != "!=":
                # In `a, b >= 0` the bound may be on both.
                yield Clause(
                    clause.formula, sides, signs, clause.at, Lead.SUBJECT_TO, is_doubtful=bool(only_name(before))
                )


def _with_bounds(clause: Clause) -> Clause:
    """`a in [0, C]` is `0 <= a <= C`, and `a in R_+` is `a >= 0`."""
    if clause.senses != [MEMBER] or len(clause.sides[1]) != 1:
        return clause
    value, [domain], at, zero = *clause.sides, clause.signs[0].at, (Number("0"),)
    match domain:
        case Power(Name(key), (Sign("+"),)) if key == REALS:
            return replace(clause, sides=(value, zero), signs=(Sign(">", at=at),))
        case Name(key) | Power(Name(key)) if key == NOT_NEGATIVE:
            return replace(clause, sides=(value, zero), signs=(Sign(">=", at=at),))
        case Bracket("(" | "[" as pair, inside) | Power(Bracket("(" | "[" as pair, inside)):
            # Whether a round bracket is closed by a square one is not kept.
            ends, signs = split(inside, ","), (Sign("<" if pair == "(" else "<=", at=at), Sign("<=", at=at))
            if len(ends) == 2 and ends[0] == zero and not _is_index(value):
                return replace(clause, sides=(zero, value, ends[1]), signs=signs, is_doubtful=pair == "(")
    return clause


def _is_index(row: Row) -> bool:
    name = only_name(row)
    return bool(name and name.key in "ijklmnst" and not name.below)


def _is_a_subscript(row: Row, clause: Clause) -> bool:
    """A letter such as `s` or `t` is a variable unless it stands on a name."""
    scripts = {own for name in names_in(*clause.sides) for part in (name.above, *name.below) for own in part}
    return _is_index(row) and any(own.key in scripts for own in names_in(row))


def _ranges_for(clause: Clause, ranges: tuple[Range, ...]) -> tuple[Range, ...]:
    """The nearest after it come first, since one letter may run over two ranges."""
    start = clause.at.span.start
    return tuple(sorted(ranges, key=lambda own: (own.at.span.start < start, abs(own.at.span.start - start))))


def _code(node: Node) -> str:
    match node:
        case Name(key, below, above):
            return "n" if not (below or above) and ((key.islower() and len(key) == 1) or key == "ell") else "N"
        case Number(text):
            return "1" if text == "1" else "d"
        case Sign(text) if text in GAPS:
            return " "
        case Sign(text):
            return {DOTS: ".", ".": ",", ";": ",", MEMBER: "E", "∀": "A", "<=": "L"}.get(text, text[0])
        case Word():
            return "w"
        case Bracket() if _last_of(node):
            return "S"
    return "?"


def _last_of(bracket: Bracket) -> Row:
    """N, of {1, …, N} or [N]."""
    code = "".join(map(_code, bracket.inside))
    if found := re.fullmatch(_UP_TO, code) or re.fullmatch("1[:,](?P<last>[nN])", code):
        return bracket.inside[slice(*found.span("last"))]
    return bracket.inside if bracket.pair == "[" and code in "nN" else ()


def _with_ranges(row: Row) -> Row:
    nodes: list[Node] = []
    for node in row:
        inside = _with_ranges(node.inside) if isinstance(node, Bracket) and node.pair == "(" else ()
        if inside and all(isinstance(own, Range) or is_sign(own, ",", "∀") for own in inside):
            nodes += inside
        elif not (is_sign(node, *GAPS) and nodes and is_sign(nodes[-1], *GAPS)):
            nodes.append(node)
        elif is_sign(node, LINE_END) or (is_sign(node, WIDE_GAP) and not is_sign(nodes[-1], LINE_END)):
            nodes[-1] = node
    for found in reversed(list(_RANGE.finditer("".join(map(_code, nodes))))):
        parts = {name: tuple(nodes[slice(*found.span(name))]) for name, own in found.groupdict().items() if own}
        listed = parts.get("indices") or parts.get("bounded") or parts["every"]
        last = parts.get("last") or parts.get("until") or parts.get("bound") or ()
        if "set" in parts and isinstance(bracket := parts["set"][0], Bracket):
            last = _last_of(bracket)
        indices = tuple(node.key for node in listed if isinstance(node, Name))
        nodes[found.start() : found.end()] = [Range(indices, last, at=listed[0].at)]
    return tuple(nodes)


@dataclass
class _Run:
    nodes: list[Node]
    is_doubtful: bool = False

    @property
    def has_relation(self) -> bool:
        return any(is_sign(node, *_COMPARISONS) for node in self.nodes)

    @property
    def is_objective(self) -> bool:
        return any(isinstance(node, Aim) and not _is_call(self.nodes, at) for at, node in enumerate(self.nodes))


def _is_call(row: list[Node] | Row, at: int) -> bool:
    """Whether an aim is the larger or the smaller of two values."""
    aim, after = row[at], row[at + 1] if row[at + 1 :] else None
    after = after.base if isinstance(after, Power) else after
    return isinstance(aim, Aim) and not aim.below and isinstance(after, Bracket) and len(split(after.inside, ",")) == 2


def _pieces(row: Row) -> list[_Run | Node]:
    pieces: list[_Run | Node] = []
    gap = ""
    for run in _runs(row):
        last = pieces[-1] if pieces else None
        if isinstance(run, Sign) and run.text in GAPS:
            gap = run.text
            continue
        if (
            isinstance(run, _Run)
            and isinstance(last, _Run)
            and not _ends_in_its_aim(pieces, run)
            and _goes_on(last, gap, run)
        ):
            last.nodes += run.nodes
        else:
            pieces.append(run)
        gap = ""
    return pieces


def _ends_in_its_aim(pieces: list[_Run | Node], following: _Run) -> bool:
    """Whether they end in `J → min`, before a constraint."""
    match pieces[-3:]:
        case [_Run(), Sign(text), _Run([Aim()])] if text == IMPLIES:
            return following.has_relation
    return False


def _runs(row: Row) -> Iterator[_Run | Node]:
    run: list[Node] = []
    for node in (*row, Sign(",")):
        if is_sign(node, ":") and run and isinstance(run[-1], Aim):
            continue
        if isinstance(node, Word | Range) or is_sign(node, *GAPS, ",", ";", ".", ":", "∀", IMPLIES):
            yield from [_Run(run)] if run else []
            yield node
            run = []
        else:
            run.append(node)


def _goes_on(before: _Run, gap: str, after: _Run) -> bool:
    """Whether a gap is layout inside one relation. Where that is a guess, both are marked."""
    first, last = after.nodes[0], before.nodes[-1]
    if isinstance(last, Sum | Aim) or is_sign(last, *OPERATORS, *_COMPARISONS, DOTS):
        return True
    if is_sign(first, *_COMPARISONS, DOTS, *(own for own in OPERATORS if own != "-")):
        return True
    if is_sign(first, "-"):
        is_apart = gap in (LINE_END, WIDE_GAP) and after.has_relation and before.has_relation
        before.is_doubtful |= is_apart
        after.is_doubtful |= is_apart
        return not is_apart
    if before.is_objective:
        return not after.has_relation and (gap != LINE_END or is_operand(first))
    if gap == LINE_END or (before.has_relation and after.has_relation):
        before.is_doubtful |= not after.has_relation
        after.is_doubtful |= not before.has_relation
        return False
    if gap == WIDE_GAP and before.has_relation and len(after.nodes) == 1 and isinstance(first, Bracket):
        # The number of the equation, or a remark on it.
        return False
    before.is_doubtful |= gap != GAP and before.has_relation
    return True


def _clauses(formula: Formula, row: Row, lead: Lead, is_doubtful: bool, before: list[Clause]) -> list[Clause]:
    aims = [at for at, node in enumerate(row) if isinstance(node, Aim) and not _is_call(row, at)]
    if aims == [0] and len(row) == 1 and lead is Lead.ARROW and before and isinstance(row[0], Aim):
        before[-1] = replace(before[-1], aim=row[0])
        return []
    signs = tuple(node for node in row if isinstance(node, Sign) and node.text in _COMPARISONS)
    sides, aim = split(row, *_COMPARISONS), None
    # What is minimised may have a name before it, and so may the solution.
    opening = next((n for n, side in enumerate(sides[:2]) if side and aims and side[0] is row[aims[0]]), None)
    if opening is not None and isinstance(first := sides[opening][0], Aim):
        aim, sides[opening] = first, sides[opening][1:]
        whole = sides[opening][0] if len(sides[opening]) == 1 else None
        if isinstance(whole, Bracket) and whole.pair in "({[" and whole.inside:
            inner = _clauses(formula, whole.inside, lead, is_doubtful, [])[0]
            if not any(is_sign(node, ",", ":") for node in whole.inside):
                sides[opening : opening + 1], signs = inner.sides, signs + inner.signs
    return [
        Clause(
            formula, tuple(without(side, *GAPS) for side in sides), signs, row[0].at, lead, aim, (), False, is_doubtful
        )
    ]


def _with_shared_bounds(clauses: list[Clause]) -> list[Clause]:
    """`a, b >= 0` and `0 <= a, b <= C` say the same of both names."""
    found: list[Clause] = []
    for clause in reversed(clauses):
        after = found[-1] if found else None
        mine, its = only_name(clause.sides[-1]), only_name(after.sides[0]) if after else None
        if after and mine and its and not clause.aim and after.signs and after.lead is Lead.NOTHING:
            is_listed = not clause.signs and "=" not in after.senses
            is_between = clause.senses == after.senses == ["<="] and bool(mine.below) and mine.stem == its.stem
            if is_between:
                found[-1] = replace(after, sides=(clause.sides[0], *after.sides), signs=clause.signs + after.signs)
            if is_listed or is_between:
                clause = replace(clause, sides=clause.sides + after.sides[1:], signs=clause.signs + after.signs)
        found.append(clause)
    return found[::-1]
