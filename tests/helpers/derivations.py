"""Derivations for tests, and ways to look inside them."""

import os
from functools import cache

import symsvd
from symsvd import solvers
from symsvd._api.derivation import engine_of
from symsvd._documents.compose import derivation_document
from symsvd._documents.options import options_of

# Multiplies the number of cases in every random test.
SCALE = int(os.environ.get("SYMSVD_TEST_SCALE", "1"))

derived = cache(symsvd.derive)

# The catalogue's models that are written for any number of members. Their tests write the members out.
WITH_FAMILIES = ("coupled_errors", "multi_output", "multi_task", "multi_view", "multi_view_kpca", "multiclass")
PLAIN_MODELS = [name for name in solvers.__all__ if name not in (*WITH_FAMILIES, "subspace", "tensor")]


def derive(text):
    """A problem whose statements may be separated by semicolons."""
    return symsvd.parse(text.replace(";", "\n")).derive()


def record(d):
    return engine_of(d).record


def asked(d, claim):
    """The claim, read and lowered."""
    return engine_of(d).questions(claim)[0]


def blocks_of(d, notation="index"):
    return derivation_document(engine_of(d).report, options_of(notation), False).blocks
