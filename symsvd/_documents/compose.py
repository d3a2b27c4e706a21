"""Puts the sections of a derivation together into one document."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Iterator
from functools import partial

from symsvd._documents.document import Block, Document, Heading
from symsvd._documents.options import Options, Section
from symsvd._documents.prose import joined_paragraphs
from symsvd._documents.sections.algorithm import algorithm_section
from symsvd._documents.sections.brief import dual_in_brief, models_in_brief, names_in_the_dual
from symsvd._documents.sections.checks import check_section
from symsvd._documents.sections.conditions import kkt_section
from symsvd._documents.sections.dual import dual_section
from symsvd._documents.sections.elimination import elimination_section
from symsvd._documents.sections.maps import maps_section
from symsvd._documents.sections.models import models_section
from symsvd._documents.sections.problem import problem_section
from symsvd._documents.sections.results import results_section
from symsvd._documents.writing import Report, Writing
from symsvd._errors import SymsvdError
from symsvd._judge.findings import Optimality
from symsvd._record import Stationarity

_SectionWriters = dict[Section, Callable[[], Iterable[Block]]]


def derivation_document(report: Report, options: Options, with_digits: bool) -> Document:
    """Compose the sections that the options ask for. `with_digits` adds the numeric check's rounding errors."""
    writing = Writing(report.record, options.notation, options)
    blocks = list(_wanted_blocks(writing, _section_writers(writing, report, with_digits)))
    if not blocks:
        asked_for = " or ".join(options.sections or ["these sections"])
        raise SymsvdError(f"this derivation has nothing under {asked_for}")
    if options.brief:
        blocks = joined_paragraphs(block for block in blocks if not isinstance(block, Heading))
    return Document(report.record.problem.title or ["Derivation"], blocks, writing.numbering.aliases)


def _section_writers(writing: Writing, report: Report, with_digits: bool) -> _SectionWriters:
    """List the sections that the problem has, in order, each with the function that writes it."""
    stationarity = report.record.stationarity
    writers: _SectionWriters = {
        Section.PROBLEM: partial(problem_section, writing, report.findings),
        Section.MAPS: partial(maps_section, writing, report.findings),
    }
    if stationarity:
        write_models = models_in_brief if writing.options.brief else models_section
        writers[Section.CONDITIONS] = partial(kkt_section, writing, stationarity)
        writers[Section.ELIMINATION] = partial(elimination_section, writing, stationarity)
        writers[Section.DUAL] = partial(_dual, writing, stationarity, report.optimality)
        writers[Section.MODEL] = partial(write_models, writing, stationarity)
    writers[Section.RESULTS] = partial(results_section, writing, report.findings, report.optimality, report.chains)
    if stationarity:
        writers[Section.ALGORITHM] = partial(algorithm_section, writing, stationarity, report.recipe, report.optimality)
    if report.numeric_check and report.comparison:
        writers[Section.CHECK] = partial(check_section, report.numeric_check, report.comparison, with_digits)
    return writers


def _wanted_blocks(writing: Writing, writers: _SectionWriters) -> Iterator[Block]:
    """Yield the blocks of the wanted sections.

    An earlier section that is not wanted is still written, and then dropped, since later sections cite its equations.
    The exception is the elimination, on which nothing in the brief form rests.
    """
    options = writing.options
    still_wanted = {section for section in writers if options.wants(section)}
    for section, write in writers.items():
        if not still_wanted:
            return
        is_wanted = section in still_wanted
        if options.brief and section is Section.ELIMINATION and not is_wanted:
            continue
        writing.numbering.is_printing = is_wanted
        blocks = list(write())
        if is_wanted:
            still_wanted.remove(section)
            yield from blocks


def _dual(writing: Writing, stationarity: Stationarity, optimality: Optimality) -> list[Block]:
    """Write the dual's section. If the elimination is not there to define the dual's names, define them here."""
    if writing.options.brief:
        return list(dual_in_brief(writing, stationarity, optimality))
    heading, *body = dual_section(writing, stationarity, optimality)
    if writing.options.wants(Section.ELIMINATION):
        return [heading, *body]
    return [heading, *names_in_the_dual(writing, stationarity), *body]
