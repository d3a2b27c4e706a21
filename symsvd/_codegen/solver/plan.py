"""Turns a recipe into the plan that the runtime takes, with a lambdified function for each of its polynomials."""

from __future__ import annotations

from collections.abc import Iterable

from symsvd._checker.letters import Letter
from symsvd._checker.members import opened
from symsvd._checker.spaces import Key, name_in
from symsvd._codegen.recipe.member_rows import has_member_rows, oriented_unknowns
from symsvd._codegen.recipe.program import Minimisation
from symsvd._codegen.recipe.recipe import Precondition, Recipe, Spectrum
from symsvd._codegen.recipe.shifts import Symmetry
from symsvd._codegen.solver.dialects import OperatorPrinter
from symsvd._codegen.solver.formulas import Formulas, as_known
from symsvd._codegen.solver.inputs import Inputs
from symsvd._codegen.solver.outputs import output_of
from symsvd._codegen.solver.systems import rows_for_members, system_formula
from symsvd._errors import SolverError
from symsvd._model import polynomials as polys
from symsvd._model.symbols import UNKNOWN_ROLES
from symsvd._numeric.runtime.plan import (
    Clusters,
    Eigenvalue,
    Move,
    Output,
    Plan,
    ProgramLayout,
    ProgramRow,
    Relation,
    Requirement,
    Shift,
)
from symsvd._syntax.printer import text
from symsvd._syntax.tree import ENTRYWISE, Sense


class Planner:
    """Makes the plan of one recipe. Whatever `formulas` adds later joins that plan too."""

    def __init__(self, recipe: Recipe) -> None:
        self._recipe = recipe
        self._scope = recipe.scope
        # The unknowns that a solution reports.
        self._solved_for: list[Letter] = []
        if recipe.spectrum:
            self._solved_for += [recipe.spectrum.spectral.letter, recipe.spectrum.spectral.parameter]
        self._solved_for += recipe.scope.letters(*UNKNOWN_ROLES)
        names = {letter.name for letter in self._solved_for}
        self._inputs = Inputs(recipe, names)
        self.formulas = Formulas(recipe, names)

    def plan(self) -> Plan:
        """Describe the inputs and the results, and make every formula that a run needs."""
        recipe = self._recipe
        inputs = self._inputs
        inputs.declare()
        has_rows = has_member_rows(recipe)
        unknowns = oriented_unknowns(recipe)
        rows = rows_for_members(recipe, self.formulas, unknowns) if has_rows else ()
        system = None if has_rows else system_formula(recipe, self.formulas, self._solved_for)
        results = {inputs.key(letter): inputs.reported_shape(letter) for letter in self._solved_for}
        self._add_way_back(results)
        defaults = self._add_defaults()
        clustering = self._clustering()
        return Plan(
            known=inputs.known,
            formulas=self.formulas.by_key,
            kernels=inputs.kernels,
            requirements=tuple(map(self._requirement, recipe.preconditions)),
            unknowns={inputs.key(unknown.base): unknown.transposed for unknown in unknowns},
            system=system,
            results=results,
            outputs=self._outputs(),
            eigenvalue=self._eigenvalue(recipe.spectrum) if recipe.spectrum else None,
            program=self._program_layout(recipe.system) if isinstance(recipe.system, Minimisation) else None,
            families=inputs.families,
            sums=self.formulas.sums,
            rows=rows,
            aliases=dict(self._scope.former_names),
            defaults=defaults,
            clustering=clustering,
            shifts=tuple(map(self._shift, recipe.symmetries)),
        )

    def _add_way_back(self, results: Iterable[Key]) -> None:
        """Add the formula of each eliminated unknown, under its key among the results."""
        keys = {name_in(key): key for key in results}
        for name, value in self._recipe.way_back.items():
            self.formulas.by_key[keys[name]] = self.formulas.of_arrays(name, value)

    def _add_defaults(self) -> tuple[Key, ...]:
        """Add a formula for each input that has a default, and return their keys."""
        defaults = self._recipe.record.problem.defaults
        for default in defaults:
            printer = OperatorPrinter()
            value = as_known(
                default.letter, printer.array(self._recipe.with_kernel_names(default.stack)), default.letter.name
            )
            self.formulas.by_key[default.letter.key] = self.formulas.make("default", printer, value)
        return tuple(default.letter.key for default in defaults)

    def _clustering(self) -> Clusters | None:
        clustering = self._recipe.record.problem.clustering
        if not clustering:
            return None
        if not self._recipe.spectrum:
            raise SolverError("clusters come from the solutions of an eigenproblem, and this dual is none")
        return Clusters(clustering.model, clustering.scores)

    def _outputs(self) -> dict[str, Output]:
        return {
            forms.dual_model.model.name: output_of(forms, self._scope, self._inputs, self.formulas)
            for forms in self._recipe.models
        }

    def _shift(self, symmetry: Symmetry) -> Shift:
        """Give each term of a move a formula. A term of a sum over members is made once for each member."""
        moves = []
        for variable, change in symmetry.moves.items():
            for _, term in opened(change, variable.members):
                [offset] = [letter for letter in term.letters() if letter.name == symmetry.offset.name]
                moves.append(Move(offset.key, self._inputs.key(variable), self.formulas.of_arrays("move", term)))
        return Shift(
            offset=symmetry.offset.key,
            is_scalar=symmetry.offset.is_scalar,
            stacks=tuple(stack.key for stack in symmetry.stacks),
            new_stacks=tuple(stack.key for stack in symmetry.new_stacks),
            moves=tuple(moves),
            invariant_models=symmetry.invariant_models,
        )

    def _program_layout(self, program: Minimisation) -> ProgramLayout:
        rows = tuple(
            ProgramRow(restriction.is_equation, restriction.multiplier.key if restriction.multiplier else None)
            for restriction in program.restrictions
        )
        pivots = tuple(
            self._requirement(Precondition(pivot, is_assumed=False))._replace(text=text(pivot.relation))
            for pivot in program.convexity_conditions
        )
        is_homogeneous = polys.is_homogeneous(program.slopes.values(), program.slopes)
        return ProgramLayout(rows, program.is_dual, program.has_quadratic_constraints, pivots, is_homogeneous)

    def _eigenvalue(self, spectrum: Spectrum) -> Eigenvalue:
        """Describe the eigenvalue for the runtime, with keys and formulas in place of letters and polynomials."""
        stationarity = self._recipe.record.stationarity
        basis = stationarity and stationarity.basis
        order = spectrum.order
        return Eigenvalue(
            name=spectrum.spectral.letter.name,
            parameter=spectrum.spectral.parameter.name,
            sign=spectrum.sign,
            may_be_zero=spectrum.may_be_zero,
            solutions=spectrum.spectral.solutions,
            normalisations=tuple(self.formulas.of_arrays("norm", *sides) for sides in spectrum.normalisations),
            biases=tuple(map(self._inputs.key, spectrum.biases)),
            direction=order.direction,
            orthonormal=tuple(multiplier.name for multiplier in basis.multipliers) if basis else (),
            normed=tuple(map(self._inputs.key, order.normed)),
            gain=self.formulas.of_arrays("gain", order.gain) if order.gain else None,
            is_mirrored=spectrum.is_mirrored,
        )

    def _requirement(self, precondition: Precondition) -> Requirement:
        """Make what the runtime tests for a precondition: a formula for its sides, and its text for messages."""
        lowered, is_assumed = precondition
        sense = lowered.relation.operator
        values = list(lowered.ordered)
        if sense in (Sense.EQUAL, *ENTRYWISE):
            # The terms that cancel on one side show how nearly the sides can be expected to agree.
            sums = [side for side in lowered.ordered if len(side.terms) > 1]
            values += [term for side in sums for term in polys.monomials(side)]
        printer, steps = self.formulas.entrywise(self._scope.axes(lowered.indices))
        sides = self.formulas.make("assumption", printer, list(map(steps.array, values)), steps)
        # The larger side comes first in any case.
        relation = Relation.AT_LEAST if sense is Sense.AT_MOST else Relation(sense)
        source = "the assumption" if is_assumed else "the dual's condition"
        return Requirement(f"{source} {text(lowered.relation)}", is_assumed, relation, sides)
