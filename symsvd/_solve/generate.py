"""Writes the source of a problem's solver: a function for each formula, and the plan that lists them."""

from __future__ import annotations

import itertools
import re
from collections.abc import Callable

from symsvd import _polynomials as polys
from symsvd._checker.algebra import ONE, Letter, Poly, letter
from symsvd._errors import SolverError
from symsvd._language.printer import text
from symsvd._language.raising import Raising
from symsvd._language.scope import KNOWN_ROLES, NEW_INDEX, NEW_SPACE, UNKNOWN_ROLES, Symbol, new_point
from symsvd._language.tree import Relation, free_indices
from symsvd._record import Definition, DualModel, Record
from symsvd._runtime.plan import KernelUse, Known
from symsvd._solve import system
from symsvd._solve.columns import columnwise, columnwise_rows
from symsvd._solve.lambdify import Arguments, EntrywiseCode, MatrixCode

OPTIONS = ("kernel", "rank", "nystrom")


class Generator:
    """`source` defines `PLAN`. With `extra`, it also defines `EXTRA`: a formula for each of those polynomials."""

    def __init__(self, record: Record, extra: tuple[Poly, ...] = ()) -> None:
        if record.stationarity is None:
            raise SolverError("the file has no objective, so there is nothing to solve")
        self._problem = record.problem
        self._scope = record.problem.scope
        self._fresh = record.problem.functions.fresh
        self._stationarity, self._dual = record.stationarity, record.stationarity.dual
        self._spectral, self._raising = self._dual.spectral, Raising(record.problem.lowering)
        if not self._dual.rows:
            raise SolverError(f"there is no solver: {self._dual.reason}")
        self.is_eigenproblem = self._spectral is not None
        # The name of the runtime's function that takes the plan.
        self.runner = "run_eigen" if self.is_eigenproblem else "run_linear"
        self._definitions = {d.letter.name: d for d in record.definitions}
        self._unknowns = self._scope.letters(*UNKNOWN_ROLES)
        self._arrays = {x.name for x in self._unknowns}
        self._functions: list[str] = []
        self._formulas: dict[str, str] = {}
        self._wanted: dict[str, None] = {}
        self.known: dict[str, Known] = {}
        self.kernels: dict[str, KernelUse] = {}
        self.source = self._module(extra)

    def _module(self, extra: tuple[Poly, ...]) -> str:
        self._declare_inputs()
        eigenvalue = self._eigenvalue()
        unknowns, equations = self._eigen_system() if self._spectral else self._linear_system()
        for x, equation in self._dual.way_back.items():
            self._formulas[x.name] = self._array_formula(x.name, equation.right)
        outputs = {model.model.name: self._output(model) for model in self._stationarity.models}
        relations = dict.fromkeys([*self._problem.assumptions(), *self._dual.conditions])
        requirements = [self._requirement(n, relation) for n, relation in enumerate(relations, 1)]
        extras = [self._array_formula(f"extra_{n}", poly) for n, poly in enumerate(extra)]
        done: set[str] = set()
        while name := next((name for name in self._wanted if name not in done), None):
            done.add(name)
            if name not in self._formulas and (formula := self._formula_for(name)):
                self._formulas[name] = formula
        shapes = {x.name: (x.rows, x.cols) for x in self._unknowns}
        if self._spectral:
            shapes = {x.name: (x.rows, x.cols) for x in (self._spectral.letter, self._spectral.parameter)} | shapes
        fields = {
            "known": _mapping({name: repr(known) for name, known in self.known.items()}),
            "formulas": _mapping(self._formulas),
            "kernels": _mapping({name: repr(use) for name, use in self.kernels.items()}),
            "requirements": _tuple(*requirements),
            "unknowns": repr(unknowns),
            "system": equations,
            "results": repr(shapes),
            "outputs": _mapping(outputs),
            "eigenvalue": eigenvalue,
        }
        plan = "PLAN = Plan(\n" + "".join(f"    {name}={value},\n" for name, value in fields.items()) + ")\n"
        return "\n\n".join([*self._functions, plan + (f"EXTRA = [{', '.join(extras)}]\n" if extra else "")])

    def _function(self, name: str, write: Callable[[Arguments], str], before: str = "") -> str:
        """Adds a function that returns what `write` gives, and returns the code of its formula."""
        arguments = Arguments()
        body = write(arguments)
        own = f"formula_{len(self._functions) + 1}_{re.sub(r'[^A-Za-z0-9]+', '_', name)}"
        self._functions.append(f"def {own}({', '.join(arguments.names.values())}):\n{before}    return {body}\n")
        self._wanted |= dict.fromkeys(arguments.names)
        return f"Formula({tuple(arguments.names)!r}, {own})"

    def _columnwise(self, poly: Poly) -> Poly:
        return columnwise(poly, self._spectral, self._problem)

    def _array_formula(self, name: str, *values: Poly) -> str:
        columns = [self._columnwise(value) for value in values]
        return self._function(
            name, lambda arguments: ", ".join(map(MatrixCode(arguments, self._arrays).array, columns))
        )

    def _operator_formula(self, name: str, value: Poly) -> str:
        return self._function(name, lambda arguments: MatrixCode(arguments, ()).operator(value))

    def _declare_inputs(self) -> None:
        solved_for = self._spectral.parameter if self._spectral else None
        for symbol in self._scope.symbols.values():
            x = symbol.letter
            if x is not None and x != solved_for and symbol.role in (*KNOWN_ROLES, "points"):
                self.known[symbol.name] = Known(_form(x, len(symbol.indices) == 1), x.rows, x.cols)
            elif symbol.role == "points":
                self.known[symbol.name] = Known("points", self._scope.space_of(symbol.indices[0]), "")
        for name, definition in self._definitions.items():
            if definition.role == "kernel":
                self.known[name] = Known(_form(definition.letter, False), *definition.value.shape)
                self._declare_kernel_use(definition)
        self.known |= {size: Known("size", ONE, ONE) for size in self._scope.sizes}
        if clash := next((name for name in OPTIONS if name in self.known), None):
            raise SolverError(f"{clash} is an option of every solver: give that value another name")

    def _declare_kernel_use(self, definition: Definition) -> None:
        _, _atoms, word = polys.only_monomial(definition.value) or (1, (), ())
        ends = [self._scope.by_letter.get(x.base) for x in (word[0], word[-1])] if word[1:] else []
        calls = [end.call for end in ends if end and end.role == "feature" and end.call]
        if len(calls) == 2:
            replaced = [x.name for x in self._problem.functions.closure(x.base for x in word)]
            self.kernels[definition.letter.name] = KernelUse((calls[0][1], calls[1][1]), tuple(replaced))

    def _eigenvalue(self) -> str:
        spectral = self._spectral
        if spectral is None:
            return "None"
        self._arrays |= {spectral.letter.name, spectral.parameter.name}
        if spectral.letter != spectral.parameter:
            self._formulas[spectral.parameter.name] = self._array_formula(
                spectral.parameter.name, spectral.parameter_value
            )
        variables = self._scope.letters("variable")
        biases = tuple(x.name for x, row in self._dual.rows.items() if x in variables and x not in row.letters())
        norms = "".join(self._array_formula("norm", e.left, e.right) + "," for e in self._dual.normalisations)
        fields = (
            spectral.letter.name,
            spectral.parameter.name,
            self._sign(),
            self._may_be_zero(),
            spectral.letter.rows,
            biases,
        )
        return f"Eigenvalue({', '.join(map(repr, fields))}, ({norms}))"

    def _sign(self) -> int:
        spectral, signs = self._spectral, self._problem.needs.signs
        assert spectral
        if signs.is_positive(-spectral.value):
            return -1
        is_positive_diagonal = spectral.parameter in signs.positive and not spectral.letter.is_scalar
        # The negative eigenvalues of an SVD mirror the positive ones.
        return int(signs.is_positive(spectral.value) or is_positive_diagonal or self._dual.kind == "svd")

    def _may_be_zero(self) -> bool:
        spectral = self._spectral
        assert spectral
        if spectral.power < 0 or not spectral.letter.is_scalar or self._problem.needs.signs.is_nonzero(spectral.value):
            return False
        return not (self._sign() or spectral.parameter.name in self._scope.mentioned(list(self._dual.conditions)))

    def _eigen_system(self) -> tuple[dict[str, bool], str]:
        assert self._spectral
        rows = columnwise_rows(self._dual.rows, self._columnwise)
        eigenvalue = letter(self._spectral.letter.name)
        inside = self._problem.functions.closure(x for row in rows.values() for x in row.letters() & self._fresh.keys())
        if self._spectral.parameter in inside:
            raise SolverError(f"there is no solver: the dual is not a polynomial in {self._spectral.parameter.name}")
        known_borders = {x.name: border for x, border in self._dual.borders.items()}
        centrings = [d.letter for d in self._definitions.values() if d.role == "centred features"]
        for x, h in itertools.product(rows, centrings) if not self._may_be_zero() else ():
            if x.name not in known_borders and (bare := system.uncentred(rows, x, h, eigenvalue)):
                rows, known_borders[x.name] = bare, [polys.ones(h.rows)]
        linear, origins = system.linearised(rows, eigenvalue)
        a, b = system.pencil(linear, eigenvalue)

        def write(arguments: Arguments) -> str:
            code = MatrixCode(arguments, ())
            borders = (
                f"side_by_side({', '.join(map(code.array, known_borders[x.name]))})"
                if x.name in known_borders
                else "None"
                for x in origins
            )
            return _tuple(_grid(code, a), _grid(code, b), f"[{', '.join(borders)}]")

        return dict.fromkeys((x.name for x in rows), False), self._function(
            "pencil", write, '    """A, B and the borders of A z = lambda B z."""\n'
        )

    def _linear_system(self) -> tuple[dict[str, bool], str]:
        rows = self._dual.rows
        if polys.is_homogeneous(rows.values(), rows):
            raise SolverError(
                "the conditions are homogeneous, so for most parameters zero is the only solution; "
                "say which parameter to solve for, as in: eigenvalue lambda = 1/gamma"
            )
        found = system.linear_system(rows)
        if found is None:
            return dict.fromkeys((x.name for x in rows), False), self._function("system", self._probed_system)

        def write(arguments: Arguments) -> str:
            code = MatrixCode(arguments, ())
            return _tuple(_grid(code, found.blocks), f"[{', '.join(map(code.array, found.right))}]", "None")

        return {x.name: x.transposed for x in found.unknowns}, self._function(
            "system", write, '    """The blocks and the right-hand sides."""\n'
        )

    def _probed_system(self, arguments: Arguments) -> str:
        rows, code = self._dual.rows, MatrixCode(arguments, self._arrays)
        names = [arguments(x.name) for x in rows]
        parts = [(polys.with_letters(row, rows), row - polys.with_letters(row, rows)) for row in rows.values()]
        equations = ", ".join(f"{code.array(linear)} + constant * ({code.array(rest)})" for linear, rest in parts)
        shapes = ", ".join(f"({code.size(x.rows)}, {code.size(x.cols)})" for x in rows)
        for x in rows:
            del arguments.names[x.name]
        return f"probed(lambda constant, {', '.join(names)}: [{equations}], [{shapes}])"

    def _output(self, dual_model: DualModel) -> str:
        model = dual_model.model
        indices = self._problem.lowering.indices
        functions = self._problem.functions
        functions.work = 0
        with functions.assuming(model.needs):
            values = dict.fromkeys([model.poly, dual_model.with_kernels])
            forms = [indices.named_stack(value, (NEW_INDEX,), "", None) for value in values]
        hidden = functions.closure(x for form in forms for x in form.letters() if x in self._fresh)
        is_scalar = self._columnwise(forms[0]).cols == ONE
        takes_all = is_scalar and not self._arrays & {x.name for x in hidden}
        arguments = {parameter: new_point(parameter).name for parameter in model.parameters}
        for x in functions.closure(model.poly.letters()):
            if x.rows == NEW_SPACE and x in self._scope.letters("feature"):
                arguments[x.name.partition("#")[0]] = x.name
        new_kernels = {}
        for x, (kernel, side, stack, value) in dual_model.new_kernels.items():
            call = self._scope.symbols[stack.name].call
            assert call
            self.known[x.name], arguments[kernel] = Known("matrix", x.rows, x.cols), x.name
            new_kernels[x.name], self._formulas[x.name] = (kernel, side, call[1]), self._operator_formula(x.name, value)
        codes = "".join(self._array_formula(model.name, form) + "," for form in forms)
        return f"Output(({codes}), {arguments!r}, {new_kernels!r}, {takes_all}, {is_scalar})"

    def _requirement(self, number: int, relation: Relation) -> str:
        is_assumed = relation not in self._dual.conditions
        name = ("the assumption " if is_assumed else "the dual's condition ") + text(relation)

        def write(arguments: Arguments) -> str:
            code, axes = self._entrywise(arguments), free_indices(relation)
            symbol = self._scope.symbols.get(getattr(relation.left, "name", ""))
            if (
                symbol
                and symbol.bound is relation
                and symbol.letter
                and symbol.letter.kind == "diagonal"
                and symbol.name not in self._arrays
            ):
                return f"as_column({arguments(symbol.name)})[:, :, None], {code.code(relation.right, ())}"
            return f"{code.code(relation.left, axes)}, {code.code(relation.right, axes)}"

        sides = self._function(f"assumption_{number}", write)
        return f"Requirement({name!r}, {is_assumed}, {relation.operator!r}, {sides})"

    def _entrywise(self, arguments: Arguments) -> EntrywiseCode:
        def stack(name: str) -> str:
            symbol = self._scope.symbols[name]
            is_per_point = symbol.letter and symbol.letter.kind == "diagonal" and symbol.stack.cols == ONE
            return f"{'as_column' if is_per_point else 'as_array'}({arguments(name)})"

        return EntrywiseCode(self._scope, arguments, stack)

    def _formula_for(self, name: str) -> str | None:
        """How a name that is not passed follows from others."""
        fresh = next((fresh for x, fresh in self._fresh.items() if x.name == name), None)
        symbol = self._scope.symbols.get(name)
        if fresh:
            return self._function(name, lambda arguments: self._application(fresh.letter, symbol, arguments))
        if name in self._arrays or symbol is None or symbol.letter is not None or symbol.value is None:
            return None
        value = symbol.value
        if self._arrays & {x.name for x in value.letters()}:
            return self._array_formula(name, value)
        is_kernel = name in self._definitions
        return self._operator_formula(name, value if is_kernel else self._problem.lowering.with_kernels(value))

    def _application(self, x: Letter, symbol: Symbol | None, arguments: Arguments) -> str:
        fresh, code = self._fresh[x], MatrixCode(arguments, self._arrays)
        inside = [self._problem.lowering.with_kernels(argument) for argument in fresh.arguments]
        has_unknowns = bool(self._arrays & {y.name for y in self._problem.functions.closure([x])})
        if fresh.function in ("inv", "sqrt") and (x.is_scalar or not has_unknowns):
            function = "root" if fresh.function == "sqrt" else "reciprocal" if x.is_scalar else "inverse"
            return f"{function}({code.operator(inside[0])}, {text(self._raising.matrix(inside[0]))!r})"
        if fresh.function == "diag":
            return f"diagonal({code.array(inside[0])})"
        if symbol:
            node = symbol.definition or self._raising.matrix(inside[0])
            array = self._entrywise(arguments).stacked(node, symbol.indices)
        else:
            array = self._entrywise(arguments).stacked(self._raising.application(fresh), ())
        if x.is_scalar or x.kind == "diagonal":
            return f"{'trace' if x.is_scalar else 'diagonal'}({array})"
        return f"matrix({array}, {symbol.name.partition('#')[0] if symbol else fresh.function!r})"


def _form(x: Letter, has_rows_of_points: bool) -> str:
    if x.kind != "general":
        return x.kind
    if ONE in (x.rows, x.cols):
        return "scalar" if x.is_scalar else "vector"
    return "rows" if has_rows_of_points else "matrix"


def _grid(code: MatrixCode, blocks: system.Blocks) -> str:
    return "[" + ",\n         ".join(f"[{', '.join(map(code.block, row))}]" for row in blocks) + "]"


def _tuple(*codes: str) -> str:
    return "(" + "".join(f"\n        {code}," for code in codes) + "\n    )"


def _mapping(codes: dict[str, str]) -> str:
    return "{" + "".join(f"\n        {name!r}: {code}," for name, code in codes.items()) + "\n    }" if codes else "{}"
