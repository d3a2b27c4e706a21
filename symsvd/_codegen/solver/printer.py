"""The one printer from SymPy expressions to Python. Only names and numbers that symsvd made reach the code.

SymPy's printers would reorder or broadcast matrix products, and fail on identities and traces.
"""

from __future__ import annotations

import hashlib
import itertools
import keyword
import re
from collections.abc import Iterable, Sequence
from typing import Any

import sympy
from sympy.core.symbol import Str
from sympy.printing.printer import Printer as SympyPrinter

from symsvd._checker.letters import Letter
from symsvd._checker.members import first_naming, generic_letter
from symsvd._checker.names import typed, variant
from symsvd._checker.spaces import Key, Space, key_with
from symsvd._model.functions import function_of
from symsvd._model.functions.base import Expr
from symsvd._sympy.expressions import Expressions, dimension

# What generated code calls, by the module that it comes from.
RUNTIME = {
    "symsvd._numeric.operators": ("diagonal", "identity", "matrix", "ones", "zeros"),
    "symsvd._numeric.runtime.algebra": (
        "as_array",
        "as_column",
        "diagonal_part",
        "inner",
        "inverse",
        "probed",
        "reciprocal",
        "root",
        "side_by_side",
        "trace",
    ),
    "symsvd._numeric.combined": ("entrywise_product",),
}
_RESERVED_NAMES = {*itertools.chain(*RUNTIME.values()), "ops", "range", "builtins"}
# What becomes an underscore in a Python name. The number that tells a variant apart loses its leading zeros.
_NOT_IN_NAMES = re.compile(r"#0*|[^A-Za-z0-9]+")


def key_of(letter: Letter) -> Key:
    """Give the key under which a run keeps a letter's value.

    A sum, or a function of some members, is named by a digest that does not depend on what it calls its members. Those
    become the members of the key, where a run puts in their numbers.
    """
    if letter.members or not (letter.free or letter.is_sum):
        return letter.key
    naming = first_naming(letter)
    digest = hashlib.blake2b(generic_letter(letter).code.encode(), digest_size=4).hexdigest()
    return key_with(variant(typed(letter.name), digest), sorted(naming, key=naming.__getitem__))


class Routine(sympy.Basic):  # type: ignore[misc]
    """A call of a function of the runtime. Its arguments are expressions, lists, texts, whole numbers and None."""

    def __new__(cls, name: str, *arguments: Any) -> Any:
        return super().__new__(cls, Str(name), *map(as_expression, arguments))


class Applied(Routine):
    """A call of the function that defines a letter. Its name is the Python name of that letter."""


class Closure(Routine):
    """A lambda, with a list of parameters and a body as its two arguments. It needs no name."""


def as_expression(value: Any) -> Expr:
    """Wrap nested lists and Python constants, so that SymPy carries them to the printer unchanged."""
    if isinstance(value, list | tuple):
        return sympy.Tuple(*map(as_expression, value), sympify=False)
    if value is None or isinstance(value, str | int):
        return Str(repr(value))
    return value


class CodePrinter(Expressions, SympyPrinter):  # type: ignore[misc]
    """Prints sums and scalars, and notes which values the code reads.

    A subclass is a dialect. It says how a product of matrices is written, by overriding the methods from `leaf` to
    `term`. SymPy finds the methods `_print_...` by the class of each expression.
    """

    keeps_order = True

    def __init__(self) -> None:
        SympyPrinter.__init__(self)
        self._names: dict[Key, str] = {}
        # By Python name: each key, each letter, and the key of each value that the code printed so far reads.
        self._keys: dict[str, Key] = {}
        self.letters: dict[str, Letter] = {}
        self.needs: dict[str, Key] = {}

    def name(self, key: Key) -> str:
        """Give a value a safe Python name, which no other value has."""
        if key not in self._names:
            name = _NOT_IN_NAMES.sub("_", str(key)).strip("_")
            while keyword.iskeyword(name) or name in _RESERVED_NAMES or name in self._keys:
                name += "_"
            self._names[key] = name
            self._keys[name] = key
        return self._names[key]

    def dimension(self, space: Space) -> Expr:
        """Make the expression for a size, in the Python names of its symbols."""
        return dimension(space, self.name)

    def symbol(self, letter: Letter) -> Expr:
        """Make the SymPy symbol for a letter, and note the letter under its Python name. Ones need no name."""
        if letter.is_ones:
            return self.plain_symbol(letter, "")
        name = self.name(key_of(letter))
        self.letters[name] = letter
        return self.plain_symbol(letter, name)

    def applied(self, letter: Letter, arguments: Iterable[Expr]) -> Expr:
        """Make the call that computes a letter from its function's arguments."""
        return Applied(self.symbol(letter).name, *arguments, *map(self.dimension, function_of(letter).sizes(letter)))

    def code(self, expr: Expr) -> str:
        """Print an expression as Python, and note in `needs` the values that it reads."""
        return str(self._print(expr))

    def leaf(self, name: str) -> str:
        """Print the value that has this Python name."""
        self.needs[name] = self._keys[name]
        return name

    def chain(self, factors: list[Expr]) -> str:
        """Print a product of matrices."""
        return " @ ".join(map(self.factor, factors))

    def factor(self, expr: Expr) -> str:
        """Print one matrix of a product."""
        if isinstance(expr, sympy.Transpose):
            return self.transposed(self.factor(expr.arg))
        if isinstance(expr, sympy.MatrixSymbol):
            return self.leaf(expr.name)
        if isinstance(expr, sympy.ZeroMatrix):
            return self.constant("zeros", expr.shape)
        return self.constant("identity" if isinstance(expr, sympy.Identity) else "ones", [expr.rows])

    def transposed(self, code: str) -> str:
        return code + ".T"

    def constant(self, function: str, sizes: Sequence[Expr]) -> str:
        """Print a matrix that only its sizes determine."""
        return f"{function}({', '.join(map(self.code, sizes))})"

    def closed(self, factors: list[Expr]) -> str:
        """Print a product that is closed into a scalar: a trace, or an inner product."""
        return f"trace({self.chain(factors)})"

    def term(self, front: list[str], closed: list[str], matrix: list[str]) -> str:
        """Multiply the printed parts of a term: numbers and scalars, closed products, and at most one matrix."""
        products = closed + matrix
        if front or len(products) > 1:
            # In Python, * and @ bind equally tightly.
            products = [f"({code})" if "@" in code else code for code in products]
        return " * ".join(front + products) or "1"

    def _signed_term(self, expr: Expr) -> str:
        """Print one term of a sum, after "+ " or "- "."""
        parts = expr.args if isinstance(expr, sympy.MatMul) else [expr]
        matrices = [part for part in parts if part.is_Matrix]
        scalar_parts = [part for part in parts if not part.is_Matrix]
        scalars = [scalar for part in scalar_parts for scalar in sympy.Mul.make_args(part)]
        number = sympy.Mul(*(scalar for scalar in scalars if scalar.is_Rational))
        powers = [_base_and_power(scalar) for scalar in scalars if not scalar.is_Rational]
        traces = [(base, power) for base, power in powers if power > 0 and isinstance(base, sympy.Trace)]
        front = self._fraction(number, [pair for pair in powers if pair not in traces])
        closed = [self._power(base, power) for base, power in traces]
        sign = "- " if number < 0 else "+ "
        return sign + self.term(front, closed, [self.chain(matrices)] if matrices else [])

    def _fraction(self, number: Expr, powers: list[tuple[Expr, int]]) -> list[str]:
        """Print the size of a rational number times powers of scalars: as factors, or as one quotient."""
        above = [str(abs(number.p))] if abs(number.p) != 1 else []
        above += [self._power(base, power) for base, power in powers if power > 0]
        below = [str(number.q)] if number.q != 1 else []
        below += [self._power(base, -power) for base, power in powers if power < 0]
        if not below:
            return above
        return [f"{' * '.join(above) or 1} / ({' * '.join(below)})"]

    def _power(self, base: Expr, power: int) -> str:
        """Print a positive power of a scalar, which may be a closed product or a bracketed expression."""
        if isinstance(base, sympy.Trace):
            code = self.closed(list(base.arg.args))
        elif base.is_Symbol:
            code = self.leaf(base.name)
        else:
            code = f"({self.code(base)})"
        return code if power == 1 else f"({code}) ** {power}"

    def _print_Expr(self, expr: Expr) -> str:
        """Print a scalar or matrix expression as a sum of terms."""
        terms = expr.args if isinstance(expr, sympy.Add | sympy.MatAdd) else [expr]
        code = " ".join(map(self._signed_term, terms)).removeprefix("+ ")
        # A leading "- 1 / a" becomes "-1 / a".
        return re.sub(r"^- (\w+) /", r"-\1 /", code)

    def _print_Routine(self, expr: Expr) -> str:
        """Print `name(arguments)`."""
        function, *arguments = expr.args
        return f"{function.name}({', '.join(map(self.code, arguments))})"

    def _print_Applied(self, expr: Expr) -> str:
        """Print the code by which a letter's function computes it from arrays."""
        target, *arguments = expr.args
        letter = self.letters[target.name]
        return function_of(letter).array_code(letter, *map(self.code, arguments))

    def _print_Closure(self, expr: Expr) -> str:
        """Print a lambda. Its parameters are dropped from `needs`, since its caller passes them."""
        _, parameters, body = expr.args
        names = [parameter.name for parameter in parameters]
        code = self.code(body)
        self.needs = {name: key for name, key in self.needs.items() if name not in names}
        return f"lambda {', '.join(names)}: {code}"

    def _print_Tuple(self, expr: Expr) -> str:
        return f"[{', '.join(map(self.code, expr))}]"

    def _print_Str(self, expr: Expr) -> str:
        return str(expr.name)

    def emptyPrinter(self, expr: Expr) -> str:
        """Refuse an expression that has no `_print_...` method. SymPy would print it with `str`."""
        raise TypeError(f"no code is known for {type(expr).__name__}")


def _base_and_power(scalar: Expr) -> tuple[Expr, int]:
    base, power = scalar.as_base_exp() if scalar.is_Pow else (scalar, 1)
    return base, power
