"""Runs the solver on seeded random data, and measures its solution against the primal conditions."""

from __future__ import annotations

from collections.abc import Iterator

import numpy as np
import scipy.linalg

from symsvd._checker.spaces import Key, Space, name_in
from symsvd._codegen.recipe.recipe import Recipe
from symsvd._codegen.solver.plan import Planner
from symsvd._codegen.solver.run import run_plan
from symsvd._errors import SolverError
from symsvd._model import polynomials as polys
from symsvd._model.scope import Scope
from symsvd._numeric.arrays import Array
from symsvd._numeric.runtime.algebra import as_array
from symsvd._numeric.runtime.fit import Fit, as_columns
from symsvd._numeric.runtime.members import Counts, formula_at, members_among, numberings
from symsvd._numeric.runtime.plan import Arguments, Form, Formula, Plan, key_of_size, size_with_key
from symsvd._numeric.runtime.workspace import Workspace
from symsvd._numeric.runtime.writing_out import write_out
from symsvd._record import DualKind, Record
from symsvd._sympy.checks import NumericCheck
from symsvd._syntax.tree import Sense

_ATTEMPTS = 6
_LARGEST_SIZE = 2000


def numeric_check(recipe: Recipe) -> NumericCheck:
    planner, record = Planner(recipe), recipe.record
    plan, scope, stationarity = planner.plan(), record.scope, record.stationarity
    assert stationarity
    groups = [*recipe.kkt_terms, *([recipe.value_terms] if recipe.value_terms else [])]
    formulas = [[planner.formulas.of_arrays("term", term) for term in group] for group in groups]
    signed = [
        [planner.formulas.of_arrays("term", term) for term in polys.monomials(own.poly)]
        for own in stationarity.inequalities
    ]
    failure, counts = "", {count: count.dimension(next(_sizes(scope))) for count in scope.families}
    kkt_count = len(recipe.kkt_terms)
    if plan.families:
        kkt_count = len(_for_each_member(formulas[:kkt_count], counts))
        plan, formulas, signed = (
            write_out(plan, counts),
            _for_each_member(formulas, counts),
            _for_each_member(signed, counts),
        )
    for sizes, inputs in ((own, inputs) for own in _sizes(scope) for inputs in _random_inputs(plan, own, record)):
        try:
            result = run_plan(plan, dict(inputs))
            space = _workspace(plan, inputs, result)
            values, slacks = (
                [[as_array(space.compute(formula)) for formula in group] for group in own] for own in (formulas, signed)
            )
        except SolverError as error:
            failure = failure or str(error)
            continue
        # A condition with one term has nothing to cancel against, so all are measured by the largest term.
        scale = max(float(np.abs(term).max()) for own in values + slacks for term in own) or 1.0
        gaps = [float(np.abs(sum(own)).max()) / scale for own in values]
        broken = [max(0.0, -float(np.min(sum(own)))) / scale for own in slacks]
        measures = {
            "the residual of the dual": result.residual / (scale if signed else 1.0),
            "the residual of the KKT conditions": max(gaps[:kkt_count] + broken),
        }
        if recipe.value_terms:
            measures["the objective's difference from its derived value"] = gaps[-1]
        if stationarity.dual.kind is DualKind.SVD and len(plan.unknowns) == 2:
            measures["the difference from numpy.linalg.svd"] = _difference_from_svd(space, plan, result)
        used = {size: n for size, n in sizes.items() if not _counts_solutions(plan, key_of_size(size))}
        return NumericCheck(used, measures)
    return NumericCheck({}, {}, f"the solver refuses random data: {failure}" if failure else "the sizes are large")


def _sizes(scope: Scope) -> Iterator[dict[Space, int]]:
    """Fewer features than points; then more, for problems that have no solution without."""
    for features in (6, 16):
        sizes = {size: 12 - n % 5 if scope.has_points(size) else features - n % 3 for n, size in enumerate(scope.sizes)}
        sizes |= {size: 3 for count in scope.families for size in count.symbols}
        yield {size: n + scope.sizes[size] - 1 for size, n in sizes.items()}


def _counts_solutions(plan: Plan, key: Key) -> bool:
    symbol = plan.eigenvalue and plan.eigenvalue.solutions.symbol
    return symbol is not None and key == symbol.key


def _for_each_member(groups: list[list[Formula]], counts: Counts) -> list[list[Formula]]:
    """The terms of each equation, once for each member that it is about."""
    return [
        [formula_at(term, member) for term in group]
        for group in groups
        for member in numberings(members_among(key for term in group for key in term.needs), counts)
    ]


def _random_inputs(plan: Plan, sizes: dict[Space, int], record: Record) -> Iterator[Arguments]:
    """Normal entries at first; then signs and orthonormal columns, which are what assumptions tend to ask for."""
    random = np.random.default_rng(0)
    positive = {x.name for x in record.scope.assumed.positive}
    positive |= {
        own.name for own in record.scope.symbols.values() if own.bound and own.bound.operator is Sense.AT_LEAST
    }
    names = [
        n
        for n, k in plan.known.items()
        if not k.is_new and (n not in plan.formulas or n in plan.defaults) and k.form not in (Form.SIZE, Form.POINTS)
    ]
    assumed = {x.name for h in record.problem.hypotheses for x in polys.factors_in((h.left - h.right).terms)}
    for attempt in range(_ATTEMPTS):
        wanted = (key for key, own in plan.known.items() if own.form is Form.SIZE and not _counts_solutions(plan, key))
        inputs: Arguments = {key: size_with_key(key).dimension(sizes) for key in wanted}
        for key in names:
            name, form, (rows, cols) = (
                name_in(key),
                plan.known[key].form,
                (plan.known[key].rows, plan.known[key].width),
            )
            shape = rows.dimension(sizes), 1 if form is Form.DIAGONAL else cols.dimension(sizes)
            if max(shape) > _LARGEST_SIZE:
                return
            value = random.uniform(0.5, 2, shape) if name in positive else random.normal(size=shape)
            if plan.program and attempt > 1 and name not in assumed:
                # Programs tend to be feasible and bounded for fractions, or for positive data.
                value = value / 4 if name in positive else np.abs(value) if attempt % 2 else value
            if form is Form.SYMMETRIC:
                value = value @ value.T + np.eye(len(value))
            if attempt and name in assumed:
                value = np.sign(value) if shape[1] == 1 else _orthonormal(value, attempt)
            inputs[key] = value
        yield inputs


def _orthonormal(value: Array, attempt: int) -> Array:
    if attempt % 2:
        return np.asarray(scipy.linalg.polar(value)[0])
    return np.asarray(value / np.linalg.norm(value, axis=1, keepdims=True))


def _workspace(plan: Plan, inputs: Arguments, result: Fit) -> Workspace:
    space = Workspace(plan)
    space.prepare(dict(inputs))
    space.values |= {name: as_columns(plan, name, value) for name, value in result.values.items()}
    return space


def _difference_from_svd(space: Workspace, plan: Plan, result: Fit) -> float:
    """The eigenvalues are the singular values of the upper block, once it is weighted and centred."""
    assert plan.eigenvalue
    a, b, borders = space.compute(plan.equations)
    sides = []
    for n, border in enumerate(borders):
        side = np.diag(np.abs(np.diag(b[n][n].dense())) ** -0.5)
        sides.append(side if border is None else side @ scipy.linalg.null_space(border.T @ side))
    upper = sides[0].T @ a[0][1].dense() @ sides[1]
    lower = sides[1].T @ a[1][0].dense() @ sides[0]
    expected = np.linalg.svd(upper, compute_uv=False) * np.sqrt(np.linalg.norm(lower) / np.linalg.norm(upper))
    found = np.abs(result.values[plan.eigenvalue.name])
    return float(np.abs(np.pad(np.sort(found)[::-1], (0, len(expected) - len(found))) - expected).max() / expected[0])
