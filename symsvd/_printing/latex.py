"""Trees as LaTeX mathematics, in commands that pdflatex, GitHub and MathML converters all know."""

from __future__ import annotations

import copy
import re
from fractions import Fraction
from itertools import takewhile

from symsvd._checker.names import typed
from symsvd._checker.spaces import ONE, SizeSymbol, Space
from symsvd._model.functions import BUILTINS
from symsvd._model.functions.elementwise import Elementwise
from symsvd._model.functions.matrices import ROW
from symsvd._model.functions.roots import Root
from symsvd._model.scope import Scope
from symsvd._model.symbols import Role
from symsvd._syntax import tree
from symsvd._syntax.alphabet import ACCENTS, GREEK, LABEL, STAR
from symsvd._syntax.printer import ATOM, OPEN, PRODUCT, Piece, Printer, decimal
from symsvd._syntax.spelling import Spelling
from symsvd._syntax.tree import Call, Name, Node, Number, Sense

_NO_COMMAND = "omicron Alpha Beta Epsilon Zeta Eta Iota Kappa Mu Nu Omicron Rho Tau Chi"
_GREEK = {name: "\\" + name for name in GREEK.values() if name not in _NO_COMMAND.split()} | {
    "phi": r"\varphi",
    "ell": r"\ell",
}
_MARK = re.compile("|".join([*ACCENTS.values(), STAR, LABEL + "(?:[0-9]+|[A-Za-z])"]))
_IN_TEXT = {"_": r"\_", "#": r"\#", "^": "**"}
_OPERATORS = {
    Sense.UNEQUAL: r" \neq ",
    Sense.AT_LEAST: r" \geq ",
    Sense.AT_MOST: r" \leq ",
    **{sense: f"\\text{{ is {sense}}}" for sense in tree.PROPERTIES},
}


class TexPrinter(Printer):
    """The scope has the author's spelling, and tells which names are scalars."""

    def __init__(self, scope: Scope | None = None) -> None:
        self._tall: tuple[str, ...] = (r"\sum",)
        self._symbols, self._functions = (scope.symbols, scope.functions) if scope else ({}, {})
        self._ranges, self._spelling = (scope.indices, scope.spelling) if scope else ({}, Spelling())
        self._with_limits = {self._ranges[index] for index in self._spelling.limits if index in self._ranges}

    def unspelled(self) -> TexPrinter:
        """For programs, which get one spelling however the file was typed."""
        other = copy.copy(self)
        other._spelling, other._with_limits = Spelling(), set()
        return other

    def displayed(self) -> TexPrinter:
        """For a line of its own, where fractions are tall."""
        other = copy.copy(self)
        other._tall = (r"\sum", r"\frac")
        return other

    def stands_alone(self, factor: Node) -> bool:
        return isinstance(factor, tree.Quotient) and self._is_small(factor.numerator)

    def between(self, before: Node, after: Node, printed: str) -> str:
        starts_with_number = printed[0].isdigit() or (printed.startswith(r"\frac") and isinstance(before, Number))
        return r" \cdot " if starts_with_number else r" \, " if printed.startswith(r"\mathrm") else " "

    def bracketed(self, inside: str, pair: str) -> str:
        # Fixed sizes, unlike \left and \right, let a line break inside.
        big = (
            "Big" if any(own in inside for own in self._tall) else "big" if r"\frac" in inside or "(" in inside else ""
        )
        return f"\\{big}l{pair[0]}{inside}\\{big}r{pair[1]}" if big else pair[0] + inside + pair[1]

    def number(self, value: Fraction) -> Piece:
        return decimal(value) or f"\\frac{{{value.numerator}}}{{{value.denominator}}}", ATOM

    def size(self, space: Space) -> str:
        return space.spelled(self._size_symbol, " + ", " ")

    def _size_symbol(self, symbol: SizeSymbol) -> str:
        name = _PLAIN.name(symbol.name, (symbol.member.name,) if symbol.member else ())
        return f"{name} - {symbol.less}" if symbol.less else name

    def index(self, name: str) -> str:
        return _PLAIN.name(super().index(name), ())

    def name(self, name: str, indices: tuple[str, ...]) -> str:
        stem, *subscripts = name.split("_")
        marks = list(takewhile(_MARK.fullmatch, subscripts)) if len(stem) == 1 or stem in _GREEK else []
        subscripts = subscripts[len(marks) :]
        if subscripts and all(len(part) > 2 and part not in _GREEK for part in (stem, *subscripts)):
            stem, subscripts = name.replace("_", r"\_"), []
        numbered = re.fullmatch(r"([A-Za-z]+)([0-9]+)", stem)
        if numbered and not subscripts and "_".join(numbered.groups()) not in self._symbols:
            stem, subscripts = numbered[1], [numbered[2]]
        written = [_word(Printer.index(self, i)) for i in indices]
        is_short = all(len(i) == 1 for i in written)
        below = [*map(_word, subscripts), *(["".join(written)] if is_short and written else written)]
        letter = self._spelling.commands.get(stem, _word(stem)) if stem in _GREEK else _word(stem)
        if (len(stem) == 1 or stem in _GREEK) and (
            font := self._spelling.font(stem, bool(below), self._is_scalar(name, indices))
        ):
            letter = f"{font}{{{letter}}}"
        return self._marked(letter, marks, f"_{{{','.join(below)}}}" if below else "")

    def _is_scalar(self, name: str, indices: tuple[str, ...]) -> bool | None:
        if (symbol := self._symbols.get(name)) is None:
            return None
        return symbol.value is not None and (
            len(indices) - len(symbol.members) == 2 or self._is_small(Name(name, indices))
        )

    def _marked(self, letter: str, marks: list[str], subscript: str) -> str:
        """Braces keep a label apart from a power or a transpose that follows."""
        labels = ""
        for mark in marks:
            if mark in ACCENTS.values():
                letter = self._spelling.commands.get(mark, "\\" + mark) + f"{{{letter}}}"
            else:
                labels += "*" if mark == STAR else f"({mark.removeprefix(LABEL)})"
        return f"{{{letter}{subscript}^{{{labels}}}}}" if labels else letter + subscript

    def call(self, node: Call) -> Piece:
        if node.function in BUILTINS and (own := BUILTINS[node.function].latex(self, node.arguments)):
            return own
        arguments = ", ".join(map(self.print, node.arguments))
        # A kernel's matrix may be bold where its function is not.
        is_a_matrix_too = node.function in self._symbols and node.function in self._functions
        is_a_model = node.function in self._functions and self._functions[node.function].role is Role.MODEL
        printer = _PLAIN if is_a_matrix_too or is_a_model or node.function in BUILTINS else self
        return printer.name(typed(node.function), node.indices) + self.bracketed(arguments, "()"), ATOM

    def _is_small(self, node: Node) -> bool:
        """Whether it is a scalar that reads well above a fraction line."""
        if isinstance(node, Name):
            symbol = self._symbols.get(node.name)
            if symbol is None or symbol.value is None:
                return False
            return symbol.value.is_scalar or bool(
                node.indices[len(symbol.members) :] and (symbol.value.cols == ONE or symbol.indices[1:])
            )
        if isinstance(node, tree.Product | tree.Power | tree.Add) or (
            isinstance(node, Call) and isinstance(BUILTINS.get(node.function), Root | Elementwise)
        ):
            return len(tree.children(node)) <= 3 and all(map(self._is_small, tree.children(node)))
        return isinstance(node, Number | tree.Size)

    def quotient(self, numerator: Node, denominator: Node) -> Piece:
        if self._is_small(numerator):
            return f"\\frac{{{self.print(numerator)}}}{{{self.print(denominator)}}}", PRODUCT
        factors = list(numerator.factors if isinstance(numerator, tree.Product) else [numerator])
        count = next(n for n, factor in enumerate([*factors[:-1], tree.Node()]) if not self._is_small(factor))
        fraction = tree.Quotient(tree.times(*factors[:count]), denominator)
        printed, level = self.piece(tree.Product((fraction, *factors[count:])))
        return printed, max(level, OPEN)

    def transpose(self, base: Node) -> str:
        if isinstance(base, Call) and base.function == ROW.name:
            return ROW.slice(self, base.arguments)
        return self.at_least(base, ATOM) + r"^{\top}"

    def power(self, base: Node, exponent: Fraction) -> str:
        return f"{self.at_least(base, ATOM)}^{{{exponent}}}"

    def grid(self, rows: list[list[str]]) -> str:
        gap = r" \\[3pt] " if any(r"\frac" in entry for row in rows for entry in row) else r" \\ "
        return r"\begin{bmatrix} " + gap.join(" & ".join(row) for row in rows) + r" \end{bmatrix}"

    def verbatim(self, written: str) -> str:
        return r"\text{" + re.sub(r"[_#^]", lambda found: _IN_TEXT[found[0]], written) + "}"

    def vector(self, items: list[str]) -> str:
        return self.grid([[item] for item in items])

    def lagrangian(self, variable: str, is_marked: bool) -> str:
        name = r"\tilde{\mathcal{L}}" if is_marked else r"\mathcal{L}"
        return f"\\frac{{\\partial {name}}}{{\\partial {variable}}}" if variable else name

    def sum_sign(self, index: str) -> str:
        space = self._ranges.get(typed(index))
        if space in self._with_limits and space and not space.members:
            return f"\\sum_{{{self.index(index)}=1}}^{{{self.size(space)}}}"
        return f"\\sum_{{{self.index(index)}}}"

    def restricted_sum_sign(self, index: str, operator: Sense, other: str) -> str:
        return "\\" + super().restricted_sum_sign(index, operator, other)

    def operator(self, operator: Sense) -> str:
        return _OPERATORS.get(operator, f" {operator} ")


def _word(word: str) -> str:
    return _GREEK.get(word) or (word if len(word) == 1 or word.isdigit() else f"\\mathrm{{{word}}}")


_PLAIN = TexPrinter()
