"""The functions of `symsvd.torch`: gradients, batches, types and devices, copies and compilation."""

import copy
import inspect
import io

import numpy as np
import pytest

from symsvd import SolverError, solvers
from tests.helpers.derivations import catalogue_derivation, derive

torch = pytest.importorskip("torch")
from symsvd.torch import model, objective  # noqa: E402

pytestmark = pytest.mark.xdist_group("torch")
ATTENTION = {"Phi_q": (9, 3), "Phi_k": (9, 3), "F": (4, 3), "W_e": (4, 2), "W_r": (4, 2), "Lambda": (2,)}
REGRESSION = {"Phi": (5, 2), "y": (5,), "w": (2,), "b": (), "gamma": ()}
SIGMOID = (
    "index i in 1..N; data x_i in R^d; data y_i; variable w in R^d; min J = sum_i (y_i - tanh(w' x_i/norm(x_i)))^4"
)
CASES = {
    "attention": (lambda: objective("primal_attention"), ATTENTION),
    "scores": (lambda: model("primal_attention", "key_score"), ATTENTION),
    "regression": (lambda: objective("regression"), REGRESSION),
    "hinge": (lambda: objective(derive(SIGMOID)), {"x": (5, 2), "y": (5,), "w": (2,)}),
    "classes": (lambda: objective("multiclass"), REGRESSION | {"y": (5, 3), "w": (3, 2), "b": (3,)}),
    "family of models": (lambda: model("multiclass", "f"), REGRESSION | {"w": (3, 2), "b": (3,)}),
    "pairs": (lambda: objective("tensor"), REGRESSION | {"Psi": (5, 4), "W": (2, 4)}),
}


def drawn(function, shapes, leading=lambda n: ()):
    names = inspect.signature(function).parameters
    random = np.random.default_rng(0)
    return {name: torch.tensor(random.random((*leading(n), *shapes[name]))) for n, name in enumerate(names)}


@pytest.mark.parametrize("case", CASES)
@pytest.mark.parametrize("leading", [lambda n: (6, 7), lambda n: [(6, 7), (7,), ()][n % 3]])
def test_leading_axes_broadcast(case, leading):
    function, shapes = CASES[case][0](), CASES[case][1]
    inputs = drawn(function, shapes, leading)
    unbatched = {name: tensor.expand(6, 7, *shapes[name])[4, 5] for name, tensor in inputs.items()}
    assert function(**inputs).shape == (6, 7, *function(**unbatched).shape)
    assert torch.allclose(function(**inputs)[4, 5], function(**unbatched))


@pytest.mark.parametrize("case", CASES)
def test_it_compiles_as_one_graph(case):
    torch.compiler.reset()
    function = CASES[case][0]()
    inputs = drawn(function, CASES[case][1], lambda n: (6, 7)[n % 2 :])
    compiled = torch.compile(lambda **tensors: function(**tensors), fullgraph=True, backend="eager")
    assert torch.allclose(compiled(**inputs), function(**inputs))


def test_a_tensor_with_no_axes_sets_neither_the_type_nor_the_device():
    function = objective("regression")
    rest = {name: torch.zeros(shape, device="meta") for name, shape in REGRESSION.items() if name != "gamma"}
    value = function(gamma=torch.tensor(1.0, dtype=torch.float64), **rest)
    assert (value.device.type, value.dtype) == ("meta", torch.float32)
    with pytest.raises(SolverError, match="two devices"):
        function(gamma=1, **rest | {"y": torch.zeros(5)})


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"Lambda": torch.ones(2, 7)}, "does not fit"),
        ({"Lambda": torch.tensor([[1.0, 5], [5, 1]])}, "this is not"),
        ({"Lambda": torch.eye(2), "F": torch.ones(2, 4, 3)}, "a row for each head"),
        ({"Phi_q": torch.ones(5, 9, 3), "F": torch.ones(6, 4, 3)}, "do not broadcast"),
        ({"W_r": torch.ones(2, 4)}, "does not fit"),
    ],
)
def test_wrong_shapes(change, message):
    function = objective("primal_attention")
    with pytest.raises(SolverError, match=message):
        function(**drawn(function, ATTENTION) | change)


def test_columns_and_whole_diagonal_matrices():
    regression = objective("regression")
    inputs = drawn(regression, REGRESSION)
    as_matrices = {name: tensor.reshape(len(tensor) if tensor.ndim else 1, -1) for name, tensor in inputs.items()}
    assert regression(**inputs) == regression(**as_matrices)
    attention = objective("primal_attention")
    inputs = drawn(attention, ATTENTION)
    assert attention(**inputs) == attention(**inputs | {"Lambda": torch.diag(inputs["Lambda"])})


def test_copies_need_no_file(tmp_path):
    (tmp_path / "sigmoid.kkt").write_text(SIGMOID.replace(";", "\n"))
    layer, buffer = torch.nn.Module(), io.BytesIO()
    layer.loss = objective(tmp_path / "sigmoid.kkt")
    torch.save(copy.deepcopy(layer), buffer)
    (tmp_path / "sigmoid.kkt").unlink()
    x, y, w = drawn(layer.loss, CASES["hinge"][1]).values()
    loaded = torch.load(io.BytesIO(buffer.getvalue()), weights_only=False)
    assert torch.allclose(loaded.loss(x=x, y=y, w=w), ((y - torch.tanh(x @ w / x.norm(dim=1))) ** 4).sum())


def test_axes_of_length_one():
    function = model("multiclass", "f")
    p, w, b = torch.rand(2, 4, 1), torch.rand(2, 2, 1), torch.rand(2, 2)
    assert torch.allclose(function(Phi=p, w=w, b=b), w @ p.mT + b[..., None])
    assert model("regression", "f")(Phi=p[0], w=torch.rand(4, 1), b=0).shape == (4, 4)
    with pytest.raises(SolverError, match="would add an axis"):
        model("regression", "f")(Phi=p, w=w[0], b=b[:, :1])


def test_compiled_code_takes_symbolic_sizes_and_refuses_what_is_ambiguous():
    torch.compiler.reset()
    function = objective("multiclass")
    inputs = drawn(function, CASES["classes"][1])
    assert torch.compile(function, fullgraph=True, dynamic=True, backend="eager")(**inputs) == function(**inputs)
    function = objective("primal_attention")
    inputs = drawn(function, ATTENTION) | {"Lambda": torch.eye(2), "F": torch.ones(2, 4, 3)}
    with pytest.raises(RuntimeError, match="a row for each head"):
        torch.compile(function, fullgraph=True, backend="eager")(**inputs)


def test_gradients_of_the_torch_objective_are_the_derived_ones():
    random = np.random.default_rng(0)
    q, k, f, w_e, w_r = (random.normal(size=shape) for shape in [(9, 3), (9, 3), (4, 3), (4, 2), (4, 2)])
    weights = [torch.tensor(array, requires_grad=True) for array in (w_e, w_r)]
    scales = np.array([0.5, 2])
    loss = objective("primal_attention")
    value = loss(Phi_q=q, Phi_k=k, F=f, Lambda=scales, W_e=weights[0], W_r=weights[1])
    (value**2).backward()
    # With e and h_e from their own conditions, what is left of the condition for W_e is the gradient.
    conditions = {row["wrt"]: row["text"] for row in catalogue_derivation("primal_attention").json()["kkt"]}
    assert (conditions["W_e"], conditions["e"]) == ("W_r = F Phi_q' h_e", "h_e = e Lambda")
    assert np.allclose(weights[0].grad, 2 * value.item() * (f @ q.T @ (q @ f.T @ w_e * scales) - w_r))
    s = solvers.primal_attention(Phi_q=q, Phi_k=k, F=f, rank=2)
    weights = [torch.tensor(s[name], requires_grad=True) for name in ("W_e", "W_r")]
    loss(Phi_q=q, Phi_k=k, F=f, Lambda=s["Lambda"], W_e=weights[0], W_r=weights[1]).backward()
    assert max(tensor.grad.abs().max() for tensor in weights) < 1e-10
    assert np.allclose(model("primal_attention", "score")(Phi_q=q, F=f, W_e=weights[0]).detach(), s["e"])


def test_the_torch_objective_of_a_classifier_is_least_at_the_solution():
    p, y = np.random.default_rng(0).normal(size=(10, 3)), np.tile([1.0, -1], 5)
    s = solvers.classifier(Phi=p, y=y, gamma=2)
    w, b = torch.tensor(s["w"], requires_grad=True), torch.tensor(s["b"], dtype=torch.float64, requires_grad=True)
    value = objective("classifier")(Phi=p, y=y, gamma=2, w=w, b=b)
    value.backward()
    assert value.item() == pytest.approx(s["alpha"].sum() / 2)
    assert max(w.grad.abs().max(), b.grad.abs()) < 1e-10
    with pytest.raises(SolverError, match="cannot be substituted"):
        objective("classical_svd")
