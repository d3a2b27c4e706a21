"""The one way to make a `Problem`."""

from __future__ import annotations

import itertools
from collections.abc import Callable, Sequence
from contextlib import suppress
from dataclasses import replace
from typing import NamedTuple

from symsvd._checker.letters import Kind
from symsvd._checker.spaces import ONE, Shape, Space
from symsvd._errors import ProblemError, Source, Span, combine_errors
from symsvd._model import polynomials as polys
from symsvd._model.builder import constraints, declarations, definitions, features, solver_options
from symsvd._model.builder.draft import Draft, Outline
from symsvd._model.builder.faults import Faults
from symsvd._model.builder.lagrangian import LagrangianCheck, TreeMaker, TreeWriter
from symsvd._model.builder.losses import Slacks, refuse_constrained_slacks
from symsvd._model.builder.residuals import with_residuals
from symsvd._model.claims import ClaimStatement, claims_of, lower_claim
from symsvd._model.comparisons import as_hypotheses
from symsvd._model.families import NeedsFamily, better_as_families
from symsvd._model.lowering import Lowering
from symsvd._model.problem import Aim, Objective, Problem, Prose
from symsvd._model.resolve_sizes import check_can_be_a_size, note_size
from symsvd._model.scope import Scope
from symsvd._model.symbols import Role
from symsvd._model.usual_lagrangian import usual_lagrangian
from symsvd._syntax.printer import describe_shape
from symsvd._syntax.tree import Name, Node, Relation, Sense

_ROLES_WITH_AXES = (Role.DEFINED, Role.KERNEL, Role.MULTIPLIER)


class Description(NamedTuple):
    """The words that a document puts around a problem."""

    title: Prose = ()
    notes: tuple[Prose, ...] = ()
    sources: tuple[Prose, ...] = ()
    remarks: tuple[str, ...] = ()


class ProblemBuilder:
    """Takes the statements of a problem in order, as names and trees, and checks each against those before it.

    A method raises `ProblemError` at the span of the faulty tree. Call it inside `faults.noted()` to carry on instead,
    and `build` will raise all the errors together.

    `families` has the sizes that count members, which `with_families_as_needed` finds.
    """

    def __init__(
        self, source: Source, families: frozenset[Space] = frozenset(), outline: Callable[[], Outline] = Outline
    ) -> None:
        self._source = source
        self._draft = Draft(Scope(source.text, families), outline)
        self.faults = Faults()

    @property
    def scope(self) -> Scope:
        """Return the names that have been declared so far."""
        return self._draft.scope

    def check_name(self, name: Name, role: Role) -> None:
        """Refuse a name for a definition of this role, if it is taken or has too many indices.

        Each definition makes this check too. Call it first to report a bad name before any fault in the expression.
        """
        most_axes = declarations.MOST_AXES if role in _ROLES_WITH_AXES else 0
        declarations.check_new_name(self._draft, name, most_axes, may_be_family=role is not Role.OBJECTIVE)

    def index(self, name: Name, last: Space) -> None:
        """Declare an index that runs from 1 to `last`."""
        self._note_sizes([last], name.span)
        declarations.declare_index(self._draft, name.name, last, name.span)

    def value(
        self, role: Role, name: Name, entry: Shape = (ONE, ONE), kind: Kind = Kind.GENERAL, sign: Relation | None = None
    ) -> None:
        """Declare data, a parameter or a variable, with entries of this shape. `sign` compares a known value with 0."""
        self._note_sizes(entry, name.span)
        declarations.declare_value(self._draft, role, name, entry, kind, sign)

    def bound(self, variable: Name, operator: Sense, limit: Node, span: Span) -> None:
        """Constrain a variable to one side of a limit. Its multiplier is named later than the written ones."""
        declarations.bound_variable(self._draft, variable, operator, limit, span)

    def feature_head(self, name: Name, point: Name) -> None:
        """Check the name of a feature map and declare its point, so that a formula in that point can be read."""
        features.declare_point(self._draft, point)
        features.check_map_name(self._draft, name, point)

    def abstract_feature(self, name: Name, point: Name, space: Space, stack: Name | None = None) -> None:
        """Declare a feature map with no formula, whose values have this size."""
        self._note_sizes([space], name.span)
        features.declare_abstract_feature(self._draft, name, point, space, stack)

    def feature(
        self, name: Name, point: Name, formula: Node, shape: Shape | None = None, stack: Name | None = None
    ) -> None:
        """Define a feature map by a formula in its point."""
        features.define_feature(self._draft, name, point, formula, shape, stack)

    def let(self, name: Name, expression: Node) -> None:
        """Give a name to an expression."""
        self.check_name(name, Role.DEFINED)
        definitions.define_name(self.scope, name, expression)

    def kernel(self, name: Name, expression: Node, points: Sequence[Name] = ()) -> None:
        """Name a kernel. Each of the `points` must stand in the expression."""
        self.check_name(name, Role.KERNEL)
        definitions.define_kernel(self.scope, name, expression, points)

    def assume(self, relations: Sequence[Relation]) -> None:
        """Add assumptions, which are about known values."""
        lowering = Lowering(self.scope)
        for relation in as_hypotheses(self.scope, relations):
            lowered = lowering.relation(relation)
            declarations.check_known(self.scope, lowered.left, relation.left, "an assumption")
            declarations.check_known(self.scope, lowered.right, relation.right, "an assumption")
            if relation.operator is not Sense.EQUAL:
                lowering.assume(relation)
            self._draft.assumptions.append(lowered)

    def objective(self, aim: Aim, stated: Node, name: Name | None = None) -> None:
        """Set the objective, with slacks in place of its losses. Without a name it is called J."""
        draft = self._draft
        if draft.objective:
            raise ProblemError("a problem has one objective", stated.span)
        name = name or self._usual_objective_name()
        self.check_name(name, Role.OBJECTIVE)
        smooth = stated
        if aim is not Aim.STATIONARY:
            smooth = with_residuals(draft, Slacks(draft).minimised(stated, aim.sign))

        right_side = definitions.RightSide(self.scope, smooth)
        poly = right_side.value
        definitions.check_no_free_index(smooth, "the objective")
        if not poly.is_scalar:
            raise ProblemError(f"the objective must be a scalar, but it is {describe_shape(poly.shape)}", smooth.span)
        constraints.check_in_variables(self.scope, poly, smooth)
        objective = Objective(aim, name.name, smooth, poly, stated)
        symbol = right_side.define(Role.OBJECTIVE, name, written_as=stated)
        # Lowering the losses here would put their letters into the derivation, which has no use for them.
        self.scope.add(replace(symbol, is_lowered_on_use=objective.has_slack_form))
        draft.objective = objective

    def constraint(self, chain: Sequence[Relation], multiplier: Name | None = None) -> None:
        """Add an equation, or a chain of inequalities. The multiplier is that of the first link."""
        if self._draft.lagrangian:
            raise ProblemError("a constraint comes before the lagrangian", chain[0].span)
        for relation in chain:
            refuse_constrained_slacks(self._draft, relation)
        first, *later_links = constraints.smooth_constraints(self._draft, chain)
        if multiplier:
            self.check_name(multiplier, Role.MULTIPLIER)
        constraints.add_constraint(self._draft, first, multiplier)
        for relation in later_links:
            constraints.add_constraint(self._draft, relation)

    def add_implied_constraints(self) -> None:
        """Add the constraints of the bounds and losses so far, which declares their multipliers."""
        constraints.add_implied_constraints(self._draft)

    def lagrangian(self, name: Name, multipliers: Sequence[Name], body: TreeMaker, to_tree: TreeWriter) -> None:
        """Take the author's Lagrangian, in which `multipliers` belong to the constraints that have no label.

        The outline must have announced it, so that those constraints have waited.
        """
        self.add_implied_constraints()
        self.check_name(name, Role.OBJECTIVE)
        self._draft = LagrangianCheck(self._draft, name, body, to_tree).draft_with_lagrangian(multipliers)

    def usual_lagrangian(self) -> Node | None:
        """Write the engine's Lagrangian of what is stated so far, unless there is none or the author has given one."""
        self.add_implied_constraints()
        return usual_lagrangian(self.scope, self._draft)

    def eigenvalue(self, name: Name, expression: Node, span: Span) -> None:
        """Name the eigenvalue, which is a multiple of one parameter or of its inverse."""
        if self._draft.eigenvalue:
            raise ProblemError("a problem has one eigenvalue", span)
        self.check_name(name, Role.EIGENVALUE)
        definitions.define_eigenvalue(self._draft, name, expression, span)

    def model(self, name: Name, parameters: Sequence[Name], body: Node) -> None:
        """Define an output as a function of new points."""
        self.check_name(name, Role.MODEL)
        definitions.define_model(self._draft, name, parameters, body)

    def default(self, name: Name, formula: Node, span: Span) -> None:
        """Give an input the value that a solver takes when it is not passed."""
        solver_options.add_default(self._draft, name, formula, span)

    def cluster_by(self, model: Name, span: Span) -> None:
        """Choose the model whose values the solver turns into clusters."""
        solver_options.add_clustering(self._draft, model, span)

    def claim(self, statement: ClaimStatement) -> None:
        """Add a claim for each link of the statement. They are checked against the whole problem by `build`."""
        self.add_implied_constraints()
        taken = {claim.name for claim in self._draft.claims}
        self._draft.claims += claims_of(statement, self.scope, taken)

    def build(self, description: Description | None = None) -> Problem:
        """Check the problem as a whole, and return it. Raise every error that was noted."""
        draft, faults = self._draft, self.faults
        if not faults.errors:
            with faults.noted():
                self.add_implied_constraints()
        # Claims are lowered last, since they rest on every assumption, wherever it stands.
        for claim in draft.claims:
            with faults.noted():
                lower_claim(claim, self.scope.child(work=self.scope.work))
        title, notes, sources, remarks = description or Description()
        problem = Problem(
            self._source,
            self.scope.frozen(),
            title=title,
            notes=notes,
            sources=sources,
            remarks=remarks,
            stated=tuple(draft.assumptions),
            objective=draft.objective,
            constraints=tuple(draft.constraints),
            replacements=tuple(draft.replacements),
            lagrangian=draft.lagrangian,
            eigenvalue=draft.eigenvalue,
            models=tuple(draft.models),
            claims=tuple(draft.claims),
            defaults=tuple(draft.defaults),
            clustering=draft.clustering,
        )
        if errors := faults.errors or self._faults_of_the_whole(problem):
            raise combine_errors(errors)
        return problem

    def _note_sizes(self, spaces: Sequence[Space], span: Span) -> None:
        """Enter the sizes that are new. A size needs no declaration."""
        for space in spaces:
            for symbol in space.factors:
                if symbol.whole.family not in self.scope.sizes:
                    check_can_be_a_size(self.scope, symbol.whole.written, span)
            note_size(self.scope, space)

    def _usual_objective_name(self) -> Name:
        candidates = itertools.chain(["J"], (f"J{number}" for number in itertools.count()))
        return Name(next(name for name in candidates if not self.scope.what_is(name)))

    def _faults_of_the_whole(self, problem: Problem) -> list[ProblemError]:
        """List the faults that no one statement shows."""
        if not problem.scope.symbols and not problem.claims:
            return [ProblemError("the file states no problem: it declares nothing", Span(problem.source, 0, 1))]
        if problem.objective is None:
            stray = [constraint.relation.span for constraint in problem.constraints]
            if problem.eigenvalue:
                stray.append(problem.eigenvalue.span)
            return [ProblemError("this needs an objective, such as minimize J = …", stray[0])] if stray else []
        if problem.eigenvalue and (problem.inequalities or problem.obstacle):
            reason = problem.obstacle or "the problem has inequalities"
            return [ProblemError(f"there is no eigenvalue: {reason}", problem.eigenvalue.span)]

        variables = problem.scope.letters(Role.VARIABLE)
        used = polys.dependencies_among(variables, {factor for part in problem.parts for factor in part.letters()})
        unused = [variable.name for variable in variables if variable not in used]
        declared_at = self._draft.declared_at
        return [
            ProblemError(f"the variable {name} is in neither the objective nor a constraint", declared_at[name])
            for name in unused
        ]


def with_families_as_needed(build: Callable[[frozenset[Space]], Problem]) -> Problem:
    """Call `build` with more and more sizes as the counts of families, until it no longer raises `NeedsFamily`.

    So an index picks from a vector or a matrix where it can, and otherwise picks a member. Last, each size that
    `better_as_families` suggests is tried as one more count, and the first that gives a quadratic problem is kept.
    """
    families: frozenset[Space] = frozenset()
    while True:
        try:
            problem = build(families)
        except NeedsFamily as need:
            families |= {need.count}
        else:
            break
    for count in better_as_families(problem):
        with suppress(ProblemError):
            alternative = build(families | {count})
            if alternative.is_quadratic:
                return alternative
    return problem
