"""Problems that the catalogue does not have. Each in the text file has a name, a kind of dual, and statements."""

import re
from functools import cache
from pathlib import Path

from tests.helpers.derivations import derive

POINTS = "index i, k in 1..N; feature phi(x_i) in R^d; parameter gamma > 0; "
ENTRIES = re.findall(r"(?m)^\[(.+)\] (\S+)\n((?:.+\n)+)", Path(__file__).with_suffix(".txt").read_text())
KINDS = {name: kind for name, kind, _ in ENTRIES}
TEXTS = {name: POINTS + statements for name, _, statements in ENTRIES}


@cache
def unseen(name):
    return derive(TEXTS[name])
