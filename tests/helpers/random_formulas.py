"""Random formulas over every function, a writer for each spelling, and their values by NumPy.

Of symsvd it uses only the classes of the trees.
"""

from enum import StrEnum
from fractions import Fraction
from functools import partial, reduce

import numpy as np

from symsvd._checker.spaces import Space
from symsvd._syntax.tree import (
    ENTRYWISE_PRODUCT,
    Add,
    Call,
    Grid,
    Index,
    Name,
    Number,
    Power,
    Product,
    Quotient,
    Size,
    Sum,
    Transpose,
    Vector,
)

DECLARATIONS = """index i, k in 1..n
data A, B in R^(n x n)
data D in R^(n x n) diagonal
data a, b in R^n
data y_i
data c_i > 0
parameter s, alpha
parameter g > 0
"""
N = Size(Space.named("n"))
TWO = Number(Fraction(2))


class Kind(StrEnum):
    """What a formula's value is. An entry is a scalar with the free index i."""

    SCALAR = "scalar"
    VECTOR = "vector"
    MATRIX = "matrix"
    ENTRY = "entry"


KINDS = tuple(Kind)


def call(name, *arguments):
    return Call(name, arguments)


def times(*factors):
    return Product(factors)


def plus(left, right, sign=1):
    return Add(((1, left), (sign, right)))


def negated(node):
    return Add(((-1, node),))


def square(node):
    return Power(node, Fraction(2))


_LEAVES = {
    Kind.SCALAR: [Name("s"), Name("alpha"), Name("g"), TWO, N],
    Kind.VECTOR: [Name("a"), Name("b"), Name("y"), call("ones", N)],
    Kind.MATRIX: [Name("A"), Name("B"), Name("D"), call("eye", N)],
    Kind.ENTRY: [Name("a", ("i",)), Name("y", ("i",)), Name("c", ("i",)), Name("A", ("i", "i"))],
}
_ELEMENTWISE_FUNCTIONS = ("exp", "sin", "cos", "tanh", "relu", "elu")
_CHANCE_OF_AN_EARLY_LEAF = 0.15


def random_formula(chance, kind, depth):
    """Draw a tree of this kind, in which random choices are nested at most `depth` times."""
    if depth == 0 or chance.random() < _CHANCE_OF_AN_EARLY_LEAF:
        return chance.choice(_LEAVES[kind])
    scalar = partial(random_formula, chance, Kind.SCALAR, depth - 1)
    vector = partial(random_formula, chance, Kind.VECTOR, depth - 1)
    matrix = partial(random_formula, chance, Kind.MATRIX, depth - 1)
    entry = partial(random_formula, chance, Kind.ENTRY, depth - 1)
    sign = chance.choice((1, -1))
    elementwise = chance.choice(_ELEMENTWISE_FUNCTIONS)
    forms = {
        Kind.SCALAR: [
            lambda: plus(scalar(), scalar(), sign),
            lambda: times(scalar(), scalar()),
            lambda: times(Transpose(vector()), vector()),
            lambda: call("tr", matrix()),
            lambda: square(scalar()),
            lambda: Quotient(scalar(), plus(Name("g"), square(scalar()))),
            lambda: call("norm", chance.choice((vector, matrix))()),
            lambda: call("sqrt", plus(Name("g"), square(scalar()))),
            lambda: call(elementwise, scalar()),
            lambda: Sum("i", entry()),
            lambda: times(Transpose(Vector((scalar(), vector()))), Vector((scalar(), vector()))),
            lambda: call("tr", Grid(((matrix(), vector()), (Transpose(vector()), scalar())))),
        ],
        Kind.VECTOR: [
            lambda: plus(vector(), vector(), sign),
            lambda: times(scalar(), vector()),
            lambda: times(matrix(), vector()),
            lambda: call(ENTRYWISE_PRODUCT, vector(), vector()),
            lambda: call("diag", matrix()),
            lambda: call(elementwise, vector()),
            lambda: call("normalize", plus(Name("a"), times(scalar(), Name("b")))),
            lambda: Sum("i", times(entry(), call("col", matrix(), Index("i")))),
        ],
        Kind.MATRIX: [
            lambda: plus(matrix(), matrix(), sign),
            lambda: times(matrix(), matrix()),
            lambda: Transpose(matrix()),
            lambda: times(vector(), Transpose(vector())),
            lambda: times(scalar(), matrix()),
            lambda: call("diag", vector()),
            lambda: call("inv", plus(Name("A"), times(Name("g"), matrix()))),
            lambda: call("pinv", matrix()),
            lambda: call(ENTRYWISE_PRODUCT, matrix(), matrix()),
            lambda: call(elementwise, matrix()),
        ],
        Kind.ENTRY: [
            lambda: times(entry(), entry()),
            lambda: plus(entry(), scalar(), sign),
            lambda: Quotient(entry(), Name("c", ("i",))),
            lambda: times(Transpose(call(chance.choice(("row", "col")), matrix(), Index("i"))), vector()),
            lambda: call(elementwise, entry()),
            lambda: call("norm", call("row", matrix(), Index("i"))),
        ],
    }
    return chance.choice(forms[kind])()


def random_values(generator, n=3):
    """Draw a 2-D array for each name in DECLARATIONS, and a position for the index i."""
    shapes = {"A": (n, n), "B": (n, n), "a": (n, 1), "b": (n, 1), "y": (n, 1), "s": (1, 1), "alpha": (1, 1)}
    values = {name: generator.normal(size=shape) for name, shape in shapes.items()}
    values["c"] = generator.uniform(0.5, 2, (n, 1))
    values["g"] = generator.uniform(0.5, 2, (1, 1))
    values["D"] = np.diag(generator.normal(size=n))
    values["i"] = int(generator.integers(n))
    return values


# A size and an index arrive as 1 x 1 arrays.
_FUNCTIONS = {
    **{name: getattr(np, name) for name in ("exp", "sin", "cos", "tanh", "sqrt")},
    "relu": lambda array: np.maximum(array, 0),
    "elu": lambda array: np.where(array > 0, array, np.expm1(np.minimum(array, 0))),
    "tr": np.trace,
    "norm": np.linalg.norm,
    "normalize": lambda vector: vector / np.linalg.norm(vector),
    "inv": np.linalg.inv,
    "pinv": lambda matrix: np.linalg.pinv(matrix, rcond=1e-11),
    "diag": lambda array: np.diag(array[:, 0]) if array.shape[1] == 1 else np.diag(array)[:, None],
    ENTRYWISE_PRODUCT: np.multiply,
    "ones": lambda size: np.ones((int(size[0, 0]), 1)),
    "eye": lambda size: np.eye(int(size[0, 0])),
    "row": lambda matrix, index: matrix[[index[0, 0]]].T,
    "col": lambda matrix, index: matrix[:, [index[0, 0]]],
}


def _multiply(left, right):
    return left * right if 1 in (left.size, right.size) else left @ right


def value(node, values):
    """Evaluate a tree at values from `random_values`. The result is a 2-D array."""
    evaluate = partial(value, values=values)
    n = len(values["A"])
    match node:
        case Number(number):
            return np.array([[float(number)]])
        case Size():
            return np.array([[n]])
        case Index(name):
            return np.array([[values[name]]])
        case Name(name, indices):
            position = tuple(values[index] for index in indices)
            return np.atleast_2d(values[name][position])
        case Add(terms):
            return sum(sign * evaluate(term) for sign, term in terms)
        case Product(factors):
            return reduce(_multiply, map(evaluate, factors))
        case Quotient(numerator, denominator):
            return evaluate(numerator) / evaluate(denominator)
        case Transpose(base):
            return evaluate(base).T
        case Power(base, exponent):
            return np.linalg.matrix_power(evaluate(base), int(exponent))
        case Sum(index, body):
            return sum(value(body, values | {index: position}) for position in range(n))
        case Vector(blocks):
            return np.vstack([evaluate(block) for block in blocks])
        case Grid(rows):
            return np.block([[evaluate(block) for block in row] for row in rows])
    return np.atleast_2d(_FUNCTIONS[node.function](*map(evaluate, node.arguments)))


class Spelling(StrEnum):
    """A way to type formulas that symsvd reads."""

    PLAIN = "plain"
    LATEX = "latex"
    UNICODE = "unicode"
    NUMPY = "numpy"


SPELLINGS = tuple(Spelling)
PLAIN, LATEX, UNICODE, NUMPY = SPELLINGS
TRANSPOSE = {PLAIN: "'", LATEX: r"^\top", UNICODE: "ᵀ", NUMPY: ".T"}
_SQUARED = {PLAIN: "^2", LATEX: "^{2}", UNICODE: "²", NUMPY: "**2"}
_SUM_OVER_I = {PLAIN: "sum_i", LATEX: r"\sum_{i=1}^{n}", UNICODE: "∑ᵢ", NUMPY: "sum_i"}
_ALPHA = {PLAIN: "alpha", LATEX: r"\alpha", UNICODE: "α", NUMPY: "alpha"}
_MINUS = {PLAIN: "-", LATEX: "-", UNICODE: "−", NUMPY: "-"}


def formula_tokens(node, spelling):
    """Write a tree from `formula` as a list of tokens. Every power must be a square, and every index must be i."""
    match node:
        case Number(number):
            return [str(number)]
        case Size(name) | Index(name):
            return [str(name)]
        case Name(name, indices):
            return [_name_token(name, indices, spelling)]
        case Add(terms):
            return _written_terms(terms, spelling)
        case Product(factors):
            separator = ["@"] if spelling == NUMPY else []
            return _joined([_operand(factor, spelling) for factor in factors], separator)
        case Quotient(numerator, denominator) if spelling == LATEX:
            return [
                r"\frac",
                "{",
                *formula_tokens(numerator, spelling),
                "}",
                "{",
                *formula_tokens(denominator, spelling),
                "}",
            ]
        case Quotient(numerator, denominator):
            return [*_operand(numerator, spelling), "/", *_operand(denominator, spelling)]
        case Transpose(base):
            return [*_operand(base, spelling), TRANSPOSE[spelling]]
        case Power(base):
            return [*_operand(base, spelling), _SQUARED[spelling]]
        case Sum(_, body):
            summand = formula_tokens(body, spelling) if isinstance(body, Product) else _operand(body, spelling)
            return [_SUM_OVER_I[spelling], *summand]
        case Vector(blocks):
            return _written_grid([[block] for block in blocks], spelling)
        case Grid(rows):
            return _written_grid(rows, spelling)
    return _written_call(node, spelling)


def _name_token(name, indices, spelling):
    subscripts = "".join(indices)
    if not subscripts:
        return _ALPHA[spelling] if name == "alpha" else name
    if spelling == LATEX:
        return f"{name}_{{{subscripts}}}"
    if spelling == UNICODE:
        return name + "ᵢ" * len(indices)
    return f"{name}_{subscripts}"


def _written_terms(terms, spelling):
    tokens = []
    for sign, term in terms:
        if sign < 0:
            tokens.append(_MINUS[spelling])
        elif tokens:
            tokens.append("+")
        tokens += _operand(term, spelling) if isinstance(term, Add) else formula_tokens(term, spelling)
    return tokens


def _written_grid(rows, spelling):
    written_rows = [[formula_tokens(block, spelling) for block in row] for row in rows]
    if spelling == LATEX:
        lines = [_joined(blocks, ["&"]) for blocks in written_rows]
        return [r"\begin{pmatrix}", *_joined(lines, ["\\\\"]), r"\end{pmatrix}"]
    lines = [["[", *_joined(blocks, [","]), "]"] if len(blocks) > 1 else blocks[0] for blocks in written_rows]
    return ["[", *_joined(lines, [","]), "]"]


def _written_call(node, spelling):
    match node, spelling:
        case Call("norm", (argument,)), Spelling.LATEX:
            return [r"\lVert", *formula_tokens(argument, spelling), r"\rVert"]
        case Call("sqrt", (argument,)), Spelling.LATEX:
            return [r"\sqrt", "{", *formula_tokens(argument, spelling), "}"]
        case Call("inv", (argument,)), Spelling.LATEX:
            return [*_operand(argument, spelling), "^{-1}"]
        case Call("inv", (argument,)), Spelling.UNICODE:
            return [*_operand(argument, spelling), "⁻¹"]
        case Call("pinv", (argument,)), Spelling.LATEX:
            return [*_operand(argument, spelling), r"^\dagger"]
        case Call("ones"), Spelling.LATEX:
            return [r"\mathbf{1}_n"]
    name = "hadamard" if node.function == ENTRYWISE_PRODUCT else node.function
    spelled_name = {LATEX: rf"\operatorname{{{name}}}", NUMPY: f"np.{name}"}.get(spelling, name)
    arguments = _joined([formula_tokens(argument, spelling) for argument in node.arguments], [","])
    return [spelled_name, *_bracketed(arguments, spelling)]


def _operand(node, spelling):
    """Write a tree with brackets, unless it holds together beside any operator."""
    is_loose = isinstance(node, Add | Product | Quotient | Sum | Power | Transpose | Number)
    may_be_postfix = isinstance(node, Call) and node.function in ("inv", "pinv")
    tokens = formula_tokens(node, spelling)
    return _bracketed(tokens, spelling) if is_loose or may_be_postfix else tokens


def _bracketed(tokens, spelling):
    return [r"\left(", *tokens, r"\right)"] if spelling == LATEX else ["(", *tokens, ")"]


def _joined(token_lists, separator):
    tokens = list(token_lists[0])
    for token_list in token_lists[1:]:
        tokens += [*separator, *token_list]
    return tokens
