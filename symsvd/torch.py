"""A problem's objective and models as differentiable functions of tensors. This needs the extra `torch`."""

from __future__ import annotations

import os
from collections.abc import Callable
from typing import Any

try:
    import torch as _torch  # noqa: F401
except ImportError as error:
    raise ImportError("symsvd.torch needs PyTorch: pip install torch") from error

from symsvd._api.adapters.tensor_function import TensorFunction
from symsvd._api.derivation import Derivation, engine_of
from symsvd._codegen.recipe.substitution import model_substitution, objective_substitution
from symsvd._errors import SolverError
from symsvd._model.problem import Problem
from symsvd._reader.problem_file import read_problem
from symsvd._stored_formats import PICKLE_FORMAT, require_pickle_format

__all__ = ["model", "objective"]


def objective(problem: str | os.PathLike[str] | Derivation) -> Callable[..., Any]:
    """Make a function for J, which takes its values by name. Variables that the constraints define are substituted."""
    return _tensor_function(engine_of(problem).problem, model_name=None)


def model(problem: str | os.PathLike[str] | Derivation, name: str) -> Callable[..., Any]:
    """Make a function for a model's primal form. It takes the points or their features, and gives a row for each."""
    return _tensor_function(engine_of(problem).problem, name)


def _tensor_function(problem: Problem, model_name: str | None) -> TensorFunction:
    """Make the function for the model of this name, or else for the objective."""
    models = {declared.name: declared for declared in problem.models}
    if model_name is None:
        substitution = objective_substitution(problem)
    elif model_name in models:
        substitution = model_substitution(problem, models[model_name])
    else:
        raise SolverError(f"the problem has no model called {model_name}: it has {', '.join(models) or 'none'}")
    return TensorFunction(substitution, pickled_as=(_restored, (PICKLE_FORMAT, *problem.source, model_name)))


def _restored(version: int, source_name: str, source_text: str, model_name: str | None) -> TensorFunction:
    """Make a pickled function again from the text of its problem. Pickles name this function."""
    require_pickle_format(version, "function")
    return _tensor_function(read_problem(source_name, source_text), model_name)
