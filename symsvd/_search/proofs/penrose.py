"""The textbook arguments about pseudoinverses, as certificates."""

from __future__ import annotations

from collections.abc import Callable, Iterator
from itertools import permutations

from symsvd._checker.algebra import Letter, Poly, identity, product
from symsvd._checker.certificate import Fact, Term, definition_facts
from symsvd._checker.definitions import PSEUDOINVERSE
from symsvd._model import polynomials as polys
from symsvd._model.functions.inverses import PINV

_MOST_LETTERS = 6


def by_penrose(name: str, left: Poly, right: Poly, prove: Callable[[Poly, Poly], Fact | None]) -> Fact | None:
    """Where one side is a pseudoinverse and nothing else: the other side meets Penrose's equations too."""
    for side, other, sign in ((left, right, 1), (right, left, -1)):
        x = polys.as_letter(side)
        if x is None or not PINV.gave(x):
            continue
        candidate, lemmas = other.T if x.transposed else other, []
        for equation in PSEUDOINVERSE.equations(candidate, x.arguments[0]):
            if (lemma := prove(*equation)) is None:
                break
            lemmas.append(lemma)
        else:
            step = Fact("", product(x.base), candidate, _uniqueness(x.base, candidate, lemmas))
            return Fact(
                name, left, right, (Term(identity(left.rows).scaled(sign), step, x.transposed, identity(left.cols)),)
            )
    return None


def _uniqueness(letter: Letter, y: Poly, shown: list[Fact]) -> tuple[Term, ...]:
    """Terms that add up to X - Y: both are X A Y."""
    x, [a] = product(letter), letter.arguments
    known = _equations(letter)
    rows, cols = identity(x.rows), identity(x.cols)
    after, before = y.T * a.T - cols, rows - a.T * x.T
    terms = [
        Term(x, shown[2], False, cols),
        Term(x, known[2], False, after),
        Term(rows, known[1], False, after),
        Term(-x * x.T, shown[0], True, cols),
        Term(-rows, known[3], False, y),
        Term(before, shown[3], False, y),
        Term(before, shown[1], False, cols),
        Term(rows, known[0], True, y.T * y),
    ]
    return tuple(term for term in terms if term.fact.poly)


def absorptions(letters: list[Letter], prove: Callable[[Poly, Poly], Fact | None]) -> Iterator[Fact]:
    """For X = pinv(A) and a projection E from another pseudoinverse: X E = X if A' E = A', and E X = X if E A' = A'."""
    for letter, other in permutations(letters[:_MOST_LETTERS], 2):
        x, [a], known = product(letter), letter.arguments, _equations(letter)
        rows, cols = identity(x.rows), identity(x.cols)
        for e in (product(other) * other.arguments[0], other.arguments[0] * product(other)):
            if e.rows == x.cols and (step := prove(a.T * e, a.T)):
                terms = (
                    Term(x * x.T, step, False, cols),
                    Term(x, known[2], False, cols - e),
                    Term(rows, known[1], False, cols - e),
                )
                yield Fact("", x * e, x, tuple(term for term in terms if term.fact.poly))
            if e.rows == x.rows and (step := prove(e * a.T, a.T)):
                terms = (
                    Term(rows, step, False, x.T * x),
                    Term(rows - e, known[3], False, x),
                    Term(rows - e, known[1], False, cols),
                )
                yield Fact("", e * x, x, tuple(term for term in terms if term.fact.poly))


def _equations(letter: Letter) -> list[Fact]:
    """All four, also those that say nothing for these shapes."""
    own = {(fact.left, fact.right): fact for fact in definition_facts(letter)}
    sides = PSEUDOINVERSE.equations(product(letter), letter.arguments[0])
    return [own.get(pair) or Fact("", *pair, ()) for pair in sides]
