"""The public solver and solution. They wrap the classes of `fitting.py`, and add pickling and display."""

from __future__ import annotations

import copy
import html
import inspect
import os
import pickle
from collections.abc import Iterator, Mapping
from functools import lru_cache
from pathlib import Path
from typing import Any

import numpy as np

from symsvd import _catalogue
from symsvd._api.archive import read_archive, write_archive
from symsvd._api.columns import Columns
from symsvd._api.fitting import CACHED_PROBLEMS, FittedProblem, Fitter, fitter_for
from symsvd._api.labels import Labels
from symsvd._api.saved import Stored, from_stored, to_stored
from symsvd._codegen.solver.interface import description, parameter_names
from symsvd._errors import Source
from symsvd._numeric.arrays import Array
from symsvd._numeric.landmarks import NystromKernel
from symsvd._stored_formats import PICKLE_FORMAT, upgraded_solution_fields

_MOST_ENTRIES_SHOWN = 6


class Solver:
    """The function that solves a problem. Call it with the known values, by their names in the problem's file."""

    def __init__(self, fitter: Fitter, name: str = "solve") -> None:
        self._fitter = fitter
        self.__name__ = name
        self.__doc__ = description(fitter.engine.record, fitter.plan)
        keywords = [
            inspect.Parameter(keyword, inspect.Parameter.KEYWORD_ONLY, default=None)
            for keyword in parameter_names(fitter.plan)
        ]
        self.__signature__ = inspect.Signature(keywords)

    def __call__(self, /, **known: Any) -> Solution:
        return Solution(self._fitter.fit(known))

    def leave_one_out(self, /, **known: Any) -> Array:
        """Compute the first model at each point, when it is fitted to all the other points.

        A list of values for one parameter gives the result a first axis, with an entry for each value.
        """
        return self._fitter.leave_one_out(known)

    def __repr__(self) -> str:
        return f"<solver {self.__name__}{self.__signature__}>"

    def __reduce__(self) -> tuple[Any, ...]:
        """Pickle the problem's text, from which the solver is derived again."""
        return solver_for, (*self._fitter.source, self.__name__)


@lru_cache(maxsize=CACHED_PROBLEMS)
def solver_for(source_name: str, source_text: str, name: str) -> Solver:
    """Derive a solver from the text of its problem. Pickles name this function."""
    return Solver(fitter_for(Source(source_name, source_text)), name)


def catalogue_solver(name: str) -> Solver:
    """Derive the solver of a problem in the catalogue, even if a file has the same name."""
    path = _catalogue.entries()[name]
    return solver_for(path.name, path.read_text("utf-8"), name)


class Solution(Mapping[str, Any]):
    """What a solver gives: a mapping of the unknowns by name, as in `s["alpha"]`, whose models can be evaluated.

    `residual` is the relative residual of the derived equations, or the KKT violation. `method` names the routine.
    """

    def __init__(self, fitted: FittedProblem) -> None:
        self._fitted = fitted
        self.residual = fitted.residual
        self.method = fitted.method

    def __getitem__(self, name: str) -> Any:
        return self._fitted[name]

    def __contains__(self, name: object) -> bool:
        return name in self._fitted

    def __iter__(self) -> Iterator[str]:
        return iter(self._fitted)

    def __len__(self) -> int:
        return len(self._fitted)

    @property
    def columns(self) -> Columns:
        """The column labels of each input that had some. `evaluate` takes a table's columns by them."""
        return dict(self._fitted.saved.columns)

    @property
    def labels(self) -> Labels:
        """The classes that -1 and 1, or the members of a family, stand for; none unless the command line met them."""
        return self._fitted.saved.labels

    def evaluate(self, model: str, /, **new: Any) -> Array:
        """Compute a model at new points, one to a row: the points, their features, or their rows of the kernel."""
        return self._fitted.evaluate(model, **new)

    def predict(self, /, **new: Any) -> Any:
        """Give each new point its cluster, or a classifier's label, or else the value of the first model."""
        return self._fitted.predict(new)

    def clusters(self, /, **new: Any) -> Array:
        """Find the cluster of each training point, or of new ones. `rank` solutions give up to `rank + 1` clusters."""
        return self._fitted.clusters(**new)

    def plot(self, /, labels: Any = None, **points: Any) -> Any:
        """Draw a Matplotlib figure: the spectrum and the scores, or predicted against true values.

        `labels` colour the points. A fit is drawn at its training points, unless others are passed with their true
        values.
        """
        # Matplotlib is optional, and slow to import.
        from symsvd._api.plotting import draw_at_points, draw_at_training_points

        if points:
            return draw_at_points(self._fitted, points, labels)
        return draw_at_training_points(self._fitted, labels)

    def save(self, path: str | os.PathLike[str]) -> None:
        """Write a `.npz` file with no pickle in it. A kernel function of yours is left out: pass it to `evaluate`."""
        write_archive(Path(path), self._fitted.saved)

    @classmethod
    def load(cls, path: str | os.PathLike[str]) -> Solution:
        """Read a file that `save` wrote."""
        return cls(FittedProblem(read_archive(Path(path))))

    def __repr__(self) -> str:
        return repr(self._fitted)

    def _repr_html_(self) -> str:
        caption = f"<caption>Solved by {html.escape(self.method)}; residual {self.residual:.0e}</caption>"
        head = "<tr><th>name</th><th>shape</th><th>values</th></tr>"
        rows = "".join(_html_row(name, value) for name, value in self.items())
        return f"<table>{caption}{head}{rows}</table>"

    def __deepcopy__(self, memo: dict[int, Any]) -> Solution:
        """Copy the solution. Unlike a pickle, the copy keeps any kernel function."""
        return Solution(self._fitted.with_saved(copy.deepcopy(self._fitted.saved, memo)))

    def __reduce__(self) -> tuple[Any, ...]:
        """Pickle the solution without any kernel function that cannot be pickled.

        A Nyström approximation is never left out, since the solution means nothing with another kernel.
        """
        stored = to_stored(self._fitted.saved)
        kernels = {
            name: kernel
            for name, kernel in stored.kernels.items()
            if isinstance(kernel, NystromKernel) or _can_be_pickled(kernel)
        }
        return restore_solution, (PICKLE_FORMAT, tuple(stored._replace(kernels=kernels)))


def fitted_problem_of(solution: Solution) -> FittedProblem:
    """Return what a solution wraps. This is not public."""
    return solution._fitted


def restore_solution(version: int, fields: tuple[Any, ...]) -> Solution:
    """Make a pickled solution again. Pickles name this function."""
    stored = Stored(*upgraded_solution_fields(version, fields))
    return Solution(FittedProblem(from_stored(stored)))


def _can_be_pickled(kernel: object) -> bool:
    try:
        pickle.dumps(kernel)
    except (pickle.PicklingError, AttributeError, TypeError):
        return False
    return True


def _html_row(name: str, value: Any) -> str:
    """Write an unknown's name, its shape and its first entries. Of members that differ in size, write their number."""
    if isinstance(value, list):
        shape = f"{len(value)} members"
        shown = ""
    else:
        shape = " × ".join(map(str, np.shape(value)))
        entries = np.ravel(value)
        shown = ", ".join(f"{entry:.6g}" for entry in entries[:_MOST_ENTRIES_SHOWN])
        if len(entries) > _MOST_ENTRIES_SHOWN:
            shown += ", …"
    return f"<tr><th>{html.escape(name)}</th><td>{shape}</td><td>{shown}</td></tr>"
