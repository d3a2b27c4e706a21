"""Lambdifies a tree to a function of tensors, for a library that differentiates."""

from __future__ import annotations

import inspect
import keyword
from typing import Any

from symsvd import _polynomials as polys
from symsvd._checker.algebra import ONE, Letter
from symsvd._errors import SolverError
from symsvd._language import tree
from symsvd._language.problem import Model, Problem
from symsvd._language.raising import Raising
from symsvd._language.scope import NEW_INDEX, Symbol, new_point
from symsvd._language.tree import Name, Node
from symsvd._runtime.entrywise import Entrywise
from symsvd._solve.lambdify import OPERATIONS, Arguments, EntrywiseCode

_Definition = tuple[Node, tuple[str, ...]]


class TensorFunction:
    """Call it with tensors by name: vectors and diagonal matrices as 1-D, and stacks with a row for each point."""

    def __init__(
        self, problem: Problem, result: _Definition, defined: dict[str, _Definition], library: Any, is_scalar: bool
    ) -> None:
        self._scope, self._library, self._is_scalar = problem.scope, library, is_scalar
        self._raising, self._fresh = Raising(problem.lowering), problem.functions.fresh
        self._defined, self._arguments, self._lines = defined, Arguments(), dict[str, str]()
        self._inputs: dict[str, Symbol] = {}
        self._is_pointwise = bool(result[1])
        body = self._code(result)
        self._keys = [key for key in self._arguments.names if key not in self._lines]
        steps = "".join(f"    {line}\n" for line in self._lines.values())
        namespace: dict[str, Any] = {}
        exec(f"def function({', '.join(map(self._arguments, self._keys))}):\n{steps}    return {body}\n", namespace)
        self._function = namespace["function"]
        names = sorted(self._inputs, key=lambda name: self._scope.position(self._inputs[name].name))
        self.__signature__ = inspect.Signature(
            [inspect.Parameter(name, inspect.Parameter.KEYWORD_ONLY) for name in names]
        )

    @classmethod
    def of_objective(cls, problem: Problem, library: Any) -> TensorFunction:
        if problem.objective is None:
            raise SolverError("the file has no objective")
        return cls(problem, (problem.objective.expression, ()), _solved_constraints(problem, True), library, True)

    @classmethod
    def of_model(cls, problem: Problem, model: Model, library: Any) -> TensorFunction:
        body = tree.substituted(model.body, {Name(p): new_point(p) for p in model.parameters}, {})
        return cls(problem, (body, (NEW_INDEX,)), _solved_constraints(problem, False), library, model.poly.is_scalar)

    def _code(self, definition: _Definition) -> str:
        return EntrywiseCode(self._scope, self._arguments, self._stack).stacked(*definition)

    def _stack(self, name: str) -> str:
        symbol = self._scope.symbols[name]
        definition = self._defined.get(name) or (symbol.definition and (symbol.definition, symbol.indices))
        if not definition and symbol.letter in self._fresh and symbol.letter:
            definition = self._raising.matrix(self._fresh[symbol.letter].arguments[0]), symbol.indices
        if not definition:
            public = name.partition("#")[0]
            if self._inputs.setdefault(public + "_" * keyword.iskeyword(public), symbol) is not symbol:
                raise SolverError(f"the model uses {public} at both the new and the training points")
        elif name not in self._lines:
            code = self._code(definition)
            self._lines[name] = f"{self._arguments(name)} = {code}"
        return self._arguments(name)

    def __call__(self, /, **inputs: Any) -> Any:
        if inputs.keys() != self._inputs.keys():
            raise SolverError(
                f"the function takes {', '.join(self.__signature__.parameters)}, "
                f"and was given {', '.join(inputs) or 'nothing'}"
            )
        floats = [value for value in inputs.values() if self._library.is_tensor(value) and value.is_floating_point()]
        options = (
            {"dtype": max((t.dtype for t in floats), key=lambda d: d.itemsize), "device": floats[0].device}
            if floats
            else {"dtype": self._library.float64}
        )
        values: dict[str, Any] = {OPERATIONS: Entrywise(self._library, **options)}
        for name, symbol in self._inputs.items():
            values[symbol.name] = self._shaped(name, symbol, self._library.as_tensor(inputs[name], **options), values)
        if missing := [key for key in self._keys if key not in values]:
            raise SolverError(f"no input fixes the size {missing[0]}")
        result = self._function(*(values[key] for key in self._keys))
        return result if not self._is_scalar else result[:, 0] if self._is_pointwise else result[0, 0]

    def _shaped(self, name: str, symbol: Symbol, tensor: Any, sizes: dict[str, Any]) -> Any:
        shape, given = symbol.stack.shape, tuple(tensor.shape)
        if symbol.letter and symbol.letter.kind == "diagonal" and shape[1] != ONE:
            tensor = self._library.diag(tensor if tensor.ndim == 1 else tensor.diagonal())
        tensor = tensor.reshape(-1, 1) if tensor.ndim < 2 else tensor
        for space, size in zip(shape, tensor.shape, strict=False):
            if tensor.ndim != 2 or size != (int(space) if space.isdigit() else sizes.setdefault(space, size)):
                raise SolverError(
                    f"{name} has shape {given}, which does not fit R^({shape[0]} x {shape[1]}) and the other inputs"
                )
        return tensor


def _solved_constraints(problem: Problem, insists: bool) -> dict[str, _Definition]:
    """For each constraint, the variable that it defines."""
    found: dict[str, _Definition] = {}
    raising, used = Raising(problem.lowering), set[Letter]()
    for constraint in problem.constraints:
        gap = constraint.left - constraint.right
        variables = sorted(
            (x for x in problem.scope.letters("variable") if x in gap.letters() - used),
            key=lambda x: not problem.scope.by_letter[x].indices,
        )
        for x in variables:
            own = polys.with_letters(gap, {x})
            left = polys.left_factor(own, x)
            scale = polys.scalar_multiple(left) if left else None
            if scale and len(scale.terms) == 1:
                node = raising.alike([polys.reciprocal(scale) * (own - gap)], "index")[0]
                indices = sorted(
                    tree.free_indices(node),
                    key=lambda i: (problem.scope.space_of(i) != x.rows, list(problem.scope.indices).index(i)),
                )
                found[x.name], used = (
                    (node, tuple(indices)),
                    used | {x} | (gap.letters() & {y for y in variables if problem.scope.by_letter[y].indices}),
                )
                break
        else:
            if insists:
                raise SolverError(
                    f"the constraint of {constraint.multiplier.name} defines no variable, so it cannot be substituted"
                )
    return found
