"""Each derived solver beside its peer: interleaved, with kernel construction included.

Usage: [THREADS=2] python benchmarks/solvers.py [CASE ...]. Memory is read from /proc, so it needs Linux.
"""

import os

os.environ.update(
    dict.fromkeys(("OPENBLAS_NUM_THREADS", "OMP_NUM_THREADS", "MKL_NUM_THREADS"), os.getenv("THREADS", "1"))
)

import subprocess
import sys
import time
from functools import partial
from pathlib import Path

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

RESIDUAL, ROUNDS, SECONDS_A_SIDE = 1e-8, 5, 6


def normal(*shape, seed=0):
    return np.random.default_rng(seed).standard_normal(shape)


def ours(solve, result="lambda", **inputs):
    def run():
        solution = solve(**inputs)
        assert solution.residual < RESIDUAL or "nystrom" in inputs
        return solution[result] if result else None

    return run


def propack(matrix, maxiter=400):
    return np.sort(svds(matrix, 10, solver="propack", tol=RESIDUAL, random_state=0, maxiter=maxiter)[1])[::-1]


def cross_kernel(gamma=1 / 16, dimension=16, shape=(4000, 3000), **options):
    x, z = normal(shape[0], dimension), normal(shape[1], dimension, seed=1)
    return ours(solvers.svd, x=x, z=z, kernel=RBF(gamma), rank=10, **options), lambda: propack(
        rbf_kernel(x, z, gamma=gamma)
    )


def kernel_pca():
    x, peer = (
        normal(4000, 16),
        KernelPCA(10, kernel="rbf", gamma=1 / 16, eigen_solver="arpack", tol=RESIDUAL, random_state=0),
    )
    return ours(solvers.kpca, x=x, kernel=RBF(1 / 16), rank=10), lambda: peer.fit(x).eigenvalues_


def regression():
    """KernelRidge has no bias, so the results are not compared."""
    x = normal(4000, 16)
    y, peer = np.sin(x[:, 0]) + 0.1 * normal(4000), KernelRidge(alpha=0.1, kernel="rbf", gamma=1 / 16)
    return ours(solvers.regression, None, x=x, y=y, gamma=10, kernel=RBF(1 / 16)), lambda: peer.fit(x, y)


def kernel_cca(n=2000):
    x = normal(n, 16)
    z = np.tanh(x @ normal(16, 16, seed=2) / 4) + 0.5 * normal(n, 16, seed=1)

    def peer():
        kernels = (rbf_kernel(points, gamma=1 / 16) for points in (x, z))
        p, q = (k - k.mean(0) - k.mean(1)[:, None] + k.mean() for k in kernels)
        cross, zero, ridge = p @ q, np.zeros((n, n)), 1e-10 * np.eye(n)
        a, b = np.block([[zero, cross], [cross.T, zero]]), scipy.linalg.block_diag(p @ p + p + ridge, q @ q + q + ridge)
        return scipy.linalg.eigh(a, b, subset_by_index=[2 * n - 5, 2 * n - 1], overwrite_a=True, overwrite_b=True)[0][
            ::-1
        ]

    return ours(solvers.cca, x=x, z=z, nu1=1, nu2=1, kernel=RBF(1 / 16), rank=5), peer


def explicit_features(decades=0, n=10**6):
    p, q = normal(n, 64), normal(n, 64, seed=1)
    p *= np.logspace(0, -decades, 64)
    operator = LinearOperator((n, n), lambda v: p @ (q.T @ v), lambda v: q @ (p.T @ v), dtype=float)
    return ours(solvers.svd, Phi=p, Psi=q, rank=10), lambda: propack(operator, None)


def noisy_wave(n, seed=0):
    x = normal(n, 16, seed=seed)
    return x, np.sin(x[:, 0]) + 0.5 * x[:, 1] * x[:, 2] + 0.1 * normal(n, seed=seed + 1)


def tuning():
    """Both end with a fit at the best value."""
    (x, y), gammas = noisy_wave(2000), np.logspace(-1, 4, 20)
    own = Regressor(kernel=RBF(1 / 16), gamma=gammas)
    peer = GridSearchCV(KernelRidge(kernel="rbf", gamma=1 / 16), {"alpha": 1 / gammas}, cv=5)
    own.fit(x[:9], y[:9])
    return lambda: own.fit(x, y), lambda: peer.fit(x, y)


def ten_classes():
    x, y = load_digits(return_X_y=True)
    own, peer = Classifier(kernel=RBF(1e-3), gamma=10), KernelRidge(alpha=0.1, kernel="rbf", gamma=1e-3)
    own.fit(x[:30], y[:30])
    return lambda: own.fit(x, y), lambda: peer.fit(x, np.eye(10)[y])


def sparse_matrix(entries_a_row, sampler):
    random = np.random.default_rng(0)
    matrix = scipy.sparse.random_array(
        (50_000, 50_000),
        density=entries_a_row / 50_000,
        random_state=random,
        format="csr",
        data_sampler=getattr(random, sampler),
    )
    return ours(solvers.svd, K=matrix, rank=5), lambda: np.sort(svds(matrix, 5, random_state=0)[1])[::-1]


def landmarks():
    """What is compared is the root mean square error on other points, whose prediction is in the time."""
    (x, y), (new, truth), solve = noisy_wave(50_000), noisy_wave(2000, seed=2), solvers.regression
    peer = make_pipeline(Nystroem(gamma=1 / 16, n_components=2000, random_state=0), Ridge(alpha=0.1))
    return (
        lambda: np.std(solve(x=x, y=y, gamma=10, kernel=RBF(1 / 16), nystrom=2000).evaluate("f", x=new) - truth),
        lambda: np.std(peer.fit(x, y).predict(new) - truth),
    )


def past_the_memory():
    x, y = noisy_wave(50_000)
    start = time.perf_counter()
    s = solvers.regression(x=x, y=y, gamma=10, kernel=RBF(1 / 16), tol=1e-6)
    is_met = megabytes("VmHWM:") < 1500 and s.residual <= 1e-6
    print(
        f"N = 50,000: {time.perf_counter() - start:.0f} s, {megabytes('VmHWM:'):.0f} MB in all (target 1500), "
        f"residual {s.residual:.0e}, by {s.method}; {'met' if is_met else 'MISSED'}"
    )


def error_at_condition_1e10(n=10**6):
    values, mix = np.logspace(0, -10, 64), np.linalg.qr(normal(64, 64))[0]
    u, v = (np.linalg.qr(normal(n, 64, seed=seed))[0] for seed in (1, 2))
    return np.abs(solvers.svd(Phi=u * values @ mix, Psi=v @ mix)["lambda"] / values - 1).max()


# Each case with its targets: the least speed-up, the most memory, and the largest relative difference.
CASES = {
    "cross-kernel": (cross_kernel, 1.3, None, 1e-6),
    "flat": (partial(cross_kernel, 0.5), 1, None, 1e-6),
    "steep": (partial(cross_kernel, 0.05, 2), 1, None, 1e-6),
    "kernel-pca": (kernel_pca, 1.7, None, 1e-6),
    "regression": (regression, 1.7, 0.5, None),
    "kernel-cca": (kernel_cca, 10, None, 1e-6),
    "features": (explicit_features, 2.5, None, 1e-6),
    "decaying-features": (partial(explicit_features, 2), 2.5, None, 1e-6),
    "nystrom": (partial(cross_kernel, 1 / 32, shape=(10_000, 10_000), nystrom=400), 8, 0.25, 2e-3),
    "tuning": (tuning, 8, None, None),
    "ten-classes": (ten_classes, 1, None, None),
    "sparse": (partial(sparse_matrix, 10, "random"), 0.5, None, 1e-6),
    "sparse-signed": (partial(sparse_matrix, 10, "standard_normal"), 0.5, None, 1e-6),
    "landmarks": (landmarks, 1, 0.5, 0.05),
}


def megabytes(label):
    words = Path("/proc/self/status").read_text().split()
    return int(words[words.index(label) + 1]) / 1024


def report(name):
    build, speed, memory, agreement = CASES[name]
    sides, times, results = build(), ([], []), [None, None]
    for _ in range(ROUNDS):
        for n, side in enumerate(sides):
            if sum(times[n]) < SECONDS_A_SIDE:
                start, results[n] = time.perf_counter(), side()
                times[n].append(time.perf_counter() - start)
    del sides
    # Peak memory beyond the inputs, in a fresh process: tracemalloc misses SciPy's buffers.
    peaks = [float(subprocess.check_output([sys.executable, __file__, "--peak", name, side])) for side in "01"]
    own, peer = map(min, times)
    difference = np.abs(results[0] / results[1] - 1).max() if agreement else 0
    is_met = peer / own >= speed and peaks[0] <= (memory or np.inf) * peaks[1] and difference <= (agreement or 0)
    print(
        f"{name:<18} {own:6.2f} s, peer {peer:6.2f} s, {peer / own:5.2f}x (target {speed}x); "
        f"{peaks[0]:4.0f} MB, peer {peaks[1]:4.0f} MB; difference {difference:.0e}; {'met' if is_met else 'MISSED'}",
        flush=True,
    )


if sys.argv[1:2] == ["--peak"]:
    run = CASES[sys.argv[2]][0]()[int(sys.argv[3])]
    before = megabytes("VmRSS:")
    run()
    print(megabytes("VmHWM:") - before)
elif sys.argv[1:] == ["past-the-memory"]:
    past_the_memory()
else:
    for case in sys.argv[1:] or CASES:
        report(case)
    if not sys.argv[1:]:
        error = error_at_condition_1e10()
        print(f"condition 1e10: relative error {error:.0e} (target 1e-7); {'met' if error < 1e-7 else 'MISSED'}")
        subprocess.run([sys.executable, __file__, "past-the-memory"], check=True)
