"""Removes the biases from an eigenproblem, which leaves a centring matrix in their place."""

from __future__ import annotations

from typing import NamedTuple

from symsvd import _polynomials as polys
from symsvd._checker.algebra import Letter, Poly, identity, letter, product
from symsvd._derive.arrange import own_diagonal, weight_of
from symsvd._derive.coupled import solve_together
from symsvd._derive.naming import Naming
from symsvd._derive.workbench import Workbench
from symsvd._prove.matching import contexts

Sides = tuple[Poly, Poly]


class Centring(NamedTuple):
    equations: dict[Letter, Sides]
    borders: dict[Letter, Poly]
    biases: dict[Letter, Poly]
    divisors: list[Poly]


def centred(bench: Workbench, naming: Naming, system: dict[Letter, Sides]) -> Centring | None:
    """None, unless each bias has a condition E'z = 0 on one unknown z, and enters the rows along those E."""
    variables, borders, biases = bench.scope.letters("variable"), {}, []
    for x, (left, right) in system.items():
        if x in variables and not right and (found := _border(left, x, system)) and found[0] not in borders:
            borders[found[0]] = found[1]
            biases.append(x)
    main = {x: sides for x, sides in system.items() if x not in biases}
    if not biases or not borders.keys() <= main.keys():
        return None
    plain = {
        x: (left - polys.with_letters(left, biases), right - polys.with_letters(right, biases))
        for x, (left, right) in main.items()
    }
    weights = {x: weight_of(bench, naming, plain[x][1], x) for x in borders}
    if any(
        len(own_diagonal(plain[x][1], x).terms) != 1 or (weights[x] is None and not _starts_with(plain[x][1], x))
        for x in borders
    ):
        return None
    means, divisors = {}, []
    for x, border in borders.items():
        weight = weights[x]
        weighted = border.T * bench.inverse(weight) if weight else border.T
        divisors.append(bench.tidy(weighted * border))
        means[x] = bench.tidy(bench.inverse(divisors[-1]) * weighted)
    projectors = {x: identity(x.rows) - border * means[x] for x, border in borders.items()}
    for x, (left, right) in main.items():
        if bench.tidy(projectors.get(x, identity(x.rows)) * polys.with_letters(left - right, biases)):
            return None
    solution = _biases(bench, main, means, borders, biases)
    if solution is None:
        return None
    several = len(set(projectors.values())) > 1
    names = {
        x: product(naming.name("H" + str(n) * several, p, "centring")) for n, (x, p) in enumerate(projectors.items(), 1)
    }
    equations = {}
    for x, sides in plain.items():
        left, right = (_projected(side, x, names, weights) for side in sides)
        equations[x] = left, right
    return Centring(equations, borders, solution[0], [*divisors, solution[1]])


def _border(row: Poly, bias: Letter, system: dict[Letter, Sides]) -> tuple[Letter, Poly] | None:
    present = [x for x in system if x in row.letters()]
    for own in (row, row.T) if len(present) == 1 and bias not in present else ():
        if left := polys.left_factor(own, present[0]):
            return present[0], left.T
    return None


def _starts_with(side: Poly, x: Letter) -> bool:
    return any(word[:1] == (x,) for _, word in side.terms)


def _projected(side: Poly, owner: Letter, names: dict[Letter, Poly], weights: dict[Letter, Poly | None]) -> Poly:
    """The side times the owner's centring matrix. That leaves the owner's own plain term as it is."""
    if weights.get(owner) and side == own_diagonal(side, owner):
        return side
    plain = polys.part(side, lambda monomial: monomial[1][:1] == (owner,) and not weights.get(owner))
    inner = polys.substitute(side - plain, {x: h * product(x) for x, h in names.items() if not weights[x]})
    return (names[owner] * inner if owner in names else inner) + plain


def _biases(
    bench: Workbench,
    main: dict[Letter, Sides],
    means: dict[Letter, Poly],
    borders: dict[Letter, Poly],
    biases: list[Letter],
) -> tuple[dict[Letter, Poly], Poly] | None:
    """Each row's mean is an equation for the biases, once the terms in E'z are dropped."""
    zeros = [border.T * product(x) for x, border in borders.items()]
    rows = [_without_multiples(bench.tidy(mean * (main[x][0] - main[x][1])), zeros) for x, mean in means.items()]
    # A vector of biases stands transposed in its rows.
    flipped = {x for x in biases for row in rows if any(part.x != x for part in polys.linear_parts(row, x) or ())}
    stand_ins = {x: letter(f"({x.name})", x.cols, x.rows) if x in flipped else x for x in biases}
    rows = [polys.substitute(row, {x: product(stand_ins[x].T) for x in flipped}) for row in rows]
    found = solve_together(bench, rows, list(stand_ins.values()))
    if found is None:
        return None
    return {x: found[0][own].T if x in flipped else found[0][own] for x, own in stand_ins.items()}, found[1]


def _without_multiples(row: Poly, zeros: list[Poly]) -> Poly:
    """The row without the terms that hold one of `zeros`, where that is a single product."""
    patterns = [monomial for zero in zeros if len(zero.terms) == 1 for own in (zero, zero.T) for monomial in own.terms]
    return polys.part(row, lambda monomial: not any(any(contexts(pattern, monomial)) for pattern in patterns))
