"""Finds the declared names that a written word stands for, and says why if there are none."""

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
from symsvd._syntax.tree import shadowable_name

IDENTITY = "I"
_OTHER_SPELLINGS = {"Tr": "tr", "trace": "tr", "Trace": "tr", "normalise": "normalize"}
# These words mean something that is not understood, and so are never read as a product of letters.
_NO_PRODUCTS = {
    *("det", "log", "ln", "abs", "max", "min", "vec", "rank", "sign", "sgn", "mean", "var", "cov", "tan", "dot"),
    *("and", "or", "if", "not", "sum", "prod", "grad", "inf", "sup", "eig", "std", "mod", "len"),
    *("asin", "acos", "atan", "atanh", "sinh", "cosh", "sinc", "sec", "csc", "cot", "erf", "expm", "adj", "conj"),
    *alphabet.GREEK.values(),
}
# A word with more characters than this is not tried as a product.
_LONGEST_PRODUCT = 60
# Two readings of a word are enough to show that it is ambiguous.
_MOST_READINGS = 2
_UNDERSCORE_BEFORE_NUMBER = re.compile(r"_(?=[0-9]+$)")


class Names:
    """The names that one statement can use: those of a scope, and the `local` ones that only it knows."""

    def __init__(self, scope: Scope, local: Collection[str] = ()) -> None:
        self._scope = scope
        self.local = local

    def spelled(self, letters: Letters) -> str:
        """Spell a word in ASCII, with its marks before its subscripts. A label that is an index is a subscript."""
        stem, *subscripts = letters.written.split("_")
        indices = [label for label in letters.labels if label in self._scope.indices]
        marks = [_spelled_label(label) for label in letters.labels if label not in indices]
        return "_".join([stem, *letters.accents, *marks, *subscripts, *indices])

    def declared(self, name: str) -> str:
        """Return the name under which the scope or the built-in functions know this one.

        `nu1` is typeset with a subscript, so `nu_1` pasted from a paper means the same.
        """
        if self._scope.what_is(name) or name in self.local:
            return name
        joined = _UNDERSCORE_BEFORE_NUMBER.sub("", name)
        if self._scope.what_is(joined):
            return joined
        if shadowable_name(name) in BUILTINS:
            return shadowable_name(name)
        return _OTHER_SPELLINGS.get(name, name)

    def is_function(self, name: str) -> bool:
        return name in BUILTINS or name in self._scope.functions

    def member_of_function(self, written: str) -> UserFunction | None:
        """Return the family of functions that the word is a member of, as phi_v is."""
        name, indices = self._scope.split(written)
        function = self._scope.functions.get(name)
        return function if function and function.indices and indices else None

    def is_known(self, letters: Letters) -> bool:
        """Tell whether the whole word is one name, with or without indices."""
        written = self.spelled(letters)
        whole = self.declared(written)
        if whole in self.local or self._scope.size_named(whole):
            return True
        if self.is_function(whole) or self.member_of_function(written) or self._is_identity(written):
            return True
        stem, _ = self._scope.split(written)
        return self.declared(stem) in self._scope.symbols

    def _is_identity(self, written: str) -> bool:
        """Tell whether the word is `I`, alone or with a size as its subscript."""
        stem, _, size = written.partition("_")
        return stem == IDENTITY and (not size or size.isdigit() or bool(self._scope.size_named(size)))

    def pieces(self, letters: Letters) -> list[Letters]:
        """Split a product that is written without spaces into its names. A word that is a name stays whole."""
        if self.is_known(letters):
            return [letters]
        stem, _ = self._scope.split(letters.written)
        if stem in _NO_PRODUCTS or len(letters.written) > _LONGEST_PRODUCT:
            return [letters]
        readings = self._readings(letters)
        if len(readings) > 1:
            first, second = (" ".join(map(self.spelled, reading)) for reading in readings)
            raise ProblemError(f"{letters.written} could be {first} or {second}: add spaces", letters.span)
        return readings[0] if readings else [letters]

    def _readings(self, letters: Letters) -> list[list[Letters]]:
        """List the first ways to cut the word into known names."""
        # The readings of each prefix of the word, by its length.
        by_length: dict[int, list[list[Letters]]] = {0: [[]]}
        for end in (*sorted(letters.cuts), len(letters.written)):
            readings = []
            for start, prefix_readings in by_length.items():
                if not prefix_readings:
                    continue
                piece = _piece(letters, start, end)
                if self.is_known(piece):
                    readings += [[*prefix, piece] for prefix in prefix_readings]
            by_length[end] = readings[:_MOST_READINGS]
        return by_length[len(letters.written)]

    def undeclared(self, written: str, span: Span) -> ProblemError:
        """Make the error for a word that names nothing."""
        name, _ = self._scope.split(written)
        return Undeclared(self._why_unknown(written), span).with_name(name)

    def _why_unknown(self, written: str) -> str:
        scope = self._scope
        if written in scope.indices:
            return f"the index {written} has no value of its own: it stands in a subscript, as in e_{written}"
        if written == "sum":
            return "a sum names its index, as in sum_i"
        name, indices = scope.split(written)
        stem, _, subscript = name.rpartition("_")
        if stem in scope.symbols:
            return f"{written} is not declared ({_advice_on_subscript(stem, subscript)})"
        hint = did_you_mean(name, self._names_to_suggest())
        if indices:
            hint = hint.replace("?", f"_{''.join(indices)}?")
        return f"{written} is not declared{hint}"

    def _names_to_suggest(self) -> list[str]:
        """List the known names that an author can type."""
        scope = self._scope
        sizes = [size.written for size in scope.sizes if not size.members]
        names = [*scope.symbols, *scope.functions, *sizes, *self.local, *BUILTINS]
        return [name for name in names if name == typed(name)]


def _spelled_label(label: str) -> str:
    """Spell what `^*` or `^{(1)}` holds as a part of a name."""
    return alphabet.STAR if label == "*" else alphabet.LABEL + label


def _advice_on_subscript(stem: str, subscript: str) -> str:
    """Say why a declared name means nothing with this subscript."""
    if subscript.startswith((alphabet.LABEL, alphabet.STAR, *alphabet.ACCENTS.values())):
        return f"with its mark, it is another name than {stem}"
    if subscript.isdigit():
        return f"a component is {stem}[{subscript}]"
    return f"{subscript} is not an index"


def _piece(letters: Letters, start: int, end: int) -> Letters:
    """Cut a piece out of a word. The first piece takes the word's accents, and the last takes its labels."""
    return Letters(
        letters.written[start:end],
        accents=letters.accents if start == 0 else (),
        labels=letters.labels if end == len(letters.written) else (),
        span=letters.span,
    )
