"""The public objects, and the engine behind them."""

from __future__ import annotations

from typing import Any

from symsvd._stored_formats import moved_name


def __getattr__(name: str) -> Any:
    """Find a class that pickles of the first release look for here."""
    return moved_name(__name__, name)
