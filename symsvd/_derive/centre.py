"""The pass that removes the biases from an eigenproblem, which leaves a centring matrix in their place.

A bias has a condition E'z = 0, and moves the rows along some F. If the rows' plain terms are lambda G z, the projector
I - F inv(E' inv(G) F) E' inv(G) annuls the bias and leaves those terms as they are.
"""

from __future__ import annotations

from dataclasses import replace
from typing import NamedTuple

from symsvd._checker.algebra import Letter, Poly, identity, is_diagonal, letter, product, scalars, total
from symsvd._derive.arrange import Sides, over, own_diagonal, unweighted, weight_of
from symsvd._derive.classify import eigen_kind, obstacle
from symsvd._derive.coupled_unknowns import JointSolution, solve_together
from symsvd._derive.naming import name_for
from symsvd._derive.system import Passed, System
from symsvd._derive.workbench import Goal, Workbench
from symsvd._model import polynomials as polys
from symsvd._model.abbreviations import Use
from symsvd._model.matching import without_multiples
from symsvd._model.symbols import Role
from symsvd._record import Action, Border, Derived, DualKind, Rows, Step

# A block column or row, with a block for each unknown that it reaches.
_Parts = dict[Letter, Poly]


class _Centring(NamedTuple):
    equations: dict[Letter, Sides]
    solver_rows: Rows
    biases: _Parts
    divisors: list[Poly]


class _Direction(NamedTuple):
    """E, F, and the row that measures how much of F a vector holds."""

    normal: _Parts
    direction: _Parts
    mean: _Parts


def centre(system: System) -> Passed:
    """Also divides each row by the diagonal matrix beside its eigenvalue, where that leaves a plain eigenproblem."""
    if not system.scope.folding.spectral or system.obstacle or obstacle(system):
        return system, []
    bench, reduction = system.bench(), system.reduction
    before = dict(zip(reduction.unknowns, reduction.rows, strict=True))
    sides = {x: (own.left, own.right) for x, own in before.items()}
    centring = _centred(bench, sides)
    shown = centring.equations if centring else sides
    kind = eigen_kind(bench, shown)
    if centring or kind is not DualKind.GENERALIZED_EIGEN:
        shown = {x: unweighted(bench, own, x) for x, own in shown.items()}
    if shown == sides:
        return system, []
    facts, written_out = [own.fact for own in before.values()], bench.scope.folding.written_out
    goals = [Goal(f"the dual equation for {x.name}", *map(written_out, own)) for x, own in shown.items()]
    proved = zip(shown, bench.prove(goals, facts=facts), strict=True)
    rows = tuple(Derived(f"dual:{x.name}", fact, *shown[x], tuple(shown)) for x, fact in proved)
    reduction = replace(reduction, unknowns=tuple(shown), rows=rows)
    steps = [
        Step(Action.ARRANGE, tuple(before), tuple(replace(e, key=f"bordered:{x.name}") for x, e in before.items()))
    ]
    if centring is None:
        unweighted_rows = Rows({x: own.row for x, own in before.items()})
        return system.after(bench, reduction=reduction, kind=kind, solver_rows=unweighted_rows), steps
    biases = centring.biases
    goals = [Goal(f"the value of {b.name}", product(b), written_out(value)) for b, value in biases.items()]
    proved = zip(biases, bench.prove(goals, facts=facts), strict=True)
    values = {b: Derived(f"bias:{b.name}", fact, product(b), biases[b]) for b, fact in proved}
    divisors = dict.fromkeys(map(written_out, centring.divisors))
    doubtful = [d for d in divisors if len(d.terms) > 1 or not bench.scope.signs.is_invertible(d)]
    steps.append(Step(Action.CENTRE, tuple(biases), (), tuple(map(bench.nonzero, doubtful))))
    reduction = replace(reduction, way_back={**values, **reduction.way_back}, biases=tuple(biases))
    return system.after(bench, reduction=reduction, kind=kind, solver_rows=centring.solver_rows), steps


def _centred(bench: Workbench, system: dict[Letter, Sides]) -> _Centring | None:
    """None, unless it seems that every bias can be removed. The caller has that proved."""
    variables = bench.scope.letters(Role.VARIABLE)
    normals = {x: _normal(left, system) for x, (left, right) in system.items() if x in variables and not right}
    normals = {x: normal for x, normal in normals.items() if normal and x not in normal}
    main = {x: sides for x, sides in system.items() if x not in normals}
    if not normals or not all(normal.keys() <= main.keys() for normal in normals.values()):
        return None
    if any(x.free != bias.free for bias, normal in normals.items() for x in normal):
        return None
    return _Projection(bench, main, normals).centring()


def _normal(row: Poly, system: dict[Letter, Sides]) -> _Parts:
    """E, if the row is E'z or its transpose."""
    for own in (row, row.T):
        factors = {x: polys.left_factor(polys.with_letters(own, {x}), x) for x in system if polys.holds(row, {x})}
        if all(factors.values()):
            return {x: factor.T for x, factor in factors.items() if factor}
    return {}


class _Projection:
    def __init__(self, bench: Workbench, main: dict[Letter, Sides], normals: dict[Letter, _Parts]) -> None:
        self._bench = bench
        self._normals = normals
        self._biases = list(normals)
        self._main = {x: self._unweighted(x, sides) for x, sides in main.items()}
        # The sides without the biases.
        self._bare = {
            x: tuple(side - polys.with_letters(side, normals) for side in sides) for x, sides in self._main.items()
        }
        self._plain = {x: own_diagonal(self._bare[x][1], x) for normal in normals.values() for x in normal}
        self._weights = {x: weight_of(bench, plain, x) for x, plain in self._plain.items()}
        self._borders: list[_Direction] = []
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
            if product(*word[end:]) == _monic(normal) and self._bench.scope.signs.is_invertible(weight):
                return over(self._bench, sides, weight)
        return sides

    def centring(self) -> _Centring | None:
        if any(len(plain.terms) != 1 for plain in self._plain.values()):
            return None
        if not all(map(self._add_border, self._biases)) or (solution := self._bias_values()) is None:
            return None
        equations = self._equations()
        # The solver centres by itself where each bias keeps to one unknown, and moves it along its border.
        is_plain = all(len(own.normal) == 1 and own.normal == own.direction for own in self._borders)
        rows = {x: left - right for x, (left, right) in (self._bare if is_plain else equations).items()}
        borders: dict[Letter, tuple[Border, ...]] = {}
        for x, normal in (item for own in self._borders if len(own.normal) == 1 for item in own.normal.items()):
            # Otherwise a border adds nothing to the projected row, but keeps an offset of the features out of it.
            if is_plain or not self._weights[x]:
                amount = self._amount(x, normal) if is_plain else Poly(normal.cols, x.cols)
                borders[x] = (*borders.get(x, ()), Border(normal, amount))
        return _Centring(equations, Rows(rows, borders), solution.values, [*self._divisors, solution.divisor])

    def _amount(self, x: Letter, normal: Poly) -> Poly:
        """How far the biases move the row of x along the normal."""
        left, right = self._main[x]
        parts = [part for bias in self._biases for part in polys.linear_parts(right - left, bias) or ()]
        first = next(polys.monomials(normal))
        [(_, word)] = first.terms
        amounts = (
            scalars(atoms, c) * polys.reciprocal(first) * product(part.x) * part.right
            for part in parts
            for (atoms, own), c in part.left.terms.items()
            if own == word
        )
        return total((normal.cols, x.cols), amounts)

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
        self._borders.append(_Direction(normal, direction, mean))
        self._divisors.append(divisor)
        return True

    def _direction(self, bias: Letter) -> _Parts | None:
        """F: how this bias moves the rows that its condition is on, or else how another one does."""
        assert self._bench.scope.folding.spectral
        normal = self._normals[bias]
        for own in (bias, *self._biases):
            moves = {x: move for x in normal if (move := _coefficient(self._main[x], own))}
            if moves.keys() == normal.keys() and all(moves[x].shape == normal[x].shape for x in normal):
                first = next(iter(normal))
                if len(normal) == 1 and {word for _, word in moves[first].terms} == {w for _, w in normal[first].terms}:
                    return normal
                scale = polys.reciprocal(next(polys.monomials(moves[first])))
                direction = {x: scale * move for x, move in moves.items()}
                if not any(self._bench.scope.folding.spectral.letter in move.letters() for move in direction.values()):
                    return direction
        return None

    def _paired(self, row: _Parts, column: _Parts) -> Poly:
        shape = next(iter(row.values())).rows, next(iter(column.values())).cols
        return self._bench.tidy(total(shape, (row[x] * column[x] for x in row if x in column)))

    def _less(self, row: _Parts, factor: Poly, other: _Parts) -> _Parts:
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
            x: product(name_for(self._bench, f"H{n}" if several else "H", projector, Use.CENTRING))
            for n, (x, projector) in enumerate(projectors.items(), 1)
        }
        # An orthogonal projector leaves its own unknown as it is, so it can stand on both sides of the kernel.
        alone = {x for x in names if not any(x in own.normal and len(own.normal) > 1 for own in self._borders)}
        centred_unknowns = {x: names[x] * product(x) for x in alone if projectors[x] == projectors[x].T}
        lefts, rights = ({x: sides[n] for x, sides in self._bare.items()} for n in (0, 1))
        rights |= {x: rights[x] - plain for x, plain in self._plain.items()}

        def projected(column: _Parts, x: Letter) -> Poly:
            row = {z: self._block(x, z) for z in names} | {x: names.get(x, identity(x.rows))}
            parts = (block * polys.substitute(column[z], centred_unknowns) for z, block in row.items() if block)
            return total(column[x].shape, parts)

        equations = {x: (projected(lefts, x), projected(rights, x)) for x in self._bare}
        return equations | {x: (equations[x][0], equations[x][1] + plain) for x, plain in self._plain.items()}

    def _bias_values(self) -> JointSolution | None:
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
        stand_ins = {
            x: letter(f"({x.name})", x.cols, x.rows, members=x.members) if x in flipped else x for x in self._biases
        }
        rows = [polys.substitute(row, {x: product(stand_ins[x].T) for x in flipped}) for row in rows]
        found = solve_together(self._bench, rows, list(stand_ins.values()))
        if found is None:
            return None
        return found._replace(
            values={x: found.values[own].T if x in flipped else found.values[own] for x, own in stand_ins.items()}
        )


def _coefficient(sides: Sides, bias: Letter) -> Poly | None:
    """What multiplies the bias from the left."""
    parts = polys.linear_parts(sides[0] - sides[1], bias)
    return parts[0].left if parts else None


def _monic(poly: Poly) -> Poly:
    return polys.reciprocal(next(polys.monomials(poly))) * poly
