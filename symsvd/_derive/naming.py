"""The pass that gives names to kernels and centring matrices, where the file has not."""

from __future__ import annotations

from dataclasses import replace
from itertools import combinations_with_replacement, pairwise

from symsvd._checker.algebra import Kind, Letter, Poly, Word, identity, letter, letters_in, product, transposed
from symsvd._checker.members import free_members, renamed_letter
from symsvd._checker.spaces import ONE
from symsvd._derive.system import Passed, System
from symsvd._derive.workbench import Workbench
from symsvd._model import polynomials as polys
from symsvd._model.abbreviations import Abbreviation, Use, folded, with_centring
from symsvd._model.functions.products import HADAMARD
from symsvd._model.matching import contexts, summand
from symsvd._model.scope import Scope
from symsvd._model.symbols import UNKNOWN_ROLES, Role, Symbol
from symsvd._printing.to_tree import Notation
from symsvd._reader.declarations import kernel_function
from symsvd._syntax.tree import free_indices

# Stands in for a name while it is tried.
_TRIAL = "(new)"


def name_kernels(system: System) -> Passed:
    bench, rows = system.bench(), [row.poly for row in system.rows.values()]
    _name_centrings(bench, rows)
    introduce_kernels(bench, rows)
    return system.after(bench), []


def adopt_kernels(bench: Workbench) -> None:
    """The file's own. One that is a letter already, or that the assumptions reduce, needs no name."""
    for symbol in bench.scope.with_role(Role.KERNEL):
        if symbol.stack and not polys.as_letter(symbol.stack) and bench.tidy(symbol.stack) == symbol.stack:
            _define(bench.scope, symbol.name, symbol.stack, Use.KERNEL, is_introduced=False)


def abbreviate(scope: Scope, abbreviation: Abbreviation) -> None:
    scope.folding = replace(scope.folding, abbreviations=(*scope.folding.abbreviations, abbreviation))


def _define(scope: Scope, name: str, value: Poly, use: Use, is_introduced: bool) -> Letter:
    x = letter(name, *value.shape, Kind.SYMMETRIC if value == value.T else Kind.GENERAL, scope.symbols[name].members)
    abbreviate(scope, Abbreviation(x, value, use, is_introduced))
    return x


def name_for(bench: Workbench, wanted: str, value: Poly, use: Use) -> Letter:
    """The author's name for the value if there is one, and otherwise a new one."""
    scope = bench.scope
    if known := next((own for own in scope.folding.abbreviations if own.value == value), None):
        return known.letter
    if own := next((s for s in scope.with_role(Role.DEFINED) if s.value == value and not s.indices), None):
        return _define(scope, own.name, value, use, is_introduced=False)
    name = scope.unused_name(wanted)
    scope.add(Symbol(name, Role.DEFINED, value, _members_in_order(value), definition=bench.raising.matrix(value)))
    return _define(scope, name, value, use, is_introduced=True)


def _members_in_order(value: Poly) -> tuple[str, ...]:
    letters = (x for monomial in value.terms for x in letters_in(monomial))
    return tuple(dict.fromkeys(member.name for x in letters for member in (*x.members, *sorted(x.free))))


def _name_centrings(bench: Workbench, rows: list[Poly]) -> None:
    """Names I - 1 1'/N where it stands multiplied out, as it does once features are centred by hand."""
    spaces = {x.rows for row in rows for x in row.letters() if x.is_ones}
    for space in (space for space in bench.scope.sizes if space in spaces):
        value = identity(space) - polys.reciprocal(polys.size(space)) * polys.ones(space) * polys.ones(space).T
        if any(with_centring(row, letter(_TRIAL, space, space, Kind.SYMMETRIC), value) != row for row in rows):
            name_for(bench, "H", value, Use.CENTRED_FEATURES)


def introduce_kernels(bench: Workbench, polynomials: list[Poly]) -> None:
    """Names each product that goes from points into a feature space and back."""
    scope = bench.scope
    named = [scope.folding.with_kernels(poly) for poly in polynomials]
    found: dict[Word, None] = {}
    factors = [scope.folding.with_kernels(own) for x in HADAMARD.among(polys.applied_in(*named)) for own in x.arguments]
    for atoms, word in (summand(monomial)[1] for poly in (*named, *factors) for monomial in poly.terms):
        for own in (word, *(atom for atom, _ in atoms)):
            crossings = (_at_first_members(scope, w) for w in _crossings(scope, own))
            found |= dict.fromkeys(w for w in crossings if _at_first_members(scope, transposed(w)) not in found)
    words = [word for word in found if not any(_is_instance(word, other) for other in found if other != word)]
    values = [product(*word) for word in sorted(words, key=lambda word: [scope.position(x.name) for x in word])]
    # The stack of a linear map is no letter, so its products are looked for whole.
    linear = [s.stack for s in scope.symbols.values() if s.stacks and not polys.as_letter(s.stack)]
    for a, b in combinations_with_replacement(linear, 2):
        if a.cols == b.cols != ONE and not polys.as_letter(pair := a * b.T):
            values += [pair] if any(folded(poly, letter(_TRIAL, *pair.shape), pair) != poly for poly in named) else []
    for n, value in enumerate(values, 1):
        _introduce_kernel(bench, f"K{n}" if values[1:] else "K", value)


def _at_first_members(scope: Scope, word: Word) -> Word:
    naming = scope.naming(dict.fromkeys(member for x in word for member in (*x.members, *sorted(x.free))))
    return tuple(renamed_letter(x, naming) for x in word)


def _is_instance(word: Word, general: Word) -> bool:
    """As Phi_t Phi_t' is of Phi_t Phi_s'."""
    members = free_members(general)
    places = contexts(((), general), ((), word), (), members) if members and len(word) == len(general) else ()
    return any(not (own.left or own.right) for own in places)


def _crossings(scope: Scope, word: Word) -> list[Word]:
    unknowns = scope.letters(*UNKNOWN_ROLES)
    ends = [at for at, x in enumerate(word) if scope.map_behind(x)]
    spans = [word[a : b + 1] for a, b in pairwise(ends) if word[b].transposed > word[a].transposed]
    spans = [w for w in spans if not any(polys.is_one_of(x, unknowns) or x.cols == ONE for x in w)]
    return [min(w, transposed(w), key=lambda own: scope.position(own[0].name)) for w in spans]


def _introduce_kernel(bench: Workbench, wanted: str, value: Poly) -> None:
    scope, name = bench.scope, bench.scope.unused_name(wanted)
    if scope.families and any(own.value == value and not own.subscripts for own in scope.with_role(Role.DEFINED)):
        scope.former_names[name] = name_for(bench, name, value, Use.KERNEL).name
        return
    [entry] = bench.raising.alike([value], Notation.INDEX)
    axes = scope.axes(free_indices(entry))
    if len(axes) != 2:
        name_for(bench, name, value, Use.KERNEL)
        return
    first = scope.indices_on(value.rows)[0]
    indices = (*_members_in_order(value), first, *(i for i in axes if i != first))
    symbol = scope.add(Symbol(name, Role.KERNEL, value, indices, definition=entry))
    if function := kernel_function(scope, symbol.entry, entry):
        scope.functions[name] = function
    _define(scope, name, value, Use.KERNEL, is_introduced=True)
