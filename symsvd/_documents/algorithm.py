"""The solver's steps, from the kernel matrix on and in the document's names."""

from __future__ import annotations

from collections.abc import Iterator
from contextlib import suppress

from symsvd._checker.algebra import Letter, Poly
from symsvd._checker.definitions import closure
from symsvd._codegen.recipe.order import SolutionOrder, solution_order
from symsvd._codegen.recipe.recipe import Recipe
from symsvd._documents.algorithm_code import NoFunction, as_a_function, needs_features
from symsvd._documents.document import Algorithm, Block, Heading, Inline, Typeset, listed, say
from symsvd._documents.program_sections import between
from symsvd._documents.writing import Writing
from symsvd._judge.findings import Optimality
from symsvd._model import polynomials as polys
from symsvd._model.abbreviations import Use
from symsvd._model.problem import Aim
from symsvd._model.symbols import KNOWN_ROLES
from symsvd._record import QP, Pencil, Stationarity
from symsvd._syntax.tree import Name, Node

_GETS = Typeset(r"\gets")


def algorithm_section(
    writing: Writing, stationarity: Stationarity, recipe: Recipe | None, optimality: Optimality
) -> Iterator[Block]:
    """A function where the dual is one matrix problem, and otherwise steps that refer to its equations."""
    if recipe is None:
        return
    yield Heading("Algorithm")
    scaling = " Each solution is then scaled to meet the norm constraints." * bool(
        stationarity.reduction.normalisations
    )
    with suppress(NoFunction):
        box, meaning = as_a_function(writing, stationarity, recipe)
        yield from (box, say("Here ", meaning, ".", scaling))
        return
    yield Algorithm(list(_steps(writing, stationarity, optimality)))


def _steps(writing: Writing, stationarity: Stationarity, optimality: Optimality) -> Iterator[list[Inline]]:
    reduction, dual = stationarity.reduction, stationarity.solvable
    way_back = {x: own for x, own in reduction.way_back.items() if not needs_features(writing, stationarity, own.right)}
    found = [writing.value(x) for x in reduction.unknowns]
    used = [own.row for own in (*reduction.equations, *way_back.values())]
    equations = writing.cite(own.fact for own in reduction.equations)
    if isinstance(dual, QP):
        used += [stationarity.dual_value.right, *(own.row for own in dual.bounds.values())]
        solving = _solving_the_program(writing, optimality.dual_aim)
    elif isinstance(dual, Pencil):
        found.insert(0, writing.value(dual.spectral.letter))
        solving = ["the solutions of ", *equations, " with ", _leading(solution_order(writing.record))]
    else:
        solving = ["the solution of ", *equations]
    yield [Typeset(r"\mathbf{given}"), " ", *listed(_inputs(writing, stationarity, used), ", ")]
    yield [*listed(found, ", "), " ", _GETS, " ", *solving]
    for own in way_back.values():
        relation = writing.relation(own)
        yield [relation.left, " ", _GETS, " ", relation.right]
    biases: list[Letter] = []
    for margin in optimality.margins:
        relation, where = margin.tight.relation, between(margin.tight.where)
        opening = "or " * set(biases).issuperset(margin.biases)
        if relation.left in map(writing.value, margin.biases):
            yield [opening, relation.left, " ", _GETS, " ", relation.right, " at a point with ", *where]
        else:
            yield [opening, "solve ", relation, " for ", *writing.names(margin.biases), " at the points with ", *where]
        biases += margin.biases
    results = dict.fromkeys([*found, *map(writing.value, (*way_back, *biases))])
    yield [Typeset(r"\mathbf{return}"), " ", *listed(results, ", ")]


def _leading(order: SolutionOrder) -> str:
    """Say what marks the solutions that come first."""
    if order.gain is not None:
        return "the best values of the objective"
    return "the largest eigenvalues" if order.direction > 0 else "the smallest eigenvalues"


def _solving_the_program(writing: Writing, aim: Aim | None) -> list[Inline]:
    """Say how the unknowns of a dual with inequalities are found."""
    if aim is None:
        return ["a solution of the KKT conditions"]
    best = "maximiser" if aim is Aim.MAXIMIZE else "minimiser"
    step: list[Inline] = [f"a {best} of ", writing.reference("dual:objective")]
    if writing.dual_constraints:
        step += [" subject to ", *listed(map(writing.reference, writing.dual_constraints))]
    return step


def _inputs(writing: Writing, stationarity: Stationarity, used: list[Poly]) -> list[Node]:
    """The kernels, and the other known values that the steps hold."""
    scope, folding = writing.scope, writing.folding
    kernels = {own.letter.name for own in folding.used_as(Use.KERNEL)}
    others = {own.letter: own.value for own in folding.abbreviations if own.use not in (Use.KERNEL, Use.EIGENVALUE)}
    written = [polys.substitute(folding.with_kernels(poly), others) for poly in used]
    inside = [
        folding.with_kernels(own) for x in closure(y for poly in written for y in poly.letters()) for own in x.arguments
    ]
    names = {x.name for poly in (*written, *inside) for x in poly.letters()}
    if isinstance(stationarity.solvable, Pencil):
        names.discard(stationarity.solvable.spectral.parameter.name)
    known = (own for own in scope.with_role(*KNOWN_ROLES) if own.name in names and not own.is_new)
    symbols = [*(scope.symbols[name] for name in scope.symbols if name in kernels), *known]
    return [Name(own.name, own.at().indices) for own in symbols]
