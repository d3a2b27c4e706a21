"""A table's file as clean text: its first lines for finding the layout, and the rest for pandas.

Cleaning decodes the bytes, drops comments and invisible characters, and turns dashes before numbers into minus signs.
It is slow, so only the start of a file is cleaned when the rest has nothing to clean.
"""

from __future__ import annotations

import io
import re
from functools import cached_property
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from symsvd._files import decode

# The head of a file has this many lines, not counting blank ones and comments.
_HEAD_LINES = 200
# Excel's #N/A and #DIV/0! are not comments, and nor is "#" as the heading of a column of row numbers.
_COMMENT = re.compile(r"^\s*#(?![,;]|N/A|[A-Z/0]+[!?]).*|(?<=\d)\s+# [^\"]*$")
# Excel's way to state the delimiter, in a first line such as sep=;
_DELIMITER_LINE = re.compile(r'"?sep=([^\w"])"?[,;\s]*', re.IGNORECASE)
_UNDECODABLE = "\ufffd"
_CTRL_Z = b"\x1a"


class _Cleaning(NamedTuple):
    """A replacement in the text, which can only apply where one of `characters` occurs."""

    # A search for these is a hundred times quicker than one for the pattern.
    characters: str
    pattern: str
    replacement: str

    def apply(self, text: str) -> str:
        if any(character in text for character in self.characters):
            return re.sub(self.pattern, self.replacement, text)
        return text


# A dash inside a word, as in 1–5, stays.
_MINUS_SIGNS = _Cleaning("−–", r"(?:(?<!\w)|(?<=[\d.][eEdD]))[−–]", "-")
_INVISIBLE_CHARACTERS = (
    _Cleaning("\u200b\ufeff", "[\u200b\ufeff]", ""),
    _Cleaning("\u2009", "\u2009", "\u202f"),
    # A space that groups the digits of a number stays.
    _Cleaning("\xa0\u202f", r"(?<!\d)[\xa0\u202f]|[\xa0\u202f](?!\d{3}(?!\d))", " "),
)
_CHARACTERS_TO_CLEAN = "".join(cleaning.characters for cleaning in (*_INVISIBLE_CHARACTERS, _MINUS_SIGNS))


class TableText:
    """The text of a table, as a start that was cleaned and a rest that needs no cleaning.

    `head` has the lines in which the layout is looked for.
    """

    def __init__(self, name: str, data: bytes, path: Path | None = None, delimiter: str | None = None) -> None:
        """Take a table's bytes, with the file that holds just those, and their delimiter if it is known."""
        self.name = name
        self.stated_delimiter = delimiter
        first_lines = b"".join(_head_of(data))
        is_rest_clean = _is_clean_from(data, len(first_lines))
        self._raw_start = first_lines if is_rest_clean else data
        self._raw_rest = memoryview(data)[len(self._raw_start) :]
        self._path = path.resolve() if is_rest_clean and path and path.is_file() else None

        cleaned = _clean(decode(self._raw_start, name))
        self.comment_count = cleaned.comment_count
        self._start_with_typed_dashes = cleaned.with_typed_dashes
        self._start = cleaned.data
        self._rest = self._raw_rest
        self._set_head(_head_of(self._start))

    def extend_head_to_all_lines(self) -> None:
        """Put every line in `head`, for a table whose first lines do not settle its layout."""
        self._start += self._rest
        self._rest = memoryview(b"")
        self._set_head(self._start.splitlines(keepends=True))

    def _set_head(self, lines: list[bytes]) -> None:
        """Make these lines the head, and take the delimiter from the first if it states one."""
        self._line_offsets = np.cumsum([0, *map(len, lines)])
        self.head = [line.decode().rstrip("\r\n") for line in lines] or [""]
        statement = _DELIMITER_LINE.fullmatch(self.head[0])
        if statement:
            self.stated_delimiter = self.stated_delimiter or statement[1]
            self.head[0] = ""

    @cached_property
    def lines(self) -> list[str]:
        """All the lines, cleaned."""
        return _decoded_lines(self._start + self._rest)

    @cached_property
    def lines_with_typed_dashes(self) -> list[str] | None:
        """The lines that labels are read from, if cleaning turned a dash into a minus sign."""
        if self._start_with_typed_dashes is None:
            return None
        return _decoded_lines(self._start_with_typed_dashes + self._raw_rest)

    def source_for_pandas(self, skipped_lines: int) -> dict[str, Any]:
        """Give the arguments with which `read_csv` reads the text after the skipped lines.

        pandas reads a file in parallel if it is given the path, which serves if nothing in that part was cleaned.
        """
        start_of_data = self._start[self._line_offsets[skipped_lines] :]
        skips_open_quote = any(line.count('"') % 2 == 1 for line in self.head[:skipped_lines])
        is_as_in_file = self._raw_start.replace(b"\r\n", b"\n").endswith(start_of_data)
        if self._path and self._rest and is_as_in_file and not skips_open_quote:
            return {
                "filepath_or_buffer": self._path,
                "skiprows": skipped_lines,
                "compression": None,
                "encoding_errors": "replace",
            }
        return {"filepath_or_buffer": io.BytesIO(start_of_data + self._rest)}


class _Cleaned(NamedTuple):
    """Cleaned text in UTF-8."""

    data: bytes
    # The same with its dashes as they were typed, if that differs.
    with_typed_dashes: bytes | None
    comment_count: int


def _clean(text: str) -> _Cleaned:
    for cleaning in _INVISIBLE_CHARACTERS:
        text = cleaning.apply(text)
    lines = text.split("\n")
    comment_count = sum(1 for line in lines if "#" in line and _COMMENT.search(line))
    without_comments = "\n".join(_COMMENT.sub("", line) if "#" in line else line for line in lines)
    with_minus_signs = _MINUS_SIGNS.apply(without_comments)
    with_typed_dashes = None if with_minus_signs == without_comments else without_comments.encode()
    return _Cleaned(with_minus_signs.encode(), with_typed_dashes, comment_count)


def _decoded_lines(data: bytes) -> list[str]:
    return [line.decode() for line in data.splitlines()]


def _is_clean_from(data: bytes, offset: int) -> bool:
    """Tell whether the file is UTF-8 with nothing to clean from `offset` on, as most long ones are."""
    may_have_comments = data.find(b"#", offset) >= 0
    if b"\0" in data or may_have_comments or data.endswith(_CTRL_Z):
        return False
    if data.isascii():
        return True
    rest = str(memoryview(data)[offset:], errors="replace")
    if rest.isascii():
        return True
    start = str(data[:offset], errors="replace")
    is_utf8 = _UNDECODABLE not in start and _UNDECODABLE not in rest
    return is_utf8 and not any(character in rest for character in _CHARACTERS_TO_CLEAN)


def _head_of(data: bytes) -> list[bytes]:
    """Split off the first lines. Take up to twice as many if the last would end inside a quoted cell."""
    lines: list[bytes] = []
    filled_count = 0
    quote_count = 0
    for line in io.BytesIO(data):
        is_inside_quotes = quote_count % 2 == 1
        limit = 2 * _HEAD_LINES if is_inside_quotes else _HEAD_LINES
        if filled_count >= limit:
            break
        lines += line.splitlines(keepends=True)
        content = line.strip()
        if content and not content.startswith(b"#"):
            filled_count += 1
        quote_count += line.count(b'"')
    return lines
