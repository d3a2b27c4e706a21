"""The public function `check_maps`, which checks a pair of feature maps that are written as Python functions."""

from __future__ import annotations

from dataclasses import replace
from typing import Any

from symsvd._api.maps.kernel_formulas import of_two_points
from symsvd._api.maps.proving import with_exact_answers
from symsvd._api.maps.report import MapReport
from symsvd._api.maps.sampling import Function, Maps, sampled_report
from symsvd._api.maps.tracing import NeedsSize, Untraceable
from symsvd._api.maps.typesetting import source_of, typeset
from symsvd._errors import SymsvdError
from symsvd._numeric.kernels import Kernel


def check_maps(
    phi: Function,
    psi: Function | None = None,
    kernel: Function | None = None,
    *,
    dimension: int | tuple[int, int] | None = None,
    **known: Any,
) -> MapReport:
    """Check `phi(x)` and `psi(z)`, functions of one 1-D point. `kernel(x, z)` is the kernel that you claim.

    Further parameters of the functions are passed by name: a value, or a shape such as "M x N" ("" for a
    scalar) to stand for every value. If `A` is among them, the points are its rows and its columns.
    """
    functions = {"phi": phi, "psi": psi or phi}
    if kernel:
        functions["kernel"] = of_two_points(kernel) if isinstance(kernel, Kernel) else kernel
    if not all(map(callable, functions.values())):
        raise SymsvdError("check_maps takes functions")
    maps = Maps(functions, known, dimension)
    report = sampled_report(maps)
    try:
        report = _traced_report(maps, report)
    except Untraceable as error:
        report = replace(report, obstacle=str(error))

    shown = dict(functions)
    if shown["psi"] is phi:
        del shown["psi"]
    latex = {name: typeset(function) for name, function in shown.items()}
    code = {name: source_of(function) for name, function in shown.items()}
    return replace(report, latex=latex, code=code)


def _traced_report(maps: Maps, sampled: MapReport) -> MapReport:
    """Trace the functions for points of any dimension or, if they need a size, for the dimensions of the samples."""
    try:
        return with_exact_answers(sampled, maps, maps.symbolic_dimensions)
    except NeedsSize:
        if sampled.points == maps.symbolic_dimensions:
            raise
        return with_exact_answers(sampled, maps, sampled.points)
