"""The grammar of the optimisation problem itself: the objective and the constraints."""

from __future__ import annotations

from dataclasses import replace

from symsvd._errors import ProblemError
from symsvd._syntax import alphabet
from symsvd._syntax.grammar.declarations import DeclarationGrammar
from symsvd._syntax.raw import (
    ConstraintLine,
    Declaration,
    Expression,
    Letters,
    ObjectiveLine,
    RawRelation,
    StatementLine,
)
from symsvd._syntax.tokens import Gap, Lexeme
from symsvd._syntax.tree import ENTRYWISE


class OptimisationGrammar(DeclarationGrammar):
    """The rules for the objective and the constraints."""

    # The objective

    def _objective(self) -> list[StatementLine]:
        r"""Parse the objective. Return its line, and a line for each constraint that stands under `min` or `max`.

        Rule: (aim ["_" under-aim] | "\underset" under-aim "{" aim "}") [":"] [head "="] expression
        """
        start = self.position
        self._skip_doubled_aim()
        if self.accept(r"\underset"):
            under_aim = self.followed_by(self._under_aim, "{")
            aim = self.followed_by(self._aim, "}")
        else:
            aim = self._aim()
            under_aim = self._under_aim() if self.accept("_") else []
        self.accept(":")
        head = self.attempt(lambda: self.followed_by(self._head, "="))
        body = self.expression()
        if self.token.is_sign("="):
            raise ProblemError("the objective takes a name here, as in minimize J = …", body.span)
        if self.ahead().lexeme is Lexeme.SUBJECT_TO:
            self.accept(",", ";", ".")

        name = head.name if head else None
        variables = tuple(entry for entry in under_aim if isinstance(entry, Declaration))
        constraints = [_unlabelled(entry) for entry in under_aim if isinstance(entry, RawRelation)]
        return [ObjectiveLine(aim, variables, name, body, span=self.span_since(start)), *constraints]

    def _skip_doubled_aim(self) -> None:
        r"""Skip a keyword that stands before a pasted `\min` or `\max`, as in `minimize \min_w`."""
        following = self.ahead().text
        if following in ("min", "max") and self.token.text.startswith(following):
            self.skip()

    def _aim(self) -> str:
        """Parse any spelling of the aim, and return "minimize", "maximize" or "stationary".

        Rule: ["arg"] ("min" | "max" | "minimize" | "maximize" | "stationary")
        """
        self.accept_word("arg")
        token = self.accept_word(*alphabet.AIM_WORDS) or self.fail("min or max")
        word = token.text.lower().removeprefix("arg")
        if word == "stationary":
            return word
        return "minimize" if word.startswith("min") else "maximize"

    def _under_aim(self) -> list[Declaration | RawRelation]:
        r"""Parse the variables and constraints that stand under `min` or `max`.

        Rule: name | "{" "\substack" under-aim "}" | "{" entry (separator entry)* "}",
        where an entry is: quantifier | relation | declared
        """
        if not self.accept("{"):
            return [self._variable_without_braces()]
        if self.accept(r"\substack"):
            return self.followed_by(self._under_aim, "}")
        entries: list[Declaration | RawRelation] = []
        while not entries or self._separator_under_aim():
            if not self._quantifier():
                entries.append(self.attempt(self.relation) or self._declared())
        self.expect("}")
        return entries

    def _variable_without_braces(self) -> Declaration:
        r"""Parse one variable. It is a whole word after `min_`, but one character after `\min_`, as in TeX."""
        follows_command = self.behind(2).span.text.startswith("\\")
        token = self.take_first_character() if follows_command else self.take()
        if token.lexeme is not Lexeme.WORD:
            raise ProblemError("a variable is expected here", token.span)
        return Declaration(Letters(token.text, span=token.span), span=token.span)

    def _separator_under_aim(self) -> bool:
        is_separator = self.token.is_sign(",", ";", ":", Gap.LINE) or self.is_at_subject_to
        if is_separator:
            self.skip()
        return is_separator

    # Constraints

    def _subject_to(self) -> list[StatementLine]:
        """Parse constraints after their keyword.

        Rule: "subject to" [":"] constraints
        """
        self.skip()
        self.accept(":")
        return self._constraints()

    def _constraints(self) -> list[StatementLine]:
        """Parse a list of constraints. It is empty if nothing is left of the statement, or only a quantifier.

        Rule: [constraint (separator constraint)*]
        """
        if self.is_at_end or self._peek(lambda: self._quantifier() and self.is_at_end):
            return []
        lines: list[StatementLine] = []
        for constraint_lines in self._list_of(self._constraint):
            lines += constraint_lines
        return lines

    def _constraint(self) -> list[ConstraintLine]:
        """Parse one constraint. A bound that several names share gives a line for each, and the first has the label.

        Rule: [label] shared-bound
        """
        start = self.position
        label = self.attempt(self._label)
        first, *rest = self._shared_bound()
        return [ConstraintLine(label, first, span=self.span_since(start)), *map(_unlabelled, rest)]

    def _label(self) -> Letters:
        """Parse the name of a constraint's multiplier, or of a claim.

        Rule: name ":"
        """
        return self.followed_by(self.name, ":")

    def _shared_bound(self) -> list[RawRelation]:
        """Parse a relation, and repeat it for each name in front of it: `a, b >= 0` gives `a >= 0` and `b >= 0`.

        Rule: (name ",")* relation
        """
        start = self.position
        names = []
        while name := self.attempt(lambda: self.followed_by(self.name, ",")):
            names.append(name)
        relation = self.relation()
        left, *other_sides = relation.sides
        is_bound_on_name = isinstance(left.only_atom, Letters) and set(relation.operators) <= set(ENTRYWISE)
        if names and not is_bound_on_name:
            raise ProblemError("a list of names takes one bound, as in a, b >= 0", self.span_since(start))
        repeated = [replace(relation, sides=(Expression.of(name), *other_sides)) for name in names]
        return [*repeated, relation]


def _unlabelled(relation: RawRelation) -> ConstraintLine:
    return ConstraintLine(None, relation, span=relation.span)
