"""Raw trees, which are what the grammar makes of the tokens.

No name has been looked up yet, so `ab` may still be one name or a product, and `f(x)` a call or a product.
A `Statement` holds lines, and lines hold relations and expressions. An `Expression` is a sum of products of
`Operand`s, and an operand is an `Atom` with postfixes.
"""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import dataclass, field
from enum import Enum, StrEnum, auto
from itertools import chain
from typing import NamedTuple

from symsvd._checker.spaces import Space
from symsvd._errors import Span
from symsvd._syntax.tree import Sense


@dataclass(frozen=True)
class RawNode:
    """Any part of a raw tree. Its span is for error messages, and does not count when nodes are compared."""

    span: Span = field(compare=False, repr=False, kw_only=True)


# Atoms


@dataclass(frozen=True)
class Letters(RawNode):
    """A word with its subscripts. It is one name, or several names that were typed without spaces."""

    # The word and its subscripts, joined by underscores.
    written: str
    # The places in `written` where one name may end and the next start.
    cuts: frozenset[int] = frozenset()
    # The accents of its first name, innermost first.
    accents: tuple[str, ...] = ()
    # The labels of its last name, such as "*" for `w^*` and "1" for `w^{(1)}`.
    labels: tuple[str, ...] = ()


@dataclass(frozen=True)
class Digits(RawNode):
    """A number as it was typed, such as `2`, `0.5` or `1e-3`."""

    written: str


@dataclass(frozen=True)
class RawSize(RawNode):
    """A size as it was typed, with the names that occur in it."""

    space: Space
    symbols: tuple[Letters, ...] = ()


@dataclass(frozen=True)
class Filled(RawNode):
    """A vector or a matrix of ones or of zeros: a bold 1, or a 1 or a 0 with its sizes below."""

    is_ones: bool
    sizes: tuple[RawSize, ...]


class Enclosure(Enum):
    """What stands around the expressions of an `Enclosed`."""

    ROUND = auto()
    SQUARE = auto()
    BRACES = auto()
    ANGLES = auto()
    # Brackets around factors with ⊗ between them.
    KRONECKER = auto()
    FRACTION = auto()
    RADICAL = auto()
    # Double bars: plain, with a 2 below, and with a 1 below. On a matrix, the 2 makes another norm.
    BARS = auto()
    BARS_OF_TWO = auto()
    BARS_OF_ONE = auto()
    SINGLE_BARS = auto()
    # Brackets with a + below.
    POSITIVE_PART = auto()


@dataclass(frozen=True)
class Enclosed(RawNode):
    """Expressions in brackets, between bars, in a fraction or under a root."""

    enclosure: Enclosure
    items: tuple[Expression, ...]


@dataclass(frozen=True)
class Cells(RawNode):
    """The entries or blocks of a LaTeX matrix."""

    rows: tuple[tuple[Expression, ...], ...]


class Restriction(NamedTuple):
    """What limits the index of a sum, such as `!= i` in `sum_{k != i}`."""

    operator: Sense
    other_index: str


@dataclass(frozen=True)
class SumSign(RawNode):
    """The sign of a sum, with its limits. What it sums follows it in the product."""

    # The indices, joined by underscores.
    subscript: str
    # The upper limit, if one was typed.
    last: RawSize | None
    restriction: Restriction | None = None


Atom = Letters | Digits | Filled | Enclosed | Cells | SumSign


# Expressions


class Mark(Enum):
    """The kind of a postfix."""

    # Two spellings of a transpose. Unlike a prime, a T cannot be meant as a derivative.
    PRIME = auto()
    LETTER_T = auto()
    # A pseudo-inverse.
    DAGGER = auto()
    # A power written with `^`, and one written with `**`.
    POWER = auto()
    STARS = auto()
    # One entry, as in `w[1]` and `A[1,2]`.
    POSITION = auto()
    # A slice, as in `A_{i,:}` and `A_{:,j}`.
    ROW = auto()
    COLUMN = auto()


@dataclass(frozen=True)
class Postfix(RawNode):
    """An operation that is written after its operand, such as a transpose or a power."""

    mark: Mark
    # The exponent of a power, or the row or column of a slice.
    argument: Expression | None = None
    # The one or two numbers that pick an entry.
    position: tuple[int, ...] = ()


class Joint(StrEnum):
    """The sign between two operands of a product."""

    SIDE_BY_SIDE = ""
    STAR = "*"
    DOT = "·"
    CROSS = "×"
    AT = "@"
    ENTRYWISE = "∘"
    OVER = "/"


@dataclass(frozen=True)
class Operand(RawNode):
    """One factor or divisor of a product, and how it is joined to the operand before it."""

    atom: Atom
    postfixes: tuple[Postfix, ...] = ()
    joint: Joint = Joint.SIDE_BY_SIDE
    # Whether a minus stands before it, as in `a * -b`.
    is_negated: bool = False


class Term(NamedTuple):
    """A product with its sign, which is 1 or -1."""

    sign: int
    operands: tuple[Operand, ...]


@dataclass(frozen=True)
class Expression(RawNode):
    """A sum of products."""

    terms: tuple[Term, ...]

    @classmethod
    def of(cls, atom: Atom, sign: int = 1) -> Expression:
        """Make the expression that is one atom, or its negative."""
        operand = Operand(atom, span=atom.span)
        return cls((Term(sign, (operand,)),), span=atom.span)

    @property
    def only_atom(self) -> Atom | None:
        """Return the atom, if the expression is nothing else."""
        match self.terms:
            case [(1, [Operand(atom, postfixes=(), is_negated=False)])]:
                return atom
        return None

    def products(self) -> Iterator[tuple[Operand, ...]]:
        """Yield the operands of each product, also of those inside brackets and matrices."""
        for _, operands in self.terms:
            yield operands
            for operand in operands:
                for inner in _expressions_in(operand.atom):
                    yield from inner.products()


def _expressions_in(atom: Atom) -> tuple[Expression, ...]:
    if isinstance(atom, Cells):
        return tuple(chain.from_iterable(atom.rows))
    return atom.items if isinstance(atom, Enclosed) else ()


@dataclass(frozen=True)
class RawRelation(RawNode):
    """A relation, with an operator between each two sides. A property such as `is invertible` has one side."""

    sides: tuple[Expression, ...]
    operators: tuple[Sense, ...]


# Parts of statements


@dataclass(frozen=True)
class Quantifier(RawNode):
    """A "for all" of one index, with the size that it runs to, if that was typed."""

    index: Letters
    last: RawSize | None


@dataclass(frozen=True)
class Head(RawNode):
    """The left side of a definition: a name, with its arguments if it has any."""

    name: Letters
    arguments: tuple[Letters, ...] = ()


@dataclass(frozen=True)
class Declaration(RawNode):
    """One name of a declaration, with what was typed after it."""

    name: Letters
    # It is () after `in R`, and None if no shape was typed.
    shape: tuple[RawSize, ...] | None = None
    # The words "symmetric" and "diagonal".
    structure: tuple[str, ...] = ()
    bounds: tuple[RawRelation, ...] = ()


# Statements


@dataclass(frozen=True)
class IndexLine(RawNode):
    """A declaration of indices: `index i, j in 1..N`."""

    names: tuple[Letters, ...]
    last: RawSize


@dataclass(frozen=True)
class ValuesLine(RawNode):
    """A declaration of values: `variable w, v in R^d`. The keyword is "parameter", "data" or "variable"."""

    keyword: str
    declarations: tuple[Declaration, ...]


@dataclass(frozen=True)
class FeatureLine(RawNode):
    """A declaration of feature maps: `feature phi(x_i) in R^d as Phi`. An abstract map has no body."""

    heads: tuple[Head, ...]
    body: Expression | None
    shape: tuple[RawSize, ...] | None
    # The name after `as`.
    stack: Letters | None


class DefinitionKeyword(StrEnum):
    """The keyword of a definition."""

    LET = auto()
    KERNEL = auto()
    EIGENVALUE = auto()
    MODEL = auto()
    LAGRANGIAN = auto()
    DEFAULT = auto()


@dataclass(frozen=True)
class DefinitionLine(RawNode):
    """A name with its formula: `model f(x) = w' phi(x)`."""

    keyword: DefinitionKeyword
    head: Head
    body: Expression


@dataclass(frozen=True)
class ClusterLine(RawNode):
    """The choice of the model to cluster by: `cluster by f`."""

    model: Letters


@dataclass(frozen=True)
class AssumeLine(RawNode):
    """Assumptions: `assume c > 0, A is invertible`."""

    relations: tuple[RawRelation, ...]


@dataclass(frozen=True)
class ObjectiveLine(RawNode):
    """The objective: `minimize J = w'w`. The keyword is "minimize", "maximize" or "stationary"."""

    keyword: str
    # The variables under the keyword, as in `min_{w, b}`.
    variables: tuple[Declaration, ...]
    name: Letters | None
    body: Expression


@dataclass(frozen=True)
class ConstraintLine(RawNode):
    """One constraint: `alpha_i: e_i = w' phi(x_i)`. The label names its multiplier."""

    label: Letters | None
    relation: RawRelation


@dataclass(frozen=True)
class ClaimLine(RawNode):
    """A claim with its hypotheses: `prove a = b given c = 0`. The keyword is "prove", "refute" or "when"."""

    keyword: str
    label: Letters | None
    relations: tuple[RawRelation, ...]
    given: tuple[RawRelation, ...]
    assuming: tuple[RawRelation, ...]


StatementLine = (
    IndexLine
    | ValuesLine
    | FeatureLine
    | DefinitionLine
    | AssumeLine
    | ObjectiveLine
    | ConstraintLine
    | ClaimLine
    | ClusterLine
)


@dataclass(frozen=True)
class Statement:
    """One statement of a file. It has several lines if it lists constraints, or has them after its objective."""

    lines: tuple[StatementLine, ...]
    quantifiers: tuple[Quantifier, ...] = ()
    # Whether a constraint with no label may come next.
    opens_constraints: bool = False
    # In NumPy's style, `*` and `**` work entry by entry.
    is_numpy: bool = False
    # In LaTeX, braces do not show.
    is_latex: bool = False
