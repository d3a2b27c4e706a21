"""No command replaces its input, and none replaces a person's work without --force."""

import json
import os
import re
import shutil
from pathlib import Path

import numpy as np
import pytest

from symsvd import _catalogue
from symsvd._cli import checking, deriving, solving

PAPER = r"$$ \min_{w, b} \frac12 \|w\|^2 \quad \text{s.t.} \quad y_i (w^T x_i + b) \ge 1 $$" + "\n"
TABLE = "a,b,y\n1,2,1\n2,1,3\n3,5,2\n4,4,5\n"
SOLVE = "solve regression --data x=t.csv:a,b y=t.csv:y --kernel linear --set gamma=1"
PREDICT = "predict fit.npz --data x=t.csv"
needs_tex = pytest.mark.skipif(not shutil.which("pdflatex"), reason="needs pdflatex")

# Each ends in the name of the file that it writes.
WITH_CHECKSUMS = [
    *(f"derive pca --brief -o out.{ending}" for ending in ("tex", "md", "html", "txt")),
    "derive pca --brief --fragment -o out.html",
    "export pca -o out.py",
    "export pca --plain -o out.py",
]
WITHOUT_CHECKSUMS = [
    "read paper.tex -o out.kkt",
    "derive pca -o out.json",
    "derive pca --sizes N=2 d=1 -o out.json",
    "check pca --certificates out.json",
    *(f"{SOLVE} -o out.{ending}" for ending in ("npz", "csv", "json")),
    *(f"{PREDICT} -o out.{ending}" for ending in ("csv", "json")),
    *(f"{SOLVE} --plot out.{ending}" for ending in ("png", "svg", "pdf", "jpg", "eps")),
    pytest.param("derive pca --brief -o out.pdf", marks=needs_tex),
]


@pytest.fixture
def symsvd(run):
    Path("paper.tex").write_text(PAPER)
    Path("t.csv").write_text(TABLE)

    def command(line):
        if line.startswith("predict") and not Path("fit.npz").exists():
            run(*SOLVE.split(), "-o", "fit.npz")
        return run(*line.split())

    return command


def assert_kept(symsvd, line, path, cause):
    before = Path(path).read_bytes()
    status, _, errors = symsvd(line)
    assert (status, Path(path).read_bytes()) == (2, before)
    assert cause in errors


@pytest.mark.parametrize("line", [*WITH_CHECKSUMS, *WITHOUT_CHECKSUMS])
def test_work_needs_force_and_earlier_output_does_not(symsvd, line):
    path = Path(line.split()[-1])
    path.write_text("a,b\n1.5,2.5\n")
    assert_kept(symsvd, line, path, "--force")
    assert symsvd(line + " --force")[0] == 0
    assert path.read_bytes() != b"a,b\n1.5,2.5\n"
    assert symsvd(line.replace("gamma=1", "gamma=2").replace("pca", "kpca"))[0] == 0


@pytest.mark.parametrize("line", WITH_CHECKSUMS)
def test_any_edit_is_noticed_but_new_line_ends_are_none(symsvd, line):
    path = Path(line.split()[-1])
    symsvd(line)
    written = path.read_bytes()
    for edited in (written + b"more\n", written.replace(b"the ", b"our ", 1), b"x\n" + written):
        assert edited != written
        path.write_bytes(edited)
        assert_kept(symsvd, line, path, "--force")
    path.write_bytes(written.replace(b"\n", b"\r\n"))
    assert (symsvd(line)[0], path.read_bytes()) == (0, written)


@pytest.mark.parametrize("line", WITH_CHECKSUMS)
def test_output_of_the_first_release_is_replaced(symsvd, line):
    path = Path(line.split()[-1])
    symsvd(line)
    written = path.read_text(encoding="utf-8")
    # It wrote no checksum, and no mark at all in text or in a fragment of HTML.
    earlier = re.sub(r" Checksum \w+\.", "", written)
    earlier = earlier.removesuffix("\nWritten by symsvd.\n").removeprefix("<!-- Written by symsvd. -->\n")
    path.write_text(earlier.replace("the ", "our ", 1), encoding="utf-8")
    assert (symsvd(line)[0], path.read_text(encoding="utf-8")) == (0, written)


def test_notes_under_printed_text_are_kept(symsvd):
    Path("out.txt").write_text(symsvd("derive pca --brief")[1] + "Ask Ann.\n")
    assert_kept(symsvd, "derive pca --brief -o out.txt", "out.txt", "--force")


def test_an_edited_problem_file_is_kept(symsvd):
    symsvd("read paper.tex -o m.kkt")
    Path("m.kkt").write_text(Path("m.kkt").read_text() + "prove w'w >= 0\n")
    assert_kept(symsvd, "read paper.tex -o m.kkt", "m.kkt", "--force")


@pytest.mark.parametrize("content", ["f,checked\n1.5,yes\n", "label\ntern\n", "f\n1.50\n", "f\n1.5\nask Ann\n"])
def test_a_table_that_is_not_just_predictions_is_kept(symsvd, content):
    Path("out.csv").write_text(content)
    assert_kept(symsvd, f"{PREDICT} -o out.csv", "out.csv", "--force")


def test_other_archives_json_and_figures_are_kept(symsvd):
    figure = pytest.importorskip("matplotlib.figure").Figure()
    np.savez("out.npz", x=[1.0])
    Path("out.json").write_text(json.dumps({"format": 1, "name": "settings"}, indent=1) + "\n")
    for ending in ("npz", "json"):
        assert_kept(symsvd, f"{SOLVE} -o out.{ending}", f"out.{ending}", "--force")
    for ending in ("png", "svg", "pdf", "jpg", "eps"):
        figure.savefig(f"out.{ending}")
        assert_kept(symsvd, f"{SOLVE} --plot out.{ending}", f"out.{ending}", "--force")


@pytest.mark.skipif(os.name != "posix", reason="needs links")
@pytest.mark.parametrize("link", [os.symlink, os.link])
@pytest.mark.parametrize(
    ("line", "source"),
    [
        ("derive m.kkt -o out.txt", "m.kkt"),
        ("derive pca -o out.txt", "catalogue/pca.kkt"),
        ("derive matrix_svd --exact A=t.csv:a,b -o out.txt", "t.csv"),
        ("export main.tex -o out.py", "paper.tex"),
        ("read main.tex -o out.kkt", "macros.sty"),
        ("read main.tex -o out.kkt", "drawing.tikz"),
        ("check m.kkt main.tex --certificates out.json", "paper.tex"),
        (f"{SOLVE} -o out.csv", "t.csv"),
        (f"{SOLVE} --labels colours.csv --plot out.png", "colours.csv"),
        (f"{PREDICT} -o out.json", "fit.npz"),
    ],
)
def test_force_does_not_replace_an_input(symsvd, monkeypatch, link, line, source):
    Path("catalogue").mkdir()
    for name in ("pca", "regression", "matrix_svd"):
        shutil.copy(_catalogue.entries()[name], "catalogue")
    monkeypatch.setattr(_catalogue, "folder", lambda: Path("catalogue").resolve())
    shutil.copy("catalogue/pca.kkt", "m.kkt")
    Path("main.tex").write_text(r"\usepackage{macros} \input{drawing.tikz} \input{paper}")
    for name in ("macros.sty", "drawing.tikz", "colours.csv"):
        Path(name).write_text("1\n")
    if source == "fit.npz":
        symsvd(PREDICT)
    link(source, line.split()[-1])
    assert_kept(symsvd, line + " --force", source, "is an input")


@pytest.mark.parametrize("line", ["derive pca -o", "export pca -o", "check pca --certificates", f"{SOLVE} -o"])
@pytest.mark.parametrize(("name", "cause"), [("mine.json", "--force"), ("no/such.json", "folder does not exist")])
def test_the_refusal_comes_before_the_work(symsvd, monkeypatch, line, name, cause):
    for module in (deriving, checking, solving):
        monkeypatch.setattr(module, "load_engine", lambda *_: pytest.fail("the work began"))
    Path("mine.json").write_text("[1]")
    assert cause in symsvd(f"{line} {name}")[2]


def test_an_empty_file_is_no_work(symsvd):
    Path("out.tex").touch()
    assert symsvd("derive pca --brief -o out.tex")[0] == 0


def test_an_edited_coq_file_stops_the_whole_project(symsvd):
    assert symsvd("check pca --coq proofs")[0] == symsvd("check pca --coq proofs")[0] == 0
    [theorems] = Path("proofs").rglob("*[Pp]ca.v")
    theorems.write_text(theorems.read_text() + "Lemma mine : True.\n")
    Path("proofs/_CoqProject").unlink()
    assert_kept(symsvd, "check pca --coq proofs --certificates c.json", theorems, "was edited")
    assert not Path("proofs/_CoqProject").exists() and not Path("c.json").exists()
    assert symsvd("check pca --coq proofs --force")[0] == 0


def test_regenerate_keeps_an_edited_document_until_it_is_forced(symsvd):
    symsvd("new m.kkt --from pca")
    symsvd("regenerate")
    written = Path("m.md").read_text()
    Path("m.md").write_text(re.sub(r" Checksum \w+\.", "", written))
    assert symsvd("regenerate --check")[0] == 0
    Path("m.md").write_text(written + "Ask Ann.\n")
    assert symsvd("regenerate --check")[:2] == (1, "stale: m.md\n")
    assert_kept(symsvd, "regenerate", "m.md", "was edited")
    assert (symsvd("regenerate --force")[0], Path("m.md").read_text()) == (0, written)
    Path("m.md").write_text("my notes")
    assert_kept(symsvd, "regenerate --force", "m.md", "not written by symsvd")
