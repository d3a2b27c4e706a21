"""Polynomials in matrices of symbolic size, in a normal form.

A monomial is a product of commuting scalars (*atoms*) and one open *word* of letters. An atom is a
closed word: anything 1 x 1, or a trace. The size N is the atom 1'1. The normal form uses only these laws:
scalars commute; a scalar equals its transpose; a trace is unchanged by rotation and transposition;
diagonal matrices commute; and the trace of a diagonal matrix D is 1'D1. For sums over a family, see `members.py`.
"""

from __future__ import annotations

import hashlib
from collections.abc import Iterable, Mapping
from enum import StrEnum
from fractions import Fraction
from functools import cache, cached_property, lru_cache
from itertools import groupby, pairwise
from typing import Any, NamedTuple

from symsvd._checker.spaces import ONE, Key, Member, Shape, Space, key_with


class Kind(StrEnum):
    GENERAL = "general"
    SYMMETRIC = "symmetric"
    DIAGONAL = "diagonal"
    ONES = "ones"


class ShapeError(ValueError):
    """Two operands whose spaces do not match by name."""


# An argument of a function that is no value: an index, a position, a size, or a member that is summed over.
Label = str | int | Space | Member


class Definition(NamedTuple):
    """What a letter stands for: a function of polynomials, and of labels."""

    function: str
    arguments: tuple[Poly, ...]
    labels: tuple[Label, ...] = ()


# The function of a letter that is a sum over members. Its labels are those members.
MEMBER_SUM = "sum"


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
    sizes += [space for poly in arguments for space in poly.shape]
    free = frozenset(members).union(*(space.members for space in sizes), *(inner.free for inner in inside))
    free = free.difference(labels) if is_sum else free

    spelling = name + (definition.function + "".join(map(label_code, labels)) if definition else "")
    length = 1 + len(spelling) // 16 + len(terms_inside) + sum(inner.length for inner in inside)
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


Word = tuple[Letter, ...]
Atoms = tuple[tuple[Word, int], ...]
Monomial = tuple[Atoms, Word]
Terms = dict[Monomial, Fraction]


def transposed(word: Word) -> Word:
    return tuple(x.T for x in reversed(word))


def is_diagonal(word: Word) -> bool:
    return all(x.is_diagonal for x in word)


def merged(first: Atoms, second: Iterable[tuple[Word, int]]) -> Atoms:
    if not second:
        return first
    powers = dict(first)
    for atom, power in second:
        powers[atom] = powers.get(atom, 0) + power
    return tuple(sorted(item for item in powers.items() if item[1]))


def _diagonals_sorted(word: Word) -> Word:
    runs = groupby(word, key=lambda x: x.is_diagonal)
    return tuple(x for diagonal, run in runs for x in (sorted(run) if diagonal else run))


def _through_sums(word: Word, is_traced: bool) -> tuple[int, Atoms, Word]:
    # The two normal forms are defined in terms of each other.
    from symsvd._checker.members import multiplied_into_sums

    [((atoms, rest), count)] = multiplied_into_sums(word, is_traced).terms.items()
    return int(count), atoms, rest


@lru_cache(maxsize=1 << 17)
def normal_word(word: Word) -> tuple[int, Atoms, Word]:
    """A product of letters as a number, atoms and an open word: it splits wherever it passes size 1."""
    if any(x.is_sum and not x.is_scalar for x in word):
        return _through_sums(word, is_traced=False)
    number, start = 1, 0
    atoms: list[tuple[Word, int]] = []
    rest: Word = ()
    for end, x in enumerate(word, 1):
        if x.cols != ONE and end < len(word):
            continue
        piece, start = _diagonals_sorted(word[start:end]), end
        if piece[0].rows != ONE or x.cols != ONE:
            rest += piece
        elif x.rows.is_number and len(piece) == 2 and piece[0].is_ones and x.is_ones:
            number *= int(x.rows)
        else:
            atoms.append((min(piece, _diagonals_sorted(transposed(piece))), 1))
    return number, merged((), atoms), rest


@lru_cache(maxsize=1 << 16)
def normal_trace(word: Word, space: Space) -> tuple[int, Atoms]:
    """The trace of a square product of letters on `space`, as a number and atoms."""
    if any(x.is_sum and not x.is_scalar for x in word):
        return _through_sums(word, is_traced=True)[:2]
    if is_diagonal(word):
        ones = ones_letter(space)
        return (1, ()) if space == ONE else normal_word((ones.T, *word, ones))[:2]
    for at, x in enumerate(word):
        if x.rows == ONE:
            return normal_word(word[at:] + word[:at])[:2]
    rotations = (
        _diagonals_sorted(w[at:] + w[:at])
        for w in (word, transposed(word))
        for at, x in enumerate(w)
        if not x.is_diagonal
    )
    return 1, ((min(rotations), 1),)


class Poly:
    """A sum of monomials with rational coefficients. A 1 x 1 value multiplies anything."""

    __slots__ = ("cols", "rows", "terms")

    def __init__(self, rows: Space, cols: Space, terms: Iterable[tuple[Monomial, Fraction]] = ()) -> None:
        self.rows, self.cols = rows, cols
        total: Terms = {}
        for monomial, coefficient in terms:
            total[monomial] = total[monomial] + coefficient if monomial in total else coefficient
        self.terms: Mapping[Monomial, Fraction] = {m: c for m, c in total.items() if c}

    @property
    def shape(self) -> Shape:
        return self.rows, self.cols

    @property
    def is_scalar(self) -> bool:
        return self.rows == self.cols == ONE

    @property
    def is_diagonal(self) -> bool:
        """Whether it is a scalar or a diagonal matrix."""
        return self.rows == self.cols and all(is_diagonal(word) for _, word in self.terms)

    @property
    def longest(self) -> int:
        """The most letters in one monomial."""
        return max((len(letters_in(monomial)) for monomial in self.terms), default=0)

    def __bool__(self) -> bool:
        return bool(self.terms)

    def __eq__(self, other: object) -> bool:
        return isinstance(other, Poly) and self.shape == other.shape and self.terms == other.terms

    def __hash__(self) -> int:
        return hash((self.shape, frozenset(self.terms.items())))

    def __add__(self, other: Poly) -> Poly:
        return total(self.shape, (self, other))

    def __neg__(self) -> Poly:
        return self.scaled(-1)

    def __sub__(self, other: Poly) -> Poly:
        return self + -other

    def scaled(self, factor: Fraction | int) -> Poly:
        return Poly(self.rows, self.cols, ((m, c * factor) for m, c in self.terms.items()))

    def __mul__(self, other: Poly) -> Poly:
        if self.is_scalar or other.is_scalar:
            shape = other.shape if self.is_scalar else self.shape
        elif self.cols == other.rows:
            shape = self.rows, other.cols
        else:
            raise ShapeError(f"cannot multiply {self.rows} x {self.cols} by {other.rows} x {other.cols}")
        products = (
            _term(c * d, merged(atoms, more), word + tail)
            for (atoms, word), c in self.terms.items()
            for (more, tail), d in other.terms.items()
        )
        return Poly(*shape, products)

    @property
    def T(self) -> Poly:
        flipped = (_term(c, atoms, transposed(word)) for (atoms, word), c in self.terms.items())
        return Poly(self.cols, self.rows, flipped)

    def trace(self) -> Poly:
        if self.rows != self.cols:
            raise ShapeError(f"{self.rows} x {self.cols} has no trace")
        closed = ((atoms, normal_trace(word, self.rows), c) for (atoms, word), c in self.terms.items())
        return Poly(ONE, ONE, (((merged(atoms, more), ()), c * n) for atoms, (n, more), c in closed))

    def letters(self) -> set[Letter]:
        return {x.base for monomial in self.terms for x in letters_in(monomial)}

    def __str__(self) -> str:
        text = " ".join(_spelled_term(m, c, self.rows) for m, c in self.terms.items())
        return text.removeprefix("+ ") or "0"

    __repr__ = __str__


def _term(coefficient: Fraction, atoms: Atoms, word: Word) -> tuple[Monomial, Fraction]:
    number, more, rest = normal_word(word)
    return (merged(atoms, more), rest), coefficient if number == 1 else coefficient * number


def letters_in(monomial: Monomial) -> list[Letter]:
    return [*(x for atom, _ in monomial[0] for x in atom), *monomial[1]]


def total(shape: Shape, parts: Iterable[Poly]) -> Poly:
    terms: list[tuple[Monomial, Fraction]] = []
    for part in parts:
        if part.shape != shape:
            raise ShapeError(f"cannot add {shape[0]} x {shape[1]} and {part.rows} x {part.cols}")
        terms += part.terms.items()
    return Poly(*shape, terms)


def identity(space: Space) -> Poly:
    return Poly(space, space, [(((), ()), Fraction(1))])


def number(value: Fraction | int) -> Poly:
    return identity(ONE).scaled(value)


def product(*word: Letter) -> Poly:
    """The product of one or more letters whose spaces chain."""
    if any(a.cols != b.rows for a, b in pairwise(word)):
        raise ShapeError("the spaces of " + " ".join(x.name for x in word) + " do not chain")
    return Poly(word[0].rows, word[-1].cols, [_term(Fraction(1), (), word)])


def scalars(atoms: Atoms, coefficient: Fraction | int = 1) -> Poly:
    """The product of atoms that are in normal form."""
    return Poly(ONE, ONE, [((atoms, ()), Fraction(coefficient))])


def word_poly(word: Word, space: Space) -> Poly:
    """The product of the letters; of none, the identity on `space`."""
    return product(*word) if word else identity(space)


def spelled(x: Letter) -> str:
    """A letter's name, or the function that it stands for."""
    if x.definition:
        labels = f"[{', '.join(map(label_code, x.definition.labels))}]" if x.definition.labels else ""
        name = (
            x.definition.function
            + labels
            + (f"({', '.join(map(str, x.arguments))})" if x.arguments or not labels else "")
        )
    else:
        name = f"ones({x.base.rows.code})" if x.is_ones else "@".join([x.name, *(member.name for member in x.members)])
    return name + "'" * x.transposed


def _spelled_term(monomial: Monomial, coefficient: Fraction, rows: Space) -> str:
    def letters(word: Word) -> str:
        return " ".join(map(spelled, word))

    def closed(atom: Word) -> str:
        if atom[0].rows != ONE:
            return f"tr({letters(atom)})"
        return f"({letters(atom)})" if atom[1:] else letters(atom)

    atoms, word = monomial
    factors = [closed(atom) + f"^{power}" * (power != 1) for atom, power in atoms]
    if word or rows != ONE:
        factors.append(letters(word) or f"eye({rows.code})")
    if abs(coefficient) != 1 or not factors:
        factors.insert(0, str(abs(coefficient)))
    return ("+ " if coefficient > 0 else "- ") + " ".join(factors)
