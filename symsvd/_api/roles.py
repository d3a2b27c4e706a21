"""Works out which of a problem's names are its points, its targets and its weights, as seen from its first model."""

from __future__ import annotations

from contextlib import suppress
from typing import NamedTuple

from symsvd._api.engine import Engine
from symsvd._checker.algebra import Poly
from symsvd._checker.letters import Letter
from symsvd._checker.spaces import name_in
from symsvd._errors import ProblemError, SolverError
from symsvd._model import polynomials as polys
from symsvd._model.lowering import Lowering
from symsvd._model.problem import Constraint, Problem
from symsvd._model.symbols import Role
from symsvd._numeric.runtime.plan import Form, Known, Output, Plan
from symsvd._syntax.printer import text
from symsvd._syntax.tree import Call, Name, free_indices


class Margin(NamedTuple):
    """A constraint that keeps the model on one side of 0 at each point, but for some further terms."""

    # 1 or -1: this multiple of the model is kept from being negative, at most points.
    sign: int
    multiplier: str
    # For each of those terms, a slack variable, the multiplier of its sign; None where its sign is free.
    # The whole is None if some term is no slack variable.
    slack_multipliers: tuple[str | None, ...] | None


class Roles(NamedTuple):
    """The names of a problem, by what they are to a user who fits its first model to data."""

    plan: Plan
    model: str
    points: str
    # The first data for each point that have no bound, and the first that have one, such as c_i > 0.
    target: str | None
    weights: str | None
    # All the other inputs.
    parameters: tuple[str, ...]
    # Whether the target is assumed to be 1 or -1.
    has_labels: bool
    margin: Margin | None

    @property
    def known(self) -> dict[str, Known]:
        """The plan's description of each input, by its name."""
        return _known_by_name(self.plan)

    @property
    def output(self) -> Output:
        """The plan's description of the model."""
        return self.plan.outputs[self.model]

    @property
    def has_target_family(self) -> bool:
        """Whether there is a target, and a model, for each member of a family. The targets then come as a table."""
        return self.target in self.plan.families

    @property
    def scalar_parameters(self) -> list[str]:
        known = self.known
        return [name for name in self.parameters if known[name].form is Form.SCALAR]

    @property
    def settings(self) -> list[str]:
        """The parameters, and then the options that the solver takes."""
        names = list(self.parameters)
        if self.plan.takes_tol:
            names.append("tol")
        if self.plan.program is None:
            names.append("nystrom")
        return names


def first_argument(output: Output) -> str:
    """Give the name by which a model takes its first set of new points."""
    return name_in(next(iter(output.arguments)))


def roles_of(engine: Engine) -> Roles:
    """Find the roles. It is an error if the problem has no model."""
    problem = engine.problem
    plan = engine.plan
    if not problem.models:
        raise SolverError("this needs a problem with a model, as in model f(x) = …")
    model = problem.models[0]
    points = _training_points(problem)

    indexed_data = [symbol for symbol in problem.scope.with_role(Role.DATA) if symbol.indices]
    per_point = [symbol for symbol in indexed_data if symbol.name not in (points, *model.parameters)]
    target = None if plan.eigenvalue else next((symbol.name for symbol in per_point if not symbol.bound), None)
    weights = next((symbol.name for symbol in per_point if symbol.bound), None)

    other_inputs = _known_by_name(plan).keys() - {points, target, weights}
    parameters = tuple(
        symbol.name
        for symbol in problem.scope.symbols.values()
        if symbol.role in (Role.PARAMETER, Role.DATA) and symbol.name in other_inputs
    )
    has_labels = target is not None and _is_assumed_to_be_signs(engine, target)
    return Roles(plan, model.name, points, target, weights, parameters, has_labels, _margin_of(problem, points))


def _known_by_name(plan: Plan) -> dict[str, Known]:
    return {name_in(key): known for key, known in plan.known.items()}


def _training_points(problem: Problem) -> str:
    """Name the training points.

    They are the first model's first argument, if that is a declared name. Otherwise they are the points of the first
    feature map.
    """
    argument = problem.models[0].parameters[0]
    symbols = problem.scope.symbols
    if argument in symbols:
        return argument
    return next(
        (symbol.stack_of.points for symbol in symbols.values() if symbol.stack_of and not symbol.is_new), argument
    )


def _is_assumed_to_be_signs(engine: Engine, target: str) -> bool:
    """Tell whether the square of each entry of the target is proved to be 1."""
    known = _known_by_name(engine.plan).get(target)
    if known is None or known.form is not Form.DIAGONAL:
        return False
    stack = text(engine.problem.scope.symbols[target].at())
    return engine.proves(f"diag({stack})^2 = eye({known.rows.written})")


def _margin_of(problem: Problem, points: str) -> Margin | None:
    """Find the first inequality that holds the model, or its negative, at each training point."""
    if not problem.inequalities or points not in problem.scope.symbols:
        return None
    lowering = Lowering(problem.scope.child())
    for constraint in problem.inequalities:
        indices = free_indices(constraint.relation)
        if len(indices) != 1:
            continue
        with suppress(ProblemError):
            model = lowering.lower(Call(problem.models[0].name, (Name(points, indices),)))
            slack = lowering.relation(constraint.relation).slack
            if model and (margin := _as_margin(problem, constraint, slack, model)):
                return margin
    return None


def _as_margin(problem: Problem, constraint: Constraint, slack: Poly, model: Poly) -> Margin | None:
    """Describe the constraint `slack >= 0`, if `slack` has all the terms of the model or of its negative."""
    for sign in (1, -1):
        signed_model = model.scaled(sign)
        if signed_model.terms.items() <= slack.terms.items():
            return Margin(sign, constraint.multiplier.name, _slack_multipliers(problem, slack - signed_model))
    return None


def _slack_multipliers(problem: Problem, slacks: Poly) -> tuple[str | None, ...] | None:
    """For each term of `slacks`, such as xi_i, name the multiplier of its constraint xi_i >= 0, or None without one.

    Return None in place of the tuple if some term has no variable with a value for each point.
    """
    scope = problem.scope
    per_point_variables = {letter for letter in scope.letters(Role.VARIABLE) if scope.by_letter[letter].indices}

    def variables_in(poly: Poly) -> frozenset[Letter]:
        return frozenset(per_point_variables & {letter.base for letter in poly.letters()})

    sign_constraints = [constraint for constraint in problem.inequalities if len(constraint.gap.terms) == 1]
    multipliers = {variables_in(constraint.gap): constraint.multiplier.name for constraint in sign_constraints}
    variables_by_term = [variables_in(term) for term in polys.monomials(slacks)]
    if not all(variables_by_term):
        return None
    return tuple(multipliers.get(variables) for variables in variables_by_term)
