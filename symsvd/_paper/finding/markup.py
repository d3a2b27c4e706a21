"""The formulas of Markdown, in the spellings of GitHub, Jupyter and MathJax, and of reStructuredText."""

from __future__ import annotations

import re
from collections.abc import Iterator
from dataclasses import replace

from symsvd._errors import Source, Span
from symsvd._paper.finding.latex import DISPLAYS, numbered
from symsvd._paper.finding.macros import Macros, Stream
from symsvd._paper.finding.passages import PARAGRAPH, SPACE, Document, Formula, Token, declarations_in, tex_tokens

_INLINE = r"(?:[^$\n\\]|\\.|\n(?![ \t]*\n))+?"
_MARKDOWN = re.compile(
    rf"""^[ \t>]*(?P<fence>`{{3,}}|~{{3,}})[ \t]*(?:math|\{{math\}})[^\n]*\n(?P<display_fenced>.*?)^[ \t>]*(?P=fence)
    | ^[ \t>]*(?P<code>`{{3,}}|~{{3,}})[^`\n]*\n.*?(?:^[ \t>]*(?P=code)|\Z) | <!--.*?--> | \\\$
    | ^(?P<heading>\#{{1,6}})[ \t]
    | \$`(?P<inline_quoted>[^`]+)`\$ | (?P<ticks>`+)\$(?P<inline_ticked>[^`]+?)\$(?P=ticks)
    | \{{math\}}`(?P<inline_role>[^`]+)` | (?P<span>`+)[^`\n]+(?P=span)
    | \$\$(?P<display_dollars>(?:(?!\$\$|\n\#+[ ]).)+)\$\$
    | \\{{1,2}}\[(?P<display_brackets>(?:(?!\n[ \t]*\n).)+?)\\{{1,2}}\]
    | (?P<display_environment>\\begin\{{(?P<name>(?:{"|".join(DISPLAYS)})\*?)\}}(?:(?!\n\#+[ ]).)*?\\end\{{(?P=name)\}})
    | \\{{1,2}}\((?P<inline_brackets>(?:(?!\n[ \t]*\n).)+?)\\{{1,2}}\)
    | \$(?P<inline_dollars>{_INLINE})\$""",
    re.VERBOSE | re.DOTALL | re.MULTILINE,
)
_RESTRUCTURED = re.compile(
    r"""^(?P<indent>[ \t]*)\.\.[ ]+math[ ]?::(?P<display_directive>[^\n]*(?:\n(?:(?P=indent)[ \t]+[^\n]*|[ \t]*$))*)
    | :math:`(?P<inline_role>[^`]+)` | ``[^`]+``
    | ^(?P<heading>[=\-~^"*+#])(?P=heading){2,}[ \t]*$""",
    re.VERBOSE | re.MULTILINE,
)
# What may stand at the start of a line, among the marks of a quotation.
_MARGIN = re.compile(r"[ \t>*+\-\d.]*")
_LABEL = re.compile(r"(?m)^[ \t]*:(?:label|name):[ \t]*(\S+)")
_OPEN_WORD = re.compile(r"\\(?:mathrm|text)\{[^{}]*$")
# Markdown's own escapes, which are gone before the mathematics is typeset.
_ESCAPED = {r"\_": "_", r"\*": "*", r"\^": "^"}


def markdown_document(source: Source) -> Document:
    return _document(source, _MARKDOWN)


def restructured_document(source: Source) -> Document:
    return _document(source, _RESTRUCTURED)


def _document(source: Source, pattern: re.Pattern[str]) -> Document:
    document, macros = Document(source, declarations=declarations_in(source), files=[source.name]), Macros()
    prose, done, section = "", 0, 0
    for found in pattern.finditer(source.text):
        prose, done = prose + source.text[done : found.start()], found.end()
        if found["heading"]:
            prose, section = prose + "\n\n", section + 1
        kinds = (name for name, text in found.groupdict().items() if text and name.startswith(("display_", "inline_")))
        if not (kind := next(kinds, None)):
            continue
        span = Span(source, *found.span(kind))
        written = _mathematics(span, _depth_of_quotation(found), is_restructured=pattern is _RESTRUCTURED)
        tokens = list(macros.expanded(Stream(list(written))))
        is_displayed = kind.startswith("display_") and not _is_in_a_sentence(found)
        formula = Formula(tuple(tokens), span, is_displayed, prose, section)
        document.formulas.append(replace(formula, tokens=_numbered(tokens, span)) if is_displayed else formula)
        prose = ""
    document.last_prose = prose + source.text[done:]
    return document


def _is_in_a_sentence(found: re.Match[str]) -> bool:
    """Some sites set `$$…$$` inline where words stand on both sides of it."""
    before, after = (
        found.string[max(0, found.start() - 200) : found.start()],
        found.string[found.end() : found.end() + 200],
    )
    before, after = before.rpartition("\n")[2], after.partition("\n")[0]
    return "\n" not in found[0] and all(re.search(r"[^\W\d]{2}", own) for own in (before, after))


def _depth_of_quotation(found: re.Match[str]) -> int:
    margin = _MARGIN.match(found.string, found.string.rfind("\n", 0, found.start()) + 1)
    return margin[0].count(">") if margin else 0


def _mathematics(span: Span, depth: int, is_restructured: bool) -> Iterator[Token]:
    """Without a directive's options and a quotation's marks. Any further `>` is a relation."""
    other = re.compile(rf"(?m)^(?:[ \t]*>){{0,{depth}}}(?:[ \t]*:[a-z-]+:[^\n]*)?")
    hidden = {at for found in other.finditer(span.source.text, span.start, span.end) for at in range(*found.span())}
    tokens = [token for token in tex_tokens(span) if token.span.start not in hidden]
    for token in tokens:
        if token.text == PARAGRAPH:
            # In a directive, an empty line parts two equations.
            yield token._replace(text="\\\\" if is_restructured else SPACE)
        else:
            is_in_a_word = token.text in _ESCAPED and _OPEN_WORD.search(span.source.text, span.start, token.span.start)
            yield token if is_in_a_word else token._replace(text=_ESCAPED.get(token.text, token.text))


def _numbered(tokens: list[Token], span: Span) -> tuple[Token, ...]:
    tokens = numbered(tokens, "", None)
    label = _LABEL.search(span.text)
    return tuple(token._replace(equation=label[1]) for token in tokens) if label else tuple(tokens)
