"""The public documents, which can be written as text, LaTeX, Markdown, HTML or PDF.

To keep start-up short, the writer of each format is imported by the method that uses it.
"""

from __future__ import annotations

import copy
import hashlib
from abc import ABC, abstractmethod
from collections.abc import Sequence
from pathlib import Path
from typing import Any, TypedDict, Unpack

from symsvd._documents import document as doc
from symsvd._documents.options import Options, checked_options
from symsvd._errors import SymsvdError
from symsvd._printing.latex import TexPrinter
from symsvd._record import Record

_PREFIX_HASH_DIGITS = 6


class _Layout(TypedDict, total=False):
    """The keywords that the method of every format takes."""

    brief: bool
    sections: Sequence[str] | None
    width: float | None


class Document(ABC):
    """A document that can be written in any format.

    `notation` is "index" or "matrix". `brief` gives a short appendix, `sections` names the parts that are wanted,
    and `width` is that of the text, in points.
    """

    def __init__(self, record: Record) -> None:
        self._record = record

    @abstractmethod
    def _compose(self, options: Options, with_digits: bool = False) -> doc.Document:
        """Make the paragraphs and equations. `with_digits` adds the errors that the numeric check measured."""

    def text(self, notation: str = "index", **layout: Unpack[_Layout]) -> str:
        """Write the document as plain text."""
        from symsvd._documents.text import write_text

        return write_text(self._compose(checked_options(notation, **layout), with_digits=True))

    def latex(
        self, notation: str = "index", fragment: bool = False, prefix: str | None = None, **layout: Unpack[_Layout]
    ) -> str:
        """Write a LaTeX document, or a fragment to `\\input`. Labels start with `prefix`, or else the file's name."""
        from symsvd._documents.latex import label_prefix, write_latex

        options = checked_options(notation, prefix=label_prefix(prefix or "") or None, **layout)
        return write_latex(self._compose(options), self._printer(), prefix or self._default_prefix(), fragment, options)

    def markdown(self, notation: str = "index", **layout: Unpack[_Layout]) -> str:
        """Write the document as Markdown."""
        from symsvd._documents.markdown import write_markdown

        options = checked_options(notation, **layout)
        return write_markdown(self._compose(options), self._printer(), options)

    def html(self, notation: str = "index", fragment: bool = False, **layout: Unpack[_Layout]) -> str:
        """Write an HTML page, or a fragment to put in one."""
        from symsvd._documents.html import write_html

        options = checked_options(notation, **layout)
        return write_html(self._compose(options), self._printer(), self._default_prefix(), fragment, options)

    def pdf(self, notation: str = "index", **layout: Unpack[_Layout]) -> bytes:
        """Compile the LaTeX document. This needs pdflatex."""
        from symsvd._documents.pdf import compile_pdf

        return compile_pdf(self.latex(notation, **layout))

    def __str__(self) -> str:
        return self.text()

    def _repr_html_(self) -> str:
        return self.html(fragment=True)

    def _printer(self) -> TexPrinter:
        return TexPrinter(self._record.scope)

    def _default_prefix(self) -> str:
        """Choose what labels start with: the file's name, or a hash where there is no file or its name is not ASCII."""
        source = self._record.problem.source
        # A problem that came from no file has a name such as <text>.
        stem = "" if source.name.startswith("<") else Path(source.name).stem
        if stem and stem.isascii():
            return stem
        digest = hashlib.sha256((stem or source.text).encode()).hexdigest()
        return f"problem-{digest[:_PREFIX_HASH_DIGITS]}"


class FixedDocument(Document):
    """A derivation at given sizes or values. It is composed once, and always written whole."""

    def __init__(self, document: doc.Document, record: Record) -> None:
        super().__init__(record)
        self._document = document

    def _compose(self, options: Options, with_digits: bool = False) -> doc.Document:
        """Return the document as it was composed. Refuse the options that would shorten it."""
        if options.brief or options.sections:
            raise SymsvdError("a derivation at given sizes or values has no brief form and no sections")
        return self._document


class SizedDerivation(FixedDocument):
    """A derivation at fixed sizes, with a symbol for each entry."""

    def __init__(self, document: doc.Document, record: Record, summary: dict[str, Any]) -> None:
        super().__init__(document, record)
        self._summary = summary

    def json(self) -> dict[str, Any]:
        """Return what `symsvd derive --sizes … --format json` prints."""
        return copy.deepcopy(self._summary)
