"""What the paper's names stand for in the problem file. A definition is looked up when its name is first used."""

from __future__ import annotations

import copy
import re
from collections import defaultdict
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import replace
from functools import partial
from typing import NamedTuple

from symsvd._checker.names import variant
from symsvd._checker.spaces import ONE as NO_SPACE
from symsvd._checker.spaces import Space
from symsvd._model.scope import Scope
from symsvd._model.symbols import UNKNOWN_ROLES, Role
from symsvd._paper.kinds import Costs, Equation, cheapest_readings
from symsvd._paper.later import definitions, kernels
from symsvd._paper.notation.clauses import Clause
from symsvd._paper.notation.phrases import BUILT_IN
from symsvd._paper.notation.stems import KERNEL_STEMS, stem_of
from symsvd._paper.paper import Paper
from symsvd._paper.primal.writing import Primal
from symsvd._paper.shapes import Dimension, Signature, function_key
from symsvd._paper.sheet import Entry, Origin, free_name
from symsvd._paper.trees import applications_in, changed, head_of, values_in
from symsvd._paper.unreadable import Unreadable
from symsvd._syntax import tree
from symsvd._syntax.tree import Call, Name, Node

# How many clauses before a problem a definition may stand, and how many after its use a "where" may.
_EARLIER, _JUST_AFTER = 60, 8
_AT_THE_SOLUTION = re.compile(r"_(?:star|hat|opt|circ)(?=_|$)")
_NEW, _POINT_STEMS, _SPARE_POINTS = "new", ("x", "z", "X", "u"), ("z", "u", "t", "s")


class Written(NamedTuple):
    """Sides in the names of the file."""

    sides: list[Node]
    doubt: str


class Glossary:
    def __init__(self, paper: Paper, primal: Primal, region: Sequence[Clause]) -> None:
        """`region` has the clauses that are about the problem."""
        self.paper, self.primal, self.sheet, self.region = paper, primal, primal.sheet.copy(), region
        self.names, self.functions = dict(primal.names), dict(primal.maps)
        # The name of the Lagrangian; none, if the paper has one that was not read.
        self.lagrangian: str | None = "L"
        # Names that are not to be defined now: they may be multipliers, or their definitions are being read.
        self.reserved: set[str] = set()
        # The clauses that hold a definition, and what each defines.
        self.defining: dict[Clause, str] = {}
        # Why a name could not be defined, until another gets a meaning.
        self.failures: dict[str, Unreadable] = {}
        # While meanings are tried: the scope with the engine's own names. Nothing is then added to the file.
        self.trial_scope: Scope | None = None

    def copy(self) -> Glossary:
        other = copy.copy(self)
        other.sheet, other.names, other.functions = self.sheet.copy(), dict(self.names), dict(self.functions)
        other.defining, other.reserved, other.failures = dict(self.defining), set(self.reserved), {}
        return other

    @property
    def scope(self) -> Scope:
        return self.trial_scope or self.sheet.problem.scope

    def unused(self, wanted: str) -> str:
        """A name for the file. It is the wanted one, or no word of the paper."""
        return free_name(wanted, lambda own: self.scope.what_is(own) or (own != wanted and own in self.paper.words))

    def adopt(self, name: str, written: str, entry: Entry) -> None:
        self.sheet.add(entry)
        self.names[name] = written
        self.failures.clear()

    def is_unknown(self, name: str) -> bool:
        symbol = self.scope.symbols.get(self.names.get(name, ""))
        return symbol is not None and symbol.role in (*UNKNOWN_ROLES, Role.OBJECTIVE)

    def nearby(self, use: Clause | None = None) -> list[Clause]:
        """Where a definition may be: up to just after its use; before the problem, the nearest first; or later."""
        earlier = self.paper.before(self.primal.statement.posed.objective, _EARLIER)
        last = self.paper.position(use) + _JUST_AFTER if use else len(self.paper.clauses)
        later = [own for own in self.region if self.paper.position(own) > last]
        return [*self.primal.statement.clauses, *self.region[: len(self.region) - len(later)], *earlier, *later]

    def written(
        self, sides: Sequence[Node], clause: Clause, is_inequality: bool = False, chain: Sequence[Node] = ()
    ) -> Written:
        """`chain` has the other sides of the clause, which may show that a point is a new one."""
        new = self.new_points([*sides, *chain])
        bound = [self.bound(side, clause, new) for side in kernels.without_foreign_maps(self, sides, clause)]
        # Beside 0, one side alone may have any shape.
        fitted = self.fitted(
            Equation((*bound, tree.ZERO)[: max(2, len(bound))], clause.ranges, is_inequality), {}, clause
        )
        return fitted._replace(sides=fitted.sides[: len(sides)])

    def fitted(self, equation: Equation, costs: Mapping[str, Costs], clause: Clause) -> Written:
        """`costs` are for the names that the file does not have yet."""
        equation = equation._replace(usual_ranges=self.sheet.indices)
        reading = cheapest_readings([equation], costs, self.signatures(), self._limit)[0]

        def size(dimension: Dimension) -> str:
            return root if isinstance(root := reading.dimensions.root(dimension), str) else ""

        sides = self.sheet.spelled(reading.sides[0], size)
        return Written([changed(own, partial(definitions.stack_of_list, self, clause)) for own in sides], reading.doubt)

    def _limit(self, label: str) -> str:
        """Papers mix up n and N."""
        limits = self.primal.limits
        if found := limits.get(label) or (
            label if Space.named(label) in self.scope.sizes else limits.get(label.swapcase())
        ):
            return found
        raise Unreadable(f"it counts up to {label}, which is no size of the problem")

    def signatures(self) -> Mapping[str, Signature]:
        """What has none is a scalar."""
        scope, found = self.scope, dict[str, Signature]()

        def sizes(spaces: Iterable[Space]) -> tuple[str, ...]:
            return tuple(own.written.replace(" ", "") for own in spaces if own != NO_SPACE)

        for symbol in (own for own in scope.symbols.values() if not own.is_new):
            entry = () if symbol.value is None else symbol.stack.shape[len(symbol.indices) :]
            is_row = symbol.has_row_entries or (len(entry) == 2 and entry[0] == NO_SPACE != entry[1])
            found[symbol.name] = Signature(sizes(map(scope.space_of, symbol.subscripts)), sizes(entry), is_row)
            found[variant(symbol.name, _NEW)] = Signature((), sizes(entry))
        for name, function in scope.functions.items():
            found[function_key(name)] = Signature(sizes(map(scope.space_of, function.indices)), sizes([function.space]))
        return defaultdict(lambda: Signature((), ()), found)

    def points(self) -> list[str]:
        """The names of the sets of points: those that a map takes, and then the data that are vectors."""
        vectors = (
            own.name for own in self.scope.with_role(Role.DATA) if len(own.indices) == 1 and own.stack.cols != NO_SPACE
        )
        return list(dict.fromkeys([*(own.points for own in self.scope.stacks), *vectors]))

    def new_points(self, sides: Sequence[Node]) -> dict[Node, Node]:
        """What stands without an index where a map, a kernel or a model takes a point, with its name in the file."""
        points, calls = self.points(), (own for own in applications_in(*sides) if own.function not in BUILT_IN)
        bare = dict.fromkeys(
            own.name for call in calls for own in call.arguments if isinstance(own, Name) and not own.indices
        )
        names = [
            own
            for own in bare
            if own in points or (own not in self.names and stem_of(own) in _POINT_STEMS and not own[-1].isdigit())
        ]
        spare = (*points[:1], *(own for own in _SPARE_POINTS if not self.scope.what_is(own)))
        free = (own for own in spare if own not in names)
        return {Name(own): Name(variant(own if own in points else next(free, own), _NEW)) for own in names}

    def bound(self, node: Node, clause: Clause, new: Mapping[Node, Node]) -> Node:
        """With the file's names in place of the paper's."""

        def bound(own: Node) -> Node | None:
            if found := new.get(own) or self.primal.statement.replaced.get(own):
                return found
            if isinstance(own, Name):
                if kernels.is_a_delta(own) and kernels.is_delta_kroneckers(self, clause):
                    kernels.add_kronecker_delta(self, clause)
                return replace(own, name=self._value(own.name, clause))
            return self._call(own, clause, new) if isinstance(own, Call) and own.function not in BUILT_IN else None

        return changed(node, bound)

    def _value(self, name: str, clause: Clause) -> str:
        if found := self.names.get(name) or self.primal.limits.get(name):
            return found
        # A matrix that the paper calls L, such as a graph's Laplacian, is no Lagrangian.
        if stem_of(name) == "L" and not any(own.head.indices for own in definitions.definitions_of(self, name)):
            if self.lagrangian is None:
                raise Unreadable("it speaks of a Lagrangian that was not read")
            return self.lagrangian
        if self.is_unknown(plain := _AT_THE_SOLUTION.sub("", name, count=1)):
            # A hat may also mean an estimate of another kind.
            chose = (self.names[plain],) if "hat" in name else ()
            self.adopt(
                name,
                self.names[plain],
                Entry("", Origin.INFERRED, f"{name} is {plain} at the solution", clause.at, chose),
            )
        elif name in self.reserved or self.trial_scope:
            raise definitions.UnknownName(name)
        else:
            definitions.define(self, name, clause)
        return self.names[name]

    def _call(self, call: Call, clause: Clause, new: Mapping[Node, Node]) -> Node:
        name, points = call.function, self.points()
        is_at_points = points and all(
            own in new or (isinstance(own, Name) and own.indices and own.name in points) for own in call.arguments
        )
        if name not in self.functions and self.paper.lexicon.is_map(name) and len(call.arguments) == 1:
            if (other_case := name[0].swapcase() + name[1:]) not in self.primal.maps:
                raise Unreadable(f"{name} is no feature map of the problem")
            self.functions[name] = other_case
        if name not in self.functions and is_at_points and len(call.arguments) == 2 and stem_of(name) in KERNEL_STEMS:
            kernels.add_kernel(self, call, clause)
        if name in self.functions and is_at_points:
            return Call(
                self.functions[name], tuple(self.bound(own, clause, new) for own in call.arguments), call.indices
            )
        if name in self.functions or not head_of(call) or any(own in new for own in call.arguments):
            raise Unreadable(
                f"the function {name} is not known" + (" at that argument" if name in self.functions else "")
            )
        # In J(w, b), the arguments say nothing, once they are known to be the problem's own values.
        for argument in values_in(call):
            self._value(argument, clause)
        return Name(self._value(name, clause), call.indices)
