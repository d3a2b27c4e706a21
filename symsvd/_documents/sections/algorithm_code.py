"""Writes a solver's steps as a short Python function, which `typesetting/algorithm_latex.py` typesets.

Since the box is code, tests can run it and compare it with the solver. On the page `*` and `@` look alike, so `*`
always has a scalar on its left. Only names are transposed.
"""

from __future__ import annotations

import re
from collections.abc import Sequence
from enum import StrEnum, auto

import sympy

from symsvd._checker.algebra import Poly
from symsvd._checker.letters import Letter
from symsvd._checker.spaces import Space, name_in
from symsvd._codegen.recipe.order import solution_order
from symsvd._codegen.recipe.recipe import Recipe
from symsvd._codegen.solver.printer import CodePrinter
from symsvd._documents.document import Algorithm, Typeset
from symsvd._documents.prose import Phrase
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


class _Routine(StrEnum):
    """The function that the box calls to solve the dual. `_explanation` says what each does."""

    SOLVE = auto()
    TRIPLET = auto()
    EIGENPAIR = auto()
    LOWPAIR = auto()


_RESERVED_NAMES = (*_Routine, *BUILTINS, "solver", "array", "transpose")
# Names for the box's helper values. The first that the problem does not use is taken.
_MATRIX_NAMES = ("A", "M", "S")
_SECOND_MATRIX_NAMES = ("B", "D", "T")
_RIGHT_SIDE_NAMES = ("r", "t", "u")
_SPARE_COUNTER_NAMES = ("m", "n", "q")
_TYPESET_MATRIX = re.compile(r"\\begin\{bmatrix\}.*?\\end\{bmatrix\}")


class NoFunction(Exception):
    """The solver cannot be written as a function that reads well and fits the page."""


def as_a_function(writing: Writing, stationarity: Stationarity, recipe: Recipe) -> tuple[Algorithm, Phrase]:
    """Return the box, and words that say what its routine does. Raise NoFunction if there is no such box."""
    box = _BoxPrinter(writing, stationarity, recipe)
    printer = TexPrinter(writing.scope)
    latex_by_name = {name: printer.print(formula) for name, formula in box.typeset_as.items()}
    lines = typeset_function(box.source(is_for_paper=True), latex_by_name)
    room = room_in(writing.options.text_width) - 2 * INDENT
    if any(width(matrix) > room for matrix in _TYPESET_MATRIX.findall(" ".join(lines))):
        raise NoFunction
    algorithm = Algorithm([[Typeset(line)] for line in lines], box.source(is_for_paper=False))
    return algorithm, _explanation(box.routine, box.counter)


def _explanation(routine: _Routine, counter: Name) -> Phrase:
    """Say what the routine returns. `counter` is the k in "the k-th largest eigenvalue"."""
    name = Name(routine.value)
    if routine is _Routine.SOLVE:
        return [name, " takes the matrix and the right side of a linear system, and gives its solution in blocks"]
    if routine is _Routine.TRIPLET:
        return [name, " gives the ", counter, "-th largest singular value of a matrix, with its two vectors"]
    end = "largest" if routine is _Routine.EIGENPAIR else "smallest"
    eigenvalue = f"-th {end} eigenvalue of a matrix, or of a pair of them, with the blocks of its eigenvector"
    return [name, " gives the ", counter, eigenvalue]


def needs_features(writing: Writing, stationarity: Stationarity, value: Poly) -> bool:
    """Tell whether a value needs features or weights, which a solver that starts from the kernels does not have."""
    kernels = writing.folding.used_as(Use.KERNEL)
    if isinstance(stationarity.dual, NoDual) or not kernels:
        return False
    inside_kernels = {letter for kernel in kernels for letter in kernel.value.letters()}
    way_back = stationarity.reduction.way_back
    weights = {unknown for unknown, equation in way_back.items() if polys.holds(equation.right, inside_kernels)}
    unavailable = {*inside_kernels, *weights, *writing.scope.letters(Role.FEATURE)}
    return polys.holds(writing.folding.with_kernels(value), unavailable)


class _BoxPrinter(CodePrinter):
    """Prints the function in a dialect of Python that can be typeset.

    The constructor writes all its lines. When a value is first printed, it becomes a parameter or is given a line.
    """

    def __init__(self, writing: Writing, stationarity: Stationarity, recipe: Recipe) -> None:
        super().__init__()
        if recipe.shown_system is None or recipe.scope.families or stationarity.basis:
            raise NoFunction
        self._writing = writing
        self._scope = writing.scope
        self._lines: list[str] = []
        # Lines that only give Python a name for what a paper writes out, such as I or diag(y).
        self._obvious_lines: set[str] = set()
        self._parameters: list[str] = []
        # The values that the function computes from its parameters: centring matrices and the author's definitions.
        self._defined = {
            abbreviation.letter.name: abbreviation.value
            for abbreviation in writing.folding.abbreviations
            if abbreviation.use not in (Use.EIGENVALUE, Use.KERNEL)
        }
        self._defined |= {letter.name: value for letter, value in writing.definitions.values.items()}
        # What is typeset for each Python name.
        self.typeset_as: dict[str, Node] = {}
        # It says which solution of an eigenproblem is wanted.
        self.counter = Name(self._free_name(_SPARE_COUNTER_NAMES) if "k" in self._scope.symbols else "k")
        self.routine = _Routine.SOLVE

        outputs = [unknown.name for unknown in recipe.shown_system.unknowns]
        if isinstance(recipe.shown_system, LinearBlocks):
            self._solve_linear_system(recipe.shown_system)
        elif eigenvalue := writing.folding.spectral:
            self._solve_eigenproblem(recipe.shown_system, eigenvalue.letter.name, stationarity.dual.kind)
            outputs.insert(0, eigenvalue.letter.name)
        outputs += self._go_back(stationarity, recipe)
        self._lines.append("return " + ", ".join(map(self._declare, dict.fromkeys(outputs))))

    def source(self, is_for_paper: bool) -> str:
        """Write the function. A paper leaves out the sizes, and the lines that go without saying."""
        kernels = [self.name(kernel.letter.name) for kernel in self._writing.folding.used_as(Use.KERNEL)]
        symbols = [self.name(name) for name in self._scope.symbols]
        sizes = [self.name(symbol.key) for size in self._scope.sizes for symbol in size.factors]
        order = [*kernels, *symbols, *sizes]
        parameters = sorted(self._parameters, key=lambda name: order.index(name) if name in order else len(order))
        lines = self._lines
        if is_for_paper:
            parameters = [name for name in parameters if name not in sizes]
            lines = [line for line in lines if line not in self._obvious_lines]
        return f"def solver({', '.join(parameters)}):\n" + "".join(f"    {line}\n" for line in lines)

    def _solve_linear_system(self, system: LinearBlocks) -> None:
        """Write the lines that build the block matrix and the right side, and call `solve`."""
        if any(unknown.transposed for unknown in system.unknowns):
            raise NoFunction
        matrix = self._block_matrix(_MATRIX_NAMES, system.blocks)
        right_side = self._block_matrix(_RIGHT_SIDE_NAMES, tuple((block,) for block in system.right))
        self._call_routine([unknown.name for unknown in system.unknowns], [matrix, right_side])

    def _solve_eigenproblem(self, pencil: PencilBlocks, eigenvalue: str, kind: DualKind) -> None:
        """Write the lines that build the matrices, and call the routine for a singular triplet or an eigenpair.

        Raise NoFunction if only the inputs tell whether the largest or the smallest eigenvalue comes first.
        """
        order = solution_order(self._writing.record)
        if order.gain is not None:
            raise NoFunction
        is_largest_first = order.direction > 0
        is_plain_svd = kind is DualKind.SVD and pencil.is_standard and pencil.a[0][1] == pencil.a[1][0].T
        if is_largest_first and is_plain_svd:
            self.routine = _Routine.TRIPLET
            arguments = [self._folded_code(pencil.a[0][1])]
        else:
            self.routine = _Routine.EIGENPAIR if is_largest_first else _Routine.LOWPAIR
            arguments = [self._block_matrix(_MATRIX_NAMES, pencil.a)]
            if not pencil.is_standard:
                arguments.append(self._block_matrix(_SECOND_MATRIX_NAMES, pencil.b))
        arguments.append(self._parameter(self.counter.name))
        self._call_routine([eigenvalue, *(unknown.name for unknown in pencil.unknowns)], arguments)

    def _call_routine(self, outputs: list[str], arguments: list[str]) -> None:
        targets = ", ".join(map(self._declare, outputs))
        self._lines.append(f"{targets} = {self.routine}({', '.join(arguments)})")

    def _go_back(self, stationarity: Stationarity, recipe: Recipe) -> list[str]:
        """Write a line for each eliminated unknown that the kernels give, and return the names of these unknowns."""
        unknowns = {unknown.name for unknown in self._scope.letters(*UNKNOWN_ROLES)}
        computed = []
        for name, value in recipe.way_back.items():
            if name in unknowns and not needs_features(self._writing, stationarity, value):
                self._assign(name, self._folded_code(value))
                computed.append(name)
        return computed

    def _block_matrix(self, names: Sequence[str], blocks: Blocks) -> str:
        """Assign the block matrix to one of the names, and return that name. For a single block, return its code."""
        cells = [[self._folded_code(block) for block in row] for row in blocks]
        if len(blocks) == 1:
            return cells[0][0]
        rows = ", ".join(f"[{', '.join(row)}]" for row in cells)
        return self._assign(self._free_name(names), f"array([{rows}])")

    def _declare(self, key: str, formula: Node | None = None) -> str:
        """Return the Python name of a value, and remember to typeset it as the formula, or else as its key."""
        name = self.name(key)
        if name in _RESERVED_NAMES:
            raise NoFunction
        self.typeset_as.setdefault(name, formula or Name(key))
        return name

    def _parameter(self, key: str) -> str:
        """Return the Python name of a value, which becomes a parameter if it is new."""
        if self.name(key) not in self.typeset_as:
            self._parameters.append(self.name(key))
        return self._declare(key)

    def _assign(self, key: str, code: str, formula: Node | None = None) -> str:
        """Return the Python name of a value, which gets a line if it is new.

        A paper shows the formula, if one is given, in place of the name, and leaves the line out.
        """
        if self.name(key) not in self.typeset_as:
            line = f"{self._declare(key, formula)} = {code}"
            self._lines.append(line)
            if formula:
                self._obvious_lines.add(line)
        return self.name(key)

    def _free_name(self, candidates: Sequence[str]) -> str:
        """Choose the first candidate that neither the problem nor the box uses, or else make a name from the first."""
        for candidate in candidates:
            if not self._scope.what_is(candidate) and self.name(candidate) not in self.typeset_as:
                return candidate
        return self._scope.unused_name(candidates[0])

    def _poly_code(self, poly: Poly) -> str:
        return self.code(self.expression(poly))

    def _folded_code(self, poly: Poly) -> str:
        """Print a polynomial with the author's defined names in place of their values."""
        return self._poly_code(self._writing.folded(poly))

    # The rest is the dialect: it overrides how CodePrinter writes the parts of an expression.

    def term(self, front: list[str], closed: list[str], matrix: list[str]) -> str:
        """Multiply the printed parts of a term: its scalars, its inner products and traces, and its matrix.

        An inner product or a trace times a matrix is refused, since it could look like one product of matrices.
        """
        if closed and matrix:
            raise NoFunction
        return super().term(front, closed, matrix)

    def transposed(self, code: str) -> str:
        """Print `transpose(A)`, which is typeset with a superscript."""
        return f"transpose({code})"

    def chain(self, factors: list[Expr]) -> str:
        """Print a product of matrices, with y for `diag(y) 1` at its end, or with y' for `1' diag(y)` at its start."""
        if len(factors) > 1:
            if vector := self._vector_name(factors[-2], factors[-1]):
                return " @ ".join([*map(self.factor, factors[:-2]), self._parameter(vector)])
            if factors[0].is_Transpose and (vector := self._vector_name(factors[1], factors[0].arg)):
                return " @ ".join([self.transposed(self._parameter(vector)), *map(self.factor, factors[2:])])
        return super().chain(factors)

    def _vector_name(self, diagonal: Expr, ones: Expr) -> str | None:
        """Return the name y if the two factors are `diag(y)` and a vector of ones."""
        if not (isinstance(diagonal, sympy.MatrixSymbol) and isinstance(ones, sympy.OneMatrix)):
            return None
        letter = self.letters.get(diagonal.name)
        symbol = self._scope.by_letter.get(letter) if letter else None
        return symbol.name if symbol and symbol.is_per_point else None

    def closed(self, factors: list[Expr]) -> str:
        """Print an inner product as a plain product, and a trace as a call."""
        return self.chain(factors) if factors[0].shape[0] == 1 else super().closed(factors)

    def constant(self, function: str, sizes: Sequence[Expr]) -> str:
        """Print zeros as 0, and give ones or an identity a name. Its size must be one name or number."""
        if function == ZEROS.name:
            return "0"
        if not sizes[0].is_Atom:
            raise NoFunction
        builtin = ONES if function == ONES.name else EYE
        size = self.code(sizes[0])
        formula = builtin.call(Space.of_word(name_in(self.needs.get(size, size))))
        return self._assign(f"{builtin.name}_{size}", f"{builtin.name}({size})", formula)

    def leaf(self, name: str) -> str:
        """Print a named value. On its first use, make it a parameter or write the line that computes it."""
        letter = self.letters.get(name)
        key = name_in(self.needs[super().leaf(name)])
        symbol = self._scope.symbols.get(key)
        if symbol and symbol.is_per_point:
            # The letter is a diagonal matrix, but the function is given a vector.
            diagonal = f"{self._scope.unused_name('D')}_{key}"
            return self._assign(diagonal, f"diag({self._parameter(key)})", Call(DIAG.name, (Name(key),)))
        if name in self.typeset_as:
            return name
        if key in self._defined:
            return self._assign(key, self._poly_code(self._defined[key]))
        if symbol or letter is None:
            return self._parameter(key)
        return self._function_value(key, letter)

    def _function_value(self, key: str, letter: Letter) -> str:
        """Write the line for an inverse, a pseudoinverse or a square root. The dialect has no other functions."""
        if not any(function.is_function_of(letter) for function in (INV, PINV, SQRT)):
            raise NoFunction
        argument = self._poly_code(letter.arguments[0])
        is_a_reciprocal = letter.is_scalar and INV.is_function_of(letter)
        code = f"1 / ({argument})" if is_a_reciprocal else f"{function_of(letter).name}({argument})"
        if alias := self._scope.aliases.get(letter):
            return self._assign(alias, code)
        return self._assign(key, code, self._writing.matrix(letter))
