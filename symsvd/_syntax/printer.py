"""Prints trees as text in the problem language.

`Printer` decides where brackets go for every style of output. A subclass, such as the one for LaTeX, changes only how
each piece is written.
"""

from __future__ import annotations

from fractions import Fraction

from symsvd._checker.names import depth_of_variant, typed
from symsvd._checker.spaces import ONE, Shape, Space
from symsvd._syntax import tree
from symsvd._syntax.tree import NEW_INDEX, Node, Sense

# The levels of precedence: how tightly printed text holds together, from the loosest to the tightest.
SUM = 0
# A product that ends in a sum over an index, which would take in whatever followed it.
OPEN = 1
PRODUCT = 2
POWER = 3
ATOM = 4

# Printed text, and its level of precedence.
Piece = tuple[str, int]


class Printer:
    """Prints trees in the plain spelling of the problem language."""

    def print(self, node: Node) -> str:
        printed, _ = self.piece(node)
        return printed

    def piece(self, node: Node) -> Piece:
        """Print a node with no brackets around it, and tell how tightly the text holds together."""
        match node:
            case tree.Number(value):
                return self.number(value)
            case tree.Size(space):
                return self.size(space), _level_of_size(space)
            case tree.Index(name):
                return self.index(name), ATOM
            case tree.Name(name, indices):
                shown_indices = tuple(index for index in indices if index != NEW_INDEX)
                return self.name(typed(name), shown_indices), ATOM
            case tree.Call():
                return self.call(node)
            case tree.Add():
                return " ".join(self.signed_terms(node)), SUM
            case tree.Product(factors):
                return self._product(factors)
            case tree.Quotient(numerator, denominator):
                return self.quotient(numerator, denominator)
            case tree.Transpose(base):
                return self.transpose(base), POWER
            case tree.Power(base, exponent):
                return self.power(base, exponent), POWER
            case tree.Sum(index, body):
                return f"{self.sum_sign(index)} {self.at_least(body, OPEN)}", OPEN
            case tree.RestrictedSum(index, body, other, operator):
                return f"{self.restricted_sum_sign(index, operator, other)} {self.at_least(body, OPEN)}", OPEN
            case tree.Vector(entries):
                return self.vector(list(map(self.print, entries))), ATOM
            case tree.Component(base, position, column):
                place = f"{position},{column}" if column else str(position)
                return f"{self.at_least(base, ATOM)}[{place}]", ATOM
            case tree.ZeroBlock():
                return "0", ATOM
            case tree.Verbatim(written):
                return self.verbatim(written), SUM
            case tree.Grid(rows):
                return self.grid([list(map(self.print, row)) for row in rows]), ATOM
            case tree.Lagrangian(variable, is_marked):
                return self.lagrangian(self.print(variable) if variable else "", is_marked), PRODUCT
        assert isinstance(node, tree.Relation)
        left = self.print(node.left)
        right = "" if node.operator in tree.PROPERTIES else self.print(node.right)
        return left + self.operator(node.operator) + right, SUM

    def at_least(self, node: Node, needed_level: int) -> str:
        """Print a node, in brackets if it holds together less tightly than is needed."""
        printed, level = self.piece(node)
        return printed if level >= needed_level else self.bracketed(printed, "()")

    def signed_terms(self, node: Node) -> list[str]:
        """Print each term of a sum with its sign. The first has no plus, and no space after a minus."""
        if not isinstance(node, tree.Add):
            return [self.print(node)]
        printed_terms: list[str] = []
        for sign, term in node.terms:
            plus, minus = ("+ ", "- ") if printed_terms else ("", "-")
            printed_terms.append((plus if sign > 0 else minus) + self.at_least(term, OPEN))
        return printed_terms

    def _product(self, factors: tuple[Node, ...]) -> Piece:
        printed = ""
        level = PRODUCT
        for position, factor in enumerate(factors):
            is_first = position == 0
            is_last = position == len(factors) - 1
            printed_factor, level = self.piece(factor)
            is_too_loose = level < _level_needed_by(factor, is_first, is_last)
            if is_too_loose and (is_first or not self.stands_alone(factor)):
                printed_factor = self.bracketed(printed_factor, "()")
                level = ATOM
            if not is_first:
                printed += self.between(factors[position - 1], factor, printed_factor)
            printed += printed_factor
        # The product is open if its last factor is.
        return printed, min(level, PRODUCT)

    # The methods from here on are the style, which a subclass overrides.

    def stands_alone(self, factor: Node) -> bool:
        """Tell whether a factor after the first needs no brackets, whatever its level."""
        return False

    def between(self, before: Node, after: Node, printed_after: str) -> str:
        """Return what stands between two factors: a sign before a number, nothing in `w'w`, and else a space."""
        if printed_after[0].isdigit():
            return " * "
        is_squared_norm = isinstance(after, tree.Name) and not after.indices and before == tree.Transpose(after)
        return "" if is_squared_norm else " "

    def bracketed(self, inside: str, pair: str) -> str:
        """Put the text between a pair of brackets, such as "()"."""
        opening, closing = pair[0], pair[1]
        return opening + inside + closing

    def number(self, value: Fraction) -> Piece:
        if digits := decimal(value):
            return digits, ATOM
        return str(value), PRODUCT

    def size(self, space: Space) -> str:
        return space.written

    def index(self, name: str) -> str:
        """Write an index. One that the engine made from `i` is `i2`, and one made from that is `i22`."""
        return typed(name) + "2" * depth_of_variant(name)

    def name(self, name: str, indices: tuple[str, ...]) -> str:
        """Write a name at its indices: `K_ij` if each index is one letter, and else as in `K_i_i2`."""
        if not indices:
            return name
        printed_indices = [self.index(index) for index in indices]
        separator = "" if all(len(index) == 1 for index in printed_indices) else "_"
        return f"{name}_{separator.join(printed_indices)}"

    def call(self, node: tree.Call) -> Piece:
        if node.function == tree.ENTRYWISE_PRODUCT:
            factors = " .* ".join(self.at_least(factor, POWER) for factor in node.arguments)
            return self.bracketed(factors, "()"), ATOM
        function = self.name(typed(node.function), node.indices)
        arguments = ", ".join(map(self.print, node.arguments))
        return f"{function}({arguments})", ATOM

    def quotient(self, numerator: Node, denominator: Node) -> Piece:
        return f"{self.at_least(numerator, PRODUCT)}/{self.at_least(denominator, POWER)}", PRODUCT

    def transpose(self, base: Node) -> str:
        return self.at_least(base, POWER) + "'"

    def power(self, base: Node, exponent: Fraction) -> str:
        printed_exponent = str(exponent) if exponent.denominator == 1 else f"({exponent})"
        return f"{self.at_least(base, ATOM)}^{printed_exponent}"

    def grid(self, rows: list[list[str]]) -> str:
        """Write a matrix of printed entries. A row of one entry needs no brackets."""
        printed_rows = [f"[{', '.join(row)}]" if len(row) > 1 else row[0] for row in rows]
        return f"[{', '.join(printed_rows)}]"

    def verbatim(self, written: str) -> str:
        return written

    def vector(self, entries: list[str]) -> str:
        return self.bracketed(", ".join(entries), "[]")

    def lagrangian(self, variable: str, is_marked: bool) -> str:
        """Write the Lagrangian's letter, or its derivative if a printed variable is given."""
        name = "L_tilde" if is_marked else "L"
        return f"d{name}/d{variable}" if variable else name

    def sum_sign(self, index: str) -> str:
        return "sum_" + self.index(index)

    def restricted_sum_sign(self, index: str, operator: Sense, other: str) -> str:
        restriction = self.index(index) + self.operator(operator) + self.index(other)
        return "sum_{" + restriction + "}"

    def operator(self, operator: Sense) -> str:
        """Write the operator of a relation, with the spaces around it."""
        return f" is {operator}" if operator in tree.PROPERTIES else f" {operator} "


def _level_of_size(space: Space) -> int:
    if len(space.terms) > 1 or any(symbol.less for symbol in space.factors):
        return SUM
    return ATOM if space.is_simple else PRODUCT


def _level_needed_by(factor: Node, is_first: bool, is_last: bool) -> int:
    """Return the least level at which a factor of a product needs no brackets."""
    if isinstance(factor, tree.Product):
        return POWER
    if is_last and isinstance(factor, tree.Sum | tree.RestrictedSum):
        return OPEN
    return PRODUCT if is_first else POWER


def text(node: Node) -> str:
    """Print a tree in the problem language."""
    return Printer().print(node)


def decimal(value: Fraction) -> str:
    """Write a number in decimal digits. Return "" if they would not end."""
    # Each place takes up one factor 2 of the denominator and one factor 5, so there are fewer places than bits.
    for places in range(value.denominator.bit_length()):
        if 10**places % value.denominator == 0:
            digits = str(value.numerator * 10**places // value.denominator).zfill(places + 1)
            return f"{digits[:-places]}.{digits[-places:]}" if places else digits
    return ""


def describe_shape(shape: Shape) -> str:
    """Describe a shape in words, for a message."""
    rows, cols = shape
    if rows == ONE and cols == ONE:
        return "a scalar"
    if cols == ONE:
        return f"a vector in {_real_vectors(rows)}"
    if rows == ONE:
        return f"a row, the transpose of a vector in {_real_vectors(cols)}"
    return f"a matrix in R^({rows.written} x {cols.written})"


def _real_vectors(size: Space) -> str:
    is_one_word = size.is_plain and size.written.isalnum()
    return f"R^{size.written}" if is_one_word else f"R^({size.written})"
