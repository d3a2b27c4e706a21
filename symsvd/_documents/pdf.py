"""Makes a PDF from LaTeX, with the pdflatex that is installed."""

from __future__ import annotations

import os
import shutil
import subprocess
import tempfile
from pathlib import Path

from symsvd._errors import SymsvdError

_TIMEOUT_SECONDS = 120
# The second pass fills in the references.
_PASSES = 2
# A fixed date makes the file the same on every run.
_FIXED_DATE = {"SOURCE_DATE_EPOCH": "0", "FORCE_SOURCE_DATE": "1"}


def compile_pdf(latex: str) -> bytes:
    """Compile a whole LaTeX document in a temporary folder, and return the content of the PDF."""
    program = shutil.which("pdflatex")
    if program is None:
        raise SymsvdError(
            "PDF needs pdflatex, which is not on the PATH: install TeX Live or MiKTeX, or ask for latex or html"
        )
    with tempfile.TemporaryDirectory() as folder:
        source = Path(folder, "derivation.tex")
        source.write_text(latex, encoding="utf-8")
        for _ in range(_PASSES):
            _run_pdflatex(program, source)
        return source.with_suffix(".pdf").read_bytes()


def _run_pdflatex(program: str, source: Path) -> None:
    """Run one pass, and raise TeX's first error if it fails."""
    try:
        process = subprocess.run(
            [program, "-no-shell-escape", "-interaction=nonstopmode", "-halt-on-error", source.name],
            cwd=source.parent,
            env=os.environ | _FIXED_DATE,
            stdin=subprocess.DEVNULL,
            capture_output=True,
            timeout=_TIMEOUT_SECONDS,
        )
    except (OSError, subprocess.TimeoutExpired) as error:
        raise SymsvdError(f"pdflatex did not run to its end: {error}") from None
    if process.returncode:
        log = process.stdout.decode(errors="replace").splitlines()
        errors = [line for line in log if line.startswith("!")]
        reason = errors[0] if errors else f"exit status {process.returncode}"
        raise SymsvdError(f"pdflatex failed: {reason}")
