"""A solver as a short module: the derived equations in dense NumPy and SciPy, with the problem's own names."""

from __future__ import annotations

import ast
import inspect
import re
import textwrap
from collections.abc import Callable, Iterable, Iterator, Sequence
from typing import NamedTuple

from symsvd._checker.letters import Letter
from symsvd._checker.members import members_of
from symsvd._checker.spaces import ONE, direct_sum, members_of_key, name_in
from symsvd._codegen.export import plain_helpers
from symsvd._codegen.export.plain_inputs import PlainInputs
from symsvd._codegen.export.plain_printer import PlainPrinter, identifier, refusal, subscripted
from symsvd._codegen.recipe.member_rows import has_member_rows, member_rows, oriented_unknowns
from symsvd._codegen.recipe.recipe import Precondition, Recipe
from symsvd._codegen.solver.interface import as_docstring, equations_solved
from symsvd._model.indices import Indices
from symsvd._numeric.runtime.plan import Plan, key_of_size
from symsvd._record import Blocks, LinearBlocks, PencilBlocks
from symsvd._syntax.printer import text
from symsvd._syntax.tree import ENTRYWISE, Sense

_WIDTH = 104
_BUILT_IN = {"np", "scipy", "sum", "range", "len", "iter", "next", "float", "abs"}
_TESTS = {
    Sense.EQUAL: "np.allclose({}, {})",
    Sense.INVERTIBLE: "np.linalg.cond(np.atleast_2d({})) < 1e14",
    Sense.DEFINITE: "_lowest({}) > 0",
    Sense.SEMIDEFINITE: "_lowest({}) > -1e-9",
}
_NOTE = "Written by `symsvd export --plain`. `solve` returns a dict of the unknowns that its inputs determine."
_FOR_EIGENPROBLEMS = """
The last axis of each runs over the `rank` leading solutions, by default all. An eigenvalue counts
as 0 below 1e-12 of the largest, or below 1e-7 where the matrices are not symmetric."""


def plain_source(recipe: Recipe, plan: Plan) -> str:
    if plan.program:
        raise refusal("the dual is neither a linear system nor an eigenproblem")
    signature, body = _Solve(recipe, plan).written()
    function = f"def solve(*, {', '.join(signature)}):\n" + textwrap.indent("\n".join(body), "    ") + "\n"
    docstring = "\n".join([*equations_solved(recipe.record), "", _NOTE + _FOR_EIGENPROBLEMS * bool(plan.eigenvalue)])
    head = f"{as_docstring(docstring + chr(10))}\n\nimport numpy as np\nimport scipy.linalg\n"
    called = {node.id for node in ast.walk(ast.parse(function)) if isinstance(node, ast.Name)}
    helpers = (own for name, own in vars(plain_helpers).items() if name in called and inspect.isfunction(own))
    return "\n\n".join([head, function, *map(_without_annotations, helpers)])


def _without_annotations(helper: Callable[..., object]) -> str:
    first, rest = inspect.getsource(helper).split("\n", 1)
    return re.sub(r": \w+| -> \w+", "", first).replace(" = ", "=") + "\n" + rest


def _inside(loops: Sequence[str], lines: Iterable[str]) -> list[str]:
    """Each of the loops, or conditions, holds the next."""
    heads = ["    " * depth + own + ":" for depth, own in enumerate(loops)]
    return heads + ["    " * len(loops) + own for own in lines]


class _Check(NamedTuple):
    """An assumption as code. It waits for the optional inputs that it reads, which may give it sizes too."""

    holds: str
    said: str
    guards: list[str]
    sizes: list[str]

    def around(self, *lines: str) -> list[str]:
        return _inside(self.guards, [*self.sizes, *lines])


def _if_given(names: Iterable[str]) -> list[str]:
    tests = [f"{identifier(own)} is not None" for own in names]
    return [f"if {' and '.join(tests)}"] if tests else []


class _Solve:
    def __init__(self, recipe: Recipe, plan: Plan) -> None:
        self._recipe, self._plan, self._unknowns = recipe, plan, oriented_unknowns(recipe)
        self._results = {name_in(key): key for key in plan.results}
        names = {*map(name_in, plan.known), *self._results, *(x.name for x in self._unknowns)}
        if clash := _BUILT_IN & {*names, *recipe.scope.symbols}:
            raise refusal(f"its code needs the name {min(clash)}")
        self._printer = PlainPrinter(recipe, names)
        self._inputs = PlainInputs(recipe, plan, self._printer)
        # The code's own names give way to the problem's.
        taken = {*map(identifier, names), *recipe.scope.symbols}
        own = ("left", "right", "at", "total", "vector", "ratios", "found", "solutions", "basis", "own")
        self._own = {name: name + "_" * (name in taken) for name in own}

    def written(self) -> tuple[list[str], list[str]]:
        system = self._system()
        self._inputs.take(list(self._printer.used))
        solving = self._eigenproblem() if self._plan.eigenvalue else self._linear()
        assumed = self._checks(of_solutions=False)
        checks = [line for own in assumed for line in own.around(f"_require({own.holds}, {own.said!r})")]
        checks[:0] = self._inputs.checks()
        preamble, parameters = self._inputs.lines(), self._inputs.parameters
        signature = [identifier(name) + "=None" * (not is_needed) for name, is_needed in parameters.items()]
        return [*signature, *["rank=None"] * bool(self._plan.eigenvalue)], [
            *preamble,
            *checks,
            "",
            *system,
            "",
            *solving,
        ]

    def _system(self) -> list[str]:
        system, own = self._recipe.system, self._own
        if has_member_rows(self._recipe):
            return self._system_of_members()
        if isinstance(system, LinearBlocks):
            return self._grid(own["left"], system.blocks) + self._grid(own["right"], tuple(zip(system.right)))
        if isinstance(system, PencilBlocks):
            return self._grid(own["left"], system.a) + self._grid(own["right"], system.b)
        raise refusal("the equations have no block form")

    def _grid(self, name: str, blocks: Blocks) -> list[str]:
        rows = [", ".join(map(self._printer.value, row)) for row in blocks]
        if len(blocks) == 1 and not blocks[0][0].is_scalar:
            return [f"{name} = {rows[0]}"]
        return [f"{name} = np.block([", *(f"    [{row}]," for row in rows), "])"]

    def _place(self, x: Letter) -> str:
        return ", ".join([f'"{identifier(x.name)}"', *(identifier(own.name) for own in x.members)])

    def _system_of_members(self) -> list[str]:
        printer, (left, right, at, total) = self._printer, (self._own[own] for own in ("left", "right", "at", "total"))

        def sizes(x: Letter) -> str:
            key = f"({self._place(x)})" if x.members else self._place(x)
            return "{" + " ".join([f"{key}: {printer.size(x.rows)}", *printer.loops(x.members)]) + "}"

        width = total if self._plan.eigenvalue else printer.size(self._unknowns[0].cols)
        lines = [f"{at}, {total} = _places({' | '.join(map(sizes, self._unknowns))})"]
        lines += [f"{left}, {right} = np.zeros(({total}, {total})), np.zeros(({total}, {width}))"]
        for x, row in zip(self._unknowns, member_rows(self._recipe, self._unknowns), strict=True):
            here, inner = f"{at}[{self._place(x)}]", []
            for matrix, couplings in ((left, row.couplings), (right, row.scaled)):
                for y, block in couplings:
                    others = [own for own in y.members if own not in row.members]
                    line = f"{matrix}[{here}, {at}[{self._place(y)}]] += {printer.value(block)}"
                    inner += _inside(printer.loops(others), [line])
            inner += [f"{right}[{here}] = {printer.value(-row.constant)}"] if row.constant else []
            lines += _inside(printer.loops(row.members), inner)
        return lines

    def _taken_apart(self) -> list[str]:
        """The unknowns from the vector of all."""
        printer, vector, unknowns = self._printer, self._own["vector"], self._unknowns

        def finished(x: Letter, part: str) -> str:
            return part + (".item()" if x.is_scalar else ".T" * x.transposed)

        if has_member_rows(self._recipe):
            parts = (
                printer.for_each(x.members, finished(x, f"{vector}[{self._own['at']}[{self._place(x)}]]"))
                for x in unknowns
            )
            return [f"{identifier(x.name)} = {part}" for x, part in zip(unknowns, parts, strict=True)]
        ends = ["", *(printer.size(direct_sum(*(x.rows for x in unknowns[:n]))) for n in range(1, len(unknowns))), ""]
        parts = (finished(x, f"{vector}[{ends[n]}:{ends[n + 1]}]".removesuffix("[:]")) for n, x in enumerate(unknowns))
        return [f"{identifier(x.name)} = {part}" for x, part in zip(unknowns, parts, strict=True)]

    def _linear(self) -> list[str]:
        own = self._own
        first = f"{own['vector']} = scipy.linalg.solve({own['left']}, {own['right']})"
        return [first, *self._needing(self._taken_apart), *self._way_back(), f"return {own['found']}"]

    def _needing(self, write: Callable[[], list[str]]) -> list[str]:
        self._printer.used = []
        lines = write()
        self._inputs.take(list(self._printer.used))
        return lines

    def _eigenproblem(self) -> list[str]:
        spectrum, eigenvalue, own = self._recipe.spectrum, self._plan.eigenvalue, self._own
        assert spectrum and eigenvalue
        if (
            spectrum.spectral.letter.members
            or eigenvalue.biases
            or eigenvalue.gain
            or any(own.less for own in eigenvalue.solutions.factors)
        ):
            raise refusal("its solutions take more care than one dense eigenproblem gives")
        if len(spectrum.borders) > len(self._unknowns):
            raise refusal("its dual is not linear in the eigenvalue")
        name, solutions, vector = identifier(eigenvalue.name), own["solutions"], own["vector"]
        pairs = f"_eigenpairs({own['left']}, {own['right']}, {own['basis']})" + "[::-1]" * (eigenvalue.direction < 0)
        sign = eigenvalue.sign or eigenvalue.direction * bool(eigenvalue.orthonormal and not eigenvalue.may_be_zero)
        wrong = [f"{name} {('==', '<=', '>=')[sign]} 0"] if sign or not eigenvalue.may_be_zero else []
        inner = [*_inside([f"if {wrong[0]}"], ["continue"])] if wrong else []
        x = self._unknowns[0]
        first = f"{own['at']}[{self._place(x).partition(',')[0]}{', 0' * len(x.members)}]"
        [first] = (
            [first] if has_member_rows(self._recipe) else self._needing(lambda: [":" + self._printer.size(x.rows)])
        )
        apart = self._needing(self._taken_apart)
        inner += [f"{vector} = {vector} * _unit({vector}[{first}])", *apart]
        if spectrum.normalisations:
            inner += [*self._needing(self._normalised), *apart]
        inner += self._way_back()
        checks = list(self._checks(of_solutions=True))
        for check in (each for each in checks if each.guards):
            inner += check.around(f"if not np.all({check.holds}):", "    continue")
        always = [f"if np.all({each.holds})" for each in checks if not each.guards]
        inner += _inside(always, [f"{solutions}.append({own['found']})"])
        rank = (
            f"rank or {eigenvalue.solutions}"
            if eigenvalue.solutions.is_number and eigenvalue.solutions != ONE
            else "rank"
        )
        return [
            *self._needing(self._basis),
            f"{solutions} = []",
            *_inside(
                [f"for {name}, {vector} in {pairs}"],
                [*inner, f"if len({solutions}) == ({rank}):".replace("(rank)", "rank"), "    break"],
            ),
            f'_require(rank != 0 and 0 < ({rank} or 1) <= len({solutions}), "rank >= 1, or it has fewer solutions")',
            *self._stacked(),
        ]

    def _normalised(self) -> list[str]:
        """A solution counts only if one factor makes it meet all the norm constraints."""
        assert self._recipe.spectrum
        value, vector, ratios = self._printer.value, self._own["vector"], self._own["ratios"]
        each = (f"np.divide({value(level)}, {value(size)})" for size, level in self._recipe.spectrum.normalisations)
        test = f"if not (0 < {ratios}[0] < np.inf and np.allclose({ratios}, {ratios}[0], 1e-3, 0))"
        return [
            f"{ratios} = [{', '.join(each)}]",
            *_inside([test], ["continue"]),
            f"{vector} = {vector} * np.sqrt({ratios}[0])",
        ]

    def _basis(self) -> list[str]:
        """Of the vectors that are orthogonal to the borders."""
        assert self._recipe.spectrum
        printer, spaces = self._printer, []
        for x, normals in zip(self._unknowns, self._recipe.spectrum.borders, strict=True):
            rows = [printer.value(own.T) for own in normals]
            border = f"np.vstack([{', '.join(rows)}])" if rows[1:] else "".join(rows)
            space = f"scipy.linalg.null_space({border})" if rows else f"np.eye({printer.size(x.rows)})"
            spaces.append(f"*({' '.join([space, *printer.loops(x.members)])})" if x.members else space)
        is_one = len(spaces) == 1 and not self._unknowns[0].members
        return [f"{self._own['basis']} = " + (spaces[0] if is_one else f"scipy.linalg.block_diag({', '.join(spaces)})")]

    def _stacked(self) -> list[str]:
        eigenvalue, found, solutions, own = (
            self._plan.eigenvalue,
            *(self._own[n] for n in ("found", "solutions", "own")),
        )
        assert eigenvalue
        lines = [f"{found} = {{name: _together([{own}[name] for {own} in {solutions}]) for name in {solutions}[0]}}"]
        for name, (rows, cols) in self._plan.results.items():
            if name in eigenvalue.orthonormal:
                lines.append(f'{found}["{name}"] = np.diag({found}["{name}"])')
            elif rows == eigenvalue.solutions != ONE and cols not in (ONE, rows):
                raise refusal(f"the solutions are the rows of {name}")
        return [*lines, f"return {found}"] if lines[1:] else [lines[0].replace(f"{found} =", "return", 1)]

    def _way_back(self) -> list[str]:
        """The other unknowns, each where the inputs that it takes are given, and the dict of all."""
        printer, inputs, found = self._printer, self._inputs, self._own["found"]
        waits_for: dict[str, list[str]] = {name: [] for name in self._results if name not in self._recipe.way_back}
        groups: dict[tuple[str, ...], list[str]] = {(): []}
        for name, value in self._recipe.way_back.items():
            printer.used = []
            code = printer.for_each(members_of_key(self._results[name]), printer.value(value))
            read = list(dict.fromkeys(map(name_in, printer.used)))
            inputs.take(printer.used, is_needed=False)
            optional = [own for own in read if own in inputs.parameters and not inputs.is_at_hand(own)]
            waits_for[name] = sorted({*optional, *(own for other in read for own in waits_for.get(other, ()))})
            groups.setdefault(tuple(waits_for[name]), []).append(f"{identifier(name)} = {code}")
        lines = []
        for needs in sorted(groups, key=len):
            names = [name for name in self._results if tuple(waits_for[name]) == needs]
            entries = [f'"{name}": {self._reported(name)}' for name in names]
            start = f"{found} {'|=' if needs else '='} {{"
            is_short = len(line := start + ", ".join(entries) + "}") < _WIDTH
            result = [line] if is_short else [start, *(f"    {own}," for own in entries), "}"]
            lines += _inside(_if_given(needs), [*groups[needs], *result])
        return lines

    def _reported(self, name: str) -> str:
        """Vectors are 1-D, and a family has its axes as they are declared."""
        key, eigenvalue = self._results[name], self._plan.eigenvalue
        shape = [ONE if eigenvalue and own == eigenvalue.solutions else own for own in self._plan.results[key]]
        code = subscripted(key) + ".ravel()" * (shape.count(ONE) == 1)
        members = members_of_key(key)
        for loop in reversed(self._printer.loops(members)):
            code = f"_gathered([{code} {loop}])"
        axes = self._plan.families[name].member_axes if members else ()
        return f"np.moveaxis({code}, {tuple(range(len(axes)))}, {axes})" if axes else code

    def _checks(self, of_solutions: bool) -> Iterator[_Check]:
        """The assumptions on the inputs of `solve`: those that take the eigenvalue, or the others."""
        inputs, all_sizes = self._inputs, set(map(key_of_size, self._recipe.scope.sizes))
        for own in self._recipe.preconditions:
            self._printer.used = []
            code = self._condition(own)
            read = set(map(name_in, self._printer.used))
            if bool(read & self._results.keys()) != of_solutions or not code:
                continue
            lacking = sorted(name for name in read - self._results.keys() if not inputs.is_at_hand(name))
            optional = [name for name in lacking if name not in all_sizes]
            if all(name in inputs.parameters for name in optional):
                sizes = [line for name in lacking if name in all_sizes for line in inputs.size_beside(name, optional)]
                yield _Check(code, text(own.lowered.relation), _if_given(optional), sizes)

    def _condition(self, precondition: Precondition) -> str:
        """Nothing for an inverse that only the dual needs, where NumPy raises the error."""
        lowered, printer, scope = precondition.lowered, self._printer, self._recipe.scope
        operator = lowered.relation.operator
        if operator is Sense.INVERTIBLE and not precondition.is_assumed:
            return ""
        sides = Indices(scope.trial()).stacked_sides(lowered) if lowered.indices else (lowered.left, lowered.right)
        if sides is None:
            raise refusal(f"it could not check {text(lowered.relation)}")
        left, right = (printer.value(own) if own else "0" for own in sides)
        close = f"np.isclose({left}, {right}, 1e-12, 0)"
        if operator is Sense.UNEQUAL:
            # A free index stands for each of its values, and a vector need differ only somewhere.
            is_for_each = bool(scope.axes(lowered.indices))
            code = f"~{close}" + ("" if lowered.left.is_scalar else ".all(axis=1)" if is_for_each else ".all()")
        elif operator in ENTRYWISE:
            has_margin = operator in (Sense.AT_LEAST, Sense.AT_MOST) and all(sides)
            code = f"({left} {operator} {right}) | {close}" if has_margin else f"{left} {operator} {right}"
        else:
            code = _TESTS[operator].format(left, right)
        members = sorted({member for side in sides for member in members_of(side)})
        return f"[np.all({code}) {' '.join(printer.loops(members))}]" if members else code
