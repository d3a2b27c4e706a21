"""Finds who wrote a file that a command is about to replace.

Documents, exported solvers and Coq files carry a checksum. Other formats have no place for one, and are known by
having exactly the form that symsvd gives them.
"""

from __future__ import annotations

import csv
import io
import json
import re
import zipfile
from collections.abc import Collection
from enum import Enum, auto
from pathlib import Path

from symsvd._cli.checksums import MARK, is_edited, is_marked, without_checksum
from symsvd._files import read_bytes

# No text that symsvd writes is longer, so a longer file need not be read.
_LARGEST_OUTPUT = 2**31
_PICTURES_AND_PDF = (
    # pdfTeX with the date that `derive` sets.
    re.compile(rb"%PDF.*/Producer \(pdfTeX.*/ModDate \(D:19700101000000Z\)", re.DOTALL),
    # Matplotlib at the 9 x 4 inches of `--plot`, as PDF, SVG, EPS, PNG and JPEG.
    re.compile(rb"%PDF.*/MediaBox \[ 0 0 648 288 \].*/Producer \(Matplotlib", re.DOTALL),
    re.compile(rb'<\?xml.{,400}<svg [^>\n]*width="648pt" height="288pt".{,900}Matplotlib', re.DOTALL),
    re.compile(rb"%!PS.{,200}%%Creator: Matplotlib.{,200}%%BoundingBox: 0 0 648 288", re.DOTALL),
    re.compile(rb"\x89PNG.{8}IHDR\0\0\x03\x84\0\0\x01\x90.{13}tEXtSoftware\0Matplotlib", re.DOTALL),
    re.compile(rb"\xff\xd8.{4}JFIF\0\x01\x01\x01\0d\0d.{140}\xff\xc0.{3}\x01\x90\x03\x84", re.DOTALL),
)
_LAST_FILE_OF_SAVED_SOLUTION = "symsvd.json.npy"
# A solution, certificates and a derivation start so in JSON, and each has one of these keys.
_JSON_OPENING = re.compile(r'\{"residual": |\{"format": \d+, "certificates": |\{\n "format": \d+,\n')
_JSON_KEYS = {"certificates", "residual", "kkt", "lagrangian"}
SOLUTION_CSV_HEADER = ["name", "row", "column", "value"]
# What `predict` writes beside the values of the models.
_BESIDE_PREDICTIONS = {"label", "cluster", "accuracy", "rmse"}
_UNMARKED_HTML_FRAGMENT = re.compile(r"<style>\n\.symsvd .*</article>\n\Z", re.DOTALL)
_UNDERLINED_TITLE = re.compile(r"(?P<title>.*)\n(?P<underline>=+)\n")


class Author(Enum):
    """Whose work a file is."""

    # The file is missing or empty, or symsvd wrote it and nobody has changed it.
    SYMSVD = auto()
    # symsvd wrote it, and it has been changed since.
    EDITOR = auto()
    SOMEONE_ELSE = auto()


def author_of(path: Path, new_content: str | bytes | None = None, models: Collection[str] = ()) -> Author:
    """Find whose work would be lost if `path` were replaced.

    Without `new_content`, which may not be known yet, a doubtful file counts as symsvd's. `models` has the names
    that head a table of predictions.
    """
    if not path.is_file() or path.stat().st_size == 0 or _is_saved_solution(path):
        return Author.SYMSVD
    if path.stat().st_size > _LARGEST_OUTPUT:
        return Author.SOMEONE_ELSE
    data = read_bytes(path)
    if data == new_content or _is_generated_picture(data):
        return Author.SYMSVD
    text = decode_generated(data)
    if text == new_content:
        return Author.SYMSVD
    if is_marked(text):
        return Author.EDITOR if is_edited(text) else Author.SYMSVD
    is_generated = (
        _UNMARKED_HTML_FRAGMENT.match(text)
        or _is_generated_json(text, models)
        or _is_generated_csv(text, models)
        or _is_unmarked_text_document(text, new_content)
    )
    return Author.SYMSVD if is_generated else Author.SOMEONE_ELSE


def decode_generated(data: bytes) -> str:
    """Decode what symsvd may have written. Git can change its line ends, which is no edit."""
    return data.decode("utf-8-sig", errors="replace").replace("\r\n", "\n")


def _is_saved_solution(path: Path) -> bool:
    try:
        with zipfile.ZipFile(path) as archive:
            file_names = archive.namelist()
    except (zipfile.BadZipFile, OSError, ValueError, NotImplementedError):
        return False
    return bool(file_names) and file_names[-1] == _LAST_FILE_OF_SAVED_SOLUTION


def _is_generated_picture(data: bytes) -> bool:
    # A PDF viewer saves annotations as an update that points to the previous version.
    is_annotated = data.startswith(b"%PDF") and data.count(b"startxref") > 1
    return not is_annotated and any(pattern.match(data) for pattern in _PICTURES_AND_PDF)


def _is_generated_json(text: str, models: Collection[str]) -> bool:
    """Tell whether the text is JSON with the keys that symsvd writes, and with exactly its spacing."""
    try:
        content = json.loads(text)
    except (ValueError, RecursionError):
        return False
    if not isinstance(content, dict):
        return False
    has_known_keys = _JSON_OPENING.match(text) is not None and not _JSON_KEYS.isdisjoint(content)
    if not has_known_keys and not _are_names_of_predictions(content, models):
        return False
    indent = 1 if text.startswith("{\n") else None
    return text == json.dumps(content, indent=indent) + "\n"


def _is_generated_csv(text: str, models: Collection[str]) -> bool:
    """Tell whether the text is a table of a solution or of predictions, with numbers just as Python prints them."""
    rows = csv.reader(io.StringIO(text))
    try:
        header = next(rows, [])
        numeric_columns = _numeric_columns_under(header, models)
        if not numeric_columns:
            return False
        return all(len(row) == len(header) and _are_python_floats(row, numeric_columns) for row in rows)
    except (csv.Error, ValueError):
        return False


def _numeric_columns_under(header: list[str], models: Collection[str]) -> list[int]:
    """List the columns in which symsvd puts numbers under this header. There are none if the header is not its."""
    if header == SOLUTION_CSV_HEADER:
        return [header.index("value")]
    # A model with several outputs has the columns score_1, score_2 and so on.
    names = [heading if heading in models else re.sub(r"_\d+$", "", heading) for heading in header]
    # The column of row names has no heading.
    if not _are_names_of_predictions([name for name in names if name], models):
        return []
    return [column for column, name in enumerate(names) if name in models]


def _are_python_floats(row: list[str], columns: list[int]) -> bool:
    return all(repr(float(row[column])) == row[column] for column in columns)


def _are_names_of_predictions(names: Collection[str], models: Collection[str]) -> bool:
    """Tell whether the names are those of one or more models, and of what `predict` writes beside them."""
    beside_models = {name.removesuffix("_") for name in names if name not in models}
    return any(name in models for name in names) and beside_models <= _BESIDE_PREDICTIONS


def _is_unmarked_text_document(text: str, new_content: str | bytes | None) -> bool:
    """Tell whether a text without a mark, from version 0.1 or from standard output, is the new one with no additions.

    Its wording and the digits of its numeric check may differ.
    """
    heading = _UNDERLINED_TITLE.match(text)
    if not heading or len(heading["title"]) != len(heading["underline"]) or isinstance(new_content, bytes):
        return False
    if new_content is None:
        return True
    lines = text.splitlines()
    new_lines = without_checksum(new_content).removesuffix(f"\n{MARK}\n").splitlines()
    starts_alike = new_content.startswith(heading[0])
    ends_alike = _without_digits(lines[-1]) == _without_digits(new_lines[-1])
    return starts_alike and ends_alike and len(lines) <= len(new_lines)


def _without_digits(line: str) -> str:
    return re.sub(r"\d", "", line)
