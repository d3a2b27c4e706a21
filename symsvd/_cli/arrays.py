"""Reads the arrays named on the command line: .npy, .npz and .mat files, and tables.

pandas and SciPy are slow to import, so each is imported only for a file that needs it.
"""

from __future__ import annotations

import re
import warnings
from collections.abc import Collection, Sequence
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from symsvd._cli.loaded import REAL_KINDS, Loaded, split_file_argument
from symsvd._errors import SymsvdError, printable
from symsvd._files import reading_error

_ARRAY_ENDINGS = (".npy", ".npz", ".mat")
# What an array holds, by NumPy's code for its type.
_CONTENT_BY_KIND = {"c": "complex numbers", "U": "text", "S": "text", "O": "objects or cells", "V": "records"}
# A file's format is told from this many bytes at its start.
_SIGNATURE_BYTES = 128
_ZIP_SIGNATURE = b"PK"
_UNREAD_MATLAB_SIGNATURES = (b"MATLAB 7.3", b"\x89HDF", b"# Created by Octave")
# The arrays in which scipy.sparse.save_npz stores one matrix.
_PARTS_OF_SPARSE_MATRIX = {"format", "shape", "data"}


class _StoredArray(NamedTuple):
    """A dense or sparse array, with its key if the file holds its arrays by name."""

    values: Any
    key: str | None


def read_array(argument: str, name: str, expected: Sequence[str] = (), may_be_labels: bool = False) -> Loaded:
    """Read the input `name` from FILE or FILE:KEY.

    The key picks a table's columns, or an archive's array: by default its array `name`, or its only one. `expected`
    and `may_be_labels` apply to a table: they are the headings to read by default, and whether it may be text.
    """
    path, key = split_file_argument(argument)
    ending = path.suffix.lower()
    if ending not in _ARRAY_ENDINGS:
        from symsvd._cli.tables.reading import read_table

        return read_table(path, key, expected, may_be_labels)
    if key and ending == ".npy":
        raise SymsvdError(f"{path} holds one array with no names: columns are picked from a table")
    values, key = _read_stored_array(path, key, name)
    place = printable(f"{path}:{key}" if key else str(path))
    if values.dtype.kind not in REAL_KINDS:
        raise _not_real_error(place, _CONTENT_BY_KIND.get(values.dtype.kind, f"{values.dtype} values"))
    if 0 in values.shape:
        raise SymsvdError(f"{place}: the array is empty")
    return Loaded(values, f"{place}: {_describe_size(values)}")


def _describe_size(values: Any) -> str:
    if values.ndim > 1:
        size = " x ".join(map(str, values.shape))
    else:
        size = "1 value" if values.size == 1 else f"{values.size} values"
    if isinstance(values, np.ndarray):
        return size
    return f"{size}, sparse with {values.nnz} entries"


def _read_stored_array(path: Path, key: str | None, name: str) -> _StoredArray:
    """Read an array with NumPy or SciPy, and turn their errors into the user's."""
    try:
        with path.open("rb") as file:
            signature = file.read(_SIGNATURE_BYTES)
    except OSError as error:
        raise reading_error(path, error) from None
    ending = path.suffix.lower()
    read = _read_matlab if ending == ".mat" else _read_numpy
    try:
        return read(path, signature, key, name)
    except (SymsvdError, MemoryError):
        raise
    except Exception as error:  # On a damaged file, these loaders raise errors of nearly every type.
        if re.search("Python objects|Object arrays", str(error)):
            raise _not_real_error(str(path), "Python objects, which need pickle") from None
        raise SymsvdError(f"cannot read {path}: it is damaged, or not a {ending} file") from None


def _read_numpy(path: Path, signature: bytes, key: str | None, name: str) -> _StoredArray:
    """Map a lone array into memory, or read an archive: one of its arrays, or the sparse matrix that it stores."""
    if not signature.startswith(_ZIP_SIGNATURE):
        return _StoredArray(np.load(path, mmap_mode="r", allow_pickle=False), key=None)
    with path.open("rb") as file, np.load(file, allow_pickle=False) as archive:
        if key or not _PARTS_OF_SPARSE_MATRIX.issubset(archive.files):
            key = _choose_key(path, archive.files, key, name)
            return _StoredArray(np.asarray(archive[key]), key)
    from scipy.sparse import load_npz

    matrix = load_npz(path)
    _check_sparse_indices(matrix)
    return _StoredArray(matrix, key=None)


def _read_matlab(path: Path, signature: bytes, key: str | None, name: str) -> _StoredArray:
    if signature.startswith(_UNREAD_MATLAB_SIGNATURES):
        cause = "it is in MATLAB's 7.3 (HDF5) format or in Octave's"
        raise SymsvdError(f"cannot read {path}: {cause}; save it again with save(..., '-v7')")
    from scipy.io import loadmat

    wanted = key or name
    # MATLAB's strings and tables are objects that SciPy cannot list, and only warns of.
    with warnings.catch_warnings(action="ignore"):
        contents = loadmat(str(path), variable_names=[wanted])
        if wanted not in contents:
            contents = loadmat(str(path))
    arrays = {variable: value for variable, value in contents.items() if not variable.startswith("__")}
    choices = list(arrays)
    if wanted not in arrays:
        choices = [variable for variable in arrays if _holds_real_numbers(arrays[variable])] or choices
    key = _choose_key(path, choices, key, name)
    _check_sparse_indices(arrays[key])
    return _StoredArray(arrays[key], key)


def _holds_real_numbers(value: Any) -> bool:
    return hasattr(value, "dtype") and value.dtype.kind in REAL_KINDS


def _check_sparse_indices(matrix: Any) -> None:
    """Refuse a sparse matrix whose indices are out of range. SciPy trusts stored indices, and would crash later."""
    if hasattr(matrix, "check_format"):
        matrix.check_format(full_check=True)


def _choose_key(path: Path, keys: Collection[str], given_key: str | None, name: str) -> str:
    """Choose the array of the given key. Without a key, choose the one called `name`, or else the only one."""
    wanted = given_key or name
    if wanted in keys:
        return wanted
    if not keys:
        raise SymsvdError(f"{path} holds no arrays")
    first_key = next(iter(keys))
    if not given_key and len(keys) == 1:
        return first_key
    advice = f"it holds {', '.join(keys)}; choose one as in {path}:{first_key}"
    raise SymsvdError(printable(f"{path} has no array called {wanted}; {advice}"))


def _not_real_error(place: str, content: str) -> SymsvdError:
    return SymsvdError(f"{place}: the array holds {content}; save it as an array of real numbers")
