"""The parts of the proof search, each by itself, and the checker's rules for signs."""

import pytest

from symsvd._budget import Budget, OutOfSteps
from symsvd._checker.algebra import Definition, Kind, identity, letter, number, product
from symsvd._checker.certificate import Fact, Factor, check
from symsvd._checker.definitions import defined_letter
from symsvd._checker.signs import Sign, Signs
from symsvd._checker.spaces import Space
from symsvd._model import polynomials as polys
from symsvd._model.matching import contexts, occurrences
from symsvd._search.proofs.completion import complete
from symsvd._search.proofs.rewriting import Rewriter
from symsvd._search.proofs.span import SpanSearch

N = Space("n")
A, B, C = (letter(name, N, N) for name in "ABC")
D, E, P = (letter(name, N, N, Kind.DIAGONAL) for name in "DEP")
U, S, T = letter("u", N), letter("s"), letter("t")
a, b, c, d, e, p, u, s, t = map(product, (A, B, C, D, E, P, U, S, T))
ONES_N, EYE_N, UNITY = polys.ones(N), identity(N), number(1)


@pytest.mark.parametrize(
    ("pattern", "word", "found"),
    [
        ((A, B), (A, B, A, B), [((), (A, B)), ((A, B), ())]),
        ((A, B), (B, A), []),
        ((E, A), (B, D, E, A), [((B, D), ())]),
        ((D, A), (B, D, E, A), [((B, E), ())]),
        ((D, A), (D, B, A), []),
        ((D, D), (A, D, E, D), [((A,), (E,))]),
    ],
)
def test_only_diagonals_commute_into_place(pattern, word, found):
    assert list(occurrences(pattern, word)) == found


@pytest.mark.parametrize("target", [c * a * b * u, (b * c * a).trace() * u, u.T * b.T * a.T * u * s, (a * b).trace()])
def test_each_context_gives_the_target_back(target):
    [pattern], [monomial] = (a * b).terms, target.terms
    found = list(contexts(pattern, monomial))
    assert found
    assert all(context.around(a * b) == target.terms for context in found)


def test_a_scalar_is_divided_by_only_where_it_is_a_coefficient():
    [pattern], [monomial] = (s * a).terms, (a * u).terms
    assert not list(contexts(pattern, monomial))
    assert [own.around(s * a) for own in contexts(pattern, monomial, {(S,)})] == [(a * u).terms]


def in_span(goal, *equations):
    facts = [Fact("", left, right) for left, right in equations]
    found = SpanSearch(facts, Rewriter(()), {(S,), (T,)}, [], Signs()).find(goal, Budget(10_000))
    factors = found and tuple(Factor(own, UNITY) for own in found.factors)
    return found and check(Fact("", goal, polys.zero_like(goal), tuple(found.terms), factors), Signs()).conditions


def test_the_span_finds_a_combination_and_says_what_it_cancels():
    assert in_span(b * a * u - s * b * u, (a * u, s * u)) == ()
    assert in_span(u, (a * u, s * u), (a * u, t * u)) in ((s - t,), (t - s,))
    assert in_span(a * b * u - s * b * u, (a * u, s * u)) is None


def test_the_span_stops_at_its_budget():
    with pytest.raises(OutOfSteps):
        SpanSearch([Fact("", a * b, b * a)], Rewriter(()), (), [], Signs()).find(a * b * a * b - c, Budget(3))


def test_completion_finds_that_a_left_inverse_is_the_right_one():
    rewriter = Rewriter(())
    for fact in (Fact("", a * b, EYE_N), Fact("", c * a, EYE_N)):
        rewriter.add(fact)
    assert rewriter.reduce(b - c, Budget(100))[0]
    lemmas = list(complete(rewriter, Budget(10_000)))
    assert not rewriter.reduce(b - c, Budget(100))[0]
    assert all(len(check(lemma, Signs()).hypotheses) == 2 for lemma in lemmas)


def test_completion_draws_nothing_from_rules_that_do_not_overlap():
    rewriter = Rewriter(())
    rewriter.add(Fact("", a * b, c))
    assert list(complete(rewriter, Budget(10_000))) == []


def root_or_norm(function, argument):
    return product(defined_letter(function, Definition(function, (argument,))))


@pytest.mark.parametrize(
    ("poly", "sign"),
    [
        (s + t * t, Sign.POSITIVE),
        (p + d * d, Sign.POSITIVE),
        (ONES_N.T * p * ONES_N, Sign.POSITIVE),
        (root_or_norm("inv", p), Sign.POSITIVE),
        (root_or_norm("sqrt", t), Sign.POSITIVE),
        (u.T * u, Sign.NOT_NEGATIVE),
        ((a.T * a).trace(), Sign.NOT_NEGATIVE),
        (d * d * p, Sign.NOT_NEGATIVE),
        (root_or_norm("norm", u), Sign.NOT_NEGATIVE),
        (s - s, Sign.NOT_NEGATIVE),
        ((a * a).trace(), Sign.UNKNOWN),
        (u.T * a * u, Sign.UNKNOWN),
        (d * e, Sign.UNKNOWN),
        (s - t * t, Sign.UNKNOWN),
        (a.T * a, Sign.UNKNOWN),
        (root_or_norm("inv", d), Sign.UNKNOWN),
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
