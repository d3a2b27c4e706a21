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
    """Change each entry at random in its last digits. Its images, such as Phi' alpha, are changed likewise."""
    return recombined(values, lambda entries: entries * (1 + 2 * EPSILON * probes(*entries.shape)))


def differ_beyond_rounding(outputs: Array, perturbed: Array) -> bool:
    """Tell whether two sets of outputs differ by more than the allowed share of the largest output."""
    return bool(np.abs(perturbed - outputs).max() > LARGEST_OUTPUT_ERROR * np.abs(outputs).max())


def require_stable_models(workspace: Workspace) -> None:
    """Refuse a solution from explicit features whose way back, or whose model, cancels to rounding errors."""
    solved_for = [key for key in workspace.plan.unknowns if key in workspace.values]
    perturbed = workspace.copy()
    perturbed.values |= {key: rounded_otherwise(workspace[key]) for key in solved_for}
    for model, output in workspace.plan.outputs.items():
        values = _at_training_points(workspace, output)
        perturbed_values = _at_training_points(perturbed, output)
        if values is not None and perturbed_values is not None and differ_beyond_rounding(values, perturbed_values):
            raise SolverError(f"the values of {model} are lost in rounding errors; centre and scale the data")


def _at_training_points(solved: Workspace, output: Output) -> Array | None:
    """Evaluate a model at some of the training features. Return None if it takes more than those."""
    workspace = solved.copy()
    training_stacks = {}
    for new in output.new_kernels.values():
        use = workspace.plan.kernels.get(new.kernel)
        if use and use.stacks:
            training_stacks[new.stack] = use.stacks[new.side]
    if not training_stacks or workspace.missing(training_stacks.values()):
        return None
    count = min(workspace[stack].shape[0] for stack in training_stacks.values())
    rows = np.linspace(0, count - 1, min(count, _TESTED_POINTS)).astype(int)
    for new_stack, stack in training_stacks.items():
        workspace.values[new_stack] = matrix(workspace[stack].entries(rows, EVERYTHING))
    workspace.values[key_of_size(NEW_POINTS)] = len(rows)
    form = next((form for form in output.forms if not workspace.missing(form.needs)), None)
    return as_array(workspace.compute(form)) if form else None
