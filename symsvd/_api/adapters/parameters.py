"""The parameters of an estimator, which scikit-learn can read, set and search.

They are its problem, its kernel, the kernel's parameters as in `kernel__gamma`, and the parameters of the problem.
"""

from __future__ import annotations

import dataclasses
from collections.abc import Mapping
from typing import Any, Self

from sklearn import base

from symsvd import _catalogue
from symsvd._api.adapters.named_kernels import kernel_for_solver, parse_named_kernel
from symsvd._api.fitting import Fitter, fitter_for
from symsvd._api.roles import Roles
from symsvd._checker.spaces import name_in
from symsvd._codegen.solver.interface import python_name
from symsvd._errors import SolverError
from symsvd._numeric.kernels import RBF
from symsvd._numeric.runtime.workspace import Workspace

_KERNEL_PREFIX = "kernel__"


def estimator_fitter(problem: Any) -> Fitter:
    """Derive the problem of this name or path, and check that scikit-learn's X and y can give it its data."""
    fitter = fitter_for(_catalogue.load(problem))
    models = fitter.engine.problem.models
    if not models or len(models[0].parameters) != 1:
        raise SolverError("an estimator needs a problem whose first model takes one point, as in model f(x) = …")
    roles = fitter.roles
    must_be_shared = (roles.points, roles.weights, *map(name_in, fitter.plan.kernels))
    is_shared = not any(name in fitter.plan.families for name in must_be_shared)
    has_model_family = bool(models[0].indices)
    has_model_per_target = roles.target is None or roles.has_target_family == has_model_family
    if not (is_shared and has_model_per_target):
        raise SolverError("an estimator takes one X, one kernel and a model for each target: call the solver instead")
    return fitter


def default_of(roles: Roles, name: str) -> float | None:
    """Give the file's default for a number, or else 1. It is None where the solver computes it from the data."""
    if name not in roles.plan.defaults:
        return 1.0
    workspace = Workspace(roles.plan)
    return None if workspace.missing([name]) else float(workspace[name])


class Parametrised(base.BaseEstimator):  # type: ignore[misc]
    """An estimator whose parameters depend on its problem.

    scikit-learn would read them from the signature of `__init__`. Here they are kept in `_parameters`, by their names
    in the problem. One that is not passed has the problem's default, or else 1.
    """

    def __init__(self, problem: Any, kernel: Any, parameters: dict[str, Any]) -> None:
        self.problem = problem
        self.kernel = kernel
        self._parameters = parameters

    def __getattr__(self, name: str) -> Any:
        """Let a parameter of the problem be read as an attribute, as scikit-learn expects."""
        # While an estimator is being unpickled, it has no `_parameters` yet.
        if name in vars(self).get("_parameters", ()):
            return self._parameters[name]
        raise AttributeError(f"{type(self).__name__!r} object has no attribute {name!r}")

    def get_params(self, deep: bool = True) -> dict[str, Any]:
        """Give the parameters by name. With `deep`, add those of the kernel."""
        parameters = dict(self._parameters)
        for name, value in vars(self).items():
            is_private_or_fitted = name.startswith("_") or name.endswith("_")
            if name in self._parameters or not is_private_or_fitted:
                parameters[name] = value
        if not deep:
            return parameters
        return {_KERNEL_PREFIX + name: value for name, value in _parameters_of_kernel(self.kernel).items()} | parameters

    def set_params(self, **parameters: Any) -> Self:
        """Set parameters by name. Those of the kernel are set last, on a copy of the kernel."""
        for_the_kernel = {}
        for name, value in parameters.items():
            if name.startswith(_KERNEL_PREFIX) and name not in self._parameters:
                for_the_kernel[name] = value
            elif name in vars(self) and name in self.get_params(deep=False):
                setattr(self, name, value)
            else:
                self._set_problem_parameter(name, value)
        if for_the_kernel:
            self.kernel = self._kernel_with(for_the_kernel)
        return self

    def _set_problem_parameter(self, name: str, value: Any) -> None:
        """Set a parameter of the problem or an option of its solver. Refuse a new name that is neither."""
        if name not in self._parameters:
            settings = estimator_fitter(self.problem).roles.settings
            if name not in (*settings, *map(python_name, settings)):
                raise ValueError(f"Invalid parameter {name!r}: the problem has {', '.join(settings)}")
        # Of lambda and lambda_, whichever is set last is the one that counts.
        spellings = [spelling for spelling in self._parameters if python_name(spelling) == python_name(name)]
        self._parameters = self._parameters | dict.fromkeys([name, *spellings], value)

    @property
    def _is_precomputed(self) -> bool:
        return isinstance(self.kernel, str) and self.kernel == "precomputed"

    def _kernel_with(self, parameters: Mapping[str, Any]) -> Any:
        """Make the estimator's kernel, changed by those of the parameters that are named like `kernel__gamma`."""
        kernel: Any = RBF() if self.kernel is None else self.kernel
        if isinstance(kernel, str) and not self._is_precomputed:
            kernel = parse_named_kernel(kernel)
        changes = {
            name.removeprefix(_KERNEL_PREFIX): value
            for name, value in parameters.items()
            if name.startswith(_KERNEL_PREFIX)
        }
        return _changed_kernel(kernel, changes) if changes else kernel

    def _solver_settings(self, roles: Roles) -> dict[str, Any]:
        """Collect the solver's inputs that do not come from X and y."""
        parameters = self.get_params(deep=False)
        problem_names = {python_name(name): name for name in roles.parameters}
        settings: dict[str, Any] = {name: default_of(roles, name) for name in roles.scalar_parameters}
        for name, value in parameters.items():
            if name not in ("problem", "kernel") and not name.startswith(_KERNEL_PREFIX):
                # As in scikit-learn, rows are paired by their position, whatever their index.
                settings[problem_names.get(name, name)] = value.to_numpy() if hasattr(value, "to_numpy") else value
        kernel = kernel_for_solver(self._kernel_with(parameters))
        uses_kernel = (roles.plan.kernels or self.kernel is not None) and not self._is_precomputed
        return settings | {"kernel": kernel if uses_kernel else None}


def _parameters_of_kernel(kernel: Any) -> Mapping[str, Any]:
    """Give the parameters of a kernel of scikit-learn's, or the fields of one of symsvd's. A function has none."""
    if isinstance(kernel, type):
        return {}
    if hasattr(kernel, "get_params"):
        return dict(kernel.get_params())
    return vars(kernel) if dataclasses.is_dataclass(kernel) else {}


def _changed_kernel(kernel: Any, changes: Mapping[str, Any]) -> Any:
    """Copy a kernel, with some of its parameters changed."""
    if hasattr(kernel, "set_params"):
        return base.clone(kernel).set_params(**changes)
    fields = vars(kernel) if dataclasses.is_dataclass(kernel) else {}
    for name in changes:
        if name not in fields:
            raise ValueError(f"Invalid parameter {name!r} for the kernel {kernel}")
    return dataclasses.replace(kernel, **changes)
