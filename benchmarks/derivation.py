"""Times derivation as whole processes, in turn with what each is compared to.

Usage: python benchmarks/derivation.py
"""

import subprocess
import sys
import tempfile
import time
from pathlib import Path

import symsvd
from symsvd import _catalogue

ROUNDS = 7
SYMSVD = [sys.executable, "-m", "symsvd"]
IMPORT_SYMPY = [sys.executable, "-c", "import sympy"]
MOST_SECONDS_FOR_PAPER = 20
MOST_SECONDS_FOR_IDENTITY = 5


def regression_with_views(count):
    """Write the problem file of a regression whose views share a weight vector and a bias."""
    views = range(1, count + 1)
    lines = ["parameter gamma > 0", "variable w in R^d", "variable b"]
    for v in views:
        lines += [
            f"index i{v} in 1..N{v}",
            f"feature phi{v}(x{v}_i{v}) in R^d",
            f"data y{v}_i{v}",
            f"variable e{v}_i{v}",
        ]
    lines.append("minimize J = 1/2 w'w + " + " + ".join(f"gamma/2 sum_i{v} e{v}_i{v}^2" for v in views))
    lines += [f"alpha{v}_i{v}: w' phi{v}(x{v}_i{v}) + b + e{v}_i{v} = y{v}_i{v}" for v in views]
    lines.append("prove value: J = " + " + ".join(f"y{v}'alpha{v}/2" for v in views))
    return "\n".join(lines)


def seconds_for(command):
    start = time.perf_counter()
    subprocess.run(command, check=True, capture_output=True)
    return time.perf_counter() - start


def compare(name, command, peer_command, target_ratio):
    """Print the best time of a command against that of its peer."""
    times = []
    peer_times = []
    for _ in range(ROUNDS):
        times.append(seconds_for(command))
        peer_times.append(seconds_for(peer_command))
    ratio = min(times) / min(peer_times)
    verdict = "met" if ratio <= target_ratio else "MISSED"
    best_times = f"{min(times):5.2f} s against {min(peer_times):5.2f} s"
    print(f"{name:<30} {best_times}: {ratio:5.2f}x (at most {target_ratio}x); {verdict}", flush=True)


def many_views(folder):
    many = Path(folder, "many.kkt")
    many.write_text(regression_with_views(30))
    few = Path(folder, "few.kkt")
    few.write_text(regression_with_views(3))
    for action in ("check", "derive"):
        compare(f"{action}, 30 views, 3 views", [*SYMSVD, action, many], [*SYMSVD, action, few], target_ratio=15)


def long_paper(folder):
    """Check eight of the catalogue's documents as one paper, which is 31 pages of almost nothing but formulas."""
    names = ("svd", "classifier", "regression", "kpca", "weighted_regression", "svm", "pca", "multi_view")
    documents = [(_catalogue.folder() / f"{name}.md").read_text("utf-8") for name in names]
    paper = Path(folder, "long.md")
    paper.write_text("\n".join(documents), "utf-8")
    seconds = seconds_for([*SYMSVD, "check", paper])
    ratio = seconds / seconds_for([*SYMSVD, "check", *names])
    verdict = "met" if seconds < MOST_SECONDS_FOR_PAPER else "MISSED"
    timing = f"{seconds:5.2f} s (at most {MOST_SECONDS_FOR_PAPER} s)"
    print(f"{'check of 31 pages':<30} {timing}, {ratio:.1f}x their files; {verdict}")


def identities():
    """Prove each of the catalogue's matrix identities from the declarations alone."""
    statements = _catalogue.load("matrix_identities").text.replace("\n  ", " ").split("\n")
    declarations = [statement for statement in statements if statement.startswith(("data", "parameter"))]
    claims = [statement for statement in statements if statement.startswith("prove")]
    derivation = symsvd.parse("\n".join(declarations)).derive()
    for claim in claims:
        start = time.perf_counter()
        proof = derivation.check(claim)
        seconds = time.perf_counter() - start
        verdict = "met" if proof and seconds < MOST_SECONDS_FOR_IDENTITY else "MISSED"
        print(f"{proof.name:<30} {seconds:5.2f} s (at most {MOST_SECONDS_FOR_IDENTITY} s); {verdict}")


def main():
    compare("check svd, import sympy", [*SYMSVD, "check", "svd"], IMPORT_SYMPY, target_ratio=2.5)
    compare("derive svd, import sympy", [*SYMSVD, "derive", "svd"], IMPORT_SYMPY, target_ratio=3.5)
    with tempfile.TemporaryDirectory() as folder:
        many_views(folder)
        long_paper(folder)
    identities()


if __name__ == "__main__":
    main()
