"""Letters, which are the matrix symbols of the algebra, and the words and monomials that are made of them."""

from __future__ import annotations

import hashlib
from enum import StrEnum
from functools import cache, cached_property
from typing import TYPE_CHECKING, Any, NamedTuple

from symsvd._checker.spaces import ONE, Key, Member, Shape, Space, key_with

if TYPE_CHECKING:
    from symsvd._checker.algebra import Poly


class Kind(StrEnum):
    """What is known of a matrix's form. A letter of the kind ONES is a column of ones."""

    GENERAL = "general"
    SYMMETRIC = "symmetric"
    DIAGONAL = "diagonal"
    ONES = "ones"


class ShapeError(ValueError):
    """The sizes of two operands do not match."""


# An argument of a function that is no value: an index, a position, a size, or a member that is summed over.
Label = str | int | Space | Member


class Definition(NamedTuple):
    """What a letter stands for: a function of polynomials, and of labels."""

    function: str
    arguments: tuple[Poly, ...]
    labels: tuple[Label, ...] = ()

    def absorbed(self, word: Word, is_traced: bool) -> Poly:
        """Move the sums in a word to the front. Only the definition of a sum over members can do so."""
        raise NotImplementedError


# The function of a letter that is a sum over members. Its labels are those members.
MEMBER_SUM = "sum"
# When the length of a definition is measured, a long name counts as several letters.
_CHARACTERS_PER_LETTER = 16


class _Identity(NamedTuple):
    """What tells one letter from another, in the order by which letters are sorted."""

    name: str
    transposed: bool
    rows: Space
    cols: Space
    kind: Kind
    # A hash of its definition; empty without one.
    digest: str
    # The members that it belongs to, as v in w_v.
    members: tuple[Member, ...]


class Letter(_Identity):
    """A matrix symbol, or its transpose. Make one with `letter` or `new_letter`."""

    T: Letter
    is_scalar: bool
    is_diagonal: bool
    is_ones: bool
    is_sum: bool
    definition: Definition | None
    # All the members that it depends on, also through its sizes and its definition.
    free: frozenset[Member]
    # How many definitions stand inside each other, and how many letters they have when they are written out.
    depth: int
    length: int

    @property
    def base(self) -> Letter:
        """Return the letter without its transpose."""
        return self.T if self.transposed else self

    @property
    def shape(self) -> Shape:
        return self.rows, self.cols

    @property
    def key(self) -> Key:
        return key_with(self.name, self.members)

    @property
    def arguments(self) -> tuple[Poly, ...]:
        return self.definition.arguments if self.definition else ()

    @cached_property
    def code(self) -> str:
        """Spell out its identity, for hashing. Stored certificates depend on this spelling, so it must never change."""
        members = " ".join(member.code for member in self.members)
        return f"{self.name} {self.transposed:d} {self.rows.code} {self.cols.code} {self.kind} {self.digest}{members}"

    def __repr__(self) -> str:
        return f"<letter {spelled(self)}>"


def new_letter(
    name: str, rows: Space, cols: Space, kind: Kind, definition: Definition | None, members: tuple[Member, ...] = ()
) -> Letter:
    """Make a letter and its transpose. Letters with different definitions are different, whatever their names."""
    is_scalar = rows == cols == ONE
    kind = Kind.GENERAL if is_scalar else kind
    equals_its_transpose = is_scalar or kind in (Kind.SYMMETRIC, Kind.DIAGONAL)
    if (equals_its_transpose and rows != cols) or (kind is Kind.ONES and cols != ONE):
        raise ShapeError(f"{name} cannot be {kind} with the shape {rows} x {cols}")
    arguments = definition.arguments if definition else ()
    labels = definition.labels if definition else ()
    terms_inside = [letters_in(monomial) for poly in arguments for monomial in poly.terms]
    inside = [inner for letters in terms_inside for inner in letters]
    is_sum = definition is not None and definition.function == MEMBER_SUM

    sizes = [rows, cols, *(label for label in labels if isinstance(label, Space))]
    sizes += [space for argument in arguments for space in argument.shape]
    free = frozenset(members).union(*(space.members for space in sizes), *(inner.free for inner in inside))
    free = free.difference(labels) if is_sum else free

    spelling = name + (definition.function + "".join(map(label_code, labels)) if definition else "")
    length = 1 + len(spelling) // _CHARACTERS_PER_LETTER + len(terms_inside) + sum(inner.length for inner in inside)
    depth = 1 + max((inner.depth for inner in inside), default=0) if definition else 0
    digest = _digest_of(definition) if definition else ""

    def make(rows: Space, cols: Space, transposed: bool) -> Letter:
        made = Letter(name, transposed, rows, cols, kind, digest, members)
        made.is_scalar = is_scalar
        made.is_diagonal = kind is Kind.DIAGONAL
        made.is_ones = kind is Kind.ONES
        made.is_sum = is_sum
        made.definition = definition
        made.free = free
        made.depth = depth
        made.length = length
        return made

    plain = make(rows, cols, False)
    plain.T = plain if equals_its_transpose else make(cols, rows, True)
    plain.T.T = plain
    return plain


def label_code(label: Label) -> str:
    """Spell a label as stored files do."""
    return label.code if isinstance(label, Space | Member) else str(label)


def _digest_of(definition: Definition) -> str:
    """Hash a definition. The hash orders letters, and stored certificates depend on that, so it must never change."""

    def codes(word: Word) -> tuple[str, ...]:
        return tuple(factor.code for factor in word)

    def plain_terms(poly: Poly) -> list[Any]:
        return [
            ((tuple((codes(atom), power) for atom, power in atoms), codes(word)), coefficient)
            for (atoms, word), coefficient in sorted(poly.terms.items())
        ]

    labels = tuple(map(label_code, definition.labels))
    arguments = [((poly.rows.code, poly.cols.code), plain_terms(poly)) for poly in definition.arguments]
    content = f"(Definition(function={definition.function!r}, arguments=(), labels={labels!r}), {arguments!r})"
    return hashlib.blake2b(content.encode(), digest_size=16).hexdigest()


@cache
def letter(
    name: str, rows: Space = ONE, cols: Space = ONE, kind: Kind = Kind.GENERAL, members: tuple[Member, ...] = ()
) -> Letter:
    """Make a letter that stands for any matrix of its shape and kind."""
    return new_letter(name, rows, cols, kind, None, members)


def ones_letter(space: Space) -> Letter:
    return letter("1", space, ONE, Kind.ONES)


# A product of letters, from left to right.
Word = tuple[Letter, ...]
# A product of scalars. Each is a closed word, which is 1 x 1 or stands for its trace, and has a whole power.
Atoms = tuple[tuple[Word, int], ...]
# Scalars times one open word. An empty word is the identity.
Monomial = tuple[Atoms, Word]


def letters_in(monomial: Monomial) -> list[Letter]:
    """List the letters of the monomial's atoms, and then those of its word."""
    atoms, word = monomial
    return [*(factor for atom, _ in atoms for factor in atom), *word]


def transposed(word: Word) -> Word:
    return tuple(factor.T for factor in reversed(word))


def is_diagonal(word: Word) -> bool:
    return all(factor.is_diagonal for factor in word)


def spelled(symbol: Letter) -> str:
    """Write a letter's name, or the function that it stands for. This is for the legend of a certificate."""
    prime = "'" if symbol.transposed else ""
    if symbol.is_ones:
        return f"ones({symbol.base.rows.code}){prime}"
    if symbol.definition is None:
        return "@".join([symbol.name, *(member.name for member in symbol.members)]) + prime
    function, arguments, labels = symbol.definition
    if labels:
        function += f"[{', '.join(map(label_code, labels))}]"
    if arguments or not labels:
        function += f"({', '.join(map(str, arguments))})"
    return function + prime
