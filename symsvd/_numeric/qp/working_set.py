"""A large program over a box, with at most two equations, solved a few hundred unknowns at a time."""

from __future__ import annotations

from typing import NamedTuple

import numpy as np

from symsvd._numeric.arrays import Array
from symsvd._numeric.progress import Progress
from symsvd._numeric.qp.accuracy import OutputScale
from symsvd._numeric.qp.active_set import Block, by_descent, by_exchanges, by_pairs
from symsvd._numeric.qp.hessian import Hessian
from symsvd._numeric.qp.program import NoMargin, Stalled, unmet

_BLOCK, _OVERLAP = 192, 48
# The new unknowns of a block that is solved by descent.
_SMALL_BLOCK = 48
_LARGEST_BLOCK = 4500
# Overshooting each block's optimum saves about a fifth of the rounds.
_OVERSHOOT = 1.3
_RELATIVE_TOLERANCE = 1e-9
_MOST_IDLE_ROUNDS = 60
_ROUNDS_OF_A_METHOD = 8


class _Schedule:
    """When one block of all the free unknowns is cheaper than many more small ones."""

    def __init__(self, size: int) -> None:
        self._round_cost = 1.5e-3 + _BLOCK * size * 1e-9
        self._history: list[tuple[int, float]] = []
        self._is_finishing = False

    def finishes(self, free: int, digits: float) -> bool:
        """Given how many unknowns are free, and how many digits are still to be gained."""
        self._history.append((free, digits))
        if len(self._history) > 12 and digits > 0.5 and abs(free - self._history[-12][0]) <= 0.03 * free:
            half = len(self._history) // 2
            rounds_left = digits * half / max(self._history[-half][1] - digits, 0.1)
            cost = free**3 / 1e11 + free**2 * 2e-8
            self._is_finishing |= min(rounds_left / 2, len(self._history) / 2) * self._round_cost > cost
        return self._is_finishing and free <= _LARGEST_BLOCK

    def postpone(self) -> None:
        self._history, self._is_finishing = [], False


class _Tolerances(NamedTuple):
    """On the slopes of a block: what the solution needs, and what is enough for one round."""

    final: float
    rough: float


class _Methods:
    """Once a method has failed on a block, the next has several rounds before the first is tried again."""

    def __init__(self) -> None:
        self._pair_rounds = self._descent_rounds = 0

    @property
    def descends(self) -> bool:
        return self._descent_rounds > 0

    def solved(self, block: Block, tolerances: _Tolerances, is_whole: bool) -> tuple[Array, Array] | None:
        """None for a block that is too large for the slower methods."""
        is_large, tolerance = len(block.start) > 3 * _BLOCK, tolerances.final if is_whole else tolerances.rough
        if not (self._pair_rounds or self._descent_rounds) or (is_large and not self.descends):
            found = by_exchanges(block if is_whole else block._replace(hessian=block.hessian / _OVERSHOOT), tolerance)
            if found or is_large:
                return found
        if not self.descends and (found := by_pairs(block, tolerances.rough)):
            self._pair_rounds = (self._pair_rounds + 1) % _ROUNDS_OF_A_METHOD
            return found
        self._pair_rounds, self._descent_rounds = 0, (self._descent_rounds + 1) % _ROUNDS_OF_A_METHOD
        return by_descent(block, tolerance, 4 * len(block.start))


class WorkingSet:
    """Starts at a point that meets the equations."""

    def __init__(
        self, hessian: Hessian, linear: Array, box: tuple[Array, Array], equations: Array, start: Array
    ) -> None:
        self._hessian, self._linear, (self._lower, self._upper), self._equations = hessian, linear, box, equations
        self.point, self.multipliers = start.copy(), np.zeros(len(equations))
        moved = np.flatnonzero(start)
        self._gradient = linear + (hessian.times(moved, start[moved]) if len(moved) else 0.0)
        # Unknowns that change an equation in opposite ways must be picked together.
        self._kinds = (3 ** np.arange(len(equations))) @ np.sign(equations).astype(int)
        self._scale = OutputScale(hessian, linear, equations)
        hessian.note_diagonal(moved)
        self._last = np.zeros(0, dtype=int)
        self._methods = _Methods()

    @property
    def slopes(self) -> Array:
        return np.asarray(self._gradient - self.multipliers @ self._equations)

    def violation(self) -> float:
        """As libsvm measures it: by the pair of unknowns that is worst, and so twice the worst slope."""
        return 2 * float(unmet(self.point, self.slopes, self._lower, self._upper).max(initial=0.0)) + self.rounding()

    def rounding(self) -> float:
        """Estimate the error that the slopes may have."""
        return self._scale.rounding(self.point, self._gradient)

    def solve(self, tolerance: float | None, needs_margin: bool) -> None:
        self.centre_multipliers()
        progress, schedule, idle, least = Progress(), _Schedule(len(self.point)), 0, np.inf
        for rounds in range(2000 + 2 * len(self.point)):
            if needs_margin and self._scale.has_no_margin(self.point, self._gradient):
                raise NoMargin
            slopes = self.slopes
            falls = unmet(self.point, slopes, self._lower, self._upper)
            violation = 2 * falls.max()
            rounding = self.rounding()
            wanted = max(tolerance or _RELATIVE_TOLERANCE * self._scale.size(self.point, self._gradient), 32 * rounding)
            if violation + rounding <= wanted:
                self._scale.require_accurate(self.point, self._gradient, violation + rounding, tolerance)
                return
            if idle > _MOST_IDLE_ROUNDS:
                break
            progress.report(f"round {rounds}, KKT violation {violation:.1e}, to reach {wanted:.1e}")
            is_free = (self.point > self._lower) & (self.point < self._upper)
            is_finishing = schedule.finishes(int(is_free.sum()), np.log10(violation / wanted))
            kept = np.flatnonzero(is_free) if is_finishing else self._last[is_free[self._last]]
            kept = kept if is_finishing or self._methods.descends else kept[:_OVERLAP]
            room = _SMALL_BLOCK if self._methods.descends else max(_BLOCK - _OVERLAP, len(kept) // 4)
            # Where no step is possible, the same unknowns and more must be tried together.
            kept = np.union1d(kept, self._last) if idle > 2 else kept
            chosen = np.concatenate([self._worst(falls, slopes, kept, room), kept])
            before = self.point[chosen]
            if not self._improve(chosen, _Tolerances(wanted / 4, max(wanted / 4, violation / 40)), is_finishing):
                schedule.postpone()
            has_moved = np.abs(self.point[chosen] - before).max() > 1e-13 * np.abs(before).max()
            idle, least = 0 if has_moved or violation < least else idle + 1, min(least, violation)
        raise Stalled(f"the KKT violation is still {self.violation():.1e} after {rounds} rounds")

    def _worst(self, falls: Array, slopes: Array, kept: Array, room: int) -> Array:
        """As many of each kind."""
        falls[kept] = 0.0
        candidates = np.flatnonzero(falls > 0)
        kinds = self._kinds[candidates] * np.where(slopes[candidates] > 0, 1, -1)
        groups = [candidates[kinds == kind] for kind in np.unique(kinds)]
        count = room // max(len(groups), 1)
        worst = [own[np.argpartition(-falls[own], count)[:count]] if len(own) > count else own for own in groups]
        chosen = np.concatenate([candidates[:0], *worst])
        return chosen[np.argsort(-falls[chosen])]

    def _improve(self, chosen: Array, tolerances: _Tolerances, is_finishing: bool) -> bool:
        """Returns whether the block was solved."""
        start, lower, upper = self.point[chosen], self._lower[chosen], self._upper[chosen]
        hessian, equations = self._hessian.block(chosen), self._equations[:, chosen]
        block = Block(hessian, self._gradient[chosen], start, lower, upper, equations, self.multipliers)
        found = self._methods.solved(block, tolerances, is_finishing or len(self.point) <= _BLOCK)
        if found is None:
            return False
        point, self.multipliers = found
        moved = np.flatnonzero(point != start)
        if len(moved):
            self._gradient += self._hessian.times(chosen[moved], (point - start)[moved])
        self.point[chosen], self._last = point, chosen
        return True

    def centre_multipliers(self) -> bool:
        """A multiplier that no free unknown fixes goes to the middle of its interval. Returns whether there was one."""
        is_low, is_high, found = self.point <= self._lower, self.point >= self._upper, False
        for n, weights in enumerate(self._equations):
            present = (weights != 0) & ~(is_low & is_high)
            if (is_low | is_high)[present].all():
                changes, is_limit_above = self.slopes[present] / weights[present], (is_low == (weights > 0))[present]
                ends = changes[~is_limit_above].max(initial=-np.inf), changes[is_limit_above].min(initial=np.inf)
                self.multipliers[n] += np.mean([end for end in ends if np.isfinite(end)] or 0.0)
                found |= bool(ends[0] < ends[1])
        return found
