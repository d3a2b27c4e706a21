"""Finds which of a file's assumptions a proof may rest on, so that its verdict can show them."""

from __future__ import annotations

from symsvd._checker.certificate import Theorem
from symsvd._checker.definitions import closure
from symsvd._model.problem import Problem, Question
from symsvd._search.proofs.premises import Supposition
from symsvd._syntax.tree import Relation, Sense


def relevant_assumptions(problem: Problem, question: Question, theorem: Theorem) -> tuple[Relation, ...]:
    """List the equations that the proof cites, and each sign or inverse that is about a name in it.

    The list may hold an assumption that the proof does not need, but it never lacks one that it does.
    """
    scope = question.scope
    cited = {fact.relation for fact in theorem.hypotheses if isinstance(fact, Supposition)}
    sides = [side for fact in theorem.claim.support() for side in (fact.left, fact.right)]
    letters = closure(letter for side in sides for letter in side.letters())
    names_in_claim = scope.mentioned([question.claim.relation, *question.claim.premises])
    names = {letter.name for letter in letters} | names_in_claim

    def is_relevant(assumption: Relation) -> bool:
        if assumption.operator is Sense.EQUAL:
            return assumption in cited
        subjects = scope.mentioned([assumption]) & scope.symbols.keys()
        is_about_sizes_alone = not subjects
        return is_about_sizes_alone or not subjects.isdisjoint(names)

    return tuple(filter(is_relevant, problem.assumptions))
