"""The sizes of a derivation entry by entry: small ones for the automatic comparison, or those that a user asks for."""

from __future__ import annotations

from collections.abc import Mapping

import numpy as np

from symsvd import _limits
from symsvd._checker.spaces import Space
from symsvd._errors import SymsvdError
from symsvd._model.symbols import KNOWN_ROLES, UNKNOWN_ROLES, Role
from symsvd._record import Record
from symsvd._search.counterexamples.entry_equations import Sizes
from symsvd._sympy.entries import training_letters

# Most sizes are 2. Making some of them 3 tells rows from columns, and lets more matrices have full rank.
_LARGER_SIZE = 3


def small_sizes(record: Record) -> list[Sizes]:
    """List the choices of sizes for the automatic comparison that are within its limit, with the best first."""
    scope = record.scope
    used = _used_sizes(record)
    smallest = {size: scope.sizes[size] + 1 for size in used}
    index_ranges = [size for size in used if scope.indices_on(size)]
    dimensions = [size for size in used if size not in index_ranges]
    choices = [
        smallest | dict.fromkeys(index_ranges[:1], _LARGER_SIZE),
        smallest,
        smallest | dict.fromkeys(dimensions, _LARGER_SIZE),
    ]
    return [sizes for sizes in choices if _is_within_limits(record, sizes, _limits.COMPARED_UNKNOWNS)]


def checked_sizes(record: Record, wanted: Mapping[str, int]) -> Sizes:
    """Look up the sizes that a user gave by name. Raise an error if any is stray, missing, too small or too large."""
    used = _used_sizes(record)
    names = [size.written for size in used]
    least = {size.written: number for size, number in record.scope.sizes.items()}
    if stray := [name for name in wanted if name not in least]:
        raise SymsvdError(f"{stray[0]} is no size of the problem, which has {', '.join(names) or 'none'}")
    if missing := [name for name in names if name not in wanted]:
        raise SymsvdError(f"every size needs a value, and {missing[0]} has none: the problem has {', '.join(names)}")
    if invalid := [name for name in names if not isinstance(wanted[name], int | np.integer) or wanted[name] < 1]:
        raise SymsvdError(f"the size {invalid[0]} must be a whole number from 1 up")
    if too_small := [name for name in names if wanted[name] < least[name]]:
        raise SymsvdError(f"the size {too_small[0]} must be at least {least[too_small[0]]}")
    sizes = {size: int(wanted[size.written]) for size in used}
    if not _is_within_limits(record, sizes, _limits.WRITTEN_UNKNOWNS):
        limits = f"{_limits.WRITTEN_UNKNOWNS} unknown and {_limits.WRITTEN_KNOWNS} known entries"
        raise SymsvdError(f"these sizes pass the limit of {limits}")
    return sizes


def _used_sizes(record: Record) -> list[Space]:
    """List the sizes that a declared value has, or that the problem sums over."""
    scope, problem = record.scope, record.problem
    used: set[str | Space] = set()
    if problem.objective:
        constraints = [constraint.relation for constraint in problem.constraints]
        used |= scope.mentioned([*constraints, *problem.assumptions, problem.objective.expression])
    for letter in scope.letters(*KNOWN_ROLES, *UNKNOWN_ROLES):
        used |= letter.rows.symbols | letter.cols.symbols
    return [size for size in scope.sizes if size in used]


def _is_within_limits(record: Record, sizes: Sizes, most_unknowns: int) -> bool:
    """Tell whether no size and no count of unknown entries passes `most_unknowns`, and the known entries fit too."""
    scope = record.scope

    def entry_count(*roles: Role) -> int:
        shapes = (scope.by_letter[letter].stack.shape for letter in training_letters(scope, *roles))
        return sum(rows.dimension(sizes) * cols.dimension(sizes) for rows, cols in shapes)

    return (
        max(sizes.values(), default=0) <= most_unknowns
        and entry_count(*UNKNOWN_ROLES) <= most_unknowns
        and entry_count(*KNOWN_ROLES) <= _limits.WRITTEN_KNOWNS
    )
