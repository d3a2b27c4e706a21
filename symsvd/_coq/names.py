"""A problem's names in Coq."""

from __future__ import annotations

import re
from functools import cache
from importlib import resources

from symsvd._checker.names import Variant, typed
from symsvd._checker.spaces import SizeSymbol, Space
from symsvd._coq.formulas import NotExported

LIBRARY = ("Words.v", "Sums.v", "Steps.v", "Entries.v")
_KEYWORDS = """as at by cofix else end exists exists2 fix for forall fun if in is let lib match mod nosimpl of
    return then using where with IF Inline Prop SProp Set Type Axiom CoFixpoint Definition Fixpoint
    Hypothesis Parameter Theorem Variable"""
_OF_MATHCOMP = "R nat seq nth id erefl isT ord0 invmx unitmx proj1 proj2 conj realFieldType rcfType"


def library_text(name: str) -> str:
    return resources.files(__package__).joinpath("library", name).read_text(encoding="utf-8")


@cache
def _reserved() -> frozenset[str]:
    """What a proof may mention."""
    library = "".join(map(library_text, LIBRARY))
    defined = re.findall(r"(?m)(?:^(?:Definition|Fixpoint|Lemma|Ltac|Record) |(?:\||:=) (?=[A-Z]\w))(\w+)", library)
    return frozenset([*_KEYWORDS.split(), *_OF_MATHCOMP.split(), *defined])


def identifier(name: str) -> str:
    """No two names get the same one: no name of a problem ends in an underscore, or has a prime."""
    plain = typed(name)
    if not re.fullmatch(r"[A-Za-z][A-Za-z0-9_]*", plain):
        raise NotExported(f"Coq has no name like {plain}")
    if isinstance(name, Variant):
        return plain + "__" + re.sub(r"\W", "_", name.mark, flags=re.ASCII) + "_"
    return plain + "_" * (plain in _reserved())


def size_text(space: Space) -> str:
    """As a natural number that needs no brackets."""

    def symbol_text(symbol: SizeSymbol) -> str:
        name = identifier(symbol.name)
        return f"({name} - {symbol.less})" if symbol.less else name

    text = space.spelled(symbol_text, " + ", " * ")
    return text if text.isidentifier() else f"{text}%N" if space.is_simple else f"({text})%N"
