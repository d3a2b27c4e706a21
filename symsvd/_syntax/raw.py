"""What the grammar makes of the tokens. No name has been looked up, so a word may still be a product or a call."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import dataclass, field
from enum import Enum, StrEnum, auto

from symsvd._checker.spaces import Space
from symsvd._errors import Span
from symsvd._syntax.tree import Sense

AIM_WORDS = ("min", "max", "minimize", "maximize", "minimise", "maximise", "argmin", "argmax", "stationary")


@dataclass(frozen=True)
class Written:
    span: Span = field(compare=False, repr=False, kw_only=True)


@dataclass(frozen=True)
class Letters(Written):
    """A word with its subscripts, joined by underscores."""

    written: str
    # The places in it where one name may end and another start.
    cuts: frozenset[int] = frozenset()
    # Its first name has the accents; its last has the labels, which are what `^*` and `^{(1)}` hold.
    accents: tuple[str, ...] = ()
    labels: tuple[str, ...] = ()


@dataclass(frozen=True)
class Digits(Written):
    written: str


@dataclass(frozen=True)
class Extent(Written):
    """A size, and each symbol in it."""

    space: Space
    symbols: tuple[Letters, ...] = ()


@dataclass(frozen=True)
class Filled(Written):
    """A bold 1, or a 1 or a 0 with its sizes below."""

    is_ones: bool
    sizes: tuple[Extent, ...]


class Enclosure(Enum):
    ROUND = auto()
    SQUARE = auto()
    BRACES = auto()
    ANGLES = auto()
    KRONECKER = auto()
    FRACTION = auto()
    RADICAL = auto()
    BARS = auto()
    # With a 2 below: on a matrix, that is another norm.
    BARS_OF_TWO = auto()
    BARS_OF_ONE = auto()
    SINGLE_BARS = auto()
    # With a + below.
    POSITIVE_PART = auto()


@dataclass(frozen=True)
class Enclosed(Written):
    enclosure: Enclosure
    items: tuple[Expression, ...]


@dataclass(frozen=True)
class Cells(Written):
    rows: tuple[tuple[Expression, ...], ...]


@dataclass(frozen=True)
class SumSign(Written):
    subscript: str
    last: Extent | None
    # As in `u != v`.
    restriction: tuple[Sense, str] | None = None


class Mark(Enum):
    PRIME = auto()
    # Unlike a prime, this cannot be a derivative.
    LETTER_T = auto()
    DAGGER = auto()
    POWER = auto()
    STARS = auto()
    POSITION = auto()
    # As in A_{i,:} and A_{:,j}. The argument says which.
    ROW = auto()
    COLUMN = auto()


@dataclass(frozen=True)
class Postfix(Written):
    mark: Mark
    argument: Expression | None = None
    position: tuple[int, ...] = ()


class Joint(StrEnum):
    SIDE_BY_SIDE = ""
    STAR = "*"
    DOT = "·"
    CROSS = "×"
    AT = "@"
    ENTRYWISE = "∘"
    OVER = "/"


Atom = Letters | Digits | Filled | Enclosed | Cells | SumSign


@dataclass(frozen=True)
class Operand(Written):
    """A factor, and how it is joined to the one before."""

    atom: Atom
    postfixes: tuple[Postfix, ...] = ()
    joint: Joint = Joint.SIDE_BY_SIDE
    is_negated: bool = False


@dataclass(frozen=True)
class Expression(Written):
    """Products, each with its sign."""

    terms: tuple[tuple[int, tuple[Operand, ...]], ...]

    @classmethod
    def of(cls, atom: Atom) -> Expression:
        return cls(((1, (Operand(atom, span=atom.span),)),), span=atom.span)

    @property
    def only_atom(self) -> Atom | None:
        match self.terms:
            case [(1, [Operand(atom, (), _, False)])]:
                return atom
        return None

    def products(self) -> Iterator[tuple[Operand, ...]]:
        """Each product in it, at any depth."""
        for _, operands in self.terms:
            yield operands
            for atom in (operand.atom for operand in operands):
                rows = atom.rows if isinstance(atom, Cells) else [atom.items] if isinstance(atom, Enclosed) else []
                yield from (own for row in rows for item in row for own in item.products())


@dataclass(frozen=True)
class Compared(Written):
    """Two sides or more; only one before `is invertible`."""

    sides: tuple[Expression, ...]
    operators: tuple[Sense, ...]


@dataclass(frozen=True)
class Quantifier(Written):
    """ "For all" of an index, and the size that it was said to run to."""

    index: Letters
    last: Extent | None


@dataclass(frozen=True)
class Head(Written):
    """A name, with the names in its brackets if it has any."""

    name: Letters
    arguments: tuple[Letters, ...] = ()


@dataclass(frozen=True)
class Declared(Written):
    name: Letters
    shape: tuple[Extent, ...] | None = None
    structure: tuple[str, ...] = ()
    bounds: tuple[Compared, ...] = ()


@dataclass(frozen=True)
class IndexLine(Written):
    names: tuple[Letters, ...]
    last: Extent


@dataclass(frozen=True)
class ValuesLine(Written):
    keyword: str
    groups: tuple[Declared, ...]


@dataclass(frozen=True)
class FeatureLine(Written):
    heads: tuple[Head, ...]
    body: Expression | None
    shape: tuple[Extent, ...] | None
    stack: Letters | None


class Defining(StrEnum):
    LET = auto()
    KERNEL = auto()
    EIGENVALUE = auto()
    MODEL = auto()
    LAGRANGIAN = auto()
    DEFAULT = auto()


@dataclass(frozen=True)
class DefinitionLine(Written):
    keyword: Defining
    head: Head
    body: Expression


@dataclass(frozen=True)
class ClusterLine(Written):
    model: Letters


@dataclass(frozen=True)
class AssumeLine(Written):
    relations: tuple[Compared, ...]


@dataclass(frozen=True)
class ObjectiveLine(Written):
    keyword: str
    # What is listed under the keyword.
    listed: tuple[Declared, ...]
    name: Letters | None
    body: Expression


@dataclass(frozen=True)
class ConstraintLine(Written):
    label: Letters | None
    relation: Compared


@dataclass(frozen=True)
class ClaimLine(Written):
    keyword: str
    label: Letters | None
    relations: tuple[Compared, ...]
    given: tuple[Compared, ...]
    assuming: tuple[Compared, ...]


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
    """An objective comes with its constraints, and a line can have several of those."""

    lines: tuple[StatementLine, ...]
    quantifiers: tuple[Quantifier, ...] = ()
    # Whether a constraint with no label may come next.
    opens_constraints: bool = False
    is_numpy: bool = False
    is_latex: bool = False
