"""What a plan takes: its known values, the kernels that may stand for feature maps, and which are families."""

from __future__ import annotations

from collections.abc import Collection
from typing import cast

from symsvd._checker.algebra import Kind, Letter, product
from symsvd._checker.definitions import closure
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
    def __init__(self, recipe: Recipe, results: Collection[str]) -> None:
        self._recipe, self._scope, self._results = recipe, recipe.scope, results
        # Members that are the solutions of one eigenproblem are no family for a run.
        self._solutions = recipe.spectrum.spectral.letter.members if recipe.spectrum else ()
        self.known: dict[Key, Known] = {}
        self.kernels: dict[Key, KernelUse] = {}
        self.families: dict[str, Family] = {}

    def declare(self) -> None:
        scope = self._scope
        for symbol in scope.with_role(*KNOWN_ROLES, Role.POINTS):
            if (x := symbol.letter) is None or self._members_of_maps(symbol):
                rows = scope.space_of(symbol.indices[0])
                self.known[self.points_key(symbol)] = Known(Form.POINTS, rows, None, symbol.is_new)
            elif symbol.name not in self._results:
                self.known[self.key(x)] = Known(_form(x, len(symbol.indices) == 1), x.rows, x.cols, symbol.is_new)
        for kernel in scope.folding.used_as(Use.KERNEL):
            self.known[self.key(kernel.letter)] = Known(
                _form(kernel.letter, False), kernel.value.rows, kernel.value.cols
            )
            _, _, word = polys.only_monomial(kernel.value) or (1, (), ())
            ends = [x.base for x in (word[0], word[-1]) if self._is_abstract(x)] if word[1:] else []
            if len(ends) == 2:
                replaced = tuple(key_of(x) for x in closure(x.base for x in word))
                members = tuple(dict.fromkeys(member for x in ends for member in self._map_members(x)))
                points = self.points_of(ends[0]), self.points_of(ends[1])
                maps = tuple(key_with(self._row(x).function, self._map_members(x)) for x in ends)
                is_plain = len(word) == 2 and kernel.value == product(*word)
                stacks = tuple(map(key_of, ends)) if is_plain else ()
                self.kernels[kernel.letter.key] = KernelUse(points, replaced, members, maps, stacks)
        for size in scope.sizes:
            first = {own: scope.unused_member(own.last, ()) for own in size.members}
            self.known[key_of_size(size.renamed(first))] = Known(Form.SIZE, ONE, ONE)
        if clash := next((name for name in _OPTIONS if name in self.known), None):
            raise SolverError(f"{clash} is an option of every solver: give that value another name")

    def key(self, x: Letter) -> Key:
        """Of an input or a result. Also notes one that is a family."""
        if not x.members or x.members == self._solutions:
            return x.name
        symbol = self._scope.symbols[x.name]
        axes = tuple(at for at, index in enumerate(symbol.subscripts) if index not in symbol.indices)
        self.families[x.name] = Family(x.key, axes if axes != tuple(range(len(axes))) else ())
        return x.key

    def reported_shape(self, x: Letter) -> Shape:
        if not x.members or x.members != self._solutions:
            return x.shape
        symbol, count = self._scope.symbols[x.name], x.members[0].last
        return (x.rows, count) if symbol.indices and symbol.subscripts[0] == symbol.indices[0] else (count, x.rows)

    def points_key(self, points: Symbol) -> Key:
        key = key_with(points.name, points.members or self._members_of_maps(points))
        if key != points.name:
            self.families[points.name] = Family(key, may_be_shared=not points.members)
        return key

    def points_of(self, stack: Letter) -> Key:
        """The key of the points at which the stack has its map."""
        point = cast(Name, self._row(stack).arguments[0])
        is_apart = self._members_of_maps(self._scope.symbols[point.name])
        return key_with(point.name, self._map_members(stack) if is_apart else self._scope.members(point.indices))

    def _is_abstract(self, x: Letter) -> bool:
        symbol = self._scope.symbols.get(x.name)
        return bool(symbol and symbol.role is Role.FEATURE and symbol.stacks)

    def _map_members(self, stack: Letter) -> tuple[Member, ...]:
        return self._scope.members(self._row(stack).indices)

    def _row(self, stack: Letter) -> Call:
        symbol = self._scope.symbols[stack.name]
        return cast(Call, symbol.row_at(symbol.indices, stack.members))

    def _members_of_maps(self, points: Symbol) -> tuple[Member, ...]:
        """Where only the maps of one family read some points, each may be given points of its own."""
        scope = self._scope
        stacks = [own for own in scope.symbols.values() if own.stacks and own.stacks.points == points.name]
        members = {self._map_members(own.letter) if own.letter and own.role is Role.FEATURE else () for own in stacks}
        is_read = any(points.letter in closure(own.poly.letters()) for own in self._recipe.record.problem.models)
        return (
            members.pop()
            if points.role is Role.POINTS and len(members) == 1 and not (points.members or is_read)
            else ()
        )


def _form(x: Letter, has_rows_of_points: bool) -> Form:
    if x.kind is not Kind.GENERAL:
        return Form(x.kind)
    if ONE in x.shape:
        return Form.SCALAR if x.is_scalar else Form.VECTOR
    return Form.ROWS if has_rows_of_points else Form.MATRIX
