"""Connects the square roots and inverses in a statement with the checker's letters for them.

A statement has Coq's `Num.sqrt`, `^-1` or `invmx` of what the author wrote. The checker may have made something else of
the same expression, such as `2 sqrt(c)` of `sqrt(4 c)`. So each such term becomes a table, with a proof that it equals
the checker's polynomial, and formulas are rewritten by that equation.
"""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import replace
from functools import partial

from symsvd._checker.algebra import Poly, scalars
from symsvd._checker.letters import Kind
from symsvd._coq import terms
from symsvd._coq.binders import Bindings, free_binders
from symsvd._coq.bridge import Bridge, Comparison, Tabulated, symmetry_of
from symsvd._coq.formulas import UNITY, Add, Axis, Formula, Line, Mul, Sign, minus
from symsvd._coq.polynomials import Matrix, PolynomialTranslator
from symsvd._coq.script import Script
from symsvd._coq.signs import keep_with_factors, reason_for
from symsvd._coq.tables import Tables
from symsvd._coq.terms import SCALAR, Precedence, Term, applied
from symsvd._model import polynomials as polys
from symsvd._model.functions.inverses import INV
from symsvd._model.lowering import Lowering
from symsvd._model.scope import Scope
from symsvd._syntax.tree import Call, Node


class RootsAndInverses:
    """The terms for the roots and inverses in one theorem, and the facts on them."""

    def __init__(
        self, scope: Scope, script: Script, tables: Tables, bridge: Bridge, polynomials: PolynomialTranslator
    ) -> None:
        self._scope = scope
        self._script = script
        self._tables = tables
        self._bridge = bridge
        self._polynomials = polynomials
        # The texts of the inverses by which the checker's letters are defined. These need no equation.
        self._granted_texts: set[str] = set()

    def root(self, call: Call, radicand: Term) -> Term:
        """Make the term for a call of `sqrt` or `norm`, which is the square root of `radicand`."""
        self._tables.has_roots = True

        def premises(value: Term) -> list[Comparison]:
            is_not_negative = Comparison(Sign.NOT_NEGATIVE, value, terms.zero(SCALAR))
            squares_to_radicand = Comparison(Sign.ZERO, terms.times(self._tables, value, value), radicand)
            return [is_not_negative, squares_to_radicand]

        root = replace(radicand, text=applied("Num.sqrt", radicand), precedence=Precedence.APPLICATION)
        return self._tabulate_function(call, root, "root_is", premises)

    def inverse(self, node: Node, argument: Term) -> Term:
        """Make the term for the inverse of a scalar or a matrix, which is given as a tree and as a term."""

        def premises(value: Term) -> list[Comparison]:
            return [self._product_is_identity(argument, value)]

        if argument.is_scalar:
            text = f"{argument.text_at(Precedence.POSTFIX)}^-1"
            lemma = "reciprocal_is"
        else:
            text = applied("invmx", argument)
            lemma = "inverse_is"
        inverse = replace(argument, text=text, precedence=Precedence.APPLICATION)
        return self._tabulate_function(Call(INV.name, (node,)), inverse, lemma, premises)

    def _tabulate_function(
        self, call: Call, term: Term, lemma: str, premises: Callable[[Term], list[Comparison]]
    ) -> Term:
        """Make a table of a function's value, to be rewritten to the checker's polynomial for the call.

        `lemma` proves that the two are equal. `premises` takes the checker's value, and lists what the lemma needs.
        """
        binders = free_binders(self._scope, call)
        poly = self._lowered(call)

        def checker_entry(bindings: Bindings, row: Axis, col: Axis) -> Formula:
            return self._polynomials.matrix(poly, bindings).entry(row, col)

        def prove_equal(tabulated: Tabulated) -> None:
            if term.text in self._granted_texts:
                return
            value = self._bridge.term_from(term.shape, binders, checker_entry)
            lines = [self._bridge.prove(premise._replace(binders=binders)) for premise in premises(value)]

            def proof_at(index_names: str) -> str:
                """Apply the lemma to each premise at indices such as "i j", as in `lemma (h1 i j) (h2 i j)`."""
                return applied(lemma, *(f"({line.name} {index_names})" for line in lines))

            equation = self._bridge.fact_from(Comparison(Sign.ZERO, tabulated.term, value, binders), proof_at, lines)
            self._script.rewrite_by(equation, tabulated.table)

        return self._bridge.tabulate(term, binders, prove_equal).term

    def grant_inverse(self, node: Node, matrix: Term, inverse: Term, proof: str, hypothesis: Line) -> None:
        """Keep what follows from a matrix being invertible. `proof` shows that in Coq, by the hypothesis."""
        inverse_poly = self._lowered(Call(INV.name, (node,)))
        equation_by_lemma = {
            "right_inverse": self._product_is_identity(matrix, inverse),
            "left_inverse": self._product_is_identity(inverse, matrix),
        }
        for lemma, equation in equation_by_lemma.items():
            self._script.keep(self._bridge.fact_from(equation, partial(applied, lemma, f"({proof})"), [hypothesis]))
        if self._lowered(node).is_diagonal:
            self._keep_diagonal_nonzero(matrix, inverse)
        else:
            self._define_letter(inverse_poly, matrix, inverse)

    def _keep_diagonal_nonzero(self, matrix: Term, inverse: Term) -> None:
        """Prove that an invertible diagonal matrix has no 0 on its diagonal. The checker inverts it entry by entry."""
        script = self._script
        index = self._tables.new_index(matrix.rows)
        entry = matrix.entry({}, index, index)
        product = Mul(entry, inverse.entry({}, index, index))
        reason = Add(UNITY, reason_for(script, Sign.ZERO, minus(product, UNITY)))
        product_is_nonzero = script.by_reason(Sign.NOT_ZERO, [index], product, reason)
        keep_with_factors(script, script.by_lemma("by_factor", Sign.NOT_ZERO, [index], entry, product_is_nonzero))

    def _define_letter(self, inverse_poly: Poly, matrix: Term, inverse: Term) -> None:
        """Define the checker's letter for an inverse by Coq's inverse, if `inverse_poly` is a multiple of a letter."""
        monomial = polys.only_monomial(inverse_poly)
        if monomial is None:
            return
        coefficient, atoms, word = monomial
        if len(word) != 1:
            return
        [letter] = word
        polynomials = self._polynomials
        if not INV.is_function_of(letter) or letter.base in polynomials.granted_inverses:
            return
        self._granted_texts.add(inverse.text)
        scale = polynomials.matrix(polys.reciprocal(scalars(atoms, coefficient)), {})
        value = polynomials.times(scale, Matrix(inverse.shape, partial(inverse.entry, {})))
        polynomials.granted_inverses[letter.base] = value.T if letter.transposed else value
        if letter.kind is Kind.SYMMETRIC:
            line = self._bridge.prove(symmetry_of(matrix))
            table = self._bridge.tabulate(inverse, ()).table
            self._bridge.make_symmetric(table, symmetry_of(inverse), lambda _: f"symmetric_inverse {line.name}", [line])

    def _product_is_identity(self, left: Term, right: Term) -> Comparison:
        return Comparison(Sign.ZERO, terms.times(self._tables, left, right), terms.identity(left.rows))

    def _lowered(self, node: Node) -> Poly:
        return Lowering(self._scope).lower(node)
