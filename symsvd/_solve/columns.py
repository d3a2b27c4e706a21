"""An eigenproblem with a diagonal eigenvalue, read one column at a time."""

from __future__ import annotations

from collections.abc import Callable, Collection

from symsvd import _polynomials as polys
from symsvd._checker.algebra import ONE, Letter, Poly, Word, letter, product, scalars, total
from symsvd._errors import SolverError
from symsvd._language.functions import Functions
from symsvd._language.problem import Problem
from symsvd._language.scope import UNKNOWN_ROLES
from symsvd._record import Spectral


def columnwise(poly: Poly, spectral: Spectral | None, problem: Problem) -> Poly:
    """The polynomial for one solution. That changes it only where the eigenvalue is a diagonal matrix."""
    if spectral is None or spectral.letter.is_scalar:
        return poly
    unknowns = {*problem.scope.letters(*UNKNOWN_ROLES), spectral.letter, spectral.parameter}
    return _one_column(poly, spectral.letter.rows, unknowns, problem.functions)


def columnwise_rows(rows: dict[Letter, Poly], column: Callable[[Poly], Poly]) -> dict[Letter, Poly]:
    """Each row for one solution, under the letter of its unknown's column."""
    return {polys.as_letter(column(product(x))) or x: column(row) for x, row in rows.items()}


def _one_column(poly: Poly, space: str, unknowns: Collection[Letter], functions: Functions) -> Poly:
    """The polynomial with `space`, which counts the solutions, shrunk to size 1.

    `unknowns` includes the eigenvalue and its parameter. Each of them becomes a column or a scalar.
    """

    def shrunk(x: Letter) -> Poly:
        if space not in (x.rows, x.cols):
            return product(x)
        fresh = functions.fresh.get(x)
        if fresh and fresh.function == "inv" and len(fresh.arguments[0].terms) == 1:
            return polys.reciprocal(_one_column(fresh.arguments[0], space, unknowns, functions))
        if x.base not in unknowns or (x.rows == x.cols and x.kind != "diagonal"):
            raise SolverError(f"{x.name} couples the columns of the solution, so they are no separate eigenvectors")
        column = letter(x.name, ONE if {x.rows, x.cols} <= {space, ONE} else x.cols if x.rows == space else x.rows)
        return product(column.T if x.rows == space else column)

    def word_value(word: Word, rows: str) -> Poly:
        result = polys.word_poly((), ONE if rows == space else rows)
        for x in word:
            result = result * shrunk(x)
        return result

    parts = []
    for (atoms, word), coefficient in poly.terms.items():
        if any(space in (x.rows, x.cols) for atom, _ in atoms for x in atom):
            raise SolverError("a sum over the columns couples them, so they are no separate eigenvectors")
        parts.append(scalars(atoms, coefficient) * word_value(word, poly.rows))
    shape = tuple(ONE if own == space else own for own in poly.shape)
    result = total((shape[0], shape[1]), parts)
    return result.T if result.rows == ONE else result
