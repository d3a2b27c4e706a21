"""The commands `derive`, which writes a derivation as a document, and `export`, which writes its solver."""

from __future__ import annotations

import json
import re
from argparse import Namespace
from typing import TYPE_CHECKING, Any

from symsvd._cli.assignments import parse_assignments, parse_literal
from symsvd._cli.checksums import MARK, with_checksum
from symsvd._cli.document_formats import FORMAT_BY_ENDING, DocumentFormat
from symsvd._cli.exit_status import ExitStatus
from symsvd._cli.loaded import split_file_argument
from symsvd._cli.output import InputFiles, Output, ending_of
from symsvd._cli.problems import load_engine
from symsvd._cli.progress import progress
from symsvd._errors import SymsvdError

if TYPE_CHECKING:
    from symsvd._api.derivation import Derivation
    from symsvd._api.documents import Document
    from symsvd._api.engine import Engine

_SIZE = re.compile("[0-9]{1,9}")
_FILE_ENDING = re.compile(r"\.[A-Za-z]+|\.[A-Za-z]{2}\w+")


def run_derive(options: Namespace) -> ExitStatus:
    """Write the derivation. Without --exact or --sizes, fail if a claim is not as stated or a check does not pass."""
    document_format = _choose_format(options)
    _refuse_conflicting_options(options, document_format)
    exact_values = parse_assignments(options.exact or (), "--exact")
    data_files = [split_file_argument(value).path for value in exact_values.values()]
    output = Output(options.output, options.force)
    output.check(InputFiles([options.problem], files=data_files))

    with progress("deriving"):
        engine = load_engine(options.problem, options)
        content = _derivation_content(_derivation_of(engine), exact_values, document_format, options)
    if isinstance(content, str):
        if output.path:
            content = _with_mark(content, document_format, options.fragment)
        content = with_checksum(content)
    output.write(content)

    if options.exact or options.sizes:
        return ExitStatus.OK
    return ExitStatus.OK if engine.is_as_stated and engine.checks_pass else ExitStatus.FAILED


def run_export(options: Namespace) -> ExitStatus:
    """Write the problem's solver as a Python module."""
    output = Output(options.output, options.force)
    output.check(InputFiles([options.problem]))
    derivation = _derivation_of(load_engine(options.problem, options))
    output.write(with_checksum(derivation.export(plain=options.plain)))
    return ExitStatus.OK


def _derivation_of(engine: Engine) -> Derivation:
    # Imported only now, so that a faulty file is reported before SymPy is loaded.
    from symsvd._api.derivation import Derivation

    return Derivation(engine)


def _choose_format(options: Namespace) -> DocumentFormat:
    """Take the format from --format, or else from the output's ending."""
    if options.format:
        return DocumentFormat(options.format)
    ending = ending_of(options.output)
    if not ending:
        return DocumentFormat.LATEX if options.fragment else DocumentFormat.TEXT
    if ending not in FORMAT_BY_ENDING:
        known_endings = ", ".join(FORMAT_BY_ENDING)
        raise SymsvdError(f"no format is known for {options.output}: add --format, or end it in {known_endings}")
    return FORMAT_BY_ENDING[ending]


def _refuse_conflicting_options(options: Namespace, document_format: DocumentFormat) -> None:
    is_json = document_format is DocumentFormat.JSON
    if options.fragment and document_format not in (DocumentFormat.LATEX, DocumentFormat.HTML):
        raise SymsvdError("--fragment applies to latex and html")
    if is_json and (options.brief or options.sections or options.width):
        raise SymsvdError("--brief, --sections and --width apply to documents, and not to JSON")
    if is_json and options.exact:
        raise SymsvdError("--exact writes a document, and has no JSON form")
    if options.exact and options.sizes:
        raise SymsvdError("--exact takes its sizes from its values: leave out --sizes")


def _derivation_content(
    derivation: Derivation, exact_values: dict[str, str], document_format: DocumentFormat, options: Namespace
) -> str | bytes:
    """Write the derivation worked on exact values, or at the given sizes, or else in general."""
    if exact_values:
        worked_example = derivation.worked(**_read_exact_inputs(exact_values))
        return _render(worked_example, document_format, options)
    document = derivation.at_sizes(**_parse_sizes(options.sizes)) if options.sizes else derivation
    if document_format is DocumentFormat.JSON:
        return json.dumps(document.json(), indent=1) + "\n"
    return _render(document, document_format, options)


def _render(document: Document, document_format: DocumentFormat, options: Namespace) -> str | bytes:
    """Write a document in any format but JSON."""
    layout = {"brief": options.brief, "sections": options.sections, "width": options.width}
    match document_format:
        case DocumentFormat.LATEX:
            return document.latex(options.notation, options.fragment, options.prefix, **layout)
        case DocumentFormat.HTML:
            return document.html(options.notation, options.fragment, **layout)
        case DocumentFormat.MARKDOWN:
            return document.markdown(options.notation, **layout)
        case DocumentFormat.PDF:
            return document.pdf(options.notation, **layout)
        case _:
            return document.text(options.notation, **layout)


def _with_mark(content: str, document_format: DocumentFormat, is_fragment: bool) -> str:
    """Say who wrote a file whose format does not say so itself."""
    if document_format is DocumentFormat.TEXT:
        return f"{content}\n{MARK}\n"
    if document_format is DocumentFormat.HTML and is_fragment:
        return f"<!-- {MARK} -->\n{content}"
    return content


def _parse_sizes(arguments: list[str]) -> dict[str, int]:
    sizes = {}
    for name, value in parse_assignments(arguments, "--sizes").items():
        if not _SIZE.fullmatch(value):
            raise SymsvdError(f"--sizes {name}={value}: a size is a whole number")
        sizes[name] = int(value)
    return sizes


def _read_exact_inputs(exact_values: dict[str, str]) -> dict[str, Any]:
    """Read each value of --exact: from the file that it names, or as it was typed."""
    # This loads NumPy, which a faulty command should not wait for.
    from symsvd._cli.arrays import read_array

    inputs = {}
    for name, value in exact_values.items():
        inputs[name] = read_array(value, name).values if _names_a_file(value) else parse_literal(name, value)
    return inputs


def _names_a_file(value: str) -> bool:
    """Tell a.csv, a.csv.bz2 and a.csv:1-2 from 0.5 and 1.e3."""
    ending = split_file_argument(value).path.suffix
    return _FILE_ENDING.fullmatch(ending) is not None
