"""PDF through an installed TeX."""

from __future__ import annotations

import os
import shutil
import subprocess
import tempfile
from pathlib import Path

from symsvd._errors import SymsvdError

_SECONDS = 120


def compile_pdf(latex: str) -> bytes:
    program = shutil.which("pdflatex")
    if program is None:
        raise SymsvdError(
            "PDF needs pdflatex, which is not on the PATH: install TeX Live or MiKTeX, or ask for latex or html"
        )
    command = [program, "-no-shell-escape", "-interaction=nonstopmode", "-halt-on-error", "derivation.tex"]
    # A fixed date makes the file the same on every run.
    environment = {**os.environ, "SOURCE_DATE_EPOCH": "0", "FORCE_SOURCE_DATE": "1"}
    with tempfile.TemporaryDirectory() as folder:
        Path(folder, "derivation.tex").write_text(latex, encoding="utf-8")
        # The second pass fills in the references.
        for _ in range(2):
            try:
                run = subprocess.run(
                    command,
                    cwd=folder,
                    env=environment,
                    stdin=subprocess.DEVNULL,
                    capture_output=True,
                    timeout=_SECONDS,
                )
            except (OSError, subprocess.TimeoutExpired) as error:
                raise SymsvdError(f"pdflatex did not run to its end: {error}") from None
            if run.returncode:
                errors = [line for line in run.stdout.decode(errors="replace").splitlines() if line.startswith("!")]
                raise SymsvdError("pdflatex failed: " + (errors[0] if errors else f"exit status {run.returncode}"))
        return Path(folder, "derivation.pdf").read_bytes()
