"""Writes polynomials with the names of definitions."""

from __future__ import annotations

from collections.abc import Iterable

from symsvd import _polynomials as polys
from symsvd._checker.algebra import Letter, Poly, product, total
from symsvd._prove.matching import contexts
from symsvd._record import Definition, Spectral


class Folding:
    def __init__(self, definitions: Iterable[Definition], spectral: Spectral | None) -> None:
        self.definitions: list[Definition] = []
        self.spectral = spectral
        self._sums: list[Definition] = []
        # Kernels that are one product, by their first and last letters.
        self._products: dict[tuple[Letter, Letter], list[Definition]] = {}
        for definition in definitions:
            self.add(definition)

    def add(self, definition: Definition) -> None:
        self.definitions.append(definition)
        _, _, word = polys.only_monomial(definition.value) or (1, (), ())
        if definition.role == "kernel":
            (self._products.setdefault((word[0].base, word[-1].base), []) if word else self._sums).append(definition)

    def with_kernels(self, poly: Poly) -> Poly:
        for definition in self._sums:
            poly = folded(poly, definition.letter, definition.value)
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
