"""From expression trees to polynomials, with every shape checked by name."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass
from fractions import Fraction
from functools import reduce

from symsvd import _limits
from symsvd import _polynomials as polys
from symsvd._checker.algebra import ONE, Poly, identity, letter, number, product, total
from symsvd._errors import ProblemError
from symsvd._language import spaces, tree
from symsvd._language.functions import Functions
from symsvd._language.indices import Indices
from symsvd._language.printer import text
from symsvd._language.scope import NEW_SPACE, UNKNOWN_ROLES, Refusal, Scope, Symbol
from symsvd._language.spaces import described
from symsvd._language.tree import Call, Name, Node, Relation, free_indices


@dataclass(frozen=True)
class Equation:
    """A relation with its sides lowered, entry by entry where it has free indices."""

    relation: Relation
    left: Poly
    right: Poly
    indices: tuple[str, ...]


class Lowering:
    def __init__(self, scope: Scope) -> None:
        self.scope, self.functions = scope, Functions()
        self.indices = Indices(scope, self.functions)
        # Writes a value with the names of kernels, once the derivation has given them.
        self.with_kernels: Callable[[Poly], Poly] = lambda poly: poly
        self._depth = self._sums = self._expansions = 0
        # How deep the last tree went, with its definitions put in.
        self.deepest = 0

    def lower(self, node: Node) -> Poly:
        self._depth += 1
        below = self.scope.symbols[node.name].depth if isinstance(node, Name) else 0
        self.deepest = max(self._depth + below, self.deepest if self._depth > 1 else 0)
        try:
            # A map's body is also copied for each call.
            self.functions.spend(4 if self._expansions else 1)
            if self.deepest > _limits.DEPTH:
                raise Refusal(
                    f"with its definitions, this passes the limit on nesting, {_limits.DEPTH} operations deep"
                )
            return self._lower(node)
        except Refusal as refusal:
            raise ProblemError(str(refusal), node.span) from None
        finally:
            self._depth -= 1

    def equation(self, relation: Relation) -> Equation:
        left, right = self._alike([relation.left, relation.right], "compare")
        if len(free_indices(relation)) > _limits.INDICES:
            raise ProblemError(f"this passes the limit of {_limits.INDICES} free indices", relation.span)
        return Equation(relation, left, right, free_indices(relation))

    def assume(self, relation: Relation) -> None:
        """Records a relation that is not an equation."""
        equation, needs = self.equation(relation), self.functions.needs
        poly = equation.left - equation.right
        if not poly or (relation.operator == ">" and needs.signs.is_positive(-poly)):
            raise Refusal("this contradicts itself or the assumptions before it: it can never hold")
        per_point = self._as_diagonal(poly, equation.indices)
        if relation.operator == "invertible":
            self._square(poly, relation.left, "an inverse")
            self.functions.inverse(poly)
        elif relation.operator == ">":
            if not polys.is_diagonal_poly(poly):
                raise Refusal("only a scalar or a diagonal matrix can be assumed positive")
            x = polys.as_letter(per_point or poly)
            if x:
                needs.positive.add(x)
            self.functions.inverse(per_point or poly)
        elif poly.is_scalar:
            self.functions.inverse(per_point or poly)
        else:
            needs.nonzero[self.functions.multiply(poly.T, poly).trace()] = None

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
                return self.functions.bounded(total(values[0].shape, signed))
            case tree.Product(factors):
                return self._product(factors)
            case tree.Quotient(numerator, denominator):
                top, bottom = self.lower(numerator), self.lower(denominator)
                if not bottom.is_scalar:
                    cause = f"cannot divide by {text(denominator)}, which is {described(bottom.shape)}"
                    raise ProblemError(cause + "; for a matrix, write inv(…)", denominator.span)
                return self.functions.multiply(top, self._partial("inv", bottom, denominator))
            case tree.Transpose(base):
                return self.lower(base).T
            case tree.Power():
                return self._power(node)
            case tree.Sum(index, body):
                return self._sum(index, body)
            case tree.Vector(items):
                return self.functions.concat([self._scalar(item, "a component") for item in items])
            case tree.Component(base, position):
                vector = self._column(base, "a component")
                if vector.is_scalar:
                    raise Refusal(f"{text(base)} is a scalar and has no components; a product takes ( )")
                return self.functions.component(vector.rows, position).T * vector
        assert isinstance(node, Call)
        return self._builtin(node) if node.function in tree.BUILTINS else self._function(node)

    def _name(self, node: Name) -> Poly:
        symbol = self.scope.symbols[node.name]
        if symbol.value is None:
            name = node.name.partition("#")[0]
            raise Refusal(f"{name} only names points; to use their values, declare data {name}_i in R^p")
        if not node.indices:
            return symbol.value
        own = [space for space in symbol.value.shape if space != ONE]
        wanted = [self.scope.space_of(index) for index in node.indices]
        if symbol.value.rows == ONE or len(wanted) > len(own) or len(wanted) < len(symbol.indices):
            count = ("no index", "one index", "two indices")[len(symbol.indices)]
            raise Refusal(f"{node.name} is {described(symbol.value.shape)} and takes {count}")
        for index, space, has in zip(node.indices, wanted, own, strict=False):
            if space != has:
                raise Refusal(f"{index} runs over 1..{space}, but {node.name} is indexed by 1..{has} there")
        entry = self.indices.entry(symbol.value, node.indices)
        return entry.T if symbol.has_row_entries else entry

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
            result = self.functions.multiply(result, value)
            last = last if value.is_scalar else factor
        return result

    def _mismatch(self, first: Node, left: Poly, second: Node, right: Poly) -> ProblemError:
        span = first.span._replace(end=max(first.span.end, second.span.end))
        if not (isinstance(first, tree.Transpose) and left.rows == right.cols == ONE):
            cause = f"what stands before {text(second)} is {described(left.shape)}, and it is {described(right.shape)}"
            hint = " (is a transpose missing, as in w'v?)" if left.rows == right.rows or left.cols == right.cols else ""
            return ProblemError(f"cannot multiply: {cause}{hint}", span)
        one, other = spaces.written(left.cols), spaces.written(right.rows)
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
        if isinstance(base, Call) and base.function == "norm" and exponent % 2 == 0:
            inner = self._inside_norm(base)
            value, exponent = self.functions.multiply(inner.T, inner).trace(), exponent / 2
        else:
            value = self._square(self.lower(base), base, "a power")
        if exponent.denominator == 2:
            value, exponent = self._partial("sqrt", value, base), exponent * 2
        if exponent < 0:
            value = self._partial("inv", value, base)
        return reduce(self.functions.multiply, [value] * abs(int(exponent)), identity(value.rows))

    def _sum(self, index: str, body: Node) -> Poly:
        indices = [index]
        while isinstance(body, tree.Sum) and body.index not in indices:
            indices, body = [body.index, *indices], body.body
        self._sums += len(indices)
        try:
            if self._sums > _limits.INDICES:
                raise Refusal(f"this passes the limit of {_limits.INDICES} sums inside each other")
            return self.indices.sum_over_all(self.lower(body), tuple(indices))
        finally:
            self._sums -= len(indices)

    def _partial(self, function: str, value: Poly, node: Node) -> Poly:
        """An inverse or a root. Writing one assumes that it exists, and that is listed."""
        needs, indices = self.functions.needs, free_indices(node)
        per_point = self._as_diagonal(value, indices)
        whole = per_point or value
        if not (self.functions.is_invertible(whole) if function == "inv" else needs.signs.is_positive(whole)):
            operator = ">" if function == "sqrt" else "!=" if value.is_scalar else "invertible"
            needs.listed[Relation(node, tree.ZERO, operator, span=node.span)] = None
        result = self.functions.apply(function, whole)
        return self.indices.entry(result * polys.ones(whole.rows), indices) if per_point else result

    def _as_diagonal(self, value: Poly, indices: tuple[str, ...]) -> Poly | None:
        """The diagonal matrix whose entry is a scalar with one index, where known values give one."""
        if not (value.is_scalar and len(indices) == 1):
            return None
        stack = self.indices.stacked(value, indices, exactly=True)
        is_weight = stack and self._sums and not stack.letters() & set(self.scope.letters(*UNKNOWN_ROLES))
        return (self.functions.diag(stack) if is_weight else polys.as_diagonal(stack)) if stack else None

    def _builtin(self, call: Call) -> Poly:
        function, (first, *_) = call.function, call.arguments
        if isinstance(first, tree.Size) and function in ("ones", "eye", "zeros"):
            last = call.arguments[-1]
            cols = last.space if isinstance(last, tree.Size) and len(call.arguments) == 2 else ONE
            return {"ones": polys.ones, "eye": identity}.get(function, lambda s: Poly(s, cols))(first.space)
        match function:
            case "tr":
                return self._square(self.lower(first), first, "a trace").trace()
            case "inv" | "sqrt":
                what = "an inverse" if function == "inv" else "a root"
                return self._partial(function, self._square(self.lower(first), first, what), first)
            case "row" | "col":
                return self._line(self.lower(first) if function == "col" else self.lower(first).T, call)
            case "norm":
                return self.functions.norm(self._inside_norm(call))
            case "diag":
                return self.functions.diag(self._column(first, "diag"))
            case "normalize":
                vector = self._column(first, "normalize")
                length = self._partial("inv", self.functions.norm(vector), Call("norm", (first,), span=first.span))
                return self.functions.multiply(vector, length)
            case "kron":
                return reduce(self.functions.kron, (self._column(part, "kron") for part in call.arguments))
            case "concat":
                parts = [self.lower(part) for part in call.arguments]
                if len({part.cols for part in parts}) > 1:
                    raise Refusal("concat stacks scalars and vectors, or matrices with the same columns")
                return self.functions.concat(parts)
        return self.functions.apply(function, self.lower(first))

    def _inside_norm(self, call: Call) -> Poly:
        inside, *order = call.arguments
        value = self.lower(inside)
        if order and (order != [tree.Number(Fraction(2))] or ONE not in value.shape):
            raise Refusal("the only norm is the Euclidean one of a vector, or the Frobenius one of a matrix")
        return value

    def _line(self, matrix: Poly, call: Call) -> Poly:
        """A column of the matrix."""
        position = call.arguments[1]
        if isinstance(position, tree.Number):
            return matrix * self.functions.component(matrix.cols, int(position.value))
        assert isinstance(position, tree.Index)
        space = self.scope.space_of(position.name)
        if space != matrix.cols:
            lines = f"{matrix.cols} {'rows' if call.function == 'row' else 'columns'}"
            raise Refusal(f"{position.name} runs over 1..{space}, but {text(call.arguments[0])} has {lines}")
        return matrix * self.indices.unit(position.name)

    def _function(self, call: Call) -> Poly:
        function, point = self.scope.functions[call.function], call.arguments[0]
        if function.role != "feature":
            return self._expanded(call)
        stack = self.scope.stack_of(call)
        if stack:
            assert isinstance(point, Name)
            return self._name(Name(stack.name, point.indices))
        is_new = isinstance(point, Name) and point.name.endswith("#new")
        if function.body is None and not is_new:
            raise Refusal(
                f"{function.name} is not declared on {text(point)}; for more points, write "
                f"feature {function.name}(z_j) in R^{function.space} as {function.name.capitalize()}_z"
            )
        if not (isinstance(point, Name) and len(point.indices) == 1):
            return self._expanded(call)
        stem = function.name[0].upper() + function.name[1:]
        name = f"{stem}#{point.name}" if is_new else self.scope.unused_name(f"{stem}_{point.name}")
        if function.body is None:
            x = letter(name, NEW_SPACE, function.space)
            self.scope.add(Symbol(name, "feature", product(x), point.indices, x, call=(function.name, point.name)))
            function.stacks[point.name] = name
            return self.indices.entry(product(x), point.indices)
        value = self.indices.named_stack(self._expanded(call), point.indices, name, call)
        if name in self.scope.symbols:
            self.scope.symbols[name].call = function.name, point.name
        return self.indices.entry(value, point.indices)

    def _expanded(self, call: Call) -> Poly:
        self._expansions += 1
        try:
            return self.lower(self.scope.expanded(call))
        except ProblemError as error:
            cause = error.cause if error.cause.startswith("in ") else f"in {call.function}: {error.cause}"
            raise Refusal(cause) from None
        finally:
            self._expansions -= 1

    def _scalar(self, node: Node, use: str) -> Poly:
        value = self.lower(node)
        if not value.is_scalar:
            raise ProblemError(f"{use} is a scalar, but {text(node)} is {described(value.shape)}", node.span)
        return value

    def _column(self, node: Node, use: str) -> Poly:
        value = self.lower(node)
        if value.cols != ONE:
            raise ProblemError(f"{use} needs a vector, but {text(node)} is {described(value.shape)}", node.span)
        return value

    @staticmethod
    def _square(value: Poly, node: Node, use: str) -> Poly:
        if value.rows != value.cols:
            hint = f" (its squared length is ||{text(node)}||^2)" if use == "a power" and value.cols == ONE else ""
            cause = f"{use} needs a scalar or a square matrix, but {text(node)} is {described(value.shape)}"
            raise ProblemError(cause + hint, node.span)
        return value
