"""Reads the kind of a dual off its structure."""

from __future__ import annotations

from symsvd import _polynomials as polys
from symsvd._checker.algebra import Letter, Poly
from symsvd._derive.arrange import own_diagonal
from symsvd._derive.centre import Sides
from symsvd._derive.naming import Naming
from symsvd._derive.workbench import Workbench
from symsvd._language.printer import text
from symsvd._symbolic.field import atoms_of


def eigen_kind(bench: Workbench, naming: Naming, system: dict[Letter, Sides]) -> str:
    assert naming.spectral
    x = naming.spectral.letter
    is_plain = all(
        right and right == own_diagonal(right, z) and {polys.degree(m, {x}) for m in right.terms} == {1}
        for z, (_, right) in system.items()
    )
    if not is_plain:
        return "generalized-eigen"
    return "svd" if len(system) == 2 and _are_transposes(bench, system) else "eigen"


def _are_transposes(bench: Workbench, system: dict[Letter, Sides]) -> bool:
    """Whether the rows are M v = lambda u and M'u = lambda v, up to positive factors."""
    blocks = []
    for (left, right), other in zip(system.values(), reversed(system), strict=True):
        block = polys.left_factor(left, other)
        if block is None or len(right.terms) > 1:
            return False
        blocks.append(block.scaled(next(iter(right.terms.values()))))
    first, second = blocks[0], blocks[1].T
    lead = polys.reciprocal(next(polys.monomials(second)))
    ratios = (Poly("1", "1", [((atoms, ()), c)]) * lead for (atoms, _), c in first.terms.items())
    return any(ratio * second == first and bench.problem.needs.signs.is_positive(ratio) for ratio in ratios)


def obstacle(bench: Workbench, naming: Naming, rows: dict[Letter, Poly]) -> str:
    """Why the rows are no kernel dual, or nothing if they are one."""
    features = [
        x for row in rows.values() for x in sorted(polys.with_letters(row, rows).letters()) if naming.is_feature(x)
    ]
    if not features:
        return ""
    variables = [x for x in rows if x in bench.scope.letters("variable")]
    staying = [x for x in variables if not bench.scope.by_letter[x].indices and not x.is_scalar]
    if not staying:
        return f"{features[0].name} enters the equations other than through inner products of features"
    return "; ".join(_why_it_stays(bench, x, rows[x], variables) for x in staying)


def _why_it_stays(bench: Workbench, x: Letter, row: Poly, variables: list[Letter]) -> str:
    own = polys.with_letters(row, {x})
    if not row.letters() & set(variables):
        return f"{x.name} stays: the objective does not penalise it, so no condition can be solved for it"
    if not own:
        return f"{x.name} stays: no condition can be solved for it without inverting a matrix that need not be square"
    is_scalar_only = not any(atom[1:] for atom in atoms_of(own)) and own == own_diagonal(own, x)
    if is_scalar_only and len(own.terms) == 1:
        return f"{x.name} stays: no constraint defines a per-point variable that could take its place"
    step = "divide by a sum with the eigenvalue in it" if is_scalar_only else "invert a matrix in the feature space"
    held = text(bench.raising.matrix(own, (x,)))
    return f"{x.name} stays: its condition holds it as {held}, and solving for it would {step}"
