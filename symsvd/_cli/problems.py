"""Reads the problem that a command names: a problem file, a problem of the catalogue, or one of a paper's."""

from __future__ import annotations

from argparse import Namespace
from typing import TYPE_CHECKING

from symsvd import _catalogue
from symsvd._errors import SymsvdError
from symsvd._reader.problem_file import read_problem

if TYPE_CHECKING:
    from symsvd._api.engine import Engine


def load_engine(source: str, options: Namespace | None = None) -> Engine:
    """Read a problem, and return the engine that derives it. With `options`, the source may be a paper."""
    if options and _catalogue.is_paper(source):
        # The reader of papers is slow to import.
        from symsvd._cli.papers import problem_file_of

        problem = read_problem(source, problem_file_of(source, options))
    elif options and (options.declare or options.problem_number not in (None, 1)):
        raise SymsvdError(f"--declare and --problem apply to a paper, and {source} is a problem file")
    else:
        problem = read_problem(*_catalogue.load(source))
    # Imported only now, so that a faulty file is reported before SymPy is loaded.
    from symsvd._api.engine import Engine

    return Engine(problem)
