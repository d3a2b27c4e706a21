"""The plain objects with which a `Derivation` answers: equations, its dual, induced kernels and verdicts.

Pickles hold the names of their attributes, also of those that start with an underscore.
"""

from __future__ import annotations

from dataclasses import dataclass, field
from typing import Any


class Equations(list[Any]):
    """A list of SymPy equations, which a notebook displays as the documents do."""

    def __init__(self, equations: list[Any], latex: list[str]) -> None:
        super().__init__(equations)
        self._latex = latex

    def _repr_latex_(self) -> str:
        lines = r" \\ ".join(self._latex)
        return rf"$$\begin{{gathered}} {lines} \end{{gathered}}$$"


@dataclass(frozen=True)
class Dual:
    """What is left of a problem after its primal variables are eliminated.

    `kind` is "svd", "eigen", "generalized-eigen", "linear", "qp", or "none" with a `reason`.

    A "qp" is to "maximize" or "minimize" `objective`, as `sense` says, under `constraints`. Unless the Lagrangian
    was shown to be convex in all the variables, `sense` is None and `objective` is only its stationary value.
    """

    kind: str
    reason: str
    unknowns: list[str]
    equations: list[Any]
    conditions: list[str]
    way_back: list[Any]
    objective: Any = None
    sense: str | None = None
    constraints: list[Any] = field(default_factory=list)

    def _repr_latex_(self) -> str | None:
        shown = self.constraints or self.equations
        return shown._repr_latex_() if isinstance(shown, Equations) and shown else None


@dataclass(frozen=True)
class InducedKernel:
    """The kernel of two given feature maps: the space in which they meet, and the equation for their inner product.

    The two verdicts are on one set of points. They are None where the maps take different sets.
    """

    name: str
    space: str
    kernel: str
    symmetric: str | None = None
    positive_semidefinite: str | None = None


@dataclass(frozen=True, kw_only=True)
class Verdict:
    """The decision on one claim.

    `verdict` is "proved", "conditional", "refuted" or "undecided". Formulas are in the problem language.
    """

    name: str
    verdict: str
    conditions: list[str]
    counterexample: dict[str, Any] | None
    assumptions: list[str]
    remainder: str | None
    witnessed: bool
    _lines: list[str] = field(repr=False, compare=False)
    _latex: str = field(repr=False, compare=False)

    def __bool__(self) -> bool:
        """Be true only for a proved claim, so that `assert d.check(...)` means what it says."""
        return self.verdict == "proved"

    def __str__(self) -> str:
        return "\n".join(self._lines)

    def _repr_latex_(self) -> str:
        return f"$${self._latex}$$"
