"""Translates the author's trees into terms of MathComp, so that a theorem reads as its claim was written.

A *binder* is a named index with its size, such as `i` with `N`. See `binders.py`.
"""

from __future__ import annotations

from collections.abc import Sequence
from fractions import Fraction
from functools import reduce

from symsvd._checker.letters import Letter
from symsvd._checker.spaces import ONE
from symsvd._coq import terms
from symsvd._coq.binders import Binder, Bindings, bindings_for_members, free_binders, index_binder
from symsvd._coq.bridge import Bridge
from symsvd._coq.declarations import Declarations, is_given_by_diagonal
from symsvd._coq.errors import NotExported, not_in_library
from symsvd._coq.formulas import Axis, Formula, Line
from symsvd._coq.names import identifier
from symsvd._coq.polynomials import PolynomialTranslator
from symsvd._coq.roots_and_inverses import RootsAndInverses
from symsvd._coq.script import Script
from symsvd._coq.tables import Tables
from symsvd._coq.terms import SCALAR, Precedence, Term, applied
from symsvd._model import polynomials as polys
from symsvd._model.families import is_column, members_for
from symsvd._model.functions.inverses import INV, PINV
from symsvd._model.functions.matrices import COL, EYE, ONES, ROW, TRACE, ZEROS
from symsvd._model.functions.products import DIAG, HADAMARD
from symsvd._model.functions.roots import NORM_FUNCTION, NORMALIZE, SQRT
from symsvd._model.lowering import Lowering
from symsvd._model.scope import Scope
from symsvd._model.symbols import KNOWN_ROLES, Role, Symbol
from symsvd._printing.checked_printer import CheckedPrinter
from symsvd._syntax import tree
from symsvd._syntax.tree import Call, Name, Node, Number, Sense

# The most nodes that are translated for one theorem, with the author's functions written out.
_MOST_NODES = 50_000
# A name with one of these roles and no definition is a variable in Coq.
_VARIABLE_ROLES = (*KNOWN_ROLES, Role.POINTS, Role.VARIABLE, Role.MULTIPLIER)


class TreeTranslator:
    """The translation of trees for one theorem. It adds each name that it meets to `declarations`."""

    def __init__(self, scope: Scope, script: Script, tables: Tables, bridge: Bridge) -> None:
        self.scope = scope.child()
        self.declarations = Declarations(script, tables, bridge)
        self.polynomials = PolynomialTranslator(self.scope, tables, self.declarations.variable, self._pseudoinverse)
        self._tables = tables
        self._roots_and_inverses = RootsAndInverses(self.scope, script, tables, bridge, self.polynomials)
        self._definition_by_name: dict[str, Term] = {}
        self._node_count = 0

    def translate(self, node: Node) -> Term:
        """Translate a tree, or raise NotExported if the Coq library has no counterpart for it."""
        self._node_count += 1
        if self._node_count > _MOST_NODES:
            raise NotExported(f"its statement passes the limit of {_MOST_NODES:,} parts")
        tables = self._tables
        match node:
            case Number(value):
                return self._number(value)
            case tree.Size(space):
                return terms.size(tables, space)
            case Name():
                return self._name(node)
            case tree.Add():
                return self._addition(node)
            case tree.Product(factors):
                return terms.times(tables, *map(self.translate, factors))
            case tree.Quotient(numerator, denominator):
                return self._quotient(self.translate(numerator), denominator)
            case tree.Transpose(base):
                return terms.transposed(self.translate(base))
            case tree.Power(base, exponent):
                return self._power(base, exponent)
            case tree.Sum(index, body):
                return terms.big_sum(tables, self._binder(index), self.translate(body))
            case tree.RestrictedSum(index, body, excluded, Sense.UNEQUAL):
                is_included = terms.unequal(self._binder(index), self._binder(excluded))
                summand = terms.times(tables, is_included, self.translate(body))
                return terms.big_sum(tables, self._binder(index), summand)
            case tree.RestrictedSum():
                raise not_in_library("a sum over pairs")
            case Call() if node.function in self.scope.functions:
                return self.translate(self.scope.meaning(node))
            case Call():
                return self._builtin(node)
        raise not_in_library("blocks or components")

    def translate_alike(self, nodes: Sequence[Node]) -> list[Term]:
        """Translate the terms of a sum or the sides of a relation. A written 0 takes the shape of the others."""
        operands = [self.translate(node) for node in nodes]
        zero = terms.zero(terms.common_shape(operands))
        return [zero if node == tree.ZERO else operand for node, operand in zip(nodes, operands, strict=True)]

    def grant_inverse(self, node: Node, proof: str, hypothesis: Line) -> None:
        """Keep what follows from a matrix being invertible. `proof` shows that in Coq, by the hypothesis."""
        self._roots_and_inverses.grant_inverse(node, self.translate(node), self._inverse(node), proof, hypothesis)

    def _binder(self, index_name: str) -> Binder:
        return index_binder(self.scope, index_name)

    def _number(self, value: Fraction) -> Term:
        numerator = terms.whole_number(value.numerator)
        if value.denominator == 1:
            return numerator
        return self._quotient(numerator, Number(Fraction(value.denominator)))

    def _addition(self, node: tree.Add) -> Term:
        signs = [sign for sign, _ in node.terms]
        summands = self.translate_alike([summand for _, summand in node.terms])
        total = summands[0] if signs[0] > 0 else terms.negated(summands[0])
        for sign, summand in zip(signs[1:], summands[1:], strict=True):
            total = terms.plus(total, summand) if sign > 0 else terms.difference(total, summand)
        return total

    def _quotient(self, numerator: Term, denominator: Node) -> Term:
        return terms.divided(self._tables, numerator, self.translate(denominator), self._inverse(denominator))

    def _inverse(self, node: Node) -> Term:
        """Translate the inverse of a tree, which is a scalar or a matrix."""
        if isinstance(node, Number) and node.value.denominator == 1:
            return terms.one_over(node.value.numerator)
        return self._roots_and_inverses.inverse(node, self.translate(node))

    def _power(self, base: Node, exponent: Fraction) -> Term:
        """Translate a power as a whole power of the base, of its square root, or of the inverse of either."""
        if isinstance(base, Call) and base.function == NORM_FUNCTION.name and exponent > 0 and exponent % 2 == 0:
            # An even power of a norm needs no root.
            squared_norm = terms.squared_norm(self._tables, self.translate(base.arguments[0]))
            return terms.power(self._tables, squared_norm, int(exponent / 2))
        if exponent.denominator == 2:
            return self._power(Call(SQRT.name, (base,)), exponent * 2)
        if exponent == 0:
            return terms.identity(self.translate(base).rows)
        factor = self._inverse(base) if exponent < 0 else self.translate(base)
        return terms.power(self._tables, factor, abs(int(exponent)))

    def _builtin(self, call: Call) -> Term:
        """Translate a call of one of symsvd's functions."""
        tables = self._tables
        sizes = [argument.space for argument in call.arguments if isinstance(argument, tree.Size)]
        tables.add_sizes(sizes)
        match call.function, call.arguments:
            case EYE.name, _:
                return terms.identity(sizes[0])
            case ONES.name, _ if sizes != [ONE]:
                return terms.ones(sizes[0])
            case ZEROS.name, _:
                shape = (sizes[0], sizes[1] if len(sizes) > 1 else ONE)
                if shape != SCALAR:
                    return terms.zeros(shape)
            case INV.name, (argument,):
                return self._inverse(argument)
            case PINV.name, (argument,):
                letter = polys.as_letter(Lowering(self.scope).lower(call))
                if letter and PINV.is_function_of(letter):
                    return self._pseudoinverse(letter, argument)
            case DIAG.name, (argument,):
                return terms.diagonal(self.translate(argument))
            case TRACE.name, (argument,):
                return terms.trace(tables, self.translate(argument))
            case HADAMARD.name, arguments:
                factors = [self.translate(argument) for argument in arguments]
                return terms.times(tables, *factors) if factors[0].is_scalar else reduce(terms.hadamard, factors)
            case ROW.name, (argument, tree.Index(index)):
                return terms.indexed(self.translate(argument), [self._binder(index)])
            case COL.name, (argument, tree.Index(index)):
                return terms.indexed(terms.transposed(self.translate(argument)), [self._binder(index)])
            case NORMALIZE.name, (argument,):
                return self._quotient(self.translate(argument), Call(NORM_FUNCTION.name, (argument,)))
            case NORM_FUNCTION.name, (argument, *_):
                return self._roots_and_inverses.root(call, terms.squared_norm(tables, self.translate(argument)))
            case SQRT.name, (argument,):
                radicand = self.translate(argument)
                if not radicand.is_scalar:
                    raise not_in_library("the root of a matrix")
                return self._roots_and_inverses.root(call, radicand)
        raise not_in_library(call.function)

    def _pseudoinverse(self, letter: Letter, written_argument: Node | None = None) -> Term:
        """Return the Coq variable for the letter `pinv(A)`, and declare it on its first use.

        The declaration needs `A` as a tree: `written_argument` if the author wrote it, or else a tree that is made from
        the letter's polynomial. Raise NotExported if `A` is a scalar or a vector, or has a free index.
        """
        if letter not in self.declarations.pseudoinverses:
            argument_tree = written_argument or CheckedPrinter(self.scope).matrix(letter.arguments[0])
            matrix = self.translate(argument_tree)
            if matrix.is_scalar or ONE in letter.shape or free_binders(self.scope, argument_tree):
                raise not_in_library("the pseudoinverse of a vector or of a family")
            self.declarations.declare_pseudoinverse(letter, matrix)
        return self.declarations.pseudoinverses[letter]

    def _name(self, node: Name) -> Term:
        """Translate a name with its subscripts. In `e_vi`, `v` picks a member of the family, and `i` a stack's row."""
        symbol = self.scope.symbols[node.name]
        members = members_for(self.scope, symbol, node.indices)
        assert members is not None
        axis_names = self.scope.axes(node.indices)
        declared = self._stack(symbol)
        member_pairs = list(zip(symbol.members, members, strict=True))

        def entry(bindings: Bindings, row: Axis, col: Axis) -> Formula:
            return declared.entry(bindings_for_members(member_pairs, bindings), row, col)

        text = applied(identifier(node.name), *(identifier(member.name) for member in members))
        stack = Term(text, Precedence.APPLICATION if members else Precedence.ATOM, declared.shape, entry)
        if not axis_names:
            return stack
        binders = [self._binder(name) for name in axis_names]
        if is_column(self.scope, symbol, axis_names):
            return terms.indexed(terms.transposed(stack), binders)
        selected = terms.indexed(stack, binders)
        return terms.transposed(selected) if symbol.has_row_entries else selected

    def _stack(self, symbol: Symbol) -> Term:
        """Return the whole value of a name at the members with which it was declared, and declare it in Coq."""
        if symbol.letter and not symbol.letter.definition and symbol.role in _VARIABLE_ROLES:
            variable = self.declarations.variable(symbol)
            return terms.diagonal(variable) if is_given_by_diagonal(symbol) else variable
        if symbol.name not in self._definition_by_name:
            definition = self._definition(symbol)
            self._definition_by_name[symbol.name] = definition
            self.declarations.define(symbol, definition)
        return self._definition_by_name[symbol.name]

    def _definition(self, symbol: Symbol) -> Term:
        """Translate what a defined name stands for. A definition with indices gives the stack of its values."""
        checked_printer = CheckedPrinter(self.scope)
        has_definition = symbol.definition or (symbol.letter and symbol.letter.definition)
        if not has_definition:
            return self.translate(checked_printer.matrix(symbol.stack))
        body = self.translate(checked_printer.definition(symbol))
        binders = [self._binder(name) for name in symbol.indices]
        if not binders:
            return body
        if body.rows == ONE:
            body = terms.transposed(body)
        if body.cols != ONE or (len(binders) > 1 and not body.is_scalar):
            raise NotExported(f"{symbol.name} has more than two axes")
        return terms.stacked(body, binders)
