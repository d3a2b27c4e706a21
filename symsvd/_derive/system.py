"""What the passes hand to each other."""

from __future__ import annotations

from collections.abc import Callable, Mapping
from dataclasses import dataclass, field, replace
from typing import Any, NamedTuple

from symsvd._checker.algebra import Poly
from symsvd._checker.facts import Fact
from symsvd._checker.letters import Letter
from symsvd._derive.workbench import Workbench
from symsvd._model.problem import Problem
from symsvd._model.scope import Scope
from symsvd._model.symbols import Role
from symsvd._record import Basis, Derived, DualKind, Reduction, Rows, Step


@dataclass(frozen=True)
class System:
    """The KKT conditions part of the way to the dual: the unknowns that are solved for, and the equations left.

    `solved` and `rows` together are equivalent to `kkt` and `coefficients`.
    """

    problem: Problem
    scope: Scope
    # The KKT conditions that are equations, each under its variable or its multiplier.
    kkt: Mapping[Letter, Fact]
    # An equation for each unknown that is left, in that unknown's shape. The unknown is called the row's owner.
    rows: Mapping[Letter, Fact]
    # Each eliminated unknown, in terms of those that were eliminated after it and those that are left.
    solved: Mapping[Letter, Fact] = field(default_factory=dict)
    # The definitions of unknowns that the engine named.
    coefficients: Mapping[Letter, Fact] = field(default_factory=dict)
    # How many substitutions have been made. It numbers the equations that they give.
    substitution_count: int = 0
    # Multipliers that play an eigenvalue, and may be divided by under a condition.
    as_parameters: frozenset[Letter] = frozenset()
    # Why the multipliers of quadratic constraints are no eigenvalue; empty if nothing speaks against it.
    obstacle: str = ""
    # The rows as a person would leave them, once `arrange` has run.
    reduction: Reduction = field(default_factory=Reduction)
    # Once the rows are centred or weighted: the kind of eigenproblem that they were, and the rows for a solver.
    kind: DualKind | None = None
    solver_rows: Rows | None = None
    # The choice of basis, if one made a matrix multiplier diagonal.
    basis: Basis | None = None
    # Whether a symmetric dual is worth a condition.
    prefers_symmetry: bool = True

    def new_workbench(self) -> Workbench:
        """Make a workbench on a copy of the scope, so that a pass can add names without changing this system."""
        return Workbench(self.problem, self.scope.child(), self.as_parameters)

    def after(self, workbench: Workbench, **changes: Any) -> System:
        """Make the next system, with these changes and with the names that were added on the workbench."""
        return replace(self, scope=workbench.scope.frozen(), **changes)

    def rows_with_kernels(self) -> dict[Letter, Poly]:
        """Write the rows with the names of kernels, leaving out the norm constraints.

        The multipliers' rows come first, then those of variables that have an index, and then the rest.
        """

        def rank(owner: Letter) -> tuple[bool, bool]:
            symbol = self.scope.by_letter[owner]
            return symbol.role is Role.VARIABLE, not symbol.indices

        owners = [owner for owner in sorted(self.rows, key=rank) if owner not in self.problem.norm_multipliers]
        return {owner: self.scope.folding.with_kernels(self.rows[owner].poly) for owner in owners}


class PassResult(NamedTuple):
    """The system after a pass, and the steps that a reader is shown."""

    system: System
    steps: list[Step]


# A pass changes nothing: it returns a new system.
Pass = Callable[[System], PassResult]


def labelled(prefix: str, facts: Mapping[Letter, Fact]) -> tuple[Derived, ...]:
    """Present each unknown's equation under a key such as "value:w"."""
    return tuple(Derived.of(f"{prefix}:{unknown.name}", fact) for unknown, fact in facts.items())
