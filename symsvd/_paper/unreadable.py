"""How the reading of one part of a paper fails, and the rest goes on."""

from __future__ import annotations

from collections.abc import Callable
from typing import TypeVar


class Unreadable(Exception):
    """Why a formula is left out. It stops nothing else."""


_Result = TypeVar("_Result")


def attempt(step: Callable[..., _Result], *arguments: object) -> _Result | Unreadable:
    try:
        return step(*arguments)
    except Unreadable as reason:
        return reason
