"""Whether a function of two points is symmetric and positive semidefinite: from samples, and from its formula."""

from __future__ import annotations

import numpy as np

from symsvd._api.derivation import parse
from symsvd._errors import ProblemError
from symsvd._numeric.arrays import Array
from symsvd._syntax import tree
from symsvd._syntax.printer import text
from symsvd._syntax.tree import Name, Node

AGREEMENT = 1e-9


def evidence_on_gram(gram: Array) -> tuple[str, str]:
    if not np.isfinite(gram).all():
        return "undecided", "undecided"
    sizes = np.sqrt(np.abs(gram.diagonal()) + 1e-6 * np.median(np.abs(gram)) + 1e-300)
    scaled = gram / sizes / sizes[:, None]
    is_symmetric = bool(np.all(np.abs(scaled - scaled.T) <= AGREEMENT * (1 + np.abs(scaled))))
    is_semidefinite = is_symmetric and np.linalg.eigvalsh(scaled)[0] >= -AGREEMENT * len(gram)
    first, second = ("evidence for" if own else "evidence against" for own in (is_symmetric, is_semidefinite))
    return first, second


def verdicts_on_formula(declarations: list[str], dimension: str, kernel: Node) -> list[str | None]:
    """The formula is in x_i and z_j."""
    entry = text(tree.substituted(kernel, {Name("z", ("j",)): Name("x", ("j",))}, {}))
    lines = ["index i, j in 1..count_x", *declarations, f"data x_i in R^{dimension}", f"let Gram_ij = {entry}"]
    lines += ["prove Gram_ij = Gram_ji", "prove Gram is positive semidefinite"]
    try:
        return [claim.verdict for claim in parse("\n".join(lines)).derive().claims]
    except ProblemError:
        return []


def is_borne_out(exact: str | None, sampled: str | None, has_constants: bool) -> bool:
    """A formula's constants are idealised and its arrays arbitrary, so a proof must agree with the samples."""
    is_proved = exact == "proved" and sampled == "evidence for"
    is_refuted = exact == "refuted" and not has_constants and sampled == "evidence against"
    return is_proved or is_refuted
