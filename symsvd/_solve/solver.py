"""The solver that users call, and the solutions that it returns."""

from __future__ import annotations

import inspect
import keyword
from typing import Any

from symsvd._language.printer import text
from symsvd._language.raising import Raising
from symsvd._record import Record
from symsvd._solve.generate import Generator
from symsvd._solve.lambdify import RUNTIME

_FORMS = {
    "scalar": "a number",
    "vector": "a 1-D array of length {length}",
    "diagonal": "a 1-D array of length {rows}",
    "matrix": "an array, {rows} x {cols}",
    "symmetric": "a symmetric array, {rows} x {cols}",
    "rows": "an array, {rows} x {cols}, with a row for each point",
    "points": "{rows} points as rows, for a kernel function",
}


def imports(generator: Generator) -> dict[str, tuple[str, ...]]:
    """What generated code needs, by module."""
    if generator.is_eigenproblem:
        return {**RUNTIME, "symsvd._runtime.run_eigen": ("run_eigen",)}
    return {**RUNTIME, "symsvd._runtime.run_linear": ("probed", "run_linear")}


def compiled(generator: Generator) -> dict[str, Any]:
    """The names that the generated source defines."""
    header = "".join(f"from {module} import {', '.join(names)}\n" for module, names in imports(generator).items())
    namespace: dict[str, Any] = {}
    exec(compile(header + generator.source, "<derived solver>", "exec"), namespace)
    return namespace


def parameter_names(generator: Generator) -> list[str]:
    names = [name for name, known in generator.known.items() if "#" not in name and known.form != "size"]
    options = (["kernel"] if generator.kernels else []) + (["rank", "nystrom"] if generator.is_eigenproblem else [])
    return [name + "_" * keyword.iskeyword(name) for name in names] + options


def signature(generator: Generator) -> inspect.Signature:
    names = parameter_names(generator)
    return inspect.Signature([inspect.Parameter(name, inspect.Parameter.KEYWORD_ONLY, default=None) for name in names])


def description(record: Record, generator: Generator) -> str:
    """The solver's docstring: what it solves, takes and returns."""
    assert record.stationarity
    problem = record.problem
    dual = record.stationarity.dual
    raising = Raising(record.problem.lowering)
    title = problem.plain_title or "A derived solver"

    def equations(derived: Any) -> list[str]:
        return ["    " + text(raising.equation(e.left, e.right, "matrix", e.collect)) for e in derived]

    lines = [title.rstrip(".") + ".", "", "It solves", *equations(dual.equations)]
    definitions = [f"    {d.letter.name} = {text(raising.matrix(d.value))}" for d in record.definitions]
    if definitions:
        lines += ["where", *definitions]
    if dual.way_back:
        lines += ["and then takes", *equations(dual.way_back.values())]
    lines += ["", "Arguments, by keyword. A kernel matrix comes as it is, from features, or from points and a kernel:"]
    for name, known in generator.known.items():
        if "#" not in name and known.form != "size":
            length = known.cols if known.rows == "1" else known.rows
            lines.append(f"    {name}: " + _FORMS[known.form].format(rows=known.rows, cols=known.cols, length=length))
    if generator.kernels:
        lines.append("    kernel: a function k(X, Z), or a mapping from kernel names to such functions")
    if dual.spectral:
        lines += ["    rank: how many solutions, largest eigenvalue first; all by default"]
        lines += ["    nystrom: approximate from this many sampled points; exact by default"]
    models = ", ".join(model.name for model in problem.models)
    lines += ["", "It returns a mapping from the names of the unknowns to their values, with `residual` and `method`."]
    if models:
        lines.append(f"Its `evaluate` gives the models at new points: {models}.")
    return "\n".join(lines) + "\n"
