"""Rewrites a problem's text with a weight for each point, and tests whether that is the same as repeating points.

The rewriting works on the formulas as they were typed, and may miss a sum. The test works on their polynomials.
"""

from __future__ import annotations

from dataclasses import replace
from typing import NamedTuple, cast

from symsvd._checker.algebra import Poly
from symsvd._checker.definitions import closure
from symsvd._checker.letters import Letter, Word
from symsvd._checker.members import opened
from symsvd._checker.spaces import Space
from symsvd._errors import Span
from symsvd._model.lowering import Lowering
from symsvd._model.problem import Problem
from symsvd._model.scope import Scope
from symsvd._model.symbols import Role
from symsvd._syntax import tree
from symsvd._syntax.printer import text

# The functions that take a size for a shape, and not as a number.
_FUNCTIONS_OF_SHAPES = ("ones", "eye", "zeros")


class WeightedProblem(NamedTuple):
    """The text of a problem with weights, and the name of its input for them."""

    text: str
    weight_name: str


def write_weighted_problem(problem: Problem, points: str) -> WeightedProblem:
    """Weight each sum over the points in the objective and the defaults. Their number becomes the total weight."""
    assert problem.objective
    source = problem.source.text
    [index] = problem.scope.symbols[points].indices
    point_count = problem.scope.space_of(index)
    weight_name = _unused_name("weight", source)
    total_name = _unused_name("totalweight", source)
    total = tree.Name(total_name)
    ones = tree.Call("ones", (tree.Size(point_count),))
    sum_of_weights = tree.Product((tree.Transpose(ones), tree.Name(weight_name)))

    objective = _Weighting(problem.scope, point_count, weight_name, total).rewrite(problem.objective.stated)
    replacements = [(problem.objective.stated.span, objective)]
    in_defaults = _Weighting(problem.scope, point_count, weight_name, sum_of_weights)
    for default in problem.defaults:
        formula = default.relation.right
        weighted_formula = in_defaults.rewrite(formula)
        if weighted_formula != formula:
            replacements.append((formula.span, weighted_formula))

    declarations = f"data {weight_name}_{index} > 0\n"
    if total in tree.walk(objective):
        declarations += f"parameter {total_name} > 0\ndefault {total_name} = {text(sum_of_weights)}\n"
    return WeightedProblem(_edit_source(source, replacements, declarations), weight_name)


def _unused_name(name: str, source: str) -> str:
    """Add "s" to a name until the source does not contain it."""
    while name in source:
        name += "s"
    return name


def _edit_source(source: str, replacements: list[tuple[Span, tree.Node]], declarations: str) -> str:
    """Print each formula in place of its span, and put the declarations above the first line that changes."""
    # Going backwards keeps the earlier spans valid.
    for span, formula in sorted(replacements, key=lambda replacement: replacement[0].start, reverse=True):
        source = source[: span.start] + text(formula) + source[span.end :]
    first_change = min(span.start for span, _ in replacements)
    line_start = source.rfind("\n", 0, first_change) + 1
    return source[:line_start] + declarations + source[line_start:]


class _Weighting(NamedTuple):
    """A way to put weights into a formula. `total_weight` takes the place of the number of points."""

    scope: Scope
    point_count: Space
    weight_name: str
    total_weight: tree.Node

    def rewrite(self, node: tree.Node) -> tree.Node:
        """Weight each sum over the points, whether it is written with `sum` or as an inner product."""
        if node == tree.Size(self.point_count):
            return self.total_weight
        if isinstance(node, tree.Call) and node.function in _FUNCTIONS_OF_SHAPES:
            return node
        node = tree.mapped(node, self.rewrite)
        if isinstance(node, tree.Sum) and self.scope.space_of(node.index) == self.point_count:
            weight = tree.Name(self.weight_name, (node.index,))
            return replace(node, body=tree.Product((weight, node.body)))
        if isinstance(node, tree.Product):
            return self._weight_inner_products(node)
        return node

    def _weight_inner_products(self, product: tree.Product) -> tree.Product:
        """Turn each `a' e`, where e has a row for each point, into `a' diag(weight) e`."""
        factors: list[tree.Node] = []
        for factor in product.factors:
            follows_a_transpose = bool(factors) and isinstance(factors[-1], tree.Transpose)
            if follows_a_transpose and self._has_row_for_each_point(factor):
                factors.append(tree.Call("diag", (tree.Name(self.weight_name),)))
            factors.append(factor)
        return tree.Product(tuple(factors))

    def _has_row_for_each_point(self, node: tree.Node) -> bool:
        if not isinstance(node, tree.Name) or self.scope.axes(node.indices):
            return False
        symbol = self.scope.symbols.get(node.name)
        return symbol is not None and symbol.value is not None and symbol.stack.rows == self.point_count


def weights_every_sum(problem: Problem, weight_name: str) -> bool:
    """Tell whether each sum over the points has the weights, in the objective, the constraints and the models.

    If so, copies of a point, which share their unknowns, come to one point with their number as its weight.
    """
    weight = cast(Letter, problem.scope.symbols[weight_name].letter)
    polynomials = _polynomials_of(problem)
    if any(weight.rows in letter.shape for letter in closure(_letters_inside_functions(polynomials))):
        return False
    for polynomial in polynomials:
        for atoms, word in polynomial.terms:
            if not _is_weighted(word, weight, is_atom=False):
                return False
            if not all(_is_weighted(atom, weight, is_atom=True) for atom, _ in atoms):
                return False
    return True


def _polynomials_of(problem: Problem) -> list[Poly]:
    """List the objective, the constraints and the models, with each sum over members opened."""
    assert problem.objective
    polynomials = [problem.objective.poly]
    polynomials += [constraint.gap for constraint in problem.constraints]
    polynomials += [model.poly for model in problem.models]
    return [body for polynomial in polynomials for _, body in opened(polynomial)]


def _letters_inside_functions(polynomials: list[Poly]) -> list[Letter]:
    letters: list[Letter] = []
    for polynomial in polynomials:
        for letter in polynomial.letters():
            for argument in letter.arguments:
                letters += argument.letters()
    return letters


def _is_weighted(word: Word, weight: Letter, is_atom: bool) -> bool:
    """Tell whether a word has the weights once for each of its sums over the points, and couples no two points."""
    points = weight.rows
    sum_count = len([letter for letter in word if letter.cols == points and letter.rows != points])
    if sum_count == 0 and is_atom and word[0].rows == points:
        # It is a trace over the points.
        sum_count = 1
    between_points = [letter for letter in word if letter.rows == letter.cols == points]
    return sum_count == word.count(weight) and all(letter.is_diagonal for letter in between_points)


def has_plain_defaults(problem: Problem) -> bool:
    """Tell whether the defaults take only numbers and entries of the data, so that their sums can be weighted."""
    symbols = problem.scope.symbols
    lowering = Lowering(problem.scope.child())

    def is_plain(node: tree.Node) -> bool:
        if isinstance(node, tree.Name):
            is_input = symbols[node.name].role in (Role.DATA, Role.PARAMETER)
            return is_input and lowering.lower(node).is_scalar
        if isinstance(node, tree.Call):
            return node.function not in _FUNCTIONS_OF_SHAPES and node.function not in symbols
        return not isinstance(node, tree.RestrictedSum)

    return all(is_plain(node) for default in problem.defaults for node in tree.walk(default.relation.right))
