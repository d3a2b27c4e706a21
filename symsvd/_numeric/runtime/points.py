"""Fits a problem to some of its points, and evaluates its first model at the others."""

from __future__ import annotations

from typing import Any

import numpy as np

from symsvd._checker.spaces import Key, Space, name_in
from symsvd._errors import SolverError
from symsvd._numeric.arrays import Array
from symsvd._numeric.runtime.algebra import as_array
from symsvd._numeric.runtime.models import evaluate_model, put_new_points
from symsvd._numeric.runtime.plan import NEW_POINTS, Arguments, Form
from symsvd._numeric.runtime.run_linear import run_linear
from symsvd._numeric.runtime.run_program import run_program
from symsvd._numeric.runtime.workspace import Workspace


class Points:
    """The set of training points that the first model can take, among the inputs of a workspace."""

    def __init__(self, workspace: Workspace) -> None:
        self.workspace = workspace
        self.model = next(iter(workspace.plan.outputs))
        self.output = workspace.plan.outputs[self.model]
        # The inputs of the solver that the model takes too.
        self._arguments = [argument for argument in self.output.arguments if argument in workspace.passed]
        sizes = set(map(self._size_of, self._arguments))
        if len(sizes) != 1:
            raise SolverError(
                f"{self.model} must take the points of one set that the solver was given, to leave some out"
            )
        # The size that counts the points, and their number.
        [self.size] = sizes
        self.count = workspace.length_of(self.size)

    def _has_points_as_columns(self, argument: Key) -> bool:
        """Tell whether an argument is a kernel matrix that is passed with a column for each new point."""
        new = self.output.new_kernels.get(self.output.arguments[argument])
        return new is not None and new.is_transposed

    def _size_of(self, argument: Key) -> Space:
        """Give the size that counts the points of an argument."""
        known = self.workspace.plan.known[argument]
        return known.width if self._has_points_as_columns(argument) else known.rows

    def has_row_for_each(self, unknown: Key) -> bool:
        """Tell whether the rows of an unknown run over these points."""
        rows, _ = self.workspace.plan.results[unknown]
        return rows == self.size

    def inputs(self, kept: Array) -> Arguments:
        """Give the inputs of the problem that has only the points at these positions."""
        passed = self.workspace.passed
        symbol = self.size.symbol
        size_key = symbol.key if symbol and not symbol.less else None
        inputs: Arguments = {key: self._part_of(key, kept, kept) for key in passed if key != size_key}
        if size_key in passed:
            inputs[size_key] = len(kept)
        return inputs | {"kernel": self.workspace.kernels or None}

    def _part_of(self, key: Key, rows: Array, columns: Array) -> Any:
        """Pick these rows and columns of an input, along each axis that runs over the points."""
        known = self.workspace.plan.known[key]
        table = self.workspace.passed[key]
        if hasattr(table, "tocsr"):
            table = table.tocsr()
        if self.size in (known.rows, known.cols) and not hasattr(table, "__getitem__"):
            raise SolverError(f"points cannot be left out of {name_in(key)}, which has no rows to pick")
        if known.rows == self.size:
            table = table[rows]
        if known.cols == self.size and known.form is not Form.DIAGONAL:
            table = table[:, columns]
        return table

    def predicted(self, left_out: Array, **options: Any) -> Array:
        """Compute the model at the points that are left out, one to a row, from a fit to the others."""
        kept = np.setdiff1d(np.arange(self.count), left_out)
        arguments = {}
        for argument in self._arguments:
            if self._has_points_as_columns(argument):
                arguments[argument] = self._part_of(argument, kept, left_out)
            else:
                arguments[argument] = self._part_of(argument, left_out, kept)
        plan = self.workspace.plan
        run = run_program if plan.program else run_linear
        fit = run(plan, self.inputs(kept) | options)
        return evaluate_model(plan, fit, self.model, arguments).reshape(len(left_out), -1)

    def parameters_of_the_model(self) -> dict[Key, float]:
        """Collect the numbers that the model depends on, other than through the system's unknowns."""
        formulas = self.workspace.plan.formulas
        values = self.workspace.values
        needs = [key for form in self.output.forms for key in form.needs]
        # The list grows while it is read.
        for key in needs:
            if key in formulas:
                needs += [source for source in formulas[key].needs if source not in needs]
        return {key: values[key] for key in needs if isinstance(values.get(key), float)}

    def model_values(self, unknowns: dict[Key, Array]) -> Array:
        """Compute the model at the training points, for these values of the system's unknowns."""
        workspace = self.workspace.copy()
        output = self.output
        for key, new in output.new_kernels.items():
            if workspace.has(new.kernel):
                kernel = workspace[new.kernel]
                workspace.values[key] = kernel.T if new.is_transposed else kernel
        lacking = [argument for argument in self._arguments if output.arguments[argument] not in workspace.values]
        put_new_points(workspace, output, {argument: workspace.passed[argument] for argument in lacking})
        workspace.bind_size(NEW_POINTS, self.count, self.model)
        workspace.values |= unknowns
        computable = (form for form in reversed(output.forms) if not workspace.missing(form.needs))
        return as_array(workspace.compute(next(computable, output.forms[-1])))
