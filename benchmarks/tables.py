"""Times the reading of a table of 50,000 x 50 numbers, against pandas alone."""

import tempfile
import timeit
from pathlib import Path
from typing import NamedTuple

import numpy as np
import pandas as pd

from symsvd._cli.arrays import read_array

TARGET_RATIO = 2
ROUNDS = 5


class Case(NamedTuple):
    """A table, what follows its file's name on the command line, and pandas' options for writing and reading it."""

    table: pd.DataFrame
    picks: str
    dialect: dict[str, str]


NUMBERS = pd.DataFrame(np.random.default_rng(0).normal(size=(50_000, 50))).add_prefix("c")
ROUNDED = NUMBERS.round(4)
CASES = {
    "17 digits": Case(NUMBERS, "", {}),
    "4 decimals": Case(ROUNDED, "", {}),
    "semicolons and decimal commas": Case(ROUNDED, "", {"sep": ";", "decimal": ","}),
    "all but a column of text": Case(ROUNDED.assign(kind="tern"), ":-kind", {}),
    "a heading outside ASCII": Case(ROUNDED.rename(columns={"c0": "µ"}), "", {}),
    "text outside ASCII": Case(ROUNDED.assign(town="Zürich"), ":-town", {}),
    "the same in Windows-1252": Case(ROUNDED.assign(town="Zürich"), ":-town", {"encoding": "cp1252"}),
}


def report(name, case, path):
    case.table.to_csv(path, index=False, **case.dialect)
    our_times = []
    peer_times = []
    for _ in range(ROUNDS):
        our_times.append(timeit.timeit(lambda: read_array(f"{path}{case.picks}", "x"), number=1))
        peer_times.append(timeit.timeit(lambda: pd.read_csv(path, **case.dialect), number=1))
    ratio = min(our_times) / min(peer_times)
    verdict = "met" if ratio <= TARGET_RATIO else "MISSED"
    print(f"{name}: {min(our_times):.2f} s, peer {min(peer_times):.2f} s, {ratio:.2f}x; {verdict}")


def main():
    with tempfile.TemporaryDirectory() as folder:
        for name, case in CASES.items():
            report(name, case, Path(folder, "t.csv"))


if __name__ == "__main__":
    main()
