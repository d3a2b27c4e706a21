"""A solver as one module that needs only NumPy and SciPy."""

from __future__ import annotations

import ast
from importlib.util import find_spec
from pathlib import Path

from symsvd._record import Record
from symsvd._solve.generate import Generator
from symsvd._solve.solver import description, imports, parameter_names

_ERROR = 'class SolverError(ValueError):\n    """The input is unusable, or the problem has no solution for it."""\n'
_NOTE = "Written by `symsvd export`. The problem's own formulas come first, and general routines after."
_RULE = "# " + "-" * 100 + "\n"


def module_source(record: Record) -> str:
    generator = Generator(record)
    bodies: dict[str, str] = {}
    outside: set[str] = set()
    for module in imports(generator):
        _collect(module, bodies, outside)
    names = parameter_names(generator)
    parameters = ["*", *(f"{name}=None" for name in names), "**sizes"] if names else ["**sizes"]
    passed = ", ".join(f"{name!r}: {name}" for name in names)
    solve = (
        f"def solve({', '.join(parameters)}):\n"
        f'    """Solves the problem; the module\'s docstring lists the arguments."""\n'
        f"    return _solve({{{passed}}} | sizes)\n"
    )
    formulas, plan = generator.source.split("PLAN = ")
    driver = f"def _solve(inputs):\n    return {generator.runner}(PLAN, inputs)\n"
    escaped = description(record, generator).replace("\\", "\\\\").replace('"', '\\"')
    parts = [
        f'"""{escaped}\n{_NOTE}\n"""\n',
        "from __future__ import annotations\n\n"
        + "\n".join(sorted(outside, key=lambda line: (line[0] == "f", line)))
        + "\n",
        solve,
        formulas.rstrip() + "\n",
        f"{_RULE}# General routines, the same for every problem.\n{_RULE}",
        _ERROR,
        *bodies.values(),
        f"{_RULE}# The plan, which ties the formulas to the routines.\n{_RULE}",
        f"PLAN = {plan}",
        driver,
    ]
    return "\n\n".join(parts)


def _collect(module: str, bodies: dict[str, str], outside: set[str]) -> None:
    """Adds the module's code after that of the modules it imports, and notes what else it imports."""
    if module in bodies or module == "symsvd._errors":
        return
    spec = find_spec(module)
    assert spec and spec.origin
    source = Path(spec.origin).read_text(encoding="utf-8")
    parsed = ast.parse(source)
    statements = [node for node in parsed.body if isinstance(node, ast.Import | ast.ImportFrom)]
    for node in statements:
        origin = getattr(node, "module", "")
        if origin.startswith("symsvd"):
            _collect(origin, bodies, outside)
        elif origin != "__future__":
            outside.update(f"from {origin} import {a.name}" if origin else ast.unparse(node) for a in node.names)
    lines = [line for line in source.splitlines()[statements[-1].end_lineno :] if not line.startswith("__all__")]
    heading = (ast.get_docstring(parsed) or "").splitlines()[0]
    bodies[module] = f"# {heading}\n\n" + "\n".join(lines).strip() + "\n"
