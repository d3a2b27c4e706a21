"""The kernels that given feature maps induce."""

from __future__ import annotations

from collections.abc import Iterator
from functools import reduce

from symsvd import _polynomials as polys
from symsvd._checker.algebra import Letter, Poly, Word, scalars, total
from symsvd._derive.workbench import Workbench
from symsvd._errors import ProblemError
from symsvd._language import tree
from symsvd._language.functions import Fresh
from symsvd._language.scope import Refusal
from symsvd._language.tree import Call, Name, Node, Relation
from symsvd._prove.premises import gather
from symsvd._prove.prover import Prover
from symsvd._record import InducedKernel
from symsvd._symbolic.field import factorised

_MOST_TERMS_TO_FACTOR = 40


def induced_kernels(bench: Workbench) -> Iterator[InducedKernel]:
    """For each kernel of given maps; and for each given map that is in no kernel, with itself."""
    scope = bench.scope
    given = {name: f for name, f in scope.functions.items() if f.role == "feature" and f.body is not None}
    unpaired = dict(given)
    for symbol in bench.problem.kernels:
        calls = [n for n in tree.walk(symbol.definition or Node()) if isinstance(n, Call) and n.function in given]
        for call in calls:
            unpaired.pop(call.function, None)
        if calls:
            yield from _induced(bench, symbol.name, given[calls[0].function].space, Name(symbol.name, symbol.indices))
    for name, function in unpaired.items():
        point = function.parameters[0]
        others = [i for i in scope.indices_on(scope.space_of(point.indices[0])) if i != point.indices[0]]
        calls = [Call(name, (Name(point.name, (index,)),)) for index in (point.indices[0], *others, point.indices[0])]
        yield from _induced(bench, name, function.space, tree.Product((tree.Transpose(calls[0]), calls[1])))


def _induced(bench: Workbench, name: str, space: str, written: Node) -> Iterator[InducedKernel]:
    problem, indices = bench.problem, tree.free_indices(written)
    problem.functions.work = 0
    try:
        with problem.functions.assuming(problem.needs) as needs:
            entry = problem.lowering.lower(written)
            stack = problem.lowering.indices.stacked(entry, indices, exactly=True)
            if stack is not None and isinstance(written, Name) and not problem.functions.has_stacks(stack):
                entry, written = stack, Name(name)
            expanded = Prover(gather(problem, needs, [entry]), entry).simplified(entry)
            candidates = [_with_whole_roots(bench, _contracted(bench, expanded)), expanded, entry]
    except (Refusal, ProblemError):
        return
    for value in dict.fromkeys(candidates):
        prover = Prover(gather(problem, needs, [entry, value]), entry, value)
        proof = prover.prove(f"the kernel of {name}", entry, value)
        theorem = bench.certify(proof, (entry, value), prover.premises)
        if theorem and not theorem.is_conditional:
            yield InducedKernel(name, space, Relation(written, _factored(bench, value)), theorem)
            return


def _with_whole_roots(bench: Workbench, poly: Poly) -> Poly:
    """A guess at the value with 1/d in place of 1/sqrt(d)^2."""
    for atom, n in polys.denominators(poly):
        fresh = bench.functions.fresh.get(atom[0])
        if fresh and fresh.function == "sqrt" and not atom[1:] and len(fresh.arguments[0].terms) == 1 and n > 1:
            one = polys.atom_power(atom, 2) * polys.reciprocal(fresh.arguments[0])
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


def _contracted(bench: Workbench, poly: Poly) -> Poly:
    """A guess at the value with products of exponentials, and of cosines and sines, put together again."""
    functions, parts = bench.functions, []

    def application(x: Letter) -> Fresh | None:
        fresh = functions.fresh.get(x.base)
        if fresh and fresh.function == "diag":
            return functions.fresh.get(polys.as_letter(fresh.arguments[0]) or x)
        return fresh

    def joined(found: list[tuple[Fresh, int]]) -> Poly | None:
        names = {fresh.function for fresh, _ in found}
        arguments = [fresh.arguments[0].scaled(n) for fresh, n in found] if names <= {"exp", "cos", "sin"} else []
        if names == {"exp"}:
            return functions.apply("exp", reduce(Poly.__add__, arguments))
        if names in ({"cos"}, {"sin"}) and [n for _, n in found] == [1, 1]:
            return functions.apply("cos", arguments[0] - arguments[1]).scaled(names == {"cos"})
        return None

    def contracted_atom(atom: Word) -> Poly:
        found = [application(x) for x in atom if x.kind != "ones"]
        value = joined([(fresh, 1) for fresh in found if fresh]) if atom[1:] and found and all(found) else None
        return polys.atom_power(atom) if value is None else polys.ones(value.rows).T * value

    for (atoms, word), c in poly.terms.items():
        lone = [
            (f, n)
            for atom, n in atoms
            if not atom[1:] and (f := application(atom[0])) and f.function in ("exp", "cos", "sin")
        ]
        value = joined(lone) if lone else None
        part = scalars((), c) if value is None else value.scaled(c)
        for atom, n in atoms:
            if value is None or atom[1:] or atom[0] not in [fresh.letter for fresh, _ in lone]:
                part = part * (polys.power(contracted_atom(atom), n) if n > 0 else polys.atom_power(atom, n))
        parts.append(part * polys.word_poly(word, poly.rows))
    return total(poly.shape, parts)
