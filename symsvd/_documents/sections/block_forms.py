"""Other ways to display a dual: as one equation in block matrices, and with all its solutions side by side."""

from __future__ import annotations

from collections.abc import Iterable, Iterator, Sequence

from symsvd._checker.algebra import Poly, identity
from symsvd._checker.letters import Letter
from symsvd._checker.members import renamed_letter
from symsvd._derive.blocks import couplings
from symsvd._documents.document import Block, Equations
from symsvd._documents.prose import listed, say
from symsvd._documents.writing import Writing
from symsvd._model import polynomials as polys
from symsvd._record import Linear, Pencil
from symsvd._syntax import tree
from symsvd._syntax.tree import Grid, Name, Node, Relation

# LaTeX's matrices take ten columns.
_MOST_BLOCKS = 10
# For each unknown of an eigenproblem, the name of the matrix whose columns are its solutions.
_SOLUTION_MATRICES = ("U", "V", "W")


def block_equation(writing: Writing, dual: Linear | Pencil | None) -> Relation | None:
    """Write the dual as `A z = r` or `A z = lambda B z` in blocks. Return None if it has no such form that fits."""
    if dual is None or dual.blocks is None or not 1 < len(dual.blocks.unknowns) <= _MOST_BLOCKS:
        return None
    unknowns = _grid(writing, _column(dual.blocks.unknowns))
    if isinstance(dual, Pencil):
        # `spectral.letter` is lambda. A standard eigenproblem has the identity for B, which is left out.
        left = tree.times(_grid(writing, dual.blocks.a), unknowns)
        weights = [] if dual.blocks.is_standard else [_grid(writing, dual.blocks.b)]
        right = tree.times(writing.matrix(dual.spectral.letter), *weights, unknowns)
    else:
        left = tree.times(_grid(writing, dual.blocks.blocks), unknowns)
        right = _grid(writing, _column(dual.blocks.right))
    equation = Relation(left, right)
    grids = [node for node in tree.walk(equation) if isinstance(node, Grid)]
    return equation if writing.all_fit(grids) else None


def coupled_form(writing: Writing, dual: Linear | Pencil | None) -> Relation | None:
    """Write a linear system over one family as `A_v z_v + sum_u B_vu z_u = r_v` in blocks.

    Each member must have the same unknowns. Return None if the dual has no such form that fits.
    """
    if not isinstance(dual, Linear) or dual.blocks or len(dual.rows.polys) > _MOST_BLOCKS:
        return None
    rows = dual.rows.polys
    unknowns = list(rows)
    members = unknowns[0].members
    if len(members) != 1 or any(unknown.members != members for unknown in unknowns):
        return None
    # For the row of each unknown, the block that multiplies each unknown.
    blocks: dict[Letter, dict[Letter, Poly]] = {}
    for unknown, row in rows.items():
        row_couplings = couplings(writing.scope, row, members, unknowns)
        if row_couplings is None:
            return None
        blocks[unknown] = dict(row_couplings)

    def blocks_times(columns: list[Letter]) -> Node:
        matrix = [[blocks[row].get(column, Poly(row.rows, column.rows)) for column in columns] for row in unknowns]
        return tree.times(_grid(writing, matrix), _grid(writing, _column(columns)))

    to_other_member = writing.scope.first_members_for(members, members)
    at_other_member = [renamed_letter(unknown, to_other_member) for unknown in unknowns]
    across_members = tree.Sum(to_other_member[members[0]].name, blocks_times(at_other_member))
    left = tree.plus([(1, blocks_times(unknowns)), (1, across_members)])
    right = _grid(writing, _column(polys.with_letters(row, unknowns) - row for row in rows.values()))
    return Relation(left, right) if writing.all_fit(term for _, term in tree.signed_terms(left)) else None


def _column(blocks: Iterable[Poly | Letter]) -> list[list[Poly | Letter]]:
    return [[block] for block in blocks]


def _grid(writing: Writing, rows: Sequence[Sequence[Poly | Letter]]) -> Node:
    """Write a block matrix. A single block needs no brackets."""
    cells = tuple(tuple(map(writing.matrix, row)) for row in rows)
    return Grid(cells) if len(cells) > 1 else cells[0][0]


def stacked_form(writing: Writing, dual: Linear | Pencil | None) -> Iterator[Block]:
    """Display an eigenproblem for all its solutions at once, as in `K V = U Lambda`, if its unknowns are vectors."""
    pencil = dual.blocks if isinstance(dual, Pencil) else None
    if pencil is None or len(pencil.unknowns) > len(_SOLUTION_MATRICES):
        return
    if any(unknown.is_scalar or unknown.members for unknown in pencil.unknowns):
        return
    matrices = [Name(writing.scope.unused_name(name)) for name in _SOLUTION_MATRICES[: len(pencil.unknowns)]]
    eigenvalues = Name(writing.scope.unused_name("Lambda"))
    yield say(
        "With the solutions ",
        listed(Name(unknown.name) for unknown in pencil.unknowns),
        " as the columns of ",
        listed(matrices),
        ", and their eigenvalues on the diagonal of ",
        eigenvalues,
        ",",
    )
    rows = []
    for unknown, left_blocks, right_blocks in zip(pencil.unknowns, pencil.a, pencil.b, strict=True):
        left = _combination(writing, left_blocks, matrices)
        right = (
            tree.times(_combination(writing, right_blocks, matrices), eigenvalues) if any(right_blocks) else tree.ZERO
        )
        rows.append(writing.numbering.add(f"stacked:{unknown.name}", Relation(left, right)))
    yield Equations(rows)


def _combination(writing: Writing, blocks: Sequence[Poly], matrices: Sequence[Node]) -> Node:
    """Write the sum of each block times its matrix, without zero blocks or factors of the identity."""
    terms = []
    for block, matrix in zip(blocks, matrices, strict=True):
        if not block:
            continue
        scalar = polys.scalar_multiple(block)
        sign, factor = _split_sign(writing.matrix(block if scalar is None else scalar))
        is_identity = block.scaled(sign) == identity(block.rows)
        terms.append((sign, matrix if is_identity else tree.times(factor, matrix)))
    return tree.plus(terms)


def _split_sign(formula: Node) -> tuple[int, Node]:
    """Take the sign off a single term. A sum of several keeps its signs."""
    if isinstance(formula, tree.Add) and len(formula.terms) == 1:
        return formula.terms[0]
    return 1, formula
