"""An eigenproblem in matrices, or with an eigenvalue for each member, read one column at a time."""

from __future__ import annotations

from collections.abc import Collection, Iterable, Mapping, Sequence
from functools import reduce

from symsvd._checker.algebra import Letter, Poly, identity, letter, letters_in, number, product, scalars, total
from symsvd._checker.certificate import Fact
from symsvd._checker.definitions import INVERSE, closure
from symsvd._checker.members import bound_by
from symsvd._checker.signs import Signs
from symsvd._checker.spaces import ONE, Space
from symsvd._derive.workbench import Workbench, certified
from symsvd._errors import SolverError
from symsvd._model import polynomials as polys
from symsvd._model.matching import core
from symsvd._model.scope import Scope
from symsvd._model.symbols import UNKNOWN_ROLES
from symsvd._search.proofs.premises import Premises
from symsvd._search.proofs.prover import Prover


def one_column(bench: Workbench, poly: Poly) -> Poly:
    """The polynomial for one solution. That changes it only where the problem asks for several eigenvalues."""
    spectral = bench.scope.folding.spectral
    if spectral is None or not spectral.is_one_of_several:
        return poly
    unknowns = {*bench.scope.letters(*UNKNOWN_ROLES), spectral.letter, spectral.parameter}
    if spectral.letter.members:
        return _one_member(poly, spectral.letter, unknowns)
    columns = _Columns(spectral.solutions, unknowns, has_one_column=spectral.letter.is_scalar)

    def confirmed(part: Poly) -> Poly:
        shrunk = columns.shrunk(part)
        if not (spectral.letter.is_scalar and part.is_scalar):
            columns.confirm(part, shrunk, is_gram=bool(bench.problem.norm_multipliers) and part.rows == part.cols)
        return shrunk

    result = polys.inside_sums(poly, confirmed)
    return result.T if result.rows == ONE else result


def _one_member(poly: Poly, eigenvalue: Letter, unknowns: Collection[Letter]) -> Poly:
    """Members that each have an eigenvalue of one and the same problem are its solutions."""
    counts = {own.last for own in eigenvalue.members}
    marked = [x for x in closure(poly.letters()) if counts & {own.last for own in (*x.free, *bound_by(x))}]
    for x in marked:
        if x not in unknowns or x.members != eigenvalue.members[:1] or x.rows.members or x.cols != ONE:
            raise SolverError(
                f"there is no solver: the members are no solutions of one eigenproblem, because of {x.name}"
            )
    return polys.substitute(poly, {x: product(letter(x.name, *x.shape)) for x in marked})


def column_rows(bench: Workbench, rows: Mapping[Letter, Poly]) -> dict[Letter, Poly]:
    """Each row for one solution, under the letter of its unknown's column."""
    return {polys.as_letter(one_column(bench, product(x))) or x: one_column(bench, row) for x, row in rows.items()}


class _Columns:
    """Shrinks `space`, which counts the solutions, to size 1. Each unknown becomes a column or a scalar."""

    def __init__(self, space: Space, unknowns: Collection[Letter], has_one_column: bool) -> None:
        """With `has_one_column`, a solution is a matrix whose other columns are 0."""
        self._space, self._unknowns, self._has_one_column = space, unknowns, has_one_column

    def shrunk(self, poly: Poly) -> Poly:
        rows, cols = (ONE if own == self._space else own for own in poly.shape)
        parts = []
        for (atoms, word), coefficient in poly.terms.items():
            sums = [(atom, n) for atom, n in atoms if any(self._space in x.shape for x in atom)]
            if sums and not (self._has_one_column and poly.is_scalar and all(n > 0 for _, n in sums)):
                raise SolverError("a sum over the columns couples them, so they are no separate eigenvectors")
            part = scalars(tuple(item for item in atoms if item not in sums), coefficient) * identity(rows)
            for atom, n in sums:
                part = part * polys.power(reduce(Poly.__mul__, map(self._letter, atom)).trace(), n)
            parts.append(reduce(Poly.__mul__, map(self._letter, word), part))
        return total((rows, cols), parts)

    def _letter(self, x: Letter) -> Poly:
        if self._space not in x.shape:
            return product(x)
        if (inverted := INVERSE.argument(x)) and len(inverted.terms) == 1:
            return polys.reciprocal(self.shrunk(inverted))
        if not polys.is_one_of(x.base, self._unknowns) or (x.rows == x.cols and not x.is_diagonal):
            raise SolverError(f"{x.name} couples the columns of the solution, so they are no separate eigenvectors")
        column = letter(x.name, next((own for own in x.shape if own != self._space), ONE), members=x.members)
        return product(column.T if x.rows == self._space else column)

    def confirm(self, poly: Poly, result: Poly, is_gram: bool) -> None:
        """That `result` is what one solution's basis vector picks from `poly`, if that is so of each letter.

        Of the inner products of the solutions, it is the entry on the diagonal. The solver sees to the others.
        """
        u = product(letter("(solution)", self._space))

        def picked(whole: Poly, own: Poly) -> tuple[Poly, Poly]:
            if whole.cols == self._space:
                return whole * u, own * u if whole.rows == self._space else own
            return (u.T * whole if whole.rows == self._space else whole), own

        facts = [
            Fact("", *picked(product(x), self._letter(x))) for x in sorted(poly.letters()) if self._space in x.shape
        ]
        sides = picked(poly, result)
        if is_gram and poly.rows == self._space:
            facts, sides = [*facts, Fact("", u.T * u, number(1))], (u.T * poly * u, result)
        premises = Premises(Signs(), frozenset(), facts)
        if not certified(Prover(premises, *sides).prove("", *sides), sides, premises):
            raise SolverError("the columns of the solution are coupled, so they are no separate eigenvectors")


def is_free(scope: Scope, space: Space, rows: Sequence[Poly], squares: Collection[Letter] = ()) -> bool:
    """Whether only unknowns live on the space, and none but `squares` with both of its sides."""
    unknowns = scope.letters(*UNKNOWN_ROLES)
    sizes = {atom for atom in polys.atoms_of(*rows) if polys.is_size(atom)}
    present = (x.base for row in rows for monomial in row.terms for x in letters_in(core(monomial, sizes)))
    letters = [x for x in closure(present) if space in x.shape and not x.is_sum]
    return all(polys.is_one_of(x, unknowns) and (x.rows != x.cols or x in squares) for x in letters)


def free_columns(scope: Scope, unknowns: Iterable[Letter], rows: Iterable[Poly]) -> Space | None:
    """The size that counts the columns of all the unknowns, if nothing tells those columns apart."""
    shapes, rows = [x.shape for x in unknowns], list(rows)
    if not any(ONE not in shape for shape in shapes):
        return None
    shared = (space for space in reversed(shapes[0]) if space != ONE and all(space in shape for shape in shapes))
    return next((space for space in shared if is_free(scope, space, rows)), None)
