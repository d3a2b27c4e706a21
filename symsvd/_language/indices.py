"""Index notation in matrix form. A free index is a basis vector, and a sum joins the places where it stands."""

from __future__ import annotations

from fractions import Fraction

from symsvd import _polynomials as polys
from symsvd._checker.algebra import (
    ONE,
    Letter,
    Poly,
    Word,
    identity,
    is_diagonal,
    letter,
    product,
    scalars,
    total,
    transposed,
)
from symsvd._language.functions import Functions
from symsvd._language.scope import NEW_SPACE, UNKNOWN_ROLES, Refusal, Scope, Symbol
from symsvd._language.tree import Node


class NoMatrixForm(Refusal):
    def __init__(self) -> None:
        super().__init__(
            "this sum has no matrix form here: name the part that depends on the indices with let or kernel"
        )


class Indices:
    def __init__(self, scope: Scope, functions: Functions) -> None:
        self._scope, self._functions = scope, functions

    def unit(self, index: str) -> Poly:
        shape = self._scope.space_of(index), ONE
        return self._functions.make("unit", (), shape, detail=(index,), name=f"unit#{index}")

    def entry(self, stack: Poly, indices: tuple[str, ...]) -> Poly:
        """A stack's entry at two indices, or at one: a number, or the row as a column."""
        if len(indices) == 2:
            return self.unit(indices[0]).T * stack * self.unit(indices[1])
        return stack.T * self.unit(indices[0]) if indices else stack

    def stacked(self, poly: Poly, indices: tuple[str, ...], exactly: bool) -> Poly | None:
        """The stack whose entry is `poly`. With `exactly`, only if that takes no new letters."""
        if not indices:
            return poly
        if len(indices) + (poly.rows != ONE) + (poly.cols != ONE) > 2:
            return None
        row = self.unit(indices[1]).T * poly if len(indices) == 2 else poly if poly.rows == ONE else poly.T
        result = self.unit(indices[0]) * row
        try:
            return self.sum_over_all(result, indices, exactly)
        except NoMatrixForm:
            return None

    def named_stack(self, poly: Poly, indices: tuple[str, ...], name: str, definition: Node | None) -> Poly:
        """The stack whose entry is `poly`; where there is no formula for it, a letter with that entry."""
        exact = self.stacked(poly, indices, exactly=True)
        if exact is not None:
            return exact
        slots = self._slots(indices)
        column = self.renamed(poly.T if poly.rows == ONE else poly, dict(zip(indices, slots, strict=True)))
        rows = self._scope.space_of(slots[0])
        is_per_point = column.is_scalar and len(slots) == 1
        shape = rows, rows if is_per_point else self._scope.space_of(slots[1]) if slots[1:] else column.rows
        is_new = self._functions.made("stack", (column,), (*slots, *shape)) is None
        own = name or self._scope.unused_name("S#new" if NEW_SPACE in shape else "S")
        kind = "diagonal" if is_per_point else "general"
        stack = self._functions.make("stack", (column,), shape, kind, slots, own)
        value = stack * polys.ones(rows) if is_per_point else stack
        if is_new:
            written = indices if definition else slots
            symbol = Symbol(own, "defined", value, written, polys.as_letter(stack), definition)
            symbol.is_introduced = NEW_SPACE not in shape
            self._scope.add(symbol)
        return value

    def _slots(self, indices: tuple[str, ...]) -> tuple[str, ...]:
        """The indices in which a stack is defined, whichever it was met with."""
        slots: list[str] = []
        for index in indices:
            declared = self._scope.indices_on(self._scope.space_of(index))
            slots.append(next(i for i in [*declared, declared[0] + "#b"] if i not in slots))
        return tuple(slots)

    def renamed(self, poly: Poly, names: dict[str, str]) -> Poly:
        functions, values = self._functions, {}
        for x in sorted(poly.letters()):
            fresh = functions.fresh.get(x)
            if fresh and fresh.indices & names.keys():
                if fresh.function == "unit":
                    values[x] = self.unit(names[fresh.detail[0]])
                else:
                    values[x] = functions.apply(fresh.function, *(self.renamed(a, names) for a in fresh.arguments))
        return polys.substitute(poly, values, functions.inverse)

    def sum_over_all(self, poly: Poly, indices: tuple[str, ...], exactly: bool = False) -> Poly:
        """Each term is summed first over the index that it holds least often, which keeps it a matrix product."""
        groups: dict[tuple[str, ...], list[Poly]] = {}
        for term in polys.monomials(poly):
            [monomial] = term.terms
            counts = {i: polys.degree(monomial, self.unit(i).letters()) for i in indices}
            groups.setdefault(tuple(sorted(indices, key=counts.__getitem__)), []).append(term)
        parts = []
        for order, terms in groups.items():
            parts.append(total(poly.shape, terms))
            for index in order:
                parts[-1] = self.sum_over(parts[-1], index, exactly)
        return total(poly.shape, parts)

    def sum_over(self, poly: Poly, index: str, exactly: bool = False) -> Poly:
        self._functions.spend(4 * len(poly.terms))
        if not exactly:
            poly = self._with_stacks_for_vectors(poly, index)
        # Between two placeholder vectors, every product is a set of closed words.
        row, col = letter("(row)", poly.rows), letter("(col)", poly.cols)
        closed = poly if poly.rows == ONE else product(row.T) * poly
        closed = closed if poly.cols == ONE else closed * product(col)
        summed = (self._summed(atoms, c, index, exactly) for (atoms, _), c in closed.terms.items())
        return _opened(total((ONE, ONE), summed), row, col)

    def _with_stacks_for_vectors(self, poly: Poly, index: str) -> Poly:
        """Vectors such as exp(x_i) become rows of a stack."""
        values = {}
        for x in sorted(poly.letters()):
            fresh = self._functions.fresh.get(x)
            if fresh and fresh.function != "unit" and fresh.indices == {index} and x.cols == ONE != x.rows:
                values[x] = self.entry(self.named_stack(product(x), (index,), "", None), (index,))
        return polys.substitute(poly, values, self._functions.inverse)

    def _summed(self, atoms: tuple[tuple[Word, int], ...], coefficient: Fraction, index: str, exactly: bool) -> Poly:
        functions, space = self._functions, self._scope.space_of(index)
        unit = polys.as_letter(self.unit(index))
        assert unit
        weight, strands, loops, others = identity(space), [], [], []
        for atom, n in atoms:
            word = atom if atom[-1] == unit else transposed(atom)
            is_plain = word[-1] == unit and index not in functions.indices_of(x for x in word if x.base != unit)
            if index not in functions.indices_of(atom):
                others.append((atom, n))
            elif is_plain and is_diagonal(word[1:-1]) and (word[0].kind == "ones" or word[0] == unit.T):
                entry = polys.word_poly(word[1:-1], space)
                weight = weight * polys.power(entry if n > 0 else functions.inverse(entry), abs(n))
            elif is_plain and n > 0 and word[0] != unit.T:
                strands += [word[:-1]] * n
            elif is_plain and n == 1:
                loops.append(word)
            else:
                weight = weight * self._per_point(scalars(((atom, n),)), index, exactly)
        unknowns = self._scope.letters(*UNKNOWN_ROLES)

        def is_known(word: Word) -> bool:
            return not any(x.base in unknowns or x.name.startswith("(") for x in word)

        # A product has two ends. Any further factor of the index becomes a diagonal weight, if possible a known one.
        if len(loops) == 1 and (not strands or (all(map(is_known, strands)) and not exactly)):
            for strand in strands:
                weight = weight * functions.diag(product(*strand).T)
            return scalars(tuple(others), coefficient) * (product(*loops[0][1:-1]) * weight).trace()
        for loop in loops:
            weight = weight * self._per_point(product(*loop), index, exactly)
        strands.sort(
            key=lambda word: (not word[0].name.startswith("("), is_known(word), not functions.indices_of(word))
        )
        for strand in strands[2:]:
            if exactly:
                raise NoMatrixForm
            weight = weight * functions.diag(product(*strand).T)
        first, second, *_ = (*(product(*strand) for strand in strands), polys.ones(space).T, polys.ones(space).T)
        return scalars(tuple(others), coefficient) * first * weight * second.T

    def _per_point(self, scalar: Poly, index: str, exactly: bool) -> Poly:
        """The diagonal matrix whose entry at the index is the scalar."""
        letters = scalar.letters()
        if exactly or self._functions.indices_of(letters) != {index} or any(x.name[0] == "(" for x in letters):
            raise NoMatrixForm
        return self._functions.diag(self.named_stack(scalar, (index,), "", None))


def _opened(closed: Poly, row: Letter, col: Letter) -> Poly:
    """The matrix P, given row' P col."""
    parts = []
    for (atoms, _), coefficient in closed.terms.items():
        word: Word = ()
        rest = []
        for atom, n in atoms:
            if row in atom or row.T in atom:
                word = (atom if atom[0] == row.T else transposed(atom)) + word
            elif col in atom or col.T in atom:
                word += atom if atom[-1] == col else transposed(atom)
            else:
                rest.append((atom, n))
        inner = tuple(x for x in word if x.base not in (row, col))
        parts.append(scalars(tuple(rest), coefficient) * polys.word_poly(inner, row.rows))
    return total((row.rows, col.rows), parts)
