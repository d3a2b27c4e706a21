"""The command `predict`."""

from __future__ import annotations

import csv
import io
import json
import re
import sys
from argparse import Namespace
from collections.abc import Mapping
from pathlib import Path
from typing import Any

from symsvd._api.labels import decoded
from symsvd._api.solution import Solution
from symsvd._cli.inputs import aligned, load, requested, rows_of, with_lists
from symsvd._cli.output import Inputs, Output, progress
from symsvd._errors import SolverError, SymsvdError

_FORMULA_STARTS = tuple("=+-@\t\r")
_SIGNED_WORD = re.compile(r"[-+@][\w .,%]*|[-+/]+|[-+][\d.]+[eE][-+]\d+")


def run_predict(options: Namespace) -> int:
    ending = Path(options.output or "").suffix.lower()
    if options.output and ending not in (".csv", ".json"):
        raise SymsvdError(f"{options.output} must end in .csv or .json")
    request = requested(options)
    solution = Solution.load(options.solution)
    roles, plan = solution._solver._roles, solution._get_plan()
    output = Output(options.output, options.force, models=list(plan.outputs))
    output.check(Inputs(files=[Path(options.solution), *request.paths]))
    loaded = load(request, roles.target, roles.has_labels, solution.columns)
    loaded = aligned(loaded, {name: (rows_of(plan, name)[0], False) for name in loaded})
    inputs = with_lists(plan, {name: own.values for name, own in loaded.items()})
    truth = inputs.pop(roles.target or "", None)
    with progress("predicting", patience=2):
        values = _evaluated(solution, options.model, inputs)
    rows = {name: plan.outputs[name].points_first(own) for name, own in values.items()}
    extras, scores = _labels_and_clusters(solution, rows, inputs), {}
    if truth is not None:
        if roles.model not in rows:
            raise SymsvdError(f"{roles.target} holds the true values of {roles.model}, which was not evaluated")
        score = solution._score(rows[roles.model], truth)
        print(f"On these points, the {score.words} is {score.value:.6g}.", file=sys.stderr)
        scores[score.key] = score.value
    as_json = json.dumps(_beside({name: own.tolist() for name, own in _beside(values, extras).items()}, scores)) + "\n"
    row_names = next((own.row_names for own in loaded.values() if own.row_names), ())
    if options.output:
        output.write(as_json if ending == ".json" else _as_csv(_beside(rows, extras), row_names))
    if options.json or not options.output:
        sys.stdout.write(as_json if options.json else _as_csv(_beside(rows, extras), row_names))
    return 0


def _beside(models: Mapping[str, Any], extras: Mapping[str, Any]) -> dict[str, Any]:
    """A name of ours gives way to a model's, and takes an underscore."""
    return {**models, **{name + "_" * (name in models): own for name, own in extras.items()}}


def _labels_and_clusters(solution: Solution, rows: Mapping[str, Any], inputs: Mapping[str, Any]) -> dict[str, Any]:
    roles = solution._solver._roles
    if roles.has_labels and roles.model in rows:
        return {"label": decoded(rows[roles.model], solution.labels)}
    if (clustering := roles.plan.clustering) and clustering.model in rows:
        return {"cluster": solution.clusters(**solution._arguments_of(clustering.model, inputs))}
    return {}


def _evaluated(solution: Solution, model: str | None, inputs: Mapping[str, Any]) -> dict[str, Any]:
    """The chosen model, or each one that these inputs are enough for."""
    outputs = list(solution._get_plan().outputs)
    taken = {name: solution._arguments_of(name, inputs) for name in outputs}
    if stray := [name for name in inputs if not any(name in own for own in taken.values())]:
        raise SymsvdError(f"predict takes no {stray[0]}: no model of this problem has it")
    if model:
        return {model: solution.evaluate(model, **taken.get(model, {}))}
    if not any(taken.values()):
        raise SymsvdError(f"there are no new points: add --data {solution._solver._roles.points}=FILE")
    found, errors = {}, []
    for name in (own for own in outputs if taken[own]):
        try:
            found[name] = solution.evaluate(name, **taken[name])
        except SolverError as error:
            errors.append(error)
    if not found:
        raise errors[0]
    for own in errors:
        print(f"left out: {own}", file=sys.stderr)
    return found


def _as_csv(values: Mapping[str, Any], row_names: tuple[str, ...]) -> str:
    columns: dict[str, list[Any]] = {"": list(row_names)} if row_names else {}
    for name, value in values.items():
        table = value.reshape(len(value), -1).T.tolist()
        columns |= {f"{name}_{n}" if table[1:] else name: own for n, own in enumerate(table, 1)}
    if len({len(own) for own in columns.values()}) > 1:
        raise SymsvdError("the models have different numbers of points, so they fit in no table: add --model or --json")
    buffer = io.StringIO()
    rows = (map(_as_text, row) for row in zip(*columns.values(), strict=True))
    csv.writer(buffer, lineterminator="\n").writerows([columns, *rows])
    return buffer.getvalue()


def _as_text(cell: Any) -> Any:
    """Mark as text, with the quote that spreadsheets use, a label that one would run."""
    return "'" + cell if isinstance(cell, str) and _is_formula(cell) else cell


def _is_formula(label: str) -> bool:
    """Tell =A1 and @SUM(1) from -1, +ve and +/-, which can compute nothing."""
    return len(label) > 1 and label.startswith(_FORMULA_STARTS) and not _SIGNED_WORD.fullmatch(label)
