"""The kernels that an estimator takes by name: those of symsvd, and those that only scikit-learn has."""

from __future__ import annotations

from typing import Any

from sklearn import base
from sklearn.metrics import pairwise

from symsvd._api.adapters.widths import TYPICAL_TERMS, UnscaledKernel
from symsvd._errors import SolverError
from symsvd._numeric.arrays import Array
from symsvd._numeric.kernels import parse_kernel

_ONLY_IN_SCIKIT_LEARN = ("additive_chi2", *TYPICAL_TERMS)


class PairwiseKernel(base.BaseEstimator):  # type: ignore[misc]
    """A kernel that only scikit-learn has, by its name. Pickles of fitted estimators name this class."""

    def __init__(self, name: str, gamma: float | str | None = None, degree: int = 3, coef0: float = 1) -> None:
        self.name = name
        self.gamma = gamma
        self.degree = degree
        self.coef0 = coef0

    def __call__(self, x: Array, z: Array) -> Any:
        settings = {name: value for name, value in self.get_params().items() if name != "name" and value is not None}
        return pairwise.pairwise_kernels(x, z, self.name, filter_params=True, **settings)


def parse_named_kernel(text: str) -> Any:
    """Read a kernel of symsvd, or one of scikit-learn's, as in "laplacian" or "sigmoid:gamma=scale,coef0=0"."""
    name, settings = _split_at(text, ":")
    if name not in _ONLY_IN_SCIKIT_LEARN:
        return parse_kernel(text)
    kernel = PairwiseKernel(name, gamma="scale")
    for setting in filter(None, settings.split(",")):
        parameter, value = _split_at(setting, "=")
        is_scaled_width = parameter == "gamma" and value == "scale"
        try:
            kernel.set_params(**{parameter: value if is_scaled_width else float(value)})
        except ValueError:
            raise SolverError(f"the kernel {name} cannot take {setting!r}: write it as {name}:gamma=0.5") from None
    return kernel


def _split_at(text: str, separator: str) -> tuple[str, str]:
    before, _, after = text.partition(separator)
    return before.strip(), after.strip()


def kernel_for_solver(kernel: Any) -> Any:
    """Have the solver set the width of one of scikit-learn's named kernels, unless it is given."""
    if isinstance(kernel, PairwiseKernel) and kernel.name in TYPICAL_TERMS and kernel.gamma in (None, "scale"):
        return UnscaledKernel(kernel)
    return kernel
