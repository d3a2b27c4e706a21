"""Tables inside other files: the sheet of a workbook, or a compressed file. Each is then read as a text table."""

from __future__ import annotations

import bz2
import csv
import datetime
import gzip
import io
import lzma
import math
import warnings
import zipfile
from collections.abc import Collection, Iterator
from contextlib import contextmanager
from pathlib import Path, PurePosixPath
from typing import Any, NamedTuple

import pandas as pd
import psutil

from symsvd._cli.tables.text import TableText
from symsvd._errors import SymsvdError, printable
from symsvd._files import read_bytes

_WORKBOOKS = (".xlsx", ".xlsm")
_OTHER_WORKBOOKS = (".xls", ".xlsb", ".ods", ".numbers")
_DECOMPRESSORS: dict[str, Any] = {".gz": gzip.open, ".bz2": bz2.open, ".xz": lzma.open}
_CHUNK_BYTES = 2**24
# Reading a table takes about this many times the size of its text.
_MEMORY_FOR_EACH_BYTE = 4


class OpenedTable(NamedTuple):
    text: TableText
    # What is left of the key in FILE:KEY, once a sheet's name is taken from it.
    columns: str | None


def open_text(path: Path, key: str | None) -> OpenedTable:
    """Open the table that FILE:KEY names. The key starts with the name of a sheet or a member if there are several."""
    ending = path.suffix.lower()
    if ending in _OTHER_WORKBOOKS:
        raise SymsvdError(f"cannot read {path}: save this kind of workbook as .xlsx, or the sheet as CSV")
    data = read_bytes(path)
    if ending in _WORKBOOKS:
        return _open_sheet(path, data, key)
    if ending == ".zip":
        return _open_member(path, data, key)
    if ending in _DECOMPRESSORS:
        with reporting_damage(path), _DECOMPRESSORS[ending](io.BytesIO(data)) as stream:
            return OpenedTable(TableText(str(path), _unpacked(path, stream)), key)
    return OpenedTable(TableText(str(path), data, path), key)


@contextmanager
def reporting_damage(path: Path) -> Iterator[None]:
    """Turn a library's error into the user's. On a damaged file, readers raise errors of nearly every type."""
    try:
        yield
    except (SymsvdError, MemoryError):
        raise
    except Exception:
        raise SymsvdError(f"cannot read {path}: it is damaged or encrypted, or not a {path.suffix} file") from None


def _open_sheet(path: Path, data: bytes, key: str | None) -> OpenedTable:
    named, colon, _ = (key or "").partition(":")
    # openpyxl warns of styles and extensions that it drops, which hold no values.
    with (
        reporting_damage(path),
        warnings.catch_warnings(action="ignore"),
        pd.ExcelFile(io.BytesIO(data), engine="openpyxl") as workbook,
    ):
        sheet_names = [str(name) for name in workbook.sheet_names]
        to_read = [named] if colon and named in sheet_names else sheet_names
        sheets = pd.read_excel(workbook, to_read, header=None, dtype=object, na_filter=False)
    filled = {str(name): cells for name, cells in sheets.items() if not cells.empty}
    if len(filled) == 1 and key in filled and _has_cell(filled[key], key):
        # A lone sheet needs no naming, so this is the heading of a column.
        key = f"{key}:{key}"
    name, columns = _choose(path, filled, key, "sheet")
    place = str(path) if len(sheet_names) == 1 else printable(f"{path}:{name}")
    return OpenedTable(TableText(place, _as_csv(filled[name]), delimiter=","), columns)


def _has_cell(sheet: pd.DataFrame, text: str) -> bool:
    return any(str(cell).casefold() == text.casefold() for cell in sheet.to_numpy().flat)


def _as_csv(sheet: pd.DataFrame) -> bytes:
    buffer = io.StringIO()
    for row in sheet.to_numpy().tolist():
        cells = list(map(as_text, row))
        csv.writer(buffer, lineterminator="\n").writerow(cells if any(cells) else [])
    return buffer.getvalue().encode()


def as_text(cell: object) -> str:
    """Write a cell as a text table has it: a number with all its digits, and a date without a time of 00:00."""
    if isinstance(cell, float) and math.isnan(cell):
        # pandas gives this for each of Excel's errors.
        return "#N/A"
    if isinstance(cell, datetime.datetime):
        return str(cell).removesuffix(" 00:00:00")
    return str(cell)


def _open_member(path: Path, data: bytes, key: str | None) -> OpenedTable:
    with reporting_damage(path), zipfile.ZipFile(io.BytesIO(data)) as archive:
        # macOS adds hidden files to an archive.
        members = [name for name in archive.namelist() if not _is_hidden_or_folder(name)]
        name, columns = _choose(path, members, key, "file")
        with archive.open(name) as stream:
            place = str(path) if len(members) == 1 else printable(f"{path}:{name}")
            return OpenedTable(TableText(place, _unpacked(path, stream)), columns)


def _is_hidden_or_folder(member: str) -> bool:
    return member.endswith("/") or PurePosixPath(member).name.startswith(".")


def _choose(path: Path, names: Collection[str], key: str | None, noun: str) -> tuple[str, str | None]:
    """Split the key into one of the names and the columns. A lone name need not be given."""
    named, _, columns = (key or "").partition(":")
    if named in names:
        return named, columns or None
    if not names:
        raise SymsvdError(f"{path} holds no table")
    first = next(iter(names))
    if len(names) == 1:
        return first, key
    advice = f"choose one as in {path}:{first}, or with its columns as in {path}:{first}:a,b"
    raise SymsvdError(printable(f"{path} has the {noun}s {', '.join(names)}; {advice}"))


def _unpacked(path: Path, stream: Any) -> bytes:
    """Read a compressed stream, but not past what memory can hold."""
    limit = psutil.virtual_memory().available // _MEMORY_FOR_EACH_BYTE
    buffer = io.BytesIO()
    while chunk := stream.read(_CHUNK_BYTES):
        buffer.write(chunk)
        if buffer.tell() > limit:
            raise SymsvdError(f"cannot read {path}: unpacked, it is too large for this machine's memory")
    return buffer.getvalue()
