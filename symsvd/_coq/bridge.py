"""Crosses between statements on MathComp's terms and facts on formulas, by the lemmas of `Entries.v`.

A hypothesis is a statement, which becomes a fact so that proofs can use it. The claim is proved as a fact, which
becomes a statement again at the end.
"""

from __future__ import annotations

from collections.abc import Callable, Iterable, Sequence
from dataclasses import replace
from typing import NamedTuple

from symsvd._checker.spaces import ONE, Shape
from symsvd._coq.binders import Binder, Bindings, for_all, innermost_first
from symsvd._coq.formula_text import formula_text, nested_text
from symsvd._coq.formulas import NOUGHT, Axis, CoqFact, Entry, Formula, Index, Line, Sign, minus
from symsvd._coq.names import index_type, matrix_type, size_text
from symsvd._coq.script import WORLD, Script
from symsvd._coq.signs import prove_sign
from symsvd._coq.tables import Tables
from symsvd._coq.terms import EntryFormula, Precedence, Term, applied, transposed

# In each proof, the name of the tactic that shows that a term's entry is the value of its formula.
UNFOLD = "unfolded'"

# The names of the row and the column of the entry that a statement is about.
_AXIS_NAMES = ("a'", "b'")
# The same inside a matrix that is made from a formula.
_INNER_AXIS_NAMES = ("c'", "d'")
# MathComp's only index of an axis of size 1.
_ONLY_INDEX = "ord0"

_INFIX_COMPARISONS = {
    Sign.ZERO: "{left} = {right}",
    Sign.NOT_ZERO: "{left} != {right}",
    Sign.POSITIVE: "{right} < {left}",
    Sign.NOT_NEGATIVE: "{right} <= {left}",
}
_ENTRYWISE_COMPARISONS = {Sign.POSITIVE: "entrywise_lt", Sign.NOT_NEGATIVE: "entrywise_le"}

# Takes the names of a statement's indices, joined by spaces, and writes a Coq proof of the statement at those.
ProofAt = Callable[[str], str]


class Comparison(NamedTuple):
    """The statement that `left - right` has the sign in each entry, at all values of the named indices, `binders`."""

    sign: Sign
    left: Term
    right: Term
    binders: tuple[Binder, ...] = ()
    # Whether a side mentions a declared name. Without one, Coq may not be able to tell the type of the numbers.
    has_a_name: bool = False

    @property
    def text(self) -> str:
        """Write the statement in Coq, as in `forall (i : 'I_N), 0 <= alpha i 0`."""
        if self.left.is_scalar or self.sign is Sign.ZERO:
            text = _INFIX_COMPARISONS[self.sign].format(left=self.left.text, right=self.right.text)
        else:
            text = applied(_ENTRYWISE_COMPARISONS[self.sign], self.right, self.left)
        if self.left.is_scalar and not self.has_a_name:
            text += " :> R"
        return for_all(self.binders, text)


def symmetry_of(matrix: Term, binders: tuple[Binder, ...] = ()) -> Comparison:
    """State that a matrix equals its transpose, at all values of the binders."""
    return Comparison(Sign.ZERO, transposed(matrix), matrix, binders)


class Tabulated(NamedTuple):
    """A term whose entries are those of a table, so that formulas do not look inside it."""

    term: Term
    table: int


def _axis_names(shape: Shape) -> list[str]:
    """Name the row and the column of an entry."""
    return [_ONLY_INDEX if space == ONE else name for name, space in zip(_AXIS_NAMES, shape, strict=True)]


def _varying_axis_names(shape: Shape) -> list[str]:
    """Name the row and the column of an entry, but leave out an axis of size 1."""
    return [name for name in _axis_names(shape) if name != _ONLY_INDEX]


class Bridge:
    """The conversions between terms and formulas in one proof."""

    def __init__(self, script: Script, tables: Tables) -> None:
        self._script = script
        self._tables = tables

    def _difference(self, comparison: Comparison) -> tuple[list[Index], Formula]:
        """Return the indices of a general entry, innermost first, and the formula of `left - right` there."""
        bindings = self._tables.new_bindings(comparison.binders)
        row, col = self._tables.new_axes(comparison.left.shape)
        difference = minus(comparison.left.entry(bindings, row, col), comparison.right.entry(bindings, row, col))
        return innermost_first(bindings, (row, col)), difference

    def fact_from(self, comparison: Comparison, proof_at: ProofAt, needs: Iterable[Line] = ()) -> CoqFact:
        """Turn a statement that has a proof in Coq into a fact on formulas. `needs` are the lines that it mentions."""
        indices, difference = self._difference(comparison)
        shape = comparison.left.shape
        binder_names = [binder.coq_name for binder in comparison.binders]
        proof = proof_at(" ".join(binder_names))
        sides = [side.text_at(Precedence.ATOM) for side in (comparison.left, comparison.right)]
        if not comparison.left.is_scalar:
            position = " ".join(_axis_names(shape))
            proof = f"entry_of {position} ({proof})" if comparison.sign is Sign.ZERO else f"({proof}) {position}"
            sides = [f"(({side} : {matrix_type(shape)}) {position})" for side in sides]
        introduced = " ".join(["r'", *binder_names, *_varying_axis_names(shape)])
        steps = [
            "apply from_statement",
            f"intros {introduced}",
            f"refine (@stated R {comparison.sign} {' '.join(sides)} _ ({proof}) _)",
            UNFOLD,
        ]
        return self._script.by_tactic(comparison.sign, indices, difference, "; ".join(steps), needs)

    def prove(self, comparison: Comparison) -> Line:
        """Prove a statement from the kept facts, or raise NotExported."""
        indices, difference = self._difference(comparison)
        self._tables.prove_pending()
        fact = prove_sign(self._script, comparison.sign, indices, difference)
        shape = comparison.left.shape
        binder_names = [binder.coq_name for binder in comparison.binders]
        steps = [f"intros {' '.join(binder_names)}"] if binder_names else []
        if not comparison.left.is_scalar:
            steps.append("apply by_entries" if comparison.sign is Sign.ZERO else "red")
            for name in _axis_names(shape):
                steps.append("refine (only_index _)" if name == _ONLY_INDEX else f"intros {name}")
        introduced = " ".join([*binder_names, *_varying_axis_names(shape)])
        steps += [f"refine (to_statement {fact.line.name} id {introduced} _ _ _)", UNFOLD]
        return self._script.add_line(comparison.text, "; ".join(steps), [fact.line])

    def term_from(self, shape: Shape, binders: Sequence[Binder], entry: EntryFormula) -> Term:
        """Make a term whose entries are, by definition, the values of a formula."""
        bindings = self._tables.new_bindings(binders)
        row, col = self._tables.new_axes(shape)
        names = [binder.coq_name for binder in binders]
        indices = list(bindings.values())
        for name, axis in zip(_INNER_AXIS_NAMES, (row, col), strict=True):
            if axis:
                names.append(name)
                indices.append(axis)
        formula = formula_text(entry(bindings, row, col), indices)
        value = f"value {WORLD} {nested_text('push', names, 'id')} {formula}%N"
        if row is None and col is None:
            return Term(value, Precedence.APPLICATION, shape, entry)
        ranges = [f"{name} < {size_text(space)}" for name, space in zip(_INNER_AXIS_NAMES, shape, strict=True)]
        return Term(f"\\matrix_({', '.join(ranges)}) {value}", Precedence.SUM, shape, entry)

    def tabulate(
        self, term: Term, binders: Sequence[Binder], prove_facts: Callable[[Tabulated], None] | None = None
    ) -> Tabulated:
        """Make a table of a term's entries, with an index for each axis and for each named index in `binders`.

        If the table is new, `prove_facts` joins the proofs that `Tables.prove_pending` tries until they succeed.
        """

        def with_table(table: int) -> Tabulated:
            def entry(bindings: Bindings, row: Axis, col: Axis) -> Formula:
                return Entry(table, (*filter(None, (row, col)), *(bindings[binder] for binder in binders)))

            return Tabulated(replace(term, entry=entry), table)

        axes = zip(_AXIS_NAMES, term.shape, strict=True)
        typed_indices = [f"{name} : {index_type(space)}" for name, space in axes if space != ONE]
        typed_indices += [binder.text for binder in binders]
        position = [] if term.is_scalar else _axis_names(term.shape)
        scalar = applied(term.text_at(Precedence.APPLICATION), *position)
        if prove_facts is None:
            return with_table(self._tables.table_of_term(scalar, typed_indices))
        return with_table(self._tables.table_of_term(scalar, typed_indices, lambda new: prove_facts(with_table(new))))

    def tabulate_variable(self, coq_name: str, shape: Shape, binders: Sequence[Binder] = ()) -> Tabulated:
        """Make the term and the table of a Coq variable, which takes an argument for each binder."""
        text = applied(coq_name, *(binder.coq_name for binder in binders))
        precedence = Precedence.APPLICATION if binders else Precedence.ATOM
        # The table replaces this formula.
        return self.tabulate(Term(text, precedence, shape, lambda *_: NOUGHT), binders)

    def make_symmetric(self, table: int, symmetry: Comparison, proof_at: ProofAt, needs: Iterable[Line] = ()) -> None:
        """Let formulas exchange the row and the column of a table, given a proof that its matrix is symmetric."""
        fact = self.fact_from(symmetry, proof_at, needs)
        spaces = [*symmetry.left.shape, *(binder.space for binder in symmetry.binders)]
        self._tables.make_symmetric(table, [self._tables.new_index(space) for space in spaces], fact)
