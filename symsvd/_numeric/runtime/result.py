"""Runs a plan with or without families, and presents its fit to users as a mapping with models."""

from __future__ import annotations

from collections.abc import Callable, Iterator, Mapping
from typing import Any

import numpy as np

from symsvd._checker.spaces import name_in
from symsvd._errors import SolverError
from symsvd._numeric.arrays import Array
from symsvd._numeric.runtime.clusters import nearest_codes
from symsvd._numeric.runtime.fit import Fit
from symsvd._numeric.runtime.member_values import (
    counts_from_sizes,
    join_results,
    sizes_from_counts,
    split_inputs,
    split_model_arguments,
    split_results,
)
from symsvd._numeric.runtime.models import evaluate_model, with_member_axes
from symsvd._numeric.runtime.plan import Arguments, Plan
from symsvd._numeric.runtime.writing_out import write_out

# A function that solves a plan without families.
Runner = Callable[[Plan, Arguments], Fit]


def run_families(run: Runner, plan: Plan, inputs: Arguments) -> Fit:
    """Run a plan. One with families is written out for the members that the inputs have."""
    if not plan.families:
        return run(plan, inputs)
    counts, inputs = split_inputs(plan, inputs)
    fit = run(write_out(plan, counts), inputs)
    sizes = {key: np.array([[size]]) for key, size in sizes_from_counts(counts).items()}
    return fit._replace(values=join_results(plan, fit.values, counts), inputs=fit.inputs | sizes)


class Missing(SolverError, KeyError):
    """A name that the solution does not have."""

    def __str__(self) -> str:
        return str(self.args[0])


class Result(Mapping[str, Any]):
    """The unknowns by name. `residual` is the relative residual of the derived equations, or the KKT violation."""

    def __init__(self, plan: Plan | None, fit: Fit) -> None:
        """Take what `run_families` gave. A subclass that passes no plan must override `_get_plan`."""
        self._plan = plan
        self._fit = fit
        self.residual = fit.residual
        self.method = fit.method

    def _get_plan(self) -> Plan:
        assert self._plan
        return self._plan

    def __getitem__(self, name: str) -> Any:
        if name in self._fit.values:
            return self._fit.values[name]
        if name in map(name_in, self._get_plan().results):
            raise Missing(f"the solution has no {name}: the input does not determine it: pass explicit features")
        raise Missing(f"the solution has no {name}: it has {', '.join(self)}")

    def __contains__(self, name: object) -> bool:
        return name in self._fit.values

    def __iter__(self) -> Iterator[str]:
        return map(name_in, self._fit.values)

    def __len__(self) -> int:
        return len(self._fit.values)

    def __repr__(self) -> str:
        return f"<solution for {', '.join(self)}; residual {self.residual:.0e}; by {self.method}>"

    def evaluate(self, model: str, /, **new: Any) -> Array:
        """Compute a model at new points, one to a row: the points, their features, or their rows of the kernel."""
        plan = self._get_plan()
        if model not in plan.outputs:
            raise SolverError(f"the problem has no model called {model}: it has {', '.join(plan.outputs) or 'none'}")
        if not plan.families:
            return with_member_axes(plan, model, evaluate_model(plan, self._fit, model, new), {})
        counts = counts_from_sizes(plan, self._fit.inputs)
        fit = self._fit._replace(values=split_results(plan, self._fit.values, counts))
        arguments = split_model_arguments(plan, model, new, counts)
        return with_member_axes(plan, model, evaluate_model(write_out(plan, counts), fit, model, arguments), counts)

    def clusters(self, /, **new: Any) -> Array:
        """Find the cluster of each training point, or of new ones. `rank` solutions give up to `rank + 1` clusters."""
        plan = self._get_plan()
        if not plan.clustering:
            raise SolverError("the problem gives no clusters: it would have a line such as cluster by score")
        training_scores = self[plan.clustering.scores]
        scores = self.evaluate(plan.clustering.model, **new) if new else training_scores
        return nearest_codes(training_scores, scores)
