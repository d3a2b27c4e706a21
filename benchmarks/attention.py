"""Times the Primal-Attention loss with its backward pass, against the same written out in torch, on one thread."""

import time
from typing import NamedTuple

import torch

import symsvd.torch

TARGET_RATIO = 1.3
SECONDS_FOR_EACH_CASE = 3


class Case(NamedTuple):
    """The sizes of one benchmark. `batch` has the leading axes, and `rows` counts those of F."""

    batch: tuple[int, ...]
    points: int
    features: int
    rows: int
    directions: int


CASES = [
    Case((), 512, 64, 64, 16),
    Case((), 4096, 64, 300, 30),
    Case((8, 4), 256, 32, 64, 16),
    Case((32, 8), 512, 64, 300, 30),
]


def written_out(Phi_q, Phi_k, F, Lambda, W_e, W_r):
    e = Phi_q @ (F.mT @ W_e)
    r = Phi_k @ (F.mT @ W_r)
    return ((e * e + r * r).sum(-2) * Lambda).sum(-1) / 2 - (W_e * W_r).sum((-2, -1))


def random_inputs(case):
    """Draw the inputs. The weights are shared along the first axis of the batch."""
    heads = case.batch[1:]
    shapes = {
        "Phi_q": (*case.batch, case.points, case.features),
        "Phi_k": (*case.batch, case.points, case.features),
        "F": (*case.batch, case.rows, case.features),
        "W_e": (*heads, case.rows, case.directions),
        "W_r": (*heads, case.rows, case.directions),
        "Lambda": (*heads, case.directions),
    }
    return {name: torch.rand(shape, requires_grad=True) for name, shape in shapes.items()}


def seconds_for_gradient(loss, inputs):
    start = time.perf_counter()
    torch.autograd.grad(loss(**inputs).square().mean(), list(inputs.values()))
    return time.perf_counter() - start


def report(case):
    inputs = random_inputs(case)
    derived = symsvd.torch.objective("primal_attention")
    end = time.time() + SECONDS_FOR_EACH_CASE
    assert torch.allclose(derived(**inputs), written_out(**inputs), rtol=1e-3)
    our_times = []
    peer_times = []
    while time.time() < end:
        our_times.append(seconds_for_gradient(derived, inputs))
        peer_times.append(seconds_for_gradient(written_out, inputs))
    our_milliseconds = min(our_times) * 1e3
    peer_milliseconds = min(peer_times) * 1e3
    ratio = our_milliseconds / peer_milliseconds
    verdict = "met" if ratio <= TARGET_RATIO else "MISSED"
    times = f"{our_milliseconds:.2f} ms, peer {peer_milliseconds:.2f} ms"
    print(f"{case.batch}, N = {case.points}: {times}, {ratio:.2f}x; {verdict}")


def main():
    torch.set_num_threads(1)
    for case in CASES:
        report(case)


if __name__ == "__main__":
    main()
