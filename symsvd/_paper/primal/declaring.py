"""The declarations of a problem's values and feature maps, with what is assumed of them."""

from __future__ import annotations

from collections.abc import Iterator, Sequence

from symsvd._paper.finding.passages import Token
from symsvd._paper.notation.clauses import Clause
from symsvd._paper.notation.stems import (
    SLACK_STEMS,
    TARGET_STEMS,
    stem_of,
)
from symsvd._paper.primal.analysis import Analysis
from symsvd._paper.primal.facts import Stated
from symsvd._paper.shapes import Dimension, Signature
from symsvd._paper.sheet import EVERY_LINE, Entry, Origin, Sheet, free_name
from symsvd._paper.trees import factors_of, is_numeric, summands, uses_in, values_in
from symsvd._syntax import alphabet, tree
from symsvd._syntax.printer import text
from symsvd._syntax.raw import DefinitionKeyword
from symsvd._syntax.tree import Call, Name, Node

_SURELY_CONSTANT = ("gamma", "lambda", "C", "nu", "eta", "epsilon", "N", "n", "m")
# How many clauses before a problem a statement of labels is taken to be about it.
_JUST_BEFORE = 12
# How many clauses after it a definition may claim the name of a stack.
_LATER = 60


class Declaring:
    def __init__(self, analysis: Analysis, sheet: Sheet, objective: Node, others: Sequence[Node]) -> None:
        """`objective` and the `others` sides are as the file writes them."""
        self._analysis, self._sheet, self._paper, self._facts = analysis, sheet, analysis.paper, analysis.facts
        self._objective, self._variables = objective, analysis.variables
        self._products = [
            factors_of(own) for side in (objective, *others) for own in tree.walk(side) if isinstance(own, tree.Product)
        ]
        self._stacks: set[str] = set()
        # The clauses that a declaration comes from.
        self.used: set[Clause] = set()

    def _indexed(self, name: str, axes: Sequence[Dimension], letters: Sequence[str]) -> Name:
        """At the first index of each range."""
        indices: list[str] = []
        for limit, wanted in zip(map(self._analysis.sizes.name, axes), letters, strict=True):
            declared = (own for own, its in self._sheet.indices.items() if its == limit and own not in indices)
            indices.append(self._sheet.letter_on(limit, next(declared, wanted), indices))
        return Name(name, tuple(indices))

    def _entry(self, name: str) -> Name:
        return self._indexed(name, self._analysis.signature(name).axes, self._analysis.uses[name].indices)

    def _space(self, signature: Signature) -> str:
        sizes = " x ".join(map(self._analysis.sizes.name, signature.entry))
        return "" if not sizes else f" in R^{sizes}" if sizes.isalnum() else f" in R^({sizes})"

    def _first_use(self, name: str) -> Token:
        clauses = self._analysis.statement.clauses
        return next((own for own in clauses if name in values_in(*self._paper.phrase(own).readable)), clauses[0]).at

    def abstract_maps(self) -> Iterator[Entry]:
        analysis = self._analysis
        given = {own.defined for own in analysis.statement.definitions}
        for (function, point), call in {(own.function, values_in(own)[0]): own for own in analysis.maps}.items():
            if function not in given:
                signature = analysis.signature(call)
                head = f"{text(self._indexed(function, signature.axes, call.indices))}({text(self._entry(point))})"
                statement = f"feature {head}{self._space(signature)}{self._stack(call)}"
                yield Entry(statement, Origin.INFERRED, "a function of a point", self._first_use(point))

    def definition(self, head: Node, body: Node, at: Token) -> Entry:
        if isinstance(head, Call):
            return Entry(f"feature {text(head)} = {text(body)}{self._stack(head)}", Origin.STATED, "", at)
        return Entry(f"let {text(head)} = {text(body)}", Origin.STATED, "", at)

    def _stack(self, call: Call) -> str:
        """What to add where the paper has another use for the usual name."""
        objective = self._analysis.statement.posed.objective
        near = [*self._paper.before(objective, _JUST_BEFORE), *self._paper.after(objective, _LATER)]
        equations = (self._paper.phrase(own).sides for own in near if own.is_equation)
        defined = (left.name for left, right, *_ in equations if isinstance(left, Name) and not is_numeric(right))
        taken = {*self._analysis.uses, *self._stacks, *defined, *(own.function for own in self._analysis.maps)}
        usual, point = call.function[0].upper() + call.function[1:], values_in(call)[0].replace("_", "")
        name = free_name(f"{usual}_{point}", taken.__contains__) if usual in taken else usual
        self._stacks.add(name)
        return "" if name == usual else f" as {name}"

    def value(self, name: str) -> Iterator[Entry]:
        signature, declared = self._analysis.signature(name), self._paper.declared.values.get(name)
        written = text(self._entry(name)) + self._space(signature)
        if name in self._facts.spaces:
            self.used.add(self._facts.spaces[name].clause)
        if declared:
            self._paper.declared.settle(declared.span)
            statement = f"{declared.keyword} {written} {declared.rest}"
            yield Entry(
                (
                    declared.span.text.partition("#")[0] if declared.keyword == DefinitionKeyword.LET else statement
                ).strip(),
                Origin.DECLARED,
                "",
            )
        else:
            yield self._variable(name, written) if name in self._variables else self._known(name, written)
        if name not in self._variables and signature.axes and not signature.entry:
            yield from self._labels(name)

    def _structure(self, name: str) -> Stated | None:
        signature = self._analysis.signature(name)
        sizes = list(map(self._analysis.sizes.name, (*signature.axes, *signature.entry)))
        return self._facts.structures.get(name) if len(sizes) == 2 and sizes[0] == sizes[1] else None

    def _variable(self, name: str, written: str) -> Entry:
        (origin, why, clause), structure = self._variables[name], self._structure(name)
        statement = f"variable {written}" + (" symmetric" if structure and structure.what == "symmetric" else "")
        return Entry(
            statement, origin, why, clause.at if clause else None, (EVERY_LINE,) if origin is Origin.SUPPLIED else ()
        )

    def _known(self, name: str, written: str) -> Entry:
        signature, at, stem = self._analysis.signature(name), self._first_use(name), stem_of(name)
        is_weight = not signature.entry and stem not in (*TARGET_STEMS, "x", "z") and self._weighs_a_penalty(name)
        is_parameter = not signature.entry and (not signature.axes or (is_weight and stem in alphabet.GREEK.values()))
        structure, bound = self._structure(name), self._facts.bounds.get(name)
        if (
            stem in ("Lambda", "Gamma")
            and len(signature.entry) == 2
            and self._is_in_a_quadratic_form(name)
            and not (structure and structure.what == "symmetric")
        ):
            return Entry(
                f"parameter {written} diagonal > 0",
                Origin.SUPPLIED,
                f'a weight for each component; or --declare "data {name}"',
                at,
                (name,),
            )
        start = f"{'parameter' if is_parameter else 'data'} {written}"
        if signature.entry and not (structure and structure.what == "diagonal"):
            bound = None
        # A weight that may be 0 would leave the dual under a condition.
        if stated := [own for own in (structure, bound) if own and not (is_weight and own.what == ">= 0")]:
            self.used |= {own.clause for own in stated}
            return Entry(" ".join([start, *(own.what for own in stated)]), Origin.STATED, "", stated[-1].clause.at)
        if is_weight or is_parameter:
            other = start if is_weight or stem in _SURELY_CONSTANT else f"variable {name}"
            return Entry(f"{start} > 0", Origin.SUPPLIED, f'a positive constant; or --declare "{other}"', at)
        if len(signature.entry) == 2 and self._is_in_a_quadratic_form(name):
            return Entry(
                f"{start} symmetric", Origin.SUPPLIED, f'the matrix of a quadratic form; or --declare "data {name}"', at
            )
        return Entry(
            start, Origin.INFERRED, "it has a value for each index" if signature.axes else "it is no variable", at
        )

    def _weighs_a_penalty(self, name: str) -> bool:
        """A square, a loss or a slack in the objective."""
        for factors in map(factors_of, summands(self._objective)):
            variables = [own.name for own in uses_in(*factors) if own.name in self._variables]
            has_loss = any(
                isinstance(own, tree.Power | Call) and self._variables.keys() & values_in(own) for own in factors
            )
            is_penalty = has_loss or variables[1:] or any(stem_of(own) in SLACK_STEMS for own in variables)
            if is_penalty and any(isinstance(own, Name) and own.name == name for own in factors):
                return True
        return False

    def _is_in_a_quadratic_form(self, name: str) -> bool:
        triples = (own[n : n + 3] for own in self._products for n in range(len(own) - 2))
        return any(middle == Name(name) and first == tree.Transpose(last) for first, middle, last in triples)

    def _labels(self, name: str) -> Iterator[Entry]:
        """A statement that they are 1 or -1 may be about another model of the paper."""
        entry, stated, objective = (
            text(self._entry(name)),
            self._facts.labels.get(name),
            self._analysis.statement.posed.objective,
        )
        multiplies_an_output = any(
            any(isinstance(own, Name) and own.name == name for own in factors)
            and self._variables.keys() & values_in(*factors)
            and not any(isinstance(own, tree.Power) for own in factors)
            for factors in self._products
        )
        is_just_before = stated in self._paper.before(objective, _JUST_BEFORE)
        if stated and (
            multiplies_an_output or (is_just_before and stated.formula.section == objective.formula.section)
        ):
            self.used.add(stated)
            yield Entry(f"assume {entry}^2 = 1", Origin.STATED, "labels of 1 and -1", stated.at)
        elif multiplies_an_output and stem_of(name) in TARGET_STEMS and name not in self._paper.declared.values:
            why = f'labels of 1 and -1, as they multiply the output; or --declare "data {entry}"'
            yield Entry(f"assume {entry}^2 = 1", Origin.SUPPLIED, why, self._first_use(name))
