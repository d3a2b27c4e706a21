"""What a user can choose about a document."""

from __future__ import annotations

import json
from collections.abc import Sequence
from enum import StrEnum, auto
from typing import Any, NamedTuple

from symsvd._errors import SymsvdError
from symsvd._printing.to_tree import Notation

# In points. The usual one is that of an article's text.
USUAL_WIDTH, NARROWEST, WIDEST = 345.0, 180, 1000
_HEADING = "Options, format 1: "


class Section(StrEnum):
    PROBLEM = auto()
    MAPS = auto()
    CONDITIONS = auto()
    ELIMINATION = auto()
    DUAL = auto()
    MODEL = auto()
    RESULTS = auto()
    ALGORITHM = auto()
    CHECK = auto()


_OF_THE_BRIEF = (Section.PROBLEM, Section.MAPS, Section.CONDITIONS, Section.DUAL, Section.MODEL)


class Options(NamedTuple):
    """Each field is the argument of `Document.latex` that has its name."""

    notation: Notation = Notation.INDEX
    brief: bool = False
    sections: tuple[Section, ...] | None = None
    width: float | None = None
    prefix: str | None = None

    def has(self, section: Section) -> bool:
        return section in (self.sections or (_OF_THE_BRIEF if self.brief else tuple(Section)))

    @property
    def text_width(self) -> float:
        return self.width or USUAL_WIDTH

    @property
    def remark(self) -> str:
        """The comment by which `regenerate` remembers them; nothing for the usual ones."""
        chosen = {name: value for name, value in self._asdict().items() if value != getattr(Options(), name)}
        return _HEADING + json.dumps(chosen) if chosen else ""


def options_of(
    notation: str = "index",
    brief: bool = False,
    sections: Sequence[str] | None = None,
    width: float | None = None,
    prefix: str | None = None,
) -> Options:
    if notation not in tuple(Notation):
        raise SymsvdError(f'notation is "index" or "matrix", not {notation!r}')
    names = [sections] if isinstance(sections, str) else sections
    for name in (own for own in (names or [""]) if names is not None and own not in tuple(Section)):
        raise SymsvdError(f"there is no section {name!r}: they are {', '.join(Section)}")
    if width is not None and not (isinstance(width, int | float) and NARROWEST <= width <= WIDEST):
        raise SymsvdError(f"the width is a number of points from {NARROWEST} to {WIDEST}, not {width!r}")
    chosen = tuple(own for own in Section if own in names) if names else None
    return Options(Notation(notation), bool(brief), chosen, width and float(width), prefix)


def remembered(document: str) -> dict[str, Any]:
    """The arguments that a document was written with, from its second line."""
    _, heading, rest = "".join(document.splitlines()[1:2]).partition(_HEADING)
    try:
        return dict(options_of(**json.JSONDecoder().raw_decode(rest)[0])._asdict()) if heading else {}
    except (ValueError, TypeError):
        raise SymsvdError("the options on its second line are damaged: delete that line, or derive it again") from None
