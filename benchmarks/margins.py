"""The SVM and SVR beside libsvm: in turn, on one thread, with the kernel included, at a tolerance of 1e-3.

Usage: python benchmarks/margins.py [grid] [plane] [digits] [large]. Memory is read from /proc, so `large` needs Linux.
"""

import os

os.environ["OPENBLAS_NUM_THREADS"] = os.environ["OMP_NUM_THREADS"] = os.environ["MKL_NUM_THREADS"] = "1"

import itertools
import sys
import time
from pathlib import Path
from statistics import geometric_mean

import numpy as np
from sklearn.datasets import load_digits
from sklearn.svm import SVC, SVR

from symsvd.kernels import RBF
from symsvd.solvers import svm, svr

TOLERANCE = 1e-3
ROUNDS = 3
# A side that has taken this long in all is not run again.
SECONDS_A_SIDE = 6
COMPARED_POINTS = 500


def synthetic(kind, count, dimension):
    """Draw normal points, with targets that are a smooth function of four random directions, plus noise."""
    random = np.random.default_rng(0)
    x = random.standard_normal((count, dimension))
    directions = random.standard_normal((dimension, 4))
    a, b, c, d = (x @ directions / np.sqrt(dimension)).T
    signal = np.sin(1.5 * a) + (b * c + d) / 2
    signal /= signal.std()
    noise = random.standard_normal(count)
    y = np.sign(signal + 0.3 * noise) if kind == "svm" else signal + 0.1 * noise
    return x, y


def fit_ours(kind, x, y, cost):
    """Fit with symsvd, and return the model as a function of new points."""
    inputs = {"x": x, "y": y, "C": cost, "kernel": RBF(1 / x.shape[1]), "tol": TOLERANCE}
    solution = svm(**inputs) if kind == "svm" else svr(**inputs, epsilon=0.1)
    assert solution.residual <= TOLERANCE
    return lambda new_points: solution.evaluate("f", x=new_points)


def fit_peer(kind, x, y, cost):
    """Fit with libsvm, and return the model as a function of new points."""
    options = {"C": cost, "gamma": 1 / x.shape[1], "tol": TOLERANCE, "cache_size": 1000}
    if kind == "svm":
        return SVC(**options).fit(x, y).decision_function
    return SVR(**options).fit(x, y).predict


def measure_speed_up(kind, x, y, cost):
    """Print the best time of each side and how far their models differ, and return the ratio of the times."""
    times = {fit_ours: [], fit_peer: []}
    models = {}
    for _ in range(ROUNDS):
        for fit, fit_times in times.items():
            if sum(fit_times) < SECONDS_A_SIDE:
                start = time.perf_counter()
                models[fit] = fit(kind, x, y, cost)
                fit_times.append(time.perf_counter() - start)
    our_seconds = min(times[fit_ours])
    peer_seconds = min(times[fit_peer])
    speed_up = peer_seconds / our_seconds
    points = x[:COMPARED_POINTS]
    difference = np.abs(models[fit_ours](points) - models[fit_peer](points)).max()
    case = f"{kind} N = {len(x):>5}, d = {x.shape[1]:>3}, C = {cost:>3}"
    timing = f"{our_seconds:6.2f} s, peer {peer_seconds:6.2f} s, {speed_up:5.2f}x"
    print(f"{case}: {timing}; difference {difference:.0e}", flush=True)
    return speed_up


def synthetic_speed_ups(dimensions):
    speed_ups = []
    for kind, count, dimension, cost in itertools.product(("svm", "svr"), (4000, 10_000), dimensions, (1, 100)):
        x, y = synthetic(kind, count, dimension)
        speed_ups.append(measure_speed_up(kind, x, y, cost))
    return speed_ups


def grid():
    speed_ups = synthetic_speed_ups(dimensions=(16, 100))
    mean = geometric_mean(speed_ups)
    least = min(speed_ups)
    verdict = "met" if mean >= 1.5 and least >= 0.7 else "MISSED"
    print(f"geometric mean {mean:.2f}x (target 1.5x), least {least:.2f}x (target 0.7x); {verdict}")


def plane():
    mean = geometric_mean(synthetic_speed_ups(dimensions=(2,)))
    print(f"in two dimensions: geometric mean {mean:.2f}x")


def digits():
    images, digit = load_digits(return_X_y=True)
    x = images / images.std()
    for cost in (1, 100):
        measure_speed_up("svm", x, np.where(digit % 2 == 1, 1.0, -1.0), cost)
        measure_speed_up("svr", x, digit / digit.std(), cost)


def large():
    start = time.perf_counter()
    x, y = synthetic("svm", 50_000, 16)
    fit_ours("svm", x, y, cost=1)
    status = Path("/proc/self/status").read_text().split()
    peak_megabytes = int(status[status.index("VmHWM:") + 1]) / 1024
    verdict = "met" if peak_megabytes < 2000 else "MISSED"
    seconds = time.perf_counter() - start
    print(f"svm N = 50000: {seconds:.0f} s, {peak_megabytes:.0f} MB in all (target 2000); {verdict}")


# `large` comes first, since it reads the peak memory of the whole process.
BENCHMARKS = {"large": large, "grid": grid, "plane": plane, "digits": digits}

if __name__ == "__main__":
    for name in sys.argv[1:] or BENCHMARKS:
        BENCHMARKS[name]()
