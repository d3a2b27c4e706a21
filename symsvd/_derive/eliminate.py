"""Eliminates primal variables from the KKT conditions, a round of pivots at a time."""

from __future__ import annotations

from collections.abc import Iterator
from typing import NamedTuple

from symsvd import _polynomials as polys
from symsvd._checker.algebra import ONE, Letter, Poly, identity, product, total
from symsvd._checker.certificate import Fact
from symsvd._derive.coupled import solve_together
from symsvd._derive.kkt import is_linear, norm_multipliers
from symsvd._derive.workbench import Workbench, by_sign


class Pivot(NamedTuple):
    """The row of `owner` is solved for `variable`. Pivots of a lower rank go first."""

    rank: int
    owner: Letter
    variable: Letter
    divisors: tuple[Poly, ...]


class Round(NamedTuple):
    solved: dict[Letter, Fact]
    divisors: list[Poly]
    changed: dict[Letter, Fact]


class Elimination:
    """`rows` holds an equation for each unknown that is left, in that unknown's shape."""

    def __init__(self, bench: Workbench, kkt: dict[Letter, Fact], eigenvalues: set[Letter]) -> None:
        self._bench, self._eigenvalues = bench, eigenvalues
        problem, scope = bench.problem, bench.scope
        self.rows, self.rounds = dict(kkt), list[Round]()
        self.variables = set(scope.letters("variable"))
        linear = [c for c in problem.constraints if is_linear(problem, c)]
        self._norms = set(norm_multipliers(problem))
        self._constrained = self.variables & {x for c in linear for x in (c.left - c.right).letters()}
        self._spaces = {f.space for f in scope.functions.values()}
        hidden = {x for x in self.variables - self._constrained if self._is_per_point(x)}
        self._multiplier_rows = set(scope.letters("multiplier", "coefficient"))
        # What the dual is written in: those, and per-point variables that no constraint defines.
        self._dual_side = hidden | (self._multiplier_rows - self._norms)

    def _is_per_point(self, x: Letter) -> bool:
        scope = self._bench.scope
        if scope.letters("coefficient") and x.cols in self._spaces:
            return False
        return bool(scope.by_letter[x].indices or (scope.indices_on(x.rows) and x.rows not in self._spaces))

    def run(self, tied: dict[Letter, Fact]) -> None:
        """`tied` gives some multipliers of norm constraints in terms of another."""
        if tied:
            self._apply(tied, {}, [])
        while self._dual_side:
            pivots = sorted(self._pivots(), key=lambda pivot: pivot.rank)
            coupled = self._coupled() if not pivots or pivots[0].rank > 3 else None
            if coupled:
                self._apply(*coupled)
            elif pivots:
                self._solve([pivot for pivot in pivots if pivot.rank == pivots[0].rank])
            else:
                return

    def _pivots(self) -> Iterator[Pivot]:
        for owner, row in self.rows.items():
            present = row.poly.letters() & self.variables
            for x in sorted(present - self._dual_side, key=lambda x: (x != owner, self._bench.scope.position(x.name))):
                divisors = self._divisors(row.poly, x) if owner not in self._norms else None
                if divisors is None:
                    continue
                is_granted = all(map(self._bench.functions.is_invertible, divisors))
                is_simple = is_granted or all(len(d.terms) == 1 and polys.is_diagonal_poly(d) for d in divisors)
                if owner in self._multiplier_rows:
                    # A constraint gives its own error, or a variable that has no points.
                    if is_simple and (self._is_per_point(x) or not any(map(self._is_per_point, present))):
                        yield Pivot(2, owner, x, divisors)
                elif present - self._dual_side == {x}:
                    yield Pivot(1 if is_simple else 3, owner, x, divisors)
                elif not self._is_per_point(x):
                    yield Pivot(4 if is_granted else 5, owner, x, divisors)

    def _divisors(self, row: Poly, x: Letter) -> tuple[Poly, Poly] | None:
        """L and R, if the row's terms in x are L x R and it is sound practice to invert both."""
        parts = polys.linear_parts(row, x)
        if not parts or any(part.x != x for part in parts) or row.shape != (x.rows, x.cols):
            return None
        left, right = parts[0].left, parts[0].right
        if parts[1:]:
            scales = [polys.scalar_multiple(part.left) for part in parts]
            if any(scale is None for scale in scales):
                return None
            left = identity(x.rows)
            right = total(right.shape, (s * part.right for s, part in zip(scales, parts, strict=True) if s))
        divisors = (polys.scalar_multiple(left) or left, polys.scalar_multiple(right) or right)
        return divisors if all(map(self._is_invertible, divisors)) else None

    def _is_invertible(self, poly: Poly) -> bool:
        scope, letters = self._bench.scope, self._bench.functions.closure(poly.letters())
        if set(letters) & {*self.variables, *self._dual_side}:
            return False
        if len(poly.terms) > 1 and self._eigenvalues & set(letters):
            return False
        # Inverting a matrix made of features would leave the dual in the feature space.
        if any(
            x.rows != poly.rows and scope.indices_on(x.rows) and x.cols != ONE and x.rows != x.cols for x in letters
        ):
            return False
        return poly.is_scalar or not all(any(x.cols == ONE for x in word) for _, word in poly.terms)

    def _solve(self, pivots: list[Pivot]) -> None:
        chosen: list[Pivot] = []
        busy: set[Letter] = set()
        for pivot in pivots:
            letters = self.rows[pivot.owner].poly.letters()
            if pivot.variable not in busy and not any(p.variable in letters or p.owner == pivot.owner for p in chosen):
                chosen.append(pivot)
                busy |= letters
        solved = {}
        for _, owner, x, (left, right) in sorted(
            chosen, key=lambda pivot: self._bench.scope.position(pivot.variable.name)
        ):
            row = self.rows[owner]
            rest = polys.with_letters(row.poly, {x}) - row.poly
            value = self._bench.tidy(self._bench.inverse(left) * rest * self._bench.inverse(right))
            is_solved = (row.left, row.right) == (product(x), value)
            solved[x] = (
                row if is_solved else self._bench.prove([(f"the value of {x.name}", product(x), value)], facts=[row])[0]
            )
        self._apply(solved, {p.variable: p.owner for p in chosen}, [d for p in chosen for d in p.divisors])

    def _coupled(self) -> tuple[dict[Letter, Fact], dict[Letter, Letter], list[Poly]] | None:
        """Weight vectors whose conditions couple them by scalars alone are solved for together."""
        free = self.variables - self._dual_side
        for start in (x for x in self.rows if x in free and not self._is_per_point(x)):
            group = [start]
            for x in group:
                group += sorted((self.rows[x].poly.letters() & free) - set(group)) if x in self.rows else []
            if group[1:] and all(x in self.rows and not self._is_per_point(x) for x in group):
                rows = [self.rows[x] for x in group]
                found = solve_together(self._bench, [row.poly for row in rows], group)
                if found and self._is_invertible(found[1]):
                    goals = [(f"the value of {x.name}", product(x), found[0][x]) for x in group]
                    solved = dict(zip(group, self._bench.prove(goals, facts=rows), strict=True))
                    return solved, {x: x for x in group}, [found[1]]
        return None

    def _apply(self, solved: dict[Letter, Fact], owners: dict[Letter, Letter], divisors: list[Poly]) -> None:
        # The rows of the variables that go take the places of those that were used up.
        spare = {x: self.rows.pop(x) for x in owners}
        for x, owner in owners.items():
            self._multiplier_rows.discard(owner)
            if owner in self.rows:
                while x in owners.values():
                    x = next(y for y, held in owners.items() if held == x)
                self.rows[owner] = spare[x]
        values, changed = {x: fact.right for x, fact in solved.items()}, {}
        for owner, row in self.rows.items():
            if used := [fact for x, fact in solved.items() if x in row.poly.letters()]:
                left, right = (self._bench.tidy(polys.substitute(side, values)) for side in (row.left, row.right))
                if left.terms.keys() & right.terms.keys():
                    left, right = by_sign(left - right)
                [changed[owner]] = self._bench.prove([(f"the equation for {owner.name}", left, right)], used, [row])
        self.rows |= changed
        self.rounds.append(Round(solved, [d for d in dict.fromkeys(divisors) if polys.as_number(d) is None], changed))

    @property
    def solved(self) -> dict[Letter, Fact]:
        return {x: fact for one in self.rounds for x, fact in one.solved.items()}
