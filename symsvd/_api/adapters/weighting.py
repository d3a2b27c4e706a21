"""Sample weights for any problem: a point of weight 2 counts as if it were there twice."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from contextlib import suppress
from dataclasses import replace
from typing import Any, NamedTuple, cast

import numpy as np

from symsvd._api.solution import Solver
from symsvd._checker.algebra import Letter, Word
from symsvd._checker.definitions import closure
from symsvd._checker.members import opened
from symsvd._errors import SolverError, SymsvdError
from symsvd._model.lowering import Lowering
from symsvd._model.problem import Problem
from symsvd._model.symbols import Role
from symsvd._numeric.arrays import Array, real_array
from symsvd._solving import _solver_for
from symsvd._syntax import tree
from symsvd._syntax.printer import text

_MOST_COPIES = 100
# The functions that take a size for a shape, and not as a number.
_CONSTANTS = ("ones", "eye", "zeros")


class Sample(NamedTuple):
    """The inputs with a row for each point, a kernel matrix among them, and the targets of each fit."""

    rows: Mapping[str, Any]
    square: str | None
    targets: Sequence[Mapping[str, Array]]

    def taken(self, kept: Array) -> Sample:
        rows = {name: own[kept][:, kept] if name == self.square else own[kept] for name, own in self.rows.items()}
        return Sample(rows, self.square, [{name: own[kept] for name, own in fit.items()} for fit in self.targets])

    def variants(self, others: Mapping[str, Any]) -> list[dict[str, Any]]:
        return [{**others, **self.rows, **own} for own in self.targets]


def checked_weights(given: Any, count: int, name: str) -> Array:
    weights = real_array(given, name).astype(float)
    if weights.shape not in ((), (count,)):
        raise SolverError(f"{name} has shape {weights.shape}, and there are {count} points")
    if not (np.isfinite(weights).all() and weights.min() >= 0):
        raise SolverError(f"{name} must be finite, and not negative")
    if not weights.any():
        raise SolverError(f"{name} must have at least one weight that is not zero")
    return np.full(count, weights)


def weighted(solve: Solver, sample: Sample, weights: Array) -> tuple[Solver, Sample, Array]:
    """The problem with weights in its objective, or else copies of points. Also the rows that the fit takes."""
    rows, problem = np.arange(len(weights)), solve._engine.problem
    with suppress(SymsvdError):
        source, name = _with_weights(problem, solve._roles.points)
        other = _solver_for(solve._source.name, source, "solve")
        if _weights_every_sum(other._engine.problem, name) and _has_plain_defaults(problem):
            return other, sample._replace(rows={**sample.rows, name: weights}), rows
    if (weights % 1).any() or weights.mean() > _MOST_COPIES:
        raise SolverError(
            "sample_weight takes small whole numbers here: weighting the sums of this objective is not the same as "
            "repeating points, as where a constraint has a sum over them"
        )
    rows = np.repeat(rows, weights.astype(int))
    return solve, sample.taken(rows), rows


def _weights_every_sum(problem: Problem, name: str) -> bool:
    """Then copies of a point, which share their unknowns, come to one point with their number as its weight."""
    assert problem.objective
    weight = cast(Letter, problem.scope.symbols[name].letter)
    points = weight.rows

    def is_weighted(word: Word, is_closed: bool) -> bool:
        sums = sum(x.cols == points != x.rows for x in word)
        sums = sums or int(is_closed and word[0].rows == points)
        return sums == word.count(weight) and all(x.is_diagonal for x in word if x.rows == x.cols == points)

    polys = [problem.objective.poly, *(own.gap for own in problem.constraints), *(own.poly for own in problem.models)]
    bodies = [body for own in polys for _, body in opened(own)]
    hidden = closure(y for own in bodies for x in own.letters() for part in x.arguments for y in part.letters())
    return not any(points in x.shape for x in hidden) and all(
        is_weighted(word, False) and all(is_weighted(atom, True) for atom, _ in atoms)
        for own in bodies
        for atoms, word in own.terms
    )


def _has_plain_defaults(problem: Problem) -> bool:
    """Say whether the defaults take only numbers and entries of the data, so that their sums can be weighted."""

    lowering = Lowering(problem.scope.child())

    def is_plain(node: tree.Node) -> bool:
        if isinstance(node, tree.Name):
            is_input = problem.scope.symbols[node.name].role in (Role.DATA, Role.PARAMETER)
            return is_input and lowering.lower(node).is_scalar
        if isinstance(node, tree.Call):
            return node.function not in (*_CONSTANTS, *problem.scope.symbols)
        return not isinstance(node, tree.RestrictedSum)

    return all(is_plain(node) for default in problem.defaults for node in tree.walk(default.relation.right))


def _unused_name(name: str, source: str) -> str:
    while name in source:
        name += "s"
    return name


def _with_weights(problem: Problem, points: str) -> tuple[str, str]:
    """Give the problem's text with weights in its objective and its defaults, and the name of those weights.

    Each sum over the points is weighted, and their number becomes the sum of the weights.
    """
    assert problem.objective
    scope, source = problem.scope, problem.source.text
    [index] = scope.symbols[points].indices
    size = tree.Size(scope.space_of(index))
    weight, total = _unused_name("weight", source), _unused_name("totalweight", source)
    sum_of_weights = tree.Product((tree.Transpose(tree.Call("ones", (size,))), tree.Name(weight)))

    def has_points(node: tree.Node) -> bool:
        symbol = scope.symbols.get(node.name) if isinstance(node, tree.Name) and not scope.axes(node.indices) else None
        return bool(symbol and symbol.value is not None and symbol.stack.rows == size.space)

    def rewritten(node: tree.Node, count: tree.Node) -> tree.Node:
        if node == size:
            return count
        if isinstance(node, tree.Call) and node.function in _CONSTANTS:
            return node
        node = tree.mapped(node, lambda child: rewritten(child, count))
        if isinstance(node, tree.Sum) and scope.space_of(node.index) == size.space:
            return replace(node, body=tree.Product((tree.Name(weight, (node.index,)), node.body)))
        if not isinstance(node, tree.Product):
            return node
        factors: list[tree.Node] = []
        for factor in node.factors:
            is_inner = factors and isinstance(factors[-1], tree.Transpose) and has_points(factor)
            factors += [tree.Call("diag", (tree.Name(weight),)), factor] if is_inner else [factor]
        return tree.Product(tuple(factors))

    objective = rewritten(problem.objective.stated, tree.Name(total))
    changes = [(problem.objective.stated.span, objective)]
    for body in (default.relation.right for default in problem.defaults):
        if (weighted_body := rewritten(body, sum_of_weights)) != body:
            changes.append((body.span, weighted_body))
    declarations = f"data {weight}_{index} > 0\n"
    if tree.Name(total) in tree.walk(objective):
        declarations += f"parameter {total} > 0\ndefault {total} = {text(sum_of_weights)}\n"
    for span, node in sorted(changes, key=lambda change: -change[0].start):
        source = source[: span.start] + text(node) + source[span.end :]
    line = source.rfind("\n", 0, min(span.start for span, _ in changes)) + 1
    return source[:line] + declarations + source[line:], weight
