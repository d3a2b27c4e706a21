"""LaTeX as MathML Core, which is the part of MathML that every browser has."""

from __future__ import annotations

import re
import unicodedata
from xml.etree import ElementTree

from latex2mathml.converter import convert

_ATTRIBUTES = {"display", "stretchy", "fence", "form", "separator", "accent", "movablelimits", "lspace", "rspace"}
_ATTRIBUTES |= {"width", "displaystyle", "scriptlevel", "minsize", "maxsize"}
# Core has no attribute for a font, so a styled letter is a character of its own.
_STYLES = {"bold": "BOLD", "bold-italic": "BOLD ITALIC", "double-struck": "DOUBLE-STRUCK", "sans-serif": "SANS-SERIF"}


def mathml(latex: str) -> str:
    """The converter knows no fixed bracket sizes or row gaps."""
    plain = re.sub(r"\\[bB]ig[lr]|\[\dpt\]", "", latex).replace(r"\lVert", r"\|").replace(r"\rVert", r"\|")
    root = ElementTree.fromstring(re.sub(' xmlns="[^"]*"', "", convert(plain)))
    for element in root.iter():
        variant = element.get("mathvariant", "")
        if variant in _STYLES and element.text:
            element.text = "".join(_styled(char, _STYLES[variant]) for char in element.text)
        element.attrib = {name: value for name, value in element.attrib.items() if name in _ATTRIBUTES}
        if variant == "normal" and element.tag == "mi":
            element.set("mathvariant", variant)
    return ElementTree.tostring(root, encoding="unicode", short_empty_elements=False)


def _styled(char: str, style: str) -> str:
    name = re.sub("^(LATIN|GREEK) | LETTER", "", unicodedata.name(char, ""))
    try:
        return unicodedata.lookup(f"MATHEMATICAL {'BOLD' if char.isdigit() else style} {name}")
    except KeyError:
        return char
