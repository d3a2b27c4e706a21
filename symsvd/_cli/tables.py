"""Text tables as people save them. What is set aside is reported, and what is doubtful is refused."""

from __future__ import annotations

import csv
import math
import re
from collections import Counter
from collections.abc import Iterator
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from symsvd._errors import SymsvdError, printable


def _number_pattern(point: str, thousands: str) -> re.Pattern[str]:
    whole = rf"(\d+|[1-9]\d{{0,2}}([{thousands}'’\u202f\xa0 ]\d{{3}})+)"
    return re.compile(rf"[+-]?({whole}([{point}]\d*)?|[{point}]\d+)([eEdD][+-]?\d+)?")


_NUMBER = {".": _number_pattern(".", ","), ",": _number_pattern(",", ".")}
_INTEGER = re.compile(r"[+-]?\d+")
_MISSING = re.compile(r"[+-]?(nan|inf(inity)?|∞)|<?n/?a>?|null|none|#(n/a|[a-z/0]+[!?])|[-?.]+", re.I)
# Such as 1.2.3, 5%, 1O or O.5: a number with a fault is never taken for a label. A date or a time is.
_MISTYPED = re.compile(r"(?!.*\d([-/:]\d|\.\d\d?\.\d\d))(\W*\d[\W\d]*\w?[\W\d]*|-?\w[.,]\d+(?<!^[xXV].\d))")
# Not Excel's #N/A or #DIV/0!, nor "#" as the heading of a column of row numbers.
_COMMENT = re.compile(r"^\s*#(?![,;]|N/A|[A-Z/0]+[!?]).*|(?<=\d)\s+# .*")
_SPACE_NOT_IN_A_NUMBER = re.compile(r"(?<!\d)[\xa0\u202f]|[\xa0\u202f](?!\d{3}(?!\d))")
_WORD = re.compile(r'"([^"]*)"(?!\S)|([^ \t]+)')
_TOTAL = re.compile(r"(grand )?totals?:?|sum:?", re.I)
_INDEX_HEADINGS = ("", "#", "Unnamed: 0")


class _Row(NamedTuple):
    line: int
    text: str
    cells: list[str]

    @property
    def width(self) -> int:
        """The number of cells, without those that trailing delimiters make."""
        return next((i for i in range(len(self.cells), 0, -1) if self.cells[i - 1]), 0)


def read_table(text: str, name: str) -> tuple[NDArray[np.float64], str]:
    """The numbers of a table, and a summary of how it was read."""
    table = _Table(text, name)
    table.set_labels_aside()
    values = table.numbers()
    summary = [f"{name}: {values.shape[0]} x {values.shape[1]}"]
    if table.aside:
        *others, last = table.aside
        summary.append(f"set aside {', '.join(others)}{' and ' if others else ''}{last}")
    return values, printable("; ".join(summary + table.notes))


class _Table:
    def __init__(self, text: str, name: str) -> None:
        self.name = name
        self.aside: list[str] = []
        self.notes: list[str] = []
        self.first_column = 0
        if not text.isascii():
            text = re.sub("[−–]", "-", re.sub("[\u200b\ufeff]", "", text)).replace("\u2009", "\u202f")
            text = _SPACE_NOT_IN_A_NUMBER.sub(" ", text)
        lines = text.split("\n")
        if stated := re.fullmatch(r'"?sep=([^\w"])"?[,;\s]*', lines[0], re.I):
            lines[0] = ""
        if comments := sum(1 for line in lines if "#" in line and _COMMENT.search(line)):
            lines = [_COMMENT.sub("", line) for line in lines]
            self.aside.append(_count(comments, "comment"))
        self.delimiter = stated[1] if stated else _find_delimiter(lines)
        self.rows = list(self._split(lines))
        if not stated and self.delimiter == "," and self._is_one_column_of_decimal_commas():
            self.delimiter = ";"
            self.rows = list(self._split(lines))
        widths = Counter(row.width for row in self.rows[len(self.rows) // 2 :] if _has_number(row.cells))
        if not any(_has_number(row.cells) or _MISTYPED.fullmatch(row.cells[-1]) for row in self.rows):
            raise SymsvdError(f"{name}: found no numbers; expected a table with a row of numbers per line")
        self.width = max(widths, key=lambda width: (widths[width], width), default=self.rows[-1].width)

    def _error(self, row: _Row, column: int, cause: str) -> SymsvdError:
        return SymsvdError(printable(f"{self.name}: row {row.line}, column {column + 1}: {cause}"))

    def _split(self, lines: list[str]) -> Iterator[_Row]:
        start, in_data = 0, False
        reader = csv.reader(lines, delimiter=self.delimiter, skipinitialspace=True)
        while start < len(lines):
            row = _Row(start + 1, lines[start].rstrip(), [])
            try:
                cells = _words(row.text) if self.delimiter == " " else next(reader)
            except csv.Error:
                raise self._error(row, 0, "a cell is too long, or a quote is not closed") from None
            start = max(row.line, reader.line_num)
            # A heading may span lines, but an open quote must not swallow rows.
            if any(_has_number(line.split(self.delimiter)) for line in lines[row.line : start]):
                raise self._error(row, len(cells) - 1, "a quote is not closed")
            row.cells.extend(map(str.strip, cells))
            in_data = in_data or _has_number(row.cells)
            if row.text == '""' and (in_data or _has_number(lines[start : start + 1])):
                # How pandas writes NaN in a single column.
                yield row._replace(cells=["NaN"])
            elif row.width:
                yield row

    def _is_one_column_of_decimal_commas(self) -> bool:
        """1,5 on every line may as well be two columns of integers, so look for other signs."""
        above = next((i for i, row in enumerate(self.rows) if _is_number(row.cells[0])), 0)
        rows = self.rows[above:]
        if not rows or not all(re.fullmatch(r"\s*[+-]?\d+(,\d+([eE][+-]?\d+)?)?", row.text) for row in rows):
            return False
        pairs = [row for row in rows if row.width == 2]
        if not pairs or (above and len(self.rows[above - 1].cells) == 2):
            return False
        one_heading = above > 0 and self.rows[above - 1].line + 1 == rows[0].line
        uneven = len(pairs) < len(rows)
        signs = [
            one_heading or uneven,  # Together they could still be a title and a ragged row.
            any(re.match(r"0\d", row.cells[1]) for row in pairs),
            len(pairs) > 2 and all(row.cells[0] == "0" and len(row.cells[1]) > 1 for row in pairs),
            all(len(row.cells[0]) < 4 and len(row.cells[1]) > 6 for row in pairs),
        ]
        if sum(signs) > 1 or any(row.cells[0] == "-0" for row in pairs):
            return True
        if any(signs):
            short = next((f" (row {row.line} has no comma)" for row in rows if row.width == 1), "")
            cause = f"{pairs[0].text} may be one number with a decimal comma or two columns{short}"
            raise self._error(pairs[0], 0, f'{cause}; add a first line "sep=;" for one or "sep=," for two')
        self.notes.append('read as two columns of integers (for decimal commas, add a first line "sep=;")')
        return False

    def set_labels_aside(self) -> None:
        """Leave only the data in `rows`, from `first_column` on."""
        # A spreadsheet's table need not begin in column A.
        wide = [row for row in self.rows if row.width >= self.width]
        while not any(row.cells[self.first_column] for row in wide):
            self.first_column += 1
        start = self._start_of_data()
        above, self.rows = self.rows[:start], self.rows[start:]
        named = self._has_text_names() or self._has_quoted_row_numbers()
        header = None
        if self._first_row_is_header(named, expected=not above or self._is_surely_title(above[-1])):
            header = self.rows.pop(0)
        elif above and self._is_header(above[-1], named):
            header = above.pop()
        if above:
            more = f" and {_count(len(above) - 1, 'more line')}" if len(above) > 1 else ""
            self.aside.append(f'a title ("{_short(above[0].text.strip(",; "))}"{more})')
        if header:
            self.aside.append(f"a header ({_listed(header.cells[self.first_column :])})")
            named |= len(header.cells) < self.width or header.cells[self.first_column] in _INDEX_HEADINGS
        if self.width > 1 and all(len(row.cells) > self.width for row in self.rows):
            self.aside.append("an empty last column")
        if named and self.width > self.first_column + 1:
            if _TOTAL.fullmatch(last := self._leading_cells()[-1]):
                cause = f'"{last}" looks like a sum of the other rows; remove it, or rename it if it is data'
                raise self._error(self.rows[-1], self.first_column, cause)
            self.aside.append("row names")
            self.first_column += 1
        elif header and len(self.rows) > 2 and self.width > 1 and _counts(self._leading_cells()):
            self.notes.append("the first column counts the rows, and is kept as data")

    def _leading_cells(self) -> list[str]:
        return [row.cells[min(self.first_column, len(row.cells) - 1)] for row in self.rows]

    def _start_of_data(self) -> int:
        """Where the titles and the header end. A faulty row counts as data, so that it is reported."""
        named = _is_label(self._leading_cells()[-1])
        for index, row in enumerate(self.rows):
            cells = [cell for cell in row.cells if cell]
            values = sum(not _is_label(cell) for cell in cells)
            if self.width == 1 and self._is_annotated_number(index):
                return index
            if _is_label(cells[0]) and not named and row.width != self.width and values < max(2, self.width):
                continue  # A title with a number in it.
            if values == 1 and re.fullmatch(r"[-=_*\s]{3,}", row.text):
                continue
            if values and (2 * values >= len(cells) or (row.width == self.width and self.delimiter != " ")):
                following = self.rows[index + 1 : index + 10]
                if not (_is_label(cells[0]) and self._is_above_header(row, following)):
                    return index
        return len(self.rows) - 1

    def _is_annotated_number(self, index: int) -> bool:
        """Whether a line such as "about 1.5" opens a single column, unlike the header "Sample 1"."""
        row, following = self.rows[index], self.rows[index + 1 : index + 2]
        found = re.fullmatch(r"\S+ -?\d+([.,]\d+)?|-?[\d.,]+ \S+", row.cells[0])
        under_header = index > 0 and " " not in self.rows[index - 1].text
        return bool(found and following and _has_number(following[0].cells) and (found[1] or under_header))

    def _is_above_header(self, row: _Row, following: list[_Row]) -> bool:
        """Whether a row such as "Year,2024" is part of a title."""
        full = next((other for other in following if other.width >= self.width), None)
        return row.width <= 2 and full is not None and all(_is_label(cell) for cell in full.cells if cell)

    def _has_text_names(self) -> bool:
        names = self._leading_cells()
        return not _has_number(names) and 2 * sum(map(_is_label, names)) >= len(names)

    def _has_quoted_row_numbers(self) -> bool:
        return all(re.fullmatch(r'"\d+"[^"]+', row.text) for row in self.rows)

    def _is_surely_title(self, row: _Row) -> bool:
        if self.delimiter == " " or self.width == 1:  # Here a sentence can have the shape of a header.
            return row.width != self.width or row.line + 1 < self.rows[0].line
        return row.width < self.width

    def _is_header(self, row: _Row, named: bool) -> bool:
        """Whether the last line above the data is a header rather than a title."""
        if row.width == self.width or (row.width > 1 and len(row.cells) == self.width):
            return True
        one_short = len(row.cells) == self.width - 1
        counted = len(self.rows) > 1 and _counts(self._leading_cells())
        if one_short and (named or (counted and (row.text[0] == " " or row.width > 1) and self._is_set(row))):
            return True  # R's write.table gives the row names no heading.
        if row.width > self.width and len(self.rows[0].cells) >= row.width:
            raise self._error(self.rows[0], self.width, "the cell is empty; fill it in or remove the column")
        prose = self.delimiter == " " or (", " in row.text and ", " not in self.rows[0].text)
        if (row.width == 1 or prose) and not (one_short and counted and self.delimiter == " "):
            return False
        cause = f"the header has {_count(row.width, 'name')} but the rows have {_count(self.width, 'cell')}"
        fix = 'name every column (row names by ""), or start the line with # if it is a title'
        raise self._error(row, min(row.width, self.width), f"{cause}; {fix}")

    def _is_set(self, row: _Row) -> bool:
        """Whether a line is set like a header, by delimiters, quotes or indentation, unlike a sentence."""
        return row.text[0] in ' "' or (self.delimiter != " " and ", " not in row.text)

    def _first_row_is_header(self, named: bool, expected: bool) -> bool:
        """Whether a first row that holds numbers names the columns, as pandas' 0,1,2 does."""
        first, *rest = self.rows
        if not rest or not expected:
            return False
        names, labels = self._leading_cells()[1:], first.cells[self.first_column : first.width]
        if first.width >= self.width and labels[0] == "":
            if first.width > self.width:
                raise self._error(rest[0], self.width, "the cell is empty; fill it in or remove the column")
            index = all(map(str.isdecimal, names)) and len(set(names)) == len(names)
            numbered = _counts(labels[1:], starts=(0,)) or (len(names) > 1 and _counts(names))
            return named or any(map(_is_label, labels)) or (index and numbered)
        if first.width == self.width - 1 and self.delimiter == " " and first.text[0] == " ":
            return _counts(labels, starts=(0,)) and _counts(names, starts=(0,))  # A printed DataFrame.
        labels = labels[named:]
        if any(row.width != self.width for row in self.rows) or not _counts(labels, (0, *range(1900, 2100))):
            return False
        columns = list(zip(*(row.cells[self.first_column + named : self.width] for row in rest), strict=True))
        # Whether cells are written as integers. pandas writes a column of floats with 1.0, never with 1.
        kinds = [{bool(_INTEGER.fullmatch(cell)) for cell in column} for column in columns]
        if labels[0] != "0":
            doubtful = len(labels) > 1 and not _counts([column[0] for column in columns], range(1900, 2100))
        elif {False} in kinds or {True, False} in kinds:
            doubtful = {True, False} not in kinds
        else:
            doubtful = len(labels) > 2 and not _continues_in_kind(labels, columns)
        if doubtful and len(labels) > 2 and all(kind == {False} for kind in kinds):
            return True
        if doubtful:
            cause = f"the first row ({_listed(labels)}) may be a header or data"
            fix = f"start the line with # if it is a header, or write {labels[0]}.0 if it is data"
            raise self._error(first, self.first_column + named, f"{cause}; {fix}")
        if labels[0] == "0" and {True, False} not in kinds:
            self.notes.append(f"the first row ({_listed(labels)}) is read as data, not as a header")
        return False

    def _cells(self) -> Iterator[tuple[_Row, int, str]]:
        for row in self.rows:
            for column, cell in enumerate(row.cells[self.first_column :], self.first_column):
                yield row, column, cell

    def _decimal_mark(self) -> str:
        """One mark for the whole table. 1.234 and 1,234 fit either, so the other cells must decide."""
        texts = ("".join(row.cells[self.first_column :]) for row in self.rows)
        present = {mark for text in texts for mark in ".," if mark in text}
        if self.delimiter != ";" and "," not in present:
            return "."
        if self.delimiter == ";" and present == {","}:
            self.notes.append("decimal commas")
            return ","
        votes: Counter[str] = Counter()
        unclear: dict[str, tuple[_Row, int, str]] = {}
        grouped = False
        for row, column, cell in self._cells():
            marks = [mark for mark, pattern in _NUMBER.items() if pattern.fullmatch(cell)]
            if len(marks) == 1:
                votes[marks[0]] += 1
                grouped |= ("." if marks == [","] else ",") in cell
            elif marks and (found := re.search("[.,]", cell)):
                unclear.setdefault(found[0], (row, column, cell))
        usual = "," if self.delimiter == ";" and "," in unclear else "."
        mark = votes.most_common(1)[0][0] if votes else usual
        if other := unclear.get("." if mark == "," else ","):
            if not (grouped or (votes and mark == "." and self.delimiter != ";")):
                cause = f"the mark in {other[2]} may set off decimals or thousands"
                raise self._error(*other[:2], f"{cause}; use decimal points and no thousands separators")
            grouped = True
        if grouped:
            self.notes.append(f'"{"." if mark == "," else ","}" read as a thousands separator')
        if mark == ",":
            self.notes.append("decimal commas")
        elif not votes and "." in unclear:
            self.notes.append(f"the point in {unclear['.'][2]} read as a decimal point")
        return mark

    def numbers(self) -> NDArray[np.float64]:
        mark = self._decimal_mark()
        plain = re.compile(rf"[0-9eE+\-{mark}]*")
        values = np.empty((len(self.rows), self.width - self.first_column))
        for row, target in zip(self.rows, values, strict=True):
            if row.width > self.width or len(row.cells) < self.width:
                cause = f"this row has {_count(row.width, 'cell')} but others have {self.width}"
                fix = "complete it, or start it with # if it is not data"
                raise self._error(row, min(row.width, self.width), f"{cause}; {fix}")
            cells = row.cells[self.first_column : self.width]
            # Most rows are plain, and are converted several times faster without a look at each cell.
            try:
                target[:] = [float(cell.replace(",", ".")) for cell in cells]
            except ValueError:
                target[:] = np.nan
            if not (plain.fullmatch("".join(cells)) and np.isfinite(target).all()):
                target[:] = [self._number(row, i, mark) for i in range(self.first_column, self.width)]
        return values

    def _number(self, row: _Row, column: int, mark: str) -> float:
        cell = row.cells[column]
        if _NUMBER[mark].fullmatch(cell) and not (" " in cell and self.delimiter == ","):
            value = float(re.sub(rf"[^\de+\-{mark}]", "", cell.lower().replace("d", "e")).replace(",", "."))
            if math.isfinite(value):
                return value
            cause = f"{_short(cell)} is too large for a floating-point number"
        elif not cell:
            cause = "the cell is empty; fill it in or remove the row"
        elif _MISSING.fullmatch(cell):
            cause = f'"{_short(cell)}" is a missing or infinite value; fill it in or remove the row'
        elif _is_number(cell) and " " not in cell:
            cause = f'{cell} does not use the decimal mark "{mark}" of the other cells; use one throughout'
        else:
            fix = "correct it or remove the column"
            if row is self.rows[0]:
                fix += ", or start the line with # if it is a header"
            cause = f'"{_short(cell)}" is not a number; {fix}'
        raise self._error(row, column, cause)


def _find_delimiter(lines: list[str]) -> str:
    """The delimiter that leaves the least text in the last rows, which are far from any title."""
    filled = [line.rstrip(" ") for line in lines if re.search(r"\d", line)]
    sample = filled[len(filled) // 2 :][-20:]
    scores = {}
    for delimiter in "\t;|, ":
        try:
            reader = csv.reader(sample, delimiter=delimiter, skipinitialspace=True)
            rows = list(map(_words, sample) if delimiter == " " else reader)
        except csv.Error:
            continue
        rows = [[cell.strip() for cell in row] for row in rows]
        if sum(len(row) > 1 and _has_number(row) for row in rows) >= len(rows) / 2:
            # In 1,5 200,5 the space separates cells; it does not group the digits of 5 200.
            cells = [c.replace(" ", "_") if delimiter == "," else c for row in rows for c in row if c]
            scores[delimiter] = sum(not _is_number(cell) for cell in cells)
    if scores.keys() > {"\t"} and any(re.search(r"\d\t\t+[-\d]", line) for line in sample):
        scores.pop(" ", None)  # Two tabs enclose an empty cell.
    return min(scores, key=scores.__getitem__, default="\t")


def _words(line: str) -> list[str]:
    return [quoted or bare for quoted, bare in _WORD.findall(line)]


def _is_number(cell: str) -> bool:
    return not cell.endswith(",") and any(pattern.fullmatch(cell) for pattern in _NUMBER.values())


def _has_number(cells: list[str]) -> bool:
    return any(map(_is_number, cells))


def _is_label(cell: str) -> bool:
    return bool(cell) and not (_is_number(cell) or _MISSING.fullmatch(cell) or _MISTYPED.fullmatch(cell[:60]))


def _counts(cells: list[str], starts: tuple[int, ...] | range = (0, 1)) -> bool:
    """Whether the cells are consecutive integers from one of `starts`."""
    return bool(cells) and any(all(cell == str(i) for i, cell in enumerate(cells, s)) for s in starts)


def _continues_in_kind(first_row: list[str], columns: list[tuple[str, ...]]) -> bool:
    """Whether 0, 1, 2 is a natural first row for these integers: small, evenly spaced or symmetric."""
    values = np.array(columns, dtype=float)
    small = np.abs(values).max() <= 2 * len(first_row)
    return bool(small or not np.diff(values[:, 0], 2).any() or list(columns[0]) == first_row[1:])


def _count(number: int, noun: str) -> str:
    return f"{number} {noun}{'' if number == 1 else 's'}"


def _short(text: str) -> str:
    return text if len(text) <= 40 else text[:37] + "..."


def _listed(cells: list[str]) -> str:
    names = [_short(cell) for cell in cells if cell]
    return ", ".join(names if len(names) <= 6 else [*names[:3], "...", names[-1]])
