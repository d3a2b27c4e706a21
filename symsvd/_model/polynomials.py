"""Ways to take polynomials apart and put them together that the checker has no need of.

A monomial is a pair `(atoms, word)`: powers of scalars, times a product of matrices. See `_checker/algebra.py`.
"""

from __future__ import annotations

import itertools
from collections.abc import Callable, Collection, Iterable, Iterator, Mapping
from fractions import Fraction
from typing import NamedTuple

from symsvd._checker.algebra import Poly, identity, number, product, scalars, total, word_poly
from symsvd._checker.definitions import DIAGONAL, closure
from symsvd._checker.letters import (
    MEMBER_SUM,
    Atoms,
    Letter,
    Monomial,
    Word,
    is_diagonal,
    letters_in,
    ones_letter,
    transposed,
)
from symsvd._checker.members import has_sum, members_of, opened, renamed, summed_over
from symsvd._checker.names import variant
from symsvd._checker.normal_form import merged
from symsvd._checker.spaces import ONE, Member, Shape, Space

# The name of the function that gives the diagonal of a square matrix as a vector.
DIAGONAL_OF_A_MATRIX: str = variant(DIAGONAL.name, "of")


# Making polynomials


def of_letters(letters: Iterable[Letter]) -> list[Poly]:
    return [product(letter) for letter in letters]


def ones(space: Space) -> Poly:
    return number(1) if space == ONE else product(ones_letter(space))


def all_ones(shape: Shape) -> Poly:
    """Make the matrix whose entries are all 1."""
    rows, cols = shape
    return ones(rows) * ones(cols).T


def size(space: Space) -> Poly:
    """Write a size as a scalar. N is the atom 1'1."""
    return identity(space).trace()


def zero_like(poly: Poly) -> Poly:
    return Poly(*poly.shape)


def inverted(atoms: Atoms) -> Atoms:
    return tuple((atom, -exponent) for atom, exponent in atoms)


def atom_power(atom: Word, exponent: int = 1) -> Poly:
    return scalars(((atom, exponent),) if exponent else ())


def reciprocal(monomial: Poly) -> Poly:
    """Return one over the scalar part of a monomial."""
    [((atoms, _), coefficient)] = monomial.terms.items()
    return scalars(inverted(atoms), 1 / coefficient)


def power(poly: Poly, exponent: int) -> Poly:
    """Raise a square polynomial to a power that is not negative."""
    raised = identity(poly.rows)
    for _ in range(exponent):
        raised = raised * poly
    return raised


# Recognising special forms


class OnlyTerm(NamedTuple):
    """The parts of a polynomial that has one term."""

    coefficient: Fraction
    atoms: Atoms
    word: Word


def only_monomial(poly: Poly) -> OnlyTerm | None:
    if len(poly.terms) != 1:
        return None
    [((atoms, word), coefficient)] = poly.terms.items()
    return OnlyTerm(coefficient, atoms, word)


def as_letter(poly: Poly) -> Letter | None:
    """Return the letter, if the polynomial is nothing else."""
    match only_monomial(poly):
        case (1, (), (letter,)) | (1, (((letter,), 1),), ()) if product(letter) == poly:
            return letter
    return None


def as_number(poly: Poly) -> Fraction | None:
    if not poly.is_scalar or any(atoms for atoms, _ in poly.terms):
        return None
    return poly.terms.get(((), ()), Fraction(0))


def is_size(atom: Word) -> bool:
    return len(atom) == 2 and atom[0].is_ones and atom[1].is_ones


def scalar_multiple(poly: Poly) -> Poly | None:
    """Return c, if the polynomial is c times the identity."""
    is_multiple = poly.rows == poly.cols and not any(word for _, word in poly.terms)
    return Poly(ONE, ONE, poly.terms.items()) if is_multiple else None


def as_diagonal(vector: Poly) -> Poly | None:
    """Return D, if the vector is D 1 for a diagonal D."""
    if vector.cols != ONE:
        return None
    terms = []
    for (atoms, word), coefficient in vector.terms.items():
        if not (word and word[-1].is_ones and is_diagonal(word[:-1])):
            return None
        terms.append(((atoms, word[:-1]), coefficient))
    return Poly(vector.rows, vector.rows, terms)


# Taking terms apart


def monomials(poly: Poly) -> Iterator[Poly]:
    """Yield each term, with its coefficient, as a polynomial."""
    return (Poly(*poly.shape, [term]) for term in poly.terms.items())


def part(poly: Poly, keep: Callable[[Monomial], bool]) -> Poly:
    """Add up the terms for whose monomials `keep` holds."""
    return Poly(*poly.shape, (term for term in poly.terms.items() if keep(term[0])))


def first_coefficient(poly: Poly) -> Fraction:
    return next(iter(poly.terms.values()))


def first_word(poly: Poly) -> Word:
    _, word = next(iter(poly.terms))
    return word


def atoms_of(*polys: Poly) -> set[Word]:
    return {atom for poly in polys for atoms, _ in poly.terms for atom, _ in atoms}


def by_power(poly: Poly, atom: Word) -> dict[int, Poly]:
    """Find the polynomial's coefficient for each power of the atom, from the lowest up."""

    def exponent_in(monomial: Monomial) -> int:
        atoms, _ = monomial
        return dict(atoms).get(atom, 0)

    def coefficient(exponent: int) -> Poly:
        return atom_power(atom, -exponent) * part(poly, lambda monomial: exponent_in(monomial) == exponent)

    return {exponent: coefficient(exponent) for exponent in sorted(set(map(exponent_in, poly.terms)))}


def by_sign(poly: Poly) -> tuple[Poly, Poly]:
    """Write `poly = 0` as two sides with no minus sign: a - b + c gives a + c and b."""
    positive = part(poly, lambda monomial: poly.terms[monomial] > 0)
    if not positive:
        return -poly, positive
    return positive, positive - poly


def plus_first(poly: Poly) -> Poly:
    """Put the terms with a positive coefficient before the others."""
    return Poly(*poly.shape, sorted(poly.terms.items(), key=lambda term: term[1] < 0))


def denominators(*polys: Poly) -> Atoms:
    """Find the least product of atoms that clears every negative power."""
    needed: dict[Word, int] = {}
    for poly in polys:
        for atoms, _ in poly.terms:
            for atom, exponent in atoms:
                if exponent < 0:
                    needed[atom] = max(-exponent, needed.get(atom, 0))
    return merged((), needed.items())


# Which letters a polynomial holds


def is_one_of(letter: Letter, letters: Collection[Letter]) -> bool:
    """Tell whether the letter or its transpose is among the letters. One member of a family stands for all."""
    if letter.base in letters:
        return True
    return bool(letter.members) and any(listed.name == letter.name and listed.members for listed in letters)


def is_sum_or_diagonal(letter: Letter) -> bool:
    """Tell whether the letter is a sum over members or the diagonal of a product. A degree is counted through these."""
    return letter.definition is not None and letter.definition.function in (MEMBER_SUM, DIAGONAL_OF_A_MATRIX)


def factors_in(monomials: Iterable[Monomial]) -> Iterator[Letter]:
    """Yield the *factors*: the letters, with a sum over members or a diagonal replaced by those it is made of."""
    for monomial in monomials:
        for letter in letters_in(monomial):
            if is_sum_or_diagonal(letter):
                yield from factors_in(letter.arguments[0].terms)
            else:
                yield letter.base


def holds(poly: Poly, letters: Collection[Letter]) -> bool:
    """Tell whether one of the letters stands in the polynomial, or is among its factors."""
    return any(is_one_of(letter, letters) for letter in (*poly.letters(), *factors_in(poly.terms)))


def factors_among(letters: Iterable[Letter], *values: Poly) -> set[Letter]:
    """Select the letters that are factors of the values."""
    present = {factor for poly in values for factor in factors_in(poly.terms)}
    return {letter for letter in letters if is_one_of(letter, present)}


def dependencies_among(letters: Iterable[Letter], start: Iterable[Letter]) -> set[Letter]:
    """Select the letters that are among `start`, or in their definitions."""
    present = closure(start)
    return {letter for letter in letters if is_one_of(letter, present)}


def applied_in(*values: Poly) -> list[Letter]:
    """List the factors that are values of functions."""
    factors = {factor for poly in values for factor in factors_in(poly.terms)}
    return sorted(factor for factor in factors if factor.definition)


def beyond_polynomials(*values: Poly) -> list[Letter]:
    """List the factors that are values of functions, and those that stand in a divisor."""
    summands = [body for poly in values for _, body in opened(poly)]
    in_divisors = [letter.base for atom, _ in denominators(*summands) for letter in atom]
    return applied_in(*values) + in_divisors


def with_letters(poly: Poly, letters: Collection[Letter]) -> Poly:
    """Add up the terms that hold one of the letters."""

    def holds_a_letter(monomial: Monomial) -> bool:
        return any(
            is_one_of(letter, letters) or (is_sum_or_diagonal(letter) and holds(letter.arguments[0], letters))
            for letter in letters_in(monomial)
        )

    return part(poly, holds_a_letter)


def degree(monomial: Monomial, letters: Collection[Letter]) -> int:
    """Count how often the letters are factors of the monomial. A divisor counts negatively."""
    atoms, word = monomial
    in_atoms = sum(exponent * _degree_of_word(atom, letters) for atom, exponent in atoms)
    return in_atoms + _degree_of_word(word, letters)


def _degree_of_word(word: Word, letters: Collection[Letter]) -> int:
    count = 0
    for letter in word:
        if is_one_of(letter, letters):
            count += 1
        elif is_sum_or_diagonal(letter):
            count += highest_degree(letter.arguments[0], letters)
    return count


def highest_degree(poly: Poly, letters: Collection[Letter]) -> int:
    return max((degree(monomial, letters) for monomial in poly.terms), default=0)


def is_homogeneous(rows: Iterable[Poly], unknowns: Collection[Letter]) -> bool:
    """Tell whether every term holds exactly one of the unknowns."""
    return all(degree(monomial, unknowns) == 1 for row in rows for monomial in row.terms)


# Sums over members


def inside_sums(poly: Poly, change: Callable[[Poly], Poly]) -> Poly:
    """Apply a linear change. In a sum over members, apply it to what is summed."""
    if not any(map(has_sum, poly.terms)):
        return change(poly)
    summands: dict[tuple[Member, ...], list[Poly]] = {}
    for over, body in opened(poly):
        summands.setdefault(over, []).append(body)
    parts = [summed_over(change(total(poly.shape, bodies)), over) for over, bodies in summands.items()]
    return total(parts[0].shape, parts)


def every_member(members: Iterable[Member], sizes: Mapping[Space, int]) -> Iterator[dict[Member, Member]]:
    """Yield each way to give the members numbers, at these sizes of their families."""

    def numbered(count: Space) -> list[Member]:
        return [Member(label, count) for label in range(1, count.dimension(sizes) + 1)]

    ordered = sorted(members)
    choices = itertools.product(*(numbered(member.last) for member in ordered))
    return (dict(zip(ordered, choice, strict=True)) for choice in choices)


def with_sums_written_out(poly: Poly, sizes: Mapping[Space, int]) -> Poly:
    """Write each sum over members out term by term, for these numbers of members."""
    if not any(map(has_sum, poly.terms)):
        return poly
    summands = (renamed(body, numbers) for over, body in opened(poly) for numbers in every_member(over, sizes))
    return total(poly.shape, summands)


# Substitution


def substitute(poly: Poly, values: Mapping[Letter, Poly], invert: Callable[[Poly], Poly] = reciprocal) -> Poly:
    """Replace letters, all at once, by values of the same shape. `invert` gives one over a divisor that has changed.

    What is given for one member of a family is put in for each.
    """
    if any(letter.members or letter.is_sum for letter in poly.letters()):
        candidates = {letter: _value_for(letter, values, invert) for letter in sorted(poly.letters())}
        values = {letter: value for letter, value in candidates.items() if value is not None}
    terms = []
    for (atoms, word), coefficient in poly.terms.items():
        changing = tuple((atom, exponent) for atom, exponent in atoms if any(letter.base in values for letter in atom))
        scalar = scalars(merged(atoms, inverted(changing)), coefficient)
        for atom, exponent in changing:
            value = _substituted_word(atom, atom[0].rows, values).trace()
            scalar = scalar * power(value if exponent > 0 else invert(value), abs(exponent))
        terms.append(scalar * _substituted_word(word, poly.rows, values))
    return total(poly.shape, terms)


def _substituted_word(word: Word, rows: Space, values: Mapping[Letter, Poly]) -> Poly:
    so_far = identity(rows)
    for letter in word:
        value = values.get(letter.base)
        if value is None:
            value = product(letter)
        elif letter.transposed:
            value = value.T
        so_far = so_far * value
    return so_far


def _value_for(letter: Letter, values: Mapping[Letter, Poly], invert: Callable[[Poly], Poly]) -> Poly | None:
    """Find what replaces a letter that may be a sum over members, or another member of a family that has a value."""
    if letter in values:
        return values[letter]
    if letter.is_sum and holds(letter.arguments[0], values):
        return inside_sums(product(letter), lambda body: substitute(body, values, invert))
    if letter.members:
        for family_member, value in values.items():
            if family_member.name == letter.name and len(set(family_member.members)) == len(letter.members):
                return renamed(value, dict(zip(family_member.members, letter.members, strict=True)))
    return None


# Terms that are linear in an unknown


class LinearPart(NamedTuple):
    """`left * x * right`, where x is an unknown or its transpose."""

    left: Poly
    unknown: Letter
    right: Poly


def left_factor(poly: Poly, unknown: Letter) -> Poly | None:
    """Return L, if the polynomial is L times the unknown."""
    parts = linear_parts(poly, unknown)
    if not parts or parts[0].unknown != unknown:
        return None
    left = parts[0].left
    return left if left * product(unknown) == poly else None


def linear_parts(poly: Poly, unknown: Letter) -> list[LinearPart] | None:
    """Gather the terms in the unknown by what stands to its right. Return None if one is not a `LinearPart`."""
    lefts: dict[tuple[Letter, Poly], list[Poly]] = {}
    for over, body in opened(with_letters(poly, {unknown})):
        linear = _as_linear_part(body, unknown)
        if linear is None:
            return None
        left, occurrence, right = linear
        # A sum over members must fit on one side of the unknown.
        if members_of(right).isdisjoint(over):
            left = summed_over(left, over)
        elif members_of(left).isdisjoint(over):
            right = summed_over(right, over)
        else:
            return None
        lefts.setdefault((occurrence, right), []).append(left)
    return [LinearPart(total(group[0].shape, group), occurrence, right) for (occurrence, right), group in lefts.items()]


def _as_linear_part(term: Poly, unknown: Letter) -> LinearPart | None:
    """Split one term into `left * unknown * right`, or return None if it is not of that form.

    An atom that holds the unknown moves into the word, at a cut where the size is 1: (a'x) b becomes b a' x.
    """
    [((atoms, word), coefficient)] = term.terms.items()
    if degree((atoms, word), {unknown}) != 1 or unknown not in term.letters():
        return None
    for atom, _ in atoms:
        if not any(letter.base == unknown for letter in atom):
            continue
        is_trace = atom[0].rows != ONE
        cut = next((position for position, letter in enumerate(word) if letter.rows == ONE), len(word))
        has_no_cut = cut == len(word) and term.cols != ONE and (bool(word) or term.rows != ONE)
        if is_trace or has_no_cut:
            return None
        atoms = merged(atoms, [(atom, -1)])
        word = word[:cut] + (atom if unknown in atom else transposed(atom)) + word[cut:]
    position = next(position for position, letter in enumerate(word) if letter.base == unknown)
    left = scalars(atoms, coefficient) * word_poly(word[:position], term.rows)
    return LinearPart(left, word[position], word_poly(word[position + 1 :], term.cols))
