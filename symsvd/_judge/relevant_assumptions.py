"""Which of a file's assumptions a proof may rest on."""

from __future__ import annotations

from symsvd._checker.certificate import Theorem
from symsvd._checker.definitions import closure
from symsvd._model.problem import Problem, Question
from symsvd._search.proofs.premises import Supposition
from symsvd._syntax.tree import Relation, Sense


def grounds_of(problem: Problem, question: Question, theorem: Theorem) -> tuple[Relation, ...]:
    """The equations that it cites, and each sign or inverse that is about a name in it. Too many, if anything."""
    scope = question.scope
    cited = {fact.relation for fact in theorem.hypotheses if isinstance(fact, Supposition)}
    letters = closure(x for fact in theorem.claim.support() for side in (fact.left, fact.right) for x in side.letters())
    names = {x.name for x in letters} | scope.mentioned([question.claim.relation, *question.claim.premises])

    def bears_on_it(assumption: Relation) -> bool:
        if assumption.operator is Sense.EQUAL:
            return assumption in cited
        subjects = scope.mentioned([assumption]) & scope.symbols.keys()
        is_about_sizes_alone = not subjects
        return is_about_sizes_alone or bool(subjects & names)

    return tuple(filter(bears_on_it, problem.assumptions))
