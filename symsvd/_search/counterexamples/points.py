"""Finds exact points at which a problem's hypotheses hold: witnesses, and counterexamples among them.

The search in `examples.py` proposes points from the derived polynomials. Each is then confirmed on the author's trees,
so a mistake in the search or in the derivation cannot refute a true claim.
"""

from __future__ import annotations

from collections import Counter
from collections.abc import Hashable, Iterable, Iterator, Sequence
from itertools import islice
from typing import NamedTuple

from symsvd._budget import Budget, OutOfSteps
from symsvd._checker.algebra import Poly
from symsvd._checker.letters import Letter
from symsvd._checker.spaces import Space, name_in
from symsvd._model.indices import Indices, Lowered
from symsvd._model.lowering import Lowering
from symsvd._model.problem import Question
from symsvd._model.scope import Scope
from symsvd._model.symbols import NEW_SPACE, UNKNOWN_ROLES, Role
from symsvd._record import Record
from symsvd._search.counterexamples.counterexample import Counterexample, describe
from symsvd._search.counterexamples.entry_equations import Inequality
from symsvd._search.counterexamples.evaluation import Breach, Evaluation
from symsvd._search.counterexamples.examples import Examples
from symsvd._search.counterexamples.hypotheses import features_are_functions, is_kkt_point
from symsvd._search.counterexamples.numbers import Undefined
from symsvd._syntax.tree import Relation, Sense

_EVALUATION_STEPS = 150_000
_STEPS_PER_PAIR_OF_SYMBOLS = 100
_MOST_CROSS_CHECKS = 12
_MOST_SAMPLED = 24
# In choosing generic witnesses: how many are looked at for each size above 1, how many are kept whatever they are,
# and in how many each unknown should be nonzero.
_MOST_LOOKED_AT = 60
_ALWAYS_KEPT = 2
_TIMES_NONZERO = 4


class _Setting(NamedTuple):
    """All that the search needs to know of a claim. Claims with the same setting share their examples."""

    premises: tuple[Relation, ...]
    assumes_kkt: bool
    least_sizes: tuple[tuple[Space, int], ...]
    new_letters: tuple[Letter, ...]


class Points:
    """The witnesses of one problem and of the claims about it. They are found on demand, and kept."""

    def __init__(self, record: Record) -> None:
        self.problem = record.problem
        self._scope = record.scope
        self._stationarity = record.stationarity
        self._examples: dict[_Setting, Examples] = {}
        self._generic: dict[Hashable, list[Evaluation]] = {}

    def has_witness(self, question: Question | None = None, conditions: Sequence[Relation] = ()) -> bool:
        """Tell whether the hypotheses of the claim, or of the file, hold somewhere together with the conditions."""
        return next(self._witnesses(question, conditions), None) is not None

    def first_witnesses(self, question: Question) -> list[Evaluation]:
        """List the first few points at which the claim's hypotheses hold."""
        return list(islice(self._witnesses(question), _MOST_SAMPLED))

    def cross_check(self, question: Question, conditions: Sequence[Relation]) -> None:
        """Assert that a proved claim holds at the witnesses, up to the first whose matrices need not commute."""
        for point in islice(self._witnesses(question, conditions), _MOST_CROSS_CHECKS):
            if self._confirmed_breach(question, point):
                raise AssertionError(f"a certificate and an exact evaluation disagree on {question.claim.name}")
            if all(size > 1 for size in point.sizes.values()):
                return

    def counterexample(self, question: Question) -> Counterexample | None:
        """Find a witness at which the claim fails. A solution that is all zeros says little, so it is a last resort."""
        assumes_kkt = self._assumes_kkt(question)
        unknowns = self._names_with_role(*UNKNOWN_ROLES)
        trivial = None
        for point in self._witnesses(question):
            is_trivial = assumes_kkt and not _nonzero_among(unknowns, point)
            if is_trivial and trivial:
                continue
            breach = self._confirmed_breach(question, point)
            if breach is None:
                continue
            counterexample = describe(question, point, breach, assumes_kkt)
            if not is_trivial:
                return counterexample
            trivial = counterexample
        return trivial

    def fails_at_a_glance(self, question: Question) -> bool:
        """Tell whether the claim fails at one of a few generic witnesses, which is cheaper than a full search."""
        return any(self._confirmed_breach(question, point) for point in self.generic_witnesses(question))

    def generic_witnesses(self, question: Question, size: int = 2) -> list[Evaluation]:
        """List a few witnesses with few zeros, and with a size as large as `size`. Each has a fresh budget.

        A wrong factor or sign may show only at such a point.
        """
        key = self._setting(question), question.presumed, size
        if key not in self._generic:
            candidates = islice(self._witnesses(question), _MOST_LOOKED_AT * (size - 1))
            self._generic[key] = self._with_few_zeros(candidates, size)
        return [
            Evaluation(self.problem, question.scope, point.sizes, point.values, Budget(_EVALUATION_STEPS))
            for point in self._generic[key]
        ]

    def _with_few_zeros(self, candidates: Iterable[Evaluation], wanted_size: int) -> list[Evaluation]:
        """Keep points until each unknown has been nonzero a few times at the wanted size."""
        unknowns = self._names_with_role(Role.VARIABLE, Role.MULTIPLIER)
        kept: list[Evaluation] = []
        # How often each unknown is nonzero among the kept points, by their largest size.
        times_nonzero: Counter[tuple[str, int]] = Counter()
        for point in candidates:
            size = min(wanted_size, max(point.sizes.values(), default=wanted_size))
            nonzero = _nonzero_among(unknowns, point)
            adds_variety = size > 1 and any(times_nonzero[name, size] < _TIMES_NONZERO for name in nonzero)
            if len(kept) < _ALWAYS_KEPT or adds_variety:
                kept.append(point)
                times_nonzero.update((name, size) for name in nonzero)
            is_enough = all(times_nonzero[name, wanted_size] >= _TIMES_NONZERO for name in unknowns)
            if len(kept) > _ALWAYS_KEPT and is_enough:
                break
        return kept

    def _names_with_role(self, *roles: Role) -> set[str]:
        return {letter.name for letter in self._scope.letters(*roles)}

    def _assumes_kkt(self, question: Question | None) -> bool:
        """Tell whether the KKT conditions are hypotheses. They are not for a claim that says what is `given`."""
        return self.problem.objective is not None and (question is None or question.claim.given is None)

    def _confirmed_breach(self, question: Question, point: Evaluation) -> Breach | None:
        """Find where the claim surely fails at the point.

        The search solved the derived KKT conditions. So if the claim assumes them, they are confirmed here from the
        author's trees.
        """
        try:
            breach = point.breach(question.claim.relation)
            if breach and self._assumes_kkt(question) and not is_kkt_point(point):
                return None
        except (Undefined, OutOfSteps):
            return None
        return breach

    def _witnesses(self, question: Question | None, conditions: Sequence[Relation] = ()) -> Iterator[Evaluation]:
        """Yield the examples at which the assumptions, the claim's premises and the conditions are confirmed."""
        problem = self.problem
        scope = question.scope if question else self._scope
        setting = self._setting(question)
        if setting not in self._examples:
            self._examples[setting] = self._start_search(question, setting, scope.child())
        presumed = question.presumed if question else ()
        relations = [*problem.assumptions, *presumed, *setting.premises, *conditions]
        budget = Budget(_EVALUATION_STEPS + _STEPS_PER_PAIR_OF_SYMBOLS * len(problem.scope.symbols) ** 2)
        for sizes, values in self._examples[setting]:
            point = Evaluation(problem, scope, sizes, values, budget)
            try:
                budget.spend()
                if all(map(point.holds, relations)) and features_are_functions(point):
                    yield point
            except Undefined:
                continue
            except OutOfSteps:
                return

    def _setting(self, question: Question | None) -> _Setting:
        """Describe what the search must satisfy for this claim, or for the file alone if there is none."""
        assumes_kkt = self._assumes_kkt(question)
        if question is None:
            return _Setting((), assumes_kkt, tuple(self._scope.sizes.items()), ())
        least_sizes = tuple(question.scope.sizes.items())
        return _Setting(question.claim.premises, assumes_kkt, least_sizes, _new_letters(question))

    def _start_search(self, question: Question | None, setting: _Setting, scope: Scope) -> Examples:
        """Hand the search every equation and every weak inequality among the hypotheses, as polynomials."""
        problem = self.problem
        equations: list[Poly] = []
        inequalities: list[Inequality] = []
        if self._stationarity and setting.assumes_kkt:
            equations += [fact.poly for fact in self._stationarity.equations]
            inequalities += [Inequality(pair.slack, pair.multiplier) for pair in self._stationarity.complements]
        claim_hypotheses = question.hypotheses if question else ()
        equations += [_stacked_slack(scope, hypothesis) for hypothesis in (*problem.hypotheses, *claim_hypotheses)]
        for relation in (*problem.assumptions, *setting.premises):
            if relation.operator in (Sense.AT_LEAST, Sense.AT_MOST):
                inequalities.append(Inequality(_stacked_slack(scope, Lowering(scope).relation(relation))))
        return Examples(problem, scope, equations, setting.new_letters, inequalities)


def _stacked_slack(scope: Scope, lowered: Lowered) -> Poly:
    """Subtract the smaller side from the larger, in matrix form if the relation has one."""
    left, right = Indices(scope).stacked_sides(lowered) or (lowered.left, lowered.right)
    return Lowered(lowered.relation, left, right).slack


def _nonzero_among(names: set[str], point: Evaluation) -> set[str]:
    """Collect those of the names that have a nonzero entry at the point."""
    return {name_in(key) for key, value in point.values.items() if name_in(key) in names and any(value.flat)}


def _new_letters(question: Question) -> tuple[Letter, ...]:
    """List the letters of the claim's new points, and of the features at them."""
    if not any(symbol.is_new for symbol in question.claim.symbols):
        return ()
    return tuple(letter for letter in question.scope.letters(Role.POINTS, Role.FEATURE) if letter.rows == NEW_SPACE)
