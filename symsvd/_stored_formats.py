"""Opens what earlier versions stored. Nothing else in symsvd knows of an old name or an old format.

A pickle names the module of each class and function in it. For a module that has moved since, an import of its old name
gives a stand-in, which looks each name up in the new place.
"""

from __future__ import annotations

import sys
from collections.abc import Sequence
from importlib import import_module
from importlib.machinery import ModuleSpec
from types import ModuleType
from typing import Any

# For each module that pickles name: where each of its classes and functions is now.
_MOVED = {
    "symsvd._adapters": {},
    "symsvd._adapters.parameters": {"PairwiseKernel": ("symsvd._api.adapters.parameters", "PairwiseKernel")},
    "symsvd._api": {
        name: ("symsvd._api.derivation", name) for name in ("Dual", "Equations", "InducedKernel", "Problem", "Verdict")
    },
    "symsvd._maps": {},
    "symsvd._maps.embedding": {"Embedding": ("symsvd._api.maps.embedding", "Embedding")},
    "symsvd._maps.report": {"MapReport": ("symsvd._api.maps.report", "MapReport")},
}


def moved_name(module: str, name: str) -> Any:
    """Find the class or function that an earlier version had under this module and name."""
    if name not in _MOVED[module]:
        raise AttributeError(f"module {module!r} has no attribute {name!r}")
    new_module, new_name = _MOVED[module][name]
    return getattr(import_module(new_module), new_name)


class _StandIn(ModuleType):
    """A module that no longer exists."""

    def __getattr__(self, name: str) -> Any:
        return moved_name(self.__name__, name)


class _StandInImporter:
    """Python's protocol for finding and loading modules. It is asked last, so a module that exists comes first."""

    def find_spec(self, name: str, path: Sequence[str] | None, target: ModuleType | None = None) -> ModuleSpec | None:
        loader: Any = self
        return ModuleSpec(name, loader, is_package=True) if name in _MOVED else None

    def create_module(self, spec: ModuleSpec) -> ModuleType:
        return _StandIn(spec.name)

    def exec_module(self, module: ModuleType) -> None:
        """Run nothing, since a stand-in has no code."""


def accept_old_module_names() -> None:
    """Let pickle import the modules that have moved."""
    sys.meta_path.append(_StandInImporter())
