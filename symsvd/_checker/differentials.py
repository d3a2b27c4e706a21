"""Differentiates a polynomial by the product rule and the chain rule. This is how a KKT condition is checked."""

from __future__ import annotations

from collections.abc import Callable, Iterator

from symsvd._checker.algebra import Poly, product, scalars, total, word_poly
from symsvd._checker.definitions import MEANINGS, NoDifferential, closure
from symsvd._checker.letters import Letter, Word
from symsvd._checker.members import bound_by, renamed_letter, summed_over
from symsvd._checker.normal_form import merged

# The work of a product grows with the square of its length. Up to about this square, it counts as one unit.
_SQUARED_LENGTH_PER_UNIT = 64


def differential(
    poly: Poly, variable: Letter, step: Letter, spend: Callable[[int], None], through_functions: bool = True
) -> Poly:
    """Work out the first-order change of `poly` when `variable` moves by `step`.

    For x'A x, with the step h in x, that is h'A x + x'A h. `spend` is called with each amount of work, and may raise.

    With `through_functions`, the chain rule is applied to defined letters, such as inv(x x' + I) or a sum over members,
    and the other members of the variable's family move too. Without it, every letter but `variable` is a constant.
    """
    changes = _Changes({variable: product(step)}, spend)
    if through_functions:
        letters = closure(poly.letters())
        changes.add_other_members(variable, step, letters)
        for letter in sorted(letters, key=lambda letter: letter.depth):
            changes.add_defined(letter)
    return changes.of_poly(poly)


class _Changes:
    """The first-order change of each letter that moves."""

    def __init__(self, by_letter: dict[Letter, Poly], spend: Callable[[int], None]) -> None:
        self._by_letter = by_letter
        self._spend = spend

    def add_other_members(self, variable: Letter, step: Letter, letters: list[Letter]) -> None:
        """Record that the other members of the family move too: if w_v moves by h_v, then w_u moves by h_u."""
        if not variable.members:
            return
        for letter in letters:
            if letter.name == variable.name and not letter.definition and letter.base != variable:
                renaming = dict(zip(variable.members, letter.members, strict=True))
                if renamed_letter(variable, renaming) != letter.base:
                    raise NoDifferential(f"{letter.name} names two things")
                self._by_letter[letter.base] = product(renamed_letter(step, renaming))

    def add_defined(self, letter: Letter) -> None:
        """Record a letter's change by the chain rule, if its arguments move. Add the letters inside it first."""
        moves = any(argument.letters() & self._by_letter.keys() for argument in letter.arguments)
        if letter.definition is None or not moves:
            return
        if letter.is_sum:
            self._by_letter[letter] = summed_over(self.of_poly(letter.arguments[0]), bound_by(letter))
            return
        function = letter.definition.function
        if function not in MEANINGS:
            raise NoDifferential(f"the checker cannot differentiate through {function}")
        [argument] = letter.arguments
        change = self.of_poly(argument)
        self._spend(len(change.terms) * len(argument.terms))
        self._by_letter[letter] = MEANINGS[function].differential(product(letter), argument, change)

    def of_poly(self, poly: Poly) -> Poly:
        """Work out the change of a polynomial: by the product rule, with n a^(n-1) da for a power of an atom a."""
        parts = []
        for (atoms, word), coefficient in poly.terms.items():
            parts += [scalars(atoms, coefficient) * change for change in self._of_word(word)]
            for atom, power in atoms:
                for change in self._of_word(atom):
                    other_scalars = scalars(merged(atoms, [(atom, -1)]), coefficient * power)
                    parts.append(change.trace() * (other_scalars * word_poly(word, poly.rows)))
        return total(poly.shape, parts)

    def _of_word(self, word: Word) -> Iterator[Poly]:
        """Yield a term of the product rule for each letter of the word that moves."""
        for position, letter in enumerate(word):
            if change := self._by_letter.get(letter.base):
                length = len(word) + change.longest
                self._spend(len(change.terms) * (1 + length**2 // _SQUARED_LENGTH_PER_UNIT))
                before = word_poly(word[:position], letter.rows)
                after = word_poly(word[position + 1 :], letter.cols)
                yield before * (change.T if letter.transposed else change) * after
