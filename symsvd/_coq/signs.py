"""Finds why a formula has a sign, where the certificate leaves that to what is assumed.

The answer is a reason: an equal formula that is made of numbers, squares and the facts that the script has kept.
"""

from __future__ import annotations

from collections.abc import Sequence

from symsvd._coq.errors import NoReason
from symsvd._coq.formulas import (
    DELTA,
    UNITY,
    CoqFact,
    Formula,
    Index,
    Mul,
    Sign,
    Square,
    Sum,
    added,
    multiplied,
    sign_of,
)
from symsvd._coq.normal_form import Monomial, Polynomial, expanded, formula_of, negated, normal, polynomial_sum
from symsvd._coq.script import Script

# How many nested sums are looked into for the signs of their terms.
_MOST_SUMS_OPENED = 3
# The signs that are sought for a factor, with the most useful first.
_SIGNS_OF_FACTORS = (Sign.POSITIVE, Sign.NOT_NEGATIVE, Sign.NOT_ZERO)


def prove_sign(script: Script, sign: Sign, indices: Sequence[Index], formula: Formula) -> CoqFact:
    """Prove from the kept facts that the formula has the sign at all values of the indices, or raise NoReason."""
    return script.by_reason(sign, indices, formula, reason_for(script, sign, formula))


def reason_for(script: Script, sign: Sign, formula: Formula) -> Formula:
    """Find a reason with the sign that equals the formula once both are rewritten, or raise NoReason."""
    reason = _find_reason(script, sign, script.simplified(formula))
    if reason is None:
        raise NoReason
    return reason


def strongest_reason(script: Script, formula: Formula) -> Formula:
    """Find a reason why the formula is positive, or else why it is not negative."""
    reason = _find_reason(script, Sign.POSITIVE, script.simplified(formula))
    return reason_for(script, Sign.NOT_NEGATIVE, formula) if reason is None else reason


def keep_with_factors(script: Script, fact: CoqFact) -> None:
    """Keep a fact. If it implies that a product is not zero, also keep the fact that each factor is not zero."""
    script.keep(fact)
    polynomial = script.simplified(fact.formula)
    if len(polynomial) != 1 or not fact.sign.implies(Sign.NOT_ZERO):
        return
    [(monomial, coefficient)] = polynomial.items()
    factors = monomial.factors()
    if len(factors) < 2:
        return
    for position, factor in enumerate(factors):
        cofactors = factors[:position] + factors[position + 1 :]
        cofactor_formula = multiplied([coefficient, *(cofactor.formula() for cofactor in cofactors)])
        factor_formula = factor.formula()
        product = script.by_reason(Sign.NOT_ZERO, fact.indices, Mul(factor_formula, cofactor_formula), fact.cite())
        script.keep(script.by_lemma("by_factor", Sign.NOT_ZERO, fact.indices, factor_formula, product))


def _find_reason(script: Script, sign: Sign, polynomial: Polynomial) -> Formula | None:
    """Try in turn: one kept fact, the signs of the terms, the negation being positive, and a common factor."""
    multiple = script.find_multiple(polynomial, sign)
    if multiple is not None or sign is Sign.ZERO:
        return multiple
    termwise = added(
        multiplied([coefficient, _reason_for_monomial(script, monomial, _MOST_SUMS_OPENED)])
        for monomial, coefficient in polynomial.items()
    )
    if sign_of(termwise).implies(sign):
        return termwise
    if len(polynomial) < 2:
        return None
    if sign is Sign.NOT_ZERO:
        opposite = _find_reason(script, Sign.POSITIVE, negated(polynomial))
        if opposite is not None:
            return Mul(-UNITY, opposite)
    return _reason_by_common_factor(script, sign, polynomial)


def _reason_by_common_factor(script: Script, sign: Sign, polynomial: Polynomial) -> Formula | None:
    """Take out a factor that all the terms share, and find reasons for that factor and for what is left."""
    factors_of_terms = [_normal_factors(monomial) for monomial in polynomial]
    shared = [factor for factor in factors_of_terms[0] if all(factor in factors for factors in factors_of_terms)]
    if not shared:
        return None
    common_factor = shared[0]
    quotients = []
    for factors, coefficient in zip(factors_of_terms, polynomial.values(), strict=True):
        factors.remove(common_factor)
        quotients.append(expanded(multiplied([coefficient, *(factor.formula() for factor in factors)])))
    quotient_reason = _find_reason(script, sign, polynomial_sum(*quotients))
    if quotient_reason is None:
        return None
    reason = Mul(_reason_for_monomial(script, common_factor, _MOST_SUMS_OPENED), quotient_reason)
    return reason if sign_of(reason).implies(sign) else None


def _normal_factors(monomial: Monomial) -> list[Monomial]:
    return [normal(factor) for factor in monomial.factors()]


def _reason_for_monomial(script: Script, monomial: Monomial, sums_to_open: int) -> Formula:
    """Write a monomial with the strongest sign that its factors show. Two equal factors make a square."""
    factors = _normal_factors(monomial)
    reasons = []
    while factors:
        factor = factors.pop()
        reason = _reason_for_factor(script, factor, sums_to_open)
        if factor in factors:
            factors.remove(factor)
            reason = Square(reason)
        reasons.append(reason)
    return multiplied(reasons)


def _reason_for_factor(script: Script, factor: Monomial, sums_to_open: int) -> Formula:
    """Write a factor with the strongest sign that can be found, or as it is if none can."""
    if factor.entries and factor.entries[0].table == DELTA:
        return factor.entries[0]
    candidates = _candidate_reasons(script, factor, sums_to_open)
    reason_by_sign = {}
    for sign in _SIGNS_OF_FACTORS:
        strong_enough = [reason for reason in candidates if sign_of(reason).implies(sign)]
        if strong_enough:
            reason_by_sign[sign] = strong_enough[0]
    if reason_by_sign.keys() == {Sign.NOT_NEGATIVE, Sign.NOT_ZERO}:
        formula = formula_of({factor: UNITY})
        premises = [script.by_reason(sign, factor.free, formula, reason) for sign, reason in reason_by_sign.items()]
        return script.by_lemma("by_strictness", Sign.POSITIVE, factor.free, formula, *premises).cite()
    return next(iter(reason_by_sign.values()), factor.formula())


def _candidate_reasons(script: Script, factor: Monomial, sums_to_open: int) -> list[Formula]:
    """Write a factor as a multiple of a kept fact of each sign, and then term by term in each of its sums."""
    multiples = [script.find_multiple({factor: UNITY}, sign) for sign in _SIGNS_OF_FACTORS]
    candidates = [multiple for multiple in multiples if multiple is not None]
    if sums_to_open:
        bound, entries = factor.with_new_sums()
        for opened in bound:
            summand = Monomial(tuple(index for index in bound if index != opened), entries)
            candidates.append(Sum(opened, _reason_for_monomial(script, summand, sums_to_open - 1)))
    return candidates
