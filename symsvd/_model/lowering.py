"""Lowers expression trees to polynomials, and checks every shape on the way. Sizes match only by name."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from fractions import Fraction

from symsvd import _limits
from symsvd._checker.algebra import Poly, identity, number, product, total
from symsvd._checker.letters import Letter, letter
from symsvd._checker.members import TooManySums, summed_over
from symsvd._checker.names import typed, variant
from symsvd._checker.signs import Signs
from symsvd._checker.spaces import ONE, Member
from symsvd._errors import PastLimit, ProblemError
from symsvd._model import polynomials as polys
from symsvd._model.bounded_expansion import LimitRefusal, Refusal, bounded
from symsvd._model.families import is_column, members_for, too_many_axes
from symsvd._model.functions import BUILTINS
from symsvd._model.functions.assembly import BLOCK, COMPONENT
from symsvd._model.functions.base import Function
from symsvd._model.functions.entries import indices_of
from symsvd._model.functions.inverses import INV
from symsvd._model.functions.kronecker import with_factors_multiplied
from symsvd._model.functions.products import DIAG
from symsvd._model.functions.roots import NORM_FUNCTION, SQRT
from symsvd._model.gradients import full_gradient
from symsvd._model.index_sums import NoMatrixForm
from symsvd._model.indices import Indices, Lowered
from symsvd._model.scope import Scope
from symsvd._model.shape_errors import cannot_multiply, not_square, shapes_differ
from symsvd._model.symbols import NEW_SPACE, UNKNOWN_ROLES, MapAt, Role, Symbol, UserFunction
from symsvd._syntax import tree
from symsvd._syntax.printer import describe_shape, text
from symsvd._syntax.tree import NEW_INDEX, Call, Name, Node, Relation, Sense, free_indices

# A node costs one unit of work. One in the body of a function costs more, since the body is copied for each call.
_WORK_PER_COPIED_NODE = 4
_WORK_PER_SUMMED_TERM = 20
_NOT_STRICT = (Sense.AT_LEAST, Sense.AT_MOST, Sense.SEMIDEFINITE)
_NUMBERS_OF_INDICES = ("no index", "one index", "two indices")


class Lowering:
    """The translation of trees into polynomials. `scope` takes the names and the assumptions that this brings."""

    def __init__(self, scope: Scope) -> None:
        self.scope = scope
        self.indices = Indices(scope)
        # How deep the last tree went, with its definitions put in.
        self.deepest = 0
        # How many nodes, sums and calls of the author's functions stand around the node that is being lowered.
        self._depth = 0
        self._open_sums = 0
        self._open_calls = 0

    def lower(self, node: Node) -> Poly:
        """Lower an expression, or raise a `ProblemError` at the innermost node that has a fault."""
        self._depth += 1
        try:
            self._count(node)
            value = self._lower(node)
            if isinstance(node, tree.Product | Call) and any(map(_is_block_matrix, tree.children(node))):
                value = BLOCK.multiplied_out(value)
            return with_factors_multiplied(self.scope, value) if self.scope.applications else value
        except NoMatrixForm as refusal:
            names = (part for part in tree.walk(node) if isinstance(part, Name))
            indices = [index for name in names for index in name.indices]
            raise too_many_axes(self.scope, indices, str(refusal), node.span) from None
        except Refusal as refusal:
            raise refusal.at(node.span) from None
        except TooManySums as refusal:
            raise PastLimit(str(refusal), node.span) from None
        finally:
            self._depth -= 1

    def _count(self, node: Node) -> None:
        """Count a node against the limits on work and on nesting."""
        if self._depth == 1:
            self.deepest = 0
        depth_of_definition = self.scope.symbols[node.name].depth if isinstance(node, Name) else 0
        self.deepest = max(self.deepest, self._depth + depth_of_definition)
        self.scope.work.spend(_WORK_PER_COPIED_NODE if self._open_calls else 1)
        if self.deepest > _limits.DEPTH:
            raise LimitRefusal(
                f"with its definitions, this passes the limit on nesting, {_limits.DEPTH} operations deep"
            )

    def column(self, node: Node, use: str) -> Poly:
        """Lower what must be a column. `use` says what needs it, for the error."""
        value = self.lower(node)
        if value.cols != ONE:
            raise ProblemError(f"{use} needs a vector, but {text(node)} is {describe_shape(value.shape)}", node.span)
        return value

    def square(self, node: Node, use: str) -> Poly:
        """Lower what must be a scalar or a square matrix. `use` says what needs it, for the error."""
        value = self.lower(node)
        if value.rows != value.cols:
            raise not_square(node, value, use)
        return value

    def gradient(self, scalar: Poly, variable: Letter) -> Poly:
        """Differentiate for `grad`. That function cannot import the chain rule, which imports all the functions."""
        return full_gradient(self.scope, scalar, variable)

    # Relations and assumptions

    def relation(self, relation: Relation) -> Lowered:
        """Lower both sides of a relation, and check that they have one shape."""
        left, right = self._alike([relation.left, relation.right], "compare")
        if len(free_indices(relation)) > _limits.INDICES:
            raise PastLimit(f"this passes the limit of {_limits.INDICES} free indices", relation.span)
        if relation.operator in tree.DEFINITENESS and left.rows != left.cols:
            raise not_square(relation.left, left, f"being {relation.operator}")
        return Lowered(relation, left, right)

    def assume(self, relation: Relation) -> None:
        """Record in the scope what a relation that is not an equation makes positive, nonzero or invertible."""
        try:
            self._assume(self.relation(relation))
        except Refusal as refusal:
            raise refusal.at(relation.span) from None

    def _assume(self, lowered: Lowered) -> None:
        """Refuse a relation that can never hold, and record in the scope what a strict one implies."""
        scope = self.scope
        operator = lowered.relation.operator
        slack = lowered.slack
        is_strict = operator not in _NOT_STRICT
        is_reversed = operator in tree.INEQUALITIES and scope.signs.is_positive(-slack)
        if is_reversed or (is_strict and not slack):
            raise Refusal("this contradicts itself or the assumptions before it: it can never hold")
        if not is_strict:
            return
        # Making an inverse records that it exists.
        at_all_points = self._as_diagonal(slack, lowered.indices) or slack
        if operator is Sense.INVERTIBLE or (operator is Sense.DEFINITE and not slack.is_diagonal):
            if slack.rows != slack.cols:
                raise not_square(lowered.relation.left, slack, "an inverse")
            INV.of(scope, slack)
        elif operator in (Sense.GREATER, Sense.DEFINITE):
            diagonal = polys.as_diagonal(at_all_points) or at_all_points
            if diagonal.is_diagonal:
                if positive := polys.as_letter(diagonal):
                    scope.assumed = scope.assumed.plus(positive=[positive])
                INV.of(scope, diagonal)
        elif slack.is_scalar:
            INV.of(scope, at_all_points)
        else:
            squared_norm = scope.work.multiply(slack.T, slack).trace()
            scope.assumed = scope.assumed.plus(nonzero=[squared_norm])

    def partial_function(
        self, function: Function, value: Poly, needs: Relation, holds: Callable[[Signs, Poly], bool]
    ) -> Poly:
        """Apply a function that exists only where `needs` is true, as sqrt(a) needs a > 0.

        `holds` tests whether the signs already show that. If they do not, `needs` is added to the listed assumptions.
        """
        scope = self.scope
        indices = free_indices(needs)
        diagonal = self._as_diagonal(value, indices)
        argument = diagonal or value
        if not holds(scope.signs, argument):
            scope.assumed = scope.assumed.plus(listed=[needs])
        applied = function.of(scope, argument)
        return self.indices.entry(applied * polys.ones(argument.rows), indices) if diagonal else applied

    def _as_diagonal(self, value: Poly, indices: tuple[str, ...]) -> Poly | None:
        """Find the diagonal matrix whose entry is a scalar with one index, such as diag(y) for y_i, or return None.

        There is one if the scalar's stack is D 1 for a diagonal D. Inside a sum, any stack without unknowns will do.
        """
        if not value.is_scalar or len(self.scope.axes(indices)) != 1:
            return None
        stack = self.indices.stacked(value, indices, exactly=True)
        if not stack:
            return None
        is_weight_in_a_sum = self._open_sums and not polys.holds(stack, self.scope.letters(*UNKNOWN_ROLES))
        return DIAG.of(self.scope, stack) if is_weight_in_a_sum else polys.as_diagonal(stack)

    # The kinds of node

    def _lower(self, node: Node) -> Poly:
        match node:
            case tree.Number(value):
                return number(value)
            case tree.Size(space):
                return polys.size(space)
            case Name():
                return self._name(node)
            case tree.Add(terms):
                values = self._alike([term for _, term in terms], "add")
                signed = (value.scaled(sign) for (sign, _), value in zip(terms, values, strict=True))
                return bounded(total(values[0].shape, signed))
            case tree.Product(factors):
                return self._product(factors)
            case tree.Quotient(numerator, denominator):
                return self._quotient(numerator, denominator)
            case tree.Transpose(base):
                return self.lower(base).T
            case tree.Power(base, exponent):
                return self._power(base, exponent)
            case tree.Sum(index, body):
                return self._sum(index, body)
            case tree.RestrictedSum():
                return self._restricted_sum(node)
            case tree.Vector(blocks):
                return self._block_matrix([[block] for block in blocks])
            case tree.Grid(rows):
                return self._block_matrix(rows)
            case tree.ZeroBlock(shape):
                return Poly(*shape)
            case tree.Component():
                return self._component(node)
            case tree.Verbatim():
                raise Refusal("this has no formula")
        assert isinstance(node, Call)
        if node.function in self.scope.functions:
            return self._user_function(node)
        return BUILTINS[node.function].lower(node, self)

    def _name(self, node: Name) -> Poly:
        """Lower a name to its stack, or to the entry, row or column of the stack that its indices pick."""
        symbol = self.scope.symbols[node.name]
        if symbol.value is None:
            name = typed(node.name)
            raise Refusal(f"{name} only names points; to use their values, declare data {name}_i in R^p")
        if symbol.is_lowered_on_use and symbol.definition and not node.indices:
            return self.lower(symbol.definition)
        stack = symbol.stack_at(self._members(node, symbol))
        axes = self.scope.axes(node.indices)
        if not axes:
            return stack
        if is_column(self.scope, symbol, axes):
            return self.indices.entry(stack.T, axes)
        _check_axes(self.scope, symbol, stack, axes)
        entry = self.indices.entry(stack, axes)
        return entry.T if symbol.has_row_entries else entry

    def _members(self, node: Name, symbol: Symbol) -> tuple[Member, ...]:
        """Return the members that a use of the symbol names. They must be those that it takes."""
        members = members_for(self.scope, symbol, node.indices)
        if members is not None:
            return members
        if symbol.members:
            raise Refusal(f"{node.name} is a family, so each use names a member, as {text(symbol.at())} does")
        index = self.scope.members(node.indices)[0].name
        raise Refusal(f"{index} picks a member of a family, and {node.name} is none: declare it as {node.name}_{index}")

    def _alike(self, nodes: list[Node], verb: str) -> list[Poly]:
        """Lower nodes that must have one shape, to be added or compared. A written 0 takes any shape."""
        values = [self.lower(node) for node in nodes]
        shaped = [(node, value) for node, value in zip(nodes, values, strict=True) if node != tree.ZERO]
        if not shaped:
            return values
        first_node, first_value = shaped[0]
        for node, value in shaped:
            if value.shape != first_value.shape:
                raise shapes_differ(verb, first_node, first_value, node, value)
        return [value or polys.zero_like(first_value) for value in values]

    def _product(self, factors: tuple[Node, ...]) -> Poly:
        last_matrix = factors[0]
        so_far = self.lower(factors[0])
        for factor in factors[1:]:
            value = self.lower(factor)
            if not (so_far.is_scalar or value.is_scalar or so_far.cols == value.rows):
                raise cannot_multiply(last_matrix, so_far, factor, value)
            so_far = self.scope.work.multiply(so_far, value)
            if not value.is_scalar:
                last_matrix = factor
        return so_far

    def _quotient(self, numerator: Node, denominator: Node) -> Poly:
        dividend = self.lower(numerator)
        divisor = self.lower(denominator)
        if not divisor.is_scalar:
            cause = f"cannot divide by {text(denominator)}, which is {describe_shape(divisor.shape)}"
            raise ProblemError(cause + "; for a matrix, write inv(…)", denominator.span)
        return self.scope.work.multiply(dividend, INV.at(self, divisor, denominator))

    def _power(self, base: Node, exponent: Fraction) -> Poly:
        """Lower a power whose exponent is a whole number or a half."""
        if isinstance(base, Call) and base.function == NORM_FUNCTION.name and exponent % 2 == 0:
            # An even power of a norm needs no root.
            inside = NORM_FUNCTION.inside(base, self)
            value = self.scope.work.multiply(inside.T, inside).trace()
            exponent /= 2
        else:
            value = self.lower(base)
        if value.rows != value.cols:
            hint = f" (its squared length is ||{text(base)}||^2)" if value.cols == ONE else ""
            raise not_square(base, value, "a power", hint)
        if exponent.denominator == 2:
            value = SQRT.at(self, value, base)
            exponent *= 2
        if exponent < 0:
            value = INV.at(self, value, base)
        power = identity(value.rows)
        for _ in range(abs(int(exponent))):
            power = self.scope.work.multiply(power, value)
        return power

    def _block_matrix(self, rows: Sequence[Sequence[Node]]) -> Poly:
        """Add up the blocks, each between the matrices that put it in its place."""
        blocks = [list(map(self.lower, row)) for row in rows]
        heights = [row[0].rows for row in blocks]
        widths = [block.cols for block in blocks[0]]
        multiply = self.scope.work.multiply
        parts = []
        for row, cells in enumerate(rows):
            for col, cell in enumerate(cells):
                block = blocks[row][col]
                place = heights[row], widths[col]
                if block.shape != place:
                    cause = (
                        f"{text(cell)} is {describe_shape(block.shape)}, but its place takes {describe_shape(place)}"
                    )
                    raise ProblemError(cause, cell.span)
                in_its_row = multiply(BLOCK.at(self.scope, row, heights), block)
                parts.append(multiply(in_its_row, BLOCK.at(self.scope, col, widths).T))
        return bounded(total(parts[0].shape, parts))

    def _component(self, node: tree.Component) -> Poly:
        """Lower `v[k]` or `A[k, l]`, by multiplying with basis vectors."""
        if node.column is not None:
            matrix = self.lower(node.base)
            row = COMPONENT.at(self.scope, matrix.rows, node.position).T * matrix
            return row * COMPONENT.at(self.scope, matrix.cols, node.column)
        vector = self.column(node.base, "a component")
        if vector.is_scalar:
            raise Refusal(f"{text(node.base)} is a scalar and has no components; a product takes ( )")
        return COMPONENT.at(self.scope, vector.rows, node.position).T * vector

    def _sum(self, index: str, body: Node) -> Poly:
        """Lower a sum together with those directly inside it, so that their order can be chosen for each term."""
        indices = [index]
        while isinstance(body, tree.Sum) and body.index not in indices:
            indices.insert(0, body.index)
            body = body.body
        self._open_sums += len(indices)
        try:
            if self._open_sums > _limits.INDICES:
                raise LimitRefusal(f"this passes the limit of {_limits.INDICES} sums inside each other")
            value = self.indices.sum_over_all(self.lower(body), self.scope.axes(indices))
            return _sum_over_members(self.scope, value, self.scope.members(indices))
        finally:
            self._open_sums -= len(indices)

    def _restricted_sum(self, node: tree.RestrictedSum) -> Poly:
        """Lower the whole sum, less the terms in which the two indices are equal. Over ordered pairs, halve that."""
        first, second = node.index, node.other
        at_equal_indices = tree.substituted(node.body, {}, {first: second})
        if node.operator is Sense.UNEQUAL:
            return self._sum(first, node.body) - self.lower(at_equal_indices)
        swapped = tree.substituted(node.body, {}, {first: second, second: first})
        if self.lower(node.body) != self.lower(swapped):
            raise Refusal(f"a sum over {first} < {second} takes a summand that is symmetric in {first} and {second}")
        all_pairs = self._sum(second, tree.Sum(first, node.body))
        equal_pairs = self._sum(second, at_equal_indices)
        return (all_pairs - equal_pairs).scaled(Fraction(1, 2))

    # The author's functions

    def _user_function(self, call: Call) -> Poly:
        """Lower a call of a model, a kernel or a feature map. A map at one of a set of points is a row of a stack."""
        scope = self.scope
        function = scope.functions[call.function]
        if function.role is not Role.FEATURE:
            return self._expanded(call)
        if row := scope.row_of_stack(call):
            return self._name(row)
        point = call.arguments[0]
        if function.body is None:
            _declare_stack_at_new_points(scope, function, point)
            return self._user_function(call)
        if not (isinstance(point, Name) and len(scope.axes(point.indices)) == 1):
            return self._expanded(call)
        name = _name_of_stack(scope, function, point)
        stacks = MapAt(function.name, point.name)
        stack = self.indices.named_stack(self._expanded(call), free_indices(call), name, call, stacks)
        return self.indices.entry(stack, point.indices)

    def _expanded(self, call: Call) -> Poly:
        """Lower the body of a function. A fault in it is reported at the call, with the innermost function's name."""
        self._open_calls += 1
        try:
            return self.lower(self.scope.expanded(call))
        except ProblemError as error:
            names_a_function = error.cause.startswith("in ")
            cause = error.cause if names_a_function else f"in {call.function}: {error.cause}"
            refusal = LimitRefusal if isinstance(error, PastLimit) else Refusal
            raise refusal(cause) from None
        finally:
            self._open_calls -= 1


def _is_block_matrix(node: Node) -> bool:
    """Tell whether the node is a matrix that is written out in entries or blocks, or the transpose of one."""
    matrix = node.base if isinstance(node, tree.Transpose) else node
    return isinstance(matrix, tree.Grid | tree.Vector)


def _check_axes(scope: Scope, symbol: Symbol, stack: Poly, indices: tuple[str, ...]) -> None:
    """Refuse indices that do not run over the axes of the symbol's stack."""
    sizes = [space for space in stack.shape if space != ONE]
    if stack.rows == ONE or len(indices) > len(sizes):
        wanted = _NUMBERS_OF_INDICES[len(symbol.indices)]
        raise Refusal(f"{text(symbol.at())} is {describe_shape(stack.shape)} and takes {wanted}")
    for index, size in zip(indices, sizes, strict=False):
        last = scope.space_of(index)
        if last != size:
            raise Refusal(f"{index} runs over 1..{last}, but {symbol.name} is indexed by 1..{size} there")
    # In a square table, one index could pick a row or a column.
    if len(indices) < len(symbol.indices) and sizes[0] == sizes[-1]:
        raise Refusal(f"{symbol.name} is {describe_shape(stack.shape)} and takes two indices")


def _sum_over_members(scope: Scope, value: Poly, members: tuple[Member, ...]) -> Poly:
    """Sum over members, on which neither the value's shape nor the range of its free indices may depend."""
    for member in members:
        if any(member in space.members for space in value.shape):
            raise Refusal(f"the terms of this sum differ in size: each is {describe_shape(value.shape)}")
        for index in indices_of(value.letters()):
            if member in scope.space_of(index).members:
                raise Refusal(f"the range of {index} depends on {member.name}, so sum_{index} goes inside this sum")
    scope.work.spend(_WORK_PER_SUMMED_TERM * len(value.terms) * len(members) ** 2)
    return summed_over(value, members)


def _name_of_stack(scope: Scope, function: UserFunction, point: Name) -> str:
    """Name the stack of a feature map at points that it was not declared on, such as `Phi_z`."""
    stem = function.name[0].upper() + function.name[1:]
    if point.indices == (NEW_INDEX,):
        return variant(stem, point.name)
    return scope.unused_name(f"{stem}_{point.name}")


def _declare_stack_at_new_points(scope: Scope, function: UserFunction, point: Node) -> None:
    """Declare the stack of an abstract map at a model's new points. On any other points, the author must do that."""
    if not (isinstance(point, Name) and point.indices == (NEW_INDEX,)):
        raise Refusal(
            f"{function.name} is not declared on {text(point)}; for more points, write "
            f"feature {function.name}(z_j) in R^{function.space.written} as {function.name.capitalize()}_z"
        )
    name = _name_of_stack(scope, function, point)
    stacks = MapAt(function.name, point.name)
    stack = letter(name, NEW_SPACE, function.space, members=scope.members(function.indices))
    row = Call(function.name, (point,), function.indices)
    scope.add(
        Symbol(name, Role.FEATURE, product(stack), (*function.indices, NEW_INDEX), stack, stack_of=stacks, row=row)
    )
    scope.stacks[stacks] = name
