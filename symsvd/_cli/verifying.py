"""The command `verify`. It uses the checker and nothing else."""

from __future__ import annotations

from argparse import Namespace
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from symsvd import _limits
from symsvd._checker import storage
from symsvd._checker.algebra import Kind, Poly, spelled
from symsvd._checker.certificate import Fact, Rejected, Theorem
from symsvd._checker.definitions import MEANINGS, closure
from symsvd._checker.order import Order
from symsvd._errors import SymsvdError, printable
from symsvd._files import read_bytes


def run_verify(options: Namespace) -> int:
    try:
        saved = storage.certificates(read_bytes(Path(options.file), _limits.CERTIFICATE_BYTES))
    except Rejected as error:
        raise SymsvdError(f"{options.file}: {printable(str(error))}") from None
    rejected = 0
    for number, certificate in enumerate(saved, 1):
        try:
            lines = [*_described(storage.check_saved(certificate)), *_legend(certificate)]
        except Rejected as error:
            lines = [f"REJECTED     certificate {number}: {_quoted(str(error), 300)}"]
            rejected = rejected + 1
        print("\n".join(map(printable, lines)))
    print(f"{len(saved) - rejected} of {len(saved)} certificates accepted.")
    return int(bool(rejected) or not saved)


def _described(theorem: Theorem) -> Iterator[str]:
    """Everything that the claim rests on. Names are the file's own words, so they come last and in quotes."""
    claim, signs = theorem.claim, theorem.signs
    verdict = "conditional" if theorem.is_conditional else "proved"
    yield f"{verdict:<12} {_stated(claim)}   {_quoted(claim.name)}"
    for fact in theorem.hypotheses:
        origin = f"the gradient of L in {fact.gradient[1].name}" if fact.gradient else _quoted(fact.name)
        yield f"  {'if' if fact.extra else 'from':<10} {_stated(fact)}   {origin}"
    for lagrangian in dict.fromkeys(fact.gradient[0] for fact in theorem.hypotheses if fact.gradient):
        yield f"  {'where':<10} L = {lagrangian}"
    yield from (f"  {'from':<10} {spelled(x)} > 0" for x in sorted(signs.positive))
    yield from (f"  {'from':<10} {poly} != 0" for poly in signs.nonzero)
    yield from (f"  {'if':<10} {_invertible(poly)}" for poly in theorem.conditions)
    shown = [side for fact in (claim, *theorem.hypotheses) for side in (fact.left, fact.right)]
    shown += [*signs.nonzero, *theorem.conditions, *(fact.gradient[0] for fact in theorem.hypotheses if fact.gradient)]
    letters = closure(signs.positive.union(signs.inverses, *(poly.letters() for poly in shown)))
    yield from (f"  {'from':<10} {_invertible(x.arguments[0])}" for x in sorted(signs.inverses))
    yield from (f"  {'from':<10} {poly} > 0" for poly in theorem.radicands())
    shapes = [
        f"{spelled(x)}: {'scalar' if x.is_scalar else f'{x.rows} x {x.cols}'}"
        + (f" {x.kind}" if x.kind is not Kind.GENERAL else "")
        for x in sorted(letters)
        if not x.is_ones and not (x.definition and x.definition.function in MEANINGS)
    ]
    if shapes:
        yield f"  {'for':<10} {', '.join(shapes)}"


def _stated(fact: Fact) -> str:
    if fact.order in (Order.SEMIDEFINITE, Order.DEFINITE):
        return f"{fact.poly} is positive {fact.order}"
    return f"{fact.left} {fact.order} {fact.right}"


def _invertible(poly: Poly) -> str:
    return f"{poly} != 0" if poly.is_scalar else f"{poly} is invertible"


def _legend(certificate: dict[str, Any]) -> Iterator[str]:
    """Without definitions, a file can only say in words what its letters stand for."""
    legend = None if "definitions" in certificate else certificate.get("legend")
    for name, meaning in legend.items() if isinstance(legend, dict) else ():
        yield f"  {'unchecked':<10} {_quoted(name)} stands for {_quoted(str(meaning))}"


def _quoted(name: str, length: int = 80) -> str:
    return '"' + " ".join(name[:length].replace('"', "'").split()) + '"'
