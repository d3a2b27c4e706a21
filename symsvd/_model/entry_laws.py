"""The laws of a stack that has a formula for an entry, but none as a whole. These laws are trusted."""

from __future__ import annotations

from collections.abc import Iterator
from fractions import Fraction
from itertools import combinations_with_replacement
from typing import cast

from symsvd._checker.algebra import Poly, product, scalars, total
from symsvd._checker.letters import Atoms, Letter, Word, letters_in
from symsvd._checker.order import Order
from symsvd._checker.signs import Sign
from symsvd._model import polynomials as polys
from symsvd._model.functions.assembly import BLOCK
from symsvd._model.functions.base import Law, bound, index_labels_of
from symsvd._model.functions.elementwise import EXP, is_not_negative
from symsvd._model.functions.entries import STACK, indices_of
from symsvd._model.functions.kronecker import KRON, by_mixed_products
from symsvd._model.functions.products import HADAMARD
from symsvd._model.indices import Indices
from symsvd._model.scope import Scope
from symsvd._syntax.tree import NEW_INDEX, other_index


def stack_bounds(scope: Scope, letters: list[Letter]) -> Iterator[Law]:
    """Yield, for the stacks among the letters, the signs of their entries and whether they are semidefinite."""
    for stack in STACK.among(letters):
        [entry] = stack.arguments
        name = f"the signs of the entries of {stack.name}"
        if stack.is_diagonal and scope.signs.is_positive(entry):
            yield bound(name, product(stack), order=Order.DEFINITE)
        elif is_not_negative(scope, entry):
            yield bound(name, product(stack))
        indices = index_labels_of(stack)
        is_square_table = len(indices) > 1 and stack.rows == stack.cols
        if is_square_table and _KernelTest(scope, *indices).is_semidefinite(entry):
            yield bound("Schur's product theorem", product(stack), order=Order.SEMIDEFINITE)


class _KernelTest:
    """A test that a matrix is semidefinite, given its entry at the indices `row` and `col`.

    Sums, products and exponentials of inner products are semidefinite, and stay so when scaled by f(row) f(col).
    """

    def __init__(self, scope: Scope, row: str, col: str) -> None:
        self._scope = scope
        self._row = row
        self._col = col

    def is_semidefinite(self, entry: Poly) -> bool:
        return all(self._is_semidefinite_term(atoms, coefficient) for (atoms, _), coefficient in entry.terms.items())

    def _is_semidefinite_term(self, atoms: Atoms, coefficient: Fraction) -> bool:
        """Tell whether the term is c f(row) f(col), with c >= 0, times powers of semidefinite atoms."""

        def depending_on(*indices: str) -> Atoms:
            return tuple((atom, exponent) for atom, exponent in atoms if indices_of(atom) == set(indices))

        constant = scalars(depending_on(), coefficient)
        if self._scope.signs.sign(constant) < Sign.NOT_NEGATIVE:
            return False
        row_scale = scalars(depending_on(self._row))
        col_scale = scalars(depending_on(self._col))
        if self._swapped(row_scale) != col_scale:
            return False
        kernels = depending_on(self._row, self._col)
        if not all(exponent > 0 and self._is_semidefinite_atom(atom) for atom, exponent in kernels):
            return False
        return indices_of(letters_in((atoms, ()))) <= {self._row, self._col}

    def _is_semidefinite_atom(self, atom: Word) -> bool:
        """Tell whether the atom is g(row)'g(col), or exp(k + f(row) + f(col)) for a semidefinite k."""
        if EXP.is_function_of(atom[0]) and atom[0].is_scalar:
            [exponent] = atom[0].arguments
            coupling = polys.part(exponent, lambda term: {self._row, self._col} <= indices_of(letters_in(term)))
            scaling = exponent - coupling
            return self.is_semidefinite(coupling) and self._swapped(scaling) == scaling
        # Otherwise it must be the inner product of one vector at the two indices.
        half = len(atom) // 2
        if half == 0 or len(atom) % 2 == 1:
            return False
        left, right = atom[:half], atom[half:]
        return len(indices_of(right)) == 1 and self._swapped(product(*right)) == product(*left).T

    def _swapped(self, poly: Poly) -> Poly:
        """Exchange the indices `row` and `col`."""
        return Indices(self._scope).renamed(poly, {self._row: self._col, self._col: self._row})


def stack_laws(scope: Scope, letters: list[Letter]) -> Iterator[Law]:
    """Yield A B' as entrywise products of kernels, for stacks A and B whose rows are Kronecker products."""
    stacks = list(filter(_has_kronecker_rows, STACK.among(letters)))
    for first, second in combinations_with_replacement(stacks, 2):
        if first.cols != second.cols:
            continue
        value = _inner_products(scope, first, second)
        if value is not None:
            yield Law("the mixed-product rule", product(first, second.T), value, is_substitution=False)


def _has_kronecker_rows(stack: Letter) -> bool:
    return len(index_labels_of(stack)) == 1 and bool(KRON.among(stack.arguments[0].letters()))


def _inner_products(scope: Scope, first: Letter, second: Letter) -> Poly | None:
    """Write `first second'` as a sum of entrywise products of simpler matrices, or return None if that fails."""
    [row] = index_labels_of(first)
    [second_index] = index_labels_of(second)
    if row == second_index == NEW_INDEX:
        return None
    if first.rows != scope.space_of(row) or second.rows != scope.space_of(second_index):
        return None
    indices = Indices(scope)
    col = other_index(row) if second_index == row else second_index
    entry = BLOCK.multiplied_out(first.arguments[0].T * indices.renamed(second.arguments[0], {second_index: col}))
    while KRON.among(entry.letters()) and (simpler := by_mixed_products(scope, entry)) != entry:
        entry = simpler
    all_ones = polys.all_ones((first.rows, second.rows))
    parts = []
    for (atoms, _), coefficient in entry.terms.items():
        factors = [atom for atom, exponent in atoms for _ in range(exponent)]
        kernels = [indices.stacked(polys.atom_power(atom), (row, col), exactly=True) for atom in factors]
        if None in kernels or any(exponent < 0 for _, exponent in atoms):
            return None
        parts.append(HADAMARD.of(scope, all_ones, *cast(list[Poly], kernels)).scaled(coefficient))
    return total(all_ones.shape, parts)
