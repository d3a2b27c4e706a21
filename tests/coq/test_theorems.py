"""The exported theorems state their claims, Coq accepts them with no axiom, and it rejects spoiled ones."""

import json
import re
import shutil
import subprocess
from pathlib import Path

import pytest

from symsvd._api.derivation import engine_of
from symsvd._coq.library_files import LIBRARY_FILES
from symsvd._coq.project import JudgedProblem, project_files
from tests.helpers.derivations import catalogue_derivation, derive


def has_mathcomp():
    if not shutil.which("coqc"):
        return False
    coq_folder = subprocess.run(["coqc", "-where"], capture_output=True, text=True).stdout.strip()
    return Path(coq_folder, "user-contrib", "mathcomp", "algebra").is_dir()


needs_coq = pytest.mark.skipif(not has_mathcomp(), reason="Coq with MathComp is not installed")
# These tests share the compiled library.
pytestmark = pytest.mark.xdist_group("coq")

EVERY_KIND_OF_CLAIM = """index i, k in 1..n
data A in R^(n x n); data S in R^(n x n) symmetric; data B in R^(n x m); data a, b in R^n; data v_i > 0
parameter c > 0; parameter R, fun
prove cyclic: tr(A S B B') = tr(B' A S B)
prove inverse: inv(B B' + c eye(n)) B = B inv(B'B + c eye(m))
prove pseudoinverse: B pinv(B) B = B
prove weights: sum_i (a_i/v_i) v_i = ones(n)' a
prove by_its_norm: B = 0 given B'B = 0
prove root: sqrt(4 c) sqrt(c) = 2 c
prove squares: 2 a'b <= a'a + b'b
prove strict: c + a'a > 0
prove distance: norm(a - b)^2 = a'a - 2 a'b + b'b
prove semidefinite: B' S B is positive semidefinite given S is positive semidefinite
prove conditional: a = b given R a = R b
prove reciprocal: 1/c > 0
prove sizes: ones(3)' ones(3) + n >= 4
prove no_name: sqrt(1) = 1
prove Sum: (R + fun)^2 = R^2 + 2 R fun + fun^2
"""


def exported(derivation, *claim_names):
    """Export the named claims, or all of them. Return the project's files, and what became of the claims."""
    engine = engine_of(derivation)
    judgements = {
        judgement.claim.name: judgement
        for judgement in engine.findings.judgements
        if not claim_names or judgement.claim.name in claim_names
    }
    files, [export] = project_files([JudgedProblem("claims", engine.record, judgements)])
    return files, export


def compile_file(folder, name, text):
    (folder / name).write_text(text)
    return subprocess.run(["coqc", "-Q", ".", "Symsvd", name], cwd=folder, capture_output=True, text=True)


def unlisted_mathcomp_names(folder):
    """Find the files and names of MathComp that Coq resolved in the folder and that the checked list lacks."""
    used = set()
    for glob in folder.glob("*.glob"):
        source = glob.with_suffix(".v").read_bytes()
        for first, last, kind in re.findall(r"(?m)^R(\d+):(\d+) mathcomp\S* \S+ \S+ (\w+)$", glob.read_text()):
            written = source[int(first) : int(last) + 1].decode()
            if kind == "lib":
                used.add(f"{written}.v")
            elif kind != "not":  # A notation has no name.
                used.update(written.split("."))
    assert "mxE" in used
    return used - set(Path(__file__).with_name("mathcomp_names.txt").read_text().splitlines())


@pytest.fixture(scope="module")
def library(tmp_path_factory):
    """Compile the library, and return its folder."""
    folder = tmp_path_factory.mktemp("coq")
    files, _ = project_files([])
    for name in LIBRARY_FILES:
        process = compile_file(folder, name, files[f"library/{name}"])
        assert process.returncode == 0, process.stderr
    return folder


@pytest.fixture
def coq(library):
    """Give a function that compiles a text with the library."""
    return lambda text: compile_file(library, "claims.v", text)


@needs_coq
def test_the_library_uses_only_names_that_mathcomp_1_and_2_both_have(library):
    assert unlisted_mathcomp_names(library) == set()


@needs_coq
@pytest.mark.slow
def test_the_library_takes_the_goals_of_a_rewrite_in_the_order_of_mathcomp_2_6(tmp_path):
    files, _ = project_files([])
    for name in LIBRARY_FILES:
        before, setting, after = files[f"library/{name}"].partition("Set Implicit Arguments.")
        assert setting
        process = compile_file(tmp_path, name, f"{before}Unset SsrOldRewriteGoalsOrder. {setting}{after}")
        assert process.returncode == 0, process.stderr


@needs_coq
@pytest.mark.parametrize(
    ("problem", "names"),
    [
        ("svd", ()),
        ("svm", ("box_2", "errors_are_at_the_bound")),
        pytest.param("multiclass", ("value",), marks=pytest.mark.slow),
        pytest.param(None, (), marks=pytest.mark.slow),
    ],
)
def test_coq_accepts_the_theorems_with_no_axiom(coq, library, problem, names):
    derivation = catalogue_derivation(problem) if problem else derive(EVERY_KIND_OF_CLAIM)
    files, export = exported(derivation, *names)
    process = coq(files[export.file])
    assert (process.returncode, export.left_out) == (0, {}), process.stderr
    assert process.stdout.splitlines() == ["Closed under the global context"] * len(export.theorems)
    assert unlisted_mathcomp_names(library) == set()


@needs_coq
@pytest.mark.parametrize(
    ("old", "new"),
    [
        ("Theorem zero_objective : J = 0", "Theorem zero_objective : J = 1"),
        ("Let J : R := - scalar", "Let J : R := scalar"),
        ("alpha i 0 = gamma * e i 0.", "alpha i 0 = e i 0."),
        ("  Hypothesis kkt'v : w = ", "  Hypothesis kkt'v : v = "),
        ("(Times (Number (1 # 2))", "(Times (Number (1 # 3))"),
    ],
)
def test_coq_rejects_a_spoiled_theorem(coq, old, new):
    files, export = exported(catalogue_derivation("svd"), "zero_objective")
    assert old in files[export.file]
    assert "Error" in coq(files[export.file].replace(old, new, 1)).stderr


@needs_coq
def test_coq_accepts_a_root_whose_index_cancels(coq):
    files, export = exported(derive("index i in 1..n; prove same: norm(row(eye(n), i)) = norm(col(eye(n), i))"))
    assert export.theorems == ["same"]
    assert coq(files[export.file]).returncode == 0


def test_the_statement_is_the_claim_as_it_was_written():
    files, export = exported(catalogue_derivation("svd"))
    for line in (
        "Variable R : realFieldType.",
        r"Let K : 'M[R]_(N, M) := \matrix_(i, j) scalar ((point Phi i)^T *m point Psi j).",
        r"Hypothesis kkt'w : v = \sum_(i < N) alpha i 0 *: point Phi i.",
        "Theorem rows : K *m beta = lambda *: alpha.",
        "Theorem equal_norms : scalar (alpha^T *m alpha) = scalar (beta^T *m beta).",
    ):
        assert line in files[export.file]
    assert not re.search(r"Admitted|admit|Axiom|Parameter", "".join(files.values()))


def test_a_name_that_is_a_keyword_with_mathcomp_2_gets_an_underscore():
    files, export = exported(derive("parameter lib > 0; prove positive: lib + 1 > 0"))
    assert "Variable lib_ : R." in files[export.file]


def test_what_is_not_exported_is_listed_with_its_reason(run):
    status, out, _ = run("check", "attention_maps", "pca", "--coq", "proofs", "--json")
    [maps], [pca] = (report["coq"] for report in json.loads(out))
    assert status == 0
    assert pca["theorems"] == ["scatter", "gram", "zero_objective"]
    assert "concat" in maps["left_out"]["shift_invariant"]
    assert "shift_invariant" in Path(maps["file"]).read_text()
    # The mark and three lines of options come before the files.
    listed = Path("proofs/_CoqProject").read_text().splitlines()[4:]
    assert sorted(listed) == sorted(str(path.relative_to("proofs")) for path in Path("proofs").rglob("*.v"))


def test_a_file_of_the_user_is_never_replaced(run):
    Path("_CoqProject").write_text("mine")
    status, _, errors = run("check", "pca", "--coq", ".")
    assert status == 2
    assert "would be lost" in errors
    assert list(Path().iterdir()) == [Path("_CoqProject")]
