"""Which declared names a written word stands for."""

from __future__ import annotations

import re
from collections.abc import Collection

from symsvd._checker.names import typed
from symsvd._errors import ProblemError, Span, Undeclared
from symsvd._model.functions import BUILTINS
from symsvd._model.scope import Scope
from symsvd._model.symbols import UserFunction
from symsvd._syntax import alphabet
from symsvd._syntax.raw import Letters
from symsvd._syntax.suggestions import did_you_mean
from symsvd._syntax.tree import giving_way

IDENTITY = "I"
_OTHER_SPELLINGS = {"Tr": "tr", "trace": "tr", "Trace": "tr", "normalise": "normalize"}
# These mean something that is not understood, and so are never read as a product of letters.
_NO_PRODUCTS = {
    *("det", "log", "ln", "abs", "max", "min", "vec", "rank", "sign", "sgn", "mean", "var", "cov", "tan", "dot"),
    *("and", "or", "if", "not", "sum", "prod", "grad", "inf", "sup", "eig", "std", "mod", "len"),
    *("asin", "acos", "atan", "atanh", "sinh", "cosh", "sinc", "sec", "csc", "cot", "erf", "expm", "adj", "conj"),
    *alphabet.GREEK.values(),
}
_LONGEST_PRODUCT = 60


class Names:
    def __init__(self, scope: Scope, local: Collection[str] = ()) -> None:
        """`local` has the names that only one statement knows."""
        self._scope, self.local = scope, local

    def spelled(self, letters: Letters) -> str:
        """The name in ASCII, with its marks before its subscripts. A label that is an index is one more subscript."""
        stem, *subscripts = letters.written.split("_")
        indices = [label for label in letters.labels if label in self._scope.indices]
        labels = [alphabet.STAR if own == "*" else alphabet.LABEL + own for own in letters.labels if own not in indices]
        return "_".join([stem, *letters.accents, *labels, *subscripts, *indices])

    def declared(self, name: str) -> str:
        """`nu1` is typeset with a subscript, so `nu_1` pasted from a paper means the same."""
        if self._scope.what_is(name) or name in self.local:
            return name
        joined = re.sub(r"_(?=[0-9]+$)", "", name)
        if self._scope.what_is(joined):
            return joined
        return giving_way(name) if giving_way(name) in BUILTINS else _OTHER_SPELLINGS.get(name, name)

    def is_function(self, name: str) -> bool:
        return name in BUILTINS or name in self._scope.functions

    def member_of_function(self, written: str) -> UserFunction | None:
        """The family of functions that the word is a member of, as phi_v is."""
        name, indices = self._scope.split(written)
        function = self._scope.functions.get(name)
        return function if function and function.indices and indices else None

    def is_known(self, letters: Letters) -> bool:
        scope, written = self._scope, self.spelled(letters)
        whole = self.declared(written)
        if (
            whole in self.local
            or scope.size_named(whole)
            or self.is_function(whole)
            or self.member_of_function(written)
        ):
            return True
        stem, _, size = written.partition("_")
        is_identity = stem == IDENTITY and (not size or size.isdigit() or bool(scope.size_named(size)))
        return is_identity or self.declared(scope.split(written)[0]) in scope.symbols

    def pieces(self, letters: Letters) -> list[Letters]:
        """The names in a product that is written without spaces. A word that is a name is never taken apart."""
        if self.is_known(letters) or self._scope.split(letters.written)[0] in _NO_PRODUCTS:
            return [letters]
        if len(letters.written) > _LONGEST_PRODUCT:
            return [letters]
        readings: dict[int, list[list[Letters]]] = {0: [[]]}
        for end in (*sorted(letters.cuts), len(letters.written)):
            ways = [
                [*before, piece]
                for start, own in readings.items()
                if own and self.is_known(piece := _piece(letters, start, end))
                for before in own
            ]
            readings[end] = ways[:2]
        found = readings[len(letters.written)]
        if found[1:]:
            first, second = (" ".join(map(self.spelled, reading)) for reading in found)
            raise ProblemError(f"{letters.written} could be {first} or {second}: add spaces", letters.span)
        return found[0] if found else [letters]

    def undeclared(self, written: str, span: Span) -> ProblemError:
        return Undeclared(self._why_unknown(written), span).of(self._scope.split(written)[0])

    def _why_unknown(self, written: str) -> str:
        scope = self._scope
        name, indices = scope.split(written)
        if written in scope.indices:
            return f"the index {written} has no value of its own: it stands in a subscript, as in e_{written}"
        if written == "sum":
            return "a sum names its index, as in sum_i"
        known = [
            *scope.symbols,
            *scope.functions,
            *(size.written for size in scope.sizes if not size.members),
            *self.local,
            *BUILTINS,
        ]
        stem, _, subscript = name.rpartition("_")
        if stem in scope.symbols and subscript.startswith((alphabet.LABEL, alphabet.STAR, *alphabet.ACCENTS.values())):
            return f"{written} is not declared (with its mark, it is another name than {stem})"
        if stem in scope.symbols:
            fix = f"a component is {stem}[{subscript}]" if subscript.isdigit() else f"{subscript} is not an index"
            return f"{written} is not declared ({fix})"
        hint = did_you_mean(name, [k for k in known if k == typed(k)])
        return f"{written} is not declared" + (hint.replace("?", f"_{''.join(indices)}?") if indices else hint)


def _piece(letters: Letters, start: int, end: int) -> Letters:
    return Letters(
        letters.written[start:end],
        accents=letters.accents if start == 0 else (),
        labels=letters.labels if end == len(letters.written) else (),
        span=letters.span,
    )
