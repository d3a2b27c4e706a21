"""Writes theorems as the JSON of a certificate file, which `json_reader.py` reads back."""

from __future__ import annotations

import json
from collections.abc import Iterable
from typing import Any

from symsvd._checker.algebra import Poly
from symsvd._checker.certificate import Theorem
from symsvd._checker.facts import Fact, Term
from symsvd._checker.letters import Letter, Word, label_code, spelled
from symsvd._checker.members import generic_letter
from symsvd._checker.order import Known, Order, Pairing, Signed, Square, Total
from symsvd._checker.spaces import Member, Space

FORMAT = 3


def dumps(theorems: Iterable[Theorem]) -> str:
    certificates = [_CertificateWriter(theorem).certificate() for theorem in theorems]
    return json.dumps({"format": FORMAT, "certificates": certificates}) + "\n"


class _CertificateWriter:
    """Writes one theorem. A fact is cited by its position, and a letter by a name that is unique in the certificate."""

    def __init__(self, theorem: Theorem) -> None:
        self._signs = theorem.signs
        self._facts = theorem.claim.support()
        self._positions = {fact: position for position, fact in enumerate(self._facts)}
        self._names: dict[Letter, str] = {}
        self._letters: dict[str, list[str]] = {}
        self._definitions: dict[str, dict[str, Any]] = {}

    def certificate(self) -> dict[str, Any]:
        signs = self._signs
        saved: dict[str, Any] = {"facts": [self._fact(fact) for fact in self._facts]}
        lagrangians = [fact.gradient[0] for fact in self._facts if fact.gradient]
        saved["lagrangian"] = self._poly(lagrangians[0]) if lagrangians else None
        saved["nonzero"] = [self._poly(poly) for poly in signs.nonzero]
        # An inverse can be granted for the sake of another that the proof does not mention.
        inverses = [inverse for inverse in sorted(signs.inverses) if self._mentions(inverse.arguments[0].letters())]
        saved["inverses"] = [self._name_of(inverse) for inverse in inverses]
        positive = (letter for letter in sorted(signs.positive) if self._mentions([letter]))
        saved["positive"] = sorted(map(self._name_of, positive))
        legend = {name: spelled(letter) for letter, name in self._names.items() if letter.definition}
        return {"letters": self._letters, "definitions": self._definitions, **saved, "legend": legend}

    def _mentions(self, letters: Iterable[Letter]) -> bool:
        """Tell whether the certificate so far has each of the letters, at any member of its family."""
        return set(map(generic_letter, letters)) <= set(map(generic_letter, self._names))

    def _fact(self, fact: Fact) -> dict[str, Any]:
        saved: dict[str, Any] = {"name": fact.name, "left": self._poly(fact.left), "right": self._poly(fact.right)}
        if fact.order is not Order.EQUAL:
            saved["order"] = fact.order
        if fact.terms is None:
            saved["gradient"] = self._name_of(fact.gradient[1]) if fact.gradient else None
            saved["extra"] = fact.extra
            saved["defines"] = self._name_of(fact.defines) if fact.defines else None
            return saved
        saved["squared"] = fact.squared
        saved["of_squares"] = fact.of_squares
        saved["factors"] = [[self._poly(value), self._poly(cofactor)] for value, cofactor in fact.factors]
        saved["terms"] = [self._term(term) for term in fact.terms]
        if fact.order is not Order.EQUAL:
            saved["parts"] = [[self._piece(piece) for piece in part] for part in fact.parts]
            saved["scale"] = [self._piece(piece) for piece in fact.scale]
        if fact.between:
            saved["between"] = [self._positions[half] for half in fact.between]
        return saved

    def _term(self, term: Term) -> dict[str, Any]:
        saved: dict[str, Any] = {
            "left": self._poly(term.left),
            "fact": self._positions[term.fact],
            "transposed": term.transposed,
            "right": self._poly(term.right),
            "outer": None if term.outer is None else self._poly(term.outer),
        }
        if term.renaming or term.over:
            saved["renaming"] = {old.code: new.code for old, new in term.renaming}
            saved["over"] = _codes(term.over)
        return saved

    def _piece(self, piece: Signed) -> dict[str, Any]:
        match piece:
            case Known(poly, fact):
                return {"value": self._poly(poly), "fact": self._positions[fact] if fact else None}
            case Square(root, weight):
                return {"root": self._poly(root), "weight": self._piece(weight)}
            case Total(summand, over):
                return {"summand": self._piece(summand), "over": _codes(over)}
            case Pairing(left, right):
                return {"left": self._piece(left), "right": self._piece(right)}

    def _poly(self, poly: Poly) -> dict[str, Any]:
        monomials = []
        for (atoms, word), coefficient in poly.terms.items():
            powers = [[self._word(atom), power] for atom, power in atoms]
            monomials.append([str(coefficient), powers, self._word(word)])
        return {"shape": _codes(poly.shape), "monomials": monomials}

    def _word(self, word: Word) -> list[str]:
        return [self._name_of(letter.base) + ("'" if letter.transposed else "") for letter in word]

    def _name_of(self, letter: Letter) -> str:
        """Return the letter's name in the file. On its first use, list it after the letters that define it."""
        if letter in self._names:
            return self._names[letter]
        arguments = [self._poly(argument) for argument in letter.arguments]
        name = f"ones({letter.rows.code})" if letter.is_ones else letter.name
        if name in self._letters:
            name += f"#{len(self._names)}"
        self._names[letter] = name
        self._letters[name] = [letter.rows.code, letter.cols.code, letter.kind]
        if letter.free:
            self._letters[name] += [letter.name, *_codes(letter.members)]
        if letter.definition:
            labels = [label_code(label) for label in letter.definition.labels]
            self._definitions[name] = {"function": letter.definition.function, "arguments": arguments, "labels": labels}
        return name


def _codes(parts: Iterable[Space | Member]) -> list[str]:
    return [part.code for part in parts]
