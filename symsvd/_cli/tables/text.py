"""A table's file as clean text: its first lines for the finders, and the rest for pandas."""

from __future__ import annotations

import io
import re
from functools import cached_property
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from symsvd._files import decode, read_bytes

_LINES_LOOKED_AT = 200
# Not Excel's #N/A or #DIV/0!, nor "#" as the heading of a column of row numbers.
_COMMENT = re.compile(r"^\s*#(?![,;]|N/A|[A-Z/0]+[!?]).*|(?<=\d)\s+# [^\"]*$")


class _Cleaning(NamedTuple):
    # A search for these is a hundred times quicker than one for the pattern.
    characters: str
    pattern: str
    replacement: str


_CLEANINGS = (
    _Cleaning("\u200b\ufeff", "[\u200b\ufeff]", ""),
    # Not a dash inside a label, as in 1–5.
    _Cleaning("−–", r"(?:(?<!\w)|(?<=[\d.][eEdD]))[−–]", "-"),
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
    marks = "\ufffd" + "".join(own.characters for own in _CLEANINGS)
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
    def __init__(self, source: Path) -> None:
        self.name, self.comments = str(source), 0
        data = read_bytes(source)
        start = b"".join(_first_lines(data))
        is_rest_plain = _is_clean_from(data, len(start))
        self._start = start if is_rest_plain else data
        self._path = source.resolve() if is_rest_plain and source.is_file() else None
        self._cleaned_start = self._cleaned(self._start)
        self._rest = memoryview(data)[len(self._start) :]
        self._look_at(_first_lines(self._cleaned_start))

    def look_at_all_lines(self) -> None:
        self._cleaned_start, self._rest = self._cleaned_start + self._rest, memoryview(b"")
        self._look_at(self._cleaned_start.splitlines(keepends=True))

    def _look_at(self, head: list[bytes]) -> None:
        self._ends = np.cumsum([0, *map(len, head)])
        self.head = [own.decode().rstrip("\r\n") for own in head] or [""]
        stated = re.fullmatch(r'"?sep=([^\w"])"?[,;\s]*', self.head[0], re.I)
        self.stated_delimiter = stated[1] if stated else None
        self.head[0] = "" if stated else self.head[0]

    def _cleaned(self, data: bytes) -> bytes:
        text = decode(data, self.name)
        for characters, pattern, replacement in _CLEANINGS:
            if any(own in text for own in characters):
                text = re.sub(pattern, replacement, text)
        lines = text.split("\n")
        self.comments = sum(1 for line in lines if "#" in line and _COMMENT.search(line))
        return "\n".join(_COMMENT.sub("", line) if "#" in line else line for line in lines).encode()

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
