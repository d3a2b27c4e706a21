"""Builds sentences and paragraphs from text, formulas and references."""

from __future__ import annotations

from collections.abc import Iterable, Sized

from symsvd._documents.document import Block, Inline, Inlines, Paragraph

# A few words and formulas that belong together.
Phrase = list[Inline]


def say(*pieces: Inline | Inlines) -> Paragraph:
    """Make a paragraph of the pieces, in order. No spaces are added between them."""
    parts: Phrase = []
    for piece in pieces:
        parts += [piece] if isinstance(piece, Inline) else piece
    return Paragraph(_without_empty_text(parts))


def listed(entries: Iterable[Inline | Phrase], last_separator: str = " and ") -> Phrase:
    """Join the entries as in "a, b and c"."""
    phrases = [entry if isinstance(entry, list) else [entry] for entry in entries]
    parts: Phrase = []
    for position, phrase in enumerate(phrases, 1):
        if position > 1:
            parts.append(last_separator if position == len(phrases) else ", ")
        parts += phrase
    return _without_empty_text(parts)


def clause(before: str, entries: Iterable[Inline | Phrase], after: str = "") -> Phrase:
    """List the entries between two pieces of text, as in ", where a and b,". With no entries, return nothing."""
    enumeration = listed(entries)
    return _without_empty_text([before, *enumeration, after]) if enumeration else []


def by_count(subjects: Sized, singular: str, plural: str) -> str:
    """Choose the plural wording if there are several subjects."""
    return plural if len(subjects) > 1 else singular


def capitalised(words: str) -> str:
    """Make the first letter a capital. Unlike `str.capitalize`, leave the other letters as they are."""
    return words[0].upper() + words[1:]


def joined_paragraphs(blocks: Iterable[Block]) -> list[Block]:
    """Join each run of paragraphs into one, and drop empty paragraphs."""
    joined: list[Block] = []
    for block in blocks:
        previous = joined[-1] if joined else None
        if isinstance(block, Paragraph) and not block.parts:
            continue
        if isinstance(block, Paragraph) and isinstance(previous, Paragraph):
            joined[-1] = _concatenated(previous, block)
        else:
            joined.append(block)
    return joined


def _concatenated(first: Paragraph, second: Paragraph) -> Paragraph:
    ending = first.parts[-1]
    ends_in_a_space = isinstance(ending, str) and ending.endswith(" ")
    space = [] if ends_in_a_space else [" "]
    return Paragraph([*first.parts, *space, *second.parts])


def _without_empty_text(parts: Inlines) -> Phrase:
    return [part for part in parts if part != ""]
