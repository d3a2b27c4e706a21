"""Families: letters that depend on a member, and sums over the members.

A sum is a letter whose definition is one monomial, so whatever does not look inside it is still right. In the normal
form every sum stands outermost in its word, scalars that do not depend on its members stand outside it, sums that
share no member are apart, and its members have the first names that they can.
"""

from __future__ import annotations

from collections.abc import Collection, Iterable, Iterator, Sequence
from fractions import Fraction
from functools import lru_cache
from itertools import count, permutations
from typing import NamedTuple

from symsvd._checker.algebra import Poly, identity, product, scalars, total, word_poly
from symsvd._checker.letters import MEMBER_SUM, Definition, Kind, Label, Letter, Monomial, ShapeError, Word, new_letter
from symsvd._checker.normal_form import merged, normal_trace
from symsvd._checker.spaces import INSIDE_A_SUM, PLACEHOLDER, Member, Renaming, Shape, Space

# The normal form tries every order of a sum's members.
_MOST_MEMBERS = 6


class TooManySums(ShapeError):
    def __init__(self) -> None:
        super().__init__(f"a product passes the limit of {_MOST_MEMBERS} sums over members")


class Opened(NamedTuple):
    """The sum of `body` over some members, with the sum signs taken out of the polynomial."""

    over: tuple[Member, ...]
    body: Poly


class _SumDefinition(Definition):
    """The definition of a letter that is a sum over members."""

    def absorbed(self, word: Word, is_traced: bool) -> Poly:
        """Multiply the word out, and put its sums in front: A (sum_v B_v) becomes sum_v A B_v."""
        over, body = _multiplied_out(word, word[0].rows, free_members(word))
        return summed_over(body.trace() if is_traced else body, over)


def members_of(poly: Poly) -> frozenset[Member]:
    """Collect the members that a polynomial depends on. Those that it sums over are not among them."""
    return poly.rows.members | poly.cols.members | free_members(poly.letters())


def free_members(letters: Iterable[Letter]) -> frozenset[Member]:
    return frozenset[Member]().union(*(letter.free for letter in letters))


def bound_by(letter: Letter) -> tuple[Member, ...]:
    """List the members that the letter sums over, which are none unless it is a sum."""
    return members_among(letter.definition.labels) if letter.definition and letter.is_sum else ()


def members_among(labels: Iterable[Label]) -> tuple[Member, ...]:
    return tuple(label for label in labels if isinstance(label, Member))


def renamed(poly: Poly, renaming: Renaming) -> Poly:
    """Replace the members of a polynomial as the renaming says, so that w_v becomes w_u for {v: u}."""
    if not renaming:
        return poly
    rows = poly.rows.renamed(renaming)
    cols = poly.cols.renamed(renaming)
    parts = []
    for (atoms, word), coefficient in poly.terms.items():
        powers = [(_renamed_atom(atom, renaming), power) for atom, power in atoms]
        parts.append(scalars(merged((), powers), coefficient) * word_poly(_renamed_word(word, renaming), rows))
    return total((rows, cols), parts)


def _renamed_word(word: Word, renaming: Renaming) -> Word:
    return tuple(renamed_letter(letter, renaming) for letter in word)


def _renamed_atom(atom: Word, renaming: Renaming) -> Word:
    """Rename an atom, and bring it back to normal form, in which its letters may come in another order."""
    word = _renamed_word(atom, renaming)
    if word == atom:
        return word
    match normal_trace(word, word[0].rows):
        case (1, ((normal, 1),)):
            return normal
    return word


def renamed_letter(letter: Letter, renaming: Renaming) -> Letter:
    changes = tuple((old, renaming[old]) for old in sorted(letter.free) if renaming.get(old, old) != old)
    if not changes:
        return letter
    base = _renamed_base(letter.base, changes)
    return base.T if letter.transposed else base


@lru_cache(maxsize=1 << 14)
def _renamed_base(letter: Letter, changes: tuple[tuple[Member, Member], ...]) -> Letter:
    """Rename a letter that is not transposed, with its sizes and its definition."""
    if any(old.last != new.last or new in bound_by(letter) for old, new in changes):
        cause = "a member is taken for one of another family, or for one that is summed over"
        raise ShapeError(f"in {letter.name}, {cause}")
    renaming = dict(changes)
    definition = letter.definition
    if definition:
        arguments = tuple(renamed(argument, renaming) for argument in definition.arguments)
        labels = tuple(label.renamed(renaming) if isinstance(label, Space) else label for label in definition.labels)
        definition = definition._replace(arguments=arguments, labels=labels)
    members = tuple(renaming.get(member, member) for member in letter.members)
    rows = letter.rows.renamed(renaming)
    cols = letter.cols.renamed(renaming)
    return new_letter(letter.name, rows, cols, letter.kind, definition, members)


def has_sum(monomial: Monomial) -> bool:
    """Tell whether a monomial is multiplied by a sum over members. To be divided by one does not count."""
    atoms, word = monomial
    return any(letter.is_sum for letter in word) or any(atom[0].is_sum and power > 0 for atom, power in atoms)


def opened(poly: Poly, taken: Collection[Member] = ()) -> Iterator[Opened]:
    """Yield each term with its sums in front. Their members get names that are neither free in it nor taken."""
    for (atoms, word), coefficient in poly.terms.items():
        if not has_sum((atoms, word)):
            yield Opened((), Poly(*poly.shape, [((atoms, word), coefficient)]))
            continue
        scalar_sums: list[Letter] = []
        other_atoms = []
        for atom, power in atoms:
            if atom[0].is_sum and atom[0].is_scalar and power > 0:
                # One more than the limit is enough to be refused.
                scalar_sums += [atom[0]] * min(power, _MOST_MEMBERS + 1)
            else:
                other_atoms.append((atom, power))
        over, body = _multiplied_out([*scalar_sums, *word], poly.rows, {*taken, *members_of(poly)})
        yield Opened(over, scalars(tuple(other_atoms), coefficient) * body)


def _multiplied_out(factors: Sequence[Letter], space: Space, taken: Collection[Member]) -> Opened:
    """Multiply letters, with the summand in the place of each sum. No two sums get the same member."""
    fresh_names = _placeholder_names(taken)
    over: list[Member] = []
    body = identity(space)
    for factor in factors:
        renaming = {member: Member(next(fresh_names), member.last) for member in bound_by(factor)}
        value = renamed(factor.arguments[0], renaming) if factor.is_sum else product(factor.base)
        over += renaming.values()
        body = body * (value.T if factor.transposed else value)
    if len(over) > _MOST_MEMBERS:
        raise TooManySums
    return Opened(tuple(over), body)


def _placeholder_names(taken: Collection[Member]) -> Iterator[str]:
    taken_names = {member.name for member in taken}
    names = (f"{PLACEHOLDER}{number}" for number in count())
    return (name for name in names if name not in taken_names)


def summed_over(poly: Poly, over: Collection[Member]) -> Poly:
    """Sum a polynomial over some members, in normal form."""
    if not over:
        return poly
    if len(set(over)) < len(over) or _shape_depends_on(poly, over):
        raise ShapeError("a sum over members takes each once, and values of one size")
    parts = []
    for inner_members, body in opened(poly, over):
        for monomial, coefficient in body.terms.items():
            parts.append(_summed_monomial(monomial, poly.shape, (*over, *inner_members)).scaled(coefficient))
    return total(poly.shape, parts)


def _shape_depends_on(poly: Poly, members: Collection[Member]) -> bool:
    return not (poly.rows.members | poly.cols.members).isdisjoint(members)


@lru_cache(maxsize=1 << 14)
def _summed_monomial(monomial: Monomial, shape: Shape, over: tuple[Member, ...]) -> Poly:
    """Sum a monomial with no sums in it. The result is a product with one sum for each group of linked members."""
    atoms, word = monomial

    def summed_in(letters: Word) -> frozenset[Member]:
        return free_members(letters).intersection(over)

    scalar = scalars(tuple((atom, power) for atom, power in atoms if not summed_in(atom)))
    for group in _linked_groups(over, [summed_in(word), *(summed_in(atom) for atom, _ in atoms)]):
        inside = tuple((atom, power) for atom, power in atoms if summed_in(atom) & group)
        if summed_in(word) & group:
            word = (_normal_sum(Poly(*shape, [((inside, word), Fraction(1))]), group),)
        elif inside:
            sum_atom = (_normal_sum(scalars(inside), group),)
            scalar = scalar * scalars(((sum_atom, 1),))
        else:
            # Nothing depends on this member, so the sum counts the members.
            scalar = scalar * identity(min(group).last).trace()
    return Poly(*shape, (((outside, word), coefficient) for (outside, _), coefficient in scalar.terms.items()))


def _linked_groups(members: Iterable[Member], links: Iterable[frozenset[Member]]) -> list[frozenset[Member]]:
    """Split the members into the smallest groups that keep each link together."""
    groups = [frozenset([member]) for member in members]
    for link in filter(None, links):
        joined = link.union(*(group for group in groups if group & link))
        groups = [group for group in groups if not group & link] + [joined]
    return groups


def _normal_sum(body: Poly, over: frozenset[Member]) -> Letter:
    """Make the letter for a sum, with those names for its members that give the least letter."""
    if len(over) > _MOST_MEMBERS:
        raise TooManySums
    prefix = _unused_prefix(body, members_of(body) - over)
    candidates = []
    for order in permutations(over):
        renaming = {member: Member(f"{prefix}_{place}", member.last) for place, member in enumerate(order)}
        candidates.append(sum_letter(renamed(body, renaming), tuple(renaming.values())))
    return min(candidates)


def _unused_prefix(body: Poly, free: Collection[Member]) -> str:
    """Choose how the names of a sum's members start. The sums inside it are less deep, and so have other names."""
    taken = {member.name.partition("_")[0] for member in free}
    depth = max(letter.depth for letter in body.letters())
    prefixes = (f"{INSIDE_A_SUM}{level}" for level in count(depth))
    return next(prefix for prefix in prefixes if prefix not in taken)


def sum_letter(body: Poly, over: tuple[Member, ...]) -> Letter:
    """Make the letter for the sum of one monomial over members, under the names that they have."""
    is_one_product = list(body.terms.values()) == [1] and not has_sum(next(iter(body.terms)))
    if not is_one_product or not over or len(set(over)) < len(over):
        raise ShapeError("a sum over members is of one product, and takes each member once")
    if _shape_depends_on(body, over):
        raise ShapeError("a sum over members is of values of one size")
    kind = Kind.DIAGONAL if body.is_diagonal else Kind.GENERAL
    return new_letter(MEMBER_SUM, *body.shape, kind, _SumDefinition(MEMBER_SUM, (body,), over))


def _generic_renamings(members: frozenset[Member]) -> Iterator[Renaming]:
    """Yield each way to give the members the first placeholder names. Of too many, yield only one."""
    ordered = tuple(sorted(members))
    for order in permutations(ordered) if len(members) <= _MOST_MEMBERS else [ordered]:
        yield {member: Member(f"{PLACEHOLDER}{place}", member.last) for place, member in enumerate(order)}


def first_naming(letter: Letter) -> Renaming:
    """Find the renaming of the letter's members to placeholders that gives the least letter, its *generic* form."""
    return min(_generic_renamings(letter.free), key=lambda renaming: renamed_letter(letter, renaming))


def generic(poly: Poly) -> Poly:
    """Return one form for all the polynomials that differ only in what they call their members."""
    members = members_of(poly)
    if not members:
        return poly
    instances = (renamed(poly, renaming) for renaming in _generic_renamings(members))
    return min(instances, key=lambda instance: sorted(instance.terms.items()))


def generic_letter(letter: Letter) -> Letter:
    """Return one form for all the letters that differ only in what they call their members."""
    return renamed_letter(letter, first_naming(letter)) if letter.free else letter


def generic_atom(atom: Word) -> Word:
    """Return one form for all the atoms that differ only in what they call their members."""
    members = free_members(atom)
    if not members:
        return atom
    return min(_renamed_atom(atom, renaming) for renaming in _generic_renamings(members))
