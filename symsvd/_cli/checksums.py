"""The checksum in a generated file, by which a later run knows whether someone has edited it.

The checksum follows the mark, which is the sentence that says that symsvd wrote the file.
"""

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


def _end_of_mark(text: str) -> int | None:
    """Find the offset at which the mark ends, with its checksum if it has one."""
    for pattern in _MARKED_LINES:
        if marked := pattern.match(text):
            return marked.end()
    return None


def is_marked(text: str) -> bool:
    """Tell whether the text says, in the usual place, that symsvd wrote it."""
    return _end_of_mark(text) is not None


def with_checksum(text: str) -> str:
    """Add the text's checksum to its mark. A text without a mark stays as it is."""
    end = _end_of_mark(text)
    if end is None:
        return text
    checksum = zlib.crc32(text.encode(errors="backslashreplace"))
    return f"{text[:end]} Checksum {checksum:08x}.{text[end:]}"


def without_checksum(text: str) -> str:
    """Remove the checksum from the text's mark, if it has one."""
    end = _end_of_mark(text)
    if end is None:
        return text
    return _CHECKSUM.sub("", text[:end]) + text[end:]


def is_edited(text: str) -> bool:
    """Tell whether a marked text fails its checksum. Version 0.1 and the Python API write none, so theirs pass."""
    body = without_checksum(text)
    has_checksum = text != body
    return has_checksum and text != with_checksum(body)
