"""Reads a certificate file. What is read is not trusted: it is rebuilt through the algebra, and checked again.

Each format only added keys to the one before, so one reader takes them all. Format 1 has no definitions: its letters
are all free, and their equations are hypotheses. Format 2 has no families.
"""

from __future__ import annotations

import json
import re
from collections.abc import Iterable
from fractions import Fraction
from typing import Any

from symsvd._checker.algebra import Poly, identity, product, scalars, total
from symsvd._checker.certificate import MOST_PRODUCTS, Rejected, Theorem, TooLarge, check, cost
from symsvd._checker.codes import not_allowed, read_member, read_name, read_space
from symsvd._checker.definitions import MEANINGS, defined_letter
from symsvd._checker.facts import Fact, Factor, Term
from symsvd._checker.json_writer import FORMAT
from symsvd._checker.letters import MEMBER_SUM, Definition, Kind, Label, Letter, letter, ones_letter
from symsvd._checker.order import Known, Order, Pairing, Signed, Square, Total
from symsvd._checker.signs import Signs
from symsvd._checker.spaces import ONE, Member, Shape, Space

_LONGEST_WORD = 400
_HIGHEST_POWER = 1000
_MOST_ATOMS = 200
_DEEPEST_DEFINITION = 160
_LONGEST_DEFINITION = 50_000
_LARGEST_NUMBER = 10**400
_MOST_WORK = 2 * MOST_PRODUCTS

_NAME = re.compile(r"[A-Za-z][A-Za-z0-9_]*(#[A-Za-z0-9_#]+)?")
_LABEL = re.compile(r"[A-Za-z0-9_#*+:?~]{1,200}")
_RATIONAL = re.compile(r"-?[0-9]{1,400}(/[1-9][0-9]{0,400})?")
# What a printed polynomial uses for itself. A letter or a function with such a name would mislead the reader.
_NOTATION = ("tr", "eye", "ones")
_FUNCTIONS = {*MEANINGS, *_NOTATION, "exp", "sin", "cos", "tanh", "relu", "elu", "kron"}


def certificates(text: str | bytes) -> list[Any]:
    """List the certificates in a saved file, as JSON that is not yet checked."""
    try:
        saved = json.loads(text)
    except (ValueError, RecursionError) as error:
        raise Rejected(f"this is not a file of certificates: {error}") from None
    if not isinstance(saved, dict) or not isinstance(saved.get("certificates"), list):
        raise Rejected('this is not a file of certificates: it has no list "certificates"')
    if saved.get("format") not in range(1, FORMAT + 1):
        raise Rejected(f"the file has format {saved.get('format')!r}, and this version reads formats 1 to {FORMAT}")
    return list(saved["certificates"])


def check_saved(saved: Any) -> Theorem:
    """Rebuild one certificate from its JSON, and check it. Its last fact is its claim."""
    try:
        reader = _CertificateReader(saved)
        claim = reader.facts[-1]
        if claim.terms is None:
            raise Rejected("the claim has no proof")
        reader.spend_on_checking()
    except Rejected:
        raise
    except (ValueError, TypeError, LookupError, AttributeError) as error:
        raise Rejected(f"the certificate is malformed: {type(error).__name__}: {error}") from None
    return check(claim, reader.signs)


class _CertificateReader:
    """Rebuilds the letters, the signs and the facts of one certificate, within a limit on the work."""

    def __init__(self, saved: Any) -> None:
        self._work = 0
        self._letters: dict[str, Letter] = {}
        definitions = saved.get("definitions", {})
        for name, declaration in saved["letters"].items():
            declared = self._letter(name, declaration, definitions)
            self._letters |= {name: declared, name + "'": declared.T}

        positive = frozenset(self._letters[name] for name in _exactly(list, saved["positive"]))
        inverses = frozenset(self._letters[name] for name in _exactly(list, saved.get("inverses", [])))
        nonzero = tuple(map(self._poly, _exactly(list, saved["nonzero"])))
        self.signs = Signs(positive, nonzero, inverses)
        self._lagrangian = self._optional_poly(saved["lagrangian"])
        self.facts: list[Fact] = []
        for entry in saved["facts"]:
            self.facts.append(self._step(entry) if "terms" in entry else self._hypothesis(entry))

    def spend_on_checking(self) -> None:
        """Count the work of expanding each step, and of comparing each cancelled factor with each nonzero value."""
        factors = [factor for fact in self.facts for factor in fact.factors]
        sizes = [len(value.terms) * max(1, len(cofactor.terms)) for value, cofactor in factors]
        self._spend(sum(map(cost, self.facts)) + sum(size**2 for size in sizes) * len(self.signs.nonzero))

    def _spend(self, work: int) -> None:
        self._work += work
        if self._work > _MOST_WORK:
            raise TooLarge(f"the certificate passes the limit of {_MOST_WORK:,} products")

    def _letter(self, name_in_file: str, declaration: list[str], definitions: dict[str, Any]) -> Letter:
        """Rebuild a letter from `[rows, cols, kind]`, followed by its name and members if it is of a family."""
        rows_code, cols_code, kind, *family = declaration
        # The members of a family have one name, and are told apart in the file.
        name, *members = family or [name_in_file]
        rows, cols = _space(rows_code), _space(cols_code)
        if kind == Kind.ONES:
            if name_in_file != f"ones({rows_code})" or cols != ONE or rows == ONE:
                raise ValueError(f"{name_in_file[:40]!r} is no vector of ones")
            return ones_letter(rows)
        if name_in_file in definitions:
            return self._defined_letter(_name(name), definitions[name_in_file], ((rows, cols), Kind(kind)))
        if name in _FUNCTIONS:
            raise ValueError(f"a letter cannot be called {name}")
        return letter(_name(name), rows, cols, Kind(kind), _members(members))

    def _defined_letter(self, name: str, saved: Any, form: tuple[Shape, Kind]) -> Letter:
        function = _name(saved["function"])
        arguments = tuple(map(self._poly, _exactly(list, saved["arguments"])))
        read_label = _member if function == MEMBER_SUM else _label
        labels: tuple[Label, ...] = tuple(map(read_label, _exactly(list, saved["labels"])))
        if function in _NOTATION or (labels and function in _FUNCTIONS):
            raise ValueError(f"{name[:40]} is not defined as {function} is")
        defined = defined_letter(name, Definition(function, arguments, labels), form)
        if defined.depth > _DEEPEST_DEFINITION or defined.length > _LONGEST_DEFINITION:
            raise TooLarge(f"written out, the definition of {name} passes the limit on length or depth")
        if function in MEANINGS:
            # Its equations are at most quadratic in its argument.
            [argument] = arguments
            self._spend(len(argument.terms) ** 2 * (1 + argument.longest**2 // 8**2))
        return defined

    def _hypothesis(self, saved: Any) -> Fact:
        gradient = None
        if saved["gradient"] is not None:
            gradient = _exactly(Poly, self._lagrangian), self._letters[saved["gradient"]].base
        return Fact(
            _exactly(str, saved["name"]),
            self._poly(saved["left"]),
            self._poly(saved["right"]),
            gradient=gradient,
            extra=_exactly(bool, saved["extra"]),
            defines=None if saved.get("defines") is None else self._letters[saved["defines"]].base,
            order=Order(saved.get("order", Order.EQUAL)),
        )

    def _step(self, saved: Any) -> Fact:
        return Fact(
            _exactly(str, saved["name"]),
            self._poly(saved["left"]),
            self._poly(saved["right"]),
            terms=tuple(map(self._term, _exactly(list, saved["terms"]))),
            factors=tuple(Factor(self._poly(value), self._poly(cofactor)) for value, cofactor in saved["factors"]),
            squared=_exactly(bool, saved["squared"]),
            of_squares=_exactly(bool, saved.get("of_squares", False)),
            order=Order(saved.get("order", Order.EQUAL)),
            parts=tuple(tuple(map(self._piece, part)) for part in saved.get("parts", ())),
            scale=tuple(map(self._known, saved.get("scale", ()))),
            between=tuple(map(self._earlier_fact, saved.get("between", ()))),
        )

    def _earlier_fact(self, position: Any) -> Fact:
        if not 0 <= _exactly(int, position) < len(self.facts):
            raise LookupError(f"a step cites the fact {position}, which does not come before it")
        return self.facts[int(position)]

    def _piece(self, saved: Any) -> Signed:
        """Rebuild one factor of a part of an inequality. Its keys tell which class of `order.py` it is."""
        if "summand" in saved:
            return Total(self._known(saved["summand"]), _members(saved["over"]))
        if "left" in saved:
            return Pairing(self._known_or_square(saved["left"]), self._known(saved["right"]))
        return self._known_or_square(saved)

    def _known_or_square(self, saved: Any) -> Known | Square:
        if "root" in saved:
            return Square(self._poly(saved["root"]), self._known(saved["weight"]))
        return self._known(saved)

    def _known(self, saved: Any) -> Known:
        fact = None if saved["fact"] is None else self._earlier_fact(saved["fact"])
        return Known(self._poly(saved["value"]), fact)

    def _term(self, saved: Any) -> Term:
        renaming = _exactly(dict, saved.get("renaming", {}))
        return Term(
            left=self._poly(saved["left"]),
            fact=self._earlier_fact(saved["fact"]),
            transposed=_exactly(bool, saved["transposed"]),
            right=self._poly(saved["right"]),
            outer=self._optional_poly(saved["outer"]),
            renaming=tuple((_member(old), _member(new)) for old, new in renaming.items()),
            over=_members(saved.get("over", ())),
        )

    def _optional_poly(self, saved: Any) -> Poly | None:
        return None if saved is None else self._poly(saved)

    def _poly(self, saved: Any) -> Poly:
        """Rebuild a polynomial by multiplying its letters, so that it is in normal form whatever the file says."""
        rows, cols = map(_space, _exactly(list, saved["shape"]))
        terms = []
        for coefficient, atoms, word in _exactly(list, saved["monomials"]):
            term = self._word(word) if _exactly(list, word) else identity(rows)
            if len(_exactly(list, atoms)) > _MOST_ATOMS:
                raise TooLarge(f"a monomial passes the limit of {_MOST_ATOMS} factors")
            for atom, power in atoms:
                # Merging takes time for each atom, and a trace takes the square of its length.
                self._spend(1 + len(atoms) // 16 + len(atom) ** 2 // 16)
                term = self._power_of_atom(atom, power) * term
            terms.append(term.scaled(Fraction(_matching(_RATIONAL, coefficient))))
        self._spend(len(terms))
        poly = total((rows, cols), terms)
        if len(poly.terms) < len(terms) or any(abs(value) > _LARGEST_NUMBER for value in poly.terms.values()):
            raise ValueError("a polynomial has like terms, or too large a number")
        return poly

    def _power_of_atom(self, names: list[str], power: Any) -> Poly:
        [((atoms, _), multiple)] = self._word(names).trace().terms.items()
        if multiple != 1 or not 0 < abs(_exactly(int, power)) <= _HIGHEST_POWER:
            raise ValueError(f"a power must be of symbols, and at most {_HIGHEST_POWER}")
        return scalars(tuple((atom, exponent * power) for atom, exponent in atoms))

    def _word(self, names: list[str]) -> Poly:
        if len(_exactly(list, names)) > _LONGEST_WORD:
            raise ValueError(f"a word passes the limit of {_LONGEST_WORD} letters")
        return product(*(self._letters[name] for name in names))


def _exactly(kind: type, value: Any) -> Any:
    """Return the value, if it has just this type. A boolean is no integer here."""
    if type(value) is not kind:
        raise TypeError(f"expected {kind.__name__}, not {type(value).__name__}")
    return value


def _matching(pattern: re.Pattern[str], text: str) -> str:
    if not pattern.fullmatch(text):
        raise not_allowed(text)
    return text


def _name(code: str) -> str:
    return read_name(_matching(_NAME, code))


def _label(code: str) -> Label:
    """Read a label of a function. To the checker it is mere text, unless it is a size that depends on a member."""
    return _space(code) if "@" in code else _matching(_LABEL, code)


def _space(code: str) -> Space:
    space = read_space(code)
    _refuse_numbered(space.members)
    return space


def _member(code: str) -> Member:
    member = read_member(code)
    _refuse_numbered([member])
    return member


def _members(codes: Iterable[str]) -> tuple[Member, ...]:
    return tuple(map(_member, codes))


def _refuse_numbered(members: Iterable[Member]) -> None:
    """Refuse a member such as the second. The checker takes a fact about one member to hold for every member."""
    for member in members:
        if isinstance(member.label, int):
            raise not_allowed(member.code)
