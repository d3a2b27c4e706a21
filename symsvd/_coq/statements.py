"""States the author's relations in Coq, and turns those that are hypotheses into facts that a proof can use."""

from __future__ import annotations

from functools import partial

from symsvd._checker.names import variant
from symsvd._checker.spaces import ONE
from symsvd._coq import terms
from symsvd._coq.binders import Binder, Bindings, for_all, free_binders
from symsvd._coq.bridge import Bridge, Comparison, symmetry_of
from symsvd._coq.errors import NotExported
from symsvd._coq.expressions import TreeTranslator
from symsvd._coq.formulas import Axis, CoqFact, Formula, Line, Sign, free_indices, renamed_formula
from symsvd._coq.parts import Vector
from symsvd._coq.replay import FormHypothesis
from symsvd._coq.script import Script
from symsvd._coq.signs import keep_with_factors
from symsvd._coq.tables import Tables
from symsvd._coq.terms import SCALAR, Term, applied
from symsvd._syntax import tree
from symsvd._syntax.tree import Relation, Sense

# The sign of the larger side minus the smaller, where both are scalars.
_SIGN_OF_SENSE = {
    Sense.EQUAL: Sign.ZERO,
    Sense.UNEQUAL: Sign.NOT_ZERO,
    Sense.INVERTIBLE: Sign.NOT_ZERO,
    Sense.AT_LEAST: Sign.NOT_NEGATIVE,
    Sense.AT_MOST: Sign.NOT_NEGATIVE,
    Sense.SEMIDEFINITE: Sign.NOT_NEGATIVE,
    Sense.GREATER: Sign.POSITIVE,
    Sense.LESS: Sign.POSITIVE,
    Sense.DEFINITE: Sign.POSITIVE,
}


class Statements:
    """The translation of relations for one theorem."""

    def __init__(self, script: Script, tables: Tables, bridge: Bridge, trees: TreeTranslator) -> None:
        self._script = script
        self._tables = tables
        self._bridge = bridge
        self._trees = trees
        # The semidefinite hypotheses that were assumed. Each gives a fact only once a vector is chosen.
        self.form_hypotheses: list[FormHypothesis] = []

    def comparison(self, relation: Relation) -> Comparison:
        """Translate the sides of a relation, with the larger on the left."""
        _larger, smaller = relation.ordered
        left, right = self._trees.translate_alike(relation.ordered)
        is_strict = relation.operator in (Sense.GREATER, Sense.LESS)
        if is_strict and ONE not in left.shape and not relation.has_every_entry:
            # Such an inequality between matrices is about their diagonals.
            left = terms.diagonal(left)
            right = terms.zero(left.shape) if smaller == tree.ZERO else terms.diagonal(self._trees.translate(smaller))
        binders = free_binders(self._trees.scope, relation)
        has_a_name = any(isinstance(node, tree.Name) for node in tree.walk(relation))
        return Comparison(_SIGN_OF_SENSE[relation.operator], left, right, binders, has_a_name)

    def text(self, relation: Relation) -> str:
        """Write a relation as a Coq proposition."""
        comparison = self.comparison(relation)
        if comparison.left.is_scalar:
            return comparison.text
        match relation.operator:
            case Sense.INVERTIBLE:
                proposition = f"{comparison.left.text} \\in unitmx"
            case Sense.UNEQUAL:
                proposition = f"{comparison.left.text} != {comparison.right.text}"
            case Sense.SEMIDEFINITE:
                proposition = applied("semidefinite", comparison.left)
            case Sense.DEFINITE:
                proposition = applied("definite", comparison.left)
            case _:
                return comparison.text
        return for_all(comparison.binders, proposition)

    def assume(self, relation: Relation, hypothesis: Line) -> None:
        """Keep the facts that follow from a relation, which the line `hypothesis` states."""
        comparison = self.comparison(relation)
        if comparison.left.is_scalar or relation.operator in (Sense.EQUAL, *tree.ENTRYWISE):
            fact = self._bridge.fact_from(comparison, partial(applied, hypothesis.name), [hypothesis])
            self._tables.prove_pending()
            keep_with_factors(self._script, fact)
        elif relation.operator is Sense.UNEQUAL:
            self._assume_unequal(comparison, hypothesis)
        elif comparison.binders:
            raise NotExported("it is about each member of a family of matrices")
        elif relation.operator is Sense.INVERTIBLE:
            self._trees.grant_inverse(relation.left, hypothesis.name, hypothesis)
        elif relation.operator is Sense.DEFINITE:
            self._assume_semidefinite(comparison.left, f"(definite_form {hypothesis.name})", hypothesis)
            self._trees.grant_inverse(relation.left, f"definite_inverse {hypothesis.name}", hypothesis)
        else:
            self._assume_semidefinite(comparison.left, hypothesis.name, hypothesis)
        self._tables.prove_pending()

    def _assume_unequal(self, comparison: Comparison, hypothesis: Line) -> None:
        """Keep that the difference of two unequal matrices has a positive squared norm."""
        squared_norm = terms.squared_norm(self._tables, terms.difference(comparison.left, comparison.right))
        is_positive = Comparison(Sign.POSITIVE, squared_norm, terms.zero(SCALAR), comparison.binders)

        def proof_at(index_names: str) -> str:
            return f"nonzero_norm ({hypothesis.name} {index_names})"

        self._script.keep(self._bridge.fact_from(is_positive, proof_at, [hypothesis]))

    def _assume_semidefinite(self, matrix: Term, proof: str, hypothesis: Line) -> None:
        """Keep that a matrix M is symmetric, and add `x' M x >= 0` to `form_hypotheses`.

        `proof` is the Coq term which shows that M is semidefinite.
        """
        self._script.keep(self._bridge.fact_from(symmetry_of(matrix), lambda _: f"proj1 {proof}", [hypothesis]))
        self.form_hypotheses.append(partial(self._form_at, matrix, proof, hypothesis))

    def _form_at(self, matrix: Term, proof: str, hypothesis: Line, vector: Vector) -> CoqFact:
        """Prove that the quadratic form of a semidefinite matrix is not negative at a vector.

        The vector's formula may have free indices beside its row. The fact holds for all values of those.
        """
        general_row = self._tables.new_axis(matrix.rows)
        general_entry = vector(general_row)
        other_indices = [index for index in free_indices(general_entry) if index != general_row]
        binders = tuple(
            Binder(variant("i", str(position)), self._tables.sizes[index.sort])
            for position, index in enumerate(other_indices)
        )

        def entry(bindings: Bindings, row: Axis, _: Axis) -> Formula:
            renaming = {index: bindings[binder] for index, binder in zip(other_indices, binders, strict=True)}
            if general_row and row:
                renaming[general_row] = row
            return renamed_formula(general_entry, renaming)

        vector_term = self._bridge.term_from((matrix.rows, ONE), binders, entry)
        form = terms.quadratic_form(self._tables, matrix, vector_term)
        is_not_negative = Comparison(Sign.NOT_NEGATIVE, form, terms.zero(SCALAR), binders)
        return self._bridge.fact_from(is_not_negative, lambda _: f"proj2 {proof} _", [hypothesis])
