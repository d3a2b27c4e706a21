"""Lays out the steps of certificates as chains of equalities that a reader can follow.

A certificate says only that left - right is a sum of terms, each a multiple of an earlier fact. A chain starts at the
left side and subtracts a few of those terms on each line. The checker confirms every line.
"""

from __future__ import annotations

from collections.abc import Iterable
from typing import NamedTuple

from symsvd._checker.algebra import Poly, total
from symsvd._checker.certificate import check
from symsvd._checker.facts import Fact, Term
from symsvd._checker.letters import Monomial
from symsvd._checker.order import Order
from symsvd._checker.signs import Signs
from symsvd._judge.findings import Judgement
from symsvd._judge.proof_step import Chains, ProofStep, subtract_keeping_order
from symsvd._judge.termwise_proof import termwise_proof
from symsvd._model.functions.matrices import COL, EYE, ZEROS
from symsvd._model.scope import Scope
from symsvd._printing.checked_printer import CheckedPrinter
from symsvd._record import Record
from symsvd._syntax import tree
from symsvd._syntax.tree import Call

_MOST_TERMS_ON_A_LINE = 12
# In a proof with more lemmas, only those that are inequalities get a chain.
_MOST_LEMMAS_WITH_CHAINS = 24


class _Proof(NamedTuple):
    """A proved fact, with the scope in which it is printed."""

    claim: Fact
    scope: Scope
    has_premises: bool


class _PendingTerm(NamedTuple):
    """A term of a certificate that the chain has yet to subtract, with its value."""

    term: Term
    value: Poly


def chains_for(record: Record, judgements: Iterable[Judgement]) -> Chains:
    """Make a chain for the last step of each proof, and for its lemmas if they are few.

    The proofs are those of the judgements, and that of the objective's value.
    """
    proofs = [
        _Proof(judgement.theorem.claim, judgement.question.scope, bool(judgement.claim.premises))
        for judgement in judgements
        if judgement.theorem
    ]
    in_derivation: set[Fact] = set()
    if stationarity := record.stationarity:
        if stationarity.value:
            proofs.append(_Proof(stationarity.value.fact, record.scope, has_premises=False))
        for equation in stationarity.results:
            in_derivation.update(equation.fact.support())
    chains: dict[Fact, list[ProofStep]] = {}
    for proof in proofs:
        chains |= _chains_of_proof(record, proof, in_derivation)
    return chains


def _chains_of_proof(record: Record, proof: _Proof, in_derivation: set[Fact]) -> dict[Fact, list[ProofStep]]:
    """Lay out one proof. A lemma that the derivation shows already gets no chain."""
    claim = proof.claim
    if not proof.has_premises and claim.order is Order.EQUAL and (termwise := termwise_proof(record, claim)):
        return termwise
    *earlier_facts, _ = claim.support()
    lemmas = [fact for fact in earlier_facts if (fact.terms or fact.parts) and fact not in in_derivation]
    if len(lemmas) > _MOST_LEMMAS_WITH_CHAINS:
        lemmas = [lemma for lemma in lemmas if lemma.parts]
    return {fact: _chain(fact, CheckedPrinter(proof.scope)) for fact in (claim, *lemmas)}


def fits_a_line(printer: CheckedPrinter, poly: Poly) -> bool:
    """Tell whether the polynomial is short and readable enough to be a line of a proof."""
    return len(poly.terms) <= _MOST_TERMS_ON_A_LINE and is_readable(printer, poly)


def is_readable(printer: CheckedPrinter, poly: Poly) -> bool:
    """Tell whether it prints without the basis vectors and blocks that only serve to place components."""
    for node in tree.walk(printer.matrix(poly)):
        match node:
            case tree.Verbatim() | Call(ZEROS.name) | Call(COL.name, (Call(EYE.name), _)):
                return False
    return True


def _chain(fact: Fact, printer: CheckedPrinter) -> list[ProofStep]:
    """Go from the fact's left side to its right side, both times the factors that its proof cancels."""
    current, target = fact.expanded_sides()
    for factor in fact.factors:
        current = factor.value * current
        target = factor.value * target
    with_values = [_PendingTerm(term, term.value()) for term in fact.terms or ()]
    pending = [candidate for candidate in with_values if candidate.value]
    chain = [ProofStep(current, ())]
    # The terms that were subtracted since the last line that is shown.
    used: list[Term] = []
    while pending:
        positions = _best_of_one_fact(current, pending, _useful_terms(current, target, pending))
        current = subtract_keeping_order(current, [pending[position].value for position in positions])
        used += [pending[position].term for position in positions]
        pending = [candidate for position, candidate in enumerate(pending) if position not in positions]
        if not pending or (fits_a_line(printer, current) and current != chain[-1].value):
            check(Fact("a line of a proof", chain[-1].value, current, tuple(used)), Signs())
            chain.append(ProofStep(current, tuple(dict.fromkeys(term.fact for term in used))))
            used = []
    return chain


def _useful_terms(current: Poly, target: Poly, pending: list[_PendingTerm]) -> list[int]:
    """List the positions of the pending terms that bring the current line closer to the target.

    Prefer those that cancel part of a monomial of the current line. Failing that, take those that bring in a monomial
    of the target, and failing that, all.
    """
    surplus = (current - target).terms

    def reduces_surplus(value: Poly, monomials: set[Monomial]) -> bool:
        return any(
            monomial in monomials and coefficient * surplus[monomial] > 0
            for monomial, coefficient in value.terms.items()
        )

    for monomials in (current.terms.keys() & surplus.keys(), set(surplus)):
        useful = [position for position, (_, value) in enumerate(pending) if reduces_surplus(value, monomials)]
        if useful:
            return useful
    return list(range(len(pending)))


def _best_of_one_fact(current: Poly, pending: list[_PendingTerm], useful: list[int]) -> set[int]:
    """Pick from the useful positions those of the one fact that leaves the shortest line, as a line takes one idea."""
    by_fact: dict[Fact, set[int]] = {}
    for position in useful:
        by_fact.setdefault(pending[position].term.fact, set()).add(position)

    def length_after(positions: set[int]) -> int:
        subtracted = total(current.shape, (pending[position].value for position in positions))
        return len((current - subtracted).terms)

    return min(by_fact.values(), key=length_after)
