"""The pass that gives a dual to weights that meet their features with no constraint in between.

In (y - Phi w)'(y - Phi w) + w'w no multiplier stands ready to be the dual's unknown. But the condition for w reads
w = Phi'(y - Phi w), and naming that bracket makes w a combination of the features.
"""

from __future__ import annotations

from collections.abc import Mapping

from symsvd._checker.algebra import Letter, Poly, letter, number, product, scalars, total, word_poly
from symsvd._checker.certificate import Fact
from symsvd._checker.members import members_of, opened, summed_over
from symsvd._checker.spaces import Member
from symsvd._derive.eigenvalue import possible_eigenvalues
from symsvd._derive.system import Passed, System, keyed
from symsvd._derive.workbench import Goal, Workbench
from symsvd._model import polynomials as polys
from symsvd._model.abbreviations import folded
from symsvd._model.symbols import Role, Symbol
from symsvd._record import Action, Step


def name_coefficients(system: System) -> Passed:
    bench, eigenvalues = system.bench(), possible_eigenvalues(system)
    spaces = {
        x.cols for fact in system.rows.values() for x in polys.factors_in(fact.poly.terms) if bench.scope.map_behind(x)
    }
    spaces = {space.family for space in spaces}
    weights = [x for x in bench.scope.letters(Role.VARIABLE) if any(space.family in spaces for space in x.shape)]
    rows = {x: bench.tidy(fact.poly) for x, fact in system.rows.items() if polys.holds(fact.poly, weights)}
    definitions: dict[Letter, Fact] = {}
    for x in (x for x in weights if x in rows):
        row = with_coefficients(rows[x], definitions)
        first, second = (_brackets(bench, own, weights, eigenvalues) for own in (row, row.T))
        for stack, value in (first or second).items():
            new = _new_unknown(bench, stack, value)
            definitions[new] = Fact(f"the definition of {new.name}", product(new), value)
    rewritten = {}
    for x, row in rows.items():
        if (shorter := with_coefficients(row, definitions)) != row:
            goal = Goal(f"the equation for {x.name}", *_sides(shorter, weights))
            [rewritten[x]] = bench.prove([goal], list(definitions.values()), [system.rows[x]])
    changes = {Action.DEFINE: definitions, Action.REWRITE: rewritten}
    steps = [Step(action, tuple(facts), keyed(action, facts)) for action, facts in changes.items() if facts]
    return system.after(bench, rows={**system.rows, **rewritten, **definitions}, coefficients=definitions), steps


def with_coefficients(poly: Poly, definitions: Mapping[Letter, Fact]) -> Poly:
    for x, definition in definitions.items():
        poly = folded(poly, x, definition.right)
    return poly


def _brackets(bench: Workbench, row: Poly, weights: list[Letter], eigenvalues: set[Letter]) -> dict[Letter, Poly]:
    """What each stack of features multiplies, where weights stand both there and outside."""
    terms: dict[Letter, list[Poly]] = {}
    for over, body in opened(row):
        [((atoms, word), coefficient)] = body.terms.items()
        if word and word[0].transposed and bench.scope.map_behind(word[0]) and word[0].free.isdisjoint(over):
            term = scalars(atoms, -coefficient) * word_poly(word[1:], word[0].cols)
            terms.setdefault(word[0].base, []).append(summed_over(term, over))
    brackets = {stack: total(own[0].shape, own) for stack, own in terms.items()}
    outside = total(row.shape, [row, *(product(stack.T) * value for stack, value in brackets.items())])
    penalty = polys.with_letters(outside, weights)
    # Nothing is gained where the weight could not be solved for afterwards.
    is_scalar_multiple = len({word for _, word in penalty.terms}) == 1
    if not penalty or (not is_scalar_multiple and polys.holds(penalty, eigenvalues)):
        return {}
    scale = _reciprocal_of_penalty(bench, penalty)
    # One bracket serves all members, unless a member's own weight is divided into it.
    if members_of(scale) - frozenset[Member]().union(*map(members_of, brackets.values())):
        scale = number(1 / polys.first_coefficient(penalty))
    return {
        stack: polys.plus_first(scale * value)
        for stack, value in brackets.items()
        if polys.with_letters(value, weights)
    }


def _reciprocal_of_penalty(bench: Workbench, penalty: Poly) -> Poly:
    """The factor that leaves w = Phi' alpha, as far as dividing takes no condition."""
    (atoms, _), coefficient = next(iter(penalty.terms.items()))
    divides = len(penalty.terms) == 1 and bench.scope.signs.is_invertible(scalars(atoms))
    return polys.reciprocal(scalars(atoms if divides else (), coefficient))


def _new_unknown(bench: Workbench, stack: Letter, value: Poly) -> Letter:
    scope = bench.scope
    name = next((own for own in ("alpha", "beta") if scope.unused_name(own) == own), scope.unused_name("alpha"))
    x = letter(name, *value.shape, members=tuple(sorted(members_of(value))))
    indices = (*(own.name for own in x.members), *scope.symbols[stack.name].indices)
    entry = bench.raising.entry(value, indices[-1])
    scope.add(Symbol(name, Role.COEFFICIENT, value, indices, x, entry, is_introduced=True))
    return x


def _sides(row: Poly, weights: list[Letter]) -> tuple[Poly, Poly]:
    """The weights on the left, if there are any."""
    left = polys.with_letters(row, weights)
    if not left:
        return polys.by_sign(row)
    scale = 1 / polys.first_coefficient(left)
    return left.scaled(scale), (left - row).scaled(scale)
