"""Users' text in LaTeX, as text. Only pdflatex's default fonts are needed."""

from __future__ import annotations

import unicodedata

from symsvd._printing.latex import TexPrinter
from symsvd._syntax.alphabet import GREEK

_AS_MATHEMATICS = {
    **{"\\": r"\backslash", "{": r"\{", "}": r"\}", "$": r"\mathdollar", "~": r"\sim", "<": "<", ">": ">", "|": "|"},
    **{"×": r"\times", "−": "-", "±": r"\pm", "·": r"\cdot", "≠": r"\neq", "≤": r"\leq", "≥": r"\geq", "∈": r"\in"},
    **{"→": r"\to", "∞": r"\infty", "√": r"\surd", "∑": r"\Sigma", "²": "^2", "³": "^3", "ᵀ": r"^\top", "°": r"^\circ"},
    **{sign: TexPrinter().name(name, ()) for sign, name in GREEK.items()},
}
_SPECIAL = {
    **{c: "\\" + c for c in "%&#_"},
    **{c: f"\\ensuremath{{{own}}}" for c, own in _AS_MATHEMATICS.items()},
    **{"^": r"\^{}", '"': "''", "`": r"\`{}", "[": "{[}", "]": "{]}", "–": "--", "—": "---", "…": r"\ldots{}"},
    **{"‘": "`", "’": "'", "“": "``", "”": "''", "ß": r"\ss{}", "ø": r"\o{}", "Ø": r"\O{}", "ł": r"\l{}", "Ł": r"\L{}"},
    **{"æ": r"\ae{}", "Æ": r"\AE{}", "œ": r"\oe{}", "Œ": r"\OE{}", "ı": r"\i{}"},
}
_ACCENTS = dict(
    zip("\u0300\u0301\u0302\u0303\u0304\u0306\u0307\u0308\u030a\u030b\u030c\u0327", "`'^~=u.\"rHvc", strict=True)
)


def escaped(text: str) -> str:
    return "".join(map(_character, unicodedata.normalize("NFC", text).replace("--", "-\0-"))).replace("\0", "{}")


def _character(char: str) -> str:
    if char in _SPECIAL or char.isascii():
        return _SPECIAL.get(char, char)
    base, *marks = list(unicodedata.normalize("NFD", char))
    if base.isascii() and base.isalpha() and len(marks) == 1 and marks[0] in _ACCENTS:
        return f"\\{_ACCENTS[marks[0]]}{{{base}}}"
    return f"{{[}}U+{ord(char):04X}{{]}}"
