"""Spells a problem's names, sizes and shapes in Coq.

No name of a problem has a prime. So the names that the export makes up, such as `W'` and `f'3`, all have one.
"""

from __future__ import annotations

import re
from functools import cache

from symsvd._checker.names import Variant, typed
from symsvd._checker.spaces import ONE, Shape, SizeSymbol, Space
from symsvd._coq.errors import NotExported
from symsvd._coq.library_files import LIBRARY_FILES, library_text

_KEYWORDS = """as at by cofix else end exists exists2 fix for forall fun if in is let lib match mod nosimpl of
    return then using where with IF Inline Prop SProp Set Type Axiom CoFixpoint Definition Fixpoint
    Hypothesis Parameter Theorem Variable"""
_MATHCOMP_NAMES = "R nat seq nth id erefl isT ord0 invmx unitmx proj1 proj2 conj realFieldType rcfType"

_BEFORE_A_DEFINITION = r"^(?:Definition|Fixpoint|Lemma|Ltac|Record) "
_BEFORE_A_CONSTRUCTOR = r"(?:\||:=) (?=[A-Z]\w)"
_DEFINED_NAME = re.compile(rf"(?:{_BEFORE_A_DEFINITION}|{_BEFORE_A_CONSTRUCTOR})(\w+)", re.MULTILINE)


@cache
def _reserved_names() -> frozenset[str]:
    """Collect Coq's keywords, and the names from MathComp and the library that a proof may mention."""
    library = "".join(map(library_text, LIBRARY_FILES))
    return frozenset([*_KEYWORDS.split(), *_MATHCOMP_NAMES.split(), *_DEFINED_NAME.findall(library)])


def identifier(name: str) -> str:
    """Spell a name as a Coq identifier.

    A reserved name and a variant get a final underscore. No name of a problem ends in one, so no two names clash.
    """
    typed_name = typed(name)
    if not re.fullmatch(r"[A-Za-z][A-Za-z0-9_]*", typed_name):
        raise NotExported(f"Coq has no name like {typed_name}")
    if isinstance(name, Variant):
        mark = re.sub(r"\W", "_", name.mark, flags=re.ASCII)
        return f"{typed_name}__{mark}_"
    return f"{typed_name}_" if typed_name in _reserved_names() else typed_name


def size_text(space: Space) -> str:
    """Write a size as a natural number that can stand anywhere, with the brackets and the scope key that it needs."""
    text = space.spelled(_size_symbol_text, " + ", " * ")
    if text.isidentifier():
        return text
    return f"{text}%N" if space.is_simple else f"({text})%N"


def size_text_in_nat_scope(space: Space) -> str:
    """Write a size for a place where Coq already expects a natural number."""
    return size_text(space).removesuffix("%N")


def _size_symbol_text(symbol: SizeSymbol) -> str:
    name = identifier(symbol.name)
    return f"({name} - {symbol.less})" if symbol.less else name


def index_type(space: Space) -> str:
    """Write MathComp's type of the indices that run over a size."""
    return f"'I_{size_text(space)}"


def matrix_type(shape: Shape) -> str:
    """Write MathComp's type of a scalar, a column or a matrix of this shape."""
    if shape == (ONE, ONE):
        return "R"
    rows, cols = map(size_text_in_nat_scope, shape)
    if shape[1] == ONE:
        return f"'cV[R]_{rows}"
    return f"'M[R]_{rows}" if rows == cols else f"'M[R]_({rows}, {cols})"
