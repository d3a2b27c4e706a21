"""Decides which names a document defines, and puts the author's definitions into derived formulas."""

from __future__ import annotations

from collections.abc import Iterable

from symsvd._checker.algebra import Poly, product
from symsvd._checker.definitions import closure
from symsvd._checker.letters import Kind, Letter, letter
from symsvd._judge.findings import Findings
from symsvd._model import polynomials as polys
from symsvd._model.abbreviations import Folding, folded
from symsvd._model.scope import Scope
from symsvd._model.symbols import UNKNOWN_ROLES, Role, Symbol
from symsvd._record import Record


def symbols_to_define(record: Record, findings: Findings) -> list[tuple[Symbol, Scope]]:
    """List the symbols of a document, each with the scope in which it is known.

    No document shows a `default` statement, which gives a solver the value of an input that is not passed. So leave
    out a name that the engine introduced only for such a statement.
    """
    symbols = findings.symbols(record.scope)
    in_defaults = _names_in(default.stack for default in record.problem.defaults)
    hidden = in_defaults - _names_in(_values_shown(record, findings, symbols))
    return [(symbol, scope) for symbol, scope in symbols if symbol.name not in hidden]


def _values_shown(record: Record, findings: Findings, symbols: list[tuple[Symbol, Scope]]) -> list[Poly]:
    """List the values in the objective, constraints, models, assumptions, the author's definitions and the claims."""
    problem = record.problem
    shown = [*problem.parts, *(model.poly for model in problem.models)]
    shown += [assumption.slack for assumption in problem.stated]
    shown += [symbol.value for symbol, _ in symbols if symbol.value is not None and not symbol.is_introduced]
    questions = [answer_to_when.question for answer_to_when in findings.residues]
    questions += [judgement.question for judgement in findings.judgements]
    for question in questions:
        shown += [relation.slack for relation in (question.goal, *question.hypotheses)]
    return shown


def _names_in(values: Iterable[Poly]) -> set[str]:
    """Collect the names of the letters in the values, also those inside functions."""
    letters = [present for value in values for present in value.letters()]
    return {reached.name for reached in closure(letters)}


class Definitions:
    """The author's names for matrices and vectors of known values, such as `let Omega = Y K Y`.

    Lowering writes these names out, so a document folds them back in.
    """

    def __init__(self, scope: Scope) -> None:
        # The letter of each name, with its value in terms of the names before it.
        self.values: dict[Letter, Poly] = {}
        # Each name's letter, with each way of writing its value: with or without the eigenvalue or earlier names.
        self._forms: list[tuple[Letter, Poly]] = []
        self._diagonals: dict[Letter, Poly] = {}
        abbreviated = {abbreviation.letter.name for abbreviation in scope.folding.abbreviations}
        unknowns = scope.letters(*UNKNOWN_ROLES)
        for symbol in scope.with_role(Role.DEFINED):
            if symbol.name in abbreviated or not symbol.definition:
                continue
            value = scope.folding.with_kernels(symbol.stack)
            self._add_if_diagonal(scope, symbol, value)
            if not (symbol.is_introduced or symbol.stack_of or _is_trivial(value) or polys.holds(value, unknowns)):
                self._add(scope.folding, symbol, value)

    def _add_if_diagonal(self, scope: Scope, symbol: Symbol, value: Poly) -> None:
        """Remember a definition such as `let W = diag(w)`, where w has one number for each point."""
        diagonal = polys.as_letter(value)
        if (
            diagonal
            and diagonal in scope.by_letter
            and scope.by_letter[diagonal].is_per_point
            and not symbol.subscripts
        ):
            named = letter(symbol.name, *diagonal.shape, Kind.DIAGONAL)
            self._diagonals[diagonal] = product(named)
            self.values[named] = value

    def _add(self, folding: Folding, symbol: Symbol, value: Poly) -> None:
        """Remember a defined name, and each way in which its value may be written in a derived formula."""
        kind = Kind.SYMMETRIC if value == value.T else Kind.GENERAL
        named = letter(symbol.name, *value.shape, kind, symbol.members)
        # By the time that this name is folded in, earlier names may have replaced parts of its value.
        with_earlier_names = self.folded(value)
        self.values[named] = with_earlier_names
        forms = [value, folding.with_eigenvalue(value), with_earlier_names, folding.with_eigenvalue(with_earlier_names)]
        self._forms += [(named, form) for form in dict.fromkeys(forms)]

    def folded(self, poly: Poly) -> Poly:
        """Put each name in place of its value."""
        for named, form in self._forms:
            poly = folded(poly, named, form)
        return poly

    def with_diagonals(self, poly: Poly) -> Poly:
        """Put W in place of diag(w). That is only worth it in matrix notation."""
        return polys.substitute(poly, self._diagonals) if self._diagonals else poly


def _is_trivial(value: Poly) -> bool:
    """Tell whether the value holds no matrix, or is a multiple of one letter, which a name would only rename."""
    longest_word = max((len(word) for _, word in value.terms), default=0)
    return longest_word == 0 or (longest_word == 1 and len(value.terms) == 1)
