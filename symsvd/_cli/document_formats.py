"""The formats that `derive` writes, and the file endings that stand for them."""

from enum import StrEnum, auto


class DocumentFormat(StrEnum):
    """A value of `--format`."""

    TEXT = auto()
    LATEX = auto()
    MARKDOWN = auto()
    HTML = auto()
    PDF = auto()
    JSON = auto()


FORMAT_BY_ENDING = {
    ".txt": DocumentFormat.TEXT,
    ".tex": DocumentFormat.LATEX,
    ".md": DocumentFormat.MARKDOWN,
    ".html": DocumentFormat.HTML,
    ".htm": DocumentFormat.HTML,
    ".pdf": DocumentFormat.PDF,
    ".json": DocumentFormat.JSON,
}
