"""An evaluator of syntax trees with plain loops over lists of fractions. It shares only the parser with symsvd."""

import itertools
import operator
from fractions import Fraction

from symsvd._model.symbols import Role
from symsvd._syntax import tree


def transpose(a):
    return [list(column) for column in zip(*a, strict=True)]


def times(a, b):
    if len(a) == len(a[0]) == 1:
        return [[a[0][0] * entry for entry in row] for row in b]
    if len(b) == len(b[0]) == 1:
        return times(b, a)
    assert len(a[0]) == len(b)
    return [[sum(a[r][k] * b[k][c] for k in range(len(b))) for c in range(len(b[0]))] for r in range(len(a))]


def plus(a, b, sign=1):
    if a == [[0]]:
        return times([[sign]], b)
    return a if b == [[0]] else [[x + sign * y for x, y in zip(*rows, strict=True)] for rows in zip(a, b, strict=True)]


def diagonal(entries):
    return [[entry * (r == c) for c in range(len(entries))] for r, entry in enumerate(entries)]


def inverse(a):
    size = len(a)
    rows = [[*row, *(Fraction(r == c) for c in range(size))] for r, row in enumerate(a)]
    for k in range(size):
        rows[k:] = sorted(rows[k:], key=lambda row: row[k] == 0)
        rows[k] = [entry / rows[k][k] for entry in rows[k]]
        rows = [
            row if r == k else [x - row[k] * y for x, y in zip(row, rows[k], strict=True)] for r, row in enumerate(rows)
        ]
    return [row[size:] for row in rows]


def pseudoinverse(a):
    """For a matrix of full rank."""
    t = transpose(a)
    return times(inverse(times(t, a)), t) if len(a) >= len(t) else times(t, inverse(times(a, t)))


class Reference:
    """`values` holds a list of rows for each declared name."""

    def __init__(self, record, sizes, values):
        self.problem, self.scope, self.sizes, self.values = record.problem, record.scope, sizes, values
        # Trees for the names that the engine introduced without one.
        self.definitions = {}

    @classmethod
    def at_random(cls, record, chance, sizes=None):
        sizes = sizes or {str(size): chance.randint(2, 3) for size in record.scope.sizes}
        point = cls(record, sizes, {})
        for name, symbol in record.scope.symbols.items():
            if (
                symbol.role in (Role.PARAMETER, Role.DATA, Role.FEATURE, Role.VARIABLE, Role.MULTIPLIER)
                and not symbol.is_new
            ):
                rows, cols = map(point.size, symbol.stack.shape)
                low = 1 if symbol.bound else -9
                value = [[Fraction(chance.randint(low, 9) or 10) for _ in range(cols)] for _ in range(rows)]
                if symbol.letter.kind != "general" and cols > 1:
                    own = diagonal([row[0] for row in value]) if symbol.letter.kind == "diagonal" else value
                    value = plus(own, transpose(own))
                point.values[name] = value
        return point

    def size(self, space):
        return int(self.sizes.get(str(space), space))

    def places(self, indices):
        ranges = [range(self.size(self.scope.indices[index])) for index in indices]
        return [dict(zip(indices, place, strict=True)) for place in itertools.product(*ranges)]

    def stack(self, name):
        symbol = self.scope.symbols[name]
        if name in self.values or not symbol.indices:
            return self.values.get(name) or self(symbol.definition)
        first, *others = symbol.indices
        definition = symbol.definition or self.definitions[name]
        return [
            [entry for more in self.places(others) for row in self(definition, at | more) for entry in row]
            for at in self.places([first])
        ]

    def gaps(self, relation):
        """Left less right, entry by entry."""
        pairs = ((self(relation.left, at), self(relation.right, at)) for at in self.places(tree.free_indices(relation)))
        return [entry for left, right in pairs for row in plus(left, right, -1) for entry in row]

    def holds(self, relation):
        compare = {"=": operator.eq, "<": operator.lt, "<=": operator.le, ">": operator.gt, ">=": operator.ge}
        return all(compare[relation.operator](gap, 0) for gap in self.gaps(relation))

    def lagrangian(self):
        value = self(self.problem.objective.expression)[0][0]
        for constraint in self.problem.constraints:
            multiplier = [entry for row in self.values[constraint.multiplier.name] for entry in row]
            # The catalogue's inequalities are all under minimize.
            sign = -1 if constraint.relation.operator == "<=" else 1
            value -= sign * sum(m * gap for m, gap in zip(multiplier, self.gaps(constraint.relation), strict=True))
        return value

    def slopes(self, name):
        """By central differences, which are exact for a quadratic."""
        found = []
        for row in self.values[name]:
            for c, entry in enumerate(row):
                ends = []
                for row[c] in (entry + 1, entry - 1):
                    ends.append(self.lagrangian())
                row[c] = entry
                found.append((ends[0] - ends[1]) / 2)
        return found

    def __call__(self, node, at=None):
        at = at or {}
        match node:
            case tree.Number(value):
                return [[value]]
            case tree.Size(space):
                return [[Fraction(self.size(space))]]
            case tree.Name(name, ()):
                return self.stack(name)
            case tree.Name(name, (i,)):
                return transpose([self.stack(name)[at[i]]])
            case tree.Name(name, (i, j)):
                return [[self.stack(name)[at[i]][at[j]]]]
            case tree.Add(terms):
                result = [[0]]
                for sign, term in terms:
                    result = plus(result, self(term, at), sign)
                return result
            case tree.Sum(index, body):
                result = [[0]]
                for place in self.places([index]):
                    result = plus(result, self(body, at | place))
                return result
            case tree.Product(factors):
                result = [[1]]
                for factor in factors:
                    result = times(result, self(factor, at))
                return result
            case tree.Power(tree.Call("norm", (inside,)), 2):
                return [[sum(entry * entry for row in self(inside, at) for entry in row)]]
            case tree.Power(base, exponent):
                return self(tree.Product((base,) * int(exponent)), at)
            case tree.Quotient(above, below):
                return times(self(above, at), inverse(self(below, at)))
            case tree.Transpose(base):
                return transpose(self(base, at))
            case tree.Grid(rows):
                blocks = [[self(entry, at) for entry in row] for row in rows]
                heights = [max(len(block) for block in row) for row in blocks]
                widths = [max(len(block[0]) for block in column) for column in transpose(blocks)]
                return [
                    [
                        0 if block == [[0]] else block[r][c]
                        for block, width in zip(row, widths, strict=True)
                        for c in range(width)
                    ]
                    for row, height in zip(blocks, heights, strict=True)
                    for r in range(height)
                ]
            case tree.Call("row" | "col" as line, (matrix, index)):
                own = self(matrix, at)
                return transpose([(own if line == "row" else transpose(own))[at[index.name]]])
            case tree.Call(name, (tree.Name(points, (i,)),)) if name in self.scope.functions:
                if (name, points) in self.scope.stacks:
                    return transpose([self.stack(self.scope.stacks[name, points])[at[i]]])
                return self(self.scope.expanded(node), at)
        a = self(node.arguments[0], at)
        return {
            "tr": lambda: [[sum(a[r][r] for r in range(len(a)))]],
            "diag": lambda: diagonal([row[0] for row in a]),
            "ones": lambda: [[Fraction(1)] for _ in range(int(a[0][0]))],
            "eye": lambda: diagonal([Fraction(1)] * int(a[0][0])),
            "inv": lambda: inverse(a),
            "pinv": lambda: pseudoinverse(a),
        }[node.function]()
