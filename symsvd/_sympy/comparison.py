"""Derives a problem again entry by entry, and compares that with the derivation for all sizes.

The comparison is made at exact known values that meet the assumptions. This file finds such values, and reports why
a comparison was skipped. `compare_systems.py` and `compare_programs.py` say what must agree.
"""

from __future__ import annotations

import random
from collections.abc import Iterator, Mapping
from contextlib import suppress
from fractions import Fraction

from symsvd import _limits
from symsvd._budget import Budget, OutOfSteps
from symsvd._checker.algebra import Poly, scalars
from symsvd._checker.definitions import closure
from symsvd._checker.spaces import Key
from symsvd._errors import Disagreement, SymsvdError
from symsvd._model import polynomials as polys
from symsvd._model.indices import Indices, Lowered
from symsvd._model.scope import Scope
from symsvd._model.symbols import KNOWN_ROLES, UNKNOWN_ROLES
from symsvd._record import Record
from symsvd._search.counterexamples.entry_equations import EntryEquations, Sizes
from symsvd._search.counterexamples.evaluation import Evaluation
from symsvd._search.counterexamples.matrices import Matrix
from symsvd._search.counterexamples.numbers import Undefined
from symsvd._search.counterexamples.trial import Guesses, Trial
from symsvd._sympy.by_entries import ByEntries, by_entries
from symsvd._sympy.checks import Comparison
from symsvd._sympy.compare_programs import program_disagreement
from symsvd._sympy.compare_systems import SystemComparison, eigenvalue_letters
from symsvd._sympy.entries import Unsolvable, training_letters
from symsvd._sympy.program_entries import ProgramEntries, program_entries
from symsvd._sympy.rational import Inexact, SymbolicArithmetic
from symsvd._sympy.sizes import checked_sizes, small_sizes

_STEPS = 400_000
# Generic values are tried first, since zeros and ones can hide a mistake. Simple ones meet assumptions more often.
_GENERIC = Guesses(values=(-7, -5, -4, -3, -2, 2, 3, 4, 5, 6, 7), positive=(1, 4, 9, 16, 25))
_SIMPLE = Guesses(values=(0, 1, -1, 1, 2, Fraction(3, 5), Fraction(4, 5)), positive=(1, 4, 9))
_GENERIC_ATTEMPTS = 6
_ATTEMPTS = 60

_Derivation = ByEntries | ProgramEntries


def compared_at(record: Record, wanted: Mapping[str, int]) -> tuple[ByEntries | ProgramEntries, Comparison]:
    """Derive the problem at a user's sizes with a symbol for every entry, and compare. Raise if the two disagree."""
    if record.stationarity is None:
        raise SymsvdError("the file has no objective, so there is nothing to derive entry by entry")
    if obstacle := _obstacle(record):
        raise SymsvdError(f"there is no derivation entry by entry: {obstacle}")
    sizes = checked_sizes(record, wanted)
    try:
        derivation = _derive(record, sizes, {}, SymbolicArithmetic(Budget(_STEPS)))
    except OutOfSteps:
        raise SymsvdError("at these sizes the formulas pass the limit on expansion: take smaller ones") from None
    except (Undefined, Unsolvable) as error:
        raise SymsvdError(str(error) or "at these sizes an inverse does not exist: take others") from None
    comparison = _compare(record, sizes, derivation)
    if comparison.disagreement:
        raise Disagreement(
            f"the derivation entry by entry disagrees with the one for all sizes: {comparison.disagreement}"
        )
    return derivation, comparison


def compared_at_small_sizes(record: Record) -> Comparison:
    """Compare at the first small sizes that allow it, or else say why the first were skipped.

    The known values are exact numbers from the start, which is much faster than symbols and compares the same.
    """
    if obstacle := _obstacle(record):
        return Comparison({}, skipped=obstacle)
    skipped = []
    for sizes in small_sizes(record):
        comparison = _compare(record, sizes, None)
        if not comparison.skipped:
            return comparison
        skipped.append(comparison)
    if skipped:
        return skipped[0]
    return Comparison({}, skipped=f"even at sizes of 2 it passes the limit of {_limits.COMPARED_UNKNOWNS} unknowns")


def _obstacle(record: Record) -> str:
    """Say why the problem cannot be derived entry by entry, or return "" if it can."""
    if record.stationarity and record.stationarity.basis:
        return "that route makes no choice of basis"
    if record.problem.obstacle:
        return record.problem.obstacle
    return "that route takes no families" if record.scope.families else ""


def _derive(record: Record, sizes: Sizes, known: dict[Key, Matrix], arithmetic: SymbolicArithmetic) -> _Derivation:
    if record.problem.inequalities:
        return program_entries(record, sizes, known, arithmetic)
    return by_entries(record, sizes, known, arithmetic)


def _compare(record: Record, sizes: Sizes, symbolic: _Derivation | None) -> Comparison:
    """Compare at the first known values at which everything exists."""
    reason = "no exact values were found that meet the assumptions"
    try:
        for known in _known_values(record, sizes):
            with suppress(Undefined, ZeroDivisionError):
                return Comparison(sizes, _disagreement(record, sizes, known, symbolic))
    except Unsolvable as error:
        reason = str(error)
    except Inexact:
        reason = "its values are not rational"
    except OutOfSteps:
        reason = "the formulas pass the limit on expansion"
    return Comparison(sizes, skipped=reason)


def _disagreement(record: Record, sizes: Sizes, known: dict[Key, Matrix], symbolic: _Derivation | None) -> str:
    """Say how the derivations disagree at the known values. Without a symbolic one, derive it at those values."""
    arithmetic = SymbolicArithmetic(Budget(_STEPS))
    derivation = symbolic or _derive(record, sizes, known, arithmetic)
    if isinstance(derivation, ProgramEntries):
        disagreement = program_disagreement(record, derivation, known, arithmetic)
    else:
        disagreement = SystemComparison(record, derivation, known, arithmetic).disagreement()
    if disagreement and not arithmetic.is_exact:
        # The rounding may be all that differs.
        raise Inexact
    return disagreement


def _known_values(record: Record, sizes: Sizes) -> Iterator[dict[Key, Matrix]]:
    """Yield exact values of the known letters that meet the assumptions. An eigenvalue gets none."""
    problem = record.problem
    scope = record.scope.child()
    letters = training_letters(scope, *KNOWN_ROLES)
    eigenvalues = eigenvalue_letters(record)
    equations = [_cleared_equation(scope, hypothesis) for hypothesis in problem.hypotheses]
    constrained = closure(letter for equation in equations for letter in equation.letters())
    # An eigenvalue must stay a free symbol, which it cannot if an assumed equation holds it.
    if not set(eigenvalues).isdisjoint(constrained):
        return
    # A definition such as 1/norm(w) assumes something of a solution, which the known values do not decide.
    unknowns = scope.names_with_role(*UNKNOWN_ROLES)
    assumptions = [relation for relation in problem.assumptions if not unknowns & scope.mentioned([relation])]
    chance = random.Random(0)
    budget = Budget(_STEPS)
    for attempt in range(_ATTEMPTS):
        guesses = _GENERIC if attempt < _GENERIC_ATTEMPTS else _SIMPLE
        with suppress(Undefined):
            entries = EntryEquations(problem, scope, letters, equations, sizes, budget)
            values = Trial(entries, chance.sample(letters, len(letters)), guesses, chance).solve()
            point = Evaluation(problem, scope, sizes, values, budget)
            if all(map(point.holds, assumptions)):
                yield {letter.name: values[letter.name] for letter in letters if letter not in eigenvalues}


def _cleared_equation(scope: Scope, equation: Lowered) -> Poly:
    """Subtract the sides, in matrix form if the equation has one, and multiply the denominators away."""
    left, right = Indices(scope).stacked_sides(equation) or (equation.left, equation.right)
    difference = left - right
    return scalars(polys.denominators(difference)) * difference
