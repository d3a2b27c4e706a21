"""Sizes that are not known yet, and the equations between them."""

from __future__ import annotations

from collections import Counter
from collections.abc import Sequence
from itertools import combinations

from symsvd._checker.spaces import Space, direct_sum


class Dimension:
    """Dimensions that must be equal share one root. `partitions` are the ways in which blocks add up to it."""

    def __init__(self, space: Space | None = None, parts: Sequence[Dimension] = ()) -> None:
        self._space, self._parent = space, self
        self.partitions = [list(parts)] if parts else []
        # Whether it may be found as what is left of a whole.
        self.takes_the_rest = True

    @property
    def root(self) -> Dimension:
        while self._parent._parent is not self._parent:
            self._parent = self._parent._parent
        return self._parent

    @property
    def space(self) -> Space | None:
        return self.root._space

    def join(self, other: Dimension) -> bool:
        """Whether that told anything new. Two known sizes that differ stay apart, for the lowering to report."""
        kept, gone = self.root, other.root
        if kept is gone or (kept._space and gone._space and kept._space != gone._space):
            return False
        gone._parent, kept._space = kept, kept._space or gone._space
        kept.partitions += gone.partitions
        return True

    def add_up(self) -> bool:
        """Finds the whole from its parts, or the one part that is missing."""
        for parts in self.root.partitions:
            known, missing = [own.space for own in parts if own.space], [own for own in parts if not own.space]
            if not missing and not self.space:
                return self.join(Dimension(direct_sum(*known)))
            if (
                len(missing) == 1
                and missing[0].takes_the_rest
                and self.space
                and (rest := _less(self.space, direct_sum(*known)))
            ):
                return missing[0].join(Dimension(rest))
        return False

    def align(self) -> bool:
        """Takes partitions that can be the same one to be so."""
        pairs = (pair for pair in combinations(self.root.partitions, 2) if len(pair[0]) == len(pair[1]))
        matches = (list(zip(*pair, strict=True)) for pair in pairs)
        fitting = (
            match for match in matches if all(None in (a.space, b.space) or a.space == b.space for a, b in match)
        )
        return any(a.join(b) for match in fitting for a, b in match)


def _less(whole: Space, part: Space) -> Space | None:
    rest = Counter(whole.terms)
    rest.subtract(part.terms)
    if min(rest.values()) < 0 or not any(rest.values()):
        return None
    return Space.of_terms((symbols, count) for symbols, count in rest.items() if count)
