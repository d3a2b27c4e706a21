"""Finds why a formula has a sign, where the certificate leaves that to what is assumed."""

from __future__ import annotations

from collections.abc import Sequence

from symsvd._coq.formulas import (
    DELTA,
    UNITY,
    Formula,
    Index,
    Known,
    Mul,
    Sign,
    Square,
    Sum,
    added,
    multiplied,
    sign_of,
)
from symsvd._coq.normal_form import Monomial, Polynomial, collected, expanded, formula_of, normal
from symsvd._coq.script import NoReason, Script

_MOST_SUMS_OPENED = 3


def shown(script: Script, sign: Sign, indices: Sequence[Index], formula: Formula) -> Known:
    return script.by_reason(sign, indices, formula, reason_for(script, sign, formula))


def reason_for(script: Script, sign: Sign, formula: Formula) -> Formula:
    """It equals the formula once both are rewritten."""
    reason = _reason(script, sign, script.simplest(formula))
    if reason is None:
        raise NoReason
    return reason


def best_reason(script: Script, formula: Formula) -> Formula:
    """For being positive, or else for not being negative."""
    reason = _reason(script, Sign.POSITIVE, script.simplest(formula))
    return reason_for(script, Sign.NOT_NEGATIVE, formula) if reason is None else reason


def keep_with_factors(script: Script, known: Known) -> None:
    """Where a product is not zero, no factor is."""
    script.keep(known)
    polynomial = script.simplest(known.formula)
    if len(polynomial) != 1 or not known.sign.implies(Sign.NOT_ZERO):
        return
    [(monomial, coefficient)] = polynomial.items()
    parts = monomial.parts()
    for at, part in enumerate(parts if parts[1:] else ()):
        rest = multiplied([coefficient, *(own.formula() for own in parts[:at] + parts[at + 1 :])])
        factor = part.formula()
        whole = script.by_reason(Sign.NOT_ZERO, known.indices, Mul(factor, rest), known.at())
        script.keep(script.by_lemma("by_factor {}", Sign.NOT_ZERO, known.indices, factor, whole))


def _reason(script: Script, sign: Sign, polynomial: Polynomial) -> Formula | None:
    if (instance := script.instance(polynomial, sign)) is not None or sign is Sign.ZERO:
        return instance
    by_terms = added(multiplied([c, _by_factors(script, m, _MOST_SUMS_OPENED)]) for m, c in polynomial.items())
    if sign_of(by_terms).implies(sign):
        return by_terms
    if sign is Sign.NOT_ZERO and len(polynomial) > 1:
        opposite = _reason(script, Sign.POSITIVE, {monomial: -c for monomial, c in polynomial.items()})
        if opposite is not None:
            return Mul(-UNITY, opposite)
    return _as_a_multiple(script, sign, polynomial) if len(polynomial) > 1 else None


def _as_a_multiple(script: Script, sign: Sign, polynomial: Polynomial) -> Formula | None:
    """With the factors that all terms share taken out."""
    terms = [([normal(part) for part in monomial.parts()], c) for monomial, c in polynomial.items()]
    common = next((part for part in terms[0][0] if all(part in parts for parts, _ in terms)), None)
    if common is None:
        return None
    for parts, _ in terms:
        parts.remove(common)
    rests = (expanded(multiplied([c, *(own.formula() for own in parts)])) for parts, c in terms)
    inner = _reason(script, sign, collected(item for own in rests for item in own.items()))
    reason = None if inner is None else Mul(_by_factors(script, common, _MOST_SUMS_OPENED), inner)
    return reason if reason and sign_of(reason).implies(sign) else None


def _by_factors(script: Script, monomial: Monomial, depth: int) -> Formula:
    """The monomial, with the strongest sign that its factors show."""
    parts, reasons = list(map(normal, monomial.parts())), list[Formula]()
    while parts:
        part = parts.pop()
        reason = _of_a_factor(script, part, depth)
        if part in parts:
            parts.remove(part)
            reason = Square(reason)
        reasons.append(reason)
    return multiplied(reasons)


def _of_a_factor(script: Script, part: Monomial, depth: int) -> Formula:
    if part.entries and part.entries[0].table == DELTA:
        return part.entries[0]
    signs = (Sign.POSITIVE, Sign.NOT_NEGATIVE, Sign.NOT_ZERO)
    found = [reason for sign in signs if (reason := script.instance({part: UNITY}, sign)) is not None]
    opened = part.opened()
    for index in opened.bound if depth else ():
        inside = opened._replace(bound=tuple(own for own in opened.bound if own != index))
        found.append(Sum(index, _by_factors(script, inside, depth - 1)))
    best = {sign: reason for sign in signs for reason in reversed(found) if sign_of(reason).implies(sign)}
    if best.keys() == {Sign.NOT_NEGATIVE, Sign.NOT_ZERO}:
        formula = formula_of({part: UNITY})
        both = (script.by_reason(sign, part.free, formula, reason) for sign, reason in best.items())
        return script.by_lemma("by_strictness {} {}", Sign.POSITIVE, part.free, formula, *both).at()
    return next(iter(best.values()), part.formula())
