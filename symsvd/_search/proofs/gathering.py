"""Gathers the premises for equations: the author's hypotheses, and the definitions and laws of the letters in play.

The checker takes these facts as hypotheses, so each one without terms must be true as it is stated here.
"""

from __future__ import annotations

import itertools
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import suppress
from functools import partial

from symsvd._checker.algebra import Poly, identity, number, product, scalars, total, word_poly
from symsvd._checker.definitions import closure
from symsvd._checker.facts import Fact, Term, definition_facts
from symsvd._checker.letters import Kind, Letter
from symsvd._checker.members import members_of, renamed_letter
from symsvd._checker.signs import Signs
from symsvd._checker.spaces import ONE
from symsvd._model import polynomials as polys
from symsvd._model.entry_laws import stack_laws
from symsvd._model.functions import FUNCTIONS
from symsvd._model.functions.assembly import BLOCK, COMPONENT
from symsvd._model.functions.base import index_labels_of
from symsvd._model.functions.entries import STACK, indices_of
from symsvd._model.functions.inverses import INV, PINV
from symsvd._model.functions.products import DIAGONAL_OF
from symsvd._model.index_sums import NoMatrixForm
from symsvd._model.indices import Indices, Lowered
from symsvd._model.scope import Scope
from symsvd._model.symbols import UNKNOWN_ROLES
from symsvd._search.proofs.diagonals import substitute_inside_diagonal
from symsvd._search.proofs.premises import TAKING_AN_ENTRY, InversePair, Premises, Supposition
from symsvd._syntax.printer import text

# Definitions and laws bring new letters, which bring more of them. This is how often that is followed.
_MOST_ROUNDS = 6


def gather(
    scope: Scope,
    goals: Sequence[Poly],
    assumed: Iterable[Lowered],
    given: Iterable[Lowered] = (),
    substitutions: Sequence[Fact] = (),
    facts: Sequence[Fact] = (),
    is_kept: Callable[[Poly], bool] | None = None,
) -> Premises:
    """Collect what proofs of the goals may use.

    `assumed` and `given` are the author's equations. `substitutions` and `facts` are what the derivation has
    established. A product of stacks for which `is_kept` holds stays as it is: no law about it is added.
    """
    gathering = Gathering(scope.trial(), goals, substitutions, facts, is_kept)
    gathering.add_hypotheses(assumed, given)
    return gathering.finish()


def hypothesis_name(hypothesis: Lowered, is_assumed: bool) -> str:
    """Name one of the author's statements as a printed proof cites it."""
    kind = "assumption" if is_assumed else "hypothesis"
    return f"the {kind} {text(hypothesis.relation)}"


class Gathering:
    """Premises while they are being collected. Add the hypotheses first, and then call `finish`."""

    def __init__(
        self,
        scope: Scope,
        goals: Sequence[Poly],
        substitutions: Sequence[Fact],
        facts: Sequence[Fact],
        is_kept: Callable[[Poly], bool] | None = None,
    ) -> None:
        self._scope = scope
        self._indices = Indices(scope)
        self._goals = goals
        self._is_kept = is_kept
        self._substitutions = list(substitutions)
        self._facts = list(facts)
        # The polynomials of the equations that were added here.
        self._added: set[Poly] = set()
        self._letters = {letter for poly in self._polys_in_play() for letter in poly.letters()}
        self._free_indices = sorted(indices_of(self._letters))

    def add_hypotheses(self, assumed: Iterable[Lowered], given: Iterable[Lowered]) -> None:
        for hypothesis in assumed:
            self._add_hypothesis(hypothesis, is_assumed=True)
        for hypothesis in given:
            self._add_hypothesis(hypothesis, is_assumed=False)

    def finish(self) -> Premises:
        """Add the definitions and laws of all the letters in play, and return the premises."""
        scope = self._scope
        letters = self._add_definitions_and_laws()
        for index in self._free_indices:
            self._add_entry_laws(index, letters)
        self._add_size_laws()
        return Premises(
            signs=scope.signs,
            unknowns=frozenset(scope.letters(*UNKNOWN_ROLES)),
            substitutions=self._substitutions,
            facts=self._facts,
            inverses=[_inverse_pair(inverse) for inverse in INV.among(sorted(letters))],
            members=tuple(scope.unused_member(count, ()) for count in sorted(scope.families)),
        )

    def _polys_in_play(self) -> list[Poly]:
        """List the goals, and the polynomial of each equation that has been collected so far."""
        return [*self._goals, *(fact.poly for fact in (*self._substitutions, *self._facts))]

    def _add(self, fact: Fact, is_substitution: bool = False) -> None:
        """Add an equation, unless it says nothing or nothing new."""
        if not fact.poly or fact.poly in self._added:
            return
        self._added.add(fact.poly)
        self._letters |= fact.poly.letters()
        if is_substitution:
            self._substitutions.append(fact)
        else:
            self._facts.append(fact)

    def _renamings_to_free_indices(self, indices: tuple[str, ...]) -> list[dict[str, str]]:
        """List each way to put, for each of the indices, a free index of the goals that has the same range."""
        space_of = self._scope.space_of
        choices = []
        for index in indices:
            choices.append([free for free in self._free_indices if space_of(free) == space_of(index)])
        return [dict(zip(indices, choice, strict=True)) for choice in itertools.product(*choices)]

    # The author's hypotheses

    def _add_hypothesis(self, hypothesis: Lowered, is_assumed: bool) -> None:
        """Add one of the author's equations: in matrix form if it has one, and otherwise entry by entry."""
        sides = self._indices.stacked_sides(hypothesis)
        if sides:
            self._add_in_matrix_form(hypothesis, is_assumed, *sides)
        else:
            self._add_entry_by_entry(hypothesis, is_assumed)

    def _add_in_matrix_form(self, hypothesis: Lowered, is_assumed: bool, left: Poly, right: Poly) -> None:
        """Add a hypothesis with these sides, and what follows from it for blocks and for one-sided inverses."""
        name = hypothesis_name(hypothesis, is_assumed)
        supposition = partial(Supposition, relation=hypothesis.relation, is_assumed=is_assumed)
        left_diagonal = polys.as_diagonal(left)
        right_diagonal = polys.as_diagonal(right)
        if left_diagonal is not None and right_diagonal is not None:
            left, right = left_diagonal, right_diagonal
        fact = supposition(name, left, right)
        self._add(fact, is_substitution=self._can_substitute(left, right))
        for block_equation in _block_equations(fact):
            self._add(block_equation)
        for swapped in _with_factors_swapped(fact.poly, self._scope.signs):
            law = f"{name} (a square matrix with an inverse on one side has it on the other)"
            self._add(supposition(law, *polys.by_sign(swapped), is_as_stated=False))

    def _add_entry_by_entry(self, hypothesis: Lowered, is_assumed: bool) -> None:
        """Add a hypothesis that has no matrix form: at the free indices of the goals, and summed over its indices."""
        name = hypothesis_name(hypothesis, is_assumed)
        supposition = partial(Supposition, relation=hypothesis.relation, is_assumed=is_assumed)
        indices = self._scope.axes(hypothesis.indices)
        left, right = hypothesis.left, hypothesis.right
        for renaming in self._renamings_to_free_indices(indices):
            self._add(supposition(name, self._indices.renamed(left, renaming), self._indices.renamed(right, renaming)))
        with suppress(NoMatrixForm):
            for index in indices:
                left = self._indices.sum_over(left, index, exactly=True)
                right = self._indices.sum_over(right, index, exactly=True)
            self._add(supposition(f"{name}, summed", left, right))

    def _can_substitute(self, left: Poly, right: Poly) -> bool:
        """Tell whether the equation gives a letter in terms of others, with no cycle through earlier substitutions."""
        letter = polys.as_letter(left)
        if letter is None or letter.is_ones or letter.definition:
            return False
        loses_symmetry = letter.kind is not Kind.GENERAL and right != right.T
        is_divisor = letter.is_scalar and self._scope.signs.is_nonzero(left)
        if loses_symmetry or is_divisor:
            return False
        replaced = {earlier for fact in self._substitutions for earlier in fact.left.letters()}
        is_cyclic = polys.is_one_of(letter, replaced) or polys.holds(right, {letter.base, *replaced})
        is_for_all_members = members_of(right) <= letter.free and len(letter.free) == len(letter.members)
        return not is_cyclic and is_for_all_members

    # Definitions and laws

    def _add_definitions_and_laws(self) -> set[Letter]:
        """Add what is known of each letter in play, in rounds while that brings new letters. Return those letters."""
        written = [
            letter
            for letter in self._scope.assumed.written
            if INV.is_function_of(letter) or PINV.is_function_of(letter)
        ]
        defined: set[Letter] = set()
        for _ in range(_MOST_ROUNDS):
            letters = list(dict.fromkeys(map(self._at_declared_members, closure(self._letters))))
            # An inverse that was written anywhere exists, even if it cancelled at once.
            letters += [inverse for inverse in written if inverse not in letters and self._is_about(inverse, letters)]
            if defined.issuperset(letters):
                break
            for letter in letters:
                if letter not in defined:
                    self._add_definition(letter)
            defined.update(letters)
            self._add_laws(letters)
        return defined

    def _at_declared_members(self, letter: Letter) -> Letter:
        """Put declared members in place of those that a sum around the letter binds."""
        bound = sorted(member for member in letter.free if member.is_bound)
        return renamed_letter(letter, self._scope.first_members_for(bound, letter.free))

    def _is_about(self, inverse: Letter, letters: list[Letter]) -> bool:
        """Tell whether the inverted matrix is made of these letters, at the free indices of the goals."""
        return indices_of([inverse]) <= set(self._free_indices) and inverse.arguments[0].letters() <= set(letters)

    def _add_definition(self, letter: Letter) -> None:
        scope = self._scope
        # A positive diagonal matrix has an inverse, which a proof may need though nobody wrote it.
        if letter.is_diagonal and not letter.definition and polys.is_one_of(letter, scope.assumed.positive):
            self._letters |= INV.of(scope, product(letter)).letters()
        if INV.is_function_of(letter) and scope.signs.is_invertible(letter.arguments[0]):
            # Making the inverse again lets the scope note what is then nonzero or invertible.
            INV.of(scope, letter.arguments[0])
        for fact in definition_facts(letter):
            self._add(fact)
        if STACK.is_function_of(letter):
            self._add_entries_of_stack(letter)
        if DIAGONAL_OF.is_function_of(letter):
            lemma = substitute_inside_diagonal(scope, letter, self._substitutions)
            if lemma:
                self._add(lemma, is_substitution=True)

    def _add_entries_of_stack(self, stack: Letter) -> None:
        """Add the formula of a stack that is defined entry by entry, at the free indices of the goals."""
        symbol = self._scope.symbols[stack.name]
        name = f"the definition of {symbol.stack_of.function if symbol.stack_of else stack.name}"
        indices = index_labels_of(stack)
        if stack.rows != self._scope.space_of(indices[0]):
            return
        for renaming in self._renamings_to_free_indices(indices):
            entry = self._indices.entry(symbol.stack_at(stack.members), tuple(renaming[index] for index in indices))
            formula = self._indices.renamed(stack.arguments[0], renaming)
            self._add(Fact(name, entry, formula), is_substitution=True)

    def _add_laws(self, letters: list[Letter]) -> None:
        """Add the laws of the functions and of the stacks, as they apply to these letters."""
        for function in FUNCTIONS.values():
            for law in function.laws(self._scope, letters):
                self._add(Fact(law.name, law.left, law.right), law.is_substitution)
        for law in stack_laws(self._scope, letters):
            if not (self._is_kept and self._is_kept(law.left)):
                self._add(Fact(law.name, law.left, law.right))

    def _add_entry_laws(self, index: str, letters: set[Letter]) -> None:
        """Add what the basis vector of a free index does to itself, to ones and to diagonal matrices."""
        basis_vector = self._indices.unit(index)
        ones = polys.ones(basis_vector.rows)
        for fact in list(self._facts):
            if fact.poly.rows == basis_vector.rows != ONE and fact.poly.is_diagonal:
                self._add(_multiplied(basis_vector.T, fact, ones))
        self._add(Fact(TAKING_AN_ENTRY, basis_vector.T * basis_vector, number(1)), is_substitution=True)
        self._add(Fact(TAKING_AN_ENTRY, basis_vector.T * ones, number(1)), is_substitution=True)
        for letter in sorted(letters):
            if letter.is_diagonal and letter.rows == basis_vector.rows:
                entry = basis_vector.T * product(letter) * ones
                self._add(
                    Fact(TAKING_AN_ENTRY, product(letter) * basis_vector, entry * basis_vector), is_substitution=True
                )

    def _add_size_laws(self) -> None:
        """Add, for each size such as k - 1, that it is 1 less than the size k."""
        # A size is the atom 1'1.
        sizes = filter(polys.is_size, polys.atoms_of(*self._polys_in_play()))
        spaces = {ones.rows for _ones_transposed, ones in sizes}
        for space in sorted(spaces):
            if (symbol := space.symbol) and symbol.less:
                self._add(Fact("the sizes", polys.size(space), polys.size(symbol.whole) - number(symbol.less)))


def _inverse_pair(inverse: Letter) -> InversePair:
    """Pair an inverse with its matrix, and with the facts that the two cancel in either order."""
    # Where the two factors commute, both orders are one fact.
    facts = definition_facts(inverse)
    return InversePair(product(inverse), inverse.arguments[0], inverse_first=facts[-1], matrix_first=facts[0])


def _multiplied(before: Poly, fact: Fact, after: Poly) -> Fact:
    """Multiply both sides of an equation from the left and from the right."""
    return Fact("", before * fact.left * after, before * fact.right * after, (Term(before, fact, False, after),))


def _block_equations(fact: Fact) -> Iterator[Fact]:
    """Yield the equation for each block, if the fact is one between block matrices."""
    row_injections = _injections(fact.poly)
    column_injections = _injections(fact.poly.T)
    if not row_injections and not column_injections:
        return
    for row_injection in row_injections or [identity(fact.poly.rows)]:
        for column_injection in column_injections or [identity(fact.poly.cols)]:
            yield _multiplied(row_injection.T, fact, column_injection)


def _injections(poly: Poly) -> list[Poly]:
    """List the matrices that stand first in the polynomial's terms, and put a block into its rows."""
    first_letters = dict.fromkeys(word[0] for _, word in poly.terms if word and not word[0].transposed)
    return polys.of_letters(BLOCK.among(first_letters) + COMPONENT.among(first_letters))


def _with_factors_swapped(poly: Poly, signs: Signs) -> Iterator[Poly]:
    """Yield Q P - c I, for each way to read the polynomial as P Q - c I with square P and Q, and c not 0.

    If one is 0, so is the other. No certificate can show this, since it fails in infinitely many dimensions. It is
    trusted, as a law is.
    """
    identity_terms = polys.part(poly, lambda monomial: not monomial[1])
    multiple = polys.scalar_multiple(identity_terms)
    products = poly - identity_terms
    if poly.is_scalar or not (products and multiple and signs.is_nonzero(multiple)):
        return
    for swapped in _with_common_prefix_last(products):
        yield swapped + identity_terms
    for swapped in _with_common_prefix_last(products.T):
        yield swapped.T + identity_terms


def _with_common_prefix_last(poly: Poly) -> Iterator[Poly]:
    """Yield Q P for each way to write the square polynomial as P Q, where P is a square word."""
    words = [word for _, word in poly.terms]
    for length in range(1, min(map(len, words)) + 1):
        prefix = words[0][:length]
        if prefix[-1].cols == poly.rows and all(word[:length] == prefix for word in words):
            suffixes = [
                scalars(atoms, coefficient) * word_poly(word[length:], poly.rows)
                for (atoms, word), coefficient in poly.terms.items()
            ]
            yield total(poly.shape, suffixes) * product(*prefix)
