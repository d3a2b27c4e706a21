"""The form of a centred eigenproblem that loses the fewest digits: plain rows, with borders in place of H."""

from __future__ import annotations

import itertools
from collections.abc import Mapping, Sequence

from symsvd._checker.algebra import Letter, Poly, identity, letter, product
from symsvd._checker.certificate import Fact, Term
from symsvd._checker.definitions import closure
from symsvd._derive.workbench import Goal, Unproved, Workbench
from symsvd._model import polynomials as polys
from symsvd._model.abbreviations import Use
from symsvd._model.indices import Lowered
from symsvd._model.symbols import Role, Symbol
from symsvd._record import Border, Rows, Stationarity


def bordered(bench: Workbench, rows: Rows, stationarity: Stationarity) -> Rows:
    """The rows if they are proved to say what the dual does, and otherwise the dual as it is shown."""
    reduction = stationarity.reduction
    shown = {x: own.row for x, own in zip(reduction.unknowns, reduction.rows, strict=True)}
    if not reduction.biases or _is_equivalent(bench, rows, shown, stationarity.facts, reduction.conditions):
        return rows
    return Rows(shown)


def uncentred(bench: Workbench, rows: Rows, eigenvalue: Letter) -> Rows:
    """For lambda other than 0, a row H (…) - lambda x is the bracket less lambda x, with a border of ones."""
    for x, centring in itertools.product(rows.polys, bench.scope.folding.used_as(Use.CENTRED_FEATURES)):
        bare = None if x in rows.borders else _without(centring.letter, rows.polys, x, eigenvalue)
        if bare is None:
            continue
        ones = polys.ones(x.rows)
        mean = polys.reciprocal(polys.size(x.rows)) * ones.T * bare[x]
        border = {x: (Border(ones, mean),)}
        facts = [Fact("", bench.scope.folding.written_out(row), polys.zero_like(row)) for row in rows.polys.values()]
        if _is_equivalent(bench, Rows(bare, border), rows.polys, facts, ()):
            rows = Rows(bare, {**rows.borders, **border})
    return rows


def _without(h: Letter, rows: Mapping[Letter, Poly], x: Letter, eigenvalue: Letter) -> dict[Letter, Poly] | None:
    centred = polys.part(rows[x], lambda monomial: monomial[1][:1] == (h,))
    plain = polys.only_monomial(rows[x] - centred)
    if not centred or plain is None or plain[1:] != ((((eigenvalue,), 1),), (x,)):
        return None
    bare = Poly(*centred.shape, (((atoms, word[1:]), c) for (atoms, word), c in centred.terms.items()))
    return {
        z: Poly(*row.shape, (((a, (*w[:-2], x) if w[-2:] == (h, x) else w), c) for (a, w), c in row.terms.items()))
        for z, row in {**rows, x: rows[x] - centred + bare}.items()
    }


def _is_equivalent(
    bench: Workbench, rows: Rows, old: Mapping[Letter, Poly], known: Sequence[Fact], conditions: Sequence[Lowered]
) -> bool:
    """Whether the rows follow from what is known, and give the old ones back whatever the borders' amounts are."""
    scope = bench.scope.child()
    own, written_out = (
        Workbench(bench.problem, scope, frozenset(bench.problem.norm_multipliers)),
        scope.folding.written_out,
    )
    forward: list[Goal] = []
    supposed: list[Fact] = []
    measured: list[Fact] = []
    for x, row in rows.polys.items():
        exact = any_amount = polys.zero_like(row)
        for normal, amount in rows.borders.get(x, ()):
            free = letter(f"(amount {len(supposed)})", *amount.shape, members=x.members)
            scope.add(Symbol(free.name, Role.MULTIPLIER, product(free), tuple(own.name for own in x.members), free))
            exact, any_amount = exact + normal * amount, any_amount + normal * product(free)
            side = written_out(normal.T * product(x))
            forward.append(Goal("a border", side, polys.zero_like(side)))
            supposed.append(Fact(*forward[-1]))
        scope.by_letter.setdefault(x, scope.symbols[x.name])
        forward.append(Goal("a row", written_out(row), written_out(exact)))
        supposed.append(Fact("a row", written_out(row), written_out(any_amount)))
        for normal, amount in rows.borders.get(x, ()):
            # Where a row has no part along its border, the amount is shown to be zero first.
            if not amount:
                fact, across = supposed[-1], written_out(normal.T)
                term = Term(across, fact, False, identity(x.cols))
                measured.append(Fact("", across * fact.left, across * fact.right, (term,)))
    backward = [Goal("a row", written_out(row), polys.zero_like(row)) for row in old.values()]
    try:
        goals = [Goal("an amount", fact.right, polys.zero_like(fact.right)) for fact in measured]
        sides = [fact for fact in supposed if fact.name == "a border"]
        amounts = own.prove(goals, facts=[*sides, *measured])
        proved = own.prove(forward, facts=known, thoroughly=False)
        proved += own.prove(backward, facts=[*amounts, *supposed], thoroughly=False)
    except Unproved:
        return False
    # The solver takes neither an eigenvalue nor a border that is zero.
    spectral = scope.folding.spectral
    assert spectral
    normals = {
        y.name for borders in rows.borders.values() for border in borders for y in closure(border.normal.letters())
    }
    needed = [c for c in own.conditions(map(own.theorem, proved)) if c not in conditions]
    harmless = ({spectral.letter.name, spectral.parameter.name}, normals)
    return all(not c.right and any({y.name for y in c.left.letters()} <= names for names in harmless) for c in needed)
