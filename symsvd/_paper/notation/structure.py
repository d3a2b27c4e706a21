"""A flat row of symbols to nodes: brackets are paired, and scripts join what they stand on."""

from __future__ import annotations

import re
from collections.abc import Sequence
from dataclasses import replace
from itertools import pairwise

from symsvd import _limits
from symsvd._paper.finding.passages import Formula
from symsvd._paper.notation.nodes import (
    COLUMN,
    GAP,
    GAPS,
    LINE_END,
    NABLA,
    PARTIAL,
    RELATIONS,
    WIDE_GAP,
    Aim,
    Bracket,
    Call,
    Fraction,
    KroneckerCases,
    Matrix,
    Name,
    Node,
    Number,
    Ones,
    Pair,
    Power,
    Row,
    Sign,
    Sum,
    Transposed,
    Unknown,
    Word,
    bare,
    is_operand,
    is_sign,
    mapped,
    split,
    without,
)
from symsvd._paper.notation.symbols import NOT_NEGATIVE, REALS, Command, symbols
from symsvd._paper.unreadable import Unreadable
from symsvd._syntax import alphabet

_CLOSING = {Pair.ROUND: ")", Pair.SQUARE: "]", Pair.CURLY: "}", Pair.ANGLES: "⟩", Pair.BARS: "|", Pair.NORM: "||"}
_CASE_WORDS = ("if", "for", "when", "otherwise", "else")
_MATRICES = [name for name in alphabet.MATRICES if name[0] in "pbB"]
_LONGEST_INNER_PRODUCT = 30


def row_of(formula: Formula) -> Row:
    if len(formula.tokens) > _limits.STATEMENT:
        raise Unreadable(f"it passes the limit on length, {_limits.STATEMENT:,} characters")
    return structured(symbols(list(formula.tokens)))


def structured(flat: Sequence[Node]) -> Row:
    """A bracket with no partner is unknown, and spoils only the relation that it stands in."""
    opened: list[tuple[Sign, list[Node]]] = []
    row: list[Node] = []
    for node in _with_angles(_with_double_bars(_laid_out(flat))):
        text = node.text if isinstance(node, Sign) else ""
        is_bar = text in (Pair.BARS, Pair.NORM)
        partner = opened[-1][0].text if opened else ""
        # An interval may be open at one end.
        is_interval = {partner, text} in ({"(", "]"}, {"[", ")"}) and len(split(row, ",")) == 2
        if partner and (is_interval or _CLOSING[Pair(partner)] == text) and (not is_bar or _ends_in_operand(row)):
            (opening, outer), inside = (
                opened.pop(),
                (_row_of_blocks(row) if partner == "[" else None) or without(row, *GAPS),
            )
            is_matrix = len(inside) == 1 and isinstance(inside[0], Matrix) and partner in "(["
            row = [*outer, inside[0] if is_matrix else Bracket(Pair(partner), inside, at=opening.at)]
        elif isinstance(node, Sign) and text in tuple(Pair):
            if len(opened) > _limits.NESTING:
                raise Unreadable(f"it nests over {_limits.NESTING} deep")
            opened.append((node, row))
            row = []
        elif text in _CLOSING.values():
            row.append(Unknown(f"this {text} closes nothing", at=node.at))
        else:
            _append(row, node)
    for opening, outer in reversed(opened):
        row = [*outer, Unknown(f"this {opening.text} is never closed", at=opening.at), *row]
    return tuple(row)


def _row_of_blocks(row: list[Node]) -> Row | None:
    """`[A \\quad b]`, in which only the gaps part the blocks."""
    blocks = [own for own in split(row, GAP, WIDE_GAP) if own]
    if len(blocks) > 1 and all(len(own) == 1 and isinstance(bare(own[0]), Name | Ones) for own in blocks):
        return (Matrix((tuple(blocks),), at=blocks[0][0].at),)
    return None


def _ends_in_operand(row: list[Node]) -> bool:
    return is_operand(next(reversed(without(row, *GAPS)), None))


def _laid_out(flat: Sequence[Node]) -> list[Node]:
    """An environment is a matrix if it has brackets; any other only lays out rows."""
    found: list[Node] = []
    for at, node in enumerate(flat):
        if not isinstance(node, Command) or node.name in ("^", "_", "fraction", "root", "number"):
            found.append(node)
            continue
        before = next(reversed(without(found, *GAPS)), None)
        if node.name in _MATRICES or (
            is_sign(before, "(", "[") and is_sign(next(iter(flat[at + 1 :]), None), ")", "]")
        ):
            lines = (line for line in split(structured(node.arguments[0]), LINE_END) if without(line, *GAPS))
            cells = (tuple(without(cell, *GAPS) for cell in split(line, COLUMN)) for line in lines)
            found.append(Matrix(tuple(cells), at=node.at))
        elif node.name.lower() == "vmatrix":
            found.append(Unknown("a determinant is not understood", at=node.at))
        elif is_sign(before, "=") or (is_sign(before, "{") and is_sign(next(iter(found[-2:])), "=")):
            is_layout = node.name in alphabet.LAYOUTS
            found += _laid_out(node.arguments[0]) if is_layout else [_cases(node)]
        else:
            found += [Sign(WIDE_GAP, at=node.at), *_laid_out(node.arguments[0]), Sign(LINE_END, at=node.at)]
    return found


def _cases(environment: Command) -> Unknown:
    """No cases are read, but Kronecker's are told from others, in either order."""
    lines = (without(line, *GAPS, ",", ".") for line in split(environment.arguments[0], LINE_END))
    rows = [[own for own in line if not (isinstance(own, Word) and own.text in _CASE_WORDS)] for line in lines if line]
    match sorted(rows, key=lambda row: row[:1] != [Number("1")]):
        case [[Number("1"), Name(), Sign("="), Name()], [Number("0")] | [Number("0"), Name(), Sign("!="), Name()]]:
            return KroneckerCases("it has cases", at=environment.at)
    return Unknown("it has cases", at=environment.at)


def _with_double_bars(flat: list[Node]) -> list[Node]:
    found: list[Node] = []
    for node in flat:
        if is_sign(node, "|") and found and is_sign(found[-1], "|"):
            found[-1] = Sign(Pair.NORM.value, at=found[-1].at)
        else:
            found.append(node)
    return found


def _with_angles(flat: list[Node]) -> list[Node]:
    """`<w, x>` is an inner product."""
    signs = [at for at, node in enumerate(flat) if is_sign(node, *RELATIONS, *GAPS[:2])]
    for start, end in pairwise(signs):
        between = flat[start + 1 : end]
        is_pair = sum(is_sign(node, ",") for node in between) == 1 and len(between) < _LONGEST_INNER_PRODUCT
        is_bound = isinstance(next(iter(flat[end + 1 :]), None), Number)
        if is_sign(flat[start], "<") and is_sign(flat[end], ">") and is_pair and not is_bound:
            flat[start], flat[end] = Sign("⟨", at=flat[start].at), Sign("⟩", at=flat[end].at)
    return flat


def _append(row: list[Node], node: Node) -> None:
    if isinstance(node, Command) and node.name == "number":
        start = next((at for at in reversed(range(len(row))) if is_sign(row[at], LINE_END)), 0)
        [[number]] = node.arguments
        assert isinstance(number, Number)
        row[start:] = mapped(tuple(row[start:]), lambda own: replace(own, at=own.at._replace(equation=number.text)))
    elif isinstance(node, Command) and node.name in ("fraction", "root"):
        parts = [without(structured(own), *GAPS) for own in node.arguments]
        row.append(Fraction(*parts, at=node.at) if parts[1:] else Call(Name("sqrt"), (parts[0],), at=node.at))
    elif isinstance(node, Command) or is_sign(node, "'"):
        script = without(structured(node.arguments[0]), *GAPS) if isinstance(node, Command) else (node,)
        while row and is_sign(row[-1], GAP):
            row.pop()
        if row and is_sign(row[-1], "∀"):
            row += script
            return
        base = row.pop() if row else Unknown("a script stands on nothing")
        is_below = isinstance(node, Command) and node.name == "_"
        row.append(replace(_with_below(base, script) if is_below else _with_above(base, script), at=base.at))
    else:
        row.append(node)


def _symbols_of(row: Row) -> tuple[str, ...] | None:
    found: list[str] = []
    for node in row:
        match node:
            case Name(key, below, ()):
                found += [key, *(symbol for part in below for symbol in part)]
            case Transposed(Name(key, (), ()), True):
                found.append(key + "prime")
            case Number(text) | Word(text) if text.isalnum() and text.isascii():
                found.append(text)
            case Bracket(Pair.ROUND | Pair.SQUARE, inside) if (own := _symbols_of(inside)) is not None:
                found += own
            case _:
                return None
    return tuple(found) or None


def _with_below(base: Node, script: Row) -> Node:
    parts = [_symbols_of(part) for part in split(without(script, "×") if base == Name("I") else script, ",")]
    match base:
        case Name(key) if key == REALS and script and is_sign(script[0], "+", ">=", ">"):
            return Name(NOT_NEGATIVE)
        case Name() if None not in parts:
            return replace(base, below=base.below + tuple(filter(None, parts)))
        case Number("1") | Ones() if None not in parts:
            return Ones("_".join(symbol for part in filter(None, parts) for symbol in part))
        case Number("0"):
            return base
        case Transposed() | Power():
            return replace(base, base=_with_below(base.base, script))
        case Bracket() | Aim():
            return replace(base, below=script)
        case Sum():
            return _sum_over(base, script)
        case Sign(text) if text in (NABLA, PARTIAL):
            return Call(Name(NABLA), (script,))
    return Unknown("a subscript is no name and no index")


def _sum_over(sign: Sum, script: Row) -> Node:
    script = tuple(
        Name(own[0]) if isinstance(node, Transposed) and (own := _symbols_of((node,))) else node for node in script
    )
    if index := _over_support_vectors(script):
        return replace(sign, indices=(index,), is_over_the_support=True)
    letters = "".join(
        "n" if isinstance(node, Name) and not node.below else node.text if isinstance(node, Sign | Number) else "?"
        for node in script
    )
    names = [node.key for node in script if isinstance(node, Name)]
    if re.fullmatch(r"n(=1)?([,;]?n(=1)?)*", letters):
        return replace(sign, indices=tuple(dict.fromkeys(names)))
    if re.fullmatch(r"1<=n(,n)*<=n", letters):
        return replace(sign, indices=tuple(names[:-1]), last=script[-1:])
    if (found := re.fullmatch(r"(?:n(?:=1)?[,;])?n(!=|<|>)n", letters)) and names[0] == names[-2]:
        return replace(sign, indices=(names[0],), restriction=(found[1], names[-1]))
    if re.fullmatch(r"n,n(=1)?[,;]n!=n", letters) and set(names[:2]) == set(names[2:]):
        return replace(sign, indices=(names[2], names[3]), restriction=("!=", names[2]))
    return Unknown("a sum runs over only a part of its range, or not from 1")


def _over_support_vectors(script: Row) -> str | None:
    match script:
        case (Name(index, ()), Sign("∈"), *rest) if re.fullmatch(
            "(?i)i?s(vs?)?", "".join(_symbols_of(tuple(rest)) or ())
        ):
            return index
        case (*_, Name("alpha", ((index,),)), Sign(">" | "!="), Number("0")):
            return index
    return None


def _with_above(base: Node, script: Row) -> Node:
    if isinstance(base, Sum):
        return replace(base, last=script)
    if isinstance(base, Unknown) or not script:
        return base
    if not is_operand(base):
        return Unknown("a superscript stands on no value")
    if base in (Name(REALS), Name(NOT_NEGATIVE)):
        return Power(base, script)
    match script:
        case (Name("T", ()) | Sign("⊤") | Name("tr"),):
            return Transposed(base)
        case (Sign("'"),):
            return Transposed(base, is_prime=True)
        case (Sign("-"), Name("T") | Sign("⊤")):
            return Transposed(Power(base, (script[0], Number("1"))))
        case (Sign("†"),) | (Sign("+"),) if not (isinstance(base, Name) and base.key.islower()):
            return Call(Name("pinv"), ((base,),))
        case (Transposed(first) | Power(first), *rest) if not isinstance(first, Number):
            mark = script[0].exponent if isinstance(script[0], Power) else (Name("T"),)
            return _with_above(_with_above(_with_above(base, (first,)), mark), tuple(rest))
        case (Sign("*" | "+" | "-" | "∘" as mark), *rest) if mark == "*" or not rest:
            label = {"*": alphabet.STAR, "+": "plus", "-": "minus", "∘": "circ"}[mark]
            return _with_above(_labelled(base, label), tuple(rest))
        case (Bracket(Pair.ROUND | Pair.SQUARE, inside), *rest) if own := _symbols_of(without(inside, ",")):
            labels = tuple(alphabet.LABEL + one if one.isdigit() else one for one in own)
            return _with_above(_with_labels(base, labels), tuple(rest))
        case (Name() | Word(), *_) if isinstance(base, Name) and (own := _symbols_of(script)):
            return _with_labels(base, own)
    return Power(base, script)


def _labelled(base: Node, label: str) -> Node:
    if isinstance(base, Transposed | Power):
        return replace(base, base=_labelled(base.base, label))
    return replace(base, key=f"{base.key}_{label}") if isinstance(base, Name) else Unknown("a formula has a mark")


def _with_labels(base: Node, labels: tuple[str, ...]) -> Node:
    return replace(base, above=base.above + labels) if isinstance(base, Name) else Unknown("a formula has a mark")
