"""The commands `list` and `new`."""

from __future__ import annotations

import os
import re
from argparse import Namespace
from pathlib import Path

from symsvd import _catalogue
from symsvd._errors import SymsvdError
from symsvd._files import read_text, write_atomically


def run_list(options: Namespace) -> int:
    entries = _catalogue.entries()
    for name, path in entries.items():
        title = re.search(r'^title "(.*)"', read_text(path), re.MULTILINE)
        print(f"{name:<{max(map(len, entries))}}  {title[1] if title else ''}")
    return 0


def run_new(options: Namespace) -> int:
    if os.path.lexists(options.file):
        raise SymsvdError(f"{options.file} exists already, and is left as it is")
    template = Path(__file__).with_name("template.kkt")
    write_atomically(Path(options.file), _catalogue.load(options.origin or template)[1])
    print(f"Wrote {options.file}. Next: symsvd derive {options.file}")
    return 0
