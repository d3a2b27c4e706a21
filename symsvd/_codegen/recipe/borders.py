"""Finds the form of a centred eigenproblem that loses the fewest digits: plain rows, with borders in place of H.

H is a centring matrix, such as I - 1 1'/N. A border keeps an unknown z orthogonal to a normal, such as the vector of
ones, and lets the row of z equal any multiple of that normal. The multiple is called the border's amount. A bordered
form is used only if it is proved to say what the dual says.
"""

from __future__ import annotations

import itertools
from collections.abc import Mapping, Sequence

from symsvd._checker.algebra import Poly, identity, product
from symsvd._checker.definitions import closure
from symsvd._checker.facts import Fact, Term
from symsvd._checker.letters import Letter, letter
from symsvd._derive.workbench import Goal, Unproved, Workbench
from symsvd._model import polynomials as polys
from symsvd._model.abbreviations import Use
from symsvd._model.indices import Lowered
from symsvd._model.scope import Scope
from symsvd._model.symbols import Role, Symbol
from symsvd._record import Border, Reduction, Rows, Stationarity


def shown_rows(reduction: Reduction) -> dict[Letter, Poly]:
    """Return the row of each unknown, as the document shows the dual."""
    return {unknown: equation.row for unknown, equation in zip(reduction.unknowns, reduction.rows, strict=True)}


def bordered(bench: Workbench, rows: Rows, stationarity: Stationarity) -> Rows:
    """Return the bordered rows if they are proved to say what the dual says, and otherwise the dual as it is shown."""
    reduction = stationarity.reduction
    shown = shown_rows(reduction)
    if not reduction.biases or _is_equivalent(bench, rows, shown, stationarity.facts, reduction.conditions):
        return rows
    return Rows(shown)


def uncentred(bench: Workbench, rows: Rows, eigenvalue: Letter) -> Rows:
    """Replace each row `H (…) - lambda z` by `(…) - lambda z` with a border of ones. Lambda must not be 0."""
    folding = bench.scope.folding
    for unknown, centring in itertools.product(rows.polys, folding.used_as(Use.CENTRED_FEATURES)):
        if unknown in rows.borders:
            continue
        plain = _without_centring(rows.polys, centring.letter, unknown, eigenvalue)
        if plain is None:
            continue
        ones = polys.ones(unknown.rows)
        mean = polys.reciprocal(polys.size(unknown.rows)) * ones.T * plain[unknown]
        border = {unknown: (Border(ones, mean),)}
        facts = [Fact("", folding.written_out(row), polys.zero_like(row)) for row in rows.polys.values()]
        if _is_equivalent(bench, Rows(plain, border), rows.polys, facts, ()):
            rows = Rows(plain, {**rows.borders, **border})
    return rows


def _without_centring(
    rows: Mapping[Letter, Poly], centring: Letter, unknown: Letter, eigenvalue: Letter
) -> dict[Letter, Poly] | None:
    """Drop H from the front of the row of the unknown z, and write z for H z in all rows.

    Return None unless that row is `H (…)` plus a multiple of `lambda z`.
    """
    row = rows[unknown]
    # These are the terms whose word starts with H. A monomial is the pair of its atoms and its word.
    centred = polys.part(row, lambda monomial: monomial[1][:1] == (centring,))
    rest = polys.only_monomial(row - centred)
    if not centred or rest is None:
        return None
    _, atoms, word = rest
    first_power_of_eigenvalue = ((eigenvalue,), 1)
    if atoms != (first_power_of_eigenvalue,) or word != (unknown,):
        return None
    bracket_terms = [((atoms, word[1:]), coefficient) for (atoms, word), coefficient in centred.terms.items()]
    changed = {**rows, unknown: row - centred + Poly(*centred.shape, bracket_terms)}
    return {owner: _with_centred_unknown(poly, centring, unknown) for owner, poly in changed.items()}


def _with_centred_unknown(row: Poly, centring: Letter, unknown: Letter) -> Poly:
    """Write z for H z, which is the same once z is centred."""
    terms = []
    for (atoms, word), coefficient in row.terms.items():
        if word[-2:] == (centring, unknown):
            word = (*word[:-2], unknown)
        terms.append(((atoms, word), coefficient))
    return Poly(*row.shape, terms)


class _BorderedEquations:
    """The equations of bordered rows, in the two forms that a proof of their equivalence with other rows needs."""

    def __init__(self, scope: Scope, rows: Rows) -> None:
        """Write the equations. An unknown for each border's amount is added to the scope."""
        self._scope = scope
        # What must follow from the old rows: the side conditions, and each row with its stated amounts.
        self.goals: list[Goal] = []
        # What a solver finds: the side conditions, and each row with some unknown amounts.
        self.solved: list[Fact] = []
        # The side conditions alone, which are normal' z = 0.
        self.side_conditions: list[Fact] = []
        # For each border whose stated amount is 0, the solved row times the normal. It shows the unknown amount is 0.
        self.projections: list[Fact] = []
        for unknown, row in rows.polys.items():
            self._add_row(unknown, row, rows.borders.get(unknown, ()))

    def _add_row(self, unknown: Letter, row: Poly, borders: Sequence[Border]) -> None:
        """Add the goal and the fact for one row, and those for the side condition of each of its borders."""
        written_out = self._scope.folding.written_out
        with_stated_amounts = polys.zero_like(row)
        with_unknown_amounts = polys.zero_like(row)
        for normal, amount in borders:
            with_stated_amounts += normal * amount
            with_unknown_amounts += normal * self._new_amount(unknown, amount)
            self._add_side_condition(written_out(normal.T * product(unknown)))
        self._scope.by_letter.setdefault(unknown, self._scope.symbols[unknown.name])
        self.goals.append(Goal("a row", written_out(row), written_out(with_stated_amounts)))
        solved = Fact("a row", written_out(row), written_out(with_unknown_amounts))
        self.solved.append(solved)
        for normal, amount in borders:
            if not amount:
                across = written_out(normal.T)
                term = Term(across, solved, False, identity(unknown.cols))
                self.projections.append(Fact("", across * solved.left, across * solved.right, (term,)))

    def _new_amount(self, unknown: Letter, stated: Poly) -> Poly:
        """Declare a multiplier with the shape of the stated amount, and the members of the row's unknown."""
        amount = letter(f"(amount {len(self.solved)})", *stated.shape, members=unknown.members)
        indices = tuple(member.name for member in unknown.members)
        self._scope.add(Symbol(amount.name, Role.MULTIPLIER, product(amount), indices, amount))
        return product(amount)

    def _add_side_condition(self, poly: Poly) -> None:
        self.goals.append(Goal("a border", poly, polys.zero_like(poly)))
        fact = Fact("a border", poly, polys.zero_like(poly))
        self.solved.append(fact)
        self.side_conditions.append(fact)


def _is_equivalent(
    bench: Workbench, rows: Rows, old_rows: Mapping[Letter, Poly], known: Sequence[Fact], conditions: Sequence[Lowered]
) -> bool:
    """Tell whether the rows follow from what is known, and give the old rows back whatever the amounts are.

    The proofs may need the given conditions, and those that the solver ensures.
    """
    scope = bench.scope.child()
    prover = Workbench(bench.problem, scope, frozenset(bench.problem.norm_multipliers))
    equations = _BorderedEquations(scope, rows)
    old_goals = [Goal("a row", scope.folding.written_out(row), polys.zero_like(row)) for row in old_rows.values()]
    # Where a row has no part along its border, the amount is shown to be zero first.
    amount_goals = [Goal("an amount", fact.right, polys.zero_like(fact.right)) for fact in equations.projections]
    try:
        zero_amounts = prover.prove(amount_goals, facts=[*equations.side_conditions, *equations.projections])
        proved = prover.prove(equations.goals, facts=known, thoroughly=False)
        proved += prover.prove(old_goals, facts=[*zero_amounts, *equations.solved], thoroughly=False)
    except Unproved:
        return False
    needed = prover.conditions(map(prover.theorem, proved))
    return all(condition in conditions or _is_ensured_by_solver(condition, scope, rows) for condition in needed)


def _is_ensured_by_solver(condition: Lowered, scope: Scope, rows: Rows) -> bool:
    """Tell whether the condition is only about the eigenvalue or only about borders. The solver takes neither as 0."""
    eigenvalue = scope.folding.spectral
    assert eigenvalue
    if condition.right:
        return False
    eigenvalue_names = {eigenvalue.letter.name, eigenvalue.parameter.name}
    normal_names: set[str] = set()
    for border in itertools.chain(*rows.borders.values()):
        normal_names |= {factor.name for factor in closure(border.normal.letters())}
    names = {factor.name for factor in condition.left.letters()}
    return names <= eigenvalue_names or names <= normal_names
