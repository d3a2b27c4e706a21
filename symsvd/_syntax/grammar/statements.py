"""The grammar of statements, and the three functions by which the rest of symsvd parses text."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from typing import NoReturn

from symsvd._errors import ProblemError, Span
from symsvd._syntax import alphabet
from symsvd._syntax.cursor import Vocabulary
from symsvd._syntax.grammar.optimisation import OptimisationGrammar
from symsvd._syntax.lines import KEYWORDS
from symsvd._syntax.raw import (
    AssumeLine,
    ClaimLine,
    DefinitionKeyword,
    Expression,
    RawRelation,
    Statement,
    StatementLine,
)
from symsvd._syntax.suggestions import did_you_mean

_VALUE_KEYWORDS = ("parameter", "parameters", "data", "variable", "variables")
_DEFINING_KEYWORDS = tuple(DefinitionKeyword)
_STANCES = ("prove", "refute", "when")
# A file may declare these as names. They then start no statement.
_SOFT_KEYWORDS = ("default", "cluster")
# A shorter word is not taken for a mistyped keyword.
_SHORTEST_MISTYPED_KEYWORD = 4
_CONSTRAINT_HINT = " (a constraint starts with its multiplier, as in alpha_i: e_i = w' phi(x_i), or follows subject to)"


def parse_statement(span: Span, text: str, declared: Vocabulary, follows_constraints: bool = False) -> Statement:
    """Parse one statement of a problem file. `text` is what stands at `span`, with comments blanked.

    Where it `follows_constraints`, a relation with no keyword and no label is one more constraint.
    """
    return _StatementGrammar(span, text, declared).statement(follows_constraints)


def parse_claim(span: Span, declared: Vocabulary, stance: str) -> Statement:
    """Parse a claim. If it does not start with its keyword, `stance` is taken for that."""
    return _StatementGrammar(span, span.text, declared).lone_claim(stance)


def parse_formula(span: Span, declared: Vocabulary) -> tuple[Statement, Expression | RawRelation]:
    """Parse an expression or a relation. It comes with a statement of no lines, which has its style and quantifiers."""
    return _StatementGrammar(span, span.text, declared).formula()


class _StatementGrammar(OptimisationGrammar):
    """The rules for whole statements, and for assumptions and claims."""

    def statement(self, follows_constraints: bool) -> Statement:
        """Tell by the first tokens which kind of statement this is, and parse it."""
        has_label = self._peek(self._label) is not None
        if not follows_constraints and self._accept_capital_subject_to():
            return self._finish(self._constraints(), opens_constraints=True)
        if self.is_at_subject_to:
            return self._finish(self._subject_to(), opens_constraints=True)
        if not self.token.is_word(*alphabet.AIM_WORDS) and (has_label or self._peek(self._quantified_label)):
            return self._finish(self._constraints(), opens_constraints=True)
        if self._starts_objective(follows_constraints):
            return self._objective_statement()
        if rule := self._rule_of_keyword():
            return self._finish([rule()])
        return self._statement_without_keyword(follows_constraints)

    def lone_claim(self, default_stance: str) -> Statement:
        """Parse a claim that may lack its keyword."""
        has_keyword = self.token.is_word(*_STANCES) and self.ahead().is_spaced
        return self._finish([self._claim(None if has_keyword else default_stance)])

    def formula(self) -> tuple[Statement, Expression | RawRelation]:
        """Parse an expression. If more follows, start again and parse a relation."""
        formula: Expression | RawRelation = self.expression()
        if not self.is_at_end:
            self.position = 0
            formula = self.relation()
        return self._finish([]), formula

    def _objective_statement(self) -> Statement:
        """Parse an objective, and its constraints if they follow in the same statement."""
        objective = self._objective()
        if self.is_at_subject_to:
            return self._finish(objective + self._subject_to(), opens_constraints=True)
        return self._finish(objective)

    def _finish(self, lines: Sequence[StatementLine], opens_constraints: bool = False) -> Statement:
        """Collect the last quantifiers, expect the end, and make the statement.

        Rule: ([separator] quantifier)* end
        """
        while self._quantifier() or (self._quantifier_follows() and self._separator()):
            pass
        if not self.is_at_end:
            self.fail()
        return Statement(tuple(lines), tuple(self._quantifiers), opens_constraints, self.is_numpy, self.is_latex)

    # Telling the kinds of statement apart

    def _accept_capital_subject_to(self) -> bool:
        """Consume `s.T` or `S.T`, which the scanner takes for the transpose of a name."""
        if self.token.span.text.lower() != "s" or self.ahead().span.text != ".T":
            return False
        self.skip(2)
        return True

    def _quantified_label(self) -> bool:
        """Consume a quantifier and a label, as in `for all i: alpha_i:`, and tell whether they were there."""
        if not self._quantifier():
            return False
        self.accept(":")
        self._separator()
        self._label()
        return True

    def _starts_objective(self, follows_constraints: bool) -> bool:
        """Tell whether an objective starts here. Among constraints, `max(` is a function instead."""
        if follows_constraints and self.token.is_word("min", "max") and self.ahead().is_sign("("):
            return False
        return self.token.is_word("arg", *alphabet.AIM_WORDS) or self.token.is_sign(r"\underset")

    def _rule_of_keyword(self) -> Callable[[], StatementLine] | None:
        """Return the rule that the current word starts. Return None if it is no keyword, or is used as a name."""
        word = self.token
        is_declared_name = word.is_word(*_SOFT_KEYWORDS) and self.vocabulary.has(word.text)
        if is_declared_name or self.ahead().is_sign("_", "="):
            return None
        rules: dict[tuple[str, ...], Callable[[], StatementLine]] = {
            ("index",): self._index,
            _VALUE_KEYWORDS: self._values,
            ("feature",): self._feature,
            _DEFINING_KEYWORDS: self._definition,
            ("cluster",): self._cluster,
            ("assume",): self._assume,
            _STANCES: self._claim,
        }
        return next((rule for keywords, rule in rules.items() if word.is_word(*keywords)), None)

    def _statement_without_keyword(self, follows_constraints: bool) -> Statement:
        """Parse constraints with no label where they may stand, and refuse anything else."""
        word = self.token
        is_declared = self.vocabulary.has(word.text)
        if word.is_word(*KEYWORDS) and not is_declared:
            # The keyword is right, so the fault is in what follows it.
            self.skip()
            self.fail()
        suggestion = ""
        if not is_declared and len(word.text) >= _SHORTEST_MISTYPED_KEYWORD:
            suggestion = did_you_mean(word.text.lower(), KEYWORDS)
        is_mistyped_keyword = bool(suggestion) and self.ahead().is_spaced
        if self.is_at_end or (follows_constraints and not is_mistyped_keyword):
            return self._finish(self._constraints(), opens_constraints=follows_constraints)
        self._refuse_first_word(suggestion)

    def _refuse_first_word(self, suggestion: str) -> NoReturn:
        first_token = self.token
        hint = suggestion
        if not hint and self._peek(self.relation) is not None:
            hint = _CONSTRAINT_HINT
        word = self._peek(self.letters) or first_token
        raise ProblemError(f"a statement starts with a keyword{hint}", word.span)

    # Assumptions and claims

    def _assume(self) -> AssumeLine:
        """Parse assumptions.

        Rule: "assume" shared-bound (separator shared-bound)*
        """
        start = self.position
        self.skip()
        relations: list[RawRelation] = []
        for shared_bound in self._list_of(self._shared_bound):
            relations += shared_bound
        return AssumeLine(tuple(relations), span=self.span_since(start))

    def _claim(self, stance: str | None = None) -> ClaimLine:
        """Parse a claim. If its stance is given, it has no keyword. A `when` has no hypotheses.

        Rule: ("prove" | "refute" | "when") [label] relations (("given" | "assuming") relations)*
        """
        start = self.position
        keyword = stance or self.take().text.lower()
        label = self.attempt(self._label)
        relations = self._list_of(self.relation)
        given: list[RawRelation] = []
        assuming: list[RawRelation] = []
        while keyword != "when" and (word := self.accept_word("given", "assuming")):
            hypotheses = given if word.is_word("given") else assuming
            hypotheses += self._list_of(self.relation)
        return ClaimLine(keyword, label, tuple(relations), tuple(given), tuple(assuming), span=self.span_since(start))
