"""Saved solutions: a NumPy archive of plain arrays, with one JSON record that says what they are."""

from __future__ import annotations

import dataclasses
import io
import itertools
import json
import zipfile
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
import scipy.sparse

from symsvd import kernels
from symsvd._api.alignment import AxisLabels, AxisSize, FeatureCount
from symsvd._api.columns import Columns, plain_labels
from symsvd._api.labels import Labels
from symsvd._checker.codes import read_key, read_space
from symsvd._checker.spaces import Key, key_code
from symsvd._errors import SolverError
from symsvd._files import read_bytes, write_atomically
from symsvd._numeric.factors import compressed_rows
from symsvd._numeric.landmarks import NystromKernel
from symsvd._numeric.runtime.algebra import densified

SAVED_FORMAT = 1
# A file has this format instead if a value in it is a list of members that differ in size, each under `name@1`, ….
_WITH_LISTS = 2
# And this one if it has a sparse input, as its three arrays, a Nyström approximation's landmarks, or names.
_WITH_PARTS = 3
# And this one if its features were centred.
_WITH_OFFSETS = 4
_OFFSET = "offset."
_FEATURE_COUNT = "features#"
_RECORD, _INPUT, _LANDMARKS, _SPARSE = "symsvd.json", "input.", "landmarks.", "sparse."
_PARTS = ("data", "indices", "indptr")


class Saved(NamedTuple):
    problem: str
    values: dict[Key, Any]
    residual: float
    method: str
    inputs: dict[Key, Any]
    kernels: dict[Key, Any]
    columns: Columns = {}  # noqa: RUF012
    labels: Labels = ()
    # For each size, the labels that the inputs had along it.
    axes: AxisLabels = {}  # noqa: RUF012
    # What was subtracted from features that lay far from the origin.
    offsets: dict[Key, Any] = {}  # noqa: RUF012


class _Stored(NamedTuple):
    """A `Saved` as files and pickles hold it, with each key and size spelled as text."""

    problem: str
    values: dict[str, Any]
    residual: float
    method: str
    inputs: dict[str, Any]
    kernels: dict[str, Any]
    columns: Columns = {}  # noqa: RUF012
    labels: Labels = ()
    axes: Columns = {}  # noqa: RUF012
    offsets: dict[str, Any] = {}  # noqa: RUF012


def stored_fields(saved: Saved) -> tuple[Any, ...]:
    """Give the fields that a pickle holds. They name none of the classes of keys and sizes."""
    return _respelled(saved, key_code, _size_code)


def from_stored_fields(fields: tuple[Any, ...]) -> Saved:
    """Undo `stored_fields`. Earlier versions stored fewer fields."""
    return Saved(*_respelled(_Stored(*fields), read_key, _read_size))


def _respelled(
    solution: Saved | _Stored, convert_key: Callable[[Any], Any], convert_size: Callable[[Any], Any]
) -> tuple[Any, ...]:
    fields = solution._asdict()
    for field in ("values", "inputs", "kernels", "offsets"):
        fields[field] = {convert_key(key): value for key, value in fields[field].items()}
    fields["axes"] = {convert_size(size): labels for size, labels in fields["axes"].items()}
    return tuple(fields.values())


def _size_code(size: AxisSize) -> str:
    return _FEATURE_COUNT + key_code(size.points) if isinstance(size, FeatureCount) else size.code


def _read_size(code: str) -> AxisSize:
    if code.startswith(_FEATURE_COUNT):
        return FeatureCount(read_key(code.removeprefix(_FEATURE_COUNT)))
    return read_space(code)


def is_built_in(kernel: Any) -> bool:
    return getattr(kernels, type(kernel).__name__, None) is type(kernel)


def write_saved(path: Path, solution: Saved) -> None:
    """A user's own kernel function is code, and is left out."""
    saved = _Stored(*stored_fields(solution))
    exact: dict[str, Any] = {
        name: own.exact if isinstance(own, NystromKernel) else own for name, own in saved.kernels.items()
    }
    described = {
        name: {
            "kind": type(kernel).__name__,
            "parameters": {k: np.asarray(v).item() for k, v in dataclasses.asdict(kernel).items()},
        }
        for name, kernel in exact.items()
        if is_built_in(kernel)
    }
    given = {_INPUT + name: value for name, value in saved.inputs.items()}
    for name, kernel in saved.kernels.items():
        if isinstance(kernel, NystromKernel) and name not in described:
            raise SolverError("a Nyström solution with your own kernel function cannot be saved without it: pickle it")
        given |= {_LANDMARKS + name: kernel.landmarks} if isinstance(kernel, NystromKernel) else {}
    sparse = {name: compressed_rows(own) for name, own in given.items() if scipy.sparse.issparse(own)}
    arrays = dict(one for name, value in saved.values.items() for one in _members(name, value))
    version = SAVED_FORMAT if arrays.keys() == saved.values.keys() else _WITH_LISTS
    names = {"columns": saved.columns, "labels": saved.labels} if saved.columns or saved.labels else {}
    names |= {"axes": saved.axes} if saved.axes else {}
    version = _WITH_PARTS if sparse or names or len(given) > len(saved.inputs) else version
    version = _WITH_OFFSETS if saved.offsets else version
    arrays |= {_OFFSET + key: offset for key, offset in saved.offsets.items()}
    arrays |= {name: densified(own) for name, own in given.items() if name not in sparse}
    arrays |= {f"{_SPARSE}{name}.{part}": getattr(own, part) for name, own in sparse.items() for part in _PARTS}
    record = {"format": version, "problem": saved.problem, "residual": saved.residual, "method": saved.method}
    shapes = {"sparse": {name: own.shape for name, own in sparse.items()}} if sparse else {}
    arrays[_RECORD] = json.dumps({**record, "kernels": described, **shapes, **names})
    buffer = io.BytesIO()
    with zipfile.ZipFile(buffer, "w") as archive:
        for name, value in arrays.items():
            with archive.open(name + ".npy", "w", force_zip64=True) as member:
                np.lib.format.write_array(member, np.asarray(value), allow_pickle=False)
    write_atomically(path, buffer.getvalue())


def _members(name: str, value: Any) -> Iterator[tuple[str, Any]]:
    if isinstance(value, list):
        yield from (one for n, own in enumerate(value, 1) for one in _members(f"{name}@{n}", own))
    else:
        yield name, value


def _as_lists(arrays: dict[str, Any]) -> dict[str, Any]:
    values: dict[str, Any] = {}
    for name, group in itertools.groupby(arrays.items(), lambda item: item[0].partition("@")[0]):
        members = {key.partition("@")[2]: value for key, value in group}
        values[name] = members[""] if "" in members else list(_as_lists(members).values())
    return values


def read_saved(path: Path) -> Saved:
    data = read_bytes(path)
    try:
        with np.load(io.BytesIO(data), allow_pickle=False) as archive:
            arrays = {name: archive[name] for name in archive.files}
        record = json.loads(str(arrays.pop(_RECORD)))
        if record["format"] not in (SAVED_FORMAT, _WITH_LISTS, _WITH_PARTS, _WITH_OFFSETS):
            raise SolverError(f"{path} has format {record['format']!r}, and this version reads formats 1 to 4")
        made = {name: getattr(kernels, own["kind"]) for name, own in record["kernels"].items()}
        if not all(own["kind"] in kernels.__all__ for own in record["kernels"].values()):
            raise ValueError("an unknown kernel")
        for name, shape in record.get("sparse", {}).items():
            parts = tuple(arrays.pop(f"{_SPARSE}{name}.{part}") for part in _PARTS)
            arrays[name] = scipy.sparse.csr_array(parts, shape=tuple(shape))
            arrays[name].check_format(full_check=True)
        functions = {name: kind(**record["kernels"][name]["parameters"]) for name, kind in made.items()}
        for name in (own for own in made if _LANDMARKS + own in arrays):
            functions[name] = NystromKernel(functions[name], arrays.pop(_LANDMARKS + name))
        offsets = {name.removeprefix(_OFFSET): arrays.pop(name) for name in list(arrays) if name.startswith(_OFFSET)}
        stored = _Stored(
            str(record["problem"]),
            _as_lists({name: a if a.ndim else float(a) for name, a in arrays.items() if not name.startswith(_INPUT)}),
            float(record["residual"]),
            str(record["method"]),
            {name.removeprefix(_INPUT): a for name, a in arrays.items() if name.startswith(_INPUT)},
            functions,
            {name: plain_labels(labels) for name, labels in record.get("columns", {}).items()},
            tuple(record.get("labels", ())),
            {size: plain_labels(labels) for size, labels in record.get("axes", {}).items()},
            offsets,
        )
        return from_stored_fields(stored)
    except SolverError:
        raise
    except Exception as error:
        # zipfile and its decompressors have many ways to say that.
        raise SolverError(f"{path} is not a saved solution, or it is damaged ({error})") from None
