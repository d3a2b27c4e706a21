"""A row of a formula to a tree. It knows no problem: what only shapes can tell is left unsettled."""

from __future__ import annotations

from collections.abc import Collection, Iterator
from dataclasses import dataclass, replace
from fractions import Fraction as Ratio
from typing import cast

from symsvd import _limits
from symsvd._paper.notation.clauses import Clause
from symsvd._paper.notation.lexicon import Lexicon, plain_arguments
from symsvd._paper.notation.lists import general_item
from symsvd._paper.notation.nodes import (
    DOTS,
    NABLA,
    PARTIAL,
    Aim,
    Bracket,
    Call,
    Fraction,
    Matrix,
    Name,
    Node,
    Number,
    Ones,
    Pair,
    Power,
    Row,
    Sign,
    Sum,
    Transposed,
    Unknown,
    Word,
    is_sign,
    names_in,
    only_name,
    split,
    terms,
    walk,
)
from symsvd._paper.notation.stems import stem_of
from symsvd._paper.notation.symbols import FUNCTIONS, REALS
from symsvd._paper.unreadable import Unreadable
from symsvd._syntax import tree
from symsvd._syntax.tree import Ambiguity, Sense, Unsettled, free_indices

# Functions that only this package knows. None reaches a problem file.
ACROSS, DOWN, TWO_NORM = "list across", "list down", "2-norm"
GRAD, HADAMARD = "grad", tree.ENTRYWISE_PRODUCT
ONE = tree.Number(Ratio(1))
_NAMED = set(FUNCTIONS.values())
BUILT_IN = {*_NAMED, ACROSS, DOWN, TWO_NORM, GRAD, HADAMARD, "max", "min"}
_GROUPING = (Pair.ROUND, Pair.SQUARE, Pair.CURLY)


@dataclass(frozen=True)
class Over(tree.Sum):
    """A sum, with its upper limit if it states one."""

    last: str = ""


@dataclass(frozen=True)
class OverSome(tree.RestrictedSum):
    """Likewise, for a sum with a restriction."""

    last: str = ""


@dataclass(frozen=True)
class Sized(Unsettled):
    """Ones or an identity, with the size below it."""

    size: str = ""


def limit_of(last: Row) -> str:
    """As the problem language writes it: `N`, `N_t` or `k-1`."""
    match last:
        case ():
            return ""
        case (Name(key, below, ()),):
            return "_".join([key, *map("".join, below)])
        case (Number(text),) if text.isdigit():
            return text
        case (Name(key, (), ()), Sign("-"), Number(text)) if text.isdigit():
            return f"{key}-{text}"
    raise Unreadable("the upper limit of a sum or a range is not understood")


class Phraser:
    """Reads the rows of one clause."""

    def __init__(self, lexicon: Lexicon, clause: Clause, is_closed: bool = False) -> None:
        """`is_closed` says that no index is free, as in an objective."""
        self._lexicon, self._bound, self._is_closed = lexicon, lexicon.indices_in(clause), is_closed
        self._ranging = {index for own in clause.ranges for index in own.indices} if not is_closed else set()
        # Where a reading was a guess, why.
        self.doubt = ""

    def expression(self, row: Row, free: Collection[str] = ()) -> tree.Node:
        """`free` are indices that are known to be free, from another side."""
        if unknown := next((node for node in walk(row) if isinstance(node, Unknown)), None):
            raise Unreadable(unknown.reason)
        found: list[tuple[int, tree.Node]] = []
        for term in terms(self._with_calls(row)):
            sign = 1
            while term and is_sign(term[0], "+", "-"):
                sign, term = -sign if is_sign(term[0], "-") else sign, term[1:]
            self._append(found, sign, self._product(term), free)
        return tree.plus(found)

    def _append(self, found: list[tuple[int, tree.Node]], sign: int, term: tree.Node, free: Collection[str]) -> None:
        """In `sum_i a_i + b_i`, the sum takes both terms unless `i` is free elsewhere."""
        elsewhere = {*free, *self._ranging, *free_indices(tree.plus(found))}
        if found and (wider := _widened(found[-1][1], sign * found[-1][0], term, elsewhere)):
            found[-1] = found[-1][0], wider
            self.doubt = "it is not clear how far a sum reaches"
        else:
            found.append((sign, term))

    def _with_calls(self, row: Row) -> Row:
        found: list[Node] = []
        for node in row:
            call = self._call(found[-1], node) if found else None
            found[len(found) - bool(call) :] = [call or node]
        return tuple(found)

    def _call(self, head: Node, after: Node) -> Node | None:
        """Marks on the bracket, as in `phi(x)^T`, are on the value."""
        if isinstance(after, Power | Transposed):
            inner = self._call(head, after.base)
            return inner and replace(after, base=inner)
        if isinstance(head, Transposed) and isinstance(head.base, Name) and self._lexicon.is_map(head.base.key):
            inner = self._call(head.base, after) if plain_arguments(after) else None
            return inner and replace(head, base=inner)
        if isinstance(head, Name) and head.key in _NAMED and isinstance(after, Name | Matrix):
            return Call(head, ((after,),))
        if not (isinstance(after, Bracket) and after.pair in _GROUPING):
            return None
        arguments = tuple(split(after.inside, ",", ";"))
        if isinstance(head, Aim) and not head.below and len(arguments) == 2:
            return Call(Name(head.word[:3]), arguments)
        if isinstance(head, Name) and head.key in _NAMED:
            return Call(head, ((after,),) if any(is_sign(own, DOTS) for own in after.inside) else arguments)
        if isinstance(head, Name) and after.pair is Pair.ROUND:
            has_index = bool(free_indices(self._lexicon.named(head, self._bound)))
            if self._lexicon.is_called(head, after, has_index):
                plain = plain_arguments(after)
                return Call(head, tuple((own,) for own in plain) if plain else arguments)
        return None

    def _product(self, row: Row) -> tree.Node:
        if not row:
            raise Unreadable("a term or a side is missing")
        if is_sign(row[0], "-"):
            return tree.Add(((-1, self._product(row[1:])),))
        match row:
            case (Sign(top), value, Sign("/"), Sign(bottom), name) if top == bottom == PARTIAL:
                return self._gradient(self._operand(value), (name,))
        factors: list[tree.Node] = []
        at = 0
        while at < len(row):
            node, rest = row[at], row[at + 1 :]
            if isinstance(node, Sum):
                return tree.times(*factors, self._sum(node, rest))
            if variable := _differentiates_in(node):
                return tree.times(*factors, self._gradient(self._product(rest), variable))
            if isinstance(node, Sign) and node.text in ("/", "∘", "⊗") and factors and rest:
                factors, at = [self._binary(node.text, factors, rest)], at + 1
            elif is_sign(node, "·", "*", "×") and factors and rest:
                factors.append(Unsettled(Ambiguity.DOTTED))
            else:
                factors.append(self._operand(node))
            at += 1
        return factors[0] if len(factors) == 1 else tree.Product(tuple(factors))

    def _binary(self, sign: str, before: list[tree.Node], rest: Row) -> tree.Node:
        left, right = before[0] if len(before) == 1 else tree.Product(tuple(before)), self._operand(rest[0])
        if sign == "/":
            following = rest[1] if rest[1:] else None
            if isinstance(following, Name) and following.stem not in ("w", "x", "I"):
                has_a_name_above = not isinstance(left, tree.Number)
                if not following.below or (has_a_name_above and isinstance(rest[0], Number)):
                    raise Unreadable("a/bc has two readings")
                self.doubt = "a/bc has two readings" if has_a_name_above else self.doubt
            return tree.Quotient(left, right)
        if before[1:] or rest[1:]:
            raise Unreadable(f"{sign} needs brackets where it meets another product")
        return tree.Call(HADAMARD if sign == "∘" else "kron", (left, right))

    def _sum(self, sign: Sum, rest: Row) -> tree.Node:
        outer, self._ranging = self._ranging, self._ranging - set(sign.indices)
        body, self._ranging = self._product(rest), outer
        indices, last = sign.indices, limit_of(sign.last)
        if sign.is_over_the_support:
            if not any(
                stem_of(own.name) in ("alpha", "a", "lambda") and own.indices == indices
                for own in _names_in_factors(body)
            ):
                raise Unreadable("a sum runs over the support vectors, and has no multiplier that is 0 elsewhere")
            self.doubt = "a sum over the support vectors is taken over all points"
        if not indices and not free_indices(body) and not any(isinstance(own, Sum) for own in rest):
            body = _with_entries(body)
        if not indices:
            free = free_indices(body)
            indices = free if self._is_closed else free[:1]
            self.doubt = "a sum does not say what it runs over" if free[1:] and not self._is_closed else self.doubt
            if not free and not (self._is_closed and any(isinstance(own, Sum) for own in rest)):
                raise Unreadable("a sum does not say what it runs over")
        if sign.restriction:
            operator, other = sign.restriction
            inner = indices[-1]
            inner, other = (other, inner) if operator == ">" else (inner, other)
            body = OverSome(inner, body, other, Sense.UNEQUAL if operator == "!=" else Sense.LESS, last)
            indices = indices[:-1]
        for index in reversed(indices):
            body = Over(index, body, last)
        return body

    def _gradient(self, value: tree.Node, variable: Row) -> tree.Node:
        name = self.expression(variable)
        if not isinstance(name, tree.Name):
            raise Unreadable("a derivative is taken in something that is no name")
        return tree.Call(GRAD, (value, name))

    def _operand(self, node: Node) -> tree.Node:
        match node:
            case Name("I") if len(node.below) < 2 and not node.above:
                return Sized(Ambiguity.IDENTITY, size=node.below[0][0] if node.below else "")
            case Name(key) if key not in _NAMED and key != REALS:
                return self._lexicon.named(node, self._bound)
            case Number(text) if len(text) < _limits.DIGITS:
                return tree.Number(Ratio(text))
            case Ones(size):
                return Sized(Ambiguity.ONES, size=size)
            case Transposed(Number("1")):
                return tree.Transpose(Sized(Ambiguity.ONES))
            case Transposed(Name() as name, True) if not self._lexicon.primes_transpose:
                return self._operand(replace(name, key=name.key + "_prime"))
            case Transposed(base):
                return tree.Transpose(self._operand(base))
            case Power(base, exponent):
                return tree.Power(self._operand(base), _exponent(self.expression(exponent)))
            case Fraction((first, *top), (second, *bottom)) if top and bottom and _is_differential(first, second):
                return self._gradient(self.expression(tuple(top)), tuple(bottom))
            case Fraction(top, bottom):
                return tree.Quotient(self.expression(top), self.expression(bottom))
            case Bracket():
                return self._bracket(node)
            case Matrix(rows):
                return self._matrix(rows)
            case Call(name, arguments):
                return self._value_of(name, arguments)
        shown = node.text if isinstance(node, Sign | Word) else node.word[:3] if isinstance(node, Aim) else "a symbol"
        raise Unreadable("it has dots that are no list" if shown == DOTS else f"{shown} is not understood here")

    def _value_of(self, name: Name, arguments: tuple[Row, ...]) -> tree.Node:
        if name.key == NABLA:
            raise Unreadable("a gradient is taken of nothing")
        if name.key == "zeros":
            return tree.ZERO
        if name.key in ("ones", "eye"):
            return Sized(Ambiguity.ONES if name.key == "ones" else Ambiguity.IDENTITY, size=limit_of(arguments[0]))
        if name.key in ("row", "col") and (index := only_name(arguments[-1])):
            return tree.Call(name.key, (self.expression(arguments[0]), tree.Index(index.key)))
        function = self._lexicon.named(name, self._bound)
        if not isinstance(function, tree.Name):
            function = tree.Name(name.key)
        return tree.Call(function.name, tuple(map(self._argument, arguments)), function.indices)

    def _argument(self, row: Row) -> tree.Node:
        match row:
            case (Transposed(Name() as name, True),):
                return self._operand(replace(name, key=name.key + "_prime"))
        return self.expression(row)

    def _bracket(self, bracket: Bracket) -> tree.Node:
        inside, below = bracket.inside, bracket.below
        if bracket.pair is Pair.ANGLES and len(parts := split(inside, ",", "·", "|")) == 2:
            return Unsettled(Ambiguity.INNER_PRODUCT, tuple(map(self.expression, parts)))
        if bracket.pair in (Pair.NORM, Pair.BARS):
            label = only_name(below)
            is_frobenius = label == Name("F") and any(own.key[0].isupper() for own in names_in(inside))
            if label and not is_frobenius and self._lexicon.may_be_a_matrix(label):
                raise Unreadable(f"a norm that is weighted by {label.key} is not understood")
            return _norm(bracket, self.expression(inside))
        if below == (Sign("+"),):
            return tree.Call("max", (tree.ZERO, self.expression(inside)))
        if below or bracket.pair is Pair.ANGLES:
            raise Unreadable("a subscript on a bracket is not understood")
        if any(is_sign(node, DOTS) for node in inside):
            return self._list(DOWN if any(is_sign(node, ";") for node in inside) else ACROSS, inside)
        rows = tuple(tuple(split(line, ",")) for line in split(inside, ";"))
        if len(rows) == 1 and rows[0][1:] and bracket.pair is not Pair.CURLY:
            return tree.Vector(tuple(map(self.expression, rows[0])))
        return self._matrix(rows) if rows[1:] or rows[0][1:] else self.expression(inside)

    def _matrix(self, rows: tuple[tuple[Row, ...], ...]) -> tree.Node:
        cells = [cell for row in rows for cell in row]
        if any(is_sign(node, DOTS) for cell in cells for node in cell):
            if rows[1:] and len(cells) > len(rows):
                raise Unreadable("it has a matrix with dots in it")
            return self._list(DOWN if rows[1:] else ACROSS, tuple(own for cell in cells for own in (*cell, Sign(","))))
        if len(cells) == 1:
            return self.expression(cells[0])
        return tree.Grid(tuple(tuple(map(self.expression, row)) for row in rows))

    def _list(self, direction: str, row: Row) -> tree.Node:
        body, index, last = general_item(row)
        self._bound = {*self._bound, index}
        item = self.expression(body)
        if item == ONE:
            return tree.Call(direction, (ONE,))
        return tree.Call(direction, (Over(index, item, last),))


def _with_entries(node: tree.Node) -> tree.Node:
    """`sum xi` is over the entries of the slack."""
    if isinstance(node, tree.Name):
        return replace(node, indices=("i",)) if stem_of(node.name) in ("xi", "zeta", "alpha") else node
    return tree.mapped(node, _with_entries)


def _names_in_factors(node: tree.Node) -> Iterator[tree.Name]:
    """Names whose vanishing makes it vanish. Of a difference, the first stands for all."""
    match node:
        case tree.Name():
            yield node
        case tree.Add(terms) if all(isinstance(own, tree.Name) for _, own in terms):
            yield from (
                _names_in_factors(terms[0][1])
                if len({stem_of(cast(tree.Name, own).name) for _, own in terms}) == 1
                else ()
            )
        case tree.Product() | tree.Sum():
            yield from (own for child in tree.children(node) for own in _names_in_factors(child))


def _is_differential(top: Node, bottom: Node) -> bool:
    return top == bottom and top in (Sign(PARTIAL), Name("d"), Name("delta"))


def _differentiates_in(node: Node) -> Row:
    match node:
        case Call(Name(key), (variable,)) if key == NABLA:
            return variable
        case Fraction((first,), (second, *variable)) if _is_differential(first, second):
            return tuple(variable)
    return ()


def _norm(bracket: Bracket, inside: tree.Node) -> tree.Node:
    match bracket.below:
        case () if bracket.pair is Pair.BARS:
            return Unsettled(Ambiguity.BARS, (inside,))
        case () | (Name("F" | "H"), *_):
            return tree.Call("norm", (inside,))
        case (Number("2"),) | (Name("ell" | "L" | "l", (("2",),)),):
            return tree.Call(TWO_NORM, (inside,))
        case (Number("1"),) | (Name("ell" | "L" | "l", (("1",),)),):
            return tree.Call("norm", (inside, ONE))
    raise Unreadable("this kind of norm is not understood")


def _exponent(node: tree.Node) -> Ratio:
    match node:
        case tree.Number(value):
            return value
        case tree.Add(((-1, size),)):
            return -_exponent(size)
        case tree.Quotient(tree.Number(top), tree.Number(bottom)) if bottom:
            return top / bottom
    raise Unreadable("an exponent is no number")


def _widened(last: tree.Node, sign: int, term: tree.Node, elsewhere: Collection[str]) -> tree.Node | None:
    """The product, with the term inside the sum that it ends in, if only that sum can bind the term's index."""
    *before, final = last.factors if isinstance(last, tree.Product) else (last,)
    if not isinstance(final, Over) or final.index in elsewhere or final.index not in free_indices(term):
        return None
    if any(isinstance(own, tree.Sum) for own in tree.walk(term)):
        return None
    return tree.times(*before, replace(final, body=tree.plus([*tree.signed_terms(final.body), (sign, term)])))
