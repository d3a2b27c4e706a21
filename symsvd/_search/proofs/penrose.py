"""The textbook arguments about pseudoinverses, as certificates.

Throughout, X is the pseudoinverse of A, which is the only matrix that meets Penrose's four equations.
"""

from __future__ import annotations

from collections.abc import Callable, Iterator
from itertools import permutations
from typing import NamedTuple

from symsvd._checker.algebra import Poly, identity, product
from symsvd._checker.definitions import PSEUDOINVERSE
from symsvd._checker.facts import Fact, Term, definition_facts
from symsvd._checker.letters import Letter
from symsvd._model import polynomials as polys
from symsvd._model.functions.inverses import PINV

_MOST_PSEUDOINVERSES = 6

# It takes the two sides of an equation, and returns a proof or None.
LemmaProver = Callable[[Poly, Poly], Fact | None]


class _PenroseEquations(NamedTuple):
    """The four facts that make X the pseudoinverse of A."""

    # A X A = A
    gives_a: Fact
    # X A X = X
    gives_x: Fact
    # (A X)' = A X
    ax_is_symmetric: Fact
    # (X A)' = X A
    xa_is_symmetric: Fact


def by_penrose(name: str, left: Poly, right: Poly, prove: LemmaProver) -> Fact | None:
    """Prove an equation with a pseudoinverse alone on one side: the other side meets Penrose's equations too."""
    for side, other_side, sign in ((left, right, 1), (right, left, -1)):
        letter = polys.as_letter(side)
        if letter is None or not PINV.is_function_of(letter):
            continue
        candidate = other_side.T if letter.transposed else other_side
        of_candidate = _prove_equations(candidate, letter.arguments[0], prove)
        if of_candidate:
            is_unique = Fact("", product(letter.base), candidate, _uniqueness(letter.base, candidate, of_candidate))
            term = Term(identity(left.rows).scaled(sign), is_unique, letter.transposed, identity(left.cols))
            return Fact(name, left, right, (term,))
    return None


def _prove_equations(candidate: Poly, a: Poly, prove: LemmaProver) -> _PenroseEquations | None:
    """Prove that the candidate meets Penrose's four equations for A. Return None if one is not proved."""
    lemmas = []
    for left, right in PSEUDOINVERSE.equations(candidate, a):
        lemma = prove(left, right)
        if lemma is None:
            return None
        lemmas.append(lemma)
    return _PenroseEquations(*lemmas)


def _uniqueness(pseudoinverse: Letter, y: Poly, of_y: _PenroseEquations) -> tuple[Term, ...]:
    """Give terms that add up to X - Y, where Y meets Penrose's equations too. Both are X A Y."""
    x = product(pseudoinverse)
    [a] = pseudoinverse.arguments
    of_x = _defining_equations(pseudoinverse)
    row_identity = identity(x.rows)
    column_identity = identity(x.cols)
    after = y.T * a.T - column_identity
    before = row_identity - a.T * x.T
    return _without_empty_terms(
        # X - X A Y
        Term(x, of_y.ax_is_symmetric, False, column_identity),
        Term(x, of_x.ax_is_symmetric, False, after),
        Term(row_identity, of_x.gives_x, False, after),
        Term(-x * x.T, of_y.gives_a, True, column_identity),
        # X A Y - Y
        Term(-row_identity, of_x.xa_is_symmetric, False, y),
        Term(before, of_y.xa_is_symmetric, False, y),
        Term(before, of_y.gives_x, False, column_identity),
        Term(row_identity, of_x.gives_a, True, y.T * y),
    )


def absorption_lemmas(pseudoinverses: list[Letter], prove: LemmaProver) -> Iterator[Fact]:
    """Yield lemmas that X absorbs a projection E which another of the pseudoinverses makes."""
    for pseudoinverse, projecting in permutations(pseudoinverses[:_MOST_PSEUDOINVERSES], 2):
        [inverted] = projecting.arguments
        for projection in (product(projecting) * inverted, inverted * product(projecting)):
            yield from _absorptions(pseudoinverse, projection, prove)


def _absorptions(pseudoinverse: Letter, projection: Poly, prove: LemmaProver) -> Iterator[Fact]:
    """Yield X E = X if A' E = A' can be proved, and E X = X if E A' = A' can."""
    x = product(pseudoinverse)
    [a] = pseudoinverse.arguments
    of_x = _defining_equations(pseudoinverse)
    row_identity = identity(x.rows)
    column_identity = identity(x.cols)
    if projection.rows == x.cols and (a_absorbs := prove(a.T * projection, a.T)):
        terms = _without_empty_terms(
            Term(x * x.T, a_absorbs, False, column_identity),
            Term(x, of_x.ax_is_symmetric, False, column_identity - projection),
            Term(row_identity, of_x.gives_x, False, column_identity - projection),
        )
        yield Fact("", x * projection, x, terms)
    if projection.rows == x.rows and (a_absorbs := prove(projection * a.T, a.T)):
        terms = _without_empty_terms(
            Term(row_identity, a_absorbs, False, x.T * x),
            Term(row_identity - projection, of_x.xa_is_symmetric, False, x),
            Term(row_identity - projection, of_x.gives_x, False, column_identity),
        )
        yield Fact("", projection * x, x, terms)


def _defining_equations(pseudoinverse: Letter) -> _PenroseEquations:
    """Look up all four equations. One that says nothing for these shapes becomes a step without terms."""
    by_sides = {(fact.left, fact.right): fact for fact in definition_facts(pseudoinverse)}
    equations = PSEUDOINVERSE.equations(product(pseudoinverse), pseudoinverse.arguments[0])
    return _PenroseEquations(*(by_sides.get((left, right)) or Fact("", left, right, ()) for left, right in equations))


def _without_empty_terms(*terms: Term) -> tuple[Term, ...]:
    """Drop the terms whose fact says nothing."""
    return tuple(term for term in terms if term.fact.poly)
