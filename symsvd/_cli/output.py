"""Where a command's results and its progress go."""

from __future__ import annotations

import os
import sys
import threading
import time
from collections.abc import Callable, Collection, Iterable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import NamedTuple

from symsvd import _catalogue
from symsvd._cli.authorship import Author, author_of
from symsvd._errors import SymsvdError
from symsvd._files import is_standard_stream, require_writable, write_atomically

_WHY_KEPT = {
    Author.EDITOR: "was edited after symsvd wrote it",
    Author.SOMEONE_ELSE: "is not as symsvd writes it",
}


class Inputs(NamedTuple):
    """What a command reads. A problem is named as the user named it, and may be a paper."""

    problems: Collection[str] = ()
    papers: Collection[str] = ()
    files: Collection[Path] = ()

    def includes(self, path: Path) -> bool:
        """Tell whether the command reads this file, under any name or through any link."""
        return os.path.isfile(path) and any(os.path.isfile(file) and path.samefile(file) for file in self._all_files())

    def _all_files(self) -> Iterator[Path]:
        yield from self.files
        yield from map(_catalogue.path_of, self.problems)
        papers = [*self.papers, *filter(_catalogue.is_paper, self.problems)]
        for paper in filter(os.path.isfile, papers):
            from symsvd._paper.finding.documents import document_at

            yield from map(Path, document_at(Path(paper)).files)


class Output(NamedTuple):
    """Where one result goes: to a file, or to standard output if `name` is None or "-"."""

    name: str | None
    force: bool = False
    # The names that head the predictions of an earlier run.
    models: Collection[str] = ()

    @property
    def path(self) -> Path | None:
        return None if self.name is None or self.name == "-" else Path(self.name)

    def check(self, inputs: Inputs) -> None:
        """Refuse, before the work begins, a file that cannot or must not be written."""
        if self.path:
            require_writable(self.path)
        self.spare_inputs(inputs)
        self.spare_work()

    def spare_inputs(self, inputs: Inputs) -> None:
        if self.path and inputs.includes(self.path):
            raise SymsvdError(f"{self.name} is an input of this command, and would be lost: choose another name")

    def spare_work(self, content: str | bytes | None = None) -> None:
        """Refuse a file that someone wrote or edited, unless it is forced or `content` is what the file has."""
        if self.force or not self.path or not os.path.isfile(self.path) or is_standard_stream(self.path):
            return
        author = author_of(self.path, content, self.models)
        if author is not Author.SYMSVD:
            raise SymsvdError(
                f"{self.name} {_WHY_KEPT[author]}, and would be lost: choose another name, or add --force"
            )

    def write(self, content: str | bytes) -> None:
        if self.path:
            self.spare_work(content)
            write_atomically(self.path, content)
        elif isinstance(content, str):
            sys.stdout.write(content)
        elif sys.stdout.isatty():
            raise SymsvdError("this format is not for a terminal: add -o FILE")
        else:
            sys.stdout.buffer.write(content)


def assignments(items: Iterable[str], flag: str) -> dict[str, str]:
    found: dict[str, str] = {}
    for item in items:
        name, _, value = (part.strip() for part in item.partition("="))
        if not name or not value or name in found:
            raise SymsvdError(f"{flag} {item}: " + (f"{name} is given twice" if name in found else "write NAME=VALUE"))
        found[name] = value
    return found


@contextmanager
def progress(work: str, patience: float = 10) -> Iterator[Callable[[str], None]]:
    """Says now and then that the work goes on, once it has taken `patience` seconds. It can be told how far that is."""
    done, start, places = threading.Event(), time.monotonic(), [work]

    def report() -> None:
        wait = patience
        while not done.wait(wait):
            print(f"{places[-1]}: {time.monotonic() - start:.0f} s so far", file=sys.stderr, flush=True)
            wait = min(2 * wait, 30)

    threading.Thread(target=report, daemon=True).start()
    try:
        yield lambda place: places.append(f"{work}, {place}")
    finally:
        done.set()
