"""Tests a solution by its models: their values must not hang on the last digits of the unknowns."""

from __future__ import annotations

import numpy as np

from symsvd._errors import SolverError
from symsvd._numeric.arrays import EPSILON, EVERYTHING, LARGEST_OUTPUT_ERROR, Array, probes
from symsvd._numeric.known_products import recombined
from symsvd._numeric.operators import matrix
from symsvd._numeric.runtime.algebra import as_array
from symsvd._numeric.runtime.plan import NEW_POINTS, Output, key_of_size
from symsvd._numeric.runtime.workspace import Workspace

_TESTED_POINTS = 64


def rounded_otherwise(values: Array) -> Array:
    """Change each entry by a few units in its last place. The products that it carries change likewise."""
    return recombined(values, lambda entries: entries * (1 + 2 * EPSILON * probes(*entries.shape)))


def differ_beyond_rounding(outputs: Array, perturbed: Array) -> bool:
    return bool(np.abs(perturbed - outputs).max() > LARGEST_OUTPUT_ERROR * np.abs(outputs).max())


def require_stable_models(workspace: Workspace) -> None:
    """Refuse a solution from explicit features whose way back, or whose model, cancels to rounding errors."""
    perturbed = workspace.copy()
    perturbed.values |= {
        name: rounded_otherwise(workspace[name]) for name in workspace.plan.unknowns if name in workspace.values
    }
    for model, output in workspace.plan.outputs.items():
        first, second = _at_training_points(workspace, output), _at_training_points(perturbed, output)
        if first is not None and second is not None and differ_beyond_rounding(first, second):
            raise SolverError(f"the values of {model} are lost in rounding errors; centre and scale the data")


def _at_training_points(solved: Workspace, output: Output) -> Array | None:
    """Evaluate a model at some of the training features. Return None if it takes more than those."""
    workspace = solved.copy()
    stacks = {
        stack: workspace.plan.kernels[kernel].stacks[side]
        for kernel, side, _, stack in output.new_kernels.values()
        if kernel in workspace.plan.kernels and workspace.plan.kernels[kernel].stacks
    }
    if not stacks or workspace.missing(stacks.values()):
        return None
    count = min(workspace[stack].shape[0] for stack in stacks.values())
    rows = np.linspace(0, count - 1, min(count, _TESTED_POINTS)).astype(int)
    workspace.values |= {new: matrix(workspace[stack].entries(rows, EVERYTHING)) for new, stack in stacks.items()}
    workspace.values[key_of_size(NEW_POINTS)] = len(rows)
    form = next((form for form in output.forms if not workspace.missing(form.needs)), None)
    return as_array(workspace.compute(form)) if form else None
