"""From what the grammar read to expression trees, with every name looked up."""

from __future__ import annotations

import re
from collections.abc import Collection, Mapping, Sequence
from dataclasses import replace
from fractions import Fraction
from functools import reduce
from itertools import pairwise

from symsvd import _limits
from symsvd._checker.names import typed
from symsvd._checker.spaces import ONE, Shape, Space, direct_sum
from symsvd._errors import PastLimit, ProblemError, Span, Undeclared
from symsvd._model.families import too_many_axes
from symsvd._model.functions import BUILTINS
from symsvd._model.functions.inverses import INV, PINV
from symsvd._model.functions.kronecker import KRON
from symsvd._model.functions.matrices import COL, EYE, ONES, ROW, ZEROS, Constant, Line
from symsvd._model.functions.piecewise import ABS, MAX, ONE_NORM
from symsvd._model.functions.products import HADAMARD
from symsvd._model.functions.roots import LENGTH, SQRT
from symsvd._model.inference import settled
from symsvd._model.names import IDENTITY, Names
from symsvd._model.scope import Scope
from symsvd._model.symbols import UNKNOWN_ROLES, Role
from symsvd._syntax import tree
from symsvd._syntax.grammar.sizes import bounded_size, less
from symsvd._syntax.printer import text
from symsvd._syntax.raw import (
    Atom,
    Cells,
    Compared,
    Digits,
    Enclosed,
    Enclosure,
    Expression,
    Extent,
    Filled,
    Joint,
    Letters,
    Mark,
    Operand,
    Postfix,
    Statement,
    SumSign,
)
from symsvd._syntax.tree import Call, Doubt, Name, Node, Relation, Sense, Unsettled, free_indices

_CALL_BRACKETS = (Enclosure.ROUND, Enclosure.SQUARE, Enclosure.BRACES, Enclosure.KRONECKER)
_TRANSPOSES = (Mark.PRIME, Mark.LETTER_T)


class Resolver:
    """Resolves the parts of one statement. `local` gives the names that only it knows their meanings."""

    def __init__(self, scope: Scope, statement: Statement, local: Mapping[str, Node] | None = None) -> None:
        self._scope, self._statement, self._local = scope, statement, local or {}
        self.names = Names(scope, self._local)
        self._depth = 0

    def relations(self, raw: Compared) -> list[Relation]:
        """A chain `a = b = c` gives one relation for each link."""
        sides = [self.unsettled(side) for side in raw.sides] + [tree.ZERO] * (len(raw.sides) == 1)
        # In an inequality, a scalar can stand beside a vector.
        are_alike = not set(raw.operators) <= set(tree.ENTRYWISE)
        links = zip(pairwise(settled(self._scope, sides, are_alike=are_alike)), raw.operators, strict=True)
        relations = [Relation(*pair, operator, span=raw.span) for pair, operator in links]
        for relation in relations:
            refuse_partial_sums(relation, free_indices(relation))
        return relations

    def expression(self, raw: Expression) -> Node:
        return settled(self._scope, [self.unsettled(raw)])[0]

    def unsettled(self, raw: Expression) -> Node:
        """The tree, with all that depends on shapes left open."""
        terms = tuple((sign, self._product(self._apart(operands))) for sign, operands in raw.terms)
        return terms[0][1] if not terms[1:] and terms[0][0] > 0 else tree.Add(terms, span=raw.span)

    def shape(self, sizes: Sequence[Extent], carried: Collection[str] = ()) -> Shape:
        rows, cols, *_ = *(self.size(own, carried) for own in sizes), ONE, ONE
        return rows, cols

    def size(self, raw: Extent, carried: Collection[str] = ()) -> Space:
        """A size such as `d_v` is one for each member, if it is the size of something that has that index."""
        symbols = {own.written: self._size_symbol(own, carried) for own in raw.symbols}
        return self._noted(raw.space.substituted(symbols))

    def _noted(self, space: Space) -> Space:
        """Where k - 1 is a size, k is at least 2."""
        for symbol in space.factors:
            if symbol.less:
                self._scope.sizes[symbol.whole] = max(self._scope.sizes[symbol.whole], symbol.less + 1)
        return space

    def _size_symbol(self, symbol: Letters, carried: Collection[str]) -> Space:
        scope, written = self._scope, self.names.spelled(symbol)
        # `m1` is typeset as `m_1`, which is then the same size.
        if known := scope.size_named(self.names.declared(written)):
            return known
        if use := scope.what_is(written):
            raise ProblemError(f"{written} cannot be a size: it is {use.replace('declared', 'a value')}", symbol.span)
        stem, indices = scope.split(written)
        if not set(indices) & set(carried):
            space = Space.named(written)
        elif indices[1:] or not scope.members(indices):
            raise too_many_axes(scope, indices[:1], f"the size {written} can depend on one family only", symbol.span)
        else:
            space = Space.named(stem, scope.members(indices)[0])
        scope.sizes.setdefault(space.family, 1)
        return space

    def _deeper(self, levels: int, span: Span) -> None:
        self._depth += levels
        if self._depth > 2 * _limits.NESTING:
            raise PastLimit(f"the expression passes the limit on nesting, {_limits.NESTING} deep", span)

    def _apart(self, operands: Sequence[Operand]) -> list[Operand]:
        """The operands, with each name of a run such as `YKY'` as one of its own."""
        result = []
        for operand in operands:
            pieces = self.names.pieces(operand.atom) if isinstance(operand.atom, Letters) else [operand.atom]
            if pieces[1:] and operand.joint is Joint.OVER:
                raise ProblemError("it is not clear how much of this divides: add brackets", operand.span)
            own = [replace(operand, atom=pieces[0]), *(Operand(piece, span=operand.span) for piece in pieces[1:])]
            result += [*(replace(one, postfixes=()) for one in own[:-1]), replace(own[-1], postfixes=operand.postfixes)]
        return result

    def _product(self, operands: list[Operand]) -> Node:
        """Factors and divisions, left to right. A sum takes all that follows it."""
        depth, start, at = self._depth, operands[0].span, 0
        self._deeper(1, start)
        factors: list[Node] = []
        joints: list[Joint] = []
        while at < len(operands):
            operand = operands[at]
            if at:
                self._check_neighbours(operands[at - 1], operand)
                joints.append(operand.joint)
            factor, after = self._factor(operands, at)
            if operand.is_negated:
                factor = tree.Add(((-1, factor),), span=factor.span)
            whole = start._replace(end=operands[after - 1].span.end)
            if operand.joint is Joint.OVER:
                self._deeper(1, factor.span)
                factors = [tree.Quotient(_joined(factors, whole), factor, span=whole)]
            else:
                factors.append(self._with_joint(factor, operand, operands[after:]) if at else factor)
            at = after
        self._depth = depth
        if Joint.ENTRYWISE not in joints:
            return _joined(factors, whole)
        if set(joints) != {Joint.ENTRYWISE}:
            raise ProblemError("an entrywise product needs brackets where it meets another product", whole)
        return Call(HADAMARD.name, tuple(factors), span=whole)

    def _check_neighbours(self, before: Operand, operand: Operand) -> None:
        is_side_by_side = operand.joint is Joint.SIDE_BY_SIDE
        if is_side_by_side and all(isinstance(own.atom, Digits) and not own.postfixes for own in (before, operand)):
            raise ProblemError("two numbers stand side by side: write * between them, or join them", operand.span)

    def _with_joint(self, factor: Node, operand: Operand, rest: list[Operand]) -> Node:
        doubt, is_numerator = None, bool(rest) and rest[0].joint is Joint.OVER
        if operand.joint is Joint.DOT:
            doubt = Doubt.DOTTED
        elif operand.joint is Joint.STAR and self._statement.is_numpy:
            doubt = Doubt.STARRED
        elif operand.joint is Joint.CROSS:
            doubt = Doubt.CROSSED
        elif (
            operand.joint is Joint.SIDE_BY_SIDE
            and _is_bare_one(operand.atom)
            and not (operand.postfixes or is_numerator)
        ):
            doubt = Doubt.BARE_ONE
        return Unsettled(doubt, (factor,), span=factor.span) if doubt else factor

    def _factor(self, operands: list[Operand], at: int) -> tuple[Node, int]:
        """The factor that starts at `at`, and where the next one starts."""
        first, following = operands[at], next(iter(operands[at + 1 :]), None)
        span, postfixes = first.atom.span, first.postfixes
        if sign := self._sum_sign(first):
            if following is None or following.joint is Joint.OVER:
                raise ProblemError("a sum needs something to sum, as in sum_i e_i^2", span)
            return self._sum(sign, operands[at + 1 :]), len(operands)
        name = self.names.declared(self.names.spelled(first.atom)) if isinstance(first.atom, Letters) else ""
        bracket, indices = _brackets_of_call(following), tuple[str, ...]()
        if (family := self.names.member_of_function(name)) and self._is_call(family.name, bracket):
            name, indices = self._scope.split(name)
        if self._is_call(name, bracket):
            is_transposed = [own.mark for own in postfixes] == [Mark.LETTER_T]
            if bracket is None or (postfixes and not is_transposed):
                raise ProblemError(f"{typed(name)} is a function: its argument follows in brackets", span)
            span, at = span._replace(end=bracket.span.end), at + 1
            node, postfixes = self._call(name, indices, bracket, span), postfixes + operands[at].postfixes
        elif bracket and not postfixes and self._is_with_its_variables(name, span, bracket):
            node, at = Name(name, span=span), at + 1
            postfixes = operands[at].postfixes
        elif _is_bare_one(first.atom) and (_is_transposed(first) or _is_ones_row(first, following)):
            node = Unsettled(Doubt.ONES, span=span)
        elif isinstance(first.atom, Digits) and _is_transposed(first) and first.atom.written != "0":
            raise ProblemError("a number has no transpose: for vectors of ones, write 1 1' or ones(N)", first.span)
        else:
            self._check_braces(first, is_alone=len(operands) == 1)
            node = self._atom(first.atom)
        self._deeper(len(postfixes), span)
        for postfix in postfixes:
            node = self._postfix(node, postfix, span._replace(end=max(span.end, postfix.span.end)))
        self._depth -= len(postfixes)
        return node, at + 1

    def _is_with_its_variables(self, name: str, span: Span, bracket: Enclosed) -> bool:
        """`J(w, b)` is J. At any other point it has no meaning here, and must not pass for a product."""
        symbols = self._scope.symbols
        if name not in symbols or symbols[name].role is not Role.OBJECTIVE or bracket.enclosure is not Enclosure.ROUND:
            return False
        atoms = [item.only_atom for item in bracket.items]
        listed = [self._scope.split(self.names.spelled(atom))[0] if isinstance(atom, Letters) else "" for atom in atoms]
        if all(own in symbols and symbols[own].role in UNKNOWN_ROLES for own in listed):
            return True
        if span.source.text[span.end : bracket.span.start] in ("", r"\left"):
            cause = f"{name} cannot be taken at another point: say where with given, or write * for a product"
            raise ProblemError(cause, bracket.span)
        return False

    def _check_braces(self, operand: Operand, is_alone: bool) -> None:
        """LaTeX does not print braces, so its reader sees no brackets there."""
        atom = operand.atom
        if not (self._statement.is_latex and isinstance(atom, Enclosed) and atom.enclosure is Enclosure.BRACES):
            return
        terms = atom.items[0].terms
        is_product = bool(terms[0][1][1:]) and not self._is_one_call(terms[0][1])
        if (terms[1:] and (operand.postfixes or not is_alone)) or (is_product and operand.postfixes):
            raise ProblemError("LaTeX does not show these braces: write round brackets, or none", atom.span)

    def _is_one_call(self, operands: Sequence[Operand]) -> bool:
        head = operands[0].atom
        return len(operands) == 2 and isinstance(head, Letters) and self.names.is_function(self.names.spelled(head))

    def _sum_sign(self, operand: Operand) -> SumSign | None:
        """The Greek letter with an index is a sum too, unless it is declared as a name."""
        atom = operand.atom
        if isinstance(atom, Letters) and not operand.postfixes:
            name, indices = self._scope.split(self.names.spelled(atom))
            if name == "Sigma" and indices and name not in self._scope.symbols:
                return SumSign("_".join(indices), None, span=atom.span)
        return atom if isinstance(atom, SumSign) else None

    def _is_call(self, name: str, bracket: Enclosed | None) -> bool:
        function = self._scope.functions.get(name)
        if function and function.role is Role.KERNEL:
            return bracket is not None and bracket.enclosure is Enclosure.ROUND and len(bracket.items) == 2
        return self.names.is_function(name) and name not in self._local

    def _sum(self, sign: SumSign, operands: list[Operand]) -> Node:
        scope, indices = self._scope, self._indices(sign.subscript, sign.span)
        body = self._product(operands)
        self._deeper(len(indices), sign.span)
        span = sign.span._replace(end=body.span.end)
        for index in indices:
            check_range(scope, index, sign.last, sign.span)
        if sign.restriction:
            return self._restricted(indices, sign.restriction, body, span)
        for pairs in (own for own in tree.walk(body) if isinstance(own, tree.RestrictedSum) and own.bound[1:]):
            # `sum_v sum_{u < v}` takes each pair once, as `sum_{u < v}` alone does.
            if pairs is body and indices[-1] in pairs.bound:
                indices = indices[:-1]
            elif twice := set(indices) & set(pairs.bound):
                raise ProblemError(f"a sum over ordered pairs runs over both: leave out sum_{twice.pop()}", span)
        # An index whose range depends on a member goes inside that member's sum.
        outermost_first = sorted(indices, key=lambda own: bool(scope.space_of(own).members))
        for index in reversed(outermost_first):
            body = tree.Sum(index, body, span=span)
            if missing := [own for own in scope.space_of(index).members if own.name not in free_indices(body)]:
                raise ProblemError(f"the range of {index} depends on {missing[0].name}, and this sum does not", span)
        return body

    def _indices(self, subscript: str, span: Span) -> tuple[str, ...]:
        rest, indices = self._scope.split("sum_" + subscript)
        if rest != "sum":
            raise Undeclared(f"{subscript} is not a declared index (write index {subscript} in 1..N)", span).of(
                subscript
            )
        return indices

    def _restricted(self, indices: tuple[str, ...], restriction: tuple[Sense, str], body: Node, span: Span) -> Node:
        operator, others = restriction[0], self._indices(restriction[1], span)
        index, other, *more = (*indices, *others)
        if more or index == other or self._scope.space_of(index) != self._scope.space_of(other):
            raise ProblemError("a restriction is between two indices on one range, as in sum_{k != i}", span)
        if operator is Sense.UNEQUAL:
            return tree.RestrictedSum(index, body, other, operator, span=span)
        first, second = (index, other) if operator is Sense.LESS else (other, index)
        return tree.RestrictedSum(first, body, second, Sense.LESS, span=span)

    def _atom(self, raw: Atom) -> Node:
        span = raw.span
        match raw:
            case Letters():
                return self._name(self.names.spelled(raw), span)
            case Digits(written):
                scientific = re.fullmatch(r"(?!1[eE])([0-9.]+)([eE][0-9]*).*", written)
                if scientific and scientific[2] in self._scope.symbols:
                    cause = f"{written} could be a number, or a multiple of {scientific[2]}"
                    raise ProblemError(f"{cause}: write it in digits, or add spaces", span)
                return tree.Number(read_number(written, span), span=span)
            case Filled(is_ones, sizes):
                return self._filled(is_ones, [tree.Size(self.size(own)) for own in sizes], span)
            case Cells(rows):
                return _grid([list(map(self.unsettled, row)) for row in rows], span)
        assert isinstance(raw, Enclosed)
        return self._enclosed(raw)

    @staticmethod
    def _filled(is_ones: bool, sizes: list[tree.Size], span: Span) -> Node:
        if not is_ones:
            return Call(ZEROS.name, tuple(sizes), span=span)
        if not sizes:
            return Unsettled(Doubt.ONES, span=span)
        column, *row = (Call(ONES.name, (size,), span=span) for size in sizes)
        return tree.Product((column, tree.Transpose(row[0], span=span)), span=span) if row else column

    def _enclosed(self, raw: Enclosed) -> Node:
        span, rows = raw.span, [item.only_atom for item in raw.items]
        lists = [row for row in rows if isinstance(row, Enclosed) and row.enclosure is Enclosure.SQUARE]
        if raw.enclosure is Enclosure.SQUARE and any(row.items[1:] for row in lists):
            if len(lists) < len(rows):
                raise ProblemError("either every row of a matrix has brackets, or none: [[A, B], [C, D]]", span)
            return _grid([list(map(self.unsettled, row.items)) for row in lists], span)
        items = tuple(map(self.unsettled, raw.items))
        match raw.enclosure:
            case Enclosure.KRONECKER:
                return Call(KRON.name, items, span=span)
            case Enclosure.FRACTION:
                return tree.Quotient(items[0], items[1], span=span)
            case Enclosure.RADICAL:
                return Call(SQRT.name, items, span=span)
            case Enclosure.BARS:
                return Call(LENGTH.name, items, span=span)
            case Enclosure.BARS_OF_TWO:
                return Call(LENGTH.name, (*items, tree.Number(Fraction(2))), span=span)
            case Enclosure.BARS_OF_ONE:
                return Call(ONE_NORM.name, (*items, tree.Number(Fraction(1))), span=span)
            case Enclosure.SINGLE_BARS:
                return Unsettled(Doubt.BARS, (Call(ABS.name, items, span=span),), span=span)
            case Enclosure.POSITIVE_PART:
                return Call(MAX.name, (tree.ZERO, *items), span=span)
            case Enclosure.ANGLES if len(items) != 2:
                raise ProblemError("an inner product has two sides, with a comma between them", span)
            case Enclosure.ANGLES:
                return Unsettled(Doubt.INNER_PRODUCT, items, span=span)
            case Enclosure.ROUND | Enclosure.BRACES if items[1:]:
                raise ProblemError("a list of components takes square brackets: [a, b]", span)
        return tree.Vector(items, span=span) if items[1:] else items[0]

    def _postfix(self, base: Node, raw: Postfix, span: Span) -> Node:
        if raw.mark in _TRANSPOSES:
            return tree.Transpose(base, span=span)
        if raw.mark is Mark.DAGGER:
            return Call(PINV.name, (base,), span=span)
        if raw.mark in (Mark.ROW, Mark.COLUMN) and raw.argument:
            line = Call((ROW if raw.mark is Mark.ROW else COL).name, (base, self._position(raw.argument)), span=span)
            return tree.Transpose(line, span=span) if raw.mark is Mark.ROW else line
        if raw.mark is Mark.POSITION:
            component = tree.Component(base, *raw.position, span=span)
            return Unsettled(Doubt.ENTRY, (component,), span=span) if raw.position[1:] else component
        is_power = isinstance(base, tree.Power) or (isinstance(base, Unsettled) and base.doubt is Doubt.NUMPY_POWER)
        if is_power and base.span.start == span.start:
            raise ProblemError("a power of a power needs brackets", raw.span)
        assert raw.argument
        exponent = _constant(self.unsettled(raw.argument))
        if exponent is None or exponent.denominator > 2:
            raise ProblemError("an exponent is a whole number or a half", raw.span)
        if abs(exponent) > _limits.EXPONENT:
            raise PastLimit(f"the exponent passes the limit of {_limits.EXPONENT}", raw.span)
        power = Call(INV.name, (base,), span=span) if exponent == -1 else tree.Power(base, exponent, span=span)
        return Unsettled(Doubt.NUMPY_POWER, (power,), span=span) if raw.mark is Mark.STARS else power

    def _call(self, name: str, indices: tuple[str, ...], bracket: Enclosed, span: Span) -> Node:
        raws, own = bracket.items, self._scope.functions[name].indices if name in self._scope.functions else ()
        if list(map(self._scope.space_of, indices)) != list(map(self._scope.space_of, own)):
            raise ProblemError(f"{name} is a family, so each use names a member, as {text(Name(name, own))} does", span)
        if bracket.enclosure is Enclosure.KRONECKER:
            return Call(name, (self._enclosed(bracket),), indices, span=span)
        least, most = BUILTINS[name].arity if name in BUILTINS else (len(self._scope.functions[name].parameters),) * 2
        if not least <= len(raws) <= most:
            wanted = f"{least}" if least == most else f"at least {least}" if most > 2 else f"{least} or {most}"
            raise ProblemError(f"{typed(name)} takes {wanted} argument{'s' * (most > 1)}, not {len(raws)}", span)
        if isinstance(BUILTINS.get(name), Constant):
            return Call(name, tuple(tree.Size(self._size_expression(raw)) for raw in raws), span=span)
        if isinstance(BUILTINS.get(name), Line):
            return Call(name, (self.unsettled(raws[0]), self._position(raws[1])), span=span)
        arguments = tuple(map(self.unsettled, raws))
        is_one_norm = name == LENGTH.name and arguments[1:] == (tree.Number(Fraction(1)),)
        return Call(ONE_NORM.name if is_one_norm else name, arguments, indices, span=span)

    def _size_expression(self, raw: Expression) -> Space:
        def factor(sign: int, operand: Operand) -> Space:
            atom = operand.atom
            if sign < 0 or operand.postfixes or operand.is_negated or operand.joint is Joint.OVER:
                raise ProblemError("a size is expected here, such as N", raw.span)
            if isinstance(atom, Letters):
                return self._space(self.names.spelled(atom), atom.span)
            if not isinstance(atom, Digits):
                raise ProblemError("a size is expected here, such as N", raw.span)
            return self._space(atom.written, atom.span)

        match raw.terms:
            case [(1, [whole]), (-1, [Operand(Digits(amount), ())])] if amount.isdigit():
                return self._noted(less(factor(1, whole), amount, raw.span))

        def times(first: Space, second: Space) -> Space:
            return bounded_size(first.times(second), raw.span)

        products = (reduce(times, (factor(sign, own) for own in operands)) for sign, operands in raw.terms)
        return bounded_size(direct_sum(*products), raw.span)

    def _space(self, written: str, span: Span) -> Space:
        if written[0].isalpha():
            name = self.names.declared(written)
            return self.size(Extent(Space.named(name), (Letters(name, span=span),), span=span))
        if not written.isdigit() or not int(written):
            raise ProblemError("a size is a symbol or a whole number from 1 up", span)
        return bounded_size(Space.of_number(int(written)), span)

    def _position(self, raw: Expression) -> Node:
        atom = raw.only_atom
        if isinstance(atom, Digits) and atom.written.isdigit():
            return tree.Number(Fraction(atom.written), span=raw.span)
        if not (isinstance(atom, Letters) and self.names.spelled(atom) in self._scope.indices):
            raise ProblemError("a declared index or a whole number is expected here", raw.span)
        return tree.Index(atom.written, span=raw.span)

    def _name(self, written: str, span: Span) -> Node:
        scope, whole = self._scope, self.names.declared(written)
        if whole in self._local:
            return replace(self._local[whole], span=span)
        if space := scope.size_named(whole):
            return tree.Size(space, span=span)
        name, indices = scope.split(written)
        if self.names.declared(name) in scope.symbols:
            return Name(self.names.declared(name), indices, span=span)
        stem, _, size = written.partition("_")
        if written == IDENTITY and not scope.what_is(written):
            return Unsettled(Doubt.IDENTITY, span=span)
        if stem == IDENTITY and (scope.size_named(size) or size.isdigit()):
            return Call(EYE.name, (tree.Size(self._space(size, span)),), span=span)
        raise self.names.undeclared(written, span)


def check_range(scope: Scope, index: str, last: Extent | None, span: Span) -> None:
    """That a range written beside an index is the declared one."""
    if index not in scope.indices:
        raise Undeclared(f"{index} is not a declared index", span).of(index)
    declared = scope.indices[index].written
    if last is not None and last.space.written != declared:
        raise ProblemError(f"{index} is declared to run to {declared}, not to {last.space.written}", span)


def read_number(text: str, span: Span) -> Fraction:
    if abs(int(text.lower().partition("e")[2] or 0)) > _limits.DIGITS:
        raise PastLimit(f"a number passes the limit of {_limits.DIGITS} digits", span)
    return Fraction(text)


def _brackets_of_call(operand: Operand | None) -> Enclosed | None:
    if operand is None or operand.joint is not Joint.SIDE_BY_SIDE or not isinstance(operand.atom, Enclosed):
        return None
    return operand.atom if operand.atom.enclosure in _CALL_BRACKETS else None


def _is_bare_one(atom: Atom) -> bool:
    return isinstance(atom, Digits) and atom.written == "1"


def _is_transposed(operand: Operand) -> bool:
    return any(postfix.mark in _TRANSPOSES for postfix in operand.postfixes[:1])


def _is_ones_row(first: Operand, following: Operand | None) -> bool:
    """Whether `1'` stands straight after a plain 1."""
    if following is None or first.postfixes or following.joint is not Joint.SIDE_BY_SIDE:
        return False
    return _is_bare_one(following.atom) and _is_transposed(following)


def _grid(rows: list[list[Node]], span: Span) -> Node:
    if len({len(row) for row in rows}) > 1:
        raise ProblemError("the rows of this matrix differ in length", span)
    if rows[0][1:]:
        return tree.Grid(tuple(map(tuple, rows)), span=span)
    return tree.Vector(tuple(row[0] for row in rows), span=span) if rows[1:] else rows[0][0]


def _joined(factors: list[Node], span: Span) -> Node:
    return factors[0] if len(factors) == 1 else tree.Product(tuple(factors), span=span)


def _constant(node: Node) -> Fraction | None:
    match node:
        case tree.Number(value):
            return value
        case tree.Add(((sign, term),)) if (inner := _constant(term)) is not None:
            return sign * inner
        case tree.Quotient(numerator, tree.Number(bottom)) if bottom and (top := _constant(numerator)) is not None:
            return top / bottom
    return None


def refuse_partial_sums(node: Node, free: Collection[str]) -> None:
    """Beside a free v, a reader would take `sum_{u < v}` for a sum over u alone."""
    for pairs in (own for own in tree.walk(node) if isinstance(own, tree.RestrictedSum) and own.bound[1:]):
        if index := next((own for own in pairs.bound if own in free), None):
            raise ProblemError(f"a sum over ordered pairs runs over both, and {index} stands outside it", pairs.span)
