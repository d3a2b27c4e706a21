"""The kernels of `symsvd.kernels` as functions of two single points, which can be traced."""

from __future__ import annotations

from collections.abc import Callable
from typing import Any

import numpy as np

from symsvd._errors import SymsvdError
from symsvd._numeric.kernels import RBF, Cosine, Exponential, Kernel, Linear, Polynomial, RowNormalisedKernel


def of_two_points(kernel: Kernel) -> Callable[[Any, Any], Any]:
    """Turn a kernel, which takes two tables of points, into a function of two points.

    A kernel with no formula below, such as a user's subclass, is called on two tables of one row.
    """
    if isinstance(kernel, RowNormalisedKernel):
        raise SymsvdError(f"{kernel} is divided by a sum over all points, so it is no function of two")
    scaled: Any = kernel.scaled_to(None)
    formulas: dict[type, Callable[[Any, Any], Any]] = {
        Linear: lambda x, z: x @ z,
        Polynomial: lambda x, z: (scaled.gamma * (x @ z) + scaled.coef0) ** scaled.degree,
        RBF: lambda x, z: np.exp(-scaled.gamma * ((x - z) @ (x - z))),
        Exponential: lambda x, z: np.exp(scaled.gamma * (x @ z)),
        Cosine: lambda x, z: (x @ z) / (np.linalg.norm(x) * np.linalg.norm(z)),
    }
    return formulas.get(type(kernel), lambda x, z: kernel(np.atleast_2d(x), np.atleast_2d(z))[0, 0])
