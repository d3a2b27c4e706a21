"""The pass that eliminates primal variables from the conditions, by Gaussian elimination on blocks.

A *weight* lives in a feature space, and must go if the dual is to hold only kernels. A *per-point* variable, such as
an error, has a value for each training point.
"""

from __future__ import annotations

from collections.abc import Iterator, Mapping
from enum import IntEnum, auto
from typing import NamedTuple

from symsvd._checker.algebra import Poly, identity, product, total
from symsvd._checker.definitions import closure
from symsvd._checker.facts import Fact
from symsvd._checker.letters import Letter
from symsvd._checker.spaces import ONE
from symsvd._derive.coupled_unknowns import solve_across_members, solve_together
from symsvd._derive.eigenvalue import possible_eigenvalues
from symsvd._derive.substitution import Substitution, apply_substitution
from symsvd._derive.system import PassResult, System
from symsvd._derive.workbench import Workbench, value_goal
from symsvd._model import polynomials as polys
from symsvd._model.symbols import Role
from symsvd._record import Action


class Factors(NamedTuple):
    """The L and the R of a term L x R. A multiple of the identity is given as a scalar."""

    left: Poly
    right: Poly


class _Preference(IntEnum):
    """The kinds of pivot, in the order in which they are taken."""

    # The row holds no other variable that must go, and dividing is simple.
    ALONE = auto()
    # A constraint gives its error, or a variable that has no points.
    CONSTRAINT = auto()
    # The row holds no other variable that must go, but dividing is not simple.
    ALONE_BEHIND_A_MATRIX = auto()
    # From here on, weights that only scalars couple are better solved for together.
    AMONG_VARIABLES = auto()
    AMONG_VARIABLES_ON_A_CONDITION = auto()


class _Pivot(NamedTuple):
    """A way to solve the row of `owner` for a variable, which stands in it between the factors."""

    preference: _Preference
    owner: Letter
    variable: Letter
    factors: Factors


def eliminate(system: System) -> PassResult:
    """Solve for variables and put their values into the other rows, until no more can go."""
    elimination = _Elimination(system)
    steps = []
    while substitution := elimination.next_substitution(system):
        system, new_steps = apply_substitution(elimination.workbench, system, substitution, Action.SOLVE)
        steps += new_steps
    return PassResult(system.after(elimination.workbench), steps)


def factors_around(row: Poly, x: Letter) -> Factors | None:
    """Return L and R, if the row has the shape of x and its terms in x are L x R."""
    parts = polys.linear_parts(row, x)
    if not parts or any(part.unknown != x for part in parts) or row.shape != x.shape:
        return None
    left, _, right = parts[0]
    if len(parts) > 1:
        # Several right factors can be added up only if scalars stand on the left.
        scaled_rights = []
        for part in parts:
            scale = polys.scalar_multiple(part.left)
            if scale is None:
                return None
            scaled_rights.append(scale * part.right)
        left = identity(x.rows)
        right = total(right.shape, scaled_rights)
    return Factors(polys.scalar_multiple(left) or left, polys.scalar_multiple(right) or right)


def solve_between(workbench: Workbench, row: Poly, x: Letter, factors: Factors) -> Poly:
    """Solve a row L x R - S for x, given L and R."""
    right_side = polys.with_letters(row, {x}) - row
    return workbench.simplify(workbench.inverse(factors.left) * right_side * workbench.inverse(factors.right))


class _Elimination:
    """The choice of which variables to solve for next, and from which rows."""

    def __init__(self, system: System) -> None:
        self.workbench = system.new_workbench()
        self._scope = scope = self.workbench.scope
        self._eigenvalues = possible_eigenvalues(system)
        self._norm_multipliers = set(system.problem.norm_multipliers)
        self._feature_spaces = {function.space for function in scope.functions.values()} - {ONE}
        # The owners of the constraints that no pivot has used yet.
        self._unused_constraints = set(scope.letters(Role.MULTIPLIER, Role.COEFFICIENT))
        # Dividing by a sum with the eigenvalue in it raises the degree in the eigenvalue, and so is the last resort.
        self._may_divide_by_eigenvalue = False

        variables = set(scope.letters(Role.VARIABLE))
        # A multiplier in the feature space must go as a weight must, or the dual would keep the features.
        like_weights = set(filter(self._is_in_feature_space, scope.letters(Role.MULTIPLIER))) - self._norm_multipliers
        linear_constraints = [
            constraint.gap
            for constraint in system.problem.constraints
            if constraint.multiplier not in self._norm_multipliers
        ]
        unconstrained = variables - polys.factors_among(variables, *linear_constraints)
        # The dual is written in multipliers, and in per-point variables that no constraint defines.
        self._dual_unknowns = self._unused_constraints - self._norm_multipliers - like_weights
        self._dual_unknowns |= set(filter(self._is_per_point, unconstrained))
        self._variables = variables | like_weights
        self._to_eliminate = self._variables - self._dual_unknowns

    def _is_in_feature_space(self, unknown: Letter) -> bool:
        """Tell whether the unknown has a side in a feature space, and no side that counts points."""
        has_feature_side = not self._feature_spaces.isdisjoint(unknown.shape)
        return has_feature_side and not any(map(self._scope.has_points, unknown.shape))

    def _is_per_point(self, unknown: Letter) -> bool:
        """Tell whether the unknown has a value for each training point, as an error does and a weight does not."""
        scope = self._scope
        if scope.letters(Role.COEFFICIENT) and unknown.cols in self._feature_spaces:
            return False
        if scope.by_letter[unknown].indices:
            return True
        return scope.has_points(unknown.rows) and unknown.rows not in self._feature_spaces

    def next_substitution(self, system: System) -> Substitution | None:
        """Solve for the variables that go next. Return None if no more can go."""
        if not self._dual_unknowns:
            return None
        substitution = self._best_substitution(system)
        if substitution:
            self._unused_constraints -= set(substitution.owners.values())
            return substitution
        has_weights_left = any(map(self._is_in_feature_space, self._to_eliminate & system.rows.keys()))
        if has_weights_left and not self._may_divide_by_eigenvalue:
            self._may_divide_by_eigenvalue = True
            return self.next_substitution(system)
        return None

    def _best_substitution(self, system: System) -> Substitution | None:
        """Solve by the most preferred pivots, unless solving for all members or coupled weights at once is better."""
        pivots = list(self._pivots(system.rows))
        best = min((pivot.preference for pivot in pivots), default=_Preference.AMONG_VARIABLES)
        if best > _Preference.ALONE and (substitution := self._solve_across_members(system)):
            return substitution
        if best >= _Preference.AMONG_VARIABLES and (substitution := self._solve_coupled_weights(system.rows)):
            return substitution
        if not pivots:
            return None
        return self._solve_by_pivots(system.rows, [pivot for pivot in pivots if pivot.preference is best])

    # Single pivots

    def _pivots(self, rows: Mapping[Letter, Fact]) -> Iterator[_Pivot]:
        """Yield each sound way to solve one row for one variable. In a row, its owner is tried first."""
        for owner, row in rows.items():
            if owner in self._norm_multipliers:
                continue
            present = polys.factors_among(self._variables, row.poly)
            candidates = [variable for variable in present & self._to_eliminate if variable.free == owner.free]
            for variable in sorted(self._scope.in_order(candidates), key=lambda variable: variable != owner):
                factors = factors_around(row.poly, variable)
                if factors is None or not all(map(self._may_invert, factors)):
                    continue
                preference = self._preference(owner, variable, present, factors)
                if preference is not None:
                    yield _Pivot(preference, owner, variable, factors)

    def _preference(
        self, owner: Letter, variable: Letter, present: set[Letter], factors: Factors
    ) -> _Preference | None:
        """Rank a pivot in a row that holds the variables in `present`. Return None if it should not be taken."""
        is_invertible = all(map(self._scope.signs.is_invertible, factors))
        is_simple = is_invertible or all(len(factor.terms) == 1 and factor.is_diagonal for factor in factors)
        if owner in self._unused_constraints:
            is_defined_here = self._is_per_point(variable) or not any(map(self._is_per_point, present))
            return _Preference.CONSTRAINT if is_simple and is_defined_here else None
        if present & self._to_eliminate == {variable}:
            return _Preference.ALONE if is_simple else _Preference.ALONE_BEHIND_A_MATRIX
        if self._is_per_point(variable):
            return None
        return _Preference.AMONG_VARIABLES if is_invertible else _Preference.AMONG_VARIABLES_ON_A_CONDITION

    def _may_invert(self, divisor: Poly) -> bool:
        """Tell whether it is sound practice to invert this on the way to a kernel dual."""
        letters = set(closure(divisor.letters()))
        if polys.dependencies_among(self._variables | self._dual_unknowns, letters):
            return False
        may_hold_eigenvalue = len(divisor.terms) == 1 or (divisor.is_scalar and self._may_divide_by_eigenvalue)
        if not may_hold_eigenvalue and polys.dependencies_among(self._eigenvalues, letters):
            return False
        # Inverting a matrix made of features would leave the dual in the feature space.
        per_point = [letter for letter in letters if self._scope.has_points(letter.rows)]
        if any(letter.rows != divisor.rows and letter.cols not in (ONE, letter.rows) for letter in per_point):
            return False
        return not _is_sum_of_outer_products(divisor)

    def _solve_by_pivots(self, rows: Mapping[Letter, Fact], pivots: list[_Pivot]) -> Substitution:
        """Take as many of the pivots as leave each other's rows alone."""
        chosen: dict[Letter, _Pivot] = {}
        in_chosen_rows: set[Letter] = set()
        for pivot in pivots:
            present = polys.factors_among(self._variables, rows[pivot.owner].poly)
            is_independent = pivot.variable not in in_chosen_rows and present.isdisjoint(chosen)
            is_row_unused = all(earlier.owner != pivot.owner for earlier in chosen.values())
            if is_independent and is_row_unused:
                chosen[pivot.variable] = pivot
                in_chosen_rows |= present
        solved = {variable: self._solve(chosen[variable], rows) for variable in self._scope.in_order(chosen)}
        owners = {variable: pivot.owner for variable, pivot in chosen.items()}
        divisors = [factor for pivot in chosen.values() for factor in pivot.factors]
        return Substitution(solved, owners, divisors)

    def _solve(self, pivot: _Pivot, rows: Mapping[Letter, Fact]) -> Fact:
        """Prove the value of the pivot's variable. A row that already states the value serves as it is."""
        row = rows[pivot.owner]
        value = solve_between(self.workbench, row.poly, pivot.variable, pivot.factors)
        if (row.left, row.right) == (product(pivot.variable), value):
            return row
        return self.workbench.prove_value(pivot.variable, value, [row])

    # Several members, or several weights, at once

    def _solve_across_members(self, system: System) -> Substitution | None:
        """Solve for a variable whose condition holds it beside the sum of all members, which keeps the symmetry."""
        for variable, row in system.rows.items():
            if variable not in self._to_eliminate or polys.factors_among(self._to_eliminate, row.poly) != {variable}:
                continue
            solution = solve_across_members(self.workbench, row.poly, variable)
            if solution is None or not all(map(self._may_invert, solution.divisors)):
                continue
            is_invertible = all(map(self._scope.signs.is_invertible, solution.divisors))
            # An error can be had from its constraint instead, which takes no condition.
            if is_invertible or system.prefers_symmetry or not self._is_per_point(variable):
                fact = self.workbench.prove_value(variable, solution.value, [row])
                return Substitution({variable: fact}, {variable: variable}, solution.divisors)
        return None

    def _solve_coupled_weights(self, rows: Mapping[Letter, Fact]) -> Substitution | None:
        """Solve together for weight vectors whose conditions couple them by scalars alone."""
        weights = [owner for owner in rows if owner in self._to_eliminate and not self._is_per_point(owner)]
        for start in weights:
            group = self._coupled_with(start, rows)
            have_same_members = len({weight.free for weight in group}) == 1
            if not (len(group) > 1 and set(group) <= set(weights) and have_same_members):
                continue
            solution = solve_together(self.workbench, [rows[weight].poly for weight in group], group)
            if solution and self._may_invert(solution.divisor):
                goals = [value_goal(weight, solution.values[weight]) for weight in group]
                facts = self.workbench.prove(goals, facts=[rows[weight] for weight in group])
                owners = {weight: weight for weight in group}
                return Substitution(dict(zip(group, facts, strict=True)), owners, [solution.divisor])
        return None

    def _coupled_with(self, start: Letter, rows: Mapping[Letter, Fact]) -> list[Letter]:
        """List `start`, the variables to eliminate that stand in its row, those in their rows, and so on."""
        group = [start]
        # The loop also visits the variables that it appends.
        for variable in group:
            if variable in rows:
                group += sorted(polys.factors_among(self._to_eliminate, rows[variable].poly) - set(group))
        return group


def _is_sum_of_outer_products(poly: Poly) -> bool:
    """Tell whether it is a matrix each of whose terms has rank one."""
    return not poly.is_scalar and all(any(letter.cols == ONE for letter in word) for _, word in poly.terms)
