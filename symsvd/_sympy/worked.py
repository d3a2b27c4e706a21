"""Works a derivation through on a user's small inputs, in exact arithmetic.

It writes the dual out, solves it, recovers each stationary point, and finds what kind of point that is.
"""

from __future__ import annotations

from collections.abc import Callable, Collection, Iterable
from dataclasses import dataclass, field
from fractions import Fraction
from typing import Any

import numpy as np
import sympy

from symsvd._budget import Budget, OutOfSteps
from symsvd._checker.algebra import Poly, number
from symsvd._checker.letters import Letter
from symsvd._checker.spaces import Key
from symsvd._errors import SymsvdError
from symsvd._model.functions.base import Expr
from symsvd._model.polynomials import reciprocal
from symsvd._model.symbols import KNOWN_ROLES, UNKNOWN_ROLES, Role
from symsvd._printing.checked_printer import CheckedPrinter
from symsvd._record import DualKind, Record
from symsvd._search.counterexamples import numbers
from symsvd._search.counterexamples.evaluation import Evaluation
from symsvd._search.counterexamples.matrices import Matrix, each, echelon, is_zero, tidied
from symsvd._search.counterexamples.numbers import Real, Undefined
from symsvd._search.counterexamples.to_tree import as_tree
from symsvd._sympy.exact_inputs import read_inputs
from symsvd._sympy.inertia import Inertia, inertia_of, null_space
from symsvd._syntax.printer import text
from symsvd._syntax.tree import Name, Node, Relation

_MOST_UNKNOWNS = 12
_STEPS = 5_000_000
# The denominators of the exponents that up to three nested square roots give.
_SQUARE_ROOT_DEGREES = (1, 2, 4, 8)

# A stack for each of some names.
_Values = dict[str, Matrix]


@dataclass
class StationaryPoint:
    """A stationary point, the objective there, and the inertia of the Lagrangian's Hessian along the constraints."""

    values: _Values
    objective: Real
    inertia: Inertia


@dataclass
class Worked:
    """A worked example: the inputs, the dual in their numbers, and its solutions."""

    inputs: _Values
    # The defined names, such as kernels, that the inputs fix.
    defined: _Values
    equations: list[Relation]
    # Of an eigenproblem, the characteristic polynomial.
    determinant: Node | None = None
    # The real eigenvalues that square roots can write, each with its multiplicity; and how many others there are.
    spectrum: list[tuple[Real, int]] = field(default_factory=list)
    other_roots: int = 0
    # The eigenvectors for the eigenvalue 0, if they give no stationary point.
    null_vectors: list[_Values] = field(default_factory=list)
    points: list[StationaryPoint] = field(default_factory=list)


def work_exactly(record: Record, known: dict[str, Any]) -> Worked:
    """Solve the problem exactly, for a number, a list or a table for each known name."""
    _refuse_unsupported(record)
    try:
        return _ExactSolver(record, known).solve()
    except (Undefined, OutOfSteps):
        raise SymsvdError("for this input a value does not exist, or is too involved for exact arithmetic") from None


def _refuse_unsupported(record: Record) -> None:
    if not (record.stationarity and record.stationarity.solvable_dual):
        raise SymsvdError("symsvd derives no dual for this problem, so it has none to work through")
    if record.scope.families:
        raise SymsvdError("exact working takes a problem without families: write out its members")
    if record.problem.inequalities:
        raise SymsvdError("exact working takes a problem without inequalities: for small ones, use --sizes")
    eigenvalue = record.scope.folding.spectral
    if eigenvalue and not eigenvalue.letter.is_scalar:
        raise SymsvdError("exact working takes a scalar eigenvalue")


class _ExactSolver:
    """The dual of one record, at one set of exact inputs."""

    def __init__(self, record: Record, known: dict[str, Any]) -> None:
        assert record.stationarity
        self._problem = record.problem
        self._scope = record.scope
        self._reduction = record.stationarity.reduction
        # An author's Lagrangian may hold a negative multiple of the objective, which would make a minimum a maximum.
        scale = record.problem.lagrangian.scale if record.problem.lagrangian else number(1)
        self._lagrangian = record.stationarity.lagrangian * reciprocal(scale)
        self._is_svd = record.stationarity.dual.kind is DualKind.SVD
        # The eigenvalue's letter and the parameter that it stands for. It is None unless the dual is an eigenproblem.
        self._eigenvalue = record.scope.folding.spectral
        self._checked_printer = CheckedPrinter(record.scope)
        self._budget = Budget(_STEPS)
        self._inputs, self._sizes = read_inputs(record.scope, known)

    def solve(self) -> Worked:
        """Write the dual out in the inputs' numbers, solve it, and recover the stationary points."""
        unknowns = self._symbols(self._reduction.unknowns)
        entries = _all_entries(unknowns)
        _check_unknowns(entries)
        if broken := self._broken_assumption({}):
            raise SymsvdError(f"the input breaks the assumption {text(broken)}")
        symbols = unknowns | self._symbols([self._eigenvalue.letter] if self._eigenvalue else [])
        sides: list[tuple[Real, Real]] = []
        for row in self._reduction.rows:
            sides += zip(self._value(row.left, symbols).flat, self._value(row.right, symbols).flat, strict=True)
        equations = [Relation(as_tree(left), as_tree(right)) for left, right in sides]
        worked = Worked(self._inputs, self._defined_values(), equations)

        differences = [sympy.sympify(left - right, strict=True) for left, right in sides]
        matrix, right_side = sympy.linear_eq_to_matrix(differences, entries)
        if self._eigenvalue:
            eigenvalue = symbols[self._eigenvalue.letter.name][0, 0]
            self._solve_eigenproblem(worked, matrix, eigenvalue, unknowns)
        else:
            solution = _solve_linear_system(matrix, right_side)
            worked.points.append(self._stationary_point(_shaped_like(unknowns, solution)))
        return worked

    def _point_with(self, values: _Values) -> Evaluation:
        """Make the point that has the inputs and these values."""
        by_key: dict[Key, Matrix] = dict((self._inputs | values).items())
        return Evaluation(self._problem, self._scope, self._sizes, by_key, self._budget)

    def _value(self, poly: Poly, values: _Values) -> Matrix:
        """Compute a polynomial from the inputs and these values."""
        point = self._point_with(values)
        # The tree of a zero matrix is the scalar 0, so zeros are added to restore the shape.
        zeros = np.zeros((point.dimension(poly.rows), point.dimension(poly.cols)), dtype=int)
        as_tree = self._checked_printer.matrix(poly)
        return tidied(point.value(as_tree, at={}) + zeros)

    def _symbols(self, letters: Iterable[Letter], make_symbol: Callable[[str], Expr] = sympy.Symbol) -> _Values:
        """Make a matrix of symbols for each letter. An axis of length 1 gets no subscript."""
        symbols = {}
        for letter in letters:
            shape = [space.dimension(self._sizes) for space in letter.shape]
            matrix = np.empty(shape, dtype=object)
            for position in np.ndindex(matrix.shape):
                subscripts = [str(n + 1) for n, length in zip(position, shape, strict=True) if length > 1]
                matrix[position] = make_symbol("_".join([letter.name, *subscripts]))
            symbols[letter.name] = matrix
        return symbols

    def _can_evaluate(self, node: Node, also_known: Collection[str] = ()) -> bool:
        """Tell whether the tree needs no value beyond the inputs and the names in `also_known`."""
        declared = {letter.name for letter in self._scope.letters(*KNOWN_ROLES, *UNKNOWN_ROLES)}
        without_value = declared - {*self._inputs, *also_known}
        return without_value.isdisjoint(self._scope.mentioned([node]))

    def _defined_values(self) -> _Values:
        """Compute each defined name that the inputs fix."""
        point = self._point_with({})
        defined = [symbol for symbol in self._scope.symbols.values() if symbol.definition and not symbol.is_new]
        names = [Name(symbol.name) for symbol in defined]
        return {name.name: point.stack(name, {}) for name in names if self._can_evaluate(name)}

    def _broken_assumption(self, values: _Values) -> Relation | None:
        """Find an assumption, or a condition of the dual, that the inputs and these values are enough to break."""
        conditions = [condition.relation for condition in self._reduction.conditions]
        for relation in (*self._problem.assumptions, *conditions):
            if self._can_evaluate(relation, values) and not self._point_with(values).holds(relation):
                return relation
        return None

    def _solve_eigenproblem(self, worked: Worked, pencil: Any, eigenvalue: Expr, unknowns: _Values) -> None:
        """Add the spectrum and the stationary points to `worked`. `pencil` is a SymPy matrix in the eigenvalue."""
        determinant = sympy.Poly(pencil.det(method="berkowitz"), eigenvalue)
        if determinant.is_zero or not all(coefficient.is_Rational for coefficient in determinant.coeffs()):
            raise SymsvdError("for this input the determinant is zero for every eigenvalue, or is not rational")
        worked.determinant = as_tree(determinant.monic().as_expr())
        worked.spectrum = _writable_roots(determinant)
        worked.other_roots = determinant.degree() - sum(multiplicity for _, multiplicity in worked.spectrum)
        for root, _ in worked.spectrum:
            basis = null_space(_exact_matrix(pencil.subs(eigenvalue, root)))
            eigenvectors = [_shaped_like(unknowns, vector) for vector in basis]
            # In an SVD, only the positive eigenvalues are singular values. The negative ones are their mirror images.
            is_wanted = numbers.sign(root) > 0 or not self._is_svd
            points = self._points_at(root, eigenvectors) if is_wanted else []
            worked.points += points
            if root == 0 and not points:
                worked.null_vectors = eigenvectors

    def _points_at(self, root: Real, eigenvectors: list[_Values]) -> list[StationaryPoint]:
        """Turn the eigenvectors of the eigenvalue `root` into stationary points, if the assumptions allow it."""
        assert self._eigenvalue
        values = {self._eigenvalue.letter.name: np.array([[root]], dtype=object)}
        try:
            values[self._eigenvalue.parameter.name] = self._value(self._eigenvalue.parameter_value, values)
            if self._broken_assumption(values):
                return []
            normalised = [self._normalised(eigenvector, values) for eigenvector in eigenvectors]
            return [self._stationary_point(values | eigenvector) for eigenvector in normalised if eigenvector]
        except Undefined:
            # The parameter or the way back may divide by the eigenvalue.
            if root != 0:
                raise
            return []

    def _normalised(self, eigenvector: _Values, eigenvalues: _Values) -> _Values | None:
        """Scale the eigenvector to meet the norm constraint, or return None if no multiple does.

        Without such a constraint, its first nonzero block gets the length 1. Its first nonzero entry is made positive.
        """
        first_block = next(block for block in eigenvector.values() if not is_zero(block))
        if self._reduction.normalisations:
            constraint = self._reduction.normalisations[0]
            squared_length = self._value(constraint.left, eigenvalues | eigenvector)[0, 0]
            level = self._value(constraint.right, eigenvalues | eigenvector)[0, 0]
        else:
            squared_length = (first_block * first_block).sum()
            level = Fraction(1)
        if numbers.sign(squared_length) * numbers.sign(level) <= 0:
            return None
        first_sign = next(sign for sign in map(numbers.sign, first_block.flat) if sign != 0)
        scale = numbers.root(level * numbers.reciprocal(squared_length)) * first_sign
        return {name: tidied(block * scale) for name, block in eigenvector.items()}

    def _stationary_point(self, dual_solution: _Values) -> StationaryPoint:
        """Complete a solution of the dual by the way back."""
        assert self._problem.objective
        values = dict(dual_solution)
        for unknown, equation in self._reduction.way_back.items():
            values[unknown.name] = self._value(equation.right, values)
        objective = self._point_with(values).value(self._problem.objective.expression, {})[0, 0]
        objective = numbers.tidy(objective) if numbers.sign(objective) != 0 else 0
        return StationaryPoint(values, objective, self._inertia(values))

    def _inertia(self, values: _Values) -> Inertia:
        """Find the inertia of the Lagrangian's Hessian, in the directions that keep the constraints."""
        # Dummies keep an entry of w from being taken for a variable called w_1.
        variables = self._symbols(self._scope.letters(Role.VARIABLE), sympy.Dummy)
        entries = _all_entries(variables)
        at_point = dict(zip(entries, _all_entries({name: values[name] for name in variables}), strict=True))
        symbolic = values | variables
        lagrangian = sympy.expand(self._value(self._lagrangian, symbolic)[0, 0])
        # A constraint's gap is its left side minus its right side.
        gaps = [gap for constraint in self._problem.constraints for gap in self._value(constraint.gap, symbolic).flat]
        # Without constraints, one row of zeros leaves every direction free.
        jacobian = [[sympy.diff(gap, entry).subs(at_point) for entry in entries] for gap in gaps or [sympy.S.Zero]]
        tangents = np.array(null_space(_exact_matrix(jacobian)), dtype=object).reshape(-1, len(entries))
        hessian = _exact_matrix(sympy.hessian(lagrangian, entries))
        return inertia_of(tangents @ hessian @ tangents.T)


def _check_unknowns(entries: list[Expr]) -> None:
    """Raise an error if two entries of the dual's unknowns have one name, or if there are too many."""
    if repeated := [entry for entry in entries if entries.count(entry) > 1]:
        raise SymsvdError(f"{repeated[0]} is the name of an unknown, and of an entry of another: rename one")
    if len(entries) > _MOST_UNKNOWNS:
        raise SymsvdError(
            f"the dual has {len(entries)} unknowns here, past the limit of {_MOST_UNKNOWNS} for exact working"
        )


def _solve_linear_system(matrix: Any, right_side: Any) -> Matrix:
    """Solve `matrix x = right_side` exactly. Raise an error unless there is exactly one solution."""
    rows, pivots = echelon(_exact_matrix(matrix.row_join(right_side)))
    if pivots != list(range(matrix.cols)):
        raise SymsvdError("the system is singular for this input")
    return rows[:, -1]


def _writable_roots(polynomial: Any) -> list[tuple[Real, int]]:
    """List the polynomial's real zeros that square roots can write, each with its multiplicity, largest first."""
    multiplicities = sympy.roots(polynomial, cubics=False, quartics=False, quintics=False)
    writable = [
        root
        for root in multiplicities
        if root.is_real and all(power.exp.q in _SQUARE_ROOT_DEGREES for power in root.atoms(sympy.Pow))
    ]
    return [(numbers.tidy(root), multiplicities[root]) for root in sorted(writable, key=float, reverse=True)]


def _exact_matrix(rows: Any) -> Matrix:
    """Convert a SymPy matrix, or a list of rows, to an array of exact numbers."""
    return tidied(np.array(rows, dtype=object))


def _all_entries(values: _Values) -> list[Real]:
    return [entry for matrix in values.values() for entry in matrix.flat]


def _shaped_like(unknowns: _Values, vector: Iterable[Real]) -> _Values:
    """Cut one long vector into matrices with the shapes of the unknowns."""
    entries = iter(vector)
    return {name: each(lambda _: next(entries), matrix) for name, matrix in unknowns.items()}
