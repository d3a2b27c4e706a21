"""Which names of a problem are its variables."""

from __future__ import annotations

import operator
from collections import Counter
from collections.abc import Collection, Iterable, Mapping
from functools import reduce
from itertools import takewhile
from typing import NamedTuple

from symsvd._paper import cues
from symsvd._paper.kinds import SCALAR_KIND, VECTOR_KIND
from symsvd._paper.notation.clauses import Clause
from symsvd._paper.notation.phrases import GRAD
from symsvd._paper.notation.stems import (
    MAIN_WEIGHT_STEMS,
    stem_of,
)
from symsvd._paper.paper import Paper
from symsvd._paper.primal.statement import Statement
from symsvd._paper.sheet import Origin
from symsvd._paper.trees import applications_in, functions_in, summands, uses_in, values_in
from symsvd._paper.unreadable import Unreadable
from symsvd._syntax import tree
from symsvd._syntax.tree import Add, Call, Name, Node

_DATA_STEMS = ("x", "y", "z", "X", "Y", "Z", "A", "t")
_PARAMETER_STEMS = ("gamma", "lambda", "C", "nu", "eta", "epsilon", "sigma", "tau", "mu", "delta", "N", "n", "m")
_WEIGHT_STEMS, _ERROR_STEMS = ("w", "v", "u", "beta", "theta", "W", "U", "V"), ("e", "r", "xi", "zeta", "epsilon")
_BIAS_STEMS = ("b", "rho")
_BIAS_STEMS_BESIDE_THE_OUTPUT = (*_BIAS_STEMS, "c", "a", "d", "gamma", "beta", "theta", "r")
# How many clauses from a problem a sentence may list its variables, and a formula may show them.
_JUST_BEFORE, _JUST_AFTER, _FOLLOWING = 12, 4, 30


class Ambiguous(Unreadable):
    """Two readings remain. The reason names both, and the declaration that settles it."""


class Evidence(NamedTuple):
    origin: Origin
    why: str
    clause: Clause | None


class Roles:
    def __init__(self, paper: Paper, statement: Statement, kinds: Mapping[str, int]) -> None:
        """`kinds` has each name that is not defined, not a size and not a point of a feature map."""
        self._paper, self._statement, self._kinds = paper, statement, kinds
        self._indexed = {own.name for own in uses_in(*statement.sides) if own.indices}
        self._bodies = {own.defined: own.sides[1] for own in statement.definitions}
        self.variables: dict[str, Evidence] = {}
        clause = statement.posed.objective
        for name, value in paper.declared.values.items():
            if value.keyword == "variable" and name in kinds:
                self.variables[name] = Evidence(Origin.DECLARED, "", None)
        self._add(statement.listed, Evidence(Origin.STATED, f"it stands under {statement.posed.word[:3]}", clause))
        self._from_sentences()
        self._from_other_formulas()
        for term in summands(statement.objective):
            self._from_term(term)
        for own in statement.constraints:
            self._from_sums(tree.plus([term for side in own.sides for term in tree.signed_terms(side)]), _BIAS_STEMS)
            for side in own.sides:
                self._from_sums(side, _BIAS_STEMS_BESIDE_THE_OUTPUT)
        self._from_sums(statement.objective, _BIAS_STEMS)

    def _add(self, names: Iterable[str], evidence: Evidence) -> None:
        for name in names:
            if name in self._kinds and name not in self._paper.declared.values:
                self.variables.setdefault(name, evidence)

    def _guess(self, name: str, why: str) -> None:
        other = "parameter" if self._is_plain_scalar(name) else "data"
        clause = self._statement.posed.objective
        self._add([name], Evidence(Origin.SUPPLIED, f'{why}; or --declare "{other} {name}"', clause))

    def _is_plain_scalar(self, name: str) -> bool:
        return self._kinds[name] == SCALAR_KIND and name not in self._indexed

    def _is_data(self, name: str) -> bool:
        """A bare x is an unknown where nothing else can be."""
        return stem_of(name) in _DATA_STEMS and not (name == "x" and name not in self._indexed)

    def _from_sentences(self) -> None:
        paper, posed = self._paper, self._statement.posed
        for clause in (*paper.before(posed.objective, _JUST_BEFORE), *paper.after(posed.clauses[-1], _JUST_AFTER)):
            if not clause.is_relation and cues.VARIABLES.search(paper.sentence_before(clause)):
                names = (own for own in values_in(*paper.phrase(clause).readable[:1]) if not self._is_data(own))
                self._add(names, Evidence(Origin.STATED, "the text calls it a variable", clause))

    def _from_other_formulas(self) -> None:
        paper, statement = self._paper, self._statement
        heads = [(statement.function.head, statement.function.clause)]
        for clause in takewhile(lambda own: not own.aim, paper.after(statement.posed.clauses[-1], _FOLLOWING)):
            sides = paper.phrase(clause).readable
            heads += [(side, clause) for side in sides[:1] if isinstance(side, Call) and stem_of(side.function) == "L"]
            names = values_in(*(own.arguments[1] for own in applications_in(*sides) if own.function == GRAD))
            self._add(self._unlike_inputs(names), Evidence(Origin.INFERRED, "a derivative is taken in it", clause))
        for head, clause in heads:
            if isinstance(head, Call):
                evidence = Evidence(Origin.INFERRED, f"it is an argument of {head.function}", clause)
                self._add(self._unlike_inputs(values_in(head)), evidence)

    def _unlike_inputs(self, names: Iterable[str]) -> list[str]:
        """Those that are not named as inputs are."""
        known = (own for own in names if own in self._kinds and not self._is_data(own))
        return [own for own in known if not (stem_of(own) in _PARAMETER_STEMS and self._is_plain_scalar(own))]

    def _degrees(self, node: Node) -> Counter[str]:
        parts = [self._degrees(child) for child in tree.children(node)]
        match node:
            case Name(name):
                return (
                    self._degrees(self._bodies[name])
                    if name in self._bodies
                    else Counter({name: 1} if name in self._kinds else {})
                )
            case tree.Power(_, exponent):
                return Counter({name: int(degree * exponent) for name, degree in parts[0].items()})
            case tree.Product():
                return sum(parts, Counter())
        return reduce(operator.or_, parts, Counter())

    def _from_term(self, term: Node) -> None:
        """Each term of the objective holds a variable."""
        degrees = +self._degrees(term)
        if degrees.keys() & self.variables.keys():
            return
        names = [own for own in degrees if own not in self._paper.declared.values]
        if arrays := [own for own in names if not self._is_plain_scalar(own)]:
            names = [own for own in arrays if not self._is_data(own)]
            names = [own for own in names if degrees[own] == max(degrees[other] for other in names)]
            usual = [own for own in names if self._is_usual(own)]
        else:
            usual = [own for own in names if stem_of(own) not in _PARAMETER_STEMS]
            constrained = values_in(*(side for own in self._statement.constraints for side in own.sides))
            alike = (
                [own for own in usual if stem_of(own) in _BIAS_STEMS],
                [own for own in names if own in constrained],
                usual,
            )
            usual = next((own for own in alike if len(own) == 1), [])
        if not usual and names[1:]:
            first, second = (f'--declare "variable {own}"' for own in names[:2])
            raise Ambiguous(
                f"{names[0]} or {names[1]} may be the variable in a term of its objective: add {first} or {second}"
            )
        for name in usual or names:
            self._guess(name, "a term of the objective has no other variable")

    def _is_usual(self, name: str) -> bool:
        if self._kinds[name] == SCALAR_KIND:
            return stem_of(name) in (*_ERROR_STEMS, *MAIN_WEIGHT_STEMS)
        return stem_of(name) in (*_WEIGHT_STEMS, *_ERROR_STEMS, "x") and not name.endswith("_0")

    def _from_sums(self, node: Node, bias_stems: Collection[str]) -> None:
        """A bias stands beside a variable's product with the points, and so does a vector that meets the points."""
        for total in (own for own in tree.walk(node) if isinstance(own, Add) and self._has_points(own)):
            for _, term in total.terms:
                names = self._degrees(term).keys()
                if names & self.variables.keys():
                    continue
                meets_points = tree.free_indices(total) and (self._has_points(term) or len(total.terms) == 2)
                for name in names:
                    is_a_bias = stem_of(name) in bias_stems or (name.endswith("_0") and stem_of(name) in _WEIGHT_STEMS)
                    if self._kinds[name] == SCALAR_KIND and is_a_bias and len(values_in(term)) == 1:
                        self._guess(name, "it stands where a bias does")
                    elif (
                        self._kinds[name] == VECTOR_KIND
                        and meets_points
                        and name not in self._indexed
                        and not self._is_data(name)
                    ):
                        self._guess(name, "it meets the points")

    def _has_points(self, node: Node) -> bool:
        if any(self._paper.lexicon.is_map(own) for own in functions_in(node)):
            return True
        degrees = self._degrees(node)
        is_table = (
            own for own in degrees if own not in self.variables and self._kinds[own] + (own in self._indexed) > 1
        )
        return any(is_table)
