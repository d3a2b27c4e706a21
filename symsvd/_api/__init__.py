"""What users call from Python. A problem's name, path or text goes in; derivations, solvers and solutions come out.

Each public class wraps an internal one, whose members the adapters and the command line may use:

    Derivation (derivation.py)   wraps Engine (engine.py), which `engine_of` returns
    Solver (solution.py)         wraps Fitter (fitting.py)
    Solution (solution.py)       wraps FittedProblem (fitting.py), which `fitted_problem_of` returns

Start with `derivation.py`, and then read `fitting.py`. `maps/` checks feature maps that are written in Python, and
`adapters/` is behind `symsvd.sklearn` and `symsvd.torch`.
"""

from __future__ import annotations

from typing import Any

from symsvd._stored_formats import moved_name


def __getattr__(name: str) -> Any:
    """Find a class that old pickles look for here."""
    return moved_name(__name__, name)
