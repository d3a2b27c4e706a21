"""The commands `derive` and `export`, and the derivation that other commands start from."""

from __future__ import annotations

import json
import re
from argparse import Namespace
from pathlib import Path
from typing import TYPE_CHECKING, Any

from symsvd import _catalogue
from symsvd._cli.output import assignments, emit, progress, protect
from symsvd._errors import SymsvdError
from symsvd._model.reader import read_problem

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
    protect([options.output], [options.problem])
    with progress("deriving"):
        engine = derived(options.problem, options)
        document: Document = published(engine)
        if options.exact:
            document = published(engine).worked(**_exact_inputs(options.exact))
        elif options.sizes:
            document = published(engine).at_sizes(**_sizes(options.sizes))
        content = _written(document, form, options)
    emit(content, options.output)
    return int(not (options.exact or options.sizes or (engine.is_as_stated and engine.checks_pass)))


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


def _exact_inputs(items: list[str]) -> dict[str, Any]:
    from symsvd._cli.arrays import read_array
    from symsvd._cli.literals import literal

    values = assignments(items, "--exact")
    return {
        name: read_array(value, name).values if Path(value).suffix[1:].isalpha() else literal(name, value)
        for name, value in values.items()
    }


def run_export(options: Namespace) -> int:
    protect([options.output], [options.problem])
    emit(published(derived(options.problem, options)).export(plain=options.plain), options.output)
    return 0
