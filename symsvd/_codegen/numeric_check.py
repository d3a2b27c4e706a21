"""Runs the solver on seeded random data, and measures its solution against the primal conditions."""

from __future__ import annotations

from collections.abc import Iterable, Iterator
from typing import NamedTuple

import numpy as np
import scipy.linalg

from symsvd._checker.algebra import Poly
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
# From this attempt on, a program gets the kinds of data for which programs tend to be feasible and bounded.
_FIRST_ATTEMPT_FOR_PROGRAMS = 2
_LARGEST_SIZE = 2000
_POINTS = 12
# Fewer features than points; then more, for problems that have no solution without.
_FEATURES = (6, 16)
_MEMBERS = 3

# Sums, each as the formulas of its terms.
_Sums = list[list[Formula]]


class _Conditions(NamedTuple):
    """What a solution is measured against."""

    # Each is 0.
    kkt: _Sums
    # The objective less its derived value, if there is one.
    objective_gaps: _Sums
    # The slacks of the inequalities, of which none is negative.
    slacks: _Sums


def numeric_check(recipe: Recipe) -> NumericCheck:
    """Measure the solution for the first random input that the solver accepts."""
    record = recipe.record
    assert record.stationarity
    planner = Planner(recipe)
    plan = planner.plan()
    conditions = _conditions_of(recipe, planner)
    if plan.families:
        first_sizes = next(_sizes_to_try(record.scope))
        counts = {count: count.dimension(first_sizes) for count in record.scope.families}
        plan = write_out(plan, counts)
        conditions = _Conditions(*(_for_each_member(sums, counts) for sums in conditions))
    first_failure = ""
    for sizes in _sizes_to_try(record.scope):
        for inputs in _random_inputs(plan, sizes, record):
            try:
                fit = run_plan(plan, dict(inputs))
                workspace = _solved_workspace(plan, inputs, fit)
                measures = _measures(workspace, fit, conditions)
            except SolverError as error:
                first_failure = first_failure or str(error)
                continue
            if record.stationarity.dual.kind is DualKind.SVD and len(plan.unknowns) == 2:
                measures["the difference from numpy.linalg.svd"] = _difference_from_svd(workspace, fit)
            used = {size: length for size, length in sizes.items() if not _counts_solutions(plan, key_of_size(size))}
            return NumericCheck(used, measures)
    reason = f"the solver refuses random data: {first_failure}" if first_failure else "the sizes are large"
    return NumericCheck({}, {}, reason)


def _conditions_of(recipe: Recipe, planner: Planner) -> _Conditions:
    """Make a formula for each term of the KKT conditions, of the objective less its value, and of the slacks."""

    def formulas(terms: Iterable[Poly]) -> list[Formula]:
        return [planner.formulas.of_arrays("term", term) for term in terms]

    assert recipe.record.stationarity
    return _Conditions(
        kkt=list(map(formulas, recipe.kkt_terms)),
        objective_gaps=[formulas(recipe.value_terms)] if recipe.value_terms else [],
        slacks=[formulas(polys.monomials(slack.poly)) for slack in recipe.record.stationarity.inequalities],
    )


def _for_each_member(sums: _Sums, counts: Counts) -> _Sums:
    """Repeat each sum for each member that it is about."""
    repeated = []
    for terms in sums:
        members = members_among(key for term in terms for key in term.needs)
        repeated += [[formula_at(term, numbering) for term in terms] for numbering in numberings(members, counts)]
    return repeated


def _measures(workspace: Workspace, fit: Fit, conditions: _Conditions) -> dict[str, float]:
    """Measure the relative errors of a solution, each under the words by which the document reports it."""

    def evaluated(sums: _Sums) -> list[list[Array]]:
        return [[as_array(workspace.compute(term)) for term in terms] for terms in sums]

    kkt, objective_gaps, slacks = map(evaluated, conditions)
    # A condition with one term has nothing to cancel against, so all are measured by the largest term.
    scale = max(float(np.abs(term).max()) for terms in kkt + objective_gaps + slacks for term in terms) or 1.0

    def relative_size(terms: list[Array]) -> float:
        return float(np.abs(sum(terms)).max()) / scale

    violations = [max(0.0, -float(np.min(sum(terms)))) / scale for terms in slacks]
    measures = {
        # The KKT violation of a program is absolute, and other residuals are relative already.
        "the residual of the dual": fit.residual / scale if slacks else fit.residual,
        "the residual of the KKT conditions": max([*map(relative_size, kkt), *violations]),
    }
    if objective_gaps:
        measures["the objective's difference from its derived value"] = relative_size(objective_gaps[-1])
    return measures


def _sizes_to_try(scope: Scope) -> Iterator[dict[Space, int]]:
    """Yield a number for each named size. Neighbours differ, so that a wrong shape shows."""
    for features in _FEATURES:
        lengths = {
            size: _POINTS - position % 5 if scope.has_points(size) else features - position % 3
            for position, size in enumerate(scope.sizes)
        }
        lengths |= {size: _MEMBERS for count in scope.families for size in count.symbols}
        # The scope has the least value of each size.
        yield {size: length + scope.sizes[size] - 1 for size, length in lengths.items()}


def _counts_solutions(plan: Plan, size_key: Key) -> bool:
    """Tell whether this size is the number of solutions of an eigenproblem, such as s in W in R^(d x s).

    The check leaves that size open, so that the solver returns all its solutions.
    """
    symbol = plan.eigenvalue and plan.eigenvalue.solutions.symbol
    return symbol is not None and size_key == symbol.key


def _random_inputs(plan: Plan, sizes: dict[Space, int], record: Record) -> Iterator[Arguments]:
    """Yield random inputs for each attempt in turn, or nothing if they would be too large.

    Entries are drawn from a normal distribution, or from [0.5, 2] where they must be positive. A symmetric matrix is
    made positive definite. In case the solver refuses that, later attempts adjust the draws: `_for_an_assumption` those
    that an assumption mentions, and, in a program, `_for_a_program` the others.
    """
    shapes = _shapes_to_draw(plan, sizes)
    if any(max(shape) > _LARGEST_SIZE for shape in shapes.values()):
        return
    size_keys = [key for key, known in plan.known.items() if known.form is Form.SIZE]
    passed_sizes = {key: size_with_key(key).dimension(sizes) for key in size_keys if not _counts_solutions(plan, key)}
    positive_names = _positive_names(record.scope)
    names_in_assumptions = {
        letter.name
        for hypothesis in record.problem.hypotheses
        for letter in polys.factors_in((hypothesis.left - hypothesis.right).terms)
    }
    random = np.random.default_rng(0)
    for attempt in range(_ATTEMPTS):
        inputs: Arguments = dict(passed_sizes)
        for key, shape in shapes.items():
            is_positive = name_in(key) in positive_names
            is_in_assumption = name_in(key) in names_in_assumptions
            value = random.uniform(0.5, 2, shape) if is_positive else random.normal(size=shape)
            if plan.program and attempt >= _FIRST_ATTEMPT_FOR_PROGRAMS and not is_in_assumption:
                value = _for_a_program(value, is_positive, attempt)
            if plan.known[key].form is Form.SYMMETRIC:
                value = value @ value.T + np.eye(len(value))
            if attempt > 0 and is_in_assumption:
                value = _for_an_assumption(value, attempt)
            inputs[key] = value
        yield inputs


def _shapes_to_draw(plan: Plan, sizes: dict[Space, int]) -> dict[Key, tuple[int, int]]:
    """Give the shape of each input that follows from no other. A diagonal matrix is the column of its entries."""
    shapes = {}
    for key, known in plan.known.items():
        is_derived = key in plan.formulas and key not in plan.defaults
        if known.is_new or is_derived or known.form in (Form.SIZE, Form.POINTS):
            continue
        width = 1 if known.form is Form.DIAGONAL else known.width.dimension(sizes)
        shapes[key] = known.rows.dimension(sizes), width
    return shapes


def _positive_names(scope: Scope) -> set[str]:
    """Collect the names that are assumed to be positive, or are declared with a lower bound."""
    bounded = {
        symbol.name for symbol in scope.symbols.values() if symbol.bound and symbol.bound.operator is Sense.AT_LEAST
    }
    return bounded | {letter.name for letter in scope.assumed.positive}


def _for_a_program(value: Array, is_positive: bool, attempt: int) -> Array:
    """Adjust a draw so that a program is more likely to be feasible and bounded.

    A value that must be positive is divided by 4, which puts it below 1. Any other loses its signs at odd attempts.
    """
    if is_positive:
        return value / 4
    return np.abs(value) if attempt % 2 else value


def _for_an_assumption(value: Array, attempt: int) -> Array:
    """Adjust a draw to what assumptions tend to ask for.

    The entries of a column become 1 or -1. A matrix becomes the nearest orthonormal one at odd attempts, and gets rows
    of length 1 at even ones.
    """
    if value.shape[1] == 1:
        return np.asarray(np.sign(value))
    if attempt % 2:
        return np.asarray(scipy.linalg.polar(value)[0])
    return np.asarray(value / np.linalg.norm(value, axis=1, keepdims=True))


def _solved_workspace(plan: Plan, inputs: Arguments, fit: Fit) -> Workspace:
    """Make a workspace that holds the inputs and the fit's unknowns, in which the conditions can be evaluated."""
    workspace = Workspace(plan)
    workspace.prepare(dict(inputs))
    workspace.values |= {key: as_columns(plan, key, value) for key, value in fit.values.items()}
    return workspace


def _difference_from_svd(workspace: Workspace, fit: Fit) -> float:
    """Compare the eigenvalues with the singular values of the upper block, once it is weighted and centred."""
    plan = workspace.plan
    assert plan.eigenvalue
    a, b, borders = workspace.compute(plan.equations)
    bases = []
    for position, border in enumerate(borders):
        weights = np.diag(np.abs(np.diag(b[position][position].dense())) ** -0.5)
        bases.append(weights if border is None else weights @ scipy.linalg.null_space(border.T @ weights))
    left_basis, right_basis = bases
    upper = left_basis.T @ a[0][1].dense() @ right_basis
    lower = right_basis.T @ a[1][0].dense() @ left_basis
    expected = np.linalg.svd(upper, compute_uv=False) * np.sqrt(np.linalg.norm(lower) / np.linalg.norm(upper))
    descending = np.sort(np.abs(fit.values[plan.eigenvalue.name]))[::-1]
    with_zeros = np.pad(descending, (0, len(expected) - len(descending)))
    return float(np.abs(with_zeros - expected).max() / expected[0])
