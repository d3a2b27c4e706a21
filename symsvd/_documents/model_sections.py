"""The models at a new point, in their primal and their dual form."""

from __future__ import annotations

import itertools
from collections.abc import Iterator

from symsvd._checker.certificate import Fact
from symsvd._documents.document import (
    Block,
    Chain,
    Heading,
    Inline,
    say,
)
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
    for model in stationarity.models:
        head, uses = head_of(model), facts_put_into(stationarity, model)
        forms = model_forms(writing, model)
        reasons: list[list[Inline]] = [[], ["by ", *writing.cite(uses)] if uses else [], ["by the kernel trick"]]
        is_first = model is stationarity.models[0]
        opening = (
            "At a new point, the primal and the dual form of the model are" if uses else "At a new point, the model is"
        )
        yield say(opening if is_first else "Likewise,")
        yield Chain(head, list(zip(forms, reasons, strict=False))[: 3 if uses else 1])


def head_of(model: DualModel) -> Call:
    return Call(model.model.name, tuple(map(Name, model.model.parameters)), model.model.indices)


def facts_put_into(stationarity: Stationarity, model: DualModel) -> list[Fact]:
    return [
        e.fact
        for x, e in stationarity.reduction.way_back.items()
        if polys.holds(model.model.poly, {x}) and not polys.holds(model.with_features, {x})
    ]


def model_forms(writing: Writing, model: DualModel) -> list[Node]:
    """As the author wrote it, in the dual's unknowns, and with kernel functions where that differs."""
    with_sums = writing.raising.with_sums(model.with_features)
    with_features = with_sums if writing.notation is Notation.INDEX else writing.value(model.with_features)
    with_kernels = _with_kernel_calls(writing.scope, with_sums)
    has_calls = any(isinstance(n, Call) and n.function in writing.scope.symbols for n in tree.walk(with_kernels))
    return [model.model.body, with_features, *([with_kernels] if has_calls else [])]


def _with_kernel_calls(scope: Scope, node: Node) -> Node:
    """K(x, z_j) in place of phi(x)' psi(z_j)."""
    node = tree.mapped(node, lambda child: _with_kernel_calls(scope, child))
    factors = node.factors if isinstance(node, tree.Product) else ()
    for at, pair in enumerate(itertools.pairwise(factors)):
        match pair:
            case (tree.Transpose(Call(_, (Name() as first,)) as left), Call(_, (Name() as second,)) as right):
                for function in (own for own in scope.functions.values() if own.role is Role.KERNEL):
                    indices = tuple(dict.fromkeys((*left.indices, *right.indices)))
                    for points, product in (((first, second), pair), ((second, first), (tree.Transpose(right), left))):
                        call = Call(function.name, points, indices)
                        if len(indices) == len(function.indices) and scope.expanded(call) == tree.Product(product):
                            return _with_kernel_calls(scope, tree.times(*factors[:at], call, *factors[at + 2 :]))
    return node
