"""Restates an eigenproblem that holds several solutions at once as the problem for one solution.

The solutions are the columns of matrix unknowns, as in K A = A Sigma, or the members of a family that has an
eigenvalue for each member. A solver needs the equation for one of them, K a = sigma a.
"""

from __future__ import annotations

from collections.abc import Collection, Iterable, Mapping, Sequence
from functools import reduce

from symsvd._checker.algebra import Poly, identity, number, product, scalars, total
from symsvd._checker.definitions import INVERSE, closure
from symsvd._checker.facts import Fact
from symsvd._checker.letters import Letter, letter, letters_in
from symsvd._checker.members import bound_by
from symsvd._checker.signs import Signs
from symsvd._checker.spaces import ONE, Space
from symsvd._derive.workbench import Sides, Workbench, certified
from symsvd._errors import SolverError
from symsvd._model import polynomials as polys
from symsvd._model.matching import without_coefficients
from symsvd._model.scope import Scope
from symsvd._model.symbols import UNKNOWN_ROLES
from symsvd._search.proofs.premises import Premises
from symsvd._search.proofs.prover import Prover


def one_column(workbench: Workbench, poly: Poly) -> Poly:
    """Write the polynomial for one solution. That changes it only where the problem asks for several eigenvalues.

    Raise `SolverError` if the polynomial couples the solutions.
    """
    named_eigenvalue = workbench.scope.folding.spectral
    if named_eigenvalue is None or not named_eigenvalue.is_one_of_several:
        return poly
    eigenvalue = named_eigenvalue.letter
    unknowns = {*workbench.scope.letters(*UNKNOWN_ROLES), eigenvalue, named_eigenvalue.parameter}
    if eigenvalue.members:
        return _one_member(poly, eigenvalue, unknowns)
    shrinking = _Shrinking(named_eigenvalue.solutions, unknowns, has_one_column=eigenvalue.is_scalar)

    def shrink_and_confirm(part: Poly) -> Poly:
        shrunk = shrinking.shrink(part)
        if not (eigenvalue.is_scalar and part.is_scalar):
            is_gram = bool(workbench.problem.norm_multipliers) and part.rows == part.cols
            shrinking.confirm(part, shrunk, is_gram)
        return shrunk

    shrunk = polys.inside_sums(poly, shrink_and_confirm)
    return shrunk.T if shrunk.rows == ONE else shrunk


def column_rows(workbench: Workbench, rows: Mapping[Letter, Poly]) -> dict[Letter, Poly]:
    """Write each row for one solution, under the letter of its unknown's column."""
    by_column = {}
    for unknown, row in rows.items():
        column = polys.as_letter(one_column(workbench, product(unknown))) or unknown
        by_column[column] = one_column(workbench, row)
    return by_column


def _one_member(poly: Poly, eigenvalue: Letter, unknowns: Collection[Letter]) -> Poly:
    """Drop the member from the unknowns, where the members are the solutions of one and the same eigenproblem."""
    counts = {member.last for member in eigenvalue.members}
    without_member = {}
    for factor in closure(poly.letters()):
        if not any(member.last in counts for member in (*factor.free, *bound_by(factor))):
            continue
        is_common_vector = not factor.rows.members and factor.cols == ONE
        if not (factor in unknowns and factor.members == eigenvalue.members[:1] and is_common_vector):
            raise SolverError(
                f"there is no solver: the members are no solutions of one eigenproblem, because of {factor.name}"
            )
        without_member[factor] = product(letter(factor.name, *factor.shape))
    return polys.substitute(poly, without_member)


class _Shrinking:
    """The change that takes the size which counts the solutions to 1. Each unknown becomes a column or a scalar."""

    def __init__(self, solutions: Space, unknowns: Collection[Letter], has_one_column: bool) -> None:
        """With `has_one_column`, a solution is a matrix whose other columns are 0."""
        self._solutions = solutions
        self._unknowns = unknowns
        self._has_one_column = has_one_column

    def shrink(self, poly: Poly) -> Poly:
        """Write the polynomial for one solution, so that K A - A Sigma becomes K a - sigma a.

        Raise `SolverError` if it couples the solutions.
        """
        rows, cols = (ONE if space == self._solutions else space for space in poly.shape)
        terms = []
        for (atoms, word), coefficient in poly.terms.items():
            # An atom that holds the solutions' size is a sum over all the solutions.
            sums = {atom: power for atom, power in atoms if any(self._solutions in factor.shape for factor in atom)}
            may_have_sums = self._has_one_column and poly.is_scalar and all(power > 0 for power in sums.values())
            if sums and not may_have_sums:
                raise SolverError("a sum over the columns couples them, so they are no separate eigenvectors")
            unchanged = tuple((atom, power) for atom, power in atoms if atom not in sums)
            term = scalars(unchanged, coefficient) * identity(rows)
            for atom, power in sums.items():
                shrunk_atom = reduce(Poly.__mul__, map(self._shrink_letter, atom)).trace()
                term = term * polys.power(shrunk_atom, power)
            for factor in word:
                term = term * self._shrink_letter(factor)
            terms.append(term)
        return total((rows, cols), terms)

    def _shrink_letter(self, factor: Letter) -> Poly:
        """Take one solution's part of a letter: a column, a row, or an entry of a diagonal matrix.

        A letter that has no side of the solutions' size stays as it is.
        """
        if self._solutions not in factor.shape:
            return product(factor)
        inverted = INVERSE.argument(factor)
        if inverted and len(inverted.terms) == 1:
            return polys.reciprocal(self.shrink(inverted))
        is_full_square = factor.rows == factor.cols and not factor.is_diagonal
        if is_full_square or not polys.is_one_of(factor.base, self._unknowns):
            raise SolverError(
                f"{factor.name} couples the columns of the solution, so they are no separate eigenvectors"
            )
        length = next((space for space in factor.shape if space != self._solutions), ONE)
        column = letter(factor.name, length, members=factor.members)
        return product(column.T if factor.rows == self._solutions else column)

    def confirm(self, poly: Poly, shrunk: Poly, is_gram: bool) -> None:
        """Prove that `shrunk` is what one solution's basis vector picks from `poly`, given that for each letter.

        With `is_gram`, the polynomial may hold the inner products of all the solutions, and `shrunk` is then its entry
        on the diagonal. The solver sees to the other entries.
        """
        basis_vector = product(letter("(solution)", self._solutions))
        facts = [
            Fact("", *self._picked(basis_vector, product(factor), self._shrink_letter(factor)))
            for factor in sorted(poly.letters())
            if self._solutions in factor.shape
        ]
        if is_gram and poly.rows == self._solutions:
            facts.append(Fact("", basis_vector.T * basis_vector, number(1)))
            sides = Sides(basis_vector.T * poly * basis_vector, shrunk)
        else:
            sides = self._picked(basis_vector, poly, shrunk)
        premises = Premises(Signs(), frozenset(), facts)
        proof = Prover(premises, *sides).prove("", sides.left, sides.right)
        if not certified(proof, sides, premises):
            raise SolverError("the columns of the solution are coupled, so they are no separate eigenvectors")

    def _picked(self, basis_vector: Poly, whole: Poly, shrunk: Poly) -> Sides:
        """State that the basis vector picks `shrunk` from `whole`."""
        has_solutions_in_rows = whole.rows == self._solutions
        has_solutions_in_columns = whole.cols == self._solutions
        if has_solutions_in_rows and has_solutions_in_columns:
            return Sides(whole * basis_vector, shrunk * basis_vector)
        if has_solutions_in_columns:
            return Sides(whole * basis_vector, shrunk)
        if has_solutions_in_rows:
            return Sides(basis_vector.T * whole, shrunk)
        return Sides(whole, shrunk)


def has_only_unknowns(scope: Scope, space: Space, rows: Sequence[Poly], squares: Collection[Letter] = ()) -> bool:
    """Tell whether only unknowns in the rows have a side in the space, and none but `squares` has both sides in it."""
    unknowns = scope.letters(*UNKNOWN_ROLES)
    sizes = set(filter(polys.is_size, polys.atoms_of(*rows)))
    without_sizes = [without_coefficients(monomial, sizes) for row in rows for monomial in row.terms]
    factors = closure(factor.base for monomial in without_sizes for factor in letters_in(monomial))
    on_space = [factor for factor in factors if space in factor.shape and not factor.is_sum]
    if not all(polys.is_one_of(factor, unknowns) for factor in on_space):
        return False
    return all(factor in squares for factor in on_space if factor.rows == factor.cols)


def free_columns(scope: Scope, unknowns: Iterable[Letter], rows: Sequence[Poly]) -> Space | None:
    """Find the size that counts the columns of all the unknowns, if nothing in the rows tells those columns apart."""
    shapes = [unknown.shape for unknown in unknowns]
    if all(ONE in shape for shape in shapes):
        return None
    for space in reversed(shapes[0]):
        is_shared = space != ONE and all(space in shape for shape in shapes)
        if is_shared and has_only_unknowns(scope, space, rows):
            return space
    return None
