"""Puts values that were solved for into the equations that are left."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import dataclass, field, replace

from symsvd._checker.algebra import Poly
from symsvd._checker.facts import Fact
from symsvd._checker.letters import Letter
from symsvd._derive.system import PassResult, System, labelled
from symsvd._derive.workbench import Goal, Workbench
from symsvd._model import polynomials as polys
from symsvd._record import Action, Step


@dataclass(frozen=True)
class Substitution:
    """Values for some unknowns, which are put into the other rows all at once."""

    # For each unknown, the fact that gives its value.
    solved: dict[Letter, Fact] = field(default_factory=dict)
    # For each unknown whose value uses up a row, the owner of that row.
    owners: dict[Letter, Letter] = field(default_factory=dict)
    # What solving divided by.
    divisors: list[Poly] = field(default_factory=list)


def apply_substitution(workbench: Workbench, system: System, substitution: Substitution, action: Action) -> PassResult:
    """Put the values into the rows that are not used up. `action` tells a reader where the values came from."""
    rows = _remaining_rows(system.rows, substitution.owners)
    changed = {}
    for owner, row in rows.items():
        if new_row := _substituted_row(workbench, owner, row, substitution.solved):
            changed[owner] = new_row
    divisors = [divisor for divisor in dict.fromkeys(substitution.divisors) if polys.as_number(divisor) is None]
    conditions = tuple(map(workbench.divisor_condition, divisors))
    unknowns = tuple(substitution.solved)
    count = system.substitution_count + 1
    steps = [Step(action, unknowns, labelled("value", substitution.solved), conditions)]
    if changed:
        steps.append(Step(Action.SUBSTITUTE, unknowns, labelled(f"round{count}", changed)))
    solved = {**system.solved, **substitution.solved}
    return PassResult(replace(system, rows=rows | changed, solved=solved, substitution_count=count), steps)


def _substituted_row(workbench: Workbench, owner: Letter, row: Fact, solved: Mapping[Letter, Fact]) -> Fact | None:
    """Prove the row with the values put in. Return None if it holds none of the solved unknowns."""
    used = [fact for unknown, fact in solved.items() if polys.holds(row.poly, {unknown})]
    if not used:
        return None
    values = {unknown: fact.right for unknown, fact in solved.items()}
    left = workbench.substituted(row.left, values)
    right = workbench.substituted(row.right, values)
    if left.terms.keys() & right.terms.keys():
        left, right = polys.by_sign(left - right)
    [new_row] = workbench.prove([Goal(f"the equation for {owner.name}", left, right)], used, [row])
    return new_row


def _remaining_rows(rows: Mapping[Letter, Fact], owners: dict[Letter, Letter]) -> dict[Letter, Fact]:
    """Give a row to each unknown that stays.

    If the row of a staying unknown was used up to solve for x, then that unknown takes over the row of x.
    """
    remaining = {unknown: row for unknown, row in rows.items() if unknown not in owners}
    solved_from = {owner: unknown for unknown, owner in owners.items()}
    for owner in remaining.keys() & solved_from.keys():
        # The eliminated unknown's row may be used up too, so follow on to the first that is not.
        donor = solved_from[owner]
        while donor in solved_from:
            donor = solved_from[donor]
        # Beside inequalities, a multiplier has no row.
        if donor in rows:
            remaining[owner] = rows[donor]
        else:
            del remaining[owner]
    return remaining
