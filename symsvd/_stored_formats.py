"""Opens what earlier versions stored of solutions, solvers and estimators, by migrating it to today's format.

Nothing else in symsvd knows their old names and formats. There are three parts: names that have moved, the contents
of pickles, and the record of a saved solution. `import symsvd` loads this module, so it must stay light.
"""

from __future__ import annotations

import sys
from collections.abc import Mapping, Sequence
from importlib import import_module
from importlib.machinery import ModuleSpec
from types import ModuleType
from typing import Any

from symsvd._errors import SolverError

# A pickle names the module of each class and function in it. For each module that old pickles name, this says where
# those are now. An import of a module that no longer exists gives a stand-in, which looks each name up here.
# `symsvd._api.derivation` needs no entry, since it still imports the four classes that it once defined.
_MOVED = {
    "symsvd._adapters": {},
    "symsvd._adapters.parameters": {"PairwiseKernel": "symsvd._api.adapters.named_kernels.PairwiseKernel"},
    "symsvd._api": {
        "Dual": "symsvd._api.answers.Dual",
        "Equations": "symsvd._api.answers.Equations",
        "InducedKernel": "symsvd._api.answers.InducedKernel",
        "Problem": "symsvd._api.derivation.Problem",
        "Verdict": "symsvd._api.answers.Verdict",
    },
    "symsvd._maps": {},
    "symsvd._maps.embedding": {
        "Embedding": "symsvd._api.maps.embedding.Embedding",
        "nonlinear_svd": "symsvd._api.maps.embedding.nonlinear_svd",
    },
    "symsvd._maps.report": {
        "MapReport": "symsvd._api.maps.report.MapReport",
        "check_maps": "symsvd._api.maps.checking.check_maps",
    },
    "symsvd._solving": {
        "_restored": "symsvd._api.solution.restore_solution",
        "_solver_for": "symsvd._api.solution.solver_for",
    },
}


def moved_name(module: str, name: str) -> Any:
    """Find the class or function that an earlier version had under this module and name."""
    if name not in _MOVED[module]:
        raise AttributeError(f"module {module!r} has no attribute {name!r}")
    new_module, _, new_name = _MOVED[module][name].rpartition(".")
    return getattr(import_module(new_module), new_name)


class _StandIn(ModuleType):
    """A module that no longer exists."""

    def __getattr__(self, name: str) -> Any:
        return moved_name(self.__name__, name)


class _StandInImporter:
    """Python's protocol for finding and loading modules. It is asked last, so a module that exists comes first."""

    def find_spec(self, name: str, path: Sequence[str] | None, target: ModuleType | None = None) -> ModuleSpec | None:
        """Offer to load a module that has moved, and no other."""
        loader: Any = self
        return ModuleSpec(name, loader, is_package=True) if name in _MOVED else None

    def create_module(self, spec: ModuleSpec) -> ModuleType:
        return _StandIn(spec.name)

    def exec_module(self, module: ModuleType) -> None:
        """Run nothing, since a stand-in has no code."""


def accept_old_module_names() -> None:
    """Let pickle import the modules that have moved."""
    sys.meta_path.append(_StandInImporter())


# The contents of pickles.

# A pickled solution or function of tensors starts with this number.
PICKLE_FORMAT = 1
_FIELDS_OF_THE_FIRST_SOLUTIONS = 6


def require_pickle_format(version: int, pickled: str) -> None:
    """Refuse a pickle that a later version wrote. `pickled` says what it holds, such as "solution"."""
    if version != PICKLE_FORMAT:
        # Whoever gets here has imported pickle already, and `import symsvd` need not.
        from pickle import UnpicklingError

        raise UnpicklingError(f"the {pickled} has format {version}, and this version reads {PICKLE_FORMAT}")


def upgraded_solution_fields(version: int, fields: tuple[Any, ...]) -> tuple[Any, ...]:
    """Complete the fields of a pickled solution. Each version has only added fields at the end."""
    require_pickle_format(version, "solution")
    added_fields: dict[str, Any] = {"columns": {}, "labels": (), "axes": {}, "offsets": {}}
    present_count = len(fields) - _FIELDS_OF_THE_FIRST_SOLUTIONS
    return (*fields, *list(added_fields.values())[present_count:])


def upgraded_regressor_state(state: dict[str, Any]) -> dict[str, Any]:
    """Complete the attributes of a pickled regressor. At first it took one target, and had no list of solutions."""
    if "solution_" in state and "solutions_" not in state:
        return state | {"solutions_": [state["solution_"]]}
    return state


# The JSON record of a saved solution.

_FIRST_FORMAT = 1
# A value may be a list of members that differ in size.
_FORMAT_WITH_LISTS = 2
# There may be sparse inputs, the landmarks of a Nyström approximation, and labels of columns, classes and rows.
_FORMAT_WITH_PARTS = 3
# The features may have been centred.
_FORMAT_WITH_OFFSETS = 4
_SAVED_FORMATS = (_FIRST_FORMAT, _FORMAT_WITH_LISTS, _FORMAT_WITH_PARTS, _FORMAT_WITH_OFFSETS)
# The keys that later formats added, in the groups in which they are written.
_ADDED_KEYS = (("sparse",), ("columns", "labels"), ("axes",))


def upgraded_saved_record(record: Mapping[str, Any], file_name: str) -> dict[str, Any]:
    """Give the record of a saved solution all of today's keys. Refuse one that a later version wrote."""
    if record["format"] not in _SAVED_FORMATS:
        raise SolverError(
            f"{file_name} has format {record['format']!r}, and this version reads formats 1 to {_SAVED_FORMATS[-1]}"
        )
    return {"sparse": {}, "columns": {}, "labels": [], "axes": {}, **record}


def in_oldest_saved_format(
    record: Mapping[str, Any], *, has_lists: bool, has_landmarks: bool, has_offsets: bool
) -> dict[str, Any]:
    """Number a record with the oldest format that can hold its solution, so that the most versions can open it."""
    written = dict(record)
    has_parts = has_landmarks
    for keys in _ADDED_KEYS:
        if any(record[key] for key in keys):
            has_parts = True
        else:
            written = {key: value for key, value in written.items() if key not in keys}
    if has_offsets:
        version = _FORMAT_WITH_OFFSETS
    elif has_parts:
        version = _FORMAT_WITH_PARTS
    elif has_lists:
        version = _FORMAT_WITH_LISTS
    else:
        version = _FIRST_FORMAT
    return {"format": version, **written}
