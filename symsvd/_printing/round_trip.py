"""Checks that a tree which is about to be printed means the polynomial that it was made from.

The tree is printed as text and as LaTeX. Both are parsed as a problem file would be, and lowered to polynomials again.
"""

from __future__ import annotations

from collections.abc import Mapping
from functools import lru_cache, reduce

from symsvd._checker.algebra import Poly, product
from symsvd._checker.letters import Letter
from symsvd._checker.members import TooManySums
from symsvd._checker.names import typed
from symsvd._errors import ProblemError, Source, Span
from symsvd._model.bounded_expansion import Refusal
from symsvd._model.lowering import Lowering
from symsvd._model.resolve import Resolver
from symsvd._model.scope import Scope
from symsvd._model.symbols import Role, Symbol
from symsvd._printing.canonical_form import canonical_form
from symsvd._printing.latex import TexPrinter
from symsvd._syntax import tree
from symsvd._syntax.cursor import Vocabulary
from symsvd._syntax.grammar import parse_formula
from symsvd._syntax.printer import Printer
from symsvd._syntax.raw import Expression, RawRelation, Statement
from symsvd._syntax.tree import NEW_INDEX, Name, Node

_CACHED_FORMULAS = 4096
# A printed expression has no keywords, so every word in it is a name.
_ALL_DECLARED = Vocabulary(has=lambda _: True)


def reads_back(scope: Scope, node: Node, value: Poly | Node, aliases: Mapping[Letter, str]) -> bool:
    """Tell whether the tree, its text and its LaTeX all have this value. `aliases` are further names that it may use.

    A free index is a letter of the polynomial, so it must keep its places.
    """
    scope = scope.child()
    for letter, alias in aliases.items():
        scope.add(Symbol(alias, Role.DEFINED, product(letter)))
    try:
        lowering = _FactorwiseLowering(scope)
        expected = value if isinstance(value, Poly) else lowering.lower(value)
        from_text = _print_and_read(scope, Printer(), node)
        from_latex = _print_and_read(scope, TexPrinter(scope), node)
        distinct_trees = dict.fromkeys([node, from_text, from_latex])
        return all(_is_same_value(scope, lowering.lower(reading), expected) for reading in distinct_trees)
    except (ProblemError, Refusal, TooManySums):
        return False


def _is_same_value(scope: Scope, actual: Poly, expected: Poly) -> bool:
    # A printed 0 has lost its shape.
    if actual == expected or (not actual and not expected):
        return True
    return actual.shape == expected.shape and canonical_form(scope, actual) == canonical_form(scope, expected)


def _print_and_read(scope: Scope, printer: Printer, node: Node) -> Node:
    """Return the tree that the reader of problem files makes of the printed tree."""
    # The index of new points is not printed, so the reader must be told which names have it.
    names = (part for part in tree.walk(node) if isinstance(part, Name))
    new_points = {typed(name.name): name for name in names if NEW_INDEX in name.indices}
    statement, formula = _parse(printer.print(node))
    if not isinstance(formula, Expression):
        raise Refusal("this is no expression")
    return Resolver(scope, statement, new_points).expression(formula)


@lru_cache(maxsize=_CACHED_FORMULAS)
def _parse(printed: str) -> tuple[Statement, Expression | RawRelation]:
    return parse_formula(Span(Source("<printed>", printed), 0, len(printed)), _ALL_DECLARED)


class _FactorwiseLowering(Lowering):
    """Lowering that inverts a denominator factor by factor, which is how `to_tree.py` put it together."""

    def _lower(self, node: Node) -> Poly:
        match node:
            case tree.Quotient(numerator, tree.Product(divisors)) if self._are_scalars(*divisors):
                return self.lower(reduce(tree.Quotient, divisors, numerator))
            case tree.Quotient(numerator, tree.Power(base, exponent)) if self._are_scalars(base):
                return self.scope.work.multiply(self.lower(numerator), self.lower(tree.Power(base, -exponent)))
        return super()._lower(node)

    def _are_scalars(self, *nodes: Node) -> bool:
        return all(self.lower(node).is_scalar for node in nodes)
