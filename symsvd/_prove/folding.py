"""Writes polynomials with the names of definitions."""

from __future__ import annotations

from collections.abc import Iterable

from symsvd import _polynomials as polys
from symsvd._checker.algebra import ONE, Letter, Poly, product, total
from symsvd._prove.matching import contexts, without_multiples
from symsvd._record import Definition, Spectral


class Folding:
    def __init__(self, definitions: Iterable[Definition], spectral: Spectral | None) -> None:
        self.definitions: list[Definition] = []
        self.spectral = spectral
        self._sums: list[Definition] = []
        self._centrings: list[Definition] = []
        # Kernels that are one product, by their first and last letters.
        self._products: dict[tuple[Letter, Letter], list[Definition]] = {}
        for definition in definitions:
            self.add(definition)

    def add(self, definition: Definition) -> None:
        self.definitions.append(definition)
        _, _, word = polys.only_monomial(definition.value) or (1, (), ())
        if definition.role == "centred features":
            self._centrings.append(definition)
        elif definition.role == "kernel":
            (self._products.setdefault((word[0].base, word[-1].base), []) if word else self._sums).append(definition)

    def with_kernels(self, poly: Poly) -> Poly:
        for definition in self._sums:
            poly = folded(poly, definition.letter, definition.value)
        for definition in self._centrings:
            poly = with_centring(poly, definition.letter, definition.value)
        parts = []
        for part in polys.monomials(poly):
            letters = sorted(part.letters())
            relevant = [own for first in letters for last in letters for own in self._products.get((first, last), ())]
            for definition in sorted(relevant, key=lambda own: -len(own.value.letters())):
                part = folded(part, definition.letter, definition.value)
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


def with_centring(poly: Poly, h: Letter, value: Poly) -> Poly:
    """H X in place of each matrix X, and then each term, that stands only with its mean taken off."""
    for x in sorted(x for x in poly.letters() if x.rows == h.rows and x.kind == "general" and x.cols != ONE):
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
            for context in contexts(lead, monomial, free) if monomial in terms else ():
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
