"""Formulas in bare NumPy. Vectors are columns, scalars are floats, and a family is a list."""

from __future__ import annotations

import re
from collections.abc import Iterable
from typing import cast

import sympy

from symsvd._checker.algebra import Poly, product
from symsvd._checker.letters import Letter
from symsvd._checker.members import opened
from symsvd._checker.spaces import Key, Member, Space, members_of_key, name_in
from symsvd._codegen.recipe.recipe import Recipe
from symsvd._codegen.solver.interface import python_name
from symsvd._codegen.solver.lambdify import columns_for
from symsvd._codegen.solver.printer import CodePrinter
from symsvd._errors import SolverError
from symsvd._model.functions import function_of
from symsvd._model.functions.base import Expr
from symsvd._model.functions.entries import STACK, UNIT

_IN_NUMPY = {"ops.library.": "np.", "ops.inv(": "np.linalg.inv(", "ops.pinv(": "np.linalg.pinv("}
_IN_NUMPY |= {"ops.sqrt(": "np.sqrt(", "ops.kron(": "np.kron(", "ops.norm(": "np.linalg.norm("}


def refusal(cause: str) -> SolverError:
    return SolverError(f"there is no plain export: {cause}; the default export has no such limit")


def identifier(name: str) -> str:
    plain = re.sub(r"[^A-Za-z0-9]+", "_", name).strip("_")
    # The members that a sum binds have only numbers.
    return f"member_{plain}" if plain[0].isdigit() else python_name(plain)


def subscripted(key: Key) -> str:
    return identifier(name_in(key)) + "".join(f"[{identifier(own.name)}]" for own in members_of_key(key))


class PlainPrinter(CodePrinter):
    """Notes in `used` the keys of the values and sizes that its code reads. Other letters are written out."""

    def __init__(self, recipe: Recipe, kept: Iterable[str]) -> None:
        super().__init__()
        self._recipe, self._kept = recipe, set(kept)
        self.used: list[Key] = []

    def value(self, poly: Poly) -> str:
        return re.sub(r"(?<=/ )\((\w+)\)", r"\1", self.code(self.expression(poly)))

    def size(self, space: Space) -> str:
        return self.code(self.dimension(space))

    def loops(self, members: Iterable[Member]) -> list[str]:
        return [f"for {identifier(own.name)} in range({self.size(own.last)})" for own in members]

    def for_each(self, members: Iterable[Member], code: str) -> str:
        for loop in reversed(self.loops(members)):
            code = f"[{code} {loop}]"
        return code

    def symbol(self, x: Letter) -> Expr:
        own = super().symbol(x)
        return sympy.DiagMatrix(sympy.MatrixSymbol(own.name, own.rows, 1)) if x.is_diagonal and not x.is_scalar else own

    def leaf(self, name: str) -> str:
        x = self.letters.get(name)
        if x is None or x.name in self._kept:
            self.used.append(key := x.key if x else self._keys[name])
            return subscripted(key)
        return self._written_out(x)

    def _written_out(self, x: Letter) -> str:
        if x.is_sum:
            [(over, body)] = opened(product(x))
            return f"sum({self.value(body)} {' '.join(self.loops(over))})"
        if not x.definition:
            if (meant := self._recipe.scope.folding.meaning_of(x)) is not None:
                [value] = columns_for(x, [meant])
                return f"({self.value(value)})"
        elif not (STACK.is_function_of(x) or UNIT.is_function_of(x)):
            arguments = map(self.value, columns_for(x, map(self._recipe.with_kernel_names, x.arguments)))
            code = function_of(x).array_code(x, *arguments, *map(self.size, function_of(x).sizes(x)))
            for ours, theirs in _IN_NUMPY.items():
                code = code.replace(ours, theirs)
            if "ops." not in code and not (x.is_scalar and "linalg.pinv" in code):
                return code if re.fullmatch(r"[\w.\[\]]+(\([^()]*\))?", code) else f"({code})"
        raise refusal("one of its formulas is no product of matrices")

    def factor(self, expr: Expr) -> str:
        if isinstance(expr, sympy.DiagMatrix):
            return f"np.diagflat({self.leaf(expr.args[0].name)})"
        if isinstance(expr, sympy.ZeroMatrix | sympy.OneMatrix):
            shape = ", ".join(map(self.code, expr.shape))
            return f"np.{'zeros' if isinstance(expr, sympy.ZeroMatrix) else 'ones'}(({shape}))"
        return f"np.eye({self.code(expr.rows)})" if isinstance(expr, sympy.Identity) else super().factor(expr)

    def closed(self, factors: list[Expr]) -> str:
        chain = self.chain(factors)
        return f"({chain}).item()" if cast(int, factors[0].shape[0]) == 1 else f"np.trace({chain})"

    def term(self, front: list[str], closed: list[str], matrix: list[str]) -> str:
        return " * ".join([*front, *closed, *matrix]) or "1"
