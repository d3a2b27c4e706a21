"""Ways to take polynomials apart and put them together that the checker has no need of."""

from __future__ import annotations

import itertools
from collections.abc import Callable, Collection, Iterable, Iterator, Mapping
from fractions import Fraction
from typing import NamedTuple

from symsvd._checker.algebra import (
    MEMBER_SUM,
    Atoms,
    Letter,
    Monomial,
    Poly,
    Word,
    identity,
    is_diagonal,
    letters_in,
    merged,
    number,
    ones_letter,
    product,
    scalars,
    total,
    transposed,
    word_poly,
)
from symsvd._checker.definitions import DIAGONAL, closure
from symsvd._checker.members import has_sum, members_of, opened, renamed, summed_over
from symsvd._checker.names import variant
from symsvd._checker.spaces import ONE, Member, Space

DIAGONAL_OF_A_MATRIX: str = variant(DIAGONAL.name, "of")


def of_letters(letters: Iterable[Letter]) -> list[Poly]:
    return [product(x) for x in letters]


def ones(space: Space) -> Poly:
    return number(1) if space == ONE else product(ones_letter(space))


def size(space: Space) -> Poly:
    return identity(space).trace()


def is_size(atom: Word) -> bool:
    return len(atom) == 2 and atom[0].is_ones and atom[1].is_ones


def zero_like(poly: Poly) -> Poly:
    return Poly(*poly.shape)


def monomials(poly: Poly) -> Iterator[Poly]:
    return (Poly(*poly.shape, [term]) for term in poly.terms.items())


def only_monomial(poly: Poly) -> tuple[Fraction, Atoms, Word] | None:
    if len(poly.terms) != 1:
        return None
    [((atoms, word), coefficient)] = poly.terms.items()
    return coefficient, atoms, word


def as_letter(poly: Poly) -> Letter | None:
    """The letter, if the polynomial is nothing else."""
    match only_monomial(poly):
        case (1, (), (x,)) | (1, (((x,), 1),), ()) if product(x) == poly:
            return x
    return None


def as_number(poly: Poly) -> Fraction | None:
    if not poly.is_scalar or any(atoms for atoms, _ in poly.terms):
        return None
    return poly.terms.get(((), ()), Fraction(0))


def inverted(atoms: Atoms) -> Atoms:
    return tuple((atom, -power) for atom, power in atoms)


def atom_power(atom: Word, exponent: int = 1) -> Poly:
    return scalars(((atom, exponent),) if exponent else ())


def reciprocal(monomial: Poly) -> Poly:
    """One over the scalar part of a monomial."""
    [((atoms, _), coefficient)] = monomial.terms.items()
    return scalars(inverted(atoms), 1 / coefficient)


def power(poly: Poly, exponent: int) -> Poly:
    result = identity(poly.rows)
    for _ in range(exponent):
        result = result * poly
    return result


def scalar_multiple(poly: Poly) -> Poly | None:
    """c, if the polynomial is c times the identity."""
    is_multiple = poly.rows == poly.cols and not any(word for _, word in poly.terms)
    return Poly(ONE, ONE, poly.terms.items()) if is_multiple else None


def as_diagonal(vector: Poly) -> Poly | None:
    """D, if the vector is D 1 for a diagonal D."""
    words = [word for _, word in vector.terms]
    if vector.cols != ONE or not all(w and w[-1].is_ones and is_diagonal(w[:-1]) for w in words):
        return None
    return Poly(vector.rows, vector.rows, (((a, w[:-1]), c) for (a, w), c in vector.terms.items()))


def atoms_of(*polys: Poly) -> set[Word]:
    return {atom for poly in polys for atoms, _ in poly.terms for atom, _ in atoms}


def by_power(poly: Poly, atom: Word) -> dict[int, Poly]:
    """The polynomial's coefficient for each power of the atom."""
    powers = sorted({dict(atoms).get(atom, 0) for atoms, _ in poly.terms})

    def coefficient(n: int) -> Poly:
        return atom_power(atom, -n) * part(poly, lambda monomial: dict(monomial[0]).get(atom, 0) == n)

    return {n: coefficient(n) for n in powers}


def by_sign(poly: Poly) -> tuple[Poly, Poly]:
    """Sides for `poly = 0`, with no minus sign."""
    left = part(poly, lambda monomial: poly.terms[monomial] > 0)
    return (left, left - poly) if left else (-poly, left)


def plus_first(poly: Poly) -> Poly:
    return Poly(*poly.shape, sorted(poly.terms.items(), key=lambda term: term[1] < 0))


def first_coefficient(poly: Poly) -> Fraction:
    return next(iter(poly.terms.values()))


def denominators(*polys: Poly) -> Atoms:
    """The least product of atoms that clears every negative power."""
    deepest: dict[Word, int] = {}
    for poly in polys:
        for atoms, _ in poly.terms:
            deepest |= {atom: max(-n, deepest.get(atom, 0)) for atom, n in atoms if n < 0}
    return merged((), deepest.items())


def degree(monomial: Monomial, letters: Collection[Letter]) -> int:
    atoms, word = monomial
    in_atoms = sum(n * sum(_degree_of(x, letters) for x in atom) for atom, n in atoms)
    return in_atoms + sum(_degree_of(x, letters) for x in word)


def _degree_of(x: Letter, letters: Collection[Letter]) -> int:
    return 1 if is_one_of(x, letters) else highest_degree(x.arguments[0], letters) if is_sum_or_diagonal(x) else 0


def is_sum_or_diagonal(x: Letter) -> bool:
    """Whether the letter is a sum over members or the diagonal of a product, through which a degree is counted."""
    return x.definition is not None and x.definition.function in (MEMBER_SUM, DIAGONAL_OF_A_MATRIX)


def is_one_of(x: Letter, letters: Collection[Letter]) -> bool:
    """One member of a family stands for all."""
    return x.base in letters or (bool(x.members) and any(y.name == x.name and y.members for y in letters))


def factors_in(monomials: Iterable[Monomial]) -> Iterator[Letter]:
    """The letters, with those that sums and diagonals are made of in their places."""
    for x in (x for monomial in monomials for x in letters_in(monomial)):
        yield from factors_in(x.arguments[0].terms) if is_sum_or_diagonal(x) else [x.base]


def holds(poly: Poly, letters: Collection[Letter]) -> bool:
    return any(is_one_of(x, letters) for x in (*poly.letters(), *factors_in(poly.terms)))


def held(letters: Iterable[Letter], *values: Poly) -> set[Letter]:
    """Those of the letters that are factors of the values."""
    present = {x for poly in values for x in factors_in(poly.terms)}
    return {x for x in letters if is_one_of(x, present)}


def reached(letters: Iterable[Letter], start: Iterable[Letter]) -> set[Letter]:
    """Those of the letters that are among `start`, or in their definitions."""
    present = closure(start)
    return {x for x in letters if is_one_of(x, present)}


def applied_in(*values: Poly) -> list[Letter]:
    """The factors that are values of functions."""
    return sorted({x for poly in values for x in factors_in(poly.terms) if x.definition})


def beyond_polynomials(*values: Poly) -> list[Letter]:
    """The factors that are values of functions, and those that stand in a divisor."""
    summands = [body for own in values for _, body in opened(own)]
    return [*applied_in(*values), *(x.base for atom, _ in denominators(*summands) for x in atom)]


def inside_sums(poly: Poly, change: Callable[[Poly], Poly]) -> Poly:
    """A linear change, made to what is summed over members."""
    if not any(map(has_sum, poly.terms)):
        return change(poly)
    groups: dict[tuple[Member, ...], list[Poly]] = {}
    for over, body in opened(poly):
        groups.setdefault(over, []).append(body)
    parts = [summed_over(change(total(poly.shape, bodies)), over) for over, bodies in groups.items()]
    return total(parts[0].shape, parts)


def every_member(members: Iterable[Member], sizes: Mapping[Space, int]) -> Iterator[dict[Member, Member]]:
    """Each way to give the members numbers."""
    ordered = sorted(members)
    choices = ([Member(n + 1, own.last) for n in range(own.last.dimension(sizes))] for own in ordered)
    return (dict(zip(ordered, choice, strict=True)) for choice in itertools.product(*choices))


def spelled_out(poly: Poly, sizes: Mapping[Space, int]) -> Poly:
    """With each sum written out, for these numbers of members."""
    if not any(map(has_sum, poly.terms)):
        return poly
    return total(poly.shape, (renamed(body, own) for over, body in opened(poly) for own in every_member(over, sizes)))


def highest_degree(poly: Poly, letters: Collection[Letter]) -> int:
    return max((degree(monomial, letters) for monomial in poly.terms), default=0)


def is_homogeneous(rows: Iterable[Poly], unknowns: Collection[Letter]) -> bool:
    """Whether every term holds exactly one of the unknowns."""
    return all(degree(monomial, unknowns) == 1 for row in rows for monomial in row.terms)


def part(poly: Poly, keep: Callable[[Monomial], bool]) -> Poly:
    return Poly(*poly.shape, (term for term in poly.terms.items() if keep(term[0])))


def with_letters(poly: Poly, letters: Collection[Letter]) -> Poly:
    def has_one(monomial: Monomial) -> bool:
        return any(
            is_one_of(x, letters) or (is_sum_or_diagonal(x) and holds(x.arguments[0], letters))
            for x in letters_in(monomial)
        )

    return part(poly, has_one)


def substitute(poly: Poly, values: Mapping[Letter, Poly], invert: Callable[[Poly], Poly] = reciprocal) -> Poly:
    """The polynomial with letters replaced, all at once, by values of the same shape.

    What is given for one member of a family is put in for each.
    """
    if any(x.members or x.is_sum for x in poly.letters()):
        found = ((x, _value_for(x, values, invert)) for x in sorted(poly.letters()))
        values = {x: value for x, value in found if value is not None}

    def replaced(word: Word, space: Space) -> Poly:
        result = identity(space)
        for x in word:
            value = values.get(x.base)
            result = result * (product(x) if value is None else value.T if x.transposed else value)
        return result

    parts = []
    for (atoms, word), coefficient in poly.terms.items():
        touched = [(atom, n) for atom, n in atoms if any(x.base in values for x in atom)]
        result = scalars(merged(atoms, inverted(tuple(touched))), coefficient)
        for atom, n in touched:
            value = replaced(atom, atom[0].rows).trace()
            result = result * power(value if n > 0 else invert(value), abs(n))
        parts.append(result * replaced(word, poly.rows))
    return total(poly.shape, parts)


def _value_for(x: Letter, values: Mapping[Letter, Poly], invert: Callable[[Poly], Poly]) -> Poly | None:
    if x in values:
        return values[x]
    if x.is_sum and holds(x.arguments[0], values):
        return inside_sums(product(x), lambda body: substitute(body, values, invert))
    for y in (y for y in values if x.members and y.name == x.name and len(set(y.members)) == len(x.members)):
        return renamed(values[y], dict(zip(y.members, x.members, strict=True)))
    return None


class LinearPart(NamedTuple):
    """`left * x * right`, where x is an unknown or its transpose."""

    left: Poly
    x: Letter
    right: Poly


def left_factor(poly: Poly, x: Letter) -> Poly | None:
    """L, if the polynomial is L x."""
    parts = linear_parts(poly, x)
    return parts[0].left if parts and parts[0].x == x and parts[0].left * product(x) == poly else None


def linear_parts(poly: Poly, unknown: Letter) -> list[LinearPart] | None:
    """The terms in `unknown`, gathered by what stands to its right; None if some are not of that form."""
    lefts: dict[tuple[Letter, Poly], list[Poly]] = {}
    for over, body in opened(with_letters(poly, {unknown})):
        part = _linear_part(body, unknown)
        if part is None or (members_of(part.left) & set(over) and members_of(part.right) & set(over)):
            return None
        left, x, right = part
        if members_of(right) & set(over):
            right = summed_over(right, over)
        else:
            left = summed_over(left, over)
        lefts.setdefault((x, right), []).append(left)
    return [LinearPart(total(group[0].shape, group), x, right) for (x, right), group in lefts.items()]


def _linear_part(term: Poly, unknown: Letter) -> LinearPart | None:
    [((atoms, word), coefficient)] = term.terms.items()
    if degree((atoms, word), {unknown}) != 1 or unknown not in term.letters():
        return None
    for atom, _ in atoms:
        if unknown in (x.base for x in atom):
            if atom[0].rows != ONE or (term.rows != ONE != term.cols and not word):
                return None
            atoms = merged(atoms, [(atom, -1)])
            atom = atom if unknown in atom else transposed(atom)
            at = next((n for n, x in enumerate(word) if x.rows == ONE), len(word))
            if word and at == len(word) and term.cols != ONE:
                return None
            word = word[:at] + atom + word[at:]
    at = next(n for n, x in enumerate(word) if x.base == unknown)
    left = scalars(atoms, coefficient) * word_poly(word[:at], term.rows)
    return LinearPart(left, word[at], word_poly(word[at + 1 :], term.cols))
