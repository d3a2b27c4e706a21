"""Finds a closed form for the kernel that given feature maps induce, such as (1 + x'z)^2.

The closed form is guessed, and is reported only once the checker has confirmed it.
"""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from functools import reduce
from typing import NamedTuple

from symsvd._checker.algebra import Poly, number, product, total, word_poly
from symsvd._checker.definitions import DIAGONAL, ROOT
from symsvd._checker.letters import Letter, Word
from symsvd._checker.spaces import Space
from symsvd._derive.workbench import Workbench, certified
from symsvd._errors import ProblemError
from symsvd._judge.findings import MapKernel
from symsvd._model import polynomials as polys
from symsvd._model.bounded_expansion import Refusal
from symsvd._model.functions.elementwise import COS, EXP, SIN
from symsvd._model.functions.entries import STACK
from symsvd._model.lowering import Lowering
from symsvd._model.problem import Problem
from symsvd._model.scope import Scope
from symsvd._model.symbols import Role, UserFunction
from symsvd._search.proofs.field import factorised
from symsvd._search.proofs.prover import Prover
from symsvd._syntax import tree
from symsvd._syntax.tree import Call, Name, Node, Relation

_MOST_TERMS_TO_FACTOR = 40


class _InnerProduct(NamedTuple):
    """An inner product of given feature maps, with the name under which it is reported."""

    name: str
    # The space in which the maps meet.
    space: Space
    written: Node


def induced_kernels(problem: Problem, scope: Scope) -> Iterator[MapKernel]:
    """Simplify each declared kernel of given maps, and the product with itself of each given map that is in none."""
    for inner_product in _inner_products(problem, scope):
        if kernel := _simplify(Workbench(problem, scope.child()), inner_product):
            yield kernel


def _inner_products(problem: Problem, scope: Scope) -> Iterator[_InnerProduct]:
    """Yield the entry of each declared kernel that calls a given map, and then phi'phi for each other given map."""
    given_maps = {
        name: function
        for name, function in scope.functions.items()
        if function.role is Role.FEATURE and function.body is not None
    }
    paired: set[str] = set()
    for kernel in problem.scope.with_role(Role.KERNEL):
        nodes = tree.walk(kernel.definition or Node())
        called = [node.function for node in nodes if isinstance(node, Call) and node.function in given_maps]
        paired.update(called)
        if called:
            yield _InnerProduct(kernel.name, given_maps[called[0]].space, kernel.entry)
    for name, function in given_maps.items():
        if name not in paired:
            yield _InnerProduct(name, function.space, _product_with_itself(scope, name, function))


def _product_with_itself(scope: Scope, name: str, function: UserFunction) -> Node:
    """Write phi(x_i)' phi(x_k), with a second index on the map's points if there is one."""
    point = function.parameters[0]
    [first_index] = scope.axes(point.indices)
    alternatives = scope.indices_on(scope.space_of(first_index))
    second_index = next((index for index in alternatives if index != first_index), first_index)
    left, right = (
        Call(name, (tree.substituted(point, {}, {first_index: index}),), function.indices)
        for index in (first_index, second_index)
    )
    return tree.Product((tree.Transpose(left), right))


def _simplify(workbench: Workbench, inner_product: _InnerProduct) -> MapKernel | None:
    """Return the inner product with the best guess at its value that is proved with no condition."""
    name, space, written = inner_product
    scope = workbench.scope
    lowering = Lowering(scope)
    try:
        value = lowering.lower(written)
        matrix = lowering.indices.stacked(value, tree.free_indices(written), exactly=True)
        # A declared kernel that has a matrix form is shown in that form.
        if matrix is not None and isinstance(written, Name) and not STACK.among(matrix.letters()):
            value = matrix
            written = scope.symbols[name].at()
        expanded = Prover(workbench.premises([value]), value).simplified(value)
        guesses = [_with_roots_squared(_with_functions_joined(scope, expanded)), expanded, value]
    except (Refusal, ProblemError):
        return None
    for guess in dict.fromkeys(guesses):
        prover = Prover(workbench.premises([value, guess]), value, guess)
        theorem = certified(prover.prove(f"the kernel of {name}", value, guess), (value, guess), prover.premises)
        if theorem and not theorem.is_conditional:
            return MapKernel(name, space, Relation(written, _factored(workbench, guess)), theorem)
    return None


def _factored(workbench: Workbench, poly: Poly) -> Node:
    """Make a tree for the value. It is factored if a sum occurs as a factor more than once, as in (1 + x'z)^2."""
    to_tree = workbench.checked_printer.matrix
    if not (poly.is_scalar and 1 < len(poly.terms) <= _MOST_TERMS_TO_FACTOR):
        return to_tree(poly)
    monomial, factors = factorised(poly)
    if len(set(factors)) == len(factors):
        return to_tree(poly)
    powers = []
    for factor in dict.fromkeys(factors):
        in_order = Poly(*factor.shape, sorted(factor.terms.items()))
        powers.append(tree.raised(to_tree(in_order), factors.count(factor)))
    if polys.as_number(monomial) == 1:
        return tree.times(*powers)
    return tree.times(to_tree(monomial), *powers)


# Guesses


def _with_roots_squared(poly: Poly) -> Poly:
    """Put 1/d in place of 1/sqrt(d)^2."""
    for atom, deepest_power in polys.denominators(poly):
        radicand = ROOT.argument(atom[0])
        if radicand and len(atom) == 1 and len(radicand.terms) == 1 and deepest_power > 1:
            divided = _terms_divided_by_square(poly, atom)
            square_over_radicand = polys.atom_power(atom, 2) * polys.reciprocal(radicand)
            poly = poly - divided + square_over_radicand * divided
    return poly


def _terms_divided_by_square(poly: Poly, atom: Word) -> Poly:
    """Pick the terms in which the atom has the power -2 or a lower one."""
    return polys.part(poly, lambda monomial: dict(monomial[0]).get(atom, 0) <= -2)


def _with_functions_joined(scope: Scope, poly: Poly) -> Poly:
    """Put products of exponentials, and of cosines and sines, together again."""
    terms = []
    for (atoms, word), coefficient in poly.terms.items():
        joinable = {atom: power for atom, power in atoms if _is_joinable_scalar(atom)}
        joined = _join(scope, [atom[0] for atom in joinable], list(joinable.values()))
        if joined is None:
            term = number(coefficient)
            rest = list(atoms)
        else:
            term = joined.scaled(coefficient)
            rest = [(atom, power) for atom, power in atoms if atom not in joinable]
        for atom, power in rest:
            if power > 0:
                term = term * polys.power(_join_inner_product(scope, atom), power)
            else:
                term = term * polys.atom_power(atom, power)
        terms.append(term * word_poly(word, poly.rows))
    return total(poly.shape, terms)


def _is_joinable_scalar(atom: Word) -> bool:
    """Tell whether the atom is a single value of exp, cos or sin."""
    return len(atom) == 1 and any(function.is_function_of(atom[0]) for function in (EXP, COS, SIN))


def _join_inner_product(scope: Scope, atom: Word) -> Poly:
    """Write an atom such as exp(a)' exp(b) as the sum of the entries of exp(a + b). Leave any other as it is."""
    if len(atom) > 1:
        factors = [letter.base for letter in atom if not letter.is_ones]
        joined = _join(scope, factors, [1] * len(factors))
        if joined is not None:
            return polys.ones(joined.rows).T * joined
    return polys.atom_power(atom)


def _join(scope: Scope, factors: Sequence[Letter], powers: list[int]) -> Poly | None:
    """Write an entrywise product of powers as one function's value. Return None if there is no rule for it."""
    letters = [_inside_diagonal(factor) for factor in factors]
    arguments = [
        argument.scaled(power) for letter, power in zip(letters, powers, strict=True) for argument in letter.arguments
    ]
    if letters and EXP.among(letters) == letters:
        return EXP.of(scope, reduce(Poly.__add__, arguments))
    are_cosines = COS.among(letters) == letters
    are_sines = SIN.among(letters) == letters
    if powers == [1, 1] and (are_cosines or are_sines):
        # In cos(a) cos(b) + sin(a) sin(b) = cos(a - b), the cosines take the whole value and the sines are dropped.
        cosine = COS.of(scope, arguments[0] - arguments[1])
        return cosine if are_cosines else polys.zero_like(cosine)
    return None


def _inside_diagonal(letter: Letter) -> Letter:
    """Return v for diag(v), if v is a letter. Return any other letter as it is."""
    return polys.as_letter(DIAGONAL.argument(letter) or product(letter)) or letter
