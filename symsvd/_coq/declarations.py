"""The variables and definitions that stand before a theorem's hypotheses. Each is declared when it is first used."""

from __future__ import annotations

from collections.abc import Sequence
from functools import partial
from typing import NamedTuple

from symsvd._checker.letters import Kind, Letter
from symsvd._checker.spaces import ONE
from symsvd._coq import terms
from symsvd._coq.binders import Binder, member_binder
from symsvd._coq.bridge import Bridge, Comparison, Tabulated, symmetry_of
from symsvd._coq.formulas import Sign
from symsvd._coq.names import identifier, index_type, matrix_type
from symsvd._coq.script import Script
from symsvd._coq.tables import Tables
from symsvd._coq.terms import Term, applied
from symsvd._model.scope import Scope
from symsvd._model.symbols import Symbol


class _Declaration(NamedTuple):
    """The lines of Coq that introduce one name."""

    text: str
    # Whether it uses no other declared name, so that it can stand anywhere.
    is_independent: bool = False


def is_given_by_diagonal(symbol: Symbol) -> bool:
    """Tell whether a name is a diagonal matrix. Per-point scalars have a diagonal letter too, but are a vector."""
    return symbol.letter is not None and symbol.letter.is_diagonal and not symbol.is_per_point


def _member_binders(symbol: Symbol) -> tuple[Binder, ...]:
    return tuple(map(member_binder, symbol.members))


def _definition_head(symbol: Symbol) -> str:
    """Write a name with a parameter for each of its members, as it stands after `Let`."""
    return applied(identifier(symbol.name), *(binder.text for binder in _member_binders(symbol)))


class Declarations:
    """What one theorem has declared so far."""

    def __init__(self, script: Script, tables: Tables, bridge: Bridge) -> None:
        self._script = script
        self._tables = tables
        self._bridge = bridge
        # Each comes after those that it uses.
        self._by_name: dict[str, _Declaration] = {}
        # The Coq names that `Let` defines, which a proof must unfold.
        self.defined_names: list[str] = []
        self.pseudoinverses: dict[Letter, Term] = {}

    def texts(self, scope: Scope) -> list[str]:
        """List the declarations: the variables in the problem's order, and then the others in the order of use."""
        variables = [name for name, declaration in self._by_name.items() if declaration.is_independent]
        others = [name for name in self._by_name if name not in variables]
        return [self._by_name[name].text for name in [*sorted(variables, key=scope.position), *others]]

    def define(self, symbol: Symbol, value: Term) -> None:
        """Declare a name that stands for a term."""
        text = f"Let {_definition_head(symbol)} : {matrix_type(value.shape)} := {value.text}."
        self._by_name[symbol.name] = _Declaration(text)
        self.defined_names.append(identifier(symbol.name))

    def variable(self, symbol: Symbol) -> Term:
        """Return the Coq variable for a name that has no definition. For a diagonal letter, that is its diagonal."""
        letter = symbol.letter
        assert letter
        variable_name = identifier(symbol.name)
        if is_given_by_diagonal(symbol):
            variable_name += "'diagonal"
        shape = (letter.rows, ONE if letter.is_diagonal else letter.cols)
        self._tables.add_sizes(shape)
        binders = _member_binders(symbol)
        variable = self._bridge.tabulate_variable(variable_name, shape, binders)
        if symbol.name not in self._by_name:
            arguments = "".join(f"{index_type(binder.space)} -> " for binder in binders)
            lines = [f"Variable {variable_name} : {arguments}{matrix_type(shape)}."]
            if is_given_by_diagonal(symbol):
                lines.append(f"Let {_definition_head(symbol)} := {terms.diagonal(variable.term).text}.")
                self.defined_names.append(identifier(symbol.name))
            if letter.kind is Kind.SYMMETRIC:
                lines.append(self._assume_symmetric(variable_name, variable, binders))
            self._by_name[symbol.name] = _Declaration("\n".join(lines), is_independent=True)
        return variable.term

    def _assume_symmetric(self, variable_name: str, variable: Tabulated, binders: Sequence[Binder]) -> str:
        """Let formulas use that a variable is symmetric, and return the line of that hypothesis."""
        hypothesis = f"{variable_name}'symmetric"
        symmetry = symmetry_of(variable.term, tuple(binders))
        self._bridge.make_symmetric(variable.table, symmetry, partial(applied, hypothesis))
        return f"Hypothesis {hypothesis} : {symmetry.text}."

    def declare_pseudoinverse(self, letter: Letter, matrix: Term) -> None:
        """Declare a matrix's pseudoinverse, which MathComp lacks, as a variable that meets Penrose's equations.

        For `P = pinv(A)`, those are `A P A = A`, `P A P = P`, and that `A P` and `P A` are symmetric.
        """
        name = f"pinv'{len(self.pseudoinverses) + 1}"
        pseudoinverse = self._bridge.tabulate_variable(name, letter.shape).term
        self.pseudoinverses[letter] = pseudoinverse
        hypothesis = f"{name}'penrose"
        lines = [
            f"Variable {name} : {matrix_type(letter.shape)}.",
            f"Hypothesis {hypothesis} : {applied('is_pseudoinverse', pseudoinverse, matrix)}.",
        ]
        self._by_name[name] = _Declaration("\n".join(lines))

        column_projector = terms.times(self._tables, matrix, pseudoinverse)
        row_projector = terms.times(self._tables, pseudoinverse, matrix)
        equation_by_lemma = {
            "penrose1": Comparison(Sign.ZERO, terms.times(self._tables, column_projector, matrix), matrix),
            "penrose2": Comparison(Sign.ZERO, terms.times(self._tables, row_projector, pseudoinverse), pseudoinverse),
            "penrose3": symmetry_of(column_projector),
            "penrose4": symmetry_of(row_projector),
        }
        for lemma, equation in equation_by_lemma.items():
            self._script.keep(self._bridge.fact_from(equation, partial(applied, lemma, hypothesis)))
