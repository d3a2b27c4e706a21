"""Escapes a user's text, so that LaTeX prints it as it is. Only pdflatex's default fonts are needed."""

from __future__ import annotations

import unicodedata

from symsvd._printing.latex import TexPrinter
from symsvd._syntax.alphabet import GREEK

# Characters that the default fonts have only in mathematics.
_AS_MATHEMATICS = {
    **{"\\": r"\backslash", "{": r"\{", "}": r"\}", "$": r"\mathdollar", "~": r"\sim", "<": "<", ">": ">", "|": "|"},
    **{"×": r"\times", "−": "-", "±": r"\pm", "·": r"\cdot", "≠": r"\neq", "≤": r"\leq", "≥": r"\geq", "∈": r"\in"},
    **{"→": r"\to", "∞": r"\infty", "√": r"\surd", "∑": r"\Sigma", "²": "^2", "³": "^3", "ᵀ": r"^\top", "°": r"^\circ"},
    **{character: TexPrinter().name(name, ()) for character, name in GREEK.items()},
}
_ESCAPES = {
    **{character: "\\" + character for character in "%&#_"},
    **{character: rf"\ensuremath{{{latex}}}" for character, latex in _AS_MATHEMATICS.items()},
    **{"^": r"\^{}", '"': "''", "`": r"\`{}", "[": "{[}", "]": "{]}", "–": "--", "—": "---", "…": r"\ldots{}"},
    **{"‘": "`", "’": "'", "“": "``", "”": "''", "ß": r"\ss{}", "ø": r"\o{}", "Ø": r"\O{}", "ł": r"\l{}", "Ł": r"\L{}"},
    **{"æ": r"\ae{}", "Æ": r"\AE{}", "œ": r"\oe{}", "Œ": r"\OE{}", "ı": r"\i{}"},
}
_ACCENT_COMMANDS = {
    "\N{COMBINING GRAVE ACCENT}": r"\`",
    "\N{COMBINING ACUTE ACCENT}": r"\'",
    "\N{COMBINING CIRCUMFLEX ACCENT}": r"\^",
    "\N{COMBINING TILDE}": r"\~",
    "\N{COMBINING MACRON}": r"\=",
    "\N{COMBINING BREVE}": r"\u",
    "\N{COMBINING DOT ABOVE}": r"\.",
    "\N{COMBINING DIAERESIS}": r"\"",
    "\N{COMBINING RING ABOVE}": r"\r",
    "\N{COMBINING DOUBLE ACUTE ACCENT}": r"\H",
    "\N{COMBINING CARON}": r"\v",
    "\N{COMBINING CEDILLA}": r"\c",
}
# It holds the place of an empty group, whose braces would otherwise be escaped.
_EMPTY_GROUP = "\0"


def escaped(text: str) -> str:
    """Escape plain text for LaTeX. A character that the fonts lack is shown by its code point, as in [U+6F22]."""
    composed = unicodedata.normalize("NFC", text)
    # TeX would join two hyphens into a dash.
    separated = composed.replace("--", f"-{_EMPTY_GROUP}-")
    return "".join(map(_escaped_character, separated)).replace(_EMPTY_GROUP, "{}")


def _escaped_character(character: str) -> str:
    if character in _ESCAPES:
        return _ESCAPES[character]
    if character.isascii():
        return character
    base, *accents = list(unicodedata.normalize("NFD", character))
    if base.isascii() and base.isalpha() and len(accents) == 1 and accents[0] in _ACCENT_COMMANDS:
        return f"{_ACCENT_COMMANDS[accents[0]]}{{{base}}}"
    return f"{{[}}U+{ord(character):04X}{{]}}"
