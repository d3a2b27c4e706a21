"""Describes a point at which a claim fails, with only the sizes and values that a reader needs to check it."""

from __future__ import annotations

import re
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from itertools import accumulate

import numpy as np

from symsvd._checker.algebra import Poly
from symsvd._checker.spaces import Key, Space, name_in
from symsvd._model import polynomials as polys
from symsvd._model.functions.assembly import BLOCK, COMPONENT
from symsvd._model.indices import Lowered
from symsvd._model.problem import Problem, Question
from symsvd._model.scope import Scope
from symsvd._model.symbols import NEW_SPACE
from symsvd._search.counterexamples.evaluation import Breach, Evaluation, Place
from symsvd._search.counterexamples.matrices import Matrix, is_symmetric, negative_direction
from symsvd._search.counterexamples.to_tree import Table, as_table, as_tree
from symsvd._syntax import tree
from symsvd._syntax.tree import NEW_INDEX, Node, Sense


@dataclass(frozen=True)
class Counterexample:
    """Exact values that meet every hypothesis, and the claim's two sides at the indices in `place`, counted from 1."""

    sizes: dict[str, int]
    values: dict[str, Table]
    place: Place
    left: Table
    right: Table
    # Of an equation between block matrices, the first block that differs, counted from 1.
    block: tuple[int, ...] = ()
    # Whether the claim is that the left side M is definite. If M is symmetric, a vector z shows it false by z'Mz.
    is_about_definiteness: bool = False
    # That vector z, and the value of z'Mz.
    direction: Table | None = None
    form_value: Node | None = None


def describe(question: Question, point: Evaluation, breach: Breach, assumes_kkt: bool) -> Counterexample:
    """Describe how the claim fails at the point. `assumes_kkt` says whether the KKT conditions are hypotheses."""
    names = _relevant_names(point.problem, question, assumes_kkt)
    values = {key: value for key, value in point.values.items() if name_in(key) in names}
    relevant = names | _sizes_of(question.scope, values)
    sizes = {space: size for space, size in point.sizes.items() if space in relevant and space != NEW_SPACE}

    place, left, right = breach
    operator = question.claim.relation.operator
    block = _block_that_differs(question.goal, point, left - right) if operator is Sense.EQUAL else ()
    is_about_definiteness = operator in tree.DEFINITENESS
    direction = form_value = None
    if is_about_definiteness and is_symmetric(left):
        z = negative_direction(left, allow_zero=operator is Sense.DEFINITE)
        if z is not None:
            direction = as_table(z)
            form_value = as_tree((z.T @ left @ z).item())
    return Counterexample(
        sizes=sizes_shown(sizes),
        values={_shown_name(key): as_table(value) for key, value in values.items()},
        place={index: position + 1 for index, position in place.items() if index != NEW_INDEX},
        left=as_table(left),
        right=as_table(right),
        block=block,
        is_about_definiteness=is_about_definiteness,
        direction=direction,
        form_value=form_value,
    )


def sizes_shown(sizes: Mapping[Space, int]) -> dict[str, int]:
    """Key the sizes by their written names. The members of a family have one size here, which is listed for each."""
    return {
        space.renamed(numbering).written: size
        for space, size in sizes.items()
        for numbering in polys.every_member(space.members, sizes)
    }


def _shown_name(key: Key) -> str:
    """Spell a key as a name that could be typed. The features at the new point z become Phi_z_new."""
    return re.sub(r"\W", "_", str(key))


def _relevant_names(problem: Problem, question: Question, assumes_kkt: bool) -> set[str | Space]:
    """Collect the names and sizes in the claim, and in every hypothesis that is linked to it by shared names."""
    scope = question.scope
    trees: list[Node] = [question.claim.relation, *question.claim.premises]
    if problem.objective and assumes_kkt:
        trees.append(problem.objective.expression)
        trees += [constraint.relation for constraint in problem.constraints]
        trees += [tree.Name(constraint.multiplier.name) for constraint in problem.constraints]
    names = scope.mentioned(trees)
    by_assumption = [scope.mentioned([relation]) for relation in (*problem.assumptions, *question.presumed)]
    while True:
        # Sharing only a size is no link.
        symbols = names & scope.symbols.keys()
        widened = names.union(*(mentioned for mentioned in by_assumption if mentioned & symbols))
        if widened == names:
            return names
        names = widened


def _sizes_of(scope: Scope, keys: Iterable[Key]) -> set[Space]:
    """Collect the sizes in the shapes of these values, and the counts of their families."""
    sizes: set[Space] = set()
    for key in keys:
        symbol = scope.symbols[name_in(key)]
        counts = [member.last for member in symbol.members]
        for space in (*symbol.stack.shape, *counts):
            sizes |= space.symbols
    return sizes


def _block_that_differs(goal: Lowered, point: Evaluation, difference: Matrix) -> tuple[int, ...]:
    """Number the block that holds the first nonzero entry, along each axis that the author wrote in blocks."""
    if not any(isinstance(node, tree.Grid | tree.Vector) for node in tree.walk(goal.relation)):
        return ()
    row, col = next(position for position in np.ndindex(difference.shape) if difference[position] != 0)
    block_row = _block_row_of(row, (goal.left, goal.right), point)
    block_col = _block_row_of(col, (goal.left.T, goal.right.T), point)
    return tuple(number for number in (block_row, block_col) if number is not None)


def _block_row_of(row: int, sides: Sequence[Poly], point: Evaluation) -> int | None:
    """Return the number of the block that holds the row, from 1, or None if the rows are not split into blocks."""
    words = [word for side in sides for _, word in side.terms]
    # The first letter of a word is the one that puts a block, or a single component, in its rows.
    leading = [word[0] for word in words if word and not word[0].transposed]
    if placements := BLOCK.among(leading):
        _, heights = BLOCK.place(placements[0])
        ends = accumulate(map(point.dimension, heights))
        return next(number for number, end in enumerate(ends, 1) if row < end)
    return row + 1 if COMPONENT.among(leading) else None
