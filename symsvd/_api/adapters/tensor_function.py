"""The function that `symsvd.torch` returns.

`torch.compile` must be able to trace all that a call runs, here and in `tensor_inputs.py`. That is why a call uses
only plain data, and lists where generators would do.
"""

from __future__ import annotations

import inspect
from typing import Any

import torch

from symsvd._api.adapters.tensor_inputs import (
    Batch,
    Members,
    Sizes,
    as_matrices,
    broadcast,
    dtype_and_device,
    member_count,
    split_members,
)
from symsvd._checker.spaces import ONE
from symsvd._codegen.recipe.substitution import Substitution
from symsvd._codegen.tensors import Extent, TensorFormula, TensorInput, arguments_of, counts_in, tensor_formula
from symsvd._errors import SolverError
from symsvd._numeric.runtime.entrywise import OPERATIONS, Entrywise

# The order in which inputs are read: by their number of axes, and by whether they are diagonal matrices. The first
# to show a size sets it, and matrices show theirs beyond doubt.
_READING_ORDER = ((2, False), (1, False), (0, False), (1, True), (0, True))


class TensorFunction:
    """An objective or a model, as a function of tensors by name.

    Pass vectors and diagonal matrices as 1-D, and stacks with a row for each point. A family is a list of those, or
    one tensor with the axes in the order of its indices. Further axes in front, such as those of a batch and of heads,
    broadcast and come first in the result.
    """

    def __init__(self, substitution: Substitution, pickled_as: tuple[Any, ...]) -> None:
        self._substitution = substitution
        self._pickled_as = pickled_as
        # Each number of members, and whether the result depends on it even where no input shows it.
        self._counts = counts_in(substitution)
        self._arguments = arguments_of(substitution)
        # For a family of models, the size of each of the family's axes.
        self._result_counts = [Extent.of(member.last) for member in substitution.members]
        rows, columns = substitution.result.shape
        self._has_one_row = rows == ONE
        self._has_one_column = columns == ONE
        self._formula_by_counts: dict[tuple[int, ...], TensorFormula] = {}
        self._prepare_formula((1,) * len(self._counts))
        keywords = [inspect.Parameter(name, inspect.Parameter.KEYWORD_ONLY) for name in self._arguments]
        self.__signature__ = inspect.Signature(keywords)

    def __reduce__(self) -> tuple[Any, ...]:
        """Pickle the call that makes this function again, since generated code cannot be pickled."""
        return self._pickled_as

    def __deepcopy__(self, memo: dict[int, Any]) -> TensorFunction:
        return self

    def __call__(self, /, **inputs: Any) -> Any:
        if set(inputs) != set(self._arguments):
            given = ", ".join(inputs) or "nothing"
            raise SolverError(f"the function takes {', '.join(self._arguments)}, and was given {given}")
        sizes: Sizes = {}
        has_batch = self._shows_a_batch(inputs)
        members = {
            name: split_members(name, self._arguments[name], value, sizes, has_batch) for name, value in inputs.items()
        }
        formula, wanted_inputs, depth = self._formula_for(sizes)
        options = dtype_and_device(members)
        tensors, batch = _read_tensors(wanted_inputs, members, sizes, options)
        if batch and depth:
            # The formula uses `depth` axes for its indices, between those of the batch and those of the matrices.
            with_index_axes = (..., *[None] * depth, slice(None), slice(None))
            tensors = {key: tensor[with_index_axes] for key, tensor in tensors.items()}

        values: dict[Any, Any] = {**sizes, **tensors}
        values[OPERATIONS] = Entrywise(torch, depth if batch else None, **options)
        for key in formula.needs:
            if key not in values:
                raise SolverError(f"no input fixes the size {key}")
        matrices = formula.function(*[values[key] for key in formula.needs])
        results = [self._as_result(matrix, batch, depth) for matrix in matrices]
        return self._join_members(results, batch, sizes) if self._result_counts else results[0]

    def _shows_a_batch(self, inputs: dict[str, Any]) -> bool:
        """Tell whether some matrix has more axes than its rows, its columns and its members account for."""
        for name, argument in self._arguments.items():
            if argument.rank == 2 and getattr(inputs[name], "ndim", 0) > 2 + len(argument.counts):
                return True
        return False

    def _formula_for(self, sizes: Sizes) -> TensorFormula:
        """Find the formula that is written out for the numbers of members that the inputs have."""
        counts = tuple([member_count(count, is_needed, sizes) for count, is_needed in self._counts.items()])
        if counts:
            # A list has a length that the compiler knows, where it takes a number for a symbol.
            counts = tuple([len([0] * count) for count in counts])
            self._prepare_formula(counts)
        return self._formula_by_counts[counts]

    @torch.compiler.assume_constant_result  # type: ignore[untyped-decorator]
    def _prepare_formula(self, counts: tuple[int, ...]) -> bool:
        """Write the formula out for these numbers of members. A compiler runs this as it is, and does not trace it."""
        if counts not in self._formula_by_counts:
            self._formula_by_counts[counts] = tensor_formula(self._substitution, counts)
        return True

    def _as_result(self, matrices: Any, batch: Batch, depth: int) -> Any:
        """Drop the axes for indices, add any of the batch that are missing, and drop those that a vector lacks."""
        if depth and matrices.ndim > 2:
            matrices = matrices.reshape(*matrices.shape[: -2 - depth], *matrices.shape[-2:])
        if matrices.shape[:-2] != batch:
            matrices = matrices.expand(*batch, -1, -1)
        if self._has_one_row:
            return matrices.squeeze((-2, -1))
        return matrices.squeeze(-1) if self._has_one_column else matrices

    def _join_members(self, results: list[Any], batch: Batch, sizes: Sizes) -> Any:
        """Stack the results of a family of models, with the family's axes after those of the batch."""
        stacked = torch.stack(results, len(batch))
        counts = [member_count(count, True, sizes) for count in self._result_counts]
        return stacked.reshape(*batch, *counts, *stacked.shape[len(batch) + 1 :])


def _read_tensors(
    wanted_inputs: tuple[TensorInput, ...], members: dict[str, Members], sizes: Sizes, options: dict[str, Any]
) -> tuple[dict[str, Any], Batch]:
    """Give each input as a batch of matrices, by its key, and the batch that they broadcast to. Note their sizes."""
    tensors = {}
    batch: Batch = ()
    for rank, is_diagonal in _READING_ORDER:
        for wanted in wanted_inputs:
            if wanted.rank == rank and wanted.is_diagonal == is_diagonal:
                tensor = torch.as_tensor(members[wanted.argument][wanted.numbers], **options)
                matrices = as_matrices(wanted, tensor, sizes, batch)
                batch = broadcast(batch, tuple(matrices.shape[:-2]), wanted.label)
                tensors[wanted.key] = matrices
    return tensors, batch
