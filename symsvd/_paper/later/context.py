"""Reasons not to call a line wrong that lie in the other lines of the paper."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import replace
from functools import partial
from itertools import islice

from symsvd._checker.letters import Kind
from symsvd._checker.spaces import ONE
from symsvd._model.problem import Question
from symsvd._model.symbols import UNKNOWN_ROLES, Role
from symsvd._paper import cues
from symsvd._paper.later.cases import Case
from symsvd._paper.later.deciding import Decider
from symsvd._paper.later.definitions import definitions_of
from symsvd._paper.later.doubts import has_role, in_its_form, in_its_setting
from symsvd._paper.later.lines import NOTHING, Draft, Link
from symsvd._paper.later.preparing import Prepared
from symsvd._paper.trees import head_of, values_in
from symsvd._paper.unreadable import Unreadable, attempt
from symsvd._syntax import tree
from symsvd._syntax.printer import text
from symsvd._syntax.tree import Sense

# How many conditions are tried on a line that fails, and among how many links they are looked for.
_MOST_CONDITIONS, _CONDITIONS_WITHIN = 4, 80


class Context:
    def __init__(self, case: Case, prepared: Prepared, decider: Decider) -> None:
        self._case, self._prepared, self._decider = case, prepared, decider
        self._glossary, self._paper = prepared.glossary, prepared.glossary.paper
        self._drafts = {
            link: own
            for link, own in prepared.links.items()
            if isinstance(own, Draft) and not isinstance(attempt(decider.question, own), Unreadable)
        }

    def defined_anew(self, link: Link) -> str | None:
        """What stands alone on its left, if that has a definition, or is a model that was supplied."""
        glossary, (left, right) = self._glossary, link.sides(self._paper)
        head, sentence = head_of(left), self._paper.sentence_before(link.clause)
        may_define = (link.clause.formula.is_displayed or cues.DEFINING.search(sentence)) and not cues.CONDITION.search(
            sentence
        )
        if not (head and may_define and link.sense is Sense.EQUAL) or head.name in values_in(right):
            return None
        if head.name in self._prepared.supplied_models and isinstance(left, tree.Call):
            return glossary.functions[head.name]
        is_defined = head.name in glossary.defining.values() and not self._is_of_unknowns(self._drafts[link])
        return glossary.names.get(head.name) if is_defined else None

    def _is_of_unknowns(self, draft: Draft) -> bool:
        question = self._decider.question(draft)
        return has_role(question.scope, question.claim.relation.left, *UNKNOWN_ROLES)

    def with_an_unread_definition(self, link: Link) -> str:
        glossary = self._glossary
        tables = {own.name for own in glossary.scope.with_role(Role.DATA) if not own.indices}
        for name in (own for own in values_in(*link.sides(self._paper)) if glossary.names.get(own) in tables):
            if any(own.clause is not link.clause for own in definitions_of(glossary, name)):
                return f"it does not hold for every {name}, whose definition was not read"
        return ""

    def in_another_section(self, link: Link) -> str:
        """One that holds the problem, its Lagrangian or a true equation in its unknowns is still about it."""
        section, case = link.clause.formula.section, self._case
        homes = [case.primal.statement.posed.objective, *([case.stated.clause] if case.stated else [])]
        equations = (
            own
            for other, own in self._drafts.items()
            if other.clause.formula.section == section
            and other.clause is not link.clause
            and other.sense is Sense.EQUAL
        )
        if any(own.formula.section == section for own in homes) or any(map(self._ties, equations)):
            return ""
        return "it fails, but stands in a later section that may be about another problem"

    def _ties(self, equation: Draft) -> bool:
        """An identity such as `w'x = x'w` is true of any problem, unless it names the objective or the Lagrangian."""
        if not self._is_of_unknowns(equation) or self._decider.fails(equation):
            return False
        objective = self._decider.record.problem.objective
        own_names = {self._glossary.lagrangian, objective.name if objective else None}
        is_an_identity = self._holds(replace(equation, given=(NOTHING,)))
        return not is_an_identity or not own_names.isdisjoint(values_in(equation.relation))

    def under_a_condition(self, link: Link, draft: Draft) -> str:
        """Such as centred data, a choice of scale, or the hypotheses of a theorem."""
        for hypothesis in self._unwritten_hypotheses():
            narrowed = (
                replace(draft, given=(*draft.given, hypothesis))
                if draft.given
                else replace(draft, assuming=(hypothesis,))
            )
            if self._holds(narrowed):
                return f"it holds only if {hypothesis}, which no formula of the paper says"
        if draft.given:
            return ""

        def distance(other: Link) -> int:
            return self._paper.position(other.clause) - self._paper.position(link.clause)

        near = sorted(self._drafts, key=lambda own: abs(distance(own)))[:_CONDITIONS_WITHIN]
        found = (own for own in near if distance(own) and self._is_a_condition(own, is_earlier=distance(own) < 0))
        conditions = list(islice(found, _MOST_CONDITIONS))
        earlier = [own for own in conditions if distance(own) < 0]
        for group in (*([own] for own in conditions), *([earlier] if earlier[1:] else [])):
            narrowed = replace(draft, assuming=tuple(text(self._drafts[own].relation) for own in group))
            if self._holds(narrowed):
                return f"it holds only under the condition on {self._paper.place(group[0].at)}"
        return ""

    def _holds(self, draft: Draft) -> bool:
        question = attempt(self._decider.question, draft)
        return isinstance(question, Question) and bool(self._decider.screen.holds(question))

    def _unwritten_hypotheses(self) -> Iterator[str]:
        """What papers say in words, if at all: that a matrix is symmetric or invertible, or data centred."""
        scope = self._glossary.scope
        tables = [own for own in scope.with_role(Role.DATA, Role.FEATURE) if not own.members and own.letter]
        for table in (*tables, *(own for own in scope.with_role(Role.MULTIPLIER) if not own.members)):
            rows, cols = table.stack.shape
            if rows == cols != ONE and table.letter and table.letter.kind is Kind.GENERAL and not table.indices:
                yield f"{table.name} = {table.name}'"
        squares = [
            own
            for own in scope.with_role(Role.DATA, Role.KERNEL)
            if not own.members and own.stack.rows == own.stack.cols != ONE
        ]
        yield from (f"{own.name} is invertible" for own in squares)
        if any(cues.CENTRED.search(own.prose) for own in self._paper.document.formulas):
            centred = [f"{own.name}' ones({own.stack.rows.written}) = 0" for own in tables]
            yield from (*centred, *([", ".join(centred)] if centred[1:] else []))

    def _is_a_condition(self, link: Link, is_earlier: bool) -> bool:
        """A value that is given to an unknown, or given later, would excuse too much."""
        draft, record = self._drafts[link], self._decider.record
        question = self._decider.question(draft)
        if draft.given or question.claim.symbols or not self._decider.fails(draft):
            return False
        has = partial(has_role, question.scope, question.claim.relation)
        if link.gives_a_value(self._paper):
            is_meant = link.clause.formula.is_displayed or cues.SIMPLIFYING.search(
                self._paper.sentence_before(link.clause)
            )
            return bool(is_earlier and is_meant and has(Role.PARAMETER) and not has(*UNKNOWN_ROLES))
        is_pointwise = record.problem.inequalities and tree.free_indices(draft.relation)
        if has(*UNKNOWN_ROLES) and (is_pointwise or link.sense is not Sense.EQUAL):
            return False
        return bool(in_its_setting(self._paper, link, draft) or in_its_form(record, question))
