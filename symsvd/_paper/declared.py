"""What the user has settled, with `--declare` or in a comment of the paper."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import NamedTuple

from symsvd import _limits
from symsvd._errors import ProblemError, Source, Span
from symsvd._paper.notation.lexicon import INDEX_LETTERS
from symsvd._syntax import alphabet
from symsvd._syntax.cursor import Vocabulary
from symsvd._syntax.grammar import parse_statement
from symsvd._syntax.raw import (
    ConstraintLine,
    DefinitionKeyword,
    DefinitionLine,
    FeatureLine,
    IndexLine,
    Letters,
    ValuesLine,
)
from symsvd._syntax.raw import Declaration as Group


class Value(NamedTuple):
    """What is left unsaid, such as its shape, is still inferred."""

    keyword: str
    has_index: bool
    # Its sizes after `in R^`, if it has that.
    sizes: tuple[str, ...] | None
    # Such as `symmetric` or `> 0`.
    rest: str
    span: Span


@dataclass
class Declared:
    values: dict[str, Value] = field(default_factory=dict)
    maps: set[str] = field(default_factory=set)
    # The upper limit of each index.
    limits: dict[str, str] = field(default_factory=dict)
    # These go into the problem file as they are.
    constraints: list[Span] = field(default_factory=list)
    others: list[Span] = field(default_factory=list)
    # For each statement that has found no place yet, why.
    unused: dict[Span, str] = field(default_factory=dict)

    def settle(self, span: Span) -> None:
        self.unused.pop(span, None)

    def refuse_unused(self) -> None:
        for span, cause in self.unused.items():
            raise ProblemError(f"this declaration fits no problem of the paper: {cause}", span)


def declared_in(comments: Sequence[Span], options: Sequence[str]) -> Declared:
    declared = Declared()
    for span in (*comments, *(Span(Source("--declare", own), 0, len(own)) for own in options)):
        if len(span.text) > _limits.STATEMENT or "\n" in span.text or not span.text.strip():
            raise ProblemError(f"a declaration is one line of at most {_limits.STATEMENT:,} characters", span)
        _add(declared, span)
    return declared


def _add(declared: Declared, span: Span) -> None:
    line = parse_statement(span, span.text.partition("#")[0].ljust(len(span.text)), Vocabulary()).lines[:1]
    match line:
        case (ValuesLine(keyword, groups),):
            for n, group in enumerate(groups):
                said = next(own for own in groups[n:] if _says_more(own) or own is groups[-1])
                name, has_index = _name_of(group.name)
                sizes = None if said.shape is None else tuple(own.span.text for own in said.shape)
                bounds = [f"{own.operators[0]} {own.sides[1].span.text}" for own in said.bounds]
                declared.values[name] = Value(keyword, has_index, sizes, " ".join([*said.structure, *bounds]), span)
        case (IndexLine(names, last),):
            declared.limits |= {own.written: last.span.text.replace(" ", "") for own in names}
            return
        case (FeatureLine(heads, None),):
            declared.maps |= {_name_of(own.name)[0] for own in heads}
            return
        case (DefinitionLine(DefinitionKeyword.LET, head),):
            name, has_index = _name_of(head.name)
            declared.values[name] = Value(DefinitionKeyword.LET, has_index, None, "", span)
            declared.others.append(span)
        case (ConstraintLine(),):
            declared.constraints.append(span)
        case _:
            declared.others.append(span)
    declared.unused[span] = "no formula after a problem has its name"


def _says_more(group: Group) -> bool:
    return group.shape is not None or bool(group.structure or group.bounds)


def _name_of(letters: Letters) -> tuple[str, bool]:
    """Without its indices, and whether it has any."""
    stem, *subscripts = letters.written.split("_")
    labels = [own for own in subscripts if len(own) > 3 or not set(own) <= set(INDEX_LETTERS)]
    stars = [alphabet.STAR] * ("*" in letters.labels)
    return "_".join([stem, *letters.accents, *stars, *labels]), len(labels) < len(subscripts)
