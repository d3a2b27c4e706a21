"""Finds which data may be centred: those whose offset a free bias or centre takes up.

Adding one vector m to every row of the features changes w'phi(x_i) + b by m'w. If b is free, moving it by -m'w undoes
that. A solver can then work on centred features, which keeps the digits that a large offset would cancel, and move b
afterwards. The moves are found by a search, and are kept only if they leave the objective and each constraint exactly
as they were.
"""

from __future__ import annotations

import itertools
from collections.abc import Iterable, Iterator, Mapping, Sequence
from fractions import Fraction
from typing import NamedTuple

from symsvd._checker.algebra import Poly, identity, product, scalars
from symsvd._checker.definitions import closure
from symsvd._checker.letters import Kind, Letter, Word, letter, transposed
from symsvd._checker.members import members_of, opened, renamed, renamed_letter
from symsvd._checker.names import variant
from symsvd._checker.spaces import ONE, Member, Space
from symsvd._model import polynomials as polys
from symsvd._model.functions.entries import UNIT
from symsvd._model.lowering import Lowering
from symsvd._model.problem import Problem
from symsvd._model.scope import Scope
from symsvd._model.symbols import Role, Symbol, new_point
from symsvd._syntax.tree import Call

# A product with more shifted factors is not multiplied out, since each factor doubles its terms.
_HIGHEST_DEGREE = 6


class Symmetry(NamedTuple):
    """Adding `offset` to every row of the stacks, and each move to its variable, leaves the problem as it was."""

    offset: Letter
    stacks: tuple[Letter, ...]
    # The same features or data at a model's new points.
    new_stacks: tuple[Letter, ...]
    moves: Mapping[Letter, Poly]
    # The models whose values stay as they were, if the new points get the offset too.
    invariant_models: tuple[str, ...]


class _Group(NamedTuple):
    """Stacks that take one offset. There is a separate offset for each of `members`."""

    stacks: tuple[Letter, ...]
    new_stacks: tuple[Letter, ...]
    members: tuple[Member, ...]


def symmetries(problem: Problem, scope: Scope, fixed: Iterable[Poly]) -> tuple[Symmetry, ...]:
    """Find the offsets that the problem's variables can take up. No stack that stands in `fixed` is shifted."""
    parts = _invariant_parts(problem, scope)
    fixed_letters = [factor for poly in fixed for factor in poly.letters()]
    groups = [group for group in _groups(scope) if not polys.dependencies_among(group.stacks, fixed_letters)]
    accepted: list[Symmetry] = []
    # Two sets of points that share a bias can only be shifted together.
    for group in [*groups, *_joined_by_width(groups)]:
        is_taken = any(set(group.stacks) & set(symmetry.stacks) for symmetry in accepted)
        symmetry = None if is_taken else _symmetry_of(problem, scope, parts, group)
        if symmetry:
            accepted.append(symmetry)
    changed = [moved for symmetry in accepted for moved in (*symmetry.stacks, *symmetry.moves)]
    # Where no move depends on what another changes, they can be made and undone in any order.
    return tuple(symmetry for symmetry in accepted if not polys.factors_among(changed, *symmetry.moves.values()))


def _invariant_parts(problem: Problem, scope: Scope) -> list[Poly]:
    """List the objective, each constraint entry by entry, and the unknowns that the derivation defined."""
    assert problem.objective
    lowering = Lowering(scope.trial())
    gaps = [lowering.relation(constraint.relation).slack for constraint in problem.constraints]
    coefficients = [symbol.stack for symbol in scope.with_role(Role.COEFFICIENT)]
    return [problem.objective.poly, *gaps, *coefficients]


def _groups(scope: Scope) -> Iterator[_Group]:
    """Yield the stacks of each feature map, and each table or column of data."""
    by_map: dict[str, list[Symbol]] = {}
    for symbol in scope.with_role(Role.FEATURE):
        if symbol.letter and symbol.stack_of:
            by_map.setdefault(symbol.stack_of.function, []).append(symbol)
    for symbols in by_map.values():
        training = [symbol for symbol in symbols if not symbol.is_new]
        if training:
            call = training[0].row_at(training[0].indices)
            assert isinstance(call, Call)
            new = [symbol for symbol in symbols if symbol.is_new]
            yield _Group(_letters_of(training), _letters_of(new), scope.members(call.indices))
    for symbol in scope.with_role(Role.DATA):
        stack = symbol.letter
        if stack is None or stack.rows == ONE or not (stack.kind is Kind.GENERAL or symbol.is_per_point):
            continue
        twin = scope.symbols.get(new_point(symbol.name).name)
        new_stacks = _letters_of([twin] if twin else [])
        for members in dict.fromkeys([stack.members, ()]):
            yield _Group((stack,), new_stacks, members)


def _letters_of(symbols: Iterable[Symbol]) -> tuple[Letter, ...]:
    return tuple(symbol.letter for symbol in symbols if symbol.letter)


def _joined_by_width(groups: Sequence[_Group]) -> Iterator[_Group]:
    """Merge the groups without members whose rows have the same length."""
    by_width: dict[Space, list[_Group]] = {}
    for group in groups:
        if not group.members:
            by_width.setdefault(_width_of(group.stacks[0]), []).append(group)
    for alike in by_width.values():
        if len(alike) > 1:
            stacks = itertools.chain(*(group.stacks for group in alike))
            new_stacks = itertools.chain(*(group.new_stacks for group in alike))
            yield _Group(tuple(stacks), tuple(new_stacks), ())


def _width_of(stack: Letter) -> Space:
    """Give the length of a row. A column of per-point data is kept as a diagonal matrix."""
    return ONE if stack.is_diagonal else stack.cols


def _symmetry_of(problem: Problem, scope: Scope, parts: list[Poly], group: _Group) -> Symmetry | None:
    """Find moves that make up for an offset in the group's stacks. Return None unless they keep every part as it is."""
    first = group.stacks[0]
    width = _width_of(first)
    degree = max(polys.highest_degree(part, group.stacks) for part in parts)
    if not (0 < degree <= _HIGHEST_DEGREE and width.members <= set(group.members)):
        return None
    offset = letter(variant(first.name, "offset"), width, ONE, members=group.members)
    stacks = _at_members_of(offset, group.stacks)
    new_stacks = _at_members_of(offset, group.new_stacks)
    shifted = {stack: _with_offset(stack, offset) for stack in (*stacks, *new_stacks)}
    moves = _find_moves(scope, parts, shifted, offset)
    values = shifted | {variable: product(variable) + move for variable, move in moves.items()}
    if not all(_is_invariant(part, values) for part in parts):
        return None
    invariant = tuple(model.name for model in problem.models if _is_invariant(model.poly, values))
    return Symmetry(offset, stacks, new_stacks, moves, invariant)


def _at_members_of(offset: Letter, stacks: Iterable[Letter]) -> tuple[Letter, ...]:
    """Rename each stack's members to those of the offset. Leave out a stack that has no counterpart for one."""
    renamed_stacks = []
    for stack in stacks:
        by_family = {member.last: member for member in stack.members}
        foreign = [member for member in offset.members if member not in stack.members]
        if all(member.last in by_family for member in foreign):
            renamed_stacks.append(renamed_letter(stack, {by_family[member.last]: member for member in foreign}))
    return tuple(renamed_stacks)


def _with_offset(stack: Letter, offset: Letter) -> Poly:
    """Add the offset m to each row: Phi + 1 m', or Y + m I for a column of data that is kept as a diagonal matrix."""
    spread_over_rows = identity(stack.rows) if stack.is_diagonal else polys.ones(stack.rows)
    return product(stack) + spread_over_rows * product(offset.T)


def _at_members(value: Poly, members: Sequence[Member]) -> Poly | None:
    """Rename the value's members to those given, by their families. Return None if one has no counterpart."""
    by_family = {member.last: member for member in members}
    foreign = members_of(value) - set(members)
    if any(member.last not in by_family for member in foreign):
        return None
    return renamed(value, {member: by_family[member.last] for member in foreign})


def _is_invariant(poly: Poly, values: Mapping[Letter, Poly]) -> bool:
    """Tell whether the values leave the polynomial as it is. What stands in a function or a divisor must not change."""
    is_plain = polys.highest_degree(poly, values) <= _HIGHEST_DEGREE and not _is_hidden(poly, values)
    return is_plain and not _change(poly, values)


def _is_hidden(poly: Poly, letters: Iterable[Letter]) -> bool:
    """Tell whether one of the letters stands inside a function or a divisor."""
    functions = [factor for factor in closure(poly.letters()) if factor.definition and not factor.is_sum]
    return bool(polys.dependencies_among(letters, [*functions, *polys.beyond_polynomials(poly)]))


def _change(poly: Poly, values: Mapping[Letter, Poly]) -> Poly:
    """Compute how much the polynomial grows when the values are put in."""
    if not polys.holds(poly, values):
        return polys.zero_like(poly)
    return polys.inside_sums(polys.substitute(poly, values) - poly, _without_entries_of_ones)


def _without_entries_of_ones(poly: Poly) -> Poly:
    """Drop each factor that picks one entry of a vector of ones."""

    def is_one(atom: Word) -> bool:
        return len(atom) == 2 and any(factor.is_ones for factor in atom) and any(map(UNIT.is_function_of, atom))

    terms = []
    for (atoms, word), coefficient in poly.terms.items():
        kept = tuple((atom, power) for atom, power in atoms if not is_one(atom))
        terms.append(((kept, word), coefficient))
    return Poly(*poly.shape, terms)


def _find_moves(scope: Scope, parts: list[Poly], shifted: Mapping[Letter, Poly], offset: Letter) -> dict[Letter, Poly]:
    """Search greedily for moves that cancel the terms which are linear in the offset."""
    if any(_is_hidden(part, shifted) for part in parts):
        return {}

    def linear_changes(values: Mapping[Letter, Poly]) -> list[Poly]:
        changes = (_change(part, values) for part in parts)
        return [polys.part(change, lambda term: polys.degree(term, {offset}) == 1) for change in changes]

    uncancelled = linear_changes(shifted)
    touched = [part for part, change in zip(parts, uncancelled, strict=True) if change]
    variables = scope.in_order(polys.factors_among(scope.letters(Role.VARIABLE), *touched))
    moves: dict[Letter, Poly] = {}
    for variable, pattern in itertools.product(variables, _patterns(scope, uncancelled, offset)):
        move = _fitted_to(variable, pattern)
        if move is None or not any(uncancelled) or any(_is_hidden(part, [variable]) for part in parts):
            continue
        effects = linear_changes({variable: product(variable) + move})
        factor = _cancelling_factor(uncancelled, effects)
        rest = [change + effect.scaled(factor) for change, effect in zip(uncancelled, effects, strict=True)]
        if _term_count(rest) < _term_count(uncancelled):
            moves[variable] = moves.get(variable, polys.zero_like(move)) + move.scaled(factor)
            uncancelled = rest
    return moves


def _patterns(scope: Scope, changes: list[Poly], offset: Letter) -> list[Poly]:
    """List the candidates for a move: the products in `changes` that end in the offset m, such as m and w'm.

    Each is listed alone, and also times the parameters of the term that it is from.
    """
    parameters = scope.letters(Role.PARAMETER)

    def is_of_parameters(atom: Word) -> bool:
        return all(polys.is_one_of(factor, parameters) for factor in atom)

    terms = [term for change in changes for term in polys.monomials(change)]
    for change in changes:
        terms += [body for summed_over, body in opened(change) if summed_over]
    patterns = []
    for term in terms:
        [(atoms, word)] = term.terms
        beside = scalars(tuple((atom, power) for atom, power in atoms if is_of_parameters(atom)))
        for factors in (word, *(atom for atom, _ in atoms)):
            for tail in _tails(factors, offset):
                patterns += [tail, beside * tail]
    return list(dict.fromkeys(patterns))


def _tails(word: Word, offset: Letter) -> Iterator[Poly]:
    """Yield each end of the word whose last letter is the offset, or a sum over members that holds it."""
    for oriented in dict.fromkeys([word, transposed(word)]) if word else ():
        if oriented[-1].cols == ONE and polys.holds(product(oriented[-1]), {offset}):
            yield from (product(*oriented[start:]) for start in range(len(oriented)))


def _fitted_to(variable: Letter, pattern: Poly) -> Poly | None:
    """Give the pattern the variable's shape and members, if it can be a move of that variable."""
    move = _at_members(pattern, variable.members)
    if move is None or polys.holds(move, {variable}) or any(map(UNIT.is_function_of, closure(move.letters()))):
        return None
    return next((turned for turned in (move, move.T) if turned.shape == variable.shape), None)


def _cancelling_factor(changes: list[Poly], effects: list[Poly]) -> Fraction:
    """Find the multiple of the effects that cancels their first term in common with the changes; 0 without one."""
    for change, effect in zip(changes, effects, strict=True):
        for monomial, coefficient in effect.terms.items():
            if monomial in change.terms:
                return -change.terms[monomial] / coefficient
    return Fraction(0)


def _term_count(changes: list[Poly]) -> int:
    return sum(len(change.terms) for change in changes)
