"""Splits a statement into its claims, and lowers each claim into a question."""

from __future__ import annotations

from collections.abc import Sequence
from itertools import count
from typing import NamedTuple

from symsvd._checker.algebra import product
from symsvd._checker.letters import letter
from symsvd._checker.spaces import ONE
from symsvd._errors import ProblemError
from symsvd._model.comparisons import as_hypotheses, with_matching_sides
from symsvd._model.lowering import Lowering
from symsvd._model.problem import Claim, Question, Stance, equations_among
from symsvd._model.scope import Scope
from symsvd._model.symbols import NEW_SPACE, Role, Symbol, UserFunction, new_point
from symsvd._syntax import tree
from symsvd._syntax.tree import NEW_INDEX, Name, Relation, Sense

# The relations that give an equation. That of a definite matrix is its symmetry.
_WITH_EQUATIONS = (Sense.EQUAL, *tree.DEFINITENESS)


class ClaimStatement(NamedTuple):
    """A `prove`, `refute` or `when` as it is stated. A chain such as `a = b = c` has a relation for each link."""

    stance: Stance
    links: tuple[Relation, ...]
    label: Name | None = None
    # Without `given`, the claim is about the stationary points.
    given: tuple[Relation, ...] | None = None
    assuming: tuple[Relation, ...] = ()
    # The names that only this statement knows.
    symbols: tuple[Symbol, ...] = ()


def claims_of(statement: ClaimStatement, scope: Scope, taken: set[str] | None) -> list[Claim]:
    """Make one claim for each link of the statement.

    `taken` has the names of the problem's earlier claims. It is None for a claim that is not part of the problem.
    """
    scope = with_symbols(scope, statement.symbols)
    relations = [with_matching_sides(scope, link) for link in statement.links]
    _check_relations(statement.stance, relations)
    given = None if statement.given is None else as_hypotheses(scope, statement.given)
    assuming = as_hypotheses(scope, statement.assuming)
    return [
        Claim(statement.stance, name, relation, given, assuming, statement.symbols)
        for name, relation in zip(_names_of_links(statement, taken), relations, strict=True)
    ]


def with_symbols(scope: Scope, symbols: Sequence[Symbol]) -> Scope:
    """Return a scope that also has the names which only one claim knows."""
    if not symbols:
        return scope
    child = scope.child(work=scope.work)
    # Sizes that the claim brings stay the problem's.
    child.sizes = scope.sizes
    for symbol in symbols:
        child.add(symbol)
    return child


def _check_relations(stance: Stance, relations: list[Relation]) -> None:
    """Refuse relations that a claim of this stance cannot state."""
    first = relations[0]
    if stance is Stance.WHEN and first.operator is not Sense.EQUAL:
        raise ProblemError("when takes an equation", first.span)
    if any(relation.operator not in (Sense.EQUAL, *tree.INEQUALITIES) for relation in relations):
        raise ProblemError("a claim is an equation, an inequality, or says that a matrix is definite", first.span)
    if len(relations) > 1 and stance is not Stance.PROVE:
        raise ProblemError(f"{stance} takes one relation", first.span)


def _names_of_links(statement: ClaimStatement, taken: set[str] | None) -> list[str]:
    """Name each link after the statement's label, or else after its number among the claims."""
    link_count = len(statement.links)
    if statement.label:
        stem = statement.label.name
    elif taken is None:
        stem = "claim"
    else:
        numbered = (f"claim_{number}" for number in count(len(taken) + 1))
        stem = next(name for name in numbered if name not in taken)
    link_names = [f"{stem}_{link}" for link in range(1, link_count + 1)] if link_count > 1 else [stem]
    for name in link_names:
        if taken and name in taken:
            raise ProblemError(f"there is already a claim called {name}", (statement.label or statement.links[0]).span)
    return link_names


def new_points(scope: Scope, name: str, maps: Sequence[UserFunction]) -> Symbol:
    """Make the symbol for the new points of this name, which the maps take. It has a value if their size is known."""
    new_name = new_point(name).name
    similar = _similar_points(scope, name, maps)
    if similar is None or similar.value is None or similar.value.cols.members:
        return Symbol(new_name, Role.POINTS, None, (NEW_INDEX,))
    stack = letter(new_name, NEW_SPACE, similar.value.cols)
    return Symbol(new_name, Role.POINTS, product(stack), (NEW_INDEX,), stack)


def _similar_points(scope: Scope, name: str, maps: Sequence[UserFunction]) -> Symbol | None:
    """Find the points that new ones are like: those of their name, those that a map takes, or the only data vectors."""
    parameters = [function.parameters[0].name for function in maps]
    candidates = [name, *(new_point(parameter).name for parameter in parameters), *parameters]
    vectors = [data.name for data in scope.with_role(Role.DATA) if data.indices and data.stack.cols != ONE]
    if len(vectors) == 1:
        candidates += vectors
    return next((scope.symbols[candidate] for candidate in candidates if candidate in scope.symbols), None)


def lower_claim(claim: Claim, scope: Scope) -> Question:
    """Lower a claim. The scope must be for this claim alone, since it takes whatever the claim names or assumes."""
    for symbol in claim.symbols:
        scope.add(symbol)
    lowering = Lowering(scope)
    listed_before = len(scope.assumed.listed)
    with_equations = [premise for premise in claim.premises if premise.operator in _WITH_EQUATIONS]
    equations = tuple(equations_among(map(lowering.relation, with_equations)))
    for premise in claim.premises:
        if premise.operator is not Sense.EQUAL:
            lowering.assume(premise)
    goal = lowering.relation(claim.relation)
    return Question(claim, scope.frozen(), goal, equations, presumed=scope.assumed.listed[listed_before:])
