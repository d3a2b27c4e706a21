"""Writes one proved claim as a Coq section: the declarations, the hypotheses that its proof uses, and the theorem."""

from __future__ import annotations

import textwrap
from collections.abc import Iterator, Sequence
from contextlib import suppress
from functools import partial
from typing import NamedTuple

from symsvd._checker.facts import Fact
from symsvd._checker.spaces import ONE
from symsvd._coq import terms
from symsvd._coq.bridge import UNFOLD, Bridge, Comparison, symmetry_of
from symsvd._coq.errors import NotExported
from symsvd._coq.expressions import TreeTranslator
from symsvd._coq.formula_text import list_text, nested_text
from symsvd._coq.formulas import UNITY, Line, Sign, Square, delta, minus
from symsvd._coq.names import identifier, size_text, size_text_in_nat_scope
from symsvd._coq.parts import ENTRYWISE_SIGNS
from symsvd._coq.replay import Replay
from symsvd._coq.script import NO_SIZE_IS_ZERO, WORLD, Script
from symsvd._coq.statements import Statements
from symsvd._coq.tables import SIZES, Tables, table_name
from symsvd._coq.terms import SCALAR, Term, applied
from symsvd._documents.writing import Writing
from symsvd._errors import ProblemError
from symsvd._judge.findings import Judgement
from symsvd._model.bounded_expansion import Refusal
from symsvd._printing.to_tree import Notation
from symsvd._record import Record
from symsvd._syntax import tree
from symsvd._syntax.tree import Relation, Sense

_SENSES_THAT_GRANT_AN_INVERSE = (Sense.INVERTIBLE, Sense.DEFINITE)
# The name of the arbitrary vector at which a matrix is shown to be semidefinite.
_PROBE = "x'"
_INDENT = "  "


class _Hypothesis(NamedTuple):
    """A relation that a proof may assume, with its name in Coq."""

    name: str
    relation: Relation


class _Section(NamedTuple):
    """The text of a theorem, and the hypotheses that stand in it."""

    text: str
    hypotheses: list[_Hypothesis]


class _Conclusion(NamedTuple):
    """How a proof reaches its claim: the tactics before all lines, the lines that it needs, and the last tactic."""

    opening_tactics: list[str]
    lines: list[Line]
    closing_tactic: str


def theorem_text(record: Record, claim_name: str, judgement: Judgement) -> str:
    """Write the section for a proved claim, or raise NotExported.

    The first proof may assume everything, and so declares names that only unused hypotheses mention. Those have no
    place in the theorem, so it is proved again from the hypotheses that were used. That can fail because an inverse is
    only read where a hypothesis grants it; then those hypotheses are put back.
    """
    try:
        available = list(_available_hypotheses(record, judgement))
        first_section = _SectionWriter(judgement).write(claim_name, available)
        used = first_section.hypotheses
        used_or_granting = [
            hypothesis
            for hypothesis in available
            if hypothesis in used or hypothesis.relation.operator in _SENSES_THAT_GRANT_AN_INVERSE
        ]
        for fewer in (used, used_or_granting):
            with suppress(NotExported):
                return _SectionWriter(judgement).write(claim_name, fewer).text
        return first_section.text
    except (ProblemError, Refusal, RecursionError):
        raise NotExported("its statement passes a limit on size") from None


def _available_hypotheses(record: Record, judgement: Judgement) -> Iterator[_Hypothesis]:
    """Yield all that the checker's proof may have assumed. A claim with `given` does not get the KKT conditions."""
    claim = judgement.claim
    relations_by_prefix = {
        "assumed": record.problem.assumptions,
        "exists": judgement.question.presumed,
        "given": claim.premises,
        "condition": [condition.relation for condition in judgement.conditions],
    }
    for prefix, relations in relations_by_prefix.items():
        for number, relation in enumerate(relations, 1):
            yield _Hypothesis(f"{prefix}'{number}", relation)
    if record.stationarity and claim.given is None:
        writing = Writing(record, Notation.INDEX)
        for unknown in record.stationarity.kkt:
            yield _Hypothesis(f"kkt'{unknown.name}", writing.condition(unknown))
        # Each inequality adds that its multiplier is not negative, and complementary slackness.
        for complement in record.stationarity.complements:
            yield _Hypothesis(f"sign'{complement.multiplier.name}", writing.relation(complement.sign))
            yield _Hypothesis(f"slackness'{complement.multiplier.name}", complement.relation)


def _size_hypothesis_name(sort: int) -> str:
    """Name the hypothesis that a size is not 0."""
    return f"size'{sort}"


class _SectionWriter:
    """One attempt to prove a claim in Coq from a list of hypotheses. It can write only once."""

    def __init__(self, judgement: Judgement) -> None:
        assert judgement.theorem
        self._claim = judgement.claim.relation
        self._certificate = judgement.theorem.claim
        self._script = Script()
        self._tables = Tables(self._script)
        self._bridge = Bridge(self._script, self._tables)
        self._trees = TreeTranslator(judgement.question.scope, self._script, self._tables, self._bridge)
        self._statements = Statements(self._script, self._tables, self._bridge, self._trees)
        self._replay = Replay(
            self._trees.scope, self._script, self._tables, self._trees.polynomials, self._statements.form_hypotheses
        )

    def write(self, claim_name: str, hypotheses: Sequence[_Hypothesis]) -> _Section:
        """Prove the claim, and write its section with only the hypotheses and lines that the proof needs."""
        statement = self._statements.text(self._claim)
        hypothesis_of_line = self._assume(hypotheses)
        self._keep_facts_on_sizes()
        conclusion = self._prove_claim()

        needed = self._script.lines_needed_for(conclusion.lines)
        proof_lines = [line for line in needed if line not in hypothesis_of_line]
        hypothesis_lines = [line for line in needed if line in hypothesis_of_line]
        hypothesis_lines.sort(key=lambda line: hypotheses.index(hypothesis_of_line[line]))

        name = self._theorem_name(claim_name)
        tactics = [
            *conclusion.opening_tactics,
            *self._tactics_that_define_the_world(),
            *(line.text for line in proof_lines),
            conclusion.closing_tactic,
        ]
        body = [
            *self._declarations(),
            *(line.text for line in hypothesis_lines),
            "",
            f"Theorem {name} : {statement}.",
            "Proof.",
            *(_INDENT + tactic for tactic in tactics),
            "Qed.",
        ]
        indented_body = textwrap.indent("\n".join(body), _INDENT)
        text = f"Section {name}.\n{indented_body}\nEnd {name}.\nPrint Assumptions {name}.\n"
        return _Section(text, [hypothesis_of_line[line] for line in hypothesis_lines])

    def _theorem_name(self, claim_name: str) -> str:
        """Name the theorem after its claim, with a suffix if the problem has that name for something else too."""
        name = identifier(claim_name)
        return name if self._trees.scope.what_is(claim_name) is None else f"{name}'claim"

    def _assume(self, hypotheses: Sequence[_Hypothesis]) -> dict[Line, _Hypothesis]:
        """State and assume each hypothesis that Coq can read, and return them by their lines."""
        hypothesis_of_line = {}
        # Equations come last, since reading one may need the signs.
        for hypothesis in sorted(hypotheses, key=lambda hypothesis: hypothesis.relation.operator is Sense.EQUAL):
            with suppress(NotExported):
                statement = self._statements.text(hypothesis.relation)
                line = Line(hypothesis.name, f"Hypothesis {hypothesis.name} : {statement}.")
                hypothesis_of_line[line] = hypothesis
                self._statements.assume(hypothesis.relation, line)
        return hypothesis_of_line

    def _keep_facts_on_sizes(self) -> None:
        """Prove that each size so far is at least 1, or equals its number if it is one.

        Also prove that Kronecker's delta on each size is at most 1.
        """
        script = self._script
        for sort, space in enumerate(list(self._tables.sizes)):
            size = self._trees.translate(tree.Size(space))
            if space.is_number:
                is_its_number = Comparison(Sign.ZERO, size, terms.whole_number(int(space)))
                script.rewrite_by(self._bridge.fact_from(is_its_number, lambda _: "erefl"))
            else:
                is_at_least_one = Comparison(Sign.NOT_NEGATIVE, size, terms.whole_number(1))
                proof_at = partial(applied, "at_least_one", _size_hypothesis_name(sort))
                script.keep(self._bridge.fact_from(is_at_least_one, proof_at))
            row = self._tables.new_index(space)
            col = self._tables.new_index(space)
            off_diagonal = minus(UNITY, delta(row, col))
            # It is 0 or 1, and so equals its square.
            script.keep(script.by_reason(Sign.NOT_NEGATIVE, [row, col], off_diagonal, Square(off_diagonal)))

    def _prove_claim(self) -> _Conclusion:
        """Replay the certificate, and turn its last fact into the claim as the author stated it."""
        comparison = self._statements.comparison(self._claim)
        if self._certificate.order in ENTRYWISE_SIGNS:
            self._script.keep(self._replay.prove_entries(self._certificate))
            line = self._bridge.prove(comparison)
            return _Conclusion([], [line], f"exact {line.name}.")
        if self._claim.operator is not Sense.SEMIDEFINITE or comparison.binders:
            raise NotExported("it says that a matrix is positive definite, or is about each of a family of matrices")
        return self._prove_semidefinite(comparison.left)

    def _prove_semidefinite(self, matrix: Term) -> _Conclusion:
        """Prove that a matrix is symmetric, and that its quadratic form is not negative at an arbitrary vector."""
        probe = self._bridge.tabulate_variable(_PROBE, (matrix.rows, ONE)).term
        self._script.keep(self._replay.prove_form(self._certificate, {}, lambda row: probe.entry({}, row, None)))
        form = terms.quadratic_form(self._tables, matrix, probe)
        not_negative = self._bridge.prove(Comparison(Sign.NOT_NEGATIVE, form, terms.zero(SCALAR)))
        if self._certificate.terms:
            self._keep_symmetry_by_terms(self._certificate)
        symmetric = self._bridge.prove(symmetry_of(matrix))
        opening_tactic = f"apply by_probe; intros {_PROBE}."
        closing_tactic = f"exact (conj {symmetric.name} {not_negative.name})."
        return _Conclusion([opening_tactic], [symmetric, not_negative], closing_tactic)

    def _keep_symmetry_by_terms(self, step: Fact) -> None:
        """Try to prove that a step's matrix is symmetric: its parts are, and its multiples of equations are 0."""
        row, col = (self._tables.new_index(space) for space in step.poly.shape)
        matrix = self._trees.polynomials.matrix(step.poly, {})
        multiples = self._replay.sum_of_terms(step, {})
        with suppress(NotExported):
            asymmetry = minus(matrix.entry(row, col), matrix.entry(col, row))
            reason = minus(multiples.entry(row, col), multiples.entry(col, row))
            self._script.keep(self._script.by_reason(Sign.ZERO, [row, col], asymmetry, reason))

    def _declarations(self) -> Iterator[str]:
        """Declare the field of numbers, the sizes with the hypotheses that none is 0, and then the problem's names."""
        field = "rcfType" if self._tables.has_roots else "realFieldType"
        yield f"Variable R : {field}."
        size_names: set[str] = set()
        for space in self._tables.sizes:
            size_names.update(symbol.name for symbol in space.factors)
        if size_names:
            yield f"Variables {' '.join(map(identifier, sorted(size_names)))} : nat."
        size_hypotheses = [
            f"({_size_hypothesis_name(sort)} : (0 < {size_text_in_nat_scope(space)})%N)"
            for sort, space in enumerate(self._tables.sizes)
        ]
        if size_hypotheses:
            yield f"Hypotheses {' '.join(size_hypotheses)}."
        yield from self._trees.declarations.texts(self._trees.scope)

    def _tactics_that_define_the_world(self) -> Iterator[str]:
        """Define what the lines of the proof refer to: the unfolding tactic, the sizes and the tables."""
        defined_names = self._trees.declarations.defined_names
        unfolding = f"cbv beta delta [{' '.join(defined_names)}]; " if defined_names else ""
        yield f"Ltac {UNFOLD} := {unfolding}entries."
        sizes = self._tables.sizes
        yield f"pose ({SIZES} := {list_text(map(size_text, sizes))} : seq nat)."
        for table, definition in enumerate(self._tables.definitions):
            yield f"pose ({table_name(table)} := ({definition}) : seq nat -> R)."
        yield f"pose ({WORLD} := {self._tables.world_text()})."
        size_hypotheses = [_size_hypothesis_name(sort) for sort in range(len(sizes))]
        all_positive = nested_text("sizes_cons", size_hypotheses, "sizes_nil")
        yield f"pose proof (@Sized R {WORLD} {all_positive}) as {NO_SIZE_IS_ZERO}."
