"""The public solver and solution."""

from __future__ import annotations

import copy
import html
import inspect
import os
import pickle
from collections.abc import Mapping
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np

from symsvd._api.alignment import AxisLabels, aligned_arguments, aligned_inputs
from symsvd._api.columns import Columns, columns_among, matched
from symsvd._api.engine import Engine
from symsvd._api.labels import Labels, Score, accuracy, decoded, root_mean_square_error
from symsvd._api.saved import SAVED_FORMAT, Saved, read_saved, stored_fields, write_saved
from symsvd._checker.spaces import name_in
from symsvd._codegen.solver.interface import description, parameter_names
from symsvd._codegen.solver.run import run_plan
from symsvd._model.symbols import Role
from symsvd._numeric.arrays import Array
from symsvd._numeric.landmarks import NystromKernel
from symsvd._numeric.runtime.fit import Fit
from symsvd._numeric.runtime.plan import Plan
from symsvd._numeric.runtime.result import Result
from symsvd._solving import _restored, _solver_for

if TYPE_CHECKING:
    from symsvd._api.roles import Roles

_SHOWN = 6


class Solution(Result):
    """The unknowns by name, as in `s["alpha"]`; `s.residual` and `s.method`; and `s.evaluate` for the models."""

    def __init__(self, saved: Saved, solver: Solver | None = None) -> None:
        plan = solver._plan if solver else None
        super().__init__(
            plan, Fit(saved.values, saved.residual, saved.method, saved.inputs, saved.kernels, saved.offsets)
        )
        self._saved, self._own_solver = saved, solver
        # For plots. They are not stored.
        self._targets: dict[str, Any] = {}

    @classmethod
    def _of(cls, fit: Fit, solver: Solver, known: Mapping[str, Any], axes: AxisLabels) -> Solution:
        parts = fit.values, fit.residual, fit.method, fit.inputs, fit.kernels
        columns = columns_among(solver._plan, known)
        solution = cls(Saved(solver._source.text, *parts, columns, axes=axes, offsets=fit.offsets), solver)
        solution._targets = {name: copy.deepcopy(known[name]) for name in solver._per_point if name in known}
        return solution

    @property
    def _solver(self) -> Solver:
        # No code is ever stored: the formulas are derived again from the problem's text.
        return self._own_solver or _solver_for("<saved problem>", self._saved.problem, "solve")

    def _get_plan(self) -> Plan:
        return self._solver._plan

    @property
    def columns(self) -> Columns:
        """The column labels of each input that had some. `evaluate` takes a table's columns by them."""
        return dict(self._saved.columns)

    @property
    def labels(self) -> Labels:
        """The classes that -1 and 1, or the members of a family, stand for; none unless the command line met them."""
        return self._saved.labels

    def _named(self, columns: Columns, labels: Labels) -> Solution:
        return Solution(self._saved._replace(columns=columns, labels=labels), self._own_solver)

    def evaluate(self, model: str, /, **new: Any) -> Array:
        """A model at new points, one a row: the points, or their features, or their rows of the kernel matrix."""
        new = aligned_arguments(self._get_plan(), model, new, self._saved.axes)
        new = {name: matched(name, value, self._saved.columns) for name, value in new.items()}
        return super().evaluate(model, **new)

    def predict(self, /, **new: Any) -> Any:
        """A classifier's labels; the clusters, where the problem gives some; otherwise the first model's rows."""
        if self._get_plan().clustering:
            return self.clusters(**new)
        roles = self._solver._roles
        values = self._rows(roles.model, new)
        return decoded(values, self.labels) if roles.has_labels else values

    def _rows(self, model: str, new: Mapping[str, Any]) -> Array:
        """The values of a model, with a row for each point."""
        values = self.evaluate(model, **new)
        return np.asarray(self._get_plan().outputs[model].points_first(values))

    def _arguments_of(self, model: str, inputs: Mapping[str, Any]) -> dict[str, Any]:
        taken = set(map(name_in, self._get_plan().outputs[model].arguments))
        return {name: own for name, own in inputs.items() if name in taken}

    def _score(self, rows: Array, truth: Any) -> Score:
        """Of the first model."""
        return (
            accuracy(rows, truth, self.labels)
            if self._solver._roles.has_labels
            else root_mean_square_error(rows, truth)
        )

    def plot(self, /, labels: Any = None, **points: Any) -> Any:
        """A Matplotlib figure: the spectrum and the scores, coloured by `labels`, or predicted against true values.

        A fit is drawn at its own points, unless others are passed with their true values.
        """
        from symsvd._api.plotting import picture_at, picture_of_the_fit

        return picture_at(self, points, labels) if points else picture_of_the_fit(self, labels)

    def _repr_html_(self) -> str:
        def row(name: str, value: Any) -> str:
            is_ragged = isinstance(value, list)
            shape = f"{len(value)} members" if is_ragged else " × ".join(map(str, np.shape(value)))
            entries = np.empty(0) if is_ragged else np.ravel(value)
            shown = ", ".join(f"{own:.6g}" for own in entries[:_SHOWN]) + ", …" * (len(entries) > _SHOWN)
            return f"<tr><th>{html.escape(name)}</th><td>{shape}</td><td>{shown}</td></tr>"

        caption = f"<caption>Solved by {html.escape(self.method)}; residual {self.residual:.0e}</caption>"
        head = "<tr><th>name</th><th>shape</th><th>values</th></tr>"
        return f"<table>{caption}{head}{''.join(row(*own) for own in self.items())}</table>"

    def save(self, path: str | os.PathLike[str]) -> None:
        """Writes a `.npz` file with no pickle in it. Your own kernel function is left out: pass it to `evaluate`."""
        write_saved(Path(path), self._saved)

    @classmethod
    def load(cls, path: str | os.PathLike[str]) -> Solution:
        return cls(read_saved(Path(path)))

    def __deepcopy__(self, memo: dict[int, Any]) -> Solution:
        """Unlike a pickle, it keeps any kernel function."""
        own = Solution(copy.deepcopy(self._saved, memo), self._own_solver)
        own._targets = self._targets
        return own

    def __reduce__(self) -> tuple[Any, ...]:
        kernels = {
            name: kernel
            for name, kernel in self._saved.kernels.items()
            if _pickles(kernel) or isinstance(kernel, NystromKernel)
        }
        return _restored, (SAVED_FORMAT, stored_fields(self._saved._replace(kernels=kernels)))


def _pickles(value: object) -> bool:
    try:
        pickle.dumps(value)
    except (pickle.PicklingError, AttributeError, TypeError):
        return False
    return True


class Solver:
    """Call it with the problem's known values, by their names in the file."""

    def __init__(self, engine: Engine, name: str = "solve") -> None:
        self._engine, self._source, self._plan = engine, engine.problem.source, engine.plan
        data = engine.problem.scope.with_role(Role.DATA)
        self._per_point = [own.name for own in data if own.is_per_point]
        self.__name__, self.__doc__ = name, description(engine.record, engine.plan)
        keywords = (
            inspect.Parameter(own, inspect.Parameter.KEYWORD_ONLY, default=None) for own in parameter_names(engine.plan)
        )
        self.__signature__ = inspect.Signature(list(keywords))

    def __call__(self, /, **known: Any) -> Solution:
        known, axes = aligned_inputs(self._plan, known)
        return Solution._of(run_plan(self._plan, dict(known)), self, known, axes)

    def leave_one_out(self, /, **known: Any) -> Array:
        """The first model at each point, fitted to the others. A list of values of one parameter gives a first axis."""
        from symsvd._numeric.runtime.run_leave_one_out import leave_one_out

        return leave_one_out(self._plan, aligned_inputs(self._plan, known)[0])

    def _for_each(self, variants: list[dict[str, Any]]) -> list[Solution]:
        """For inputs with the same points and kernels, which share what they can."""
        if self._plan.eigenvalue or self._plan.program or self._plan.families:
            return [self(**own) for own in variants]
        from symsvd._numeric.runtime.run_linear import run_together

        aligned = [aligned_inputs(self._plan, known) for known in variants]
        results = run_together(self._plan, [dict(known) for known, _ in aligned])
        return [Solution._of(found, self, known, axes) for found, (known, axes) in zip(results, aligned, strict=True)]

    @cached_property
    def _roles(self) -> Roles:
        from symsvd._api.roles import roles_of

        return roles_of(self._engine)

    def __repr__(self) -> str:
        return f"<solver {self.__name__}{self.__signature__}>"

    def __reduce__(self) -> tuple[Any, ...]:
        return _solver_for, (*self._source, self.__name__)
