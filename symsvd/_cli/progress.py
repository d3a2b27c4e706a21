"""Tells the user that long work is still going on."""

from __future__ import annotations

import sys
import threading
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager

_LONGEST_SILENCE_SECONDS = 30


@contextmanager
def progress(work: str, patience: float = 10) -> Iterator[Callable[[str], None]]:
    """Say now and then that the work goes on, once it has taken `patience` seconds.

    The block gets a function with which it can say how far the work is.
    """
    finished = threading.Event()
    start = time.monotonic()
    description = work

    def set_stage(stage: str) -> None:
        nonlocal description
        description = f"{work}, {stage}"

    def report_until_finished() -> None:
        silence = patience
        while not finished.wait(silence):
            elapsed = time.monotonic() - start
            print(f"{description}: {elapsed:.0f} s so far", file=sys.stderr, flush=True)
            silence = min(2 * silence, _LONGEST_SILENCE_SECONDS)

    threading.Thread(target=report_until_finished, daemon=True).start()
    try:
        yield set_stage
    finally:
        finished.set()
