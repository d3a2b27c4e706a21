"""Turns what the grammar read into expression trees, with every name looked up.

The grammar gives a product as a flat list of operands, since only the names show what is a call, or where `YKY'` comes
apart. Sizes, sums and brackets are left to the `resolve_*.py` files beside this one.
"""

from __future__ import annotations

import re
from collections.abc import Collection, Mapping, Sequence
from dataclasses import replace
from fractions import Fraction
from itertools import pairwise

from symsvd import _limits
from symsvd._checker.names import typed
from symsvd._checker.spaces import ONE, Shape, Space
from symsvd._errors import PastLimit, ProblemError, Span
from symsvd._model import resolve_notation as notation
from symsvd._model.functions import BUILTINS
from symsvd._model.functions.base import Arity
from symsvd._model.functions.inverses import PINV
from symsvd._model.functions.matrices import COL, EYE, ROW, Constant, Line
from symsvd._model.functions.piecewise import ONE_NORM
from symsvd._model.functions.products import HADAMARD
from symsvd._model.functions.roots import NORM_FUNCTION
from symsvd._model.inference import settled
from symsvd._model.names import IDENTITY, Names
from symsvd._model.resolve_sizes import SizeResolver
from symsvd._model.resolve_sums import indices_below, sum_of, sums_over_pairs
from symsvd._model.scope import Scope
from symsvd._model.symbols import UNKNOWN_ROLES, Role
from symsvd._syntax import tree
from symsvd._syntax.printer import text
from symsvd._syntax.raw import (
    Atom,
    Cells,
    Digits,
    Enclosed,
    Enclosure,
    Expression,
    Filled,
    Joint,
    Letters,
    Mark,
    Operand,
    Postfix,
    RawRelation,
    RawSize,
    Statement,
    SumSign,
)
from symsvd._syntax.tree import Ambiguity, Call, Name, Node, Relation, Unsettled, free_indices

_CALL_BRACKETS = (Enclosure.ROUND, Enclosure.SQUARE, Enclosure.BRACES, Enclosure.KRONECKER)
_TRANSPOSES = (Mark.PRIME, Mark.LETTER_T)
# A number such as 2e+1 or 3e2, whose `e` or `e2` could also be a name. Nobody writes a factor 1, so 1e-3 is a number.
_SCIENTIFIC = re.compile(r"(?!1[eE])[0-9.]+(?P<name>[eE][0-9]*).*")


class Resolver:
    """The resolver for the parts of one statement. `local` has the meanings of the names that only it knows."""

    def __init__(self, scope: Scope, statement: Statement, local: Mapping[str, Node] | None = None) -> None:
        self._scope = scope
        self._statement = statement
        self._local = local or {}
        self.names = Names(scope, self._local)
        self._sizes = SizeResolver(scope, self.names)
        self._depth = 0

    def relations(self, raw: RawRelation) -> list[Relation]:
        """Resolve a relation. A chain `a = b = c` gives one for each link."""
        sides = [self.unsettled(side) for side in raw.sides]
        if len(sides) == 1:
            # A property, such as `A is invertible`, has 0 as its right side.
            sides.append(tree.ZERO)
        # In an inequality, a scalar can stand beside a vector.
        is_inequality = all(operator in tree.ENTRYWISE for operator in raw.operators)
        sides = settled(self._scope, sides, are_alike=not is_inequality)
        links = zip(pairwise(sides), raw.operators, strict=True)
        relations = [Relation(left, right, operator, span=raw.span) for (left, right), operator in links]
        for relation in relations:
            refuse_partial_sums(relation, free_indices(relation))
        return relations

    def expression(self, raw: Expression) -> Node:
        """Resolve an expression, and settle all that depends on shapes."""
        return settled(self._scope, [self.unsettled(raw)])[0]

    def unsettled(self, raw: Expression) -> Node:
        """Resolve an expression, and leave open all that depends on shapes."""
        terms = tuple((sign, self._product(self._split_words(operands))) for sign, operands in raw.terms)
        first_sign, first_term = terms[0]
        return first_term if len(terms) == 1 and first_sign > 0 else tree.Add(terms, span=raw.span)

    def shape(self, sizes: Sequence[RawSize], carried: Collection[str] = ()) -> Shape:
        """Resolve the sizes of a scalar, a vector or a matrix that has the indices `carried`."""
        spaces = [self.size(size, carried) for size in sizes]
        rows, cols = (*spaces, ONE, ONE)[:2]
        return rows, cols

    def size(self, raw: RawSize, carried: Collection[str] = ()) -> Space:
        """Resolve a size. `d_v` is one for each member, if it is the size of something that carries that index."""
        return self._sizes.of_raw_size(raw, carried)

    def _go_deeper(self, levels: int, span: Span) -> None:
        """Count levels of the tree against the limit on nesting. One pair of brackets can bring two."""
        self._depth += levels
        if self._depth > 2 * _limits.NESTING:
            raise PastLimit(f"the expression passes the limit on nesting, {_limits.NESTING} deep", span)

    # Products

    def _split_words(self, operands: Sequence[Operand]) -> list[Operand]:
        """Make one operand of each name in a run such as `YKY'`. The first keeps the joint, and the last the marks."""
        separate = []
        for operand in operands:
            pieces = self.names.pieces(operand.atom) if isinstance(operand.atom, Letters) else [operand.atom]
            if len(pieces) > 1 and operand.joint is Joint.OVER:
                raise ProblemError("it is not clear how much of this divides: add brackets", operand.span)
            separate.append(replace(operand, atom=pieces[0], postfixes=()))
            separate += [Operand(piece, span=operand.span) for piece in pieces[1:]]
            separate[-1] = replace(separate[-1], postfixes=operand.postfixes)
        return separate

    def _product(self, operands: list[Operand]) -> Node:
        """Resolve factors and divisions, from left to right. A sum takes all that follows it."""
        outer_depth = self._depth
        span = operands[0].span
        self._go_deeper(1, span)
        factors: list[Node] = []
        joints: set[Joint] = set()
        start = 0
        while start < len(operands):
            operand = operands[start]
            if start > 0:
                _refuse_adjacent_numbers(operands[start - 1], operand)
                joints.add(operand.joint)
            factor, end = self._factor(operands, start)
            if operand.is_negated:
                factor = tree.Add(((-1, factor),), span=factor.span)
            span = span._replace(end=operands[end - 1].span.end)
            if operand.joint is Joint.OVER:
                self._go_deeper(1, factor.span)
                factors = [tree.Quotient(_product_of(factors, span), factor, span=span)]
            elif start > 0 and (ambiguity := self._ambiguity_of_joint(operand, _operand_at(operands, end))):
                factors.append(Unsettled(ambiguity, (factor,), span=factor.span))
            else:
                factors.append(factor)
            start = end
        self._depth = outer_depth
        if Joint.ENTRYWISE not in joints:
            return _product_of(factors, span)
        if len(joints) > 1:
            raise ProblemError("an entrywise product needs brackets where it meets another product", span)
        return Call(HADAMARD.name, tuple(factors), span=span)

    def _ambiguity_of_joint(self, operand: Operand, following: Operand | None) -> Ambiguity | None:
        """Say what only shapes can settle about how an operand is joined to the factors before it."""
        match operand.joint:
            case Joint.DOT:
                return Ambiguity.DOTTED
            case Joint.STAR if self._statement.is_numpy:
                return Ambiguity.STARRED
            case Joint.CROSS:
                return Ambiguity.CROSSED
            case Joint.SIDE_BY_SIDE if _is_digit_one(operand.atom) and not operand.postfixes:
                is_numerator = following is not None and following.joint is Joint.OVER
                return None if is_numerator else Ambiguity.BARE_ONE
        return None

    def _factor(self, operands: list[Operand], start: int) -> tuple[Node, int]:
        """Resolve the factor that starts at this position. Return it, and the position of the next one."""
        first = operands[start]
        following = _operand_at(operands, start + 1)
        span = first.atom.span
        if sign := self._sum_sign(first):
            if following is None or following.joint is Joint.OVER:
                raise ProblemError("a sum needs something to sum, as in sum_i e_i^2", span)
            return self._sum(sign, operands[start + 1 :]), len(operands)
        bracket = _brackets_of_call(following)
        applied = self._applied_name(first, bracket)
        if applied and following:
            return self._with_postfixes(applied, first.postfixes + following.postfixes, applied.span), start + 2
        node = self._lone_operand(first, following, is_alone=len(operands) == 1)
        return self._with_postfixes(node, first.postfixes, span), start + 1

    def _applied_name(self, head: Operand, bracket: Enclosed | None) -> Node | None:
        """Resolve a name together with the brackets after it: a call, or `J(w, b)`. Return None for a product."""
        if not isinstance(head.atom, Letters):
            return None
        span = head.atom.span
        name = self.names.declared(self.names.spelled(head.atom))
        indices: tuple[str, ...] = ()
        family = self.names.member_of_function(name)
        if family and self._is_call(family.name, bracket):
            name, indices = self._scope.split(name)
        if self._is_call(name, bracket):
            # Only the T of `phi^T(x)` may stand between a function and its argument.
            marks = [postfix.mark for postfix in head.postfixes]
            if bracket is None or marks not in ([], [Mark.LETTER_T]):
                raise ProblemError(f"{typed(name)} is a function: its argument follows in brackets", span)
            return self._call(name, indices, bracket, span._replace(end=bracket.span.end))
        if bracket and not head.postfixes and self._is_objective_at_its_variables(name, span, bracket):
            return Name(name, span=span)
        return None

    def _is_objective_at_its_variables(self, name: str, span: Span, bracket: Enclosed) -> bool:
        """Tell whether this is `J(w, b)`, which means J. At any other point, J must not pass for a factor."""
        symbol = self._scope.symbols.get(name)
        if symbol is None or symbol.role is not Role.OBJECTIVE or bracket.enclosure is not Enclosure.ROUND:
            return False
        if all(map(self._is_an_unknown, bracket.items)):
            return True
        between = span.source.text[span.end : bracket.span.start]
        if between in ("", r"\left"):
            cause = f"{name} cannot be taken at another point: say where with given, or write * for a product"
            raise ProblemError(cause, bracket.span)
        return False

    def _is_an_unknown(self, raw: Expression) -> bool:
        word = raw.only_atom
        if not isinstance(word, Letters):
            return False
        name, _ = self._scope.split(self.names.spelled(word))
        return name in self._scope.names_with_role(*UNKNOWN_ROLES)

    def _lone_operand(self, operand: Operand, following: Operand | None, is_alone: bool) -> Node:
        """Resolve an operand that is a whole factor, without its postfixes."""
        atom = operand.atom
        if _is_digit_one(atom) and (_is_transposed(operand) or _is_before_row_of_ones(operand, following)):
            return Unsettled(Ambiguity.ONES, span=atom.span)
        if isinstance(atom, Digits) and _is_transposed(operand) and atom.written != "0":
            raise ProblemError("a number has no transpose: for vectors of ones, write 1 1' or ones(N)", operand.span)
        self._check_braces(operand, is_alone)
        return self._atom(atom)

    def _check_braces(self, operand: Operand, is_alone: bool) -> None:
        """Refuse braces that act as brackets in LaTeX. It does not print them, so its reader sees none."""
        atom = operand.atom
        if not (self._statement.is_latex and isinstance(atom, Enclosed) and atom.enclosure is Enclosure.BRACES):
            return
        terms = atom.items[0].terms
        _, first_factors = terms[0]
        is_sum = len(terms) > 1
        is_product = len(first_factors) > 1 and not self._is_one_call(first_factors)
        if (is_sum and not is_alone) or ((is_sum or is_product) and operand.postfixes):
            raise ProblemError("LaTeX does not show these braces: write round brackets, or none", atom.span)

    def _is_one_call(self, operands: Sequence[Operand]) -> bool:
        head = operands[0].atom
        return len(operands) == 2 and isinstance(head, Letters) and self.names.is_function(self.names.spelled(head))

    def _sum_sign(self, operand: Operand) -> SumSign | None:
        """Return the operand's sum sign. The Greek letter with an index is one too, unless it is declared as a name."""
        atom = operand.atom
        if isinstance(atom, Letters) and not operand.postfixes:
            name, indices = self._scope.split(self.names.spelled(atom))
            if name == "Sigma" and indices and name not in self._scope.symbols:
                return SumSign("_".join(indices), None, span=atom.span)
        return atom if isinstance(atom, SumSign) else None

    def _sum(self, sign: SumSign, operands: list[Operand]) -> Node:
        indices = indices_below(self._scope, sign.subscript, sign.span)
        body = self._product(operands)
        self._go_deeper(len(indices), sign.span)
        return sum_of(self._scope, sign, indices, body)

    # Atoms, and the marks after them

    def _atom(self, raw: Atom) -> Node:
        span = raw.span
        match raw:
            case Letters():
                return self._name(self.names.spelled(raw), span)
            case Digits(written):
                scientific = _SCIENTIFIC.fullmatch(written)
                if scientific and scientific["name"] in self._scope.symbols:
                    cause = f"{written} could be a number, or a multiple of {scientific['name']}"
                    raise ProblemError(f"{cause}: write it in digits, or add spaces", span)
                return notation.number(written, span)
            case Filled(is_ones, sizes):
                return notation.filled(is_ones, [tree.Size(self.size(size)) for size in sizes], span)
            case Cells(rows):
                return notation.matrix([list(map(self.unsettled, row)) for row in rows], span)
        assert isinstance(raw, Enclosed)
        return self._enclosed(raw)

    def _name(self, written: str, span: Span) -> Node:
        """Resolve one word: as a local name, a size, a declared name with its indices, or the identity matrix."""
        scope = self._scope
        whole = self.names.declared(written)
        if whole in self._local:
            return replace(self._local[whole], span=span)
        if space := scope.size_named(whole):
            return tree.Size(space, span=span)
        stem, indices = scope.split(written)
        name = self.names.declared(stem)
        if name in scope.symbols:
            return Name(name, indices, span=span)
        if written == IDENTITY and not scope.what_is(written):
            return Unsettled(Ambiguity.IDENTITY, span=span)
        head, _, subscript = written.partition("_")
        if head == IDENTITY and (scope.size_named(subscript) or subscript.isdigit()):
            return Call(EYE.name, (tree.Size(self._sizes.of_word(subscript, span)),), span=span)
        raise self.names.undeclared(written, span)

    def _enclosed(self, raw: Enclosed) -> Node:
        """Resolve what stands in brackets or bars. A list of lists, such as [[A, B], [C, D]], is a matrix."""
        atoms = [part.only_atom for part in raw.items]
        rows = [atom for atom in atoms if isinstance(atom, Enclosed) and atom.enclosure is Enclosure.SQUARE]
        is_list_of_rows = raw.enclosure is Enclosure.SQUARE and any(len(row.items) > 1 for row in rows)
        if not is_list_of_rows:
            return notation.enclosed(raw.enclosure, tuple(map(self.unsettled, raw.items)), raw.span)
        if len(rows) < len(atoms):
            raise ProblemError("either every row of a matrix has brackets, or none: [[A, B], [C, D]]", raw.span)
        return notation.matrix([list(map(self.unsettled, row.items)) for row in rows], raw.span)

    def _with_postfixes(self, node: Node, postfixes: tuple[Postfix, ...], span: Span) -> Node:
        self._go_deeper(len(postfixes), span)
        for postfix in postfixes:
            node = self._with_postfix(node, postfix, span._replace(end=max(span.end, postfix.span.end)))
        self._depth -= len(postfixes)
        return node

    def _with_postfix(self, base: Node, postfix: Postfix, span: Span) -> Node:
        """Apply one mark after an operand: a transpose, a dagger, a component, a row, a column or a power."""
        if postfix.mark in _TRANSPOSES:
            return tree.Transpose(base, span=span)
        if postfix.mark is Mark.DAGGER:
            return Call(PINV.name, (base,), span=span)
        if postfix.mark is Mark.POSITION:
            component = tree.Component(base, *postfix.position, span=span)
            return Unsettled(Ambiguity.ENTRY, (component,), span=span) if len(postfix.position) > 1 else component
        assert postfix.argument
        if postfix.mark is Mark.ROW:
            row = Call(ROW.name, (base, self._position(postfix.argument)), span=span)
            return tree.Transpose(row, span=span)
        if postfix.mark is Mark.COLUMN:
            return Call(COL.name, (base, self._position(postfix.argument)), span=span)
        is_power = isinstance(base, tree.Power) or (
            isinstance(base, Unsettled) and base.ambiguity is Ambiguity.NUMPY_POWER
        )
        has_brackets = base.span.start != span.start
        if is_power and not has_brackets:
            raise ProblemError("a power of a power needs brackets", postfix.span)
        power = notation.power(base, self.unsettled(postfix.argument), postfix.span, span)
        return Unsettled(Ambiguity.NUMPY_POWER, (power,), span=span) if postfix.mark is Mark.STARS else power

    def _position(self, raw: Expression) -> Node:
        """Resolve which row or column is meant."""
        atom = raw.only_atom
        if isinstance(atom, Digits) and atom.written.isdigit():
            return tree.Number(Fraction(atom.written), span=raw.span)
        if isinstance(atom, Letters) and self.names.spelled(atom) in self._scope.indices:
            return tree.Index(atom.written, span=raw.span)
        raise ProblemError("a declared index or a whole number is expected here", raw.span)

    # Calls

    def _is_call(self, name: str, bracket: Enclosed | None) -> bool:
        """Tell whether the name is used as a function. A kernel's is a matrix unless two arguments follow."""
        function = self._scope.functions.get(name)
        if function and function.role is Role.KERNEL:
            return bracket is not None and bracket.enclosure is Enclosure.ROUND and len(bracket.items) == 2
        return self.names.is_function(name) and name not in self._local

    def _call(self, name: str, indices: tuple[str, ...], bracket: Enclosed, span: Span) -> Node:
        """Resolve a call. `indices` says which member of a family of functions is called."""
        scope = self._scope
        declared_indices = scope.functions[name].indices if name in scope.functions else ()
        if list(map(scope.space_of, indices)) != list(map(scope.space_of, declared_indices)):
            example = text(Name(name, declared_indices))
            raise ProblemError(f"{name} is a family, so each use names a member, as {example} does", span)
        if bracket.enclosure is Enclosure.KRONECKER:
            return Call(name, (self._enclosed(bracket),), indices, span=span)
        raws = bracket.items
        builtin = BUILTINS.get(name)
        arity = builtin.arity if builtin else Arity.exactly(len(scope.functions[name].parameters))
        if not arity.least <= len(raws) <= arity.most:
            raise ProblemError(f"{typed(name)} takes {arity.in_words}, not {len(raws)}", span)
        if isinstance(builtin, Constant):
            return Call(name, tuple(tree.Size(self._sizes.of_expression(raw)) for raw in raws), span=span)
        if isinstance(builtin, Line):
            return Call(name, (self.unsettled(raws[0]), self._position(raws[1])), span=span)
        arguments = tuple(map(self.unsettled, raws))
        is_one_norm = builtin is NORM_FUNCTION and arguments[1:] == (tree.Number(Fraction(1)),)
        return Call(ONE_NORM.name if is_one_norm else name, arguments, indices, span=span)


def refuse_partial_sums(node: Node, free: Collection[str]) -> None:
    """Refuse `sum_{u < v}` beside a free v, where a reader would take it for a sum over u alone."""
    for pairs in sums_over_pairs(node):
        for index in pairs.bound:
            if index in free:
                cause = f"a sum over ordered pairs runs over both, and {index} stands outside it"
                raise ProblemError(cause, pairs.span)


def _operand_at(operands: list[Operand], position: int) -> Operand | None:
    return operands[position] if position < len(operands) else None


def _refuse_adjacent_numbers(before: Operand, operand: Operand) -> None:
    are_numbers = all(isinstance(side.atom, Digits) and not side.postfixes for side in (before, operand))
    if are_numbers and operand.joint is Joint.SIDE_BY_SIDE:
        raise ProblemError("two numbers stand side by side: write * between them, or join them", operand.span)


def _brackets_of_call(operand: Operand | None) -> Enclosed | None:
    """Return the operand's brackets, if they could hold the arguments of a name before them."""
    if operand is None or operand.joint is not Joint.SIDE_BY_SIDE or not isinstance(operand.atom, Enclosed):
        return None
    return operand.atom if operand.atom.enclosure in _CALL_BRACKETS else None


def _is_digit_one(atom: Atom) -> bool:
    return isinstance(atom, Digits) and atom.written == "1"


def _is_transposed(operand: Operand) -> bool:
    return bool(operand.postfixes) and operand.postfixes[0].mark in _TRANSPOSES


def _is_before_row_of_ones(operand: Operand, following: Operand | None) -> bool:
    """Tell whether `1'` stands straight after the operand."""
    if following is None or operand.postfixes or following.joint is not Joint.SIDE_BY_SIDE:
        return False
    return _is_digit_one(following.atom) and _is_transposed(following)


def _product_of(factors: list[Node], span: Span) -> Node:
    return factors[0] if len(factors) == 1 else tree.Product(tuple(factors), span=span)
