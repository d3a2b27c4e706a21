"""Builds the projector that removes the biases from an eigenproblem. Nothing here is trusted: `centre.py` proves it.

Let z stack the unknowns other than the biases. A bias has a condition E'z = 0, and moves the rows along some F.
E is called its *normal*, and F its *direction*. If the rows' plain terms are lambda G z, the projector

    I - F inv(E' inv(G) F) E' inv(G)

annuls the bias and leaves those terms as they are. The factor after F is the bias's *mean*: it measures how much of F
a vector holds. For kernel PCA, E and F are vectors of ones, and the projector is I - 1 1'/N.
"""

from __future__ import annotations

from collections.abc import Collection, Mapping
from typing import NamedTuple

from symsvd._checker.algebra import Poly, identity, product, scalars, total
from symsvd._checker.letters import Letter, Word, is_diagonal, letter
from symsvd._derive.coupled_unknowns import JointSolution, solve_together
from symsvd._derive.naming import name_value
from symsvd._derive.plain_terms import diagonal_weight, divide_by_weight, plain_terms
from symsvd._derive.workbench import Sides, Workbench
from symsvd._model import polynomials as polys
from symsvd._model.abbreviations import Use
from symsvd._model.matching import without_multiples
from symsvd._model.symbols import Role
from symsvd._record import Border, Rows

# A block column or a block row, with a block for each unknown that it reaches.
_BlockVector = dict[Letter, Poly]


class Centring(NamedTuple):
    """An eigenproblem without its biases."""

    # The projected equations, as they are shown.
    equations: dict[Letter, Sides]
    solver_rows: Rows
    # The value of each bias.
    biases: dict[Letter, Poly]
    # What the projector and those values divide by.
    divisors: list[Poly]


class _BiasVectors(NamedTuple):
    """The three vectors that belong to one bias."""

    normal: _BlockVector
    direction: _BlockVector
    mean: _BlockVector


def project_out_biases(workbench: Workbench, equations: Mapping[Letter, Sides]) -> Centring | None:
    """Propose the equations without their biases. Return None unless it seems that every bias can be removed."""
    variables = workbench.scope.letters(Role.VARIABLE)
    normals = {}
    for unknown, sides in equations.items():
        if unknown in variables and not sides.right:
            normal = _normal_of(sides.left, equations)
            if normal and unknown not in normal:
                normals[unknown] = normal
    if not normals:
        return None
    staying = {unknown: sides for unknown, sides in equations.items() if unknown not in normals}
    for bias, normal in normals.items():
        if not all(unknown in staying and unknown.free == bias.free for unknown in normal):
            return None
    return _Projection(workbench, staying, normals).centring()


def _normal_of(row: Poly, unknowns: Collection[Letter]) -> _BlockVector:
    """Return E, if the row is E'z or its transpose. Otherwise return no blocks."""
    present = [unknown for unknown in unknowns if polys.holds(row, {unknown})]
    for oriented in (row, row.T):
        factors = {unknown: polys.left_factor(polys.with_letters(oriented, {unknown}), unknown) for unknown in present}
        if all(factors.values()):
            return {unknown: factor.T for unknown, factor in factors.items() if factor}
    return {}


class _Projection:
    """The projector while it is built, one bias at a time, and what it makes of the equations."""

    def __init__(
        self, workbench: Workbench, equations: Mapping[Letter, Sides], normals: Mapping[Letter, _BlockVector]
    ) -> None:
        """Take the equations of the unknowns that stay, and the normal of each bias."""
        self._workbench = workbench
        self._normals = normals
        self._biases = list(normals)
        self._equations = {unknown: self._rescaled(unknown, sides) for unknown, sides in equations.items()}
        self._without_biases = {
            unknown: Sides(*(side - polys.with_letters(side, normals) for side in sides))
            for unknown, sides in self._equations.items()
        }
        # For each unknown that a normal reaches: its term lambda G z, and G unless that is a scalar.
        self._plain_terms = {
            unknown: plain_terms(self._without_biases[unknown].right, unknown)
            for normal in normals.values()
            for unknown in normal
        }
        self._weights = {
            unknown: diagonal_weight(workbench.scope, plain, unknown) for unknown, plain in self._plain_terms.items()
        }
        # These two grow with each bias that is added.
        self._vectors: list[_BiasVectors] = []
        self._divisors: list[Poly] = []

    def _rescaled(self, unknown: Letter, sides: Sides) -> Sides:
        """Divide the row by D, where the biases move it along D E for a diagonal D that can be inverted."""
        normal = next((normal[unknown] for normal in self._normals.values() if unknown in normal), None)
        moves = (_factor_before(bias, sides) for bias in self._biases)
        monomial = next((polys.only_monomial(move) for move in moves if move), None)
        if normal is None or monomial is None:
            return sides
        _, _, word = monomial
        for split in range(1, len(word)):
            if not is_diagonal(word[:split]):
                break
            weight = product(*word[:split])
            is_along_normal = product(*word[split:]) == _reciprocal_of_first_scalar(normal) * normal
            if is_along_normal and self._workbench.scope.signs.is_invertible(weight):
                return divide_by_weight(self._workbench, sides, weight)
        return sides

    def centring(self) -> Centring | None:
        """Build the projector and apply it. Return None if some bias cannot be removed."""
        if any(len(plain.terms) != 1 for plain in self._plain_terms.values()):
            return None
        for bias in self._biases:
            if not self._add_bias(bias):
                return None
        solution = self._solve_for_biases()
        if solution is None:
            return None
        equations = self._projected_equations()
        return Centring(equations, self._solver_rows(equations), solution.values, [*self._divisors, solution.divisor])

    # Building the projector

    def _add_bias(self, bias: Letter) -> bool:
        """Extend the projector so that it annuls the bias too, and tell whether that was possible.

        This is like a step of Gram-Schmidt: afterwards each mean measures its direction, and none of the others.
        """
        workbench = self._workbench
        normal = self._normals[bias]
        direction = self._direction_of(bias)
        if direction is None:
            return False
        mean = {}
        for unknown, block in normal.items():
            weight = self._weights[unknown]
            mean[unknown] = block.T * workbench.inverse(weight) if weight else block.T
        for earlier in self._vectors:
            mean = _minus_multiple(mean, self._dot(mean, earlier.direction), earlier.mean)
        divisor = self._dot(mean, direction)
        if not divisor:
            return False
        mean = {unknown: workbench.simplify(workbench.inverse(divisor) * block) for unknown, block in mean.items()}
        for position, earlier in enumerate(self._vectors):
            corrected = _minus_multiple(earlier.mean, self._dot(earlier.mean, direction), mean)
            self._vectors[position] = earlier._replace(mean=corrected)
        self._vectors.append(_BiasVectors(normal, direction, mean))
        self._divisors.append(divisor)
        return True

    def _direction_of(self, bias: Letter) -> _BlockVector | None:
        """Find F: how this bias moves the rows that its condition is on, or else how another bias does."""
        named_eigenvalue = self._workbench.scope.folding.spectral
        assert named_eigenvalue
        normal = self._normals[bias]
        first = next(iter(normal))
        for mover in (bias, *self._biases):
            moves = self._moves(mover, normal)
            if moves is None:
                continue
            if len(normal) == 1 and _words_of(moves[first]) == _words_of(normal[first]):
                return normal
            scale = _reciprocal_of_first_scalar(moves[first])
            direction = {unknown: scale * move for unknown, move in moves.items()}
            if not any(named_eigenvalue.letter in block.letters() for block in direction.values()):
                return direction
        return None

    def _moves(self, bias: Letter, normal: _BlockVector) -> _BlockVector | None:
        """Find what multiplies the bias in each row that the normal reaches, if that has the normal's shape."""
        moves = {}
        for unknown, block in normal.items():
            move = _factor_before(bias, self._equations[unknown])
            if not move or move.shape != block.shape:
                return None
            moves[unknown] = move
        return moves

    def _dot(self, row: _BlockVector, column: _BlockVector) -> Poly:
        """Multiply a block row by a block column."""
        shape = next(iter(row.values())).rows, next(iter(column.values())).cols
        products = (block * column[unknown] for unknown, block in row.items() if unknown in column)
        return self._workbench.simplify(total(shape, products))

    def _block(self, row: Letter, column: Letter) -> Poly:
        """Compute the projector's block in the row of one unknown and the column of another."""
        terms = [identity(row.rows)] if row == column else []
        for vectors in self._vectors:
            if row in vectors.direction and column in vectors.mean:
                terms.append(-vectors.direction[row] * vectors.mean[column])
        return total((row.rows, column.rows), terms)

    # Applying it

    def _projected_equations(self) -> dict[Letter, Sides]:
        """Apply the projector to all terms but the plain ones, with names such as H for its diagonal blocks."""
        diagonal_blocks = {unknown: self._block(unknown, unknown) for unknown in self._plain_terms}
        names = self._name_blocks(diagonal_blocks)
        # An orthogonal projector leaves its unknown as it is, so it can stand on both sides of the kernel.
        centred_unknowns = {
            unknown: names[unknown] * product(unknown)
            for unknown, block in diagonal_blocks.items()
            if block == block.T and not self._shares_a_normal(unknown)
        }
        lefts = {unknown: sides.left for unknown, sides in self._without_biases.items()}
        rights = {unknown: sides.right for unknown, sides in self._without_biases.items()}
        for unknown, plain in self._plain_terms.items():
            rights[unknown] -= plain

        def projected(side: _BlockVector, row: Letter) -> Poly:
            blocks = {column: self._block(row, column) for column in names}
            blocks[row] = names.get(row, identity(row.rows))
            terms = [
                block * polys.substitute(side[column], centred_unknowns) for column, block in blocks.items() if block
            ]
            return total(side[row].shape, terms)

        equations = {}
        for unknown in self._without_biases:
            left = projected(lefts, unknown)
            right = projected(rights, unknown)
            if unknown in self._plain_terms:
                right += self._plain_terms[unknown]
            equations[unknown] = Sides(left, right)
        return equations

    def _name_blocks(self, blocks: _BlockVector) -> _BlockVector:
        """Name the blocks H if they are all the same, and otherwise H1, H2 and so on."""
        are_different = len(set(blocks.values())) > 1
        names = {}
        for position, (unknown, block) in enumerate(blocks.items(), 1):
            wanted = f"H{position}" if are_different else "H"
            names[unknown] = product(name_value(self._workbench, wanted, block, Use.CENTRING))
        return names

    def _shares_a_normal(self, unknown: Letter) -> bool:
        """Tell whether some bias has a condition on this unknown together with another."""
        return any(unknown in vectors.normal and len(vectors.normal) > 1 for vectors in self._vectors)

    def _lone_normals(self) -> list[tuple[Letter, Poly]]:
        """List a pair (unknown, normal) for each normal that reaches only one unknown."""
        return [next(iter(vectors.normal.items())) for vectors in self._vectors if len(vectors.normal) == 1]

    def _solver_rows(self, projected: Mapping[Letter, Sides]) -> Rows:
        """Choose the rows and the borders that a solver gets.

        A solver that can centre by itself gets the rows without the biases and without the projector. Any other gets
        the projected rows.
        """
        # The solver centres by itself where each bias keeps to one unknown, and moves it along its normal.
        solver_centres = all(
            len(vectors.normal) == 1 and vectors.normal == vectors.direction for vectors in self._vectors
        )
        borders: dict[Letter, tuple[Border, ...]] = {}
        for unknown, normal in self._lone_normals():
            if solver_centres:
                amount = self._amount_along(normal, unknown)
            elif not self._weights[unknown]:
                # This border adds nothing to the projected row, but keeps an offset of the features out of it.
                amount = Poly(normal.cols, unknown.cols)
            else:
                continue
            borders[unknown] = (*borders.get(unknown, ()), Border(normal, amount))
        equations = self._without_biases if solver_centres else projected
        return Rows({unknown: sides.difference for unknown, sides in equations.items()}, borders)

    def _amount_along(self, normal: Poly, unknown: Letter) -> Poly:
        """Compute how far the biases move the unknown's row along the normal."""
        left, right = self._equations[unknown]
        parts = [part for bias in self._biases for part in polys.linear_parts(right - left, bias) or ()]
        _, normal_word = next(iter(normal.terms))
        scale = _reciprocal_of_first_scalar(normal)
        amounts = []
        for part in parts:
            for (atoms, word), coefficient in part.left.terms.items():
                if word == normal_word:
                    amounts.append(scalars(atoms, coefficient) * scale * product(part.unknown) * part.right)
        return total((normal.cols, unknown.cols), amounts)

    def _solve_for_biases(self) -> JointSolution | None:
        """Find the biases' values. Each mean of the rows is an equation for them, once the terms in E'z are dropped."""
        zeros = [normal.T * product(unknown) for unknown, normal in self._lone_normals()]
        without_plain_terms = {
            unknown: self._equations[unknown].difference + plain for unknown, plain in self._plain_terms.items()
        }
        rows = [without_multiples(self._dot(vectors.mean, without_plain_terms), zeros) for vectors in self._vectors]
        # A vector of biases stands transposed in its rows, so a letter for its transpose is solved for in its place.
        transposes = {
            bias: letter(f"({bias.name})", bias.cols, bias.rows, members=bias.members)
            for bias in self._biases
            if any(_stands_transposed(bias, row) for row in rows)
        }
        in_transposes = {bias: product(transpose.T) for bias, transpose in transposes.items()}
        rows = [polys.substitute(row, in_transposes) for row in rows]
        solution = solve_together(self._workbench, rows, [transposes.get(bias, bias) for bias in self._biases])
        if solution is None:
            return None
        values = {
            bias: solution.values[transposes[bias]].T if bias in transposes else solution.values[bias]
            for bias in self._biases
        }
        return JointSolution(values, solution.divisor)


def _minus_multiple(row: _BlockVector, factor: Poly, subtracted: _BlockVector) -> _BlockVector:
    """Compute `row - factor * subtracted`."""
    difference = dict(row)
    if factor:
        for unknown, block in subtracted.items():
            multiple = factor * block
            difference[unknown] = row[unknown] - multiple if unknown in row else -multiple
    return difference


def _factor_before(bias: Letter, sides: Sides) -> Poly | None:
    """Find what multiplies the bias from the left, in the difference of the sides."""
    parts = polys.linear_parts(sides.difference, bias)
    return parts[0].left if parts else None


def _stands_transposed(bias: Letter, row: Poly) -> bool:
    """Tell whether some term of the row holds the transpose of the bias."""
    return any(part.unknown != bias for part in polys.linear_parts(row, bias) or ())


def _words_of(poly: Poly) -> set[Word]:
    return {word for _, word in poly.terms}


def _reciprocal_of_first_scalar(poly: Poly) -> Poly:
    """Return one over the scalar part of the first term."""
    return polys.reciprocal(next(polys.monomials(poly)))
