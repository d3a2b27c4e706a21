"""The model at a new point: as the paper defines it, or else as its constraints apply it to the points."""

from __future__ import annotations

from itertools import takewhile

from symsvd._model.symbols import Role
from symsvd._paper.finding.passages import Token
from symsvd._paper.later.glossary import Glossary
from symsvd._paper.later.lines import without_sign
from symsvd._paper.notation.clauses import Clause
from symsvd._paper.notation.stems import KERNEL_STEMS, stem_of
from symsvd._paper.shapes import Signature
from symsvd._paper.sheet import Entry, Origin
from symsvd._paper.trees import changed, functions_in, head_of, opened_terms, uses_in, values_in
from symsvd._paper.unreadable import Unreadable
from symsvd._syntax import tree
from symsvd._syntax.printer import text
from symsvd._syntax.tree import Add, Call, Name, Node, typed

# How many clauses before a problem its model may stand, if nothing after it uses that.
_JUST_BEFORE = 12


def add_models(glossary: Glossary) -> set[str]:
    """Returns the paper's names for those that were supplied."""
    paper, heads = glossary.paper, dict[str, list[Clause]]()
    objective = glossary.primal.statement.posed.objective
    own_clauses = [*glossary.region, *takewhile(lambda own: not own.aim, paper.before(objective, _JUST_BEFORE))]
    used = functions_in(*(side for own in own_clauses for side in paper.phrase(own).readable))
    for clause in (own for own in glossary.nearby() if own.is_equation):
        head = paper.phrase(clause).sides[0]
        if isinstance(head, Call) and head.function in used and _is_a_model(glossary, head):
            heads.setdefault(head.function, []).append(clause)
    supplied = set()
    for name, clauses in heads.items():
        if name not in glossary.functions and not any(_add_stated(glossary, name, own) for own in clauses[:4]):
            is_dual = any(_has_a_sum(glossary, own) for own in clauses if own in glossary.region)
            if is_dual and _add_supplied(glossary, name, clauses[0].at):
                supplied.add(name)
    if not glossary.sheet.problem.models:
        _add_supplied(glossary, "f" if "f" not in heads else "output", None)
    return supplied


def _is_a_model(glossary: Glossary, head: Call) -> bool:
    is_other = glossary.paper.lexicon.is_map(head.function) or stem_of(head.function) in KERNEL_STEMS
    new = glossary.new_points([head])
    return (
        not is_other
        and bool(head_of(head))
        and all(own in new and typed(values_in(new[own])[0]) in glossary.points() for own in head.arguments)
    )


def _has_a_sum(glossary: Glossary, clause: Clause) -> bool:
    return any(isinstance(own, tree.Sum) for side in glossary.paper.phrase(clause).readable for own in tree.walk(side))


def _model_name(glossary: Glossary, name: str) -> str:
    """`y(x)` cannot be called like the targets."""
    return glossary.unused(f"{name}_hat" if glossary.scope.what_is(name) else name)


def _add_stated(glossary: Glossary, name: str, clause: Clause) -> bool:
    phrase = glossary.paper.phrase(clause)
    try:
        head, body = phrase.side(0), without_sign(phrase.side(1))
        assert isinstance(head, Call)
        if not {own.removesuffix("_star") for own in values_in(body)} & {
            own for own in glossary.primal.variables if glossary.signatures()[own] != Signature((), ())
        }:
            return False
        [written] = glossary.written([body], clause, chain=[head]).sides
        points = tuple(glossary.new_points([head]).values())
        own = _model_name(glossary, name)
        remark = "without its sign" if body != phrase.side(1) else ""
        glossary.sheet.add(
            Entry(
                f"model {text(Call(own, points, tree.free_indices(written)))} = {text(written)}",
                Origin.STATED,
                remark,
                clause.at,
            )
        )
    except Unreadable:
        return False
    glossary.functions[name], glossary.defining[clause] = own, name
    return True


def _add_supplied(glossary: Glossary, name: str, at: Token | None) -> bool:
    problem = glossary.sheet.problem
    assert problem.objective
    sides = [
        *(side for own in problem.constraints for side in (own.relation.left, own.relation.right)),
        problem.objective.stated,
    ]
    outputs = filter(None, (_output_in(glossary, side) for side in sides))
    if not (body := next(outputs, None)):
        return False
    points = tuple(Name(own) for own in glossary.points() if own in values_in(body))
    own = _model_name(glossary, name)
    try:
        statement = f"model {text(Call(own, points, tree.free_indices(body)))} = {text(body)}"
        glossary.sheet.add(
            Entry(statement, Origin.SUPPLIED, "the output that the problem has for each point", at, (own,))
        )
    except Unreadable:
        return False
    glossary.functions[name] = own
    return True


def _output_in(glossary: Glossary, node: Node) -> Node | None:
    """The terms in which a variable meets the points, and the biases; nothing, if other terms have a share in it."""
    scope, points = glossary.scope, glossary.points()
    ranges = {scope.space_of(scope.symbols[own].indices[0]) for own in points}
    # Errors and slacks have a value for each point, and are no part of a model.
    weights = {
        own.name for own in scope.with_role(Role.VARIABLE) if ranges.isdisjoint(map(scope.space_of, own.indices))
    }

    def is_linear(term: Node) -> bool:
        is_plain = not any(isinstance(own, Add | tree.Power | tree.Number | tree.Size) for own in tree.walk(term))
        kinds = sorted((own.name in weights, own.name in points) for own in uses_in(term))
        return is_plain and kinds == [(False, True), (True, False)]

    terms = [(sign, own) for sign, own in opened_terms(node) if weights.intersection(values_in(own))]
    if not (first := next((sign for sign, own in terms if is_linear(own)), None)):
        inner = [own for _, own in terms if set(points).intersection(values_in(own))]
        # Beside a total over the points stand penalties. What stands beside one point's term is part of its output.
        is_alone = len(inner) == 1 and not (terms[1:] and tree.free_indices(inner[0]))
        parts = tree.children(inner[0]) if is_alone else ()
        return next(filter(None, (_output_in(glossary, own) for own in parts)), None)
    if not all(is_linear(own) or isinstance(own, Name) for _, own in terms):
        return None
    body = tree.plus([(first * sign, own) for sign, own in terms])
    return changed(body, lambda own: Name(own.name) if isinstance(own, Name) and own.name in points else None)
