"""The command `predict`, which evaluates the models of a saved solution at new points."""

from __future__ import annotations

import sys
from argparse import Namespace
from collections.abc import Mapping
from pathlib import Path
from typing import Any

from symsvd._api.archive import read_archive
from symsvd._api.fitting import FittedProblem
from symsvd._api.labels import decode_labels
from symsvd._cli.exit_status import ExitStatus
from symsvd._cli.inputs import InputArguments, gather_families, load_inputs
from symsvd._cli.output import InputFiles, Output, ending_of
from symsvd._cli.prediction_formats import Predictions
from symsvd._cli.progress import progress
from symsvd._cli.row_alignment import RowSpace, align_rows, row_space_of
from symsvd._errors import SolverError, SymsvdError


def run_predict(options: Namespace) -> ExitStatus:
    """Write the predictions as CSV or JSON. If the true values are among the inputs, score them too."""
    ending = ending_of(options.output)
    if options.output and ending not in (".csv", ".json"):
        raise SymsvdError(f"{options.output} must end in .csv or .json")
    arguments = InputArguments.parse(options)
    solution = FittedProblem(read_archive(Path(options.solution)))
    predictor = _Predictor(solution)
    output = Output(options.output, options.force, models=predictor.models)
    output.check(InputFiles(files=[Path(options.solution), *arguments.paths]))

    predictions = predictor.predict(arguments, options.model)
    if options.output:
        output.write(predictions.as_json() if ending == ".json" else predictions.as_csv())
    if options.json:
        sys.stdout.write(predictions.as_json())
    elif not options.output:
        sys.stdout.write(predictions.as_csv())
    return ExitStatus.OK


class _Predictor:
    """A saved solution, with its plan and the roles of its inputs: which are the points, and which is the target."""

    def __init__(self, solution: FittedProblem) -> None:
        self._solution = solution
        self._roles = solution.roles
        self._plan = solution.plan
        self.models = list(self._plan.outputs)

    def predict(self, arguments: InputArguments, chosen_model: str | None) -> Predictions:
        """Read the new points, and evaluate the chosen model or else each one that they are enough for."""
        loaded = load_inputs(arguments, self._roles.target, self._roles.has_labels, self._solution.saved.columns)
        # No input is square here: the columns of a kernel matrix are the points of the fit.
        row_spaces = {name: RowSpace(row_space_of(self._plan, name).size) for name in loaded}
        loaded = align_rows(loaded, row_spaces)
        row_names = next((table.row_names for table in loaded.values() if table.row_names), ())
        inputs = gather_families(self._plan, {name: table.values for name, table in loaded.items()})
        true_values = inputs.pop(self._roles.target, None) if self._roles.target else None

        with progress("predicting", patience=2):
            values = self._evaluate(inputs, chosen_model)
        by_point = {model: self._plan.outputs[model].points_first(value) for model, value in values.items()}
        classes = self._labels_or_clusters(by_point, inputs)
        scores = {} if true_values is None else self._score(by_point, true_values)
        return Predictions(values, by_point, classes, scores, row_names)

    def _evaluate(self, inputs: Mapping[str, Any], chosen_model: str | None) -> dict[str, Any]:
        inputs_by_model = {model: self._solution.arguments_among(model, inputs) for model in self.models}
        for name in inputs:
            if not any(name in model_inputs for model_inputs in inputs_by_model.values()):
                raise SymsvdError(f"predict takes no {name}: no model of this problem has it")
        if chosen_model:
            return {chosen_model: self._solution.evaluate(chosen_model, **inputs_by_model.get(chosen_model, {}))}
        with_inputs = {model: model_inputs for model, model_inputs in inputs_by_model.items() if model_inputs}
        if not with_inputs:
            raise SymsvdError(f"there are no new points: add --data {self._roles.points}=FILE")
        return self._evaluate_where_possible(with_inputs)

    def _evaluate_where_possible(self, inputs_by_model: Mapping[str, Mapping[str, Any]]) -> dict[str, Any]:
        """Evaluate each model that can be, and say why the rest are left out. If none can, raise the first error."""
        values = {}
        failures = []
        for model, model_inputs in inputs_by_model.items():
            try:
                values[model] = self._solution.evaluate(model, **model_inputs)
            except SolverError as error:
                failures.append(error)
        if not values:
            raise failures[0]
        for failure in failures:
            print(f"left out: {failure}", file=sys.stderr)
        return values

    def _labels_or_clusters(self, by_point: Mapping[str, Any], inputs: Mapping[str, Any]) -> dict[str, Any]:
        """Give each point its label or its cluster, if the model that decides those was evaluated."""
        roles = self._roles
        if roles.has_labels and roles.model in by_point:
            return {"label": decode_labels(by_point[roles.model], self._solution.saved.labels)}
        clustering = roles.plan.clustering
        if clustering and clustering.model in by_point:
            model_inputs = self._solution.arguments_among(clustering.model, inputs)
            return {"cluster": self._solution.clusters(**model_inputs)}
        return {}

    def _score(self, by_point: Mapping[str, Any], true_values: Any) -> dict[str, float]:
        """Compare the first model with the true values. Print the score, and return it under its key in JSON."""
        roles = self._roles
        if roles.model not in by_point:
            raise SymsvdError(f"{roles.target} holds the true values of {roles.model}, which was not evaluated")
        score = self._solution.score(by_point[roles.model], true_values)
        print(f"On these points, the {score.words} is {score.value:.6g}.", file=sys.stderr)
        return {score.key: score.value}
