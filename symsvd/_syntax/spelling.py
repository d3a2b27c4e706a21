"""Notes how an author typeset their names, so that derived formulas can be typeset in the same way.

A spelling covers fonts, the variants of Greek letters and of accents, and whether sums show their limits. None of it
changes a meaning, so it is found by patterns in the text and not by the grammar. Only commands from the tables here and
in `alphabet.py` are ever printed.
"""

from __future__ import annotations

import re
import unicodedata
from collections import Counter
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass, field
from typing import NamedTuple, TypeVar

from symsvd._syntax import alphabet

# For each font, the command for it that needs no package but amsmath and amssymb.
_FONTS = {
    **dict.fromkeys((r"\mathbf", r"\textbf", r"\bf"), r"\mathbf"),
    **dict.fromkeys((r"\boldsymbol", r"\bm", r"\pmb"), r"\boldsymbol"),
    **dict.fromkeys((r"\mathcal", r"\mathscr", r"\cal"), r"\mathcal"),
    r"\vec": r"\vec",
    r"\mathsf": r"\mathsf",
}
_VECTOR_FONTS = (r"\mathbf", r"\boldsymbol", r"\vec")
_GREEK_WITH_VARIANTS = ("phi", "epsilon", "theta", "rho", "pi", "sigma")
# The commands among which an author chooses, each with the name of its Greek letter or accent.
_NAMES_BY_COMMAND = {
    **{"\\" + name: name for name in _GREEK_WITH_VARIANTS},
    **{"\\var" + name: name for name in _GREEK_WITH_VARIANTS},
    **alphabet.ACCENTS,
}
_COMMANDS_BY_CHARACTER = {
    "φ": r"\varphi",
    "ϕ": r"\phi",
    "ε": r"\varepsilon",
    "ϵ": r"\epsilon",
    "ϑ": r"\vartheta",
    "ϱ": r"\varrho",
}

_COMMAND = re.compile(r"\\[A-Za-z]+")
_FONT_OR_ACCENT = "|".join(re.escape(command) + "(?![A-Za-z])" for command in (*_FONTS, *alphabet.ACCENTS))
# A letter in its fonts and accents, the rest of its word, a superscript that is passed over, and its subscript.
_TYPESET_LETTER = re.compile(
    rf"""(?P<wrappers>(?:(?:{_FONT_OR_ACCENT})[\s{{]*)*) (?P<letter>\\[A-Za-z]+|[^\W\d_])(?P<rest>[A-Za-z]*) [\s}}]*
    (?:\^(?:\{{[^{{}}]*\}}|\\[A-Za-z]+|.))? (?P<subscript>_(?:\{{[^{{}}]*\}}|\w*))?""",
    re.VERBOSE,
)
# A sum's sign, with indices in braces and perhaps the = of a lower limit, or with one index and no braces.
_SUM_SIGN = re.compile(
    r"""(?:sum|∑|Σ) \s* (?:\\limits\s*)? _ \s*
    (?: \{ \s* (?P<indices>[a-z](?:\s*,\s*[a-z])*) \s* (?P<limit>=)? | (?P<index>[a-z]) )""",
    re.VERBOSE,
)

_Key = TypeVar("_Key")


class Use(NamedTuple):
    """A name with or without a subscript. The two are kept apart, since a bold vector often has plain entries."""

    stem: str
    has_subscript: bool


@dataclass(frozen=True)
class Spelling:
    """An author's choices in typesetting. The default is that of an author who typed no LaTeX."""

    # The font of each use that the author typed. It is "" for a plain letter.
    fonts: Mapping[Use, str] = field(default_factory=dict)
    # The command for a Greek letter or an accent, by its name.
    commands: Mapping[str, str] = field(default_factory=dict)
    # The indices whose sums have both limits.
    limits: frozenset[str] = frozenset()

    def font(self, stem: str, has_subscript: bool, is_scalar: bool | None) -> str:
        """Return the command of a name's font, or "" for none. `is_scalar` is None where that is not known.

        A use that the author has not typed follows the other use of the stem, or else the author's habit.
        """
        typed_font = self.fonts.get(Use(stem, has_subscript))
        if typed_font is not None:
            return typed_font
        font_of_other_use = self.fonts.get(Use(stem, not has_subscript), "")
        would_look_like_vector = is_scalar and font_of_other_use in _VECTOR_FONTS
        if font_of_other_use and not would_look_like_vector:
            return font_of_other_use
        return self._habitual_font(stem) if is_scalar is False else ""

    def _habitual_font(self, stem: str) -> str:
        """Return the commonest font of the author's vectors or, for a capital, of their matrices."""
        fonts_in_same_case = (font for use, font in self.fonts.items() if use.stem.islower() == stem.islower())
        counts = Counter(font for font in fonts_in_same_case if font in _VECTOR_FONTS)
        commonest = max(counts, key=counts.__getitem__, default="")
        # Small Greek letters have no upright bold.
        is_small_greek = len(stem) > 1 and stem.islower()
        return r"\boldsymbol" if commonest == r"\mathbf" and is_small_greek else commonest

    def sample(self) -> str:
        """Write a line of LaTeX that has this spelling, for the `notation` statement of a problem file."""
        stems_with_font = {use.stem for use, font in self.fonts.items() if font}
        # A plain name is listed only where it would otherwise get a font.
        uses = [use for use in self.fonts if use.stem in stems_with_font or self.font(*use, is_scalar=False)]
        names = [self._typeset(use) for use in uses]
        commands = [command + "{}" if command in alphabet.ACCENTS else command for command in self.commands.values()]
        sums = [f"\\sum_{{{index}=1}}" for index in sorted(self.limits)]
        return ", ".join([*names, *commands, *sums])

    def _typeset(self, use: Use) -> str:
        usual_letter = "\\" + use.stem if len(use.stem) > 1 else use.stem
        letter = self.commands.get(use.stem, usual_letter)
        if font := self.fonts[use]:
            letter = f"{font}{{{letter}}}"
        return letter + "_i" if use.has_subscript else letter


def spelling_of(formulas: Iterable[str]) -> Spelling:
    """Find the commonest choices in the formulas. A formula with no LaTeX in it says nothing of fonts."""
    fonts = Counter[tuple[Use, str]]()
    commands = Counter[tuple[str, str]]()
    sums_with_limits = Counter[str]()
    sums_without_limits = Counter[str]()
    for formula in formulas:
        latex = formula if formula.isascii() else "".join(map(_as_latex, formula))
        for sum_sign in _SUM_SIGN.finditer(latex):
            sums = sums_with_limits if sum_sign["limit"] else sums_without_limits
            sums.update(re.findall("[a-z]", sum_sign["indices"] or sum_sign["index"]))
        typed_commands = _COMMAND.findall(latex)
        commands.update(
            (_NAMES_BY_COMMAND[command], command) for command in typed_commands if command in _NAMES_BY_COMMAND
        )
        if typed_commands:
            fonts.update(_fonts_in(latex))
    limits = frozenset(index for index, count in sums_with_limits.items() if count >= sums_without_limits[index])
    return Spelling(_commonest_by_key(fonts), _commonest_by_key(commands), limits)


def _commonest_by_key(counts: Counter[tuple[_Key, str]]) -> dict[_Key, str]:
    """Find the commonest choice for each key, given the count of each pair (key, choice)."""
    commonest: dict[_Key, str] = {}
    for (key, choice), _ in counts.most_common():
        commonest.setdefault(key, choice)
    return commonest


def _fonts_in(latex: str) -> Iterator[tuple[Use, str]]:
    """Yield each name of one Latin or Greek letter, with its outermost font."""
    for typeset in _TYPESET_LETTER.finditer(latex):
        letter = typeset["letter"]
        stem = alphabet.WORDS.get(letter, letter)
        is_latin = letter.isascii() and letter.isalpha()
        if (is_latin or stem in alphabet.GREEK.values()) and not typeset["rest"]:
            wrappers = re.findall(r"\\[a-z]+", typeset["wrappers"])
            font = next((_FONTS[command] for command in wrappers if command in _FONTS), "")
            yield Use(stem, has_subscript=bool(typeset["subscript"])), font


def _as_latex(character: str) -> str:
    """Write a bold letter, or a variant of a Greek letter, in LaTeX. Leave any other character as it is."""
    unicode_name = unicodedata.name(character, "") if character.isalpha() else ""
    if "MATHEMATICAL BOLD" in unicode_name:
        ordinary = unicodedata.normalize("NFKC", character)
        font = r"\mathbf" if ordinary.isascii() and "ITALIC" not in unicode_name else r"\boldsymbol"
        return f"{font}{{{_as_latex(ordinary)}}}"
    if character in _COMMANDS_BY_CHARACTER:
        return _COMMANDS_BY_CHARACTER[character] + " "
    return character
