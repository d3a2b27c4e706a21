"""Derivations for tests, and ways to look inside them."""

import os
from functools import cache

import symsvd
from symsvd import solvers
from symsvd._api.derivation import engine_of
from symsvd._documents.compose import derivation_document
from symsvd._documents.options import checked_options

# Multiplies the number of cases in every random test.
SCALE = int(os.environ.get("SYMSVD_TEST_SCALE", "1"))

# Derives a problem of the catalogue by its name, once in each process.
catalogue_derivation = cache(symsvd.derive)

# The catalogue's models that are written for any number of members. Their tests write the members out.
WITH_FAMILIES = ("coupled_errors", "multi_output", "multi_task", "multi_view", "multi_view_kpca", "multiclass")
PLAIN_MODELS = [name for name in solvers.__all__ if name not in (*WITH_FAMILIES, "subspace", "tensor")]


def derive(text):
    """Derive a problem whose statements may be separated by semicolons."""
    return symsvd.parse(text.replace(";", "\n")).derive()


def record_of(derivation):
    return engine_of(derivation).record


def question_of(derivation, claim):
    """Read and lower the text of a claim, and return the question that it puts to the judge."""
    return engine_of(derivation).questions(claim)[0]


def blocks_of(derivation, notation="index"):
    """List the blocks of a derivation's document, without the digits of its numeric check."""
    return derivation_document(engine_of(derivation).report, checked_options(notation), False).blocks
