"""The commands `derive`, `check` and `export`."""

from __future__ import annotations

import json
from argparse import Namespace
from pathlib import Path
from typing import TYPE_CHECKING, Any

from symsvd import _catalogue
from symsvd._checker import storage
from symsvd._cli.output import assignments, emit, progress, protect
from symsvd._errors import SymsvdError
from symsvd._language.reader import read_problem

if TYPE_CHECKING:
    from symsvd._api import Derivation, Document

_ENDINGS = {
    ".txt": "text",
    ".tex": "latex",
    ".md": "markdown",
    ".html": "html",
    ".htm": "html",
    ".pdf": "pdf",
    ".json": "json",
}


def derived(problem: str) -> Derivation:
    """A faulty file is reported before SymPy is loaded."""
    read = read_problem(*_catalogue.load(problem))
    from symsvd._api import Derivation

    return Derivation(read)


def status(derivation: Derivation) -> int:
    return int(not all(judgement.is_as_stated for judgement in derivation._record.judgements))


def run_derive(options: Namespace) -> int:
    ending = Path(options.output or "").suffix.lower()
    if not options.format and ending and ending not in _ENDINGS:
        raise SymsvdError(f"no format is known for {options.output}: add --format, or end it in {', '.join(_ENDINGS)}")
    form = options.format or _ENDINGS.get(ending) or ("latex" if options.fragment else "text")
    if options.fragment and form not in ("latex", "html"):
        raise SymsvdError("--fragment applies to latex and html")
    if options.exact and form == "json":
        raise SymsvdError("--exact writes a document, and has no JSON form")
    protect([options.output], [options.problem])
    with progress("deriving"):
        derivation = derived(options.problem)
        document = derivation.worked(**_exact_inputs(options.exact)) if options.exact else derivation
        content = (
            json.dumps(derivation.json(), indent=1) + "\n" if form == "json" else _written(document, form, options)
        )
    emit(content, options.output)
    if options.exact:
        return 0
    return status(derivation) or int(not (derivation._numeric_check is None or derivation._numeric_check.passed))


def _written(document: Document, form: str, options: Namespace) -> str | bytes:
    if form == "latex":
        return document.latex(options.notation, options.fragment, options.prefix)
    if form == "html":
        return document.html(options.notation, options.fragment)
    content: str | bytes = getattr(document, form)(options.notation)
    return content


def _exact_inputs(items: list[str]) -> dict[str, Any]:
    from symsvd._cli.arrays import read_array
    from symsvd._cli.literals import literal

    values = assignments(items, "--exact")
    return {
        name: read_array(value, name).values if Path(value).suffix[1:].isalpha() else literal(name, value)
        for name, value in values.items()
    }


def run_check(options: Namespace) -> int:
    protect([options.certificates], options.problems)
    with progress("checking"):
        derivations = [(problem, derived(problem)) for problem in options.problems]
        worst = max(status(derivation) for _, derivation in derivations)
    from symsvd._render.summary import Summary
    from symsvd._render.verdict_lines import record_lines

    summaries = [(problem, Summary(derivation._record)) for problem, derivation in derivations]
    if options.certificates:
        emit(storage.dumps(pair for _, summary in summaries for pair in summary.theorems()), options.certificates)
    if options.json:
        found = [{"problem": problem, **summary.verdicts()} for problem, summary in summaries]
        print(json.dumps(found if found[1:] else found[0], indent=1))
        return worst
    for problem, derivation in derivations:
        lines = list(record_lines(derivation._record)) or ["The file has no claims."]
        print("\n".join([problem, *("  " + line for line in lines)] if summaries[1:] else lines))
    return worst


def run_export(options: Namespace) -> int:
    protect([options.output], [options.problem])
    emit(derived(options.problem).export(), options.output)
    return 0
