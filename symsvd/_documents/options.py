"""What a user can choose about a document, and the comment in which a written document remembers those choices."""

from __future__ import annotations

import json
from collections.abc import Sequence
from enum import StrEnum, auto
from typing import Any, NamedTuple

from symsvd._errors import SymsvdError
from symsvd._printing.to_tree import Notation

# Widths of the text, in points. The usual width is that of LaTeX's article class.
USUAL_WIDTH = 345.0
_NARROWEST = 180
_WIDEST = 1000
_COMMENT_START = "Options, format 1: "


class Section(StrEnum):
    """The sections that a document can have, in their order."""

    PROBLEM = auto()
    MAPS = auto()
    CONDITIONS = auto()
    ELIMINATION = auto()
    DUAL = auto()
    MODEL = auto()
    RESULTS = auto()
    ALGORITHM = auto()
    CHECK = auto()


_BRIEF_SECTIONS = (Section.PROBLEM, Section.MAPS, Section.CONDITIONS, Section.DUAL, Section.MODEL)


class Options(NamedTuple):
    """The choices for one document. Each field is the argument of `Derivation.latex` that has its name."""

    notation: Notation = Notation.INDEX
    brief: bool = False
    sections: tuple[Section, ...] | None = None
    width: float | None = None
    prefix: str | None = None

    def wants(self, section: Section) -> bool:
        """Tell whether the section is to be printed, if the problem has it."""
        if self.sections:
            return section in self.sections
        return section in _BRIEF_SECTIONS or not self.brief

    @property
    def text_width(self) -> float:
        return self.width or USUAL_WIDTH

    @property
    def comment(self) -> str:
        """Write the line from which `regenerate` learns the options. It is empty if all are the defaults."""
        defaults = Options()._asdict()
        chosen = {name: value for name, value in self._asdict().items() if value != defaults[name]}
        return _COMMENT_START + json.dumps(chosen) if chosen else ""


def checked_options(
    notation: str = "index",
    brief: bool = False,
    sections: Sequence[str] | None = None,
    width: float | None = None,
    prefix: str | None = None,
) -> Options:
    """Check a user's arguments, and turn them into options."""
    if notation not in tuple(Notation):
        raise SymsvdError(f'notation is "index" or "matrix", not {notation!r}')
    return Options(Notation(notation), bool(brief), _checked_sections(sections), _checked_width(width), prefix)


def _checked_sections(sections: Sequence[str] | None) -> tuple[Section, ...] | None:
    """Look up one name or several, and put the sections in the document's order."""
    if sections is None:
        return None
    names = [sections] if isinstance(sections, str) else sections
    # An empty list is refused as an empty name is.
    for name in names or [""]:
        if name not in tuple(Section):
            raise SymsvdError(f"there is no section {name!r}: they are {', '.join(Section)}")
    return tuple(section for section in Section if section in names)


def _checked_width(width: float | None) -> float | None:
    if width is None:
        return None
    if not (isinstance(width, int | float) and _NARROWEST <= width <= _WIDEST):
        raise SymsvdError(f"the width is a number of points from {_NARROWEST} to {_WIDEST}, not {width!r}")
    return float(width)


def remembered_options(document: str) -> dict[str, Any]:
    """Read the arguments that a document was written with from the comment on its second line, if it has one."""
    lines = document.splitlines()
    if len(lines) < 2 or _COMMENT_START not in lines[1]:
        return {}
    _, _, encoded = lines[1].partition(_COMMENT_START)
    try:
        # In Markdown, the end of the comment follows the JSON.
        arguments, _ = json.JSONDecoder().raw_decode(encoded)
        return checked_options(**arguments)._asdict()
    except (ValueError, TypeError):
        raise SymsvdError("the options on its second line are damaged: delete that line, or derive it again") from None
