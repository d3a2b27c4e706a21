"""What floating-point samples suggest of a kernel, and whether an exact verdict agrees with them."""

from __future__ import annotations

from enum import StrEnum
from typing import NamedTuple

import numpy as np

from symsvd._numeric.arrays import Array

# Two numbers agree if they differ by less than this share of their size.
_TOLERANCE = 1e-9
# Nothing is measured against less than these shares of a typical entry, so that rounding near 0 does not count.
_DIAGONAL_FLOOR = 1e-6
_ENTRY_FLOOR = 1e-3
# This keeps a matrix of zeros from being divided by 0.
_TINY = 1e-300


class Evidence(StrEnum):
    """What samples suggest of a statement. It is no proof."""

    FOR = "evidence for"
    AGAINST = "evidence against"
    UNDECIDED = "undecided"

    @staticmethod
    def of(holds: bool) -> Evidence:
        return Evidence.FOR if holds else Evidence.AGAINST


class KernelProperties(NamedTuple):
    """A verdict or evidence on each of Mercer's two conditions, or None where there is neither."""

    symmetric: str | None = None
    positive_semidefinite: str | None = None


def evidence_on_products(phi: Array, psi: Array, claimed: Array) -> str:
    """Compare the inner products of two sets of features with their claimed values, wherever those are finite."""
    errors = np.abs(phi @ psi.T - claimed)
    scales = np.abs(phi) @ np.abs(psi.T) + np.abs(claimed)
    is_usable = np.isfinite(errors)
    if not is_usable.any():
        return Evidence.UNDECIDED.value
    errors, scales = errors[is_usable], scales[is_usable]
    allowed_errors = _TOLERANCE * (scales + _ENTRY_FLOOR * np.median(scales))
    return Evidence.of(bool(np.all(errors <= allowed_errors))).value


def evidence_on_gram(gram: Array) -> KernelProperties:
    """Test whether a Gram matrix is symmetric and positive semidefinite, after scaling its diagonal to about 1."""
    if not np.isfinite(gram).all():
        return KernelProperties(Evidence.UNDECIDED.value, Evidence.UNDECIDED.value)
    norms = np.sqrt(np.abs(gram.diagonal()) + _DIAGONAL_FLOOR * np.median(np.abs(gram)) + _TINY)
    scaled = gram / norms / norms[:, None]
    is_symmetric = bool(np.all(np.abs(scaled - scaled.T) <= _TOLERANCE * (1 + np.abs(scaled))))
    is_semidefinite = is_symmetric and np.linalg.eigvalsh(scaled)[0] >= -_TOLERANCE * len(gram)
    return KernelProperties(Evidence.of(is_symmetric).value, Evidence.of(is_semidefinite).value)


def is_borne_out(exact: str | None, sampled: str | None, has_fixed_arrays: bool) -> bool:
    """Tell whether the verdict on a traced formula may be reported of the Python function.

    The formula's numbers are idealised, so its verdict must agree with the samples. Its fixed arrays stand for any
    arrays of their shapes, so with those a counterexample says nothing of the function.
    """
    if exact == "proved":
        return sampled == Evidence.FOR
    return exact == "refuted" and sampled == Evidence.AGAINST and not has_fixed_arrays
