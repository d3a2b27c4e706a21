"""The model at a new point: as the paper defines it, or else as its constraints apply it to the points."""

from __future__ import annotations

from itertools import takewhile

from symsvd._checker.names import typed
from symsvd._paper.finding.passages import Token
from symsvd._paper.later.glossary import Glossary
from symsvd._paper.later.lines import without_sign
from symsvd._paper.later.outputs import Outputs
from symsvd._paper.notation.clauses import Clause
from symsvd._paper.notation.stems import KERNEL_STEMS, stem_of
from symsvd._paper.shapes import Signature
from symsvd._paper.sheet import Entry, Origin
from symsvd._paper.trees import functions_in, head_of, values_in
from symsvd._paper.unreadable import Unreadable
from symsvd._syntax import tree
from symsvd._syntax.printer import text
from symsvd._syntax.tree import Call, Name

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
    if not (body := Outputs(glossary).of_the_problem()):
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
