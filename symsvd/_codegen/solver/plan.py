"""A recipe as the plan that the runtime takes: a lambdified function for each of its polynomials."""

from __future__ import annotations

from collections.abc import Collection, Iterable, Sequence

from symsvd._checker.algebra import Letter, Poly
from symsvd._checker.members import opened
from symsvd._checker.spaces import ONE, Key, name_in
from symsvd._codegen.recipe.member_rows import has_member_rows, member_rows, oriented_unknowns
from symsvd._codegen.recipe.program import Minimisation
from symsvd._codegen.recipe.recipe import Precondition, Recipe, Spectrum
from symsvd._codegen.recipe.shifts import Symmetry
from symsvd._codegen.solver.formulas import Formulas, as_known
from symsvd._codegen.solver.inputs import Inputs
from symsvd._codegen.solver.outputs import output_of
from symsvd._codegen.solver.printer import Closure, OperatorPrinter, Routine
from symsvd._derive.blocks import blocks_of
from symsvd._errors import SolverError
from symsvd._model import polynomials as polys
from symsvd._model.functions.base import Expr
from symsvd._model.symbols import UNKNOWN_ROLES
from symsvd._numeric.runtime.plan import (
    Clusters,
    Eigenvalue,
    Formula,
    MemberBlock,
    MemberRow,
    Move,
    Plan,
    ProgramLayout,
    ProgramRow,
    Relation,
    Requirement,
    Shift,
)
from symsvd._record import Blocks, LinearBlocks, PencilBlocks, Rows
from symsvd._syntax.printer import text
from symsvd._syntax.tree import ENTRYWISE, Sense


class Planner:
    def __init__(self, recipe: Recipe) -> None:
        self._recipe, self._scope = recipe, recipe.scope
        spectral = recipe.spectrum.spectral if recipe.spectrum else None
        eigenvalues = (spectral.letter, spectral.parameter) if spectral else ()
        self._solved_for = (*eigenvalues, *self._scope.letters(*UNKNOWN_ROLES))
        self._results = {x.name for x in self._solved_for}
        self._inputs = Inputs(recipe, self._results)
        self.formulas = Formulas(recipe, self._results)

    def plan(self) -> Plan:
        recipe = self._recipe
        self._inputs.declare()
        has_rows = has_member_rows(recipe)
        unknowns = oriented_unknowns(recipe)
        rows = self._member_rows(unknowns) if has_rows else ()
        system = None if has_rows else self._system()
        results = {self._inputs.key(x): self._inputs.reported_shape(x) for x in self._solved_for}
        keys = {name_in(key): key for key in results}
        for name, value in recipe.way_back.items():
            self.formulas.by_key[keys[name]] = self.formulas.of_arrays(name, value)
        problem = recipe.record.problem
        for own in problem.defaults:
            printer = OperatorPrinter(())
            array = printer.array(recipe.named(own.stack))
            self.formulas.by_key[own.letter.key] = self.formulas.made(
                "default", printer, as_known(own.letter, array, own.letter.name)
            )
        if problem.clustering and not recipe.spectrum:
            raise SolverError("clusters come from the solutions of an eigenproblem, and this dual is none")
        return Plan(
            known=self._inputs.known,
            formulas=self.formulas.by_key,
            kernels=self._inputs.kernels,
            requirements=tuple(map(self._requirement, recipe.preconditions)),
            unknowns={self._inputs.key(x.base): x.transposed for x in unknowns},
            system=system,
            results=results,
            outputs={
                own.dual_model.model.name: output_of(own, self._scope, self._inputs, self.formulas)
                for own in recipe.models
            },
            eigenvalue=self._eigenvalue(recipe.spectrum) if recipe.spectrum else None,
            program=self._layout(recipe.system) if isinstance(recipe.system, Minimisation) else None,
            families=self._inputs.families,
            sums=self.formulas.sums,
            rows=rows,
            aliases=dict(self._scope.former_names),
            defaults=tuple(own.letter.key for own in problem.defaults),
            clustering=Clusters(problem.clustering.model, problem.clustering.scores) if problem.clustering else None,
            shifts=tuple(map(self._shift, recipe.symmetries)),
        )

    def _shift(self, symmetry: Symmetry) -> Shift:
        """Give each term of a move a formula. A term of a sum over members is made once for each member."""
        moves = []
        for variable, change in symmetry.moves.items():
            for _, term in opened(change, variable.members):
                [offset] = [x for x in term.letters() if x.name == symmetry.offset.name]
                moves.append(Move(offset.key, self._inputs.key(variable), self.formulas.of_arrays("move", term)))
        return Shift(
            symmetry.offset.key,
            symmetry.offset.is_scalar,
            tuple(stack.key for stack in symmetry.stacks),
            tuple(stack.key for stack in symmetry.new_stacks),
            tuple(moves),
            symmetry.invariant_models,
        )

    def _member_rows(self, unknowns: Sequence[Letter]) -> tuple[MemberRow, ...]:
        def block(x: Letter, value: Poly) -> MemberBlock:
            printer = OperatorPrinter(())
            return MemberBlock(x.key, self.formulas.kept("block", printer, printer.block(value), [value]))

        def constant(value: Poly) -> Key:
            printer = OperatorPrinter(())
            return self.formulas.kept("constant", printer, printer.array(value), [value])

        def border(normals: Sequence[Poly]) -> Key:
            printer = OperatorPrinter(())
            return self.formulas.kept("border", printer, Routine("side_by_side", *map(printer.array, normals)), normals)

        return tuple(
            MemberRow(
                tuple(row.members),
                tuple(block(*own) for own in row.couplings),
                constant(row.constant),
                tuple(block(*own) for own in row.scaled),
                border(row.normals) if row.normals else None,
            )
            for row in member_rows(self._recipe, unknowns)
        )

    def _system(self) -> Formula:
        system, spectrum = self._recipe.system, self._recipe.spectrum
        if isinstance(system, Minimisation):
            return self._program_system(system)
        printer = OperatorPrinter(self._results if isinstance(system, Rows) else ())

        def grid(blocks: Blocks) -> list[list[Expr]]:
            return [list(map(printer.block, row)) for row in blocks]

        if isinstance(system, LinearBlocks):
            return self.formulas.made(
                "system", printer, [grid(system.blocks), list(map(printer.array, system.right)), None]
            )
        if isinstance(system, PencilBlocks):
            assert spectrum
            borders = [Routine("side_by_side", *map(printer.array, own)) if own else None for own in spectrum.borders]
            return self.formulas.made("pencil", printer, [grid(system.a), grid(system.b), borders])
        assert isinstance(system, Rows)
        _refuse_hidden_unknowns(system.polys.values(), system.polys)
        linear = [polys.with_letters(row, system.polys) for row in system.polys.values()]
        constants = [printer.array(row - own) for row, own in zip(system.polys.values(), linear, strict=True)]
        equations = Closure("", list(map(printer.symbol, system.polys)), list(map(printer.array, linear)))
        shapes = [list(map(printer.dimension, x.shape)) for x in system.polys]
        return self.formulas.made("system", printer, Routine("probed", equations, constants, shapes))

    def _program_system(self, program: Minimisation) -> Formula:
        """The slopes and the restrictions: as blocks and constants where they have those, and else as functions."""
        unknowns, gaps = tuple(program.slopes), [own.poly for own in program.restrictions]
        rows = [*program.slopes.values(), *gaps]
        linear = [polys.with_letters(row, unknowns) for row in rows]
        has_blocks = not program.is_curved and all(row.cols == ONE for row in rows)
        blocks = blocks_of(linear, unknowns) if has_blocks else None
        if not blocks:
            _refuse_hidden_unknowns(rows, self._solved_for)
        printer = OperatorPrinter(() if blocks else {*self._results, *(x.name for x in unknowns)})
        shapes = [list(map(printer.dimension, x.shape)) for x in unknowns]

        def function(parameters: Iterable[Letter], values: Iterable[Poly]) -> Expr:
            return Closure("", list(map(printer.symbol, parameters)), list(map(printer.array, values)))

        if program.is_curved:
            multipliers = [own.multiplier for own in program.restrictions if own.multiplier]
            slopes = function([*unknowns, *multipliers], program.slopes.values())
            return self.formulas.made("program", printer, [slopes, function(unknowns, gaps), shapes])
        constants = [printer.array(row - own) for row, own in zip(rows, linear, strict=True)]
        matrix = [list(map(printer.block, row)) for row in blocks] if blocks else function(unknowns, linear)
        return self.formulas.made("program", printer, [matrix, constants, shapes])

    def _layout(self, program: Minimisation) -> ProgramLayout:
        rows = (
            ProgramRow(own.is_equation, own.multiplier.key if own.multiplier else None) for own in program.restrictions
        )
        pivots = (
            self._requirement(Precondition(own, False))._replace(text=text(own.relation)) for own in program.pivots
        )
        is_homogeneous = polys.is_homogeneous(program.slopes.values(), program.slopes)
        return ProgramLayout(tuple(rows), program.is_dual, program.is_curved, tuple(pivots), is_homogeneous)

    def _eigenvalue(self, spectrum: Spectrum) -> Eigenvalue:
        x, parameter = spectrum.spectral.letter, spectrum.spectral.parameter
        norms = tuple(self.formulas.of_arrays("norm", *sides) for sides in spectrum.normalisations)
        biases, space = tuple(map(self._inputs.key, spectrum.biases)), spectrum.spectral.solutions
        basis = self._recipe.record.stationarity and self._recipe.record.stationarity.basis
        order = spectrum.order
        return Eigenvalue(
            x.name,
            parameter.name,
            spectrum.sign,
            spectrum.may_be_zero,
            space,
            biases,
            norms,
            order.direction,
            tuple(multiplier.name for multiplier in basis.multipliers) if basis else (),
            tuple(map(self._inputs.key, order.normed)),
            self.formulas.of_arrays("gain", order.gain) if order.gain else None,
            spectrum.is_mirrored,
        )

    def _requirement(self, precondition: Precondition) -> Requirement:
        lowered, is_assumed = precondition
        name = ("the assumption " if is_assumed else "the dual's condition ") + text(lowered.relation)
        printer, steps = self.formulas.entrywise(self._scope.axes(lowered.indices))
        operator = lowered.relation.operator
        # The terms that cancel on one side show how nearly the sides can be expected to agree.
        sums = [side for side in lowered.ordered if operator in (Sense.EQUAL, *ENTRYWISE) and len(side.terms) > 1]
        values = [*lowered.ordered, *(term for side in sums for term in polys.monomials(side))]
        sides = self.formulas.made("assumption", printer, list(map(steps.array, values)), steps)
        return Requirement(name, is_assumed, Relation(Sense.AT_LEAST if operator is Sense.AT_MOST else operator), sides)


def _refuse_hidden_unknowns(rows: Iterable[Poly], unknowns: Collection[Letter]) -> None:
    """A function that is probed gets nothing but the unknowns themselves anew."""
    if hidden := sorted(polys.reached(unknowns, (x for row in rows for x in row.letters() if x.definition))):
        raise SolverError(f"there is no solver: the equations have no block form in {hidden[0].name}")
