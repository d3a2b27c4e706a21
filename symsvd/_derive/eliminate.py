"""The pass that eliminates primal variables from the conditions, a round of pivots at a time."""

from __future__ import annotations

from collections.abc import Iterator, Mapping
from enum import IntEnum, auto
from typing import NamedTuple

from symsvd._checker.algebra import Letter, Poly, identity, product, total
from symsvd._checker.certificate import Fact
from symsvd._checker.definitions import closure
from symsvd._checker.spaces import ONE
from symsvd._derive.coupled_unknowns import solve_across_members, solve_together
from symsvd._derive.eigenvalue import possible_eigenvalues
from symsvd._derive.substitution import Round, with_round
from symsvd._derive.system import Passed, System
from symsvd._derive.workbench import Goal
from symsvd._model import polynomials as polys
from symsvd._model.symbols import Role
from symsvd._record import Action


class Preference(IntEnum):
    """Pivots are taken in this order."""

    # A variable's only company is the dual's unknowns, and dividing is simple.
    ALONE = auto()
    # A constraint gives its own error, or a variable that has no points.
    CONSTRAINT = auto()
    ALONE_BEHIND_A_MATRIX = auto()
    # From here on, weights that only scalars couple are better solved for together.
    AMONG_VARIABLES = auto()
    AMONG_VARIABLES_ON_A_CONDITION = auto()


class Pivot(NamedTuple):
    """The row of `owner` holds `left variable right`, and is solved for the variable."""

    preference: Preference
    owner: Letter
    variable: Letter
    left: Poly
    right: Poly


def eliminate(system: System) -> Passed:
    search, steps = _Search(system), []
    while found := search.next_round(system):
        system, own = with_round(search.bench, system, found, Action.SOLVE)
        steps += own
    return system.after(search.bench), steps


def factors_around(row: Poly, x: Letter) -> tuple[Poly, Poly] | None:
    """L and R, if the row's terms in x are L x R. A multiple of the identity is given as a scalar."""
    parts = polys.linear_parts(row, x)
    if not parts or any(part.x != x for part in parts) or row.shape != x.shape:
        return None
    left, right = parts[0].left, parts[0].right
    if parts[1:]:
        scales = [polys.scalar_multiple(part.left) for part in parts]
        if any(scale is None for scale in scales):
            return None
        left = identity(x.rows)
        right = total(right.shape, (s * part.right for s, part in zip(scales, parts, strict=True) if s))
    return polys.scalar_multiple(left) or left, polys.scalar_multiple(right) or right


class _Search:
    def __init__(self, system: System) -> None:
        self.bench = system.bench()
        self._scope, problem = self.bench.scope, system.problem
        self._eigenvalues, self._norms = possible_eigenvalues(system), set(problem.norm_multipliers)
        self._variables = set(self._scope.letters(Role.VARIABLE))
        self._feature_spaces = {function.space for function in self._scope.functions.values()} - {ONE}
        # A multiplier in the feature space must go as a weight must, or the dual would keep the features.
        weights = {m for m in self._scope.letters(Role.MULTIPLIER) if self._is_among_features(m)} - self._norms
        constrained = polys.held(
            self._variables, *(c.gap for c in problem.constraints if c.multiplier not in self._norms)
        )
        hidden = {x for x in self._variables - constrained if self._is_per_point(x)}
        # The owners of the constraints that no pivot has used yet.
        self._constraints = set(self._scope.letters(Role.MULTIPLIER, Role.COEFFICIENT))
        # What the dual is written in: multipliers, and per-point variables that no constraint defines.
        self._dual_side = hidden | (self._constraints - self._norms - weights)
        self._variables |= weights
        self._divides_by_eigenvalue = False
        self._to_go = self._variables - self._dual_side

    def _is_among_features(self, x: Letter) -> bool:
        return not self._feature_spaces.isdisjoint(x.shape) and not any(map(self._scope.has_points, x.shape))

    def _is_per_point(self, x: Letter) -> bool:
        scope = self._scope
        if scope.letters(Role.COEFFICIENT) and x.cols in self._feature_spaces:
            return False
        return bool(scope.by_letter[x].indices or (scope.has_points(x.rows) and x.rows not in self._feature_spaces))

    def next_round(self, system: System) -> Round | None:
        if not self._dual_side:
            return None
        pivots = list(self._pivots(system.rows))
        best = min((pivot.preference for pivot in pivots), default=Preference.AMONG_VARIABLES)
        found = self._across_members(system) if best > Preference.ALONE else None
        found = found or (self._together(system.rows) if best >= Preference.AMONG_VARIABLES else None)
        if pivots and not found:
            found = self._solved(system.rows, [pivot for pivot in pivots if pivot.preference is best])
        if not (found or self._divides_by_eigenvalue) and any(
            map(self._is_among_features, self._to_go & system.rows.keys())
        ):
            # That raises the degree in the eigenvalue, and so is the last resort.
            self._divides_by_eigenvalue = True
            return self.next_round(system)
        self._constraints -= set(found.owners.values() if found else ())
        return found

    def _pivots(self, rows: Mapping[Letter, Fact]) -> Iterator[Pivot]:
        for owner in (owner for owner in rows if owner not in self._norms):
            present = polys.held(self._variables, rows[owner].poly)
            alike = (x for x in present & self._to_go if x.free == owner.free)
            for x in sorted(self._scope.in_order(alike), key=lambda x: x != owner):
                divisors = self._divisors(rows[owner].poly, x)
                if divisors and (preference := self._preference(owner, x, present, divisors)):
                    yield Pivot(preference, owner, x, *divisors)

    def _preference(
        self, owner: Letter, x: Letter, present: set[Letter], divisors: tuple[Poly, Poly]
    ) -> Preference | None:
        is_granted = all(map(self._scope.signs.is_invertible, divisors))
        is_simple = is_granted or all(len(d.terms) == 1 and d.is_diagonal for d in divisors)
        if owner in self._constraints:
            is_its_own = self._is_per_point(x) or not any(map(self._is_per_point, present))
            return Preference.CONSTRAINT if is_simple and is_its_own else None
        if present & self._to_go == {x}:
            return Preference.ALONE if is_simple else Preference.ALONE_BEHIND_A_MATRIX
        if self._is_per_point(x):
            return None
        return Preference.AMONG_VARIABLES if is_granted else Preference.AMONG_VARIABLES_ON_A_CONDITION

    def _divisors(self, row: Poly, x: Letter) -> tuple[Poly, Poly] | None:
        """L and R, if the row's terms in x are L x R and it is sound practice to invert both."""
        divisors = factors_around(row, x)
        return divisors if divisors and all(map(self._may_invert, divisors)) else None

    def _may_invert(self, poly: Poly) -> bool:
        letters = set(closure(poly.letters()))
        has_unknowns = polys.reached(self._variables | self._dual_side, letters)
        is_allowed = len(poly.terms) == 1 or (poly.is_scalar and self._divides_by_eigenvalue)
        is_sum_with_eigenvalue = not is_allowed and polys.reached(self._eigenvalues, letters)
        # Inverting a matrix made of features would leave the dual in the feature space.
        per_point = (x for x in letters if self._scope.has_points(x.rows))
        has_features = any(x.rows != poly.rows and x.cols not in (ONE, x.rows) for x in per_point)
        is_of_low_rank = not poly.is_scalar and all(any(x.cols == ONE for x in word) for _, word in poly.terms)
        return not (has_unknowns or is_sum_with_eigenvalue or has_features or is_of_low_rank)

    def _solved(self, rows: Mapping[Letter, Fact], pivots: list[Pivot]) -> Round:
        """As many of the pivots as leave each other's rows alone."""
        chosen: dict[Letter, Pivot] = {}
        busy: set[Letter] = set()
        for pivot in pivots:
            letters = polys.held(self._variables, rows[pivot.owner].poly)
            is_free = pivot.variable not in busy and not letters & chosen.keys()
            if is_free and all(other.owner != pivot.owner for other in chosen.values()):
                chosen[pivot.variable] = pivot
                busy |= letters
        solved = {x: self._value(chosen[x], rows[chosen[x].owner]) for x in self._scope.in_order(chosen)}
        divisors = [divisor for pivot in chosen.values() for divisor in (pivot.left, pivot.right)]
        return Round(solved, {x: pivot.owner for x, pivot in chosen.items()}, divisors)

    def _value(self, pivot: Pivot, row: Fact) -> Fact:
        bench, x = self.bench, pivot.variable
        rest = polys.with_letters(row.poly, {x}) - row.poly
        value = bench.tidy(bench.inverse(pivot.left) * rest * bench.inverse(pivot.right))
        if (row.left, row.right) == (product(x), value):
            return row
        return bench.prove([Goal(f"the value of {x.name}", product(x), value)], facts=[row])[0]

    def _across_members(self, system: System) -> Round | None:
        """A variable whose condition holds it beside the sum of all members is solved for, which keeps the symmetry."""
        bench, rows = self.bench, system.rows
        for x in (x for x in rows if x in self._to_go and polys.held(self._to_go, rows[x].poly) == {x}):
            found = solve_across_members(bench, rows[x].poly, x)
            if found is None or not all(map(self._may_invert, found[1])):
                continue
            value, divisors = found
            is_granted = all(map(self._scope.signs.is_invertible, divisors))
            # An error can be had from its constraint instead, which takes no condition.
            if is_granted or system.prefers_symmetry or not self._is_per_point(x):
                [fact] = bench.prove([Goal(f"the value of {x.name}", product(x), value)], facts=[rows[x]])
                return Round({x: fact}, {x: x}, divisors)
        return None

    def _together(self, rows: Mapping[Letter, Fact]) -> Round | None:
        """Weight vectors whose conditions couple them by scalars alone are solved for together."""
        weights = [x for x in rows if x in self._to_go and not self._is_per_point(x)]
        for group in ([start] for start in weights):
            for x in group:
                group += sorted(polys.held(self._to_go, rows[x].poly) - set(group)) if x in rows else []
            if group[1:] and set(group) <= set(weights) and len({x.free for x in group}) == 1:
                found = solve_together(self.bench, [rows[x].poly for x in group], group)
                if found and self._may_invert(found.divisor):
                    goals = [Goal(f"the value of {x.name}", product(x), found.values[x]) for x in group]
                    proved = self.bench.prove(goals, facts=[rows[x] for x in group])
                    return Round(dict(zip(group, proved, strict=True)), {x: x for x in group}, [found.divisor])
        return None
