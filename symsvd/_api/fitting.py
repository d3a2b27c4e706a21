"""The internal solver and solution. The public ones in `solution.py` wrap them; the rest of symsvd uses them directly.

They add to the runtime what an exported solver lacks: tables that are matched by their labels, class labels, the roles
of the inputs, and saving.
"""

from __future__ import annotations

import copy
from collections.abc import Mapping, Sequence
from functools import cached_property, lru_cache
from typing import Any

import numpy as np

from symsvd._api.alignment import align_arguments, align_inputs
from symsvd._api.columns import Columns, column_labels_of, match_columns
from symsvd._api.engine import Engine
from symsvd._api.labels import Labels, decode_labels
from symsvd._api.layouts import AxisLabels
from symsvd._api.roles import Roles, roles_of
from symsvd._api.saved import Saved
from symsvd._api.scores import Score, accuracy, root_mean_square_error
from symsvd._checker.spaces import name_in
from symsvd._codegen.solver.run import run_plan
from symsvd._errors import Source
from symsvd._model.symbols import Role
from symsvd._numeric.arrays import Array
from symsvd._numeric.runtime.fit import Fit
from symsvd._numeric.runtime.plan import Plan
from symsvd._numeric.runtime.result import Result
from symsvd._reader.problem_file import read_problem

CACHED_PROBLEMS = 32


class Fitter:
    """A problem with its plan, which can be solved on data. Inputs are passed by their names in the problem's file."""

    def __init__(self, engine: Engine) -> None:
        self.engine = engine
        self.plan = engine.plan
        self.source = engine.problem.source
        data = engine.problem.scope.with_role(Role.DATA)
        # The names of the data that have a value for each point, such as targets and weights.
        self.per_point_data = [symbol.name for symbol in data if symbol.is_per_point]

    @cached_property
    def roles(self) -> Roles:
        """Which inputs are the points, the targets and the weights. It raises SolverError if there is no model."""
        return roles_of(self.engine)

    def fit(self, inputs: Mapping[str, Any]) -> FittedProblem:
        """Solve the problem. Tables with labels are first put in one order."""
        aligned, axes = align_inputs(self.plan, inputs)
        return self._fitted(run_plan(self.plan, dict(aligned)), aligned, axes)

    def fit_variants(self, variants: Sequence[Mapping[str, Any]]) -> list[FittedProblem]:
        """Fit several sets of inputs that have the same points and kernels. Linear systems share what work they can."""
        if self.plan.eigenvalue or self.plan.program or self.plan.families:
            return [self.fit(inputs) for inputs in variants]
        # To keep start-up short, each routine is imported only where it is used.
        from symsvd._numeric.runtime.run_linear import run_together

        aligned = [align_inputs(self.plan, inputs) for inputs in variants]
        fits = run_together(self.plan, [dict(variant.values) for variant in aligned])
        return [self._fitted(fit, variant.values, variant.axes) for fit, variant in zip(fits, aligned, strict=True)]

    def leave_one_out(self, inputs: Mapping[str, Any]) -> Array:
        """Compute the first model at each point, when it is fitted to all the other points."""
        # To keep start-up short, each routine is imported only where it is used.
        from symsvd._numeric.runtime.run_leave_one_out import leave_one_out

        return leave_one_out(self.plan, align_inputs(self.plan, inputs).values)

    def _fitted(self, fit: Fit, inputs: Mapping[str, Any], axes: AxisLabels) -> FittedProblem:
        """Wrap a fit with the labels of its inputs, and with a copy of the data that plots need."""
        saved = Saved(self.source.text, fit, columns=column_labels_of(self.plan, inputs), labels=(), axes=axes)
        targets = {name: copy.deepcopy(inputs[name]) for name in self.per_point_data if name in inputs}
        return FittedProblem(saved, self, targets)


@lru_cache(maxsize=CACHED_PROBLEMS)
def fitter_for(source: Source) -> Fitter:
    """Read and derive a problem, unless that was done lately."""
    return Fitter(Engine(read_problem(*source)))


class FittedProblem(Result):
    """A problem that has been solved: a mapping of its unknowns by name, whose models can be evaluated.

    `saved` is all that a file or a pickle keeps of it. `targets` is the data for each point, which only plots need.
    """

    def __init__(self, saved: Saved, fitter: Fitter | None = None, targets: Mapping[str, Any] | None = None) -> None:
        super().__init__(None, saved.fit)
        self.saved = saved
        self.targets = dict(targets or {})
        self._fitter = fitter

    @property
    def fitter(self) -> Fitter:
        """What solved it. No code is ever stored, so after loading it is derived again from the problem's text."""
        return self._fitter or fitter_for(Source("<saved problem>", self.saved.problem))

    @property
    def plan(self) -> Plan:
        return self.fitter.plan

    @property
    def roles(self) -> Roles:
        return self.fitter.roles

    def _get_plan(self) -> Plan:
        """Give `Result` the plan only when it asks, so that loading a solution derives nothing."""
        return self.plan

    def with_saved(self, saved: Saved) -> FittedProblem:
        """Make another solution of the same problem."""
        return FittedProblem(saved, self._fitter, self.targets)

    def with_names(self, columns: Columns, labels: Labels) -> FittedProblem:
        """Add the headings and the class labels that the data had in their files."""
        return self.with_saved(self.saved._replace(columns=columns, labels=labels))

    def evaluate(self, model: str, /, **new: Any) -> Array:
        """Compute a model at new points. The rows and columns of tables are first matched by their labels."""
        aligned = align_arguments(self.plan, model, new, self.saved.axes)
        matched = {name: match_columns(name, value, self.saved.columns) for name, value in aligned.items()}
        return super().evaluate(model, **matched)

    def evaluate_by_point(self, model: str, new: Mapping[str, Any]) -> Array:
        """Compute a model with a row for each point, also where it is a family of models."""
        values = self.evaluate(model, **new)
        return np.asarray(self.plan.outputs[model].points_first(values))

    def predict(self, new: Mapping[str, Any]) -> Array:
        """Give each new point its cluster, or a classifier's label, or else the value of the first model."""
        if self.plan.clustering:
            return self.clusters(**new)
        values = self.evaluate_by_point(self.roles.model, new)
        return decode_labels(values, self.saved.labels) if self.roles.has_labels else values

    def arguments_among(self, model: str, inputs: Mapping[str, Any]) -> dict[str, Any]:
        """Pick the inputs that a model takes."""
        argument_names = set(map(name_in, self.plan.outputs[model].arguments))
        return {name: value for name, value in inputs.items() if name in argument_names}

    def score(self, values: Array, true_values: Any) -> Score:
        """Measure the first model's values, which have a row for each point, against the true values or labels."""
        if self.roles.has_labels:
            return accuracy(values, true_values, self.saved.labels)
        return root_mean_square_error(values, true_values)
