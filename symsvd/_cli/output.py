"""Writes a command's results, but never over one of its inputs, and over someone's work only with --force."""

from __future__ import annotations

import os
import sys
from collections.abc import Collection, Iterator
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


def ending_of(file_name: str | None) -> str:
    """Give a file's ending in lower case, such as ".csv". It is empty if there is no file or no ending."""
    return Path(file_name or "").suffix.lower()


class InputFiles(NamedTuple):
    """What a command reads. A problem is named as the user named it, and may be a paper."""

    problems: Collection[str] = ()
    papers: Collection[str] = ()
    files: Collection[Path] = ()

    def includes(self, path: Path) -> bool:
        """Tell whether the command reads this file, under any name or through any link."""
        return os.path.isfile(path) and any(os.path.isfile(file) and path.samefile(file) for file in self._all_files())

    def _all_files(self) -> Iterator[Path]:
        """Yield every file that is read, with those that a paper includes."""
        yield from self.files
        yield from map(_catalogue.path_of, self.problems)
        papers = [*self.papers, *filter(_catalogue.is_paper, self.problems)]
        for paper in filter(os.path.isfile, papers):
            # The reader of papers is slow to import.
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

    def check(self, inputs: InputFiles) -> None:
        """Refuse, before the work begins, a file that cannot or must not be written."""
        if self.path:
            require_writable(self.path)
        self.protect_inputs(inputs)
        self.protect_work()

    def protect_inputs(self, inputs: InputFiles) -> None:
        """Refuse a file that the command reads, even if it is forced."""
        if self.path and inputs.includes(self.path):
            raise SymsvdError(f"{self.name} is an input of this command, and would be lost: choose another name")

    def protect_work(self, content: str | bytes | None = None) -> None:
        """Refuse a file that someone wrote or edited, unless it is forced or `content` is what the file has."""
        if self.force or not self.path or not os.path.isfile(self.path) or is_standard_stream(self.path):
            return
        author = author_of(self.path, content, self.models)
        if author is not Author.SYMSVD:
            advice = "choose another name, or add --force"
            raise SymsvdError(f"{self.name} {_WHY_KEPT[author]}, and would be lost: {advice}")

    def write(self, content: str | bytes) -> None:
        """Write the content, unless it would replace someone's work or send binary data to a terminal."""
        if self.path:
            self.protect_work(content)
            write_atomically(self.path, content)
        elif isinstance(content, str):
            sys.stdout.write(content)
        elif sys.stdout.isatty():
            raise SymsvdError("this format is not for a terminal: add -o FILE")
        else:
            sys.stdout.buffer.write(content)
