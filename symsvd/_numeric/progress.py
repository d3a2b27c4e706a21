"""Reports on the progress of a long solve."""

from __future__ import annotations

import contextlib
import sys
import threading
import time
from collections.abc import Iterator

# The seconds before the first report. The wait then doubles each time, up to the longest.
_PATIENCE = 5.0
_LONGEST_WAIT = 30.0
_SECONDS_BETWEEN_LOOKS = 1.0


class Progress:
    """A reporter that says nothing for the first seconds, and then a line now and then on standard error."""

    def __init__(self) -> None:
        self._start = time.monotonic()
        self._wait = _PATIENCE
        self._next_report = self._start + self._wait

    def report(self, state: str) -> None:
        """Print the state if a report is due."""
        now = time.monotonic()
        if now >= self._next_report:
            print(f"solving, {now - self._start:.0f} s: {state}", file=sys.stderr, flush=True)
            self._wait = min(2 * self._wait, _LONGEST_WAIT)
            self._next_report = now + self._wait


@contextlib.contextmanager
def reporting(state: str) -> Iterator[None]:
    """Report one state from a thread while the block runs, for work that cannot say how far it is."""
    done = threading.Event()
    progress = Progress()

    def report_until_done() -> None:
        while not done.wait(_SECONDS_BETWEEN_LOOKS):
            progress.report(state)

    threading.Thread(target=report_until_done, daemon=True).start()
    try:
        yield
    finally:
        done.set()
