"""Gathers what a proof may use: the file's hypotheses, and the definitions of the letters in play."""

from __future__ import annotations

import itertools
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass
from functools import partial

from symsvd._checker.algebra import Kind, Letter, Poly, identity, number, product, scalars, total, word_poly
from symsvd._checker.certificate import Fact, Term, definition_facts
from symsvd._checker.definitions import closure
from symsvd._checker.members import members_of, renamed_letter
from symsvd._checker.signs import Signs
from symsvd._checker.spaces import ONE, Space, difference
from symsvd._model import polynomials as polys
from symsvd._model.entry_laws import stack_laws
from symsvd._model.functions import FUNCTIONS
from symsvd._model.functions.assembly import BLOCK, COMPONENT
from symsvd._model.functions.base import labels_of
from symsvd._model.functions.entries import STACK, indices_of
from symsvd._model.functions.inverses import INV, PINV
from symsvd._model.functions.products import DIAGONAL_OF
from symsvd._model.indices import Indices, Lowered, NoMatrixForm
from symsvd._model.scope import Scope
from symsvd._model.symbols import UNKNOWN_ROLES
from symsvd._search.proofs.diagonals import with_values_inside
from symsvd._search.proofs.prover import InversePair, Premises
from symsvd._syntax.printer import text
from symsvd._syntax.tree import Relation

_MOST_PASSES = 6
# The name of the laws behind index notation, which a reader needs no word for.
TAKING_AN_ENTRY = "taking an entry"


@dataclass(frozen=True, eq=False, kw_only=True)
class Supposition(Fact):
    """A hypothesis that the author stated: after `assume`, or else after `given`."""

    relation: Relation
    is_assumed: bool
    # Or else it follows from the statement by a law, which its name gives.
    is_as_stated: bool = True


def gather(
    scope: Scope,
    goals: Sequence[Poly],
    assumed: Iterable[Lowered],
    given: Iterable[Lowered] = (),
    substitutions: Sequence[Fact] = (),
    facts: Sequence[Fact] = (),
    is_kept: Callable[[Poly], bool] = lambda _: False,
) -> Premises:
    """`substitutions` and `facts` are what the derivation has established. No law is about a product that `is_kept`."""
    gathering = Gathering(scope.trial(), goals, substitutions, facts)
    gathering.is_kept = is_kept
    gathering.add_hypotheses(assumed, given)
    return gathering.finished()


class Gathering:
    def __init__(
        self, scope: Scope, goals: Sequence[Poly], substitutions: Sequence[Fact], facts: Sequence[Fact]
    ) -> None:
        self._scope, self._indices, self._goals = scope, Indices(scope), goals
        self._letters = {x for poly in (*goals, *(f.poly for f in (*substitutions, *facts))) for x in poly.letters()}
        self._free = sorted(indices_of(self._letters))
        self._substitutions, self._facts = list(substitutions), list(facts)
        self._seen: set[Poly] = set()
        self.is_kept: Callable[[Poly], bool] = lambda _: False

    def _add(self, fact: Fact, is_substitution: bool = False) -> None:
        if fact.poly and fact.poly not in self._seen:
            self._seen.add(fact.poly)
            self._letters |= fact.poly.letters()
            (self._substitutions if is_substitution else self._facts).append(fact)

    def add_hypotheses(self, assumed: Iterable[Lowered], given: Iterable[Lowered]) -> None:
        for hypotheses, is_assumed in ((assumed, True), (given, False)):
            for hypothesis in hypotheses:
                self.add_hypothesis(hypothesis, is_assumed)

    def add_hypothesis(self, hypothesis: Lowered, is_assumed: bool) -> None:
        name = ("the assumption " if is_assumed else "the hypothesis ") + text(hypothesis.relation)
        supposed = partial(Supposition, relation=hypothesis.relation, is_assumed=is_assumed)
        if sides := self._indices.stacked_sides(hypothesis):
            diagonals = polys.as_diagonal(sides[0]), polys.as_diagonal(sides[1])
            left, right = sides if diagonals[0] is None or diagonals[1] is None else (diagonals[0], diagonals[1])
            fact = supposed(name, left, right)
            self._add(fact, self._defines(left, right))
            for block in _blocks_of(fact):
                self._add(block)
            for swapped in _other_inverses(fact.poly, self._scope.signs):
                law = f"{name} (a square matrix with an inverse on one side has it on the other)"
                self._add(supposed(law, *polys.by_sign(swapped), is_as_stated=False))
            return
        # With no matrix form, it is used at the indices of the goal, and summed.
        left, right = hypothesis.left, hypothesis.right
        for names in self._instances(self._scope.axes(hypothesis.indices)):
            self._add(supposed(name, self._indices.renamed(left, names), self._indices.renamed(right, names)))
        with suppress(NoMatrixForm):
            for index in self._scope.axes(hypothesis.indices):
                left, right = (self._indices.sum_over(side, index, exactly=True) for side in (left, right))
            self._add(supposed(name + ", summed", left, right))

    def _defines(self, left: Poly, right: Poly) -> bool:
        """Whether the equation gives a letter in terms of others, with no cycle through earlier ones."""
        x = polys.as_letter(left)
        if x is None or x.is_ones or x.definition or (x.kind is not Kind.GENERAL and right != right.T):
            return False
        replaced = {y for fact in self._substitutions for y in fact.left.letters()}
        is_divisor = x.is_scalar and self._scope.signs.is_nonzero(left)
        is_cyclic = polys.is_one_of(x, replaced) or polys.holds(right, {x.base, *replaced})
        return not (is_divisor or is_cyclic) and members_of(right) <= x.free and len(x.free) == len(x.members)

    def _instances(self, indices: tuple[str, ...]) -> list[dict[str, str]]:
        space_of = self._scope.space_of
        choices = [[own for own in self._free if space_of(own) == space_of(index)] for index in indices]
        return [dict(zip(indices, choice, strict=True)) for choice in itertools.product(*choices)]

    def finished(self) -> Premises:
        scope, done = self._scope, set[Letter]()
        written = [x for x in scope.assumed.written if INV.gave(x) or PINV.gave(x)]
        for _ in range(_MOST_PASSES):
            letters = list(dict.fromkeys(map(self._at_declared_members, closure(self._letters))))
            # An inverse that was written anywhere exists, even if it cancelled at once.
            letters += [x for x in written if x not in letters and self._is_about(x, letters)]
            if set(letters) <= done:
                break
            for x in (x for x in letters if x not in done):
                self._define(x)
                if DIAGONAL_OF.gave(x) and (lemma := with_values_inside(scope, x, self._substitutions)):
                    self._add(lemma, is_substitution=True)
            done |= set(letters)
            for law in (law for function in FUNCTIONS.values() for law in function.laws(scope, letters)):
                self._add(Fact(law.name, law.left, law.right), law.is_substitution)
            for law in (law for law in stack_laws(scope, letters) if not self.is_kept(law.left)):
                self._add(Fact(law.name, law.left, law.right))
        for index in self._free:
            self._add_entry_laws(index, done)
        self._add_size_laws()
        facts = {x: definition_facts(x) for x in INV.among(sorted(done))}
        inverses = [InversePair(product(x), x.arguments[0], own[-1], own[0]) for x, own in facts.items()]
        unknowns = frozenset(scope.letters(*UNKNOWN_ROLES))
        members = tuple(scope.unused_member(count, ()) for count in sorted(scope.families))
        return Premises(scope.signs, unknowns, self._substitutions, self._facts, inverses=inverses, members=members)

    def _at_declared_members(self, x: Letter) -> Letter:
        """In place of those that a sum around the letter binds."""
        bound = sorted(own for own in x.free if own.name[0] in "~?")
        return renamed_letter(x, self._scope.naming(bound, x.free))

    def _add_size_laws(self) -> None:
        everything = (*self._goals, *(fact.poly for fact in (*self._substitutions, *self._facts)))
        spaces = {atom[1].rows for atom in polys.atoms_of(*everything) if polys.is_size(atom)}
        for space in sorted(own for own in spaces if own.is_simple):
            whole, less = difference(space)
            if less:
                self._add(Fact("the sizes", polys.size(space), polys.size(Space(whole)) - number(less)))

    def _is_about(self, x: Letter, letters: list[Letter]) -> bool:
        return indices_of([x]) <= set(self._free) and x.arguments[0].letters() <= set(letters)

    def _define(self, x: Letter) -> None:
        scope = self._scope
        if x.is_diagonal and not x.definition and polys.is_one_of(x, scope.assumed.positive):
            self._letters |= INV.of(scope, product(x)).letters()
        if INV.gave(x) and scope.signs.is_invertible(x.arguments[0]):
            INV.of(scope, x.arguments[0])
        for fact in definition_facts(x):
            self._add(fact)
        if STACK.gave(x):
            symbol = scope.symbols[x.name]
            name = f"the definition of {symbol.stacks.function if symbol.stacks else x.name}"
            is_on_its_indices = x.rows == scope.space_of(labels_of(x)[0])
            for names in self._instances(labels_of(x)) if is_on_its_indices else ():
                entry = self._indices.entry(symbol.stack_at(x.members), tuple(names[slot] for slot in labels_of(x)))
                self._add(Fact(name, entry, self._indices.renamed(x.arguments[0], names)), True)

    def _add_entry_laws(self, index: str, letters: set[Letter]) -> None:
        """What a basis vector does to itself, to ones and to a diagonal matrix."""
        name, unit = TAKING_AN_ENTRY, self._indices.unit(index)
        ones = polys.ones(unit.rows)
        for fact in list(self._facts):
            if fact.poly.rows == unit.rows != ONE and fact.poly.is_diagonal:
                self._add(
                    Fact("", unit.T * fact.left * ones, unit.T * fact.right * ones, (Term(unit.T, fact, False, ones),))
                )
        self._add(Fact(name, unit.T * unit, number(1)), True)
        self._add(Fact(name, unit.T * ones, number(1)), True)
        for x in sorted(x for x in letters if x.is_diagonal and x.rows == unit.rows):
            self._add(Fact(name, product(x) * unit, (unit.T * product(x) * ones) * unit), True)


def _blocks_of(fact: Fact) -> Iterator[Fact]:
    """An equation between block matrices holds for each block."""

    def injections(poly: Poly) -> list[Poly]:
        firsts = dict.fromkeys(word[0] for _, word in poly.terms if word and not word[0].transposed)
        return polys.of_letters(BLOCK.among(firsts) + COMPONENT.among(firsts))

    rows, cols = injections(fact.poly), injections(fact.poly.T)
    for row, col in (
        itertools.product(rows or [identity(fact.poly.rows)], cols or [identity(fact.poly.cols)])
        if rows or cols
        else ()
    ):
        yield Fact("", row.T * fact.left * col, row.T * fact.right * col, (Term(row.T, fact, False, col),))


def _other_inverses(poly: Poly, signs: Signs) -> Iterator[Poly]:
    """Q P - c I, for each way to read the polynomial as P Q - c I with square P and Q, and c not 0.

    No certificate can show this, since it fails in infinitely many dimensions. It is trusted, as a law is.
    """
    constant = polys.part(poly, lambda monomial: not monomial[1])
    multiple, rest = polys.scalar_multiple(constant), poly - constant
    if poly.is_scalar or not (rest and multiple and signs.is_nonzero(multiple)):
        return
    for own, is_flipped in ((rest, False), (rest.T, True)):
        words = [word for _, word in own.terms]
        for length in range(1, min(map(len, words)) + 1):
            head = words[0][:length]
            if head[-1].cols == poly.rows and all(word[:length] == head for word in words):
                tails = (scalars(a, c) * word_poly(word[length:], poly.rows) for (a, word), c in own.terms.items())
                swapped = total(poly.shape, tails) * product(*head)
                yield (swapped.T if is_flipped else swapped) + constant
