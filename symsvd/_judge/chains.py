"""The steps of certificates as chains of equalities that a reader can follow."""

from __future__ import annotations

from collections.abc import Callable, Iterable
from functools import partial

from symsvd._checker.algebra import Poly, total
from symsvd._checker.certificate import Fact, Term, check
from symsvd._checker.order import Order
from symsvd._checker.signs import Signs
from symsvd._judge.findings import Judgement
from symsvd._judge.proof_step import Chains, Link, without
from symsvd._judge.termwise_proof import blackboard_proof
from symsvd._model.functions.matrices import COL, EYE, ZEROS
from symsvd._printing.checked_printer import Raising
from symsvd._record import Record
from symsvd._syntax import tree
from symsvd._syntax.tree import Call

_MOST_TERMS_ON_A_LINE = 12
_MOST_STEPS_WITH_CHAINS = 24


def chains_for(record: Record, judgements: Iterable[Judgement]) -> Chains:
    """For each proof its last step, and its lemmas if they are few."""
    proofs = [(own.theorem.claim, own.question.scope, not own.claim.premises) for own in judgements if own.theorem]
    if record.stationarity and record.stationarity.value:
        proofs.append((record.stationarity.value.fact, record.scope, True))
    shown = {own for e in (record.stationarity.results if record.stationarity else ()) for own in e.fact.support()}
    chains: dict[Fact, list[Link]] = {}
    for claim, scope, is_of_every_solution in proofs:
        if is_of_every_solution and claim.order is Order.EQUAL and (found := blackboard_proof(record, claim)):
            chains |= found
            continue
        lemmas = [step for step in claim.support()[:-1] if (step.terms or step.parts) and step not in shown]
        for step in (claim, *(own for own in lemmas if own.parts or len(lemmas) <= _MOST_STEPS_WITH_CHAINS)):
            chains[step] = _chain(step, partial(fits_a_line, Raising(scope)))
    return chains


def fits_a_line(raising: Raising, poly: Poly) -> bool:
    return len(poly.terms) <= _MOST_TERMS_ON_A_LINE and is_readable(raising, poly)


def is_readable(raising: Raising, poly: Poly) -> bool:
    """Whether it prints without the basis vectors and blocks that only serve to place components."""
    for node in tree.walk(raising.matrix(poly)):
        match node:
            case tree.Verbatim() | Call(ZEROS.name) | Call(COL.name, (Call(EYE.name), _)):
                return False
    return True


def _chain(step: Fact, is_printable: Callable[[Poly], bool]) -> list[Link]:
    """From the step's left side to its right side, both times its factors. The first link has no reason."""
    current, target = step.expanded_sides()
    for factor in step.factors:
        current, target = factor.value * current, factor.value * target
    waiting = [(term, value) for term in step.terms or () if (value := term.value())]
    links, reasons = [Link(current, ())], list[Term]()
    while waiting:
        now = _of_one_fact(current, waiting, _next_terms(current, target, [value for _, value in waiting]))
        current = without(current, [waiting[n][1] for n in now])
        reasons += [waiting[n][0] for n in now]
        waiting = [item for n, item in enumerate(waiting) if n not in now]
        if not waiting or (is_printable(current) and current != links[-1].value):
            check(Fact("a line of a proof", links[-1].value, current, tuple(reasons)), Signs())
            links.append(Link(current, tuple(dict.fromkeys(term.fact for term in reasons))))
            reasons = []
    return links


def _of_one_fact(current: Poly, waiting: list[tuple[Term, Poly]], ready: set[int]) -> set[int]:
    """A line takes one idea: the fact that leaves the shortest."""
    groups: dict[Fact, set[int]] = {}
    for n in sorted(ready):
        groups.setdefault(waiting[n][0].fact, set()).add(n)
    return min(
        groups.values(), key=lambda own: len((current - total(current.shape, (waiting[n][1] for n in own))).terms)
    )


def _next_terms(current: Poly, target: Poly, values: list[Poly]) -> set[int]:
    """The terms that use up something now on the page; failing that, those that bring in the target."""
    surplus = (current - target).terms
    for visible in (current.terms.keys() & surplus.keys(), surplus.keys()):
        found = {
            n
            for n, value in enumerate(values)
            if any(m in visible and c * surplus[m] > 0 for m, c in value.terms.items())
        }
        if found:
            return found
    return set(range(len(values)))
