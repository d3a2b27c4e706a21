"""Gives names to kernels, centring matrices and the eigenvalue, where the file has not."""

from __future__ import annotations

import itertools

from symsvd import _polynomials as polys
from symsvd._checker.algebra import ONE, Letter, Poly, Word, identity, letter, product, scalars, transposed
from symsvd._derive.workbench import Workbench
from symsvd._language import tree
from symsvd._language.scope import UNKNOWN_ROLES, Function, Symbol
from symsvd._prove.folding import Folding, folded, with_centring
from symsvd._record import Definition, Spectral


class Naming(Folding):
    def __init__(self, bench: Workbench) -> None:
        super().__init__((), None)
        self._bench, self._scope = bench, bench.scope
        bench.problem.lowering.with_kernels = self.with_kernels
        for symbol in bench.problem.kernels:
            # A kernel that is a letter already, or that the assumptions reduce to something else, needs no name.
            if symbol.stack and not polys.as_letter(symbol.stack) and bench.tidy(symbol.stack) == symbol.stack:
                self._define(symbol.name, symbol.stack, "kernel", False)

    def _define(self, name: str, value: Poly, role: str, is_introduced: bool) -> Letter:
        x = letter(name, *value.shape, "symmetric" if value == value.T else "general")
        self.add(Definition(x, value, role, is_introduced))
        return x

    def name(self, wanted: str, value: Poly, role: str) -> Letter:
        """The author's name for the value if there is one, and otherwise a new one."""
        for known in self.definitions:
            if known.value == value:
                return known.letter
        own = [s for s in self._scope.symbols.values() if s.role == "defined" and s.value == value and not s.indices]
        if own:
            return self._define(own[0].name, value, role, False)
        name = self._scope.unused_name(wanted)
        self._scope.add(Symbol(name, "defined", value, definition=self._bench.raising.matrix(value)))
        return self._define(name, value, role, True)

    def forget_after(self, count: int) -> None:
        """Takes back the names of a step that was not taken."""
        for definition in self.definitions[count:]:
            if definition.is_introduced:
                del self._scope.symbols[definition.letter.name]
        del self.definitions[count:]

    def name_centrings(self, polynomials: list[Poly]) -> None:
        """Names I - 1 1'/N where it stands multiplied out, as it does once features are centred by hand."""
        spaces = {x.rows for poly in polynomials for x in poly.letters() if x.kind == "ones"}
        for space in (space for space in self._scope.sizes if space in spaces):
            ones = polys.ones(space)
            value = identity(space) - polys.reciprocal(polys.size(space)) * ones * ones.T
            new = letter("(new)", space, space, "symmetric")
            if any(with_centring(poly, new, value) != poly for poly in polynomials):
                self.name("H", value, "centred features")

    def is_feature(self, x: Letter) -> bool:
        symbol = self._scope.symbols.get(x.name)
        return bool(symbol and symbol.call and x.kind == "general")

    def name_kernels(self, polynomials: list[Poly]) -> None:
        """Names each product that goes from points into a feature space and back, if the file does not."""
        found: dict[Word, None] = {}
        for poly in map(self.with_kernels, polynomials):
            for atoms, word in poly.terms:
                for own in (word, *(atom for atom, _ in atoms)):
                    found |= dict.fromkeys(w for w in self._crossings(own) if transposed(w) not in found)
        found = dict.fromkeys(sorted(found, key=lambda word: [self._scope.position(x.name) for x in word]))
        given = [
            s for s in self._scope.symbols.values() if s.call and not polys.as_letter(s.stack) and s.stack.cols != ONE
        ]
        pairs = [(a.stack * b.stack.T) for n, a in enumerate(given) for b in given[n:] if a.stack.cols == b.stack.cols]
        named = [self.with_kernels(poly) for poly in polynomials] if pairs else []
        linear = [p for p in pairs if any(folded(poly, letter("(new)", *p.shape), p) != poly for poly in named)]
        values = [*(product(*word) for word in found), *(p for p in linear if not polys.as_letter(p))]
        for n, value in enumerate(values, 1):
            self._introduce_kernel("K" + str(n) * (len(values) > 1), value)

    def _crossings(self, word: Word) -> list[Word]:
        unknowns = self._scope.letters(*UNKNOWN_ROLES)
        ends = [at for at, x in enumerate(word) if self.is_feature(x)]
        spans = [word[a : b + 1] for a, b in itertools.pairwise(ends) if word[b].transposed > word[a].transposed]
        spans = [w for w in spans if not any(x.base in unknowns or x.cols == ONE for x in w)]
        return [min(w, transposed(w), key=lambda own: self._scope.position(own[0].name)) for w in spans]

    def _introduce_kernel(self, wanted: str, value: Poly) -> None:
        scope, name = self._scope, self._scope.unused_name(wanted)
        relation = self._bench.raising.equation(value, value, "index")
        indices = tree.free_indices(relation.left)
        if len(indices) != 2:
            self.name(name, value, "kernel")
            return
        indices = (scope.indices_on(value.rows)[0], *(i for i in indices if i != scope.indices_on(value.rows)[0]))
        scope.add(Symbol(name, "kernel", value, indices, definition=relation.left))
        points = [
            n for i in indices for n in tree.walk(relation.left) if isinstance(n, tree.Name) and n.indices == (i,)
        ]
        if len(points) == 2:
            scope.functions[name] = Function(name, "kernel", tuple(points), relation.left)
        self._define(name, value, "kernel", True)

    def written_out(self, poly: Poly) -> Poly:
        return polys.substitute(poly, {d.letter: d.value for d in self.definitions})

    def set_eigenvalue(self, name: str, parameter: Letter, power: int, value: Poly, is_introduced: bool) -> None:
        x = parameter if name == parameter.name else letter(name, *value.shape, "diagonal")
        coefficient, atoms, _ = polys.only_monomial(value) or (1, (), ())
        scale = scalars(tuple(item for item in atoms if polys.is_size(item[0])), coefficient)
        in_terms = polys.reciprocal(scale) * product(x)
        self.spectral = Spectral(x, parameter, power, value, in_terms if power > 0 else self._bench.inverse(in_terms))
        if x != parameter:
            self.add(Definition(x, value, "eigenvalue", is_introduced))
        if is_introduced:
            self._scope.add(Symbol(name, "eigenvalue", value, definition=self._bench.raising.matrix(value)))
