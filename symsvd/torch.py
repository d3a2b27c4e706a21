"""A problem's objective and models as differentiable functions of tensors. This needs the extra `torch`."""

from __future__ import annotations

import os
from collections.abc import Callable
from typing import Any

try:
    import torch as _torch
except ImportError as error:
    raise ImportError("symsvd.torch needs PyTorch: pip install torch") from error

from symsvd._api import Derivation, derive
from symsvd._errors import SolverError
from symsvd._solve.tensors import TensorFunction

__all__ = ["model", "objective"]


def objective(problem: str | os.PathLike[str] | Derivation) -> Callable[..., Any]:
    """J, with the variables that the constraints define substituted. It takes the other values by name."""
    return TensorFunction.of_objective(_derived(problem)._problem, _torch)


def model(problem: str | os.PathLike[str] | Derivation, name: str) -> Callable[..., Any]:
    """A model in its primal form, with a row for each point. It takes the points, or their features, by name."""
    read = _derived(problem)._problem
    for own in read.models:
        if own.name == name:
            return TensorFunction.of_model(read, own, _torch)
    raise SolverError(
        f"the problem has no model called {name}: it has {', '.join(m.name for m in read.models) or 'none'}"
    )


def _derived(problem: str | os.PathLike[str] | Derivation) -> Derivation:
    return problem if isinstance(problem, Derivation) else derive(problem)
