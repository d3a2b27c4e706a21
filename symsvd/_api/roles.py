"""Which of a problem's names are its points, its targets and its weights."""

from __future__ import annotations

from contextlib import suppress
from typing import NamedTuple

from symsvd._api.derivation import Derivation
from symsvd._api.engine import Engine
from symsvd._checker.algebra import Letter, Poly
from symsvd._checker.spaces import name_in
from symsvd._errors import ProblemError, SolverError
from symsvd._model import polynomials as polys
from symsvd._model.lowering import Lowering
from symsvd._model.problem import Constraint, Problem
from symsvd._model.symbols import Role
from symsvd._numeric.runtime.plan import Form, Known, Plan
from symsvd._syntax.printer import text
from symsvd._syntax.tree import Call, Name, free_indices


class Margin(NamedTuple):
    """A constraint that keeps the model on one side of 0 at each point, but for slack variables."""

    multiplier: str
    # For each slack variable, the multiplier of its sign; None where its sign is free.
    slack_multipliers: tuple[str | None, ...]


class Roles(NamedTuple):
    plan: Plan
    model: str
    points: str
    target: str | None
    weights: str | None
    parameters: tuple[str, ...]
    has_labels: bool
    # 1 or -1 if the constraints keep that multiple of the model from being negative at most points; otherwise 0.
    inside: int
    margin: Margin | None

    @property
    def known(self) -> dict[str, Known]:
        return {name_in(key): own for key, own in self.plan.known.items()}

    @property
    def has_table(self) -> bool:
        """Whether there is a target, and a model, for each member of a family."""
        return self.target in self.plan.families

    @property
    def settings(self) -> tuple[str, ...]:
        return (*self.parameters, *["tol"] * self.plan.takes_tol, *["nystrom"] * (self.plan.program is None))


def roles_of(engine: Engine) -> Roles:
    problem, plan = engine.problem, engine.plan
    if not problem.models:
        raise SolverError("this needs a problem with a model, as in model f(x) = …")
    model, symbols = problem.models[0], problem.scope.symbols.values()
    named = [symbol.stacks.points for symbol in symbols if symbol.stacks and not symbol.is_new]
    points = model.parameters[0] if model.parameters[0] in problem.scope.symbols or not named else named[0]
    data = [s for s in symbols if s.role is Role.DATA and s.indices and s.name not in (points, *model.parameters)]
    target = None if plan.eigenvalue else next((s.name for s in data if not s.bound), None)
    weights = next((s.name for s in data if s.bound), None)
    inputs = {name_in(key): own for key, own in plan.known.items()}
    others = tuple(
        s.name
        for s in symbols
        if s.role in (Role.PARAMETER, Role.DATA) and s.name in inputs and s.name not in (points, target, weights)
    )
    known, labels = inputs.get(target or ""), text(problem.scope.symbols[target].at()) if target else ""
    has_labels = False
    if known and known.form is Form.DIAGONAL:
        has_labels = bool(Derivation(engine).check(f"diag({labels})^2 = eye({known.rows.written})"))
    return Roles(plan, model.name, points, target, weights, others, has_labels, *_inside(engine, points))


def _inside(engine: Engine, points: str) -> tuple[int, Margin | None]:
    """Find the side on which a constraint keeps the model at each point, and that constraint."""
    problem = engine.problem
    if not problem.inequalities or points not in problem.scope.symbols:
        return 0, None
    lowering = Lowering(problem.scope.child())
    for constraint in problem.inequalities:
        indices = free_indices(constraint.relation)
        if len(indices) != 1:
            continue
        with suppress(ProblemError):
            model = lowering.lower(Call(problem.models[0].name, (Name(points, indices),)))
            gap = lowering.relation(constraint.relation).slack
            for sign in (1, -1):
                if model and model.scaled(sign).terms.items() <= gap.terms.items():
                    return sign, _margin(problem, constraint, gap - model.scaled(sign))
    return 0, None


def _margin(problem: Problem, constraint: Constraint, slacks: Poly) -> Margin | None:
    """Describe the constraint, unless it has more than slack variables beside the model."""
    per_point = {x for x in problem.scope.letters(Role.VARIABLE) if problem.scope.by_letter[x].indices}

    def variables_in(poly: Poly) -> frozenset[Letter]:
        return frozenset(per_point & {x.base for x in poly.letters()})

    signs = {
        variables_in(other.gap): other.multiplier.name for other in problem.inequalities if len(other.gap.terms) == 1
    }
    variables = [variables_in(term) for term in polys.monomials(slacks)]
    if not all(variables):
        return None
    return Margin(constraint.multiplier.name, tuple(map(signs.get, variables)))
