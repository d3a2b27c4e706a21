"""Facts, which are what a certificate is made of: hypotheses, and steps that cite earlier facts.

A step states `factors * (left - right) = sum of terms`, where every term is a multiple of an earlier equation. An
inequality also has parts on the right, whose signs are known. Nothing here is checked: see `certificate.py`.
"""

from __future__ import annotations

from dataclasses import dataclass
from functools import cached_property, lru_cache
from typing import NamedTuple

from symsvd._checker.algebra import Poly, number, total
from symsvd._checker.definitions import MEANINGS, defining_equations
from symsvd._checker.letters import Letter
from symsvd._checker.members import members_of, renamed, summed_over
from symsvd._checker.order import Known, Order, Signed, Summand, known_in, polys_in, value_of
from symsvd._checker.spaces import Member


class Term(NamedTuple):
    """A multiple of a fact: `left * fact * right`, or `outer * tr(left * fact * right)` where `outer` is given.

    A fact holds for all members, so it may be taken at others, and the term may be summed `over` some.
    """

    left: Poly
    fact: Fact
    transposed: bool
    right: Poly
    outer: Poly | None = None
    renaming: tuple[tuple[Member, Member], ...] = ()
    over: tuple[Member, ...] = ()

    def value(self) -> Poly:
        """Multiply the term out, with the difference of the fact's sides in the fact's place."""
        instance = renamed(self.fact.poly, dict(self.renaming))
        multiple = self.left * (instance.T if self.transposed else instance) * self.right
        if self.outer is not None:
            multiple = self.outer * multiple.trace()
        return summed_over(multiple, self.over)


class Factor(NamedTuple):
    """A scalar that a step cancels. It is nonzero if its product with `cofactor` is."""

    value: Poly
    cofactor: Poly


@dataclass(frozen=True, eq=False)
class Fact:
    """That `left = right`, or that they are in another order: a hypothesis if `terms` is None, and otherwise a step."""

    name: str
    left: Poly
    right: Poly
    terms: tuple[Term, ...] | None = None
    factors: tuple[Factor, ...] = ()
    # For a hypothesis that says: the gradient of this scalar in this letter is zero.
    gradient: tuple[Poly, Letter] | None = None
    # For a hypothesis that the problem does not grant: a theorem that uses it is conditional.
    extra: bool = False
    # For a step whose terms add up to the squared norm of `left - right`, which over the reals is as good.
    squared: bool = False
    # For a step between two scalars that are not negative, which compares their squares. In an inequality, the
    # smaller may have any sign.
    of_squares: bool = False
    # For one of the equations that define this letter. It is no hypothesis: the checker makes those itself.
    defines: Letter | None = None
    order: Order = Order.EQUAL
    # For an inequality: what the difference is beside the terms, once it is multiplied by the positive `scale`.
    parts: tuple[Summand, ...] = ()
    scale: tuple[Known, ...] = ()
    # For an equation that follows from `left >= right` and `right >= left`, and has no terms.
    between: tuple[Fact, ...] = ()

    @cached_property
    def poly(self) -> Poly:
        """Subtract the right side from the left."""
        return self.left - self.right

    @cached_property
    def members(self) -> frozenset[Member]:
        """Collect the members that it mentions. It holds for all values of these."""
        return members_of(self.poly)

    def expanded_sides(self) -> tuple[Poly, Poly]:
        """Return the two values whose difference, times the factors, the terms must add up to."""
        left, right = self.left, self.right
        if self.of_squares:
            left, right = left * left, right * right
        if self.order is not Order.EQUAL and self.terms is not None:
            return value_of(self.scale) * (left - right), total(left.shape, map(value_of, self.parts))
        if self.squared:
            return (self.poly.T * self.poly).trace(), number(0)
        return left, right

    def cited(self) -> list[Fact]:
        """List the facts that the step uses."""
        in_terms = [term.fact for term in self.terms or ()]
        in_parts = [known.fact for known in known_in(self._signed_pieces()) if known.fact]
        return [*in_terms, *in_parts, *self.between]

    def written(self) -> list[Poly]:
        """List every polynomial that it is made of."""
        polys = [self.left, self.right]
        for factor in self.factors:
            polys += factor
        for term in self.terms or ():
            polys += filter(None, (term.left, term.right, term.outer))
        polys += polys_in(self._signed_pieces())
        if self.gradient:
            polys.append(self.gradient[0])
        return polys

    def _signed_pieces(self) -> list[Signed]:
        return [piece for part in (*self.parts, self.scale) for piece in part]

    def support(self) -> list[Fact]:
        """List every fact that this one rests on, each after those that it uses, and then this one."""
        done: dict[Fact, None] = {}
        stack = [self]
        while stack:
            top = stack[-1]
            waiting = [] if top in done else [fact for fact in top.cited() if fact not in done]
            if waiting:
                stack += reversed(dict.fromkeys(waiting))
            else:
                done[stack.pop()] = None
        return list(done)


@lru_cache(maxsize=1 << 12)
def definition_facts(letter: Letter) -> tuple[Fact, ...]:
    """Make a fact of each equation that defines the letter, such as M X = I for an inverse X."""
    equations = defining_equations(letter)
    if letter.definition is None or not equations:
        return ()
    reason = MEANINGS[letter.definition.function].reason
    return tuple(Fact(reason, left, right, defines=letter) for left, right in equations)
