"""What every function says about itself."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Iterator, Sequence
from enum import Enum, auto
from typing import TYPE_CHECKING, Any, NamedTuple, Protocol

from symsvd import _limits
from symsvd._checker.algebra import Definition, Kind, Label, Letter, Poly, letters_in, product
from symsvd._checker.definitions import defined_letter
from symsvd._checker.members import members_of
from symsvd._checker.names import typed, variant
from symsvd._checker.order import Order
from symsvd._checker.spaces import ONE, Member, Shape, Space
from symsvd._model import polynomials as polys
from symsvd._model.bounded_expansion import LimitRefusal, Refusal
from symsvd._syntax.printer import Piece, Printer
from symsvd._syntax.tree import Call, Node

if TYPE_CHECKING:
    from symsvd._model.lowering import Lowering
    from symsvd._model.scope import Scope

# A matrix of exact or symbolic numbers, and a SymPy expression.
Entries = Any
Expr = Any


class Arithmetic(Protocol):
    """Small matrices of some kind of number, as NumPy arrays of objects."""

    def filled(self, rows: int, cols: int, value: Any = 0) -> Entries: ...
    def eye(self, size: int) -> Entries: ...
    def each(self, function: Callable[[Any], Any], matrix: Entries) -> Entries: ...
    def stacked(self, parts: Sequence[Entries]) -> Entries: ...
    def times(self, left: Entries, right: Entries) -> Entries: ...
    def inverse(self, matrix: Entries) -> Entries: ...
    def pseudoinverse(self, matrix: Entries) -> Entries: ...
    def log_determinant(self, matrix: Entries) -> Any: ...
    def root(self, value: Any) -> Any: ...
    def positive_part(self, value: Any) -> Any: ...
    def elementary(self, name: str, value: Any) -> Any:
        """SymPy's function of that name."""


class Law(NamedTuple):
    """An instance of a function's law. The left side of a substitution is always replaced."""

    name: str
    left: Poly
    right: Poly
    is_substitution: bool = True
    order: Order = Order.EQUAL


class Axis(Enum):
    """Of a function's first argument, or the size 1."""

    ROWS = auto()
    COLS = auto()
    SINGLE = auto()


SAME_SHAPE, SCALAR_SHAPE = (Axis.ROWS, Axis.COLS), (Axis.SINGLE, Axis.SINGLE)


class Function:
    name: str
    # The least and the greatest number of arguments.
    arity = 1, 1
    # Whether an author can write it, or only the lowering.
    can_be_typed = True
    # Whether its values on fractions can be irrational, and so slow to compute with.
    is_irrational = False
    # The shape of the value, where the first argument decides it. Sizes are inferred through such a function.
    shape_rule: tuple[Axis, Axis] | None = None
    takes_square = False

    def lower(self, call: Call, lowering: Lowering) -> Poly:
        """The value of a call, with the shapes of its arguments checked."""
        return self.of(lowering.scope, *map(lowering.lower, call.arguments))

    def of(self, scope: Scope, *arguments: Poly) -> Poly:
        """The value at arguments of the right shapes."""
        return self.make(scope, arguments)

    def laws(self, scope: Scope, letters: list[Letter]) -> Iterable[Law]:
        """What holds among these letters, beyond what the checker knows. Laws are trusted."""
        return ()

    def adjoints(self, scope: Scope, x: Letter, outer: Poly) -> list[Poly]:
        """A scalar's gradient in each argument of the letter, given its gradient in the letter."""
        raise Refusal(f"a gradient through {typed(self.name)} is not supported")

    def bounds(self, scope: Scope, letters: list[Letter]) -> Iterable[Law]:
        """The laws that only proofs of inequalities take."""
        return ()

    def value(self, arithmetic: Arithmetic, *arguments: Entries) -> Entries:
        """The value on small matrices. It must not lean on the lowering, which it is there to confirm."""
        raise NotImplementedError(self.name)

    def value_of_letter(self, arithmetic: Arithmetic, x: Letter, arguments: list[Entries], sizes: list[int]) -> Entries:
        return self.value(arithmetic, *arguments)

    def written(self, x: Letter, arguments: tuple[Node, ...]) -> Node:
        """The tree for one of its letters."""
        return Call(self.name, arguments)

    def latex(self, printer: Printer, arguments: tuple[Node, ...]) -> Piece | None:
        """None to be typeset as a name with brackets."""
        return None

    def in_sympy(self, sympy: Any, x: Letter, *arguments: Expr) -> Expr | None:
        """None where SymPy has no form that is safe."""
        return None

    def array_code(self, x: Letter, *arguments: str) -> str:
        """Python on arrays or tensors, through `ops`. A diagonal matrix comes and goes as a column."""
        return f"ops.{self.name}({', '.join(arguments)})"

    def sizes(self, x: Letter) -> list[Space]:
        """The sizes that the value of its letter takes, beside the arguments."""
        return []

    def operator_routine(self, x: Letter) -> str | None:
        """The runtime's function that keeps the structure of a known argument, if there is one."""
        return None

    def gave(self, x: Letter | None) -> bool:
        return x is not None and x.definition is not None and x.definition.function == self.name

    def among(self, letters: Iterable[Letter]) -> list[Letter]:
        return [x for x in letters if self.gave(x)]

    def make(
        self,
        scope: Scope,
        arguments: tuple[Poly, ...],
        form: tuple[Shape, Kind] | None = None,
        labels: tuple[Label, ...] = (),
        name: str = "",
        members: tuple[Member, ...] = (),
    ) -> Poly:
        """The letter for the value. Making it assumes that the value exists."""
        key = Definition(self.name, arguments, labels), form and form[0]
        if key not in scope.applications:
            scope.work.spend(1)
            if sum(x.length for own in arguments for term in own.terms for x in letters_in(term)) > _limits.WRITTEN_OUT:
                raise LimitRefusal(
                    f"with its definitions written out, this passes the limit of {_limits.WRITTEN_OUT:,} symbols"
                )
            # The value for one member must be the same letter, whichever member it was first made for.
            is_of_a_family = any(map(members_of, arguments)) or any(
                isinstance(label, Space) and label.members for label in labels
            )
            serial = "member" if is_of_a_family else f"{len(scope.applications) + 1:03}"
            scope.applications[key] = defined_letter(name or variant(self.name, serial), key[0], form, members)
        scope.assumed = scope.assumed.plus(written=[scope.applications[key]])
        return product(scope.applications[key])

    def multiples(self, scope: Scope, argument: Poly) -> Iterator[tuple[Poly, Letter]]:
        """Each scalar c and value x made so far, such that x is this function of the argument over c."""
        first = next(polys.monomials(argument))
        for x in self.among(scope.applications.values()):
            [known] = x.arguments
            if known.shape == argument.shape and len(known.terms) == len(argument.terms):
                scope.work.spend(len(known.terms))
                atoms = Poly(ONE, ONE, (((own, ()), c) for (own, _), c in first.terms.items()))
                ratios = (atoms * polys.reciprocal(term) for term in polys.monomials(known))
                yield from ((ratio, x) for ratio in ratios if ratio * known == argument)

    def made(
        self, scope: Scope, arguments: tuple[Poly, ...], shape: Shape | None = None, labels: tuple[Label, ...] = ()
    ) -> Letter | None:
        return scope.applications.get((Definition(self.name, arguments, labels), shape))


def bound(name: str, left: Poly, right: Poly | None = None, order: Order = Order.AT_LEAST) -> Law:
    return Law(name, left, polys.zero_like(left) if right is None else right, False, order)


def labels_of(x: Letter) -> tuple[str, ...]:
    """Return the indices that the letter's definition is labelled with."""
    labels = x.definition.labels if x.definition else ()
    return tuple(label for label in labels if isinstance(label, str))


def position_of(x: Letter) -> int:
    """Return the number that the letter's definition is labelled with: which component or block it picks."""
    assert x.definition
    [position] = [label for label in x.definition.labels if isinstance(label, int)]
    return position
