"""The kernels that given feature maps induce."""

from __future__ import annotations

from collections.abc import Iterator
from functools import reduce

from symsvd._checker.algebra import Letter, Poly, Word, product, scalars, total, word_poly
from symsvd._checker.definitions import DIAGONAL, ROOT
from symsvd._checker.spaces import Space
from symsvd._derive.workbench import Workbench, certified
from symsvd._errors import ProblemError
from symsvd._judge.findings import MapKernel
from symsvd._model import polynomials as polys
from symsvd._model.bounded_expansion import Refusal
from symsvd._model.functions.elementwise import COS, EXP, SIN
from symsvd._model.functions.entries import STACK
from symsvd._model.lowering import Lowering
from symsvd._model.problem import Problem
from symsvd._model.scope import Scope
from symsvd._model.symbols import Role
from symsvd._search.proofs.field import factorised
from symsvd._search.proofs.prover import Prover
from symsvd._syntax import tree
from symsvd._syntax.tree import Call, Name, Node, Relation

_MOST_TERMS_TO_FACTOR = 40


def induced_kernels(problem: Problem, scope: Scope) -> Iterator[MapKernel]:
    """For each kernel of given maps; and for each given map that is in no kernel, with itself."""
    given = {name: f for name, f in scope.functions.items() if f.role is Role.FEATURE and f.body is not None}
    unpaired = dict(given)
    for symbol in problem.scope.with_role(Role.KERNEL):
        calls = [n for n in tree.walk(symbol.definition or Node()) if isinstance(n, Call) and n.function in given]
        for call in calls:
            unpaired.pop(call.function, None)
        if calls:
            yield from _induced(
                Workbench(problem, scope.child()),
                symbol.name,
                given[calls[0].function].space,
                symbol.entry,
            )
    for name, function in unpaired.items():
        point = function.parameters[0]
        [index] = scope.axes(point.indices)
        other = next((i for i in scope.indices_on(scope.space_of(index)) if i != index), index)
        calls = [Call(name, (tree.substituted(point, {}, {index: own}),), function.indices) for own in (index, other)]
        yield from _induced(
            Workbench(problem, scope.child()), name, function.space, tree.Product((tree.Transpose(calls[0]), calls[1]))
        )


def _induced(bench: Workbench, name: str, space: Space, written: Node) -> Iterator[MapKernel]:
    lowering = Lowering(bench.scope)
    try:
        entry = lowering.lower(written)
        stack = lowering.indices.stacked(entry, tree.free_indices(written), exactly=True)
        if stack is not None and isinstance(written, Name) and not STACK.among(stack.letters()):
            entry, written = stack, bench.scope.symbols[name].at()
        expanded = Prover(bench.premises([entry]), entry).simplified(entry)
        candidates = [_with_whole_roots(_contracted(bench.scope, expanded)), expanded, entry]
    except (Refusal, ProblemError):
        return
    for value in dict.fromkeys(candidates):
        prover = Prover(bench.premises([entry, value]), entry, value)
        theorem = certified(prover.prove(f"the kernel of {name}", entry, value), (entry, value), prover.premises)
        if theorem and not theorem.is_conditional:
            yield MapKernel(name, space, Relation(written, _factored(bench, value)), theorem)
            return


def _with_whole_roots(poly: Poly) -> Poly:
    """A guess at the value with 1/d in place of 1/sqrt(d)^2."""
    for atom, n in polys.denominators(poly):
        radicand = ROOT.argument(atom[0])
        if radicand and not atom[1:] and len(radicand.terms) == 1 and n > 1:
            one = polys.atom_power(atom, 2) * polys.reciprocal(radicand)
            below = Poly(*poly.shape, (term for term in poly.terms.items() if dict(term[0][0]).get(atom, 0) < -1))
            poly = poly - below + one * below
    return poly


def _factored(bench: Workbench, poly: Poly) -> Node:
    """A power of a sum, as in (1 + x'z)^2, where the value is one."""
    if poly.is_scalar and 1 < len(poly.terms) <= _MOST_TERMS_TO_FACTOR:
        monomial, factors = factorised(poly)
        if len(set(factors)) < len(factors):
            ordered = (Poly(*f.shape, sorted(f.terms.items())) for f in dict.fromkeys(factors))
            powers = [tree.raised(bench.raising.matrix(f), factors.count(f)) for f in ordered]
            return tree.times(*([bench.raising.matrix(monomial)] if polys.as_number(monomial) != 1 else []), *powers)
    return bench.raising.matrix(poly)


def _contracted(scope: Scope, poly: Poly) -> Poly:
    """A guess at the value with products of exponentials, and of cosines and sines, put together again."""

    def joined(powers: list[tuple[Letter, int]]) -> Poly | None:
        letters = [polys.as_letter(DIAGONAL.argument(x) or product(x)) or x for x, _ in powers]
        arguments = [a.scaled(n) for x, (_, n) in zip(letters, powers, strict=True) for a in x.arguments]
        if letters and EXP.among(letters) == letters:
            return EXP.of(scope, reduce(Poly.__add__, arguments))
        if letters in (COS.among(letters), SIN.among(letters)) and [n for _, n in powers] == [1, 1]:
            return COS.of(scope, arguments[0] - arguments[1]).scaled(COS.gave(letters[0]))
        return None

    def contracted_atom(atom: Word) -> Poly:
        value = joined([(x.base, 1) for x in atom if not x.is_ones]) if atom[1:] else None
        return polys.atom_power(atom) if value is None else polys.ones(value.rows).T * value

    parts = []
    for (atoms, word), c in poly.terms.items():
        lone = {atom: n for atom, n in atoms if not atom[1:] and any(f.gave(atom[0]) for f in (EXP, COS, SIN))}
        value = joined([(atom[0], n) for atom, n in lone.items()])
        part = scalars((), c) if value is None else value.scaled(c)
        for atom, n in atoms:
            if value is None or atom not in lone:
                part = part * (polys.power(contracted_atom(atom), n) if n > 0 else polys.atom_power(atom, n))
        parts.append(part * word_poly(word, poly.rows))
    return total(poly.shape, parts)
