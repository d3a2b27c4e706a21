"""Numbers and lists typed on the command line, read exactly and never evaluated."""

from __future__ import annotations

import json
import re
from fractions import Fraction
from typing import Any

from symsvd._errors import SymsvdError

_NUMBER = re.compile(r"[-+]?(?:\d+/\d+|(?:\d+\.?\d*|\.\d+)(?:[eE][-+]?\d{1,3})?)")


def literal(name: str, text: str) -> Any:
    """A fraction, or nested lists of fractions."""

    def exact(item: Any) -> Any:
        if isinstance(item, list):
            return [exact(part) for part in item]
        if not isinstance(item, str):
            raise ValueError(item)
        float(value := Fraction(item))
        return value

    try:
        return exact(json.loads(_NUMBER.sub(r'"\g<0>"', text.replace("−", "-"))))
    except (ValueError, ArithmeticError, RecursionError):
        raise SymsvdError(
            f"{name}={text[:60]}: expected a number such as 0.5 or 1/3, or a list such as [[1,2],[3,4]]"
        ) from None
