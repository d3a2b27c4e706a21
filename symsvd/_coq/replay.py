"""Replays a certificate in Coq: each of the checker's facts becomes a fact on the formula of its entries.

A step says that its polynomial, times some factors, is a sum of multiples of earlier equations and of parts whose signs
are known. That sum becomes the reason for the fact in Coq. A hypothesis follows from the facts that the script keeps.
"""

from __future__ import annotations

from collections.abc import Callable, Sequence
from typing import NamedTuple

from symsvd._checker import facts as checked_facts
from symsvd._checker import order
from symsvd._checker.algebra import Poly
from symsvd._checker.facts import Fact
from symsvd._checker.members import members_of
from symsvd._checker.order import Order
from symsvd._coq.binders import Bindings, bindings_for_members, index_binder, innermost_first, member_binder
from symsvd._coq.errors import NoReason, NotExported
from symsvd._coq.formulas import (
    Add,
    Axis,
    CoqFact,
    Formula,
    Index,
    Mul,
    Opp,
    Sign,
    Square,
    added,
    free_indices,
    minus,
    multiplied,
    summed,
)
from symsvd._coq.parts import ENTRYWISE_SIGNS, PartReasons, Vector
from symsvd._coq.polynomials import Matrix, PolynomialTranslator
from symsvd._coq.script import Script
from symsvd._coq.signs import prove_sign, reason_for
from symsvd._coq.tables import Tables
from symsvd._model.functions.entries import indices_of
from symsvd._model.scope import Scope

# A hypothesis that a matrix M is semidefinite. It takes a vector x, and gives the fact that the *form* x' M x is >= 0.
FormHypothesis = Callable[[Vector], CoqFact]


class _Goal(NamedTuple):
    """A general entry of one of the checker's facts, which is what Coq proves in its place."""

    fact: Fact
    bindings: Bindings
    row: Axis
    col: Axis
    formula: Formula

    @property
    def indices(self) -> list[Index]:
        return innermost_first(self.bindings, (self.row, self.col))

    @property
    def sign(self) -> Sign:
        return ENTRYWISE_SIGNS[self.fact.order]


class _Replayed(NamedTuple):
    """A goal, and the fact that proves it."""

    goal: _Goal
    coq_fact: CoqFact


class Replay:
    """The replay of one certificate. Each fact on entries is proved once, and cited after that."""

    def __init__(
        self,
        scope: Scope,
        script: Script,
        tables: Tables,
        polynomials: PolynomialTranslator,
        form_hypotheses: Sequence[FormHypothesis],
    ) -> None:
        self._scope = scope
        self._script = script
        self._tables = tables
        self._polynomials = polynomials
        self._form_hypotheses = form_hypotheses
        self._parts = PartReasons(script, tables, polynomials, self._cite, self.prove_form)
        self._replayed: dict[Fact, _Replayed] = {}

    def prove_entries(self, claim: Fact) -> CoqFact:
        """Prove an equation or an entrywise inequality, with all that it rests on."""
        # In this order no step waits on a long chain of others, so the recursion stays shallow.
        for fact in claim.support():
            if fact.order in ENTRYWISE_SIGNS:
                self._replay(fact)
        return self._replay(claim).coq_fact

    def _replay(self, fact: Fact) -> _Replayed:
        """Prove a general entry of a fact, or return the proof that was made before."""
        if fact not in self._replayed:
            bindings = self._bind_free_indices(fact.poly)
            row, col = self._tables.new_axes(fact.poly.shape)
            goal = _Goal(fact, bindings, row, col, self._polynomials.matrix(fact.poly, bindings).entry(row, col))
            try:
                self._replayed[fact] = _Replayed(goal, self._prove(goal))
            except KeyError:  # An index was looked up in bindings that lack it.
                raise NotExported("a step of its proof has an index that its result does not") from None
        return self._replayed[fact]

    def _bind_free_indices(self, poly: Poly) -> Bindings:
        """Make a new formula index for each free member and each free index of a polynomial."""
        binders = [member_binder(member) for member in members_of(poly)]
        binders += [index_binder(self._scope, name) for name in indices_of(poly.letters())]
        return self._tables.new_bindings(sorted(binders))

    def _cite(self, fact: Fact, bindings: Bindings) -> Matrix:
        """Write each entry of an earlier fact as a citation, at the indices in `bindings`."""
        goal, coq_fact = self._replay(fact)

        def entry(row: Axis, col: Axis) -> Formula:
            renaming = {index: bindings[binder] for binder, index in goal.bindings.items()}
            for stated_axis, cited_axis in ((goal.row, row), (goal.col, col)):
                if stated_axis and cited_axis:
                    renaming[stated_axis] = cited_axis
            return coq_fact.cite([renaming[index] for index in coq_fact.indices])

        return Matrix(fact.poly.shape, entry)

    def _prove(self, goal: _Goal) -> CoqFact:
        """Prove a goal by the rule that the checker used for its fact."""
        fact = goal.fact
        if fact.terms is None:
            return self._by_hypotheses(goal)
        if fact.between:
            return self._by_two_inequalities(goal)
        if fact.squared:
            return self._by_squared_norm(goal)
        if fact.of_squares:
            return self._by_squares_of_sides(goal)
        reason = self._reason_of_step(fact, goal.bindings, goal.row, goal.col)
        return self._by_cancelling(fact, goal.bindings, goal.indices, goal.formula, reason)

    def _by_reason(self, sign: Sign, indices: list[Index], formula: Formula, reason: Formula) -> CoqFact:
        """Prove the sign of a formula from a reason that equals it, after any pending facts on tables."""
        self._tables.prove_pending()
        return self._script.by_reason(sign, indices, formula, reason)

    def _by_hypotheses(self, goal: _Goal) -> CoqFact:
        """Prove a goal that the checker took as a hypothesis, from the facts that the script keeps."""
        self._tables.prove_pending()
        try:
            return prove_sign(self._script, goal.sign, goal.indices, goal.formula)
        except NoReason:
            raise NotExported(f"it rests on {goal.fact.name}, which has no proof in the Coq library") from None

    def _by_two_inequalities(self, goal: _Goal) -> CoqFact:
        """Prove `left = right` from `left >= right` and `right >= left`."""
        halves = []
        for formula, inequality in zip((goal.formula, Opp(goal.formula)), goal.fact.between, strict=True):
            citation = self._cite(inequality, goal.bindings).entry(goal.row, goal.col)
            halves.append(self._by_reason(Sign.NOT_NEGATIVE, goal.indices, formula, citation))
        return self._script.by_lemma("by_both", goal.sign, goal.indices, goal.formula, *halves)

    def _by_squared_norm(self, goal: _Goal) -> CoqFact:
        """Prove that each entry is 0, from a step which shows that the sum of their squares is."""
        axes = [axis for axis in (goal.row, goal.col) if axis]
        indices = innermost_first(goal.bindings, ())
        square = Square(goal.formula)
        reason = self._reason_of_step(goal.fact, goal.bindings, None, None)
        is_zero = self._by_cancelling(goal.fact, goal.bindings, indices, summed(axes, square), reason)
        # Open one sum at a time: terms that are not negative and add up to 0 are all 0.
        for position, axis in enumerate(axes):
            indices = [axis, *indices]
            summand = summed(axes[position + 1 :], square)
            not_negative = self._by_reason(Sign.NOT_NEGATIVE, indices, summand, summand)
            is_zero = self._script.by_lemma("by_terms", Sign.ZERO, indices, summand, not_negative, is_zero)
        return self._script.by_lemma("by_square", Sign.ZERO, goal.indices, goal.formula, is_zero)

    def _by_squares_of_sides(self, goal: _Goal) -> CoqFact:
        """Compare two scalars, from a step that compares their squares."""
        fact = goal.fact
        left = self._polynomials.scalar(fact.left, goal.bindings)
        right = self._polynomials.scalar(fact.right, goal.bindings)
        reason = self._reason_of_step(fact, goal.bindings, None, None)
        difference_of_squares = minus(Mul(left, left), Mul(right, right))
        squares = self._by_cancelling(fact, goal.bindings, goal.indices, difference_of_squares, reason)
        premises = [prove_sign(self._script, Sign.NOT_NEGATIVE, goal.indices, left)]
        if goal.sign is Sign.ZERO:
            lemma = "by_equal_squares"
            premises.append(prove_sign(self._script, Sign.NOT_NEGATIVE, goal.indices, right))
        else:
            # The smaller side may have any sign.
            lemma = f"@by_larger_square R _ _ _ _ {goal.sign} isT"
        sides = self._script.by_lemma(lemma, goal.sign, goal.indices, minus(left, right), *premises, squares)
        return self._by_reason(goal.sign, goal.indices, goal.formula, sides.cite())

    def _by_cancelling(
        self, step: Fact, bindings: Bindings, indices: list[Index], formula: Formula, reason: Formula
    ) -> CoqFact:
        """Prove the sign of a formula, given a reason for its product with the step's factors or with its scale.

        An equation may have nonzero factors, and an inequality a positive scale. They are cancelled one by one.
        """
        sign = ENTRYWISE_SIGNS.get(step.order, Sign.NOT_NEGATIVE)
        factors = [self._prove_nonzero(factor, bindings, indices) for factor in step.factors]
        factors += [self._prove_positive(piece, bindings, indices) for piece in step.scale]
        products = [formula]
        for factor in factors:
            products.append(Mul(factor.formula, products[-1]))
        proved = self._by_reason(sign, indices, products.pop(), reason)
        lemma = "by_scaling" if step.scale else "by_cancelling"
        for factor in reversed(factors):
            proved = self._script.by_lemma(lemma, sign, indices, products.pop(), factor, proved)
        return proved

    def _prove_nonzero(self, factor: checked_facts.Factor, bindings: Bindings, indices: list[Index]) -> CoqFact:
        """Prove that a factor is not zero: directly, or because its product with its cofactor is not."""
        value = self._polynomials.scalar(factor.value, bindings)
        cofactor = self._polynomials.scalar(factor.cofactor, bindings)
        self._tables.prove_pending()
        try:
            return prove_sign(self._script, Sign.NOT_ZERO, indices, value)
        except NoReason:
            product = prove_sign(self._script, Sign.NOT_ZERO, indices, Mul(value, cofactor))
            return self._script.by_lemma("by_factor", Sign.NOT_ZERO, indices, value, product)

    def _prove_positive(self, piece: order.Known, bindings: Bindings, indices: list[Index]) -> CoqFact:
        """Prove that a scalar by which an inequality was scaled is positive."""
        value = self._polynomials.scalar(piece.poly, bindings)
        reason = self._parts.entries_of_piece(piece, bindings).only_entry()
        return self._by_reason(Sign.POSITIVE, indices, value, reason)

    def _reason_of_step(self, step: Fact, bindings: Bindings, row: Axis, col: Axis) -> Formula:
        """Write one entry of the sum of a step's parts and terms."""
        is_strict = step.order is Order.GREATER
        entries_of_part = self._parts.strict_entries_of_part if is_strict else self._parts.entries_of_part
        summands = [entries_of_part(part, bindings) for part in step.parts]
        summands.append(self.sum_of_terms(step, bindings))
        return added(summand.entry(row, col) for summand in summands)

    def sum_of_terms(self, step: Fact, bindings: Bindings) -> Matrix:
        """Write the sum of a step's multiples of equations, with each entry as a reason why it is 0."""

        def entry(row: Axis, col: Axis) -> Formula:
            return added(self._entry_of_term(term, bindings, row, col) for term in step.terms or ())

        return Matrix(step.poly.shape, entry)

    def _entry_of_term(self, term: checked_facts.Term, step_bindings: Bindings, row: Axis, col: Axis) -> Formula:
        """Write one entry of `left * fact * right` or of `outer * tr(left * fact * right)`, summed over members."""
        polynomials = self._polynomials
        bound = self._tables.new_bindings(map(member_binder, term.over))
        bindings = {**step_bindings, **bound}
        cited = self._cite(term.fact, bindings | bindings_for_members(term.renaming, bindings))
        left = polynomials.matrix(term.left, bindings)
        right = polynomials.matrix(term.right, bindings)
        multiple = polynomials.times(polynomials.times(left, cited.T if term.transposed else cited), right)
        if term.outer is None:
            return summed(bound.values(), multiple.entry(row, col))
        outer = polynomials.matrix(term.outer, bindings).entry(row, col)
        return summed(bound.values(), Mul(outer, polynomials.trace(multiple)))

    def prove_form(self, fact: Fact, bindings: Bindings, vector: Vector) -> CoqFact:
        """Prove that the quadratic form of a semidefinite fact is not negative at a vector."""
        form = self._quadratic_form(self._polynomials.matrix(fact.poly, bindings), vector)
        if fact.terms is None:
            reason = self._reason_for_assumed_form(fact, bindings, vector, form)
            return self._by_reason(Sign.NOT_NEGATIVE, free_indices(Add(form, reason)), form, reason)
        parts = [self._parts.form_of_part(part, bindings, vector) for part in fact.parts]
        reason = added([*parts, self._quadratic_form(self.sum_of_terms(fact, bindings), vector)])
        return self._by_cancelling(fact, bindings, free_indices(Add(form, reason)), form, reason)

    def _quadratic_form(self, matrix: Matrix, vector: Vector) -> Formula:
        """Write `vector' matrix vector` as a sum over the row and the column."""
        row, col = self._tables.new_axes(matrix.shape)
        return summed([row, col], multiplied([vector(row), matrix.entry(row, col), vector(col)]))

    def _reason_for_assumed_form(self, hypothesis: Fact, bindings: Bindings, vector: Vector, form: Formula) -> Formula:
        """Find why the form of a hypothesis is not negative, by taking all semidefinite hypotheses at the vector."""
        for form_hypothesis in self._form_hypotheses:
            self._script.keep(form_hypothesis(vector))
        self._tables.prove_pending()
        if not hypothesis.poly.is_diagonal:
            return reason_for(self._script, Sign.NOT_NEGATIVE, form)
        index = self._tables.new_axis(hypothesis.poly.rows)
        weight = self._parts.diagonal_entry(order.Known(hypothesis.poly), bindings, index)
        return summed([index], Mul(weight, Square(vector(index))))
