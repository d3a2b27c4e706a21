"""The letters that papers tend to use for each kind of thing."""

from __future__ import annotations

from symsvd._syntax import alphabet

MAP_STEMS, KERNEL_STEMS = ("phi", "Phi", "psi", "Psi"), ("K", "k", "kappa", "Omega", "G")
SLACK_STEMS = ("xi", "zeta", "epsilon", "e", "s")
LOSS_STEMS = ("ell", "l", "L", "V", "H", "R", "rho", "f", "g", "h")
TARGET_STEMS = ("y", "t", "Y", "d")
MAIN_WEIGHT_STEMS = ("w", "beta", "theta")
# The likeliest first. With an index, the sure ones are hardly anything else.
MULTIPLIER_STEMS = (
    "alpha",
    "lambda",
    "beta",
    "mu",
    "a",
    "h",
    "nu",
    "eta",
    "gamma",
    "r",
    "u",
    "delta",
    "Lambda",
    "tau",
    "v",
    "pi",
    "theta",
    "kappa",
    "sigma",
)
SURE_MULTIPLIER_STEMS = ("alpha", "lambda")


def stem_of(name: str) -> str:
    """`xi` of `xi_star`, and `S` of `St`."""
    stem = name.partition("_")[0]
    spelled = (own for own in (*alphabet.GREEK.values(), "ell") if stem.startswith(own))
    return max(spelled, key=len, default=stem if len(stem) > 3 else stem[0])
