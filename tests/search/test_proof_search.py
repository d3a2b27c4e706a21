"""The parts of the proof search, each by itself, and the checker's rules for signs."""

import pytest

from symsvd._budget import Budget, OutOfSteps
from symsvd._checker.algebra import identity, number, product
from symsvd._checker.certificate import check
from symsvd._checker.definitions import defined_letter
from symsvd._checker.facts import Fact, Factor
from symsvd._checker.letters import Definition, Kind, letter
from symsvd._checker.signs import Sign, Signs
from symsvd._checker.spaces import Space
from symsvd._model import polynomials as polys
from symsvd._model.matching import contexts, occurrences
from symsvd._search.proofs.completion import complete
from symsvd._search.proofs.parameters import Parameters
from symsvd._search.proofs.rewriting import Rewriter
from symsvd._search.proofs.span import SpanSearch

N = Space.named("n")
A, B, C = (letter(name, N, N) for name in "ABC")
D, E, P = (letter(name, N, N, Kind.DIAGONAL) for name in "DEP")
U = letter("u", N)
S, T = letter("s"), letter("t")
# The capitals are letters, and the small names are the same letters as polynomials.
a, b, c, d, e, p, u, s, t = map(product, (A, B, C, D, E, P, U, S, T))
ONES_N = polys.ones(N)
EYE_N = identity(N)
UNITY = number(1)


@pytest.mark.parametrize(
    ("pattern", "word", "places"),
    [
        ((A, B), (A, B, A, B), [((), (A, B)), ((A, B), ())]),
        ((A, B), (B, A), []),
        ((E, A), (B, D, E, A), [((B, D), ())]),
        ((D, A), (B, D, E, A), [((B, E), ())]),
        ((D, A), (D, B, A), []),
        ((D, D), (A, D, E, D), [((A,), (E,))]),
    ],
)
def test_only_diagonals_commute_into_place(pattern, word, places):
    assert list(occurrences(pattern, word)) == places


@pytest.mark.parametrize("target", [c * a * b * u, (b * c * a).trace() * u, u.T * b.T * a.T * u * s, (a * b).trace()])
def test_each_context_gives_the_target_back(target):
    [pattern] = (a * b).terms
    [monomial] = target.terms
    places = list(contexts(pattern, monomial))
    assert places
    assert all(context.around(a * b) == target.terms for context in places)


def test_a_scalar_is_divided_by_only_where_it_is_a_coefficient():
    [pattern] = (s * a).terms
    [monomial] = (a * u).terms
    assert not list(contexts(pattern, monomial))
    assert [context.around(s * a) for context in contexts(pattern, monomial, {(S,)})] == [(a * u).terms]


def conditions_in_span(goal, *equations):
    """Seek the goal with s and t as parameters. Return the conditions of the checked proof, or None without one."""
    facts = [Fact("", left, right) for left, right in equations]
    combination = SpanSearch(facts, Rewriter(()), Parameters({(S,), (T,)}), Signs()).find(goal, Budget(10_000))
    if combination is None:
        return None
    factors = tuple(Factor(factor, UNITY) for factor in combination.factors)
    return check(Fact("", goal, polys.zero_like(goal), tuple(combination.terms), factors), Signs()).conditions


def test_the_span_finds_a_combination_and_says_what_it_cancels():
    assert conditions_in_span(b * a * u - s * b * u, (a * u, s * u)) == ()
    assert conditions_in_span(u, (a * u, s * u), (a * u, t * u)) in ((s - t,), (t - s,))
    assert conditions_in_span(a * b * u - s * b * u, (a * u, s * u)) is None


def test_the_span_stops_at_its_budget():
    search = SpanSearch([Fact("", a * b, b * a)], Rewriter(()), Parameters(()), Signs())
    with pytest.raises(OutOfSteps):
        search.find(a * b * a * b - c, Budget(3))


def test_completion_finds_that_a_left_inverse_is_the_right_one():
    rewriter = Rewriter(())
    for fact in (Fact("", a * b, EYE_N), Fact("", c * a, EYE_N)):
        rewriter.add_simplification(fact)
    assert rewriter.reduce(b - c, Budget(100)).remainder
    lemmas = list(complete(rewriter, Budget(10_000)))
    assert not rewriter.reduce(b - c, Budget(100)).remainder
    assert all(len(check(lemma, Signs()).hypotheses) == 2 for lemma in lemmas)


def test_completion_draws_nothing_from_rules_that_do_not_overlap():
    rewriter = Rewriter(())
    rewriter.add_simplification(Fact("", a * b, c))
    assert list(complete(rewriter, Budget(10_000))) == []


def applied(function, argument):
    return product(defined_letter(function, Definition(function, (argument,))))


@pytest.mark.parametrize(
    ("poly", "sign"),
    [
        (s + t * t, Sign.POSITIVE),
        (p + d * d, Sign.POSITIVE),
        (ONES_N.T * p * ONES_N, Sign.POSITIVE),
        (applied("inv", p), Sign.POSITIVE),
        (applied("sqrt", t), Sign.POSITIVE),
        (u.T * u, Sign.NOT_NEGATIVE),
        ((a.T * a).trace(), Sign.NOT_NEGATIVE),
        (d * d * p, Sign.NOT_NEGATIVE),
        (applied("norm", u), Sign.NOT_NEGATIVE),
        (s - s, Sign.NOT_NEGATIVE),
        ((a * a).trace(), Sign.UNKNOWN),
        (u.T * a * u, Sign.UNKNOWN),
        (d * e, Sign.UNKNOWN),
        (s - t * t, Sign.UNKNOWN),
        (a.T * a, Sign.UNKNOWN),
        (applied("inv", d), Sign.UNKNOWN),
    ],
)
def test_signs(poly, sign):
    assert Signs(frozenset([S, P])).sign(poly) is sign


@pytest.mark.parametrize(
    ("poly", "is_invertible"),
    [(s * p, True), (-p - EYE_N, True), (t * p, False), (d, False), (a, False), (p - EYE_N, False), (s - t, True)],
)
def test_what_the_signs_make_invertible(poly, is_invertible):
    assert Signs(frozenset([S, P]), (t - s,)).is_invertible(poly) == is_invertible
