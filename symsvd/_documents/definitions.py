"""The author's own definitions, put into what is derived."""

from __future__ import annotations

from collections.abc import Iterable

from symsvd._checker.algebra import Kind, Letter, Poly, letter, product
from symsvd._checker.definitions import closure
from symsvd._judge.findings import Findings
from symsvd._model import polynomials as polys
from symsvd._model.abbreviations import folded
from symsvd._model.scope import Scope
from symsvd._model.symbols import UNKNOWN_ROLES, Role, Symbol
from symsvd._record import Record


def symbols_to_define(record: Record, findings: Findings) -> list[tuple[Symbol, Scope]]:
    """List the symbols of a document, each with where it is known.

    Leave out a name that the engine introduced for a default alone, which no document shows.
    """
    problem, symbols = record.problem, findings.symbols(record.scope)
    shown = [*problem.parts, *(model.poly for model in problem.models), *(stated.slack for stated in problem.stated)]
    shown += [symbol.value for symbol, _ in symbols if symbol.value is not None and not symbol.is_introduced]
    questions = [residue.question for residue in findings.residues]
    questions += [judgement.question for judgement in findings.judgements]
    for question in questions:
        shown += [relation.slack for relation in (question.goal, *question.hypotheses)]
    hidden = _names_in(default.stack for default in problem.defaults) - _names_in(shown)
    return [(symbol, scope) for symbol, scope in symbols if symbol.name not in hidden]


def _names_in(values: Iterable[Poly]) -> set[str]:
    return {x.name for x in closure(x for value in values for x in value.letters())}


class Definitions:
    """Those of matrices and vectors in the known values. One for a single letter would only rename it."""

    def __init__(self, scope: Scope) -> None:
        folding, unknowns = scope.folding, scope.letters(*UNKNOWN_ROLES)
        taken = {own.letter.name for own in folding.abbreviations}
        self.values: dict[Letter, Poly] = {}
        self._diagonals: dict[Letter, Poly] = {}
        self._forms: list[tuple[Letter, Poly]] = []
        for symbol in (own for own in scope.with_role(Role.DEFINED) if own.name not in taken and own.definition):
            value = folding.with_kernels(symbol.stack)
            lone = polys.as_letter(value)
            if lone and lone in scope.by_letter and scope.by_letter[lone].is_per_point and not symbol.subscripts:
                self._diagonals[lone] = product(named := letter(symbol.name, *lone.shape, Kind.DIAGONAL))
                self.values[named] = value
            is_trivial = max((len(word) for _, word in value.terms), default=0) < (2 if len(value.terms) == 1 else 1)
            if symbol.is_introduced or symbol.stacks or is_trivial or polys.holds(value, unknowns):
                continue
            x = letter(symbol.name, *value.shape, Kind.SYMMETRIC if value == value.T else Kind.GENERAL, symbol.members)
            # A later definition may be in an earlier one.
            self.values[x] = self.folded(value)
            forms = dict.fromkeys(own for one in (value, self.values[x]) for own in (one, folding.with_eigenvalue(one)))
            self._forms += [(x, own) for own in forms]

    def folded(self, poly: Poly) -> Poly:
        for x, value in self._forms:
            poly = folded(poly, x, value)
        return poly

    def with_diagonals(self, poly: Poly) -> Poly:
        """W in place of diag(w), which is only worth it in matrix notation."""
        return polys.substitute(poly, self._diagonals) if self._diagonals else poly
