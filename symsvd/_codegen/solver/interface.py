"""What a solver says of itself: its arguments and its docstring."""

from __future__ import annotations

import keyword
from collections.abc import Iterable
from dataclasses import replace

from symsvd._checker.algebra import product
from symsvd._checker.spaces import ONE, members_of_key, name_in
from symsvd._numeric.runtime.plan import Form, Known, Plan
from symsvd._printing.checked_printer import Raising
from symsvd._printing.to_tree import Notation
from symsvd._record import QP, Derived, Record
from symsvd._syntax.printer import text

_FORMS = {
    Form.SCALAR: "a number",
    Form.VECTOR: "a 1-D array of length {length}",
    Form.DIAGONAL: "a 1-D array of length {rows}",
    Form.MATRIX: "an array, {rows} x {cols}",
    Form.SYMMETRIC: "a symmetric array, {rows} x {cols}",
    Form.ROWS: "an array, {rows} x {cols}, with a row for each point",
    Form.POINTS: "{rows} points as rows, for a kernel function",
}


def python_name(name: str) -> str:
    return name + "_" * keyword.iskeyword(name)


def _inputs(plan: Plan) -> dict[str, Known]:
    return {name_in(key): own for key, own in plan.known.items() if not own.is_new and own.form is not Form.SIZE}


def parameter_names(plan: Plan) -> list[str]:
    options = (["kernel"] if plan.kernels else []) + (["rank"] if plan.eigenvalue else [])
    options += ["nystrom"] if plan.eigenvalue or (plan.kernels and not plan.program) else []
    options += ["tol"] if plan.takes_tol else []
    return [*map(python_name, _inputs(plan)), *options]


def as_docstring(words: str) -> str:
    return '"""' + words.replace("\\", "\\\\").replace('"', '\\"') + '"""'


def equations_solved(record: Record) -> list[str]:
    assert record.stationarity
    problem, reduction, raising = record.problem, record.stationarity.reduction, Raising(record.scope)
    title = problem.plain_title or "A derived solver"

    def equations(derived: Iterable[Derived]) -> list[str]:
        shown = (
            replace(raising.equation(e.left, e.right, Notation.MATRIX, e.collect), operator=e.operator) for e in derived
        )
        return ["    " + text(relation) for relation in shown]

    lines = [title.rstrip(".") + ".", "", "It solves", *equations(reduction.equations)]
    if isinstance(program := record.stationarity.dual, QP):
        lines[2:] = ["It solves the problem whose objective, at a KKT point, is"]
        lines += [f"    {text(raising.matrix(record.stationarity.dual_value.right))}", "with"]
        lines += equations([*program.bounds.values(), *reduction.equations])
    definitions = [
        f"    {text(raising.matrix(product(d.letter)))} = {text(raising.matrix(d.value))}"
        for d in record.scope.folding.abbreviations
    ]
    if definitions:
        lines += ["where", *definitions]
    if reduction.way_back:
        lines += ["and then takes", *equations(reduction.way_back.values())]
    return lines


def description(record: Record, plan: Plan) -> str:
    """What the solver solves, takes and returns."""
    problem, lines = record.problem, equations_solved(record)
    lines += ["", "Arguments, by keyword. A kernel matrix comes as it is, from features, or from points and a kernel:"]
    for name, known in _inputs(plan).items():
        rows, cols = known.rows.written, (known.cols or ONE).written
        members = members_of_key(plan.families[name].key) if name in plan.families else ()
        form = _FORMS[known.form].format(rows=rows, cols=cols, length=cols if rows == ONE.written else rows)
        lines.append(
            f"    {name}: "
            + (f"a list, with for each {' and '.join(member.name for member in members)} " if members else "")
            + form
        )
    lines += [f"    (unless it is passed, {text(own.relation)})" for own in problem.defaults]
    if plan.kernels:
        lines.append("    kernel: a function k(X, Z), or a mapping from kernel names to such functions")
    if any(use.members for use in plan.kernels.values()):
        lines[-1] += "; a list has one for each member"
    if plan.eigenvalue:
        first = "largest eigenvalue" if plan.eigenvalue.direction > 0 else "smallest eigenvalue"
        lines += [f"    rank: how many solutions, {'best' if plan.eigenvalue.gain else first} first; all by default"]
    if "nystrom" in parameter_names(plan):
        lines += ["    nystrom: approximate from this many sampled points; exact by default"]
    if plan.takes_tol and plan.program:
        lines += ["    tol: the largest KKT violation, as in libsvm; by default about nine digits are right"]
    elif plan.takes_tol:
        lines += ["    tol: the relative residual, where the kernel does not fit in memory; 1e-9 by default"]
    models = ", ".join(model.name for model in problem.models)
    lines += ["", "It returns a mapping from the names of the unknowns to their values, with `residual` and `method`."]
    if models:
        lines.append(f"Its `evaluate` gives the models at new points: {models}.")
    return "\n".join(lines) + "\n"
