"""The pass that gives a dual to weights that meet their features with no constraint in between.

In (y - Phi w)'(y - Phi w) + w'w no multiplier stands ready to be the dual's unknown. But the condition for w reads
w = Phi'(y - Phi w), and naming that bracket makes w a combination of the features. The new unknown is a *coefficient*.
The checker takes its definition as a hypothesis, which is sound because the name is new.
"""

from __future__ import annotations

from collections.abc import Mapping

from symsvd._checker.algebra import Poly, number, product, scalars, total, word_poly
from symsvd._checker.facts import Fact
from symsvd._checker.letters import Letter, letter
from symsvd._checker.members import members_of, opened, summed_over
from symsvd._derive.eigenvalue import possible_eigenvalues
from symsvd._derive.system import PassResult, System, labelled
from symsvd._derive.workbench import Goal, Sides, Workbench
from symsvd._model import polynomials as polys
from symsvd._model.abbreviations import folded
from symsvd._model.scope import Scope
from symsvd._model.symbols import Role, Symbol
from symsvd._record import Action, Step


def name_coefficients(system: System) -> PassResult:
    """Name the brackets that features multiply in the weights' conditions, and write the rows with those names."""
    workbench = system.new_workbench()
    eigenvalues = possible_eigenvalues(system)
    weights = _weights(system)
    rows = {owner: workbench.simplify(row.poly) for owner, row in system.rows.items() if polys.holds(row.poly, weights)}
    definitions = _define_coefficients(workbench, rows, weights, eigenvalues)
    rewritten = {}
    for owner, row in rows.items():
        shorter = with_coefficients(row, definitions)
        if shorter != row:
            goal = Goal(f"the equation for {owner.name}", *_weights_first(shorter, weights))
            [rewritten[owner]] = workbench.prove([goal], list(definitions.values()), [system.rows[owner]])
    changes = {Action.DEFINE: definitions, Action.REWRITE: rewritten}
    steps = [Step(action, tuple(facts), labelled(action, facts)) for action, facts in changes.items() if facts]
    new_rows = {**system.rows, **rewritten, **definitions}
    return PassResult(system.after(workbench, rows=new_rows, coefficients=definitions), steps)


def with_coefficients(poly: Poly, definitions: Mapping[Letter, Fact]) -> Poly:
    """Put each coefficient wherever the polynomial holds its definition."""
    for coefficient, definition in definitions.items():
        poly = folded(poly, coefficient, definition.right)
    return poly


def _weights(system: System) -> list[Letter]:
    """List the variables that have a side in the space of some features in the rows."""
    scope = system.scope
    factors = [factor for row in system.rows.values() for factor in polys.factors_in(row.poly.terms)]
    feature_spaces = {factor.cols.family for factor in factors if scope.map_behind(factor)}
    variables = scope.letters(Role.VARIABLE)
    return [variable for variable in variables if any(space.family in feature_spaces for space in variable.shape)]


def _define_coefficients(
    workbench: Workbench, rows: Mapping[Letter, Poly], weights: list[Letter], eigenvalues: set[Letter]
) -> dict[Letter, Fact]:
    """Declare a coefficient for each bracket in a weight's row that has no name yet. Return their definitions."""
    definitions: dict[Letter, Fact] = {}
    for weight in weights:
        if weight not in rows:
            continue
        row = with_coefficients(rows[weight], definitions)
        values = _coefficient_values(workbench.scope, row, weights, eigenvalues)
        values = values or _coefficient_values(workbench.scope, row.T, weights, eigenvalues)
        for stack, value in values.items():
            coefficient = _declare_coefficient(workbench, stack, value)
            definitions[coefficient] = Fact(f"the definition of {coefficient.name}", product(coefficient), value)
    return definitions


def _coefficient_values(scope: Scope, row: Poly, weights: list[Letter], eigenvalues: set[Letter]) -> dict[Letter, Poly]:
    """Find the value of a coefficient for each stack of features, where weights stand in its bracket and outside."""
    brackets = _brackets(scope, row)
    outside = total(row.shape, [row, *(product(stack.T) * bracket for stack, bracket in brackets.items())])
    penalty = polys.with_letters(outside, weights)
    # Nothing is gained where the weight could not be solved for afterwards.
    is_scalar_multiple = len({word for _, word in penalty.terms}) == 1
    if not penalty or (not is_scalar_multiple and polys.holds(penalty, eigenvalues)):
        return {}
    scale = _reciprocal_of_penalty(scope, penalty)
    # One bracket serves all members, unless a factor that belongs to one member is divided into it.
    bracket_members = {member for bracket in brackets.values() for member in members_of(bracket)}
    if not members_of(scale) <= bracket_members:
        scale = number(1 / polys.first_coefficient(penalty))
    return {
        stack: polys.plus_first(scale * bracket)
        for stack, bracket in brackets.items()
        if polys.with_letters(bracket, weights)
    }


def _brackets(scope: Scope, row: Poly) -> dict[Letter, Poly]:
    """Find the bracket B for each stack of features Phi, such that the row's terms that start with Phi' are -Phi' B."""
    terms_by_stack: dict[Letter, list[Poly]] = {}
    for members, summand in opened(row):
        [((atoms, word), coefficient)] = summand.terms.items()
        if not word:
            continue
        first = word[0]
        if first.transposed and scope.map_behind(first) and first.free.isdisjoint(members):
            term = scalars(atoms, -coefficient) * word_poly(word[1:], first.cols)
            terms_by_stack.setdefault(first.base, []).append(summed_over(term, members))
    return {stack: total(terms[0].shape, terms) for stack, terms in terms_by_stack.items()}


def _reciprocal_of_penalty(scope: Scope, penalty: Poly) -> Poly:
    """Find the factor that leaves w = Phi' alpha, as far as dividing takes no condition."""
    (atoms, _), coefficient = next(iter(penalty.terms.items()))
    may_divide = len(penalty.terms) == 1 and scope.signs.is_invertible(scalars(atoms))
    return polys.reciprocal(scalars(atoms if may_divide else (), coefficient))


def _declare_coefficient(workbench: Workbench, stack: Letter, value: Poly) -> Letter:
    """Add an unknown with this value to the scope, with the indices of the stack that it multiplies."""
    scope = workbench.scope
    free_names = [name for name in ("alpha", "beta") if scope.unused_name(name) == name]
    name = free_names[0] if free_names else scope.unused_name("alpha")
    coefficient = letter(name, *value.shape, members=tuple(sorted(members_of(value))))
    indices = (*(member.name for member in coefficient.members), *scope.symbols[stack.name].indices)
    entry = workbench.checked_printer.entry(value, indices[-1])
    scope.add(Symbol(name, Role.COEFFICIENT, value, indices, coefficient, entry, is_introduced=True))
    return coefficient


def _weights_first(row: Poly, weights: list[Letter]) -> Sides:
    """Write `row = 0` with the weights on the left, if it has any."""
    left = polys.with_letters(row, weights)
    if not left:
        return Sides(*polys.by_sign(row))
    scale = 1 / polys.first_coefficient(left)
    return Sides(left.scaled(scale), (left - row).scaled(scale))
