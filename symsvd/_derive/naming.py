"""The pass that gives names to kernels and centring matrices, where the file has not."""

from __future__ import annotations

from collections.abc import Iterable, Iterator
from dataclasses import replace
from itertools import combinations_with_replacement, pairwise

from symsvd._checker.algebra import Poly, identity, product
from symsvd._checker.letters import Kind, Letter, Word, letter, letters_in, transposed
from symsvd._checker.members import free_members, renamed_letter
from symsvd._checker.spaces import ONE, Member
from symsvd._derive.system import PassResult, System
from symsvd._derive.workbench import Workbench
from symsvd._model import polynomials as polys
from symsvd._model.abbreviations import Abbreviation, Use, folded, with_centring
from symsvd._model.builder.definitions import kernel_function
from symsvd._model.functions.products import HADAMARD
from symsvd._model.matching import contexts, summand
from symsvd._model.scope import Scope
from symsvd._model.symbols import UNKNOWN_ROLES, Role, Symbol
from symsvd._printing.to_tree import Notation
from symsvd._syntax.tree import free_indices

# Stands in for a name while it is tried whether the name would be used.
_TRIAL_NAME = "(new)"


def name_kernels(system: System) -> PassResult:
    """Add names to the scope for the centring matrices and the kernels in the rows."""
    workbench = system.new_workbench()
    rows = [row.poly for row in system.rows.values()]
    _name_centring_matrices(workbench, rows)
    introduce_kernels(workbench, rows)
    return PassResult(system.after(workbench), [])


def adopt_declared_kernels(workbench: Workbench) -> None:
    """Make the file's kernels abbreviations. One that is a letter already, or that assumptions reduce, needs none."""
    for kernel in workbench.scope.with_role(Role.KERNEL):
        value = kernel.stack
        if value and not polys.as_letter(value) and workbench.simplify(value) == value:
            _abbreviate(workbench.scope, kernel.name, value, Use.KERNEL, is_introduced=False)


def add_abbreviation(scope: Scope, abbreviation: Abbreviation) -> None:
    scope.folding = replace(scope.folding, abbreviations=(*scope.folding.abbreviations, abbreviation))


def _abbreviate(scope: Scope, name: str, value: Poly, use: Use, is_introduced: bool) -> Letter:
    """Let a declared name stand for the value in derived formulas, and return its letter."""
    kind = Kind.SYMMETRIC if value == value.T else Kind.GENERAL
    short_form = letter(name, *value.shape, kind, scope.symbols[name].members)
    add_abbreviation(scope, Abbreviation(short_form, value, use, is_introduced))
    return short_form


def name_value(workbench: Workbench, wanted: str, value: Poly, use: Use) -> Letter:
    """Return a letter for the value: one that it has already, the author's name for it, or a new name like `wanted`."""
    scope = workbench.scope
    for abbreviation in scope.folding.abbreviations:
        if abbreviation.value == value:
            return abbreviation.letter
    for symbol in scope.with_role(Role.DEFINED):
        if symbol.value == value and not symbol.indices:
            return _abbreviate(scope, symbol.name, value, use, is_introduced=False)
    name = scope.unused_name(wanted)
    scope.add(
        Symbol(name, Role.DEFINED, value, _member_indices(value), definition=workbench.checked_printer.matrix(value))
    )
    return _abbreviate(scope, name, value, use, is_introduced=True)


def _members_in_order(letters: Iterable[Letter]) -> list[Member]:
    """List the members on which the letters depend, in the order in which they first occur."""
    return list(dict.fromkeys(member for factor in letters for member in (*factor.members, *sorted(factor.free))))


def _member_indices(value: Poly) -> tuple[str, ...]:
    """List the indices of members that a name for the value needs."""
    letters = (factor for monomial in value.terms for factor in letters_in(monomial))
    return tuple(dict.fromkeys(member.name for member in _members_in_order(letters)))


def _name_centring_matrices(workbench: Workbench, rows: list[Poly]) -> None:
    """Name I - 1 1'/N where it stands multiplied out, as it does once features are centred by hand."""
    letters = [factor for row in rows for factor in row.letters()]
    spaces_with_ones = {factor.rows for factor in letters if factor.is_ones}
    for space in workbench.scope.sizes:
        if space not in spaces_with_ones:
            continue
        ones = polys.ones(space)
        centring = identity(space) - polys.reciprocal(polys.size(space)) * ones * ones.T
        trial = letter(_TRIAL_NAME, space, space, Kind.SYMMETRIC)
        if any(with_centring(row, trial, centring) != row for row in rows):
            name_value(workbench, "H", centring, Use.CENTRED_FEATURES)


def introduce_kernels(workbench: Workbench, polynomials: list[Poly]) -> None:
    """Name each product in the polynomials that goes from points into a feature space and back."""
    scope = workbench.scope
    with_known_kernels = [scope.folding.with_kernels(poly) for poly in polynomials]
    kernels = [*_kernels_of_stacks(scope, with_known_kernels), *_kernels_of_linear_maps(scope, with_known_kernels)]
    for position, kernel in enumerate(kernels, 1):
        _introduce_kernel(workbench, f"K{position}" if len(kernels) > 1 else "K", kernel)


def _kernels_of_stacks(scope: Scope, polynomials: list[Poly]) -> list[Poly]:
    """List the products such as Phi Psi' in the polynomials, without transposes and special cases of each other."""
    seen: dict[Word, None] = {}
    for word in _words_in(scope, polynomials):
        kernels = [_at_first_members(scope, kernel) for kernel in _kernels_in_word(scope, word)]
        new = [kernel for kernel in kernels if _at_first_members(scope, transposed(kernel)) not in seen]
        seen |= dict.fromkeys(new)
    general = [word for word in seen if not _is_covered(word, seen)]
    general.sort(key=lambda word: [scope.position(factor.name) for factor in word])
    return [product(*word) for word in general]


def _words_in(scope: Scope, polynomials: list[Poly]) -> Iterator[Word]:
    """Yield the words and the atoms of all terms, also inside sums over members and inside entrywise products."""
    entrywise_factors = [
        scope.folding.with_kernels(argument)
        for entrywise_product in HADAMARD.among(polys.applied_in(*polynomials))
        for argument in entrywise_product.arguments
    ]
    for poly in (*polynomials, *entrywise_factors):
        for monomial in poly.terms:
            _members, (atoms, word) = summand(monomial)
            yield word
            yield from (atom for atom, _ in atoms)


def _kernels_in_word(scope: Scope, word: Word) -> Iterator[Word]:
    """Yield each stretch from a stack of features to the next transposed one, with only known matrices between."""
    unknowns = scope.letters(*UNKNOWN_ROLES)
    stack_positions = [position for position, factor in enumerate(word) if scope.map_behind(factor)]
    for start, end in pairwise(stack_positions):
        stretch = word[start : end + 1]
        is_between_points = not word[start].transposed and word[end].transposed
        is_known = not any(polys.is_one_of(factor, unknowns) or factor.cols == ONE for factor in stretch)
        if is_between_points and is_known:
            # Of the kernel and its transpose, take the one that starts with the stack that was declared first.
            yield min(stretch, transposed(stretch), key=lambda oriented: scope.position(oriented[0].name))


def _at_first_members(scope: Scope, word: Word) -> Word:
    """Rename the word's members to the first declared indices, so that equal kernels are equal words."""
    naming = scope.first_members_for(_members_in_order(word))
    return tuple(renamed_letter(factor, naming) for factor in word)


def _is_covered(word: Word, words: Iterable[Word]) -> bool:
    """Tell whether the word is a special case of another of the words."""
    return any(_is_special_case(word, general) for general in words if general != word)


def _is_special_case(word: Word, general: Word) -> bool:
    """Tell whether the word is the general one at certain members, as Phi_t Phi_t' is of Phi_t Phi_s'."""
    members = free_members(general)
    if not members or len(word) != len(general):
        return False
    matches = contexts(((), general), ((), word), (), members)
    return any(not (context.left or context.right) for context in matches)


def _kernels_of_linear_maps(scope: Scope, polynomials: list[Poly]) -> Iterator[Poly]:
    """Yield the products of linear maps' stacks that occur. Such a stack is no letter, so they are looked for whole."""
    stacks = [
        symbol.stack for symbol in scope.symbols.values() if symbol.stack_of and not polys.as_letter(symbol.stack)
    ]
    for left, right in combinations_with_replacement(stacks, 2):
        if left.cols != right.cols or left.cols == ONE:
            continue
        kernel = left * right.T
        trial = letter(_TRIAL_NAME, *kernel.shape)
        if not polys.as_letter(kernel) and any(folded(poly, trial, kernel) != poly for poly in polynomials):
            yield kernel


def _introduce_kernel(workbench: Workbench, wanted: str, value: Poly) -> None:
    """Name a kernel matrix. If its entry has a formula in two indices, declare it as a function of two points too."""
    scope = workbench.scope
    name = scope.unused_name(wanted)
    has_authors_name = any(symbol.value == value and not symbol.subscripts for symbol in scope.with_role(Role.DEFINED))
    if scope.families and has_authors_name:
        scope.former_names[name] = name_value(workbench, name, value, Use.KERNEL).name
        return
    [entry] = workbench.checked_printer.in_one_notation([value], Notation.INDEX)
    axes = scope.axes(free_indices(entry))
    if len(axes) != 2:
        name_value(workbench, name, value, Use.KERNEL)
        return
    row_index = scope.indices_on(value.rows)[0]
    indices = (*_member_indices(value), row_index, *(index for index in axes if index != row_index))
    symbol = scope.add(Symbol(name, Role.KERNEL, value, indices, definition=entry))
    if function := kernel_function(scope, symbol.entry, entry):
        scope.functions[name] = function
    _abbreviate(scope, name, value, Use.KERNEL, is_introduced=True)
