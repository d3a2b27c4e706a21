"""A solver's steps as a short Python function, which `algorithm_latex.py` typesets.

On the page `*` and `@` look alike, so `*` always has a scalar on its left. Only names are transposed.
"""

from __future__ import annotations

import re
from collections.abc import Sequence

import sympy

from symsvd._checker.algebra import Poly
from symsvd._checker.spaces import Space, name_in
from symsvd._codegen.recipe.order import solution_order
from symsvd._codegen.recipe.recipe import Recipe
from symsvd._codegen.solver.printer import CodePrinter
from symsvd._documents.document import Algorithm, Inline, Typeset
from symsvd._documents.typesetting.algorithm_latex import typeset_function
from symsvd._documents.typesetting.line_breaking import INDENT, room_in, width
from symsvd._documents.writing import Writing
from symsvd._model import polynomials as polys
from symsvd._model.abbreviations import Use
from symsvd._model.functions import BUILTINS, function_of
from symsvd._model.functions.base import Expr
from symsvd._model.functions.inverses import INV, PINV
from symsvd._model.functions.matrices import EYE, ONES, ZEROS
from symsvd._model.functions.products import DIAG
from symsvd._model.functions.roots import SQRT
from symsvd._model.symbols import UNKNOWN_ROLES, Role
from symsvd._printing.latex import TexPrinter
from symsvd._record import Blocks, DualKind, LinearBlocks, NoDual, PencilBlocks, Stationarity
from symsvd._syntax.tree import Call, Name, Node

_K = Name("k")
_MEANINGS: dict[str, list[Inline]] = {
    "solve": [
        Name("solve"),
        " takes the matrix and the right side of a linear system, and gives its solution in blocks",
    ],
    "triplet": [Name("triplet"), " gives the ", _K, "-th largest singular value of a matrix, with its two vectors"],
    "eigenpair": [
        *(Name("eigenpair"), " gives the ", _K, "-th largest eigenvalue of a matrix, or of a pair of them, "),
        "with the blocks of its eigenvector",
    ],
    "lowpair": [
        *(Name("lowpair"), " gives the ", _K, "-th smallest eigenvalue of a matrix, or of a pair of them, "),
        "with the blocks of its eigenvector",
    ],
}


class NoFunction(Exception):
    pass


def needs_features(writing: Writing, stationarity: Stationarity, value: Poly) -> bool:
    """Whether a value takes more than a solver that starts from the kernels has."""
    scope = writing.scope
    if isinstance(stationarity.dual, NoDual) or not writing.folding.used_as(Use.KERNEL):
        return False
    hidden = {x for own in writing.folding.used_as(Use.KERNEL) for x in own.value.letters()}
    weights = {x for x, own in stationarity.reduction.way_back.items() if polys.holds(own.right, hidden)}
    return polys.holds(writing.folding.with_kernels(value), {*hidden, *weights, *scope.letters(Role.FEATURE)})


def as_a_function(writing: Writing, stationarity: Stationarity, recipe: Recipe) -> tuple[Algorithm, list[Inline]]:
    """The box, and what its routine means."""
    box, printer = _Box(writing, stationarity, recipe), TexPrinter(writing.scope)
    source, names = box.source(is_whole=False), {name: printer.print(node) for name, node in box.typeset_as.items()}
    lines = typeset_function(source, names)
    matrices = re.findall(r"\\begin\{bmatrix\}.*?\\end\{bmatrix\}", " ".join(lines))
    if any(width(own) > room_in(writing.options.text_width) - 2 * INDENT for own in matrices):
        raise NoFunction
    meaning = [box.counter if own == _K else own for own in _MEANINGS[box.routine]]
    return Algorithm([[Typeset(line)] for line in lines], box.source(is_whole=True)), meaning


class _Box(CodePrinter):
    """The dialect of Python that can be typeset. Each value is given its line when it is first printed."""

    def __init__(self, writing: Writing, stationarity: Stationarity, recipe: Recipe) -> None:
        super().__init__()
        if recipe.shown is None or recipe.scope.families or stationarity.basis:
            raise NoFunction
        self._writing, self._scope = writing, writing.scope
        self._lines, self._inputs = list[str](), dict[str, None]()
        # Lines that only give Python a name for what a paper writes as I or diag(y).
        self._obvious: set[str] = set()
        abbreviations = (own for own in writing.folding.abbreviations if own.use not in (Use.EIGENVALUE, Use.KERNEL))
        self._known = {own.letter.name: own.value for own in abbreviations}
        self._known |= {x.name: value for x, value in writing.definitions.values.items()}
        self.typeset_as: dict[str, Node] = {}
        # Which solution of an eigenproblem is wanted.
        self.counter = _K if _K.name not in self._scope.symbols else Name(self._free_name("mnq"))
        wanted = {x.name for x in self._scope.letters(*UNKNOWN_ROLES)}
        self.routine, results = "solve", [x.name for x in recipe.shown.unknowns]
        if isinstance(recipe.shown, LinearBlocks):
            self._linear_system(recipe.shown)
        elif spectral := writing.folding.spectral:
            self._eigenproblem(recipe.shown, spectral.letter.name, stationarity.dual.kind)
            results.insert(0, spectral.letter.name)
        for name, value in recipe.way_back.items():
            if name in wanted and not needs_features(writing, stationarity, value):
                self._assign(name, self._code(writing.folded(value)))
                results.append(name)
        self._lines.append("return " + ", ".join(map(self._shown, dict.fromkeys(results))))

    def source(self, is_whole: bool) -> str:
        """A paper leaves out the sizes, and the lines that go without saying."""
        kernels = [own.letter.name for own in self._writing.folding.used_as(Use.KERNEL)]
        sizes = [symbol.key for size in self._scope.sizes for symbol in size.factors]
        order = list(map(self.name, (*kernels, *self._scope.symbols, *sizes)))
        inputs = sorted(self._inputs, key=lambda name: order.index(name) if name in order else len(order))
        shown = [name for name in inputs if is_whole or name not in map(self.name, sizes)]
        lines = (line for line in self._lines if is_whole or line not in self._obvious)
        return f"def solver({', '.join(shown)}):\n" + "".join(f"    {line}\n" for line in lines)

    def _shown(self, key: str, node: Node | None = None) -> str:
        if self.name(key) in (*_MEANINGS, *BUILTINS, "solver", "array", "transpose"):
            raise NoFunction
        self.typeset_as.setdefault(self.name(key), node or Name(key))
        return self.name(key)

    def _input(self, key: str) -> str:
        if self.name(key) not in self.typeset_as:
            self._inputs[self.name(key)] = None
        return self._shown(key)

    def _assign(self, key: str, code: str, node: Node | None = None) -> str:
        """With a node, the value is typeset as that, and has no line."""
        if self.name(key) not in self.typeset_as:
            self._lines.append(f"{self._shown(key, node)} = {code}")
            self._obvious.update(self._lines[-1:] if node else ())
        return self.name(key)

    def _free_name(self, choices: str) -> str:
        free = (own for own in choices if not self._scope.what_is(own) and self.name(own) not in self.typeset_as)
        return next(free, None) or self._scope.unused_name(choices[0])

    def _code(self, poly: Poly) -> str:
        return self.code(self.expression(poly))

    def _linear_system(self, system: LinearBlocks) -> None:
        if any(x.transposed for x in system.unknowns):
            raise NoFunction
        a, r = self._matrix("AMS", system.blocks), self._matrix("rtu", tuple((entry,) for entry in system.right))
        self._lines.append(f"{', '.join(self._shown(x.name) for x in system.unknowns)} = solve({a}, {r})")

    def _eigenproblem(self, pencil: PencilBlocks, eigenvalue: str, kind: DualKind) -> None:
        order = solution_order(self._writing.record)
        if order.gain is not None:
            raise NoFunction
        is_largest_first = order.direction > 0
        if is_largest_first and kind is DualKind.SVD and pencil.is_standard and pencil.a[0][1] == pencil.a[1][0].T:
            self.routine, arguments = "triplet", [self._code(self._writing.folded(pencil.a[0][1]))]
        else:
            self.routine = "eigenpair" if is_largest_first else "lowpair"
            arguments = [self._matrix("AMS", pencil.a)]
            arguments += [] if pencil.is_standard else [self._matrix("BDT", pencil.b)]
        k = self._input(self.counter.name)
        targets = ", ".join(map(self._shown, (eigenvalue, *(x.name for x in pencil.unknowns))))
        self._lines.append(f"{targets} = {self.routine}({', '.join(arguments)}, {k})")

    def _matrix(self, choices: str, blocks: Blocks) -> str:
        cells = [[self._code(self._writing.folded(own)) for own in row] for row in blocks]
        if len(blocks) == 1:
            return cells[0][0]
        rows = ", ".join(f"[{', '.join(row)}]" for row in cells)
        return self._assign(self._free_name(choices), f"array([{rows}])")

    def term(self, front: list[str], closed: list[str], matrix: list[str]) -> str:
        if closed and matrix:
            raise NoFunction
        return super().term(front, closed, matrix)

    def transposed(self, code: str) -> str:
        return f"transpose({code})"

    def chain(self, factors: list[Expr]) -> str:
        """diag(y) 1 is y."""
        if factors[1:] and (key := self._vector(factors[-2], factors[-1])):
            return " @ ".join([*map(self.factor, factors[:-2]), self._input(key)])
        if factors[1:] and factors[0].is_Transpose and (key := self._vector(factors[1], factors[0].arg)):
            return " @ ".join([self.transposed(self._input(key)), *map(self.factor, factors[2:])])
        return super().chain(factors)

    def _vector(self, diagonal: Expr, ones: Expr) -> str | None:
        x = self.letters.get(diagonal.name) if isinstance(diagonal, sympy.MatrixSymbol) else None
        symbol = self._scope.by_letter.get(x) if x and isinstance(ones, sympy.OneMatrix) else None
        return symbol.name if symbol and symbol.is_per_point else None

    def closed(self, factors: list[Expr]) -> str:
        return self.chain(factors) if factors[0].shape[0] == 1 else super().closed(factors)

    def constant(self, function: str, sizes: Sequence[Expr]) -> str:
        if function == ZEROS.name:
            return "0"
        if not sizes[0].is_Atom:
            raise NoFunction
        constant, size = ONES if function == ONES.name else EYE, self.code(sizes[0])
        node = constant.call(Space.of_word(name_in(self.needs.get(size, size))))
        return self._assign(f"{constant.name}_{size}", f"{constant.name}({size})", node)

    def leaf(self, name: str) -> str:
        x, key = self.letters.get(name), name_in(self.needs[super().leaf(name)])
        symbol = self._scope.symbols.get(key)
        if symbol and symbol.is_per_point:
            own = f"{self._scope.unused_name('D')}_{key}"
            return self._assign(own, f"diag({self._input(key)})", Call(DIAG.name, (Name(key),)))
        if name in self.typeset_as:
            return name
        if key in self._known:
            return self._assign(key, self._code(self._known[key]))
        if symbol or x is None:
            return self._input(key)
        if not any(function.gave(x) for function in (INV, PINV, SQRT)):
            raise NoFunction
        inside = self._code(x.arguments[0])
        code = f"1 / ({inside})" if x.is_scalar and INV.gave(x) else f"{function_of(x).name}({inside})"
        alias = self._scope.aliases.get(x)
        return self._assign(alias, code) if alias else self._assign(key, code, self._writing.matrix(x))
