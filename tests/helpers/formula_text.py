"""Reads a formula from a string."""

from symsvd._errors import Source, Span
from symsvd._reader import formulas


def read_formula(scope, text):
    return formulas.read_formula(scope, Span(Source("<formula>", text), 0, len(text)))
