"""From a statement in MathComp's terms to a fact on formulas, and back."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Sequence
from typing import NamedTuple

from symsvd._checker.spaces import Shape, Space
from symsvd._coq.formulas import Axis, Formula, Index, Known, Line, Sign, as_formula, minus
from symsvd._coq.names import identifier, size_text
from symsvd._coq.script import WORLD, Script
from symsvd._coq.signs import shown
from symsvd._coq.tables import Tables
from symsvd._coq.terms import Level, Place, Term, applied

UNFOLD = "unfolded'"
_OF_SCALARS = {Sign.ZERO: "{0} = {1}", Sign.NOT_ZERO: "{0} != {1}", Sign.POSITIVE: "{1} < {0}"}
_OF_MATRICES = {Sign.POSITIVE: "entrywise_lt", Sign.NOT_NEGATIVE: "entrywise_le"}
Binder = tuple[str, Space]


def binder_text(binder: Binder) -> str:
    return f"({identifier(binder[0])} : 'I_{size_text(binder[1])})"


def for_all(binders: Sequence[Binder], text: str) -> str:
    return f"forall {' '.join(map(binder_text, binders))}, {text}" if binders else text


class Comparison(NamedTuple):
    """That `left - right` has the sign in each entry, at all values of the indices."""

    sign: Sign
    left: Term
    right: Term
    binders: tuple[Binder, ...] = ()
    # Without one, Coq may not be able to tell where the numbers live.
    has_a_name: bool = False

    @property
    def text(self) -> str:
        if self.left.is_scalar or self.sign is Sign.ZERO:
            text = _OF_SCALARS.get(self.sign, "{1} <= {0}").format(self.left.text, self.right.text)
        else:
            text = applied(_OF_MATRICES[self.sign], self.right, self.left)
        return for_all(self.binders, text + " :> R" * (self.left.is_scalar and not self.has_a_name))


class Bridge:
    def __init__(self, script: Script, tables: Tables) -> None:
        self._script, self._tables = script, tables

    def _entry(self, comparison: Comparison) -> tuple[list[Index], list[Axis], Formula]:
        """Its indices, innermost first; its row and column among them; and the difference there."""
        place = {binder: self._tables.index(binder[1]) for binder in comparison.binders}
        axes = list(map(self._tables.axis, comparison.left.shape))
        formula = minus(*(own.entry(place, *axes) for own in (comparison.left, comparison.right)))
        return [*place.values(), *filter(None, axes)][::-1], axes, formula

    def fact(self, comparison: Comparison, proof: Callable[[str], str], needs: Iterable[Line] = ()) -> Known:
        """`proof` takes the names of the indices, and gives a proof of the statement at those."""
        indices, axes, formula = self._entry(comparison)
        names = [identifier(name) for name, _ in comparison.binders]
        at = [name if axis else "ord0" for name, axis in zip(("a'", "b'"), axes, strict=True)]
        term = proof(" ".join(names))
        sides = [own.at_least(Level.ATOM) for own in (comparison.left, comparison.right)]
        if not comparison.left.is_scalar:
            term = f"entry_of {at[0]} {at[1]} ({term})" if comparison.sign is Sign.ZERO else f"({term}) {at[0]} {at[1]}"
            sides = [f"(({own} : {matrix_type(comparison.left.shape)}) {at[0]} {at[1]})" for own in sides]
        introduced = " ".join(["r'", *names, *(own for own in at if own != "ord0")])
        tactic = (
            f"apply from_statement; intros {introduced}; "
            f"refine (@stated R {comparison.sign} {sides[0]} {sides[1]} _ ({term}) _); {UNFOLD}"
        )
        return self._script.fact(comparison.sign, indices, formula, tactic, needs)

    def statement(self, comparison: Comparison) -> Line:
        """Proves it from what is kept."""
        indices, axes, formula = self._entry(comparison)
        self._tables.settle()
        known = shown(self._script, comparison.sign, indices, formula)
        names = [identifier(name) for name, _ in comparison.binders]
        steps = [f"intros {' '.join(names)}"] if names else []
        if not comparison.left.is_scalar:
            steps += ["apply by_entries"] if comparison.sign is Sign.ZERO else ["red"]
            for name, axis in zip(("a'", "b'"), axes, strict=True):
                steps.append(f"intros {name}" if axis else "refine (only_index _)")
                names += [name] if axis else []
        steps += [f"refine (to_statement {known.line.name} id {' '.join(names)} _ _ _)", UNFOLD]
        return self._script.line(comparison.text, "; ".join(steps), [known.line])

    def as_term(self, shape: Shape, binders: Sequence[Binder], entry: Callable[[Place, Axis, Axis], Formula]) -> Term:
        """A term whose entries are the values of a formula."""
        place = {binder: self._tables.index(binder[1]) for binder in binders}
        axes = list(map(self._tables.axis, shape))
        named = [*zip((identifier(name) for name, _ in binders), place.values(), strict=True)]
        named += [(name, axis) for name, axis in zip(("c'", "d'"), axes, strict=True) if axis]
        values = "".join(f"(push {name} " for name, _ in named) + "id" + ")" * len(named)
        text = f"value {WORLD} {values} {as_formula(entry(place, *axes), [index for _, index in named])}%N"
        if any(axes):
            return Term(
                f"\\matrix_(c' < {size_text(shape[0])}, d' < {size_text(shape[1])}) {text}", Level.SUM, shape, entry
            )
        return Term(text, Level.APPLICATION, shape, entry)


def matrix_type(shape: Shape) -> str:
    rows, cols = (size_text(space).removesuffix("%N") for space in shape)
    if cols == "1":
        return "R" if rows == "1" else f"'cV[R]_{rows}"
    return f"'M[R]_{rows}" if rows == cols else f"'M[R]_({rows}, {cols})"
