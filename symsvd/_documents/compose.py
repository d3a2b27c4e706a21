"""Puts a derivation's sections together."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Iterator, Mapping
from fractions import Fraction
from functools import partial

from symsvd._checker.spaces import Space
from symsvd._documents import dual_sections
from symsvd._documents.algorithm import algorithm_section
from symsvd._documents.brief import dual_in_brief, models_in_brief, names_in_the_dual
from symsvd._documents.claim_sections import claims_section
from symsvd._documents.condition_sections import kkt_section
from symsvd._documents.document import (
    Aside,
    Block,
    Document,
    Heading,
    Inline,
    Paragraph,
    joined_paragraphs,
    listed,
    say,
)
from symsvd._documents.model_sections import models_section
from symsvd._documents.options import Options, Section
from symsvd._documents.problem_sections import maps_section, problem_section
from symsvd._documents.writing import Report, Writing
from symsvd._errors import SymsvdError
from symsvd._search.counterexamples.counterexample import sizes_shown
from symsvd._sympy.checks import TOLERANCE, Comparison, NumericCheck
from symsvd._syntax.tree import Name, Number, Power, Relation


def derivation_document(report: Report, options: Options, with_digits: bool) -> Document:
    writing = Writing(report.record, options.notation, options)
    sections, blocks = _sections(writing, report, with_digits), list[Block]()
    wanted = [section for section in sections if options.has(section)]
    # A section that is left out still gives what later ones cite.
    for section in list(sections)[: list(sections).index(wanted[-1]) + 1] if wanted else ():
        writing.is_left_out = section not in wanted
        if section in wanted or not (options.brief and section is Section.ELIMINATION):
            written = list(sections[section]())
            if (
                section is Section.DUAL
                and not (options.brief or Section.ELIMINATION in wanted)
                and report.record.stationarity
            ):
                written[1:1] = names_in_the_dual(writing, report.record.stationarity)
            blocks += written if section in wanted else []
    if not blocks:
        raise SymsvdError(f"this derivation has nothing under {' or '.join(options.sections or ['these sections'])}")
    if options.brief:
        blocks = joined_paragraphs(block for block in blocks if not isinstance(block, Heading))
    return Document(report.record.problem.title or ["Derivation"], blocks, writing.aliases)


def _sections(writing: Writing, report: Report, with_digits: bool) -> dict[Section, Callable[[], Iterable[Block]]]:
    """Those that the problem has, in order."""
    known, optimality, is_brief = report.record.stationarity, report.optimality, writing.options.brief
    sections: dict[Section, Callable[[], Iterable[Block]]] = {
        Section.PROBLEM: partial(problem_section, writing, report.findings),
        Section.MAPS: partial(maps_section, writing, report.findings),
    }
    if known:
        sections |= {
            Section.CONDITIONS: partial(kkt_section, writing, known),
            Section.ELIMINATION: partial(dual_sections.elimination_section, writing, known),
            Section.DUAL: partial(
                dual_in_brief if is_brief else dual_sections.dual_section, writing, known, optimality
            ),
            Section.MODEL: partial(models_in_brief if is_brief else models_section, writing, known),
        }
    sections[Section.RESULTS] = partial(claims_section, writing, report.findings, optimality, report.chains)
    if known:
        sections[Section.ALGORITHM] = partial(algorithm_section, writing, known, report.recipe, optimality)
    if report.numeric_check and report.comparison:
        sections[Section.CHECK] = partial(_check_section, report.numeric_check, report.comparison, with_digits)
    return sections


def _check_section(check: NumericCheck, comparison: Comparison, with_digits: bool) -> Iterator[Block]:
    """That a check was not run is nothing for a paper."""
    parts = [
        ([comparison_paragraph(comparison)], comparison.skipped),
        (list(_numeric_paragraphs(check, with_digits)), check.skipped),
    ]
    if with_digits or not (check.skipped and comparison.skipped):
        yield Heading("Numeric check")
    yield from (Aside(own.parts) if skipped else own for paragraphs, skipped in parts for own in paragraphs)


def sizes_listed(sizes: Mapping[Space, int]) -> list[Inline]:
    return listed(Relation(Name(name), Number(Fraction(size))) for name, size in sizes_shown(sizes).items())


def comparison_paragraph(comparison: Comparison) -> Paragraph:
    if comparison.skipped:
        return say(f"The derivation was not compared with one entry by entry: {comparison.skipped}.")
    sizes = sizes_listed(comparison.sizes)
    opening = ["Derived entry by entry by SymPy alone", *([", with ", *sizes] if sizes else []), ", the problem "]
    if comparison.passed:
        return say(opening, "has the same conditions and the same dual as it has for all sizes.")
    return say("FAILED. ", opening, f"disagrees with the derivation for all sizes: {comparison.disagreement}.")


def _numeric_paragraphs(check: NumericCheck, with_digits: bool) -> Iterator[Paragraph]:
    """Digits of rounding errors depend on the machine, so a document that is kept gives only their bound."""
    if check.skipped:
        yield say(f"No numeric check was run: {check.skipped}.")
        return
    sizes = sizes_listed(check.sizes)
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
    in_words = [own.replace("numpy.linalg.svd", "NumPy's SVD") if isinstance(own, str) else own for own in verdict]
    yield say(opening, in_words, bound, ".")
