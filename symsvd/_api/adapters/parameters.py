"""The parameters of an estimator: its problem, its kernel, and the problem's own, which scikit-learn can search."""

from __future__ import annotations

import dataclasses
from collections.abc import Mapping
from typing import Any, Self

from sklearn import base
from sklearn.metrics import pairwise

from symsvd import _catalogue
from symsvd._api.adapters.widths import TYPICAL_TERMS, UnscaledKernel
from symsvd._api.roles import Roles
from symsvd._api.solution import Solver
from symsvd._checker.spaces import name_in
from symsvd._codegen.solver.interface import python_name
from symsvd._errors import SolverError
from symsvd._numeric.arrays import Array
from symsvd._numeric.kernels import RBF, parse_kernel
from symsvd._numeric.runtime.plan import Form
from symsvd._numeric.runtime.workspace import Workspace
from symsvd._solving import _solver_for

_NESTED = "kernel__"
# The named kernels that only scikit-learn has.
_PAIRWISE = ("additive_chi2", *TYPICAL_TERMS)


def solver_of(problem: Any) -> Solver:
    solve = _solver_for(*_catalogue.load(problem), "solve")
    models = solve._engine.problem.models
    if not models or len(models[0].parameters) != 1:
        raise SolverError("an estimator needs a problem whose first model takes one point, as in model f(x) = …")
    roles, plan = solve._roles, solve._plan
    is_apart = any(own in plan.families for own in (roles.points, roles.weights, *map(name_in, plan.kernels)))
    if is_apart or (roles.target and roles.has_table != bool(models[0].indices)):
        raise SolverError("an estimator takes one X, one kernel and a model for each target: call the solver instead")
    return solve


def numbers_of(roles: Roles) -> list[str]:
    """List the parameters that are numbers."""
    return [name for name in roles.parameters if roles.known[name].form is Form.SCALAR]


def default_of(roles: Roles, name: str) -> float | None:
    """Give the file's default for a number, or else 1. It is None where the solver computes it from the data."""
    if name not in roles.plan.defaults:
        return 1.0
    space = Workspace(roles.plan)
    return None if space.missing([name]) else float(space[name])


class PairwiseKernel(base.BaseEstimator):  # type: ignore[misc]
    """A kernel that only scikit-learn has, by its name. Pickles of fitted estimators name this class."""

    def __init__(self, name: str, gamma: float | str | None = None, degree: int = 3, coef0: float = 1) -> None:
        self.name, self.gamma, self.degree, self.coef0 = name, gamma, degree, coef0

    def __call__(self, x: Array, z: Array) -> Any:
        settings = {name: own for name, own in self.get_params().items() if name != "name" and own is not None}
        return pairwise.pairwise_kernels(x, z, self.name, filter_params=True, **settings)


def _named_kernel(text: str) -> Any:
    """Read a kernel of ours, or one of scikit-learn's, as in "laplacian" or "sigmoid:gamma=scale,coef0=0"."""
    name, _, settings = (part.strip() for part in text.partition(":"))
    if name not in _PAIRWISE:
        return parse_kernel(text)
    kernel = PairwiseKernel(name, "scale")
    for setting in filter(None, settings.split(",")):
        field, _, value = (part.strip() for part in setting.partition("="))
        try:
            kernel.set_params(**{field: value if (field, value) == ("gamma", "scale") else float(value)})
        except ValueError:
            raise SolverError(f"the kernel {name} cannot take {setting!r}: write it as {name}:gamma=0.5") from None
    return kernel


def _for_the_solver(kernel: Any) -> Any:
    """Have the solver set the width of one of scikit-learn's named kernels, unless it is given."""
    if isinstance(kernel, PairwiseKernel) and kernel.name in TYPICAL_TERMS and kernel.gamma in (None, "scale"):
        return UnscaledKernel(kernel)
    return kernel


class Parametrised(base.BaseEstimator):  # type: ignore[misc]
    """The problem's own parameters are passed and searched by their names, and have its defaults, or else 1."""

    def __init__(self, problem: Any, kernel: Any, parameters: dict[str, Any]) -> None:
        self.problem, self.kernel, self._parameters = problem, kernel, parameters

    def __getattr__(self, name: str) -> Any:
        if name in vars(self).get("_parameters", ()):
            return self._parameters[name]
        raise AttributeError(f"{type(self).__name__!r} object has no attribute {name!r}")

    @property
    def _is_precomputed(self) -> bool:
        return isinstance(self.kernel, str) and self.kernel == "precomputed"

    def get_params(self, deep: bool = True) -> dict[str, Any]:
        shown = (name for name in vars(self) if name in self._parameters or "_" not in (name[0], name[-1]))
        own = self._parameters | {name: vars(self)[name] for name in shown}
        if not deep or isinstance(self.kernel, type):
            return own
        fields = vars(self.kernel) if dataclasses.is_dataclass(self.kernel) else {}
        fields = self.kernel.get_params() if hasattr(self.kernel, "get_params") else fields
        return {_NESTED + name: value for name, value in fields.items()} | own

    def set_params(self, **parameters: Any) -> Self:
        nested = {
            own: parameters.pop(own)
            for own in list(parameters)
            if own.startswith(_NESTED) and own not in self._parameters
        }
        for name, value in parameters.items():
            if name in vars(self) and name in self.get_params(deep=False):
                setattr(self, name, value)
                continue
            if name not in self._parameters:
                settings = solver_of(self.problem)._roles.settings
                if name not in (*settings, *map(python_name, settings)):
                    raise ValueError(f"Invalid parameter {name!r}: the problem has {', '.join(settings)}")
            # Of lambda and lambda_, whichever is set is the one that counts.
            twins = (own for own in self._parameters if python_name(own) == python_name(name))
            self._parameters = self._parameters | dict.fromkeys([name, *twins], value)
        if nested:
            self.kernel = self._kernel(nested)
        return self

    def _kernel(self, nested: Mapping[str, Any]) -> Any:
        changes = {name.removeprefix(_NESTED): own for name, own in nested.items() if name.startswith(_NESTED)}
        kernel: Any = RBF() if self.kernel is None else self.kernel
        if isinstance(kernel, str) and not self._is_precomputed:
            kernel = _named_kernel(kernel)
        if not changes:
            return kernel
        if hasattr(kernel, "set_params"):
            return base.clone(kernel).set_params(**changes)
        if wrong := [own for own in changes if not (dataclasses.is_dataclass(kernel) and own in vars(kernel))]:
            raise ValueError(f"Invalid parameter {wrong[0]!r} for the kernel {kernel}")
        return dataclasses.replace(kernel, **changes)

    def _settings(self, roles: Roles) -> dict[str, Any]:
        """Collect the solver's inputs that do not come from X and y."""
        given = {
            name: value for name, value in self.get_params(deep=False).items() if name not in ("problem", "kernel")
        }
        names = {python_name(name): name for name in roles.parameters}
        settings: dict[str, Any] = {name: default_of(roles, name) for name in numbers_of(roles)}
        for name, value in given.items():
            if not name.startswith(_NESTED):
                # As in scikit-learn, rows are paired by their position, whatever their index.
                settings[names.get(name, name)] = value.to_numpy() if hasattr(value, "to_numpy") else value
        kernel = _for_the_solver(self._kernel(given))
        uses_kernel = (roles.plan.kernels or self.kernel is not None) and not self._is_precomputed
        return settings | {"kernel": kernel if uses_kernel else None}
