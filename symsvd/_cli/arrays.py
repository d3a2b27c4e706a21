"""The arrays named on the command line: .npy, .npz and .mat files, and tables."""

from __future__ import annotations

import re
import warnings
from collections.abc import Collection, Sequence
from pathlib import Path
from typing import Any

import numpy as np

from symsvd._cli.loaded import Loaded, file_and_key
from symsvd._errors import SymsvdError, printable
from symsvd._files import unreadable

_NOT_REAL = {"c": "complex numbers", "U": "text", "S": "text", "O": "objects or cells", "V": "records"}


def read_array(argument: str, name: str, expected: Sequence[str] = (), may_be_labels: bool = False) -> Loaded:
    """The key picks a table's columns, or an archive's array: by default its array `name`, or its only one."""
    path, key = file_and_key(argument)
    suffix = path.suffix.lower()
    if suffix not in (".npy", ".npz", ".mat"):
        from symsvd._cli.tables.reading import read_table

        return read_table(path, key, expected, may_be_labels)
    if key and suffix == ".npy":
        raise SymsvdError(f"{path} holds one array with no names: columns are picked from a table")
    try:
        with path.open("rb") as file:
            start = file.read(128)
    except OSError as error:
        raise unreadable(path, error) from None
    try:
        values, key = (_read_matlab if suffix == ".mat" else _read_numpy)(path, start, key, name)
    except (SymsvdError, MemoryError):
        raise
    except Exception as error:  # On a damaged file, these loaders raise errors of nearly every type.
        if re.search("Python objects|Object arrays", str(error)):
            raise _not_real(str(path), "Python objects, which need pickle") from None
        raise SymsvdError(f"cannot read {path}: it is damaged, or not a {suffix} file") from None
    place = printable(f"{path}:{key}" if key else str(path))
    if values.dtype.kind not in "biuf":
        raise _not_real(place, _NOT_REAL.get(values.dtype.kind, f"{values.dtype} values"))
    if 0 in values.shape:
        raise SymsvdError(f"{place}: the array is empty")
    shape = " x ".join(map(str, values.shape)) if values.ndim > 1 else f"{values.size} values"
    sparse = "" if isinstance(values, np.ndarray) else f", sparse with {values.nnz} entries"
    return Loaded(values, f"{place}: {shape if values.size != 1 or values.ndim > 1 else '1 value'}{sparse}")


def _read_numpy(path: Path, start: bytes, key: str | None, name: str) -> tuple[Any, str | None]:
    if not start.startswith(b"PK"):
        return np.load(path, mmap_mode="r", allow_pickle=False), None
    with path.open("rb") as file, np.load(file, allow_pickle=False) as archive:
        if key or not {"format", "shape", "data"} <= set(archive.files):
            key = _choose(path, archive.files, key, name)
            return np.asarray(archive[key]), key
    from scipy.sparse import load_npz

    return _checked_sparse(load_npz(path)), None


def _read_matlab(path: Path, start: bytes, key: str | None, name: str) -> tuple[Any, str | None]:
    if start.startswith((b"MATLAB 7.3", b"\x89HDF", b"# Created by Octave")):
        raise SymsvdError(
            f"cannot read {path}: it is in MATLAB's 7.3 (HDF5) format or Octave's own; "
            "save it again with save(..., '-v7')"
        )
    from scipy.io import loadmat

    # MATLAB's strings and tables are objects that SciPy cannot list, and only warns of.
    with warnings.catch_warnings(action="ignore"):
        held = loadmat(str(path), variable_names=[key or name])
        held = held if (key or name) in held else loadmat(str(path))
    arrays = {own: value for own, value in held.items() if not own.startswith("__")}
    numeric = [own for own, value in arrays.items() if getattr(value, "dtype", np.dtype("O")).kind in "biuf"]
    key = _choose(path, arrays if (key or name) in arrays else numeric or arrays, key, name)
    values = arrays[key]
    return (values if isinstance(values, np.ndarray) else _checked_sparse(values)), key


def _checked_sparse(matrix: Any) -> Any:
    # SciPy trusts the stored indices, and would crash later on ones that are out of range.
    if hasattr(matrix, "check_format"):
        matrix.check_format(full_check=True)
    return matrix


def _choose(path: Path, keys: Collection[str], key: str | None, name: str) -> str:
    if (key or name) in keys:
        return key or name
    if not keys:
        raise SymsvdError(f"{path} holds no arrays")
    if not key and len(keys) == 1:
        return next(iter(keys))
    choice = f"it holds {', '.join(keys)}; choose one as in {path}:{next(iter(keys))}"
    raise SymsvdError(printable(f"{path} has no array called {key or name}; {choice}"))


def _not_real(place: str, content: str) -> SymsvdError:
    return SymsvdError(f"{place}: the array holds {content}; save it as an array of real numbers")
