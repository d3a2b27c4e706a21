"""From expression trees to polynomials, with every shape checked by name."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from fractions import Fraction
from functools import reduce

from symsvd import _limits
from symsvd._checker.algebra import Poly, identity, letter, number, product, total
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
from symsvd._model.functions.matrices import DIAG
from symsvd._model.functions.roots import LENGTH, SQRT
from symsvd._model.indices import Indices, Lowered, NoMatrixForm
from symsvd._model.scope import Scope
from symsvd._model.symbols import NEW_SPACE, UNKNOWN_ROLES, MapAt, Role, Symbol
from symsvd._syntax import tree
from symsvd._syntax.printer import described, text
from symsvd._syntax.tree import NEW_INDEX, Call, Name, Node, Relation, Sense, free_indices


class Lowering:
    def __init__(self, scope: Scope) -> None:
        """`scope` takes the names and the assumptions that lowering brings."""
        self.scope, self.indices = scope, Indices(scope)
        self._depth = self._sums = self._expansions = 0
        # How deep the last tree went, with its definitions put in.
        self.deepest = 0

    def lower(self, node: Node) -> Poly:
        self._depth += 1
        below = self.scope.symbols[node.name].depth if isinstance(node, Name) else 0
        self.deepest = max(self._depth + below, self.deepest if self._depth > 1 else 0)
        try:
            # A map's body is also copied for each call.
            self.scope.work.spend(4 if self._expansions else 1)
            if self.deepest > _limits.DEPTH:
                raise LimitRefusal(
                    f"with its definitions, this passes the limit on nesting, {_limits.DEPTH} operations deep"
                )
            value = self._lower(node)
            has_blocks = isinstance(node, tree.Product | Call) and any(map(_is_written_out, tree.children(node)))
            value = BLOCK.multiplied_out(value) if has_blocks else value
            return with_factors_multiplied(self.scope, value) if self.scope.applications else value
        except NoMatrixForm as refusal:
            indices = [index for own in tree.walk(node) if isinstance(own, Name) for index in own.indices]
            raise too_many_axes(self.scope, indices, str(refusal), node.span) from None
        except Refusal as refusal:
            raise refusal.at(node.span) from None
        except TooManySums as refusal:
            raise PastLimit(str(refusal), node.span) from None
        finally:
            self._depth -= 1

    def relation(self, relation: Relation) -> Lowered:
        left, right = self._alike([relation.left, relation.right], "compare")
        if len(free_indices(relation)) > _limits.INDICES:
            raise PastLimit(f"this passes the limit of {_limits.INDICES} free indices", relation.span)
        if relation.operator in tree.DEFINITENESS:
            _square(left, relation.left, f"being {relation.operator}")
        return Lowered(relation, left, right)

    def assume(self, relation: Relation) -> None:
        """Records a relation that is not an equation."""
        try:
            self._assume(self.relation(relation))
        except Refusal as refusal:
            raise refusal.at(relation.span) from None

    def _assume(self, lowered: Lowered) -> None:
        scope, relation, poly = self.scope, lowered.relation, lowered.slack
        is_strict = relation.operator not in (Sense.AT_LEAST, Sense.AT_MOST, Sense.SEMIDEFINITE)
        is_reversed = relation.operator in tree.INEQUALITIES and scope.signs.is_positive(-poly)
        if is_reversed or (is_strict and not poly):
            raise Refusal("this contradicts itself or the assumptions before it: it can never hold")
        if not is_strict:
            return
        whole = self._as_diagonal(poly, lowered.indices) or poly
        if relation.operator is Sense.INVERTIBLE or (relation.operator is Sense.DEFINITE and not poly.is_diagonal):
            INV.of(scope, _square(poly, relation.left, "an inverse"))
        elif relation.operator in (Sense.GREATER, Sense.DEFINITE):
            if (whole := polys.as_diagonal(whole) or whole).is_diagonal:
                scope.assumed = scope.assumed.plus(positive=filter(None, [polys.as_letter(whole)]))
                INV.of(scope, whole)
        elif poly.is_scalar:
            INV.of(scope, whole)
        else:
            scope.assumed = scope.assumed.plus(nonzero=[scope.work.multiply(poly.T, poly).trace()])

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
                top, bottom = self.lower(numerator), self.lower(denominator)
                if not bottom.is_scalar:
                    cause = f"cannot divide by {text(denominator)}, which is {described(bottom.shape)}"
                    raise ProblemError(cause + "; for a matrix, write inv(…)", denominator.span)
                return self.scope.work.multiply(top, INV.at(self, bottom, denominator))
            case tree.Transpose(base):
                return self.lower(base).T
            case tree.Power():
                return self._power(node)
            case tree.Sum(index, body):
                return self._sum(index, body)
            case tree.RestrictedSum():
                return self._restricted_sum(node)
            case tree.Vector(items):
                return self._grid([[item] for item in items])
            case tree.Grid(rows):
                return self._grid(rows)
            case tree.ZeroBlock(shape):
                return Poly(*shape)
            case tree.Component(base, row, int(col)):
                matrix = self.lower(base)
                return (
                    COMPONENT.at(self.scope, matrix.rows, row).T * matrix * COMPONENT.at(self.scope, matrix.cols, col)
                )
            case tree.Verbatim():
                raise Refusal("this has no formula")
            case tree.Component(base, position):
                vector = self.column(base, "a component")
                if vector.is_scalar:
                    raise Refusal(f"{text(base)} is a scalar and has no components; a product takes ( )")
                return COMPONENT.at(self.scope, vector.rows, position).T * vector
        assert isinstance(node, Call)
        return (
            self._user_function(node)
            if node.function in self.scope.functions
            else BUILTINS[node.function].lower(node, self)
        )

    def _grid(self, rows: Sequence[Sequence[Node]]) -> Poly:
        values = [list(map(self.lower, row)) for row in rows]
        heights, widths = [row[0].rows for row in values], [value.cols for value in values[0]]
        parts, multiply = [], self.scope.work.multiply
        for r, row in enumerate(rows):
            for c, cell in enumerate(row):
                if values[r][c].shape != (heights[r], widths[c]):
                    cause = f"{text(cell)} is {described(values[r][c].shape)}"
                    raise ProblemError(f"{cause}, but its place takes {described((heights[r], widths[c]))}", cell.span)
                placed = multiply(BLOCK.at(self.scope, r, heights), values[r][c])
                parts.append(multiply(placed, BLOCK.at(self.scope, c, widths).T))
        return bounded(total(parts[0].shape, parts))

    def _name(self, node: Name) -> Poly:
        symbol = self.scope.symbols[node.name]
        if symbol.value is None:
            name = typed(node.name)
            raise Refusal(f"{name} only names points; to use their values, declare data {name}_i in R^p")
        if symbol.is_lowered_on_use and symbol.definition and not node.indices:
            return self.lower(symbol.definition)
        stack, indices = symbol.stack_at(self._members(node, symbol)), self.scope.axes(node.indices)
        if not indices:
            return stack
        if is_column(self.scope, symbol, indices):
            return self.indices.entry(stack.T, indices)
        own = [space for space in stack.shape if space != ONE]
        wanted = [self.scope.space_of(index) for index in indices]
        if stack.rows == ONE or len(wanted) > len(own):
            count = ("no index", "one index", "two indices")[len(symbol.indices)]
            raise Refusal(f"{text(symbol.at())} is {described(stack.shape)} and takes {count}")
        for index, space, has in zip(indices, wanted, own, strict=False):
            if space != has:
                raise Refusal(
                    f"{index} runs over 1..{space.written}, but {node.name} is indexed by 1..{has.written} there"
                )
        if len(wanted) < len(symbol.indices) and own[0] == own[-1]:
            raise Refusal(f"{node.name} is {described(stack.shape)} and takes two indices")
        entry = self.indices.entry(stack, indices)
        return entry.T if symbol.has_row_entries else entry

    def _members(self, node: Name, symbol: Symbol) -> tuple[Member, ...]:
        members = members_for(self.scope, symbol, node.indices)
        if members is not None:
            return members
        if symbol.members:
            raise Refusal(f"{node.name} is a family, so each use names a member, as {text(symbol.at())} does")
        index = self.scope.members(node.indices)[0].name
        raise Refusal(f"{index} picks a member of a family, and {node.name} is none: declare it as {node.name}_{index}")

    def _alike(self, nodes: list[Node], verb: str) -> list[Poly]:
        """Values that must have one shape. A written 0 takes any."""
        values = [self.lower(node) for node in nodes]
        shaped = [(node, value) for node, value in zip(nodes, values, strict=True) if node != tree.ZERO]
        first, model = shaped[0] if shaped else (tree.ZERO, number(0))
        for node, value in shaped:
            if value.shape != model.shape:
                cause = f"{text(first)}, {described(model.shape)}, and {text(node)}, {described(value.shape)}"
                other = value if model.is_scalar else model
                if model.is_scalar or value.is_scalar:
                    filler = f"eye({other.rows})" if other.rows == other.cols else f"ones({other.rows})"
                    if other.rows != ONE:
                        cause += f" (is a factor {filler} or an index missing?)"
                raise ProblemError(f"cannot {verb} {cause}", node.span)
        return [value if value else polys.zero_like(model) for value in values]

    def _product(self, factors: tuple[Node, ...]) -> Poly:
        result, last = self.lower(factors[0]), factors[0]
        for factor in factors[1:]:
            value = self.lower(factor)
            if not (result.is_scalar or value.is_scalar or result.cols == value.rows):
                raise self._mismatch(last, result, factor, value)
            result = self.scope.work.multiply(result, value)
            last = last if value.is_scalar else factor
        return result

    def _mismatch(self, first: Node, left: Poly, second: Node, right: Poly) -> ProblemError:
        span = first.span._replace(end=max(first.span.end, second.span.end))
        if not (isinstance(first, tree.Transpose) and left.rows == right.cols == ONE):
            cause = f"what stands before {text(second)} is {described(left.shape)}, and it is {described(right.shape)}"
            hint = " (is a transpose missing, as in w'v?)" if left.rows == right.rows or left.cols == right.cols else ""
            return ProblemError(f"cannot multiply: {cause}{hint}", span)
        one, other = left.cols.written, right.rows.written
        cause = f"{text(first.base)} is in R^{one} and {text(second)} is in R^{other}: they have no inner product"
        if isinstance(first.base, Call | Name) and isinstance(second, Call | Name) and free_indices(second):
            cause += (
                ". Like the rows and the columns of a matrix, they live in different spaces. "
                f"A map C in R^({one} x {other}) would join them: "
                f"take C' {text(first.base)} for the first, or C {text(second)} for the second"
            )
        return ProblemError(cause, span)

    def _power(self, node: tree.Power) -> Poly:
        base, exponent = node.base, node.exponent
        if isinstance(base, Call) and base.function == LENGTH.name and exponent % 2 == 0:
            inner = LENGTH.inside(base, self)
            value, exponent = self.scope.work.multiply(inner.T, inner).trace(), exponent / 2
        else:
            value = self.square(base, "a power")
        if exponent.denominator == 2:
            value, exponent = SQRT.at(self, value, base), exponent * 2
        if exponent < 0:
            value = INV.at(self, value, base)
        return reduce(self.scope.work.multiply, [value] * abs(int(exponent)), identity(value.rows))

    def _sum(self, index: str, body: Node) -> Poly:
        indices = [index]
        while isinstance(body, tree.Sum) and body.index not in indices:
            indices, body = [body.index, *indices], body.body
        self._sums += len(indices)
        try:
            if self._sums > _limits.INDICES:
                raise LimitRefusal(f"this passes the limit of {_limits.INDICES} sums inside each other")
            value = self.indices.sum_over_all(self.lower(body), self.scope.axes(indices))
            return self._sum_over_members(value, self.scope.members(indices))
        finally:
            self._sums -= len(indices)

    def _sum_over_members(self, value: Poly, members: tuple[Member, ...]) -> Poly:
        for member in members:
            if any(member in space.members for space in value.shape):
                raise Refusal(f"the terms of this sum differ in size: each is {described(value.shape)}")
            for index in (i for i in indices_of(value.letters()) if member in self.scope.space_of(i).members):
                raise Refusal(f"the range of {index} depends on {member.name}, so sum_{index} goes inside this sum")
        self.scope.work.spend(20 * len(value.terms) * len(members) ** 2)
        return summed_over(value, members)

    def _restricted_sum(self, node: tree.RestrictedSum) -> Poly:
        """The whole sum, less the terms in which the two indices are equal."""
        index, body, other = node.index, node.body, node.other
        equal = tree.substituted(body, {}, {index: other})
        if node.operator is Sense.UNEQUAL:
            return self._sum(index, body) - self.lower(equal)
        if self.lower(body) != self.lower(tree.substituted(body, {}, {index: other, other: index})):
            raise Refusal(f"a sum over {index} < {other} takes a summand that is symmetric in {index} and {other}")
        return (self._sum(other, tree.Sum(index, body)) - self._sum(other, equal)).scaled(Fraction(1, 2))

    def partial(self, function: Function, value: Poly, needs: Relation, holds: Callable[[Signs, Poly], bool]) -> Poly:
        """A function that exists only where `needs` holds. Writing it assumes so, and that is listed."""
        scope, indices = self.scope, free_indices(needs)
        per_point = self._as_diagonal(value, indices)
        whole = per_point or value
        if not holds(scope.signs, whole):
            scope.assumed = scope.assumed.plus(listed=[needs])
        result = function.of(scope, whole)
        return self.indices.entry(result * polys.ones(whole.rows), indices) if per_point else result

    def _as_diagonal(self, value: Poly, indices: tuple[str, ...]) -> Poly | None:
        """The diagonal matrix whose entry is a scalar with one index, where known values give one."""
        if not (value.is_scalar and len(self.scope.axes(indices)) == 1):
            return None
        stack = self.indices.stacked(value, indices, exactly=True)
        is_weight = stack and self._sums and not polys.holds(stack, self.scope.letters(*UNKNOWN_ROLES))
        return (DIAG.of(self.scope, stack) if is_weight else polys.as_diagonal(stack)) if stack else None

    def _user_function(self, call: Call) -> Poly:
        scope, function, point = self.scope, self.scope.functions[call.function], call.arguments[0]
        if function.role is not Role.FEATURE:
            return self._expanded(call)
        if row := scope.row_of_stack(call):
            return self._name(row)
        is_new = isinstance(point, Name) and point.indices == (NEW_INDEX,)
        if function.body is None and not is_new:
            raise Refusal(
                f"{function.name} is not declared on {text(point)}; for more points, write "
                f"feature {function.name}(z_j) in R^{function.space.written} as {function.name.capitalize()}_z"
            )
        if not (isinstance(point, Name) and len(scope.axes(point.indices)) == 1):
            return self._expanded(call)
        stem, stacks = function.name[0].upper() + function.name[1:], MapAt(function.name, point.name)
        name = variant(stem, point.name) if is_new else scope.unused_name(f"{stem}_{point.name}")
        if function.body is None:
            x = letter(name, NEW_SPACE, function.space, members=scope.members(function.indices))
            at_new, subscripts = Call(function.name, (point,), function.indices), (*function.indices, NEW_INDEX)
            scope.add(Symbol(name, Role.FEATURE, product(x), subscripts, x, stacks=stacks, row=at_new))
            scope.stacks[stacks] = name
            return self._user_function(call)
        stack = self.indices.named_stack(self._expanded(call), free_indices(call), name, call, stacks)
        return self.indices.entry(stack, point.indices)

    def _expanded(self, call: Call) -> Poly:
        self._expansions += 1
        try:
            return self.lower(self.scope.expanded(call))
        except ProblemError as error:
            cause = error.cause if error.cause.startswith("in ") else f"in {call.function}: {error.cause}"
            kind = LimitRefusal if isinstance(error, PastLimit) else Refusal
            raise kind(cause) from None
        finally:
            self._expansions -= 1

    def column(self, node: Node, use: str) -> Poly:
        value = self.lower(node)
        if value.cols != ONE:
            raise ProblemError(f"{use} needs a vector, but {text(node)} is {described(value.shape)}", node.span)
        return value

    def square(self, node: Node, use: str) -> Poly:
        return _square(self.lower(node), node, use)


def _is_written_out(node: Node) -> bool:
    return isinstance(node.base if isinstance(node, tree.Transpose) else node, tree.Grid | tree.Vector)


def _square(value: Poly, node: Node, use: str) -> Poly:
    if value.rows != value.cols:
        hint = f" (its squared length is ||{text(node)}||^2)" if use == "a power" and value.cols == ONE else ""
        cause = f"{use} needs a scalar or a square matrix, but {text(node)} is {described(value.shape)}"
        raise ProblemError(cause + hint, node.span)
    return value
