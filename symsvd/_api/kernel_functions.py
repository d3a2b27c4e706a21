"""What a user's kernel function must meet to be fitted with. A stored solution is evaluated without it."""

from __future__ import annotations

from collections.abc import Callable, Iterator, Mapping
from typing import Any

from symsvd._checker.spaces import name_in
from symsvd._numeric.callables import require_no_noise_term
from symsvd._numeric.kernels import Kernel, UserKernel, finite_points
from symsvd._numeric.runtime.member_values import inputs_apart
from symsvd._numeric.runtime.members import members_named
from symsvd._numeric.runtime.plan import Plan


def require_whole_kernels(plan: Plan, known: dict[str, Any]) -> None:
    """Refuse a kernel with a part that shows only when it is called with one argument, as a solver never does."""
    functions = list(_functions_in(known.get("kernel")))
    if not functions:
        return
    names = {name_in(key) for use in plan.kernels.values() for key in use.points}
    with members_named():
        values = inputs_apart(plan, known)[1] if plan.families else known
        for key, value in values.items():
            if name_in(key) in names and value is not None:
                points = finite_points(value, key)
                for function in functions:
                    require_no_noise_term(function, points)


def _functions_in(kernel: Any) -> Iterator[Callable[..., Any]]:
    if isinstance(kernel, Mapping | list | tuple):
        for item in kernel.values() if isinstance(kernel, Mapping) else kernel:
            yield from _functions_in(item)
    elif isinstance(kernel, UserKernel):
        yield kernel.function
    elif callable(kernel) and not isinstance(kernel, Kernel | type):
        yield kernel
