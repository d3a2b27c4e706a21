"""Reads the tensors that are passed to a `TensorFunction`: their members, their sizes, their batch and their type.

`torch.compile` must be able to trace every function here.
"""

from __future__ import annotations

from typing import Any

import torch

from symsvd._codegen.tensors import Argument, Extent, TensorInput
from symsvd._errors import SolverError

# The number for each named size that an input has shown so far.
Sizes = dict[str, Any]
# The lengths of the axes in front of those that the problem declares.
Batch = tuple[int, ...]
# The value for each member of an argument, by the member's numbers. An argument that is no family has the key ().
Members = dict[tuple[int, ...], Any]


def member_count(count: Extent, is_needed: bool, sizes: Sizes) -> int:
    """Give the number of members of a family. If no input shows it and nothing depends on it, it is 1."""
    if count.name and count.name not in sizes:
        if is_needed:
            raise SolverError(f"no input fixes the size {count.name}")
        return 1
    return int(_length_of(count, sizes))


def _length_of(size: Extent, sizes: Sizes) -> Any:
    """Work a size out. The result is below 1 if no input has shown it yet."""
    return sizes.get(size.name, 0) - size.less


def _bind_size(size: Extent, length: int, sizes: Sizes) -> bool:
    """Tell whether a size can have this length. The first input to show a size sets it."""
    if size.name and size.name not in sizes:
        sizes[size.name] = length + size.less
    return bool(length == _length_of(size, sizes))


def split_members(name: str, argument: Argument, value: Any, sizes: Sizes, has_batch: bool) -> Members:
    """Split an argument into its members, one index at a time, and note in `sizes` how many there are."""
    members: Members = {(): value}
    for position, count in enumerate(argument.counts):
        indices_left = len(argument.counts) - position
        split: Members = {}
        for numbers, family in members.items():
            parts = _split_first_index(family, argument, indices_left, has_batch)
            if not (parts and _bind_size(count, len(parts), sizes)):
                label = "_".join([name, *map(str, numbers)])
                expected = _length_of(count, sizes)
                raise SolverError(
                    f"{label} has {len(parts)} members, where there should be {expected if expected > 0 else 'some'}"
                )
            for offset, part in enumerate(parts):
                split[(*numbers, offset + 1)] = part
        members = split
    return members


def _split_first_index(family: Any, argument: Argument, indices_left: int, has_batch: bool) -> list[Any]:
    """List the entries of a list, or the slices of a tensor along the axis of its first index. A number has none."""
    if isinstance(family, (list, tuple)):
        return list(family)
    if not getattr(family, "ndim", 0):
        return []
    batch_axes = max(0, family.ndim - indices_left - argument.rank)
    # Outside a batch, a vector may come as a column.
    if batch_axes == 1 and argument.rank < 2 and family.shape[-1] == 1 and not has_batch:
        batch_axes = 0
    axis = batch_axes + argument.axes_before if family.ndim > 1 else batch_axes
    whole_axes = [slice(None)] * axis
    return [family[(*whole_axes, position)] for position in range(family.shape[axis])]


def dtype_and_device(members: dict[str, Members]) -> dict[str, Any]:
    """Choose the `dtype` and the `device`. As in torch, a tensor with no axes sets them only where no other does."""
    tensors = []
    for of_argument in members.values():
        tensors += [value for value in of_argument.values() if isinstance(value, torch.Tensor)]
    if any(tensor.is_complex() for tensor in tensors):
        raise SolverError("the problem is in real numbers, and an input is complex")
    return {"dtype": _common_dtype(tensors), "device": _common_device(tensors)}


def _common_dtype(tensors: list[Any]) -> Any:
    """Promote the types of the floating-point tensors to one. Without any, choose float64."""
    floats = [tensor for tensor in tensors if tensor.is_floating_point()]
    deciding = [tensor for tensor in floats if tensor.ndim] or floats
    if not deciding:
        return torch.float64
    dtype = deciding[0].dtype
    for tensor in deciding:
        if tensor.dtype != dtype:
            dtype = torch.promote_types(dtype, tensor.dtype)
    return dtype


def _common_device(tensors: list[Any]) -> Any:
    """Find the one device of the tensors, or None. A tensor with no axes on the CPU goes with any device."""
    devices = [tensor.device for tensor in tensors if tensor.ndim or tensor.device.type != "cpu"]
    for device in devices:
        if device != devices[0]:
            raise SolverError(f"the inputs are on two devices, {devices[0]} and {device}")
    return devices[0] if devices else None


def broadcast(batch: Batch, leading_axes: Batch, label: str) -> Batch:
    """Broadcast the batch so far with the leading axes of the input that messages call `label`."""
    if not leading_axes or leading_axes == batch:
        return batch
    padded_batch = (1,) * (len(leading_axes) - len(batch)) + batch
    padded_axes = (1,) * (len(batch) - len(leading_axes)) + leading_axes
    lengths = []
    for in_batch, in_input in zip(padded_batch, padded_axes):  # noqa: B905
        if in_batch != in_input and in_batch != 1 and in_input != 1:
            raise SolverError(
                f"{label} has the leading axes {leading_axes}, which do not broadcast with the others' {batch}"
            )
        lengths.append(in_input if in_batch == 1 else in_batch)
    return tuple(lengths)


def as_matrices(wanted: TensorInput, tensor: Any, sizes: Sizes, batch: Batch) -> Any:
    """Give an input its rows and columns as its last two axes, and check those against the sizes that are known."""
    given_shape = tuple(tensor.shape)
    if wanted.is_diagonal and len(given_shape) == 2 and given_shape[0] == given_shape[1]:
        may_be_batched = bool(batch) and batch[-1] in (1, given_shape[0])
        tensor = _diagonal_entries(wanted.label, tensor, may_be_batched)
    if wanted.rank == 0:
        tensor = _scalar_as_matrices(wanted.label, tensor, given_shape, batch)
    elif tensor.ndim < 2:
        tensor = tensor.reshape(-1, 1)
    elif wanted.rank == 1 and not _is_a_column(tuple(tensor.shape), _length_of(wanted.rows, sizes)):
        tensor = tensor[..., None]
    if not (_bind_size(wanted.rows, tensor.shape[-2], sizes) and _bind_size(wanted.cols, tensor.shape[-1], sizes)):
        raise SolverError(
            f"{wanted.label} has shape {given_shape}, which does not fit R^({wanted.written}) and the other inputs"
        )
    return tensor


def _scalar_as_matrices(label: str, tensor: Any, given_shape: tuple[int, ...], batch: Batch) -> Any:
    """Make a scalar 1 x 1. All its axes are the batch's, so a column of scalars is refused as a likely mistake."""
    if given_shape in ((), (1,), (1, 1)):
        return tensor.reshape(1, 1)
    if given_shape[-1] == 1 and len(given_shape) > len(batch) and tensor.numel() > 1:
        raise SolverError(f"{label} is a scalar, and its shape {given_shape} would add an axis: drop its last")
    return tensor[..., None, None]


def _is_a_column(shape: tuple[int, ...], length: int) -> bool:
    """Tell a vector that comes as a column from a batch of vectors of length 1.

    `length` is that of the vector. It is below 1 if no input has shown it yet.
    """
    if shape[-1] != 1:
        return False
    if length > 1:
        return True
    return len(shape) == 2 and (length < 1 or shape[0] == 1)


def _diagonal_entries(label: str, square: Any, may_be_batched: bool) -> Any:
    """Read a square tensor that was passed for a diagonal matrix.

    It is the matrix itself, and must then be diagonal. But if the other inputs have an axis along which it could give
    a row of entries for each head, it is those rows, and must not be diagonal, since that could mean either.
    """
    cause = "it could be the matrix or a row for each head" if may_be_batched else "this is not"
    message = f"{label} is diagonal, and {cause}: pass the entries of its diagonal"
    is_diagonal = (square == torch.diag(square.diagonal())).all()
    is_clear = ~is_diagonal if may_be_batched else is_diagonal
    if len(square) > 1 and torch.compiler.is_compiling():
        # A compiled graph cannot branch on a value, so it asserts.
        torch._assert_async(is_clear, message)
    elif len(square) > 1 and not square.is_meta and not is_clear:
        raise SolverError(message)
    return square if may_be_batched else square.diagonal()
