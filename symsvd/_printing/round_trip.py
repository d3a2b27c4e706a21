"""Whether a formula that is about to be printed lowers to the polynomial that it was made from."""

from __future__ import annotations

import itertools
from collections.abc import Mapping
from functools import lru_cache, reduce

from symsvd._checker.algebra import Letter, Poly, Word, number, product, total, transposed, word_poly
from symsvd._checker.definitions import NORM
from symsvd._checker.members import TooManySums
from symsvd._checker.names import typed
from symsvd._checker.spaces import ONE, Space
from symsvd._errors import ProblemError, Source, Span
from symsvd._model import polynomials as polys
from symsvd._model.abbreviations import Use
from symsvd._model.bounded_expansion import Refusal
from symsvd._model.functions import function_of, rebuilt
from symsvd._model.functions.base import labels_of
from symsvd._model.functions.entries import STACK, UNIT
from symsvd._model.functions.inverses import INV
from symsvd._model.functions.matrices import DIAG
from symsvd._model.indices import Indices
from symsvd._model.lowering import Lowering
from symsvd._model.resolve import Resolver
from symsvd._model.scope import Scope
from symsvd._model.symbols import Role, Symbol
from symsvd._printing.latex import TexPrinter
from symsvd._syntax import tree
from symsvd._syntax.cursor import Vocabulary
from symsvd._syntax.grammar import parse_formula
from symsvd._syntax.printer import Printer
from symsvd._syntax.raw import Compared, Expression, Statement
from symsvd._syntax.tree import NEW_INDEX, Name, Node

_MOST_ROUNDS = 40


def reads_back(scope: Scope, node: Node, value: Poly | Node, aliases: Mapping[Letter, str]) -> bool:
    """As a tree, as text and as LaTeX. A free index is a letter of the polynomial, so it must keep its places."""
    scope = scope.child()
    for x, name in aliases.items():
        scope.add(Symbol(name, Role.DEFINED, product(x)))
    try:
        lowering = _Rereading(scope)
        wanted = value if isinstance(value, Poly) else lowering.lower(value)
        readings = [_read(scope, printer, node) for printer in (Printer(), TexPrinter(scope))]
        return all(_is_same(scope, lowering.lower(own), wanted) for own in dict.fromkeys([node, *readings]))
    except (ProblemError, Refusal, TooManySums):
        return False


def _is_same(scope: Scope, read: Poly, wanted: Poly) -> bool:
    if read == wanted or (not read and not wanted):
        return True
    canonical = _Canonical(scope)
    return read.shape == wanted.shape and canonical.of(read) == canonical.of(wanted)


def _read(scope: Scope, printer: Printer, node: Node) -> Node:
    """What the reader of problem files makes of the printed tree."""
    new = {typed(own.name): own for own in tree.walk(node) if isinstance(own, Name) and NEW_INDEX in own.indices}
    statement, raw = _parsed(printer.print(node))
    if not isinstance(raw, Expression):
        raise Refusal("this is no expression")
    return Resolver(scope, statement, new).expression(raw)


@lru_cache(maxsize=1 << 12)
def _parsed(printed: str) -> tuple[Statement, Expression | Compared]:
    return parse_formula(Span(Source("<printed>", printed), 0, len(printed)), Vocabulary(lambda _: True))


class _Rereading(Lowering):
    def _lower(self, node: Node) -> Poly:
        """A product below a fraction line is inverted factor by factor, as it was put there."""
        match node:
            case tree.Quotient(top, tree.Product(factors)) if all(self.lower(own).is_scalar for own in factors):
                return self.lower(reduce(tree.Quotient, factors, top))
            case tree.Quotient(top, tree.Power(base, exponent)) if self.lower(base).is_scalar:
                return self.scope.work.multiply(self.lower(top), self.lower(tree.Power(base, -exponent)))
        return super()._lower(node)


class _Canonical:
    """One form for what the checker's normal form tells apart: names and their values, and diagonals at an index."""

    def __init__(self, scope: Scope) -> None:
        self._scope, self._depth = scope, 0

    def of(self, poly: Poly) -> Poly:
        return rebuilt(self._scope, rebuilt(self._scope, poly, self._written_out), self._at_joints)

    def _inverse(self, poly: Poly) -> Poly:
        return INV.of(self._scope, poly)

    def _written_out(self, poly: Poly) -> Poly:
        symbols = ((x, self._scope.symbols.get(x.name)) for x in poly.letters())
        stacks = ((x, own.stack_at(x.members)) for x, own in symbols if own and own.value is not None)
        values = {
            x: DIAG.of(self._scope, stack) if x.is_diagonal and stack.cols == ONE else stack
            for x, stack in stacks
            if x not in stack.letters()
        }
        return self._written_out(polys.substitute(poly, values, self._inverse)) if values else poly

    def _at_joints(self, poly: Poly) -> Poly:
        parts = []
        for (atoms, word), coefficient in poly.terms.items():
            part = self._word(word, poly.rows).scaled(coefficient)
            for atom, n in atoms:
                value = self._word(atom, atom[0].rows).trace()
                if polys.is_size(atom) and (symbol := atom[1].rows.symbol) and symbol.less:
                    value = polys.size(symbol.whole) - number(symbol.less)
                if (inside := NORM.argument(atom[0])) is not None and n % 2 == 0:
                    value, n = self._at_joints(self._scope.work.multiply(inside.T, inside).trace()), n // 2
                part = self._scope.work.multiply(part, polys.power(value if n > 0 else self._inverse(value), abs(n)))
            parts.append(part)
        return total(poly.shape, parts)

    def _word(self, word: Word, space: Space) -> Poly:
        # An outer product is taken a vector at a time.
        if cut := next((at for at, x in enumerate(word) if at and x.rows == ONE), 0):
            return self._word(word[:cut], space) * self._word(word[cut:], ONE)
        # Indices come first, so that their entries stay outside the diagonal matrices that the second rule makes.
        for rule, at in itertools.product((self._at_unit, self._at_diagonal), range(len(word))):
            if (changed := rule(word, at)) is not None:
                return changed if changed == word_poly(word, space) else self._again(changed)
        return word_poly(word, space)

    def _again(self, poly: Poly) -> Poly:
        self._depth += 1
        try:
            self._scope.work.spend(poly.longest)
            if self._depth > _MOST_ROUNDS:
                raise Refusal("this has no canonical form")
            return self._at_joints(poly)
        finally:
            self._depth -= 1

    def _at_unit(self, word: Word, at: int) -> Poly | None:
        """Beside the basis vector of an index, a diagonal matrix is its entry, and a vector of ones is 1."""
        if not UNIT.gave(word[at]):
            return None
        flipped, unit = word[at].transposed, word[at].base
        own, at = (transposed(word), len(word) - 1 - at) if flipped else (word, at)
        if at == 0:
            return None
        x, before = own[at - 1], own[: at - 1]
        if x.is_diagonal:
            if len(before) == 1 and before[0].is_ones and self._has_plain_entries(x):
                return None
            value = self._entry(x, unit) * product(*before, *own[at:])
        elif x.is_ones or x.base == unit:
            value = word_poly(before, ONE) * word_poly(own[at + 1 :], ONE)
        else:
            return None
        return value.T if flipped else value

    def _has_plain_entries(self, x: Letter) -> bool:
        """The diagonal of a kernel matrix is printed as that kernel's entries."""
        if not STACK.gave(x):
            return not x.definition
        return not any(
            kernel.letter in self._scope.folding.with_kernels(x.arguments[0]).letters()
            for kernel in self._scope.folding.used_as(Use.KERNEL)
        )

    def _entry(self, x: Letter, unit: Letter) -> Poly:
        ones = polys.ones(x.rows)
        if DIAG.gave(x):
            return product(unit.T) * x.arguments[0]
        if self._has_plain_entries(x):
            return product(unit.T, x) * ones
        if STACK.gave(x):
            return Indices(self._scope).renamed(x.arguments[0], {labels_of(x)[0]: labels_of(unit)[0]})
        return function_of(x).of(self._scope, self._at_joints(product(unit.T) * x.arguments[0] * ones))

    def _at_diagonal(self, word: Word, at: int) -> Poly | None:
        """Where vectors are multiplied entry by entry, each is a diagonal matrix, unless the ends can hold them."""
        if not DIAG.gave(word[at]):
            return None
        start = next((n + 1 for n in reversed(range(at)) if not word[n].is_diagonal), 0)
        end = next((n for n in range(at, len(word)) if not word[n].is_diagonal), len(word))
        before, run, after, space = word[:start], word[start:end], word[end:], word[at].rows
        ends = [own for own in (transposed(before), after) if own and own[-1].cols == ONE]
        if not ends or any(UNIT.gave(own[0]) for own in ends):
            return None
        vectors = [x.arguments[0] for x in DIAG.among(run)]
        vectors += [self._again(product(*own)) for own in ends if not own[0].is_ones]
        middle = word_poly(tuple(x for x in run if not DIAG.gave(x)), space)
        sides = [polys.ones(space)] * len(ends)
        if len(vectors) <= len(ends):
            sides[: len(vectors)] = vectors
        else:
            middle = reduce(Poly.__mul__, (DIAG.of(self._scope, vector) for vector in vectors), middle)
        left = sides.pop().T if before and before[0].rows == ONE else word_poly(before, space)
        right = sides.pop() if after and after[-1].cols == ONE else word_poly(after, space)
        changed = left * middle * right
        return None if changed == product(*word) else changed
