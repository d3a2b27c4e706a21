"""The section on the two independent checks: the derivation entry by entry, and a run of the solver."""

from __future__ import annotations

from collections.abc import Iterator, Mapping
from fractions import Fraction

from symsvd._checker.spaces import Space
from symsvd._documents.document import Aside, Block, Heading, Paragraph
from symsvd._documents.prose import Phrase, capitalised, clause, listed, say
from symsvd._search.counterexamples.counterexample import sizes_shown
from symsvd._sympy.checks import TOLERANCE, Comparison, NumericCheck
from symsvd._syntax.tree import Name, Number, Power, Relation


def check_section(check: NumericCheck, comparison: Comparison, with_digits: bool) -> Iterator[Block]:
    """Report both checks. That a check was not run is nothing for a paper, so it is an aside.

    The digits of rounding errors depend on the machine, so only a terminal's text is written `with_digits`.
    """
    if with_digits or not (check.skipped and comparison.skipped):
        yield Heading("Numeric check")
    compared = comparison_paragraph(comparison)
    yield Aside(compared.parts) if comparison.skipped else compared
    if check.skipped:
        yield Aside([f"No numeric check was run: {check.skipped}."])
        return
    opening = ["The solver was run on seeded random data", *clause(" with ", size_equations(check.sizes)), "."]
    if with_digits:
        yield say(opening)
        yield from _errors_with_digits(check)
    else:
        yield say(opening, _errors_against_their_bound(check))


def size_equations(sizes: Mapping[Space, int]) -> list[Relation]:
    """Write each size as an equation such as `N = 3`."""
    return [Relation(Name(name), Number(Fraction(size))) for name, size in sizes_shown(sizes).items()]


def comparison_paragraph(comparison: Comparison) -> Paragraph:
    """Say whether the derivation entry by entry agrees with the derivation for all sizes."""
    if comparison.skipped:
        return say(f"The derivation was not compared with one entry by entry: {comparison.skipped}.")
    sizes = clause(", with ", size_equations(comparison.sizes))
    opening = ["Derived entry by entry by SymPy alone", *sizes, ", the problem "]
    if comparison.passed:
        return say(opening, "has the same conditions and the same dual as it has for all sizes.")
    return say("FAILED. ", opening, f"disagrees with the derivation for all sizes: {comparison.disagreement}.")


def _errors_with_digits(check: NumericCheck) -> Iterator[Paragraph]:
    for measure, error in check.measures.items():
        yield say(f"  {capitalised(measure)}: {error:.1e}")
    verdict = "All are within" if check.passed else "FAILED: not all are within"
    yield say(f"{verdict} the relative tolerance, {TOLERANCE:g}.")


def _errors_against_their_bound(check: NumericCheck) -> Phrase:
    """Say which errors are below the tolerance, in words that suit a paper."""
    _, _, exponent = f"{TOLERANCE:e}".partition("e")
    bound = Power(Number(Fraction(10)), Fraction(exponent))
    errors = {measure.replace("numpy.linalg.svd", "NumPy's SVD"): error for measure, error in check.measures.items()}
    # An error that is not a number fails too.
    failed = [measure for measure, error in errors.items() if not error < TOLERANCE]
    if failed:
        return [" The check failed: in relative terms, ", *listed(failed), " exceeded ", bound, "."]
    return [" In relative terms, ", *listed(errors), " are below ", bound, "."]
