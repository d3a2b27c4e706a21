"""How the time of a solver grows with the members of a family, on one thread. Run it with no arguments."""

import os

os.environ |= {"OMP_NUM_THREADS": "1", "OPENBLAS_NUM_THREADS": "1"}

import time
from functools import partial

import numpy as np

import symsvd
from symsvd import solvers
from symsvd.kernels import RBF

UNCOUPLED = """
index v in 1..V
index i in 1..N
feature phi_v(x_i) in R^(d_v)
data y_i
parameter gamma > 0
variable w_v in R^(d_v)
variable b_v, e_vi
minimize J = sum_v (w_v'w_v + gamma e_v'e_v)
subject to w_v' phi_v(x_i) + b_v + e_vi = y_i
"""


def best_times(*runs, rounds=5):
    """Find the best time of each run. They take turns, so that a busy moment of the machine falls on all."""
    times = np.empty((rounds, len(runs)))
    for turn in range(rounds):
        for position, run in enumerate(runs):
            start = time.perf_counter()
            run()
            times[turn, position] = time.perf_counter() - start
    return times.min(axis=0)


def report(name, solve_few, solve_many, target_ratio):
    few_seconds, many_seconds = best_times(solve_few, solve_many)
    ratio = many_seconds / few_seconds
    verdict = "met" if ratio <= target_ratio else "MISSED"
    times = f"{many_seconds:.2f} s against {few_seconds:.2f} s"
    print(f"{name}: {times}, {ratio:.2f}x (at most {target_ratio}x); {verdict}")


def ten_outputs(random, kernel):
    for size in (2000, 4000):
        x = random.normal(size=(size, 16))
        classes = x[:, :10].argmax(axis=1)
        signs = np.where(classes[:, None] == np.arange(10), 1.0, -1.0)
        for name in ("multiclass", "multi_output"):
            solve = partial(getattr(solvers, name), x=x, gamma=10, kernel=kernel)
            solve_one = partial(solve, y=signs[:, :1])
            solve_ten = partial(solve, y=signs)
            report(f"{name}, N = {size}, ten against one", solve_one, solve_ten, target_ratio=1.5)


def uncoupled_views(random, kernel):
    views = list(random.normal(size=(64, 1000, 16)))
    solver = symsvd.parse(UNCOUPLED).derive().solver()
    solve = partial(solver, y=views[0][:, 0], gamma=10, kernel=kernel)
    for count in (16, 64):
        solve_four = partial(solve, x=views[:4])
        solve_many = partial(solve, x=views[:count])
        report(f"uncoupled views, N = 1000, {count} against 4", solve_four, solve_many, target_ratio=1.25 * count / 4)


def main():
    random = np.random.default_rng(0)
    kernel = RBF(gamma=1 / 16)
    ten_outputs(random, kernel)
    uncoupled_views(random, kernel)


if __name__ == "__main__":
    main()
