"""Checks that an expression grows with its slacks, so that an optimum presses each slack down onto its loss."""

from __future__ import annotations

from collections.abc import Collection, Mapping

from symsvd._checker.algebra import Poly, number, scalars
from symsvd._checker.letters import Letter, Monomial, letters_in
from symsvd._checker.members import opened
from symsvd._checker.signs import Sign, Signs
from symsvd._checker.spaces import ONE
from symsvd._errors import ProblemError, Span
from symsvd._model import polynomials as polys
from symsvd._model.builder.draft import Draft
from symsvd._model.functions.entries import UNIT
from symsvd._model.scope import Scope
from symsvd._syntax.tree import ENTRYWISE, Node, Sense

_HINT = (
    "a loss such as abs or max takes a positive weight in what is minimised, or on the smaller side of an inequality"
)


def check_grows_with_slacks(
    draft: Draft, poly: Poly, losses: Mapping[Letter, Node], not_negative: Collection[Letter], span: Span
) -> None:
    """Refuse the polynomial unless each of its terms with a slack is a weight that is not negative, times slacks.

    `losses` gives the loss that each slack stands for. Slacks that are multiplied must be among the `not_negative`.
    """
    if polys.dependencies_among(losses, polys.beyond_polynomials(poly)):
        raise ProblemError(f"{_HINT}, and cannot stand in a divisor or inside another function", span)
    weights = _weights_of_slacks(poly, losses)
    for monomial, weight in weights.items():
        letters = _values_in(monomial)
        slacks = {factor for factor in letters if polys.is_one_of(factor, losses)}
        is_linear = polys.degree(monomial, losses) == 1
        slacks_have_signs = all(polys.is_one_of(slack, not_negative) for slack in slacks)
        factors = [weight, *polys.of_letters(letters - slacks)]
        if not (is_linear or slacks_have_signs) or not all(is_not_negative(draft, factor) for factor in factors):
            raise ProblemError(f"{_HINT}; say before this line that each weight is > 0", span)
    _check_each_loss_stands_alone(weights, losses, span)


def _weights_of_slacks(poly: Poly, slacks: Collection[Letter]) -> dict[Monomial, Poly]:
    """Collect the scalar weight of each product of slacks, inside any sums over members."""
    weights: dict[Monomial, Poly] = {}
    for _, summand in opened(polys.with_letters(poly, slacks)):
        for (atoms, word), coefficient in summand.terms.items():
            with_slacks = tuple(
                (atom, power) for atom, power in atoms if any(polys.is_one_of(factor, slacks) for factor in atom)
            )
            weight = scalars(tuple(power for power in atoms if power not in with_slacks), coefficient)
            weights[with_slacks, word] = weights.get((with_slacks, word), number(0)) + weight
    return weights


def _values_in(monomial: Monomial) -> set[Letter]:
    """Collect the letters of a monomial, other than those that only add up or pick entries."""
    return {factor.base for factor in letters_in(monomial) if not (factor.is_ones or UNIT.is_function_of(factor))}


def _check_each_loss_stands_alone(monomials: Collection[Monomial], losses: Mapping[Letter, Node], span: Span) -> None:
    """Refuse a loss that stands only in products. Where the other loss is 0, nothing would hold its slack down."""
    losses_by_term = []
    for monomial in monomials:
        letters = _values_in(monomial)
        losses_by_term.append({loss for slack, loss in losses.items() if polys.is_one_of(slack, letters)})
    if any({loss} not in losses_by_term for loss in set[Node]().union(*losses_by_term)):
        raise ProblemError("a product of losses needs each of them in a term of its own too", span)


def is_not_negative(draft: Draft, weight: Poly) -> bool:
    """Tell whether a weight is not negative: by the declarations, or as a multiple of something assumed to be."""
    signs = _weak_signs(draft.scope)
    # A basis vector picks an entry, as a vector of ones would if there were only one.
    weight = polys.substitute(weight, {unit: polys.ones(unit.rows) for unit in UNIT.among(weight.letters())})
    if signs.sign(weight) >= Sign.NOT_NEGATIVE:
        return True
    inequalities = [assumption for assumption in draft.assumptions if assumption.relation.operator in ENTRYWISE]
    return weight.is_scalar and any(_is_positive_multiple(weight, known.slack, signs) for known in inequalities)


def _weak_signs(scope: Scope) -> Signs:
    """Make signs in which what is declared >= 0 counts as positive. They can only show that a value is not negative."""
    positive = set(scope.signs.positive)
    for symbol in scope.symbols.values():
        if symbol.bound and symbol.bound.operator is Sense.AT_LEAST and symbol.letter and symbol.stack.cols == ONE:
            positive.add(symbol.letter)
    return Signs(frozenset(known for known in positive if known.is_scalar or known.is_diagonal))


def _is_positive_multiple(weight: Poly, known: Poly, signs: Signs) -> bool:
    """Tell whether the weight is the scalar `known` times a positive monomial."""
    if not (known and known.is_scalar):
        return False
    divisor = polys.reciprocal(next(polys.monomials(known)))
    ratios = (term * divisor for term in polys.monomials(weight))
    return any(ratio * known == weight and signs.is_positive(ratio) for ratio in ratios)
