"""Puts a derivation's sections together."""

from __future__ import annotations

from collections.abc import Iterator
from fractions import Fraction

from symsvd._language.tree import Name, Number, Power, Relation
from symsvd._record import TOLERANCE, NumericCheck, Record
from symsvd._render import dual_sections
from symsvd._render.algorithm import algorithm_section
from symsvd._render.claim_sections import claims_section
from symsvd._render.document import Block, Document, Heading, listed, say
from symsvd._render.problem_sections import maps_section, problem_section
from symsvd._render.tex_math import tex_printer
from symsvd._render.writing import Writing


def derivation_document(record: Record, notation: str, check: NumericCheck | None, with_digits: bool) -> Document:
    writing, stationarity = Writing(record, notation), record.stationarity
    blocks = [*problem_section(writing), *maps_section(writing)]
    if stationarity:
        for section in (
            dual_sections.kkt_section,
            dual_sections.elimination_section,
            dual_sections.dual_section,
            dual_sections.models_section,
        ):
            blocks += section(writing, stationarity)
    blocks += claims_section(writing)
    if stationarity:
        blocks += algorithm_section(writing, stationarity.dual, tex_printer(writing.scope))
    if check:
        blocks += _check_section(check, with_digits)
    return Document(record.problem.title or ["Derivation"], blocks)


def _check_section(check: NumericCheck, with_digits: bool) -> Iterator[Block]:
    """Digits of rounding errors depend on the machine, so a document that is kept gives only their bound."""
    yield Heading("Numeric check")
    if check.skipped:
        yield say(f"No numeric check was run: {check.skipped}.")
        return
    sizes = listed(Relation(Name(name), Number(Fraction(size))) for name, size in check.sizes.items())
    opening = ["The solver was run on seeded random data", " with " if sizes else "", *sizes, "."]
    if with_digits:
        yield say(opening)
        yield from (say(f"  {name[0].upper()}{name[1:]}: {value:.1e}") for name, value in check.measures.items())
        yield say(
            "All are within" if check.passed else "FAILED: not all are within",
            f" the relative tolerance, {TOLERANCE:g}.",
        )
        return
    bound = Power(Number(Fraction(10)), Fraction(f"{TOLERANCE:e}".partition("e")[2]))
    failed = [name for name, value in check.measures.items() if not value < TOLERANCE]
    verdict = (
        [" The check failed: in relative terms, ", *listed(failed), " exceeded "]
        if failed
        else [" In relative terms, ", *listed(check.measures), " are below "]
    )
    yield say(opening, verdict, bound, ".")
