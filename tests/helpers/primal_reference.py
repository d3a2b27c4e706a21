"""An evaluator of syntax trees with plain loops over fractions. It shares only the parser with symsvd.

A matrix is a list of rows. A scalar is 1 x 1, and a written 0 fits any shape.
"""

import itertools
import operator
from fractions import Fraction

from symsvd._model.symbols import Role
from symsvd._syntax import tree

_ZERO = [[0]]
_ROLES_WITH_VALUES = (Role.PARAMETER, Role.DATA, Role.FEATURE, Role.VARIABLE, Role.MULTIPLIER)
_COMPARISONS = {"=": operator.eq, "<": operator.lt, "<=": operator.le, ">": operator.gt, ">=": operator.ge}


def _is_scalar(matrix):
    return len(matrix) == len(matrix[0]) == 1


def _entries(matrix):
    return list(itertools.chain(*matrix))


def _dot(left, right):
    return sum(x * y for x, y in zip(left, right, strict=True))


def _plus_multiple(row, factor, added_row):
    return [entry + factor * added for entry, added in zip(row, added_row, strict=True)]


def _row_as_column(matrix, position):
    return [[entry] for entry in matrix[position]]


def transpose(matrix):
    return [list(column) for column in zip(*matrix, strict=True)]


def times(left, right):
    if _is_scalar(left):
        return [[left[0][0] * entry for entry in row] for row in right]
    if _is_scalar(right):
        return times(right, left)
    columns = transpose(right)
    return [[_dot(row, column) for column in columns] for row in left]


def plus(left, right, sign=1):
    """Compute `left + sign * right`."""
    if left == _ZERO:
        return times([[sign]], right)
    if right == _ZERO:
        return left
    return [_plus_multiple(left_row, sign, right_row) for left_row, right_row in zip(left, right, strict=True)]


def diagonal(entries):
    matrix = [[Fraction(0)] * len(entries) for _ in entries]
    for position, entry in enumerate(entries):
        matrix[position][position] = entry
    return matrix


def identity(size):
    return diagonal([Fraction(1)] * size)


def inverse(matrix):
    """Invert a matrix by Gauss-Jordan elimination. A singular one raises ZeroDivisionError."""
    size = len(matrix)
    rows = [[*row, *unit_row] for row, unit_row in zip(matrix, identity(size), strict=True)]
    for pivot in range(size):
        # Rows with a 0 in this column go last.
        rows[pivot:] = sorted(rows[pivot:], key=lambda row: row[pivot] == 0)
        pivot_row = [entry / rows[pivot][pivot] for entry in rows[pivot]]
        rows = [_plus_multiple(row, -row[pivot], pivot_row) for row in rows]
        rows[pivot] = pivot_row
    return [row[size:] for row in rows]


def pseudoinverse(matrix):
    """Compute the pseudoinverse of a matrix of full rank."""
    transposed = transpose(matrix)
    if len(matrix) >= len(transposed):
        return times(inverse(times(transposed, matrix)), transposed)
    return times(transposed, inverse(times(matrix, transposed)))


def _joined_blocks(blocks):
    """Join rows of blocks into one matrix. A block that is 0 takes the size of those beside it."""
    widths = [max(len(block[0]) for block in column) for column in transpose(blocks)]
    matrix = []
    for block_row in blocks:
        height = max(len(block) for block in block_row)
        for position in range(height):
            row = []
            for block, width in zip(block_row, widths, strict=True):
                row += [0] * width if block == _ZERO else block[position]
            matrix.append(row)
    return matrix


# The argument of `ones` and `eye` is a size, which is evaluated as a scalar.
_FUNCTIONS = {
    "tr": lambda matrix: [[sum(row[position] for position, row in enumerate(matrix))]],
    "diag": lambda vector: diagonal([row[0] for row in vector]),
    "ones": lambda size: [[Fraction(1)] for _ in range(int(size[0][0]))],
    "eye": lambda size: identity(int(size[0][0])),
    "inv": inverse,
    "pinv": pseudoinverse,
}


def _random_matrix(chance, symbol, rows, cols):
    """Draw a matrix of the symbol's kind with whole entries, which are positive if the symbol has a bound."""
    lowest = 1 if symbol.bound else -9
    matrix = [[Fraction(chance.randint(lowest, 9) or 10) for _ in range(cols)] for _ in range(rows)]
    if symbol.letter.kind == "general" or cols == 1:
        return matrix
    if symbol.letter.kind == "diagonal":
        matrix = diagonal([row[0] for row in matrix])
    return plus(matrix, transpose(matrix))


class Reference:
    """A problem at one point: a number for each size, and a matrix for each declared name. Call it with a tree."""

    def __init__(self, record, sizes, values):
        self.problem = record.problem
        self.scope = record.scope
        self.sizes = sizes
        self.values = values
        # Trees for the names that the engine introduced without one.
        self.definitions = {}

    @classmethod
    def at_random(cls, record, chance, sizes=None):
        """Draw a value for each name, and a small number for each size unless the sizes are given."""
        sizes = sizes or {str(size): chance.randint(2, 3) for size in record.scope.sizes}
        point = cls(record, sizes, {})
        for name, symbol in record.scope.symbols.items():
            if symbol.role in _ROLES_WITH_VALUES and not symbol.is_new:
                rows, cols = map(point.size, symbol.stack.shape)
                point.values[name] = _random_matrix(chance, symbol, rows, cols)
        return point

    def size(self, space):
        return int(self.sizes.get(str(space), space))

    def assignments(self, indices):
        """List all ways to give each index a position, counted from 0."""
        ranges = [range(self.size(self.scope.indices[index])) for index in indices]
        return [dict(zip(indices, positions, strict=True)) for positions in itertools.product(*ranges)]

    def stack(self, name):
        """Return the whole value of a name. A name that is defined with indices has a row for each first index."""
        symbol = self.scope.symbols[name]
        if name in self.values or not symbol.indices:
            return self.values.get(name) or self(symbol.definition)
        row_index, *column_indices = symbol.indices
        definition = symbol.definition or self.definitions[name]
        rows = []
        for row_position in self.assignments([row_index]):
            row = []
            for column_position in self.assignments(column_indices):
                row += _entries(self(definition, row_position | column_position))
            rows.append(row)
        return rows

    def gaps(self, relation):
        """List the entries of the left side minus the right side, at all positions of the free indices."""
        gaps = []
        for positions in self.assignments(tree.free_indices(relation)):
            gaps += _entries(plus(self(relation.left, positions), self(relation.right, positions), -1))
        return gaps

    def holds(self, relation):
        compare = _COMPARISONS[relation.operator]
        return all(compare(gap, 0) for gap in self.gaps(relation))

    def lagrangian(self):
        value = self(self.problem.objective.expression)[0][0]
        for constraint in self.problem.constraints:
            multiplier = _entries(self.values[constraint.multiplier.name])
            # The catalogue's inequalities are all under minimize.
            sign = -1 if constraint.relation.operator == "<=" else 1
            value -= sign * _dot(multiplier, self.gaps(constraint.relation))
        return value

    def slopes(self, name):
        """Differentiate the Lagrangian in each entry of a name, by central differences. For a quadratic it is exact."""
        slopes = []
        for row in self.values[name]:
            for position, entry in enumerate(row):
                row[position] = entry + 1
                ahead = self.lagrangian()
                row[position] = entry - 1
                behind = self.lagrangian()
                row[position] = entry
                slopes.append((ahead - behind) / 2)
        return slopes

    def __call__(self, node, positions=None):
        """Evaluate a tree, with its free indices at these positions."""
        positions = positions or {}
        match node:
            case tree.Number(value):
                return [[value]]
            case tree.Size(space):
                return [[Fraction(self.size(space))]]
            case tree.Name(name, ()):
                return self.stack(name)
            case tree.Name(name, (row_index,)):
                return _row_as_column(self.stack(name), positions[row_index])
            case tree.Name(name, (row_index, column_index)):
                row = self.stack(name)[positions[row_index]]
                return [[row[positions[column_index]]]]
            case tree.Add(terms):
                total = _ZERO
                for sign, term in terms:
                    total = plus(total, self(term, positions), sign)
                return total
            case tree.Sum(index, body):
                total = _ZERO
                for summed_position in self.assignments([index]):
                    total = plus(total, self(body, positions | summed_position))
                return total
            case tree.Product(factors):
                product = [[1]]
                for factor in factors:
                    product = times(product, self(factor, positions))
                return product
            case tree.Power(tree.Call("norm", (argument,)), 2):
                entries = _entries(self(argument, positions))
                return [[_dot(entries, entries)]]
            case tree.Power(base, exponent):
                return self(tree.Product((base,) * int(exponent)), positions)
            case tree.Quotient(numerator, denominator):
                return times(self(numerator, positions), inverse(self(denominator, positions)))
            case tree.Transpose(base):
                return transpose(self(base, positions))
            case tree.Grid(rows):
                return _joined_blocks([[self(block, positions) for block in row] for row in rows])
            case tree.Call("row", (matrix, index)):
                return _row_as_column(self(matrix, positions), positions[index.name])
            case tree.Call("col", (matrix, index)):
                return _row_as_column(transpose(self(matrix, positions)), positions[index.name])
            case tree.Call(name, (tree.Name(points, (point_index,)),)) if name in self.scope.functions:
                if (name, points) in self.scope.stacks:
                    return _row_as_column(self.stack(self.scope.stacks[name, points]), positions[point_index])
                return self(self.scope.expanded(node), positions)
        return _FUNCTIONS[node.function](self(node.arguments[0], positions))
