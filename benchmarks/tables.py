"""Reading a table of 50,000 x 50 numbers, against pandas alone."""

import tempfile
import timeit
from functools import partial
from pathlib import Path

import numpy as np
import pandas as pd

from symsvd._cli.arrays import read_array

TARGET = 2
NUMBERS = pd.DataFrame(np.random.default_rng(0).normal(size=(50_000, 50))).add_prefix("c")
CASES = {
    "17 digits": (NUMBERS, "", {}),
    "4 decimals": (NUMBERS.round(4), "", {}),
    "semicolons and decimal commas": (NUMBERS.round(4), "", {"sep": ";", "decimal": ","}),
    "all but a column of text": (NUMBERS.round(4).assign(kind="tern"), ":-kind", {}),
    "a heading outside ASCII": (NUMBERS.round(4).rename(columns={"c0": "µ"}), "", {}),
    "text outside ASCII": (NUMBERS.round(4).assign(town="Zürich"), ":-town", {}),
    "the same in Windows-1252": (NUMBERS.round(4).assign(town="Zürich"), ":-town", {"encoding": "cp1252"}),
}

with tempfile.TemporaryDirectory() as folder:
    for case, (table, picks, dialect) in CASES.items():
        table.to_csv(path := Path(folder, "t.csv"), index=False, **dialect)
        sides = partial(read_array, f"{path}{picks}", "x"), partial(pd.read_csv, path, **dialect)
        own, peer = np.min([[timeit.timeit(side, number=1) for side in sides] for _ in range(5)], axis=0)
        print(
            f"{case}: {own:.2f} s, peer {peer:.2f} s, {own / peer:.2f}x; {'met' if own <= TARGET * peer else 'MISSED'}"
        )
