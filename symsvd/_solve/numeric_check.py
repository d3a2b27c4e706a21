"""Runs the solver on seeded random data, and measures its solution against the primal conditions."""

from __future__ import annotations

from collections.abc import Iterator
from typing import Any

import numpy as np
import scipy.linalg

from symsvd import _polynomials as polys
from symsvd._errors import SolverError
from symsvd._language import spaces
from symsvd._language.scope import Scope
from symsvd._numeric.arrays import Array
from symsvd._record import NumericCheck, Record
from symsvd._runtime.algebra import as_array
from symsvd._runtime.plan import Plan
from symsvd._runtime.result import Result, as_columns
from symsvd._runtime.workspace import Workspace
from symsvd._solve.generate import Generator
from symsvd._solve.solver import compiled

_ATTEMPTS = 6
_LARGEST_SIZE = 2000


def numeric_check(record: Record) -> NumericCheck:
    stationarity = record.stationarity
    assert stationarity
    groups = [list(polys.monomials(e.fact.poly)) for e in stationarity.kkt.values()]
    # With a diagonal eigenvalue the objective sums over the columns, so it has no formula for one.
    has_value = not stationarity.dual.spectral or stationarity.dual.spectral.letter.is_scalar
    if has_value:
        groups.append(list(polys.monomials(stationarity.value.fact.poly)))
    try:
        generator = Generator(record, tuple(term for group in groups for term in group))
    except SolverError as error:
        return NumericCheck({}, {}, str(error))
    namespace = compiled(generator)
    plan, scope = namespace["PLAN"], record.problem.scope
    failure = ""
    for sizes, inputs in ((own, inputs) for own in _sizes(scope) for inputs in _random_inputs(plan, own, record)):
        try:
            result = namespace[generator.runner](plan, dict(inputs))
            space = _workspace(plan, inputs, result)
            terms = iter([as_array(space.compute(formula)) for formula in namespace["EXTRA"]])
        except SolverError as error:
            failure = failure or str(error)
            continue
        values = [[next(terms) for _ in group] for group in groups]
        # A condition with one term has nothing to cancel against, so all are measured by the largest term.
        scale = max(float(np.abs(term).max()) for own in values for term in own) or 1.0
        gaps = [float(np.abs(sum(own)).max()) / scale for own in values]
        measures = {
            "the residual of the dual": result.residual,
            "the residual of the KKT conditions": max(gaps[: len(stationarity.kkt)]),
        }
        if has_value:
            measures["the objective's difference from its derived value"] = gaps[-1]
        if stationarity.dual.kind == "svd":
            measures["the difference from numpy.linalg.svd"] = _difference_from_svd(space, plan, result)
        used = {size: n for size, n in sizes.items() if not plan.eigenvalue or size != plan.eigenvalue.space}
        return NumericCheck(used, measures)
    return NumericCheck({}, {}, f"the solver refuses random data: {failure}" if failure else "the sizes are large")


def _sizes(scope: Scope) -> Iterator[dict[str, int]]:
    """Fewer features than points; then more, for problems that have no solution without."""
    for features in (6, 16):
        yield {size: 12 - n % 5 if scope.indices_on(size) else features - n % 3 for n, size in enumerate(scope.sizes)}


def _random_inputs(plan: Plan, sizes: dict[str, int], record: Record) -> Iterator[dict[str, Any]]:
    """Normal entries at first; then signs and orthonormal columns, which are what assumptions tend to ask for."""
    random = np.random.default_rng(0)
    positive = {x.name for x in record.problem.needs.positive}
    names = [
        n for n, k in plan.known.items() if "#" not in n and n not in plan.formulas and k.form not in ("size", "points")
    ]
    assumed = {x.name for h in record.problem.hypotheses for x in (h.left - h.right).letters()}
    for attempt in range(_ATTEMPTS):
        inputs: dict[str, Any] = {
            n: size for n, size in sizes.items() if not plan.eigenvalue or n != plan.eigenvalue.space
        }
        for name in names:
            form, rows, cols = plan.known[name]
            shape = spaces.dimension(rows, sizes), 1 if form == "diagonal" else spaces.dimension(cols, sizes)
            if max(shape) > _LARGEST_SIZE:
                return
            value = random.uniform(0.5, 2, shape) if name in positive else random.normal(size=shape)
            if form == "symmetric":
                value = value @ value.T + np.eye(len(value))
            if attempt and name in assumed:
                value = np.sign(value) if shape[1] == 1 else _orthonormal(value, attempt)
            inputs[name] = value
        yield inputs


def _orthonormal(value: Array, attempt: int) -> Array:
    if attempt % 2:
        return np.asarray(scipy.linalg.polar(value)[0])
    return np.asarray(value / np.linalg.norm(value, axis=1, keepdims=True))


def _workspace(plan: Plan, inputs: dict[str, Any], result: Result) -> Workspace:
    space = Workspace(plan)
    space.prepare(dict(inputs))
    space.values |= {name: as_columns(plan, name, value) for name, value in result.items()}
    return space


def _difference_from_svd(space: Workspace, plan: Plan, result: Result) -> float:
    """The eigenvalues are the singular values of the upper block, once it is weighted and centred."""
    assert plan.eigenvalue
    a, b, borders = space.compute(plan.system)
    sides = []
    for n, border in enumerate(borders):
        side = np.diag(np.abs(np.diag(b[n][n].dense())) ** -0.5)
        sides.append(side if border is None else side @ scipy.linalg.null_space(border.T @ side))
    upper = sides[0].T @ a[0][1].dense() @ sides[1]
    lower = sides[1].T @ a[1][0].dense() @ sides[0]
    expected = np.linalg.svd(upper, compute_uv=False) * np.sqrt(np.linalg.norm(lower) / np.linalg.norm(upper))
    found = np.abs(result[plan.eigenvalue.name])
    return float(np.abs(np.pad(np.sort(found)[::-1], (0, len(expected) - len(found))) - expected).max() / expected[0])
