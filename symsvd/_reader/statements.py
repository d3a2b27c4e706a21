"""Turns one parsed statement into calls of the builder, by looking up its names."""

from __future__ import annotations

from dataclasses import replace

from symsvd._checker.algebra import Poly
from symsvd._checker.letters import Kind
from symsvd._errors import ProblemError
from symsvd._model.builder.builder import ProblemBuilder
from symsvd._model.builder.declarations import BOUND_HINT, check_index_range
from symsvd._model.builder.definitions import check_model_parameters
from symsvd._model.builder.faults import located_at
from symsvd._model.builder.features import ONE_POINT_HINT, check_feature_space
from symsvd._model.builder.solver_options import DEFAULT_HINT
from symsvd._model.problem import Aim
from symsvd._model.resolve import Resolver
from symsvd._model.scope import Scope
from symsvd._model.symbols import Role
from symsvd._printing.checked_printer import CheckedPrinter
from symsvd._reader.claims import check_ranges, read_claim
from symsvd._syntax.raw import (
    AssumeLine,
    ClaimLine,
    ClusterLine,
    ConstraintLine,
    Declaration,
    DefinitionKeyword,
    DefinitionLine,
    Expression,
    FeatureLine,
    Head,
    IndexLine,
    Letters,
    ObjectiveLine,
    Statement,
    StatementLine,
    ValuesLine,
)
from symsvd._syntax.tree import Name, Node, Relation


class StatementReader:
    """Reads one statement. A name is checked before the expression beside it, so that faults come in reading order."""

    def __init__(self, builder: ProblemBuilder, statement: Statement) -> None:
        self._builder = builder
        self._scope = builder.scope
        self._statement = statement
        self._resolver = Resolver(builder.scope, statement)

    def read(self) -> None:
        check_ranges(self._statement, self._scope)
        for line in self._statement.lines:
            with located_at(line.span):
                self._read_line(line)

    def _read_line(self, line: StatementLine) -> None:
        builder, resolver = self._builder, self._resolver
        match line:
            case IndexLine():
                self._read_indices(line)
            case ValuesLine():
                self._read_values(line)
            case FeatureLine(body=None):
                self._read_abstract_features(line)
            case FeatureLine(body=Expression() as formula):
                self._read_feature(line, formula)
            case AssumeLine():
                builder.assume([relation for chain in line.relations for relation in resolver.relations(chain)])
            case ObjectiveLine():
                name = self._name(line.name) if line.name else None
                builder.objective(Aim(line.keyword), resolver.expression(line.body), name)
            case ConstraintLine():
                builder.constraint(resolver.relations(line.relation), self._name(line.label) if line.label else None)
            case ClaimLine():
                builder.claim(read_claim(self._statement, self._scope, builder.usual_lagrangian()))
            case ClusterLine():
                builder.cluster_by(self._whole_word(line.model), line.span)
            case DefinitionLine():
                self._read_definition(line)

    def _read_definition(self, line: DefinitionLine) -> None:
        builder, expression = self._builder, self._resolver.expression
        match line.keyword:
            case DefinitionKeyword.LET:
                builder.let(self._defined_name(line.head, Role.DEFINED), expression(line.body))
            case DefinitionKeyword.EIGENVALUE:
                builder.eigenvalue(self._defined_name(line.head, Role.EIGENVALUE), expression(line.body), line.span)
            case DefinitionKeyword.DEFAULT:
                if line.head.arguments:
                    raise ProblemError(DEFAULT_HINT, line.head.span)
                builder.default(self._name(line.head.name), expression(line.body), line.span)
            case DefinitionKeyword.KERNEL:
                self._read_kernel(line)
            case DefinitionKeyword.MODEL:
                self._read_model(line)
            case DefinitionKeyword.LAGRANGIAN:
                self._read_lagrangian(line)

    def _whole_word(self, word: Letters) -> Name:
        """Read a word as a name without indices, whatever its subscripts are."""
        return Name(self._resolver.names.spelled(word), span=word.span)

    def _name(self, word: Letters) -> Name:
        """Read a word as a name at the declared indices among its subscripts."""
        stem, indices = self._scope.split(self._resolver.names.spelled(word))
        return Name(stem, indices, span=word.span)

    def _defined_name(self, head: Head, role: Role) -> Name:
        """Read the name on the left of a definition, and check that it can be declared in this role."""
        if head.arguments:
            raise ProblemError("this name takes no arguments: a function is a feature or a model", head.span)
        name = self._name(head.name)
        self._builder.check_name(name, role)
        return name

    def _read_indices(self, line: IndexLine) -> None:
        member_indices = [index for index in self._scope.indices if self._scope.members([index])]
        last = self._resolver.size(line.last, member_indices)
        check_index_range(last, line.last.span)
        for word in line.names:
            self._builder.index(self._whole_word(word), last)

    def _read_values(self, line: ValuesLine) -> None:
        """Declare data, parameters or variables. A shape or a bound applies to all the names since the last one."""
        role = Role[line.keyword.upper()]
        waiting: list[Letters] = []
        for declaration in line.declarations:
            waiting.append(declaration.name)
            has_details = declaration.shape is not None or declaration.structure or declaration.bounds
            if has_details or declaration is line.declarations[-1]:
                for word in waiting:
                    self._read_value(role, self._name(word), declaration)
                waiting = []

    def _read_value(self, role: Role, name: Name, declaration: Declaration) -> None:
        """Declare one name. A variable's bounds become constraints, and a known value's bound an assumption."""
        entry = self._resolver.shape(declaration.shape or (), name.indices)
        if role is not Role.VARIABLE:
            self._builder.value(role, name, entry, _kind_of(declaration), self._sign(name, declaration))
            return
        self._builder.value(role, name, entry, _kind_of(declaration))
        for bound in declaration.bounds:
            [operator] = bound.operators
            self._builder.bound(name, operator, self._resolver.expression(bound.sides[1]), bound.span)

    def _sign(self, name: Name, declaration: Declaration) -> Relation | None:
        """Read the bound of a known value, such as `> 0`."""
        if not declaration.bounds:
            return None
        if len(declaration.bounds) > 1:
            raise ProblemError(BOUND_HINT, declaration.bounds[-1].span)
        [bound] = declaration.bounds
        [operator] = bound.operators
        return Relation(name, self._resolver.expression(bound.sides[1]), operator, span=bound.span)

    def _read_abstract_features(self, line: FeatureLine) -> None:
        """Declare feature maps that have no formula."""
        shape = self._resolver.shape(line.shape or (), self._name(line.heads[0].name).indices)
        space = check_feature_space(shape, line.shape[0].span if line.shape else line.span)
        if line.stack and len(line.heads) > 1:
            raise ProblemError("as names one stack: declare these maps apart", line.stack.span)
        for head in line.heads:
            self._builder.abstract_feature(self._name(head.name), self._point(head), space, self._stack_name(line))

    def _read_feature(self, line: FeatureLine, formula: Expression) -> None:
        [head] = line.heads
        name, point = self._name(head.name), self._point(head)
        self._builder.feature_head(name, point)
        expression = self._resolver.expression(formula)
        shape = None if line.shape is None else self._resolver.shape(line.shape)
        self._builder.feature(name, point, expression, shape, self._stack_name(line))

    def _point(self, head: Head) -> Name:
        """Return the one argument of a feature map: `x_i` in `phi(x_i)`."""
        if len(head.arguments) != 1:
            raise ProblemError(ONE_POINT_HINT, head.span)
        return self._name(head.arguments[0])

    def _stack_name(self, line: FeatureLine) -> Name | None:
        return self._name(line.stack) if line.stack else None

    def _read_kernel(self, line: DefinitionLine) -> None:
        """Read `K(x_i, x_k) = …` as `K_ik = …`."""
        scope = self._scope
        points = [self._name(word) for word in line.head.arguments]
        point_indices = [index for point in points for index in point.indices]
        if len(scope.axes(point_indices)) != len(points):
            raise ProblemError("a kernel is declared at two points with an index each: K(x_i, z_j)", line.head.span)
        name = self._name(line.head.name)
        indices = list(name.indices)
        for index in point_indices:
            # The index of a member stands once, even where both points have it.
            if scope.axes([index]) or index not in indices:
                indices.append(index)
        name = replace(name, indices=tuple(indices))
        self._builder.check_name(name, Role.KERNEL)
        self._builder.kernel(name, self._resolver.expression(line.body), points)

    def _read_model(self, line: DefinitionLine) -> None:
        name = self._name(line.head.name)
        self._builder.check_name(name, Role.MODEL)
        parameters = [self._name(word) for word in line.head.arguments]
        check_model_parameters(self._scope, name, parameters)
        resolver = Resolver(self._scope, self._statement, {point.name: Name(point.name) for point in parameters})
        self._builder.model(name, parameters, resolver.unsettled(line.body))

    def _read_lagrangian(self, line: DefinitionLine) -> None:
        """Read the author's Lagrangian. The list in `L(w, b; alpha) = …` says nothing new, and is passed over."""

        def body(scope: Scope) -> Node:
            return Resolver(scope, self._statement).expression(line.body)

        self._builder.add_implied_constraints()
        self._builder.lagrangian(self._name(line.head.name), self._undeclared_names(line.body), body, _with_sums)

    def _undeclared_names(self, expression: Expression) -> list[Name]:
        """List the names in an expression that nothing has declared, in the order in which they first stand."""
        names = self._resolver.names
        atoms = [operand.atom for operands in expression.products() for operand in operands]
        words = sorted((atom for atom in atoms if isinstance(atom, Letters)), key=lambda word: word.span.start)
        undeclared: dict[str, Name] = {}
        for word in words:
            name = self._name(word)
            is_a_sum_sign = name.name == "Sigma"
            if not (names.is_known(names.pieces(word)[0]) or self._scope.what_is(name.name) or is_a_sum_sign):
                undeclared.setdefault(name.name, name)
        return list(undeclared.values())


def _kind_of(declaration: Declaration) -> Kind:
    if Kind.DIAGONAL in declaration.structure:
        return Kind.DIAGONAL
    return Kind.SYMMETRIC if declaration.structure else Kind.GENERAL


def _with_sums(scope: Scope, poly: Poly) -> Node:
    """Write a polynomial as a tree, with sums over points. The builder cannot print, so it is handed this."""
    return CheckedPrinter(scope).with_sums(poly)
