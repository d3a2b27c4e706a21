"""What a solver says of itself: the names of its arguments, and its docstring."""

from __future__ import annotations

import keyword
from collections.abc import Iterable, Iterator
from dataclasses import replace

from symsvd._checker.algebra import Poly, product
from symsvd._checker.spaces import ONE, members_of_key, name_in
from symsvd._numeric.runtime.plan import Form, Known, Plan
from symsvd._printing.checked_printer import CheckedPrinter
from symsvd._printing.to_tree import Notation
from symsvd._record import QP, Derived, Record
from symsvd._syntax.printer import text

_INDENT = "    "
_FORMS_IN_WORDS = {
    Form.SCALAR: "a number",
    Form.VECTOR: "a 1-D array of length {length}",
    Form.DIAGONAL: "a 1-D array of length {rows}",
    Form.MATRIX: "an array, {rows} x {cols}",
    Form.SYMMETRIC: "a symmetric array, {rows} x {cols}",
    Form.ROWS: "an array, {rows} x {cols}, with a row for each point",
    Form.POINTS: "{rows} points as rows, for a kernel function",
}


def python_name(name: str) -> str:
    """Give the name by which Python code passes a value, such as `lambda_` for lambda."""
    return name + "_" if keyword.iskeyword(name) else name


def parameter_names(plan: Plan) -> list[str]:
    """List the solver's parameters: its inputs, and then its options. Sizes may be passed too, but are not listed."""
    names = list(map(python_name, _listed_inputs(plan)))
    if plan.kernels:
        names.append("kernel")
    if plan.eigenvalue:
        names.append("rank")
    if _takes_nystrom(plan):
        names.append("nystrom")
    if plan.takes_tol:
        names.append("tol")
    return names


def _listed_inputs(plan: Plan) -> dict[str, Known]:
    return {name_in(key): known for key, known in plan.known.items() if not (known.is_new or known.form is Form.SIZE)}


def _takes_nystrom(plan: Plan) -> bool:
    return bool(plan.eigenvalue or (plan.kernels and not plan.program))


def as_docstring(words: str) -> str:
    """Quote any text as the source of a docstring."""
    return '"""' + words.replace("\\", "\\\\").replace('"', '\\"') + '"""'


def equations_solved(record: Record) -> list[str]:
    """Write the lines that open a solver's docstring: the title, the dual, its abbreviations and the way back."""
    stationarity = record.stationarity
    assert stationarity
    reduction = stationarity.reduction
    printer = CheckedPrinter(record.scope)

    def formula(poly: Poly) -> str:
        return text(printer.matrix(poly))

    def equation_lines(equations: Iterable[Derived]) -> Iterator[str]:
        for derived in equations:
            relation = printer.equation(derived.left, derived.right, Notation.MATRIX, derived.collect)
            yield _INDENT + text(replace(relation, operator=derived.operator))

    title = record.problem.plain_title or "A derived solver"
    lines = [title.rstrip(".") + ".", ""]
    if isinstance(stationarity.dual, QP):
        lines.append("It solves the problem whose objective, at a KKT point, is")
        lines += [_INDENT + formula(stationarity.dual_value.right), "with"]
        lines += equation_lines(stationarity.dual.bounds.values())
    else:
        lines.append("It solves")
    lines += equation_lines(reduction.equations)
    if record.scope.folding.abbreviations:
        lines.append("where")
    for abbreviation in record.scope.folding.abbreviations:
        lines.append(f"{_INDENT}{formula(product(abbreviation.letter))} = {formula(abbreviation.value)}")
    if reduction.way_back:
        lines += ["and then takes", *equation_lines(reduction.way_back.values())]
    return lines


def description(record: Record, plan: Plan) -> str:
    """Write the solver's docstring, which says what it solves, takes and returns."""
    problem = record.problem
    arguments = [_input_in_words(plan, name, known) for name, known in _listed_inputs(plan).items()]
    arguments += [f"(unless it is passed, {text(default.relation)})" for default in problem.defaults]
    arguments += _options_in_words(plan)
    lines = equations_solved(record)
    lines += ["", "Arguments, by keyword. A kernel matrix comes as it is, from features, or from points and a kernel:"]
    lines += [_INDENT + argument for argument in arguments]
    lines += ["", "It returns a mapping from the names of the unknowns to their values, with `residual` and `method`."]
    if problem.models:
        models = ", ".join(model.name for model in problem.models)
        lines.append(f"Its `evaluate` gives the models at new points: {models}.")
    return "\n".join(lines) + "\n"


def _input_in_words(plan: Plan, name: str, known: Known) -> str:
    length = known.cols if known.rows == ONE else known.rows
    form = _FORMS_IN_WORDS[known.form].format(rows=known.rows, cols=known.cols, length=length)
    if name not in plan.families:
        return f"{name}: {form}"
    indices = " and ".join(member.name for member in members_of_key(plan.families[name].key))
    return f"{name}: a list, with for each {indices} {form}"


def _options_in_words(plan: Plan) -> Iterator[str]:
    if plan.kernels:
        takes_list = any(use.members for use in plan.kernels.values())
        on_lists = "; a list has one for each member" if takes_list else ""
        yield f"kernel: a function k(X, Z), or a mapping from kernel names to such functions{on_lists}"
    if plan.eigenvalue:
        by_size = "largest eigenvalue" if plan.eigenvalue.direction > 0 else "smallest eigenvalue"
        first = "best" if plan.eigenvalue.gain else by_size
        yield f"rank: how many solutions, {first} first; all by default"
    if _takes_nystrom(plan):
        yield "nystrom: approximate from this many sampled points; exact by default"
    if plan.takes_tol and plan.program:
        yield "tol: the largest KKT violation, as in libsvm; by default about nine digits are right"
    elif plan.takes_tol:
        yield "tol: the relative residual, where the kernel does not fit in memory; 1e-9 by default"
