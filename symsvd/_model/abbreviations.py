"""The names that a derivation gives to kernels, centring matrices and the eigenvalue.

*Folding* writes a polynomial with these names, such as `K` in place of `Phi Psi'`.
"""

from __future__ import annotations

import itertools
from collections.abc import Collection
from dataclasses import dataclass
from enum import Enum, auto
from fractions import Fraction
from functools import cached_property

from symsvd._checker.algebra import Poly, Terms, product, total
from symsvd._checker.letters import Kind, Letter, Monomial
from symsvd._checker.spaces import ONE, Member, Space
from symsvd._model import polynomials as polys
from symsvd._model.matching import contexts, without_multiples

# The first and the last letter of a word, without their transposes.
_Ends = tuple[Letter, Letter]


class Use(Enum):
    """What an abbreviation is for."""

    KERNEL = auto()
    EIGENVALUE = auto()
    # A centring matrix that removes a bias.
    CENTRING = auto()
    # A centring matrix that the problem brought, multiplied out.
    CENTRED_FEATURES = auto()


@dataclass(frozen=True)
class Abbreviation:
    """A letter that derived formulas use for a longer value."""

    letter: Letter
    value: Poly
    use: Use
    # Whether the engine chose the name.
    is_introduced: bool


@dataclass(frozen=True)
class NamedEigenvalue:
    """The eigenvalue: `letter` stands for `value`, a multiple of `parameter` to the power 1 or -1."""

    letter: Letter
    parameter: Letter
    power: int
    value: Poly
    # The parameter, in terms of `letter`.
    parameter_value: Poly
    # Where the unknowns are matrices beside a scalar eigenvalue: the size that counts their columns.
    columns: Space = ONE

    @property
    def solutions(self) -> Space:
        """Return the size that counts the solutions which the problem holds at once."""
        if self.letter.members:
            return self.letter.members[0].last
        return self.columns if self.letter.is_scalar else self.letter.rows

    @property
    def is_one_of_several(self) -> bool:
        return self.solutions != ONE


@dataclass(frozen=True)
class Folding:
    """All the abbreviations of a derivation."""

    abbreviations: tuple[Abbreviation, ...] = ()
    # The named eigenvalue, if the dual is an eigenproblem.
    spectral: NamedEigenvalue | None = None

    def used_as(self, use: Use) -> list[Abbreviation]:
        return [abbreviation for abbreviation in self.abbreviations if abbreviation.use is use]

    @cached_property
    def _kernels_by_ends(self) -> dict[_Ends | None, list[Abbreviation]]:
        """Group the kernels that are one plain product by their ends. The others are under None."""
        groups: dict[_Ends | None, list[Abbreviation]] = {}
        for kernel in self.used_as(Use.KERNEL):
            groups.setdefault(_ends_of(kernel), []).append(kernel)
        return groups

    def with_kernels(self, poly: Poly) -> Poly:
        """Write the polynomial with the names of the kernels, and of the centring matrices of features."""
        for kernel in self._kernels_by_ends.get(None, ()):
            poly = folded(poly, kernel.letter, kernel.value)
        for centring in self.used_as(Use.CENTRED_FEATURES):
            poly = with_centring(poly, centring.letter, centring.value)
        return total(poly.shape, map(self._with_plain_kernels, polys.monomials(poly)))

    def _with_plain_kernels(self, term: Poly) -> Poly:
        """Fold the kernels that are one plain product into one term. Those with the most letters go first."""
        letters = sorted(set(polys.factors_in(term.terms)))
        candidates: list[Abbreviation] = []
        for ends in itertools.product(letters, letters):
            candidates += self._kernels_by_ends.get(ends, ())
        for kernel in sorted(candidates, key=lambda kernel: -len(kernel.value.letters())):
            term = folded(term, kernel.letter, kernel.value)
        return term

    def with_eigenvalue(self, poly: Poly) -> Poly:
        """Write powers of the eigenvalue in place of those of its parameter."""
        eigenvalue = self.spectral
        if eigenvalue is None or eigenvalue.letter == eigenvalue.parameter:
            return poly
        if eigenvalue.letter.is_scalar:
            return polys.substitute(poly, {eigenvalue.parameter: eigenvalue.parameter_value})
        return folded(poly, eigenvalue.letter, eigenvalue.value)

    def meaning_of(self, letter: Letter) -> Poly | None:
        """Return what the letter stands for, if it is a kernel or a centring matrix."""
        for abbreviation in self.abbreviations:
            if abbreviation.letter.name == letter.name and abbreviation.use is not Use.EIGENVALUE:
                return polys.substitute(product(letter), {abbreviation.letter: abbreviation.value})
        return None

    def written_out(self, poly: Poly) -> Poly:
        """Replace each abbreviation by its value."""
        values = {abbreviation.letter: abbreviation.value for abbreviation in self.abbreviations}
        return polys.substitute(poly, values)


def _ends_of(kernel: Abbreviation) -> _Ends | None:
    """Return the ends of a kernel that is one product, belongs to no family, and is no sum over members."""
    term = polys.only_monomial(kernel.value)
    if term is None or not term.word or kernel.letter.free or term.word[0].is_sum:
        return None
    return term.word[0].base, term.word[-1].base


def with_centring(poly: Poly, centring: Letter, value: Poly) -> Poly:
    """Fold a centring matrix H, such as I - 1 1'/N, into the polynomial.

    The letter `centring` is H, and `value` is what it stands for.
    First H X is written for each matrix X that occurs only with its column means subtracted. Then H t is written for
    each term t that stands beside the term that subtracts its mean.
    """
    for matrix in sorted(poly.letters()):
        if matrix.rows != centring.rows or matrix.kind is not Kind.GENERAL or matrix.cols == ONE:
            continue
        column_sums = polys.ones(matrix.rows).T * product(matrix)
        uncentred = without_multiples(poly, [column_sums])
        if uncentred != poly and polys.substitute(uncentred, {matrix: value * product(matrix)}) == poly:
            poly = polys.substitute(uncentred, {matrix: product(centring, matrix)})
    if poly.rows != centring.rows:
        return poly
    for term in polys.monomials(poly):
        centred = value * term
        if len(centred.terms) == 2 and centred.terms.items() <= poly.terms.items():
            poly = poly - centred + product(centring) * term
    return poly


def folded(poly: Poly, letter: Letter, value: Poly) -> Poly:
    """Write the letter wherever all the terms of its value stand together, transposed or not."""
    if not value:
        return poly
    orientations = dict.fromkeys([(product(letter), value), (product(letter.T), value.T)])
    for short_form, long_form in orientations:
        poly = _with_short_form(poly, short_form, long_form, letter.free)
    return poly


def _with_short_form(poly: Poly, short_form: Poly, long_form: Poly, members: Collection[Member]) -> Poly:
    """Replace each multiple of the long form by that of the short form. The two are equal for all of `members`."""
    longest = max(long_form.terms, key=lambda monomial: len(monomial[1]))
    longest_atoms, longest_word = longest
    if not longest_word:
        return poly
    coefficients = {atom for atom, _ in longest_atoms}
    terms = dict(poly.terms)
    # A folded term joins this list, since it may hold the long form once more.
    waiting = list(terms)
    for monomial in waiting:
        if monomial not in terms:
            continue
        for context in contexts(longest, monomial, coefficients, members):
            occurrence = context.around(long_form)
            scale = _multiple_among(terms, occurrence, monomial)
            if not scale:
                continue
            [(short_monomial, coefficient)] = context.around(short_form).items()
            replaced = [
                (short_monomial, scale * coefficient) if old == monomial else (old, old_coefficient)
                for old, old_coefficient in terms.items()
                if old == monomial or old not in occurrence
            ]
            terms = dict(Poly(*poly.shape, replaced).terms)
            waiting.append(short_monomial)
            break
    return Poly(*poly.shape, terms.items())


def _multiple_among(terms: Terms, wanted: Terms, monomial: Monomial) -> Fraction | None:
    """Find c such that all of c times `wanted` is among the terms. The monomial must be in both."""
    if not wanted.get(monomial):
        return None
    scale = terms[monomial] / wanted[monomial]
    is_present = all(terms.get(part) == scale * coefficient for part, coefficient in wanted.items())
    return scale if is_present else None
