"""The estimators in scikit-learn's checks, pipelines and searches."""

import pytest
from sklearn.datasets import load_iris
from sklearn.model_selection import GridSearchCV
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.utils.estimator_checks import check_estimator

from symsvd.kernels import RBF
from symsvd.sklearn import Classifier, Detector, Regressor, Transformer, estimator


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
