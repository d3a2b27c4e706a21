"""The section on the models at a new point, in their primal and their dual form."""

from __future__ import annotations

import itertools
from collections.abc import Iterator

from symsvd._checker.facts import Fact
from symsvd._documents.document import Block, Chain, ChainLink, Heading
from symsvd._documents.prose import say
from symsvd._documents.writing import Writing
from symsvd._model import polynomials as polys
from symsvd._model.scope import Scope
from symsvd._model.symbols import Role
from symsvd._printing.to_tree import Notation
from symsvd._record import DualModel, Stationarity
from symsvd._syntax import tree
from symsvd._syntax.tree import Call, Name, Node


def models_section(writing: Writing, stationarity: Stationarity) -> Iterator[Block]:
    if not stationarity.models:
        return
    yield Heading("Model")
    for position, model in enumerate(stationarity.models):
        chain = model_chain(writing, stationarity, model)
        if position > 0:
            yield say("Likewise,")
        elif len(chain.links) > 1:
            yield say("At a new point, the primal and the dual form of the model are")
        else:
            yield say("At a new point, the model is")
        yield chain


def model_chain(writing: Writing, stationarity: Stationarity, model: DualModel) -> Chain:
    """Write a model as the author did, then in the dual's unknowns, and then with kernel functions.

    A model that holds no eliminated unknown has only the first form.
    """
    stated = model.model
    head = Call(stated.name, tuple(map(Name, stated.parameters)), stated.indices)
    links = [ChainLink(stated.body, [])]
    substituted = _facts_substituted(stationarity, model)
    if not substituted:
        return Chain(head, links)

    with_sums = writing.checked_printer.with_sums(model.with_features)
    dual_form = with_sums if writing.notation is Notation.INDEX else writing.matrix(model.with_features)
    links.append(ChainLink(dual_form, ["by ", *writing.numbering.cite(substituted)]))
    with_kernels = _with_kernel_calls(writing.scope, with_sums)
    if any(isinstance(node, Call) and node.function in writing.scope.symbols for node in tree.walk(with_kernels)):
        links.append(ChainLink(with_kernels, ["by the kernel trick"]))
    return Chain(head, links)


def _facts_substituted(stationarity: Stationarity, model: DualModel) -> list[Fact]:
    """List the equations of the way back that take the model to its dual form."""
    return [
        equation.fact
        for unknown, equation in stationarity.reduction.way_back.items()
        if polys.holds(model.model.poly, {unknown}) and not polys.holds(model.with_features, {unknown})
    ]


def _with_kernel_calls(scope: Scope, node: Node) -> Node:
    """Put `K(x, z_j)` in place of each `phi(x)' psi(z_j)` in a formula."""
    node = tree.mapped(node, lambda child: _with_kernel_calls(scope, child))
    factors = node.factors if isinstance(node, tree.Product) else ()
    for position, (first, second) in enumerate(itertools.pairwise(factors)):
        if call := _as_kernel_call(scope, first, second):
            return _with_kernel_calls(scope, tree.times(*factors[:position], call, *factors[position + 2 :]))
    return node


def _as_kernel_call(scope: Scope, first: Node, second: Node) -> Call | None:
    """Find the call of a kernel that equals the product of two factors, which may hold its maps in either order."""
    match first, second:
        case tree.Transpose(Call(_, (Name() as left_point,)) as left), Call(_, (Name() as right_point,)) as right:
            products_by_points = [
                ((left_point, right_point), tree.Product((first, second))),
                ((right_point, left_point), tree.Product((tree.Transpose(right), left))),
            ]
            indices = tuple(dict.fromkeys((*left.indices, *right.indices)))
        case _:
            return None
    for function in scope.functions.values():
        if function.role is not Role.KERNEL or len(function.indices) != len(indices):
            continue
        for points, inner_product in products_by_points:
            call = Call(function.name, points, indices)
            if scope.expanded(call) == inner_product:
                return call
    return None
