"""Writes a counterexample: the sizes and values to take, and how the claim then fails."""

from __future__ import annotations

from collections.abc import Iterator
from fractions import Fraction

from symsvd._documents.document import Block, Paragraph, Values
from symsvd._documents.prose import say
from symsvd._search.counterexamples.counterexample import Counterexample
from symsvd._search.counterexamples.to_tree import Table
from symsvd._syntax.tree import Grid, Name, Node, Number, Relation


def counterexample_blocks(example: Counterexample) -> Iterator[Block]:
    integers = [*example.sizes.items(), *example.place.items()]
    settings = [Relation(Name(name), Number(Fraction(integer))) for name, integer in integers]
    settings += [Relation(Name(name), entries_tree(entries)) for name, entries in example.values.items()]
    if settings:
        yield say("Take")
        yield Values(settings)
    yield _failure(example)


def _failure(example: Counterexample) -> Paragraph:
    """Say how the claim fails: its two sides differ, or a matrix that was claimed to be definite is not."""
    opening = "Every hypothesis holds, but the" if example.values else "The"
    left = entries_tree(example.left)
    if not example.is_about_definiteness:
        place = f" They differ in {block_in_words(example.block)}." if example.block else ""
        return say(opening, " left side is ", left, " and the right side is ", entries_tree(example.right), ".", place)
    if example.direction and example.form_value:
        direction = entries_tree(example.direction)
        return say(
            opening, " matrix is ", left, ", and its quadratic form is ", example.form_value, " at ", direction, "."
        )
    return say(opening, " matrix is ", left, ", which is not symmetric.")


def block_in_words(position: tuple[int, ...]) -> str:
    """Name a block by its row and column, or by its one number in a block vector."""
    return f"block ({position[0]}, {position[1]})" if len(position) > 1 else f"block {position[0]}"


def entries_tree(entries: Table) -> Node:
    """Write a table of entries as a matrix, or as a scalar if there is only one."""
    return entries[0][0] if len(entries) == len(entries[0]) == 1 else Grid(entries)
