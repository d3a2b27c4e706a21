"""A solver as one module that needs only NumPy and SciPy."""

from __future__ import annotations

import ast
import re
from enum import Enum
from importlib.util import find_spec
from pathlib import Path
from typing import Any

from symsvd import kernels
from symsvd._checker.names import Variant
from symsvd._checker.spaces import Space
from symsvd._codegen.export.pruning import pruned
from symsvd._codegen.solver.interface import as_docstring, description, parameter_names
from symsvd._codegen.solver.lambdify import source_of_formula
from symsvd._codegen.solver.printer import RUNTIME
from symsvd._codegen.solver.run import runner_name
from symsvd._numeric.runtime.plan import Formula, Plan
from symsvd._record import DualKind, Pencil, Record

_ERROR = 'class SolverError(ValueError):\n    """The input is unusable, or the problem has no solution for it."""\n'
_MEMORY = 'def free_memory():\n    """Not known here: set SYMSVD_MEMORY_GIB."""\n    return math.inf\n'
# What an exported module has in place of these modules.
_STAND_INS = {"symsvd._errors": _ERROR, "symsvd._numeric.free_memory": _MEMORY}
_NOTE = "Written by `symsvd export`. The problem's own formulas come first, and general routines after."
_INTERFACE = ("solve", "SolverError", "as_kernel", ".evaluate", ".clusters")
_RULE = "# " + "-" * 100 + "\n"


def module_source(record: Record, plan: Plan) -> str:
    runner = runner_name(plan)
    bodies = dict(_STAND_INS)
    outside: set[str] = set()
    for module in (*RUNTIME, "symsvd._numeric.runtime.result", f"symsvd._numeric.runtime.{runner}"):
        _collect(module, bodies, outside)
    names = parameter_names(plan)
    parameters = ["*", *(f"{name}=None" for name in names), "**_sizes"] if names else ["**_sizes"]
    passed = ", ".join(f"{name!r}: {name}" for name in names)
    solve = (
        f"def solve({', '.join(parameters)}):\n"
        f'    """Solves the problem; the module\'s docstring lists the arguments."""\n'
        f"    return _solve({{{passed}}} | _sizes)\n"
    )
    formulas: list[str] = []
    fields = "".join(f"    {name}={_written(value, formulas)},\n" for name, value in plan._asdict().items())
    driver = f"def _solve(inputs):\n    return Result(PLAN, run_families({runner}, PLAN, inputs))\n"
    parts = [
        as_docstring(f"{description(record, plan)}\n{_NOTE}\n") + "\n",
        "from __future__ import annotations\n\n"
        + "\n".join(sorted(outside, key=lambda line: (line[0] == "f", line)))
        + "\n",
        solve,
        *formulas,
        f"{_RULE}# General routines, as far as this problem can reach them.\n{_RULE}",
        *bodies.values(),
        f"{_RULE}# The plan, which ties the formulas to the routines.\n{_RULE}",
        f"PLAN = Plan(\n{fields})\n",
        driver,
    ]
    source = "\n\n".join(parts)
    if plan.eigenvalue and not plan.families:
        source, count = re.subn(r"(?m)^(_ROUTES = )\([^)]*\)", rf"\1({_routes(record, plan)})", source)
        assert count == 1
    return pruned(source, [*_INTERFACE, *kernels.__all__], _facts(plan))


def _routes(record: Record, plan: Plan) -> str:
    """Those that the dual's structure allows."""
    assert record.stationarity
    dual = record.stationarity.solvable_dual
    if isinstance(dual, Pencil) and dual.kind is DualKind.SVD and dual.blocks and dual.blocks.is_standard:
        return "singular_route,"
    if len(plan.unknowns) == 1:
        return "gram_route, scatter_route, symmetric_route, general_route"
    return "singular_route, symmetric_route, cyclic_gram_route, cyclic_route, general_route"


def _facts(plan: Plan) -> dict[str, bool]:
    """What is true of the plan throughout a run. One with families is written out, and then has none."""
    facts = {
        f"plan.{own}": bool(getattr(plan, own)) for own in ("eigenvalue", "program", "clustering", "has_exclusions")
    }
    for own in ("orthonormal", "may_be_zero", "normalisations", "biases", "gain") if plan.eigenvalue else ():
        facts[f"eigenvalue.{own}"] = bool(getattr(plan.eigenvalue, own))
    if not plan.shifts:
        facts["workspace.offsets"] = False
    return facts | {f"plan.{name}": False for name in ("families", "kernels", "shifts") if not getattr(plan, name)}


def _written(value: Any, formulas: list[str]) -> str:
    """A part of the plan as Python. The source of each of its functions joins `formulas`."""
    if isinstance(value, Formula):
        formulas.append(source_of_formula(value))
        return f"Formula({_written(value.needs, formulas)}, {value.function.__name__})"
    if isinstance(value, Variant):
        return f"variant({value.typed!r}, {value.mark!r})"
    if isinstance(value, Space):
        return _written_size(value)
    if isinstance(value, dict):
        entries = [f"{_written(key, formulas)}: {_written(entry, formulas)}" for key, entry in value.items()]
        return "{" + "".join(f"\n        {entry}," for entry in entries) + "}"
    if isinstance(value, tuple):
        name = "" if type(value) is tuple else type(value).__name__
        return f"{name}({', '.join(_written(own, formulas) for own in value)}{',' * (len(value) == 1)})"
    return f"{type(value).__name__}.{value.name}" if isinstance(value, Enum) else repr(value)


def _written_size(size: Space) -> str:
    if size.is_number:
        return f"Space.of_number({size})"
    if size.symbol:
        arguments = size.symbol if size.symbol.less else filter(None, size.symbol)
        return f"Space.named({', '.join(_written(argument, []) for argument in arguments)})"
    return f"Space.of_terms({_written(tuple(size.terms.items()), [])})"


def _collect(module: str, bodies: dict[str, str], outside: set[str]) -> None:
    """Adds the module's code after that of the modules it imports, and notes what else it imports."""
    if module in bodies:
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
