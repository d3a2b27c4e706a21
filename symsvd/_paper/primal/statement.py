"""A posed problem as trees, with the constraints that the text around it adds."""

from __future__ import annotations

from collections.abc import Iterator
from itertools import takewhile
from typing import NamedTuple

from symsvd._paper import cues
from symsvd._paper.notation.clauses import MEMBER, Clause
from symsvd._paper.notation.phrases import BUILT_IN, ONE, TWO_NORM
from symsvd._paper.notation.stems import (
    MAIN_WEIGHT_STEMS,
    SURE_MULTIPLIER_STEMS,
    stem_of,
)
from symsvd._paper.outline import Posed, function_of, listed_in
from symsvd._paper.paper import Paper
from symsvd._paper.primal.facts import is_a_whole_space
from symsvd._paper.sheet import EVERY_LINE, Entry, Origin
from symsvd._paper.trees import (
    changed,
    functions_in,
    head_of,
    is_numeric,
    uses_in,
    values_in,
)
from symsvd._paper.unreadable import Unreadable
from symsvd._syntax import tree
from symsvd._syntax.printer import text
from symsvd._syntax.tree import Call, Name, Node, Transpose

# How many clauses away from the problem a definition or a bound may stand.
DEFINED_BEFORE, DEFINED_AFTER, BOUND_NEARBY = 40, 10, 25
_DEEPEST_FUNCTION = 3


class Chain(NamedTuple):
    sides: tuple[Node, ...]
    senses: tuple[str, ...]
    clause: Clause
    # Why it is taken as a constraint, if the problem does not list it.
    remark: str = ""

    @property
    def is_inequality(self) -> bool:
        return "=" not in self.senses

    @property
    def defined(self) -> str:
        """Of a definition, its name or its feature map."""
        return [*functions_in(self.sides[0]), *values_in(self.sides[0])][0]


class Statement:
    def __init__(self, paper: Paper, posed: Posed) -> None:
        self._paper, self.posed = paper, posed
        self.function = function_of(paper, posed)
        self.listed = listed_in(paper, posed)
        # How it was read, where that is not as it is written.
        self.notes: list[Entry] = []
        # What stands in place of a part, here and in all later formulas.
        self.replaced: dict[Node, Node] = {}
        # Whether a constraint has another form than the paper's, whose Lagrangian may then rightly differ.
        self.is_rewritten = False
        self.objective = self.expanded(self.function.body)
        self.constraints = [self._relation(clause) for clause in posed.constraints]
        self._without_a_quotient()
        if not self.constraints and (posed.refers_to_constraints or len(values_in(self.objective)) == 1):
            self.constraints = self._earlier_constraint()
        self._refuse_other_domains()
        self.constraints += self._constraints_in_sentences()
        self.definitions: list[Chain] = []

    @property
    def sides(self) -> list[Node]:
        return [self.objective, *(side for own in (*self.constraints, *self.definitions) for side in own.sides)]

    @property
    def clauses(self) -> list[Clause]:
        return [
            *self.posed.clauses,
            self.function.clause,
            *(own.clause for own in (*self.constraints, *self.definitions)),
        ]

    def note(self, evidence: str, clause: Clause, *chose: str) -> None:
        self.notes.append(Entry("", Origin.SUPPLIED, evidence, clause.at, chose))

    def _relation(self, clause: Clause, remark: str = "") -> Chain:
        try:
            if not clause.signs or clause.has_condition:
                raise Unreadable("it is no plain relation, or holds only under a condition")
            sides = tuple(map(self.expanded, self._paper.phrase(clause).whole))
        except Unreadable as reason:
            raise Unreadable(f"its constraint on {self._paper.place(clause.at)} is unread: {reason}") from None
        if clause.is_doubtful and clause.at == self.posed.objective.at and clause.senses[0] != "=":
            self.note(
                f"the bound under {self.posed.word[:3]} is read as on {text(sides[0])} alone; for the name before it, "
                'add --declare "subject to NAME …"',
                clause,
                EVERY_LINE,
            )
        if strict := {"<", ">"} & set(clause.senses):
            self.note(f"{min(strict)} is read as {min(strict)}=, since otherwise an optimum need not exist", clause)
        return Chain(sides, tuple(own + "=" if own in strict else own for own in clause.senses), clause, remark)

    def expanded(self, node: Node, depth: int = 0) -> Node:
        """With the paper's own functions, such as f(x) = w'x + b, put in."""

        def expanded(call: Node) -> Node | None:
            if not isinstance(call, Call) or call.function in BUILT_IN or self._paper.lexicon.is_map(call.function):
                return None
            if depth < _DEEPEST_FUNCTION and (value := next(self._values_of(call), None)):
                return self.expanded(value, depth + 1)
            fix = f'; if it is a feature map, add --declare "feature {call.function}(x_i) in R^d"'
            is_at_a_point = len(call.arguments) == 1 and isinstance(point := call.arguments[0], Name) and point.indices
            raise Unreadable(f"the function {call.function} is not known" + (fix if is_at_a_point else ""))

        return changed(node, expanded)

    def _values_of(self, call: Call) -> Iterator[Node]:
        """By each formula that defines its function in the primal variables, the nearest first."""
        for clause in (own for own in self._paper.around(self.posed.objective, 3 * DEFINED_BEFORE) if own.is_equation):
            head, body, *_ = self._paper.phrase(clause).sides
            if (
                not isinstance(head, Call)
                or head_of(head) != Name(call.function, call.indices)
                or isinstance(body, Unreadable)
            ):
                continue
            parameters = uses_in(head)
            is_a_definition = clause not in self.posed.constraints and set(parameters) & set(uses_in(body))
            if is_a_definition and len(parameters) == len(call.arguments) and not has_multipliers(body):
                yield tree.substituted(body, dict(zip(parameters, call.arguments, strict=True)), {})

    def _refuse_other_domains(self) -> None:
        """Bounds have become constraints, and any other set would be lost."""
        clauses = (own for stated in self.posed.clauses for own in self._paper.beside(stated) if own.senses == [MEMBER])
        for clause in (own for own in clauses if not is_a_whole_space(own.sides[1])):
            names = values_in(*self._paper.phrase(clause).readable[:1])
            if confined := [own for own in names if own in (self.listed or values_in(self.objective))]:
                raise Unreadable(f"{confined[0]} is confined to a set that is not understood")

    def _constraints_in_sentences(self) -> Iterator[Chain]:
        """Such as "where the weights must sum to one, 1'w = 1", before the next display."""
        paper, have = self._paper, [own.sides for own in self.constraints]
        names = set(values_in(self.objective, *(side for own in have for side in own)))
        unknowns = set(self.listed) or {own for own in names if stem_of(own) in MAIN_WEIGHT_STEMS}
        for clause in takewhile(
            lambda own: not own.formula.is_displayed, paper.after(self.posed.clauses[-1], DEFINED_AFTER)
        ):
            sentence, sides = paper.sentence_before(clause), paper.phrase(clause).readable
            used = set(values_in(*sides))
            is_required = cues.REQUIRING.search(sentence) and not (
                cues.CASE.search(sentence) or cues.OPTIMALITY.search(sentence)
            )
            is_a_bound = (
                len(sides) == len(clause.sides) == 2
                and clause.is_relation
                and "!=" not in clause.senses
                and is_numeric(sides[1])
            )
            is_new = all(used != set(values_in(*own)) for own in have)
            if is_required and is_a_bound and is_new and used <= names and used & unknowns:
                yield self._relation(clause, "a sentence after the problem requires it")

    def _earlier_constraint(self) -> list[Chain]:
        """The nearest display with an inequality for each point, in a name of the objective."""
        names = set(values_in(self.objective))
        for clause in (
            own for own in self._paper.before(self.posed.objective, DEFINED_BEFORE) if own.formula.is_displayed
        ):
            sides = self._paper.phrase(clause).readable
            is_for_each_point = any(map(tree.free_indices, sides))
            if is_for_each_point and {"<=", ">="} & set(clause.senses) and names & set(values_in(*sides)):
                return [self._relation(clause, "the objective needs a constraint, and this is the nearest before it")]
        raise Unreadable("its constraints were not found")

    def _without_a_quotient(self) -> None:
        """A quotient of two quadratic forms has the stationary directions of one of them on the other's level set."""
        objective, clause = self.objective, self.function.clause
        if (
            not self.constraints
            and isinstance(objective, tree.Quotient)
            and (vector := _vector_of_form(objective.denominator))
            and vector == _vector_of_form(objective.numerator)
        ):
            self.objective, self.function = objective.numerator, self.function._replace(head=None)
            why = f"the quotient does not depend on the scale of {vector.name}, which this fixes"
            self.constraints = [Chain((objective.denominator, ONE), ("=",), clause, why)]


def has_multipliers(body: Node) -> bool:
    return any(stem_of(own.name) in SURE_MULTIPLIER_STEMS and own.indices for own in uses_in(body))


def _vector_of_form(node: Node) -> Name | None:
    """w, of `w' S w` and of `||w||^2`."""
    match node:
        case tree.Product((Transpose(Name() as first), *middle, last)) if first == last and first not in uses_in(
            *middle
        ):
            return first
        case tree.Power(Call(function, (Name() as only,)), exponent) if (
            function in ("norm", TWO_NORM) and exponent == 2
        ):
            return only
    return None
