"""Index notation in matrix form. A free index is a basis vector, and a sum joins the places where it stands."""

from __future__ import annotations

from dataclasses import dataclass, replace
from fractions import Fraction
from functools import partial, reduce

from symsvd._checker.algebra import (
    Kind,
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
    word_poly,
)
from symsvd._checker.members import members_of, renamed
from symsvd._checker.names import variant
from symsvd._checker.spaces import ONE
from symsvd._model import polynomials as polys
from symsvd._model.bounded_expansion import Refusal
from symsvd._model.functions import function_of
from symsvd._model.functions.entries import STACK, UNIT, indices_of
from symsvd._model.functions.inverses import INV
from symsvd._model.functions.matrices import DIAG
from symsvd._model.functions.products import DIAGONAL_OF, HADAMARD
from symsvd._model.scope import Scope
from symsvd._model.symbols import NEW_SPACE, UNKNOWN_ROLES, MapAt, Role, Symbol
from symsvd._syntax.tree import Call, Node, Relation, free_indices, other_index

_ROW, _COL = "(row)", "(col)"


def _is_placeholder(x: Letter) -> bool:
    return x.name in (_ROW, _COL)


class NoMatrixForm(Refusal):
    def __init__(self) -> None:
        super().__init__(
            "this sum has no matrix form here: name the part that depends on the indices with let or kernel"
        )


@dataclass(frozen=True)
class Lowered:
    """A relation with its sides lowered, entry by entry where it has free indices."""

    relation: Relation
    left: Poly
    right: Poly

    @property
    def indices(self) -> tuple[str, ...]:
        return free_indices(self.relation)

    @property
    def ordered(self) -> tuple[Poly, Poly]:
        """The sides, with the larger first."""
        return (self.right, self.left) if self.relation.is_rising else (self.left, self.right)

    @property
    def slack(self) -> Poly:
        return self.ordered[0] - self.ordered[1]


class Indices:
    def __init__(self, scope: Scope) -> None:
        self._scope = scope

    def unit(self, index: str) -> Poly:
        return product(UNIT.at(index, self._scope.space_of(index)))

    def entry(self, stack: Poly, indices: tuple[str, ...]) -> Poly:
        """A stack's entry at two indices, or at one: a number, or the row as a column."""
        indices = self._scope.axes(indices)
        if len(indices) == 2:
            return self.unit(indices[0]).T * stack * self.unit(indices[1])
        return stack.T * self.unit(indices[0]) if indices else stack

    def stacked(self, poly: Poly, indices: tuple[str, ...], exactly: bool) -> Poly | None:
        """The stack whose entry is `poly`, for each member. With `exactly`, only if that takes no new letters."""
        indices = self._scope.axes(indices)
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

    def named_stack(
        self,
        poly: Poly,
        indices: tuple[str, ...],
        name: str = "",
        definition: Node | None = None,
        stacks: MapAt | None = None,
    ) -> Poly:
        """The stack whose entry is `poly`; where there is no formula for it, a letter with that entry."""
        exact = self.stacked(poly, indices, exactly=True)
        if exact is not None:
            return exact
        scope, subscripts, indices = self._scope, indices, self._scope.axes(indices)
        members = scope.members(subscripts) or tuple(sorted(members_of(poly)))
        if not definition and (naming := scope.naming(members)) != dict(zip(members, members, strict=True)):
            first = self.named_stack(renamed(poly, naming), (*(own.name for own in naming.values()), *indices), name)
            return renamed(first, {new: old for old, new in naming.items()})
        if not members_of(poly) <= set(members):
            members = tuple(dict.fromkeys([*members, *sorted(members_of(poly))]))
        slots, names = self._slots(indices), tuple(own.name for own in members)
        column = self.renamed(poly.T if poly.rows == ONE else poly, dict(zip(indices, slots, strict=True)))
        rows = scope.space_of(slots[0])
        is_per_point = column.is_scalar and len(slots) == 1
        shape = rows, rows if is_per_point else scope.space_of(slots[1]) if slots[1:] else column.rows
        is_named = STACK.made(scope, (column,), shape, slots) is not None
        name = name or (variant("S", str(len(scope.symbols))) if NEW_SPACE in shape else scope.unused_name("S"))
        stack = STACK.make(
            scope, (column,), (shape, Kind.DIAGONAL if is_per_point else Kind.GENERAL), slots, name, members
        )
        value = stack * polys.ones(rows) if is_per_point else stack
        if not is_named:
            subscripts = tuple(dict.fromkeys((*subscripts, *names))) if definition else (*names, *slots)
            symbol = Symbol(name, Role.DEFINED, value, subscripts, polys.as_letter(stack), definition, stacks=stacks)
            row = definition if stacks and isinstance(definition, Call) else None
            scope.add(replace(symbol, row=row, is_introduced=NEW_SPACE not in shape))
        return value

    def stacked_sides(self, lowered: Lowered) -> tuple[Poly, Poly] | None:
        """The relation in matrix form, where it has one."""
        left, right = (self.stacked(side, lowered.indices, exactly=True) for side in (lowered.left, lowered.right))
        return None if left is None or right is None else (left, right)

    def entry_sides(self, lowered: Lowered) -> tuple[Poly, Poly]:
        """The relation entry by entry. That is the only way into a stack that has no formula as a whole."""
        sides, taken = (lowered.left, lowered.right), set(lowered.indices)
        if not any(STACK.among(side.letters()) for side in sides):
            return sides
        for _ in range(2):
            for index in [i for i in self._scope.indices_on(sides[0].rows) if i not in taken][:1]:
                taken.add(index)
                sides = self.unit(index).T * sides[0], self.unit(index).T * sides[1]
            sides = sides[0].T, sides[1].T
        return sides

    def _inverse(self, poly: Poly) -> Poly:
        return INV.of(self._scope, poly)

    def _slots(self, indices: tuple[str, ...]) -> tuple[str, ...]:
        """The indices in which a stack is defined, whichever it was met with."""
        slots: list[str] = []
        for index in indices:
            declared = self._scope.indices_on(self._scope.space_of(index))
            slots.append(next(i for i in [*declared, other_index(declared[0])] if i not in slots))
        return tuple(slots)

    def renamed(self, poly: Poly, names: dict[str, str]) -> Poly:
        values = {}
        for x in sorted(poly.letters()):
            if (index := UNIT.index_of(x)) in names:
                values[x] = product(UNIT.at(names[index], x.rows))
            elif x.is_sum and indices_of([x]) & names.keys():
                values[x] = polys.inside_sums(product(x), partial(self.renamed, names=names))
            elif indices_of([x]) & names.keys():
                values[x] = function_of(x).of(self._scope, *(self.renamed(a, names) for a in x.arguments))
        return polys.substitute(poly, values, self._inverse)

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
        return polys.inside_sums(poly, partial(self._sum_over, index=index, exactly=exactly))

    def _sum_over(self, poly: Poly, index: str, exactly: bool) -> Poly:
        self._scope.work.spend(4 * len(poly.terms))
        if not exactly:
            poly = self._with_stacks_for_vectors(poly, index)
        # Between two placeholder vectors, every product is a set of closed words.
        row, col = letter(_ROW, poly.rows), letter(_COL, poly.cols)
        closed = poly if poly.rows == ONE else product(row.T) * poly
        closed = closed if poly.cols == ONE else closed * product(col)
        closed = closed if exactly else self._with_entrywise_products(closed, index)
        summed = (self._summed(atoms, c, index, exactly) for (atoms, _), c in closed.terms.items())
        return _opened(total((ONE, ONE), summed), row, col)

    def _with_stacks_for_vectors(self, poly: Poly, index: str) -> Poly:
        """Vectors such as exp(x_i) become rows of a stack."""
        values = {}
        for x in sorted(poly.letters()):
            if not UNIT.gave(x) and indices_of([x]) == {index} and x.cols == ONE != x.rows:
                values[x] = self.entry(self.named_stack(product(x), (index,)), (index,))
        return polys.substitute(poly, values, self._inverse)

    def _with_entrywise_products(self, scalar: Poly, index: str) -> Poly:
        """diag(A u) B u is (A .* B) u, for the basis vector u at the index."""
        if not any(DIAG.gave(x) and indices_of([x]) == {index} for x in scalar.letters()):
            return scalar
        parts = []
        for (atoms, _), coefficient in scalar.terms.items():
            changed = (polys.power(self._entrywise_atom(atom, index), n) for atom, n in atoms if n > 0)
            parts.append(reduce(Poly.__mul__, changed, scalars(tuple(own for own in atoms if own[1] < 0), coefficient)))
        return total(scalar.shape, parts)

    def _entrywise_atom(self, atom: Word, index: str) -> Poly:
        unit = self.unit(index)
        for word in (atom, transposed(atom)):
            at = next((n for n in reversed(range(len(word) - 1)) if index in indices_of([word[n]])), None)
            if at is None or product(word[-1]) != unit or not DIAG.gave(word[at]) or indices_of(word[at:]) != {index}:
                continue
            rows = self.stacked(self._with_stacks_for_vectors(word[at].arguments[0], index), (index,), exactly=True)
            if rows is not None:
                both = HADAMARD.of(self._scope, rows.T, word_poly(word[at + 1 : -1], unit.rows))
                return self._with_entrywise_products(product(*word[:at]) * both * unit, index)
        return polys.atom_power(atom)

    def _summed(self, atoms: tuple[tuple[Word, int], ...], coefficient: Fraction, index: str, exactly: bool) -> Poly:
        space = self._scope.space_of(index)
        unit = UNIT.at(index, space)
        weight, strands, loops, others = identity(space), [], [], []
        for atom, n in atoms:
            word = atom if atom[-1] == unit else transposed(atom)
            is_plain = word[-1] == unit and index not in indices_of(x for x in word if x.base != unit)
            if index not in indices_of(atom):
                others.append((atom, n))
            elif is_plain and is_diagonal(word[1:-1]) and (word[0].is_ones or word[0] == unit.T):
                entry = word_poly(word[1:-1], space)
                weight = weight * polys.power(entry if n > 0 else self._inverse(entry), abs(n))
            elif is_plain and n > 0 and word[0] != unit.T:
                strands += [word[:-1]] * n
            elif is_plain and n == 1:
                loops.append(word)
            else:
                weight = weight * self._per_point(scalars(((atom, n),)), index, exactly)
        unknowns = self._scope.letters(*UNKNOWN_ROLES)

        def is_known(word: Word) -> bool:
            return not (any(map(_is_placeholder, word)) or polys.degree(((), word), unknowns))

        # With an unknown in it, a loop is an entry of a diagonal, which is linear in what it holds.
        for loop in (
            [own for own in loops if polys.reached(unknowns, (x.base for x in own))] if strands or loops[1:] else ()
        ):
            if indices_of(loop) == {index} and not any(map(_is_placeholder, loop)):
                loops.remove(loop)
                strands.append(next(iter(DIAGONAL_OF.of(self._scope, product(*loop[1:-1])).T.terms))[1])

        if strands[2:] and not exactly:
            strands = [
                *self._entrywise([own for own in strands if is_known(own)]),
                *(s for s in strands if not is_known(s)),
            ]

        # A product has two ends. Any further factor of the index becomes a diagonal weight, if possible a known one.
        if len(loops) == 1 and (not strands or (all(map(is_known, strands)) and not exactly)):
            for strand in strands:
                weight = weight * DIAG.of(self._scope, product(*strand).T)
            return scalars(tuple(others), coefficient) * (product(*loops[0][1:-1]) * weight).trace()
        for loop in loops:
            weight = weight * self._per_point(product(*loop), index, exactly)
        strands.sort(key=lambda word: (not _is_placeholder(word[0]), is_known(word), not indices_of(word)))
        for strand in strands[2:]:
            if exactly:
                raise NoMatrixForm
            weight = weight * DIAG.of(self._scope, product(*strand).T)
        first, second, *_ = (*(product(*strand) for strand in strands), polys.ones(space).T, polys.ones(space).T)
        return scalars(tuple(others), coefficient) * first * weight * second.T

    def _entrywise(self, rows: list[Word]) -> list[Word]:
        """With the rows that one index picks from several matrices as a row of their entrywise product."""
        found, matrices = list[Word](), dict[Letter, list[Poly]]()
        for row in rows:
            if UNIT.gave(row[0]) and row[1:] and not indices_of(row[1:]) and not any(x.cols == ONE for x in row):
                matrices.setdefault(row[0], []).append(product(*row[1:]))
            else:
                found.append(row)
        for unit, own in matrices.items():
            match polys.only_monomial(product(unit) * HADAMARD.of(self._scope, *own)):
                case (1, (), word):
                    found.append(word)
                case _:
                    found += [next(iter((product(unit) * one).terms))[1] for one in own]
        return sorted(found, key=lambda word: rows.index(word) if word in rows else 0)

    def _per_point(self, scalar: Poly, index: str, exactly: bool) -> Poly:
        """The diagonal matrix whose entry at the index is the scalar."""
        letters = scalar.letters()
        if exactly or indices_of(letters) != {index} or any(map(_is_placeholder, letters)):
            raise NoMatrixForm
        return DIAG.of(self._scope, self.named_stack(scalar, (index,)))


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
        parts.append(scalars(tuple(rest), coefficient) * word_poly(inner, row.rows))
    return total((row.rows, col.rows), parts)
