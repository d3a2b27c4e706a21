"""The working set method, for a large program over a box with at most two equations.

Each round picks a few hundred unknowns, the working set, and minimises over those while the others stay. Near the end,
one round over all the free unknowns, which are those strictly between their bounds, may replace many small rounds.
"""

from __future__ import annotations

from typing import NamedTuple

import numpy as np

from symsvd._numeric.arrays import Array
from symsvd._numeric.progress import Progress
from symsvd._numeric.qp.accuracy import OutputScale
from symsvd._numeric.qp.active_set import solve_by_descent, solve_by_exchanges
from symsvd._numeric.qp.hessian import Hessian
from symsvd._numeric.qp.program import NoMargin, Stalled, descent_rates
from symsvd._numeric.qp.smo import solve_by_pairs
from symsvd._numeric.qp.subproblem import Subproblem, SubproblemSolution

# The usual size of a working set, and how many of its unknowns may be kept from the last round.
_WORKING_SET_SIZE = 192
_WORKING_SET_OVERLAP = 48
# Where many unknowns are kept, one new unknown may join for this many of them.
_KEPT_PER_NEW_UNKNOWN = 4
# The new unknowns of a working set that is solved by descent.
_NEW_UNKNOWNS_FOR_DESCENT = 48
# Beyond this size, a working set on which exchanges fail is not given to the slower methods.
_LARGE_WORKING_SET = 3 * _WORKING_SET_SIZE
_LARGEST_WORKING_SET = 4500

# Overshooting each subproblem's optimum saves about a fifth of the rounds.
_OVERSHOOT = 1.3
_ROUNDS_OF_A_METHOD = 8
_DESCENT_STEPS_PER_UNKNOWN = 4

# The default tolerance, as a share of how much the outputs vary.
_RELATIVE_TOLERANCE = 1e-9
# No tolerance is below this many times the rounding error of the slopes.
_LEAST_TOLERANCE_IN_ROUNDINGS = 32
# A subproblem's slopes must be this many times below the wanted violation; or, in a small round, the present one.
_FINAL_TOLERANCE_DIVISOR = 4
_ROUGH_TOLERANCE_DIVISOR = 40

_ROUNDS_FOR_ANY_SIZE = 2000
_ROUNDS_PER_UNKNOWN = 2
# A round is idle if the violation is not the least so far, and no unknown moves by this share of the largest.
_LEAST_RELATIVE_MOVE = 1e-13
_IDLE_ROUNDS_BEFORE_GROWING = 2
_MOST_IDLE_ROUNDS = 60


class _RoundState(NamedTuple):
    """How far the method had come at the start of a round."""

    free_count: int
    # The digits of accuracy that were still to be gained.
    digits_left: float


class _FinishingSchedule:
    """Decides when one round over all the free unknowns is cheaper than many more small rounds."""

    # The free unknowns have settled if their number changed by at most this share over this many rounds.
    _SETTLED_SHARE = 0.03
    _SETTLING_ROUNDS = 12
    # With fewer digits to go, small rounds will soon be done.
    _LEAST_DIGITS_LEFT = 0.5
    # The later half of the rounds is taken to have gained at least this many digits.
    _LEAST_DIGITS_GAINED = 0.1
    # Rough timings. A small round has a fixed cost and updates the gradient; a large one builds and factors its matrix.
    _SECONDS_PER_ROUND = 1.5e-3
    _SECONDS_PER_UPDATED_ENTRY = 1e-9
    _SECONDS_PER_BUILT_ENTRY = 2e-8
    _FACTORING_STEPS_PER_SECOND = 1e11

    def __init__(self, unknown_count: int) -> None:
        updated_entries = _WORKING_SET_SIZE * unknown_count
        self._small_round_seconds = self._SECONDS_PER_ROUND + updated_entries * self._SECONDS_PER_UPDATED_ENTRY
        self._history: list[_RoundState] = []
        self._is_finishing = False

    def should_finish(self, state: _RoundState) -> bool:
        """Record the state, and tell whether this round should take all the free unknowns."""
        self._history.append(state)
        if state.digits_left > self._LEAST_DIGITS_LEFT and self._has_settled(state):
            self._is_finishing |= self._seconds_to_save(state) > self._finishing_seconds(state.free_count)
        return self._is_finishing and state.free_count <= _LARGEST_WORKING_SET

    def postpone(self) -> None:
        """Go back to small rounds, after a large one has failed."""
        self._history = []
        self._is_finishing = False

    def _has_settled(self, state: _RoundState) -> bool:
        if len(self._history) <= self._SETTLING_ROUNDS:
            return False
        earlier = self._history[-self._SETTLING_ROUNDS]
        return abs(state.free_count - earlier.free_count) <= self._SETTLED_SHARE * state.free_count

    def _seconds_to_save(self, state: _RoundState) -> float:
        """Estimate cautiously what finishing saves: half the rounds still to come, and at most half of those so far."""
        recent_rounds = len(self._history) // 2
        digits_gained = self._history[-recent_rounds].digits_left - state.digits_left
        rounds_left = state.digits_left * recent_rounds / max(digits_gained, self._LEAST_DIGITS_GAINED)
        return min(rounds_left / 2, len(self._history) / 2) * self._small_round_seconds

    def _finishing_seconds(self, free_count: int) -> float:
        return free_count**3 / self._FACTORING_STEPS_PER_SECOND + free_count**2 * self._SECONDS_PER_BUILT_ENTRY


class _SlopeTolerances(NamedTuple):
    """The tolerances on the slopes of a subproblem: what the solution needs, and what is enough for one round."""

    final: float
    rough: float


class _SubproblemMethods:
    """Solves subproblems by exchanges, else by pairs, else by descent.

    Once a method has failed, the next has several rounds before the first is tried again.
    """

    def __init__(self) -> None:
        self._pair_rounds = 0
        self._descent_rounds = 0

    @property
    def uses_descent(self) -> bool:
        return self._descent_rounds > 0

    def solve(self, subproblem: Subproblem, tolerances: _SlopeTolerances, is_final: bool) -> SubproblemSolution | None:
        """Solve the subproblem; to the final tolerance if it may be the last. Return None if it is too large."""
        is_large = len(subproblem.start) > _LARGE_WORKING_SET
        tolerance = tolerances.final if is_final else tolerances.rough
        if not self.uses_descent:
            if is_large or not self._pair_rounds:
                target = subproblem if is_final else subproblem._replace(hessian=subproblem.hessian / _OVERSHOOT)
                solution = solve_by_exchanges(target, tolerance)
                if solution or is_large:
                    return solution
            solution = solve_by_pairs(subproblem, tolerances.rough)
            if solution:
                self._pair_rounds = (self._pair_rounds + 1) % _ROUNDS_OF_A_METHOD
                return solution
        self._pair_rounds = 0
        self._descent_rounds = (self._descent_rounds + 1) % _ROUNDS_OF_A_METHOD
        return solve_by_descent(subproblem, tolerance, _DESCENT_STEPS_PER_UNKNOWN * len(subproblem.start))


class WorkingSetSolver:
    """The state of the working set method: a `point` in the box, and the `multipliers` of the equations.

    The point starts at `start`, which must meet the equations. Each round keeps `equations @ point` as it is.
    """

    def __init__(
        self, hessian: Hessian, linear: Array, lower: Array, upper: Array, equations: Array, start: Array
    ) -> None:
        self._hessian = hessian
        self._lower = lower
        self._upper = upper
        self._equations = equations
        self.point = start.copy()
        self.multipliers = np.zeros(len(equations))
        support = np.flatnonzero(start)
        self._gradient = linear + (hessian.times(support, start[support]) if len(support) else 0.0)
        # Each unknown's signs in the equations, as the digits -1, 0 and 1 of one number in base 3.
        self._sign_patterns = (3 ** np.arange(len(equations))) @ np.sign(equations).astype(int)
        self._scale = OutputScale(hessian, linear, equations)
        hessian.note_diagonal(support)
        self._last_working_set = np.zeros(0, dtype=int)
        self._methods = _SubproblemMethods()

    @property
    def slopes(self) -> Array:
        """The gradient less the equations times their multipliers."""
        return np.asarray(self._gradient - self.multipliers @ self._equations)

    def violation(self) -> float:
        """Measure the KKT violation as libsvm does, by the worst pair of unknowns. That is twice the worst slope."""
        rates = descent_rates(self.point, self.slopes, self._lower, self._upper)
        return 2 * float(rates.max(initial=0.0)) + self._scale.rounding(self.point, self._gradient)

    def solve(self, tolerance: float | None, needs_margin: bool) -> None:
        """Run rounds until the KKT violation is within the tolerance, or raise an error that says why it is not."""
        self.centre_multipliers()
        progress = Progress()
        schedule = _FinishingSchedule(len(self.point))
        idle_rounds = 0
        least_violation = np.inf
        for rounds in range(_ROUNDS_FOR_ANY_SIZE + _ROUNDS_PER_UNKNOWN * len(self.point)):
            if needs_margin and self._scale.has_no_margin(self.point, self._gradient):
                raise NoMargin
            slopes = self.slopes
            rates = descent_rates(self.point, slopes, self._lower, self._upper)
            violation = 2 * rates.max()
            rounding = self._scale.rounding(self.point, self._gradient)
            wanted = self._wanted_violation(tolerance, rounding)
            if violation + rounding <= wanted:
                self._scale.require_accurate(self.point, self._gradient, violation + rounding, tolerance)
                return
            if idle_rounds > _MOST_IDLE_ROUNDS:
                break
            progress.report(f"round {rounds}, KKT violation {violation:.1e}, to reach {wanted:.1e}")

            is_free = (self.point > self._lower) & (self.point < self._upper)
            state = _RoundState(int(np.count_nonzero(is_free)), np.log10(violation / wanted))
            is_finishing = schedule.should_finish(state)
            is_stuck = idle_rounds > _IDLE_ROUNDS_BEFORE_GROWING
            working_set = self._choose_working_set(rates, slopes, is_free, is_finishing, is_stuck)

            before = self.point[working_set]
            final_tolerance = wanted / _FINAL_TOLERANCE_DIVISOR
            rough_tolerance = max(final_tolerance, violation / _ROUGH_TOLERANCE_DIVISOR)
            if not self._minimise_over(working_set, _SlopeTolerances(final_tolerance, rough_tolerance), is_finishing):
                schedule.postpone()

            has_moved = np.abs(self.point[working_set] - before).max() > _LEAST_RELATIVE_MOVE * np.abs(before).max()
            idle_rounds = 0 if has_moved or violation < least_violation else idle_rounds + 1
            least_violation = min(least_violation, violation)
        raise Stalled(f"the KKT violation is still {self.violation():.1e} after {rounds} rounds")

    def _wanted_violation(self, tolerance: float | None, rounding: float) -> float:
        requested = tolerance or _RELATIVE_TOLERANCE * self._scale.size(self.point, self._gradient)
        return max(requested, _LEAST_TOLERANCE_IN_ROUNDINGS * rounding)

    def _choose_working_set(
        self, rates: Array, slopes: Array, is_free: Array, is_finishing: bool, is_stuck: bool
    ) -> Array:
        """Choose the unknowns of a round: the worst violators, and then free unknowns that are kept."""
        last = self._last_working_set
        if is_finishing:
            kept = np.flatnonzero(is_free)
        elif self._methods.uses_descent:
            kept = last[is_free[last]]
        else:
            kept = last[is_free[last]][:_WORKING_SET_OVERLAP]
        if self._methods.uses_descent:
            new_count = _NEW_UNKNOWNS_FOR_DESCENT
        else:
            new_count = max(_WORKING_SET_SIZE - _WORKING_SET_OVERLAP, len(kept) // _KEPT_PER_NEW_UNKNOWN)
        if is_stuck:
            # Where no step is possible, the same unknowns and more must be tried together.
            kept = np.union1d(kept, last)
        rates[kept] = 0.0
        return np.concatenate([self._worst_violators(rates, slopes, new_count), kept])

    def _worst_violators(self, rates: Array, slopes: Array, count: int) -> Array:
        """Pick up to `count` unknowns with the highest rates of descent, the highest first.

        Unknowns that change an equation in opposite ways can only move together. So each way gets an equal share.
        """
        candidates = np.flatnonzero(rates > 0)
        ways = self._sign_patterns[candidates] * np.where(slopes[candidates] > 0, 1, -1)
        groups = [candidates[ways == way] for way in np.unique(ways)]
        if not groups:
            return candidates
        share = count // len(groups)
        worst = np.concatenate([_with_highest_rates(group, rates, share) for group in groups])
        return worst[np.argsort(-rates[worst])]

    def _minimise_over(self, working_set: Array, tolerances: _SlopeTolerances, is_finishing: bool) -> bool:
        """Solve the subproblem in these unknowns, and move to its solution. Return whether it was solved."""
        start = self.point[working_set]
        subproblem = Subproblem(
            hessian=self._hessian.block(working_set),
            gradient=self._gradient[working_set],
            start=start,
            lower=self._lower[working_set],
            upper=self._upper[working_set],
            equations=self._equations[:, working_set],
            multipliers=self.multipliers,
        )
        is_final = is_finishing or len(self.point) <= _WORKING_SET_SIZE
        solution = self._methods.solve(subproblem, tolerances, is_final)
        if solution is None:
            return False
        self.multipliers = solution.multipliers
        moved = np.flatnonzero(solution.point != start)
        if len(moved):
            self._gradient += self._hessian.times(working_set[moved], (solution.point - start)[moved])
        self.point[working_set] = solution.point
        self._last_working_set = working_set
        return True

    def centre_multipliers(self) -> bool:
        """Move each multiplier that no free unknown fixes to the middle of the interval that the bounds leave it.

        Return whether one of those intervals was more than a point.
        """
        is_at_lower = self.point <= self._lower
        is_at_upper = self.point >= self._upper
        had_an_interval = False
        for position, coefficients in enumerate(self._equations):
            # An unknown whose two bounds are equal allows any multiplier.
            matters = (coefficients != 0) & ~(is_at_lower & is_at_upper)
            if not (is_at_lower | is_at_upper)[matters].all():
                continue
            # Each unknown limits the multiplier's change to where its slope would change sign.
            limits = self.slopes[matters] / coefficients[matters]
            is_upper_limit = (is_at_lower == (coefficients > 0))[matters]
            least_change = limits[~is_upper_limit].max(initial=-np.inf)
            greatest_change = limits[is_upper_limit].min(initial=np.inf)
            finite_ends = [end for end in (least_change, greatest_change) if np.isfinite(end)]
            self.multipliers[position] += np.mean(finite_ends or 0.0)
            had_an_interval |= bool(least_change < greatest_change)
        return had_an_interval


def _with_highest_rates(unknowns: Array, rates: Array, count: int) -> Array:
    if len(unknowns) <= count:
        return unknowns
    return unknowns[np.argpartition(-rates[unknowns], count)[:count]]
