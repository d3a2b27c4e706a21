"""The function that `symsvd.torch` returns. All that a call runs can be traced by `torch.compile`."""

from __future__ import annotations

import inspect
from typing import Any

import torch

from symsvd._checker.spaces import ONE
from symsvd._codegen.recipe.substitution import Substitution
from symsvd._codegen.tensors import (
    Argument,
    Extent,
    TensorFormula,
    TensorInput,
    arguments_of,
    counts_in,
    tensor_formula,
)
from symsvd._errors import SolverError
from symsvd._numeric.runtime.entrywise import OPERATIONS, Entrywise


class TensorFunction:
    """Call it with tensors by name: vectors and diagonal matrices as 1-D, and stacks with a row for each point.

    A family is a list of those, or one tensor with the axes in the order of its indices. Further axes in front, such
    as those of a batch and of heads, broadcast and come first in the result.
    """

    def __init__(self, substitution: Substitution, stored_as: tuple[Any, ...]) -> None:
        self._substitution, self._stored_as = substitution, stored_as
        self._counts, self._arguments = counts_in(substitution), arguments_of(substitution)
        self._members = [Extent.of(own.last) for own in substitution.members]
        self._is_scalar, self._is_vector = (own == ONE for own in substitution.result.shape)
        self._formulas: dict[tuple[int, ...], TensorFormula] = {}
        self._prepare((1,) * len(self._counts))
        keywords = [inspect.Parameter(name, inspect.Parameter.KEYWORD_ONLY) for name in self._arguments]
        self.__signature__ = inspect.Signature(keywords)

    def __reduce__(self) -> tuple[Any, ...]:
        return self._stored_as

    def __deepcopy__(self, memo: dict[int, Any]) -> TensorFunction:
        return self

    @torch.compiler.assume_constant_result  # type: ignore[untyped-decorator]
    def _prepare(self, counts: tuple[int, ...]) -> bool:
        """A compiler runs this as it is, before it traces the formula."""
        if counts not in self._formulas:
            self._formulas[counts] = tensor_formula(self._substitution, counts)
        return True

    def __call__(self, /, **inputs: Any) -> Any:
        if set(inputs) != set(self._arguments):
            given = ", ".join(inputs) or "nothing"
            raise SolverError(f"the function takes {', '.join(self._arguments)}, and was given {given}")
        values: dict[Any, Any] = {}
        matrices = [(inputs[name], 2 + len(own.counts)) for name, own in self._arguments.items() if own.rank == 2]
        has_batch = any(getattr(value, "ndim", 0) > axes for value, axes in matrices)
        members = {name: _apart(name, self._arguments[name], own, values, has_batch) for name, own in inputs.items()}
        counts = tuple([_count(own, is_needed, values) for own, is_needed in self._counts.items()])
        if counts:
            # A list has a length that the compiler knows, where it takes a number for a symbol.
            counts = tuple([len([0] * own) for own in counts])
            self._prepare(counts)
        formula, wanted, depth = self._formulas[counts]
        options = _options(
            [own for found in members.values() for own in found.values() if isinstance(own, torch.Tensor)]
        )
        batch: tuple[int, ...] = ()
        # Matrices show their sizes beyond doubt, so they go first.
        for rank, is_diagonal in (2, False), (1, False), (0, False), (1, True), (0, True):
            for own in wanted:
                if own.rank == rank and own.is_diagonal == is_diagonal:
                    tensor = torch.as_tensor(members[own.argument][own.numbers], **options)
                    values[own.key] = tensor = _as_matrices(own, tensor, values, batch)
                    batch = _broadcast(batch, tuple(tensor.shape[:-2]), own.label)
        for own in wanted if batch and depth else ():
            values[own.key] = values[own.key][(..., *[None] * depth, slice(None), slice(None))]
        values[OPERATIONS] = Entrywise(torch, depth if batch else None, **options)
        for key in formula.needs:
            if key not in values:
                raise SolverError(f"no input fixes the size {key}")
        results = [
            self._reported(own, batch, depth) for own in formula.function(*[values[key] for key in formula.needs])
        ]
        if not self._members:
            return results[0]
        whole = torch.stack(results, len(batch))
        return whole.reshape(
            *batch, *[_count(own, True, values) for own in self._members], *whole.shape[len(batch) + 1 :]
        )

    def _reported(self, result: Any, batch: tuple[int, ...], depth: int) -> Any:
        if depth and result.ndim > 2:
            result = result.reshape(*result.shape[: -2 - depth], *result.shape[-2:])
        result = result.expand(*batch, -1, -1) if result.shape[:-2] != batch else result
        return result.squeeze((-2, -1)) if self._is_scalar else result.squeeze(-1) if self._is_vector else result


def _fits(extent: Extent, size: int, sizes: dict[str, Any]) -> bool:
    """The first input to show a size sets it."""
    if extent.name and extent.name not in sizes:
        sizes[extent.name] = size + extent.less
    return bool(size == sizes.get(extent.name, 0) - extent.less)


def _count(extent: Extent, is_needed: bool, sizes: dict[str, Any]) -> int:
    if extent.name and extent.name not in sizes:
        if is_needed:
            raise SolverError(f"no input fixes the size {extent.name}")
        return 1
    return int(sizes.get(extent.name, 0) - extent.less)


def _apart(
    name: str, argument: Argument, value: Any, sizes: dict[str, Any], has_batch: bool
) -> dict[tuple[int, ...], Any]:
    """Each member by its numbers. Notes how many there are."""
    found: dict[tuple[int, ...], Any] = {(): value}
    for done, count in enumerate(argument.counts):
        whole, found = found, {}
        for numbers, own in whole.items():
            members = _members(own, argument, len(argument.counts) - done, has_batch)
            if not (members and _fits(count, len(members), sizes)):
                label, wanted = "_".join([name, *map(str, numbers)]), sizes.get(count.name, 0) - count.less
                raise SolverError(
                    f"{label} has {len(members)} members, where there should be {max(wanted, 0) or 'some'}"
                )
            for n, one in enumerate(members):
                found[(*numbers, n + 1)] = one
    return found


def _members(value: Any, argument: Argument, axes_left: int, has_batch: bool) -> list[Any]:
    if isinstance(value, (list, tuple)) or not getattr(value, "ndim", 0):
        return list(value) if isinstance(value, (list, tuple)) else []
    in_front = max(0, value.ndim - axes_left - argument.rank)
    # Outside a batch, a vector may come as a column.
    in_front = 0 if in_front == 1 and argument.rank < 2 and value.shape[-1] == 1 and not has_batch else in_front
    axis = in_front + argument.axes_before * (value.ndim > 1)
    return [value[(*[slice(None)] * axis, n)] for n in range(value.shape[axis])]


def _options(tensors: list[Any]) -> dict[str, Any]:
    """As in torch, a tensor with no axes sets the type and the device only where no other does."""
    if any(own.is_complex() for own in tensors):
        raise SolverError("the problem is in real numbers, and an input is complex")
    floats = [own for own in tensors if own.is_floating_point()]
    dtype = None
    for own in [one for one in floats if one.ndim] or floats:
        dtype = own.dtype if dtype in (None, own.dtype) else torch.promote_types(dtype, own.dtype)
    devices = [own.device for own in tensors if own.ndim or own.device.type != "cpu"]
    for device in devices:
        if device != devices[0]:
            raise SolverError(f"the inputs are on two devices, {devices[0]} and {device}")
    return {"dtype": dtype or torch.float64, "device": devices[0] if devices else None}


def _broadcast(batch: tuple[int, ...], own: tuple[int, ...], label: str) -> tuple[int, ...]:
    if not own or own == batch:
        return batch
    pairs = list(zip((1,) * (len(own) - len(batch)) + batch, (1,) * (len(batch) - len(own)) + own))  # noqa: B905
    for first, second in pairs:
        if first != second and first != 1 and second != 1:
            raise SolverError(f"{label} has the leading axes {own}, which do not broadcast with the others' {batch}")
    return tuple([second if first == 1 else first for first, second in pairs])


def _as_matrices(own: TensorInput, tensor: Any, sizes: dict[str, Any], batch: tuple[int, ...]) -> Any:
    shape, length = tuple(tensor.shape), sizes.get(own.rows.name, 0) - own.rows.less
    if own.is_diagonal and len(shape) == 2 and shape[0] == shape[1]:
        tensor = _entries_of_a_square(own.label, tensor, bool(batch) and batch[-1] in (1, shape[0]))
    if own.rank == 0 and shape[-1:] == (1,) and len(shape) > len(batch) and tensor.numel() > 1:
        raise SolverError(f"{own.label} is a scalar, and its shape {shape} would add an axis: drop its last")
    if own.rank == 0:
        tensor = tensor.reshape(1, 1) if shape in ((), (1,), (1, 1)) else tensor[..., None, None]
    elif tensor.ndim < 2:
        tensor = tensor.reshape(-1, 1)
    elif own.rank == 1 and not _is_a_column(tuple(tensor.shape), length):
        tensor = tensor[..., None]
    if not (_fits(own.rows, tensor.shape[-2], sizes) and _fits(own.cols, tensor.shape[-1], sizes)):
        raise SolverError(f"{own.label} has shape {shape}, which does not fit R^({own.written}) and the other inputs")
    return tensor


def _is_a_column(shape: tuple[int, ...], length: int) -> bool:
    """Rather than a batch of vectors of length 1. `length` is below 1 where no input has shown it yet."""
    return shape[-1] == 1 and (length > 1 or (len(shape) == 2 and (length < 1 or shape[0] == 1)))


def _entries_of_a_square(label: str, square: Any, may_be_rows: bool) -> Any:
    """It is the matrix itself, unless the other inputs have an axis along which it could give a row for each."""
    cause = "it could be the matrix or a row for each head" if may_be_rows else "this is not"
    message = f"{label} is diagonal, and {cause}: pass the entries of its diagonal"
    is_clear = (square == torch.diag(square.diagonal())).all() != may_be_rows
    if len(square) > 1 and torch.compiler.is_compiling():
        torch._assert_async(is_clear, message)
    elif len(square) > 1 and not square.is_meta and not is_clear:
        raise SolverError(message)
    return square if may_be_rows else square.diagonal()
