"""The public report on a pair of feature maps, and how it is printed."""

from __future__ import annotations

import re
from dataclasses import dataclass, field
from typing import Any

from symsvd._api.maps.evidence import Evidence


@dataclass(frozen=True, kw_only=True)
class MapReport:
    """Three answers on two feature maps: whether they meet in one space, their kernel, and when that gives A back.

    `verdict` is on the claimed kernel, and `gives_matrix` on K = A for an A in numbers. Where they are
    "evidence for" or "evidence against", they come from floating-point samples and are no proof.
    """

    # The dimensions of the points x and z, and those of their features.
    points: tuple[str, str]
    spaces: tuple[str, str]
    same_space: bool
    traced: bool = False
    kernel: str | None = None
    verdict: str | None = None
    counterexample: dict[str, Any] | None = None
    assumptions: list[str] = field(default_factory=list)
    when: str | None = None
    gives_matrix: str | None = None
    # Of the claimed kernel, or else of that of the maps; None where its two sides take different points.
    symmetric: str | None = None
    positive_semidefinite: str | None = None
    # The problem file that tracing wrote, or why the functions could not be traced.
    problem: str | None = None
    obstacle: str | None = None
    # For each function its LaTeX, or None where only its code is true to it; and that code.
    latex: dict[str, str | None] = field(default_factory=dict, repr=False)
    code: dict[str, str] = field(default_factory=dict, repr=False)

    def __str__(self) -> str:
        lines = self._space_lines() + self._answer_lines()
        if self.obstacle:
            lines.append(f"Not traced, because of {self.obstacle}.")
        if self._rests_on_samples():
            lines.append("What comes from numbers is evidence and no proof.")
        # A size of one word needs no brackets.
        return re.sub(r"R\^\((\w+)\)", r"R^\1", "\n".join(lines))

    def _repr_markdown_(self) -> str:
        paragraphs = []
        for name, latex in self.latex.items():
            paragraphs.append(f"$${latex}$$" if latex else f"````python\n{self.code[name]}\n````")
        paragraphs.append(f"```text\n{self}\n```")
        return "\n\n".join(paragraphs)

    def _space_lines(self) -> list[str]:
        x_dimension, z_dimension = self.points
        phi_space, psi_space = self.spaces
        heading = f"For x in R^({x_dimension}) and z in R^({z_dimension}):"
        if self.same_space:
            return [heading, f"space: both land in R^({phi_space})"]
        return [
            heading,
            f"space: they land in R^({phi_space}) and R^({psi_space}), so they have no inner product",
            f"A map C in R^({phi_space} x {psi_space}) would join them, as C' phi(x) or as C psi(z).",
        ]

    def _answer_lines(self) -> list[str]:
        answers = {
            "kernel": self.kernel,
            "assuming": ", ".join(self.assumptions),
            "claimed kernel": self.verdict,
            "counterexample": self.counterexample,
            "symmetric": self.symmetric,
            "positive semidefinite": self.positive_semidefinite,
            "K = A when": self.when,
            "K = A for this A": self.gives_matrix,
        }
        return [f"{question}: {answer}" for question, answer in answers.items() if answer]

    def _rests_on_samples(self) -> bool:
        """Tell whether any answer in the report comes from numbers, and not from a proof."""
        if not self.traced or self.gives_matrix:
            return True
        verdicts = (self.verdict, self.symmetric, self.positive_semidefinite)
        return Evidence.FOR in verdicts or Evidence.AGAINST in verdicts
