"""Expands a paper's own macros. TeX is never run: a macro is a pattern, and one that computes is left alone."""

from __future__ import annotations

import re
from collections.abc import Iterator
from typing import NamedTuple

from symsvd import _limits
from symsvd._errors import ProblemError, Source, Span
from symsvd._paper.finding.passages import NO_TOKEN, SPACE, Token, joined, tex_tokens

_COMMANDS = (r"\newcommand", r"\renewcommand", r"\providecommand", r"\DeclareRobustCommand")
_COMPUTES = re.compile(r"\\(?:if(?!f\b)|expandafter|csname|futurelet|mathchoice|mathpalette|[gex]?def\b|@)")
# A paper may restyle these, and they still mean what they did.
_KEPT = re.compile(r"\\(?:begin|end|(?:sub)*section|chapter|label|input|include|item|left|right|sum|min|max|\W)$")
# The depth of a command that `\let` has copied, which keeps the meaning that it had then.
_FINAL = -1
# What papers mean by these, for a chapter that comes without its preamble.
_USUAL = r"""
\def\norm#1{\lVert #1\rVert} \def\abs#1{\lvert #1\rvert} \def\R{\mathbb{R}} \def\Real{\mathbb{R}} \def\RR{\mathbb{R}}
\def\st{\text{s.t.}} \def\subjectto{\text{s.t.}} \def\pdv#1#2{\frac{\partial #1}{\partial #2}}
\def\vect{\mathbf} \def\vb{\mathbf} \def\vv{\mathbf} \def\V{\mathbf} \def\bs{\mathbf} \def\mb{\mathbf}
\def\mat{\mathbf} \def\matr{\mathbf}
\def\ensuremath#1{{#1}} \def\boxed#1{#1} \def\textcolor#1#2{#2} \def\color#1{} \def\hspace#1{\quad} \def\vspace#1{}
\def\phantom#1{} \def\hphantom#1{} \def\vphantom#1{} \def\cancel#1{#1} \def\mathclap#1{#1} \def\smash#1{#1}
\def\lefteqn#1{#1} \def\shoveleft#1{#1} \def\shoveright#1{#1} \def\overset#1#2{#2} \def\stackrel#1#2{#2}
\def\nicefrac{\frac} \def\sfrac{\frac} \def\cfrac{\frac} \def\intertext{\text}
"""


class Macro(NamedTuple):
    body: list[Token]
    arguments: int = 0
    # Of the first argument, where that is optional.
    default: list[Token] | None = None


class Stream:
    """The tokens that are still to be read."""

    def __init__(self, tokens: list[Token]) -> None:
        self._rest = tokens[::-1]

    def __bool__(self) -> bool:
        return bool(self._rest)

    def push(self, tokens: list[Token]) -> None:
        self._rest += reversed(tokens)

    def take(self) -> Token:
        return self._rest.pop() if self._rest else NO_TOKEN

    def peek(self) -> str:
        return self._rest[-1].text if self._rest else ""

    def accept(self, text: str) -> bool:
        """After any space."""
        skipped = [self.take()] if self.peek() == SPACE else []
        if self.peek() == text:
            self.take()
            return True
        self.push(skipped)
        return False

    def until(self, closing: str) -> list[Token]:
        """Up to the token, outside braces. That is taken too."""
        taken, depth = list[Token](), 0
        while self and ((token := self.take()).text != closing or depth > 0):
            depth += (token.text == "{") - (token.text == "}")
            taken.append(token)
        return taken

    def argument(self) -> list[Token]:
        """What a pair of braces holds, or one token."""
        while self.peek() == SPACE:
            self.take()
        return self.until("}") if self.accept("{") else [self.take()] if self else []

    def option(self) -> list[Token] | None:
        return self.until("]") if self.accept("[") else None


class Macros:
    def __init__(self) -> None:
        self._known: dict[str, Macro] = {}
        self._given = 0
        self.learn(tex_tokens(Span(Source("<usual macros>", _USUAL), 0, len(_USUAL))))
        self._usual = set(self._known)

    def learn(self, tokens: list[Token]) -> None:
        """Takes the definitions of a package, and expands nothing."""
        stream = Stream(tokens)
        while stream:
            self._defines(stream.take(), stream)

    def expanded(self, stream: Stream) -> Iterator[Token]:
        """The stream may be read, and added to, between two tokens."""
        while stream:
            token = stream.take()
            if (
                token.text[:1] != "\\"
                or token.depth == _FINAL
                or (not self._defines(token, stream) and not self._expands(token, stream))
            ):
                yield token

    def _expands(self, call: Token, stream: Stream) -> bool:
        name = call.text
        if name in (r"\begin", r"\end") and stream.peek() == "{":
            opening, inside = stream.take(), stream.until("}")
            name += "{" + joined(inside) + "}"
            if name not in self._known:
                stream.push([opening, *inside, opening._replace(text="}")])
        if name not in self._known:
            return False
        macro = self._known[name]
        if macro.arguments and stream.peek() == "*":
            stream.take()
        optional = [] if macro.default is None else [own if (own := stream.option()) is not None else macro.default]
        arguments = [*optional, *(stream.argument() for _ in range(macro.arguments - len(optional)))]
        result, body = list[Token](), Stream(macro.body)
        while body:
            token = body.take()
            if token.text == "#" and body.peek().isdigit() and 0 < int(body.peek()) <= len(arguments):
                result += arguments[int(body.take().text) - 1]
            else:
                result.append(Token(token.text, call.span, _FINAL if token.depth == _FINAL else call.depth + 1))
        self._given += len(result) + 1
        if call.depth >= _limits.MACRO_DEPTH:
            raise ProblemError(f"the macro {name} calls itself, or nests over {_limits.MACRO_DEPTH} deep", call.span)
        if self._given > _limits.PAPER_TOKENS:
            raise ProblemError(f"with {name}, the macros pass the limit of {_limits.PAPER_TOKENS:,} tokens", call.span)
        stream.push(result)
        return True

    def _defines(self, token: Token, stream: Stream) -> bool:
        """Whether the token starts a definition, which is then taken from the stream."""

        def written(*parts: str | list[Token]) -> list[Token]:
            own = ([token._replace(text=part)] if isinstance(part, str) else part for part in parts)
            return [one for part in own for one in part]

        def name() -> str:
            stream.accept("*")
            return joined(stream.argument()).strip()

        def with_arguments() -> Macro:
            count, default = joined(stream.option() or []).strip(), stream.option()
            return Macro(stream.argument(), int(count) if re.fullmatch("[0-9]", count) else 0, default)

        if token.text in _COMMANDS:
            command, macro = name(), with_arguments()
            if token.text != r"\providecommand" or command not in self._known or command in self._usual:
                self._add(command, macro)
        elif token.text in (r"\def", r"\gdef"):
            command, pattern = name(), joined(stream.until("{")).replace(SPACE, "")
            body = stream.until("}")
            if re.fullmatch("(#[1-9])*", pattern):
                self._add(command, Macro(body, pattern.count("#")))
        elif token.text == r"\DeclareMathOperator":
            self._add(name(), Macro(written(r"\operatorname", "{", stream.argument(), "}")))
        elif token.text == r"\DeclarePairedDelimiter":
            self._add(name(), Macro(written(stream.argument(), "#", "2", stream.argument()), 2, []))
        elif token.text == r"\let":
            command, _, [*meaning] = name(), stream.accept("="), stream.argument()
            self._add(command, self._known.get(joined(meaning), Macro([own._replace(depth=_FINAL) for own in meaning])))
        elif token.text in (r"\newenvironment", r"\renewenvironment"):
            environment, opening, closing = name(), with_arguments(), Macro(stream.argument())
            self._add(rf"\begin{{{environment}}}", opening)
            self._add(rf"\end{{{environment}}}", closing)
        else:
            return False
        return True

    def _add(self, name: str, macro: Macro) -> None:
        if name.startswith("\\") and not _KEPT.match(name) and not _COMPUTES.search(joined(macro.body)):
            self._known[name] = macro
