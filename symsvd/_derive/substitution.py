"""Putting values that were solved for into the equations that are left."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import replace
from typing import NamedTuple

from symsvd._checker.algebra import Letter, Poly
from symsvd._checker.certificate import Fact
from symsvd._derive.system import Passed, System, keyed
from symsvd._derive.workbench import Goal, Workbench
from symsvd._model import polynomials as polys
from symsvd._record import Action, Step


class Round(NamedTuple):
    """Values for some unknowns, the row that each uses up, and what solving divides by."""

    solved: dict[Letter, Fact]
    owners: dict[Letter, Letter]
    divisors: list[Poly]


def with_round(bench: Workbench, system: System, found: Round, action: Action) -> Passed:
    """The system with the round's values put into the other rows."""
    rows, number = _remaining_rows(system.rows, found.owners), system.rounds + 1
    values = {x: fact.right for x, fact in found.solved.items()}
    changed = {}
    for owner, row in rows.items():
        if used := [fact for x, fact in found.solved.items() if polys.holds(row.poly, {x})]:
            left, right = (bench.substituted(side, values) for side in (row.left, row.right))
            if left.terms.keys() & right.terms.keys():
                left, right = polys.by_sign(left - right)
            [changed[owner]] = bench.prove([Goal(f"the equation for {owner.name}", left, right)], used, [row])
    divisors = tuple(bench.nonzero(d) for d in dict.fromkeys(found.divisors) if polys.as_number(d) is None)
    steps = [Step(action, tuple(values), keyed("value", found.solved), divisors)]
    if changed:
        steps.append(Step(Action.SUBSTITUTE, tuple(values), keyed(f"round{number}", changed)))
    return replace(system, rows=rows | changed, solved={**system.solved, **found.solved}, rounds=number), steps


def _remaining_rows(rows: Mapping[Letter, Fact], owners: dict[Letter, Letter]) -> dict[Letter, Fact]:
    """The rows of the variables that go take the places of those that were used up."""
    remaining = {x: row for x, row in rows.items() if x not in owners}
    solved_by = {owner: x for x, owner in owners.items()}
    for owner in remaining.keys() & solved_by.keys():
        x = solved_by[owner]
        while x in solved_by:
            x = solved_by[x]
        # Beside inequalities, a multiplier has no row.
        if x in rows:
            remaining[owner] = rows[x]
        else:
            del remaining[owner]
    return remaining
