"""The dual as one block equation, and with all its solutions side by side."""

from __future__ import annotations

from collections.abc import Iterator

from symsvd import _polynomials as polys
from symsvd._checker.algebra import Letter, Poly, identity
from symsvd._errors import SolverError
from symsvd._language import tree
from symsvd._language.tree import Grid, Name, Node, Relation
from symsvd._record import Dual
from symsvd._render.breaking import LINE, width
from symsvd._render.document import Block, Equations, listed, say
from symsvd._render.tex_math import TexPrinter
from symsvd._render.writing import Writing
from symsvd._solve import system

# LaTeX's matrices take ten columns.
_MOST_BLOCKS = 10


def shown_rows(dual: Dual) -> dict[Letter, Poly]:
    return {x: e.left - e.right for x, e in zip(dual.unknowns, dual.equations, strict=False)}


def shown_pencil(dual: Dual) -> tuple[system.Blocks, system.Blocks] | None:
    if dual.spectral is None or not dual.spectral.letter.is_scalar:
        return None
    try:
        return system.pencil(shown_rows(dual), dual.spectral.letter)
    except SolverError:
        return None


def is_identity(blocks: system.Blocks) -> bool:
    return all(b == identity(b.rows) if i == j else not b for i, row in enumerate(blocks) for j, b in enumerate(row))


def block_form(writing: Writing, dual: Dual) -> Iterator[Block]:
    if not 1 < len(dual.unknowns) <= _MOST_BLOCKS:
        return

    def grid(blocks: system.Blocks) -> Node:
        return Grid(tuple(tuple(map(writing.value, row)) for row in blocks))

    def column(items: list[Poly] | list[Letter]) -> Node:
        return Grid(tuple((writing.value(item),) for item in items))

    if dual.spectral:
        pencil = shown_pencil(dual)
        if pencil is None:
            return
        z = column(list(dual.unknowns))
        weights = [] if is_identity(pencil[1]) else [grid(pencil[1])]
        relation = Relation(tree.times(grid(pencil[0]), z), tree.times(Name(dual.spectral.letter.name), *weights, z))
    else:
        linear = system.linear_system(shown_rows(dual)) if dual.rows else None
        if linear is None:
            return
        relation = Relation(tree.times(grid(linear.blocks), column(linear.unknowns)), column(linear.right))
    if all(width(TexPrinter().print(side)) < LINE - 40 for side in (relation.left, relation.right)):
        yield say("In block form, this is the shifted eigenvalue problem" if dual.kind == "svd" else "In block form,")
        yield Equations([writing.numbered("block", relation)])


def stacked_form(writing: Writing, dual: Dual) -> Iterator[Block]:
    pencil = shown_pencil(dual)
    if pencil is None or dual.spectral is None or len(dual.unknowns) > 3 or any(x.is_scalar for x in dual.unknowns):
        return
    matrices = [Name(writing.scope.unused_name(name)) for name in "UVW"[: len(dual.unknowns)]]
    diagonal = Name(writing.scope.unused_name("Lambda"))

    def side(blocks: list[Poly]) -> Node:
        terms = []
        for block, matrix in ((block, matrix) for block, matrix in zip(blocks, matrices, strict=True) if block):
            scalar = polys.scalar_multiple(block)
            factor = writing.value(block if scalar is None else scalar)
            sign, factor = factor.terms[0] if isinstance(factor, tree.Add) and not factor.terms[1:] else (1, factor)
            terms.append((sign, matrix if block.scaled(sign) == identity(block.rows) else tree.times(factor, matrix)))
        return tree.plus(terms)

    yield say(
        "With the solutions ",
        listed(Name(x.name) for x in dual.unknowns),
        " as the columns of ",
        listed(matrices),
        ", and their eigenvalues on the diagonal of ",
        diagonal,
        ",",
    )
    rows = [
        Relation(side(a), tree.times(side(b), diagonal) if any(b) else tree.ZERO) for a, b in zip(*pencil, strict=True)
    ]
    yield Equations([writing.numbered(f"stacked:{x.name}", row) for x, row in zip(dual.unknowns, rows, strict=True)])
