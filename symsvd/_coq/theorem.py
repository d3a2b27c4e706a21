"""One proved claim as a section of Coq: what is declared, the hypotheses that the proof uses, and the theorem."""

from __future__ import annotations

import textwrap
from collections.abc import Iterator, Sequence
from contextlib import suppress
from functools import partial
from typing import NamedTuple

from symsvd._checker.certificate import Fact
from symsvd._checker.names import variant
from symsvd._checker.spaces import ONE
from symsvd._coq import terms
from symsvd._coq.bridge import UNFOLD, Comparison, for_all
from symsvd._coq.expressions import Expressions
from symsvd._coq.formulas import (
    UNITY,
    Axis,
    Formula,
    Index,
    Known,
    Line,
    NotExported,
    Sign,
    Square,
    delta,
    free_in,
    listed,
    minus,
    with_names,
)
from symsvd._coq.names import identifier, size_text
from symsvd._coq.replay import SIGNS, Form, Replay, Vector
from symsvd._coq.script import SIZED, WORLD, Script
from symsvd._coq.signs import keep_with_factors
from symsvd._coq.tables import Tables
from symsvd._coq.terms import SCALAR, Level, Term, applied
from symsvd._documents.writing import Writing
from symsvd._errors import ProblemError
from symsvd._judge.findings import Judgement
from symsvd._model.bounded_expansion import Refusal
from symsvd._printing.to_tree import Notation
from symsvd._record import Record
from symsvd._syntax import tree
from symsvd._syntax.tree import Relation, Sense

_SIGNS = {
    **{Sense.EQUAL: Sign.ZERO, Sense.UNEQUAL: Sign.NOT_ZERO, Sense.INVERTIBLE: Sign.NOT_ZERO},
    **dict.fromkeys((Sense.AT_LEAST, Sense.AT_MOST, Sense.SEMIDEFINITE), Sign.NOT_NEGATIVE),
    **dict.fromkeys((Sense.GREATER, Sense.LESS, Sense.DEFINITE), Sign.POSITIVE),
}
_GRANTING = (Sense.INVERTIBLE, Sense.DEFINITE)
_PROBE = "x'"


class Hypothesis(NamedTuple):
    name: str
    relation: Relation


def theorem_text(record: Record, name: str, judgement: Judgement) -> str:
    """Raises NotExported."""
    try:
        hypotheses = list(_hypotheses(record, judgement))
        first = _Section(name, judgement, hypotheses)
        # What the other hypotheses declare has no place in the statement. An inverse is only read where it is granted.
        granting = [own for own in hypotheses if own in first.used or own.relation.operator in _GRANTING]
        for fewer in (first.used, granting):
            with suppress(NotExported):
                return _Section(name, judgement, fewer).text
        return first.text
    except (ProblemError, Refusal, RecursionError):
        raise NotExported("its statement passes a limit on size") from None


def _hypotheses(record: Record, judgement: Judgement) -> Iterator[Hypothesis]:
    claim, known = judgement.claim, record.stationarity
    groups = {
        "assumed": record.problem.assumptions,
        "exists": judgement.question.presumed,
        "given": claim.premises,
        "condition": [own.relation for own in judgement.conditions],
    }
    for word, relations in groups.items():
        yield from (Hypothesis(f"{word}'{n}", relation) for n, relation in enumerate(relations, 1))
    if known and claim.given is None:
        writing = Writing(record, Notation.INDEX)
        for x in known.kkt:
            yield Hypothesis(f"kkt'{x.name}", writing.condition(x))
        for own in known.complements:
            yield Hypothesis(f"sign'{own.multiplier.name}", writing.relation(own.sign))
            yield Hypothesis(f"slackness'{own.multiplier.name}", own.relation)


class _Section:
    def __init__(self, claim: str, judgement: Judgement, hypotheses: Sequence[Hypothesis]) -> None:
        assert judgement.theorem
        self._script = Script()
        self._tables = Tables(self._script)
        self._expressions = Expressions(judgement.question.scope, self._script, self._tables)
        self._bridge, self._forms = self._expressions.bridge, list[Form]()
        self._replay = Replay(self._script, self._tables, self._expressions, self._forms)
        relation = judgement.claim.relation
        statement, stated = self._statement(relation), dict[Line, Hypothesis]()
        # Signs come first, since reading an equation may take them.
        for hypothesis in sorted(hypotheses, key=lambda own: own.relation.operator is Sense.EQUAL):
            with suppress(NotExported):
                line = Line(hypothesis.name, f"Hypothesis {hypothesis.name} : {self._statement(hypothesis.relation)}.")
                stated[line] = hypothesis
                self._assume(hypothesis.relation, line)
        self._know_the_sizes()
        opening, last, closing = self._conclusion(relation, judgement.theorem.claim)
        lines = self._script.needed_for(last)
        used = sorted((own for own in lines if own in stated), key=lambda own: hypotheses.index(stated[own]))
        self.used = [stated[own] for own in used]
        name = identifier(claim)
        name += "'claim" * (self._expressions.scope.what_is(claim) is not None)
        proof = [*opening, *self._world(), *(own.text for own in lines if own not in stated), closing]
        body = [*self._declarations(), *(own.text for own in used), "", f"Theorem {name} : {statement}.", "Proof."]
        indented = textwrap.indent("\n".join([*body, *("  " + own for own in proof), "Qed."]), "  ")
        self.text = f"Section {name}.\n{indented}\nEnd {name}.\nPrint Assumptions {name}.\n"

    def _know_the_sizes(self) -> None:
        for n, space in enumerate(list(self._tables.sizes)):
            size, one = self._expressions.of(tree.Size(space)), terms.whole_number(1)
            if space.is_number:
                is_a_number = Comparison(Sign.ZERO, size, terms.whole_number(int(space)))
                self._script.rewrite_by(self._bridge.fact(is_a_number, lambda _: "erefl"))
            else:
                proof = partial(applied, f"at_least_one size'{n}")
                self._script.keep(self._bridge.fact(Comparison(Sign.NOT_NEGATIVE, size, one), proof))
            pair = [self._tables.index(space), self._tables.index(space)]
            apart = minus(UNITY, delta(*pair))
            self._script.keep(self._script.by_reason(Sign.NOT_NEGATIVE, pair, apart, Square(apart)))

    def _comparison(self, relation: Relation) -> Comparison:
        left, right = self._expressions.alike(relation.ordered)
        is_strict = relation.operator in (Sense.GREATER, Sense.LESS)
        if is_strict and ONE not in left.shape and not relation.has_every_entry:
            left, right = self._expressions.diagonal(left), terms.zero((left.shape[0], ONE))
            if relation.ordered[1] != tree.ZERO:
                right = self._expressions.diagonal(self._expressions.of(relation.ordered[1]))
        has_a_name = any(isinstance(own, tree.Name) for own in tree.walk(relation))
        return Comparison(_SIGNS[relation.operator], left, right, self._expressions.binders(relation), has_a_name)

    def _statement(self, relation: Relation) -> str:
        own = self._comparison(relation)
        forms = {
            Sense.INVERTIBLE: f"{own.left.text} \\in unitmx",
            Sense.UNEQUAL: f"{own.left.text} != {own.right.text}",
            Sense.SEMIDEFINITE: applied("semidefinite", own.left),
            Sense.DEFINITE: applied("definite", own.left),
        }
        is_plain = own.left.is_scalar or relation.operator not in forms
        return own.text if is_plain else for_all(own.binders, forms[relation.operator])

    def _assume(self, relation: Relation, line: Line) -> None:
        own, script, expressions = self._comparison(relation), self._script, self._expressions
        if own.left.is_scalar or relation.operator in (Sense.EQUAL, *tree.ENTRYWISE):
            known = self._bridge.fact(own, partial(applied, line.name), [line])
            self._tables.settle()
            keep_with_factors(script, known)
        elif relation.operator is Sense.UNEQUAL:
            norm = expressions.squared_norm(terms.plus(own.left, -1, own.right))
            positive = Comparison(Sign.POSITIVE, norm, terms.zero(SCALAR), own.binders)
            script.keep(self._bridge.fact(positive, lambda at: f"nonzero_norm ({line.name} {at})", [line]))
        elif own.binders:
            raise NotExported("it is about each member of a family of matrices")
        elif relation.operator is Sense.INVERTIBLE:
            expressions.grant_inverse(relation.left, line.name, line)
        else:
            is_definite = relation.operator is Sense.DEFINITE
            proof = f"(definite_form {line.name})" if is_definite else line.name
            symmetry = Comparison(Sign.ZERO, terms.transposed(own.left), own.left)
            script.keep(self._bridge.fact(symmetry, lambda _: f"proj1 {proof}", [line]))
            self._forms.append(partial(self._form_at, own.left, proof, line))
            if is_definite:
                expressions.grant_inverse(relation.left, f"definite_inverse {line.name}", line)
        self._tables.settle()

    def _form_at(self, matrix: Term, proof: str, line: Line, vector: Vector) -> Known:
        row = self._tables.axis(matrix.shape[0])
        formula = vector(row)
        free = [index for index in free_in(formula) if index != row]
        binders = tuple((variant("i", str(n)), self._tables.sizes[index.sort]) for n, index in enumerate(free))

        def entry(place: terms.Place, axis: Axis, _: Axis) -> Formula:
            names = {old: place[binder] for old, binder in zip(free, binders, strict=True)}
            return with_names(formula, names | ({row: axis} if row and axis else {}))

        probe = self._bridge.as_term((matrix.shape[0], ONE), binders, entry)
        form = self._expressions.times(terms.transposed(probe), matrix, probe)
        above = Comparison(Sign.NOT_NEGATIVE, form, terms.zero(SCALAR), binders)
        return self._bridge.fact(above, lambda _: f"proj2 {proof} _", [line])

    def _conclusion(self, relation: Relation, fact: Fact) -> tuple[list[str], list[Line], str]:
        """The tactics before the proof, its last lines, and the tactic after them."""
        own = self._comparison(relation)
        if fact.order in SIGNS:
            self._script.keep(self._replay.conclusion(fact))
            line = self._bridge.statement(own)
            return [], [line], f"exact {line.name}."
        if relation.operator is not Sense.SEMIDEFINITE or own.binders:
            raise NotExported("it says that a matrix is positive definite, or is about each of a family of matrices")
        probe = self._expressions.as_a_table(Term(_PROBE, Level.ATOM, (own.left.shape[0], ONE), own.left.entry), ())[0]
        self._script.keep(self._replay.form_of(fact, {}, lambda axis: probe.entry({}, axis, None)))
        form = self._expressions.times(terms.transposed(probe), own.left, probe)
        above = self._bridge.statement(Comparison(Sign.NOT_NEGATIVE, form, terms.zero(SCALAR)))
        if fact.terms:
            axes: list[Index] = [self._tables.index(space) for space in fact.poly.shape]
            matrix, sums = self._expressions.letters.matrix(fact.poly, {}), self._replay.terms(fact)
            sides = (minus(one.entry(axes[0], axes[1]), one.entry(axes[1], axes[0])) for one in (matrix, sums))
            with suppress(NotExported):
                self._script.keep(self._script.by_reason(Sign.ZERO, axes, *sides))
        symmetry = self._bridge.statement(Comparison(Sign.ZERO, terms.transposed(own.left), own.left))
        return [f"apply by_probe; intros {_PROBE}."], [symmetry, above], f"exact (conj {symmetry.name} {above.name})."

    def _declarations(self) -> Iterator[str]:
        yield f"Variable R : {'rcfType' if self._tables.has_roots else 'realFieldType'}."
        symbols = {symbol.name for space in self._tables.sizes for symbol in space.factors}
        if symbols:
            yield f"Variables {' '.join(map(identifier, sorted(symbols)))} : nat."
        sizes = [size_text(space).removesuffix("%N") for space in self._tables.sizes]
        if sizes:
            yield "Hypotheses " + " ".join(f"(size'{n} : (0 < {own})%N)" for n, own in enumerate(sizes)) + "."
        scope, declarations = self._expressions.scope, self._expressions.declarations
        variables = sorted((name for name in declarations if declarations[name].is_plain), key=scope.position)
        yield from (declarations[name].text for name in dict.fromkeys([*variables, *declarations]))

    def _world(self) -> Iterator[str]:
        sizes, definitions = self._tables.sizes, self._tables.definitions
        defined = " ".join(self._expressions.defined)
        yield f"Ltac {UNFOLD} := {f'cbv beta delta [{defined}]; ' if defined else ''}entries."
        yield f"pose (sizes' := {listed(map(size_text, sizes))} : seq nat)."
        yield from (f"pose (t'{n} := ({own}) : seq nat -> R)." for n, own in enumerate(definitions))
        tables = listed(f"t'{n}" for n in range(len(definitions)))
        yield f"pose ({WORLD} := @World R sizes' {tables})."
        positive = "".join(f"(sizes_cons size'{n} " for n in range(len(sizes))) + "sizes_nil" + ")" * len(sizes)
        yield f"pose proof (@Sized R {WORLD} {positive}) as {SIZED}."
