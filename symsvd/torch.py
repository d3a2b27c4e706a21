"""A problem's objective and models as differentiable functions of tensors. This needs the extra `torch`."""

from __future__ import annotations

import os
import pickle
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

__all__ = ["model", "objective"]
_FORMAT = 1


def objective(problem: str | os.PathLike[str] | Derivation) -> Callable[..., Any]:
    """J, with the variables that the constraints define substituted. It takes the other values by name."""
    return _function(engine_of(problem).problem, None)


def model(problem: str | os.PathLike[str] | Derivation, name: str) -> Callable[..., Any]:
    """A model in its primal form, with a row for each point. It takes the points, or their features, by name."""
    return _function(engine_of(problem).problem, name)


def _function(problem: Problem, name: str | None) -> TensorFunction:
    models = {own.name: own for own in problem.models}
    if name is not None and name not in models:
        raise SolverError(f"the problem has no model called {name}: it has {', '.join(models) or 'none'}")
    substitution = objective_substitution(problem) if name is None else model_substitution(problem, models[name])
    return TensorFunction(substitution, (_restored, (_FORMAT, *problem.source, name)))


def _restored(version: int, source: str, text: str, name: str | None) -> TensorFunction:
    """Pickles name this function, and hold the problem's text."""
    if version != _FORMAT:
        raise pickle.UnpicklingError(f"the function has format {version}, and this version reads {_FORMAT}")
    return _function(read_problem(source, text), name)
