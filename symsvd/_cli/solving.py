"""The command `solve`."""

from __future__ import annotations

import re
import sys
from argparse import Namespace
from contextlib import nullcontext, suppress
from importlib.util import find_spec
from pathlib import Path
from typing import Any

import numpy as np

from symsvd._api.columns import Columns, takes_named_columns
from symsvd._api.labels import Labels, Score, as_numbers_if_possible, encoded
from symsvd._api.solution import Solution, Solver
from symsvd._api.tuning import Tuning, tuned
from symsvd._cli.arrays import read_array
from symsvd._cli.deriving import derived
from symsvd._cli.inputs import aligned, as_floats, load, requested, require_a_label_for_each_point, rows_of, with_lists
from symsvd._cli.literals import literal
from symsvd._cli.loaded import Loaded, file_and_key
from symsvd._cli.output import Inputs, Output, assignments, progress
from symsvd._cli.solution_formats import as_csv, as_json, as_table
from symsvd._codegen.solver.interface import python_name
from symsvd._errors import SolverError, SymsvdError
from symsvd._numeric.kernels import parse_kernel
from symsvd._numeric.runtime.plan import Plan

_PICTURES = (".png", ".pdf", ".svg", ".jpg", ".jpeg", ".eps")
# What messages call the labels of a plot.
_COLOURS = "--labels"


def run_solve(options: Namespace) -> int:
    ending = Path(options.output or "").suffix.lower()
    if options.output and ending not in (".npz", ".csv", ".json"):
        raise SymsvdError(f"{options.output} must end in .npz, .csv or .json")
    request = requested(options)
    _check_plot(options)
    output = Output(options.output, options.force)
    plot = Output(options.plot, options.force)
    label_files = [file_and_key(options.labels)[0]] if options.labels else []
    for destination in (output, plot):
        destination.check(Inputs([options.problem], files=[*request.paths, *label_files]))
    solve = Solver(derived(options.problem, options))
    plan, roles = solve._plan, solve._roles if solve._plan.outputs else None
    target = roles.target if roles and roles.has_labels else None
    loaded = load(request, target, has_labels=True, expected={})
    rows = {name: rows_of(plan, name) for name in loaded}
    if options.labels:
        loaded[_COLOURS] = read_array(options.labels, "labels", may_be_labels=True)
        rows[_COLOURS] = next((own for name, (own, _) in rows.items() if name in request.files), ""), False
    require_a_label_for_each_point(loaded, rows)
    loaded = aligned(loaded, rows)
    colours = as_numbers_if_possible(loaded.pop(_COLOURS).values) if options.labels else None
    inputs = with_lists(plan, {name: own.values for name, own in loaded.items()})
    given = {"kernel": _kernel(plan, options.kernel), "rank": options.rank, "nystrom": options.nystrom, **inputs}
    labels: Labels = ()
    if roles and target in loaded and np.ndim(inputs[target]):
        given[target], labels = encoded(inputs[target], target, roles.has_table)
    if options.tol is not None:
        if not plan.takes_tol:
            raise SymsvdError("--tol does not apply to an eigenproblem, or where a value has that name")
        given["tol"] = options.tol
    # The solvers for inequalities say for themselves how far they are.
    with nullcontext() if plan.program else progress("solving", patience=2):
        tuning = _tuned(solve, given, assignments(options.tune, "--tune")) if options.tune else None
        solution = tuning.solutions[0] if tuning else solve(**given)
    solution = solution._named(_columns_to_keep(solve, loaded), labels)
    score = _score_of_the_fit(solution, inputs)
    extras = _tuning_summary(tuning) if tuning else {}
    if score:
        extras[score.key] = score.value
    if ending == ".npz":
        solution.save(options.output)
    elif ending:
        output.write(as_csv(solution) if ending == ".csv" else as_json(solution, extras))
    if options.plot:
        from symsvd._api.plotting import picture

        plot.write(picture(solution, inputs, colours).as_bytes(Path(options.plot).suffix[1:].lower()))
    sys.stdout.write(as_json(solution, extras) if options.json else as_table(solution, plan, score))
    return 0


def _check_plot(options: Namespace) -> None:
    if options.labels and not options.plot:
        raise SymsvdError("--labels colours a plot: add --plot FILE")
    if options.plot and Path(options.plot).suffix.lower() not in _PICTURES:
        raise SymsvdError(f"{options.plot} must end in {', '.join(_PICTURES)}")
    if options.plot and find_spec("matplotlib") is None:
        raise SymsvdError("--plot needs Matplotlib: pip install matplotlib")


def _columns_to_keep(solve: Solver, loaded: dict[str, Loaded]) -> Columns:
    def is_kept(name: str) -> bool:
        return takes_named_columns(solve._plan, name) or name in solve._per_point

    named = {name: table.columns for name, table in loaded.items() if table.has_distinct_headings}
    return {name: columns for name, columns in named.items() if is_kept(name) or is_kept(name.rpartition("_")[0])}


def _score_of_the_fit(solution: Solution, inputs: dict[str, Any]) -> Score | None:
    """None where the first model has no targets, or not one set of points."""
    roles = solution._solver._roles if solution._get_plan().outputs else None
    with suppress(SolverError):
        if roles and roles.target in inputs and not isinstance(truth := inputs[roles.target], list):
            return solution._score(solution._rows(roles.model, solution._arguments_of(roles.model, inputs)), truth)
    return None


def _tuned(solve: Solver, inputs: dict[str, Any], lists: dict[str, str]) -> Tuning:
    """Fit at the best of the listed values, and print how each did."""
    names = {python_name(parameter): parameter for parameter in solve._roles.parameters}
    lists = {names.get(name, name): values for name, values in lists.items()}
    if both := [name for name in lists if inputs.get(name) is not None]:
        raise SymsvdError(f"{both[0]} is both given and tuned")
    grid = {name: as_floats(name, literal(name, f"[{values.strip('[]')}]")) for name, values in lists.items()}
    tuning = tuned(solve, [inputs], grid)
    measure = "error rate" if solve._roles.has_labels else "mean squared error"
    print(f"By {tuning.method}, the {measure} is", file=sys.stderr)
    for trial in tuning.trials:
        setting = ", ".join(f"{name} = {value:g}" for name, value in trial.parameters.items())
        remark = " (chosen)" if trial is tuning.best else ""
        print(f"  {trial.error:.6g} at {setting}{remark}", file=sys.stderr)
    for failure in tuning.passed_over:
        print(f"Passed over: {failure}", file=sys.stderr)
    return tuning


def _tuning_summary(tuning: Tuning) -> dict[str, Any]:
    """Give the chosen values for JSON, and any that had no solution."""
    summary: dict[str, Any] = dict(tuning.best.parameters)
    if tuning.passed_over:
        summary["passed_over"] = [failure._asdict() for failure in tuning.passed_over]
    return summary


def _kernel(plan: Plan, texts: list[str]) -> Any:
    named = [re.fullmatch(r"\s*(\w+)\s*=(.*)", text) for text in texts]
    if all(named):
        return with_lists(plan, {found[1]: parse_kernel(found[2]) for found in named if found}) or None
    if texts[1:]:
        raise SymsvdError("with several kernels, name each one, as in --kernel K1=rbf:gamma=0.5")
    return parse_kernel(texts[0])
