"""A table's file as clean text: its first lines for the finders, and the rest for pandas."""

from __future__ import annotations

import io
import re
from functools import cached_property
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from symsvd._files import decode

_LINES_LOOKED_AT = 200
# Not Excel's #N/A or #DIV/0!, nor "#" as the heading of a column of row numbers.
_COMMENT = re.compile(r"^\s*#(?![,;]|N/A|[A-Z/0]+[!?]).*|(?<=\d)\s+# [^\"]*$")


class _Cleaning(NamedTuple):
    # A search for these is a hundred times quicker than one for the pattern.
    characters: str
    pattern: str
    replacement: str

    def applied_to(self, text: str) -> str:
        if any(character in text for character in self.characters):
            return re.sub(self.pattern, self.replacement, text)
        return text


# Not a dash inside a word, as in 1–5.
_MINUS_SIGNS = _Cleaning("−–", r"(?:(?<!\w)|(?<=[\d.][eEdD]))[−–]", "-")
_INVISIBLE_CHARACTERS = (
    _Cleaning("\u200b\ufeff", "[\u200b\ufeff]", ""),
    _Cleaning("\u2009", "\u2009", "\u202f"),
    # Not a space that groups the digits of a number.
    _Cleaning("\xa0\u202f", r"(?<!\d)[\xa0\u202f]|[\xa0\u202f](?!\d{3}(?!\d))", " "),
)


def _is_clean_from(data: bytes, start: int) -> bool:
    """Whether the file is UTF-8 with nothing to clean from `start` on, as most long ones are."""
    if b"\0" in data or data.find(b"#", start) >= 0 or data.endswith(b"\x1a"):
        return False
    if data.isascii():
        return True
    first, rest = (str(own, errors="replace") for own in (data[:start], memoryview(data)[start:]))
    marks = "\ufffd" + "".join(cleaning.characters for cleaning in (*_INVISIBLE_CHARACTERS, _MINUS_SIGNS))
    return rest.isascii() or not ("\ufffd" in first or any(mark in rest for mark in marks))


def _first_lines(data: bytes) -> list[bytes]:
    """Those that the finders look at. The last is not inside a quoted cell."""
    lines, filled, quotes = list[bytes](), 0, 0
    for line in io.BytesIO(data):
        if filled >= _LINES_LOOKED_AT * (1 + quotes % 2):
            break
        lines += line.splitlines(keepends=True)
        filled, quotes = filled + (line.strip()[:1] not in b"#"), quotes + line.count(b'"')
    return lines


class TableText:
    def __init__(self, name: str, data: bytes, source: Path | None = None, delimiter: str | None = None) -> None:
        """Take a table's bytes, with the file that holds just those, and their delimiter if it is known."""
        self.name = name
        self.comments = 0
        self._typed_start: bytes | None = None
        self.stated_delimiter = delimiter
        start = b"".join(_first_lines(data))
        is_rest_plain = _is_clean_from(data, len(start))
        self._start = start if is_rest_plain else data
        self._path = source.resolve() if is_rest_plain and source and source.is_file() else None
        self._rest = self._plain_end = memoryview(data)[len(self._start) :]
        self._cleaned_start = self._cleaned(self._start)
        self._look_at(_first_lines(self._cleaned_start))

    def look_at_all_lines(self) -> None:
        self._cleaned_start, self._rest = self._cleaned_start + self._rest, memoryview(b"")
        self._look_at(self._cleaned_start.splitlines(keepends=True))

    def _look_at(self, head: list[bytes]) -> None:
        self._ends = np.cumsum([0, *map(len, head)])
        self.head = [own.decode().rstrip("\r\n") for own in head] or [""]
        stated = re.fullmatch(r'"?sep=([^\w"])"?[,;\s]*', self.head[0], re.I)
        if stated:
            self.stated_delimiter = self.stated_delimiter or stated[1]
            self.head[0] = ""

    def _cleaned(self, data: bytes) -> bytes:
        text = decode(data, self.name)
        for cleaning in _INVISIBLE_CHARACTERS:
            text = cleaning.applied_to(text)
        lines = text.split("\n")
        self.comments = sum(1 for line in lines if "#" in line and _COMMENT.search(line))
        typed = "\n".join(_COMMENT.sub("", line) if "#" in line else line for line in lines)
        cleaned = _MINUS_SIGNS.applied_to(typed)
        if cleaned != typed:
            self._typed_start = typed.encode()
        return cleaned.encode()

    @cached_property
    def lines_with_typed_dashes(self) -> list[str] | None:
        """Give the lines that labels are read from, if cleaning turned a dash into a minus sign."""
        if self._typed_start is None:
            return None
        return [line.decode() for line in (self._typed_start + self._plain_end).splitlines()]

    @cached_property
    def lines(self) -> list[str]:
        return [own.decode() for own in (self._cleaned_start + self._rest).splitlines()]

    def for_pandas(self, line: int) -> dict[str, Any]:
        """From that line on. pandas reads a file by its path in parallel, which serves if nothing there was cleaned."""
        data = self._cleaned_start[self._ends[line] :]
        has_open_quote = any(own.count('"') % 2 for own in self.head[:line])
        is_unchanged = self._start.replace(b"\r\n", b"\n").endswith(data)
        if self._path and self._rest and is_unchanged and not has_open_quote:
            return {
                "filepath_or_buffer": self._path,
                "skiprows": line,
                "compression": None,
                "encoding_errors": "replace",
            }
        return {"filepath_or_buffer": io.BytesIO(data + self._rest)}
