"""The reasons why a proved claim gets no Coq theorem."""

from __future__ import annotations

from symsvd._checker.names import typed


class NotExported(Exception):
    """A claim cannot be written as a theorem. The message completes the sentence "Not exported, since ..."."""


class NoReason(NotExported):
    """The facts so far do not show that a formula has the sign that a step needs."""

    def __init__(self) -> None:
        super().__init__("a step of its proof has no counterpart in the Coq library")


def not_in_library(function: str) -> NotExported:
    """Make the error for a function that the Coq library lacks, given by its name or by a description."""
    plurals = {"block": "blocks", "component": "components"}
    description = plurals.get(function, typed(function))
    return NotExported(f"it has {description}, which the Coq library does not know")
