"""Writes and reads a saved solution: a NumPy archive of plain arrays, with one JSON record. It holds no pickle.

The archive has these entries:

    alpha                   an unknown
    alpha@1, alpha@2        the members of an unknown, where they differ in size
    offset.KEY              what was subtracted from features that lay far from the origin
    input.KEY               an input that the models need
    landmarks.KEY           the landmarks of a Nyström approximation
    sparse.ENTRY.PART       the three arrays of an input or of landmarks, where those are sparse
    symsvd.json             the record: the problem's text, the kernels, the shapes of sparse arrays, and all labels
"""

from __future__ import annotations

import dataclasses
import io
import json
import zipfile
from collections import defaultdict
from collections.abc import Mapping
from pathlib import Path
from typing import Any

import numpy as np
import scipy.sparse

from symsvd import kernels
from symsvd._api.columns import plain_labels
from symsvd._api.saved import Saved, Stored, from_stored, to_stored
from symsvd._errors import SolverError
from symsvd._files import read_bytes, write_atomically
from symsvd._numeric.factors import compressed_rows
from symsvd._numeric.landmarks import NystromKernel
from symsvd._numeric.runtime.algebra import densified
from symsvd._stored_formats import in_oldest_saved_format, upgraded_saved_record

_RECORD = "symsvd.json"
_OFFSET = "offset."
_INPUT = "input."
_LANDMARKS = "landmarks."
_SPARSE = "sparse."
_SPARSE_PARTS = ("data", "indices", "indptr")
_MEMBER_SEPARATOR = "@"


def write_archive(path: Path, saved: Saved) -> None:
    """Save a solution. A kernel function that the user wrote is code, and is left out."""
    stored = to_stored(saved)
    kernel_descriptions = _describe_kernels(stored.kernels)
    landmarks = {key: kernel.landmarks for key, kernel in stored.kernels.items() if isinstance(kernel, NystromKernel)}
    tables = _with_prefix(_INPUT, stored.inputs) | _with_prefix(_LANDMARKS, landmarks)
    sparse_tables = {name: compressed_rows(table) for name, table in tables.items() if scipy.sparse.issparse(table)}
    record = {
        "problem": stored.problem,
        "residual": stored.residual,
        "method": stored.method,
        "kernels": kernel_descriptions,
        "sparse": {name: table.shape for name, table in sparse_tables.items()},
        "columns": stored.columns,
        "labels": stored.labels,
        "axes": stored.axes,
    }
    has_lists = any(isinstance(value, list) for value in stored.values.values())
    record = in_oldest_saved_format(
        record, has_lists=has_lists, has_landmarks=bool(landmarks), has_offsets=bool(stored.offsets)
    )

    entries = _split_lists(stored.values) | _with_prefix(_OFFSET, stored.offsets)
    entries |= {name: densified(table) for name, table in tables.items() if name not in sparse_tables}
    for name, table in sparse_tables.items():
        entries |= {f"{_SPARSE}{name}.{part}": getattr(table, part) for part in _SPARSE_PARTS}
    entries[_RECORD] = json.dumps(record)
    write_atomically(path, _zip_arrays(entries))


def _describe_kernels(by_key: Mapping[str, Any]) -> dict[str, Any]:
    """Give the class and the parameters of each built-in kernel, also of one behind a Nyström approximation."""
    descriptions = {}
    for key, kernel in by_key.items():
        exact: Any = kernel.exact if isinstance(kernel, NystromKernel) else kernel
        kind = type(exact).__name__
        is_built_in = getattr(kernels, kind, None) is type(exact)
        if is_built_in:
            parameters = {name: np.asarray(value).item() for name, value in dataclasses.asdict(exact).items()}
            descriptions[key] = {"kind": kind, "parameters": parameters}
        elif isinstance(kernel, NystromKernel):
            raise SolverError("a Nyström solution with your own kernel function cannot be saved without it: pickle it")
    return descriptions


def _with_prefix(prefix: str, arrays: Mapping[str, Any]) -> dict[str, Any]:
    return {prefix + name: array for name, array in arrays.items()}


def _split_lists(values: Mapping[str, Any]) -> dict[str, Any]:
    """Give each member of a list an entry to itself. Lists may be nested."""
    entries: dict[str, Any] = {}
    for name, value in values.items():
        if isinstance(value, list):
            members = {f"{name}{_MEMBER_SEPARATOR}{number}": member for number, member in enumerate(value, 1)}
            entries |= _split_lists(members)
        else:
            entries[name] = value
    return entries


def _zip_arrays(entries: Mapping[str, Any]) -> bytes:
    buffer = io.BytesIO()
    with zipfile.ZipFile(buffer, "w") as archive:
        for name, value in entries.items():
            with archive.open(name + ".npy", "w", force_zip64=True) as file:
                np.lib.format.write_array(file, np.asarray(value), allow_pickle=False)
    return buffer.getvalue()


def read_archive(path: Path) -> Saved:
    """Read a solution that this or an earlier version saved."""
    content = read_bytes(path)
    try:
        with np.load(io.BytesIO(content), allow_pickle=False) as archive:
            entries = {name: archive[name] for name in archive.files}
        record = upgraded_saved_record(json.loads(str(entries.pop(_RECORD))), str(path))
        return from_stored(_assemble(record, entries))
    except SolverError:
        raise
    except Exception as error:
        # zipfile and its decompressors have many ways to say that.
        raise SolverError(f"{path} is not a saved solution, or it is damaged ({error})") from None


def _assemble(record: Mapping[str, Any], entries: dict[str, Any]) -> Stored:
    """Put a solution together from the archive's record and its other entries, which are used up."""
    for name, shape in record["sparse"].items():
        parts = tuple(entries.pop(f"{_SPARSE}{name}.{part}") for part in _SPARSE_PARTS)
        entries[name] = scipy.sparse.csr_array(parts, shape=tuple(shape))
        entries[name].check_format(full_check=True)
    kernels_by_key = {
        key: _make_kernel(description, entries.pop(_LANDMARKS + key, None))
        for key, description in record["kernels"].items()
    }
    offsets = _pop_with_prefix(_OFFSET, entries)
    inputs = _pop_with_prefix(_INPUT, entries)
    unknowns = {name: array if array.ndim else float(array) for name, array in entries.items()}
    return Stored(
        problem=str(record["problem"]),
        values=_join_lists(unknowns),
        residual=float(record["residual"]),
        method=str(record["method"]),
        inputs=inputs,
        kernels=kernels_by_key,
        columns={name: plain_labels(labels) for name, labels in record["columns"].items()},
        labels=tuple(record["labels"]),
        axes={size: plain_labels(labels) for size, labels in record["axes"].items()},
        offsets=offsets,
    )


def _make_kernel(description: Mapping[str, Any], landmarks: Any) -> Any:
    """Make a built-in kernel, or its Nyström approximation if there are landmarks. A file can name no other class."""
    if description["kind"] not in kernels.__all__:
        raise ValueError("an unknown kernel")
    kernel = getattr(kernels, description["kind"])(**description["parameters"])
    return kernel if landmarks is None else NystromKernel(kernel, landmarks)


def _pop_with_prefix(prefix: str, entries: dict[str, Any]) -> dict[str, Any]:
    names = [name for name in entries if name.startswith(prefix)]
    return {name.removeprefix(prefix): entries.pop(name) for name in names}


def _join_lists(entries: Mapping[str, Any]) -> dict[str, Any]:
    """Undo `_split_lists`."""
    by_name: dict[str, dict[str, Any]] = defaultdict(dict)
    for entry_name, value in entries.items():
        name, _, member_numbers = entry_name.partition(_MEMBER_SEPARATOR)
        by_name[name][member_numbers] = value
    values = {}
    for name, members in by_name.items():
        is_whole = "" in members
        values[name] = members[""] if is_whole else list(_join_lists(members).values())
    return values
