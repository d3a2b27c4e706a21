"""What a whole paper shows of its notation: which scripts are indices, and which names are functions."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Collection, Sequence
from functools import cached_property
from itertools import pairwise

from symsvd._paper.notation.clauses import MEMBER, Clause
from symsvd._paper.notation.nodes import (
    DOTS,
    Bracket,
    Name,
    Node,
    Number,
    Pair,
    Power,
    Range,
    Sign,
    Sum,
    Transposed,
    is_sign,
    names_in,
    rows_in,
    split,
    walk,
)
from symsvd._paper.notation.stems import (
    KERNEL_STEMS,
    LOSS_STEMS,
    MAP_STEMS,
    stem_of,
)
from symsvd._syntax import tree

# An index is one of these letters, or is renamed to one.
INDEX_LETTERS = "ijklmnpqrstuv"
_TRANSPOSE_MARK = "t"


def binders_in(clause: Clause) -> list[Range | Sum]:
    found: list[Range | Sum] = [*clause.ranges]
    for node in walk(*clause.sides):
        match node:
            case Sum():
                found.append(node)
            case Power(Bracket(_, _, (Name(index), Sign("="), Number("1"))), last):
                # As in {x_i}_{i=1}^N.
                found.append(Range((index,), last))
    return found


def bound_in(clause: Clause) -> set[str]:
    """The letters that its sums and its ranges bind. `i` and `j` need neither."""
    signs = binders_in(clause)
    others = [own.restriction[1] for own in signs if isinstance(own, Sum) and own.restriction]
    return {"i", "j", *others, *(index for own in signs for index in own.indices)}


def plain_arguments(bracket: Node) -> list[Name] | None:
    """The names in a round bracket that holds nothing else, as that of `J(w, b)` does."""
    if not (isinstance(bracket, Bracket) and bracket.pair is Pair.ROUND):
        return None
    items = [item for item in split(bracket.inside, ",", ";", "|", ":", DOTS) if item]
    names = [item[0] for item in items if len(item) == 1 and isinstance(item[0], Name)]
    return names if names and len(names) == len(items) else None


class Lexicon:
    def __init__(self, clauses: Sequence[Clause], maps: Collection[str] = ()) -> None:
        """`maps` were declared to be feature maps."""
        self.maps, self._clauses = frozenset(maps), clauses
        # For each name, the letters that are bound where they stand on it.
        self._carried: dict[str, set[str]] = defaultdict(set)
        # For each name that is defined as a function, its numbers of arguments.
        self._arities: dict[str, set[int]] = defaultdict(set)
        transposes = [node for own in clauses for node in walk(*own.sides) if isinstance(node, Transposed)]
        self.primes_transpose = all(own.is_prime for own in transposes)
        for clause in clauses:
            bound = bound_in(clause)
            for name in (node for node in walk(*clause.sides) if isinstance(node, Name)):
                self._carried[name.key] |= bound & {*name.above, *(own for part in name.below for own in part)}
            match clause.sides[0]:
                case (Name(key, below), bracket) if clause.is_equation and (names := plain_arguments(bracket)):
                    if not (below and bound & set(below[-1]) and names[0].below):
                        self._arities[key].add(len(names))

    def may_be_a_matrix(self, name: Name) -> bool:
        """Whether a letter below a norm is also declared, or multiplies something, and so may not name a space."""
        sides = [side for clause in self._clauses for side in clause.sides]
        rows = (*sides, *(row for node in walk(*sides) for row in rows_in(node)))
        factors = [first for row in rows for first, second in pairwise(row) if isinstance(second, Name)]
        declared = [node for own in self._clauses if own.senses == [MEMBER] for node in own.sides[0]]
        plain = (own for own in (*factors, *declared) if isinstance(own, Name) and not own.is_calligraphic)
        return not name.is_calligraphic and name in plain

    @cached_property
    def _labels(self) -> set[tuple[str, str]]:
        """Names with a letter that nothing binds, in a part of the subscript before an index, as in `h_{r,i}`."""
        names = (own for clause in self._clauses for own in names_in(*clause.sides) if own.below[1:])
        firsts = ((own.key, own.below[0][0]) for own in names if own.below[-1][-1] in self.bound_letters)
        return {
            (key, letter)
            for key, letter in firsts
            if letter not in self.bound_letters and stem_of(key) not in KERNEL_STEMS
        }

    @cached_property
    def bound_letters(self) -> set[str]:
        return {"i", "j"}.union(*self._carried.values())

    def indices_in(self, clause: Clause) -> set[str]:
        """Those that it binds, and those that stand on a name that carries them, or one alone, elsewhere."""
        alone = {own.below[0][0] for own in names_in(*clause.sides) if self._has_one_index(own)}
        scripts = (
            (name, own) for name in names_in(*clause.sides) for part in (*name.below, name.above) for own in part
        )
        return bound_in(clause) | alone | {own for name, own in scripts if own in self._carried[name.key]}

    def _has_one_index(self, name: Name) -> bool:
        return any(name.below == ((letter,),) for letter in INDEX_LETTERS) and bool(self._carried[name.key])

    def is_map(self, name: str) -> bool:
        return stem_of(name) in MAP_STEMS or name in self.maps

    def is_called(self, name: Name, bracket: Bracket, has_index: bool) -> bool:
        """Whether `name(…)` is a function's value, and no product."""
        count, plain = len(split(bracket.inside, ",", ";")), plain_arguments(bracket)
        if count > 1:
            return not any(is_sign(node, DOTS) for node in bracket.inside) or name.key in self._arities
        takes_a_point = bool(plain and plain[0].stem in ("x", "z"))
        if self.is_map(name.key):
            return bool(plain) or name.key.islower()
        if has_index:
            is_at_a_new_point = plain and takes_a_point and not plain[0].below and 1 in self._arities[name.key]
            return bool(is_at_a_new_point or (plain and name.stem in ("f", "g", "h")))
        is_defined = 1 in self._arities[name.key]
        may_be_a_loss = name.stem in LOSS_STEMS and any(own.below or own.above for own in names_in(bracket.inside))
        if plain:
            return is_defined or may_be_a_loss or name.stem in ("f", "g", "h", "J", "L")
        return is_defined and may_be_a_loss

    def named(self, name: Name, bound: Collection[str]) -> tree.Node:
        """Scripts that are no indices join the name."""
        labels, indices = list[str](), list[str]()
        above = name.above
        is_transposed = above[-1:] == (_TRANSPOSE_MARK,) and _TRANSPOSE_MARK not in (*bound, *self._carried[name.key])
        for part in (*name.below, above[:-1] if is_transposed else above):
            cut = len(part)
            while cut and self._is_index(name, part[cut - 1], bound, part):
                cut -= 1
            labels += ["".join(part[:cut])] if cut else []
            indices += part[cut:]
        written = name.key
        for label in labels:
            # With an underscore before it, such a label would be read as an index.
            written += label if len(label) < 3 and set(label) <= self.bound_letters else "_" + label
        found = tree.Name(written, tuple(indices))
        return tree.Transpose(found) if is_transposed else found

    def _is_index(self, name: Name, symbol: str, bound: Collection[str], part: tuple[str, ...]) -> bool:
        letters = [own for own in part if own in bound or own in (*INDEX_LETTERS, "ell")]
        if symbol in bound:
            return len(part) < 3 or len(letters) >= len(part) - 1
        if (name.key, symbol) in self._labels:
            return False
        scripts = [own for one in (*name.below, name.above) for own in one]
        is_indexed = (
            bool(self._carried[name.key])
            or (name.stem in KERNEL_STEMS and 2 in (len(scripts), len(part)))
            or (
                scripts == [symbol]
                and symbol in self.bound_letters
                and name.key.islower()
                and not self.is_map(name.key)
            )
        )
        return symbol in letters and len(part) <= 3 and len(letters) == len(part) and is_indexed
