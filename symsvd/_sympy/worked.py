"""A derivation worked through on small inputs, in exact arithmetic."""

from __future__ import annotations

from collections.abc import Collection
from dataclasses import dataclass, field
from fractions import Fraction
from typing import Any

import numpy as np
import sympy

from symsvd._budget import Budget, OutOfSteps
from symsvd._checker.algebra import Kind, Letter, Poly, number
from symsvd._checker.spaces import ONE, Key, Space
from symsvd._errors import SymsvdError
from symsvd._model.polynomials import reciprocal
from symsvd._model.symbols import KNOWN_ROLES, NEW_SPACE, UNKNOWN_ROLES, Role
from symsvd._printing.checked_printer import Raising
from symsvd._record import DualKind, Record
from symsvd._search.counterexamples import numbers
from symsvd._search.counterexamples.evaluation import Evaluation
from symsvd._search.counterexamples.matrices import Matrix, each, echelon
from symsvd._search.counterexamples.numbers import Real, Undefined
from symsvd._syntax.printer import text
from symsvd._syntax.tree import Name, Node, Relation

_MOST_UNKNOWNS = 12
_STEPS = 5_000_000


@dataclass
class StationaryPoint:
    """A stationary point, the objective there, and the Hessian's positive, zero and negative directions."""

    values: dict[str, Matrix]
    objective: Real
    inertia: tuple[int, int, int]


@dataclass
class Worked:
    inputs: dict[str, Matrix]
    defined: dict[str, Matrix]
    equations: list[Relation]
    determinant: Node | None = None
    # The real eigenvalues that square roots can write, each with its multiplicity; and how many others there are.
    spectrum: list[tuple[Real, int]] = field(default_factory=list)
    other_roots: int = 0
    null_vectors: list[dict[str, Matrix]] = field(default_factory=list)
    points: list[StationaryPoint] = field(default_factory=list)


def work(record: Record, known: dict[str, Any]) -> Worked:
    try:
        return _Working(record, known).result()
    except (Undefined, OutOfSteps):
        raise SymsvdError("for this input a value does not exist, or is too involved for exact arithmetic") from None


class _Working:
    def __init__(self, record: Record, known: dict[str, Any]) -> None:
        if not (record.stationarity and record.stationarity.solvable):
            raise SymsvdError("symsvd derives no dual for this problem, so it has none to work through")
        if record.scope.families:
            raise SymsvdError("exact working takes a problem without families: write out its members")
        if record.problem.inequalities:
            raise SymsvdError("exact working takes a problem without inequalities: for small ones, use --sizes")
        self._problem = record.problem
        self._scope = record.scope
        self._dual = record.stationarity.reduction
        # An author's own may be a negative multiple of the objective, which would turn a minimum into a maximum.
        scale = record.problem.lagrangian.scale if record.problem.lagrangian else number(1)
        self._lagrangian = record.stationarity.lagrangian * reciprocal(scale)
        self._is_svd = record.stationarity.dual.kind is DualKind.SVD
        self._spectral = record.scope.folding.spectral
        self._raising = Raising(record.scope)
        self._budget = Budget(_STEPS)
        if self._spectral and not self._spectral.letter.is_scalar:
            raise SymsvdError("exact working takes a scalar eigenvalue")
        self._sizes: dict[Space, int] = {}
        solved_for = self._spectral.parameter if self._spectral else None
        wanted = {x.name: x for x in self._scope.letters(*KNOWN_ROLES) if x != solved_for and x.rows != NEW_SPACE}
        if set(known) != set(wanted):
            raise SymsvdError(f"exact working takes a value for each of {', '.join(wanted)}, and no other")
        self._inputs = {name: self._exact(x, known[name]) for name, x in wanted.items()}
        if missing := [size for size in self._scope.sizes if size not in self._sizes]:
            raise SymsvdError(f"no input fixes the size {missing[0]}")
        for name, matrix in self._inputs.items():
            shape = self._scope.symbols[name].stack.shape
            if matrix.shape != tuple(space.dimension(self._sizes) for space in shape):
                raise SymsvdError(
                    f"{name} has the wrong shape for R^({shape[0].written} x {shape[1].written}): {matrix.shape}"
                )

    def _exact(self, x: Letter, value: Any) -> Matrix:
        shape = self._scope.by_letter[x].stack.shape
        try:
            array = np.array(value, dtype=object)
            array = np.diag(array) if array.ndim == 1 and x.is_diagonal and shape[1] != ONE else array
            matrix = each(
                lambda entry: Fraction(str(entry)),
                array.reshape(-1, 1) if array.ndim < 2 or (shape[1] == ONE and len(array) == 1) else array,
            )
        except (ValueError, TypeError, ZeroDivisionError):
            raise SymsvdError(f"{x.name} must be a number, or a list or table of numbers") from None
        for space, size in zip(shape, matrix.shape, strict=True):
            if space in self._scope.sizes:
                self._sizes.setdefault(space, size)
        if (x.kind is Kind.SYMMETRIC and not np.array_equal(matrix, matrix.T)) or (
            x.is_diagonal and shape[1] != ONE and not np.array_equal(matrix, np.diag(matrix.diagonal()))
        ):
            raise SymsvdError(f"{x.name} must be {x.kind}")
        return matrix

    def _at(self, values: dict[str, Matrix]) -> Evaluation:
        by_key: dict[Key, Matrix] = dict((self._inputs | values).items())
        return Evaluation(self._problem, self._scope, self._sizes, by_key, self._budget)

    def _value(self, poly: Poly, values: dict[str, Matrix]) -> Matrix:
        point = self._at(values)
        zero = np.zeros((point.dimension(poly.rows), point.dimension(poly.cols)), dtype=int)
        return each(numbers.tidy, point.value(self._raising.matrix(poly), {}) + zero)

    def _symbols(self, letters: list[Letter], kind: Any = sympy.Symbol) -> dict[str, Matrix]:
        def entries(x: Letter) -> Matrix:
            rows, cols = (self._at({}).dimension(space) for space in (x.rows, x.cols))
            names = [
                [x.name + (f"_{r + 1}" if rows > 1 else "") + (f"_{c + 1}" if cols > 1 else "") for c in range(cols)]
                for r in range(rows)
            ]
            return each(kind, np.array(names, dtype=object))

        return {x.name: entries(x) for x in letters}

    def _is_known(self, node: Node, also: Collection[str] = ()) -> bool:
        others = {x.name for x in self._scope.letters(*KNOWN_ROLES, *UNKNOWN_ROLES)} - {*self._inputs, *also}
        return not self._scope.mentioned([node]) & others

    def _broken(self, values: dict[str, Matrix]) -> Relation | None:
        """An assumption that the inputs and these values are enough to break."""
        assumed = (*self._problem.assumptions, *(own.relation for own in self._dual.conditions))
        return next((own for own in assumed if self._is_known(own, values) and not self._at(values).holds(own)), None)

    def result(self) -> Worked:
        dual, start = self._dual, self._at({})
        unknowns = self._symbols(list(dual.unknowns))
        flat = [entry for value in unknowns.values() for entry in value.flat]
        if twice := [entry for entry in flat if flat.count(entry) > 1]:
            raise SymsvdError(f"{twice[0]} is the name of an unknown, and of an entry of another: rename one")
        if len(flat) > _MOST_UNKNOWNS:
            raise SymsvdError(
                f"the dual has {len(flat)} unknowns here, past the limit of {_MOST_UNKNOWNS} for exact working"
            )
        if broken := self._broken({}):
            raise SymsvdError(f"the input breaks the assumption {text(broken)}")
        names = [
            s.name
            for s in self._scope.symbols.values()
            if s.definition and not s.is_new and self._is_known(Name(s.name))
        ]
        symbols = unknowns | self._symbols([self._spectral.letter] if self._spectral else [])
        sides = [
            pair
            for e in dual.rows
            for pair in zip(self._value(e.left, symbols).flat, self._value(e.right, symbols).flat, strict=True)
        ]
        equations = [Relation(numbers.as_tree(left), numbers.as_tree(right)) for left, right in sides]
        result = Worked(self._inputs, {name: start.stack(Name(name), {}) for name in names}, equations)
        system, right = sympy.linear_eq_to_matrix([sympy.sympify(a - b, strict=True) for a, b in sides], flat)
        if self._spectral:
            self._solve_eigenproblem(result, system, symbols[self._spectral.letter.name][0, 0], unknowns)
            return result
        rows, pivots = echelon(each(numbers.tidy, np.array(system.row_join(right), dtype=object)))
        if pivots != list(range(len(flat))):
            raise SymsvdError("the system is singular for this input")
        result.points.append(self._point(_split(rows[:, -1], unknowns)))
        return result

    def _solve_eigenproblem(self, result: Worked, system: Any, eigenvalue: Any, unknowns: dict[str, Matrix]) -> None:
        assert self._spectral
        determinant = sympy.Poly(system.det(method="berkowitz"), eigenvalue)
        if determinant.is_zero or not all(c.is_Rational for c in determinant.coeffs()):
            raise SymsvdError("for this input the determinant is zero for every eigenvalue, or is not rational")
        result.determinant = numbers.as_tree(determinant.monic().as_expr())
        roots = sympy.roots(determinant, cubics=False, quartics=False, quintics=False)
        usable = {
            r: n for r, n in roots.items() if r.is_real and all(p.exp.q in (1, 2, 4, 8) for p in r.atoms(sympy.Pow))
        }
        result.spectrum = [(numbers.tidy(r), usable[r]) for r in sorted(usable, key=float, reverse=True)]
        result.other_roots = determinant.degree() - sum(usable.values())
        for root, _ in result.spectrum:
            vectors = [
                _split(v, unknowns)
                for v in _null_space(each(numbers.tidy, np.array(system.subs(eigenvalue, root), dtype=object)))
            ]
            points = self._points_at(root, vectors) if numbers.sign(root) > 0 or not self._is_svd else []
            result.points += points
            if root == 0 and not points:
                result.null_vectors = vectors

    def _points_at(self, root: Real, vectors: list[dict[str, Matrix]]) -> list[StationaryPoint]:
        assert self._spectral
        values = {self._spectral.letter.name: np.array([[root]], dtype=object)}
        try:
            values[self._spectral.parameter.name] = self._value(self._spectral.parameter_value, values)
            normalised = [] if self._broken(values) else [self._normalised(own, values) for own in vectors]
            return [self._point(values | own) for own in normalised if own]
        except Undefined:
            # The parameter or the way back may divide by the eigenvalue.
            if root != 0:
                raise
            return []

    def _normalised(self, vector: dict[str, Matrix], values: dict[str, Matrix]) -> dict[str, Matrix]:
        """Nothing, if no multiple of it meets the norm constraint."""
        first = next(own for own in vector.values() if any(map(numbers.sign, own.flat)))
        length, level = (first * first).sum(), Fraction(1)
        for norm in self._dual.normalisations[:1]:
            length, level = (self._value(side, values | vector)[0, 0] for side in (norm.left, norm.right))
        if numbers.sign(length) * numbers.sign(level) <= 0:
            return {}
        scale = numbers.root(level * numbers.reciprocal(length)) * next(filter(None, map(numbers.sign, first.flat)))
        return {name: each(numbers.tidy, own * scale) for name, own in vector.items()}

    def _point(self, values: dict[str, Matrix]) -> StationaryPoint:
        assert self._problem.objective
        for x, equation in self._dual.way_back.items():
            values[x.name] = self._value(equation.right, values)
        objective = self._at(values).value(self._problem.objective.expression, {})[0, 0]
        return StationaryPoint(
            values, 0 if not numbers.sign(objective) else numbers.tidy(objective), self._inertia(values)
        )

    def _inertia(self, values: dict[str, Matrix]) -> tuple[int, int, int]:
        """Of the Lagrangian's Hessian, in the directions that keep the constraints."""
        # An entry of w must not be taken for a variable called w_1.
        variables = self._symbols(self._scope.letters(Role.VARIABLE), sympy.Dummy)
        flat = [entry for value in variables.values() for entry in value.flat]
        place = dict(zip(flat, (entry for name in variables for entry in values[name].flat), strict=True))
        lagrangian = sympy.expand(self._value(self._lagrangian, values | variables)[0, 0])
        gaps = [entry for c in self._problem.constraints for entry in self._value(c.gap, values | variables).flat]
        slopes = [[sympy.diff(gap, entry).subs(place) for entry in flat] for gap in gaps or [sympy.S.Zero]]
        tangents = np.array(_null_space(each(numbers.tidy, np.array(slopes, dtype=object))), dtype=object).reshape(
            -1, len(flat)
        )
        hessian = each(numbers.tidy, np.array(sympy.hessian(lagrangian, flat), dtype=object))
        return _signature(tangents @ hessian @ tangents.T)


def _split(vector: Any, unknowns: dict[str, Matrix]) -> dict[str, Matrix]:
    entries = iter(vector)
    return {name: each(lambda _: next(entries), own) for name, own in unknowns.items()}


def _null_space(matrix: Matrix) -> list[list[Real]]:
    rows, pivots = echelon(matrix)
    columns = range(matrix.shape[1])
    return [
        [-rows[pivots.index(c), free] if c in pivots else Fraction(c == free) for c in columns]
        for free in columns
        if free not in pivots
    ]


def _signature(form: Matrix) -> tuple[int, int, int]:
    """By Sylvester's law: symmetric elimination keeps the numbers of positive, zero and negative eigenvalues."""
    signs, size = [], len(form)
    while nonzero := [(r, c) for r, c in np.ndindex(form.shape) if numbers.sign(form[r, c])]:
        r, c = min(nonzero, key=lambda place: place[0] != place[1])
        direction = form[:, [r]] + (form[:, [c]] if r != c else 0)
        pivot = direction[r, 0] + (direction[c, 0] if r != c else 0)
        signs.append(numbers.sign(pivot))
        form = each(numbers.tidy, form - direction @ direction.T * numbers.reciprocal(pivot))
    return signs.count(1), size - len(signs), signs.count(-1)
