"""The command line, from arguments to exit status."""

import csv
import itertools
import json
import os
import shutil
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest

import symsvd
from symsvd import _catalogue
from symsvd._cli import deriving

COMMAND = [sys.executable, "-m", "symsvd"]


@pytest.mark.parametrize(
    ("file", "start"),
    [("a.tex", "% Written"), ("a.md", "<!--"), ("a.html", "<!DOCTYPE"), ("a.json", "{"), ("a.txt", "PCA")],
)
def test_the_format_follows_the_ending(run, file, start):
    assert run("derive", "pca", "-o", file)[:2] == (0, "")
    assert Path(file).read_text(encoding="utf-8").startswith(start)


def test_derive_ends_with_the_numeric_check(run):
    status, out, _ = run("derive", "svd")
    assert status == 0
    assert float(out.splitlines()[-2].removeprefix("  The difference from numpy.linalg.svd: ")) < 1e-12


def test_exit_status(run):
    Path("p.kkt").write_text("parameter a\nprove a = 2 a")
    status, out, _ = run("check", "p.kkt", "--json")
    assert (status, json.loads(out)["claims"][0]["verdict"]) == (1, "refuted")
    assert run("derive", "p.kkt")[0] == 1
    Path("p.kkt").write_text("parameter a\nprove a = b")
    assert run("check", "p.kkt") == (2, "", "p.kkt:2:11: b is not declared\n  prove a = b\n            ^\n")


def test_check_saves_certificates_that_verify_accepts(run):
    status, out, _ = run("check", "svd", "compatibility", "--certificates", "c.json")
    assert (status, "K = A holds exactly when A C A = A" in out, "space        K: R^N" in out) == (0, True, True)
    status, out, _ = run("verify", "c.json")
    assert (status, out.splitlines()[-1]) == (0, "11 of 11 certificates accepted.")


@pytest.mark.parametrize("arguments", [["--help"], ["list"]])
def test_light_commands_do_not_load_sympy(arguments):
    done = subprocess.run(
        [sys.executable, "-X", "importtime", *COMMAND[1:], *arguments], capture_output=True, text=True
    )
    assert (done.returncode, "svd" in done.stdout, "sympy" in done.stderr) == (0, True, False)


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ("check empty.kkt", "states no problem"),
        ("check binary.kkt", "binary"),
        ("check .", "folder"),
        ("check no/such.kkt", "no/such.kkt"),
        ("derive pca -o no/such.tex", "no/such.tex"),
        ("derive pca -o a.docx", "no format is known"),
        ("derive good.kkt --format text -o good.kkt", "would be lost"),
        ("new good.kkt", "exists already"),
        ("export matrix_facts", "no objective"),
        ("solve matrix_svd --set A=[[1,2],[3]]", "differ in length"),
        ("solve matrix_svd --set A=__import__", "expected a number"),
        ("solve matrix_svd --data A", "NAME=VALUE"),
        ("solve kpca --set x=[1,2] --kernel rbg", "rbf"),
        ("derive matrix_svd --exact B=1", "a value for each of A"),
    ],
)
def test_bad_input_ends_cleanly(run, arguments, message):
    Path("empty.kkt").write_text("")
    Path("binary.kkt").write_bytes(bytes(range(256)))
    Path("good.kkt").write_text("parameter a")
    status, out, errors = run(*arguments.split())
    assert (status, out, Path("good.kkt").read_text()) == (2, "", "parameter a")
    assert message in errors


def test_an_interrupt_leaves_earlier_output_whole(run, monkeypatch):
    def interrupted(*_):
        raise KeyboardInterrupt

    Path("a.tex").write_text("earlier")
    monkeypatch.setattr(deriving, "load_engine", interrupted)
    assert run("derive", "svd", "-o", "a.tex", "--force") == (130, "", "symsvd: interrupted\n")
    assert Path("a.tex").read_text() == "earlier"


@pytest.mark.skipif(os.name != "posix", reason="pipes close differently on Windows")
def test_a_closed_pipe_is_quiet():
    reading, writing = os.pipe()
    os.close(reading)
    done = subprocess.run([*COMMAND, "list"], stdout=writing, stderr=subprocess.PIPE)
    os.close(writing)
    assert (done.returncode, done.stderr) == (141, b"")


def test_new_files_check(run):
    assert run("new", "a.kkt")[0] == run("new", "b.kkt", "--from", "pca")[0] == run("check", "a.kkt", "b.kkt")[0] == 0
    assert Path("b.kkt").read_text() == _catalogue.load("pca")[1]


def test_regenerate(run):
    for name in ("pca", "svd"):
        shutil.copy(_catalogue.entries()[name], ".")
    Path("svd.md").write_text("my notes")
    run("derive", "svd.kkt", "--fragment", "-o", "svd.tex")
    status, _, errors = run("regenerate")
    assert (status, "[2/2] svd.kkt" in errors, Path("svd.md").read_text()) == (2, True, "my notes")
    assert "documentclass" not in Path("svd.tex").read_text()
    Path("svd.md").unlink()
    assert (run("regenerate", "--check")[:2], Path("svd.md").exists()) == ((1, "stale: svd.md\n"), False)
    assert (run("regenerate")[0], run("regenerate", "--check")[0]) == (0, 0)
    assert "(pca.md)" in Path("index.md").read_text()


@pytest.mark.slow
@pytest.mark.parametrize(("seed", "names"), [("1", "svd svm"), ("2", "cca classifier attention_maps")])
def test_committed_documents_are_current_under_any_hash_seed(seed, names, tmp_path):
    """`.ci/run` checks the whole catalogue."""
    for name, ending in itertools.product(names.split(), (".kkt", ".tex", ".md")):
        shutil.copy(_catalogue.folder() / (name + ending), tmp_path)
    environment = os.environ | {"PYTHONHASHSEED": seed}
    done = subprocess.run(
        [*COMMAND, "regenerate", "--check", tmp_path], env=environment, capture_output=True, text=True
    )
    assert done.stdout == f"stale: {tmp_path / 'index.md'}\n"


def test_solve_reads_tables_and_writes_every_format(run):
    Path("a.csv").write_bytes("Messwerte\r\n;a;b;c\r\nr1;1,0;2,0;0,0\r\nr2;0,0;1,0;2,0\r\n".encode("utf-16"))
    status, out, errors = run("solve", "matrix_svd", "--data", "A=a.csv", "--json")
    assert (status, json.loads(out)["lambda"]) == (0, pytest.approx([7**0.5, 3**0.5]))
    assert "2 x 3" in errors
    assert "row names" in errors
    for file in ("s.npz", "s.csv", "s.json"):
        assert "2.645751" in run("solve", "matrix_svd", "--data", "A=a.csv", "--rank", "1", "-o", file)[1]
    first_row = next(csv.DictReader(Path("s.csv").read_text().splitlines()))
    largest_values = [
        float(first_row["value"]),
        symsvd.Solution.load("s.npz")["lambda"][0],
        json.loads(Path("s.json").read_text())["lambda"][0],
    ]
    assert largest_values == pytest.approx([7**0.5] * 3)


@pytest.mark.parametrize("arguments", ["regression --data y=y.txt --set gamma=10", "kpca --rank 3"])
def test_solve_draws(run, arguments):
    pytest.importorskip("matplotlib")
    np.save("x.npy", np.linspace(0, 3, 20))
    np.savetxt("y.txt", np.sin(np.linspace(0, 3, 20)))
    assert run("solve", *arguments.split(), "--data", "x=x.npy", "--kernel", "rbf:gamma=0.5", "--plot", "p.png")[0] == 0
    assert Path("p.png").read_bytes().startswith(b"\x89PNG")


def test_verify_needs_only_the_standard_library(run):
    run("check", "pca", "--certificates", "c.json")
    # PowerShell saves text as UTF-16, and -S leaves out every installed package.
    Path("c.json").write_text(Path("c.json").read_text(), encoding="utf-16")
    environment = os.environ | {"PYTHONPATH": str(Path(symsvd.__file__).parent.parent)}
    done = subprocess.run(
        [sys.executable, "-S", *COMMAND[1:], "verify", "c.json"], env=environment, capture_output=True
    )
    assert (done.returncode, done.stderr) == (0, b"")
