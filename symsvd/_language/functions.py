"""Whatever is not a polynomial becomes a fresh letter with defining equations."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field, replace
from fractions import Fraction
from functools import cached_property
from math import lcm

from symsvd import _limits
from symsvd import _polynomials as polys
from symsvd._checker.algebra import (
    ONE,
    Letter,
    Poly,
    identity,
    is_diagonal,
    letter,
    letters_in,
    number,
    product,
    scalars,
    total,
)
from symsvd._checker.certificate import Fact
from symsvd._checker.signs import Signs
from symsvd._language import spaces
from symsvd._language.scope import Refusal
from symsvd._language.tree import Relation


@dataclass(frozen=True)
class Fresh:
    """A letter that stands for `function(*arguments)`, and the indices on which it depends."""

    letter: Letter
    function: str
    arguments: tuple[Poly, ...]
    indices: frozenset[str]
    facts: tuple[Fact, ...] = ()
    # The indices of a stack's entry; the position of a component; the position and parts of a block.
    detail: tuple[str, ...] = ()

    @cached_property
    def facts_as_conditions(self) -> tuple[Fact, ...]:
        return tuple(replace(fact, extra=True) for fact in self.facts)


@dataclass
class Needs:
    """What some statements assume: by saying so, or by writing an inverse, a division or a root."""

    letters: dict[Letter, None] = field(default_factory=dict)
    positive: set[Letter] = field(default_factory=set)
    nonzero: dict[Poly, None] = field(default_factory=dict)
    listed: dict[Relation, None] = field(default_factory=dict)

    def copy(self) -> Needs:
        return Needs(dict(self.letters), set(self.positive), dict(self.nonzero), dict(self.listed))

    @property
    def signs(self) -> Signs:
        return Signs(frozenset(self.positive), tuple(self.nonzero))


class Functions:
    def __init__(self) -> None:
        self.fresh: dict[Letter, Fresh] = {}
        self.needs = Needs()
        self.work = 0
        self._made: dict[tuple[str, tuple[Poly, ...], tuple[str, ...]], Letter] = {}

    @contextmanager
    def assuming(self, needs: Needs) -> Iterator[Needs]:
        """Collects what is assumed meanwhile in a copy of `needs`, and nowhere else."""
        outer, self.needs = self.needs, needs.copy()
        try:
            yield self.needs
        finally:
            self.needs = outer

    def spend(self, work: int) -> None:
        self.work += work
        if self.work > _limits.WORK:
            raise Refusal(f"multiplying out passes the limit on expansion, {_limits.WORK:,} products a file")

    def multiply(self, left: Poly, right: Poly) -> Poly:
        longest = sum(max((len(letters_in(m)) for m in p.terms), default=0) for p in (left, right))
        if longest > _limits.WORD:
            raise Refusal(f"a product passes the limit on expansion, {_limits.WORD} factors")
        self.spend(len(left.terms) * len(right.terms) * (1 + longest // 8))
        return self.bounded(left * right)

    @staticmethod
    def bounded(poly: Poly) -> Poly:
        if len(poly.terms) > _limits.EXPANSION:
            raise Refusal(f"multiplied out, this passes the limit on expansion, {_limits.EXPANSION:,} terms")
        for (atoms, _), c in poly.terms.items():
            if max(abs(c.numerator), c.denominator) >= 10 ** (3 * _limits.DIGITS):
                raise Refusal(f"a number in the result passes the limit of {3 * _limits.DIGITS} digits")
            if any(abs(n) > 2 * _limits.EXPONENT for _, n in atoms):
                raise Refusal(f"a power in the result passes the limit on exponents, {2 * _limits.EXPONENT}")
        return poly

    def indices_of(self, letters: Iterable[Letter]) -> frozenset[str]:
        return frozenset(i for x in letters if x.base in self.fresh for i in self.fresh[x.base].indices)

    def has_stacks(self, poly: Poly) -> bool:
        """Whether it holds a letter that is defined only entry by entry."""
        return any(self.fresh[x].function == "stack" for x in poly.letters() & self.fresh.keys())

    def closure(self, letters: Iterable[Letter]) -> list[Letter]:
        """The letters, and all that their definitions are made of."""
        found = sorted(set(letters))
        seen = set(found)
        for x in found:
            if x in self.fresh:
                new = sorted({y for poly in self.fresh[x].arguments for y in poly.letters()} - seen)
                seen.update(new)
                found += new
        return found

    def make(
        self,
        function: str,
        arguments: tuple[Poly, ...],
        shape: tuple[str, str],
        kind: str = "general",
        detail: tuple[str, ...] = (),
        name: str = "",
    ) -> Poly:
        """The letter for an application. The same application always gets the same letter."""
        key = function, arguments, (*detail, *shape)
        if key not in self._made:
            # Penrose's first equation multiplies the argument by itself.
            self.spend(4 * len(arguments[0].terms) ** 2 if function == "pinv" else 1)
            x = self._made[key] = letter(name or f"{function}#{len(self._made) + 1}", *shape, kind)
            indices = self.indices_of(y for poly in arguments for y in poly.letters())
            indices = {"unit": frozenset(detail), "stack": frozenset()}.get(function, indices)
            facts = _defining_facts(function, product(x), arguments)
            self.fresh[x] = Fresh(x, function, arguments, indices, facts, detail)
        x = self._made[key]
        self.needs.letters[x] = None
        if function in ("sqrt", "exp") and (x.is_scalar or x.kind == "diagonal"):
            self.needs.positive.add(x)
        if function == "inv" and self.needs.signs.is_positive(arguments[0]):
            self.needs.positive.add(x)
        return product(x)

    def made(self, function: str, arguments: tuple[Poly, ...], detail: tuple[str, ...]) -> Letter | None:
        return self._made.get((function, arguments, detail))

    def apply(self, function: str, *arguments: Poly) -> Poly:
        special = {"inv": self.inverse, "sqrt": self.sqrt, "diag": self.diag, "norm": self.norm}
        if function in special:
            return special[function](*arguments)
        if function == "kron":
            return self.kron(*arguments)
        if function == "pinv":
            return self.make("pinv", arguments, arguments[0].T.shape)
        if not arguments[0]:
            at_zero = polys.ones(arguments[0].rows) * polys.ones(arguments[0].cols).T
            return at_zero.scaled(function in ("exp", "cos"))
        if arguments[0].rows == ONE != arguments[0].cols:
            return self.apply(function, arguments[0].T).T
        return self.make(function, arguments, arguments[0].shape)

    def is_invertible(self, poly: Poly) -> bool:
        """Whether the signs assumed so far, or the inverses written so far, make it so."""
        signs, monomial = self.needs.signs, polys.only_monomial(poly)
        if poly.is_scalar or signs.is_positive(poly) or signs.is_positive(-poly):
            return not poly.is_scalar or signs.is_nonzero(poly)
        return (
            monomial is not None and signs.is_nonzero(scalars(monomial[1])) and all(map(self._has_inverse, monomial[2]))
        )

    def _has_inverse(self, x: Letter) -> bool:
        is_inverse = x in self.fresh and self.fresh[x].function == "inv"
        inverse = x if is_inverse else self.made("inv", (product(x),), (x.rows, x.cols))
        return x.kind == "diagonal" and (x in self.needs.positive or inverse in self.needs.letters)

    def rebuilt(self, poly: Poly, change: Callable[[Poly], Poly]) -> Poly:
        """The polynomial changed, and likewise the arguments of the functions in it."""
        values = {}
        for fresh in (self.fresh[x] for x in sorted(poly.letters()) if x in self.fresh):
            arguments = tuple(self.rebuilt(a, change) for a in fresh.arguments if fresh.function != "stack")
            if arguments and arguments != fresh.arguments:
                values[fresh.letter] = self.apply(fresh.function, *arguments)
        return change(polys.substitute(poly, values, self.inverse))

    def inverse(self, poly: Poly) -> Poly:
        if not poly:
            raise Refusal("this divides by zero" if poly.is_scalar else "the zero matrix has no inverse")
        monomial = polys.only_monomial(poly)
        if monomial is None:
            if poly.is_scalar:
                self.needs.nonzero[poly] = None
            scale = poly.terms[min(poly.terms)]
            if poly.is_scalar:
                scale /= lcm(*((c / scale).denominator for c in poly.terms.values()))
            return self._inverse_letter(poly.scaled(1 / scale)).scaled(1 / scale)
        _, atoms, word = monomial
        self.needs.nonzero |= {scalars(((atom, 1),)): None for atom, _ in atoms if not polys.is_size(atom)}
        result = polys.reciprocal(poly) * identity(poly.rows)
        for piece in ((x,) for x in word) if is_diagonal(word) else [word]:
            result = result * self._inverse_letter(product(*piece))
        return result

    def _inverse_letter(self, poly: Poly) -> Poly:
        inner = self.fresh.get(polys.as_letter(poly) or letter(""))
        if inner and inner.function == "inv":
            return inner.arguments[0]
        if poly != poly.T and self.made("inv", (poly.T,), poly.shape):
            return self.make("inv", (poly.T,), poly.shape).T
        kind = "diagonal" if polys.is_diagonal_poly(poly) else "symmetric" if poly == poly.T else "general"
        return self.make("inv", (poly,), poly.shape, kind)

    def sqrt(self, poly: Poly) -> Poly:
        if not polys.is_diagonal_poly(poly):
            raise Refusal("sqrt takes a positive scalar or a positive diagonal matrix")
        signs, monomial = self.needs.signs, polys.only_monomial(poly)
        if not poly or signs.is_positive(-poly):
            raise Refusal("sqrt takes a positive value, and this is not one")
        factors = []
        if monomial:
            factors = [(scalars(((atom, 1),)), n) for atom, n in monomial[1]] + [(product(x), 1) for x in monomial[2]]
        if not monomial or not all(signs.is_positive(base) for base, _ in factors):
            return self.make("sqrt", (poly,), poly.shape, "diagonal")
        # Roots of positive factors are taken one by one, so that sqrt(8 g) meets sqrt(2) and sqrt(g).
        result = identity(poly.rows)
        for base, n in [*((number(p), n) for p, n in _small_factors(monomial[0])), *factors]:
            result = result * polys.power(base if n > 0 else polys.reciprocal(base), abs(n // 2))
            result = result * self._root(base) if n % 2 else result
        return result

    def _root(self, base: Poly) -> Poly:
        inner = self.fresh.get(polys.as_letter(base) or letter(""))
        if inner and inner.function == "inv":
            return self.inverse(self.sqrt(inner.arguments[0]))
        return self.make("sqrt", (base,), base.shape, "diagonal")

    def norm(self, poly: Poly) -> Poly:
        self.spend(len(poly.terms) ** 2)
        return self.make("norm", (poly,), (ONE, ONE)) if poly else number(0)

    def diag(self, vector: Poly) -> Poly:
        if vector.is_scalar:
            return vector
        parts = []
        for (atoms, word), coefficient in vector.terms.items():
            at = next(n for n, x in enumerate(word) if x.kind != "diagonal")
            part = scalars(atoms, coefficient) * polys.word_poly(word[:at], vector.rows)
            if word[at].kind != "ones":
                part = part * self.make("diag", (product(*word[at:]),), part.shape, "diagonal")
            parts.append(part)
        return total((vector.rows, vector.rows), parts)

    def component(self, space: str, position: int) -> Poly:
        """The basis vector that picks a component, counted from 1."""
        if space.isdigit() and not 1 <= position <= int(space):
            raise Refusal(f"there is no component {position}: they run from 1 to {space}")
        if not space.isdigit() or int(space) > _limits.COMPONENTS:
            wanted = f"a whole number up to the limit of {_limits.COMPONENTS}"
            raise Refusal(f"a component needs a size that is {wanted}, not {spaces.written(space)}")
        return number(1) if space == ONE else self.make("component", (), (space, ONE), detail=(str(position),))

    def concat(self, parts: list[Poly]) -> Poly:
        sizes = [part.rows for part in parts]
        space, placed = spaces.added(*sizes), []
        for at, part in enumerate(parts):
            if has_components(space) and set(sizes) == {ONE}:
                block = self.component(space, at + 1)
            elif len(parts) == 1:
                block = identity(space)
            else:
                block = self.make("block", (), (space, part.rows), detail=(str(at), *sizes))
            placed.append(self.multiply(block, part))
        return self.bounded(total((space, parts[0].cols), placed))

    def kron(self, first: Poly, second: Poly) -> Poly:
        if first.is_scalar or second.is_scalar:
            return self.multiply(first, second)
        space = spaces.multiplied(first.rows, second.rows)
        if len(space) > _limits.DIGITS or max(spaces.terms(space).values()) > _limits.SIZE:
            raise Refusal(f"the size of this product passes the limit of {_limits.SIZE:,}, or is too long")
        self.spend(20 * len(first.terms) * len(second.terms))
        products = (
            scalars(atoms, c) * scalars(more, d) * self.make("kron", (product(*a), product(*b)), (space, ONE))
            for (atoms, a), c in first.terms.items()
            for (more, b), d in second.terms.items()
        )
        return total((space, ONE), products)

    def basis(self, space: str) -> list[Poly]:
        return [self.component(space, n) for n in range(1, int(space) + 1)]


def has_components(space: str) -> bool:
    return space.isdigit() and int(space) <= _limits.COMPONENTS


def _small_factors(value: Fraction) -> list[tuple[int, int]]:
    """Bases and powers whose product is the value. Large factors stay whole."""
    found = []
    for whole, sign in ((value.numerator, 1), (value.denominator, -1)):
        for base in range(2, 1000):
            power = 0
            while whole % base == 0:
                whole, power = whole // base, power + 1
            if power > 0:
                found.append((base, sign * power))
        if whole > 1:
            found.append((whole, sign))
    return found


def _defining_facts(function: str, x: Poly, arguments: tuple[Poly, ...]) -> tuple[Fact, ...]:
    if not arguments:
        return ()
    a, equations = arguments[0], []
    if function == "inv":
        name = "the definition of the inverse"
        equations = [(a * x, identity(a.rows)), (x * a, identity(a.rows))]
    elif function == "pinv":
        name = "Penrose's equations"
        equations = [(a * x * a, a), (x * a * x, x), ((a * x).T, a * x), ((x * a).T, x * a)]
    elif function == "sqrt":
        name, equations = "the definition of the root", [(x * x, a)]
    elif function == "norm":
        name, equations = "the definition of the norm", [(x * x, (a.T * a).trace())]
    elif function == "diag":
        name, equations = "the definition of diag", [(x * polys.ones(a.rows), a)]
    return tuple(Fact(name, left, right) for left, right in dict.fromkeys(equations) if left != right)
