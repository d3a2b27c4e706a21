"""The commands `derive` and `export`, and the derivation that other commands start from."""

from __future__ import annotations

import json
import re
from argparse import Namespace
from pathlib import Path
from typing import TYPE_CHECKING, Any

from symsvd import _catalogue
from symsvd._cli.checksums import MARK, with_checksum
from symsvd._cli.loaded import file_and_key
from symsvd._cli.output import Inputs, Output, assignments, progress
from symsvd._errors import SymsvdError
from symsvd._reader.problem_file import read_problem

if TYPE_CHECKING:
    from symsvd._api.derivation import Derivation, Document
    from symsvd._api.engine import Engine

_ENDINGS = {
    ".txt": "text",
    ".tex": "latex",
    ".md": "markdown",
    ".html": "html",
    ".htm": "html",
    ".pdf": "pdf",
    ".json": "json",
}


def derived(problem: str, options: Namespace | None = None) -> Engine:
    """A faulty file is reported before SymPy is loaded. With `options`, it may be a paper."""
    if options and _catalogue.is_paper(problem):
        from symsvd._cli.papers import problem_file

        read = read_problem(problem, problem_file(problem, options))
    elif options and (options.declare or options.number not in (None, 1)):
        raise SymsvdError(f"--declare and --problem apply to a paper, and {problem} is a problem file")
    else:
        read = read_problem(*_catalogue.load(problem))
    from symsvd._api.engine import Engine

    return Engine(read)


def published(engine: Engine) -> Derivation:
    from symsvd._api.derivation import Derivation

    return Derivation(engine)


def run_derive(options: Namespace) -> int:
    ending = Path(options.output or "").suffix.lower()
    if not options.format and ending and ending not in _ENDINGS:
        raise SymsvdError(f"no format is known for {options.output}: add --format, or end it in {', '.join(_ENDINGS)}")
    form = options.format or _ENDINGS.get(ending) or ("latex" if options.fragment else "text")
    if options.fragment and form not in ("latex", "html"):
        raise SymsvdError("--fragment applies to latex and html")
    if form == "json" and (options.brief or options.sections or options.width):
        raise SymsvdError("--brief, --sections and --width apply to documents, and not to JSON")
    if options.exact and form == "json":
        raise SymsvdError("--exact writes a document, and has no JSON form")
    if options.exact and options.sizes:
        raise SymsvdError("--exact takes its sizes from its values: leave out --sizes")
    exact = assignments(options.exact or (), "--exact")
    output = Output(options.output, options.force)
    output.check(Inputs([options.problem], files=[file_and_key(value)[0] for value in exact.values()]))
    with progress("deriving"):
        engine = derived(options.problem, options)
        document: Document = published(engine)
        if options.exact:
            document = published(engine).worked(**_exact_inputs(exact))
        elif options.sizes:
            document = published(engine).at_sizes(**_sizes(options.sizes))
        content = _written(document, form, options)
    output.write(content if isinstance(content, bytes) else with_checksum(_marked(content, form, options, output)))
    return int(not (options.exact or options.sizes or (engine.is_as_stated and engine.checks_pass)))


def _marked(content: str, form: str, options: Namespace, output: Output) -> str:
    """Say who wrote a file whose format does not say so itself."""
    if output.path and form == "text":
        return f"{content}\n{MARK}\n"
    if output.path and form == "html" and options.fragment:
        return f"<!-- {MARK} -->\n{content}"
    return content


def _sizes(items: list[str]) -> dict[str, int]:
    sizes = assignments(items, "--sizes")
    if wrong := next((name for name, value in sizes.items() if not re.fullmatch("[0-9]{1,9}", value)), None):
        raise SymsvdError(f"--sizes {wrong}={sizes[wrong]}: a size is a whole number")
    return {name: int(value) for name, value in sizes.items()}


def _written(document: Document, form: str, options: Namespace) -> str | bytes:
    if form == "json":
        return json.dumps(getattr(document, form)(), indent=1) + "\n"
    layout = {name: getattr(options, name) for name in ("brief", "sections", "width")}
    if form == "latex":
        return document.latex(options.notation, options.fragment, options.prefix, **layout)
    if form == "html":
        return document.html(options.notation, options.fragment, **layout)
    content: str | bytes = getattr(document, form)(options.notation, **layout)
    return content


def _exact_inputs(exact: dict[str, str]) -> dict[str, Any]:
    from symsvd._cli.arrays import read_array
    from symsvd._cli.literals import literal

    return {
        name: read_array(value, name).values if _names_a_file(value) else literal(name, value)
        for name, value in exact.items()
    }


def _names_a_file(value: str) -> bool:
    """Tell a.csv, a.csv.bz2 and a.csv:1-2 from 0.5 and 1.e3."""
    ending = file_and_key(value)[0].suffix
    return re.fullmatch(r"\.[A-Za-z]+|\.[A-Za-z]{2}\w+", ending) is not None


def run_export(options: Namespace) -> int:
    output = Output(options.output, options.force)
    output.check(Inputs([options.problem]))
    output.write(with_checksum(published(derived(options.problem, options)).export(plain=options.plain)))
    return 0
