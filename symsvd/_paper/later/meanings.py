"""Finds what the paper means by names that it never defines: multipliers, and matrices such as `K` and `X`.

A meaning is adopted only if an equation of the paper holds under it.
"""

from __future__ import annotations

import itertools
from collections import defaultdict
from collections.abc import Collection, Hashable, Iterator, Mapping, Sequence
from contextlib import suppress
from dataclasses import replace
from itertools import islice
from typing import NamedTuple, cast

from symsvd._checker.names import variant
from symsvd._derive.passes import derive_record
from symsvd._errors import SymsvdError
from symsvd._model.problem import Question
from symsvd._model.symbols import Role
from symsvd._model.usual_lagrangian import usual_lagrangian
from symsvd._paper.finding.passages import Token
from symsvd._paper.later.definitions import UnknownName, definitions_of
from symsvd._paper.later.glossary import Glossary
from symsvd._paper.later.lagrangian import Candidate
from symsvd._paper.later.lines import Link, without_sign
from symsvd._paper.later.screen import Scale, Screen
from symsvd._paper.later.usual_matrices import usual_matrices
from symsvd._paper.notation.clauses import Clause
from symsvd._paper.notation.phrases import GRAD
from symsvd._paper.notation.stems import (
    MAIN_WEIGHT_STEMS,
    MULTIPLIER_STEMS,
    stem_of,
)
from symsvd._paper.sheet import Entry, Origin, free_name
from symsvd._paper.trees import changed, functions_in, summands, uses_in, values_in
from symsvd._paper.unreadable import Unreadable
from symsvd._printing.checked_printer import CheckedPrinter
from symsvd._search.counterexamples.points import Points
from symsvd._syntax import tree
from symsvd._syntax.printer import text
from symsvd._syntax.tree import Name, Node, Relation, Sense

_MOST_LINES, _MOST_AT_ONCE, _MOST_SCALES = 24, 3, 2
# Stands for the objective beside a stated dual. No name of a paper is spelled so.
_OBJECTIVE = variant("", "objective")


class Meaning(NamedTuple):
    """The name is `scale` times a name of the trial's file."""

    target: str
    scale: Scale = Scale()


Assignment = Mapping[str, Meaning]


class Trial(NamedTuple):
    """A relation to try meanings on. One side of a dual's may have any scale."""

    clause: Clause
    sides: tuple[Node, Node]
    sense: Sense
    names: frozenset[str]
    is_dual: bool = False


def settle_names(
    glossary: Glossary, links: Sequence[Link], duals: Sequence[tuple[Clause, Node]], rejected: Candidate | None
) -> None:
    """`duals` are the objectives of stated duals, and `rejected` is a Lagrangian that did not fit."""
    paper, objective = glossary.paper, glossary.sheet.problem.objective
    assert objective
    glossary.names.setdefault(_OBJECTIVE, objective.name)
    suggested = [
        *(rejected.new if rejected else ()),
        *(own.name for _, body in duals for own in uses_in(body) if len(own.indices) == 1 and own.name.islower()),
    ]
    relations: list[tuple[Clause, tuple[Node, Node], Sense, bool]] = [
        (clause, (Name(_OBJECTIVE), body), Sense.EQUAL, True) for clause, body in duals
    ]
    for link in (own for own in links if own.sense is not Sense.UNEQUAL and not own.clause.has_condition):
        with suppress(Unreadable):
            relations.append(
                (link.clause, cast(tuple[Node, Node], tuple(map(without_sign, link.sides(paper)))), link.sense, False)
            )
    names = values_in(*(side for _, sides, _, _ in relations for side in sides))
    if not glossary.sheet.problem.lagrangian:
        undefined = (own for own in names if own not in glossary.names and not _is_made_of_parameters(glossary, own))
        glossary.reserved = {own for own in undefined if stem_of(own) in MULTIPLIER_STEMS or own in suggested}
    trials = [
        Trial(clause, sides, sense, unknown, is_dual)
        for clause, sides, sense, is_dual in relations
        if (unknown := _unknown_in(glossary, sides, clause))
    ]
    reserved, glossary.reserved = glossary.reserved, set()
    if trials or rejected:
        with suppress(SymsvdError):
            _Search(glossary, trials, reserved, rejected).adopt_best()
    glossary.failures.clear()


def _is_made_of_parameters(glossary: Glossary, name: str) -> bool:
    parameters = glossary.scope.names_with_role(Role.PARAMETER)
    bodies = (values_in(body) for _, _, body in definitions_of(glossary, name) if not isinstance(body, Unreadable))
    return any(parameters & set(own) and set(own) <= {*parameters, *glossary.primal.limits} for own in bodies)


def _unknown_in(glossary: Glossary, sides: Sequence[Node], clause: Clause) -> frozenset[str]:
    """Nothing, if the sides cannot be read whatever those names mean. What has a definition gets it here."""
    unknown: set[str] = set()
    if GRAD in functions_in(*sides):
        return frozenset()
    for _ in range(_MOST_AT_ONCE + 1):
        try:
            new = glossary.new_points(sides)
            for side in sides:
                glossary.bound(
                    changed(side, lambda own: tree.ZERO if isinstance(own, Name) and own.name in unknown else None),
                    clause,
                    new,
                )
            return frozenset(unknown)
        except UnknownName as error:
            unknown.add(error.name)
        except Unreadable:
            break
    return frozenset()


class _Search:
    def __init__(
        self,
        glossary: Glossary,
        trials: Sequence[Trial],
        may_be_multipliers: Collection[str],
        rejected: Candidate | None,
    ) -> None:
        self._glossary, self._trial = glossary, glossary.copy()
        self._options: dict[str, list[str]] = defaultdict(list)
        self._formulas: dict[str, Node] = {}
        for name in sorted({name for own in trials for name in own.names}):
            for formula in usual_matrices(glossary, name):
                with suppress(Unreadable):
                    target = self._trial.unused(f"guess{len(self._formulas)}x")
                    self._trial.sheet.add(Entry(f"let {target} = {text(formula)}", Origin.SUPPLIED, ""))
                    self._options[name].append(target)
                    self._formulas[target] = formula
        for limit in set(self._trial.sheet.indices.values()):
            with suppress(Unreadable):
                letters = [self._trial.sheet.letter_on(limit, "i")]
                self._trial.sheet.letter_on(limit, "j", letters)
        record = derive_record(self._trial.sheet.problem)
        self._trial.trial_scope, self._screen = record.scope, Screen(record, Points(record))
        self._constraints = {own.multiplier.name: own for own in record.problem.constraints}
        self._coefficients = {own.name: own for own in record.scope.with_role(Role.COEFFICIENT)}
        for name in may_be_multipliers:
            self._options[name] += [*self._constraints, *self._coefficients]
        self._paired = {name: self._constraints_like(name, rejected.body) for name in rejected.new} if rejected else {}
        self._options |= self._paired
        usable = (own for own in trials if all(self._options[name] for name in own.names))
        self._trials = list(islice(usable, _MOST_LINES))
        self._scales, self._answers = self._screen.scales, dict[Hashable, bool]()
        self._questions: dict[Hashable, Question | None] = {}

    def _constraints_like(self, name: str, lagrangian: Node) -> list[str]:
        """Those whose names are most like the ones that it multiplies."""
        beside = set(values_in(*(own for own in summands(lagrangian) if name in values_in(own))))
        distances = {target: len(beside ^ set(values_in(own.relation))) for target, own in self._constraints.items()}
        return [target for target, own in distances.items() if own == min(distances.values())]

    def adopt_best(self) -> None:
        """A multiplier of a rejected Lagrangian that no line settles goes to a constraint that is left."""
        best: Assignment = {}
        while extensions := self._extensions(best):
            best = max(extensions, key=self._score)
        for name, targets in self._paired.items():
            free = [own for own in targets if own not in {one.target for one in best.values()}]
            best = {name: Meaning(free[0]), **best} if free else best
        self._adopt(best)

    def _score(self, assignment: Assignment) -> tuple[int, ...]:
        """Of two that fit as many lines: the one that fits a line for the weights, has plain scales and usual names."""
        held = [own for own in self._trials if own.names <= assignment.keys() and self._holds(own, assignment)]
        weights = {Name(own) for own in self._glossary.primal.variables if stem_of(own) in MAIN_WEIGHT_STEMS}
        scales = (own.scale for own in assignment.values())
        ranks = (MULTIPLIER_STEMS.index(stem_of(own)) for own in assignment if stem_of(own) in MULTIPLIER_STEMS)
        return (
            sum(2 if own.sense is Sense.EQUAL else 1 for own in held),
            sum(own.sides[0] in weights for own in held),
            -sum((abs(own.number) != 1) + (own.symbol is not None) for own in scales),
            -sum(ranks),
        )

    def _extensions(self, known: Assignment) -> list[Assignment]:
        """Meanings for as few more names as an equation has. One that holds at any scale is asked last."""
        open_ones = [own for own in self._trials if own.sense is Sense.EQUAL and own.names - known.keys()]
        unscaled: list[Assignment] = []
        for count in range(1, _MOST_AT_ONCE + 1):
            found: list[Assignment] = []
            for trial in (own for own in open_ones if len(own.names - known.keys()) == count):
                for plain in self._targets(trial, known):
                    scaled = self._scaled(plain, sorted(trial.names - known.keys()))
                    held = list(islice((own for own in scaled if self._holds(trial, own)), _MOST_SCALES + 1))
                    (found if len(held) <= _MOST_SCALES else unscaled).extend(held[:_MOST_SCALES])
            if found:
                return found
        return unscaled

    def _targets(self, trial: Trial, known: Assignment) -> Iterator[Assignment]:
        names, taken = sorted(trial.names - known.keys()), {own.target for own in known.values()}
        for targets in itertools.product(*([own for own in self._options[name] if own not in taken] for name in names)):
            plain = {**known, **{name: Meaning(target) for name, target in zip(names, targets, strict=True)}}
            if len(set(targets)) == len(targets) and self._question(trial, plain):
                yield plain

    def _scaled(self, plain: Assignment, names: Sequence[str]) -> Iterator[Assignment]:
        """New multipliers have one scale, but for its sign."""
        scaled = [name for name in names if plain[name].target not in self._formulas]
        for scale in self._scales if scaled else [Scale()]:
            for signs in itertools.product((1, -1), repeat=max(0, len(scaled) - 1)):
                scales = {
                    name: scale._replace(number=sign * scale.number)
                    for name, sign in zip(scaled, (1, *signs), strict=False)
                }
                if all(own.number > 0 or not self._is_signed(plain[name].target) for name, own in scales.items()):
                    yield {**plain, **{name: plain[name]._replace(scale=own) for name, own in scales.items()}}

    def _is_signed(self, target: str) -> bool:
        return target in self._constraints and self._constraints[target].is_inequality

    def _question(self, trial: Trial, assignment: Assignment) -> Question | None:
        key = id(trial), *(assignment[name].target for name in sorted(trial.names))
        if key not in self._questions:
            self._questions[key] = self._read(trial, assignment)
        return self._questions[key]

    def _read(self, trial: Trial, assignment: Assignment) -> Question | None:
        known = self._trial.names
        self._trial.names = known | {name: assignment[name].target for name in trial.names}
        try:
            sides = self._trial.written(trial.sides, trial.clause, trial.sense is not Sense.EQUAL).sides
            return self._screen.question(text(Relation(sides[0], sides[1], trial.sense)))
        except Unreadable:
            return None
        finally:
            self._trial.names = known

    def _holds(self, trial: Trial, assignment: Assignment) -> bool:
        key = id(trial), *(assignment[name] for name in sorted(trial.names))
        if key not in self._answers:
            question, scales = (
                self._question(trial, assignment),
                {assignment[name].target: assignment[name].scale for name in trial.names},
            )
            self._answers[key] = False
            if question:
                relation = changed(
                    question.claim.relation,
                    lambda own: scales[own.name].times(own) if isinstance(own, Name) and own.name in scales else None,
                )
                assert isinstance(relation, Relation)
                holds = self._screen.holds(question, relation)
                # Where no point could tell, every scale would fit.
                if trial.is_dual and holds is not None:
                    holds = self._screen.scale(question, relation, self._scales) is not None
                self._answers[key] = bool(holds)
        return self._answers[key]

    def _adopt(self, assignment: Assignment) -> None:
        glossary = self._glossary
        first = {name: next((own.clause.at for own in self._trials if name in own.names), None) for name in assignment}
        multipliers = {name: own for name, own in assignment.items() if own.target in self._constraints}
        if multipliers:
            self._adopt_multipliers(multipliers, first[next(iter(multipliers))])
        why = "the paper does not define it, and its lines hold with this"
        for name, (target, scale) in ((name, own) for name, own in assignment.items() if name not in multipliers):
            written = glossary.unused(name)
            if target in self._coefficients:
                symbol, scope = self._coefficients[target], self._screen.record.scope
                formula = scale.times(CheckedPrinter(scope).definition(symbol))
                statement = f"let {text(replace(symbol.entry, name=written))} = {text(formula)}"
            elif self._formulas[target] == Name(name):
                glossary.names[name] = name
                continue
            else:
                statement = f"let {written} = {text(self._formulas[target])}"
            with suppress(Unreadable):
                glossary.sheet.indices |= {
                    index: limit for index, limit in self._trial.sheet.indices.items() if target in self._coefficients
                }
                glossary.adopt(name, written, Entry(statement, Origin.SUPPLIED, why, first[name], (written,)))

    def _adopt_multipliers(self, meanings: Assignment, at: Token | None) -> None:
        """Writes the Lagrangian in which they are the multipliers."""
        glossary, record = self._glossary, self._screen.record
        taken = {
            *glossary.scope.symbols,
            *map(str, glossary.scope.sizes),
            *glossary.sheet.indices,
        } - self._constraints.keys()
        names = {own.target: free_name(name, taken.__contains__) for name, own in meanings.items()}
        scales = {own.target: own.scale.inverse for own in meanings.values()}
        for target in (own for own in self._constraints if own not in names):
            names[target] = free_name(
                target, lambda own: own in (*taken, *names.values()) or own in glossary.paper.words
            )
        objective, usual = record.problem.objective, usual_lagrangian(record.scope, record.problem)
        assert objective and usual
        terms: list[tuple[int, Node]] = [(1, Name(objective.name))]
        for target, (_, pairing) in zip(self._constraints, tree.signed_terms(usual)[1:], strict=True):
            renamed = changed(
                pairing,
                lambda own: replace(own, name=names[own.name]) if isinstance(own, Name) and own.name in names else None,
            )
            terms += tree.signed_terms(scales.get(target, Scale()).times(renamed), -1)
        name = free_name("L", lambda own: own in (*taken, *names.values()))
        why = "the paper's lines hold with these signs and scales"
        with suppress(Unreadable):
            glossary.sheet.add(
                Entry(
                    f"lagrangian {name} = {text(tree.plus(terms))}", Origin.SUPPLIED, why, at, (name, *names.values())
                )
            )
            glossary.names |= {name: names[own.target] for name, own in meanings.items()}
            glossary.lagrangian = glossary.lagrangian and name
