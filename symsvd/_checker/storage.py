"""Certificates as JSON. What is read is untrusted: it is rebuilt through the algebra and checked again."""

from __future__ import annotations

import json
import re
from collections.abc import Iterable
from fractions import Fraction
from typing import Any

from symsvd._checker.algebra import (
    MEMBER_SUM,
    Definition,
    Kind,
    Label,
    Letter,
    Poly,
    Word,
    identity,
    label_code,
    letter,
    ones_letter,
    product,
    scalars,
    spelled,
    total,
)
from symsvd._checker.certificate import MOST_PRODUCTS, Fact, Factor, Rejected, Term, Theorem, TooLarge, check, cost
from symsvd._checker.codes import not_allowed, read_member, read_name, read_space
from symsvd._checker.definitions import MEANINGS, defined_letter
from symsvd._checker.members import generic_letter
from symsvd._checker.order import Known, Order, Pairing, Signed, Square, Total
from symsvd._checker.signs import Signs
from symsvd._checker.spaces import ONE, Member, Shape, Space

# Format 1 has no definitions: its letters are all free, and their equations are hypotheses.
# Format 2 has no families.
FORMAT = 3
_READABLE = (1, 2, FORMAT)
_LONGEST_WORD = 400
_HIGHEST_POWER = 1000
_MOST_ATOMS = 200
_DEEPEST_DEFINITION = 160
_LONGEST_DEFINITION = 50_000
_LARGEST_NUMBER = 10**400
_MOST_WORK = 2 * MOST_PRODUCTS
_NAME = re.compile(r"[A-Za-z][A-Za-z0-9_]*(#[A-Za-z0-9_#]+)?")
_LABEL = re.compile(r"[A-Za-z0-9_#*+:?~]{1,200}")
# A letter with one of these names would print as a function.
_FUNCTIONS = {*MEANINGS, "tr", "eye", "ones", "exp", "sin", "cos", "tanh", "relu", "elu", "kron"}
_RATIONAL = re.compile(r"-?[0-9]{1,400}(/[1-9][0-9]{0,400})?")


def dumps(theorems: Iterable[Theorem]) -> str:
    return json.dumps({"format": FORMAT, "certificates": [_Writer().certificate(own) for own in theorems]}) + "\n"


def certificates(text: str | bytes) -> list[Any]:
    """The certificates in a saved file, not yet checked."""
    try:
        saved = json.loads(text)
    except (ValueError, RecursionError) as error:
        raise Rejected(f"this is not a file of certificates: {error}") from None
    if not isinstance(saved, dict) or not isinstance(saved.get("certificates"), list):
        raise Rejected('this is not a file of certificates: it has no list "certificates"')
    if saved.get("format") not in _READABLE:
        raise Rejected(f"the file has format {saved.get('format')!r}, and this version reads formats 1 to {FORMAT}")
    return list(saved["certificates"])


def check_saved(saved: Any) -> Theorem:
    try:
        reader = _Reader(saved["letters"], saved.get("definitions", {}))
        signs, facts = reader.certificate(saved)
        if facts[-1].terms is None:
            raise Rejected("the claim has no proof")
        factors = [len(a.terms) * max(1, len(b.terms)) for fact in facts for a, b in fact.factors]
        reader.spend(sum(map(cost, facts)) + sum(n * n for n in factors) * len(signs.nonzero))
    except Rejected:
        raise
    except (ValueError, TypeError, LookupError, AttributeError) as error:
        raise Rejected(f"the certificate is malformed: {type(error).__name__}: {error}") from None
    return check(facts[-1], signs)


class _Writer:
    def __init__(self) -> None:
        self._names: dict[Letter, str] = {}
        self._letters: dict[str, list[str]] = {}
        self._definitions: dict[str, dict[str, Any]] = {}

    def certificate(self, theorem: Theorem) -> dict[str, Any]:
        facts = theorem.claim.support()
        numbers = {fact: n for n, fact in enumerate(facts)}
        saved: dict[str, Any] = {"facts": [self._fact(fact, numbers) for fact in facts]}
        lagrangians = [fact.gradient[0] for fact in facts if fact.gradient]
        saved["lagrangian"] = self._poly(lagrangians[0]) if lagrangians else None
        saved["nonzero"] = [self._poly(poly) for poly in theorem.signs.nonzero]
        # An inverse can be granted for the sake of another that the proof does not mention.
        inverses = [x for x in sorted(theorem.signs.inverses) if self._mentions(x.arguments[0].letters())]
        saved["inverses"] = [self._letter(x) for x in inverses]
        saved["positive"] = sorted(self._letter(x) for x in sorted(theorem.signs.positive) if self._mentions([x]))
        legend = {name: spelled(x) for x, name in self._names.items() if x.definition}
        return {"letters": self._letters, "definitions": self._definitions, **saved, "legend": legend}

    def _mentions(self, letters: Iterable[Letter]) -> bool:
        """What is known of one member of a family is known of each."""
        return set(map(generic_letter, letters)) <= set(map(generic_letter, self._names))

    def _fact(self, fact: Fact, numbers: dict[Fact, int]) -> dict[str, Any]:
        saved: dict[str, Any] = {"name": fact.name, "left": self._poly(fact.left), "right": self._poly(fact.right)}
        saved |= {} if fact.order is Order.EQUAL else {"order": fact.order}
        if fact.terms is None:
            wrt = self._letter(fact.gradient[1]) if fact.gradient else None
            defines = self._letter(fact.defines) if fact.defines else None
            return {**saved, "gradient": wrt, "extra": fact.extra, "defines": defines}
        saved["squared"], saved["of_squares"] = fact.squared, fact.of_squares
        saved["factors"] = [[self._poly(value), self._poly(cofactor)] for value, cofactor in fact.factors]
        saved["terms"] = [
            {
                "left": self._poly(term.left),
                "fact": numbers[term.fact],
                "transposed": term.transposed,
                "right": self._poly(term.right),
                "outer": None if term.outer is None else self._poly(term.outer),
            }
            | (
                {"renaming": {old.code: new.code for old, new in term.renaming}, "over": _codes(term.over)}
                if term.renaming or term.over
                else {}
            )
            for term in fact.terms
        ]
        if fact.order is not Order.EQUAL:
            saved["parts"] = [[self._piece(piece, numbers) for piece in part] for part in fact.parts]
            saved["scale"] = [self._piece(piece, numbers) for piece in fact.scale]
        return saved | ({"between": [numbers[half] for half in fact.between]} if fact.between else {})

    def _piece(self, piece: Signed, numbers: dict[Fact, int]) -> dict[str, Any]:
        match piece:
            case Known(poly, fact):
                return {"value": self._poly(poly), "fact": numbers[fact] if fact else None}
            case Square(root, weight):
                return {"root": self._poly(root), "weight": self._piece(weight, numbers)}
            case Total(summand, over):
                return {"summand": self._piece(summand, numbers), "over": _codes(over)}
            case Pairing(left, right):
                return {"left": self._piece(left, numbers), "right": self._piece(right, numbers)}

    def _poly(self, poly: Poly) -> dict[str, Any]:
        monomials = [
            [str(c), [[self._word(atom), power] for atom, power in atoms], self._word(word)]
            for (atoms, word), c in poly.terms.items()
        ]
        return {"shape": _codes(poly.shape), "monomials": monomials}

    def _word(self, word: Word) -> list[str]:
        return [self._letter(x.base) + "'" * x.transposed for x in word]

    def _letter(self, x: Letter) -> str:
        """Its name in the file. A letter is listed after those that define it."""
        if x not in self._names:
            arguments = [self._poly(argument) for argument in x.arguments]
            name = f"ones({x.rows.code})" if x.is_ones else x.name
            name += f"#{len(self._names)}" * (name in self._letters)
            self._names[x], self._letters[name] = (
                name,
                [x.rows.code, x.cols.code, x.kind, *([x.name, *_codes(x.members)] if x.free else [])],
            )
            if x.definition:
                self._definitions[name] = {
                    "function": x.definition.function,
                    "arguments": arguments,
                    "labels": [label_code(label) for label in x.definition.labels],
                }
        return self._names[x]


def _codes(parts: Iterable[Space | Member]) -> list[str]:
    return [part.code for part in parts]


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


def _refuse_numbered(members: Iterable[Member]) -> None:
    """Refuse a member such as the second. The checker takes a fact about one member to hold for every member."""
    for member in members:
        if isinstance(member.label, int):
            raise not_allowed(member.code)


def _members(codes: Iterable[str]) -> tuple[Member, ...]:
    return tuple(map(_member, codes))


def _exactly(kind: type, value: Any) -> Any:
    if type(value) is not kind:
        raise TypeError(f"expected {kind.__name__}, not {type(value).__name__}")
    return value


class _Reader:
    def __init__(self, letters: dict[str, list[str]], definitions: dict[str, Any]) -> None:
        self._letters: dict[str, Letter] = {}
        self._work = 0
        for name, (rows, cols, kind, *family) in letters.items():
            # The members of a family have one name, and are told apart in the file.
            own, *members = family or [name]
            shape = _space(rows), _space(cols)
            if kind == Kind.ONES:
                if name != f"ones({rows})" or shape[1] != ONE or shape[0] == ONE:
                    raise ValueError(f"{name[:40]!r} is no vector of ones")
                x = ones_letter(shape[0])
            elif name in definitions:
                x = self._defined(_name(own), definitions[name], (shape, Kind(kind)))
            elif own in _FUNCTIONS:
                raise ValueError(f"a letter cannot be called {own}")
            else:
                x = letter(_name(own), *shape, Kind(kind), _members(members))
            self._letters |= {name: x, name + "'": x.T}

    def _defined(self, name: str, saved: Any, form: tuple[Shape, Kind]) -> Letter:
        arguments = tuple(map(self._poly, _exactly(list, saved["arguments"])))
        read_label = _member if saved["function"] == MEMBER_SUM else _label
        labels: tuple[Label, ...] = tuple(map(read_label, _exactly(list, saved["labels"])))
        if saved["function"] in ("tr", "eye", "ones") or (labels and saved["function"] in _FUNCTIONS):
            raise ValueError(f"{name[:40]} is not defined as {saved['function']} is")
        x = defined_letter(name, Definition(_name(saved["function"]), arguments, labels), form)
        if x.depth > _DEEPEST_DEFINITION or x.length > _LONGEST_DEFINITION:
            raise TooLarge(f"written out, the definition of {name} passes the limit on length or depth")
        # Its equations are at most quadratic in its argument.
        self.spend(
            sum(len(a.terms) ** 2 * (1 + a.longest**2 // 64) for a in arguments if saved["function"] in MEANINGS)
        )
        return x

    def spend(self, work: int) -> None:
        self._work += work
        if self._work > _MOST_WORK:
            raise TooLarge(f"the certificate passes the limit of {_MOST_WORK:,} products")

    def certificate(self, saved: Any) -> tuple[Signs, list[Fact]]:
        positive = frozenset(self._letters[name] for name in _exactly(list, saved["positive"]))
        inverses = frozenset(self._letters[name] for name in _exactly(list, saved.get("inverses", [])))
        signs = Signs(positive, tuple(map(self._poly, _exactly(list, saved["nonzero"]))), inverses)
        lagrangian = None if saved["lagrangian"] is None else self._poly(saved["lagrangian"])
        facts: dict[int, Fact] = {}
        for entry in saved["facts"]:
            head = _exactly(str, entry["name"]), self._poly(entry["left"]), self._poly(entry["right"])
            order = Order(entry.get("order", Order.EQUAL))
            if "terms" in entry:
                terms = tuple(self._term(term, facts) for term in _exactly(list, entry["terms"]))
                factors = tuple(Factor(self._poly(a), self._poly(b)) for a, b in entry["factors"])
                squared, of_squares = _exactly(bool, entry["squared"]), _exactly(bool, entry.get("of_squares", False))
                facts[len(facts)] = Fact(
                    *head,
                    terms,
                    factors,
                    squared=squared,
                    of_squares=of_squares,
                    order=order,
                    parts=tuple(tuple(self._piece(own, facts) for own in part) for part in entry.get("parts", ())),
                    scale=tuple(self._known(own, facts) for own in entry.get("scale", ())),
                    between=tuple(facts[_exactly(int, half)] for half in entry.get("between", ())),
                )
            else:
                wrt = entry["gradient"]
                gradient = None if wrt is None else (_exactly(Poly, lagrangian), self._letters[wrt].base)
                defines = None if entry.get("defines") is None else self._letters[entry["defines"]].base
                facts[len(facts)] = Fact(
                    *head, gradient=gradient, extra=_exactly(bool, entry["extra"]), defines=defines, order=order
                )
        return signs, list(facts.values())

    def _piece(self, saved: Any, earlier: dict[int, Fact]) -> Signed:
        if "summand" in saved:
            return Total(self._known(saved["summand"], earlier), _members(saved["over"]))
        if "left" in saved:
            return Pairing(self._matrix(saved["left"], earlier), self._known(saved["right"], earlier))
        return self._matrix(saved, earlier)

    def _matrix(self, saved: Any, earlier: dict[int, Fact]) -> Known | Square:
        if "root" in saved:
            return Square(self._poly(saved["root"]), self._known(saved["weight"], earlier))
        return self._known(saved, earlier)

    def _known(self, saved: Any, earlier: dict[int, Fact]) -> Known:
        fact = None if saved["fact"] is None else earlier[_exactly(int, saved["fact"])]
        return Known(self._poly(saved["value"]), fact)

    def _term(self, saved: Any, earlier: dict[int, Fact]) -> Term:
        outer = None if saved["outer"] is None else self._poly(saved["outer"])
        fact = earlier[_exactly(int, saved["fact"])]
        flip = _exactly(bool, saved["transposed"])
        pairs = _exactly(dict, saved.get("renaming", {}))
        renaming = tuple(zip(_members(pairs), _members(pairs.values()), strict=True))
        over = _members(saved.get("over", ()))
        return Term(self._poly(saved["left"]), fact, flip, self._poly(saved["right"]), outer, renaming, over)

    def _poly(self, saved: Any) -> Poly:
        rows, cols = map(_space, _exactly(list, saved["shape"]))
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
