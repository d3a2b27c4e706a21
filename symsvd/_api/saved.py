"""What is kept of a solution, and how its keys and sizes are spelled in files and pickles.

This is the only border between the two: no `Space`, `Member` or `MemberKey` is ever stored.
"""

from __future__ import annotations

from collections.abc import Mapping
from typing import Any, NamedTuple

from symsvd._api.columns import Columns, Label
from symsvd._api.labels import Labels
from symsvd._api.layouts import AxisLabels, AxisSize, FeatureCount
from symsvd._checker.codes import read_key, read_space
from symsvd._checker.spaces import Key, key_code
from symsvd._numeric.runtime.fit import Fit

_FEATURE_COUNT_PREFIX = "features#"


class Saved(NamedTuple):
    """All that is needed to use a solution again."""

    # The text of the problem's file.
    problem: str
    fit: Fit
    # For each input, the labels of its columns.
    columns: Columns
    # The classes that the signs stand for.
    labels: Labels
    # For each size, the labels that the inputs had along it.
    axes: AxisLabels


class Stored(NamedTuple):
    """A `Saved` with each key and size spelled as text. A pickle holds these fields in this order, as a plain tuple."""

    problem: str
    values: dict[str, Any]
    residual: float
    method: str
    inputs: dict[str, Any]
    kernels: dict[str, Any]
    columns: Columns
    labels: Labels
    axes: Mapping[str, tuple[Label, ...]]
    offsets: dict[str, Any]


def to_stored(saved: Saved) -> Stored:
    fit = saved.fit
    return Stored(
        problem=saved.problem,
        values=_spell_keys(fit.values),
        residual=fit.residual,
        method=fit.method,
        inputs=_spell_keys(fit.inputs),
        kernels=_spell_keys(fit.kernels),
        columns=saved.columns,
        labels=saved.labels,
        axes={_spell_size(size): labels for size, labels in saved.axes.items()},
        offsets=_spell_keys(fit.offsets),
    )


def from_stored(stored: Stored) -> Saved:
    fit = Fit(
        values=_read_keys(stored.values),
        residual=stored.residual,
        method=stored.method,
        inputs=_read_keys(stored.inputs),
        kernels=_read_keys(stored.kernels),
        offsets=_read_keys(stored.offsets),
    )
    axes = {_read_size(code): labels for code, labels in stored.axes.items()}
    return Saved(stored.problem, fit, stored.columns, stored.labels, axes)


def _spell_keys(by_key: Mapping[Key, Any]) -> dict[str, Any]:
    return {key_code(key): value for key, value in by_key.items()}


def _read_keys(by_code: Mapping[str, Any]) -> dict[Key, Any]:
    return {read_key(code): value for code, value in by_code.items()}


def _spell_size(size: AxisSize) -> str:
    return _FEATURE_COUNT_PREFIX + key_code(size.points) if isinstance(size, FeatureCount) else size.code


def _read_size(code: str) -> AxisSize:
    if code.startswith(_FEATURE_COUNT_PREFIX):
        return FeatureCount(read_key(code.removeprefix(_FEATURE_COUNT_PREFIX)))
    return read_space(code)
