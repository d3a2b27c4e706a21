"""Compiles documents with pdflatex, and reads its log."""

import re
import shutil
import subprocess

import pytest

_HAS_TEX = (
    shutil.which("pdflatex") and not subprocess.run(["kpsewhich", "IEEEtran.cls"], capture_output=True).returncode
)
needs_tex = pytest.mark.skipif(not _HAS_TEX, reason="pdflatex with IEEEtran is not installed")


def in_two_columns(*fragments):
    """Put fragments in a two-column paper that writes its number of pages to the log."""
    preamble = r"\documentclass{IEEEtran}\usepackage{amsmath,amssymb,amsthm}\begin{document}"
    return "\n".join([preamble, *fragments, r"\clearpage\typeout{Pages: \the\numexpr\value{page}-1}\end{document}"])


def log_of(folder, source):
    """Compile a document in a new folder, and return the log. It takes two runs to resolve references."""
    folder.mkdir()
    (folder / "paper.tex").write_text(source, encoding="utf-8")
    command = ["pdflatex", "-no-shell-escape", "-interaction=nonstopmode", "-draftmode", "paper.tex"]
    for _ in range(2):
        log = subprocess.run(command, cwd=folder, capture_output=True).stdout.decode(errors="replace")
    assert "paper.aux" in log
    return log


def compile_tex(folder, source):
    """Compile a document in a new folder, and list the lines in which TeX complains."""
    faults = r"^!.*|^Overfull.*|.*undefined.*|.*multiply defined.*|Missing character.*"
    return re.findall(faults, log_of(folder, source), re.MULTILINE)
