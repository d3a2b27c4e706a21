"""Tokens to a flat row of symbols. Fonts and spacing go; scripts and brackets are still signs."""

from __future__ import annotations

import re
import unicodedata
from dataclasses import dataclass, replace
from enum import Enum, auto

from symsvd import _limits
from symsvd._paper.finding.macros import Stream
from symsvd._paper.finding.passages import PARAGRAPH, SPACE, Token, joined
from symsvd._paper.notation.nodes import (
    COLUMN,
    GAP,
    IMPLIES,
    LINE_END,
    NABLA,
    PARTIAL,
    WIDE_GAP,
    Aim,
    Name,
    Node,
    Number,
    Ones,
    Sign,
    Sum,
    Unknown,
    Word,
    is_sign,
)
from symsvd._paper.unreadable import Unreadable
from symsvd._syntax import alphabet

SUBJECT_TO, REALS, NOT_NEGATIVE, SIGN_FUNCTION = "subject to", "ℝ", "ℝ+", "sign"
FUNCTIONS = {
    **{name: name for name in ("tr", "diag", "exp", "sin", "cos", "tanh", "vec", "logdet", "relu", "elu", "inv")},
    **{name: name for name in ("row", "col", "ones", "eye", "zeros", "concat", "normalize", "pinv", "kron", "sqrt")},
    **{"trace": "tr", "Tr": "tr", "Trace": "tr", "Diag": "diag", "ReLU": "relu", "abs": "abs", "norm": "norm"},
    **dict.fromkeys(("sign", "sgn", "Sign"), SIGN_FUNCTION),
}
_SIGNS = alphabet.SIGNS | {
    **{r"\{": "{", r"\lbrace": "{", r"\}": "}", r"\rbrace": "}", r"\mid": "|", r"\parallel": "||"},
    **dict.fromkeys((r"\lvert", r"\rvert"), "|"),
    **dict.fromkeys((r"\lVert", r"\rVert"), "||"),
    **dict.fromkeys((r"\equiv", r"\doteq", r"\coloneq", r"\eqqcolon", r"\defeq"), "="),
    **dict.fromkeys((r"\Rightarrow", r"\Longrightarrow", r"\implies", r"\rightarrow", r"\longrightarrow"), IMPLIES),
    **dict.fromkeys((r"\to", r"\iff", r"\Leftrightarrow", r"\Longleftrightarrow", r"\therefore", *"⇒⟹→⇔"), IMPLIES),
    **dict.fromkeys((r"\vdots", r"\hdots", r"\dotsb", r"\dotso", r"\ddots"), ".."),
    **dict.fromkeys((r"\quad", r"\qquad", r"\enspace", r"\hfill"), WIDE_GAP),
    **dict.fromkeys((r"\;", r"\:", "\\ ", "\\\n", "~", r"\space", r"\thickspace"), GAP),
    **{"&": COLUMN, "\\\\": LINE_END, r"\newline": LINE_END, r"\cr": LINE_END, r"\&": ",", "，": ",", "。": "."},
    **{r"\partial": PARTIAL, "∂": PARTIAL, r"\nabla": NABLA, "∇": NABLA, r"\pm": "±", "±": "±", r"\over": "over"},
    **dict.fromkeys((r"\leftrightarrow", r"\longleftrightarrow"), IMPLIES),
    **{r"\preceq": "<=", r"\succeq": ">="},
    **{r"\leqq": "<=", r"\geqq": ">=", r"\lang": "⟨", r"\rang": "⟩", r"\bullet": "·", r"\prime": "'"},
    **dict.fromkeys((r"\top", r"\intercal", "⊤"), "⊤"),
}
_SKIPPED = {*alphabet.IGNORED, *alphabet.INVISIBLE, SPACE, PARAGRAPH, r"\middle", r"\qedhere", r"\scriptstyle", r"\/"}
_SKIPPED |= {r"\small", r"\large", r"\Large", r"\normalsize", r"\footnotesize", r"\upshape", r"\it", r"\cal", r"\sf"}
_SKIPPED |= {r"\thinspace", r"\relax", r"\xspace", r"\displaybreak", r"\protect", r"\bigm", r"\Bigm", r"\mathop"}
_BOLD = (*alphabet.BOLD_FONTS, r"\overrightarrow", r"\underline", r"\bold", r"\symbf", r"\mathbold", r"\Bbb")
_CALLIGRAPHIC = (r"\mathcal", r"\mathscr")
_PLAIN = (*_CALLIGRAPHIC, r"\mathfrak", r"\mathrel", r"\mathbin", r"\mathord", r"\mathnormal")
_UPRIGHT = (r"\mathrm", r"\operatorname", r"\mathit", r"\mathsf", r"\mathtt", r"\operatornamewithlimits")
_TEXT = (r"\text", r"\mbox", r"\textrm", r"\textit", r"\hbox", r"\textnormal", r"\textsf", r"\emph", r"\textup")
_AIM = re.compile(r"(?i)(?:arg ?)?(min|max)(?:imi[sz]e)?[.:]?")
_SUBJECT_TO = re.compile(
    r"(?i)s\. ?t\b\.?|subj(?:ect(?:ed)?|\.)? ?to|such ?that|constrained to|s\.c\.|sous contraintes?|sujeto a"
)
# In mathematics, letters are single symbols unless they spell one of these.
_SPELLED = re.compile(
    r"(?:arg)?(?:min|max)(?:imi[sz]e)?|subjectto|(?:diag|sign|sgn|exp|tanh|trace)$|[Tt]r$|where$|otherwise$|and$|for$|if$"
)
_PROSE = ("and", "for", "all", "if", "where", "with", "or", "otherwise", "when", "then", "is", "st")


class Font(Enum):
    PLAIN = auto()
    BOLD = auto()
    UPRIGHT = auto()
    CALLIGRAPHIC = auto()


@dataclass(frozen=True)
class Command(Node):
    """A script, a fraction, a root or an environment, with its arguments as flat rows."""

    name: str
    arguments: tuple[list[Node], ...]


def symbols(tokens: list[Token], font: Font = Font.PLAIN, depth: int = 0) -> list[Node]:
    if depth > _limits.NESTING:
        raise Unreadable(f"it nests over {_limits.NESTING} deep")
    return _Reader(tokens, font, depth).row()


class _Reader:
    def __init__(self, tokens: list[Token], font: Font, depth: int) -> None:
        self._stream, self._font, self._depth, self._row = Stream(tokens), font, depth, list[Node]()

    def row(self) -> list[Node]:
        while self._stream:
            token = self._stream.take()
            nodes = self._as_a_line(self._read(token))
            self._row += (replace(node, at=token) if not node.at.text else node for node in nodes)
        if over := [at for at, node in enumerate(self._row) if is_sign(node, "over")]:
            return [Command("fraction", (self._row[: over[0]], self._row[over[0] + 1 :]), at=self._row[0].at)]
        return self._row

    def _as_a_line(self, nodes: list[Node]) -> list[Node]:
        """After a name, `_{:,j}` takes its column and `_{i,:}` its row."""
        match self._row[-1:], nodes:
            case [Name()], [Command("_", ([Sign(":"), Sign(","), Name() as index],))]:
                return [Name("col"), Sign("("), self._row.pop(), Sign(","), index, Sign(")")]
            case [Name()], [Command("_", ([Name() as index, Sign(","), Sign(":")],))]:
                line = [Name("row"), Sign("("), self._row.pop(), Sign(","), index, Sign(")")]
                is_a_column = self._stream.peek() == "^"
                if not is_a_column:
                    return [*line, Command("^", ([Sign("⊤")],))]
                self._stream.take()
                above = self._argument()
                return line if above in ([Sign("⊤")], [Name("T")]) else [Unknown("a row has a power")]
        return nodes

    def _argument(self, font: Font | None = None) -> list[Node]:
        """A command takes its own arguments with it, as in `x_\\mathrm{a}`."""
        tokens = self._stream.argument()
        if joined(tokens) in (*_BOLD, *_PLAIN, *_UPRIGHT, *_TEXT, *alphabet.ACCENTS):
            inside = self._stream.argument()
            tokens += [tokens[0]._replace(text="{"), *inside, tokens[0]._replace(text="}")]
        return symbols(tokens, font or self._font, self._depth + 1)

    def _read(self, token: Token) -> list[Node]:
        text, stream = token.text, self._stream
        if text == "{":
            return symbols(stream.until("}"), self._font, self._depth + 1)
        if text in ("^", "_"):
            return [Command(text, (self._argument(Font.PLAIN if self._font is Font.BOLD else None),))]
        if text.isascii() and text.isalpha():
            return self._letters(token)
        if text.isascii() and text.isdigit():
            return [self._number(text)]
        if text in (r"\left", r"\right"):
            return self._delimiter(text)
        if text in (r"\bf", r"\rm", r"\boldmath"):
            self._font = Font.UPRIGHT if text == r"\rm" else Font.BOLD
            return []
        if text in _SKIPPED or text in ("}", "$"):
            return []
        if text in (r"\label", r"\cline"):
            stream.argument()
            return []
        if text == "\\\\":
            stream.accept("*")
            if stream.peek() == "[":
                self._skip_length()
        if text == "." and stream.peek() == ".":
            while stream.peek() == ".":
                stream.take()
            return [Sign("..")]
        if text in (":", "<", ">", "!") and stream.peek() == "=":
            return [Sign(alphabet.SIGNS[text + stream.take().text])]
        if text == "=" and stream.peek() == ":":
            stream.take()
        return self._command(token)

    def _skip_length(self) -> None:
        opening, inside = self._stream.take(), self._stream.until("]")
        if not re.fullmatch(r"\s*-?[0-9.]+\s*[a-z]{2}\s*", joined(inside)):
            self._stream.push([opening, *inside, opening._replace(text="]")])

    def _command(self, token: Token) -> list[Node]:
        text = token.text
        if text in (r"\frac", r"\tfrac", r"\dfrac"):
            return [Command("fraction", (self._argument(), self._argument()))]
        if text == r"\sqrt":
            return [Unknown("a higher root")] if self._stream.option() else [Command("root", (self._argument(),))]
        if text == r"\underset":
            below = self._argument()
            return [*self._argument(), Command("_", (below,))]
        if text == r"\substack":
            return [Sign(",") if is_sign(node, LINE_END) else node for node in self._argument()]
        if text in (r"\underbrace", r"\overbrace"):
            inside = self._argument()
            if self._stream.accept("_") or self._stream.accept("^"):
                self._argument()
            return inside
        if text == r"\begin":
            return [self._environment()]
        if text in (r"\sum", "∑"):
            return [Sum()]
        if text in alphabet.ACCENTS:
            return _accented(self._argument(), alphabet.ACCENTS[text])
        if text == r"\underline":
            # Under a small letter it marks a vector, and under J a lower bound.
            inside = self._argument(Font.BOLD)
            return _accented(inside, "low") if inside[:1] == [Name("J")] else inside
        if text in (*_TEXT, r"\textbf"):
            tokens = self._stream.argument()
            is_symbol = text == r"\textbf" and len(joined(tokens).strip()) == 1
            return symbols(tokens, Font.BOLD, self._depth + 1) if is_symbol else self._text(tokens)
        if text in (*_BOLD, *_PLAIN, *_UPRIGHT):
            self._stream.accept("*")
            fonts = (Font.BOLD, _BOLD), (Font.UPRIGHT, _UPRIGHT), (Font.CALLIGRAPHIC, _CALLIGRAPHIC)
            inside = self._argument(next((font for font, commands in fonts if text in commands), None))
            is_reals = text in (r"\mathbb", r"\Bbb", r"\mathds") and inside[:1] == [Name("R")]
            return [Name(REALS), *inside[1:]] if is_reals else inside
        return self._symbol(token)

    def _symbol(self, token: Token) -> list[Node]:
        text = token.text
        if text in _SIGNS:
            return [Sign(_SIGNS[text])]
        if text in (r"\Re", "ℝ"):
            return [Name(REALS)]
        if text in alphabet.BOLD_ONES:
            return [Ones()]
        word = alphabet.WORDS.get(text, text[1:])
        if aim := _aim(word):
            return [aim]
        if word == "arg":
            return []
        if text in alphabet.WORDS or (text[0] == "\\" and word in FUNCTIONS):
            return [Name(FUNCTIONS.get(word, word), is_bold=self._font is Font.BOLD)]
        if (plain := unicodedata.normalize("NFKC", text)) != text:
            kind = unicodedata.decomposition(text[0]).partition(" ")[0]
            script = {"<sub>": "_{", "<super>": "^{"}.get(kind)
            self._stream.push([token._replace(text=own) for own in (script + plain + "}" if script else plain)])
            return []
        return [Word(text) if text.isalpha() else Unknown(f"{text} is not understood")]

    def _delimiter(self, side: str) -> list[Node]:
        """A brace whose partner does not show only holds rows together."""
        if self._stream.accept("."):
            opened = [at for at, node in enumerate(self._row) if is_sign(node, "{")]
            if side == r"\right" and len(opened) > sum(is_sign(node, "}") for node in self._row):
                del self._row[opened[-1]]
            return []
        return [Sign("⟨")] if self._stream.accept("<") else [Sign("⟩")] if self._stream.accept(">") else []

    def _number(self, text: str) -> Node:
        stream = self._stream
        while stream.peek().isdigit() or (stream.peek() == "." and "." not in text):
            token = stream.take()
            if token.text == "." and not stream.peek().isdigit():
                stream.push([token])
                break
            text += token.text
        return Ones() if text == "1" and self._font is Font.BOLD else Number(text)

    def _letters(self, first: Token) -> list[Node]:
        tokens, is_upright = [first], self._font is Font.UPRIGHT
        while re.fullmatch(r"[A-Za-z]|\\_" if is_upright else "[A-Za-z]", self._stream.peek()):
            tokens.append(self._stream.take())
        word = joined(tokens).replace("\\", "")
        if self._is_subject_to(word):
            return [Word(SUBJECT_TO)]
        if is_upright or _SPELLED.fullmatch(word):
            return _named(word)
        is_bold, is_calligraphic = self._font is Font.BOLD, self._font is Font.CALLIGRAPHIC
        return [Name(own.text, is_bold=is_bold, is_calligraphic=is_calligraphic, at=own) for own in tokens]

    def _is_subject_to(self, word: str) -> bool:
        if word not in ("s", "subject", "such", "subjectto"):
            return False
        ahead = [self._stream.take() for _ in range(8) if self._stream]
        spelled = [SPACE if _SIGNS.get(own.text) == GAP or own.text == r"\," else own.text for own in ahead]
        for count in reversed(range(len(ahead) + 1)):
            if _SUBJECT_TO.fullmatch(re.sub(" +", " ", word + "".join(spelled[:count]))):
                self._stream.push(ahead[count:])
                return True
        self._stream.push(ahead)
        return False

    def _text(self, tokens: list[Token]) -> list[Node]:
        found, stream = list[Node](), Stream(tokens)
        while stream:
            prose = "".join(own.text if own.text[0] not in "\\{}~" else " " for own in stream.until("$"))
            found += _words(" ".join(prose.split()))
            found += symbols(stream.until("$"), Font.PLAIN, self._depth + 1)
        return found

    def _environment(self) -> Node:
        stream, tokens, depth = self._stream, list[Token](), 0
        name = joined(stream.argument()).rstrip("*")
        if name in ("array", "aligned", "gathered"):
            stream.option()
        if name in ("array", "alignat", "alignedat", "subarray", "IEEEeqnarray"):
            stream.argument()
        while stream and ((token := stream.take()).text != r"\end" or depth):
            depth += (token.text == r"\begin") - (token.text == r"\end")
            tokens.append(token)
        stream.argument()
        return Command(name, (symbols(tokens, self._font, self._depth + 1),))


def _aim(word: str) -> Aim | None:
    found = _AIM.fullmatch(word)
    return Aim(found[1].lower() + "imize") if found else None


def _named(word: str) -> list[Node]:
    if word == "arg":
        return []
    return [_aim(word) or (Word(word) if word in _PROSE else Name(FUNCTIONS.get(word, word)))]


def _words(prose: str) -> list[Node]:
    if re.fullmatch(r"[A-Z]|[b-z]", prose) or prose in FUNCTIONS or prose == "arg":
        return _named(prose)
    if re.fullmatch(r"\([0-9.]+[a-z]?\)", prose):
        return [Command("number", ([Number(prose[1:-1])],))]
    found = re.finditer(rf"({_SUBJECT_TO.pattern[4:]})|(?:arg ?)?[^\W\d]+|[,.;:]|\S", prose, re.IGNORECASE)
    return [
        Word(SUBJECT_TO) if own[1] else Sign(own[0]) if own[0] in ",.;:" else _aim(own[0]) or Word(own[0].lower())
        for own in found
    ]


def _accented(row: list[Node], accent: str) -> list[Node]:
    if row and isinstance(row[0], Name) and all(isinstance(node, Command) for node in row[1:]):
        return [replace(row[0], key=f"{row[0].key}_{accent}"), *row[1:]]
    return [Unknown(f"a {accent} over a formula is not understood")]
