"""What is asked of every problem: whether it is convex, and what its tight constraints say of a bias."""

from __future__ import annotations

from collections.abc import Iterator
from contextlib import suppress
from dataclasses import replace
from itertools import islice

from symsvd._checker.algebra import Letter, Poly, identity, number, product
from symsvd._checker.spaces import ONE
from symsvd._derive.workbench import Workbench
from symsvd._errors import ProblemError
from symsvd._judge.attempts import Attempts
from symsvd._judge.findings import Convexity, Judgement, Margin, Optimality, Outcome, Pointwise
from symsvd._judge.verdicts import Judge
from symsvd._model import polynomials as polys
from symsvd._model.claims import posed
from symsvd._model.lowering import Lowering
from symsvd._model.problem import Aim, Claim, Constraint, Stance
from symsvd._model.symbols import UNKNOWN_ROLES, Role
from symsvd._printing.checked_printer import Raising
from symsvd._printing.to_tree import Notation
from symsvd._record import QP, Record, Stationarity
from symsvd._syntax import tree
from symsvd._syntax.tree import Relation, Sense, free_indices


def convexity_of(record: Record, judge: Judge) -> Convexity | None:
    """A quadratic is convex exactly when its terms of second degree are never negative."""
    problem, variables = record.problem, record.scope.letters(Role.VARIABLE)
    if problem.objective is None or problem.objective.aim is Aim.STATIONARY:
        return None
    if not problem.is_quadratic:
        return Convexity(Outcome.UNDECIDED)
    raising, span = Raising(record.scope), problem.objective.expression.span

    def of_degree(poly: Poly, degree: int) -> Poly:
        return polys.part(poly, lambda monomial: polys.degree(monomial, variables) == degree)

    equations = [own for own in problem.constraints if not own.is_inequality]

    def judged(name: str, squares: Poly, operator: Sense) -> Judgement:
        relation = Relation(raising.matrix(squares), tree.ZERO, operator, span=span)
        # Two feasible points differ by a solution of the equations without their constants.
        directions = tuple(Relation(raising.matrix(of_degree(own.gap, 1)), tree.ZERO) for own in equations)
        everywhere = posed(Claim(Stance.PROVE, name, relation, ()), record.scope.child())
        if proved := judge.at_a_glance(everywhere):
            return proved
        along_equations = judge.sceptically(
            posed(Claim(Stance.PROVE, name, relation, directions), record.scope.child())
        )
        # Only a dual with inequalities rests on the stronger statement, so no other is worth a second search.
        if directions and problem.inequalities and along_equations.outcome is Outcome.PROVED:
            stronger = judge.sceptically(everywhere)
            if stronger.outcome is Outcome.PROVED:
                return stronger
        return along_equations

    if curved := next((own for own in equations if of_degree(own.gap, 2)), None):
        return Convexity(Outcome.REFUTED, curved_equation=curved.multiplier)
    judgements: dict[Letter | None, Judgement] = {}
    try:
        if squares := of_degree(problem.objective.poly, 2):
            judgements[None] = judged(
                "convexity", squares, Sense.AT_LEAST if problem.objective.sign > 0 else Sense.AT_MOST
            )
        for own in problem.inequalities:
            if squares := of_degree(-Lowering(record.scope.child()).relation(own.relation).slack, 2):
                judgements[own.multiplier] = judged(f"convexity_{own.multiplier.name}", squares, Sense.AT_LEAST)
    except ProblemError:
        return Convexity(Outcome.UNDECIDED)
    outcomes = {own.outcome for own in judgements.values()} - {Outcome.PROVED}
    # A convex loss can be written in slacks that are not jointly convex.
    is_refuted = Outcome.REFUTED in outcomes and not problem.replacements
    outcome = Outcome.REFUTED if is_refuted else Outcome.UNDECIDED if outcomes else Outcome.PROVED
    needs_equations = any(judgement.claim.premises for judgement in judgements.values())
    return Convexity(outcome, judgements, in_all_directions=outcome is Outcome.PROVED and not needs_equations)


def dual_aim_of(record: Record, convexity: Convexity | None) -> Aim | None:
    """Tell whether the dual is maximised or minimised, where that is proved.

    The dual's objective is the Lagrangian where its derivatives in the variables vanish. That is its extremum, and so
    a bound on the objective, only if it is convex in all the variables together.
    """
    return record.problem.dual_aim if convexity and convexity.in_all_directions else None


def margins_of(record: Record) -> Iterator[Margin]:
    """For each constraint on the points that holds a variable which the dual has only as a multiplier."""
    known = record.stationarity
    if known is None or not isinstance(known.dual, QP):
        return
    for constraint in record.problem.constraints:
        m = constraint.multiplier
        present = record.scope.in_order(polys.held(record.scope.letters(Role.VARIABLE), constraint.gap))
        biases = [
            x for x in present if x not in (*known.reduction.unknowns, *known.reduction.way_back) and x.shape != m.shape
        ]
        if polys.reached(biases, (x for x in constraint.gap.letters() if x.is_sum)):
            # The constraint gives only a sum of them.
            continue
        if biases and m not in known.dual.swaps and m.cols == ONE and len(record.scope.by_letter[m].indices) == 1:
            with suppress(ProblemError):
                yield from _Margins(record, known, known.dual, constraint).found(biases)


class _Margins:
    def __init__(self, record: Record, known: Stationarity, dual: QP, constraint: Constraint) -> None:
        self._bench, self._known, self._dual = Workbench(record.problem, record.scope.child()), known, dual
        self._constraint, [self._index] = constraint, record.scope.by_letter[constraint.multiplier].indices

    def found(self, biases: list[Letter]) -> Iterator[Margin]:
        """With all its multipliers positive, the constraint is tight and its slack variables are 0."""
        constraint, bench = self._constraint, self._bench
        slacks = {m: x for m, x in self._dual.swaps.items() if polys.holds(constraint.gap, {x})}
        slacks = {m: x for m, x in slacks.items() if x not in biases}
        signs = [m for m in (constraint.multiplier, *slacks) if m in self._dual.bounds]
        if not signs:
            return
        # Nothing else bears on it, and the searches are far quicker without.
        involved = {constraint.multiplier, *slacks}
        complements = tuple(own for own in self._known.complements if own.multiplier in involved)
        self._known = replace(self._known, complements=complements)
        larger, smaller = constraint.ordered or (constraint.left, constraint.right)
        bare = polys.substitute(larger - smaller, {x: Poly(*x.shape) for x in slacks.values()})
        margin = bench.substituted(bare, {x: own.fact.right for x, own in self._known.reduction.way_back.items()})
        left = polys.with_letters(margin, bench.scope.letters(*UNKNOWN_ROLES))
        factor, sides = self._solved(margin, *biases) or (number(1), (left, left - margin))
        tight, zero = self._relation(*sides, Sense.EQUAL), polys.zero_like(bare)
        steps = [(signs, bare, zero), ([], bare, margin), ([], factor * bare, sides[0] - sides[1])]
        if not all(self._holds(own, self._relation(first, second, Sense.EQUAL)) for own, first, second in steps):
            return
        # Without slack variables, the constraint itself is all there is to say.
        limits = [] if slacks else [self._where([], self._relation(left, left - margin, Sense.AT_LEAST))]
        for m in signs if slacks else ():
            # A sign is far quicker to prove before the weights are put in.
            likely = (Sense.AT_MOST, Sense.AT_LEAST) if m == constraint.multiplier else (Sense.AT_LEAST, Sense.AT_MOST)
            proved = (own for own in likely if self._holds([m], self._relation(bare, zero, own)))
            limits += (self._where([m], self._relation(left, left - margin, own)) for own in islice(proved, 1))
        yield Margin(tuple(biases), self._where(signs, tight), tuple(limits))

    def _solved(self, margin: Poly, bias: Letter, *others: Letter) -> tuple[Poly, tuple[Poly, Poly]] | None:
        """Where the bias has coefficients of 1 or -1: those, and the margin times them with the bias on the left."""
        own = polys.with_letters(margin, {bias})
        signs = polys.as_diagonal(polys.substitute(own, {bias: number(1)})) if bias.is_scalar and not others else None
        if signs is None or self._bench.tidy(signs * signs) != identity(signs.rows):
            return None
        return signs, (
            product(bias) * polys.ones(signs.rows),
            polys.plus_first(self._bench.tidy(signs * (own - margin))),
        )

    def _relation(self, left: Poly, right: Poly, operator: Sense) -> Relation:
        sides = [self._bench.named(left), self._bench.named(right)]
        first, second = self._bench.raising.alike(sides, Notation.INDEX, indices=(self._index,))
        if not self._bench.scope.axes(free_indices(Relation(first, second))):
            first, second = (self._bench.raising.entry(side, self._index) for side in sides)
        return Relation(first, second, operator)

    def _holds(self, signs: list[Letter], relation: Relation) -> bool:
        """Whether it is proved once it is multiplied by those multipliers."""
        factors = [self._bench.raising.entry(product(m), self._index) for m in signs]
        sides = (tree.times(*factors, side) for side in (relation.left, relation.right))
        question = posed(
            Claim(Stance.PROVE, "", Relation(next(sides), next(sides), relation.operator), None),
            self._bench.scope.child(),
        )
        theorem = Attempts(Workbench(self._bench.problem, question.scope.child()), question, self._known).theorem(False)
        return bool(theorem and not theorem.is_conditional)

    def _where(self, signs: list[Letter], relation: Relation) -> Pointwise:
        bounds = (self._dual.bounds[m] for m in signs)
        strict = {Sense.AT_LEAST: Sense.GREATER, Sense.AT_MOST: Sense.LESS}
        return Pointwise(tuple(self._relation(own.left, own.right, strict[own.operator]) for own in bounds), relation)


def optimality_of(record: Record, convexity: Convexity | None) -> Optimality:
    return Optimality(convexity, tuple(margins_of(record)), dual_aim_of(record, convexity))
