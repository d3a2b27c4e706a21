"""The code in an algorithm box computes what the solver does, and is typeset as it computes."""

import inspect

import numpy as np
import pytest
import scipy.linalg

from symsvd import _catalogue, solvers
from symsvd._api.derivation import engine_of
from symsvd._checker.spaces import Space
from symsvd._codegen.numeric_check import _random_inputs
from symsvd._documents import document as doc
from symsvd._documents.typesetting.algorithm_latex import typeset_function
from tests.helpers.derivations import PLAIN_MODELS, blocks_of, catalogue_derivation, record_of


class BlockMatrix:
    """A block matrix in which 0 stands for a block of zeros."""

    def __init__(self, rows):
        self.rows = rows
        self.heights = [max(len(np.atleast_2d(block)) for block in row) for row in rows]

    def dense(self, heights, widths):
        rows = []
        for row, height in zip(self.rows, heights, strict=True):
            rows.append([np.broadcast_to(block, (height, width)) for block, width in zip(row, widths, strict=True)])
        return np.block(rows)


def as_blocks(value):
    return value if isinstance(value, BlockMatrix) else BlockMatrix([[value]])


def split_into_blocks(column, heights):
    return np.split(column, np.cumsum(heights)[:-1])


def solve(matrix, right_side):
    heights = as_blocks(matrix).heights
    solution = np.linalg.solve(as_blocks(matrix).dense(heights, heights), as_blocks(right_side).dense(heights, [1]))
    return split_into_blocks(solution, heights)


def eigenpair(*arguments):
    *pencil, k = arguments
    heights = as_blocks(pencil[0]).heights
    values, vectors = scipy.linalg.eig(*(as_blocks(matrix).dense(heights, heights) for matrix in pencil))
    position = np.argsort(-values.real)[k - 1]
    return values[position].real, *split_into_blocks(vectors[:, [position]].real, heights)


def triplet(matrix, k):
    u, values, vt = np.linalg.svd(matrix)
    return values[k - 1], u[:, [k - 1]], vt[[k - 1]].T


# What the code of a box may call.
ROUTINES = {"array": BlockMatrix, "solve": solve, "eigenpair": eigenpair, "triplet": triplet, "transpose": np.transpose}
ROUTINES |= {"ones": lambda n: np.ones((n, 1)), "eye": np.eye, "diag": np.diagflat, "inv": np.linalg.inv}
SIZES = {"N": 9, "M": 8, "d": 4, "p": 3, "n": 5}


def kernels_of(name, inputs):
    if name == "primal_attention":
        return {"K": inputs["Phi_q"] @ inputs["F"].T @ inputs["F"] @ inputs["Phi_k"].T}
    if name == "self_attention":
        return {"K": inputs["x"] @ inputs["W_q"].T @ inputs["W_k"] @ inputs["x"].T}
    phi = inputs.get("Phi", np.eye(1))
    psi = inputs.get("Psi", phi)
    return {"K1": phi @ phi.T, "K2": psi @ psi.T, "K": phi @ psi.T if phi.shape[1] == psi.shape[1] else None}


def random_inputs(derivation):
    """Draw the inputs of a solver, with plain numbers for its scalars."""
    plan = engine_of(derivation).plan
    sizes = {Space.named(name): size for name, size in SIZES.items() if name in plan.known}
    inputs = list(_random_inputs(plan, sizes, record_of(derivation)))[1]
    scalars = [name for name, value in inputs.items() if np.size(value) == 1 and not isinstance(value, int)]
    return inputs | {name: inputs[name].item() for name in scalars}


def run_box(box, available):
    """Run the box's function on those of the available values that it takes, and return its outputs by name."""
    namespace = dict(ROUTINES)
    exec(box.source, namespace)
    function = namespace["solver"]
    outputs = function(*(available[name] for name in inspect.signature(function).parameters))
    names = box.source.split("return ")[1].strip().replace("lambda_", "lambda").split(", ")
    return dict(zip(names, outputs, strict=True))


@pytest.mark.parametrize("name", [name for name in PLAIN_MODELS if "xi_i >= 0" not in _catalogue.load(name)[1]])
def test_the_algorithm_box_computes_what_the_solver_does(name):
    derivation = catalogue_derivation(name)
    [box] = [block for block in blocks_of(derivation, "index") if isinstance(block, doc.Algorithm)]
    inputs = random_inputs(derivation)
    computed = run_box(box, kernels_of(name, inputs) | inputs | {"k": 2})
    expected = getattr(solvers, name)(**inputs)
    if derivation.dual.kind in ("linear", "none"):
        assert all(np.allclose(np.ravel(value), expected[unknown]) for unknown, value in computed.items())
        return
    # The box gives the second solution, whose vectors may differ from the solver's by one common factor.
    first = derivation.dual.unknowns[0]
    scale = expected[first][:, 1] @ computed[first][:, 0] / np.sum(computed[first] ** 2)
    for unknown, value in computed.items():
        scaled = np.ravel(value) * scale if np.ndim(value) else value
        assert np.allclose(scaled, expected[unknown][..., 1])


@pytest.mark.parametrize(
    ("code", "latex"),
    [
        ("-1 / (a) * transpose(B) @ c", r"\frac{-1}{a} \, B^{\top} \, c"),
        ("- a * (B @ c) - (a + 2) * c", r"-a \, B \, c - (a + 2) \, c"),
        ("a - (c - a) + (-a)", "a - (c - a) + (-a)"),
        ("(a + c) ** 2 * inv(B + B) @ transpose(P)", r"(a + c)^{2} \, (B + B)^{-1} \, {B^{+}}^{\top}"),
        ("(1 / a) ** 2 * (-c)", r"(\frac{1}{a})^{2} \, (-c)"),
        ("sqrt(pinv(B @ B)) * trace(B)", r"\sqrt{(B \, B)^{+}} \, \mathrm{trace} (B)"),
    ],
)
def test_the_box_brackets_what_its_code_does(code, latex):
    names = {"a": "a", "B": "B", "c": "c", "P": "B^{+}"}
    assert typeset_function(f"def solver(a):\n    return {code}", names)[1] == rf"\mathbf{{return}} \ {latex}"
