"""The outcomes of the two checks at fixed sizes, for documents to report."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import dataclass

from symsvd._checker.spaces import Space

# Each measure of a numeric check must be below this.
TOLERANCE = 1e-8


@dataclass(frozen=True)
class NumericCheck:
    """The solver's run on seeded random data: each measure with its relative size, or why there was no run."""

    sizes: Mapping[Space, int]
    measures: Mapping[str, float]
    skipped: str = ""

    @property
    def passed(self) -> bool | None:
        """Tell whether the check passed, or return None if it did not run."""
        if self.skipped:
            return None
        return all(value < TOLERANCE for value in self.measures.values())


@dataclass(frozen=True)
class Comparison:
    """The derivation entry by entry against the one for all sizes: where they disagree, or why there is no answer."""

    sizes: Mapping[Space, int]
    disagreement: str = ""
    skipped: str = ""

    @property
    def passed(self) -> bool | None:
        """Tell whether the check passed, or return None if it did not run."""
        if self.skipped:
            return None
        return not self.disagreement
