"""The commands `list`, which shows the catalogue, and `new`, which starts a problem file."""

from __future__ import annotations

import os
import re
from argparse import Namespace
from pathlib import Path

from symsvd import _catalogue
from symsvd._cli.exit_status import ExitStatus
from symsvd._errors import SymsvdError
from symsvd._files import read_text, write_atomically

_TITLE_LINE = re.compile(r'^title "(.*)"', re.MULTILINE)
_TEMPLATE = Path(__file__).with_name("template.kkt")


def run_list(options: Namespace) -> ExitStatus:
    """Print the name and the title of each problem in the catalogue."""
    entries = _catalogue.entries()
    name_width = max(map(len, entries), default=0)
    for name, path in entries.items():
        title_line = _TITLE_LINE.search(read_text(path))
        title = title_line[1] if title_line else ""
        print(f"{name:<{name_width}}  {title}")
    return ExitStatus.OK


def run_new(options: Namespace) -> ExitStatus:
    """Copy the template, or the problem of --from, to a file that does not exist yet."""
    if os.path.lexists(options.file):
        raise SymsvdError(f"{options.file} exists already, and is left as it is")
    problem = _catalogue.load(options.origin or _TEMPLATE)
    write_atomically(Path(options.file), problem.text)
    print(f"Wrote {options.file}. Next: symsvd derive {options.file}")
    return ExitStatus.OK
