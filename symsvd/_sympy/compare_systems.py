"""Compares the two derivations of a linear system or an eigenproblem.

The known values are put at an exact point that meets the assumptions, and the eigenvalue stays a symbol. Each system is
then a matrix over the rational functions of the eigenvalue. The two must be each other's multiples, by a matrix that
has no pole and no zero except where a listed condition fails.
"""

from __future__ import annotations

import random
from collections.abc import Iterable, Mapping
from math import comb
from typing import Any

import numpy as np
import sympy
from sympy.polys.matrices import DomainMatrix

from symsvd._budget import Budget
from symsvd._checker.algebra import Poly
from symsvd._checker.letters import Letter
from symsvd._checker.spaces import ONE, Key
from symsvd._model.functions.base import Expr
from symsvd._model.functions.entries import indices_of
from symsvd._record import Record
from symsvd._search.counterexamples.evaluation import Evaluation
from symsvd._search.counterexamples.matrices import Matrix
from symsvd._search.counterexamples.numbers import Undefined
from symsvd._search.proofs.field import Element
from symsvd._sympy.by_entries import ByEntries
from symsvd._sympy.entries import CONSTANT, LinearRow, Unsolvable, by_entry_symbol, linear_rows
from symsvd._sympy.poly_values import poly_entries
from symsvd._sympy.rational import Inexact, RationalFunctions, SymbolicArithmetic

_LARGEST_RANDOM_VALUE = 10**6
_DUAL_TOO_WEAK = "the dual and the way back do not imply the conditions"
_DUAL_TOO_STRONG = "the conditions do not imply the dual and the way back"

# A system of linear equations, with a column for each unknown and a last column for the constant.
_Rows = list[list[Element]]


def eigenvalue_letters(record: Record) -> list[Letter]:
    """List the letters that act as eigenvalues: the multipliers of norm constraints, and a parameter solved for."""
    letters = list(record.problem.norm_multipliers)
    if eigenvalue := record.scope.folding.spectral:
        letters.append(eigenvalue.parameter)
    return list(dict.fromkeys(letters))


class SystemComparison:
    """The record and the derivation entry by entry, side by side at one choice of the known values."""

    def __init__(
        self, record: Record, by_entries: ByEntries, known: dict[Key, Matrix], arithmetic: SymbolicArithmetic
    ) -> None:
        assert record.stationarity
        self._record = record
        self._stationarity = record.stationarity
        self._reduction = record.stationarity.reduction
        self._norm_multipliers = record.problem.norm_multipliers
        self._by_entries = by_entries
        self._arithmetic = arithmetic
        symbols = by_entries.symbols
        self._values = {**symbols, **known}

        # The entries that have a value: the known ones, and each norm multiplier that a tie fixes by another.
        self._fixed = by_entry_symbol(symbols, known)
        tied = [multiplier for multiplier in self._norm_multipliers if multiplier in self._reduction.way_back]
        for multiplier in tied:
            value = self._reduction.way_back[multiplier].right
            self._fixed[symbols[multiplier.name].item()] = self._entries(value)[0]

        # The entries of the eigenvalues, each with its letter. They generate the field.
        self._eigenvalues: dict[Expr, Letter] = {}
        for letter in eigenvalue_letters(record):
            if letter not in tied:
                self._eigenvalues |= {symbol: letter for symbol in symbols[letter.name].flat if symbol != 0}
        self._functions = RationalFunctions(list(self._eigenvalues), arithmetic.budget, self._evaluate)

        self._unknowns = [
            symbol
            for symbol in (*by_entries.gradients, *by_entries.definitions)
            if symbol not in self._eigenvalues and symbol not in self._fixed
        ]

    def disagreement(self) -> str:
        """Say how the two derivations disagree, or return "" if they agree.

        Raise `Undefined` if the known values break a condition, so that others must be tried.
        """
        nonzero = self._assumed_nonzero()
        disagreement = self._compare_conditions()
        if disagreement or not self._reduction.rows:
            return disagreement
        return self._compare_duals(nonzero) or self._compare_normalisations()

    def _evaluate(self, part: Expr) -> Expr:
        """Give the value of a symbol that is no eigenvalue, or of a call of a function."""
        if part.is_Symbol:
            return self._fixed[part]
        arguments = [self._functions.convert(argument).as_expr() for argument in part.args]
        value = self._arithmetic.rounded(part.func(*arguments))
        if not value.is_Rational:
            raise Inexact
        return value

    def _entries(self, poly: Poly, changes: Mapping[Key, Matrix] | None = None) -> list[Expr]:
        """List the entries of one of the record's polynomials. `changes` replaces the values of some names."""
        values = {**self._values, **(changes or {})}
        point = Evaluation(self._record.problem, self._record.scope, self._by_entries.sizes, values, Budget(0))
        return poly_entries(poly, point, self._arithmetic)

    def _at_random_point(self, expressions: Iterable[Expr], seed: int) -> list[Element]:
        """Put seeded random integers in for the unknowns, which leaves rational functions of the eigenvalue."""
        chance = random.Random(seed)
        point = {unknown: sympy.Integer(chance.randint(1, _LARGEST_RANDOM_VALUE)) for unknown in self._unknowns}
        return [self._functions.convert(expression.xreplace(point)) for expression in expressions]

    def _assumed_nonzero(self) -> list[Element]:
        """List the determinants that the assumptions and the dual's conditions keep from being zero."""
        scope = self._record.scope
        invertible = [
            *scope.assumed.nonzero,
            *(condition.left - condition.right for condition in self._reduction.conditions),
            *(inverse.arguments[0] for inverse in sorted(scope.signs.inverses)),
        ]
        determinants = []
        for poly in invertible:
            if indices_of(poly.letters()):
                continue
            entries = self._entries(poly)
            # What a definition assumes of a solution excludes no eigenvalue.
            if any(entry.has(*self._unknowns) for entry in entries):
                continue
            size = poly.rows.dimension(self._by_entries.sizes)
            elements = [self._functions.convert(entry) for entry in entries]
            matrix = [elements[row * size : (row + 1) * size] for row in range(size)]
            determinants.append(self._functions.determinant(matrix))
        if not all(determinants):
            raise Undefined
        return determinants

    def _compare_conditions(self) -> str:
        """Check that each of the record's KKT conditions is SymPy's derivative, up to its sign."""
        for unknown, condition in self._stationarity.kkt.items():
            gradient = [self._by_entries.gradients[symbol] for symbol in self._by_entries.symbols[unknown.name].flat]
            derived = self._at_random_point(self._entries(condition.row), seed=0)
            expected = self._at_random_point(gradient, seed=0)
            if derived not in (expected, [-entry for entry in expected]):
                return f"the condition for {unknown.name} is not the derivative of the Lagrangian"
        return ""

    def _compare_duals(self, nonzero: list[Element]) -> str:
        """Check that the record's dual and way back say the same as SymPy's conditions, and as SymPy's dual."""
        derived = self._derived_rows()
        conditions = self._condition_rows()
        solved = self._solved_rows()
        if any(ONE not in letter.shape and not letter.is_diagonal for letter in self._eigenvalues.values()):
            raise Unsolvable("the conditions agree, but duals with a matrix of eigenvalues are too large to compare")
        size = len(derived)
        # An entry of the echelon form can have every monomial up to this degree in the eigenvalues.
        degree = size // 2
        generator_count = len(self._functions.field.gens)
        self._arithmetic.budget.spend(comb(degree + generator_count, generator_count) ** 2)

        # In the echelon form of the transposes, each later column holds its row in terms of the derived rows.
        echelon, pivots = self._matrix(derived + conditions + solved).transpose().rref()
        if any(pivot >= size for pivot in pivots):
            return _DUAL_TOO_WEAK
        if len(pivots) < size or len(conditions) != size:
            # There is no square matrix between the two systems, so only their ranks can be compared.
            return "" if self._matrix(conditions).rank() == len(pivots) else _DUAL_TOO_STRONG
        return self._check_multiples(echelon[:size, size : 2 * size], echelon[:size, 2 * size :], nonzero)

    def _check_multiples(self, to_conditions: Any, to_solved: Any, nonzero: list[Element]) -> str:
        """Check that the matrices which turn the record's rows into SymPy's are valid at every allowed eigenvalue."""
        determinant = self._functions.determinant(to_conditions.to_list())
        if not determinant:
            return _DUAL_TOO_STRONG
        divisors = [self._functions.convert(divisor) for divisor in self._by_entries.divisors]
        is_regular = self._cannot_vanish([determinant.numer, *_denominators(to_conditions)], nonzero)
        if is_regular and self._cannot_vanish(_denominators(to_solved), nonzero + divisors):
            return ""
        return "they differ at some eigenvalue"

    def _derived_rows(self) -> _Rows:
        """Write out the record's dual and its way back, without the ties between norm multipliers."""
        way_back = self._reduction.way_back
        equations = [
            *self._reduction.rows,
            *(equation for unknown, equation in way_back.items() if unknown not in self._norm_multipliers),
        ]
        entries = [entry for equation in equations for entry in self._entries(equation.row)]
        return self._dense(linear_rows(entries, self._unknowns))

    def _condition_rows(self) -> _Rows:
        """Write out SymPy's KKT conditions, and the definitions of named coefficients."""
        gradients, definitions = self._by_entries.gradients, self._by_entries.definitions
        conditions = [
            gradients[unknown] if unknown in gradients else unknown - definitions[unknown] for unknown in self._unknowns
        ]
        return self._dense(linear_rows(conditions, self._unknowns))

    def _solved_rows(self) -> _Rows:
        """Write out SymPy's dual, and its values of the eliminated entries."""
        way_back = [{**value, unknown: -1} for unknown, value in self._by_entries.values.items()]
        return self._dense([*self._by_entries.dual.values(), *way_back])

    def _dense(self, rows: Iterable[LinearRow]) -> _Rows:
        """Write each row as a list of field elements: one for each unknown, and then the constant."""
        columns = (*self._unknowns, CONSTANT)
        return [[self._functions.convert(row.get(column, 0)) for column in columns] for row in rows]

    def _matrix(self, rows: _Rows) -> Any:
        """Make SymPy's sparse matrix of the rows, over the rational functions of the eigenvalues."""
        shape = len(rows), len(rows[0])
        return DomainMatrix(rows, shape, self._functions.field.to_domain()).to_sparse()

    def _cannot_vanish(self, polynomials: list[Element], nonzero: list[Element]) -> bool:
        """Tell whether no polynomial in the eigenvalues can be zero, given that the values in `nonzero` are not.

        Each irreducible factor must have one sign, or divide the numerator or the denominator of such a value.
        """
        factors = set()
        for polynomial in set(polynomials):
            if not polynomial.is_ground:
                _, powers = polynomial.factor_list()
                factors |= {factor for factor, _ in powers}
        multiples = [part for element in nonzero for part in (element.numer, element.denom)]
        return all(
            self._has_one_sign(factor) or any(not multiple % factor for multiple in multiples) for factor in factors
        )

    def _has_one_sign(self, polynomial: Element) -> bool:
        """Tell whether a polynomial in the eigenvalues is plainly positive, or plainly negative.

        It is so if no two terms can differ in sign, and some term holds only eigenvalues that are assumed positive.
        """
        positive = self._record.scope.assumed.positive
        unsigned = [n for n, letter in enumerate(self._eigenvalues.values()) if letter not in positive]
        # For each term, its powers of the eigenvalues that may be negative or zero.
        term_powers = [[monomial[n] for n in unsigned] for monomial in polynomial]
        has_only_even_powers = all(power % 2 == 0 for powers in term_powers for power in powers)
        has_nonzero_term = any(not any(powers) for powers in term_powers)
        coefficient_signs = {coefficient > 0 for coefficient in polynomial.values()}
        return has_only_even_powers and has_nonzero_term and len(coefficient_signs) == 1

    def _compare_normalisations(self) -> str:
        """Check that each normalisation is a multiple of its constraint, with the eliminated variables put in."""
        solved = by_entry_symbol(self._values, self._eliminated_values())
        for multiplier, normalisation in zip(self._norm_multipliers, self._reduction.normalisations, strict=True):
            symbols = self._values[multiplier.name].flat
            for symbol, derived in zip(symbols, self._entries(normalisation.row), strict=True):
                constraint = self._by_entries.gradients[symbol].xreplace(solved)
                if not self._are_proportional(derived, constraint):
                    return f"the normalisation is not the constraint of {multiplier.name}"
        return ""

    def _eliminated_values(self) -> dict[Key, Matrix]:
        """Compute the variables that the record substituted for, from the last to the first."""
        values: dict[Key, Matrix] = {}
        for substitution in reversed(self._stationarity.substitutions):
            [variable] = substitution.left.letters()
            entries = self._entries(substitution.right, values)
            values[variable.name] = np.array(entries, dtype=object).reshape(self._values[variable.name].shape)
        return values

    def _are_proportional(self, f: Expr, g: Expr) -> bool:
        """Tell whether two functions of the unknowns have the same nonzero ratio at two random points."""
        f1, g1 = self._at_random_point([f, g], seed=1)
        f2, g2 = self._at_random_point([f, g], seed=2)
        return bool(f1 * g2 == g1 * f2) and bool(f1) == bool(g1)


def _denominators(matrix: Any) -> list[Element]:
    return [entry.denom for entry in matrix.to_dok().values()]
