"""The one expression printer. It decides where brackets go; a style decides how each piece is written."""

from __future__ import annotations

from fractions import Fraction

from symsvd._checker.names import depth_of_variant, typed
from symsvd._checker.spaces import ONE, Shape, Space
from symsvd._syntax import tree
from symsvd._syntax.tree import NEW_INDEX, Node, Sense

# How tightly a printed piece holds together. OPEN is a product that ends in a sum, which would take in
# whatever followed it.
SUM, OPEN, PRODUCT, POWER, ATOM = range(5)
Piece = tuple[str, int]


class Printer:
    """Prints in the plain spelling of the problem language."""

    def print(self, node: Node) -> str:
        return self.piece(node)[0]

    def piece(self, node: Node) -> Piece:
        match node:
            case tree.Number(value):
                return self.number(value)
            case tree.Size(space):
                if len(space.terms) > 1 or any(symbol.less for symbol in space.factors):
                    return self.size(space), SUM
                return self.size(space), ATOM if space.is_simple else PRODUCT
            case tree.Index(name):
                return self.index(name), ATOM
            case tree.Name(name, indices):
                return self.name(typed(name), tuple(i for i in indices if i != NEW_INDEX)), ATOM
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
            case tree.Vector(items):
                return self.vector(list(map(self.print, items))), ATOM
            case tree.Component(base, position, column):
                return f"{self.at_least(base, ATOM)}[{position}{f',{column}' if column else ''}]", ATOM
            case tree.ZeroBlock():
                return "0", ATOM
            case tree.Verbatim(written):
                return self.verbatim(written), SUM
            case tree.Grid(rows):
                return self.grid([[self.print(entry) for entry in row] for row in rows]), ATOM
            case tree.Lagrangian(variable, is_marked):
                return self.lagrangian(self.print(variable) if variable else "", is_marked), PRODUCT
        assert isinstance(node, tree.Relation)
        if node.operator in tree.PROPERTIES:
            return self.print(node.left) + self.operator(node.operator), SUM
        return self.print(node.left) + self.operator(node.operator) + self.print(node.right), SUM

    def at_least(self, node: Node, level: int) -> str:
        printed, own = self.piece(node)
        return printed if own >= level else self.bracketed(printed, "()")

    def signed_terms(self, node: Node) -> list[str]:
        """The terms of a sum, each but the first with its sign in front."""
        if not isinstance(node, tree.Add):
            return [self.print(node)]
        first, *rest = [("+ " if sign > 0 else "- ") + self.at_least(term, OPEN) for sign, term in node.terms]
        return [first.removeprefix("+ ").replace("- ", "-", first[0] == "-"), *rest]

    def _product(self, factors: tuple[Node, ...]) -> Piece:
        printed, level = "", PRODUCT
        for at, factor in enumerate(factors):
            own, level = self.piece(factor)
            is_last = at == len(factors) - 1
            if isinstance(factor, tree.Product):
                needed = POWER
            else:
                needed = (
                    OPEN if is_last and isinstance(factor, tree.Sum | tree.RestrictedSum) else POWER if at else PRODUCT
                )
            if level < needed and not (at and self.stands_alone(factor)):
                own, level = self.bracketed(own, "()"), ATOM
            printed += self.between(factors[at - 1], factor, own) + own if at else own
        return printed, min(level, PRODUCT)

    # What follows is the style.

    def stands_alone(self, factor: Node) -> bool:
        """Whether a factor needs no brackets although it is no atom."""
        return False

    def between(self, before: Node, after: Node, printed: str) -> str:
        if printed[0].isdigit():
            return " * "
        return "" if before == tree.Transpose(after) and isinstance(after, tree.Name) and not after.indices else " "

    def bracketed(self, inside: str, pair: str) -> str:
        return pair[0] + inside + pair[1]

    def number(self, value: Fraction) -> Piece:
        return (decimal(value), ATOM) if decimal(value) else (str(value), PRODUCT)

    def size(self, space: Space) -> str:
        return space.written

    def index(self, name: str) -> str:
        return typed(name) + "2" * depth_of_variant(name)

    def name(self, name: str, indices: tuple[str, ...]) -> str:
        written = [self.index(i) for i in indices]
        glue = "" if all(len(i) == 1 for i in written) else "_"
        return f"{name}_{glue.join(written)}" if indices else name

    def call(self, node: tree.Call) -> Piece:
        if node.function == tree.ENTRYWISE_PRODUCT:
            return self.bracketed(" .* ".join(self.at_least(own, POWER) for own in node.arguments), "()"), ATOM
        return f"{self.name(typed(node.function), node.indices)}({', '.join(map(self.print, node.arguments))})", ATOM

    def quotient(self, numerator: Node, denominator: Node) -> Piece:
        return f"{self.at_least(numerator, PRODUCT)}/{self.at_least(denominator, POWER)}", PRODUCT

    def transpose(self, base: Node) -> str:
        return self.at_least(base, POWER) + "'"

    def power(self, base: Node, exponent: Fraction) -> str:
        written = str(exponent) if exponent.denominator == 1 else f"({exponent})"
        return f"{self.at_least(base, ATOM)}^{written}"

    def grid(self, rows: list[list[str]]) -> str:
        lines = [f"[{', '.join(row)}]" if row[1:] else row[0] for row in rows]
        return f"[{', '.join(lines)}]"

    def verbatim(self, written: str) -> str:
        return written

    def vector(self, items: list[str]) -> str:
        return self.bracketed(", ".join(items), "[]")

    def lagrangian(self, variable: str, is_marked: bool) -> str:
        name = "L_tilde" if is_marked else "L"
        return f"d{name}/d{variable}" if variable else name

    def sum_sign(self, index: str) -> str:
        return "sum_" + self.index(index)

    def restricted_sum_sign(self, index: str, operator: Sense, other: str) -> str:
        return f"sum_{{{self.index(index)}{self.operator(operator)}{self.index(other)}}}"

    def operator(self, operator: Sense) -> str:
        return f" is {operator}" if operator in tree.PROPERTIES else f" {operator} "


def decimal(value: Fraction) -> str:
    """The number in decimal digits, or nothing if they would not end."""
    places = next((n for n in range(value.denominator.bit_length()) if 10**n % value.denominator == 0), None)
    if places is None:
        return ""
    digits = str(value.numerator * 10**places // value.denominator).zfill(places + 1)
    return f"{digits[:-places]}.{digits[-places:]}" if places else digits


def described(shape: Shape) -> str:
    """The shape in words, for a message."""
    rows, cols = shape
    if ONE not in shape:
        return f"a matrix in R^({rows.written} x {cols.written})"
    if rows == cols:
        return "a scalar"
    space = rows if cols == ONE else cols
    reals = f"R^{space}" if space.is_plain and space.written.isalnum() else f"R^({space.written})"
    return f"a vector in {reals}" if cols == ONE else f"a row, the transpose of a vector in {reals}"


def text(node: Node) -> str:
    return Printer().print(node)
