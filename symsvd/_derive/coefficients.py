"""Gives a dual to weights that meet their features with no constraint in between.

In (y - Phi w)'(y - Phi w) + w'w no multiplier stands ready to be the dual's unknown. But the condition for w reads
w = Phi'(y - Phi w), and naming that bracket makes w a combination of the features.
"""

from __future__ import annotations

from typing import NamedTuple

from symsvd import _polynomials as polys
from symsvd._checker.algebra import Letter, Poly, letter, product, scalars, total
from symsvd._checker.certificate import Fact
from symsvd._derive.naming import Naming
from symsvd._derive.workbench import Workbench, by_sign
from symsvd._language.scope import Symbol
from symsvd._prove.folding import folded


class Coefficients(NamedTuple):
    """The definitions of the new unknowns, and the conditions that they shorten."""

    definitions: dict[Letter, Fact]
    rewritten: dict[Letter, Fact]


def named_coefficients(
    bench: Workbench, naming: Naming, kkt: dict[Letter, Fact], eigenvalues: set[Letter]
) -> Coefficients:
    spaces = {x.cols for fact in kkt.values() for x in fact.poly.letters() if naming.is_feature(x)}
    weights = [x for x in bench.scope.letters("variable") if spaces & {x.rows, x.cols}]
    rows = {x: bench.tidy(fact.poly) for x, fact in kkt.items() if fact.poly.letters() & set(weights)}
    definitions: dict[Letter, Fact] = {}
    for x in (x for x in weights if x in rows):
        row = with_coefficients(rows[x], definitions)
        first, second = (_brackets(bench, naming, own, weights, eigenvalues) for own in (row, row.T))
        for stack, value in (first or second).items():
            new = _new_unknown(bench, stack, value)
            definitions[new] = Fact(f"the definition of {new.name}", product(new), value)
    rewritten = {}
    for x, row in rows.items():
        if (shorter := with_coefficients(row, definitions)) != row:
            goal = f"the equation for {x.name}", *_sides(shorter, weights)
            [rewritten[x]] = bench.prove([goal], list(definitions.values()), [kkt[x]])
    return Coefficients(definitions, rewritten)


def with_coefficients(poly: Poly, definitions: dict[Letter, Fact]) -> Poly:
    for x, definition in definitions.items():
        poly = folded(poly, x, definition.right)
    return poly


def _brackets(
    bench: Workbench, naming: Naming, row: Poly, weights: list[Letter], eigenvalues: set[Letter]
) -> dict[Letter, Poly]:
    """What each stack of features multiplies, where weights stand both there and outside."""
    terms: dict[Letter, list[Poly]] = {}
    for (atoms, word), coefficient in row.terms.items():
        if word and word[0].transposed and naming.is_feature(word[0]):
            term = scalars(atoms, -coefficient) * polys.word_poly(word[1:], word[0].cols)
            terms.setdefault(word[0].base, []).append(term)
    brackets = {stack: total(own[0].shape, own) for stack, own in terms.items()}
    outside = total(row.shape, [row, *(product(stack.T) * value for stack, value in brackets.items())])
    penalty = polys.with_letters(outside, weights)
    # Nothing is gained where the weight could not be solved for afterwards.
    if not penalty or (len(penalty.terms) > 1 and penalty.letters() & eigenvalues):
        return {}
    scale = _reciprocal_of_penalty(bench, penalty)
    return {
        stack: _plus_first(scale * value) for stack, value in brackets.items() if polys.with_letters(value, weights)
    }


def _plus_first(poly: Poly) -> Poly:
    return Poly(*poly.shape, sorted(poly.terms.items(), key=lambda term: term[1] < 0))


def _reciprocal_of_penalty(bench: Workbench, penalty: Poly) -> Poly:
    """The factor that leaves w = Phi' alpha, as far as dividing takes no condition."""
    (atoms, _), coefficient = next(iter(penalty.terms.items()))
    divides = len(penalty.terms) == 1 and bench.functions.is_invertible(scalars(atoms))
    return polys.reciprocal(scalars(atoms if divides else (), coefficient))


def _new_unknown(bench: Workbench, stack: Letter, value: Poly) -> Letter:
    scope = bench.scope
    name = next((own for own in ("alpha", "beta") if scope.unused_name(own) == own), scope.unused_name("alpha"))
    x = letter(name, *value.shape)
    indices = scope.symbols[stack.name].indices
    entry = bench.raising.entry(value, indices[0])
    scope.add(Symbol(name, "coefficient", value, indices, x, entry, is_introduced=True))
    return x


def _sides(row: Poly, weights: list[Letter]) -> tuple[Poly, Poly]:
    """The weights on the left, if there are any."""
    left = polys.with_letters(row, weights)
    if not left:
        return by_sign(row)
    scale = 1 / next(iter(left.terms.values()))
    return left.scaled(scale), (left - row).scaled(scale)
