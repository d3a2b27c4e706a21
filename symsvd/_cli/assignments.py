"""Parses the NAME=VALUE arguments of options. Numbers and lists are read exactly, and are never evaluated."""

from __future__ import annotations

import json
import re
from collections.abc import Iterable
from fractions import Fraction
from typing import Any

from symsvd._errors import SymsvdError

_NUMBER = re.compile(r"[-+]?(?:\d+/\d+|(?:\d+\.?\d*|\.\d+)(?:[eE][-+]?\d{1,3})?)")
_LONGEST_QUOTE = 60


def parse_assignments(arguments: Iterable[str], option: str) -> dict[str, str]:
    """Map each NAME to the text of its VALUE. `option` is what messages call the option, such as "--set"."""
    values: dict[str, str] = {}
    for argument in arguments:
        name, _, value = map(str.strip, argument.partition("="))
        if name in values:
            raise SymsvdError(f"{option} {argument}: {name} is given twice")
        if not name or not value:
            raise SymsvdError(f"{option} {argument}: write NAME=VALUE")
        values[name] = value
    return values


def parse_literal(name: str, text: str) -> Any:
    """Read the value of `name` as a fraction, or as nested lists of fractions."""
    # With each number in quotes, JSON's parser reads the lists and rounds nothing.
    with_quoted_numbers = _NUMBER.sub(r'"\g<0>"', text.replace("−", "-"))
    try:
        return _as_fractions(json.loads(with_quoted_numbers))
    except (ValueError, ArithmeticError, RecursionError):
        expected = "a number such as 0.5 or 1/3, or a list such as [[1,2],[3,4]]"
        raise SymsvdError(f"{name}={text[:_LONGEST_QUOTE]}: expected {expected}") from None


def _as_fractions(parsed: Any) -> Any:
    if isinstance(parsed, list):
        return [_as_fractions(entry) for entry in parsed]
    if not isinstance(parsed, str):
        raise ValueError(parsed)
    number = Fraction(parsed)
    # This raises OverflowError if the number is too large for a float.
    float(number)
    return number
