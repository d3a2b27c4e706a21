"""Each derived solver beside its peer: interleaved, with kernel construction included.

Usage: [THREADS=2] python benchmarks/solvers.py [CASE ...]. Memory is read from /proc, so it needs Linux.
"""

import os

os.environ["OPENBLAS_NUM_THREADS"] = os.environ["OMP_NUM_THREADS"] = os.getenv("THREADS", "1")
os.environ["MKL_NUM_THREADS"] = os.getenv("THREADS", "1")

import subprocess
import sys
import time
from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import NamedTuple

import numpy as np
import scipy.linalg
import scipy.sparse
from scipy.sparse.linalg import LinearOperator, svds
from sklearn.datasets import load_digits
from sklearn.decomposition import KernelPCA
from sklearn.kernel_approximation import Nystroem
from sklearn.kernel_ridge import KernelRidge
from sklearn.linear_model import Ridge
from sklearn.metrics.pairwise import rbf_kernel
from sklearn.model_selection import GridSearchCV
from sklearn.pipeline import make_pipeline

from symsvd import solvers
from symsvd.kernels import RBF
from symsvd.sklearn import Classifier, Regressor

RESIDUAL = 1e-8
ROUNDS = 5
# A side that has taken this long in all is not run again.
SECONDS_A_SIDE = 6


class Sides(NamedTuple):
    """Two functions without arguments that solve one problem, and return the values to compare."""

    ours: Callable
    peer: Callable


class Case(NamedTuple):
    """A function that makes the two sides, with the targets for symsvd's."""

    build: Callable[[], Sides]
    least_speed_up: float
    # As a share of the peer's memory.
    most_memory: float | None = None
    # The largest relative difference between the values, if they are compared.
    most_difference: float | None = None


def normal(*shape, seed=0):
    return np.random.default_rng(seed).standard_normal(shape)


def noisy_wave(count, seed=0):
    x = normal(count, 16, seed=seed)
    y = np.sin(x[:, 0]) + 0.5 * x[:, 1] * x[:, 2] + 0.1 * normal(count, seed=seed + 1)
    return x, y


def our_side(solve, compared="lambda", **inputs):
    """Make a function that runs the solver, checks its residual, and returns the unknown that is compared."""

    def run():
        solution = solve(**inputs)
        assert solution.residual < RESIDUAL or "nystrom" in inputs
        return solution[compared] if compared else None

    return run


def descending_singular_values(matrix, rank, **options):
    _, values, _ = svds(matrix, rank, random_state=0, **options)
    return np.sort(values)[::-1]


def propack(matrix, maxiter=400):
    return descending_singular_values(matrix, 10, solver="propack", tol=RESIDUAL, maxiter=maxiter)


def cross_kernel(gamma=1 / 16, dimension=16, shape=(4000, 3000), **options):
    x = normal(shape[0], dimension)
    z = normal(shape[1], dimension, seed=1)
    ours = our_side(solvers.svd, x=x, z=z, kernel=RBF(gamma), rank=10, **options)
    return Sides(ours, lambda: propack(rbf_kernel(x, z, gamma=gamma)))


def kernel_pca():
    x = normal(4000, 16)
    ours = our_side(solvers.kpca, x=x, kernel=RBF(1 / 16), rank=10)
    peer = KernelPCA(10, kernel="rbf", gamma=1 / 16, eigen_solver="arpack", tol=RESIDUAL, random_state=0)
    return Sides(ours, lambda: peer.fit(x).eigenvalues_)


def regression():
    """Fit a regression. KernelRidge has no bias, so the results are not compared."""
    x = normal(4000, 16)
    y = np.sin(x[:, 0]) + 0.1 * normal(4000)
    ours = our_side(solvers.regression, compared=None, x=x, y=y, gamma=10, kernel=RBF(1 / 16))
    peer = KernelRidge(alpha=0.1, kernel="rbf", gamma=1 / 16)
    return Sides(ours, lambda: peer.fit(x, y))


def centred_kernel(points):
    kernel = rbf_kernel(points, gamma=1 / 16)
    return kernel - kernel.mean(0) - kernel.mean(1)[:, None] + kernel.mean()


def kernel_cca(count=2000):
    x = normal(count, 16)
    z = np.tanh(x @ normal(16, 16, seed=2) / 4) + 0.5 * normal(count, 16, seed=1)

    def peer():
        k_x = centred_kernel(x)
        k_z = centred_kernel(z)
        cross = k_x @ k_z
        zero = np.zeros((count, count))
        ridge = 1e-10 * np.eye(count)
        left = np.block([[zero, cross], [cross.T, zero]])
        right = scipy.linalg.block_diag(k_x @ k_x + k_x + ridge, k_z @ k_z + k_z + ridge)
        largest_five = [2 * count - 5, 2 * count - 1]
        values, _ = scipy.linalg.eigh(left, right, subset_by_index=largest_five, overwrite_a=True, overwrite_b=True)
        return values[::-1]

    return Sides(our_side(solvers.cca, x=x, z=z, nu1=1, nu2=1, kernel=RBF(1 / 16), rank=5), peer)


def explicit_features(decades=0, count=10**6):
    phi = normal(count, 64)
    phi *= np.logspace(0, -decades, 64)
    psi = normal(count, 64, seed=1)
    operator = LinearOperator((count, count), lambda v: phi @ (psi.T @ v), lambda v: psi @ (phi.T @ v), dtype=float)
    return Sides(our_side(solvers.svd, Phi=phi, Psi=psi, rank=10), lambda: propack(operator, maxiter=None))


def tuning():
    """Choose among 20 values of gamma. Both sides end with a fit at the best value."""
    x, y = noisy_wave(2000)
    gammas = np.logspace(-1, 4, 20)
    regressor = Regressor(kernel=RBF(1 / 16), gamma=gammas)
    peer = GridSearchCV(KernelRidge(kernel="rbf", gamma=1 / 16), {"alpha": 1 / gammas}, cv=5)
    # The first fit derives the solver, which is not timed.
    regressor.fit(x[:9], y[:9])
    return Sides(lambda: regressor.fit(x, y), lambda: peer.fit(x, y))


def ten_classes():
    x, y = load_digits(return_X_y=True)
    classifier = Classifier(kernel=RBF(1e-3), gamma=10)
    peer = KernelRidge(alpha=0.1, kernel="rbf", gamma=1e-3)
    # The first fit derives the solver, which is not timed.
    classifier.fit(x[:30], y[:30])
    return Sides(lambda: classifier.fit(x, y), lambda: peer.fit(x, np.eye(10)[y]))


def sparse_matrix(entries_a_row, sampler):
    random = np.random.default_rng(0)
    matrix = scipy.sparse.random_array(
        (50_000, 50_000),
        density=entries_a_row / 50_000,
        random_state=random,
        format="csr",
        data_sampler=getattr(random, sampler),
    )
    return Sides(our_side(solvers.svd, K=matrix, rank=5), lambda: descending_singular_values(matrix, 5))


def landmarks():
    """Fit from 2000 landmarks, and compare the root mean square errors on new points. Predicting is timed too."""
    x, y = noisy_wave(50_000)
    new_points, true_values = noisy_wave(2000, seed=2)
    solve = solvers.regression
    pipeline = make_pipeline(Nystroem(gamma=1 / 16, n_components=2000, random_state=0), Ridge(alpha=0.1))

    def ours():
        solution = solve(x=x, y=y, gamma=10, kernel=RBF(1 / 16), nystrom=2000)
        return np.std(solution.evaluate("f", x=new_points) - true_values)

    def peer():
        return np.std(pipeline.fit(x, y).predict(new_points) - true_values)

    return Sides(ours, peer)


CASES = {
    "cross-kernel": Case(cross_kernel, least_speed_up=1.3, most_difference=1e-6),
    "flat": Case(partial(cross_kernel, gamma=0.5), least_speed_up=1, most_difference=1e-6),
    "steep": Case(partial(cross_kernel, gamma=0.05, dimension=2), least_speed_up=1, most_difference=1e-6),
    "kernel-pca": Case(kernel_pca, least_speed_up=1.7, most_difference=1e-6),
    "regression": Case(regression, least_speed_up=1.7, most_memory=0.5),
    "kernel-cca": Case(kernel_cca, least_speed_up=10, most_difference=1e-6),
    "features": Case(explicit_features, least_speed_up=2.5, most_difference=1e-6),
    "decaying-features": Case(partial(explicit_features, decades=2), least_speed_up=2.5, most_difference=1e-6),
    "nystrom": Case(
        partial(cross_kernel, gamma=1 / 32, shape=(10_000, 10_000), nystrom=400),
        least_speed_up=8,
        most_memory=0.25,
        most_difference=2e-3,
    ),
    "tuning": Case(tuning, least_speed_up=8),
    "ten-classes": Case(ten_classes, least_speed_up=1),
    "sparse": Case(partial(sparse_matrix, 10, "random"), least_speed_up=0.5, most_difference=1e-6),
    "sparse-signed": Case(partial(sparse_matrix, 10, "standard_normal"), least_speed_up=0.5, most_difference=1e-6),
    "landmarks": Case(landmarks, least_speed_up=1, most_memory=0.5, most_difference=0.05),
}


def megabytes(label):
    """Read a figure of this process: "VmRSS:" is its memory now, and "VmHWM:" its peak."""
    status = Path("/proc/self/status").read_text().split()
    return int(status[status.index(label) + 1]) / 1024


def print_peak_memory(name, side):
    """Run one side of a case, and print the megabytes that it takes beyond its inputs."""
    run = getattr(CASES[name].build(), side)
    before = megabytes("VmRSS:")
    run()
    print(megabytes("VmHWM:") - before)


def peak_memory(name, side):
    """Measure a side's memory in a fresh process, since tracemalloc misses SciPy's buffers."""
    return float(subprocess.check_output([sys.executable, __file__, "--peak", name, side]))


def run_in_turn(sides):
    """Run the sides in turn. Return the best time of each and its last values, both by the side's name."""
    times = {side: [] for side in Sides._fields}
    values = {}
    for _ in range(ROUNDS):
        for side, run in sides._asdict().items():
            if sum(times[side]) < SECONDS_A_SIDE:
                start = time.perf_counter()
                values[side] = run()
                times[side].append(time.perf_counter() - start)
    best_times = {side: min(side_times) for side, side_times in times.items()}
    return best_times, values


def report(name):
    case = CASES[name]
    seconds, values = run_in_turn(case.build())
    speed_up = seconds["peer"] / seconds["ours"]
    our_memory = peak_memory(name, "ours")
    peer_memory = peak_memory(name, "peer")
    difference = np.abs(values["ours"] / values["peer"] - 1).max() if case.most_difference else 0

    is_fast = speed_up >= case.least_speed_up
    is_small = case.most_memory is None or our_memory <= case.most_memory * peer_memory
    is_accurate = case.most_difference is None or difference <= case.most_difference
    verdict = "met" if is_fast and is_small and is_accurate else "MISSED"
    timing = f"{seconds['ours']:6.2f} s, peer {seconds['peer']:6.2f} s, {speed_up:5.2f}x"
    memory = f"{our_memory:4.0f} MB, peer {peer_memory:4.0f} MB"
    print(
        f"{name:<18} {timing} (target {case.least_speed_up}x); {memory}; difference {difference:.0e}; {verdict}",
        flush=True,
    )


def report_past_the_memory():
    """Solve a regression whose kernel matrix is too large to be kept."""
    x, y = noisy_wave(50_000)
    start = time.perf_counter()
    solution = solvers.regression(x=x, y=y, gamma=10, kernel=RBF(1 / 16), tol=1e-6)
    seconds = time.perf_counter() - start
    memory = megabytes("VmHWM:")
    verdict = "met" if memory < 1500 and solution.residual <= 1e-6 else "MISSED"
    print(
        f"N = 50,000: {seconds:.0f} s, {memory:.0f} MB in all (target 1500), "
        f"residual {solution.residual:.0e}, by {solution.method}; {verdict}"
    )


def report_ill_conditioned(count=10**6):
    """Recover known singular values that span ten decades."""
    values = np.logspace(0, -10, 64)
    mix, _ = np.linalg.qr(normal(64, 64))
    u, _ = np.linalg.qr(normal(count, 64, seed=1))
    v, _ = np.linalg.qr(normal(count, 64, seed=2))
    solution = solvers.svd(Phi=u * values @ mix, Psi=v @ mix)
    error = np.abs(solution["lambda"] / values - 1).max()
    verdict = "met" if error < 1e-7 else "MISSED"
    print(f"condition 1e10: relative error {error:.0e} (target 1e-7); {verdict}")


def main(arguments):
    match arguments:
        case ["--peak", name, side]:
            print_peak_memory(name, side)
        case ["past-the-memory"]:
            report_past_the_memory()
        case []:
            for name in CASES:
                report(name)
            report_ill_conditioned()
            subprocess.run([sys.executable, __file__, "past-the-memory"], check=True)
        case names:
            for name in names:
                report(name)


if __name__ == "__main__":
    main(sys.argv[1:])
