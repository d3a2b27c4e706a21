"""Finds which names are scalars, vectors and matrices: the reading that fits and takes the fewest liberties."""

from __future__ import annotations

import heapq
import math
from collections import ChainMap, defaultdict
from collections.abc import Callable, Mapping, Sequence
from types import MappingProxyType
from typing import NamedTuple, cast

from symsvd._paper.notation.nodes import Range
from symsvd._paper.notation.phrases import limit_of
from symsvd._paper.notation.stems import stem_of
from symsvd._paper.shapes import SCALAR, UNIT, Dimension, Dimensions, Fitting, Misfit, Signature, function_key
from symsvd._paper.trees import applications_in, uses_in
from symsvd._paper.unreadable import Unreadable
from symsvd._syntax.tree import Call, Node

KINDS = range(3)
SCALAR_KIND, VECTOR_KIND, MATRIX_KIND = KINDS
_MOST_READINGS = 1000
_BETWEEN_MATRICES = "an inequality between matrices has two meanings"
# What it costs to take a name as a scalar, a vector and a matrix.
Costs = Mapping[int, int]


def usual_costs(name: str, has_index: bool, is_bold: bool) -> Costs:
    """By the habits of papers. A transpose or a norm outweighs them."""
    stem = stem_of(name)
    if has_index:
        is_a_table = stem[0].isupper() and stem not in ("C", "Y", "N")
        costs = (2, 0, 1 if stem == "X" else 4) if stem in "xzX" else (3, 1, 0) if is_a_table else (0, 1, 3)
    elif name.endswith("_0") or stem == "b":
        costs = (0, 2, 5)
    elif stem in ("w", "x", "y", "z", "v", "u", "beta", "theta") or (is_bold and stem.islower()):
        costs = (3, 0, 4)
    elif stem in ("C", "R", "N", "M") and not is_bold:
        costs = (0, 4, 1)
    else:
        costs = (0, 1, 5) if stem.islower() else (3, 1, 0) if stem == "Y" else (2, 3, 0)
    return dict(enumerate(costs))


class Equation(NamedTuple):
    """Sides that have one shape. One side alone is a scalar, unless it is a definition."""

    sides: tuple[Node, ...]
    ranges: tuple[Range, ...] = ()
    is_inequality: bool = False
    usual_ranges: Mapping[str, Dimension] = MappingProxyType({})
    # Whether its sign is \succeq or \preceq, which may stand between matrices as well as vectors.
    is_curly: bool = False


class Reading:
    """The equations, fitted with one kind for each name. Raises Misfit if they do not fit."""

    def __init__(
        self,
        equations: Sequence[Equation],
        kinds: Mapping[str, int],
        known: Mapping[str, Signature],
        limit: Callable[[str], Dimension] | None,
        has_row_vectors: bool,
    ) -> None:
        """Without `limit`, each upper limit is a label for a range that may have several."""
        self.dimensions, self.kinds, self.cost = Dimensions(), kinds, 3 * has_row_vectors
        self.compares_matrices = False
        self.labels: dict[str, Dimension] = defaultdict(self.dimensions.fresh)
        self.signatures, self.doubt = ChainMap(dict[str, Signature](), cast(dict[str, Signature], known)), ""
        for name, count in _most_indices(equations).items():
            if name in kinds:
                own = [self.dimensions.fresh() for _ in range(count + kinds[name])]
                self.signatures[name] = Signature(tuple(own[:count]), tuple(own[count:]))
        self.sides = [self._fitted(own, limit or self.labels.__getitem__, has_row_vectors) for own in equations]

    def _fitted(self, equation: Equation, limit: Callable[[str], Dimension], has_row_vectors: bool) -> list[Node]:
        fitting = Fitting(self.dimensions, self.signatures, limit, has_row_vectors)
        fitting.usual_ranges = equation.usual_ranges
        if equation.sides[1:]:
            sides = fitting.compared(equation.sides, equation.is_inequality)
            if fitting.compares_matrices and not equation.is_curly:
                raise Misfit(_BETWEEN_MATRICES)
        else:
            node, shape = fitting.fit(equation.sides[0])
            if UNIT not in shape:
                # Papers leave out the trace of a square objective.
                self.dimensions.unite(*shape)
                node, self.cost = Call("tr", (node,)), self.cost + 6
            elif shape != SCALAR:
                raise Misfit("it is no scalar")
            sides = [node]
        for index, letter in fitting.letters.items():
            if last := next((own.last for own in equation.ranges if index in own.indices), None):
                self.dimensions.unite(letter.dimension, limit(limit_of(last)))
        self.cost, self.doubt = self.cost + fitting.cost, self.doubt or fitting.doubt
        self.compares_matrices |= fitting.compares_matrices
        return sides


def _most_indices(equations: Sequence[Equation]) -> dict[str, int]:
    sides = [side for own in equations for side in own.sides]
    uses = [(own.name, own.indices) for own in uses_in(*sides)]
    uses += [(function_key(own.function), own.indices) for own in applications_in(*sides)]
    return {name: len(indices) for name, indices in sorted(uses, key=lambda use: len(use[1]))}


def cheapest_readings(
    equations: Sequence[Equation],
    costs: Mapping[str, Costs],
    known: Mapping[str, Signature] = MappingProxyType({}),
    limit: Callable[[str], Dimension] | None = None,
) -> list[Reading]:
    """More than one, if they tie. The reason for none is that of the likeliest kinds."""
    options = [sorted(own, key=own.__getitem__) for own in costs.values()]
    best, least, reasons = list[Reading](), math.inf, list[Unreadable]()

    def prior(choice: tuple[int, ...]) -> int:
        return sum(own[kinds[at]] for own, kinds, at in zip(costs.values(), options, choice, strict=True))

    waiting = [(prior(start := (0,) * len(options)), start, 0)]
    for _ in range(_MOST_READINGS if costs else 1):
        if not waiting or waiting[0][0] > least:
            break
        cost, choice, first = heapq.heappop(waiting)
        kinds = {name: own[at] for name, own, at in zip(costs, options, choice, strict=True)}
        for has_row_vectors in (False, True):
            try:
                reading = Reading(equations, kinds, known, limit, has_row_vectors)
            except Misfit as reason:
                reasons.append(reason)
                continue
            best = (
                [reading] if cost + reading.cost < least else [*best, reading] if cost + reading.cost == least else best
            )
            least = min(least, cost + reading.cost)
            break
        for n in (n for n in range(first, len(choice)) if choice[n] + 1 < len(options[n])):
            following = (*choice[:n], choice[n] + 1, *choice[n + 1 :])
            heapq.heappush(waiting, (prior(following), following, n))
    if not best:
        raise reasons[0]
    # Only now, or a less likely reading would make a vector of a semidefinite matrix.
    if any(own.compares_matrices for own in best):
        raise Misfit(_BETWEEN_MATRICES)
    return best
