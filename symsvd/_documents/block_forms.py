"""The dual as one block equation, and with all its solutions side by side."""

from __future__ import annotations

from collections.abc import Iterable, Iterator, Sequence

from symsvd._checker.algebra import Letter, Poly, identity
from symsvd._checker.members import renamed_letter
from symsvd._checker.spaces import Renaming
from symsvd._derive.blocks import couplings
from symsvd._documents.document import Block, Equations, listed, say
from symsvd._documents.writing import Writing
from symsvd._model import polynomials as polys
from symsvd._record import Blocks, Linear, Pencil
from symsvd._syntax import tree
from symsvd._syntax.tree import Grid, Name, Node, Relation

# LaTeX's matrices take ten columns.
_MOST_BLOCKS = 10


def block_equation(writing: Writing, dual: Linear | Pencil | None) -> Relation | None:
    """None where there is none, or it is too wide."""
    if dual is None or dual.blocks is None or not 1 < len(dual.blocks.unknowns) <= _MOST_BLOCKS:
        return None

    def grid(blocks: Blocks) -> Node:
        return Grid(tuple(tuple(map(writing.value, row)) for row in blocks))

    def column(items: Iterable[Poly | Letter]) -> Node:
        return Grid(tuple((writing.value(item),) for item in items))

    z = column(dual.blocks.unknowns)
    if isinstance(dual, Pencil):
        weights = [] if dual.blocks.is_standard else [grid(dual.blocks.b)]
        relation = Relation(
            tree.times(grid(dual.blocks.a), z), tree.times(writing.value(dual.spectral.letter), *weights, z)
        )
    else:
        relation = Relation(tree.times(grid(dual.blocks.blocks), z), column(dual.blocks.right))
    return relation if writing.fits(*(own for own in tree.walk(relation) if isinstance(own, Grid))) else None


def coupled_form(writing: Writing, dual: Linear | Pencil | None) -> Iterator[Block]:
    """A linear system in which each member has the same unknowns, as a matrix with a block for each pair of them."""
    if not isinstance(dual, Linear) or dual.blocks or len(dual.rows.polys) > _MOST_BLOCKS:
        return
    unknowns, scope = list(dual.rows.polys), writing.scope
    members = unknowns[0].members
    if len(members) != 1 or any(x.members != members for x in unknowns):
        return
    found = [couplings(scope, row, members, unknowns) for row in dual.rows.polys.values()]
    if None in found:
        return
    other = scope.naming(members, members)

    def blocks(renaming: Renaming) -> list[list[Poly]]:
        wanted = [renamed_letter(x, renaming) for x in unknowns]
        return [
            [dict(own or ()).get(x, Poly(z.rows, x.rows)) for x in wanted]
            for z, own in zip(unknowns, found, strict=True)
        ]

    def grid(rows: Sequence[Sequence[Poly | Letter]]) -> Node:
        cells = tuple(tuple(map(writing.value, row)) for row in rows)
        return Grid(cells) if cells[1:] else cells[0][0]

    z, others = (grid([[renamed_letter(x, own)] for x in unknowns]) for own in ({}, other))
    right = grid([[polys.with_letters(row, unknowns) - row] for row in dual.rows.polys.values()])
    across = tree.Sum(other[members[0]].name, tree.times(grid(blocks(other)), others))
    relation = Relation(tree.plus([(1, tree.times(grid(blocks({})), z)), (1, across)]), right)
    if writing.fits(*(own for _, own in tree.signed_terms(relation.left))):
        yield say("In block form,")
        yield Equations([writing.numbered("block", relation)])


def stacked_form(writing: Writing, dual: Linear | Pencil | None) -> Iterator[Block]:
    pencil = dual.blocks if isinstance(dual, Pencil) else None
    if pencil is None or len(pencil.unknowns) > 3 or any(x.is_scalar or x.members for x in pencil.unknowns):
        return
    matrices = [Name(writing.scope.unused_name(name)) for name in "UVW"[: len(pencil.unknowns)]]
    diagonal = Name(writing.scope.unused_name("Lambda"))

    def side(blocks: Sequence[Poly]) -> Node:
        terms = []
        for block, matrix in ((block, matrix) for block, matrix in zip(blocks, matrices, strict=True) if block):
            scalar = polys.scalar_multiple(block)
            factor = writing.value(block if scalar is None else scalar)
            sign, factor = factor.terms[0] if isinstance(factor, tree.Add) and not factor.terms[1:] else (1, factor)
            terms.append((sign, matrix if block.scaled(sign) == identity(block.rows) else tree.times(factor, matrix)))
        return tree.plus(terms)

    yield say(
        "With the solutions ",
        listed(Name(x.name) for x in pencil.unknowns),
        " as the columns of ",
        listed(matrices),
        ", and their eigenvalues on the diagonal of ",
        diagonal,
        ",",
    )
    rows = [
        Relation(side(a), tree.times(side(b), diagonal) if any(b) else tree.ZERO)
        for a, b in zip(pencil.a, pencil.b, strict=True)
    ]
    yield Equations([writing.numbered(f"stacked:{x.name}", row) for x, row in zip(pencil.unknowns, rows, strict=True)])
