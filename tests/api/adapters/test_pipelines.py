"""scikit-learn and PyTorch."""

import numpy as np
import pytest
from sklearn.datasets import load_iris
from sklearn.model_selection import GridSearchCV
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.utils.estimator_checks import check_estimator

import symsvd
from symsvd.kernels import RBF
from symsvd.sklearn import Classifier, Detector, Regressor, Transformer, estimator
from tests.helpers.derivations import derived


@pytest.mark.filterwarnings("ignore::sklearn.exceptions.SkipTestWarning")
@pytest.mark.parametrize(
    ("name", "kind"),
    [
        ("regression", Regressor),
        ("weighted_regression", Regressor),
        ("classifier", Classifier),
        ("kpca", Transformer),
        pytest.param("svm", Classifier, marks=pytest.mark.slow),
        pytest.param("nu_svm", Classifier, marks=pytest.mark.slow),
        pytest.param("svr", Regressor, marks=pytest.mark.slow),
        ("one_class_svm", Detector),
        ("svdd", Detector),
    ],
)
def test_estimators_pass_scikit_learns_checks(name, kind):
    assert type(estimator(name)) is kind
    check_estimator(estimator(name))


def test_a_pipeline_in_a_grid_search():
    x, y = load_iris(return_X_y=True)
    pipeline = make_pipeline(
        StandardScaler(), estimator("kpca", rank=4, kernel=RBF(0.1)), estimator("classifier", kernel=RBF())
    )
    search = GridSearchCV(
        pipeline, {"classifier__gamma": [1e-6, 10], "classifier__kernel__gamma": [1e-9, 0.1]}, cv=3
    ).fit(x, y)
    assert search.best_params_ == {"classifier__gamma": 10, "classifier__kernel__gamma": 0.1}
    assert search.best_score_ > 0.85


def test_gradients_of_the_torch_objective_are_the_derived_ones():
    torch = pytest.importorskip("torch")
    random = np.random.default_rng(0)
    q, k, f, w_e, w_r = (random.normal(size=shape) for shape in [(9, 3), (9, 3), (4, 3), (4, 2), (4, 2)])
    weights = [torch.tensor(own, requires_grad=True) for own in (w_e, w_r)]
    scales, objective = np.array([0.5, 2]), symsvd.torch.objective("primal_attention")
    value = objective(Phi_q=q, Phi_k=k, F=f, Lambda=scales, W_e=weights[0], W_r=weights[1])
    (value**2).backward()
    # With e and h_e from their own conditions, what is left of the condition for W_e is the gradient.
    conditions = {own["wrt"]: own["text"] for own in derived("primal_attention").json()["kkt"]}
    assert (conditions["W_e"], conditions["e"]) == ("W_r = F Phi_q' h_e", "h_e = e Lambda")
    assert np.allclose(weights[0].grad, 2 * value.item() * (f @ q.T @ (q @ f.T @ w_e * scales) - w_r))
    s = symsvd.solvers.primal_attention(Phi_q=q, Phi_k=k, F=f, rank=2)
    weights = [torch.tensor(s[name], requires_grad=True) for name in ("W_e", "W_r")]
    objective(Phi_q=q, Phi_k=k, F=f, Lambda=s["Lambda"], W_e=weights[0], W_r=weights[1]).backward()
    assert max(own.grad.abs().max() for own in weights) < 1e-10
    assert np.allclose(symsvd.torch.model("primal_attention", "score")(Phi_q=q, F=f, W_e=weights[0]).detach(), s["e"])


def test_the_torch_objective_of_a_classifier_is_least_at_the_solution():
    torch = pytest.importorskip("torch")
    p, y = np.random.default_rng(0).normal(size=(10, 3)), np.tile([1.0, -1], 5)
    s = symsvd.solvers.classifier(Phi=p, y=y, gamma=2)
    w, b = torch.tensor(s["w"], requires_grad=True), torch.tensor(s["b"], dtype=torch.float64, requires_grad=True)
    value = symsvd.torch.objective("classifier")(Phi=p, y=y, gamma=2, w=w, b=b)
    value.backward()
    assert value.item() == pytest.approx(s["alpha"].sum() / 2)
    assert max(w.grad.abs().max(), b.grad.abs()) < 1e-10
    with pytest.raises(symsvd.SolverError, match="cannot be substituted"):
        symsvd.torch.objective("classical_svd")
