"""The statements that bring names into being: indices, values, feature maps and definitions."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import replace

from symsvd import _limits
from symsvd._checker.algebra import Kind, Poly, letter, product
from symsvd._checker.spaces import ONE, Shape
from symsvd._errors import PastLimit, ProblemError, Span
from symsvd._model import polynomials as polys
from symsvd._model.comparisons import compared
from symsvd._model.draft import Draft
from symsvd._model.families import at_first_members, check_ranges_are_given, members_for, too_many_axes
from symsvd._model.lowering import Lowering
from symsvd._model.resolve import Resolver, refuse_partial_sums
from symsvd._model.scope import Scope
from symsvd._model.symbols import UNKNOWN_ROLES, MapAt, Role, Symbol, UserFunction
from symsvd._syntax import tree
from symsvd._syntax.printer import described, text
from symsvd._syntax.raw import (
    Compared,
    Declared,
    DefinitionLine,
    Expression,
    FeatureLine,
    Head,
    IndexLine,
    Letters,
    Statement,
    ValuesLine,
)
from symsvd._syntax.tree import Call, Name, Node, Sense, free_indices


class Declarations:
    """Reads one statement into the draft's scope."""

    def __init__(self, draft: Draft, statement: Statement) -> None:
        self.draft, self.scope, self.lowering = draft, draft.scope, Lowering(draft.scope)
        self.resolver = Resolver(self.scope, statement)
        self.spelled = self.resolver.names.spelled

    def new_name(self, letters: Letters, most_indices: int, may_be_family: bool = True) -> Name:
        """`most_indices` does not count those that pick a member."""
        token, span = self.spelled(letters), letters.span
        name, indices = self.scope.split(token)
        check_ranges_are_given(self.scope, Name(name, indices, span=span))
        counted = self.scope.axes(indices) if may_be_family else indices
        if len(counted) > most_indices or len(set(indices)) < len(indices):
            plain = name + "".join(indices)
            cause = f"{token} reads as {name} at the index {', '.join(indices)}, which it cannot have here"
            choices = indices if may_be_family and len(set(indices)) == len(indices) else ()
            raise too_many_axes(self.scope, choices, f"{cause}: rename the index, or write {plain}", span)
        self.check_unused(name, span)
        return Name(name, indices, span=span)

    def check_unused(self, name: str, span: Span) -> None:
        if use := self.scope.what_is(name):
            raise ProblemError(f"{name} is already {use}", span)
        if name.endswith("_") or "__" in name or len(name) > _limits.DIGITS:
            raise ProblemError(f"{name[:20]} has an empty subscript, or is too long for a name", span)
        self.draft.spans[name] = span

    def index(self, line: IndexLine) -> None:
        space = self.resolver.size(line.last, [i for i in self.scope.indices if self.scope.members([i])])
        if space == ONE or not space.is_simple:
            raise ProblemError("an index runs from 1 to a symbol or to a number above 1", line.last.span)
        for letters in line.names:
            index = self.spelled(letters)
            self.check_unused(index, letters.span)
            self.scope.indices[index] = space
            for name in (index, *self.scope.symbols, *self.scope.functions):
                if "_" in index or self.scope.split(name)[1]:
                    del self.scope.indices[index]
                    cause = f"with {index} as an index, {index if '_' in index else name} has two readings"
                    raise ProblemError(f"{cause}: choose another name for one of them", letters.span)

    def values(self, line: ValuesLine) -> None:
        role, waiting = Role[line.keyword.upper()], []
        # A shape or a bound applies to all the names since the last one.
        for group in line.groups:
            waiting.append(group.name)
            if group.shape is not None or group.structure or group.bounds or group is line.groups[-1]:
                for letters in waiting:
                    self._value(role, letters, group)
                waiting = []

    def _value(self, role: Role, letters: Letters, group: Declared) -> None:
        carried, span, structure = self.scope.split(self.spelled(letters))[1], letters.span, group.structure
        entry = self.resolver.shape(group.shape or (), carried)
        name = self.new_name(letters, most_indices=2 - sum(space != ONE for space in entry))
        name, entry = at_first_members(self.scope, name, entry)
        (rows, cols), members = self.stack_shape(name, entry), self.scope.members(name.indices)
        bound = None if role is Role.VARIABLE else self._bound(name, group.bounds)
        if role is Role.VARIABLE and Kind.DIAGONAL in structure:
            raise ProblemError("a variable cannot be diagonal: take diag of a vector", group.span)
        if structure and rows != cols:
            raise ProblemError(f"{name.name} is {described((rows, cols))}: it cannot be {structure[0]}", span)
        kind = Kind.DIAGONAL if Kind.DIAGONAL in structure else Kind.SYMMETRIC if structure else Kind.GENERAL
        # Known values per point are kept as a diagonal matrix, so that they commute.
        is_per_point = (
            role is not Role.VARIABLE
            and cols == ONE != rows
            and (self.scope.axes(name.indices) or (bound and bound.operator is Sense.GREATER))
        )
        x = letter(name.name, rows, rows if is_per_point else cols, Kind.DIAGONAL if is_per_point else kind, members)
        value = product(x) * polys.ones(rows) if is_per_point else product(x)
        add_symbol(self.scope, Symbol(name.name, role, value, name.indices, x, bound=bound), span)
        if bound and bound.operator is Sense.GREATER:
            if not (x.is_scalar or x.is_diagonal):
                raise ProblemError("> 0 applies to scalars, vectors and diagonal matrices", span)
            self.scope.assumed = self.scope.assumed.plus(positive=[x])
        elif bound:
            self.lowering.assume(bound)
        for raw in group.bounds if role is Role.VARIABLE else ():
            self._constrain(name, raw)

    def _constrain(self, variable: Name, bound: Compared) -> None:
        [operator], value = bound.operators, self.resolver.expression(bound.sides[1])
        if operator not in (Sense.AT_LEAST, Sense.AT_MOST):
            raise ProblemError("a bound on a variable is a constraint, and uses >= or <=", bound.span)
        self.draft.implied.append(compared(self.scope, tree.Relation(variable, value, operator, span=bound.span)))

    def stack_shape(self, name: Name, entry: Shape) -> Shape:
        if not (axes := self.scope.axes(name.indices)):
            return entry
        rows, cols, *_ = *map(self.scope.space_of, axes), *(s for s in entry if s != ONE), ONE
        return rows, cols

    def _bound(self, name: Name, bounds: Sequence[Compared]) -> tree.Relation | None:
        if not bounds:
            return None
        [operator], span = bounds[0].operators, bounds[-1].span
        value = self.resolver.expression(bounds[0].sides[1])
        if bounds[1:] or operator not in (Sense.GREATER, Sense.AT_LEAST, Sense.UNEQUAL) or value != tree.ZERO:
            raise ProblemError("a bound is > 0, >= 0 or != 0; for other facts, use assume", span)
        return tree.Relation(name, tree.ZERO, operator, span=span)

    def feature(self, line: FeatureLine) -> None:
        if line.body:
            self._given_feature(line, line.body)
        else:
            self._abstract_feature(line)

    def _abstract_feature(self, line: FeatureLine) -> None:
        space, cols = self.resolver.shape(line.shape or (), self.scope.split(self.spelled(line.heads[0].name))[1])
        where = line.shape[0].span if line.shape else line.span
        if cols != ONE or space == ONE:
            raise ProblemError("an abstract feature map takes values in a space such as R^d", where)
        if line.stack and line.heads[1:]:
            raise ProblemError("as names one stack: declare these maps apart", line.stack.span)
        for head in line.heads:
            point, (name, indices) = self._point(head), self.scope.split(self.spelled(head.name))
            known = self.scope.functions.get(name)
            if (
                known is None
                or known.body is not None
                or known.role is not Role.FEATURE
                or known.indices != indices
                or MapAt(name, point.name) in self.scope.stacks
            ):
                known = UserFunction(self._map_name(head, point).name, Role.FEATURE, (point,), None, space, indices)
            if known.space != space:
                raise ProblemError(f"{name} is already declared in R^{known.space.written}", where)
            at_first_members(self.scope, Name(name, indices, span=head.name.span), (space, ONE))
            subscripts, [index] = tuple(dict.fromkeys((*indices, *point.indices))), self.scope.axes(point.indices)
            shape, members = (self.scope.space_of(index), space), self.scope.members(subscripts)
            x = letter(self._stack_name(line, head), *shape, members=members)
            self._add_feature(known, point, Symbol(x.name, Role.FEATURE, product(x), subscripts, x))

    def _map_name(self, head: Head, point: Name) -> Name:
        """A map may have an index, but not one on its points."""
        indices = self.scope.split(self.spelled(head.name))[1]
        points = set(map(self.scope.space_of, self.scope.axes(point.indices)))
        return self.new_name(head.name, 0, points.isdisjoint(map(self.scope.space_of, indices)))

    def _given_feature(self, line: FeatureLine, body: Expression) -> None:
        [head] = line.heads
        point = self._point(head)
        name, expression, shape = self._map_name(head, point), self.resolver.expression(body), line.shape
        if set(free_indices(tree.substituted(expression, {point: Name("")}, {}))) - set(name.indices):
            cause = f"a feature map is a function of its point: an index is free here only in {point.name}"
            raise ProblemError(cause, expression.span)
        value = self.lowering.lower(expression)
        if value.cols != ONE or (shape is not None and self.resolver.shape(shape) != value.shape):
            wanted = "a vector" if shape is None else described(self.resolver.shape(shape))
            raise ProblemError(f"this is {described(value.shape)}, not {wanted}", expression.span)
        self.check_known(value, expression, "a feature map")
        stack = Name(self._stack_name(line, head), tuple(dict.fromkeys((*name.indices, *point.indices))))
        function = UserFunction(name.name, Role.FEATURE, (point,), expression, value.rows, name.indices)
        self._add_feature(function, point, self.define(Role.DEFINED, stack, expression, value))

    def _point(self, head: Head) -> Name:
        first = head.arguments[0] if head.arguments else head.name
        (name, indices), span = self.scope.split(self.spelled(first)), first.span
        check_ranges_are_given(self.scope, Name(name, indices, span=span))
        axes = self.scope.axes(indices)
        if len(head.arguments) != 1 or len(axes) != 1:
            cause = "a feature map takes one point with one declared index, as in phi(x_i)"
            raise too_many_axes(self.scope, axes if axes[1:] else (), cause, span)
        if name not in self.scope.symbols:
            self.check_unused(name, span)
            self.scope.add(Symbol(name, Role.POINTS, None, indices))
        known, space = self.scope.symbols[name], self.scope.space_of(axes[0])
        if (known.value.rows if known.value is not None else self.scope.space_of(known.indices[0])) != space:
            raise ProblemError(f"{name} is not indexed by 1..{space.written}", span)
        if members_for(self.scope, known, indices) is None:
            raise ProblemError(f"{name} is declared as {text(known.entry)}", span)
        if known.value is not None:
            self.check_known(known.value, Name(name, span=span), "a point")
        return Name(name, indices, span=span)

    def _stack_name(self, line: FeatureLine, head: Head) -> str:
        if line.stack:
            return self.new_name(line.stack, 0).name
        function = self.scope.split(self.spelled(head.name))[0]
        name = function[0].upper() + function[1:]
        if name == function or self.scope.what_is(name):
            cause = f"the stack of this map would be called {name}, which is taken: add 'as {name}_z'"
            raise ProblemError(cause, head.name.span)
        return name

    def _add_feature(self, function: UserFunction, point: Name, stack: Symbol) -> None:
        stacks = MapAt(function.name, point.name)
        self.scope.stacks[stacks] = stack.name
        self.scope.functions[function.name] = function
        self.scope.add(replace(stack, stacks=stacks, row=Call(function.name, (point,), function.indices)))

    def defined_name(self, head: Head, most_indices: int) -> Name:
        if head.arguments:
            raise ProblemError("this name takes no arguments: a function is a feature or a model", head.span)
        return self.new_name(head.name, most_indices)

    def let(self, line: DefinitionLine) -> None:
        name, expression = self.defined_name(line.head, 2), self.resolver.expression(line.body)
        x = polys.as_letter(self.define(Role.DEFINED, name, expression, self.lowering.lower(expression)).stack)
        if x and x.definition and not (x.transposed or x.is_sum or name.indices):
            self.scope.aliases.setdefault(x, name.name)

    def kernel(self, line: DefinitionLine) -> None:
        """`K(x_i, x_k) = …` is `K_ik = …`."""
        head = line.head
        indices = [index for point in head.arguments for index in self.scope.split(self.spelled(point))[1]]
        if len(self.scope.axes(indices)) != len(head.arguments):
            raise ProblemError("a kernel is declared at two points with an index each: K(x_i, z_j)", head.span)
        own = self.scope.split(self.spelled(head.name))[1]
        more = [i for n, i in enumerate(indices) if self.scope.axes([i]) or i not in (*own, *indices[:n])]
        name = self.new_name(replace(head.name, written="_".join([head.name.written, *more])), 2)
        axes = self.scope.axes(name.indices)
        expression = self.resolver.expression(line.body)
        stated = [Name(*self.scope.split(self.spelled(point))) for point in head.arguments]
        if missing := [point for point in stated if point not in tree.walk(expression)]:
            raise ProblemError(f"{text(missing[0])} does not stand on the right", head.span)
        value = self.lowering.lower(expression)
        if not (value.is_scalar and len(axes) == 2) and (axes or ONE in value.shape):
            raise ProblemError("a kernel is a scalar with two indices: K_ij = phi(x_i)' psi(z_j)", name.span)
        self.check_known(value, expression, "a kernel")
        self.define(Role.KERNEL, name, expression, value)
        if function := kernel_function(self.scope, name, expression):
            self.scope.functions[name.name] = function

    def define(self, role: Role, name: Name, expression: Node, value: Poly) -> Symbol:
        refuse_partial_sums(expression, name.indices)
        if stray := [index for index in free_indices(expression) if index not in name.indices]:
            cause = f"the index {stray[0]} is free on the right but missing on the left"
            raise ProblemError(cause, expression.span)
        if len(self.scope.axes(name.indices)) + sum(space != ONE for space in value.shape) > 2:
            raise too_many_axes(
                self.scope, name.indices, "a name with an index stands for a scalar or a vector", name.span
            )
        stack = self.lowering.indices.named_stack(value, name.indices, name.name, expression)
        own = self.scope.symbols.get(name.name)
        symbol = Symbol(name.name, role, stack, name.indices, own.letter if own else None, expression)
        has_row_entries = bool(self.scope.axes(name.indices)) and value.cols != ONE
        return self.scope.add(replace(symbol, has_row_entries=has_row_entries, depth=self.lowering.deepest))

    def check_known(self, value: Poly, node: Node, what: str) -> None:
        if unknown := self.scope.in_order(polys.reached(self.scope.letters(*UNKNOWN_ROLES), value.letters())):
            raise ProblemError(f"{what} is made of known values, and {unknown[0].name} is not one", node.span)


def kernel_function(scope: Scope, name: Name, entry: Node) -> UserFunction | None:
    """The kernel as a function of two points, if its indices stand nowhere else."""
    axes = scope.axes(name.indices)
    used = {node for node in tree.walk(entry) if isinstance(node, Name) and node.indices}
    points = tuple(node for index in axes for node in used if scope.axes(node.indices) == (index,))
    rest = free_indices(tree.substituted(entry, dict.fromkeys(points, Name("")), {}))
    if not axes or tuple(i for point in points for i in scope.axes(point.indices)) != axes or scope.axes(rest):
        return None
    return UserFunction(name.name, Role.KERNEL, points, entry, indices=tuple(i for i in name.indices if i in rest))


def add_symbol(scope: Scope, symbol: Symbol, span: Span) -> None:
    scope.add(symbol)
    if symbol.role in UNKNOWN_ROLES and len(scope.letters(*UNKNOWN_ROLES)) > _limits.UNKNOWNS:
        raise PastLimit(f"this passes the limit of {_limits.UNKNOWNS} variables and multipliers", span)
