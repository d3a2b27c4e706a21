"""Finds the likely fix for a name that is not declared."""

from __future__ import annotations

from collections.abc import Collection
from difflib import get_close_matches

# Only this many characters of a name are looked at, which keeps a refusal quick.
_LONGEST_NAME = 60
# The least similarity, from 0 to 1, at which a name is suggested.
_LEAST_SIMILARITY = 0.65


def did_you_mean(name: str, known: Collection[str]) -> str:
    """Write a question in brackets to append to a message. Return "" if no known name is close."""
    name = name[:_LONGEST_NAME]
    in_another_case = [candidate for candidate in known if candidate.lower() == name.lower()]
    closest = in_another_case or get_close_matches(name, list(known), n=1, cutoff=_LEAST_SIMILARITY)
    return f" (did you mean {closest[0]}?)" if closest else ""


def run_together(name: str, known: Collection[str]) -> list[str]:
    """Find the fewest known names that spell `name` when written without spaces. Return [] if none do."""
    # For each length, the fewest names that spell the beginning of that length.
    fewest: dict[int, list[str]] = {0: []}
    for end in range(1, min(len(name), _LONGEST_NAME) + 1):
        splits = [[*fewest[start], name[start:end]] for start in fewest if name[start:end] in known]
        if splits:
            fewest[end] = min(splits, key=len)
    return fewest.get(len(name), [])
