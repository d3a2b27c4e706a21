"""Removes the biases from an eigenproblem, which leaves a centring matrix in their place.

A bias has a condition E'z = 0, and moves the rows along some F. If the rows' plain terms are lambda G z, the projector
I - F inv(E' inv(G) F) E' inv(G) annuls the bias and leaves those terms as they are.
"""

from __future__ import annotations

from typing import NamedTuple

from symsvd import _polynomials as polys
from symsvd._checker.algebra import Letter, Poly, identity, is_diagonal, letter, product, total
from symsvd._derive.arrange import over, own_diagonal, weight_of
from symsvd._derive.coupled import solve_together
from symsvd._derive.naming import Naming
from symsvd._derive.workbench import Workbench
from symsvd._prove.matching import without_multiples

Sides = tuple[Poly, Poly]
# A block column or row, with a block for each unknown that it reaches.
Blocks = dict[Letter, Poly]


class Centring(NamedTuple):
    equations: dict[Letter, Sides]
    # What the solver takes: see `Dual`.
    rows: Blocks
    borders: dict[Letter, list[Poly]]
    biases: Blocks
    divisors: list[Poly]


class _Border(NamedTuple):
    """E, F, and the row that measures how much of F a vector holds."""

    normal: Blocks
    direction: Blocks
    mean: Blocks


def centred(bench: Workbench, naming: Naming, system: dict[Letter, Sides]) -> Centring | None:
    """None, unless it seems that every bias can be removed. The caller has that proved."""
    variables = bench.scope.letters("variable")
    normals = {x: _normal(left, system) for x, (left, right) in system.items() if x in variables and not right}
    normals = {x: normal for x, normal in normals.items() if normal and x not in normal}
    main = {x: sides for x, sides in system.items() if x not in normals}
    if not normals or not all(normal.keys() <= main.keys() for normal in normals.values()):
        return None
    return _Projection(bench, naming, main, normals).centring()


def _normal(row: Poly, system: dict[Letter, Sides]) -> Blocks:
    """E, if the row is E'z or its transpose."""
    for own in (row, row.T):
        factors = {x: polys.left_factor(polys.with_letters(own, {x}), x) for x in system if x in row.letters()}
        if all(factors.values()):
            return {x: factor.T for x, factor in factors.items() if factor}
    return {}


class _Projection:
    def __init__(
        self, bench: Workbench, naming: Naming, main: dict[Letter, Sides], normals: dict[Letter, Blocks]
    ) -> None:
        self._bench = bench
        self._naming = naming
        self._normals = normals
        self._biases = list(normals)
        self._main = {x: self._unweighted(x, sides) for x, sides in main.items()}
        # The sides without the biases.
        self._bare = {
            x: tuple(side - polys.with_letters(side, normals) for side in sides) for x, sides in self._main.items()
        }
        self._plain = {x: own_diagonal(self._bare[x][1], x) for normal in normals.values() for x in normal}
        self._weights = {x: weight_of(bench, naming, plain, x) for x, plain in self._plain.items()}
        self._borders: list[_Border] = []
        self._divisors: list[Poly] = []

    def _unweighted(self, x: Letter, sides: Sides) -> Sides:
        """Where the biases move the row along D E, for a diagonal D that can be inverted, the row over D."""
        normal = next((normal[x] for normal in self._normals.values() if x in normal), None)
        moves = (_coefficient(sides, bias) for bias in self._biases)
        monomial = next((polys.only_monomial(move) for move in moves if move), None)
        if normal is None or monomial is None:
            return sides
        word = monomial[2]
        for end in (end for end in range(1, len(word)) if is_diagonal(word[:end])):
            weight = product(*word[:end])
            if product(*word[end:]) == _monic(normal) and self._bench.functions.is_invertible(weight):
                return over(self._bench, sides, weight)
        return sides

    def centring(self) -> Centring | None:
        if any(len(plain.terms) != 1 for plain in self._plain.values()):
            return None
        if not all(map(self._add_border, self._biases)) or (solution := self._bias_values()) is None:
            return None
        equations = self._equations()
        # The solver centres by itself where each bias keeps to one unknown, and moves it along its border.
        is_plain = all(len(own.normal) == 1 and own.normal == own.direction for own in self._borders)
        rows = {x: left - right for x, (left, right) in (self._bare if is_plain else equations).items()}
        borders: dict[Letter, list[Poly]] = {}
        for x, normal in (item for own in self._borders if len(own.normal) == 1 for item in own.normal.items()):
            # Otherwise a border adds nothing to the projected row, but keeps an offset of the features out of it.
            if is_plain or not self._weights[x]:
                borders.setdefault(x, []).append(normal)
        return Centring(equations, rows, borders, solution[0], [*self._divisors, solution[1]])

    def _add_border(self, bias: Letter) -> bool:
        """Like a step of Gram-Schmidt: each mean measures its own direction, and none of the others."""
        bench, normal = self._bench, self._normals[bias]
        direction = self._direction(bias)
        if direction is None:
            return False
        mean = {
            x: own.T * bench.inverse(weight) if (weight := self._weights[x]) else own.T for x, own in normal.items()
        }
        for earlier in self._borders:
            mean = self._less(mean, self._paired(mean, earlier.direction), earlier.mean)
        divisor = self._paired(mean, direction)
        if not divisor:
            return False
        mean = {x: bench.tidy(bench.inverse(divisor) * own) for x, own in mean.items()}
        self._borders = [
            own._replace(mean=self._less(own.mean, self._paired(own.mean, direction), mean)) for own in self._borders
        ]
        self._borders.append(_Border(normal, direction, mean))
        self._divisors.append(divisor)
        return True

    def _direction(self, bias: Letter) -> Blocks | None:
        """F: how this bias moves the rows that its condition is on, or else how another one does."""
        assert self._naming.spectral
        normal = self._normals[bias]
        for own in (bias, *self._biases):
            moves = {x: move for x in normal if (move := _coefficient(self._main[x], own))}
            if moves.keys() == normal.keys() and all(moves[x].shape == normal[x].shape for x in normal):
                first = next(iter(normal))
                if len(normal) == 1 and {word for _, word in moves[first].terms} == {w for _, w in normal[first].terms}:
                    return normal
                scale = polys.reciprocal(next(polys.monomials(moves[first])))
                direction = {x: scale * move for x, move in moves.items()}
                if not any(self._naming.spectral.letter in move.letters() for move in direction.values()):
                    return direction
        return None

    def _paired(self, row: Blocks, column: Blocks) -> Poly:
        shape = next(iter(row.values())).rows, next(iter(column.values())).cols
        return self._bench.tidy(total(shape, (row[x] * column[x] for x in row if x in column)))

    def _less(self, row: Blocks, factor: Poly, other: Blocks) -> Blocks:
        """row - factor other."""
        changes = {x: factor * own for x, own in other.items() if factor}
        return row | {x: row[x] - own if x in row else -own for x, own in changes.items()}

    def _block(self, x: Letter, z: Letter) -> Poly:
        """The projector's block in the row of x and the column of z."""
        parts = [-own.direction[x] * own.mean[z] for own in self._borders if x in own.direction and z in own.mean]
        return total((x.rows, z.rows), [identity(x.rows), *parts] if x == z else parts)

    def _equations(self) -> dict[Letter, Sides]:
        projectors = {x: self._block(x, x) for x in self._plain}
        several = len(set(projectors.values())) > 1
        names = {
            x: product(self._naming.name(f"H{n}" if several else "H", projector, "centring"))
            for n, (x, projector) in enumerate(projectors.items(), 1)
        }
        # An orthogonal projector leaves its own unknown as it is, so it can stand on both sides of the kernel.
        alone = {x for x in names if not any(x in own.normal and len(own.normal) > 1 for own in self._borders)}
        centred_unknowns = {x: names[x] * product(x) for x in alone if projectors[x] == projectors[x].T}
        lefts, rights = ({x: sides[n] for x, sides in self._bare.items()} for n in (0, 1))
        rights |= {x: rights[x] - plain for x, plain in self._plain.items()}

        def projected(column: Blocks, x: Letter) -> Poly:
            row = {z: self._block(x, z) for z in names} | {x: names.get(x, identity(x.rows))}
            parts = (block * polys.substitute(column[z], centred_unknowns) for z, block in row.items() if block)
            return total(column[x].shape, parts)

        equations = {x: (projected(lefts, x), projected(rights, x)) for x in self._bare}
        return equations | {x: (equations[x][0], equations[x][1] + plain) for x, plain in self._plain.items()}

    def _bias_values(self) -> tuple[Blocks, Poly] | None:
        """Each mean of the rows is an equation for the biases, once the terms in E'z are dropped."""
        zeros = [
            own.T * product(x)
            for border in self._borders
            if len(border.normal) == 1
            for x, own in border.normal.items()
        ]
        gaps = {x: self._main[x][0] - self._main[x][1] + plain for x, plain in self._plain.items()}
        rows = [without_multiples(self._paired(border.mean, gaps), zeros) for border in self._borders]
        # A vector of biases stands transposed in its rows.
        flipped = {x for x in self._biases for row in rows if any(p.x != x for p in polys.linear_parts(row, x) or ())}
        stand_ins = {x: letter(f"({x.name})", x.cols, x.rows) if x in flipped else x for x in self._biases}
        rows = [polys.substitute(row, {x: product(stand_ins[x].T) for x in flipped}) for row in rows]
        found = solve_together(self._bench, rows, list(stand_ins.values()))
        if found is None:
            return None
        return {x: found[0][own].T if x in flipped else found[0][own] for x, own in stand_ins.items()}, found[1]


def _coefficient(sides: Sides, bias: Letter) -> Poly | None:
    """What multiplies the bias from the left."""
    parts = polys.linear_parts(sides[0] - sides[1], bias)
    return parts[0].left if parts else None


def _monic(poly: Poly) -> Poly:
    return polys.reciprocal(next(polys.monomials(poly))) * poly
