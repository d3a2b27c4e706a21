"""Checks a certificate, which is a fact with all the facts that it cites. `check` is the only maker of theorems.

For each step, the checker expands both sides exactly and demands that they agree. Whatever a step cancels or inverts
without the signs allowing it becomes a condition of the theorem.
"""

from __future__ import annotations

from dataclasses import InitVar, dataclass
from typing import NamedTuple
from weakref import WeakKeyDictionary

from symsvd._checker.algebra import Poly, product, scalars, total
from symsvd._checker.definitions import INVERSE, ROOT, NoDifferential, closure, defining_equations
from symsvd._checker.differentials import differential
from symsvd._checker.facts import Fact, Factor
from symsvd._checker.letters import Kind, Letter, ShapeError, Word, letter, letters_in
from symsvd._checker.members import members_of, opened, summed_over
from symsvd._checker.order import Order, polys_in, shows, value_of
from symsvd._checker.signs import Sign, Signs
from symsvd._checker.spaces import ONE

MOST_PRODUCTS = 300_000


class Rejected(ValueError):
    """The certificate does not prove what it says."""


class TooLarge(Rejected):
    """Checking the certificate would pass a limit."""


_SEAL = object()


@dataclass(frozen=True)
class Theorem:
    """`claim` holds wherever `signs` and `hypotheses` do, its roots exist, and each of `conditions` is invertible."""

    claim: Fact
    signs: Signs
    hypotheses: tuple[Fact, ...]
    conditions: tuple[Poly, ...]
    seal: InitVar[object]

    def __post_init__(self, seal: object) -> None:
        if seal is not _SEAL:
            raise TypeError("only the checker makes a theorem")

    @property
    def is_conditional(self) -> bool:
        return bool(self.conditions) or any(fact.extra for fact in self.hypotheses)

    def radicands(self) -> list[Poly]:
        """List what must be positive for every root in the proof to exist, as far as the signs do not show it."""
        polys = [poly for fact in self.claim.support() for poly in fact.written()]
        letters = closure(factor for poly in (*polys, *self.signs.nonzero) for factor in poly.letters())
        radicands = map(ROOT.argument, letters)
        return [radicand for radicand in radicands if radicand is not None and not self.signs.is_positive(radicand)]


class _Obligations(NamedTuple):
    """What a fact needs of the signs: the scalars that it cancels or divides by, and the inverses that it uses."""

    factors: list[Factor]
    inverses: list[Letter]


# A step that was expanded once holds under any signs, so it is not expanded again.
_checked: WeakKeyDictionary[Fact, _Obligations] = WeakKeyDictionary()


def check(claim: Fact, signs: Signs) -> Theorem:
    """Check every fact that the claim rests on. Return the theorem, or raise `Rejected`."""
    _check_signs_are_well_formed(signs)
    facts = claim.support()
    for fact in facts:
        if fact not in _checked:
            try:
                _checked[fact] = _check_algebra(fact)
            except (ShapeError, NoDifferential) as error:
                raise Rejected(f"{fact.name}: {error}") from None
    for fact in facts:
        if fact.terms is not None:
            _check_signs_of_step(fact, signs)
    hypotheses = tuple(fact for fact in facts if fact.terms is None and fact.defines is None)
    conditions = _unmet([_checked[fact] for fact in facts], signs)
    return Theorem(claim, signs, hypotheses, conditions, _SEAL)


def _unmet(obligations: list[_Obligations], signs: Signs) -> tuple[Poly, ...]:
    """List the values that must be invertible, and that the signs do not show to be."""
    factors = dict.fromkeys(factor for needs in obligations for factor in needs.factors)
    inverses = dict.fromkeys(inverse for needs in obligations for inverse in needs.inverses)
    conditions = [
        value for value, cofactor in factors if not (signs.is_nonzero(value) or signs.is_nonzero(value * cofactor))
    ]
    conditions += [inverse.arguments[0] for inverse in inverses if not signs.grants(inverse)]
    return tuple(dict.fromkeys(conditions))


def _check_signs_are_well_formed(signs: Signs) -> None:
    if not all(positive.is_scalar or positive.is_diagonal for positive in signs.positive):
        raise Rejected("only a scalar or a diagonal matrix can be positive")
    if not all(poly.is_scalar for poly in signs.nonzero):
        raise Rejected("only a scalar can be nonzero")
    if any(INVERSE.argument(inverse) is None for inverse in signs.inverses):
        raise Rejected("only an inverse can be assumed to exist")


def _check_signs_of_step(step: Fact, signs: Signs) -> None:
    """Check the signs that a comparison of squares, or an inequality, relies on."""
    sides = (step.left, step.right) if step.order is Order.EQUAL else (step.left,)
    if step.of_squares and not all(side.is_scalar and signs.sign(side) >= Sign.NOT_NEGATIVE for side in sides):
        raise Rejected(f"{step.name}: equal squares show nothing unless both sides are scalars that are not negative")
    if step.order is Order.EQUAL:
        return
    if not (value_of(step.scale).is_scalar and shows(Order.GREATER, [step.scale], signs)):
        raise Rejected(f"{step.name}: an inequality can only be multiplied by a positive scalar")
    if not shows(step.order, step.parts, signs):
        raise Rejected(f"{step.name}: the parts do not have the signs that the inequality needs")


def _check_rules_fit(fact: Fact) -> None:
    """Refuse a fact that uses a rule which is for another kind of fact."""
    if any(term.fact.order is not Order.EQUAL for term in fact.terms or ()):
        raise Rejected(f"{fact.name}: only an equation can be multiplied by anything")
    if fact.order is Order.EQUAL:
        is_allowed = not (fact.parts or fact.scale)
    else:
        is_allowed = not (fact.factors or fact.squared or fact.between or fact.gradient or fact.defines)
    if not is_allowed or (fact.terms is None and fact.cited()):
        raise Rejected(f"{fact.name}: the step mixes the rules for equations and for inequalities")
    if fact.order is Order.GREATER and ONE not in fact.poly.shape:
        raise Rejected(f"{fact.name}: only a scalar or a vector can be greater than another")
    if fact.order in (Order.SEMIDEFINITE, Order.DEFINITE) and fact.poly.rows != fact.poly.cols:
        raise Rejected(f"{fact.name}: only a square matrix can be semidefinite")
    halves = [(Order.AT_LEAST, fact.poly), (Order.AT_LEAST, -fact.poly)]
    if fact.between and [(half.order, half.poly) for half in fact.between] != halves:
        raise Rejected(f"{fact.name}: the two inequalities are not the halves of this equation")


def _check_algebra(fact: Fact) -> _Obligations:
    """Check all of one fact that does not depend on signs, taking the facts that it cites as given."""
    _check_rules_fit(fact)
    if cost(fact) > MOST_PRODUCTS:
        raise TooLarge(f"{fact.name}: the step passes the limit of {MOST_PRODUCTS:,} products")
    left, right = fact.expanded_sides()
    difference = left - right
    for value, cofactor in fact.factors:
        if not (value and value.is_scalar and cofactor.is_scalar):
            raise Rejected(f"{fact.name}: only a scalar other than 0 can be cancelled")
        difference = value * difference
    is_a_sum = fact.terms is not None and not fact.between
    if is_a_sum and difference != total(difference.shape, (term.value() for term in fact.terms or ())):
        raise Rejected(f"{fact.name}: the terms do not add up to the equation")
    if fact.gradient is not None and not is_gradient(fact.poly, *fact.gradient):
        raise Rejected(f"{fact.name}: this is not the gradient in {fact.gradient[1].name}")
    if fact.defines is not None and (fact.left, fact.right) not in defining_equations(fact.defines):
        raise Rejected(f"{fact.name}: this is no equation of {fact.defines.name}")
    divisors = [Factor(scalars(((atom, 1),)), scalars(())) for atom in _divisors_in(fact)]
    return _Obligations([*fact.factors, *divisors], _inverses_relied_on(fact))


def _divisors_in(fact: Fact) -> list[Word]:
    """List the atoms that have a negative power anywhere in the fact, inside sums over members too."""
    divisors: dict[Word, None] = {}
    for poly in fact.written():
        for _, summand in opened(poly):
            for atoms, _ in summand.terms:
                divisors |= {atom: None for atom, power in atoms if power < 0}
    return list(divisors)


def _inverses_relied_on(fact: Fact) -> list[Letter]:
    """List the inverses that a gradient differentiates through, or the one that the fact defines."""
    letters = [fact.defines] if fact.defines else []
    if fact.gradient:
        letters = closure(fact.gradient[0].letters())
    return [inverse for inverse in letters if INVERSE.argument(inverse) is not None]


def is_gradient(poly: Poly, scalar: Poly, variable: Letter) -> bool:
    """Tell whether `poly` is, up to its sign, the gradient of `scalar` in `variable`."""
    is_of_its_kind = variable.kind is Kind.GENERAL or (variable.kind is Kind.SYMMETRIC and poly == poly.T)
    if variable.definition or not is_of_its_kind:
        return False
    if not scalar.is_scalar or poly.shape != variable.shape:
        return False
    if variable.free and (members_of(scalar) or not members_of(poly) <= variable.free):
        return False
    if len(set(variable.members)) < len(variable.members) or variable.free != set(variable.members):
        return False

    # No certificate can have a letter of this name.
    step = letter("(step)", variable.rows, variable.cols, variable.kind, variable.members)
    stated_change = summed_over((poly.T * product(step)).trace(), variable.members)
    work = 0

    def spend(more: int) -> None:
        nonlocal work
        work += more
        if work > MOST_PRODUCTS:
            raise TooLarge(f"the gradient passes the limit of {MOST_PRODUCTS:,} products")

    return differential(scalar, variable, step, spend) in (stated_change, -stated_change)


def cost(fact: Fact) -> int:
    """Bound the work of checking the fact, in products of short monomials."""
    multipliers = [*(value for value, _ in fact.factors), *polys_in(fact.scale)]
    squared_part = fact.poly if fact.squared else None
    amount = _cost_of_product(fact.poly, squared_part, *multipliers) * (1 + len(multipliers))
    if fact.of_squares:
        amount += sum(_cost_of_product(side, side, *multipliers) for side in (fact.left, fact.right))
    amount += sum(_cost_of_product(*factor) for factor in fact.factors)
    amount += sum(_cost_of_product(*polys_in(part)) * len(part) for part in fact.parts)
    if fact.gradient:
        amount += _cost_of_gradient(*fact.gradient)
    for term in fact.terms or ():
        # Each sum over members takes about eight products to bring to normal form.
        amount += _cost_of_product(term.left, term.fact.poly, term.right, term.outer) * (1 + 8 * len(term.over))
    return amount


def _cost_of_product(*polys: Poly | None) -> int:
    """Estimate the work of multiplying out the polynomials. Any that is None or 0 is passed over."""
    products = 1
    length = 0
    for poly in filter(None, polys):
        products *= len(poly.terms)
        length += poly.longest
    # The normal form of a trace takes time that is quadratic in its length. Up to 16 letters count as short.
    return products * (1 + length**2 // 16**2)


def _cost_of_gradient(scalar: Poly, variable: Letter) -> int:
    """Estimate the work of the product rule, which makes one product for each occurrence of the variable."""
    amount = 0
    for monomial in scalar.terms:
        letters = [factor.base for factor in letters_in(monomial)]
        amount += 1 + letters.count(variable) * len(letters) ** 2 // 8**2
    return amount
