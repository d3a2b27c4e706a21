"""Certificates as JSON. What is read is untrusted: it is rebuilt through the algebra and checked again."""

from __future__ import annotations

import json
import re
from collections.abc import Iterable, Mapping
from fractions import Fraction
from typing import Any

from symsvd._checker.algebra import (
    KINDS,
    ONE,
    Letter,
    Poly,
    Word,
    identity,
    letter,
    ones_letter,
    product,
    scalars,
    total,
)
from symsvd._checker.certificate import MOST_PRODUCTS, Checker, Fact, Factor, Rejected, Term, Theorem, TooLarge, cost
from symsvd._checker.signs import Signs

FORMAT = 1
_LONGEST_WORD = 400
_HIGHEST_POWER = 1000
_MOST_ATOMS = 200
_LARGEST_NUMBER = 10**400
_MOST_WORK = 2 * MOST_PRODUCTS
_NAME = re.compile(r"[A-Za-z][A-Za-z0-9_]*(#[A-Za-z0-9_#]+)?")
_SPACE = re.compile(r"[1-9][0-9]{0,8}|(?=.*[A-Za-z])[A-Za-z0-9_#*+]{1,200}")
_RATIONAL = re.compile(r"-?[0-9]{1,400}(/[1-9][0-9]{0,400})?")


def dumps(theorems: Iterable[tuple[Theorem, Mapping[str, str]]]) -> str:
    """Each theorem comes with a legend, which says what its made-up letters stand for and is not checked."""
    saved = []
    for theorem, legend in theorems:
        own = _Writer().certificate(theorem)
        saved.append({**own, "legend": {name: legend[name] for name in own["letters"] if name in legend}})
    return json.dumps({"format": FORMAT, "certificates": saved}) + "\n"


def certificates(text: str) -> list[Any]:
    """The certificates in a saved file, not yet checked."""
    try:
        saved = json.loads(text)
    except (ValueError, RecursionError) as error:
        raise Rejected(f"this is not a file of certificates: {error}") from None
    if not isinstance(saved, dict) or not isinstance(saved.get("certificates"), list):
        raise Rejected('this is not a file of certificates: it has no list "certificates"')
    if saved.get("format") != FORMAT:
        raise Rejected(f"the file has format {saved.get('format')!r}, and this version reads format {FORMAT}")
    return list(saved["certificates"])


def check_saved(saved: Any) -> Theorem:
    try:
        reader = _Reader(saved["letters"])
        signs, facts = reader.certificate(saved)
        if facts[-1].terms is None:
            raise Rejected("the claim has no proof")
        factors = [len(a.terms) * max(1, len(b.terms)) for fact in facts for a, b in fact.factors]
        reader.spend(sum(map(cost, facts)) + sum(n * n for n in factors) * len(signs.nonzero))
    except Rejected:
        raise
    except (ValueError, TypeError, LookupError, AttributeError) as error:
        raise Rejected(f"the certificate is malformed: {type(error).__name__}: {error}") from None
    return Checker().check(facts[-1], signs)


class _Writer:
    def __init__(self) -> None:
        self._letters: dict[str, list[str]] = {}

    def certificate(self, theorem: Theorem) -> dict[str, Any]:
        facts = theorem.claim.support()
        numbers = {fact: n for n, fact in enumerate(facts)}
        saved: dict[str, Any] = {"facts": [self._fact(fact, numbers) for fact in facts]}
        lagrangians = [fact.gradient[0] for fact in facts if fact.gradient]
        saved["lagrangian"] = self._poly(lagrangians[0]) if lagrangians else None
        saved["nonzero"] = [self._poly(poly) for poly in theorem.signs.nonzero]
        saved["positive"] = sorted(x.name for x in theorem.signs.positive if x.name in self._letters)
        return {"letters": self._letters, **saved}

    def _fact(self, fact: Fact, numbers: dict[Fact, int]) -> dict[str, Any]:
        saved: dict[str, Any] = {"name": fact.name, "left": self._poly(fact.left), "right": self._poly(fact.right)}
        if fact.terms is None:
            wrt = self._letter(fact.gradient[1]) if fact.gradient else None
            return {**saved, "gradient": wrt, "extra": fact.extra}
        saved["squared"] = fact.squared
        saved["factors"] = [[self._poly(value), self._poly(cofactor)] for value, cofactor in fact.factors]
        saved["terms"] = [
            {
                "left": self._poly(term.left),
                "fact": numbers[term.fact],
                "transposed": term.transposed,
                "right": self._poly(term.right),
                "outer": None if term.outer is None else self._poly(term.outer),
            }
            for term in fact.terms
        ]
        return saved

    def _poly(self, poly: Poly) -> dict[str, Any]:
        monomials = [
            [str(c), [[self._word(atom), power] for atom, power in atoms], self._word(word)]
            for (atoms, word), c in poly.terms.items()
        ]
        return {"shape": list(poly.shape), "monomials": monomials}

    def _word(self, word: Word) -> list[str]:
        return [self._letter(x.base) + "'" * x.transposed for x in word]

    def _letter(self, x: Letter) -> str:
        name = f"ones({x.rows})" if x.kind == "ones" else x.name
        self._letters[name] = [x.rows, x.cols, x.kind]
        return name


def _matching(pattern: re.Pattern[str], text: str) -> str:
    if not pattern.fullmatch(text):
        raise ValueError(f"{text[:40]!r} is not allowed here")
    return text


def _exactly(kind: type, value: Any) -> Any:
    if type(value) is not kind:
        raise TypeError(f"expected {kind.__name__}, not {type(value).__name__}")
    return value


class _Reader:
    def __init__(self, letters: dict[str, list[str]]) -> None:
        self._letters: dict[str, Letter] = {}
        self._work = 0
        for name, (rows, cols, kind) in letters.items():
            shape = _matching(_SPACE, rows), _matching(_SPACE, cols)
            if kind == "ones" and name == f"ones({rows})" and cols == ONE != rows:
                x = ones_letter(rows)
            elif kind in KINDS and kind != "ones":
                x = letter(_matching(_NAME, name), *shape, kind)
            else:
                raise ValueError(f"{name[:40]!r} has no known kind")
            self._letters |= {name: x, name + "'": x.T}

    def spend(self, work: int) -> None:
        self._work += work
        if self._work > _MOST_WORK:
            raise TooLarge(f"the certificate passes the limit of {_MOST_WORK:,} products")

    def certificate(self, saved: Any) -> tuple[Signs, list[Fact]]:
        positive = frozenset(self._letters[name] for name in _exactly(list, saved["positive"]))
        signs = Signs(positive, tuple(map(self._poly, _exactly(list, saved["nonzero"]))))
        lagrangian = None if saved["lagrangian"] is None else self._poly(saved["lagrangian"])
        facts: dict[int, Fact] = {}
        for entry in saved["facts"]:
            head = _exactly(str, entry["name"]), self._poly(entry["left"]), self._poly(entry["right"])
            if "terms" in entry:
                terms = tuple(self._term(term, facts) for term in _exactly(list, entry["terms"]))
                factors = tuple(Factor(self._poly(a), self._poly(b)) for a, b in entry["factors"])
                facts[len(facts)] = Fact(*head, terms, factors, squared=_exactly(bool, entry["squared"]))
            else:
                wrt = entry["gradient"]
                gradient = None if wrt is None else (_exactly(Poly, lagrangian), self._letters[wrt].base)
                facts[len(facts)] = Fact(*head, gradient=gradient, extra=_exactly(bool, entry["extra"]))
        return signs, list(facts.values())

    def _term(self, saved: Any, earlier: dict[int, Fact]) -> Term:
        outer = None if saved["outer"] is None else self._poly(saved["outer"])
        fact = earlier[_exactly(int, saved["fact"])]
        flip = _exactly(bool, saved["transposed"])
        return Term(self._poly(saved["left"]), fact, flip, self._poly(saved["right"]), outer)

    def _poly(self, saved: Any) -> Poly:
        rows, cols = (_matching(_SPACE, space) for space in _exactly(list, saved["shape"]))
        parts = []
        for coefficient, atoms, word in _exactly(list, saved["monomials"]):
            part = self._word(word) if _exactly(list, word) else identity(rows)
            if len(_exactly(list, atoms)) > _MOST_ATOMS:
                raise TooLarge(f"a monomial passes the limit of {_MOST_ATOMS} factors")
            for atom, power in atoms:
                self.spend(1 + len(atoms) // 16 + len(atom) ** 2 // 16)
                [((closed, _), size)] = self._word(atom).trace().terms.items()
                if size != 1 or not 0 < abs(_exactly(int, power)) <= _HIGHEST_POWER:
                    raise ValueError(f"a power must be of symbols, and at most {_HIGHEST_POWER}")
                part = scalars(tuple((a, n * power) for a, n in closed)) * part
            parts.append(part.scaled(Fraction(_matching(_RATIONAL, coefficient))))
        self.spend(len(parts))
        poly = total((rows, cols), parts)
        if len(poly.terms) < len(parts) or any(abs(c) > _LARGEST_NUMBER for c in poly.terms.values()):
            raise ValueError("a polynomial has like terms, or too large a number")
        return poly

    def _word(self, names: list[str]) -> Poly:
        if len(_exactly(list, names)) > _LONGEST_WORD:
            raise ValueError(f"a word passes the limit of {_LONGEST_WORD} letters")
        return product(*(self._letters[name] for name in names))
