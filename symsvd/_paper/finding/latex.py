"""The formulas of a LaTeX document and of the files that it inputs, with the numbers of their equations."""

from __future__ import annotations

import os
import re
from collections.abc import Iterator
from pathlib import Path

from symsvd import _limits
from symsvd._errors import ProblemError, Source, Span, SymsvdError
from symsvd._files import read_text
from symsvd._paper.finding.macros import Macros, Stream
from symsvd._paper.finding.passages import (
    PARAGRAPH,
    Document,
    Formula,
    Token,
    declarations_in,
    joined,
    tex_tokens,
)

_ONE_NUMBER = ("equation", "multline", "dmath")
_NUMBERED_ROWS = ("align", "alignat", "flalign", "gather", "eqnarray", "IEEEeqnarray")
DISPLAYS = (*_ONE_NUMBER, *_NUMBERED_ROWS, "displaymath")
_HEADINGS = (r"\chapter", r"\section", r"\subsection", r"\subsubsection")
_INPUTS = (r"\input", r"\include", r"\subfile")
# Their argument is no prose.
_REFERENCES = re.compile(r"\\(?:label|(?:eq|c|C|auto|page)?ref|cite[a-z]*|includegraphics|index|footnote|caption)$")


class Numbering:
    """Counts equations as LaTeX does."""

    def __init__(self) -> None:
        self.within, self._headings, self._count = "", dict.fromkeys(_HEADINGS[:2], 0), 0
        # Inside `subequations`, how many there have been.
        self._letters: int | None = None

    def heading(self, command: str) -> None:
        if command in self._headings:
            self._headings[command] += 1
        if command == r"\chapter":
            self._headings[r"\section"], self.within = 0, self.within or command
        if command in (self.within, r"\chapter"):
            self._count = 0

    def subequations(self, is_open: bool) -> None:
        self._count += is_open
        self._letters = 0 if is_open else None

    def following(self) -> str:
        chapter, section = self._headings.values()
        prefix = [chapter] * bool(chapter) + [section] * (self.within == r"\section")
        if self._letters is None:
            self._count += 1
        else:
            self._letters += 1
        letter = chr(ord("a") + self._letters - 1) if self._letters else ""
        return ".".join(map(str, [*prefix, self._count])) + letter


def numbered(tokens: list[Token], environment: str, numbering: Numbering | None) -> list[Token]:
    """Each token with the number of its row. Without a numbering, only tags count."""
    has_one = environment.rstrip("*") not in _NUMBERED_ROWS
    rows, stream, depth = [list[Token]()], Stream(tokens), 0
    marks: dict[int, str] = {}
    while stream:
        token = stream.take()
        depth += (token.text in ("{", r"\begin")) - (token.text in ("}", r"\end"))
        if token.text == r"\tag":
            is_remark = stream.accept("*")
            tag = joined(stream.argument()).strip()
            marks[len(rows) - 1] = "" if is_remark else tag
        elif token.text in (r"\notag", r"\nonumber"):
            marks.setdefault(len(rows) - 1, "")
        else:
            rows[-1].append(token)
            if token.text == "\\\\" and not depth and not has_one:
                rows.append([])
    is_counted = numbering and environment in (*_ONE_NUMBER, *_NUMBERED_ROWS)
    numbers = [
        marks[n] if n in marks else numbering.following() if numbering and is_counted else "" for n in range(len(rows))
    ]
    return [token._replace(equation=number) for row, number in zip(rows, numbers, strict=True) for token in row]


def latex_document(source: Source, folder: Path | None) -> Document:
    """Without a folder, nothing can be input."""
    return _Scanner(source, folder).scanned()


class _Scanner:
    def __init__(self, source: Source, folder: Path | None) -> None:
        self._document, self._folder = Document(source, files=[source.name]), folder
        self._macros, self._numbering = Macros(), Numbering()
        self._size, self._section, self._prose = 0, 0, list[str]()
        self._depths, self._floats = {source.name: 0}, 0
        self._stream = Stream(self._tokens_of(source))
        self._tokens = self._expanded()

    def _tokens_of(self, source: Source) -> list[Token]:
        self._document.declarations += declarations_in(source)
        self._size += len(source.text)
        return tex_tokens(Span(source, 0, len(source.text)))

    def _expanded(self) -> Iterator[Token]:
        for token in self._macros.expanded(self._stream):
            if token.text in _INPUTS and self._floats:
                # A drawing or a table holds no formula of the derivation, and is often not beside the paper.
                self._stream.argument()
            elif token.text in _INPUTS:
                self._input(token)
            else:
                yield token

    def scanned(self) -> Document:
        stream = self._stream
        for token in self._tokens:
            if token.text == "$" and stream.peek() == "$":
                stream.take()
                self._formula(token, "$", is_displayed=True)
                stream.accept("$")
            elif token.text in ("$", r"\(", r"\["):
                self._formula(token, {"$": "$", r"\(": r"\)", r"\[": r"\]"}[token.text], token.text == r"\[")
            elif token.text in (r"\begin", r"\end"):
                name = joined(stream.argument())
                if name == "document" and token.text == r"\end":
                    break
                self._environment(token, name)
            elif token.text in _HEADINGS:
                if not stream.accept("*"):
                    self._numbering.heading(token.text)
                self._section += 1
                self._prose += ["\n\n"]
                stream.option(), stream.argument()
            elif token.text == r"\numberwithin" and joined(stream.argument()) == "equation":
                self._numbering.within = "\\" + joined(stream.argument())
            elif token.text == r"\usepackage":
                stream.option()
                self._packages(token)
            elif _REFERENCES.match(token.text):
                stream.option(), stream.argument()
            else:
                is_plain = token.text[0] not in "\\{}~"
                self._prose.append("\n\n" if token.text == PARAGRAPH else token.text if is_plain else " ")
        self._document.last_prose = "".join(self._prose)
        return self._document

    def _environment(self, token: Token, name: str) -> None:
        is_opening = token.text == r"\begin"
        if name.rstrip("*").endswith(("figure", "table")):
            self._floats = max(0, self._floats + (1 if is_opening else -1))
        elif name == "subequations":
            self._numbering.subequations(is_opening)
        elif name == "document":
            self._document.formulas.clear()
            self._prose.clear()
        elif is_opening and name.rstrip("*") in (*DISPLAYS, "math"):
            if name.startswith(("alignat", "IEEEeqnarray")):
                self._stream.argument()
            self._formula(token, r"\end", name != "math", name)

    def _formula(self, opening: Token, closing: str, is_displayed: bool, environment: str = "") -> None:
        """One that is never closed ends with its paragraph, as it does in TeX."""
        tokens, depth = list[Token](), 0
        for token in self._tokens:
            if (token.text == closing and depth <= 0) or (token.text == PARAGRAPH and not environment):
                break
            depth += (token.text in ("{", r"\begin")) - (token.text in ("}", r"\end"))
            tokens.append(token)
        if environment:
            self._stream.argument()
        if is_displayed:
            tokens = numbered(tokens, environment, self._numbering)
        self._document.formulas.append(
            Formula(tuple(tokens), opening.span, is_displayed, "".join(self._prose), self._section)
        )
        self._prose.clear()

    def _input(self, command: Token) -> None:
        has_braces = self._stream.accept("{")
        written = joined(self._stream.until("}" if has_braces else " ")).strip().strip('"')
        # The files of a TeX installation and drawings hold no formulas of the paper.
        if written in ("glyphtounicode", "epsf", "xy") or Path(written).suffix in (".pdf_tex", ".pgf", ".tikz", ".bbl"):
            if self._folder is not None:
                self._document.files.append(str(self._folder / written))
            return
        source = self._file([written + ".tex", written], command)
        if source is None:
            cause = f"{written} cannot be input: there is no such file in the paper's folder"
            raise ProblemError(cause if self._folder else f"{written} cannot be input into a text", command.span)
        self._depths[source.name] = self._depths[command.span.source.name] + 1
        if self._depths[source.name] > _limits.INPUT_DEPTH:
            raise ProblemError(f"{written} inputs itself, or nests over {_limits.INPUT_DEPTH} deep", command.span)
        tokens = self._tokens_of(source)
        if command.text == r"\subfile":
            tokens = tex_tokens(Span(source, *_body_of(source.text)))
        self._stream.push(tokens)

    def _packages(self, command: Token) -> None:
        for name in joined(self._stream.argument()).split(","):
            if source := self._file([name.strip() + ".sty"], command):
                self._macros.learn(self._tokens_of(source))

    def _file(self, names: list[str], command: Token) -> Source | None:
        if self._folder is None:
            return None
        folders = dict.fromkeys([self._folder, Path(command.span.source.name).parent])
        for path in (folder / name for folder in folders for name in names if "\0" not in name):
            if not Path(os.path.realpath(path)).is_relative_to(os.path.realpath(self._folder)):
                if command.text in _INPUTS:
                    raise ProblemError(f"{names[-1]} is outside the paper's folder, and is not read", command.span)
            elif os.path.isfile(path):
                if self._size + path.stat().st_size > _limits.PAPER_BYTES:
                    cause = f"with {path.name}, the paper passes the limit of {_limits.PAPER_BYTES:,} bytes"
                    raise ProblemError(cause, command.span)
                self._document.files.append(str(path))
                try:
                    return Source(os.path.normpath(path), read_text(path))
                except SymsvdError as error:
                    raise ProblemError(str(error), command.span) from None
        return None


def _body_of(text: str) -> tuple[int, int]:
    found = re.search(r"(?s)\\begin\{document\}(.*?)\\end\{document\}", text)
    return found.span(1) if found else (0, len(text))
