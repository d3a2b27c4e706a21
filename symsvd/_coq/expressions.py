"""The author's own expressions as terms of MathComp, with the declarations that they need."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from dataclasses import replace
from fractions import Fraction
from functools import partial, reduce
from typing import NamedTuple

from symsvd._checker.algebra import Kind, Letter, Poly, scalars
from symsvd._checker.spaces import ONE, Space
from symsvd._coq import terms
from symsvd._coq.bridge import Binder, Bridge, Comparison, binder_text, matrix_type
from symsvd._coq.formulas import (
    NOUGHT,
    UNITY,
    Add,
    Axis,
    Entry,
    Formula,
    Line,
    Mul,
    NotExported,
    Sign,
    Sum,
    delta,
    minus,
)
from symsvd._coq.letters import Letters, Matrix, binder_of, unknown_function
from symsvd._coq.names import identifier, size_text
from symsvd._coq.script import Script
from symsvd._coq.signs import keep_with_factors, reason_for
from symsvd._coq.tables import Tables
from symsvd._coq.terms import SCALAR, Level, Place, Term, applied
from symsvd._model import polynomials as polys
from symsvd._model.families import is_column, members_for
from symsvd._model.functions.inverses import INV, PINV
from symsvd._model.functions.matrices import COL, EYE, ONES, ROW, TRACE, ZEROS
from symsvd._model.functions.products import DIAG, HADAMARD
from symsvd._model.functions.roots import LENGTH, NORMALIZE, SQRT
from symsvd._model.lowering import Lowering
from symsvd._model.scope import Scope
from symsvd._model.symbols import KNOWN_ROLES, Role, Symbol
from symsvd._printing.checked_printer import Raising
from symsvd._syntax import tree
from symsvd._syntax.tree import Call, Name, Node, Number, Sense

_MOST_PARTS = 50_000


class Declaration(NamedTuple):
    text: str
    # Whether it uses no other name.
    is_plain: bool = False


class Expressions:
    def __init__(self, scope: Scope, script: Script, tables: Tables) -> None:
        self.scope, self._script, self._tables = scope.child(), script, tables
        self.bridge = Bridge(script, tables)
        self.letters = Letters(self.scope, tables, self._variable, self._pseudoinverse)
        # What stands before the hypotheses, by name and each after what it uses.
        self.declarations: dict[str, Declaration] = {}
        self.defined: list[str] = []
        self._stacks: dict[str, Term] = {}
        self._pseudoinverses: dict[Letter, Term] = {}
        # The inverses that a hypothesis grants. Any other is shown to be what the checker made of it.
        self._granted: set[str] = set()
        self._parts = 0

    def binders(self, node: Node) -> tuple[Binder, ...]:
        return tuple(map(self._binder, tree.free_indices(node)))

    def _binder(self, index: str) -> Binder:
        return index, self.scope.space_of(index)

    def times(self, *factors: Term) -> Term:
        return reduce(partial(terms.times, self._tables), factors)

    def of(self, node: Node) -> Term:
        self._parts += 1
        if self._parts > _MOST_PARTS:
            raise NotExported(f"its statement passes the limit of {_MOST_PARTS:,} parts")
        match node:
            case Number(value):
                whole = terms.whole_number(value.numerator)
                return whole if value.denominator == 1 else self._quotient(whole, Number(Fraction(value.denominator)))
            case tree.Size(space):
                size = Sum(self._tables.index(space), UNITY)
                return Term(size_text(space) + "%:R", Level.POSTFIX, SCALAR, lambda *_: size)
            case Name():
                return self._name(node)
            case tree.Add(parts):
                (sign, first), *rest = zip((s for s, _ in parts), self.alike([own for _, own in parts]), strict=True)
                return reduce(
                    lambda left, own: terms.plus(left, *own), rest, first if sign > 0 else terms.negated(first)
                )
            case tree.Product(factors):
                return self.times(*map(self.of, factors))
            case tree.Quotient(numerator, denominator):
                return self._quotient(self.of(numerator), denominator)
            case tree.Transpose(base):
                return terms.transposed(self.of(base))
            case tree.Power():
                return self._power(node)
            case tree.Sum(index, body):
                return self._sum(index, self.of(body))
            case tree.RestrictedSum(index, body, other, Sense.UNEQUAL):
                return self._sum(index, self.times(self._apart(index, other), self.of(body)))
            case Call() if node.function in self.scope.functions:
                return self.of(self.scope.meaning(node))
            case Call():
                return self._builtin(node)
        raise unknown_function("a sum over pairs" if isinstance(node, tree.RestrictedSum) else "blocks or components")

    def alike(self, nodes: Sequence[Node]) -> list[Term]:
        """A written 0 takes the shape of the others."""
        values = list(map(self.of, nodes))
        shape = max((own.shape for own in values), key=SCALAR.__ne__)
        return [terms.zero(shape) if node == tree.ZERO else own for node, own in zip(nodes, values, strict=True)]

    def _apart(self, index: str, other: str) -> Term:
        first, second = self._binder(index), self._binder(other)
        text = f"1 - ({identifier(index)} == {identifier(other)})%:R"
        return Term(text, Level.SUM, SCALAR, lambda place, *_: minus(UNITY, delta(place[first], place[second])))

    def _sum(self, index: str, body: Term) -> Term:
        binder = self._binder(index)

        def entry(place: Place, row: Axis, col: Axis) -> Formula:
            own = self._tables.index(binder[1])
            return Sum(own, body.entry({**place, binder: own}, row, col))

        if binder[1] == ONE:
            raise NotExported("an index runs over one value")
        text = f"\\sum_({identifier(index)} < {size_text(binder[1])}) {body.at_least(Level.OPEN)}"
        return Term(text, Level.OPEN, body.shape, entry)

    def _quotient(self, numerator: Term, denominator: Node) -> Term:
        return terms.divided(self._tables, numerator, self.of(denominator), self._inverse(denominator))

    def _power(self, node: tree.Power) -> Term:
        base, exponent = node.base, node.exponent
        if isinstance(base, Call) and base.function == LENGTH.name and exponent % 2 == 0 and exponent > 0:
            value, exponent = self.squared_norm(self.of(base.arguments[0])), exponent / 2
        else:
            if exponent.denominator == 2:
                base, exponent = Call(SQRT.name, (base,)), exponent * 2
            value = self._inverse(base) if exponent < 0 else self.of(base)
        if not exponent:
            return self.eye(value.shape[0])
        count = abs(int(exponent))
        if not value.is_scalar or count == 1:
            return self.times(*[value] * count)
        nested = reduce(lambda inner, _: self.times(value, inner), range(count - 1), value)
        return replace(nested, text=f"{value.at_least(Level.APPLICATION)} ^+ {count}", level=Level.PRODUCT)

    def squared_norm(self, term: Term) -> Term:
        if term.is_scalar:
            return self.times(term, term)
        return terms.over_axes(self._tables, "squared_norm", term, term.shape, lambda *at: Mul(*[term.entry(*at)] * 2))

    def eye(self, space: Space) -> Term:
        if space == ONE:
            return terms.whole_number(1)
        return Term(f"eye R {size_text(space)}", Level.APPLICATION, (space, space), lambda _, a, b: delta(a, b))

    def diagonal(self, term: Term) -> Term:
        """The matrix of a vector, or the vector of a matrix."""
        rows, cols = term.shape
        if term.is_scalar:
            return term
        if cols == ONE:
            text = applied("diag", term)
            return Term(text, Level.APPLICATION, (rows, rows), lambda p, a, b: Mul(delta(a, b), term.entry(p, a, None)))
        return Term(applied("diagonal_of", term), Level.APPLICATION, (rows, ONE), lambda p, a, _: term.entry(p, a, a))

    def _builtin(self, call: Call) -> Term:
        spaces = [own.space for own in call.arguments if isinstance(own, tree.Size)]
        for space in spaces:
            self._tables.axis(space)
        match call.function, call.arguments:
            case EYE.name, _:
                return self.eye(spaces[0])
            case ONES.name, _ if spaces != [ONE]:
                return Term(f"ones R {size_text(spaces[0])}", Level.APPLICATION, (spaces[0], ONE), lambda *_: UNITY)
            case ZEROS.name, _ if (shape := (spaces[0], [*spaces, ONE][1])) != SCALAR:
                return Term(applied("zeros R", *map(size_text, shape)), Level.APPLICATION, shape, lambda *_: NOUGHT)
            case INV.name, (inside,):
                return self._inverse(inside)
            case PINV.name, (_,) if (x := polys.as_letter(self._lowered(call))) and PINV.gave(x):
                return self._pseudoinverse(x, call.arguments[0])
            case DIAG.name, (inside,):
                return self.diagonal(self.of(inside))
            case TRACE.name, (inside,):
                own = self.of(inside)
                traced = terms.over_axes(self._tables, "\\tr", own, own.shape[:1], lambda p, a: own.entry(p, a, a))
                return own if own.is_scalar else traced
            case HADAMARD.name, _:
                values = list(map(self.of, call.arguments))
                return self.times(*values) if values[0].is_scalar else reduce(terms.hadamard, values)
            case ((ROW.name | COL.name), (inside, tree.Index(index))):
                own = self.of(inside)
                return self._at(own if call.function == ROW.name else terms.transposed(own), [index])
            case NORMALIZE.name, (inside,):
                return self._quotient(self.of(inside), Call(LENGTH.name, (inside,)))
            case LENGTH.name, (inside, *_):
                return self._root(call, self.squared_norm(self.of(inside)))
            case SQRT.name, (inside,) if (own := self.of(inside)).is_scalar:
                return self._root(call, own)
        raise unknown_function("the root of a matrix" if call.function == SQRT.name else call.function)

    def _lowered(self, node: Node) -> Poly:
        return Lowering(self.scope).lower(node)

    def _name(self, node: Name) -> Term:
        symbol = self.scope.symbols[node.name]
        members, axes = members_for(self.scope, symbol, node.indices), self.scope.axes(node.indices)
        assert members is not None
        generic, pairs = self._stack(symbol), list(zip(symbol.members, members, strict=True))

        def entry(place: Place, row: Axis, col: Axis) -> Formula:
            return generic.entry({binder_of(old): place[binder_of(new)] for old, new in pairs}, row, col)

        text = applied(identifier(node.name), *(identifier(own.name) for own in members))
        stack = Term(text, Level.APPLICATION if members else Level.ATOM, generic.shape, entry)
        if not axes:
            return stack
        if is_column(self.scope, symbol, axes):
            return self._at(terms.transposed(stack), axes)
        return terms.transposed(self._at(stack, axes)) if symbol.has_row_entries else self._at(stack, axes)

    def _at(self, stack: Term, indices: Sequence[str]) -> Term:
        """An entry, or a row as a column."""
        binders, names = list(map(self._binder, indices)), list(map(identifier, indices))
        if len(indices) == 1 and stack.shape[1] != ONE:
            text, shape = applied("point", stack, *names), (stack.shape[1], ONE)
            return Term(text, Level.APPLICATION, shape, lambda place, a, _: stack.entry(place, place[binders[0]], a))

        def entry(place: Place, *_: Axis) -> Formula:
            return stack.entry(place, place[binders[0]], place[binders[1]] if binders[1:] else None)

        return Term(applied(stack.at_least(Level.APPLICATION), *[*names, "0"][:2]), Level.APPLICATION, SCALAR, entry)

    def _stack(self, symbol: Symbol) -> Term:
        """At its own members."""
        x = symbol.letter
        if x and not x.definition and symbol.role in (*KNOWN_ROLES, Role.POINTS, Role.VARIABLE, Role.MULTIPLIER):
            own = self._variable(symbol)
            return self.diagonal(own) if x.is_diagonal and not symbol.is_per_point else own
        if symbol.name not in self._stacks:
            self._stacks[symbol.name] = own = self._definition(symbol)
            name, binders = identifier(symbol.name), (binder_text(binder_of(member)) for member in symbol.members)
            self.declarations[symbol.name] = Declaration(
                f"Let {applied(name, *binders)} : {matrix_type(own.shape)} := {own.text}."
            )
            self.defined.append(name)
        return self._stacks[symbol.name]

    def _definition(self, symbol: Symbol) -> Term:
        raising, x = Raising(self.scope), symbol.letter
        if not (symbol.definition or (x and x.definition)):
            return self.of(raising.matrix(symbol.stack))
        body, binders = self.of(raising.definition(symbol)), list(map(self._binder, symbol.indices))
        if not binders:
            return body
        body = terms.transposed(body) if body.shape[0] == ONE else body
        rows, cols = binders[0][1], binders[1][1] if binders[1:] else body.shape[0]
        if body.shape[1] != ONE or (binders[1:] and not body.is_scalar):
            raise NotExported(f"{symbol.name} has more than two axes")
        names = [*(identifier(name) for name, _ in binders), "_" if body.is_scalar else "c'"]
        inside = body.at_least(Level.APPLICATION) + ("" if body.is_scalar else " c' 0")

        def entry(place: Place, row: Axis, col: Axis) -> Formula:
            own = {binder: axis for binder, axis in zip(binders, (row, col), strict=False) if axis}
            return body.entry({**place, **own}, None if body.is_scalar else col, None)

        return Term(f"\\matrix_({names[0]}, {names[1]}) {inside}", Level.SUM, (rows, cols), entry)

    def _variable(self, symbol: Symbol) -> Term:
        """A diagonal matrix is given by its diagonal."""
        x = symbol.letter
        assert x
        name, binders = identifier(symbol.name), tuple(map(binder_of, symbol.members))
        has_diagonal = x.is_diagonal and not symbol.is_per_point
        own, shape = name + "'diagonal" * has_diagonal, (x.rows, ONE if x.is_diagonal else x.cols)
        for space in shape:
            self._tables.axis(space)
        members = [identifier(member.name) for member in symbol.members]
        term = Term(applied(own, *members), Level.APPLICATION if members else Level.ATOM, shape, lambda *_: NOUGHT)
        term, table = self.as_a_table(term, binders)
        if symbol.name not in self.declarations:
            arrows = "".join(f"'I_{size_text(count)} -> " for _, count in binders)
            lines = [f"Variable {own} : {arrows}{matrix_type(shape)}."]
            symmetry = Comparison(Sign.ZERO, terms.transposed(term), term, binders)
            if has_diagonal:
                lines.append(f"Let {applied(name, *map(binder_text, binders))} := {self.diagonal(term).text}.")
                self.defined.append(name)
            if x.kind is Kind.SYMMETRIC:
                lines.append(f"Hypothesis {name}'symmetric : {symmetry.text}.")
                self._make_symmetric(table, symmetry, partial(applied, f"{name}'symmetric"))
            self.declarations[symbol.name] = Declaration("\n".join(lines), is_plain=True)
        return term

    def _make_symmetric(self, table: int, symmetry: Comparison, proof: Callable[[str], str], *needs: Line) -> None:
        spaces = [*symmetry.left.shape, *(space for _, space in symmetry.binders)]
        known = self.bridge.fact(symmetry, proof, needs)
        self._tables.make_symmetric(table, list(map(self._tables.index, spaces)), known)

    def as_a_table(
        self, term: Term, binders: Sequence[Binder], on_first_use: Callable[[Term, int], None] | None = None
    ) -> tuple[Term, int]:
        """The term, with entries that are not looked into."""
        axes = [(name, space) for name, space in zip(("a'", "b'"), term.shape, strict=True) if space != ONE]
        at = (
            []
            if term.is_scalar
            else ["a'" if term.shape[0] != ONE else "ord0", "b'" if term.shape[1] != ONE else "ord0"]
        )
        names = [*(f"{name} : 'I_{size_text(space)}" for name, space in axes), *map(binder_text, binders)]

        def entry(place: Place, row: Axis, col: Axis) -> Formula:
            return Entry(table, (*filter(None, (row, col)), *(place[binder] for binder in binders)))

        own = replace(term, entry=entry)
        text = applied(term.at_least(Level.APPLICATION), *at)
        table = self._tables.of_term(text, names, partial(on_first_use, own) if on_first_use else None)
        return own, table

    def _explained(self, node: Node, term: Term, proof: Callable[[Term], tuple[str, list[Comparison]]]) -> Term:
        """A function's value, with a proof that it is what the checker made of it.

        `proof` takes that, and gives a lemma with the statements that it needs.
        """
        binders, poly = self.binders(node), self._lowered(node)

        def explain(own: Term, table: int) -> None:
            if own.text in self._granted:
                return
            value = self.bridge.as_term(own.shape, binders, lambda p, a, b: self.letters.matrix(poly, p).entry(a, b))
            lemma, needed = proof(value)
            lines = [self.bridge.statement(one._replace(binders=binders)) for one in needed]
            equation = Comparison(Sign.ZERO, own, value, binders)
            known = self.bridge.fact(
                equation, lambda at: applied(lemma, *(f"({one.name} {at})" for one in lines)), lines
            )
            self._script.rewrite_by(known, table)

        return self.as_a_table(term, binders, explain)[0]

    def _root(self, call: Call, inside: Term) -> Term:
        self._tables.has_roots = True

        def proof(value: Term) -> tuple[str, list[Comparison]]:
            is_above = Comparison(Sign.NOT_NEGATIVE, value, terms.zero(SCALAR))
            return "root_is", [is_above, Comparison(Sign.ZERO, self.times(value, value), inside)]

        return self._explained(call, replace(inside, text=applied("Num.sqrt", inside), level=Level.APPLICATION), proof)

    def _inverse(self, node: Node) -> Term:
        if isinstance(node, Number) and node.value.denominator == 1:
            return terms.one_over(node.value.numerator)
        inside = self.of(node)
        text = inside.at_least(Level.POSTFIX) + "^-1" if inside.is_scalar else applied("invmx", inside)

        def proof(value: Term) -> tuple[str, list[Comparison]]:
            is_one = Comparison(Sign.ZERO, self.times(inside, value), self.eye(inside.shape[0]))
            return "reciprocal_is" if inside.is_scalar else "inverse_is", [is_one]

        return self._explained(Call(INV.name, (node,)), replace(inside, text=text, level=Level.APPLICATION), proof)

    def grant_inverse(self, node: Node, proof: str, hypothesis: Line) -> None:
        """`proof` shows that the matrix is a unit. The checker's letter for its inverse is taken to be Coq's."""
        inside, inverse = self.of(node), self._inverse(node)
        coefficient, atoms, word = polys.only_monomial(self._lowered(Call(INV.name, (node,)))) or (0, (), ())
        one, lemmas = self.eye(inside.shape[0]), {"right_inverse": (inside, inverse), "left_inverse": (inverse, inside)}
        for lemma, factors in lemmas.items():
            equation = Comparison(Sign.ZERO, self.times(*factors), one)
            self._script.keep(self.bridge.fact(equation, partial("{} ({}) {}".format, lemma, proof), [hypothesis]))
        if self._lowered(node).is_diagonal:
            # Its inverse is taken entry by entry, so none of those may be 0.
            index = self._tables.index(inside.shape[0])
            entry, other = (own.entry({}, index, index) for own in (inside, inverse))
            reason = Add(UNITY, reason_for(self._script, Sign.ZERO, minus(Mul(entry, other), UNITY)))
            whole = self._script.by_reason(Sign.NOT_ZERO, [index], Mul(entry, other), reason)
            keep_with_factors(self._script, self._script.by_lemma("by_factor {}", Sign.NOT_ZERO, [index], entry, whole))
            return
        if len(word) != 1 or not INV.gave(x := word[0]) or x.base in self.letters.inverses:
            return
        self._granted.add(inverse.text)
        scale = self.letters.matrix(polys.reciprocal(scalars(atoms, coefficient)), {})
        value = self.letters.times(scale, Matrix(inverse.shape, partial(inverse.entry, {})))
        self.letters.inverses[x.base] = value.T if x.transposed else value
        if x.kind is Kind.SYMMETRIC:
            line = self.bridge.statement(Comparison(Sign.ZERO, terms.transposed(inside), inside))
            symmetry = Comparison(Sign.ZERO, terms.transposed(inverse), inverse)
            self._make_symmetric(
                self.as_a_table(inverse, ())[1], symmetry, lambda _: f"symmetric_inverse {line.name}", line
            )

    def _pseudoinverse(self, x: Letter, written: Node | None = None) -> Term:
        """MathComp has none, so it is a variable that meets Penrose's equations."""
        if x not in self._pseudoinverses:
            node = written or Raising(self.scope).matrix(x.arguments[0])
            inside, name = self.of(node), f"pinv'{len(self._pseudoinverses) + 1}"
            if inside.is_scalar or ONE in x.shape or self.binders(node):
                raise unknown_function("the pseudoinverse of a vector or of a family")
            own = self.as_a_table(Term(name, Level.ATOM, x.shape, lambda *_: NOUGHT), ())[0]
            self._pseudoinverses[x] = own
            hypothesis = f"Hypothesis {name}'penrose : {applied('is_pseudoinverse', own, inside)}."
            self.declarations[name] = Declaration(f"Variable {name} : {matrix_type(x.shape)}.\n{hypothesis}")
            left, right = self.times(inside, own), self.times(own, inside)
            sides = [(self.times(left, inside), inside), (self.times(right, own), own)]
            sides += [(terms.transposed(product), product) for product in (left, right)]
            for n, pair in enumerate(sides, 1):
                proof = partial("penrose{} {}'penrose {}".format, n, name)
                self._script.keep(self.bridge.fact(Comparison(Sign.ZERO, *pair), proof))
        return self._pseudoinverses[x]
