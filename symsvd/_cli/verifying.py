"""The command `verify`, which checks saved certificates again. It uses the checker and nothing else."""

from __future__ import annotations

from argparse import Namespace
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from symsvd import _limits
from symsvd._checker import json_reader
from symsvd._checker.algebra import Poly
from symsvd._checker.certificate import Rejected, Theorem
from symsvd._checker.definitions import MEANINGS, closure
from symsvd._checker.facts import Fact
from symsvd._checker.letters import Kind, Letter, spelled
from symsvd._checker.order import Order
from symsvd._cli.exit_status import ExitStatus
from symsvd._errors import SymsvdError, printable
from symsvd._files import read_bytes

# How much of a file's words is quoted.
_LONGEST_NAME = 80
_LONGEST_REASON = 300


def run_verify(options: Namespace) -> ExitStatus:
    """Print what each certificate proves. Fail if one is rejected, or if there are none."""
    try:
        certificates = json_reader.certificates(read_bytes(Path(options.file), _limits.CERTIFICATE_BYTES))
    except Rejected as error:
        raise SymsvdError(f"{options.file}: {printable(str(error))}") from None
    accepted_count = 0
    for number, certificate in enumerate(certificates, 1):
        try:
            theorem = json_reader.check_saved(certificate)
            lines = [*_theorem_lines(theorem), *_legend_lines(certificate)]
            accepted_count += 1
        except Rejected as error:
            lines = [f"REJECTED     certificate {number}: {_quoted(str(error), _LONGEST_REASON)}"]
        print("\n".join(map(printable, lines)))
    print(f"{accepted_count} of {len(certificates)} certificates accepted.")
    return ExitStatus.OK if certificates and accepted_count == len(certificates) else ExitStatus.FAILED


def _theorem_lines(theorem: Theorem) -> Iterator[str]:
    """Yield the claim and everything that it rests on. Names are the file's words, so they come last and in quotes."""
    verdict = "conditional" if theorem.is_conditional else "proved"
    yield f"{verdict:<12} {_statement_of(theorem.claim)}   {_quoted(theorem.claim.name)}"
    yield from _hypothesis_lines(theorem)
    yield from _side_condition_lines(theorem)
    shapes = [_shape_of(letter) for letter in _letters_to_declare(theorem)]
    if shapes:
        yield _indented("for", ", ".join(shapes))


def _hypothesis_lines(theorem: Theorem) -> Iterator[str]:
    for fact in theorem.hypotheses:
        if fact.gradient:
            _, variable = fact.gradient
            origin = f"the gradient of L in {variable.name}"
        else:
            origin = _quoted(fact.name)
        keyword = "if" if fact.extra else "from"
        yield _indented(keyword, f"{_statement_of(fact)}   {origin}")
    for lagrangian in _lagrangians_in(theorem):
        yield _indented("where", f"L = {lagrangian}")


def _side_condition_lines(theorem: Theorem) -> Iterator[str]:
    """Yield a line for each quantity that the proof takes to be positive, nonzero or invertible."""
    signs = theorem.signs
    for letter in sorted(signs.positive):
        yield _indented("from", f"{spelled(letter)} > 0")
    for poly in signs.nonzero:
        yield _indented("from", f"{poly} != 0")
    for poly in theorem.conditions:
        yield _indented("if", _invertibility_of(poly))
    for inverse in sorted(signs.inverses):
        yield _indented("from", _invertibility_of(inverse.arguments[0]))
    for radicand in theorem.radicands():
        yield _indented("from", f"{radicand} > 0")


def _lagrangians_in(theorem: Theorem) -> list[Poly]:
    """List, once each, the Lagrangians whose gradients are hypotheses."""
    gradients = [fact.gradient for fact in theorem.hypotheses if fact.gradient]
    return list(dict.fromkeys(lagrangian for lagrangian, _ in gradients))


def _letters_to_declare(theorem: Theorem) -> list[Letter]:
    """List the letters in the printed lines and in their definitions, except those whose meaning the checker knows."""
    signs = theorem.signs
    printed = [*signs.nonzero, *theorem.conditions, *_lagrangians_in(theorem)]
    for fact in (theorem.claim, *theorem.hypotheses):
        printed += [fact.left, fact.right]
    letters = signs.positive.union(signs.inverses, *(poly.letters() for poly in printed))
    return [letter for letter in sorted(closure(letters)) if not _has_fixed_meaning(letter)]


def _has_fixed_meaning(letter: Letter) -> bool:
    return letter.is_ones or (letter.definition is not None and letter.definition.function in MEANINGS)


def _shape_of(letter: Letter) -> str:
    shape = "scalar" if letter.is_scalar else f"{letter.rows} x {letter.cols}"
    if letter.kind is not Kind.GENERAL:
        shape += f" {letter.kind}"
    return f"{spelled(letter)}: {shape}"


def _statement_of(fact: Fact) -> str:
    if fact.order in (Order.SEMIDEFINITE, Order.DEFINITE):
        return f"{fact.poly} is positive {fact.order}"
    return f"{fact.left} {fact.order} {fact.right}"


def _invertibility_of(poly: Poly) -> str:
    return f"{poly} != 0" if poly.is_scalar else f"{poly} is invertible"


def _legend_lines(certificate: dict[str, Any]) -> Iterator[str]:
    """Yield what a certificate without definitions says, in words that nothing checks, that its letters stand for."""
    legend = certificate.get("legend")
    if "definitions" in certificate or not isinstance(legend, dict):
        return
    for name, meaning in legend.items():
        yield _indented("unchecked", f"{_quoted(name)} stands for {_quoted(str(meaning))}")


def _indented(keyword: str, text: str) -> str:
    return f"  {keyword:<10} {text}"


def _quoted(text: str, length: int = _LONGEST_NAME) -> str:
    """Put a file's words in quotes, on one line and with no quote inside, so that they cannot pass for a verdict."""
    words = text[:length].replace('"', "'").split()
    return '"' + " ".join(words) + '"'
