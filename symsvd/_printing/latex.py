"""Prints trees as LaTeX mathematics, in commands that pdflatex, GitHub and MathML converters all know."""

from __future__ import annotations

import copy
import re
from fractions import Fraction
from itertools import takewhile
from typing import NamedTuple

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

# These look like Latin letters, so LaTeX has no command for them.
_GREEK_WITHOUT_COMMAND = "omicron Alpha Beta Epsilon Zeta Eta Iota Kappa Mu Nu Omicron Rho Tau Chi"
# The command for each letter that a name spells out.
_LETTER_COMMANDS = {
    **{name: "\\" + name for name in GREEK.values() if name not in _GREEK_WITHOUT_COMMAND.split()},
    "phi": r"\varphi",
    "ell": r"\ell",
}
# A part of a name that stands for an accent or a label, as in w_hat, w_star and w_sup1.
_MARK = re.compile("|".join([*ACCENTS.values(), STAR, LABEL + "(?:[0-9]+|[A-Za-z])"]))
_NUMBERED_STEM = re.compile(r"([A-Za-z]+)([0-9]+)")
# A name whose parts all have this many letters or more is a phrase, such as max_norm, and has no subscripts.
_SHORTEST_WORD = 3
# The most terms or factors in a sum or a product that is still written above a fraction line.
_MOST_PARTS_IN_NUMERATOR = 3
_TEXT_ESCAPES = str.maketrans({"_": r"\_", "#": r"\#", "^": "**"})
_OPERATORS = {
    Sense.UNEQUAL: r" \neq ",
    Sense.AT_LEAST: r" \geq ",
    Sense.AT_MOST: r" \leq ",
    **{sense: f"\\text{{ is {sense}}}" for sense in tree.PROPERTIES},
}


class _NameParts(NamedTuple):
    """A name as it is typeset: `w_hat_old` has the stem w, the mark hat and the subscript old."""

    stem: str
    marks: list[str]
    subscripts: list[str]


class TexPrinter(Printer):
    """Prints trees as LaTeX. The scope, if any, has the author's spelling, and tells which names are scalars."""

    def __init__(self, scope: Scope | None = None) -> None:
        self._symbols = scope.symbols if scope else {}
        self._functions = scope.functions if scope else {}
        self._ranges = scope.indices if scope else {}
        self._spelling = scope.spelling if scope else Spelling()
        # A sum shows its limits if the author's sums over the same range do.
        self._ranges_with_limits = {self._ranges[index] for index in self._spelling.limits if index in self._ranges}
        # The commands that need the largest brackets around them.
        self._tall_commands: tuple[str, ...] = (r"\sum",)

    def unspelled(self) -> TexPrinter:
        """Return a copy that ignores the author's spelling. Programs get one spelling, however the file was typed."""
        printer = copy.copy(self)
        printer._spelling = Spelling()
        printer._ranges_with_limits = set()
        return printer

    def displayed(self) -> TexPrinter:
        """Return a copy for displayed formulas, in which fractions are tall."""
        printer = copy.copy(self)
        printer._tall_commands = (r"\sum", r"\frac")
        return printer

    # Names

    def name(self, name: str, indices: tuple[str, ...]) -> str:
        """Typeset a name in its font, with its accents and labels, and with its subscripts and indices below."""
        stem, marks, subscripts = self._split_name(name)
        below = [*map(_typeset_word, subscripts), *self._indices_below(indices)]
        letter = _typeset_word(stem)
        if stem in _LETTER_COMMANDS:
            letter = self._spelling.commands.get(stem, letter)
        if _is_one_letter(stem):
            font = self._spelling.font(stem, has_subscript=bool(below), is_scalar=self._is_scalar(name, indices))
            letter = f"{font}{{{letter}}}" if font else letter
        subscript = "_{" + ",".join(below) + "}" if below else ""
        return self._with_marks(letter, marks, subscript)

    def _split_name(self, name: str) -> _NameParts:
        stem, *suffixes = name.split("_")
        marks = list(takewhile(_MARK.fullmatch, suffixes)) if _is_one_letter(stem) else []
        subscripts = suffixes[len(marks) :]
        if subscripts and all(map(_is_word, (stem, *subscripts))):
            return _NameParts(name.replace("_", r"\_"), marks, [])
        numbered = _NUMBERED_STEM.fullmatch(stem)
        if numbered and not subscripts:
            letters, digits = numbered.groups()
            # w1 is typeset as w_1, unless that is another name.
            if f"{letters}_{digits}" not in self._symbols:
                return _NameParts(letters, marks, [digits])
        return _NameParts(stem, marks, subscripts)

    def _indices_below(self, indices: tuple[str, ...]) -> list[str]:
        """Typeset the indices of a name. If each is one character they make one subscript, with no commas."""
        typeset = [_typeset_word(Printer.index(self, index)) for index in indices]
        if typeset and all(len(index) == 1 for index in typeset):
            return ["".join(typeset)]
        return typeset

    def _is_scalar(self, name: str, indices: tuple[str, ...]) -> bool | None:
        """Tell whether a name is a scalar at these indices. Return None for a name that the scope lacks."""
        symbol = self._symbols.get(name)
        if symbol is None:
            return None
        if symbol.value is None:
            return False
        has_row_and_column = len(indices) - len(symbol.members) == 2
        return has_row_and_column or self._is_scalar_name(Name(name, indices))

    def _with_marks(self, letter: str, marks: list[str], subscript: str) -> str:
        """Put accents over a letter, and labels above its subscript."""
        labels = ""
        for mark in marks:
            if mark in ACCENTS.values():
                accent = self._spelling.commands.get(mark, "\\" + mark)
                letter = f"{accent}{{{letter}}}"
            elif mark == STAR:
                labels += "*"
            else:
                labels += f"({mark.removeprefix(LABEL)})"
        if not labels:
            return letter + subscript
        # The outer braces keep the labels apart from a power or a transpose that follows.
        return "{" + letter + subscript + "^{" + labels + "}}"

    def index(self, name: str) -> str:
        return _UNSCOPED.name(super().index(name), ())

    def size(self, space: Space) -> str:
        return space.spelled(_typeset_size_symbol, " + ", " ")

    def call(self, node: Call) -> Piece:
        builtin = BUILTINS.get(node.function)
        if builtin and (special_form := builtin.latex(self, node.arguments)):
            return special_form
        arguments = ", ".join(map(self.print, node.arguments))
        name_printer = _UNSCOPED if builtin or self._is_never_in_a_font(node.function) else self
        return name_printer.name(typed(node.function), node.indices) + self.bracketed(arguments, "()"), ATOM

    def _is_never_in_a_font(self, function: str) -> bool:
        """Tell whether a declared function is a model, or a kernel, whose matrix may be bold where it is not."""
        if function not in self._functions:
            return False
        is_a_matrix_too = function in self._symbols
        return is_a_matrix_too or self._functions[function].role is Role.MODEL

    # Fractions

    def number(self, value: Fraction) -> Piece:
        return decimal(value) or _fraction(str(value.numerator), str(value.denominator)), ATOM

    def quotient(self, numerator: Node, denominator: Node) -> Piece:
        """Write a fraction. Only short scalars stand above its line, and the other factors follow it."""
        if self._fits_in_numerator(numerator):
            return _fraction(self.print(numerator), self.print(denominator)), PRODUCT
        factors = tree.factors_of(numerator)
        above = list(takewhile(self._fits_in_numerator, factors[:-1]))
        following = factors[len(above) :]
        fraction = tree.Quotient(tree.times(*above), denominator)
        printed, level = self.piece(tree.Product((fraction, *following)))
        return printed, max(level, OPEN)

    def _fits_in_numerator(self, node: Node) -> bool:
        """Tell whether the node is a scalar that is short enough to read well above a fraction line."""
        if isinstance(node, Name):
            return self._is_scalar_name(node)
        is_scalar_function = isinstance(node, Call) and isinstance(BUILTINS.get(node.function), Root | Elementwise)
        if is_scalar_function or isinstance(node, tree.Product | tree.Power | tree.Add):
            parts = tree.children(node)
            return len(parts) <= _MOST_PARTS_IN_NUMERATOR and all(map(self._fits_in_numerator, parts))
        return isinstance(node, Number | tree.Size)

    def _is_scalar_name(self, node: Name) -> bool:
        """Tell whether a name is a scalar, or an entry of a vector or of a table that is declared with two indices."""
        symbol = self._symbols.get(node.name)
        if symbol is None or symbol.value is None:
            return False
        picks_entry = len(node.indices) > len(symbol.members)
        has_scalar_entries = symbol.value.cols == ONE or len(symbol.indices) > 1
        return symbol.value.is_scalar or (picks_entry and has_scalar_entries)

    # Products and brackets

    def stands_alone(self, factor: Node) -> bool:
        """Tell whether the factor is typeset as one whole fraction, which needs no brackets in a product."""
        return isinstance(factor, tree.Quotient) and self._fits_in_numerator(factor.numerator)

    def between(self, before: Node, after: Node, printed_after: str) -> str:
        """Return what stands between two factors: a dot before a number, and a thin space before an upright word."""
        looks_like_mixed_number = isinstance(before, Number) and printed_after.startswith(r"\frac")
        if printed_after[0].isdigit() or looks_like_mixed_number:
            return r" \cdot "
        return r" \, " if printed_after.startswith(r"\mathrm") else " "

    def bracketed(self, inside: str, pair: str) -> str:
        r"""Put the text in brackets that are large enough. Unlike \left and \right, fixed sizes let a line break."""
        opening, closing = pair[0], pair[1]
        if any(command in inside for command in self._tall_commands):
            return rf"\Bigl{opening}{inside}\Bigr{closing}"
        if r"\frac" in inside or "(" in inside:
            return rf"\bigl{opening}{inside}\bigr{closing}"
        return opening + inside + closing

    # The other nodes

    def transpose(self, base: Node) -> str:
        # row(A, i) is a column, so its transpose is the slice A_{i,:}.
        if isinstance(base, Call) and base.function == ROW.name:
            return ROW.slice(self, base.arguments)
        return self.at_least(base, ATOM) + r"^{\top}"

    def power(self, base: Node, exponent: Fraction) -> str:
        return f"{self.at_least(base, ATOM)}^{{{exponent}}}"

    def grid(self, rows: list[list[str]]) -> str:
        lines = [" & ".join(row) for row in rows]
        has_fractions = any(r"\frac" in line for line in lines)
        line_end = r" \\[3pt] " if has_fractions else r" \\ "
        return r"\begin{bmatrix} " + line_end.join(lines) + r" \end{bmatrix}"

    def verbatim(self, written: str) -> str:
        return r"\text{" + written.translate(_TEXT_ESCAPES) + "}"

    def vector(self, entries: list[str]) -> str:
        return self.grid([[entry] for entry in entries])

    def lagrangian(self, variable: str, is_marked: bool) -> str:
        """Typeset the Lagrangian's symbol, with a tilde if `is_marked`, or its derivative in a given variable."""
        name = r"\tilde{\mathcal{L}}" if is_marked else r"\mathcal{L}"
        return _fraction(rf"\partial {name}", rf"\partial {variable}") if variable else name

    def sum_sign(self, index: str) -> str:
        """Typeset a sum sign with its index, and with limits if the author's sums over that range have them."""
        last = self._ranges.get(typed(index))
        if last and last in self._ranges_with_limits and not last.members:
            return r"\sum_{" + self.index(index) + "=1}^{" + self.size(last) + "}"
        return r"\sum_{" + self.index(index) + "}"

    def restricted_sum_sign(self, index: str, operator: Sense, other: str) -> str:
        return "\\" + super().restricted_sum_sign(index, operator, other)

    def operator(self, operator: Sense) -> str:
        return _OPERATORS.get(operator, f" {operator} ")


def _is_one_letter(part: str) -> bool:
    return len(part) == 1 or part in _LETTER_COMMANDS


def _is_word(part: str) -> bool:
    return len(part) >= _SHORTEST_WORD and part not in _LETTER_COMMANDS


def _typeset_word(word: str) -> str:
    """Typeset one part of a name. A word of several letters is upright, so that it does not look like a product."""
    if word in _LETTER_COMMANDS:
        return _LETTER_COMMANDS[word]
    return word if len(word) == 1 or word.isdigit() else r"\mathrm{" + word + "}"


def _typeset_size_symbol(symbol: SizeSymbol) -> str:
    indices = (symbol.member.name,) if symbol.member else ()
    name = _UNSCOPED.name(symbol.name, indices)
    return f"{name} - {symbol.less}" if symbol.less else name


def _fraction(numerator: str, denominator: str) -> str:
    return r"\frac{" + numerator + "}{" + denominator + "}"


# Typesets the names that never take the author's fonts, such as indices and sizes.
_UNSCOPED = TexPrinter()
