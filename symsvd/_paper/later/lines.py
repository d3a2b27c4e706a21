"""The relations that follow a problem, one for each link of a chain, and how each becomes a claim."""

from __future__ import annotations

from collections.abc import Iterable
from dataclasses import dataclass

from symsvd._paper.finding.passages import Token
from symsvd._paper.later.glossary import Glossary, Written
from symsvd._paper.notation.clauses import Clause
from symsvd._paper.notation.phrases import GRAD
from symsvd._paper.notation.stems import stem_of
from symsvd._paper.notation.symbols import SIGN_FUNCTION
from symsvd._paper.paper import Paper
from symsvd._paper.trees import functions_in, head_of, is_numeric, uses_in
from symsvd._paper.unreadable import Unreadable, attempt
from symsvd._syntax import tree
from symsvd._syntax.printer import text
from symsvd._syntax.tree import Call, Name, Node, Relation, Sense

# After `given`, this leaves a claim without any hypothesis.
NOTHING = "0 = 0"
STRICT_SENSES = (Sense.LESS, Sense.GREATER)


@dataclass(frozen=True)
class Link:
    clause: Clause
    number: int

    @property
    def at(self) -> Token:
        """Where the first link starts, and where the sign of any other stands."""
        sign = self.clause.signs[self.number].at
        return sign if self.number else self.clause.at._replace(equation=sign.equation)

    @property
    def sense(self) -> Sense:
        return Sense(self.clause.senses[self.number])

    def sides(self, paper: Paper) -> tuple[Node, Node]:
        phrase = paper.phrase(self.clause)
        return phrase.side(self.number), phrase.side(self.number + 1)

    def gives_a_value(self, paper: Paper) -> bool:
        left, right = paper.phrase(self.clause).sides[self.number :][:2]
        return self.sense is Sense.EQUAL and isinstance(left, Name) and is_numeric(right)


def links_in(clauses: Iterable[Clause]) -> list[Link]:
    return [Link(clause, n) for clause in clauses if clause.is_relation for n in range(len(clause.signs))]


@dataclass(frozen=True)
class Draft:
    """A claim in the names of the file."""

    relation: Relation
    given: tuple[str, ...] = ()
    assuming: tuple[str, ...] = ()
    doubt: str = ""
    # Whether both sides stand inside `sign` in the paper.
    is_of_signs: bool = False
    # What it stands for, where that is not the line as it is written.
    meaning: str = ""

    @property
    def text(self) -> str:
        hypotheses = (
            f" {word} {', '.join(own)}" for word, own in (("given", self.given), ("assuming", self.assuming)) if own
        )
        return text(self.relation) + "".join(hypotheses)


def without_sign(node: Node) -> Node:
    return node.arguments[0] if isinstance(node, Call) and node.function == SIGN_FUNCTION else node


def drafted(glossary: Glossary, link: Link) -> Draft:
    paper, clause = glossary.paper, link.clause
    phrase, (left, right) = paper.phrase(clause), link.sides(paper)
    if link.sense is Sense.UNEQUAL:
        raise Unreadable("it says that two values differ, which is a condition")
    chain = [without_sign(own) for own in phrase.readable]
    is_of_signs = link.sense is Sense.EQUAL and (without_sign(left), without_sign(right)) != (left, right)
    if is_of_signs:
        if not all(own != without_sign(own) or head_of(own) for own in (left, right)):
            raise Unreadable("only one side stands inside sign")
        left, right = without_sign(left), without_sign(right)
    if SIGN_FUNCTION in functions_in(left, right):
        raise Unreadable("the function sign is not understood inside a formula")
    if call := _as_the_model(glossary, left, clause):
        left, chain = call, [call, *chain]
    new = glossary.new_points(chain)
    if new.keys() & set(uses_in(left, right)) and not glossary.new_points([left, right]):
        # Only a function shows that a point is a new one.
        if set(clause.senses[: link.number]) != {"="}:
            raise Unreadable("it is about a point that is not given")
        left = without_sign(phrase.side(0))
    written = glossary.written(_with_indexed_gradient(left, right), clause, link.sense is not Sense.EQUAL, chain)
    is_identity = GRAD in functions_in(left, right) and tree.ZERO not in phrase.sides
    doubt = (
        phrase.doubt
        or written.doubt
        or ("its layout or the words beside it leave a doubt" if clause.is_doubtful else "")
    )
    relation = Relation(written.sides[0], written.sides[1], link.sense)
    meaning = "these are the values inside sign" if is_of_signs else phrase.doubt
    return Draft(relation, (NOTHING,) if is_identity else (), (), doubt, is_of_signs, meaning)


def _with_indexed_gradient(left: Node, right: Node) -> list[Node]:
    """Beside a side with a free index, the derivative in `xi` is the one in `xi_i`."""
    free = tree.free_indices(right)
    match left:
        case Call(function, (value, Name(name, ()))) if (
            function == GRAD and len(free) == 1 and stem_of(name) not in ("w", "b")
        ):
            return [Call(GRAD, (value, Name(name, free))), right]
    return [left, right]


def _as_the_model(glossary: Glossary, side: Node, clause: Clause) -> Node | None:
    """Without a feature map, only a model shows that the `x` of `w'x + b` is a new point."""
    for model in glossary.sheet.problem.models if not glossary.primal.maps else ():
        name = next((own for own, written in glossary.functions.items() if written == model.name), None)
        call = Call(name or "", tuple(map(Name, model.parameters)))
        if name and set(call.arguments) <= set(uses_in(side)) and not isinstance(side, Call):
            written = attempt(glossary.written, [side], clause, False, [call])
            if isinstance(written, Written) and text(written.sides[0]) == text(model.body):
                return call
    return None
