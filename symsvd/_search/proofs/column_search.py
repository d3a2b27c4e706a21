"""The search for one inequality: collects columns in rounds, until some of them add up to the goal.

A column is a square, a product of values with known signs, or a multiple of an equation. The goal's monomials bring
the columns that hold them, which bring new monomials, and so on.
"""

from __future__ import annotations

from collections.abc import Iterable
from dataclasses import replace
from fractions import Fraction
from functools import cache, partial
from typing import NamedTuple

from symsvd._budget import Budget
from symsvd._checker.algebra import Poly, Terms, identity, number, total
from symsvd._checker.facts import Fact
from symsvd._checker.letters import Letter, Monomial
from symsvd._checker.order import Known, Order, Square, Summand, polys_in, shows, value_of
from symsvd._checker.signs import Sign
from symsvd._model import polynomials as polys
from symsvd._model.functions.entries import UNIT
from symsvd._model.matching import contexts
from symsvd._search.proofs.cone import Column, WeightedColumns, weights_by_elimination, weights_by_programming
from symsvd._search.proofs.premises import Premises
from symsvd._search.proofs.products import Products, bounded_values
from symsvd._search.proofs.prover import Prover
from symsvd._search.proofs.rewriting import Use, orientations, terms_of
from symsvd._search.proofs.squares import Squares

_MOST_ROUNDS = 4
_MOST_COLUMNS = 12_000
_MOST_FACTS_IN_A_PRODUCT = 3
# When searches take turns, a wide one counts as if it had this much more headroom.
_HEADROOM_FOR_WIDTH = 2
# What the work costs in steps of a budget.
_STEPS_TO_READ_A_MONOMIAL = 8
_STEPS_PER_FACTOR_OF_A_PART = 8
_TERMS_PER_STEP = 4


class Reach(NamedTuple):
    """How far a search may stray from the goal."""

    # By how much a column's degree may pass the goal's.
    headroom: int
    # Whether to try squares and facts that no monomial asks for.
    is_wide: bool


class ColumnSearch:
    """The state of one search, which goes on one round at a time."""

    def __init__(
        self, wanted: Fact, premises: Premises, equations: Prover, products: Products, reach: Reach, budget: Budget
    ) -> None:
        """Start the search for a proof of `wanted`, a step that still lacks its terms and parts.

        `equations` has the premises' equations as rules and as linear facts.
        """
        self._wanted = wanted
        self._signs = premises.signs
        self._rewriter = equations.rewriter
        self._equations = equations.linear_facts
        self._products = products
        self._reach = reach
        self._budget = budget
        self._is_strict = wanted.order in (Order.GREATER, Order.DEFINITE)
        is_about_definiteness = wanted.order in (Order.SEMIDEFINITE, Order.DEFINITE)
        self._weak_order = Order.SEMIDEFINITE if is_about_definiteness else Order.AT_LEAST

        self._goal, _ = wanted.expanded_sides()
        self._reduced_goal = self._reduced(self._goal)
        matrices = [known for known in bounded_values(premises) if not known.poly.is_scalar]
        semidefinite = [known for known in matrices if known.positivity(self._signs).form >= Sign.NOT_NEGATIVE]
        self._squares = Squares(
            self._signs, semidefinite, partial(products.scalars_with, most_facts=1), self._goal.shape
        )

        self._counted_letters = self._letters_that_count(premises)
        self._degree = cache(lambda poly: polys.highest_degree(poly, self._counted_letters))
        goal_degree = max(self._degree(self._goal), self._degree(self._as_poly(self._reduced_goal)))
        self._highest_degree = goal_degree + reach.headroom

        self._columns: list[Column] = []
        self._tried_parts: set[Summand] = set()
        self._tried_multiples: set[Use] = set()
        self._column_keys: set[tuple[frozenset[tuple[Monomial, Fraction]], bool, bool]] = set()
        # The monomials in the order in which they were met, and how many of them have brought their columns.
        self._monomials = dict.fromkeys([*self._reduced_goal, *self._goal.terms])
        self._explored_count = 0
        self._rounds = 0

    @property
    def size(self) -> int:
        """A measure of how costly the next round is."""
        width = _HEADROOM_FOR_WIDTH if self._reach.is_wide else 0
        return len(self._monomials) * (1 + self._reach.headroom + width)

    @property
    def is_exhausted(self) -> bool:
        has_nothing_new = self._rounds > 1 and self._explored_count == len(self._monomials)
        return has_nothing_new or self._rounds >= _MOST_ROUNDS

    def next_round(self, may_program: bool) -> Fact | None:
        """Add the columns for the newest monomials, and return a proof if there is one now.

        The first round tries plain elimination. All else takes a linear program.
        """
        is_first_round = self._rounds == 0
        frontier = list(self._monomials)[self._explored_count :]
        self._explored_count = len(self._monomials)
        earlier_column_count = len(self._columns)
        self._add_columns(frontier, is_first_round)
        weighted = None
        if is_first_round:
            weighted = weights_by_elimination(self._reduced_goal, self._columns, self._is_strict, self._budget)
        if weighted is None and may_program and len(self._columns) > earlier_column_count:
            weighted = weights_by_programming(self._reduced_goal, self._columns, self._is_strict, self._budget)
        self._rounds += 1
        return None if weighted is None else self._proof_from(weighted)

    def _letters_that_count(self, premises: Premises) -> set[Letter]:
        """Choose the letters in which degrees are measured: the unknowns, or without any, all but the constants."""
        letters = self._goal.letters()
        for fact in (*self._equations, *premises.bounds):
            letters |= fact.poly.letters()
        unknowns = letters & premises.unknowns
        if unknowns:
            return unknowns
        # The rewriter's units are scalars that may be divided by. `UNIT` makes the basis vectors of free indices.
        units = self._rewriter.units
        return {
            letter for letter in letters if not (letter.is_ones or UNIT.is_function_of(letter) or (letter,) in units)
        }

    def _reduced(self, poly: Poly) -> Terms:
        """Rewrite the polynomial by the premises' rules, and return the terms that are left."""
        self._budget.spend(1 + len(poly.terms))
        return self._rewriter.reduce_terms(dict(poly.terms), poly.shape, self._budget)

    def _as_poly(self, terms: Terms) -> Poly:
        return Poly(*self._goal.shape, terms.items())

    def _add_columns(self, frontier: list[Monomial], is_first_round: bool) -> None:
        """Add the columns that these monomials ask for. Elimination prefers those that are added first."""
        is_wide = self._reach.is_wide
        has_square_shape = self._goal.rows == self._goal.cols
        if has_square_shape:
            self._collect_values_to_square(frontier, is_first_round)
        if is_wide or is_first_round:
            self._add_parts(self._squares.completed(self._reduced_goal))
        self._add_parts(self._squares.of_single_roots())
        for most_facts in (1, _MOST_FACTS_IN_A_PRODUCT):
            for monomial in frontier:
                self._add_parts(self._products.with_monomial(monomial, most_facts))
        if is_wide:
            self._add_parts(self._squares.of_pairs(self._has_a_known_monomial))
            self._add_parts(self._products.without_factors())
        if has_square_shape and not self._goal.is_scalar:
            # A projector is the square of itself.
            self._add_parts([(Square(self._goal, Known(identity(self._goal.rows))),)])
        for monomial in frontier:
            self._add_multiples(monomial)

    def _collect_values_to_square(self, frontier: list[Monomial], is_first_round: bool) -> None:
        """Find values whose squares may help to make up the goal, and store them in `self._squares`.

        `squares.py` calls such a value a *root*. Each new monomial in `frontier` is read as a square, so x'A'A x gives
        the root A x. The first round of a wide search also reads the goal's monomials as cross terms, so x'y gives the
        roots x and y. No column is added here: the caller makes columns from the stored roots.
        """
        for monomial in frontier:
            self._budget.spend(_STEPS_TO_READ_A_MONOMIAL)
            self._squares.read_as_square(monomial)
        if self._reach.is_wide and is_first_round:
            for monomial in self._reduced_goal:
                self._squares.read_as_cross_term(monomial)

    def _has_a_known_monomial(self, poly: Poly) -> bool:
        """Tell whether the polynomial, once rewritten, holds a monomial that the search has met already."""
        return not self._monomials.keys().isdisjoint(self._reduced(poly))

    def _add_parts(self, parts: Iterable[Summand]) -> None:
        """Add a column for each new part whose degree is within reach, and which has the sign that the goal needs."""
        for part in parts:
            self._budget.spend(1)
            degree = sum(map(self._degree, polys_in(part)))
            if degree > self._highest_degree or part in self._tried_parts:
                continue
            self._tried_parts.add(part)
            self._budget.spend(_STEPS_PER_FACTOR_OF_A_PART * len(part))
            if self._goal.is_scalar or shows(self._weak_order, [part], self._signs):
                is_strict = self._is_strict and shows(self._wanted.order, [part], self._signs)
                self._add_column(Column(self._reduced(value_of(part)), part, is_strict))

    def _add_multiples(self, monomial: Monomial) -> None:
        """Add a column for each new multiple of an equation that holds the monomial."""
        for fact in self._equations:
            for flipped, poly in orientations(fact.poly):
                self._budget.spend(1 + len(poly.terms) // _TERMS_PER_STEP)
                for pattern in self._patterns_within_reach(poly, monomial):
                    for context in contexts(pattern, monomial, self._rewriter.units, fact.members):
                        self._add_multiple(Use(fact, flipped, context), poly)

    def _patterns_within_reach(self, equation: Poly, monomial: Monomial) -> list[Monomial]:
        """List the equation's monomials that can be multiplied up to this one without passing the highest degree."""
        least_degree = polys.degree(monomial, self._counted_letters) + self._degree(equation) - self._highest_degree
        patterns = []
        for pattern in equation.terms:
            _, word = pattern
            if (word or equation.is_scalar) and polys.degree(pattern, self._counted_letters) >= least_degree:
                patterns.append(pattern)
        return patterns

    def _add_multiple(self, multiple: Use, equation: Poly) -> None:
        """Add a column for this multiple of the equation, unless it was tried before."""
        if multiple not in self._tried_multiples:
            self._tried_multiples.add(multiple)
            value = self._reduced(self._as_poly(multiple.context.around(equation)))
            self._add_column(Column(value, multiple=multiple))

    def _add_column(self, column: Column) -> None:
        """Add the column, unless it adds nothing or there are too many."""
        key = frozenset(column.value.items()), column.is_strict, column.multiple is None
        is_useful = column.value or column.is_strict
        if is_useful and key not in self._column_keys and len(self._columns) < _MOST_COLUMNS:
            self._column_keys.add(key)
            self._columns.append(column)
            self._monomials |= dict.fromkeys(column.value)

    def _proof_from(self, weighted: WeightedColumns) -> Fact:
        """Fill in the wanted step. Add the uses of the rewriter, which the columns took for granted."""
        rows = self._goal.rows
        terms = []
        parts = []
        for column, weight in weighted:
            if column.multiple:
                terms.append(column.multiple.term(number(weight), rows))
            else:
                parts.append((Known(number(weight)), *column.part))
        explained = total(self._goal.shape, [*(term.value() for term in terms), *map(value_of, parts)])
        uses = self._rewriter.reduce(self._goal - explained, self._budget).uses
        return replace(self._wanted, terms=(*terms_of(uses, rows), *terms), parts=tuple(parts))
