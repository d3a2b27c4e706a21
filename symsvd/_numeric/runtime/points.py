"""Fits to some of the points, and the first model at the others."""

from __future__ import annotations

from typing import Any

import numpy as np

from symsvd._errors import SolverError
from symsvd._numeric.arrays import Array
from symsvd._numeric.runtime.algebra import as_array
from symsvd._numeric.runtime.plan import NEW_POINTS, Form, name_in
from symsvd._numeric.runtime.result import put_new
from symsvd._numeric.runtime.run_linear import run_linear
from symsvd._numeric.runtime.run_program import run_program
from symsvd._numeric.runtime.workspace import Workspace


class Points:
    """The points that the first model takes, in a run's inputs."""

    def __init__(self, space: Workspace) -> None:
        self.space, self.model = space, next(iter(space.plan.outputs))
        self.output = space.plan.outputs[self.model]
        self._arguments = [own for own in self.output.arguments if own in space.passed]
        sizes = {self._size_of(own) for own in self._arguments}
        if len(sizes) != 1:
            raise SolverError(
                f"{self.model} must take the points of one set that the solver was given, to leave some out"
            )
        [self.size] = sizes
        self.count: int = space.values[self.size]

    def _size_of(self, argument: str) -> str:
        known, use = self.space.plan.known[argument], self.output.new_kernels.get(self.output.arguments[argument])
        return known.cols if use and use[1] else known.rows

    def inputs(self, kept: Array) -> dict[str, Any]:
        """Of the problem on these points."""
        known = self.space.plan.known
        inputs = {name: self._taken(name, kept, kept) for name in self.space.passed if name != self.size}
        sizes = {self.size: len(kept)} if self.size in self.space.passed and self.size in known else {}
        return inputs | sizes | {"kernel": self.space.kernels or None}

    def _taken(self, name: str, rows: Array, columns: Array) -> Any:
        known, value = self.space.plan.known[name], self.space.passed[name]
        value = value.tocsr() if hasattr(value, "tocsr") else value
        if self.size in (known.rows, known.cols) and not hasattr(value, "__getitem__"):
            raise SolverError(f"points cannot be left out of {name_in(name)}, which has no rows to pick")
        value = value[rows] if known.rows == self.size else value
        return (
            value[:, columns] if known.cols == self.size and known.form not in (Form.DIAGONAL, Form.POINTS) else value
        )

    def predicted(self, left_out: Array, **options: Any) -> Array:
        """By a fit to the others, with a row for each point."""
        kept = np.setdiff1d(np.arange(self.count), left_out)
        new = {}
        for argument in self._arguments:
            use = self.output.new_kernels.get(self.output.arguments[argument])
            new[argument] = self._taken(argument, *((kept, left_out) if use and use[1] else (left_out, kept)))
        plan = self.space.plan
        found = (run_program if plan.program else run_linear)(plan, self.inputs(kept) | options)
        return found._evaluated(plan, self.model, dict(found), new).reshape(len(left_out), -1)

    def numbers_of_the_model(self) -> dict[str, float]:
        """The parameters that it depends on, other than through the system's unknowns."""
        plan, names = self.space.plan, [name for form in self.output.forms for name in form.needs]
        for name in names:
            names += [own for own in plan.formulas[name].needs if own not in names] if name in plan.formulas else []
        return {name: own for name in names if isinstance(own := self.space.values.get(name), float)}

    def values(self, unknowns: dict[str, Array]) -> Array:
        """The model at its own points."""
        own, output = self.space.copy(), self.output
        for name, (kernel, side, _) in output.new_kernels.items():
            if not own.missing([kernel]):
                own.values[name] = own[kernel].T if side else own[kernel]
        wanted = [name for name in self._arguments if output.arguments[name] not in own.values]
        put_new(own, output, {name: own.passed[name] for name in wanted})
        own.bind_size(NEW_POINTS, self.count, self.model)
        own.values |= unknowns
        form = next((form for form in reversed(output.forms) if not own.missing(form.needs)), output.forms[-1])
        return as_array(own.compute(form))
