"""Collects the faults of a problem, so that its author sees them all at once."""

from __future__ import annotations

from collections.abc import Callable, Iterator
from contextlib import contextmanager

from symsvd._errors import PastLimit, ProblemError, Span, Undeclared, combine_errors
from symsvd._model.bounded_expansion import Refusal
from symsvd._model.families import NeedsFamily

_MOST_ERRORS = 20


class Faults:
    """The errors that were found so far in one problem."""

    def __init__(self) -> None:
        self.errors: list[ProblemError] = []
        self._failed_names: set[str] = set()

    @contextmanager
    def noted(self, names_being_declared: Callable[[], set[str]] = set) -> Iterator[None]:
        """Record an error in the block and carry on, unless there are too many or a limit is passed.

        A name whose declaration failed is not reported again wherever it is used.
        """
        try:
            yield
        except ProblemError as error:
            if isinstance(error, NeedsFamily) and not self.errors:
                raise
            is_a_consequence = isinstance(error, Undeclared) and error.name in self._failed_names
            if not is_a_consequence:
                self.errors.append(error)
            self._failed_names |= names_being_declared()
            if len(self.errors) >= _MOST_ERRORS or isinstance(error, PastLimit):
                raise combine_errors(self.errors) from None


@contextmanager
def located_at(span: Span) -> Iterator[None]:
    """Turn a refusal of the algebra, which knows no place, into an error at this one."""
    try:
        yield
    except Refusal as refusal:
        raise refusal.at(span) from None
