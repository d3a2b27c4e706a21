"""Finds the formula that defines a name, and adds it to the problem file."""

from __future__ import annotations

from collections.abc import Iterator
from contextlib import suppress
from dataclasses import replace
from itertools import islice
from typing import TYPE_CHECKING, NamedTuple, cast

from symsvd._checker.members import opened
from symsvd._derive.passes import derive_record
from symsvd._errors import SymsvdError
from symsvd._model import polynomials as polys
from symsvd._model.problem import Problem
from symsvd._model.scope import Scope
from symsvd._model.symbols import MapAt, Role
from symsvd._paper import cues
from symsvd._paper.kinds import KINDS, Equation
from symsvd._paper.notation.clauses import Clause
from symsvd._paper.notation.phrases import DOWN
from symsvd._paper.sheet import Entry, Origin, Sheet, cause_of
from symsvd._paper.trees import factors_of, head_of, is_numeric, untransposed, values_in
from symsvd._paper.unreadable import Unreadable, attempt
from symsvd._syntax import tree
from symsvd._syntax.printer import text
from symsvd._syntax.tree import Call, Name, Node

if TYPE_CHECKING:
    from symsvd._paper.later.glossary import Glossary

_MOST_TRIED = 3


class UnknownName(Unreadable):
    def __init__(self, name: str) -> None:
        super().__init__(f"{name} is not in the problem, and no definition of it was read")
        self.name = name


class Definition(NamedTuple):
    clause: Clause
    head: Name
    body: Node | Unreadable


def definitions_of(glossary: Glossary, name: str, use: Clause | None = None) -> Iterator[Definition]:
    """The likeliest first. A number is an example, and defines nothing."""
    paper = glossary.paper
    for clause in (own for own in glossary.nearby(use) if own.is_equation and not (own.has_condition or own.aim)):
        sides = paper.phrase(clause).sides
        # From right to left only after a formula, since `K = A` is no definition of A.
        for left, body in ((sides[0], sides[1]), *([] if head_of(sides[-2]) else [(sides[-1], sides[-2])])):
            head = head_of(left)
            if not (head and head.name == name and len(set(head.indices)) == len(head.indices)) or is_numeric(body):
                continue
            takes_points = isinstance(left, Call) and not all(map(glossary.is_unknown, values_in(left)))
            # `a_i = C` is a case.
            is_a_case = isinstance(body, Node) and not set(head.indices) <= set(tree.free_indices(body))
            if not takes_points and not is_a_case and not cues.CASE.search(paper.sentence_before(clause)):
                yield Definition(clause, head, body)
                break


def define(glossary: Glossary, name: str, use: Clause) -> None:
    """The reason for a failure is the first name that a definition lacks, or else this one."""
    if name in glossary.failures:
        raise glossary.failures[name]
    reason: Unreadable = UnknownName(name)
    glossary.reserved.add(name)
    try:
        for clause, head, body in islice(definitions_of(glossary, name, use), _MOST_TRIED):
            outcome = body if isinstance(body, Unreadable) else attempt(_add, glossary, clause, head, body)
            if outcome is None:
                glossary.defining[clause] = name
                return
            reason = outcome if isinstance(outcome, UnknownName) and outcome.name != name else reason
    finally:
        glossary.reserved.remove(name)
    glossary.failures[name] = reason
    raise reason


def _add(glossary: Glossary, clause: Clause, head: Name, body: Node) -> None:
    if glossary.new_points([body]) or (len(head.indices) == 2 and _has_a_term_for_the_diagonal(body)):
        raise Unreadable("it defines no matrix")
    name = glossary.unused(head.name)
    if head.indices:
        equation = Equation((replace(head, name=name), glossary.bound(body, clause, {})), clause.ranges)
        left, right = glossary.fitted(equation, {name: dict.fromkeys(KINDS, 0)}, clause).sides
    else:
        left, [right] = Name(name), glossary.written([body], clause).sides
    if isinstance(right, Call) and right.function == head.name and tree.free_indices(right) == tree.free_indices(left):
        # K_ij = K(x_i, x_j): the file has one name for the two.
        glossary.names[head.name] = right.function
        return
    if glossary.scope.what_is(name):
        # Reading the formula gave the name to a kernel.
        left = replace(cast(Name, left), name=(name := glossary.unused(head.name)))
    written = f"{text(left)} = {text(right)}"
    if _may_be_the_eigenvalue(glossary.sheet.problem, right):
        with suppress(Unreadable):
            add_eigenvalue(glossary.sheet, Entry(f"eigenvalue {written}", Origin.STATED, "", clause.at))
            glossary.names[head.name] = name
            return
    keyword = "kernel" if head.indices[1:] and _is_inner_product_of_maps(right, glossary.scope) else "let"
    glossary.adopt(head.name, name, Entry(f"{keyword} {written}", Origin.STATED, "", clause.at))


def _has_a_term_for_the_diagonal(body: Node) -> bool:
    """In `K_ij + 1/C`, the last term is seldom meant for every entry."""
    terms = (own for _, own in tree.signed_terms(body) if len(tree.free_indices(own)) < 2)
    return any(not any(isinstance(part, tree.Sum) for part in tree.walk(own)) for own in terms)


def _is_inner_product_of_maps(node: Node, scope: Scope) -> bool:
    factors, maps = [untransposed(own) for own in factors_of(node)], {own.function for own in scope.stacks}
    return len(factors) == 2 and all(isinstance(own, Call) and own.function in maps for own in factors)


def _may_be_the_eigenvalue(problem: Problem, body: Node) -> bool:
    roles = [problem.scope.symbols[own].role for own in values_in(body) if own in problem.scope.symbols]
    return roles == [Role.PARAMETER] and not problem.eigenvalue and is_homogeneous(problem)


def is_homogeneous(problem: Problem) -> bool:
    """Whether its stationary points can be scaled, so that some parameter is an eigenvalue."""
    variables = set(problem.scope.letters(Role.VARIABLE))
    if not problem.objective or problem.inequalities or problem.obstacle:
        return False
    parts = [(problem.objective.poly, 2), *((own.gap, 1) for own in problem.constraints)]
    return all(
        polys.degree(term, variables) == degree
        for poly, degree in parts
        for _, body in opened(poly)
        for term in body.terms
    )


def add_eigenvalue(sheet: Sheet, entry: Entry) -> None:
    """Only the derivation can tell whether it is one."""
    trial = sheet.copy()
    trial.add(entry)
    try:
        derive_record(trial.problem)
    except SymsvdError as error:
        raise Unreadable(cause_of(error)) from None
    sheet.add(entry)


def stack_of_list(glossary: Glossary, clause: Clause, node: Node) -> Node | None:
    """The problem language has no lists, so the items of one get a name."""
    if not (isinstance(node, Call) and node.function == DOWN and isinstance(over := node.arguments[0], tree.Sum)):
        return None
    item = over.body
    if tree.free_indices(item) != (over.index,):
        raise Unreadable("a list has items that do not run with its index alone")
    if isinstance(item, Name):
        return Name(item.name)
    if isinstance(item, Call) and (stack := glossary.scope.stacks.get(MapAt(item.function, values_in(item)[0]))):
        return Name(stack)
    if (key := text(over)) not in glossary.names:
        name = glossary.unused("items")
        statement = f"let {name}_{over.index} = {text(item)}"
        glossary.adopt(key, name, Entry(statement, Origin.STATED, "the items of a list", clause.at))
    return Name(glossary.names[key])
