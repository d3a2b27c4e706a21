"""Problems that the catalogue does not have.

They are in `other_problems.txt`. Each has a line `[name] kind of dual`, and then statements up to an empty line.
"""

import re
from functools import cache
from pathlib import Path

from tests.helpers.derivations import derive

# The declarations with which every problem starts.
POINTS = "index i, k in 1..N; feature phi(x_i) in R^d; parameter gamma > 0; "
_ENTRIES = re.findall(r"(?m)^\[(.+)\] (\S+)\n((?:.+\n)+)", Path(__file__).with_suffix(".txt").read_text())
DUAL_KINDS = {name: kind for name, kind, _ in _ENTRIES}
TEXTS = {name: POINTS + statements for name, _, statements in _ENTRIES}


@cache
def derive_other_problem(name):
    """Derive one of these problems, once in each process."""
    return derive(TEXTS[name])
