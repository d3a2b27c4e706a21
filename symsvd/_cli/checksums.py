"""The checksum in a generated file, by which a later run knows whether someone has edited it."""

from __future__ import annotations

import re
import zlib

MARK = "Written by symsvd."
# Each matches a file up to the place of its checksum.
_MARKED_LINES = (
    # The first line of LaTeX, Markdown, HTML or Coq, short of the end of the comment.
    re.compile(r"(?:<!DOCTYPE html>\n)?(?:%|#|<!--|\(\*) Written by symsvd\b.*?(?=(?: -->| \*\))?\n)"),
    # A line of an exported module's docstring.
    re.compile(r'r?"""(?:(?!""").*\n)*?Written by `symsvd export.*'),
    # The last line of a text document.
    re.compile(r"(?s:.*)\nWritten by symsvd\.(?: Checksum \w+\.)?$", re.MULTILINE),
)
_CHECKSUM = re.compile(r" Checksum [0-9a-f]{8}\.\Z")


def _place_of_checksum(text: str) -> int | None:
    matches = (pattern.match(text) for pattern in _MARKED_LINES)
    return next((match.end() for match in matches if match), None)


def is_marked(text: str) -> bool:
    """Tell whether the text says, in the usual place, that symsvd wrote it."""
    return _place_of_checksum(text) is not None


def with_checksum(text: str) -> str:
    """Add the text's checksum to the line that says who wrote it. A text without such a line stays as it is."""
    place = _place_of_checksum(text)
    if place is None:
        return text
    checksum = zlib.crc32(text.encode(errors="backslashreplace"))
    return f"{text[:place]} Checksum {checksum:08x}.{text[place:]}"


def without_checksum(text: str) -> str:
    place = _place_of_checksum(text) or 0
    return _CHECKSUM.sub("", text[:place]) + text[place:]


def is_edited(text: str) -> bool:
    """Tell whether a marked text fails its checksum. Version 0.1 and the Python API write none, so theirs pass."""
    body = without_checksum(text)
    return text not in (body, with_checksum(body))
