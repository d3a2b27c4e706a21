"""Sizes that are not known yet, and the equations between them. `inference.py` solves for them by union-find."""

from __future__ import annotations

from collections import Counter
from collections.abc import Sequence
from itertools import combinations

from symsvd._checker.spaces import Space, direct_sum


class Dimension:
    """The length of an axis, whose size may still be unknown. Dimensions that must be equal share one root."""

    def __init__(self, space: Space | None = None, parts: Sequence[Dimension] = ()) -> None:
        self._space = space
        self._parent = self
        # The ways in which blocks add up to it.
        self.partitions = [list(parts)] if parts else []
        # Whether it may be found as what is left of a whole.
        self.takes_the_rest = True

    @property
    def root(self) -> Dimension:
        """Find the dimension that represents all those joined to this one, as in union-find."""
        while self._parent._parent is not self._parent:
            self._parent = self._parent._parent
        return self._parent

    @property
    def space(self) -> Space | None:
        """Return its size, if that is known by now."""
        return self.root._space

    def can_equal(self, other: Dimension) -> bool:
        return self.space is None or other.space is None or self.space == other.space

    def join(self, other: Dimension) -> bool:
        """Make the two dimensions equal, and tell whether that is new.

        Two known sizes that differ stay apart, for the lowering to report.
        """
        kept = self.root
        absorbed = other.root
        if kept is absorbed or not kept.can_equal(absorbed):
            return False
        absorbed._parent = kept
        kept._space = kept._space or absorbed._space
        kept.partitions += absorbed.partitions
        return True

    def add_up(self) -> bool:
        """Find the whole from its parts, or the one part that is missing. Tell whether a size was found."""
        whole = self.space
        for parts in self.root.partitions:
            known = [part.space for part in parts if part.space]
            missing = [part for part in parts if not part.space]
            if not missing and not whole:
                return self.join(Dimension(direct_sum(*known)))
            if whole and len(missing) == 1 and missing[0].takes_the_rest:
                rest = _difference(whole, direct_sum(*known))
                if rest:
                    return missing[0].join(Dimension(rest))
        return False

    def align(self) -> bool:
        """Make one pair of blocks equal in size, where two partitions of this dimension could be the same partition.

        Tell whether anything was joined.
        """
        for first, second in combinations(self.root.partitions, 2):
            if len(first) != len(second):
                continue
            can_be_the_same = all(map(Dimension.can_equal, first, second))
            if can_be_the_same and any(map(Dimension.join, first, second)):
                return True
        return False


def _difference(whole: Space, part: Space) -> Space | None:
    """Subtract a size. Return None if what is left is no size."""
    rest = Counter(whole.terms)
    rest.subtract(part.terms)
    if min(rest.values()) < 0 or not any(rest.values()):
        return None
    return Space.of_terms((symbols, count) for symbols, count in rest.items() if count)
