"""The second route to the dual: at fixed sizes, with a symbol for each entry, and by SymPy alone.

It reads the author's trees. Of the derivation for all sizes it takes only the choice of which unknowns stay.
"""

from __future__ import annotations

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from functools import partial, reduce
from typing import Any

import numpy as np
import sympy
from sympy.polys.domains import EXRAW
from sympy.polys.rings import PolyRing

from symsvd._budget import Budget
from symsvd._checker.algebra import Kind, Letter, Poly, Word
from symsvd._checker.spaces import ONE, Key, Space
from symsvd._model.functions import function_of
from symsvd._model.functions.base import Expr, labels_of
from symsvd._model.functions.entries import STACK, UNIT
from symsvd._model.scope import Scope
from symsvd._model.symbols import KNOWN_ROLES, NEW_SPACE, UNKNOWN_ROLES, Role
from symsvd._record import Action, Record
from symsvd._search.counterexamples.evaluation import Evaluation
from symsvd._search.counterexamples.examples import Sizes
from symsvd._search.counterexamples.matrices import Matrix, eye, filled
from symsvd._sympy.rational import Fractions, Symbolic

# The column of a row that holds its constant.
CONSTANT = sympy.S.One


@dataclass(frozen=True)
class ByEntries:
    """A row is a mapping from unknowns to their coefficients, and says that the sum is zero."""

    sizes: Sizes
    symbols: Mapping[Key, Matrix]
    lagrangian: Expr
    # The derivative in each entry of each variable and multiplier, and the definitions of named coefficients.
    gradients: Mapping[Expr, Expr]
    definitions: Mapping[Expr, Expr]
    # Each entry of a primal variable, as a row; and the row that is left for each other unknown.
    values: Mapping[Expr, Mapping[Expr, Expr]]
    dual: Mapping[Expr, Mapping[Expr, Expr]]
    # The quadratic constraints, with those values put in.
    normalisations: tuple[Expr, ...]
    # What solving divided by.
    divisors: tuple[Expr, ...]
    # Each entry of the eigenvalue in terms of its parameter, and the other way round.
    eigenvalues: Mapping[Expr, Expr]
    parameters: Mapping[Expr, Expr]

    def dual_sides(self) -> dict[Expr, tuple[dict[Expr, Expr], dict[Expr, Expr]]]:
        """Each row of the dual with the eigenvalue, or else the constant, on the right."""
        sides = {}
        for owner, row in self.dual.items():
            row = {z: sympy.cancel(own.xreplace(self.parameters)) for z, own in row.items()}
            right = {z: -own for z, own in row.items() if z == CONSTANT or own.free_symbols & self.eigenvalues.keys()}
            left = {z: own for z, own in row.items() if z not in right}
            if (right.get(owner) or next(iter(left.values()), CONSTANT)).could_extract_minus_sign():
                left, right = ({z: -own for z, own in side.items()} for side in (left, right))
            sides[owner] = left, right
        return sides

    def factors(self) -> list[Expr]:
        """The irreducible factors of what solving divided by."""
        return list(dict.fromkeys(factor for own in self.divisors for factor, _ in sympy.factor_list(own)[1]))


class Unsolvable(Exception):
    """The problem is not solved entry by entry at these sizes, and the message says why."""


def entry_symbols(scope: Scope, x: Letter, sizes: Mapping[Space, int]) -> Matrix:
    """The letter's stack, with a symbol such as `A_1_2` for each entry that is free."""
    shape = scope.by_letter[x].stack.shape if x in scope.by_letter else x.shape
    matrix = filled(*(space.dimension(sizes) for space in shape))
    for place in np.ndindex(matrix.shape):
        own = sorted(place) if x.kind is Kind.SYMMETRIC else place
        name = "_".join([x.name, *(str(n + 1) for n, space in zip(own, shape, strict=True) if space != ONE)])
        if not x.is_diagonal or shape[1] == ONE or place[0] == place[1]:
            matrix[place] = sympy.Symbol(name if name == x.name else scope.unused_name(name))
    return matrix


def entries_of(point: Evaluation, letters: Iterable[Letter]) -> list[Expr]:
    return [entry for x in letters for entry in point.values[x.name].flat]


def differentiated(
    record: Record, sizes: Sizes, known: Mapping[Key, Matrix], arithmetic: Symbolic
) -> tuple[Evaluation, Expr, dict[Expr, Expr]]:
    """A point of symbols, the Lagrangian there, and its derivative in each entry of each variable and multiplier."""
    scope = record.scope
    letters = [x for x in scope.letters(*KNOWN_ROLES, *UNKNOWN_ROLES) if x.rows != NEW_SPACE]
    symbols = {x.name: entry_symbols(scope, x, sizes) for x in letters} | dict(known)
    point = Evaluation(record.problem, scope, sizes, symbols, Budget(10**9), arithmetic)
    lagrangian = sympy.S(point.lagrangian())
    unknowns = entries_of(point, record.stationarity.kkt if record.stationarity else ())
    ring = PolyRing(unknowns, EXRAW)
    polynomial = ring.from_expr(lagrangian)
    return point, lagrangian, {z: polynomial.diff(own).as_expr() for z, own in zip(unknowns, ring.gens, strict=True)}


def by_entries(record: Record, sizes: Sizes, known: Mapping[Key, Matrix], arithmetic: Symbolic) -> ByEntries:
    """Whatever `known` has no value for is symbolic."""
    problem, scope, stationarity = record.problem, record.scope, record.stationarity
    assert stationarity
    point, lagrangian, gradients = differentiated(record, sizes, known, arithmetic)
    symbols, entries = point.values, partial(entries_of, point)
    definitions: dict[Expr, Expr] = {}
    for x in scope.letters(Role.COEFFICIENT):
        value = poly_value(scope.by_letter[x].stack, point, arithmetic)
        definitions |= dict(zip(symbols[x.name].flat, value.flat, strict=True))
    norms, reduction = entries(problem.norm_multipliers), stationarity.reduction
    gone = entries(x for x in reduction.way_back if x not in (*reduction.biases, *problem.norm_multipliers))
    equations = {z: own for z, own in gradients.items() if z not in norms} | {
        z: z - own for z, own in definitions.items()
    }
    # A named coefficient is a change of variables, which the conditions are first written in.
    for step in (step for step in stationarity.steps if step.action is Action.REWRITE):
        for x, own in zip(step.unknowns, step.equations, strict=False):
            equations |= dict(zip(symbols[x.name].flat, poly_value(own.fact.poly, point, arithmetic).flat, strict=True))
    values, dual, divisors = _eliminated(equations, gone, arithmetic.budget)
    solved = {z: combination(row) for z, row in values.items()}
    normalisations = tuple(-gradients[z].xreplace(solved) for z in norms)
    renaming = _eigenvalue_entries(point, arithmetic)
    return ByEntries(
        sizes, symbols, lagrangian, gradients, definitions, values, dual, normalisations, divisors, *renaming
    )


def _eigenvalue_entries(point: Evaluation, arithmetic: Symbolic) -> tuple[dict[Expr, Expr], dict[Expr, Expr]]:
    spectral = point.scope.folding.spectral
    if spectral is None:
        return {}, {}
    own = {spectral.letter.name: entry_symbols(point.scope, spectral.letter, point.sizes)}
    both = Evaluation(point.problem, point.scope, point.sizes, point.values | own, Budget(0))
    eigenvalues, parameters = (
        dict(zip(_diagonal(both.values[x.name]), poly_value(value, both, arithmetic).diagonal(), strict=True))
        for x, value in ((spectral.letter, spectral.value), (spectral.parameter, spectral.parameter_value))
    )
    return eigenvalues, parameters


def _diagonal(matrix: Matrix) -> Matrix:
    """A parameter with an index is kept as a column."""
    return matrix[:, 0] if matrix.shape[1] == 1 else matrix.diagonal()


def combination(row: Mapping[Expr, Expr]) -> Expr:
    return sympy.Add(*(coefficient * z for z, coefficient in row.items()))


def linear_rows(equations: Sequence[Expr], unknowns: Sequence[Expr]) -> list[dict[Expr, Expr]]:
    matrix, right = sympy.linear_eq_to_matrix([sympy.S(own) for own in equations], list(unknowns))
    rows = zip(matrix.tolist(), right, strict=True)
    return [
        {z: own for z, own in zip([*unknowns, CONSTANT], [*row, -last], strict=True) if own != 0} for row, last in rows
    ]


def solved_rows(
    written: list[dict[Expr, Expr]], unknowns: list[Expr], budget: Budget
) -> tuple[list[dict[Expr, Any]], dict[Expr, int]]:
    """The rows after exact elimination, and the one that gives each unknown."""
    fractions = Fractions.for_entries((own for row in written for own in row.values()), budget)
    rows = [{z: fractions.of(own) for z, own in row.items()} for row in written]
    pivots = fractions.eliminate(rows, unknowns, preferred=len(unknowns))
    if left := [z for z in unknowns if z not in pivots]:
        raise Unsolvable(f"at these sizes the conditions do not determine {left[0]}")
    return rows, pivots


_Rows = dict[Expr, dict[Expr, Expr]]


def _eliminated(equations: dict[Expr, Expr], gone: list[Expr], budget: Budget) -> tuple[_Rows, _Rows, tuple[Expr, ...]]:
    """Solves for the entries that go, from their own conditions where possible, and puts them in the other ones."""
    owners = [*gone, *(z for z in equations if z not in gone)]
    rows, pivots = solved_rows(linear_rows([equations[z] for z in owners], owners), gone, budget)
    values = {z: {y: (-own).as_expr() for y, own in rows[r].items() if own and y != z} for z, r in pivots.items()}
    rest = [row for r, row in enumerate(rows) if r not in pivots.values()]
    dual = [{y: own.as_expr() for y, own in row.items() if own} for row in rest]
    divisors = dict.fromkeys(own.denom.as_expr() for row in rows for own in row.values() if not own.denom.is_ground)
    return values, dict(zip(owners[len(gone) :], dual, strict=True)), tuple(divisors)


def poly_value(poly: Poly, point: Evaluation, arithmetic: Symbolic, units: Mapping[str, int] | None = None) -> Matrix:
    """A polynomial at the point. This is how the two routes meet: it takes neither a tree nor the printer."""
    known: dict[Letter, Matrix] = {}

    def of_letter(x: Letter) -> Matrix:
        if x.base not in known:
            known[x.base] = _letter_value(x.base, point, arithmetic, units or {})
        return known[x.base].T if x.transposed else known[x.base]

    def of_word(word: Word, space: Space) -> Matrix:
        return reduce(np.matmul, map(of_letter, word)) if word else eye(point.dimension(space))

    result = filled(*map(point.dimension, poly.shape))
    for (atoms, word), coefficient in poly.terms.items():
        traces = (sympy.S(of_word(atom, ONE).trace()) ** power for atom, power in atoms)
        result = result + of_word(word, poly.rows) * sympy.Mul(coefficient, *traces)
    return result


def _letter_value(x: Letter, point: Evaluation, arithmetic: Symbolic, units: Mapping[str, int]) -> Matrix:
    rows, cols = map(point.dimension, x.shape)

    def at(poly: Poly, more: Mapping[str, int] | None = None) -> Matrix:
        return poly_value(poly, point, arithmetic, {**units, **(more or {})})

    if x.is_ones:
        return filled(rows, 1, 1)
    if index := UNIT.index_of(x):
        return eye(rows)[:, [units[index]]]
    if STACK.gave(x):
        value = np.array([at(x.arguments[0], place) for place in point.places(labels_of(x))], dtype=object).reshape(
            rows, -1
        )
    elif x.definition:
        sizes = [point.dimension(own) for own in function_of(x).sizes(x)]
        value = function_of(x).value_of_letter(arithmetic, x, list(map(at, x.arguments)), sizes)
    elif x.name in point.values:
        value = point.values[x.name]
    else:
        value = at(next(own.value for own in point.scope.folding.abbreviations if own.letter == x))
    return eye(rows) * value if x.is_diagonal and value.shape != (rows, cols) else value
