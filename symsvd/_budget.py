"""The budget of a search. Searches count steps, never seconds, so that a verdict is the same on every machine."""

from __future__ import annotations


class OutOfSteps(Exception):
    """A search has used up its budget."""


class Budget:
    """The number of steps that a search may still take."""

    def __init__(self, steps: int) -> None:
        self._steps_left = steps

    def spend(self, steps: int = 1) -> None:
        """Take steps from the budget, and raise `OutOfSteps` if it had fewer."""
        self._steps_left -= steps
        if self._steps_left < 0:
            raise OutOfSteps
