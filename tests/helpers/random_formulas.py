"""Random formulas over every function, a writer for each spelling, and their values by NumPy.

Of symsvd it uses only the classes of the trees.
"""

from fractions import Fraction
from functools import reduce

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
SCALAR, VECTOR, MATRIX, ENTRY = KINDS = "scalar", "vector", "matrix", "entry"
N, TWO = Size(Space.named("n")), Number(Fraction(2))


def call(name, *arguments):
    return Call(name, arguments)


def times(*factors):
    return Product(factors)


def plus(a, b, sign=1):
    return Add(((1, a), (sign, b)))


def minus(a):
    return Add(((-1, a),))


def square(a):
    return Power(a, Fraction(2))


LEAVES = {
    SCALAR: [Name("s"), Name("alpha"), Name("g"), TWO, N],
    VECTOR: [Name("a"), Name("b"), Name("y"), call("ones", N)],
    MATRIX: [Name("A"), Name("B"), Name("D"), call("eye", N)],
    ENTRY: [Name("a", ("i",)), Name("y", ("i",)), Name("c", ("i",)), Name("A", ("i", "i"))],
}
ELEMENTWISE = ("exp", "sin", "cos", "tanh", "relu", "elu")


def formula(chance, kind, depth):
    if not depth or chance.random() < 0.15:
        return chance.choice(LEAVES[kind])
    s, v, m, e = (lambda own=own: formula(chance, own, depth - 1) for own in KINDS)
    sign, each = chance.choice((1, -1)), chance.choice(ELEMENTWISE)
    forms = {
        SCALAR: [
            lambda: plus(s(), s(), sign),
            lambda: times(s(), s()),
            lambda: times(Transpose(v()), v()),
            lambda: call("tr", m()),
            lambda: square(s()),
            lambda: Quotient(s(), plus(Name("g"), square(s()))),
            lambda: call("norm", chance.choice((v, m))()),
            lambda: call("sqrt", plus(Name("g"), square(s()))),
            lambda: call(each, s()),
            lambda: Sum("i", e()),
            lambda: times(Transpose(Vector((s(), v()))), Vector((s(), v()))),
            lambda: call("tr", Grid(((m(), v()), (Transpose(v()), s())))),
        ],
        VECTOR: [
            lambda: plus(v(), v(), sign),
            lambda: times(s(), v()),
            lambda: times(m(), v()),
            lambda: call(ENTRYWISE_PRODUCT, v(), v()),
            lambda: call("diag", m()),
            lambda: call(each, v()),
            lambda: call("normalize", plus(Name("a"), times(s(), Name("b")))),
            lambda: Sum("i", times(e(), call("col", m(), Index("i")))),
        ],
        MATRIX: [
            lambda: plus(m(), m(), sign),
            lambda: times(m(), m()),
            lambda: Transpose(m()),
            lambda: times(v(), Transpose(v())),
            lambda: times(s(), m()),
            lambda: call("diag", v()),
            lambda: call("inv", plus(Name("A"), times(Name("g"), m()))),
            lambda: call("pinv", m()),
            lambda: call(ENTRYWISE_PRODUCT, m(), m()),
            lambda: call(each, m()),
        ],
        ENTRY: [
            lambda: times(e(), e()),
            lambda: plus(e(), s(), sign),
            lambda: Quotient(e(), Name("c", ("i",))),
            lambda: times(Transpose(call(chance.choice(("row", "col")), m(), Index("i"))), v()),
            lambda: call(each, e()),
            lambda: call("norm", call("row", m(), Index("i"))),
        ],
    }
    return chance.choice(forms[kind])()


def random_values(generator, n=3):
    values = {name: generator.normal(size=(n, n)) for name in "AB"} | {
        name: generator.normal(size=(n, 1)) for name in "aby"
    }
    values |= {name: generator.normal(size=(1, 1)) for name in ("s", "alpha")}
    positive = {"c": generator.uniform(0.5, 2, (n, 1)), "g": generator.uniform(0.5, 2, (1, 1))}
    return values | positive | {"D": np.diag(generator.normal(size=n)), "i": int(generator.integers(n))}


_FUNCTIONS = {
    **{name: getattr(np, name) for name in ("exp", "sin", "cos", "tanh", "sqrt")},
    "relu": lambda a: np.maximum(a, 0),
    "elu": lambda a: np.where(a > 0, a, np.expm1(np.minimum(a, 0))),
    "tr": np.trace,
    "norm": np.linalg.norm,
    "normalize": lambda a: a / np.linalg.norm(a),
    "inv": np.linalg.inv,
    "pinv": lambda a: np.linalg.pinv(a, rcond=1e-11),
    "diag": lambda a: np.diag(a[:, 0]) if a.shape[1] == 1 else np.diag(a)[:, None],
    ENTRYWISE_PRODUCT: np.multiply,
    "ones": lambda n: np.ones((int(n[0, 0]), 1)),
    "eye": lambda n: np.eye(int(n[0, 0])),
    "row": lambda a, i: a[[i[0, 0]]].T,
    "col": lambda a, i: a[:, [i[0, 0]]],
}


def value(node, values):
    def of(own):
        return value(own, values)

    match node:
        case Number(number):
            return np.array([[float(number)]])
        case Size():
            return np.array([[len(values["A"])]])
        case Index(name):
            return np.array([[values[name]]])
        case Name(name, indices):
            return np.atleast_2d(values[name][tuple(values[index] for index in indices)])
        case Add(terms):
            return sum(sign * of(term) for sign, term in terms)
        case Product(factors):
            return reduce(lambda p, q: p * q if 1 in (p.size, q.size) else p @ q, map(of, factors))
        case Quotient(top, bottom):
            return of(top) / of(bottom)
        case Transpose(base):
            return of(base).T
        case Power(base, exponent):
            return np.linalg.matrix_power(of(base), int(exponent))
        case Sum(index, body):
            return sum(value(body, values | {index: at}) for at in range(len(values["A"])))
        case Vector(items):
            return np.vstack(list(map(of, items)))
        case Grid(rows):
            return np.block([list(map(of, row)) for row in rows])
    return np.atleast_2d(_FUNCTIONS[node.function](*map(of, node.arguments)))


SPELLINGS = PLAIN, LATEX, UNICODE, NUMPY = "plain", "latex", "unicode", "numpy"
TRANSPOSE = {PLAIN: "'", LATEX: r"^\top", UNICODE: "ᵀ", NUMPY: ".T"}


def written(node, spelling):
    """The formula as a list of tokens."""

    def of(own):
        return written(own, spelling)

    def bracketed(tokens):
        return [r"\left(", *tokens, r"\right)"] if spelling == LATEX else ["(", *tokens, ")"]

    def tight(own):
        is_open = isinstance(own, Add | Product | Quotient | Sum | Power | Transpose | Number)
        return bracketed(of(own)) if is_open or getattr(own, "function", "") in ("inv", "pinv") else of(own)

    def joined(parts, glue):
        return [token for at, part in enumerate(parts) for token in [*glue * (at > 0), *part]]

    def matrix(rows):
        if spelling == LATEX:
            return [
                r"\begin{pmatrix}",
                *joined((joined(map(of, row), ["&"]) for row in rows), ["\\\\"]),
                r"\end{pmatrix}",
            ]
        lines = [["[", *joined(map(of, row), [","]), "]"] if row[1:] else of(row[0]) for row in rows]
        return ["[", *joined(lines, [","]), "]"]

    match node, spelling:
        case Number(number), _:
            return [str(number)]
        case Size(name) | Index(name), _:
            return [str(name)]
        case Name("alpha"), "latex" | "unicode":
            return [r"\alpha" if spelling == LATEX else "α"]
        case Name(name, (_, *_) as indices), _:
            return [
                name + {LATEX: "_{%s}", UNICODE: "%.0s" + "ᵢ" * len(indices)}.get(spelling, "_%s") % "".join(indices)
            ]
        case Name(name), _:
            return [name]
        case Add(terms), _:
            signs = {1: "+", -1: "−" if spelling == UNICODE else "-"}
            parts = [[signs[sign], *(tight(term) if isinstance(term, Add) else of(term))] for sign, term in terms]
            return joined(parts, [])[terms[0][0] > 0 :]
        case Product(factors), _:
            return joined(map(tight, factors), ["@"] if spelling == NUMPY else [])
        case Quotient(top, bottom), "latex":
            return [r"\frac", "{", *of(top), "}", "{", *of(bottom), "}"]
        case Quotient(top, bottom), _:
            return [*tight(top), "/", *tight(bottom)]
        case Transpose(base), _:
            return [*tight(base), TRANSPOSE[spelling]]
        case Power(base), _:
            return [*tight(base), {PLAIN: "^2", LATEX: "^{2}", UNICODE: "²", NUMPY: "**2"}[spelling]]
        case Sum(_, body), _:
            sign = {LATEX: r"\sum_{i=1}^{n}", UNICODE: "∑ᵢ"}.get(spelling, "sum_i")
            return [sign, *(of(body) if isinstance(body, Product) else tight(body))]
        case Vector(items), _:
            return matrix([[item] for item in items])
        case Grid(rows), _:
            return matrix(rows)
        case Call("norm", (inside,)), "latex":
            return [r"\lVert", *of(inside), r"\rVert"]
        case Call("sqrt", (inside,)), "latex":
            return [r"\sqrt", "{", *of(inside), "}"]
        case Call("inv", (inside,)), "latex" | "unicode":
            return [*tight(inside), "^{-1}" if spelling == LATEX else "⁻¹"]
        case Call("pinv", (inside,)), "latex":
            return [*tight(inside), r"^\dagger"]
        case Call("ones"), "latex":
            return [r"\mathbf{1}_n"]
    name = {LATEX: r"\operatorname{%s}", NUMPY: "np.%s"}.get(spelling, "%s") % node.function.partition("#")[0]
    return [name, *bracketed(joined(map(of, node.arguments), [","]))]
