"""The names that a derivation gives to kernels, centring matrices and the eigenvalue, and writing with them."""

from __future__ import annotations

import itertools
from dataclasses import dataclass
from enum import Enum, auto
from functools import cached_property

from symsvd._checker.algebra import Kind, Letter, Poly, product, total
from symsvd._checker.spaces import ONE, Space
from symsvd._model import polynomials as polys
from symsvd._model.matching import contexts, without_multiples


class Use(Enum):
    KERNEL = auto()
    EIGENVALUE = auto()
    # A centring matrix that removes a bias.
    CENTRING = auto()
    # One that the problem brought, multiplied out.
    CENTRED_FEATURES = auto()


@dataclass(frozen=True)
class Abbreviation:
    letter: Letter
    value: Poly
    use: Use
    is_introduced: bool


@dataclass(frozen=True)
class Spectral:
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
        """The size that counts the solutions which the problem holds at once."""
        if self.letter.members:
            return self.letter.members[0].last
        return self.columns if self.letter.is_scalar else self.letter.rows

    @property
    def is_one_of_several(self) -> bool:
        return self.solutions != ONE


@dataclass(frozen=True)
class Folding:
    abbreviations: tuple[Abbreviation, ...] = ()
    spectral: Spectral | None = None

    def used_as(self, use: Use) -> list[Abbreviation]:
        return [abbreviation for abbreviation in self.abbreviations if abbreviation.use is use]

    @cached_property
    def _kernels_by_ends(self) -> dict[tuple[Letter, Letter] | None, list[Abbreviation]]:
        """Kernels that are one plain product, by their first and last letters; the others under None."""
        found: dict[tuple[Letter, Letter] | None, list[Abbreviation]] = {}
        for kernel in self.used_as(Use.KERNEL):
            _, _, word = polys.only_monomial(kernel.value) or (1, (), ())
            is_plain = word and not (kernel.letter.free or word[0].is_sum)
            found.setdefault((word[0].base, word[-1].base) if is_plain else None, []).append(kernel)
        return found

    def with_kernels(self, poly: Poly) -> Poly:
        for kernel in self._kernels_by_ends.get(None, ()):
            poly = folded(poly, kernel.letter, kernel.value)
        for centring in self.used_as(Use.CENTRED_FEATURES):
            poly = with_centring(poly, centring.letter, centring.value)
        parts = []
        for part in polys.monomials(poly):
            ends = itertools.product(sorted(set(polys.factors_in(part.terms))), repeat=2)
            relevant = [kernel for pair in ends for kernel in self._kernels_by_ends.get((pair[0], pair[1]), ())]
            for kernel in sorted(relevant, key=lambda kernel: -len(kernel.value.letters())):
                part = folded(part, kernel.letter, kernel.value)
            parts.append(part)
        return total(poly.shape, parts)

    def with_eigenvalue(self, poly: Poly) -> Poly:
        """Powers of the eigenvalue in place of those of its parameter."""
        spectral = self.spectral
        if spectral is None or spectral.letter == spectral.parameter:
            return poly
        if spectral.letter.is_scalar:
            return polys.substitute(poly, {spectral.parameter: spectral.parameter_value})
        return folded(poly, spectral.letter, spectral.value)

    def meaning_of(self, x: Letter) -> Poly | None:
        """What a kernel or a centring matrix stands for."""
        for own in self.abbreviations:
            if own.letter.name == x.name and own.use is not Use.EIGENVALUE:
                return polys.substitute(product(x), {own.letter: own.value})
        return None

    def written_out(self, poly: Poly) -> Poly:
        return polys.substitute(poly, {own.letter: own.value for own in self.abbreviations})


def with_centring(poly: Poly, h: Letter, value: Poly) -> Poly:
    """H X in place of each matrix X, and then each term, that stands only with its mean taken off."""
    for x in sorted(x for x in poly.letters() if x.rows == h.rows and x.kind is Kind.GENERAL and x.cols != ONE):
        rest = without_multiples(poly, [polys.ones(x.rows).T * product(x)])
        if rest != poly and polys.substitute(rest, {x: value * product(x)}) == poly:
            poly = polys.substitute(rest, {x: product(h, x)})
    for term in polys.monomials(poly) if poly.rows == h.rows else ():
        centred = value * term
        if len(centred.terms) == 2 and centred.terms.items() <= poly.terms.items():
            poly = poly - centred + product(h) * term
    return poly


def folded(poly: Poly, x: Letter, value: Poly) -> Poly:
    """The polynomial with `x` wherever all the terms of `value` stand together."""
    for name, own in dict.fromkeys([(product(x), value), (product(x.T), value.T)] if value else []):
        lead = max(own.terms, key=lambda monomial: len(monomial[1]))
        free, terms = {atom for atom, _ in lead[0]}, dict(poly.terms)
        waiting = [monomial for monomial in terms if lead[1]]
        for monomial in waiting:
            for context in contexts(lead, monomial, free, x.free) if monomial in terms else ():
                parts = context.around(own)
                scale = terms[monomial] / parts[monomial] if parts.get(monomial) else 0
                if scale and all(terms.get(m) == scale * c for m, c in parts.items()):
                    [(new, c)] = context.around(name).items()
                    replaced = (
                        (new, scale * c) if m == monomial else (m, old)
                        for m, old in terms.items()
                        if m == monomial or m not in parts
                    )
                    terms = dict(Poly(*poly.shape, replaced).terms)
                    waiting.append(new)
                    break
        poly = Poly(*poly.shape, terms.items())
    return poly
