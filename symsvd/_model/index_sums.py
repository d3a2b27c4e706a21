"""Sums a polynomial over one free index, as a product of matrices.

The index is a basis vector u, and summing joins the places where u stands: the sum of (a'u)(b'u) is a'b. Each scalar
factor of a term that holds u is one of three things:

- a *strand* r u, where r is a row vector. Two strands r and s join into r s'.
- a *loop* u'A u. A loop alone closes into the trace of A.
- a *weight*, which is the entry u'D1 of a diagonal matrix D. It goes between the strands, or into the trace.

A product has only two ends. So any further strand or loop must first become a weight, which takes a new letter.
"""

from __future__ import annotations

from dataclasses import dataclass, field
from fractions import Fraction
from functools import partial
from typing import TYPE_CHECKING

from symsvd._checker.algebra import Poly, identity, product, scalars, total, word_poly
from symsvd._checker.letters import Atoms, Letter, Word, is_diagonal, transposed
from symsvd._checker.letters import letter as free_letter
from symsvd._checker.spaces import ONE
from symsvd._model import polynomials as polys
from symsvd._model.bounded_expansion import Refusal
from symsvd._model.functions.entries import UNIT, indices_of
from symsvd._model.functions.inverses import INV
from symsvd._model.functions.products import DIAG, DIAGONAL_OF, HADAMARD
from symsvd._model.scope import Scope
from symsvd._model.symbols import UNKNOWN_ROLES

if TYPE_CHECKING:
    from symsvd._model.indices import Indices

# The names of two placeholder vectors. A matrix P is summed as the scalar row' P col.
_ROW = "(row)"
_COL = "(col)"
_ENDS_OF_A_PRODUCT = 2
_WORK_PER_TERM = 4


class NoMatrixForm(Refusal):
    """A refusal because no product of matrices equals a sum."""

    def __init__(self) -> None:
        super().__init__(
            "this sum has no matrix form here: name the part that depends on the indices with let or kernel"
        )


@dataclass
class _Factors:
    """The scalar factors of one term, by how they hold the basis vector u."""

    # The product of the diagonal matrices of all the weights.
    weight: Poly
    # The row r of each strand r u.
    strands: list[Word] = field(default_factory=list)
    # Each whole word u'A u.
    loops: list[Word] = field(default_factory=list)
    # The atoms without the index, with their exponents.
    constants: list[tuple[Word, int]] = field(default_factory=list)


class IndexSum:
    """The operation of summing over one index. With `exactly`, it may not declare a stack for a part of a term."""

    def __init__(self, scope: Scope, indices: Indices, index: str, exactly: bool) -> None:
        self._scope = scope
        self._indices = indices
        self._index = index
        self._exactly = exactly
        self._space = scope.space_of(index)
        self._unit = UNIT.at(index, self._space)

    def of(self, poly: Poly) -> Poly:
        """Sum the polynomial, or raise `NoMatrixForm`."""
        self._scope.work.spend(_WORK_PER_TERM * len(poly.terms))
        if not self._exactly:
            poly = self._with_stacks_for_vectors(poly)
        # Between two placeholder vectors, every term is a product of scalars.
        row = free_letter(_ROW, poly.rows)
        col = free_letter(_COL, poly.cols)
        scalar = poly
        if poly.rows != ONE:
            scalar = product(row.T) * scalar
        if poly.cols != ONE:
            scalar = scalar * product(col)
        if not self._exactly:
            scalar = self._with_entrywise_products(scalar)
        sums = (self._sum_of_term(atoms, coefficient) for (atoms, _), coefficient in scalar.terms.items())
        return _without_placeholders(total((ONE, ONE), sums), row, col)

    # Bringing the index out of functions

    def _with_stacks_for_vectors(self, poly: Poly) -> Poly:
        """Write each vector such as exp(x_i) as a row of a stack."""
        at_index = (self._index,)
        values = {}
        for letter in sorted(poly.letters()):
            if (
                not UNIT.is_function_of(letter)
                and indices_of([letter]) == {self._index}
                and letter.cols == ONE != letter.rows
            ):
                stack = self._indices.named_stack(product(letter), at_index)
                values[letter] = self._indices.entry(stack, at_index)
        return polys.substitute(poly, values, partial(INV.of, self._scope))

    def _with_entrywise_products(self, scalar: Poly) -> Poly:
        """Write each diag(A u) B u as (A .* B) u."""
        if not any(
            DIAG.is_function_of(letter) and indices_of([letter]) == {self._index} for letter in scalar.letters()
        ):
            return scalar
        terms = []
        for (atoms, _), coefficient in scalar.terms.items():
            divisors = tuple((atom, exponent) for atom, exponent in atoms if exponent < 0)
            term = scalars(divisors, coefficient)
            for atom, exponent in atoms:
                if exponent > 0:
                    term = term * polys.power(self._atom_with_entrywise_products(atom), exponent)
            terms.append(term)
        return total(scalar.shape, terms)

    def _atom_with_entrywise_products(self, atom: Word) -> Poly:
        """Apply diag(A u) B u = (A .* B) u at either end of one atom, as often as it fits."""
        unit = product(self._unit)
        for word in (atom, transposed(atom)):
            position = self._position_of_diag(word)
            if position is None:
                continue
            vector = self._with_stacks_for_vectors(word[position].arguments[0])
            stack = self._indices.stacked(vector, (self._index,), exactly=True)
            if stack is not None:
                entrywise = HADAMARD.of(self._scope, stack.T, word_poly(word[position + 1 : -1], self._space))
                return self._with_entrywise_products(product(*word[:position]) * entrywise * unit)
        return polys.atom_power(atom)

    def _position_of_diag(self, word: Word) -> int | None:
        """Find where `diag` stands, if the word ends in diag(v) B u, where B has no index and v has only this one."""
        if word[-1] != self._unit:
            return None
        for position in reversed(range(len(word) - 1)):
            if self._index in indices_of([word[position]]):
                fits = DIAG.is_function_of(word[position]) and indices_of(word[position:]) == {self._index}
                return position if fits else None
        return None

    # Joining the factors of one term

    def _sum_of_term(self, atoms: Atoms, coefficient: Fraction) -> Poly:
        """Sum one product of atoms: as r W s' for two strands and the weight W, or as a trace for a loop."""
        factors = self._sorted_factors(atoms)
        constant = scalars(tuple(factors.constants), coefficient)
        unknowns = self._scope.letters(*UNKNOWN_ROLES)

        def is_known(word: Word) -> bool:
            return not (any(map(_is_placeholder, word)) or polys.degree(((), word), unknowns))

        if factors.strands or len(factors.loops) > 1:
            self._open_loops_with_unknowns(factors, unknowns)
        weight, strands, loops = factors.weight, factors.strands, factors.loops
        if len(strands) > _ENDS_OF_A_PRODUCT and not self._exactly:
            known = [strand for strand in strands if is_known(strand)]
            unknown = [strand for strand in strands if not is_known(strand)]
            strands = self._merged_strands(known) + unknown

        if len(loops) == 1 and (not strands or (not self._exactly and all(map(is_known, strands)))):
            weight = self._weighted_by(weight, strands)
            return constant * (product(*loops[0][1:-1]) * weight).trace()

        for loop in loops:
            weight = weight * self._as_weight(product(*loop))
        # The two ends go first to the placeholders and then to the unknowns, so that the weight is known if it can be.
        strands.sort(key=lambda strand: (not _is_placeholder(strand[0]), is_known(strand), not indices_of(strand)))
        weight = self._weighted_by(weight, strands[_ENDS_OF_A_PRODUCT:])
        ends = [product(*strand) for strand in strands[:_ENDS_OF_A_PRODUCT]]
        while len(ends) < _ENDS_OF_A_PRODUCT:
            ends.append(polys.ones(self._space).T)
        first, second = ends
        return constant * first * weight * second.T

    def _sorted_factors(self, atoms: Atoms) -> _Factors:
        """Sort the atoms of a term into strands, loops, weights and constants."""
        unit = self._unit
        factors = _Factors(weight=identity(self._space))
        for atom, exponent in atoms:
            if self._index not in indices_of(atom):
                factors.constants.append((atom, exponent))
                continue
            word = atom if atom[-1] == unit else transposed(atom)
            is_inside_a_function = self._index in indices_of(letter for letter in word if letter.base != unit)
            is_plain = word[-1] == unit and not is_inside_a_function
            is_closed = word[0] == unit.T
            if is_plain and is_diagonal(word[1:-1]) and (word[0].is_ones or is_closed):
                diagonal = word_poly(word[1:-1], self._space)
                base = diagonal if exponent > 0 else INV.of(self._scope, diagonal)
                factors.weight = factors.weight * polys.power(base, abs(exponent))
            elif is_plain and exponent > 0 and not is_closed:
                factors.strands += [word[:-1]] * exponent
            elif is_plain and exponent == 1:
                factors.loops.append(word)
            else:
                factors.weight = factors.weight * self._as_weight(polys.atom_power(atom, exponent))
        return factors

    def _open_loops_with_unknowns(self, factors: _Factors, unknowns: list[Letter]) -> None:
        """Turn each loop u'A u with an unknown in it into the strand diag(A)'u, which is still linear in A."""
        for loop in list(factors.loops):
            has_unknown = polys.dependencies_among(unknowns, (letter.base for letter in loop))
            if has_unknown and indices_of(loop) == {self._index} and not any(map(_is_placeholder, loop)):
                diagonal = DIAGONAL_OF.of(self._scope, product(*loop[1:-1]))
                factors.loops.remove(loop)
                factors.strands.append(polys.first_word(diagonal.T))

    def _merged_strands(self, strands: list[Word]) -> list[Word]:
        """Merge the rows that another index picks from several matrices into a row of their entrywise product."""
        merged = []
        matrices_by_unit: dict[Letter, list[Poly]] = {}
        for strand in strands:
            if _is_row_at_an_index(strand):
                matrices_by_unit.setdefault(strand[0], []).append(product(*strand[1:]))
            else:
                merged.append(strand)
        for unit, matrices in matrices_by_unit.items():
            match polys.only_monomial(product(unit) * HADAMARD.of(self._scope, *matrices)):
                case (1, (), word):
                    merged.append(word)
                case _:
                    merged += [polys.first_word(product(unit) * matrix) for matrix in matrices]
        return sorted(merged, key=lambda strand: strands.index(strand) if strand in strands else 0)

    def _weighted_by(self, weight: Poly, strands: list[Word]) -> Poly:
        """Multiply the weight by the diagonal matrix of each strand."""
        if strands and self._exactly:
            raise NoMatrixForm
        for strand in strands:
            weight = weight * DIAG.of(self._scope, product(*strand).T)
        return weight

    def _as_weight(self, scalar: Poly) -> Poly:
        """Make the diagonal matrix whose entry at the index is the scalar."""
        letters = scalar.letters()
        if self._exactly or indices_of(letters) != {self._index} or any(map(_is_placeholder, letters)):
            raise NoMatrixForm
        return DIAG.of(self._scope, self._indices.named_stack(scalar, (self._index,)))


def _is_placeholder(letter: Letter) -> bool:
    return letter.name in (_ROW, _COL)


def _is_row_at_an_index(word: Word) -> bool:
    """Tell whether the word is a basis vector's transpose times matrices that have no index."""
    if len(word) < 2 or not UNIT.is_function_of(word[0]):
        return False
    return not indices_of(word[1:]) and all(letter.cols != ONE for letter in word)


def _without_placeholders(scalar: Poly, row: Letter, col: Letter) -> Poly:
    """Recover the matrix P from the scalar row' P col."""
    terms = []
    for (atoms, _), coefficient in scalar.terms.items():
        word: Word = ()
        constants = []
        for atom, exponent in atoms:
            if row in atom or row.T in atom:
                word = (atom if atom[0] == row.T else transposed(atom)) + word
            elif col in atom or col.T in atom:
                word += atom if atom[-1] == col else transposed(atom)
            else:
                constants.append((atom, exponent))
        between = tuple(letter for letter in word if letter.base not in (row, col))
        terms.append(scalars(tuple(constants), coefficient) * word_poly(between, row.rows))
    return total((row.rows, col.rows), terms)
