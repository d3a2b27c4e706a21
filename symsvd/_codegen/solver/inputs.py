"""What a plan takes: its known values, the kernels that may stand for feature maps, and which are families."""

from __future__ import annotations

from collections.abc import Collection
from typing import cast

from symsvd._checker.algebra import Poly, product
from symsvd._checker.definitions import closure
from symsvd._checker.letters import Kind, Letter
from symsvd._checker.spaces import ONE, Key, Member, Shape, key_with
from symsvd._codegen.recipe.recipe import Recipe
from symsvd._codegen.solver.printer import key_of
from symsvd._errors import SolverError
from symsvd._model import polynomials as polys
from symsvd._model.abbreviations import Use
from symsvd._model.symbols import KNOWN_ROLES, Role, Symbol
from symsvd._numeric.runtime.plan import Family, Form, KernelUse, Known, key_of_size
from symsvd._syntax.tree import Call, Name

_OPTIONS = ("kernel", "rank", "nystrom")


class Inputs:
    """The tables `known`, `kernels` and `families` of one plan. `results` are the names of its unknowns."""

    def __init__(self, recipe: Recipe, results: Collection[str]) -> None:
        self._recipe = recipe
        self._scope = recipe.scope
        self._results = results
        # Members that are the solutions of one eigenproblem are no family for a run.
        self._solution_members = recipe.spectrum.spectral.letter.members if recipe.spectrum else ()
        self.known: dict[Key, Known] = {}
        self.kernels: dict[Key, KernelUse] = {}
        self.families: dict[str, Family] = {}

    def declare(self) -> None:
        """Fill the tables with the problem's known values, its kernel matrices and its sizes."""
        scope = self._scope
        for symbol in scope.with_role(*KNOWN_ROLES, Role.POINTS):
            self._declare_symbol(symbol)
        for kernel in scope.folding.used_as(Use.KERNEL):
            self._declare_kernel(kernel.letter, kernel.value)
        for size in scope.sizes:
            at_usual_members = size.renamed({member: scope.unused_member(member.last, ()) for member in size.members})
            self.known[key_of_size(at_usual_members)] = Known(Form.SIZE, ONE, ONE)
        for option in _OPTIONS:
            if option in self.known:
                raise SolverError(f"{option} is an option of every solver: give that value another name")

    def _declare_symbol(self, symbol: Symbol) -> None:
        """Declare a symbol as points that only a kernel function reads, or else as a known value of its shape."""
        letter = symbol.letter
        if letter is None or self._members_with_separate_points(symbol):
            rows = self._scope.space_of(symbol.indices[0])
            self.known[self.points_key(symbol)] = Known(Form.POINTS, rows, None, symbol.is_new)
        elif symbol.name not in self._results:
            form = _form_of(letter, has_rows_of_points=len(symbol.indices) == 1)
            self.known[self.key(letter)] = Known(form, letter.rows, letter.cols, symbol.is_new)

    def _declare_kernel(self, kernel: Letter, value: Poly) -> None:
        """Declare a kernel matrix. A function can give it if it is one product between two abstract feature maps."""
        self.known[self.key(kernel)] = Known(_form_of(kernel, has_rows_of_points=False), value.rows, value.cols)
        _, _, word = polys.only_monomial(value) or (1, (), ())
        if len(word) < 2 or not (self._is_abstract(word[0]) and self._is_abstract(word[-1])):
            return
        left, right = ends = word[0].base, word[-1].base
        is_plain_product = len(word) == 2 and value == product(*word)
        self.kernels[kernel.key] = KernelUse(
            points=(self.points_of(left), self.points_of(right)),
            replaces=tuple(map(key_of, closure(letter.base for letter in word))),
            members=tuple(dict.fromkeys(self._members_of_map(left) + self._members_of_map(right))),
            maps=tuple(key_with(self._row_of(stack).function, self._members_of_map(stack)) for stack in ends),
            stacks=tuple(map(key_of, ends)) if is_plain_product else (),
        )

    def key(self, letter: Letter) -> Key:
        """Give the key of an input or a result, and note it in `families` if it is one."""
        if not letter.members or letter.members == self._solution_members:
            return letter.name
        symbol = self._scope.symbols[letter.name]
        member_axes = tuple(axis for axis, index in enumerate(symbol.subscripts) if index not in symbol.indices)
        has_members_first = member_axes == tuple(range(len(member_axes)))
        self.families[letter.name] = Family(letter.key, () if has_members_first else member_axes)
        return letter.key

    def reported_shape(self, letter: Letter) -> Shape:
        """Give the shape of a result. Members that are the solutions of an eigenproblem are one of its two axes."""
        if not letter.members or letter.members != self._solution_members:
            return letter.shape
        symbol = self._scope.symbols[letter.name]
        solutions = letter.members[0].last
        has_points_first = symbol.indices and symbol.subscripts[0] == symbol.indices[0]
        return (letter.rows, solutions) if has_points_first else (solutions, letter.rows)

    def points_key(self, points: Symbol) -> Key:
        """Give the key of some points, and note them in `families` if each member may have a separate set."""
        members = points.members or self._members_with_separate_points(points)
        key = key_with(points.name, members)
        if members:
            self.families[points.name] = Family(key, may_be_shared=not points.members)
        return key

    def points_of(self, stack: Letter) -> Key:
        """Give the key of the points at which a stack has its map."""
        point = cast(Name, self._row_of(stack).arguments[0])
        if self._members_with_separate_points(self._scope.symbols[point.name]):
            return key_with(point.name, self._members_of_map(stack))
        return key_with(point.name, self._scope.members(point.indices))

    def _is_abstract(self, letter: Letter) -> bool:
        """Tell whether it is the stack of a feature map without a formula."""
        symbol = self._scope.symbols.get(letter.name)
        return bool(symbol and symbol.role is Role.FEATURE and symbol.stack_of)

    def _row_of(self, stack: Letter) -> Call:
        """Give one row of a stack of features, such as phi_v(x_i)."""
        symbol = self._scope.symbols[stack.name]
        return cast(Call, symbol.row_at(symbol.indices, stack.members))

    def _members_of_map(self, stack: Letter) -> tuple[Member, ...]:
        """Give the members that pick a stack's feature map: v for phi_v(x_i), and none for phi(x_vi)."""
        return self._scope.members(self._row_of(stack).indices)

    def _members_with_separate_points(self, points: Symbol) -> tuple[Member, ...]:
        """Find the members whose maps may each be given separate points, since nothing else reads these points."""
        if points.role is not Role.POINTS or points.members:
            return ()
        readers = set()
        for symbol in self._scope.symbols.values():
            if symbol.stack_of and symbol.stack_of.points == points.name:
                readers.add(
                    self._members_of_map(symbol.letter) if symbol.letter and symbol.role is Role.FEATURE else ()
                )
        models = self._recipe.record.problem.models
        is_read_by_a_model = any(points.letter in closure(model.poly.letters()) for model in models)
        return readers.pop() if len(readers) == 1 and not is_read_by_a_model else ()


def _form_of(letter: Letter, has_rows_of_points: bool) -> Form:
    """Choose what kind of value must be passed for a letter."""
    if letter.kind is not Kind.GENERAL:
        return Form(letter.kind)
    if ONE in letter.shape:
        return Form.SCALAR if letter.is_scalar else Form.VECTOR
    return Form.ROWS if has_rows_of_points else Form.MATRIX
