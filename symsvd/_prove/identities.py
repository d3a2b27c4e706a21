"""Laws of the built-in functions, instantiated for the letters at hand. Each enters a proof by name."""

from __future__ import annotations

from collections.abc import Iterator
from fractions import Fraction
from functools import reduce
from itertools import combinations_with_replacement
from math import gcd, lcm

from symsvd import _polynomials as polys
from symsvd._checker.algebra import ONE, Letter, Monomial, Poly, identity, number, product, scalars, total
from symsvd._checker.certificate import Fact
from symsvd._language.functions import Fresh, Functions, has_components

# A sum of more angles or exponents than this is left whole.
_MOST_SUMMANDS = 8


def laws(functions: Functions, letters: list[Letter]) -> Iterator[tuple[Fact, bool]]:
    """Each law, and whether it is a substitution."""
    by_function: dict[str, list[Fresh]] = {}
    for fresh in (functions.fresh[x] for x in letters if x in functions.fresh):
        by_function.setdefault(fresh.function, []).append(fresh)
    layouts: dict[str, dict[tuple[str, ...], list[Fresh]]] = {}
    for fresh in (fresh for name in ("component", "block", "kron") for fresh in by_function.get(name, ())):
        layout = fresh.function, *fresh.detail[1:], *(argument.rows for argument in fresh.arguments)
        layouts.setdefault(fresh.letter.rows, {}).setdefault(layout, []).append(fresh)
    # Vectors that are put together in different ways can meet only component by component.
    for space, own in layouts.items():
        if has_components(space) and (len(own) > 1 or ("component",) in own):
            pieces = [fresh for group in own.values() for fresh in group if fresh.function != "component"]
            yield from ((fact, True) for fact in _components(functions, space, pieces))
    yield from ((fact, True) for fact in _blocks(by_function.get("block", [])))
    yield from ((fact, True) for fact in _mixed_products(by_function.get("kron", [])))
    columns = {
        f: [x for x in by_function.get(f, []) if x.letter.cols == ONE] for f in ("exp", "sin", "cos", "tanh", "relu")
    }
    yield from _exponentials(functions, columns["exp"])
    yield from _angles(functions, columns["sin"] + columns["cos"])
    for fresh in columns["tanh"] + columns["relu"]:
        [a] = fresh.arguments
        if a.terms[min(a.terms)] < 0:
            mirrored = functions.apply(fresh.function, -a)
            name, value = (
                ("tanh is odd", -mirrored) if fresh.function == "tanh" else ("relu(a) - relu(-a) = a", mirrored + a)
            )
            yield Fact(name, product(fresh.letter), value), True


def _components(functions: Functions, space: str, pieces: list[Fresh]) -> Iterator[Fact]:
    name, basis = "writing out components", functions.basis(space)
    for fresh in pieces:
        if fresh.function == "block":
            start = sum(map(int, fresh.detail[1 : int(fresh.detail[0]) + 1]))
            rows = [Poly(ONE, fresh.letter.cols)] * start
            rows += [unit.T for unit in functions.basis(fresh.letter.cols)]
        else:
            a, b = ([unit.T * part for unit in functions.basis(part.rows)] for part in fresh.arguments)
            rows = [first * second for first in a for second in b]
        own = product(fresh.letter)
        yield Fact(name, own, total(own.shape, (unit * row for unit, row in zip(basis, rows, strict=False))))
    for first, second in combinations_with_replacement(basis, 2):
        yield Fact(name, first.T * second, number(first == second))
    yield from (Fact(name, polys.ones(space).T * unit, number(1)) for unit in basis)
    yield Fact(name, identity(space), total((space, space), (unit * unit.T for unit in basis)))


def _blocks(blocks: list[Fresh]) -> Iterator[Fact]:
    name = "multiplying block by block"
    for first, second in combinations_with_replacement(blocks, 2):
        if first.detail[1:] == second.detail[1:]:
            left = product(first.letter.T, second.letter)
            yield Fact(name, left, identity(left.rows) if first == second else polys.zero_like(left))
    for x in (block.letter for block in blocks):
        yield Fact(name, product(x.T) * polys.ones(x.rows), polys.ones(x.cols))


def _mixed_products(krons: list[Fresh]) -> Iterator[Fact]:
    name = "the mixed-product rule"
    for first, second in combinations_with_replacement(krons, 2):
        (a, b), (c, d) = first.arguments, second.arguments
        if (a.rows, b.rows) == (c.rows, d.rows):
            yield Fact(name, product(first.letter.T, second.letter), (a.T * c) * (b.T * d))


def _summands(applications: list[Fresh]) -> Iterator[tuple[Fresh, list[tuple[Poly, int]]]]:
    """Each argument as whole multiples of common parts, so that exp(a) meets exp(a/2)."""
    shares: dict[tuple[Monomial, str], Fraction] = {}
    for fresh in applications:
        for monomial, c in fresh.arguments[0].terms.items():
            share = shares.get((monomial, fresh.letter.rows), abs(c))
            common = Fraction(gcd(share.numerator, c.numerator), lcm(share.denominator, c.denominator))
            shares[monomial, fresh.letter.rows] = common
    for fresh in applications:
        a = fresh.arguments[0]
        parts = [(Poly(*a.shape, [(m, shares[m, a.rows])]), int(c / shares[m, a.rows])) for m, c in a.terms.items()]
        if sum(abs(n) for _, n in parts) <= _MOST_SUMMANDS:
            yield fresh, parts


def _entrywise(functions: Functions, function: str, argument: Poly) -> Poly:
    """The function's values as a scalar or a diagonal matrix, in which form they commute."""
    monomial = polys.only_monomial(argument)
    if monomial and [x.kind for x in monomial[2]] == ["ones"]:
        return functions.apply(function, scalars(monomial[1], monomial[0])) * identity(argument.rows)
    return functions.diag(functions.apply(function, argument))


def _replacements(functions: Functions, name: str, fresh: Fresh, value: Poly) -> Iterator[tuple[Fact, bool]]:
    """That the application is `value`, both as a vector and as a diagonal matrix."""
    own = product(fresh.letter)
    if functions.diag(own) != value:
        yield Fact(name, functions.diag(own), value), True
    if not own.is_scalar:
        reason = name if functions.diag(own) != value else "the definition of diag"
        yield Fact(reason, own, value * polys.ones(own.rows)), True


def _exponentials(functions: Functions, applications: list[Fresh]) -> Iterator[tuple[Fact, bool]]:
    name = "products of exponentials"
    for fresh, parts in _summands(applications):
        factors = [polys.power(_entrywise(functions, "exp", a.scaled(1 if n > 0 else -1)), abs(n)) for a, n in parts]
        yield from _replacements(functions, name, fresh, reduce(Poly.__mul__, factors))
        for a in (a for a, n in parts if n < 0):
            both = _entrywise(functions, "exp", a) * _entrywise(functions, "exp", -a)
            yield Fact(name, both, identity(both.rows)), False


def _angles(functions: Functions, applications: list[Fresh]) -> Iterator[tuple[Fact, bool]]:
    for fresh, parts in _summands(applications):
        cos = identity(fresh.letter.rows)
        sin = polys.zero_like(cos)
        for a, n in parts:
            c = _entrywise(functions, "cos", a)
            s = _entrywise(functions, "sin", a).scaled(1 if n > 0 else -1)
            yield Fact("the Pythagorean identity", s * s + c * c, identity(c.rows)), False
            for _ in range(abs(n)):
                cos, sin = cos * c - sin * s, sin * c + cos * s
        yield from _replacements(functions, "angle addition", fresh, cos if fresh.function == "cos" else sin)
