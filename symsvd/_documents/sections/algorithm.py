"""The section with the solver's steps, from the kernel matrix on and in the document's names."""

from __future__ import annotations

from collections.abc import Iterator

from symsvd._checker.algebra import Poly
from symsvd._checker.definitions import closure
from symsvd._checker.letters import Letter
from symsvd._codegen.recipe.order import SolutionOrder, solution_order
from symsvd._codegen.recipe.recipe import Recipe
from symsvd._documents.document import Algorithm, Block, Heading, Typeset
from symsvd._documents.prose import Phrase, clause, listed, say
from symsvd._documents.sections.algorithm_code import NoFunction, as_a_function, needs_features
from symsvd._documents.sections.dual_program import OBJECTIVE_KEY, listed_conditions
from symsvd._documents.writing import Writing
from symsvd._judge.findings import Margin, Optimality
from symsvd._model import polynomials as polys
from symsvd._model.abbreviations import Use
from symsvd._model.problem import Aim
from symsvd._model.symbols import KNOWN_ROLES
from symsvd._record import QP, Derived, Pencil, Stationarity
from symsvd._syntax.tree import Name, Node

_GIVEN = Typeset(r"\mathbf{given}")
_GETS = Typeset(r"\gets")
_RETURN = Typeset(r"\mathbf{return}")


def algorithm_section(
    writing: Writing, stationarity: Stationarity, recipe: Recipe | None, optimality: Optimality
) -> Iterator[Block]:
    """Write the solver as a function if the dual is one matrix problem, or else as steps that cite its equations."""
    if recipe is None:
        return
    yield Heading("Algorithm")
    try:
        function, explanation = as_a_function(writing, stationarity, recipe)
    except NoFunction:
        yield Algorithm(list(_steps(writing, stationarity, optimality)))
        return
    yield function
    is_scaled = bool(stationarity.reduction.normalisations)
    scaling = " Each solution is then scaled to meet the norm constraints." if is_scaled else ""
    yield say("Here ", explanation, ".", scaling)


def _steps(writing: Writing, stationarity: Stationarity, optimality: Optimality) -> Iterator[Phrase]:
    """Yield the lines of the box: the inputs, solving the dual, the way back, the biases, and the outputs."""
    reduction = stationarity.reduction
    way_back = {
        unknown: equation
        for unknown, equation in reduction.way_back.items()
        if not needs_features(writing, stationarity, equation.right)
    }
    solved = list(reduction.unknowns)
    if isinstance(stationarity.solvable_dual, Pencil):
        solved.insert(0, stationarity.solvable_dual.spectral.letter)

    yield [_GIVEN, " ", *listed(_inputs(writing, stationarity, list(way_back.values())), ", ")]
    targets = listed(map(writing.matrix, solved), ", ")
    yield [*targets, " ", _GETS, " ", *_solution_of_the_dual(writing, stationarity, optimality)]
    for equation in way_back.values():
        relation = writing.relation(equation)
        yield [relation.left, " ", _GETS, " ", relation.right]
    biases: list[Letter] = []
    for margin in optimality.margins:
        is_an_alternative = set(biases).issuperset(margin.biases)
        step = _finding_the_biases(writing, margin)
        yield ["or ", *step] if is_an_alternative else step
        biases += margin.biases
    outputs = dict.fromkeys(map(writing.matrix, [*solved, *way_back, *biases]))
    yield [_RETURN, " ", *listed(outputs, ", ")]


def _solution_of_the_dual(writing: Writing, stationarity: Stationarity, optimality: Optimality) -> Phrase:
    """Say what the dual's unknowns are set to."""
    if isinstance(stationarity.solvable_dual, QP):
        return _solution_of_the_program(writing, optimality.dual_aim)
    equations = writing.numbering.cite(equation.fact for equation in stationarity.reduction.equations)
    if isinstance(stationarity.solvable_dual, Pencil):
        return ["the solutions of ", *equations, " with ", _leading(solution_order(writing.record))]
    return ["the solution of ", *equations]


def _leading(order: SolutionOrder) -> str:
    """Say which solutions of an eigenproblem the solver returns first, as in "the largest eigenvalues"."""
    if order.gain is not None:
        return "the best values of the objective"
    return "the largest eigenvalues" if order.direction > 0 else "the smallest eigenvalues"


def _solution_of_the_program(writing: Writing, aim: Aim | None) -> Phrase:
    if aim is None:
        return ["a solution of the KKT conditions"]
    numbering = writing.numbering
    optimum = "maximiser" if aim is Aim.MAXIMIZE else "minimiser"
    constraints = clause(" subject to ", map(numbering.reference, numbering.dual_constraints))
    return [f"a {optimum} of ", numbering.reference(OBJECTIVE_KEY), *constraints]


def _finding_the_biases(writing: Writing, margin: Margin) -> Phrase:
    """Say how the biases are found from the points at which a constraint is tight."""
    relation = margin.tight.relation
    where = listed_conditions(margin.tight.where)
    if relation.left in map(writing.matrix, margin.biases):
        return [relation.left, " ", _GETS, " ", relation.right, " at a point with ", *where]
    return ["solve ", relation, " for ", *writing.names(margin.biases), " at the points with ", *where]


def _inputs(writing: Writing, stationarity: Stationarity, way_back: list[Derived]) -> list[Node]:
    """List the kernels, and then the other known values that the dual and these equations of the way back hold."""
    dual = stationarity.solvable_dual
    formulas = [equation.row for equation in (*stationarity.reduction.equations, *way_back)]
    if isinstance(dual, QP):
        formulas += [stationarity.dual_value.right, *(bound.row for bound in dual.bounds.values())]
    used = _names_beside_kernels(writing, formulas)
    if isinstance(dual, Pencil):
        # The eigenvalue determines this parameter.
        used.discard(dual.spectral.parameter.name)

    scope = writing.scope
    kernels = {kernel.letter.name for kernel in writing.folding.used_as(Use.KERNEL)}
    inputs = [symbol for name, symbol in scope.symbols.items() if name in kernels]
    inputs += [symbol for symbol in scope.with_role(*KNOWN_ROLES) if symbol.name in used and not symbol.is_new]
    return [Name(symbol.name, symbol.at().indices) for symbol in inputs]


def _names_beside_kernels(writing: Writing, formulas: list[Poly]) -> set[str]:
    """Collect the names in the formulas, also inside functions and centring matrices, but not inside kernels."""
    folding = writing.folding
    centrings = {
        abbreviation.letter: abbreviation.value
        for abbreviation in folding.abbreviations
        if abbreviation.use not in (Use.KERNEL, Use.EIGENVALUE)
    }
    written_out = [polys.substitute(folding.with_kernels(formula), centrings) for formula in formulas]
    reached = closure(letter for formula in written_out for letter in formula.letters())
    arguments = [folding.with_kernels(argument) for letter in reached for argument in letter.arguments]
    return {letter.name for poly in (*written_out, *arguments) for letter in poly.letters()}
