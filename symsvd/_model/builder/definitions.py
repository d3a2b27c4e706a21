"""Gives names to expressions: definitions, kernels, the eigenvalue and models."""

from __future__ import annotations

from collections.abc import Collection, Sequence
from dataclasses import replace

from symsvd._checker.algebra import Poly
from symsvd._checker.definitions import INVERSE
from symsvd._checker.letters import Letter
from symsvd._checker.spaces import ONE
from symsvd._errors import ProblemError, Span
from symsvd._model import polynomials as polys
from symsvd._model.builder.declarations import MOST_AXES, axes_of, check_known
from symsvd._model.builder.draft import Draft
from symsvd._model.claims import new_points
from symsvd._model.families import too_many_axes
from symsvd._model.inference import settled
from symsvd._model.lowering import Lowering
from symsvd._model.problem import DeclaredEigenvalue, Model
from symsvd._model.resolve import refuse_partial_sums
from symsvd._model.scope import Scope
from symsvd._model.symbols import Role, Symbol, UserFunction, new_point
from symsvd._syntax import tree
from symsvd._syntax.printer import describe_shape, text
from symsvd._syntax.tree import Call, Name, Node, free_indices

_NEW_POINTS_HINT = "a model takes new points, named without an index: f(x)"


class RightSide:
    """The right side of a definition: an expression, lowered in the scope that will hold its name."""

    def __init__(self, scope: Scope, expression: Node) -> None:
        self._scope = scope
        self._lowering = Lowering(scope)
        self.expression = expression
        self.value = self._lowering.lower(expression)

    def define(self, role: Role, name: Name, written_as: Node | None = None) -> Symbol:
        """Add the name to the scope. `written_as` is the author's form, if the value is that of another."""
        scope, expression = self._scope, written_as or self.expression
        refuse_partial_sums(expression, name.indices)
        if stray := [index for index in free_indices(expression) if index not in name.indices]:
            raise ProblemError(f"the index {stray[0]} is free on the right but missing on the left", expression.span)
        axes = scope.axes(name.indices)
        if len(axes) + len(axes_of(self.value.shape)) > MOST_AXES:
            raise too_many_axes(scope, name.indices, "a name with an index stands for a scalar or a vector", name.span)

        stack = self._lowering.indices.named_stack(self.value, name.indices, name.name, expression)
        # A stack with no matrix form has just been given a letter under this name.
        opaque = scope.symbols.get(name.name)
        symbol = Symbol(
            name.name,
            role,
            stack,
            name.indices,
            opaque.letter if opaque else None,
            expression,
            has_row_entries=bool(axes) and self.value.cols != ONE,
            depth=self._lowering.deepest,
        )
        return scope.add(symbol)


def check_no_free_index(expression: Node, what: str, allowed: Collection[str] = ()) -> None:
    if free := [index for index in free_indices(expression) if index not in allowed]:
        raise ProblemError(f"the index {free[0]} is free in {what}: is sum_{free[0]} missing?", expression.span)


def define_name(scope: Scope, name: Name, expression: Node) -> None:
    """Define a name. If it names the value of a function, that value is printed by this name from now on."""
    symbol = RightSide(scope, expression).define(Role.DEFINED, name)
    named = polys.as_letter(symbol.stack)
    if named and named.definition and not (named.transposed or named.is_sum or name.indices):
        scope.aliases.setdefault(named, name.name)


def define_kernel(scope: Scope, name: Name, expression: Node, points: Sequence[Name]) -> None:
    """Define a kernel by its entry or as a matrix. `points` are those that it is said to be a function of."""
    for point in points:
        if point not in tree.walk(expression):
            raise ProblemError(f"{text(point)} does not stand on the right", point.span)
    right_side = RightSide(scope, expression)
    axes = scope.axes(name.indices)
    is_an_entry = right_side.value.is_scalar and len(axes) == 2
    is_a_matrix = not axes and ONE not in right_side.value.shape
    if not (is_an_entry or is_a_matrix):
        raise ProblemError("a kernel is a scalar with two indices: K_ij = phi(x_i)' psi(z_j)", name.span)
    check_known(scope, right_side.value, expression, "a kernel")
    right_side.define(Role.KERNEL, name)
    if function := kernel_function(scope, name, expression):
        scope.functions[name.name] = function


def kernel_function(scope: Scope, name: Name, entry: Node) -> UserFunction | None:
    """Read a kernel as a function of two points, if each of its axes stands in one point and nowhere else."""
    axes = scope.axes(name.indices)
    indexed = {node for node in tree.walk(entry) if isinstance(node, Name) and node.indices}
    points: list[Name] = []
    for axis in axes:
        on_this_axis = [node for node in indexed if scope.axes(node.indices) == (axis,)]
        if len(on_this_axis) != 1:
            return None
        points += on_this_axis
    other_indices = indices_beside(entry, points)
    if not axes or scope.axes(other_indices):
        return None
    members = tuple(index for index in name.indices if index in other_indices)
    return UserFunction(name.name, Role.KERNEL, tuple(points), entry, indices=members)


def indices_beside(expression: Node, points: Sequence[Name]) -> tuple[str, ...]:
    """List the indices that are free in the expression outside these points."""
    return tuple(free_indices(tree.substituted(expression, dict.fromkeys(points, Name("")), {})))


def define_eigenvalue(draft: Draft, name: Name, expression: Node, span: Span) -> None:
    """Name the eigenvalue, which is a multiple of one parameter or of its inverse."""
    scope = draft.scope
    right_side = RightSide(scope, expression)
    parameter, power = _as_power_of_a_letter(right_side.value)
    if parameter and parameter.members != scope.members(name.indices):
        raise ProblemError(f"an eigenvalue has the indices of its parameter, {parameter.name}", name.span)
    if (
        parameter is None
        or parameter not in scope.letters(Role.PARAMETER)
        or not (parameter.is_scalar or parameter.is_diagonal)
        or abs(power) != 1
    ):
        cause = "an eigenvalue is a multiple of one parameter or of its inverse, such as 1/gamma or inv(Lambda)"
        raise ProblemError(cause, expression.span)
    right_side.define(Role.EIGENVALUE, name)
    draft.eigenvalue = DeclaredEigenvalue(name.name, parameter, power, right_side.value, span)


def _as_power_of_a_letter(value: Poly) -> tuple[Letter | None, int]:
    """Return x and n, if the value is the nth power of a letter x, times numbers and sizes."""
    _, atoms, word = polys.only_monomial(value) or (0, (), ())
    powers = [(atom, power) for atom, power in atoms if not polys.is_size(atom)]
    powers += [((factor,), 1) for factor in word]
    match powers:
        case [((base,), power)]:
            inverted = INVERSE.argument(base)
            return (base, power) if inverted is None else (polys.as_letter(inverted), -power)
    return None, 0


def check_model_parameters(scope: Scope, name: Name, parameters: Sequence[Name]) -> None:
    """Refuse a model unless it takes distinct points, each a new name or that of some training points."""
    if not parameters:
        raise ProblemError(_NEW_POINTS_HINT, name.span)
    for point in parameters:
        names_points = point.name not in scope.symbols or scope.symbols[point.name].indices
        if point.indices or parameters.count(point) > 1 or not names_points or point.name in scope.functions:
            raise ProblemError(_NEW_POINTS_HINT, point.span)


def define_model(draft: Draft, name: Name, parameters: Sequence[Name], body: Node) -> None:
    """Define an output as a function of new points. The shapes in its body may still be open."""
    scope = draft.scope
    check_model_parameters(scope, name, parameters)
    check_no_free_index(body, "the model", name.indices)
    names = tuple(point.name for point in parameters)
    _declare_new_points(scope, names, body)

    at_new_points: dict[Name, Node] = {Name(point): replace(new_point(point), span=body.span) for point in names}
    [body] = settled(scope, [body], at_new_points)
    refuse_partial_sums(body, name.indices)
    # What only the model assumes, such as that an inverse exists, is no assumption of the problem.
    model_scope = scope.trial(work=scope.work)
    value = Lowering(model_scope).lower(tree.substituted(body, at_new_points, {}))
    if ONE not in value.shape:
        raise ProblemError(f"a model is a scalar or a vector, but this is {describe_shape(value.shape)}", body.span)
    function = UserFunction(name.name, Role.MODEL, tuple(map(Name, names)), body, indices=name.indices)
    scope.functions[name.name] = function
    draft.models.append(Model(name.name, names, body, value, model_scope.assumed, name.indices))


def _declare_new_points(scope: Scope, names: Sequence[str], body: Node) -> None:
    """Declare a model's points, each like those of the feature maps that take it."""
    for node in tree.walk(body):
        if isinstance(node, Name) and node.name in names and node.indices and not scope.axes(node.indices):
            raise ProblemError(f"a new point has no index: write {node.name}, inside a feature map", node.span)
    calls = [node for node in tree.walk(body) if isinstance(node, Call) and node.function in scope.functions]
    for point in names:
        maps = [scope.functions[call.function] for call in calls if call.arguments == (Name(point),)]
        scope.add(new_points(scope, point, maps))
