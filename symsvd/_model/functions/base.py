"""The base class `Function`, which lists all that a built-in function says about itself."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Iterator, Sequence
from enum import Enum, auto
from typing import TYPE_CHECKING, Any, NamedTuple, Protocol

from symsvd import _limits
from symsvd._checker.algebra import Poly, product, scalars
from symsvd._checker.definitions import defined_letter
from symsvd._checker.letters import Definition, Kind, Label, Letter, Word, letters_in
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

# A matrix of exact or symbolic numbers.
Entries = Any
# A SymPy expression.
Expr = Any

# The work of a Kronecker or entrywise product, for each pair of terms.
WORK_PER_PAIR_OF_TERMS = 20


class Arithmetic(Protocol):
    """The operations on small matrices of some kind of number, which are NumPy arrays of objects."""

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
        """Apply SymPy's function of that name."""


class Law(NamedTuple):
    """An instance of an identity or an inequality of a function, which proofs may use. Laws are trusted."""

    name: str
    left: Poly
    right: Poly
    # Whether a proof always replaces the left side by the right.
    is_substitution: bool = True
    order: Order = Order.EQUAL


class Arity(NamedTuple):
    """How many arguments a function takes."""

    least: int
    most: int

    @staticmethod
    def exactly(count: int) -> Arity:
        return Arity(count, count)

    @staticmethod
    def at_least(count: int) -> Arity:
        return Arity(count, most=1000)

    @property
    def in_words(self) -> str:
        if self.least == self.most:
            return "1 argument" if self.most == 1 else f"{self.most} arguments"
        if self.most == self.least + 1:
            return f"{self.least} or {self.most} arguments"
        return f"at least {self.least} arguments"


class Axis(Enum):
    """Where a function's value takes a size from: the rows or the columns of its first argument, or the size 1."""

    ROWS = auto()
    COLS = auto()
    SINGLE = auto()


SAME_SHAPE = Axis.ROWS, Axis.COLS
SCALAR_SHAPE = Axis.SINGLE, Axis.SINGLE


class Function:
    """A built-in function. Each subclass has one instance, and overrides the methods that apply to it.

    A method's `letter` is a letter that stands for a value of this function.
    """

    name: str
    arity = Arity.exactly(1)
    # Whether an author can write it, or only the lowering.
    can_be_typed = True
    # Whether its values on fractions can be irrational, and so slow to compute with.
    is_irrational = False
    # The shape of the value, where the first argument decides it. Sizes are inferred through such a function.
    shape_rule: tuple[Axis, Axis] | None = None
    # Whether its first argument must be a scalar or a square matrix.
    takes_square = False

    # As a polynomial

    def lower(self, call: Call, lowering: Lowering) -> Poly:
        """Lower a call, and check the shapes of its arguments."""
        return self.of(lowering.scope, *map(lowering.lower, call.arguments))

    def of(self, scope: Scope, *arguments: Poly) -> Poly:
        """Apply the function to arguments of the right shapes, and simplify the value where that is possible."""
        return self.make_letter(scope, arguments)

    def laws(self, scope: Scope, letters: list[Letter]) -> Iterable[Law]:
        """Yield the equations that hold among these letters, beyond those that the checker knows."""
        return ()

    def bounds(self, scope: Scope, letters: list[Letter]) -> Iterable[Law]:
        """Yield the laws that only proofs of inequalities take."""
        return ()

    def adjoints(self, scope: Scope, letter: Letter, outer: Poly) -> list[Poly]:
        """Return a scalar's gradient in each argument of the letter, given its gradient `outer` in the letter."""
        raise Refusal(f"a gradient through {typed(self.name)} is not supported")

    # As numbers

    def value(self, arithmetic: Arithmetic, *arguments: Entries) -> Entries:
        """Evaluate on small matrices. This must not lean on the lowering, which it is there to confirm."""
        raise NotImplementedError(self.name)

    def value_of_letter(
        self, arithmetic: Arithmetic, letter: Letter, arguments: list[Entries], sizes: list[int]
    ) -> Entries:
        """Evaluate a letter, given the values of its arguments and of its `sizes`."""
        return self.value(arithmetic, *arguments)

    def sizes(self, letter: Letter) -> list[Space]:
        """List the sizes that it takes to evaluate the letter, beside its arguments."""
        return []

    # As text and code

    def written(self, letter: Letter, arguments: tuple[Node, ...]) -> Node:
        """Write the letter as a tree, given the trees of its arguments."""
        return Call(self.name, arguments)

    def latex(self, printer: Printer, arguments: tuple[Node, ...]) -> Piece | None:
        """Typeset a call, or return None to have it typeset as a name with brackets."""
        return None

    def in_sympy(self, sympy: Any, letter: Letter, *arguments: Expr) -> Expr | None:
        """Write the letter in SymPy, or return None where SymPy has no form that is safe."""
        return None

    def array_code(self, letter: Letter, *arguments: str) -> str:
        """Write Python for arrays or tensors, through `ops`. A diagonal matrix comes and goes as a column."""
        return f"ops.{self.name}({', '.join(arguments)})"

    def operator_routine(self, letter: Letter) -> str | None:
        """Name the runtime's function that keeps the structure of a known argument, if there is one."""
        return None

    # Its letters

    def is_function_of(self, letter: Letter | None) -> bool:
        """Tell whether the letter stands for a value of this function."""
        return letter is not None and letter.definition is not None and letter.definition.function == self.name

    def among(self, letters: Iterable[Letter]) -> list[Letter]:
        """Select the letters that stand for values of this function."""
        return [letter for letter in letters if self.is_function_of(letter)]

    def make_letter(
        self,
        scope: Scope,
        arguments: tuple[Poly, ...],
        form: tuple[Shape, Kind] | None = None,
        labels: tuple[Label, ...] = (),
        name: str = "",
        members: tuple[Member, ...] = (),
    ) -> Poly:
        """Return the letter for the value at these arguments, as a polynomial. Make the letter if it is new.

        This adds to the scope the assumption that the value exists. `form` is the shape and kind of the value, for a
        function that the checker does not know. `labels` are arguments that are not values, such as a block's position.
        """
        definition = Definition(self.name, arguments, labels)
        key = definition, form[0] if form else None
        if key not in scope.applications:
            scope.work.spend(1)
            _check_length(arguments)
            name = name or self._name_of_letter(scope, definition)
            scope.applications[key] = defined_letter(name, definition, form, members)
        letter = scope.applications[key]
        scope.assumed = scope.assumed.plus(written=[letter])
        return product(letter)

    def _name_of_letter(self, scope: Scope, definition: Definition) -> str:
        """Name a new letter by its serial number, unless it belongs to a family.

        The value for one member must be the same letter, whichever member it was first made for.
        """
        sizes = [label for label in definition.labels if isinstance(label, Space)]
        if any(map(members_of, definition.arguments)) or any(size.members for size in sizes):
            return variant(self.name, "member")
        return variant(self.name, f"{len(scope.applications) + 1:03}")

    def existing_letter(
        self, scope: Scope, arguments: tuple[Poly, ...], shape: Shape | None = None, labels: tuple[Label, ...] = ()
    ) -> Letter | None:
        """Return the letter for the value, if it has been made. `shape` is that of the form it was made with."""
        return scope.applications.get((Definition(self.name, arguments, labels), shape))

    def multiples(self, scope: Scope, argument: Poly) -> Iterator[tuple[Poly, Letter]]:
        """Yield each scalar c and existing letter f(a) of this function f, such that `argument` is c a."""
        (first_atoms, _), first_coefficient = next(iter(argument.terms.items()))
        first_scalar = scalars(first_atoms, first_coefficient)
        for letter in self.among(scope.applications.values()):
            [known] = letter.arguments
            if known.shape != argument.shape or len(known.terms) != len(argument.terms):
                continue
            scope.work.spend(len(known.terms))
            for term in polys.monomials(known):
                ratio = first_scalar * polys.reciprocal(term)
                if ratio * known == argument:
                    yield ratio, letter


class Part(Function):
    """A function whose letters are made of parts in some layout: components, blocks or Kronecker factors.

    Letters of different layouts can meet only component by component.
    """

    def parts(self, letters: list[Letter]) -> list[Letter]:
        """Select the letters that have a layout of this function."""
        return self.among(letters)

    def layout(self, letter: Letter) -> tuple[str | Space, ...]:
        """Return a key that is equal for letters whose parts line up."""
        return (self.name,)

    def rows(self, letter: Letter, basis: Callable[[Space], list[Poly]]) -> list[Poly]:
        """List the leading rows of one of this function's `parts`; any later rows are 0.

        `basis(n)` gives the basis vectors e_1, ..., e_n of a size n that is a number.
        """
        raise NotImplementedError


def _check_length(arguments: tuple[Poly, ...]) -> None:
    """Refuse arguments that are too long once their definitions are written out."""
    monomials = (monomial for argument in arguments for monomial in argument.terms)
    length = sum(letter.length for monomial in monomials for letter in letters_in(monomial))
    if length > _limits.WRITTEN_OUT:
        raise LimitRefusal(
            f"with its definitions written out, this passes the limit of {_limits.WRITTEN_OUT:,} symbols"
        )


def bound(name: str, left: Poly, right: Poly | None = None, order: Order = Order.AT_LEAST) -> Law:
    """Make a law for proofs of inequalities. By default it says that `left` is at least 0."""
    if right is None:
        right = polys.zero_like(left)
    return Law(name, left, right, is_substitution=False, order=order)


def outer_factors(word: Word) -> tuple[Poly, Poly] | None:
    """Return the columns u and v, if the word of a matrix is the outer product u v'."""
    for position, letter in enumerate(word):
        if letter.rows == ONE:
            return product(*word[:position]), product(*word[position:]).T
    return None


def index_labels_of(letter: Letter) -> tuple[str, ...]:
    """Return the indices that the letter's definition is labelled with."""
    labels = letter.definition.labels if letter.definition else ()
    return tuple(label for label in labels if isinstance(label, str))


def position_of(letter: Letter) -> int:
    """Return the number that the letter's definition is labelled with: which component or block it picks."""
    assert letter.definition
    [position] = [label for label in letter.definition.labels if isinstance(label, int)]
    return position
