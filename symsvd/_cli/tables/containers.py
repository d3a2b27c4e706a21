"""Opens a table's text, also inside another file: as the sheet of a workbook, or in a compressed file."""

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

_WORKBOOK_ENDINGS = (".xlsx", ".xlsm")
_UNREAD_WORKBOOK_ENDINGS = (".xls", ".xlsb", ".ods", ".numbers")
_DECOMPRESSORS: dict[str, Any] = {".gz": gzip.open, ".bz2": bz2.open, ".xz": lzma.open}
_CHUNK_BYTES = 2**24
# Reading a table takes about this many times the size of its text.
_MEMORY_FOR_EACH_BYTE = 4


class OpenedTable(NamedTuple):
    """A table's text, and the part of the key in FILE:KEY that picks its columns."""

    text: TableText
    column_key: str | None


class _SplitKey(NamedTuple):
    """The key in FILE:KEY, as the name of a sheet or of an archived file, and the part that picks columns."""

    table_name: str
    column_key: str | None


def open_text(path: Path, key: str | None) -> OpenedTable:
    """Open the table that FILE:KEY names. If the file holds several, the key starts with the name of one."""
    ending = path.suffix.lower()
    if ending in _UNREAD_WORKBOOK_ENDINGS:
        raise SymsvdError(f"cannot read {path}: save this kind of workbook as .xlsx, or the sheet as CSV")
    data = read_bytes(path)
    if ending in _WORKBOOK_ENDINGS:
        return _open_sheet(path, data, key)
    if ending == ".zip":
        return _open_archived_file(path, data, key)
    if ending in _DECOMPRESSORS:
        open_compressed = _DECOMPRESSORS[ending]
        with reporting_damage(path), open_compressed(io.BytesIO(data)) as stream:
            return OpenedTable(TableText(str(path), _unpack(path, stream)), key)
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
    """Open one sheet of a workbook as the text of a CSV file."""
    start_of_key, colon, _ = (key or "").partition(":")
    # openpyxl warns of styles and extensions that it drops, which hold no values.
    with (
        reporting_damage(path),
        warnings.catch_warnings(action="ignore"),
        pd.ExcelFile(io.BytesIO(data), engine="openpyxl") as workbook,
    ):
        sheet_names = [str(name) for name in workbook.sheet_names]
        names_to_read = [start_of_key] if colon and start_of_key in sheet_names else sheet_names
        sheets = pd.read_excel(workbook, names_to_read, header=None, dtype=object, na_filter=False)
    filled_sheets = {str(name): sheet for name, sheet in sheets.items() if not sheet.empty}
    if len(filled_sheets) == 1 and key in filled_sheets and _has_cell(filled_sheets[key], key):
        # A lone sheet needs no naming, so this is the heading of a column.
        key = f"{key}:{key}"
    sheet_name, column_key = _split_key(path, filled_sheets, key, noun="sheet")
    place = str(path) if len(sheet_names) == 1 else printable(f"{path}:{sheet_name}")
    return OpenedTable(TableText(place, _as_csv(filled_sheets[sheet_name]), delimiter=","), column_key)


def _has_cell(sheet: pd.DataFrame, text: str) -> bool:
    return any(str(cell).casefold() == text.casefold() for cell in sheet.to_numpy().flat)


def _as_csv(sheet: pd.DataFrame) -> bytes:
    buffer = io.StringIO()
    writer = csv.writer(buffer, lineterminator="\n")
    for row in sheet.to_numpy().tolist():
        cells = list(map(cell_as_text, row))
        writer.writerow(cells if any(cells) else [])
    return buffer.getvalue().encode()


def cell_as_text(cell: object) -> str:
    """Write a cell as a text table has it: a number with all its digits, and a date without a time of 00:00."""
    if isinstance(cell, float) and math.isnan(cell):
        # pandas gives this for each of Excel's errors.
        return "#N/A"
    if isinstance(cell, datetime.datetime):
        return str(cell).removesuffix(" 00:00:00")
    return str(cell)


def _open_archived_file(path: Path, data: bytes, key: str | None) -> OpenedTable:
    with reporting_damage(path), zipfile.ZipFile(io.BytesIO(data)) as archive:
        # macOS adds hidden files to an archive.
        file_names = [name for name in archive.namelist() if not _is_hidden_or_folder(name)]
        file_name, column_key = _split_key(path, file_names, key, noun="file")
        place = str(path) if len(file_names) == 1 else printable(f"{path}:{file_name}")
        with archive.open(file_name) as stream:
            return OpenedTable(TableText(place, _unpack(path, stream)), column_key)


def _is_hidden_or_folder(archived_name: str) -> bool:
    return archived_name.endswith("/") or PurePosixPath(archived_name).name.startswith(".")


def _split_key(path: Path, table_names: Collection[str], key: str | None, noun: str) -> _SplitKey:
    """Split the key into one of the names and the columns. A lone name need not be given."""
    start_of_key, _, rest_of_key = (key or "").partition(":")
    if start_of_key in table_names:
        return _SplitKey(start_of_key, rest_of_key or None)
    if not table_names:
        raise SymsvdError(f"{path} holds no table")
    first_name = next(iter(table_names))
    if len(table_names) == 1:
        return _SplitKey(first_name, key)
    advice = f"choose one as in {path}:{first_name}, or with its columns as in {path}:{first_name}:a,b"
    raise SymsvdError(printable(f"{path} has the {noun}s {', '.join(table_names)}; {advice}"))


def _unpack(path: Path, stream: Any) -> bytes:
    """Read a compressed stream, but not past what memory can hold."""
    limit = psutil.virtual_memory().available // _MEMORY_FOR_EACH_BYTE
    buffer = io.BytesIO()
    while chunk := stream.read(_CHUNK_BYTES):
        buffer.write(chunk)
        if buffer.tell() > limit:
            raise SymsvdError(f"cannot read {path}: unpacked, it is too large for this machine's memory")
    return buffer.getvalue()
