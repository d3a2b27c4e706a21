"""The command `solve`, which runs a problem's solver on data files."""

from __future__ import annotations

import re
import sys
from argparse import Namespace
from contextlib import nullcontext
from importlib.util import find_spec
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from symsvd._api.archive import write_archive
from symsvd._api.columns import Columns, takes_named_columns
from symsvd._api.fitting import FittedProblem, Fitter
from symsvd._api.labels import Labels, as_numbers_if_possible, encode_labels
from symsvd._api.scores import Score
from symsvd._api.tuning import Tuning, tune
from symsvd._cli import solution_formats
from symsvd._cli.arrays import read_array
from symsvd._cli.assignments import parse_assignments
from symsvd._cli.exit_status import ExitStatus
from symsvd._cli.inputs import InputArguments, gather_families, load_inputs, parse_floats
from symsvd._cli.loaded import Loaded, split_file_argument
from symsvd._cli.output import InputFiles, Output, ending_of
from symsvd._cli.problems import load_engine
from symsvd._cli.progress import progress
from symsvd._cli.row_alignment import RowSpace, align_rows, refuse_labels_off_by_one, row_space_of
from symsvd._codegen.solver.interface import python_name
from symsvd._errors import SolverError, SymsvdError
from symsvd._numeric.kernels import parse_kernel
from symsvd._numeric.runtime.plan import Plan

_PICTURE_ENDINGS = (".png", ".pdf", ".svg", ".jpg", ".jpeg", ".eps")
# What messages call the labels that colour a plot.
_COLOURS = "--labels"
_NAMED_KERNEL = re.compile(r"\s*(?P<name>\w+)\s*=(?P<kernel>.*)")


class _TrainingData(NamedTuple):
    """What was read for a fit, with the rows of its tables in one order."""

    # The values by the names that the solver takes. Labels are still as they were typed.
    inputs: dict[str, Any]
    # The input that holds a column of class labels, if one does.
    label_input: str | None
    # The headings to save with the solution, by which new points are matched.
    columns: Columns
    # The values of --labels.
    colours: Any


class _Fit(NamedTuple):
    """A solution, with the search for its parameters if they were tuned."""

    solution: FittedProblem
    tuning: Tuning | None


def run_solve(options: Namespace) -> ExitStatus:
    """Solve the problem on the data and print the solution. Save and plot it if that is asked for."""
    ending = ending_of(options.output)
    if options.output and ending not in (".npz", ".csv", ".json"):
        raise SymsvdError(f"{options.output} must end in .npz, .csv or .json")
    arguments = InputArguments.parse(options)
    _check_plot_options(options)
    colour_files = [split_file_argument(options.labels).path] if options.labels else []
    input_files = InputFiles([options.problem], files=[*arguments.paths, *colour_files])
    output = Output(options.output, options.force)
    output.check(input_files)
    plot_output = Output(options.plot, options.force)
    plot_output.check(input_files)

    fitter = Fitter(load_engine(options.problem, options))
    data = _read_training_data(fitter, arguments, options.labels)
    solution, tuning = _fit(fitter, data, options)
    score = _training_score(solution, data.inputs)
    extras = _json_extras(tuning, score)

    if ending == ".npz":
        write_archive(Path(options.output), solution.saved)
    elif ending == ".csv":
        output.write(solution_formats.as_csv(solution))
    elif ending == ".json":
        output.write(solution_formats.as_json(solution, extras))
    if options.plot:
        plot_output.write(_draw(solution, data, picture_format=ending_of(options.plot).removeprefix(".")))
    if options.json:
        sys.stdout.write(solution_formats.as_json(solution, extras))
    else:
        sys.stdout.write(solution_formats.as_table(solution, fitter.plan, score))
    return ExitStatus.OK


def _check_plot_options(options: Namespace) -> None:
    if options.labels and not options.plot:
        raise SymsvdError("--labels colours a plot: add --plot FILE")
    if options.plot and ending_of(options.plot) not in _PICTURE_ENDINGS:
        raise SymsvdError(f"{options.plot} must end in {', '.join(_PICTURE_ENDINGS)}")
    if options.plot and find_spec("matplotlib") is None:
        raise SymsvdError("--plot needs Matplotlib: pip install matplotlib")


def _draw(solution: FittedProblem, data: _TrainingData, picture_format: str) -> bytes:
    # Matplotlib is optional, and slow to import.
    from symsvd._api.plotting import draw

    return draw(solution, data.inputs, data.colours).as_bytes(picture_format)


def _read_training_data(fitter: Fitter, arguments: InputArguments, colour_file: str | None) -> _TrainingData:
    plan = fitter.plan
    is_classifier = bool(plan.outputs) and fitter.roles.has_labels
    target = fitter.roles.target if is_classifier else None
    loaded = load_inputs(arguments, target, has_labels=True, fitted_columns={})
    row_spaces = {name: row_space_of(plan, name) for name in loaded}
    if colour_file:
        loaded[_COLOURS] = read_array(colour_file, "labels", may_be_labels=True)
        # The colours are about the points of the first data file.
        size = next((row_spaces[name].size for name in arguments.files), "")
        row_spaces[_COLOURS] = RowSpace(size)
    refuse_labels_off_by_one(loaded, row_spaces)
    loaded = align_rows(loaded, row_spaces)

    colours = as_numbers_if_possible(loaded.pop(_COLOURS).values) if colour_file else None
    inputs = gather_families(plan, {name: table.values for name, table in loaded.items()})
    has_label_column = target in loaded and np.ndim(inputs[target]) > 0
    label_input = target if has_label_column else None
    return _TrainingData(inputs, label_input, _columns_to_save(fitter, loaded), colours)


def _columns_to_save(fitter: Fitter, loaded: dict[str, Loaded]) -> Columns:
    """Collect the headings of the tables that have a row for each point, also where a table is a member such as x_1."""

    def has_row_for_each_point(name: str) -> bool:
        return takes_named_columns(fitter.plan, name) or name in fitter.per_point_data

    columns = {}
    for name, table in loaded.items():
        stem, _, _ = name.rpartition("_")
        if table.has_distinct_headings and (has_row_for_each_point(name) or has_row_for_each_point(stem)):
            columns[name] = table.columns
    return columns


def _fit(fitter: Fitter, data: _TrainingData, options: Namespace) -> _Fit:
    """Run the solver, or tune it. The solution keeps the headings and the labels of the data."""
    plan = fitter.plan
    kernel = _parse_kernels(plan, options.kernel)
    keywords = {"kernel": kernel, "rank": options.rank, "nystrom": options.nystrom, **data.inputs}
    labels: Labels = ()
    if data.label_input:
        name = data.label_input
        keywords[name], labels = encode_labels(data.inputs[name], name, fitter.roles.has_target_family)
    if options.tol is not None:
        if not plan.takes_tol:
            raise SymsvdError("--tol does not apply to an eigenproblem, or where a value has that name")
        keywords["tol"] = options.tol
    # The solvers for inequalities say for themselves how far they are.
    with nullcontext() if plan.program else progress("solving", patience=2):
        tuning = _tune(fitter, keywords, options.tune) if options.tune else None
        solution = tuning.fits[0] if tuning else fitter.fit(keywords)
    return _Fit(solution.with_names(data.columns, labels), tuning)


def _parse_kernels(plan: Plan, arguments: list[str]) -> Any:
    """Read the arguments of --kernel: none, or one kernel for all, or a dictionary of kernels by name."""
    if not arguments:
        return None
    named = list(filter(None, map(_NAMED_KERNEL.fullmatch, arguments)))
    if len(named) == len(arguments):
        return gather_families(plan, {match["name"]: parse_kernel(match["kernel"]) for match in named})
    if len(arguments) > 1:
        raise SymsvdError("with several kernels, name each one, as in --kernel K1=rbf:gamma=0.5")
    return parse_kernel(arguments[0])


def _tune(fitter: Fitter, keywords: dict[str, Any], arguments: list[str]) -> Tuning:
    """Fit at the best of the values that --tune lists, and print how each did."""
    typed_lists = parse_assignments(arguments, "--tune")
    roles = fitter.roles
    # A parameter may also be typed by its name in Python, such as lambda_.
    parameters = {python_name(parameter): parameter for parameter in roles.parameters}
    lists = {parameters.get(name, name): values for name, values in typed_lists.items()}
    for name in lists:
        if keywords.get(name) is not None:
            raise SymsvdError(f"{name} is both given and tuned")
    grid = {name: parse_floats(name, f"[{values.strip('[]')}]") for name, values in lists.items()}
    tuning = tune(fitter, [keywords], grid)
    _print_trials(tuning, measure="error rate" if roles.has_labels else "mean squared error")
    return tuning


def _print_trials(tuning: Tuning, measure: str) -> None:
    print(f"By {tuning.method}, the {measure} is", file=sys.stderr)
    for trial in tuning.trials:
        setting = ", ".join(f"{name} = {value:g}" for name, value in trial.parameters.items())
        remark = " (chosen)" if trial is tuning.best else ""
        print(f"  {trial.error:.6g} at {setting}{remark}", file=sys.stderr)
    for failure in tuning.passed_over:
        print(f"Passed over: {failure}", file=sys.stderr)


def _training_score(solution: FittedProblem, inputs: dict[str, Any]) -> Score | None:
    """Score the first model on the points of the fit. Return None if it has no targets, or not one set of points."""
    if not solution.plan.outputs:
        return None
    roles = solution.roles
    if roles.target not in inputs or isinstance(inputs[roles.target], list):
        return None
    try:
        predictions = solution.evaluate_by_point(roles.model, solution.arguments_among(roles.model, inputs))
        return solution.score(predictions, inputs[roles.target])
    except SolverError:
        return None


def _json_extras(tuning: Tuning | None, score: Score | None) -> dict[str, Any]:
    """Collect what JSON has beside the solution: the tuned values, any that had no solution, and the score."""
    extras: dict[str, Any] = {}
    if tuning:
        extras |= tuning.best.parameters
        if tuning.passed_over:
            extras["passed_over"] = [failure._asdict() for failure in tuning.passed_over]
    if score:
        extras[score.key] = score.value
    return extras
