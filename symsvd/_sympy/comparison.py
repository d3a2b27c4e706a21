"""Compares the derivation entry by entry with the one for all sizes.

The known values are put at an exact point that meets the assumptions, and the eigenvalue stays a symbol. Each
system is then a matrix over the rational functions of the eigenvalue, and the two must be each other's multiples by a
matrix that has no pole and no zero but where a listed condition fails.
"""

from __future__ import annotations

import random
from collections.abc import Iterable, Iterator, Mapping
from contextlib import suppress
from fractions import Fraction
from math import comb
from typing import Any

import numpy as np
import sympy
from sympy.polys.matrices import DomainMatrix

from symsvd import _limits
from symsvd._budget import Budget, OutOfSteps
from symsvd._checker.algebra import Letter, Poly, scalars
from symsvd._checker.definitions import closure
from symsvd._checker.spaces import ONE, Key, Space
from symsvd._errors import Disagreement, SymsvdError
from symsvd._model import polynomials as polys
from symsvd._model.functions.base import Expr
from symsvd._model.functions.entries import indices_of
from symsvd._model.indices import Indices
from symsvd._model.symbols import KNOWN_ROLES, NEW_SPACE, UNKNOWN_ROLES, Role
from symsvd._record import Record
from symsvd._search.counterexamples.evaluation import Evaluation
from symsvd._search.counterexamples.examples import Guesses, Layout, Sizes
from symsvd._search.counterexamples.matrices import Matrix
from symsvd._search.counterexamples.numbers import Undefined
from symsvd._search.proofs.field import Element
from symsvd._sympy.by_entries import CONSTANT, ByEntries, Unsolvable, by_entries, linear_rows, poly_value
from symsvd._sympy.checks import Comparison
from symsvd._sympy.program_entries import ProgramEntries, program_entries, programs_differ
from symsvd._sympy.rational import Fractions, Inexact, Symbolic

_STEPS = 400_000
_ATTEMPTS = 60
_GENERIC = Guesses(values=(-7, -5, -4, -3, -2, 2, 3, 4, 5, 6, 7), positive=(1, 4, 9, 16, 25))
_SIMPLE = Guesses(values=(0, 1, -1, 1, 2, Fraction(3, 5), Fraction(4, 5)), positive=(1, 4, 9))


def compared_at(record: Record, wanted: Mapping[str, int]) -> tuple[ByEntries | ProgramEntries, Comparison]:
    """With a symbol for every entry."""
    sizes = _checked_sizes(record, wanted)
    try:
        found = _derived(record, sizes, {}, Symbolic(Budget(_STEPS)))
    except OutOfSteps:
        raise SymsvdError("at these sizes the formulas pass the limit on expansion: take smaller ones") from None
    except (Undefined, Unsolvable) as error:
        raise SymsvdError(str(error) or "at these sizes an inverse does not exist: take others") from None
    comparison = _compared(record, sizes, found)
    if comparison.disagreement:
        raise Disagreement(
            f"the derivation entry by entry disagrees with the one for all sizes: {comparison.disagreement}"
        )
    return found, comparison


def compared_at_small_sizes(record: Record) -> Comparison:
    """With exact numbers for the known values, which is much faster and compares the same."""
    scope, first = record.scope, None
    if reason := _obstacle(record):
        return Comparison({}, skipped=reason)
    counts = [size for size in _used_sizes(record) if scope.indices_on(size)]
    smallest = {size: scope.sizes[size] + 1 for size in _used_sizes(record)}
    for sizes in (
        smallest | dict.fromkeys(counts[:1], 3),
        smallest,
        smallest | dict.fromkeys(smallest.keys() - counts, 3),
    ):
        if _is_within(record, sizes, _limits.COMPARED_UNKNOWNS):
            comparison = _compared(record, sizes, None)
            if not comparison.skipped:
                return comparison
            first = first or comparison
    return first or Comparison(
        {}, skipped=f"even at sizes of 2 it passes the limit of {_limits.COMPARED_UNKNOWNS} unknowns"
    )


def _obstacle(record: Record) -> str:
    if record.stationarity and record.stationarity.basis:
        return "that route makes no choice of basis"
    return record.problem.obstacle or ("that route takes no families" if record.scope.families else "")


def _derived(
    record: Record, sizes: Sizes, known: dict[Key, Matrix], arithmetic: Symbolic
) -> ByEntries | ProgramEntries:
    return (program_entries if record.problem.inequalities else by_entries)(record, sizes, known, arithmetic)


def _used_sizes(record: Record) -> list[Space]:
    """Those that a declared value has, or that the problem sums over."""
    scope, problem = record.scope, record.problem
    trees = [*(c.relation for c in problem.constraints), *problem.assumptions]
    used = scope.mentioned([*trees, problem.objective.expression] if problem.objective else [])
    used |= {size for x in scope.letters(*KNOWN_ROLES, *UNKNOWN_ROLES) for space in x.shape for size in space.symbols}
    return [size for size in scope.sizes if size in used]


def _is_within(record: Record, sizes: Sizes, most_unknowns: int) -> bool:
    def count(*roles: Role) -> int:
        shapes = (record.scope.by_letter[x].stack.shape for x in record.scope.letters(*roles) if x.rows != NEW_SPACE)
        return sum(rows.dimension(sizes) * cols.dimension(sizes) for rows, cols in shapes)

    is_small = max(sizes.values(), default=0) <= most_unknowns
    return is_small and count(*UNKNOWN_ROLES) <= most_unknowns and count(*KNOWN_ROLES) <= _limits.WRITTEN_KNOWNS


def _checked_sizes(record: Record, wanted: Mapping[str, int]) -> Sizes:
    if record.stationarity is None:
        raise SymsvdError("the file has no objective, so there is nothing to derive entry by entry")
    if reason := _obstacle(record):
        raise SymsvdError(f"there is no derivation entry by entry: {reason}")
    names = [size.written for size in _used_sizes(record)]
    least = {size.written: number for size, number in record.scope.sizes.items()}
    if stray := [name for name in wanted if name not in least]:
        raise SymsvdError(f"{stray[0]} is no size of the problem, which has {', '.join(names) or 'none'}")
    if missing := [name for name in names if name not in wanted]:
        raise SymsvdError(f"every size needs a value, and {missing[0]} has none: the problem has {', '.join(names)}")
    if wrong := [name for name in names if not isinstance(wanted[name], int | np.integer) or wanted[name] < 1]:
        raise SymsvdError(f"the size {wrong[0]} must be a whole number from 1 up")
    if small := [name for name in names if wanted[name] < least[name]]:
        raise SymsvdError(f"the size {small[0]} must be at least {least[small[0]]}")
    sizes = {size: int(wanted[size.written]) for size in _used_sizes(record)}
    if not _is_within(record, sizes, _limits.WRITTEN_UNKNOWNS):
        limits = f"{_limits.WRITTEN_UNKNOWNS} unknown and {_limits.WRITTEN_KNOWNS} known entries"
        raise SymsvdError(f"these sizes pass the limit of {limits}")
    return sizes


def _compared(record: Record, sizes: Sizes, symbolic: ByEntries | ProgramEntries | None) -> Comparison:
    reason = "no exact values were found that meet the assumptions"
    try:
        for known in _exact_points(record, sizes):
            arithmetic = Symbolic(Budget(_STEPS))
            with suppress(Undefined, ZeroDivisionError):
                found = symbolic or _derived(record, sizes, known, arithmetic)
                if isinstance(found, ProgramEntries):
                    disagreement = programs_differ(record, found, known, arithmetic)
                else:
                    disagreement = _Meeting(record, found, known, arithmetic).disagreement()
                if disagreement and not arithmetic.is_exact:
                    raise Inexact
                return Comparison(sizes, disagreement)
    except Unsolvable as error:
        reason = str(error)
    except Inexact:
        reason = "its values are not rational"
    except OutOfSteps:
        reason = "the formulas pass the limit on expansion"
    return Comparison(sizes, skipped=reason)


def _eigenvalues(record: Record) -> list[Letter]:
    spectral = record.scope.folding.spectral
    return list(dict.fromkeys([*record.problem.norm_multipliers, *([spectral.parameter] if spectral else [])]))


def _exact_points(record: Record, sizes: Sizes) -> Iterator[dict[Key, Matrix]]:
    problem, scope, chance, budget = record.problem, record.scope.child(), random.Random(0), Budget(_STEPS)
    letters, free = [x for x in scope.letters(*KNOWN_ROLES) if x.rows != NEW_SPACE], _eigenvalues(record)
    sides = [Indices(scope).stacked_sides(own) or (own.left, own.right) for own in problem.hypotheses]
    equations = [scalars(polys.denominators(left - right)) * (left - right) for left, right in sides]
    if set(free) & set(closure(x for poly in equations for x in poly.letters())):
        return
    # A definition such as 1/norm(w) assumes something of a solution, which the known values do not decide.
    unknowns = scope.names_with_role(*UNKNOWN_ROLES)
    assumptions = [own for own in problem.assumptions if not unknowns & scope.mentioned([own])]
    for attempt in range(_ATTEMPTS):
        with suppress(Undefined):
            layout = Layout(problem, scope, letters, equations, sizes, budget)
            values = layout.solve(chance.sample(letters, len(letters)), _GENERIC if attempt < 6 else _SIMPLE, chance)
            if all(map(Evaluation(problem, scope, sizes, values, budget).holds, assumptions)):
                yield {x.name: values[x.name] for x in letters if x not in free}


class _Meeting:
    """Both routes at one point."""

    def __init__(self, record: Record, found: ByEntries, known: dict[Key, Matrix], arithmetic: Symbolic) -> None:
        assert record.stationarity
        self._record, self._stationarity, self._found, self._arithmetic = record, record.stationarity, found, arithmetic
        self._reduction, self._norms = record.stationarity.reduction, record.problem.norm_multipliers
        self._values = {**found.symbols, **known}
        self._numbers = {
            z: n for name in known for z, n in zip(found.symbols[name].flat, known[name].flat, strict=True)
        }
        tied = [x for x in self._norms if x in self._reduction.way_back]
        self._numbers |= {
            found.symbols[x.name].item(): self._entries(self._reduction.way_back[x].right)[0] for x in tied
        }
        free = [x for x in _eigenvalues(record) if x not in tied]
        self._eigenvalues = {z: x for x in free for z in found.symbols[x.name].flat if z != 0}
        self._fractions = Fractions(list(self._eigenvalues), arithmetic.budget, self._number)
        self._unknowns = [
            z for z in (*found.gradients, *found.definitions) if z not in (*self._eigenvalues, *self._numbers)
        ]

    def _number(self, part: Expr) -> Expr:
        if part.is_Symbol:
            return self._numbers[part]
        value = self._arithmetic.rounded(part.func(*(self._fractions.of(own).as_expr() for own in part.args)))
        if not value.is_Rational:
            raise Inexact
        return value

    def _entries(self, poly: Poly, values: Mapping[Key, Matrix] | None = None) -> list[Expr]:
        record, sizes = self._record, self._found.sizes
        point = Evaluation(record.problem, record.scope, sizes, {**self._values, **(values or {})}, Budget(0))
        return list(map(sympy.S, poly_value(poly, point, self._arithmetic).flat))

    def disagreement(self) -> str:
        allowed = self._allowed()
        for x, condition in self._stationarity.kkt.items():
            guess = self._guess(0)
            own = [self._at(guess, entry) for entry in self._entries(condition.row)]
            other = [self._at(guess, self._found.gradients[z]) for z in self._found.symbols[x.name].flat]
            if own not in (other, [-entry for entry in other]):
                return f"the condition for {x.name} is not the derivative of the Lagrangian"
        return (self._duals_differ(allowed) or self._norms_differ()) if self._reduction.rows else ""

    def _guess(self, seed: int) -> dict[Expr, Expr]:
        chance = random.Random(seed)
        return {z: sympy.Integer(chance.randint(1, 10**6)) for z in self._unknowns}

    def _at(self, guess: dict[Expr, Expr], value: Expr) -> Element:
        return self._fractions.of(value.xreplace(guess))

    def _allowed(self) -> list[Element]:
        """What the assumptions and the dual's conditions keep from being zero."""
        scope = self._record.scope
        polynomials = [*scope.assumed.nonzero, *(own.left - own.right for own in self._reduction.conditions)]
        found = []
        for poly in (*polynomials, *(x.arguments[0] for x in sorted(scope.signs.inverses))):
            if indices_of(poly.letters()):
                continue
            written = self._entries(poly)
            # What a definition assumes of a solution excludes no eigenvalue.
            if any(entry.has(*self._unknowns) for entry in written):
                continue
            size, entries = poly.rows.dimension(self._found.sizes), list(map(self._fractions.of, written))
            found.append(
                self._fractions.determinant([dict(enumerate(entries[n * size :][:size])) for n in range(size)])
            )
        if not all(found):
            raise Undefined
        return found

    def _matrix(self, rows: list[list[Element]]) -> Any:
        return DomainMatrix(rows, (len(rows), len(rows[0])), self._fractions.field.to_domain()).to_sparse()

    def _rows(self, rows: Iterable[Mapping[Expr, Expr]]) -> list[list[Element]]:
        return [[self._fractions.of(row.get(z, 0)) for z in (*self._unknowns, CONSTANT)] for row in rows]

    def _duals_differ(self, allowed: list[Element]) -> str:
        found, reduction = self._found, self._reduction
        equations = [*reduction.rows, *(own for x, own in reduction.way_back.items() if x not in self._norms)]
        derived = self._rows(
            linear_rows([entry for own in equations for entry in self._entries(own.row)], self._unknowns)
        )
        primal = [found.gradients[z] if z in found.gradients else z - found.definitions[z] for z in self._unknowns]
        conditions = self._rows(linear_rows(primal, self._unknowns))
        solved = self._rows([*found.dual.values(), *({**row, z: -1} for z, row in found.values.items())])
        if any(ONE not in x.shape and not x.is_diagonal for x in self._eigenvalues.values()):
            raise Unsolvable("the conditions agree, but duals with a matrix of eigenvalues are too large to compare")
        # An entry of the echelon form can have every monomial up to this degree in the eigenvalues.
        generators = len(self._fractions.field.gens)
        self._arithmetic.budget.spend(comb(len(derived) // 2 + generators, generators) ** 2)
        # In the echelon form of the transposes, each later column holds its row in terms of the derived ones.
        echelon, pivots = self._matrix(derived + conditions + solved).transpose().rref()
        if any(pivot >= len(derived) for pivot in pivots):
            return "the dual and the way back do not imply the conditions"
        if len(pivots) < len(derived) or len(derived) != len(conditions):
            is_same = self._matrix(conditions).rank() == len(pivots)
            return "" if is_same else "the conditions do not imply the dual and the way back"
        size = len(derived)
        weights, solving = echelon[:size, size : 2 * size], echelon[:size, 2 * size :]
        determinant = self._fractions.determinant([dict(enumerate(row)) for row in weights.to_list()])
        if not determinant:
            return "the conditions do not imply the dual and the way back"
        poles = [determinant.numer, *(own.denom for own in weights.to_dok().values())]
        divided = [self._fractions.of(divisor) for divisor in found.divisors]
        is_regular = self._is_harmless(poles, allowed)
        if not is_regular or not self._is_harmless([own.denom for own in solving.to_dok().values()], allowed + divided):
            return "they differ at some eigenvalue"
        return ""

    def _is_harmless(self, polynomials: list[Element], allowed: list[Element]) -> bool:
        """Whether they can be zero only where a condition fails."""
        positive = [x in self._record.scope.assumed.positive for x in self._eigenvalues.values()]
        excluded = [part for own in allowed for part in (own.numer, own.denom)]

        def has_one_sign(factor: Element) -> bool:
            doubtful = [
                [n for n, is_positive in zip(powers, positive, strict=False) if not is_positive] for powers in factor
            ]
            is_even = not any(n % 2 for powers in doubtful for n in powers)
            return is_even and not all(map(any, doubtful)) and len({c > 0 for c in factor.values()}) == 1

        factors = {factor for own in set(polynomials) if not own.is_ground for factor, _ in own.factor_list()[1]}
        return all(has_one_sign(factor) or any(not own % factor for own in excluded) for factor in factors)

    def _norms_differ(self) -> str:
        """Each normalisation must be a multiple of its constraint, with the eliminated variables put in."""
        values: dict[Key, Matrix] = {}
        for fact in reversed(self._stationarity.substitutions):
            [x] = fact.left.letters()
            values[x.name] = np.array(self._entries(fact.right, values), dtype=object).reshape(
                self._values[x.name].shape
            )
        solved = {z: v for name, own in values.items() for z, v in zip(self._values[name].flat, own.flat, strict=True)}
        for x, equation in zip(self._norms, self._reduction.normalisations, strict=True):
            for z, own in zip(self._values[x.name].flat, self._entries(equation.row), strict=True):
                pair = own, self._found.gradients[z].xreplace(solved)
                (a, b), (c, d) = ([self._at(self._guess(seed), side) for side in pair] for seed in (1, 2))
                if a * d != b * c or bool(a) != bool(b):
                    return f"the normalisation is not the constraint of {x.name}"
        return ""
