"""The statements that say what the problem is: assumptions, objective, constraints, models and claims."""

from __future__ import annotations

from collections.abc import Collection
from dataclasses import replace
from itertools import chain, count

from symsvd._checker.algebra import Letter, Poly
from symsvd._checker.definitions import INVERSE
from symsvd._checker.spaces import ONE
from symsvd._errors import ProblemError
from symsvd._model import polynomials as polys
from symsvd._model.bounded_expansion import Refusal
from symsvd._model.claims import check_ranges, claims_in, new_points
from symsvd._model.comparisons import hypotheses
from symsvd._model.draft import Draft
from symsvd._model.inference import settled
from symsvd._model.lowering import Lowering
from symsvd._model.problem import Aim, DeclaredEigenvalue, Model, Objective
from symsvd._model.resolve import Resolver, refuse_partial_sums
from symsvd._model.symbols import Role, UserFunction, new_point
from symsvd._model.usual_lagrangian import usual_lagrangian
from symsvd._reader.constraints import add_constraint, add_implied_constraints, check_in_variables, constraints_in
from symsvd._reader.lagrangian import read_lagrangian
from symsvd._reader.losses import Slacks, refuse_constrained_slacks
from symsvd._reader.residuals import with_residuals
from symsvd._reader.solver_statements import SolverStatements
from symsvd._syntax import tree
from symsvd._syntax.printer import described
from symsvd._syntax.raw import (
    AssumeLine,
    ClaimLine,
    ClusterLine,
    ConstraintLine,
    Defining,
    DefinitionLine,
    FeatureLine,
    IndexLine,
    ObjectiveLine,
    Statement,
    StatementLine,
    ValuesLine,
)
from symsvd._syntax.tree import Call, Name, Node, Sense, free_indices


class StatementReader(SolverStatements):
    def __init__(self, draft: Draft, statement: Statement) -> None:
        super().__init__(draft, statement)
        self._statement = statement

    def read(self) -> None:
        check_ranges(self._statement, self.scope)
        for line in self._statement.lines:
            try:
                self._read(line)
            except Refusal as refusal:
                raise refusal.at(line.span) from None

    def _read(self, line: StatementLine) -> None:
        match line:
            case IndexLine():
                self.index(line)
            case ValuesLine():
                self.values(line)
            case FeatureLine():
                self.feature(line)
            case AssumeLine():
                self.assume(line)
            case ObjectiveLine():
                self.objective(line)
            case ConstraintLine():
                self.constraint(line)
            case ClaimLine():
                self.claim()
            case DefinitionLine(Defining.LET):
                self.let(line)
            case DefinitionLine(Defining.KERNEL):
                self.kernel(line)
            case DefinitionLine(Defining.EIGENVALUE):
                self.eigenvalue(line)
            case DefinitionLine(Defining.MODEL):
                self.model(line)
            case DefinitionLine(Defining.LAGRANGIAN):
                self.lagrangian(line)
            case DefinitionLine(Defining.DEFAULT):
                self.default(line)
            case ClusterLine():
                self.cluster(line)

    def assume(self, line: AssumeLine) -> None:
        for relation in hypotheses(self.scope, self.resolver, line.relations):
            lowered = self.lowering.relation(relation)
            self.check_known(lowered.left, relation.left, "an assumption")
            self.check_known(lowered.right, relation.right, "an assumption")
            if relation.operator is not Sense.EQUAL:
                self.lowering.assume(relation)
            self.draft.stated.append(lowered)

    def objective(self, line: ObjectiveLine) -> None:
        if self.draft.objective:
            raise ProblemError("a problem has one objective", line.span)
        usual = (own for own in chain("J", (f"J{n}" for n in count())) if not self.scope.what_is(own))
        name = self.new_name(line.name, 0, may_be_family=False) if line.name else Name(next(usual))
        aim, stated = Aim(line.keyword), self.resolver.expression(line.body)
        expression = (
            stated
            if aim is Aim.STATIONARY
            else with_residuals(self.draft, Slacks(self.draft).minimised(stated, aim.sign))
        )
        poly = self.lowering.lower(expression)
        _check_no_free_index(expression, "the objective")
        if not poly.is_scalar:
            raise ProblemError(f"the objective must be a scalar, but it is {described(poly.shape)}", expression.span)
        check_in_variables(self.scope, poly, expression)
        objective = Objective(aim, name.name, expression, poly, stated)
        symbol = self.define(Role.OBJECTIVE, name, stated, poly)
        # Lowering the losses here would put their letters into the derivation, which has no use for them.
        self.scope.add(replace(symbol, is_lowered_on_use=objective.has_slack_form))
        self.draft.objective = objective
        self.draft.listed = line.listed

    def constraint(self, line: ConstraintLine) -> None:
        if self.draft.lagrangian:
            raise ProblemError("a constraint comes before the lagrangian", line.span)
        written = self.resolver.relations(line.relation)
        for relation in written:
            refuse_constrained_slacks(self.draft, relation)
        first, *rest = constraints_in(self.draft, written)
        add_constraint(self.draft, first, self.new_name(line.label, 2) if line.label else None)
        for relation in rest:
            add_constraint(self.draft, relation)

    def lagrangian(self, line: DefinitionLine) -> None:
        """The list in `L(w, b; alpha) = …` says nothing new."""
        add_implied_constraints(self.draft)
        read_lagrangian(self.draft, self._statement, self.new_name(line.head.name, 0, may_be_family=False), line.body)

    def eigenvalue(self, line: DefinitionLine) -> None:
        if self.draft.eigenvalue:
            raise ProblemError("a problem has one eigenvalue", line.span)
        name, expression = self.defined_name(line.head, 0), self.resolver.expression(line.body)
        value = self.lowering.lower(expression)
        x, power = _only_power(value)
        if x and x.members != self.scope.members(name.indices):
            raise ProblemError(f"an eigenvalue has the indices of its parameter, {x.name}", name.span)
        if x not in self.scope.letters(Role.PARAMETER) or not (x and (x.is_scalar or x.is_diagonal)) or abs(power) != 1:
            cause = "an eigenvalue is a multiple of one parameter or of its inverse, such as 1/gamma or inv(Lambda)"
            raise ProblemError(cause, expression.span)
        self.define(Role.EIGENVALUE, name, expression, value)
        self.draft.eigenvalue = DeclaredEigenvalue(name.name, x, power, value, line.span)

    def model(self, line: DefinitionLine) -> None:
        scope, name = self.scope, self.new_name(line.head.name, 0)
        parameters = tuple(map(self.spelled, line.head.arguments))
        for point, letters in zip(parameters, line.head.arguments or [line.head.name], strict=False):
            is_points = point not in scope.symbols or scope.symbols[point].indices
            if scope.split(point)[1] or parameters.count(point) > 1 or not is_points or point in scope.functions:
                raise ProblemError("a model takes new points, named without an index: f(x)", letters.span)
        if not parameters:
            raise ProblemError("a model takes new points, named without an index: f(x)", line.head.span)
        body = Resolver(scope, self._statement, {point: Name(point) for point in parameters}).unsettled(line.body)
        _check_no_free_index(body, "the model", name.indices)
        for node in (own for own in tree.walk(body) if isinstance(own, Name) and own.name in parameters):
            if scope.members(node.indices) and not scope.axes(node.indices):
                raise ProblemError(f"a new point has no index: write {node.name}, inside a feature map", node.span)
        calls = [node for node in tree.walk(body) if isinstance(node, Call) and node.function in scope.functions]
        for point in parameters:
            maps = [scope.functions[call.function] for call in calls if call.arguments == (Name(point),)]
            scope.add(new_points(scope, point, maps))
        points: dict[Name, Node] = {Name(point): replace(new_point(point), span=body.span) for point in parameters}
        [body] = settled(scope, [body], points)
        refuse_partial_sums(body, name.indices)
        at_new = tree.substituted(body, points, {})
        trial = scope.trial(work=scope.work)
        poly = Lowering(trial).lower(at_new)
        if ONE not in poly.shape:
            raise ProblemError(f"a model is a scalar or a vector, but this is {described(poly.shape)}", body.span)
        self.scope.functions[name.name] = UserFunction(
            name.name, Role.MODEL, tuple(map(Name, parameters)), body, indices=name.indices
        )
        self.draft.models.append(Model(name.name, parameters, body, poly, trial.assumed, name.indices))

    def claim(self) -> None:
        add_implied_constraints(self.draft)
        draft, taken = self.draft, {claim.name for claim in self.draft.claims}
        draft.claims += claims_in(self._statement, self.scope, usual_lagrangian(self.scope, draft), taken)


def _check_no_free_index(expression: Node, what: str, allowed: Collection[str] = ()) -> None:
    if free := [index for index in free_indices(expression) if index not in allowed]:
        raise ProblemError(f"the index {free[0]} is free in {what}: is sum_{free[0]} missing?", expression.span)


def _only_power(value: Poly) -> tuple[Letter | None, int]:
    """x and n, if the value is the nth power of a letter x, times numbers and sizes."""
    _, atoms, word = polys.only_monomial(value) or (0, (), ())
    match [item for item in atoms if not polys.is_size(item[0])] + [((x,), 1) for x in word]:
        case [((x,), power)]:
            inverted = INVERSE.argument(x)
            return (x, power) if inverted is None else (polys.as_letter(inverted), -power)
    return None, 0
