"""Converts LaTeX to MathML Core, which is the part of MathML that every browser has."""

from __future__ import annotations

import re
import unicodedata
from xml.etree import ElementTree

from latex2mathml.converter import convert

_CORE_ATTRIBUTES = {"display", "stretchy", "fence", "form", "separator", "accent", "movablelimits", "lspace", "rspace"}
_CORE_ATTRIBUTES |= {"width", "displaystyle", "scriptlevel", "minsize", "maxsize"}
# Core has no attribute for a font, but Unicode has separate letters in each. These are its names for the fonts.
_FONTS = {"bold": "BOLD", "bold-italic": "BOLD ITALIC", "double-struck": "DOUBLE-STRUCK", "sans-serif": "SANS-SERIF"}


def mathml(latex: str) -> str:
    """Convert one formula to a `math` element."""
    converted = convert(_simplified(latex))
    root = ElementTree.fromstring(re.sub(' xmlns="[^"]*"', "", converted))
    for element in root.iter():
        _restrict_to_core(element)
    return ElementTree.tostring(root, encoding="unicode", short_empty_elements=False)


def _simplified(latex: str) -> str:
    """Remove what the converter does not know: fixed sizes of brackets, gaps between rows, and sided norm bars."""
    without_spacing = re.sub(r"\\[bB]ig[lr]|\[\dpt\]", "", latex)
    return without_spacing.replace(r"\lVert", r"\|").replace(r"\rVert", r"\|")


def _restrict_to_core(element: ElementTree.Element) -> None:
    """Move the element's font into its characters, and drop the attributes that Core lacks."""
    font = element.get("mathvariant", "")
    if font in _FONTS and element.text:
        element.text = "".join(_in_font(character, _FONTS[font]) for character in element.text)
    element.attrib = {name: value for name, value in element.attrib.items() if name in _CORE_ATTRIBUTES}
    # This is the one use of the attribute that Core keeps: an upright identifier.
    if font == "normal" and element.tag == "mi":
        element.set("mathvariant", font)


def _in_font(character: str, font: str) -> str:
    """Find Unicode's character for a letter in a font, if it has one. A digit is bold in every font."""
    name = re.sub("^(LATIN|GREEK) | LETTER", "", unicodedata.name(character, ""))
    if character.isdigit():
        font = "BOLD"
    try:
        return unicodedata.lookup(f"MATHEMATICAL {font} {name}")
    except KeyError:
        return character
