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
from symsvd._model.problem import Problem
from symsvd._numeric.arrays import Array, real_array
from symsvd._solving import _solver_for
from symsvd._syntax import tree
from symsvd._syntax.printer import text

_MOST_COPIES = 100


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
        if _weights_every_sum(other._engine.problem, name):
            return other, sample._replace(rows={**sample.rows, name: weights}), rows
    if (weights % 1).any() or weights.mean() > _MOST_COPIES:
        raise SolverError(
            "sample_weight takes small whole numbers here: weighting the sums of this objective is not the same as "
            "repeating points, as where it divides by their number"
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
    return not (problem.defaults or any(points in x.shape for x in hidden)) and all(
        is_weighted(word, False) and all(is_weighted(atom, True) for atom, _ in atoms)
        for own in bodies
        for atoms, word in own.terms
    )


def _with_weights(problem: Problem, points: str) -> tuple[str, str]:
    """The problem's text with a weight in each sum over the points in its objective, and that weight's name."""
    assert problem.objective
    scope, stated, source = problem.scope, problem.objective.stated, problem.source.text
    [index], name = scope.symbols[points].indices, "weight"
    while name in source:
        name += "s"

    def has_points(node: tree.Node) -> bool:
        symbol = scope.symbols.get(node.name) if isinstance(node, tree.Name) and not scope.axes(node.indices) else None
        return bool(symbol and symbol.value is not None and symbol.stack.rows == scope.space_of(index))

    def rewritten(node: tree.Node) -> tree.Node:
        node = tree.mapped(node, rewritten)
        if isinstance(node, tree.Sum) and scope.space_of(node.index) == scope.space_of(index):
            return replace(node, body=tree.Product((tree.Name(name, (node.index,)), node.body)))
        if not isinstance(node, tree.Product):
            return node
        factors: list[tree.Node] = []
        for factor in node.factors:
            is_inner = factors and isinstance(factors[-1], tree.Transpose) and has_points(factor)
            factors += [tree.Call("diag", (tree.Name(name),)), factor] if is_inner else [factor]
        return tree.Product(tuple(factors))

    start, end = stated.span.start, stated.span.end
    line = source.rfind("\n", 0, start) + 1
    return f"{source[:line]}data {name}_{index} > 0\n{source[line:start]}{text(rewritten(stated))}{source[end:]}", name
